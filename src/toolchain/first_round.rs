//! The compiler's first round of table placement, from `logs/table_placement_1.log`.
//!
//! One missed hint makes the compiler discard that round and allocate containers again, often for a longer result.
//! Only the first round has the containers that the hints ask for, so its misses are the ones to mend.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::model::{Part, Placement};

/// Returns the stages of the tables. It lacks merged conditions and algorithmic LPM tables.
pub(super) fn read_first_placement(pipe_directory: &Path) -> Option<Placement> {
    let content = fs::read(pipe_directory.join("logs/table_placement_1.log")).ok()?;
    let content = String::from_utf8_lossy(&content);
    let source_names: HashMap<&str, &str> = content.lines().filter_map(parse_names).collect();
    let name_counts = source_names.values().counts();
    let parts = content.lines().filter_map(parse_part).filter_map(|(internal_name, part)| {
        source_names.get(internal_name).filter(|name| name_counts[name] == 1).map(|&name| (name, part))
    });
    let mut placement = Placement::default();
    parts.into_group_map().into_iter().sorted().for_each(|(table, parts)| placement.divide(table, parts));
    (placement.stage_count() > 0).then_some(placement)
}

/// Parses `placing N entries of INTERNAL_NAME ( NAME ) ...`, which is also logged for attempts that are undone.
fn parse_names(line: &str) -> Option<(&str, &str)> {
    let (internal_name, rest) = line.strip_prefix("placing ")?.split_once(" entries of ")?.1.split_once(" ( ")?;
    Some((internal_name, rest.split_once(" )")?.0))
}

/// Parses `Table INTERNAL_NAME logical id ID entries=N stage=N`, a line of the round's result.
fn parse_part(line: &str) -> Option<(&str, Part)> {
    let (internal_name, rest) = line.trim().strip_prefix("Table ")?.split_once(" logical id ")?;
    let (entries, stage) = rest.split_once(" entries=")?.1.split_once(" stage=")?;
    Some((internal_name, Part { stage: stage.parse().ok()?, entries: entries.parse().ok()? }))
}
