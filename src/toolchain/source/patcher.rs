//! Writes annotations and table sizes into a source tree. No edit adds or removes a line, because the names of
//! compiler-generated tables contain line numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;

use super::alignment::{Alignment, Anchor};
use super::annotations::remove_stage_arguments;
use super::syntax::{Annotation, ApplyStatement};
use super::{Annotations, FileChanges, Preprocessed, SourceTree};
use crate::model::{Error, Result};
use crate::readers::lexer::{TokenKind, tokenize};
use crate::readers::source_map::{SourceMap, SourcePosition};

#[derive(Clone, Debug, Default)]
pub(in crate::toolchain) struct PatchRequest {
    /// By the compiler's name for the table.
    pub tables: IndexMap<String, Annotations>,
    /// Annotations of the entire program.
    pub global_annotations: Vec<String>,
    /// A table and its new `size`.
    pub size: Option<(String, u64)>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::toolchain) struct Patch {
    pub changes: FileChanges,
    /// The requested tables that have their `@stage` afterwards.
    pub annotated_tables: BTreeSet<String>,
    /// The `file:line` of each annotation in the source that is replaced or removed.
    pub replaced_annotations: Vec<String>,
    edits: Vec<TextEdit>,
}

/// Replaces a range of preprocessed tokens, and the corresponding bytes of a file.
#[derive(Clone, Debug)]
struct TextEdit {
    tokens: Range<usize>,
    file_index: usize,
    bytes: Range<usize>,
    text: String,
}

/// The tokens that carry a table's annotations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Site {
    /// With the index of the table's name.
    Declaration(usize),
    /// A block that contains only the table's statements, with the index of its `{`.
    Block(usize),
    /// Statements that need new braces.
    Statements(Range<usize>),
}

pub(in crate::toolchain) struct Patcher {
    pub tree: SourceTree,
    preprocessed: Preprocessed,
    alignment: Alignment,
    /// Tables share a site if their control is instantiated twice, or if one statement becomes several tables.
    sites: IndexMap<Site, Vec<String>>,
    /// The index of the name in each table declaration.
    declarations: HashMap<String, usize>,
}

impl Patcher {
    /// `tables` are the compiler's names for all tables of the program.
    pub fn new(tree: SourceTree, preprocessed: Preprocessed, symbols: &SourceMap, tables: &[&str]) -> Self {
        let alignment = Alignment::new(&preprocessed, &tree);
        let mut patcher = Self { tree, preprocessed, alignment, sites: IndexMap::new(), declarations: HashMap::new() };
        let statements = patcher.preprocessed.find_statements();
        let lines = patcher.index_lines(symbols);
        let get_line_tokens = |position: &SourcePosition| {
            Some(lines.get(&(position.file.clone(), u32::try_from(position.line).ok()?))?.iter().copied())
        };
        let find_token = |position: &SourcePosition| {
            let get_distance =
                |&index: &usize| position.column.abs_diff(patcher.preprocessed.tokens[index].column.into());
            get_line_tokens(position)?.min_by_key(get_distance)
        };
        let find_table_name = |table: &str, position: &SourcePosition| {
            let name = table.rsplit('.').next()?.as_bytes();
            let is_name = |&index: &usize| {
                patcher.preprocessed.is_table_name(index) && patcher.preprocessed.get_text(index) == name
            };
            get_line_tokens(position)?.filter(is_name).exactly_one().ok()
        };
        let find_statement = |token_index: usize| {
            let index = statements.partition_point(|statement| statement.range.end <= token_index);
            statements.get(index).is_some_and(|statement| statement.range.contains(&token_index)).then_some(index)
        };
        let (mut sites, mut declarations) = (Vec::new(), HashMap::new());
        // For the first statement of each generated table: its last line, and the tables that start there.
        let mut runs: BTreeMap<usize, (i64, Vec<&str>)> = BTreeMap::new();
        for &table in tables {
            let Some(symbol) = symbols.find_table(table) else { continue };
            let Some(declaration) = &symbol.declaration else { continue };
            let Some(index) = find_table_name(table, declaration).or_else(|| find_token(declaration)) else { continue };
            if patcher.preprocessed.is_table_name(index) {
                declarations.insert(table.to_owned(), index);
                // A declaration inside a macro is annotated where the table is applied.
                let applications = symbol.references.iter().filter_map(find_token).map(find_statement).unique();
                let site = match (patcher.find_annotation_index(index - 1), applications.exactly_one()) {
                    (Some(_), _) => Some(Site::Declaration(index)),
                    (None, Ok(Some(first))) => patcher.find_statement_site(&statements[first..=first]),
                    (None, _) => None,
                };
                sites.extend(site.map(|site| (site, vec![table])));
            } else if let Some(first) = find_statement(index) {
                let (end_line, run_tables) = runs.entry(first).or_default();
                *end_line = (*end_line).max(declaration.end_line.unwrap_or(declaration.line));
                run_tables.push(table);
            }
        }
        for (&first, (end_line, run_tables)) in &runs {
            let continues_run = |&index: &usize| {
                let (previous, statement) = (&statements[index - 1], &statements[index]);
                let is_sibling = previous.range.end == statement.range.start && !previous.is_unbraced_body;
                let is_in_range = i64::from(patcher.preprocessed.tokens[statement.range.start].line) <= *end_line;
                is_sibling && is_in_range && !statement.has_apply && !runs.contains_key(&index)
            };
            let last = (first + 1..statements.len()).take_while(continues_run).last().unwrap_or(first);
            let site = patcher.find_statement_site(&statements[first..=last]).filter(|_| !statements[first].has_apply);
            sites.extend(site.map(|site| (site, run_tables.clone())));
        }
        for (site, site_tables) in sites {
            patcher.sites.entry(site).or_default().extend(site_tables.into_iter().map(String::from));
        }
        Self { declarations, ..patcher }
    }

