//! The three limits of a resource, and how much of each a program can use.

use serde::Serialize;

use crate::model::{Indexed, IndexedBlock, MAX_AMOUNT, Problem};

/// One of the [`crate::Limits`] of a resource. It serialises as its key in a chip file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Limit {
    PerStage,
    PerFold,
    MaxEvenStages,
}

impl Limit {
    /// Returns the limit of `resource`, if the chip has it.
    pub(crate) fn get_value(self, problem: &Problem, resource: usize) -> Option<u32> {
        let limits = problem.chip.resources[resource];
        match self {
            Self::PerStage => Some(limits.per_stage),
            Self::PerFold => limits.per_fold.filter(|_| problem.chip.fold_offset() > 0),
            Self::MaxEvenStages => limits.max_even_stages,
        }
    }

    /// Returns an upper bound on the usage of any placement, so a limit that high never binds. 0 if `resource` is
    /// unused.
    pub(crate) fn get_max_usage(self, program: &Indexed, resource: usize) -> u64 {
        let get_usage = |need: u64, max_parts: u64| match self {
            Self::PerStage => need,
            Self::PerFold => need.saturating_mul(max_parts.min(2)),
            Self::MaxEvenStages => need.min(1) * max_parts,
        };
        let get_block_usage = |block: &IndexedBlock| {
            let entries = block.entry_count();
            get_usage(block.get_demand(resource, entries), if block.is_divisible() { entries } else { 1 })
        };
        let group_usages = program.groups.iter().map(|group| get_usage(group.demand[resource].into(), 1));
        program.blocks.iter().map(get_block_usage).chain(group_usages).fold(0, u64::saturating_add)
    }

    /// Returns the highest useful value of the limit that is valid in a chip file.
    pub(crate) fn get_max_value(self, program: &Indexed, resource: usize) -> u32 {
        self.get_max_usage(program, resource).min(MAX_AMOUNT.into()) as u32
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
