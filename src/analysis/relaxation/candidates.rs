//! Candidate edits, and the chain links that each removes.

use std::cmp::Reverse;
use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::Change;
use crate::model::program::indexed::rewrite_effect::DependencyLink;
use crate::model::{BlockId, Dependency, Dependents, Error, IndexedBlock, Problem, Result, Stop};

/// An index into [`CandidateEdits::changes`].
pub(crate) type EditId = usize;

/// stage(`to`) ≥ stage(`from`) + `lag`, unless one of `edits` is applied. Block b has the points 2b and 2b + 1, for its
/// first and its last part. One more point lies in stage 0.
#[derive(Clone)]
pub(crate) struct ChainLink {
    pub from: u32,
    pub to: u32,
    pub lag: u32,
    edits: [Option<u32>; 2],
    /// The rewrites that also remove it.
    rewrites: Box<[u32]>,
}

impl ChainLink {
    pub fn list_edits(&self) -> impl Iterator<Item = EditId> {
        self.rewrites.iter().copied().chain(self.edits.into_iter().flatten()).map(|edit| edit as EditId)
    }

    pub fn is_active(&self, applied: &FixedBitSet) -> bool {
        self.list_edits().all(|edit| !applied.contains(edit))
    }
}

#[derive(Default)]
pub(crate) struct CandidateEdits {
    /// The rewrites come first, and the variables and then the pairs of blocks last.
    pub changes: Vec<Change>,
    /// Sorted by `from` and `to`.
    pub links: Vec<ChainLink>,
    /// The edits before this index break no dependency.
    pub first_variable: EditId,
    pairs: FxHashMap<Change, EditId>,
    dominating: HashMap<EditId, Vec<EditId>>,
}

pub(super) fn get_first_point(block: BlockId) -> u32 {
    2 * block.raw()
}

pub(super) fn get_last_point(block: BlockId) -> u32 {
    2 * block.raw() + 1
}

/// Whether the demand `lower` leaves capacity for more entries in each part of `block`.
pub(super) fn frees_memory(block: &IndexedBlock, lower: &[u32]) -> bool {
    (0..lower.len()).any(|it| lower[it] < block.demand[it] && block.get_memory(it).next().is_some())
}

impl CandidateEdits {
    /// Lists the candidates for fitting `problem` into `stages`: `rule_edits`, and the edits that break dependencies.
    /// Returns `None` if `stop` is due first, and fails with more than `max_links` links.
    pub fn new(
        problem: &Problem,
        rule_edits: Vec<Change>,
        stages: u32,
        max_links: usize,
        stop: &Stop,
    ) -> Result<Option<Self>> {
        let mut changes = [Change::list_rewrites(problem), rule_edits].concat();
        let first_variable = changes.len();
        // The first plan prunes the last edits first, and is smaller if it keeps the variables with the most writers.
        let writers = problem.program.blocks.iter().flat_map(|block| &block.writes).counts();
        let count_writers = |change: &Change| {
            if let Change::IgnoreVariable { variable: id } = change { writers.get(id).copied() } else { None }
        };
        changes
            .extend(Change::list_variables(problem).into_iter().sorted_by_key(|change| Reverse(count_writers(change))));
        let mut all = Self { changes, first_variable, ..Self::default() };
        all.add_rule_links(problem, stages);
        all.add_dependency_links(problem, max_links, stop)?;
        all.links.sort_unstable_by_key(|link| (link.from, link.to, link.edits, !link.lag));
        all.links.dedup_by_key(|link| (link.from, link.to, link.edits, link.rewrites.clone()));
        all.find_dominating_edits();
        Ok((!stop.is_due()).then_some(all))
    }

