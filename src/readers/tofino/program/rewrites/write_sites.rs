//! Locates the statement with which an action writes a field. `source.json` has every reference to a field, but does not
//! say which are writes.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::model::Source;
use crate::readers::tofino::{Files, SourceMap, SourcePosition, StatementIndex};

/// A file and a line.
type Line<'a> = (&'a str, i64);

pub struct WriteSites<'a> {
    sources: &'a SourceMap,
    statements: StatementIndex<'a>,
    /// The actions that another action calls, and so has a copy of.
    inlined_actions: HashSet<&'a str>,
    /// The column and the symbol of the leftmost references in each line, which an assignment writes.
    leftmost_symbols: HashMap<Line<'a>, Vec<(i64, &'a str)>>,
}

fn get_line(position: &SourcePosition) -> Line<'_> {
    (&position.file, position.line)
}

impl<'a> WriteSites<'a> {
    /// Returns `None` if the build has no source map.
    pub fn new(files: &'a Files) -> Option<Self> {
        let (sources, statements) = (files.sources.as_ref()?, StatementIndex::new(files)?);
        // The actions that the compiler makes of statements have no control in their names.
        let actions = sources.symbols.iter().filter(|it| it.symbol_type == "P4Action" && it.symbol_name.contains('.'));
        let action_lines: HashSet<Line> =
            actions.clone().filter_map(|it| it.declaration.as_ref().map(get_line)).collect();
        let is_in_action = |call| statements.find_enclosing_line(call).is_some_and(|line| action_lines.contains(&line));
        let inlined_actions =
            actions.filter(|it| it.references.iter().any(is_in_action)).map(|it| &*it.symbol_name).collect();
        let references = sources.symbols.iter().filter(|symbol| symbol.symbol_type != "P4Action").flat_map(|symbol| {
            symbol.references.iter().map(|position| (get_line(position), (position.column, &*symbol.symbol_name)))
        });
        let by_line = references.into_group_map().into_iter();
        let leftmost_symbols = by_line.map(|(line, all)| (line, all.into_iter().min_set_by_key(|it| it.0))).collect();
        Some(Self { sources, statements, inlined_actions, leftmost_symbols })
    }

    /// Returns the line that can be deleted so that `action` of `table` no longer writes `field`. `None` if the action
    /// has no such line of its own, refers to the field after it, or is also called by another action.
    pub fn find_write(&self, table: &str, action: &str, field: &str) -> Option<Source> {
        let mut references =
            [action, table].into_iter().find_map(|owner| self.statements.list_references(owner, field))?;
        references.sort_unstable_by_key(|(_, position)| position.line);
        let is_write = |&(symbol, position): &(&str, &SourcePosition)| {
            // An assignment of a whole header refers to its validity at the `=`.
            let is_written =
                |name: &str| symbol.strip_suffix("$valid").map_or(name == symbol, |it| name.starts_with(it));
            self.leftmost_symbols.get(&get_line(position)).is_some_and(|all| all.iter().any(|it| is_written(it.1)))
        };
        let write_lines = references.iter().filter(|it| is_write(it)).map(|(_, position)| get_line(position));
        let (file, line) = write_lines.dedup().exactly_one().ok()?;
        let is_deletable = references.last()?.1.line == line && !self.inlined_actions.contains(action);
        self.sources.create_source(file, line).filter(|_| is_deletable)
    }
}
