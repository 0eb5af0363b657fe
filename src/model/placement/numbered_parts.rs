//! Version 1 of the placement file gave a table's parts as `table`, `table#2` and so on, without their entries: each
//! held as many as its stage allowed, and the last the rest. This module recomputes the entries.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::{Part, Placement};
use crate::model::{BlockId, Chip, Indexed};

/// For each table, the stages of its parts from the second on, by their number.
pub(super) type NumberedParts = IndexMap<BlockId, BTreeMap<u32, u32>>;

/// Divides the `numbered` tables, whose first parts `placement` has as undivided blocks. One without stays unplaced.
pub(super) fn assign_entries(placement: &mut Placement, numbered: NumberedParts, program: &Indexed, chip: &Chip) {
    if numbered.is_empty() {
        return;
    }
    let resources = 0..chip.resources.len();
    let mut loads: HashMap<(u32, usize), u64> = HashMap::new();
    let mut add = |stage: u32, get_demand: &dyn Fn(usize) -> u64| {
        for resource in resources.clone() {
            let load = loads.entry((stage, resource)).or_default();
            *load = load.saturating_add(get_demand(resource));
        }
    };
    // Until its entries are assigned, each numbered part holds one entry.
    let ids = program.index_by_name();
    for (name, stage, entries) in placement.cells() {
        let block = &program.blocks[ids[name]];
        let entries = if numbered.contains_key(&ids[name]) { 1 } else { entries.unwrap_or(block.entry_count()) };
        add(stage, &|resource| block.get_demand(resource, entries));
    }
    for (&id, further) in &numbered {
        further.values().for_each(|&stage| add(stage, &|resource| program.blocks[id].get_demand(resource, 1)));
    }
    for group in &program.groups {
        if let Some(stage) = placement.stage_of(&program.blocks[group.members[0]].name) {
            add(stage, &|resource| group.demand[resource].into());
        }
    }

    for (id, further) in numbered {
        let table = &program.blocks[id];
        let Some(first) = placement.stage_of(&table.name) else { continue };
        let (mut remaining_entries, mut parts) = (table.entry_count(), Vec::new());
        let later_part_counts = (0..=further.len() as u64).rev();
        for (stage, later_part_count) in [first].into_iter().chain(further.into_values()).zip(later_part_counts) {
            let others = |resource: usize| loads[&(stage, resource)] - table.get_demand(resource, 1);
            let get_residual_capacity =
                |resource: usize| u64::from(chip.resources[resource].per_stage).saturating_sub(others(resource));
            let fitting = table.count_fitting_entries(table.entry_count(), get_residual_capacity);
            let max_entries = remaining_entries.saturating_sub(later_part_count);
            let entries = if later_part_count == 0 { max_entries } else { max_entries.min(fitting) }.max(1);
            let new_loads: Vec<u64> =
                resources.clone().map(|at| others(at).saturating_add(table.get_demand(at, entries))).collect();
            loads.extend(resources.clone().map(|resource| (stage, resource)).zip(new_loads));
            remaining_entries = remaining_entries.saturating_sub(entries);
            parts.push(Part { stage, entries });
        }
        placement.divide(&table.name, parts);
    }
}
