//! The dependencies along a program's flow, straight from their definitions.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::Paths;
use crate::model::{BlockId, DependencyKind, IndexedBlock, Problem, VariableId};

/// The blocks that must come `lag` stages or more after one block, for one kind of reason.
pub(crate) struct DependentSet {
    pub kind: DependencyKind,
    pub lag: u32,
    pub blocks: FixedBitSet,
}

/// For each variable, a bit set of blocks, kept as its words that are not 0, each with its index.
type AccessSets = IndexVec<VariableId, Vec<(usize, usize)>>;

pub(crate) struct Dependence<'a> {
    problem: &'a Problem,
    paths: &'a Paths<'a>,
    readers: AccessSets,
    writers: AccessSets,
    /// The members of each stateful operation that a block belongs to.
    operations: HashMap<BlockId, Vec<&'a [BlockId]>>,
    ignored: HashMap<BlockId, Vec<BlockId>>,
    ignored_data: HashMap<BlockId, Vec<BlockId>>,
    explicit_blocks: FixedBitSet,
}

impl<'a> Dependence<'a> {
    pub fn new(problem: &'a Problem, paths: &'a Paths) -> Self {
        let program = &problem.program;
        let accesses = |accessed: fn(&IndexedBlock) -> &[VariableId]| {
            let mut sets: AccessSets = index_vec![Vec::new(); program.variables.len()];
            for (id, block) in program.blocks.iter().enumerate() {
                let (word_index, bit) = (id / usize::BITS as usize, 1 << (id % usize::BITS as usize));
                for &variable in accessed(block) {
                    match sets[variable].last_mut() {
                        Some((last, word)) if *last == word_index => *word |= bit,
                        _ => sets[variable].push((word_index, bit)),
                    }
                }
            }
            sets
        };
        let operations = program.groups.iter().filter(|group| group.is_operation).map(|group| &group.members[..]);
        let readers = accesses(|block| &block.reads);
        let writers = accesses(|block| &block.writes);
        let operations = operations.flat_map(|members| members.iter().map(move |&id| (id, members))).into_group_map();
        let [ignored, ignored_data] =
            [&program.ignored, &program.ignored_data].map(|pairs| pairs.iter().copied().into_group_map());
        let explicit_blocks = program.get_explicit_blocks();
        Self { problem, paths, readers, writers, operations, ignored, ignored_data, explicit_blocks }
    }

    /// Each branch of block `id`: what it reads there, what it writes, and the blocks that come next.
    fn list_branches(&self, id: BlockId) -> impl Iterator<Item = (&[VariableId], &[VariableId], &[BlockId])> {
        let block = &self.problem.program.blocks[id];
        let single_branch = block.branches.is_empty().then_some((&block.reads[..], &block.writes[..], &block.next[..]));
        block
            .branches
            .iter()
            .map(|branch| (&branch.reads[..], &branch.writes[..], &branch.next[..]))
            .chain(single_branch)
    }

    /// All that depends on a block, but for explicit lags and groups.
    pub fn find_dependents(&self, id: BlockId) -> [DependentSet; 5] {
        let (block, operations) = (&self.problem.program.blocks[id], self.operations.get(&id));
        let none = |kind, lag| DependentSet { kind, lag, blocks: self.paths.create_block_set() };
        let mut all = [
            none(DependencyKind::WriteRead, 1),
            none(DependencyKind::WriteWrite, 1),
            none(DependencyKind::ReadWrite, 0),
            // A stateful operation's tests have their outcome only when its stage is over.
            none(DependencyKind::Control, operations.is_some().into()),
            none(DependencyKind::Part, 0),
        ];
        let [write_read, write_write, read_write, control, part] = all.each_mut().map(|kind| &mut kind.blocks);
        for (reads, writes, next) in self.list_branches(id) {
            let onward = self.paths.find_reachable(next);
            let add = |set: &mut FixedBitSet, variables: &[VariableId], accesses: &AccessSets| {
                for &(word_index, word) in variables.iter().flat_map(|&variable| &accesses[variable]) {
                    set.as_mut_slice()[word_index] |= word & onward.as_slice()[word_index];
                }
            };
            add(write_read, writes, &self.readers);
            add(write_write, writes, &self.writers);
            add(read_write, reads, &self.writers);
        }
        for other in self.ignored_data.get(&id).into_iter().flatten() {
            [&mut *write_read, write_write, read_write].into_iter().for_each(|set| set.remove(other.index()));
        }
        *control = self.paths.find_controlled(id, self.problem.control);

        let same_operation = operations.into_iter().flatten().copied().flatten();
        let exempt = same_operation.chain(self.ignored.get(&id).into_iter().flatten()).map(|other| other.index());
        let later_parts = id.index() + 1..=id.index() + block.parts_after;
        for set in [write_read, write_write, read_write, control] {
            exempt.clone().chain(later_parts.clone()).for_each(|other| set.remove(other));
            if block.explicit_dependencies {
                set.difference_with(&self.explicit_blocks);
            }
        }
        part.extend(later_parts.take(1));
        all
    }

    /// The variables that cause a dependency of some kind.
    pub fn list_variables(&self, from: BlockId, to: BlockId, kind: DependencyKind) -> impl Iterator<Item = VariableId> {
        let later = &self.problem.program.blocks[to];
        let leading_there =
            self.list_branches(from).filter(|(.., next)| next.iter().any(|&it| self.paths.reaches(it, to)));
        let common = leading_there.flat_map(|(reads, writes, _)| {
            let (own, other): (&[_], &[_]) = match kind {
                DependencyKind::WriteRead => (writes, &later.reads),
                DependencyKind::WriteWrite => (writes, &later.writes),
                DependencyKind::ReadWrite => (reads, &later.writes),
                _ => (&[], &[]),
            };
            own.iter().copied().filter(|variable| other.binary_search(variable).is_ok())
        });
        common.sorted_unstable().dedup()
    }
}
