//! Escapes text from the input for Markdown and XML.

use std::fmt::Display;

use itertools::Itertools;

/// The maximum number of characters of the input in one code span. It keeps a comment within GitHub's size limit.
const MAX_CODE_CHARS: usize = 300;

/// Returns at most `max_chars` characters of `text`, and `…` if it has more. A character that is invisible, reorders
/// text, is illegal in XML or is one of `delimiters` is written as in `\u001b`.
pub(super) fn make_printable(text: &str, max_chars: usize, delimiters: &[char]) -> String {
    let escaped = text.chars().take(max_chars).format_with("", |character, write| {
        let is_special =
            matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_special || character.is_control() || delimiters.contains(&character) {
            write(&format_args!("\\u{:04x}", u32::from(character)))
        } else {
            write(&character)
        }
    });
    format!("{escaped}{}", if text.chars().nth(max_chars).is_some() { "…" } else { "" })
}

/// Formats `text` as a Markdown code span, in which no markup, mention or link is active.
///
/// Renderers disagree on long fences and on backslashes before a pipe, so backticks and pipes are replaced instead.
pub(crate) fn format_code_span(text: impl Display) -> String {
    let text = make_printable(&text.to_string(), MAX_CODE_CHARS, &['`', '|']);
    format!("`{}`", if text.is_empty() { " " } else { &text })
}

/// Escapes a result of [`make_printable`] as the content of an XML element.
pub(super) fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
