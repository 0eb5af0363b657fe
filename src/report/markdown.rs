//! Formats a comparison of two versions as a comment for a pull request, in GitHub Flavored Markdown.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::escape::format_code_span;
use crate::analysis::{Diff, ResourceChange, TableChange, TableChangeKind};
use crate::model::{Problem, Setting, format_count};
use crate::solver::{SolveSummary, Status};

/// The maximum number of items in a list, which keeps a comment short.
const MAX_LISTED_ITEMS: usize = 15;

/// The comment of `diff --markdown`.
pub(crate) struct DiffComment<'a> {
    pub diff: &'a Diff,
    pub old: &'a Problem,
    pub new: &'a Problem,
}

impl Display for DiffComment<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { diff, new, .. } = *self;
        writeln!(f, "### stagefit: {}", self.format_verdict())?;
        self.write_stages(f)?;
        self.write_latency(f)?;
        let longer = if diff.needs_more == Some(true) { "new" } else { "old" };
        write_list(f, "Obstacles", new.obstacles().iter().map(|obstacle| format_code_span(&obstacle.message)))?;
        write_list(f, "Tables", diff.tables.iter().map(format_table_change))?;
        write_resources(f, &diff.resources)?;
        if !diff.causes.is_empty() {
            writeln!(f, "\n<details><summary>Why the {longer} version needs more stages</summary>\n")?;
            write_items(f, diff.causes.iter().map(format_code_span))?;
            writeln!(f, "\n</details>")?;
        }
        let Setting { chip, assumptions, .. } = Setting::from(new);
        write!(f, "\nChip {}", format_code_span(chip))?;
        if new.build().is_none() {
            write!(f, ", control reading {}", new.control())?;
        }
        if !assumptions.is_empty() {
            write!(f, ", assuming {}", format_code_span(assumptions.iter().join(" ")))?;
        }
        writeln!(f, "{}.", new.build().map(|build| format!("; {}", build.get_caveat())).unwrap_or_default())
    }
}

impl DiffComment<'_> {
    /// The comment if the time limit expired before the new version had any result.
    pub const TIMED_OUT: &'static str = "### stagefit: undecided at the time limit\n";

    fn format_verdict(&self) -> String {
        let Self { diff, old, new } = *self;
        let optima = diff.change.and(diff.old.stages.zip(diff.new.stages)).map(<[u32; 2]>::from);
        let verdict = match (diff.compiled_in.or(optima), diff.regression) {
            _ if !new.obstacles().is_empty() => "the new version cannot run in one pass",
            _ if new.has_failed_build() => "the new build failed in table placement",
            _ if old.has_failed_build()
                && let Some(stages) = new.count_compiler_stages() =>
            {
                let is_too_long = new.chip().stages.is_some_and(|chip_stages| stages > chip_stages);
                if is_too_long { "the new build has more stages than the chip" } else { "the build no longer fails" }
            }
            (Some([old, new]), _) => {
                let stages = format_count(new.into(), "stage", "stages");
                return match new.cmp(&old) {
                    std::cmp::Ordering::Greater => format!("{stages}, up from {old}"),
                    std::cmp::Ordering::Less => format!("{stages}, down from {old}"),
                    std::cmp::Ordering::Equal => format!("{stages}, as before"),
                };
            }
            _ if diff.new.lower_bound.is_none() => "the new version has no placement",
            (None, Some(true)) => "the new version needs more stages",
            (None, Some(false)) => "the new version needs no more stages",
            (None, None) => "undecided at the time limit",
        };
        verdict.into()
    }

    fn write_latency(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some([old, new]) = &self.diff.compiler_latency else { return Ok(()) };
        writeln!(f, "\n| Latency, in cycles | Old | New | Change |\n|---|--:|--:|--:|")?;
        new.keys().take(MAX_LISTED_ITEMS).try_for_each(|pipeline| {
            let latencies = [old, new].map(|version| version.get(pipeline).map(|&cycles| cycles as i64));
            writeln!(f, "| {} | {} |", format_code_span(pipeline), format_comparison(latencies))
        })
    }

    fn write_stages(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { diff, old, new } = *self;
        let used = [old, new].map(|version| version.count_compiler_stages().map(i64::from));
        let is_compiled = used.iter().any(Option::is_some);
        writeln!(f, "\n| Stages | Old | New | Change |\n|---|--:|--:|--:|")?;
        if is_compiled {
            writeln!(f, "| used by the compiler | {} |", format_comparison(used))?;
        }
        let [old_need, new_need] = [diff.old, diff.new].map(format_needed_stages);
        let label = if new.build().is_some() { "needed, at least" } else { "needed" };
        writeln!(f, "| {label} | {old_need} | {new_need} | {} |", format_change(diff.change))?;
        let Some(chip_stages) = new.chip().stages else { return Ok(()) };
        let occupied = if is_compiled { used } else { [diff.old, diff.new].map(|it| it.stages.map(i64::from)) };
        let free = occupied.map(|stages| Some(i64::from(chip_stages) - stages?));
        writeln!(f, "| headroom, of {chip_stages} | {} |", format_comparison(free))
    }
}