    fn find_dominating_edits(&mut self) {
        let pair_links = self.links.iter().filter_map(|link| Some((link.edits[0]? as EditId, link.edits[1])));
        let pair_links = pair_links.filter(|&(edit, _)| edit >= self.first_variable);
        let sole_variables = pair_links.into_grouping_map().reduce(|a, _, b| a.filter(|_| a == b));
        self.dominating
            .extend(sole_variables.into_iter().filter_map(|(pair, only)| Some((pair, vec![only? as EditId]))));
        let rules = self.changes[..self.first_variable].iter().zip(0..);
        let get_field = |(change, edit): (&Change, _)| {
            if let Change::IsolateField { field: id } = *change { Some((id, edit)) } else { None }
        };
        let isolating_edits: HashMap<_, EditId> = rules.clone().filter_map(get_field).collect();
        for (change, edit) in rules {
            if let Change::UnpackFields { fields } = change {
                self.dominating.insert(edit, fields.iter().map(|field| isolating_edits[field]).collect());
            }
        }
    }

    fn add_link(&mut self, from: u32, to: u32, lag: u32, edits: [Option<EditId>; 2]) -> &mut ChainLink {
        let edits = edits.map(|edit| edit.map(|edit| edit as u32));
        self.links.push_mut(ChainLink { from, to, lag, edits, rewrites: Box::default() })
    }

    fn add_rule_links(&mut self, problem: &Problem, stages: u32) {
        let (blocks, groups) = (&problem.program.blocks, &problem.program.groups);
        let start = get_first_point(blocks.next_idx());
        blocks
            .indices()
            .for_each(|block| _ = self.add_link(get_first_point(block), get_last_point(block), 0, [None; 2]));
        let mut breaking = vec![None; groups.len()];
        let get_block = |(change, edit): (&Change, EditId)| match *change {
            Change::ShrinkBlock { block: id, .. } => Some((id, edit)),
            _ => None,
        };
        let shrinking_edits: HashMap<_, _> = self.changes.iter().zip(0..).filter_map(get_block).collect();
        for edit in 0..self.first_variable {
            let edits = [Some(edit), None];
            match self.changes[edit] {
                Change::ShrinkTable { table: id, .. } | Change::EmptyTable { table: id } => {
                    let adds_capacity = |&other: &EditId| {
                        let Change::ShrinkBlock { demand, .. } = &self.changes[other] else { return false };
                        frees_memory(&blocks[id], demand)
                    };
                    let edits = [Some(edit), shrinking_edits.get(&id).copied().filter(adds_capacity)];
                    let lag = blocks[id].count_min_parts(&problem.chip) as u32 - 1;
                    let rewrites = problem.get_rewrites().iter().positions(|effect| {
                        effect.demands.iter().any(|(block, demand)| *block == id && frees_memory(&blocks[id], demand))
                    });
                    self.add_link(get_first_point(id), get_last_point(id), lag, edits).rewrites =
                        rewrites.map(|it| it as u32).collect();
                }
                Change::RemovePin { block: id } => {
                    self.add_link(start, get_first_point(id), blocks[id].earliest, edits);
                    // A chain that exceeds the block's latest stage is then too long at an extra sink point.
                    if let Some(left) = blocks[id].latest.and_then(|latest| stages.checked_sub(latest + 1)) {
                        self.add_link(get_first_point(id), start + 1, left, edits);
                    }
                }
                Change::BreakGroup { group: index, .. } => breaking[index] = Some(edit),
                _ => {}
            }
        }
        for (group, edit) in groups.iter().zip(breaking) {
            for &other in &group.members[1..] {
                self.add_link(get_first_point(group.members[0]), get_first_point(other), 0, [edit, None]);
                self.add_link(get_first_point(other), get_first_point(group.members[0]), 0, [edit, None]);
            }
        }
    }

