//! Registers, counters, meters and action profiles, with their sizes in cells.

use serde::{Deserialize, Serialize};

use super::{EntryCost, Source};
use crate::model::Chip;

/// The prefixes of BMv2's group names: for a register, a counter, a meter and an action profile.
pub(crate) const ARRAY_PREFIXES: [&str; 4] = ["register ", "counter ", "meter ", "action profile "];

/// The name of an array in the P4 source: `group_name` without its prefix.
pub(crate) fn get_array_name(group_name: &str) -> &str {
    ARRAY_PREFIXES.iter().find_map(|kind| group_name.strip_prefix(kind)).unwrap_or(group_name)
}

/// A register, a counter, a meter or an action profile.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Array {
    /// Its size.
    pub cells: u64,
    /// What its cells take.
    pub memory: EntryCost,
    /// What its cells take besides `memory`, such as Tofino's map RAM.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_memory: Vec<EntryCost>,
    /// Where the P4 source declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl Array {
    pub(crate) fn get_memories(&self) -> impl Iterator<Item = &EntryCost> {
        std::iter::once(&self.memory).chain(&self.other_memory)
    }

    /// What its group needs of the chip's `resource` with `cells` cells, given the `demand` with the present number.
    pub(crate) fn get_resized_demand(&self, chip: &Chip, resource: usize, demand: u32, cells: u64) -> u64 {
        let memories = || self.get_memories().filter(|cost| chip.find_resource(&cost.resource) == Some(resource));
        let get_amount = |cells| memories().map(|cost| cost.of(cells)).fold(0, u64::saturating_add);
        u64::from(demand).saturating_sub(get_amount(self.cells)).saturating_add(get_amount(cells))
    }

    /// Sets the number of cells, and updates `demand`, which is by the chip's resource index.
    pub(crate) fn resize(&mut self, chip: &Chip, demand: &mut [u32], cells: u64) {
        for (resource, amount) in demand.iter_mut().enumerate() {
            *amount = self.get_resized_demand(chip, resource, *amount, cells).try_into().unwrap_or(u32::MAX);
        }
        self.cells = cells;
    }
}
