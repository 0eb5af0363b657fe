//! The labels of blocks and resources in row and column names.

use oxc_index::{IndexVec, index_vec};

use crate::milp::make_label;
use crate::model::{Order, Problem, Rank};
use crate::solver::{Instance, Node, ResourceId};

/// The labels of ranks, blocks and the chip's resources.
#[derive(Debug)]
pub(crate) struct Labels {
    pub(super) ranks: IndexVec<Rank, String>,
    pub(super) blocks: Vec<String>,
    pub(super) resources: IndexVec<ResourceId, String>,
}

impl Labels {
    pub fn new(problem: &Problem, order: &Order) -> Self {
        let blocks: Vec<String> = problem.blocks().enumerate().map(|(id, name)| make_label(name, id)).collect();
        let mut ranks = index_vec![String::new(); order.rank_count];
        // Blocks that must share a stage take the label of the first of them.
        for (block, name) in problem.program.blocks.indices().zip(&blocks).rev() {
            ranks[order.last_rank(block)] = format!("{name}@last");
            ranks[order.rank(block)].clone_from(name);
        }
        let resources = problem.chip.resources.keys().enumerate().map(|(id, name)| make_label(name, id)).collect();
        Self { ranks, blocks, resources }
    }

    pub(super) fn list_node_names(&self, instance: &Instance) -> IndexVec<Node, &str> {
        instance.ranks.iter().map(|&rank| self.ranks[rank].as_str()).collect()
    }
}
