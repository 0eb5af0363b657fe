//! Finds table declarations, statements and annotations in preprocessed tokens. The compiler has accepted the
//! source, so this only delimits them.

use std::ops::Range;

use super::Preprocessed;
use crate::readers::lexer::TokenKind;

/// `@name`, `@name(...)`, `@name[...]`, or `@pragma name ...` up to the end of its line.
#[derive(Clone, Debug)]
pub(super) struct Annotation {
    pub range: Range<usize>,
    pub name_index: usize,
}

/// A statement of an `apply` block that contains no other statement.
#[derive(Clone, Debug)]
pub(super) struct ApplyStatement {
    pub range: Range<usize>,
    /// Braces around a declaration would end its scope.
    pub is_declaration: bool,
    /// An annotation around the `apply` of a control would reach all of its tables.
    pub has_apply: bool,
    /// Whether it is the body of an `if`, `else` or `for` without braces.
    pub is_unbraced_body: bool,
}

impl Preprocessed {
    fn parse_annotation(&self, index: usize) -> Option<Annotation> {
        let at_sign = self.tokens.get(index).filter(|_| self.get_text(index) == b"@")?;
        if self.get_text(index + 1) == b"pragma" {
            let token_count = self.tokens[index..].iter().take_while(|token| token.line == at_sign.line).count();
            return Some(Annotation { range: index..index + token_count, name_index: index + 2 });
        }
        let has_body = matches!(self.get_text(index + 2), b"(" | b"[");
        let end = if has_body { self.skip_group(index + 2) } else { index + 2 };
        Some(Annotation { range: index..end, name_index: index + 1 })
    }

    /// Returns the annotations directly before the token at `index`.
    pub(super) fn find_annotations_before(&self, index: usize) -> Vec<Annotation> {
        let (mut annotations, mut end) = (Vec::new(), index);
        for start in (0..index).rev().take_while(|&start| self.get_text(start) != b";") {
            match self.parse_annotation(start) {
                Some(annotation) if annotation.range.end == end => {
                    end = start;
                    annotations.insert(0, annotation);
                }
                Some(_) => break,
                None => {}
            }
        }
        annotations
    }

    /// Whether the token at `index` is the name in `table NAME {`.
    pub(super) fn is_table_name(&self, index: usize) -> bool {
        index > 0 && self.get_text(index - 1) == b"table" && self.get_text(index + 1) == b"{"
    }

    /// Returns the value of the `size` property of the table whose name is at `name_index`.
    pub(super) fn find_size_value(&self, name_index: usize) -> Option<Range<usize>> {
        let body_end = self.skip_group(name_index + 1);
        let mut top_level = std::iter::successors(Some(name_index + 2), |&index| Some(self.skip_group(index)))
            .take_while(|&index| index < body_end);
        let size_index = top_level.find(|&it| self.get_text(it) == b"size" && self.get_text(it + 1) == b"=")?;
        Some(size_index + 2..top_level.find(|&index| self.get_text(index) == b";")?)
    }

    /// Returns the first token of the instantiation `Switch(...) main;`, after its annotations.
    pub(super) fn find_main_instantiation(&self) -> Option<usize> {
        let is_main = |&index: &usize| self.get_texts(index..index + 3).eq([&b")"[..], b"main", b";"]);
        let end = (0..self.tokens.len()).rev().find(is_main)?;
        let start = (0..end).rev().find(|&index| matches!(self.get_text(index), b";" | b"}"))? + 1;
        std::iter::successors(Some(start), |&index| Some(self.parse_annotation(index)?.range.end)).last()
    }

    /// Returns the simple statements of all `apply` blocks, in order.
    pub(super) fn find_statements(&self) -> Vec<ApplyStatement> {
        let mut statements = Vec::new();
        let is_apply_block = |&index: &usize| self.get_text(index) == b"apply" && self.get_text(index + 1) == b"{";
        for apply_index in (0..self.tokens.len()).filter(is_apply_block) {
            let (mut index, block_end) = (apply_index + 1, self.skip_group(apply_index + 1));
            let mut is_unbraced_body = false;
            while index < block_end {
                (index, is_unbraced_body) = match self.get_text(index) {
                    b"{" | b"}" => (index + 1, false),
                    b"else" => (index + 1, true),
                    b"if" | b"for" | b"switch" => (self.skip_group(index + 1), true),
                    b"@" => (self.parse_annotation(index).map_or(block_end, |it| it.range.end), is_unbraced_body),
                    _ => {
                        let range = index..self.skip_statement_or_label(index, block_end);
                        if self.get_text(range.end - 1) == b";" {
                            statements.push(self.classify_statement(range.clone(), is_unbraced_body));
                        }
                        (range.end, false)
                    }
                };
            }
        }
        statements
    }

    fn skip_statement_or_label(&self, mut index: usize, block_end: usize) -> usize {
        let mut has_conditional = false;
        while index < block_end {
            match self.get_text(index) {
                b";" => return index + 1,
                b":" if !has_conditional => return index + 1,
                text => has_conditional |= text == b"?",
            }
            index = self.skip_group(index);
        }
        block_end
    }

    fn classify_statement(&self, range: Range<usize>, is_unbraced_body: bool) -> ApplyStatement {
        // A declaration has a name that is no member access before its `=` or `;`.
        let top_level = std::iter::successors(Some(range.start), |&index| Some(self.skip_group(index)));
        let head_end =
            top_level.take_while(|&index| index < range.end).find(|&it| matches!(self.get_text(it), b"=" | b";"));
        let is_declaration = head_end.is_some_and(|end| {
            end >= range.start + 2 && self.tokens[end - 1].kind == TokenKind::Word && self.get_text(end - 2) != b"."
        });
        let has_apply = self.get_texts(range.clone()).any(|text| text == b"apply");
        ApplyStatement { range, is_declaration, has_apply, is_unbraced_body }
    }
}