    /// Returns the token indices of each line, by the name that `symbols` has for its file.
    fn index_lines(&self, symbols: &SourceMap) -> HashMap<(String, u32), Vec<usize>> {
        let Preprocessed { tokens, file_indices, file_names, .. } = &self.preprocessed;
        let lines = (0..tokens.len()).into_group_map_by(|&index| (file_indices[index], tokens[index].line));
        let rename = |((file, line), indices): ((usize, u32), _)| {
            ((symbols.shorten_path(&file_names[file]).into(), line), indices)
        };
        lines.into_iter().map(rename).collect()
    }

    fn find_statement_site(&self, statements: &[ApplyStatement]) -> Option<Site> {
        let range = statements.first()?.range.start..statements.last()?.range.end;
        let get_text = |index| self.preprocessed.get_text(index);
        // Inlining drops the annotations of a control's `apply` block.
        let is_block =
            get_text(range.start - 1) == b"{" && get_text(range.end) == b"}" && get_text(range.start - 2) != b"apply";
        if is_block && self.find_annotation_index(range.start - 1).is_some() {
            return Some(Site::Block(range.start - 1));
        }
        let can_wrap = self.find_anchors(&range).is_some() && !statements.iter().any(|it| it.is_declaration);
        can_wrap.then_some(Site::Statements(range))
    }

    /// Returns a token before which an annotation of the construct at `index` can be inserted.
    fn find_annotation_index(&self, index: usize) -> Option<usize> {
        let annotations = self.preprocessed.find_annotations_before(index);
        let mut candidates = [index].into_iter().chain(annotations.iter().map(|annotation| annotation.range.start));
        candidates.find(|&index| self.alignment.before[index].is_some())
    }

    /// Returns the anchors around `tokens`, if both are in the same file and `#if` branch.
    fn find_anchors(&self, tokens: &Range<usize>) -> Option<(Anchor, Anchor)> {
        let (start, end) = (self.alignment.before[tokens.start]?, (*self.alignment.after.get(tokens.end - 1)?)?);
        let is_consistent = (start.file_index, start.branch_id) == (end.file_index, end.branch_id);
        (is_consistent && start.offset <= end.offset).then_some((start, end))
    }

