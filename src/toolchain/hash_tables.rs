//! Part sizes at which the compiler gives a large hash table its densest layout.
//!
//! It divides the rows of a part into ways whose sizes are powers of two. The smallest way decides how many key bits
//! the address implies, so a part with an odd number of rows often needs a wider entry than the model charges.

use super::algorithmic_tables::is_algorithmic;
use crate::model::{Block, Construct, EntryCost, Input};
use crate::readers::usage::{SRAM, TCAM};

/// A part with a multiple of 4 rows, and 16 at least, has no way below 4 rows.
const ROW_MULTIPLES: [u32; 3] = [4, 2, 1];
const MIN_PART_SRAMS: u32 = 16;
/// A coarser step would waste more than a wider entry does.
const MAX_STEP_SRAMS: u32 = 12;

/// The fractions of a stage's SRAM to plan for, in percent. Rows have few buses, so several large tables cannot always
/// fill a stage.
const SRAM_PERCENTAGES: [u32; 3] = [90, 95, 100];

fn get_stage_srams(input: &Input) -> u32 {
    input.chip.resources.get(SRAM).map_or(0, |limits| limits.per_stage)
}

/// Returns the SRAM limits to try, from the safest.
pub(super) fn list_sram_limits(input: &Input) -> [u32; 3] {
    SRAM_PERCENTAGES.map(|percentage| get_stage_srams(input) * percentage / 100)
}

/// Returns each hash table that takes over half a stage, and a cost whose row is the step of its part sizes.
pub(super) fn list_stepped_costs(input: &Input) -> Vec<(String, EntryCost)> {
    let find_stepped_cost = |block: &Block| {
        let (entries, cost) = (block.entries?, block.memory.first()?);
        let is_table = block.compiled.as_ref()?.from == Construct::Table && !block.name.contains('$');
        let is_hashed = cost.resource == SRAM && block.memory.iter().all(|cost| cost.resource != TCAM);
        // A table that is close to the size of its key space can be addressed by its key.
        let can_grow = !block.whole && block.max_entries.is_none_or(|max_entries| max_entries / 2 >= entries);
        let is_large = cost.of(entries) > u64::from(get_stage_srams(input) / 2);
        let multiple = ROW_MULTIPLES.into_iter().find(|multiple| cost.amount * multiple <= MAX_STEP_SRAMS)?;
        let (amount, step_entries) = (cost.amount * multiple, cost.entries * u64::from(multiple));
        let min_entries = step_entries * u64::from(MIN_PART_SRAMS.checked_div(amount)?);
        let stepped =
            EntryCost { resource: SRAM.into(), amount, entries: step_entries, min_entries, partial_rows: vec![] };
        let block_names = input.program.blocks.iter().map(|block| &block.name);
        let is_stepped = is_table && is_hashed && can_grow && is_large && !is_algorithmic(&block.name, block_names);
        is_stepped.then(|| (block.name.clone(), stepped))
    };
    input.program.blocks.iter().filter_map(find_stepped_cost).collect()
}
