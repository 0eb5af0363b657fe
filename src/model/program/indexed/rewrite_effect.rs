//! What a rewrite changes in an indexed program.

use std::sync::{Arc, OnceLock};

use super::{BlockId, Indexed, IndexedNest, VariableId};
use crate::model::program::{DependencyKind, Rewrite, RewriteSource};

/// A program's rewrites. They are found on first use, and shared with every changed copy of the program.
#[derive(Clone, Debug, Default)]
pub(crate) struct LazyRewrites {
    pub source: RewriteSource,
    pub effects: Arc<OnceLock<Vec<RewriteEffect>>>,
}

/// The difference between a program and the same program after `rewrite`. A block that the rewrite deletes keeps its id,
/// with no demand and no dependency.
#[derive(Debug)]
pub(crate) struct RewriteEffect {
    pub rewrite: Rewrite,
    /// Its index among the rewrites of the source.
    pub source_index: usize,
    pub removed: Constraints,
    pub added: Constraints,
    /// The new demand of each block whose demand changes.
    pub demands: Vec<(BlockId, Vec<u32>)>,
    /// Whether it adds no constraint and raises no demand.
    pub is_relaxation: bool,
}

/// Each list is sorted.
#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub links: Vec<DependencyLink>,
    pub nest_members: Vec<NestMember>,
}

/// A dependency, with one of the variables that cause it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DependencyLink {
    pub from: BlockId,
    pub to: BlockId,
    pub lag: u32,
    pub kind: DependencyKind,
    pub variable: Option<VariableId>,
}

/// One of the blocks or outsiders of the nest of `branch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NestMember {
    pub branch: BlockId,
    pub block: BlockId,
    pub is_outsider: bool,
}

impl Constraints {
    pub fn is_empty(&self) -> bool {
        self.links.is_empty() && self.nest_members.is_empty()
    }

    /// Returns the constraints that `other` lacks.
    pub fn subtract(&self, other: &Self) -> Self {
        fn subtract_sorted<T: Ord + Copy>(items: &[T], others: &[T]) -> Vec<T> {
            items.iter().copied().filter(|item| others.binary_search(item).is_err()).collect()
        }
        let nest_members = subtract_sorted(&self.nest_members, &other.nest_members);
        Self { links: subtract_sorted(&self.links, &other.links), nest_members }
    }
}

impl Indexed {
    pub fn list_nest_members(&self) -> impl Iterator<Item = NestMember> {
        self.nests.iter().flat_map(|IndexedNest { branch, blocks, outsiders, .. }| {
            let members = blocks.iter().map(|&id| (id, false)).chain(outsiders.iter().map(|&id| (id, true)));
            members.map(|(block, is_outsider)| NestMember { branch: *branch, block, is_outsider })
        })
    }

    /// Adds `member` to its nest, or removes it. A new nest is disjoint, as are all nests of a build's program.
    pub fn set_nest_member(&mut self, NestMember { branch, block, is_outsider }: NestMember, is_member: bool) {
        if !self.nests_by_branch.contains_key(&branch) {
            Arc::make_mut(&mut self.nests_by_branch).insert(branch, vec![self.nests.len()]);
            self.nests.push(IndexedNest { branch, blocks: Vec::new(), outsiders: Vec::new(), disjoint: true });
        }
        let nest = &mut self.nests[self.nests_by_branch[&branch][0]];
        let (members, others) =
            if is_outsider { (&mut nest.outsiders, &nest.blocks) } else { (&mut nest.blocks, &nest.outsiders) };
        match members.binary_search(&block) {
            Ok(index) if !is_member => _ = members.remove(index),
            Err(index) if is_member && !others.contains(&block) => members.insert(index, block),
            _ => {}
        }
    }

    /// Adds `link` as an explicit lag. It counts even if its pair of blocks is ignored.
    pub fn insert_link(&mut self, DependencyLink { from, to, lag, kind, variable }: DependencyLink) {
        let (rule, all_causes) = ((from, to, lag), Arc::make_mut(&mut self.lag_causes));
        if let Err(index) = self.lags.binary_search(&rule) {
            self.lags.insert(index, rule);
            all_causes.remove(&rule);
        }
        let causes = all_causes.entry(rule).or_default();
        match causes.iter_mut().find(|cause| cause.0 == kind && cause.1.is_empty() == variable.is_none()) {
            Some((_, variables)) => variables.extend(variable),
            None => causes.push((kind, Vec::from_iter(variable))),
        }
    }
}
