//! A table that the solver divides. Entries are counted in units, so the solver's work is independent of their number.

use num_integer::Integer;

use super::{Node, ResourceId, ResourceSet, Stage, TableId, UserId};
use crate::model::{BlockId, EntryCost, Order, Part, Problem, find_max_fitting};
use crate::solver::CACHED_UNITS;

#[derive(Clone, Debug)]
pub(crate) struct DivisibleTable {
    pub block: BlockId,
    /// The index of this table in the full instance.
    pub full_id: TableId,
    /// The first part is in the stage of `first`, and no part is after the stage of `last`, which is a separate node.
    pub first: Node,
    pub last: Node,
    pub size: TableSize,
    /// Sorted by resource.
    pub uses: Vec<TableUse>,
}

/// The cost of a table's parts in one resource.
#[derive(Clone, Debug)]
pub(crate) struct TableUse {
    pub resource: ResourceId,
    pub user: UserId,
    pub cost: PartCost,
}

/// No cost increases within a unit, so parts consist of complete units without loss of generality.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableSize {
    pub entries: u64,
    /// The maximum number of entries in an otherwise empty stage.
    pub max_part_entries: u64,
    /// The number of entries per unit.
    pub unit: u64,
    /// The number of units in the table, and the maximum in one part.
    pub units: i32,
    pub max_part_units: i32,
}

/// The units that a table has in one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TablePart {
    pub stage: Stage,
    pub units: i32,
}

impl DivisibleTable {
    /// One unit of the table must fit in a stage. `Instance::assemble` sets the `user` of each use.
    pub(super) fn new(problem: &Problem, order: &Order, id: TableId, block: BlockId) -> Self {
        let (table, resources) = (&problem.program.blocks[block], 0..problem.chip.resources.len());
        let max_part_entries = table.entries_per_stage(&problem.chip);
        let memory = resources.clone().flat_map(|resource| table.get_memory(resource));
        let size = TableSize::new(table.entry_count(), max_part_entries, memory);
        let uses = resources.filter(|&resource| table.get_demand(resource, 1) > 0).map(|resource| {
            let rows = table.get_memory(resource).map(|row| row.with_resource(())).collect();
            let cost = PartCost::new(size, table.demand[resource].into(), rows);
            TableUse { resource: resource.into(), user: UserId::new(0), cost }
        });
        let (first, last) = (order.rank(block).into(), order.last_rank(block).into());
        Self { block, full_id: id, first, last, size, uses: uses.collect() }
    }

    /// The table under the resources in `kept`, with the largest unit that they allow. `None` if it needs no division.
    pub(super) fn restrict(&self, kept: ResourceSet) -> Option<Self> {
        let uses = self.uses.iter().filter(|used| kept.contains(used.resource));
        let rows = uses.clone().flat_map(|used| &used.cost.rows);
        let size = TableSize::new(self.size.entries, self.size.max_part_entries, rows);
        let resized =
            |used: &TableUse| TableUse { cost: PartCost::new(size, used.cost.fixed, used.cost.rows.clone()), ..*used };
        let uses: Vec<TableUse> = uses.map(resized).collect();
        (size.units > 1 && !uses.is_empty()).then_some(Self { size, uses, ..*self })
    }

    /// Panics if the table does not use `resource`.
    #[inline]
    pub fn find_use(&self, resource: ResourceId) -> &TableUse {
        self.uses.iter().find(|used| used.resource == resource).expect("a user's table uses its resource")
    }

    pub fn find_cost(&self, resource: ResourceId) -> &PartCost {
        &self.find_use(resource).cost
    }
}

impl TableSize {
    /// Chooses the largest unit within which no cost in `memory` increases.
    pub fn new<'a, R: 'a>(entries: u64, max_part_entries: u64, memory: impl Iterator<Item = &'a EntryCost<R>>) -> Self {
        let steps = memory.flat_map(EntryCost::list_breakpoints).filter(|step| (1..entries).contains(step));
        let unit = steps.reduce(|unit, step| unit.gcd(&step)).unwrap_or(max_part_entries);
        let in_units = |entries: u64| entries.div_ceil(unit) as i32;
        Self { entries, max_part_entries, unit, units: in_units(entries), max_part_units: in_units(max_part_entries) }
    }

