//! A placement in the solver's terms.

use oxc_index::{IndexVec, index_vec};

use super::{Instance, Node, Stage, Stages, TableId, TablePart};
use crate::model::{Order, Part, Placement, Problem};

/// A stage for each node of an instance, and the parts of each table in ascending stage order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Schedule {
    pub stages: Stages,
    pub parts: IndexVec<TableId, Vec<Part>>,
}

impl Instance {
    /// The `parts` of a schedule, counted in units instead of entries.
    pub fn convert_to_units(&self, parts: &IndexVec<TableId, Vec<Part>>) -> IndexVec<TableId, Vec<TablePart>> {
        self.tables.iter().zip(parts).map(|(table, parts)| table.size.to_unit_parts(parts)).collect()
    }
}

impl Schedule {
    /// `placement` must be valid. A table that the instance does not divide is assigned the stage of its first part.
    pub fn from_placement(problem: &Problem, order: &Order, instance: &Instance, placement: &Placement) -> Self {
        let blocks = &problem.program.blocks;
        let mut stages = index_vec![0; order.rank_count];
        for (id, block) in blocks.iter_enumerated() {
            stages[Node::from(order.last_rank(id))] = placement.last_stage_of(&block.name).unwrap_or(0) as Stage;
            stages[Node::from(order.rank(id))] = placement.stage_of(&block.name).unwrap_or(0) as Stage;
        }
        let parts = instance.tables.iter().map(|table| match placement.parts_of(&blocks[table.block].name) {
            [] => vec![Part { stage: stages[table.first] as u32, entries: table.size.entries }],
            parts => parts.into(),
        });
        Self { parts: parts.collect(), stages }
    }

    /// Swaps the stages of inverted `pairs` until all are in order.
    pub fn sort(&mut self, pairs: &[(Node, Node)]) {
        while let Some(&(a, b)) = pairs.iter().find(|&&(a, b)| self.stages[a] > self.stages[b]) {
            self.stages.swap(a, b);
        }
    }

    pub fn to_placement(&self, problem: &Problem, order: &Order, instance: &Instance) -> Placement {
        let blocks = &problem.program.blocks;
        let first_stages = blocks.indices().map(|block| self.stages[Node::from(order.rank(block))] as u32);
        let mut placement: Placement = problem.blocks().zip(first_stages).collect();
        for (table, parts) in instance.tables.iter().zip(&self.parts).filter(|(_, parts)| parts.len() > 1) {
            placement.divide(&blocks[table.block].name, parts.iter().copied());
        }
        placement
    }
}
