//! Typed dependencies between blocks.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::Flow;
use crate::model::{BlockId, Control, Dependency, DependencyKind, Indexed, IndexedBlock, IndexedBranch, VariableId};

/// The maximum number of a chain's blocks that one direct dependency may skip.
const MAX_SKIPPED: usize = 30;

/// The blocks that the flow makes depend on one block, by kind.
#[derive(Default)]
pub(crate) struct Dependents {
    pub write_read: FixedBitSet,
    pub write_write: FixedBitSet,
    pub read_write: FixedBitSet,
    pub control: FixedBitSet,
    /// Those that need a later stage.
    pub strict: FixedBitSet,
    /// Those of any kind, and the block's next part.
    pub all: FixedBitSet,
}

/// The blocks that read, or that write, one variable.
#[derive(Clone)]
enum Accessors {
    Few(Vec<BlockId>),
    Many(FixedBitSet),
}

impl Accessors {
    fn from_program(program: &Indexed, accessed: fn(&IndexedBlock) -> &[VariableId]) -> IndexVec<VariableId, Self> {
        let mut lists = index_vec![Vec::new(); program.variables.len()];
        for (id, block) in program.blocks.iter_enumerated() {
            accessed(block).iter().for_each(|&variable| lists[variable].push(id));
        }
        let max_sparse_count = 8 + program.blocks.len() / 64;
        let pack = |list: Vec<BlockId>| match list.len() <= max_sparse_count {
            true => Self::Few(list),
            false => Self::Many(list.iter().map(|id| id.index()).collect()),
        };
        lists.into_iter().map(pack).collect()
    }

    fn add_to(&self, set: &mut FixedBitSet) {
        match self {
            Self::Few(list) => list.iter().for_each(|id| set.insert(id.index())),
            Self::Many(members) => set.union_with(members),
        }
    }
}

/// Lists the index of the second block of each of the sorted `pairs` whose first block is `id`.
fn list_partners(pairs: &[(BlockId, BlockId)], id: BlockId) -> impl Iterator<Item = usize> {
    let onward = pairs[pairs.partition_point(|&(first, _)| first < id)..].iter();
    onward.take_while(move |&&(first, _)| first == id).map(|(_, other)| other.index())
}

pub(crate) struct Dependencies<'a> {
    pub program: &'a Indexed,
    flow: &'a Flow,
    reading: Control,
    readers: IndexVec<VariableId, Accessors>,
    writers: IndexVec<VariableId, Accessors>,
    /// The members of each stateful operation that a block belongs to.
    operations: HashMap<BlockId, Vec<&'a [BlockId]>>,
    explicit_blocks: FixedBitSet,
}

impl<'a> Dependencies<'a> {
    pub fn new(program: &'a Indexed, flow: &'a Flow, reading: Control) -> Self {
        let (readers, writers) =
            (Accessors::from_program(program, |b| &b.reads), Accessors::from_program(program, |b| &b.writes));
        let operations = program.groups.iter().filter(|group| group.is_operation);
        let operations = operations.flat_map(|group| group.members.iter().map(|&id| (id, group.members.as_slice())));
        let (operations, explicit_blocks) = (operations.into_group_map(), program.get_explicit_blocks());
        Self { program, flow, reading, readers, writers, operations, explicit_blocks }
    }

    /// Adds the blocks, wherever they are, that read `writes`, that write them, and that write `reads`.
    fn add_conflicts(&self, reads: &[VariableId], writes: &[VariableId], sets: [&mut FixedBitSet; 3]) {
        let [write_read, write_write, read_write] = sets;
        for &variable in writes {
            self.readers[variable].add_to(write_read);
            self.writers[variable].add_to(write_write);
        }
        reads.iter().for_each(|&variable| self.writers[variable].add_to(read_write));
    }

    /// Adds the conflicts of `branch` with the blocks that can run after it.
    fn add_conflicts_after(&self, branch: &IndexedBranch, sets: [&mut FixedBitSet; 3]) {
        let mut after = FixedBitSet::with_capacity(self.program.blocks.len());
        let mut conflicts = [after.clone(), after.clone(), after.clone()];
        for &next in &branch.next {
            after.union_with(self.flow.get_reachable(next));
            after.insert(next.index());
        }
        self.add_conflicts(&branch.reads, &branch.writes, conflicts.each_mut());
        for (set, mut found) in sets.into_iter().zip(conflicts) {
            found.intersect_with(&after);
            set.union_with(&found);
        }
    }

    /// A stateful operation's tests have their outcome only when its stage is over.
    fn get_control_lag(&self, from: BlockId) -> u32 {
        self.operations.contains_key(&from).into()
    }