    /// Returns the tables that share the declaration of `table`, and so its size. They include `table`.
    pub fn find_instances(&self, table: &str) -> Vec<&str> {
        let is_instance = |(_, index): &(&String, &usize)| self.declarations.get(table) == Some(index);
        self.declarations.iter().filter(is_instance).map(|(name, _)| name.as_str()).sorted().collect()
    }

    /// Tables without a site get no annotation. Neither do statements that share a site but not their stage, since a
    /// block passes on only one `@stage`. Fails only if the size cannot be changed.
    pub fn create_patch(&self, request: &PatchRequest) -> Result<Patch> {
        let mut patch = Patch::default();
        for (site, tables) in &self.sites {
            let requested = tables.iter().filter_map(|table| request.tables.get(table)).collect_vec();
            let Some(&first) = requested.first() else { continue };
            let can_merge =
                matches!(site, Site::Declaration(_)) || requested.iter().all(|it| it.stages == first.stages);
            let is_hinted = requested.len() == tables.len() && can_merge;
            let annotations = if is_hinted { Annotations::merge(&requested) } else { Annotations::default() };
            if self.annotate_site(site, &annotations, &mut patch).is_some() && !annotations.stages.is_empty() {
                patch.annotated_tables.extend(tables.iter().cloned());
            }
        }
        if let Some(index) =
            self.preprocessed.find_main_instantiation().filter(|_| !request.global_annotations.is_empty())
        {
            let existing = self.preprocessed.find_annotations_before(index);
            let is_new = |text: &&String| !existing.iter().any(|annotation| self.has_text(&annotation.range, text));
            let text: String = request.global_annotations.iter().filter(is_new).map(|it| format!("{it} ")).collect();
            patch.edits.extend(self.insert_before(index, text));
        }
        if let Some((table, size)) = &request.size {
            let error = || {
                Error::new(format!(
                    "the size of {table} cannot be patched, because a macro or the compiler declares the table"
                ))
            };
            patch.edits.push(self.resize_table(table, *size).ok_or_else(error)?);
        }
        // A closing brace precedes the annotation of the next statement, even with no space between them.
        patch.edits.sort_by_key(|edit| (edit.tokens.start, !edit.text.ends_with('}'), edit.tokens.end));
        patch.changes = self.apply_edits(&patch.edits);
        Ok(patch)
    }

    /// Returns `None`, and adds no edit, if a macro contains an annotation that must be replaced.
    fn annotate_site(&self, site: &Site, annotations: &Annotations, patch: &mut Patch) -> Option<()> {
        // A block passes one `@stage` to its tables, and nothing else.
        let block_annotations = annotations.stages.first().map(|stage| remove_stage_arguments(stage));
        let (index, texts) = match site {
            Site::Declaration(name_index) => (name_index - 1, [&annotations.stages[..], &annotations.others].concat()),
            Site::Block(brace_index) => (*brace_index, Vec::from_iter(block_annotations)),
            Site::Statements(range) => {
                let (text, (_, end)) = (block_annotations?, self.find_anchors(range)?);
                patch.edits.push(self.insert_before(range.start, format!("{text} {{ "))?);
                let (tokens, bytes) = (range.end..range.end, end.offset..end.offset);
                patch.edits.push(TextEdit { tokens, file_index: end.file_index, bytes, text: " }".into() });
                return Some(());
            }
        };
        let is_replaced = |annotation: &Annotation| {
            let name = self.preprocessed.get_text(annotation.name_index);
            // `@placement_priority("table")` orders two tables, and can stand beside a number.
            let has_string =
                self.preprocessed.tokens[annotation.range.clone()].iter().any(|it| it.kind == TokenKind::String);
            name == b"stage" || (!has_string && texts.iter().any(|text| split_tokens(text).get(1) == Some(&name)))
        };
        let existing = self.preprocessed.find_annotations_before(index).into_iter().filter(is_replaced).collect_vec();
        let is_kept = |annotation: &&Annotation| texts.iter().any(|text| self.has_text(&annotation.range, text));
        let (kept, removed): (Vec<_>, Vec<_>) = existing.iter().partition(is_kept);
        let removals: Vec<TextEdit> =
            removed.iter().map(|it| self.replace_tokens(&it.range, "")).collect::<Option<_>>()?;
        let added = texts.iter().filter(|text| !kept.iter().any(|annotation| self.has_text(&annotation.range, text)));
        let insertion =
            self.insert_before(self.find_annotation_index(index)?, added.map(|it| format!("{it} ")).collect())?;
        patch
            .replaced_annotations
            .extend(removed.iter().map(|annotation| self.format_location(annotation.range.start)));
        patch.edits.extend(removals.into_iter().chain([insertion]));
        Some(())
    }

