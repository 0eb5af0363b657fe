//! Placements: the stage of each block, and the parts of each divided table.

mod file;
mod numbered_parts;
mod syntax;

pub use file::Earlier;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

/// The stage of each block, by name, and the parts of each divided table. Stages count from 0.
///
/// It serialises as the map of each block's first stage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Placement {
    first_stages: IndexMap<String, u32>,
    #[serde(skip)]
    parts: IndexMap<String, Vec<Part>>,
}

/// The entries that a table has in one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Part {
    /// The stage.
    pub stage: u32,
    /// The number of entries.
    pub entries: u64,
}

impl Placement {
    /// The stage of a block, or of a divided table's first part.
    pub fn stage_of(&self, block: &str) -> Option<u32> {
        self.first_stages.get(block).copied()
    }

    /// The stage of a block, or of a divided table's last part.
    pub fn last_stage_of(&self, block: &str) -> Option<u32> {
        self.parts_of(block).last().map(|part| part.stage).or_else(|| self.stage_of(block))
    }

    /// The parts of a divided table, by rising stage. Empty for a block that is not divided.
    pub fn parts_of(&self, table: &str) -> &[Part] {
        self.parts.get(table).map_or(&[], Vec::as_slice)
    }

    /// Each divided table with its parts.
    pub fn divided_tables(&self) -> impl Iterator<Item = (&str, &[Part])> {
        self.parts.iter().map(|(table, parts)| (table.as_str(), parts.as_slice()))
    }

    /// Places a table as these parts, replacing any stages that it had. Parts of one stage become one.
    pub fn divide(&mut self, table: impl Into<String>, parts: impl IntoIterator<Item = Part>) {
        let (table, mut parts) = (table.into(), Vec::from_iter(parts));
        parts.sort_unstable();
        parts.dedup_by(|later, kept| {
            kept.entries = kept.entries.saturating_add(if later.stage == kept.stage { later.entries } else { 0 });
            later.stage == kept.stage
        });
        if let Some(first) = parts.first() {
            self.first_stages.insert(table.clone(), first.stage);
            self.parts.insert(table, parts);
        }
    }

    /// The same placement of these blocks, listed in their order.
    pub(crate) fn reorder<'a>(&self, blocks: impl Iterator<Item = &'a str>) -> Self {
        let mut ordered: Self = blocks.filter_map(|block| Some((block, self.stage_of(block)?))).collect();
        let divided =
            ordered.first_stages.keys().filter_map(|table| Some((table.clone(), self.parts.get(table)?.clone())));
        ordered.parts = divided.collect();
        ordered
    }

    /// The highest stage used, plus one.
    pub fn stage_count(&self) -> u32 {
        let of_parts = self.parts.values().flatten().map(|part| part.stage);
        self.first_stages.values().copied().chain(of_parts).max().map_or(0, |last| last.saturating_add(1))
    }

    /// Each block with its stage, or that of its first part.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.first_stages.iter().map(|(block, &stage)| (block.as_str(), stage))
    }

    /// Each block once for each of its stages, with the entries that it has there if it is divided.
    pub fn cells(&self) -> impl Iterator<Item = (&str, u32, Option<u64>)> {
        self.iter()
            .flat_map(|(block, _)| self.list_block_cells(block).map(move |(stage, entries)| (block, stage, entries)))
    }

    /// As [`Self::cells`], for one block.
    pub(crate) fn list_block_cells<'a>(&'a self, block: &str) -> impl Iterator<Item = (u32, Option<u64>)> + use<'a> {
        let parts = self.parts_of(block);
        let undivided = self.stage_of(block).filter(|_| parts.is_empty()).map(|stage| (stage, None));
        parts.iter().map(|part| (part.stage, Some(part.entries))).chain(undivided)
    }
}

/// Serialises a flattened field that holds a placement, or none, as the two keys `placement` and `parts`.
pub(crate) fn serialize_with_parts<'a, S: Serializer>(
    placement: impl Into<Option<&'a Placement>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct PlacementWithParts<'a> {
        placement: Option<&'a Placement>,
        parts: IndexMap<&'a str, &'a [Part]>,
    }
    let placement = placement.into();
    PlacementWithParts { placement, parts: placement.iter().flat_map(|placement| placement.divided_tables()).collect() }
        .serialize(serializer)
}

impl<S: Into<String>> FromIterator<(S, u32)> for Placement {
    fn from_iter<I: IntoIterator<Item = (S, u32)>>(stages: I) -> Self {
        let first_stages = stages.into_iter().map(|(block, stage)| (block.into(), stage)).collect();
        Self { first_stages, parts: IndexMap::new() }
    }
}

/// Formats a pin or a range of stages.
pub(crate) fn format_stage_range(earliest: u32, latest: Option<u32>) -> String {
    match latest {
        None => format!("stage {earliest} or later"),
        Some(latest) if latest == earliest => format!("stage {latest}"),
        Some(latest) => format!("stages {earliest} to {latest}"),
    }
}
