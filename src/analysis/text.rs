//! Formatting that several analyses share.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::tuning::{MAX_LIST_LINES, MAX_LISTED_NAMES};
use crate::model::{Problem, Source, format_count, format_list};
use crate::solver::Method;

/// Pairs each positive amount with the name of its resource.
pub(super) fn name_amounts<T: Default + PartialOrd>(
    problem: &Problem,
    amounts: impl Iterator<Item = T>,
) -> impl Iterator<Item = (String, T)> {
    let all = problem.chip.resources.keys().zip(amounts);
    all.filter(|(_, amount)| *amount > T::default()).map(|(resource, amount)| (resource.clone(), amount))
}

/// Formats a demand, such as `1 TCAM + 4 ALU`.
pub(super) fn format_amounts(demand: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    let text = demand.into_iter().map(|(resource, amount)| format!("{amount} {resource}")).join(" + ");
    if text.is_empty() { "nothing".into() } else { text }
}

/// Prefixes `amounts` with a table's `entries`, as in `4096 entries in 2 TCAM`.
pub(super) fn format_entries(entries: Option<u64>, amounts: String) -> String {
    entries.map_or(amounts.clone(), |entries| format!("{} in {amounts}", format_count(entries, "entry", "entries")))
}

pub(super) fn format_stages(count: u32) -> String {
    format_count(count.into(), "stage", "stages")
}

/// Formats a source location as a suffix, such as ` [a.p4:7]`, which is empty for `None`.
pub(super) fn format_source(source: Option<&Source>) -> String {
    source.map(|source| format!(" [{source}]")).unwrap_or_default()
}

pub(super) fn format_minimality(is_minimal: bool) -> &'static str {
    if is_minimal { "a minimal set" } else { "perhaps not a minimal set" }
}

/// Writes an indented list, truncated unless the alternate form `{:#}` is requested.
pub(super) fn write_lines(f: &mut Formatter<'_>, lines: Vec<String>) -> fmt::Result {
    let shown = if f.alternate() || lines.len() <= MAX_LIST_LINES + 1 { lines.len() } else { MAX_LIST_LINES };
    lines[..shown].iter().try_for_each(|line| write!(f, "\n  {line}"))?;
    if shown < lines.len() {
        write!(f, "\n  ... and {} more lines; the JSON has them all", lines.len() - shown)?;
    }
    Ok(())
}

/// Formats the first [`MAX_LISTED_NAMES`] of `items`, and the number of remaining ones.
pub(super) fn format_names(items: &[impl Display]) -> String {
    format_list(items, MAX_LISTED_NAMES)
}

/// Formats the line that names the proof method of a result. It starts with a line break, and is empty for `None`.
pub(crate) fn format_method(method: Option<Method>) -> impl Display {
    fmt::from_fn(move |f| method.iter().try_for_each(|method| write!(f, "\nproof method: {method}")))
}
