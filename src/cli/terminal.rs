//! Text for a person at a terminal: lines that fit it, and verdicts in colour.

use std::io::{self, Write};

use console::{Color, Style, Term};
use textwrap::{Options, WordSplitter};

use crate::model::io::Printable;

/// If two match at the same offset, the earlier in this list wins.
const VERDICTS: [(&str, Color); 16] = [
    ("proven optimal", Color::Green),
    ("proven the fewest", Color::Green),
    ("proven the lowest", Color::Green),
    ("it fits in", Color::Green),
    ("valid placement", Color::Green),
    ("whether it fits", Color::Yellow),
    ("not proven", Color::Yellow),
    ("undecided", Color::Yellow),
    ("time ran out", Color::Yellow),
    ("fewer may do", Color::Yellow),
    ("less may do", Color::Yellow),
    ("invalid placement", Color::Red),
    ("does not fit", Color::Red),
    ("no placement exists", Color::Red),
    ("no plan exists", Color::Red),
    ("stagefit:", Color::Cyan),
];

pub struct Terminal {
    term: Term,
    pub width: usize,
    has_colour: bool,
}

impl Terminal {
    /// `None` if the stream is no terminal.
    pub fn detect(is_stderr: bool) -> Option<Self> {
        let term = if is_stderr { Term::stderr() } else { Term::stdout() };
        let has_colour = if is_stderr { console::colors_enabled_stderr() } else { console::colors_enabled() };
        term.is_term().then(|| Self { width: term.size().1.into(), term, has_colour })
    }

    pub fn print(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut text = Vec::new();
        write(&mut Printable::new(&mut text))?;
        let mut out = io::BufWriter::new(&self.term);
        for line in String::from_utf8_lossy(&text).lines() {
            let indent = " ".repeat((line.len() - line.trim_start().len() + 4).min(self.width / 4));
            let options =
                Options::new(self.width).subsequent_indent(&indent).word_splitter(WordSplitter::NoHyphenation);
            let line = if self.has_colour { colour_verdicts(line) } else { line.into() };
            writeln!(out, "{}", textwrap::fill(&line, options))?;
        }
        out.flush()
    }
}

fn colour_verdicts(mut rest: &str) -> String {
    let mut line = String::new();
    while let Some((offset, phrase, colour)) =
        VERDICTS.iter().filter_map(|&(phrase, colour)| Some((rest.find(phrase)?, phrase, colour))).min_by_key(|it| it.0)
    {
        line += &format!("{}{}", &rest[..offset], Style::new().force_styling(true).fg(colour).apply_to(phrase));
        rest = &rest[offset + phrase.len()..];
    }
    line + rest
}
