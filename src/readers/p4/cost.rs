//! The cost model: what tables, conditionals and arrays need of a chip.

use super::{ArrayKind, MatchTable};
use crate::model::{Block, Chip, Demand, EntryCost, Geometry, Location, MAX_AMOUNT, MAX_ENTRIES, Memory, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum SlotKind {
    Table,
    Conditional,
}

#[derive(Clone, Copy)]
pub struct CostModel<'a> {
    chip: &'a Chip,
    geometry: &'a Geometry,
}

impl<'a> CostModel<'a> {
    pub fn new(chip: &'a Chip, at: &Location) -> Result<Self> {
        let geometry = chip.geometry.as_ref().ok_or_else(|| {
            at.error(format!(
                "chip {} has no [geometry], which the demands of P4 tables follow from; add one, or use the chip rmt",
                chip.name
            ))
        })?;
        Ok(Self { chip, geometry })
    }

    /// What a block needs. `lookup` is its table, unless it is a conditional or a later step.
    pub fn assign_demand(
        self,
        block: &mut Block,
        lookup: Option<&MatchTable>,
        slot: Option<SlotKind>,
        written_bits: &[Vec<u64>],
    ) -> Result<()> {
        let Geometry { action_unit, table, conditional, .. } = self.geometry;
        let units = |written: &Vec<u64>| written.iter().map(|&bits| action_unit.count_units(bits)).sum();
        // One action runs at a time.
        let mut amounts = vec![(&action_unit.resource, written_bits.iter().map(units).max().unwrap_or(0))];
        amounts.extend(
            slot.map(|slot| (if slot == SlotKind::Table { &table.resource } else { &conditional.resource }, 1)),
        );
        let memory = lookup.map(|table| self.get_table_memory(table)).unwrap_or_default();
        amounts.extend(lookup.into_iter().flat_map(|table| self.list_unit_demands(table)));
        match lookup.and_then(|table| Some((table.entries?, table.key_bits))) {
            None => amounts.extend(memory.iter().map(|cost| (&cost.resource, cost.of(1)))),
            Some((entries, _)) if entries > MAX_ENTRIES => {
                let cause = format!("table {} has {entries} entries, more than the limit of {MAX_ENTRIES}", block.name);
                return Err(block.origin.block.error(cause));
            }
            Some((entries, bits)) => {
                (block.entries, block.key_bits, block.memory) = (Some(entries), Some(bits), memory.clone())
            }
        }
        block.demand = self.sum_demand(amounts);
        Ok(())
    }

    /// Returns the cost of an array's cells, and the demand of `cells` cells. `data_bits` is the width of a profile's.
    pub fn get_array_cost(self, kind: ArrayKind, cells: u64, data_bits: u64) -> (EntryCost, Demand) {
        let memory = self.get_cell_cost(match kind {
            ArrayKind::Register { bits } => bits,
            ArrayKind::Counter => self.geometry.counter_bits.into(),
            ArrayKind::Meter => self.geometry.meter_bits.into(),
            ArrayKind::Profile => data_bits,
        });
        let demand = self.sum_demand([(&memory.resource, memory.of(cells))]);
        (memory, demand)
    }

    /// What every part of a table needs for its lookup, however small.
    fn list_unit_demands(self, table: &MatchTable) -> impl Iterator<Item = (&'a String, u64)> {
        let Geometry { exact_unit, ternary_unit, action_data_unit, .. } = self.geometry;
        let key_unit = if table.is_ternary { ternary_unit } else { exact_unit };
        let action_data = action_data_unit.as_ref().map(|unit| (unit, table.data_bits));
        let widths = [(key_unit, table.key_bits), (exact_unit, table.selector_bits)].into_iter().chain(action_data);
        widths.map(|(unit, bits)| (&unit.resource, unit.count_units(bits)))
    }

    fn get_table_memory(self, table: &MatchTable) -> Vec<EntryCost> {
        let Geometry { sram, tcam, exact_packing, counter_bits, meter_bits, .. } = self.geometry;
        let key = match exact_packing {
            _ if table.is_ternary => get_row_cost(tcam, table.key_bits, 1),
            Some(max_blocks) => get_packed_row_cost(sram, table.key_bits, *max_blocks),
            None => get_row_cost(sram, table.key_bits, 1),
        };
        let cells = [
            table.profile.is_none().then_some(table.data_bits),
            table.has_counter.then_some((*counter_bits).into()),
            table.has_meter.then_some((*meter_bits).into()),
        ];
        let cells = cells.into_iter().flatten().map(|bits| self.get_cell_cost(bits));
        [key].into_iter().chain(cells).filter(|cost| cost.amount > 0).collect()
    }

    /// An array has as many cells in a word as fit whole.
    fn get_cell_cost(self, bits: u64) -> EntryCost {
        let sram = &self.geometry.sram;
        get_row_cost(sram, bits, (u64::from(sram.bits) / bits.max(1)).max(1))
    }

    /// Adds amounts up under the chip's names for their resources.
    fn sum_demand<'r>(self, amounts: impl IntoIterator<Item = (&'r String, u64)>) -> Demand {
        let mut demand = Demand::new();
        for (resource, amount) in amounts.into_iter().filter(|&(_, amount)| amount > 0) {
            let name = self.chip.find_resource(resource).map_or("", |index| self.chip.resource_name(index));
            let total = demand.entry(name.into()).or_default();
            *total = clamp_amount(amount.saturating_add((*total).into()));
        }
        demand
    }
}

/// Items of `bits` each, of which `per_word` go into a word, or into as many words side by side as one needs.
fn get_row_cost(memory: &Memory, bits: u64, per_word: u64) -> EntryCost {
    let amount = clamp_amount(bits.div_ceil(memory.bits.into()));
    let entries = per_word.saturating_mul(memory.words.into()).min(MAX_ENTRIES);
    EntryCost { resource: memory.resource.clone(), amount, entries, ..EntryCost::default() }
}

/// A row is as many blocks wide as wastes the fewest bits; the last row of a part is only as wide as it must be.
fn get_packed_row_cost(memory: &Memory, bits: u64, max_blocks: u32) -> EntryCost {
    let per_word = |blocks: u32| u64::from(blocks) * u64::from(memory.bits) / bits.max(1);
    let denser = |best: u32, other: u32| per_word(other) * u64::from(best) > per_word(best) * u64::from(other);
    let width = (2..=max_blocks).fold(1, |best, other| if denser(best, other) { other } else { best });
    let get_capacity = |blocks| per_word(blocks).saturating_mul(memory.words.into());
    if bits == 0 || !(1..=MAX_ENTRIES).contains(&get_capacity(width)) {
        return get_row_cost(memory, bits, per_word(1).max(1));
    }
    let partial_rows = if per_word(width) > 1 { (1..width).map(get_capacity).collect() } else { Vec::new() };
    let (resource, entries) = (memory.resource.clone(), get_capacity(width));
    EntryCost { resource, amount: width, entries, partial_rows, min_entries: 0 }
}

fn clamp_amount(amount: u64) -> u32 {
    amount.min(MAX_AMOUNT.into()) as u32
}
