//! Converts between a schedule and the column values of a model.

use std::io;

use oxc_index::{IndexSlice, IndexVec};

use super::{OrderEncoding, PartColumns};
use crate::milp::{Column, Domain, ModelBuilder};
use crate::solver::{Instance, Node, ResourceId, Schedule, Stage, Stages, TableId, TablePart, User};

/// The columns of a model, by meaning.
pub(crate) struct ColumnLayout {
    pub(super) nodes: IndexVec<Node, OrderEncoding>,
    pub(super) tables: IndexVec<TableId, PartColumns>,
    pub(super) count: OrderEncoding,
    /// The integer columns that equal a node's stage or, for `None`, the stage count.
    pub(super) numbers: Vec<(Option<Node>, Column)>,
    /// For a resource and an even stage: whether it has a load.
    pub(super) even_flags: Vec<(ResourceId, Stage, Column)>,
    /// For each disjunction: whether its second order is the one that holds.
    pub(super) choices: Vec<Column>,
}

impl ColumnLayout {
    /// Returns an integer column for the stage of each node, which it adds unless the model has them.
    pub(super) fn add_stage_numbers(
        &mut self,
        model: &mut ModelBuilder,
        names: &IndexSlice<Node, [&str]>,
    ) -> io::Result<IndexVec<Node, Column>> {
        if self.numbers.iter().all(|(node, _)| node.is_none()) {
            for ((node, encoding), name) in self.nodes.iter_enumerated().zip(names) {
                let number =
                    model.column(format_args!("stage({name})"), Domain::integer(encoding.first..=encoding.last));
                model.equal(format_args!("number({name})"), number, encoding.value())?;
                self.numbers.push((Some(node), number));
            }
        }
        Ok(self.numbers.iter().filter_map(|&(node, number)| node.map(|_| number)).collect())
    }

    pub fn decode_stages(&self, values: &IndexSlice<Column, [i32]>) -> Stages {
        let stage = |encoding: &OrderEncoding| {
            encoding.last - encoding.binaries.columns().map(|(_, column)| values[column]).sum::<i32>()
        };
        self.nodes.iter().map(stage).collect()
    }

    pub fn decode_schedule(&self, instance: &Instance, values: &IndexSlice<Column, [i32]>) -> Schedule {
        let parts = instance.tables.iter().zip(&self.tables).map(|(table, parts)| {
            table
                .size
                .to_entry_parts(parts.units.columns().map(|(stage, column)| TablePart { stage, units: values[column] }))
        });
        Schedule { stages: self.decode_stages(values), parts: parts.collect() }
    }

    /// The values of the columns that determine all others.
    pub fn encode_schedule(&self, instance: &Instance, Schedule { stages, parts }: &Schedule) -> Vec<(Column, i32)> {
        let count = instance.count_stages(stages).max(self.count.first);
        let mut values = Vec::new();
        for (encoding, &value) in self.nodes.iter().zip(stages).chain([(&self.count, &count)]) {
            values.extend(encoding.binaries.columns().map(|(stage, column)| (column, i32::from(value <= stage))));
        }
        values.extend(self.numbers.iter().map(|&(node, column)| (column, node.map_or(count, |node| stages[node]))));
        for (&choice, [first, _]) in self.choices.iter().zip(&instance.disjunctions.all) {
            values.push((choice, (stages[first.earlier] + first.lag > stages[first.later]).into()));
        }

        let unit_parts = instance.convert_to_units(parts);
        let units =
            |table: TableId, stage| unit_parts[table].iter().find(|it| it.stage == stage).map_or(0, |it| it.units);
        for (table, parts) in self.tables.iter_enumerated() {
            values.extend(parts.units.columns().map(|(stage, column)| (column, units(table, stage))));
            values.extend(parts.present.columns().map(|(stage, column)| (column, units(table, stage).min(1))));
        }
        for &(resource, stage, flag) in &self.even_flags {
            let is_present =
                |user: &User| user.table.map_or(stages[user.node] == stage, |table| units(table, stage) > 0);
            values.push((flag, instance.resources[resource].users.iter().any(is_present).into()));
        }
        values
    }
}
