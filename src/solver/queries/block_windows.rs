//! The stages that dependencies and pins leave each block.

use oxc_index::IndexVec;

use crate::model::{BlockId, Order, Problem, Stop};
use crate::solver::{Instance, NEVER, Node, Obstacle, Stage, Window, tighten};

/// For each block, the windows of its first and its last part.
pub(crate) struct BlockWindows(IndexVec<BlockId, [Window; 2]>);

fn get_horizon(max_stages: Option<u32>) -> Stage {
    max_stages.map_or(NEVER, |max_stages| max_stages as Stage)
}

impl BlockWindows {
    /// With `tighten_until`, resource counts tighten the windows until that stop is due.
    pub fn compute(problem: &Problem, order: &Order, tighten_until: Option<&Stop>) -> Result<Self, Box<Obstacle>> {
        let mut instance = Instance::new(problem, order)?;
        if let Some(stop) = tighten_until {
            tighten(&mut instance, stop);
        }
        let get_windows = |id| [order.rank(id), order.last_rank(id)].map(|rank| instance.windows[Node::from(rank)]);
        Ok(Self(problem.program.blocks.indices().map(get_windows).collect()))
    }

    /// Returns the earliest stage of the block's first part.
    pub fn get_earliest_stage(&self, block: BlockId) -> u32 {
        self.0[block][0].head as u32
    }

    /// Returns the latest stage of the block's last part, or `None` if it is unbounded.
    pub fn get_latest_stage(&self, block: BlockId, max_stages: Option<u32>) -> Option<u32> {
        let latest = self.0[block][1].last(get_horizon(max_stages));
        (latest < NEVER / 2).then_some(latest as u32)
    }

    /// Returns the number of stages in the window of the block's first part, and at least 1.
    pub fn get_width(&self, block: BlockId, max_stages: Option<u32>) -> u32 {
        let window = self.0[block][0];
        (window.last(get_horizon(max_stages)) - window.head + 1).max(1) as u32
    }

    /// Returns the stages required before the last part of `from`, plus those required after the first part of `to`.
    pub fn get_chain_length(&self, from: BlockId, to: BlockId) -> i64 {
        (self.0[from][1].head + self.0[to][0].tail).into()
    }
}
