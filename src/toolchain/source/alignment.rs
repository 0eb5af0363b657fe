//! Maps the boundaries of preprocessed tokens to offsets in the user's files.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;

use super::{Preprocessed, SourceTree};
use crate::readers::lexer::{SourceToken, TokenKind, count_group_tokens, get_depth_change, split_directive, tokenize};

/// A position in a source file at which text can be inserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Anchor {
    /// An index into the files of the [`SourceTree`].
    pub file_index: usize,
    pub offset: usize,
    /// Identifies the innermost `#if` branch. Two braces in different branches would not pair up under other `-D`.
    pub branch_id: usize,
}

/// For each preprocessed token, the anchors before and after it. There are none inside a macro expansion, in a line
/// that is included twice, and in a file outside the tree.
#[derive(Debug)]
pub(super) struct Alignment {
    pub before: Vec<Option<Anchor>>,
    pub after: Vec<Option<Anchor>>,
}

/// The tokens of a source file, without directives.
struct FileTokens<'a> {
    file_index: usize,
    content: &'a [u8],
    tokens: Vec<SourceToken>,
    branch_ids: Vec<usize>,
}

impl<'a> FileTokens<'a> {
    fn new(file_index: usize, content: &'a [u8]) -> Self {
        let (mut tokens, mut branch_ids, mut open_branches) = (Vec::new(), Vec::new(), Vec::<usize>::new());
        for token in tokenize(content) {
            if token.kind != TokenKind::Directive {
                branch_ids.push(open_branches.last().map_or(0, |offset| offset + 1));
                tokens.push(token);
                continue;
            }
            let (name, _) = split_directive(&content[token.span.clone()]);
            if name.starts_with(b"el") || name == b"endif" {
                open_branches.pop();
            }
            if name.starts_with(b"el") || name.starts_with(b"if") {
                open_branches.push(token.span.start);
            }
        }
        Self { file_index, content, tokens, branch_ids }
    }

    fn get_texts(&self, range: Range<usize>) -> impl Iterator<Item = &'a [u8]> {
        self.tokens[range].iter().map(|token| &self.content[token.span.clone()])
    }

    fn get_text(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(&[], |token| &self.content[token.span.clone()])
    }

    /// The index of the first token after `line`.
    fn find_line_end(&self, line: u32) -> usize {
        self.tokens.partition_point(|token| token.line <= line)
    }

    /// The index after the macro name at `index` and its arguments.
    fn skip_invocation(&self, index: usize) -> usize {
        let arguments = self.get_texts(index + 1..self.tokens.len());
        let argument_count = if self.get_text(index + 1) == b"(" { count_group_tokens(arguments) } else { 0 };
        (index + 1 + argument_count).min(self.tokens.len())
    }
}

impl Alignment {
    pub fn new(preprocessed: &Preprocessed, tree: &SourceTree) -> Self {
        let token_count = preprocessed.tokens.len();
        let mut alignment = Self { before: vec![None; token_count], after: vec![None; token_count] };
        let mut lines: HashMap<(usize, u32), Vec<Range<usize>>> = HashMap::new();
        let get_line = |&index: &usize| (preprocessed.file_indices[index], preprocessed.tokens[index].line);
        for ((name_index, line), indices) in &(0..token_count).chunk_by(get_line) {
            let indices = indices.collect_vec();
            if let Some(file_index) = tree.find_file(&preprocessed.file_names[name_index]) {
                lines.entry((file_index, line)).or_default().push(indices[0]..indices[0] + indices.len());
            }
        }
        let files = tree.get_contents().enumerate().map(|(index, text)| FileTokens::new(index, text)).collect_vec();
        for ((file_index, line), ranges) in lines {
            if let [range] = &ranges[..] {
                alignment.align_line(preprocessed, range.clone(), &files[file_index], line);
            }
        }
        alignment
    }

    /// Aligns the preprocessed tokens `output` with `line` of `file`, up to the first ambiguous macro expansion.
    fn align_line(&mut self, preprocessed: &Preprocessed, mut output: Range<usize>, file: &FileTokens, line: u32) {
        let mut input = file.find_line_end(line.saturating_sub(1))..file.find_line_end(line);
        while !input.is_empty() && !output.is_empty() {
            let (input_end, output_end) = if file.get_text(input.start) == preprocessed.get_text(output.start) {
                (input.start + 1, Some(output.start + 1))
            } else if file.tokens[input.start].kind == TokenKind::Word {
                // The rest of the line on which the arguments end is joined to the expansion.
                let input_end = file.skip_invocation(input.start);
                input.end = file.find_line_end(file.tokens[input_end - 1].line);
                let following = file.get_texts(input_end..input.end).collect_vec();
                (input_end, find_expansion_end(preprocessed, output.clone(), &following))
            } else {
                return;
            };
            let get_anchor = |index: usize, offset| {
                Some(Anchor { file_index: file.file_index, offset, branch_id: file.branch_ids[index] })
            };
            self.before[output.start] = get_anchor(input.start, file.tokens[input.start].span.start);
            let Some(output_end) = output_end else { return };
            if output_end > output.start {
                self.after[output_end - 1] = get_anchor(input_end - 1, file.tokens[input_end - 1].span.end);
            }
            (input.start, output.start) = (input_end, output_end);
        }
    }
}

/// Returns where the macro expansion at the start of `output` ends, given the source tokens `following` the macro.
fn find_expansion_end(preprocessed: &Preprocessed, output: Range<usize>, following: &[&[u8]]) -> Option<usize> {
    if let Some(end) = output.end.checked_sub(following.len()).filter(|&end| end >= output.start)
        && preprocessed.get_texts(end..output.end).eq(following.iter().copied())
    {
        return Some(end);
    }
    // Another macro follows on the line. The end of an expression can still be found, but not that of statements.
    let mut depth = 0;
    for index in output {
        let text = preprocessed.get_text(index);
        if depth == 0 && following.first() == Some(&text) {
            return Some(index);
        } else if text == b";" || text == b"{" {
            break;
        }
        depth += get_depth_change(text);
    }
    None
}
