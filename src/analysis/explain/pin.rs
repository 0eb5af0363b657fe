//! The pins that reasons and diffs list.

use serde::Serialize;

use crate::analysis::Change;
use crate::model::{BlockId, Problem};

/// A block's pin or range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pin {
    /// The name of the block.
    pub block: String,
    /// Its earliest allowed stage.
    pub earliest: u32,
    /// Its latest allowed stage.
    pub latest: Option<u32>,
}

impl Pin {
    pub(crate) fn from_block(problem: &Problem, block: BlockId) -> Option<Self> {
        let block = &problem.program.blocks[block];
        block.is_pinned().then(|| Self { block: block.name.clone(), earliest: block.earliest, latest: block.latest })
    }

    pub(crate) fn from_change(change: &Change, problem: &Problem) -> Option<Self> {
        if let Change::RemovePin { block } | Change::SetRange { block, .. } = *change {
            Self::from_block(problem, block)
        } else {
            None
        }
    }
}
