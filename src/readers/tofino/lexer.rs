//! Splits P4 source into tokens. It works on bytes, so comments may have any encoding.

use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// An identifier, a keyword or a number.
    Word,
    String,
    /// One byte.
    Punctuation,
    /// An entire preprocessor line, with its continuations.
    Directive,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceToken {
    pub kind: TokenKind,
    pub span: Range<usize>,
    /// Counted from 1.
    pub line: u32,
    /// In bytes, counted from 1.
    pub column: u32,
}

/// Returns all tokens, without comments and white space.
pub(crate) fn tokenize(text: &[u8]) -> Vec<SourceToken> {
    let mut tokens: Vec<SourceToken> = Vec::new();
    let mut offset = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let (mut line, mut line_offset, mut is_line_empty, mut is_in_directive) = (1, offset, true, false);
    while offset < text.len() {
        let (length, kind) = scan_lexeme(&text[offset..]);
        let span = offset..offset + length;
        if text[offset] == b'\n' {
            (is_line_empty, is_in_directive) = (true, false);
        } else if let Some(kind) = kind {
            match tokens.last_mut().filter(|_| is_in_directive) {
                Some(directive) => directive.span.end = span.end,
                None => {
                    is_in_directive = is_line_empty && text[offset] == b'#';
                    let kind = if is_in_directive { TokenKind::Directive } else { kind };
                    tokens.push(SourceToken {
                        kind,
                        span: span.clone(),
                        line,
                        column: (offset - line_offset + 1) as u32,
                    });
                }
            }
            is_line_empty = false;
        }
        for newline_offset in span.clone().filter(|&index| text[index] == b'\n') {
            (line, line_offset) = (line + 1, newline_offset + 1);
        }
        offset = span.end;
    }
    tokens
}

/// Returns the length of the first lexeme of `text`, and its kind unless it is a comment or white space.
fn scan_lexeme(text: &[u8]) -> (usize, Option<TokenKind>) {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match text {
        [b'/', b'/', ..] => (find_unescaped(text, b"\n"), None),
        [b'/', b'*', rest @ ..] => (rest.windows(2).position(|it| it == b"*/").map_or(text.len(), |it| it + 4), None),
        [b'\\', b'\n', ..] => (2, None),
        [b'\\', b'\r', b'\n', ..] => (3, None),
        [b'"', rest @ ..] => {
            let length = find_unescaped(rest, b"\"\n");
            (1 + length + usize::from(rest.get(length) == Some(&b'"')), Some(TokenKind::String))
        }
        [first, ..] if first.is_ascii_whitespace() => (1, None),
        [first, ..] if is_word(first) => (text.iter().take_while(|it| is_word(it)).count(), Some(TokenKind::Word)),
        _ => (1, Some(TokenKind::Punctuation)),
    }
}

/// Returns the offset of the first of `delimiters` that no backslash escapes, or the length of `text`.
fn find_unescaped(text: &[u8], delimiters: &[u8]) -> usize {
    let mut offset = 0;
    while offset < text.len() && !delimiters.contains(&text[offset]) {
        offset += match text[offset..] {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    offset.min(text.len())
}

/// Splits a directive into its name, such as `include` or a line number, and the text after that.
pub(crate) fn split_directive(directive: &[u8]) -> (&[u8], &[u8]) {
    let body = directive[1..].trim_ascii_start();
    let (name, rest) = body.split_at(body.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
    (name, rest.trim_ascii_start())
}

/// Returns the path in each `#include` line, including those in inactive conditionals.
pub(crate) fn find_includes(text: &[u8]) -> Vec<&str> {
    let directives = tokenize(text).into_iter().filter(|token| token.kind == TokenKind::Directive);
    let includes = directives.map(|token| split_directive(&text[token.span])).filter(|(name, _)| name == b"include");
    includes.filter_map(|(_, path)| str::from_utf8(path).ok()?.split(['"', '<', '>']).nth(1)).collect()
}

/// Returns the change in bracket depth that a token causes.
pub(crate) fn get_depth_change(token: &[u8]) -> i32 {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

/// Returns how many of `tokens` form the first bracket group, which is 1 if the first is no opening bracket.
pub(crate) fn count_group_tokens<'a>(tokens: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut depth = 0;
    let is_inside = |token: &&[u8]| {
        depth += get_depth_change(token);
        depth > 0
    };
    tokens.take_while(is_inside).count() + 1
}
