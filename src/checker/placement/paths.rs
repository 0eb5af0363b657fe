//! The paths through a program: which blocks they pass, and what a stage's blocks need along them.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use oxc_index::{IndexVec, index_vec};

use crate::model::{BlockId, Control, Indexed};

pub(crate) struct Paths<'a> {
    program: &'a Indexed,
    /// For each block: the blocks on some path that starts with it, and those on every such path.
    on_some: IndexVec<BlockId, FixedBitSet>,
    on_every: IndexVec<BlockId, FixedBitSet>,
}

impl<'a> Paths<'a> {
    pub fn new(program: &'a Indexed) -> Self {
        let unknown = index_vec![FixedBitSet::new(); program.blocks.len()];
        let mut paths = Self { program, on_some: unknown.clone(), on_every: unknown };
        // Successors have higher ids.
        for (id, block) in program.blocks.iter_enumerated().rev() {
            let (mut on_some, mut on_every) = (paths.find_reachable(&block.next), paths.create_block_set());
            if !block.may_end {
                on_every.union_with(&on_some);
                block.next.iter().for_each(|&next| on_every.intersect_with(&paths.on_every[next]));
            }
            on_some.insert(id.index());
            on_every.insert(id.index());
            (paths.on_some[id], paths.on_every[id]) = (on_some, on_every);
        }
        paths
    }

    pub fn create_block_set(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.program.blocks.len())
    }

    /// Whether a path leads from one block to the other, or they are the same.
    pub fn reaches(&self, from: BlockId, to: BlockId) -> bool {
        self.on_some[from].contains(to.index())
    }

    /// These blocks, and all that can come after one of them.
    pub fn find_reachable(&self, starts: &[BlockId]) -> FixedBitSet {
        let mut onward = self.create_block_set();
        starts.iter().for_each(|&start| onward.union_with(&self.on_some[start]));
        onward
    }

    /// The blocks that `id` controls. A table also controls the blocks that its steps control.
    pub fn find_controlled(&self, id: BlockId, reading: Control) -> FixedBitSet {
        let block = &self.program.blocks[id];
        if block.exits {
            return self.find_reachable(&block.next);
        }
        let mut controlled =
            if block.is_step { self.create_block_set() } else { self.find_branch_dependents(id, reading) };
        for &step in &block.steps {
            controlled.insert(step.index());
            controlled.union_with(&self.find_branch_dependents(step, reading));
        }
        controlled
    }

    /// The blocks that depend on which successor of `id` runs.
    fn find_branch_dependents(&self, id: BlockId, reading: Control) -> FixedBitSet {
        let (block, mut chosen) = (&self.program.blocks[id], self.create_block_set());
        match reading {
            Control::Branches if block.next.len() + usize::from(block.may_end) < 2 => {}
            Control::Paths | Control::Branches => chosen.union_with(&self.on_some[id]),
            Control::Classic => block.next.iter().for_each(|&next| chosen.union_with(&self.on_every[next])),
        }
        chosen.difference_with(&self.on_every[id]);
        chosen
    }

    /// The load of some blocks, which come in flow order, each with its need: the sum or, for a shared resource,
    /// the sum of each pipeline's heaviest path.
    pub fn compute_load(&self, needs: impl DoubleEndedIterator<Item = (BlockId, u64)>, shared: bool) -> u64 {
        if !shared {
            return needs.map(|(_, need)| need).fold(0, u64::saturating_add);
        }
        // By rising weight, so that the last one that a block reaches is the heaviest.
        let mut paths_from: Vec<(u64, BlockId)> = Vec::new();
        let mut heaviest_of_pipeline: HashMap<usize, u64> = HashMap::new();
        for (id, need) in needs.rev() {
            let onward = paths_from.iter().rfind(|&&(_, later)| self.reaches(id, later));
            let weight = need.saturating_add(onward.map_or(0, |&(weight, _)| weight));
            paths_from.insert(paths_from.partition_point(|&(other, _)| other <= weight), (weight, id));
            let heaviest = heaviest_of_pipeline.entry(self.program.blocks[id].pipeline).or_default();
            *heaviest = weight.max(*heaviest);
        }
        heaviest_of_pipeline.into_values().fold(0, u64::saturating_add)
    }
}