    /// Fills `found`, which callers keep from block to block to save allocations.
    pub fn find_dependents(&self, id: BlockId, found: &mut Dependents) {
        let block = &self.program.blocks[id];
        let Dependents { write_read, write_write, read_write, control, strict, all } = found;
        for set in [&mut *write_read, write_write, read_write, control, strict, all] {
            set.grow(self.program.blocks.len());
            set.clear();
        }
        if block.branches.is_empty() {
            self.add_conflicts(&block.reads, &block.writes, [write_read, write_write, read_write]);
        }
        for branch in &block.branches {
            self.add_conflicts_after(branch, [write_read, write_write, read_write]);
        }
        self.flow.find_controlled(self.program, id, self.reading, control);

        for other in list_partners(&self.program.ignored_data, id) {
            [&mut *write_read, write_write, read_write].into_iter().for_each(|set| set.remove(other));
        }
        let same_operation = self.operations.get(&id).into_iter().flatten().copied().flatten();
        let has_lag = self.get_control_lag(id) > 0;
        for (set, is_strict) in [(write_read, true), (write_write, true), (read_write, false), (control, has_lag)] {
            same_operation.clone().for_each(|member| set.remove(member.index()));
            set.intersect_with(self.flow.get_reachable(id));
            if block.explicit_dependencies {
                set.difference_with(&self.explicit_blocks);
            }
            set.remove_range(id.index()..id.index() + block.parts_after + 1);
            list_partners(&self.program.ignored, id).for_each(|other| set.remove(other));
            all.union_with(set);
            if is_strict {
                strict.union_with(set);
            }
        }
        if block.parts_after > 0 {
            all.insert(id.index() + 1);
        }
    }

    /// The dependencies of `to` on `from` that follow from the flow, strict ones first. `found` is that of `from`.
    pub fn list_implied(&self, from: BlockId, to: BlockId, found: &Dependents) -> impl Iterator<Item = Dependency> {
        let (a, b) = (&self.program.blocks[from], &self.program.blocks[to]);
        let is_in = |set: &FixedBitSet| set.contains(to.index());
        let none = const { &Vec::new() };
        let kinds = [
            (is_in(&found.write_read), DependencyKind::WriteRead, 1, &a.writes, &b.reads),
            (is_in(&found.write_write), DependencyKind::WriteWrite, 1, &a.writes, &b.writes),
            (is_in(&found.read_write), DependencyKind::ReadWrite, 0, &a.reads, &b.writes),
            (is_in(&found.control), DependencyKind::Control, self.get_control_lag(from), none, none),
            (a.parts_after > 0 && to == from + 1, DependencyKind::Part, 0, none, none),
        ];
        kinds.into_iter().filter(|kind| kind.0).map(move |(_, kind, lag, first, second)| {
            let applies_to = |variable: &VariableId, branch: &IndexedBranch| {
                let used = if kind == DependencyKind::ReadWrite { &branch.reads } else { &branch.writes };
                used.binary_search(variable).is_ok() && self.flow.is_reachable_from(&branch.next, to)
            };
            let common = first.iter().filter(|variable| second.binary_search(variable).is_ok());
            let common = common
                .filter(|variable| a.branches.is_empty() || a.branches.iter().any(|own| applies_to(variable, own)));
            let names = common.map(|&variable| self.program.variables[variable].clone());
            Dependency::from_ids(self.program, from, to, kind, lag, names.collect())
        })
    }

    /// An explicit lag, with the first of its causes.
    pub fn get_explicit(&self, rule: &(BlockId, BlockId, u32)) -> Dependency {
        Dependency::from_lag(self.program, rule).swap_remove(0)
    }

    /// Every dependency of `to` on `from`, the longest lag first.
    pub fn list_between(&self, from: BlockId, to: BlockId, found: &Dependents) -> Vec<Dependency> {
        let lags = &self.program.lags[self.program.lags.partition_point(|lag| (lag.0, lag.1) < (from, to))..];
        let own_lags = lags.iter().take_while(|lag| (lag.0, lag.1) == (from, to));
        let explicit = own_lags.flat_map(|lag| Dependency::from_lag(self.program, lag));
        let has_both = |members: &[BlockId]| [from, to].iter().all(|id| members.binary_search(id).is_ok());
        let groups = self.program.groups.iter().filter(|group| has_both(&group.members));
        let to_link = |name| Dependency::from_ids(self.program, from, to, DependencyKind::SameStage, 0, vec![name]);
        let grouped = groups.map(|group| to_link(group.name.clone()));
        let all = self.list_implied(from, to, found).chain(explicit).chain(grouped);
        all.sorted_by_key(|dependency| std::cmp::Reverse(dependency.lag)).collect()
    }

    /// The dependencies behind a chain of arcs. Blocks that one direct dependency as strong can skip are left out.
    pub fn list_along(&self, chain: &[BlockId]) -> Vec<Dependency> {
        let mut found = Dependents::default();
        let (mut links, mut rest): (Vec<Dependency>, _) = (Vec::new(), chain);
        while let [from, next, ..] = *rest {
            self.find_dependents(from, &mut found);
            let direct = |to: BlockId| self.list_between(from, to, &found).into_iter().next();
            let lag = direct(next).map_or(0, |link| link.lag);
            let mut onward = Dependents::default();
            let has_zero_lag = |&&[from, to]: &&[BlockId; 2]| {
                self.find_dependents(from, &mut onward);
                self.list_between(from, to, &onward).iter().all(|link| link.lag == 0)
            };
            let zero_lag_count = rest[1..].array_windows().take(MAX_SKIPPED).take_while(has_zero_lag).count();
            let mut jumps = (1..=zero_lag_count + 1).rev().filter_map(|step| Some((step, direct(rest[step])?)));
            let Some((step, link)) = jumps.find(|(_, link)| link.lag >= lag) else { break };
            links.push(link);
            rest = &rest[step..];
        }
        links
    }
}