fn format_needed_stages(summary: SolveSummary) -> String {
    match (summary.lower_bound, summary.stages) {
        (None, _) => "no placement".into(),
        (Some(bound), _) if summary.status == Status::Optimal => bound.to_string(),
        (Some(bound), Some(stages)) => format!("{bound} to {stages}"),
        (Some(bound), None) => format!("{bound} or more"),
    }
}

fn format_change(change: Option<i64>) -> String {
    change.map_or_default(|change| if change == 0 { "0".into() } else { format!("**{change:+}**") })
}

/// Formats the cells of the old value, the new value and their difference. The cell of an unknown value is empty.
fn format_comparison([old, new]: [Option<i64>; 2]) -> String {
    let [old_cell, new_cell] = [old, new].map(|value| value.map_or_default(|value| value.to_string()));
    format!("{old_cell} | {new_cell} | {}", format_change(new.zip(old).map(|(new, old)| new - old)))
}

fn format_table_change(table: &TableChange) -> String {
    let (name, unit) = (format_code_span(&table.name), table.unit);
    let size = table.new.or(table.old).map_or_default(|size| format!(", {size} {unit}"));
    match (table.change, table.old.zip(table.new)) {
        (_, Some((old, new))) => format!("resized {name} from {old} to {new} {unit}"),
        (TableChangeKind::Removed, _) => format!("removed {name}{size}"),
        _ => format!("added {name}{size}"),
    }
}

/// Writes nothing if there are no `items`.
fn write_list(f: &mut Formatter<'_>, heading: &str, items: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    if items.len() > 0 {
        writeln!(f, "\n**{heading}**\n")?;
    }
    write_items(f, items)
}

fn write_items(f: &mut Formatter<'_>, items: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    let item_count = items.len();
    items.take(MAX_LISTED_ITEMS).try_for_each(|item| writeln!(f, "- {item}"))?;
    if item_count > MAX_LISTED_ITEMS {
        writeln!(f, "- and {} more", item_count - MAX_LISTED_ITEMS)?;
    }
    Ok(())
}

fn write_resources(f: &mut Formatter<'_>, resources: &[ResourceChange]) -> fmt::Result {
    let Some(first) = resources.first() else { return Ok(()) };
    let (heading, alignment) = if first.available.is_some() { (" Headroom |", "--:|") } else { ("", "") };
    writeln!(f, "\n| Resource | Old | New | Change |{heading}\n|---|--:|--:|--:|{alignment}")?;
    resources.iter().try_for_each(|ResourceChange { resource, old, new, available }| {
        let [old, new] = [old, new].map(|load| load.map(u64::cast_signed));
        write!(f, "| {} | {} |", format_code_span(resource), format_comparison([old, new]))?;
        if let Some(available) = available {
            write!(f, " {} |", new.map_or_default(|new| format!("{} of {available}", available.cast_signed() - new)))?;
        }
        writeln!(f)
    })
}
