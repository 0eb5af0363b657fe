//! Rejects well-formed CSV that would be read as a different program, with a dependency lost or a block added.

use std::collections::HashMap;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::parse_is_write;
use crate::model::{Block, CsvRow, Result};

/// Fails on a cell among the reads and writes that is not a single variable, and on two variables with the same
/// [normal form](normalize_name). Returns a warning if two variables differ only in letter case.
pub(super) fn check_variables(rows: &[CsvRow]) -> Result<Option<String>> {
    let use_counts = rows.iter().flat_map(|row| row.list_cells(2)).counts();
    let mut first_spellings = HashMap::new();
    for (row, name) in rows.iter().flat_map(|row| row.list_cells(2).map(move |name| (row, name))) {
        let contains_variable = |separators: &[char]| {
            name.contains(separators) && name.split(separators).any(|piece| use_counts.contains_key(piece.trim()))
        };
        // A name that is used only once causes no dependency.
        let is_used_once = || use_counts[name] == 1;
        let first_spelling = *first_spellings.entry(normalize_name(name)).or_insert(name);
        let cause = if name.contains(['\n', '\r']) {
            "a variable's name runs past the end of the line; is a quote not closed?".into()
        } else if contains_variable(&[',', ';', '|', '\t']) || (contains_variable(&[' ']) && is_used_once()) {
            format!("{name:?} looks like several variables; give each a cell of its own")
        } else if parse_is_write(name).is_some() && is_used_once() && row.cells.last().is_some_and(|it| it != name) {
            format!("{name} stands among the variables; give reads and writes a row each")
        } else if first_spelling != name {
            let [one, other] = [name, first_spelling].map(str::escape_default);
            format!("\"{one}\" and \"{other}\" look like one variable; spell them alike, or rename one")
        } else {
            continue;
        };
        return Err(row.location.error(cause));
    }
    let spellings = use_counts.into_keys().into_group_map_by(|name| name.to_lowercase()).into_values();
    let format_names = |names: Vec<&str>| names.into_iter().sorted().map(str::escape_debug).join(" and ");
    let first_names = spellings.filter(|names| names.len() > 1).map(format_names).min();
    Ok(first_names.map(|names| format!("{}{names} are taken as different variables", rows[0].location.to_file())))
}

/// Returns the NFKC form of `name`, without invisible characters or a trailing full stop.
fn normalize_name(name: &str) -> String {
    let is_visible =
        |c: &char| !c.is_control() && !matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    name.trim_end_matches('.').nfkc().filter(is_visible).collect()
}

/// Fails if the first or the last block is a spreadsheet's row of column sums.
pub(super) fn check_totals(blocks: &[Block]) -> Result<()> {
    let sum_column = |resource: &String| blocks.iter().map(|block| u64::from(block.demand[resource])).sum::<u64>();
    let is_total = |row: &&Block| {
        ["total", "sum"].iter().any(|word| row.name.to_lowercase().contains(word))
            && row.demand.values().any(|&amount| amount > 0)
            && row.demand.iter().all(|(resource, &amount)| sum_column(resource) == 2 * u64::from(amount))
            && [&row.next, &row.reads, &row.writes].into_iter().all(Vec::is_empty)
            && !blocks.iter().any(|block| block.next.contains(&row.name))
    };
    blocks.first().into_iter().chain(blocks.last()).find(is_total).map_or(Ok(()), |total| {
        Err(total.origin.block.error(format!("{:?} looks like a row of sums, not a block; delete it", total.name)))
    })
}
