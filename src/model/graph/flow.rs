//! Reachability, exclusion and control dependence.

use fixedbitset::FixedBitSet;
use oxc_index::{IndexVec, index_vec};

use crate::model::{BlockId, Control, Indexed};

#[derive(Debug)]
pub(crate) struct Flow {
    pub next: IndexVec<BlockId, Vec<BlockId>>,
    /// The blocks after each block on some path.
    reached: IndexVec<BlockId, FixedBitSet>,
    /// The blocks after each block on every path.
    always: IndexVec<BlockId, FixedBitSet>,
}

impl Flow {
    pub fn new(program: &Indexed) -> Self {
        let count = program.blocks.len();
        let next = program.blocks.iter().map(|block| block.next.clone()).collect();
        let reached = index_vec![FixedBitSet::new(); count];
        let always = index_vec![FixedBitSet::new(); count];
        let mut flow = Self { next, reached, always };
        for (id, block) in program.blocks.iter_enumerated().rev() {
            let (mut reached, mut always) = (FixedBitSet::with_capacity(count), FixedBitSet::with_capacity(count));
            if let Some(&first) = block.next.first().filter(|_| !block.may_end) {
                always.union_with(&flow.always[first]);
                always.insert(first.index());
            }
            for &next in &block.next {
                reached.union_with(&flow.reached[next]);
                reached.insert(next.index());
                let is_unavoidable = always.contains(next.index());
                always.intersect_with(&flow.always[next]);
                always.set(next.index(), is_unavoidable);
            }
            (flow.reached[id], flow.always[id]) = (reached, always);
        }
        flow
    }

    pub fn get_reachable(&self, from: BlockId) -> &FixedBitSet {
        &self.reached[from]
    }

    /// Two blocks exclude each other when neither reaches the other.
    #[inline]
    pub fn reaches(&self, from: BlockId, to: BlockId) -> bool {
        self.reached[from].contains(to.index())
    }

    /// Whether a block is, or can come after, one of `starts`.
    pub(super) fn is_reachable_from(&self, starts: &[BlockId], to: BlockId) -> bool {
        starts.iter().any(|&start| start == to || self.reaches(start, to))
    }

    /// Fills `found` with the blocks that `id` controls.
    pub(super) fn find_controlled(&self, program: &Indexed, id: BlockId, reading: Control, found: &mut FixedBitSet) {
        let block = &program.blocks[id];
        found.clear();
        if block.exits {
            return found.union_with(&self.reached[id]);
        }
        if !block.is_step {
            self.find_branch_dependents(program, id, reading, found);
        }
        for &step in &block.steps {
            let mut chosen = FixedBitSet::with_capacity(program.blocks.len());
            self.find_branch_dependents(program, step, reading, &mut chosen);
            found.union_with(&chosen);
            found.insert(step.index());
        }
    }

    /// Fills the empty `chosen` with the blocks that depend on which successor of `id` runs.
    fn find_branch_dependents(&self, program: &Indexed, id: BlockId, reading: Control, chosen: &mut FixedBitSet) {
        let block = &program.blocks[id];
        let branches = block.next.len() + usize::from(block.may_end) > 1;
        match reading {
            Control::Branches if !branches => {}
            Control::Paths | Control::Branches => chosen.union_with(&self.reached[id]),
            Control::Classic => {
                for &next in &block.next {
                    chosen.union_with(&self.always[next]);
                    chosen.insert(next.index());
                }
            }
        }
        chosen.difference_with(&self.always[id]);
    }
}