    fn resize_table(&self, table: &str, size: u64) -> Option<TextEdit> {
        let name_index = *self.declarations.get(table)?;
        match self.preprocessed.find_size_value(name_index) {
            Some(value) => self.replace_tokens(&value, &size.to_string()),
            None => self.insert_before(self.preprocessed.skip_group(name_index + 1) - 1, format!("size = {size}; ")),
        }
    }

    fn has_text(&self, tokens: &Range<usize>, text: &str) -> bool {
        self.preprocessed.get_texts(tokens.clone()).eq(split_tokens(text))
    }

    fn format_location(&self, index: usize) -> String {
        let file_name = &self.preprocessed.file_names[self.preprocessed.file_indices[index]];
        format!("{file_name}:{}", self.preprocessed.tokens[index].line)
    }

    fn insert_before(&self, index: usize, text: String) -> Option<TextEdit> {
        let Anchor { file_index, offset, .. } = (*self.alignment.before.get(index)?)?;
        Some(TextEdit { tokens: index..index, file_index, bytes: offset..offset, text })
    }

    /// Keeps the line breaks between the tokens. An empty `text` also removes the spaces after them.
    fn replace_tokens(&self, tokens: &Range<usize>, text: &str) -> Option<TextEdit> {
        let (start, end) = self.find_anchors(tokens)?;
        let content = self.tree.get_content(start.file_index);
        let space_count = content[end.offset..].iter().take_while(|&&byte| text.is_empty() && byte == b' ').count();
        let line_breaks = content[start.offset..end.offset].iter().filter(|byte| b"\r\n".contains(byte));
        let text = text.chars().chain(line_breaks.map(|&byte| char::from(byte))).collect();
        let bytes = start.offset..end.offset + space_count;
        Some(TextEdit { tokens: tokens.clone(), file_index: start.file_index, bytes, text })
    }

    fn apply_edits(&self, edits: &[TextEdit]) -> FileChanges {
        let apply_to_file = |(file_index, edits): (usize, Vec<&TextEdit>)| {
            let (old, mut new, mut offset) = (self.tree.get_content(file_index), Vec::new(), 0);
            for edit in edits.into_iter().sorted_by_key(|edit| edit.bytes.start) {
                new.extend(&old[offset..edit.bytes.start.max(offset)]);
                new.extend(edit.text.bytes());
                offset = edit.bytes.end.max(offset);
            }
            new.extend(&old[offset..]);
            (new != old).then_some((file_index, new))
        };
        edits.iter().into_group_map_by(|edit| edit.file_index).into_iter().filter_map(apply_to_file).collect()
    }

    /// Whether `patched`, the preprocessed source of a compile with `patch`, differs from the original by exactly the
    /// intended tokens. This catches any edit that a macro has repeated, moved or swallowed.
    pub fn verify_patch(&self, patch: &Patch, patched: &Preprocessed) -> bool {
        let (mut expected, mut index) = (Vec::new(), 0);
        for edit in &patch.edits {
            expected.extend(self.preprocessed.get_texts(index..edit.tokens.start));
            expected.extend(split_tokens(&edit.text));
            index = edit.tokens.end;
        }
        expected.extend(self.preprocessed.get_texts(index..self.preprocessed.tokens.len()));
        patched.get_all_texts().eq(expected)
    }
}

fn split_tokens(text: &str) -> Vec<&[u8]> {
    tokenize(text.as_bytes()).into_iter().map(|token| &text.as_bytes()[token.span]).collect()
}
