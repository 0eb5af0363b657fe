//! The columns and rows of a divisible table: its units in each stage, and their cost.

use std::io;
use std::ops::Range;

use itertools::Itertools;
use num_integer::Integer;

use super::{ColumnRange, Labels, OrderEncoding};
use crate::milp::{Domain, MAX_COEFFICIENT, ModelBuilder, Sum};
use crate::model::EntryCost;
use crate::solver::{DivisibleTable, ResourceId, Stage, TableSize};

pub(super) struct PartColumns {
    /// Whether the stage has a part of the table.
    pub present: ColumnRange,
    pub units: ColumnRange,
    /// The cost of a part in a resource is the sum of these amounts, each multiplied by its column.
    costs: Vec<(ResourceId, i64, ColumnRange)>,
}

impl PartColumns {
    /// `first` and `last` are the stages of the table's two nodes.
    pub fn new(
        model: &mut ModelBuilder,
        labels: &Labels,
        table: &DivisibleTable,
        first: OrderEncoding,
        last: OrderEncoding,
    ) -> io::Result<Self> {
        let (name, size) = (&labels.blocks[table.block.index()], table.size);
        let stages = first.first..last.last + 1;
        let present = ColumnRange::new(model, format_args!("part({name},"), stages.clone(), Domain::BINARY);
        let domain = Domain::integer(0..=size.max_part_units);
        let units = ColumnRange::new(model, format_args!("units({name},"), stages.clone(), domain);
        model.equal(format_args!("entries({name})"), units.sum_columns(), size.units)?;
        let min_parts = Integer::div_ceil(&size.units, &size.max_part_units);
        model.at_most(format_args!("fewest_parts({name})"), min_parts, present.sum_columns())?;
        for stage in stages.clone() {
            let (is_present, held) = (|| present.get_term(stage), || units.get_term(stage));
            let is_in_span = first.is_at_most(stage) - last.is_at_most(stage - 1);
            model.at_most(format_args!("between({name},{stage})"), is_present(), is_in_span)?;
            model.at_most(format_args!("starts({name},{stage})"), first.is_equal_to(stage), is_present())?;
            model.at_most(format_args!("not_empty({name},{stage})"), is_present(), held())?;
            model.at_most(format_args!("holds({name},{stage})"), held(), is_present() * size.max_part_units.into())?;
        }
        let mut parts = Self { present, units, costs: Vec::new() };
        if i64::from(size.units) <= MAX_COEFFICIENT {
            parts.add_cumulative_rows(model, name, size, first, last)?;
        }
        for used in &table.uses {
            parts.costs.push((used.resource, used.cost.fixed, present));
            for (kind, row) in used.cost.rows.iter().enumerate().filter(|(_, row)| row.amount > 0) {
                let owner = format!("{name},{},{kind}", labels.resources[used.resource]);
                let costs = parts.add_memory_columns(model, &owner, size, row, stages.clone())?;
                parts.costs.extend(costs.into_iter().map(|(amount, series)| (used.resource, amount, series)));
            }
        }
        Ok(parts)
    }

    /// The cost in `resource` of the part in `stage`, in units of `scale`.
    pub fn build_cost(&self, resource: ResourceId, stage: Stage, scale: i64) -> Sum {
        let costs = self.costs.iter().filter(|cost| cost.0 == resource);
        costs.map(|&(_, amount, series)| series.get_term(stage) * (amount / scale)).sum()
    }

    /// Valid inequalities that tighten the LP relaxation: a fractional start admits only that fraction of the units.
    fn add_cumulative_rows(
        &self,
        model: &mut ModelBuilder,
        name: &str,
        size: TableSize,
        first: OrderEncoding,
        last: OrderEncoding,
    ) -> io::Result<()> {
        let (all, domain) = (i64::from(size.units), Domain::continuous(0..=size.units));
        let so_far = ColumnRange::new(model, format_args!("so_far({name},"), first.first..last.last, domain);
        for (stage, placed) in so_far.columns() {
            let total = so_far.get_term(stage - 1) + self.units.get_term(stage);
            model.equal(format_args!("adds({name},{stage})"), total, placed)?;
            model.at_most(format_args!("begun({name},{stage})"), placed, first.is_at_most(stage) * all)?;
            model.at_most(format_args!("ended({name},{stage})"), last.is_at_most(stage) * all, placed)?;
        }
        Ok(())
    }

    /// Adds the columns for one kind of memory, and returns each with its amount per unit.
    ///
    /// No row limits a part to one partial row, since several never hold more entries than one of their total amount.
    fn add_memory_columns(
        &self,
        model: &mut ModelBuilder,
        owner: &str,
        size: TableSize,
        row: &EntryCost<()>,
        stages: Range<Stage>,
    ) -> io::Result<Vec<(i64, ColumnRange)>> {
        if row.of(1) == row.of(size.max_part_entries) {
            return Ok(vec![(row.of(1) as i64, self.present)]);
        }
        // Any entry count below that of the table is a multiple of the unit.
        let in_units = |entries: u64| entries.div_ceil(size.unit).min(size.max_part_units as u64) as i64;
        let sizes = row.partial_rows.iter().zip(1..).chain([(&row.entries, row.amount.into())]);
        // The units that each amount holds, where that exceeds those of every smaller amount.
        let sizes = sizes.map(|(&entries, amount)| (in_units(entries), amount)).filter(|&(held, _)| held > 0);
        let sizes: Vec<(i64, i64)> = sizes.dedup_by(|a, b| a.0 == b.0).collect();
        let min_units = in_units(row.min_entries);
        if let ([(1, amount)], ..=1) = (&sizes[..], min_units) {
            return Ok(vec![(*amount, self.units)]);
        }
        let add = |&(held, amount): &(i64, i64)| match amount == i64::from(row.amount) {
            true => {
                let domain = Domain::integer(0..=Integer::div_ceil(&size.max_part_units.into(), &held));
                ColumnRange::new(model, format_args!("rows({owner},"), stages.clone(), domain)
            }
            false => {
                ColumnRange::new(model, format_args!("partial_row({owner},{amount},"), stages.clone(), Domain::BINARY)
            }
        };
        let series: Vec<ColumnRange> = sizes.iter().map(add).collect();
        for stage in stages {
            let capacity =
                || sizes.iter().zip(&series).map(|(&(held, _), series)| series.get_term(stage) * held).sum::<Sum>();
            let taken: Sum = series.iter().map(|series| series.get_term(stage)).sum();
            model.at_most(format_args!("memory({owner},{stage})"), self.units.get_term(stage), capacity())?;
            if min_units > 1 {
                let charged = self.present.get_term(stage) * min_units;
                model.at_most(format_args!("min_memory({owner},{stage})"), charged, capacity())?;
            }
            model.at_most(format_args!("some_memory({owner},{stage})"), self.present.get_term(stage), taken)?;
        }
        Ok(sizes.iter().map(|&(_, amount)| amount).zip(series).collect())
    }
}
