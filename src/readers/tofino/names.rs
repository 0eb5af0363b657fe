//! What the compiler's names stand for in the P4 source.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Files, GraphNode, SourcePosition};
use crate::model::{Construct, DependencyKind, Source};

/// A name that ends in a number is taken for a file and a line if this many lines of that file turn up.
const LINES_OF_A_FILE: usize = 3;

pub(super) struct Names<'a> {
    files: &'a Files,
    sources: HashMap<&'a str, Source>,
}

impl<'a> Names<'a> {
    pub fn new(files: &'a Files) -> Self {
        let all_nodes = files.graphs.before.nodes.iter().chain(&files.graphs.after.nodes);
        let made = all_nodes.filter(|node| node.get_construct() == Construct::Statements);
        let guesses = made.filter_map(|node| Some((node.name.as_str(), split_line_suffix(&node.name)?))).collect_vec();
        let lines = guesses.iter().map(|guess| guess.1).unique().counts_by(|(stem, _)| stem);
        let likely =
            guesses.into_iter().filter(|(_, (stem, _))| *stem == files.program_name || lines[stem] >= LINES_OF_A_FILE);
        let mut sources: HashMap<_, _> =
            likely.map(|(name, (stem, line))| (name, Source { file: format!("{stem}.p4"), line })).collect();
        if let Some(map) = &files.sources {
            sources.extend(map.symbols.iter().filter_map(|symbol| {
                let SourcePosition { file, line, .. } = symbol.declaration.as_ref()?;
                Some((symbol.symbol_name.as_str(), map.create_source(file, *line)?))
            }));
        }
        Self { files, sources }
    }

    /// The compiler's helpers for a table have its name, and more after a `$`.
    pub fn find_source(&self, name: &str) -> Option<Source> {
        self.sources.get(name).or_else(|| self.sources.get(name.split_once('$')?.0)).cloned()
    }

    /// The line that runs `node`. For a table of the author's that is its `apply()`, if the source map has just one.
    pub fn find_statement_source(&self, node: &GraphNode) -> Option<Source> {
        let call = self.files.sources.as_ref().and_then(|map| {
            let references = map.find_table(&node.name)?.references.iter();
            let (file, line) = references.map(|it| (&it.file, it.line)).all_equal_value().ok()?;
            map.create_source(file, line)
        });
        call.or_else(|| self.find_source(&node.name))
    }

    /// The compiler stores `if (!x)` as the condition `x` with only a false branch, so that negation is restored.
    pub fn format_condition(&self, node: &GraphNode) -> String {
        let (graph, condition) = (&self.files.graphs.before, node.condition.as_deref().unwrap_or_default());
        let is_own = |other: &GraphNode| (&other.name, &other.gress) == (&node.name, &node.gress);
        let branches =
            graph.dependencies.iter().filter(|it| it.kind == DependencyKind::Control && is_own(&graph.nodes[it.from]));
        match branches.map(|edge| edge.outcome.as_str()).all_equal_value() {
            Ok("false") if condition.contains(' ') => format!("!({condition})"),
            Ok("false") => format!("!{condition}"),
            _ => condition.into(),
        }
    }

    /// What a node stands for, unless it is a table of the author's.
    pub fn describe_node(&self, node: &GraphNode) -> Option<String> {
        let source = self.find_source(&node.name);
        let at = source.as_ref().map(|source| format!(" at {source}")).unwrap_or_default();
        let called =
            self.files.get_usage().actions.get(&node.name).and_then(|actions| actions.iter().exactly_one().ok());
        match (node.get_construct(), called.filter(|action| action.contains('.'))) {
            (Construct::Condition, _) => Some(format!("the test {}{at}", self.format_condition(node))),
            (Construct::Statements, Some(action)) => Some(format!("the call of {action}{at}")),
            (Construct::Statements, None) if source.is_some() => Some(format!("the code{at}")),
            (Construct::Statements, None) => Some("code outside any table".into()),
            (Construct::Table | Construct::Register, _) => None,
        }
    }
}

/// `tbl_hasher22` is line 22 of hasher.p4. A stem that ends in a digit is followed by `l`, and a second table from the
/// same line has `_0` after it.
fn split_line_suffix(name: &str) -> Option<(&str, u32)> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let name = name.strip_prefix("tbl_")?.split('$').next()?;
    let is_copy = |(rest, number): &(&str, &str)| rest.ends_with(is_digit) && number.chars().all(is_digit);
    let name = name.rsplit_once('_').filter(is_copy).map_or(name, |(rest, _)| rest);
    let (stem, line) = name.split_at(name.trim_end_matches(is_digit).len());
    let stem = stem.strip_suffix('l').filter(|rest| rest.ends_with(is_digit)).unwrap_or(stem);
    (!stem.ends_with('_')).then_some((stem, line.parse().ok()?))
}
