//! What the costs of latency and power need to know of an indexed program.

use super::{BlockId, Indexed, IndexedBlock};
use crate::model::{Chip, Delay};

impl IndexedBlock {
    /// The number of accesses of the kind `name` that each of its parts makes.
    pub fn count_accesses(&self, name: &str) -> u32 {
        self.memory_accesses.get(name).copied().unwrap_or(0)
    }

    /// The blocks at which a path continues for its power.
    pub fn get_power_successors(&self) -> &[BlockId] {
        if self.always_exits && self.parts_after == 0 { &[] } else { &self.next }
    }

    /// Whether the power of its pipeline can be that of the heaviest path through it, without its own.
    pub fn can_be_omitted(&self) -> bool {
        self.may_be_last && self.parts_after == 0
    }

    /// Whether each of its parts has the resource of `chip`, or the access, called `name`.
    pub fn has_use(&self, chip: &Chip, name: &str) -> bool {
        self.count_accesses(name) > 0 || chip.find_resource(name).is_some_and(|index| self.get_demand(index, 1) > 0)
    }
}

impl Indexed {
    /// The explicit dependencies that need a later stage, each with its strongest delay.
    pub fn list_explicit_delays(&self) -> impl Iterator<Item = (BlockId, BlockId, Delay)> {
        self.lags
            .iter()
            .filter(|&&(.., lag)| lag > 0)
            .map(|rule| (rule.0, rule.1, if self.match_lags.contains(rule) { Delay::Match } else { Delay::Action }))
    }
}