    /// Rounds each part up to units and removes the surplus from the last parts. No part's cost increases.
    pub fn to_unit_parts(self, parts: &[Part]) -> Vec<TablePart> {
        let mut remaining = self.units;
        let unit_part = |part: &Part| {
            let units = remaining.min(part.entries.div_ceil(self.unit) as i32);
            remaining -= units;
            (units > 0).then_some(TablePart { stage: part.stage as Stage, units })
        };
        parts.iter().map_while(unit_part).collect()
    }

    /// Converts units to entries. The last part receives the incomplete unit.
    pub fn to_entry_parts(self, unit_parts: impl IntoIterator<Item = TablePart>) -> Vec<Part> {
        let mut remaining = self.entries;
        let part = |unit_part: TablePart| {
            let entries = remaining.min(unit_part.units as u64 * self.unit);
            remaining -= entries;
            Part { stage: unit_part.stage as u32, entries }
        };
        unit_parts.into_iter().filter(|unit_part| unit_part.units > 0).map(part).collect()
    }
}

/// The cost of a part: a fixed amount, plus memory that depends on its units.
#[derive(Clone, Debug)]
pub(crate) struct PartCost {
    pub size: TableSize,
    pub fixed: i64,
    pub rows: Vec<EntryCost<()>>,
    memory_cache: Vec<i64>,
}

impl PartCost {
    pub fn new(size: TableSize, fixed: i64, rows: Vec<EntryCost<()>>) -> Self {
        let mut cost = Self { size, fixed, rows, memory_cache: Vec::new() };
        if !cost.rows.is_empty() {
            cost.memory_cache = (0..=size.units.min(CACHED_UNITS)).map(|units| cost.compute_memory(units)).collect();
        }
        cost
    }

    #[inline]
    fn compute_memory(&self, units: i32) -> i64 {
        self.memory_cache.get(units as usize).copied().unwrap_or_else(|| {
            let entries = (units as u64 * self.size.unit).min(self.size.entries);
            self.rows.iter().map(|row| row.of(entries) as i64).sum()
        })
    }

    /// The cost of one part with `units` units, or 0 if `units` is not positive.
    #[inline]
    pub fn evaluate(&self, units: i32) -> i64 {
        if units > 0 { self.fixed + self.compute_memory(units) } else { 0 }
    }

    /// A lower bound on the cost of `units` units under any division into parts.
    #[inline]
    pub fn compute_min_cost(&self, units: i32) -> i64 {
        if units <= self.size.max_part_units {
            return self.evaluate(units);
        }
        self.fixed * i64::from(Integer::div_ceil(&units, &self.size.max_part_units)) + self.compute_memory(units)
    }

    /// The maximum number of units, up to `max_units`, of one part that costs at most `limit`.
    #[inline]
    pub fn find_max_units(&self, limit: i64, max_units: i32) -> i32 {
        if self.evaluate(max_units) <= limit {
            return max_units;
        }
        find_max_fitting(max_units as u64, |units| self.evaluate(units as i32) <= limit) as i32
    }

    /// The minimum number of units, up to `units`, that cost at least `amount` under any division into parts.
    pub fn find_min_units(&self, amount: i64, units: i32) -> i32 {
        1 + find_max_fitting(units as u64 - 1, |units| self.compute_min_cost(units as i32) < amount) as i32
    }

    /// Applies `weight` to the fixed amount and to each row as separate items. Memory with partial rows is not an
    /// indivisible item, and gets weight 0.
    pub fn map_amounts(&self, weight: impl Fn(i32) -> i32) -> Self {
        let indivisible_rows = self.rows.iter().filter(|row| row.partial_rows.is_empty());
        let rows = indivisible_rows.map(|row| EntryCost { amount: weight(row.amount as i32) as u32, ..row.clone() });
        Self::new(self.size, weight(self.fixed as i32).into(), rows.collect())
    }

    /// The items that `map_amounts` weights in the entire table, as `(count, amount)`.
    pub fn iter_items(&self) -> impl Iterator<Item = (u64, i32)> {
        let indivisible_rows = self.rows.iter().filter(|row| row.partial_rows.is_empty());
        let rows = indivisible_rows
            .map(|row| (row.get_charged_entries(self.size.entries).div_ceil(row.entries), row.amount as i32));
        rows.chain([(Integer::div_ceil(&self.size.units, &self.size.max_part_units) as u64, self.fixed as i32)])
    }
}
