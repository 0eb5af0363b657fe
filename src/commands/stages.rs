//! A placement as text: the loads of its stages, their blocks, and the parts of its tables.

use std::io::{self, Write};

use itertools::Itertools;

use crate::{Outcome, Part, Placement, Problem};

const FIRST_COLUMNS: &str = "stage  blocks";

/// The resources that do not fit `width` go into further tables.
pub fn write_loads(problem: &Problem, outcome: &Outcome, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let Some(placement) = &outcome.placement else { return Ok(()) };
    let mut block_counts = vec![0; placement.stage_count() as usize];
    placement.cells().for_each(|(_, stage, _)| block_counts[stage as usize] += 1);
    let (mut tables, mut free_width) = (Vec::<Vec<_>>::new(), 0);
    for ((name, limits), loads) in problem.chip().resources.iter().zip(outcome.loads.values()) {
        let heading = format!("  {name}/{}", limits.per_stage);
        let length = heading.chars().count();
        if length > free_width {
            free_width = width.unwrap_or(usize::MAX).saturating_sub(FIRST_COLUMNS.len());
            tables.push(Vec::new());
        }
        free_width = free_width.saturating_sub(length);
        tables.last_mut().expect("the first column starts a table").push((heading, length, loads));
    }
    for columns in tables {
        writeln!(out, "{FIRST_COLUMNS}{}", columns.iter().map(|(heading, ..)| heading).format(""))?;
        for (stage, count) in block_counts.iter().enumerate() {
            write!(out, "{stage:>5}{count:>8}")?;
            columns.iter().try_for_each(|(_, length, loads)| write!(out, "{:>length$}", loads[stage]))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

pub fn write_blocks(placement: &Placement, out: &mut dyn Write) -> io::Result<()> {
    let mut by_stage = placement.cells().map(|(block, stage, entries)| (stage, (block, entries))).into_group_map();
    (0..placement.stage_count()).try_for_each(|stage| {
        let cells = by_stage.remove(&stage).unwrap_or_default().into_iter();
        let names = cells.map(|(block, entries)| entries.map_or(block.into(), |count| format!("{block}={count}")));
        writeln!(out, "{}", format!("stage {stage}: {}", names.format(", ")).trim_end())
    })
}

pub fn list_divided_tables(outcome: &Outcome) -> impl Iterator<Item = (&str, &[Part])> {
    outcome.placement.iter().flat_map(Placement::divided_tables)
}

pub fn write_parts(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    list_divided_tables(outcome).try_for_each(|(table, parts)| {
        let entries: u64 = parts.iter().map(|part| part.entries).sum();
        let runs = parts.chunk_by(|a, b| (a.stage + 1, a.entries) == (b.stage, b.entries)).map(|run| match run {
            [first, .., last] => format!("{} in each of stages {} to {}", first.entries, first.stage, last.stage),
            _ => format!("{} in stage {}", run[0].entries, run[0].stage),
        });
        writeln!(out, "table {table} has its {entries} entries in {} parts: {}", parts.len(), runs.format(", "))
    })
}