    fn add_dependency_links(&mut self, problem: &Problem, max_links: usize, stop: &Stop) -> Result<()> {
        let (program, dependencies, mut found) = (&problem.program, problem.dependencies(), Dependents::default());
        let get_variable_name = |(edit, change): (EditId, &Change)| match *change {
            Change::IgnoreVariable { variable: id } => Some((&program.variables[id], edit)),
            _ => None,
        };
        let variables: HashMap<&String, EditId> =
            self.changes.iter().enumerate().filter_map(get_variable_name).collect();
        // The rewrites are the first edits, in their own order.
        let removed_links = problem
            .get_rewrites()
            .iter()
            .zip(0..)
            .flat_map(|(effect, edit)| effect.removed.links.iter().map(move |&link| (link, edit)));
        let rewrites_by_link = removed_links.into_group_map();
        let add_links = |all: &mut Self, from: BlockId, to: BlockId, dependency: Dependency| {
            let pair =
                Change::break_dependency(problem, [from, to], dependency.kind).map(|it| all.intern_pair_edit(it));
            for variable in dependency.variables.iter().map(|name| Some(variables[name])).pad_using(1, |_| None) {
                all.add_link(get_last_point(from), get_first_point(to), dependency.lag, [pair, variable]);
                let variable = variable.and_then(|edit| {
                    if let Change::IgnoreVariable { variable } = all.changes[edit] { Some(variable) } else { None }
                });
                let rewrites = rewrites_by_link.get(&DependencyLink {
                    from,
                    to,
                    lag: dependency.lag,
                    kind: dependency.kind,
                    variable,
                });
                all.links
                    .last_mut()
                    .into_iter()
                    .zip(rewrites)
                    .for_each(|(link, edits)| link.rewrites = edits[..].into());
            }
        };
        for from in program.blocks.indices().take_while(|_| !stop.is_due()) {
            dependencies.find_dependents(from, &mut found);
            for to in found.all.ones().map(BlockId::new) {
                dependencies
                    .list_implied(from, to, &found)
                    .for_each(|dependency| add_links(self, from, to, dependency));
                if self.links.len() > max_links {
                    let cause = format!("a plan takes a program of at most {max_links} dependencies");
                    return Err(Error::too_large(format!(
                        "{cause}, counting each pair of blocks once for each variable"
                    )));
                }
            }
        }
        for rule @ &(from, to, _) in &program.lags {
            Dependency::from_lag(dependencies.program, rule)
                .into_iter()
                .for_each(|dependency| add_links(self, from, to, dependency));
        }
        Ok(())
    }

    fn intern_pair_edit(&mut self, change: Change) -> EditId {
        *self.pairs.entry(change).or_insert_with_key(|change| {
            self.changes.push(change.clone());
            self.changes.len() - 1
        })
    }

    /// Returns the id of `change`, if it is a candidate that breaks no dependency.
    pub fn find_rule_edit(&self, change: &Change) -> Option<EditId> {
        self.changes[..self.first_variable].iter().position(|candidate| candidate == change)
    }

    /// Returns the link from `from` to `to` with the largest lag that is still active after the `applied` edits.
    pub fn find_strongest_link(&self, from: BlockId, to: BlockId, applied: &FixedBitSet) -> Option<&ChainLink> {
        let points = (get_last_point(from), get_first_point(to));
        let onward = &self.links[self.links.partition_point(|link| (link.from, link.to) < points)..];
        let all = onward.iter().take_while(|link| (link.from, link.to) == points);
        all.filter(|link| link.is_active(applied)).min_by_key(|link| (!link.lag, link.list_edits().count()))
    }

    /// Returns the edits that each subsume `edit`: ignoring a pair's only variable, or isolating an unpacked field.
    pub fn get_dominating_edits(&self, edit: EditId) -> &[EditId] {
        self.dominating.get(&edit).map_or(&[], Vec::as_slice)
    }

    pub fn list_changes(&self, applied: &FixedBitSet) -> Vec<Change> {
        applied.ones().map(|edit| self.changes[edit].clone()).collect()
    }

    pub fn build_set(&self, edits: impl IntoIterator<Item = EditId>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.changes.len());
        set.extend(edits);
        set
    }
}
