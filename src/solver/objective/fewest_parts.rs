//! Looks for a placement in which every table has its fewest parts, which meets the lower bound on the power.

use itertools::Itertools;
use num_integer::Integer;

use super::ObjectiveSearch;
use crate::model::{Chip, EntryCost, IndexedBlock, Result};
use crate::solver::formulation::PowerModel;
use crate::solver::tuning::RESTRICTION_TIME_DIVISOR;
use crate::solver::{Options, solve};

/// Solves two restrictions of the problem. In the first, a table that fits one stage is not divided. In the second,
/// every larger table also has parts of one size.
pub(super) fn improve_power(search: &mut ObjectiveSearch, power: &PowerModel) -> Result<()> {
    for fixes_part_sizes in [false, true] {
        if search.is_finished() {
            break;
        }
        let mut restricted = search.problem.clone();
        for block in restricted.program.blocks.iter_mut().filter(|block| block.gains_from_division()) {
            match block.count_min_parts(&restricted.chip) {
                1 => block.entries.iter_mut().for_each(|entries| entries.whole = true),
                part_count if fixes_part_sizes => fix_part_size(block, part_count, &restricted.chip, power),
                _ => {}
            }
        }
        let options = search.options.take_time_fraction(1, RESTRICTION_TIME_DIVISOR).to_solve_options();
        let outcome = solve(&restricted, &Options { max_stages: Some(search.max_stages), ..options })?;
        outcome.placement.into_iter().try_for_each(|placement| search.offer_placement(placement))?;
    }
    Ok(())
}

/// Gives `block` one row for each of `part_count` parts, with the memory of the largest part. If possible, that part
/// fills its rows of the searched resources.
fn fix_part_size(block: &mut IndexedBlock, part_count: u64, chip: &Chip, power: &PowerModel) {
    let max_size = block.entries_per_stage(chip);
    let rows = power.searched.iter().flat_map(|(resource, _)| block.get_memory(resource.index()));
    let step = rows.fold(1, |step: u64, row| step.lcm(&row.entries).min(max_size));
    let entries = block.entry_count().div_ceil(part_count).next_multiple_of(step).min(max_size);
    let memory = (0..chip.resources.len()).map(|resource| {
        let amount = block.get_memory(resource).map(|row| row.of(entries) as u32).sum();
        EntryCost { resource, amount, entries, ..EntryCost::default() }
    });
    let memory = memory.filter(|row| row.amount > 0).collect_vec();
    block.entries.iter_mut().for_each(|entries| entries.memory.clone_from(&memory));
}
