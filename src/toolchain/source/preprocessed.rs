//! The preprocessor's output: the tokens that the compiler saw, each with its file and line.

use std::fs;
use std::ops::Range;
use std::path::Path;

use indexmap::IndexSet;

use crate::model::{Location, Result};
use crate::readers::lexer::{SourceToken, TokenKind, count_group_tokens, split_directive, tokenize};

#[derive(Debug)]
pub(in crate::toolchain) struct Preprocessed {
    text: Vec<u8>,
    /// Without directives. A token's `line` is the line in its file, and its `column` is that in `text`.
    pub(super) tokens: Vec<SourceToken>,
    /// For each token, an index into `file_names`.
    pub(super) file_indices: Vec<usize>,
    /// The files of the line markers, as the preprocessor opened them. The main file is first.
    pub(super) file_names: IndexSet<String>,
}

impl Preprocessed {
    /// Reads the `.p4pp` file of a build. `None` if it has none.
    pub fn read(build_directory: &Path, main_file_name: &str) -> Result<Option<Self>> {
        let paths = build_directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let read_file = |path: std::path::PathBuf| match fs::read(&path) {
            Ok(text) => Ok(Self::parse(text, main_file_name)),
            Err(cause) => Err(Location::file(&path).io_error(format!("cannot be read: {cause}"))),
        };
        paths.filter(|path| path.extension().is_some_and(|it| it == "p4pp")).min().map(read_file).transpose()
    }

    pub fn parse(text: Vec<u8>, main_file_name: &str) -> Self {
        let (mut tokens, mut file_indices) = (Vec::new(), Vec::new());
        let (mut file_names, mut file_index, mut line_shift) = (IndexSet::from([main_file_name.to_owned()]), 0, 0);
        for token in tokenize(&text) {
            if token.kind != TokenKind::Directive {
                tokens.push(SourceToken { line: token.line.wrapping_add(line_shift), ..token });
                file_indices.push(file_index);
            } else if let Some((line, file_name)) = parse_line_marker(&text[token.span]) {
                (file_index, line_shift) = (file_names.insert_full(file_name).0, line.wrapping_sub(token.line + 1));
            }
        }
        Self { text, tokens, file_indices, file_names }
    }

    /// The text of a token, which is empty past the last one.
    pub(super) fn get_text(&self, index: usize) -> &[u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.span.clone()])
    }

    pub(super) fn get_texts(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> + Clone {
        range.map(|index| self.get_text(index))
    }

    pub(super) fn get_all_texts(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.get_texts(0..self.tokens.len())
    }

    /// The index after the bracket group that starts at `index`, or after that token if it is no opening bracket.
    pub(super) fn skip_group(&self, index: usize) -> usize {
        index + count_group_tokens(self.get_texts(index..self.tokens.len()))
    }

    /// Whether a `@command_line` annotation makes the compiler follow `@stage` regardless of dependencies.
    pub fn has_forced_placement(&self) -> bool {
        let has_option = |index| {
            self.get_texts(index..index + 4).any(|text| text.ends_with(b"placement") || text == b"\"--placement\"")
        };
        (0..self.tokens.len()).any(|index| self.get_text(index) == b"command_line" && has_option(index))
    }
}

/// Parses `# LINE "FILE" FLAGS`.
fn parse_line_marker(directive: &[u8]) -> Option<(u32, String)> {
    let (line, rest) = split_directive(directive);
    let (quoted_name, _flags) = str::from_utf8(rest).ok()?.strip_prefix('"')?.rsplit_once('"')?;
    let file_name = quoted_name.split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\");
    Some((str::from_utf8(line).ok()?.parse().ok()?, file_name))
}
