//! A problem as the checker sees it: nodes, the lags between them, and the users of each resource.
//!
//! A table that gains nothing from division counts as undivided. Moving all of it to its first stage keeps a placement
//! valid.

use std::collections::BTreeMap;

use itertools::Itertools;
use oxc_index::IndexVec;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{CheckResult, DependentLists, require};
use crate::checker::placement::{Dependence, Paths};
use crate::model::{BlockId, IndexedBlock, MAX_ARCS, Problem};

/// First and last parts that a cycle of lags holds in one stage. Lags lead to no lower node.
pub(super) type LagNode = usize;

pub(super) struct LagGraph<'a> {
    pub problem: &'a Problem,
    pub paths: &'a Paths<'a>,
    pub node_count: usize,
    /// The nodes of each block's first and last part.
    pub ends: IndexVec<BlockId, [LagNode; 2]>,
    /// The maximum number of entries in one part of each block.
    pub largest_parts: IndexVec<BlockId, u64>,
    /// Each `(from, to, lag)` means stage(`to`) ≥ stage(`from`) + `lag`.
    pub lags: Vec<(LagNode, LagNode, u32)>,
    /// By resource: the blocks that need it.
    pub users: Vec<Vec<BlockId>>,
}

impl<'a> LagGraph<'a> {
    pub fn new(problem: &'a Problem, paths: &'a Paths, dependencies: &DependentLists) -> CheckResult<Self> {
        let (program, chip) = (&problem.program, &problem.chip);
        require(dependencies.len() == program.blocks.len(), "it must list dependents for each block")?;
        require(dependencies.iter().map(Vec::len).sum::<usize>() <= MAX_ARCS, "it lists too many dependencies")?;
        let (first, last) = (|id: BlockId| 2 * id.index(), |id: BlockId| 2 * id.index() + 1);
        let largest_parts: IndexVec<BlockId, u64> =
            program.blocks.iter().map(|block| block.entries_per_stage(chip).max(1)).collect();

        let mut lags = Vec::new();
        let dependence = Dependence::new(problem, paths);
        for ((id, block), listed) in program.blocks.iter_enumerated().zip(dependencies) {
            if block.gains_from_division() {
                lags.push((first(id), last(id), block.entry_count().div_ceil(largest_parts[id]) as u32 - 1));
            } else {
                lags.extend([(first(id), last(id), 0), (last(id), first(id), 0)]);
            }
            let kinds = dependence.find_dependents(id);
            for &later in listed {
                let lag = kinds.iter().filter(|kind| kind.blocks.contains(later as usize)).map(|kind| kind.lag).max();
                let lag = lag.ok_or_else(|| format!("block {later} does not depend on block {}", id.index()))?;
                lags.push((last(id), first(BlockId::from_raw(later)), lag));
            }
        }
        lags.extend(program.lags.iter().map(|&(from, to, lag)| (last(from), first(to), lag)));
        for &[a, b] in program.groups.iter().flat_map(|group| group.members.array_windows()) {
            lags.extend([(first(a), first(b), 0), (first(b), first(a), 0)]);
        }

        let graph = DiGraph::<(), ()>::from_edges(lags.iter().map(|&(from, to, _)| (from as u32, to as u32)));
        let (cycles, mut nodes) = (kosaraju_scc(&graph), vec![0; graph.node_count()]);
        for (node, members) in cycles.iter().rev().enumerate() {
            members.iter().for_each(|member| nodes[member.index()] = node);
        }
        let users =
            |resource| program.blocks.indices().filter(|&id| program.blocks[id].get_demand(resource, 1) > 0).collect();
        let ends = program.blocks.indices().map(|id| [nodes[first(id)], nodes[last(id)]]).collect();
        let lags = lags.into_iter().map(|(from, to, lag)| (nodes[from], nodes[to], lag)).collect();
        let users = (0..chip.resources.len()).map(users).collect();
        Ok(Self { problem, paths, node_count: cycles.len(), ends, largest_parts, lags, users })
    }

    pub fn to_block_id(&self, number: u32) -> CheckResult<BlockId> {
        let exists = (number as usize) < self.ends.len();
        exists.then(|| BlockId::from_raw(number)).ok_or_else(|| format!("there is no block {number}"))
    }

    pub fn to_resource(&self, number: u32) -> CheckResult<usize> {
        let exists = (number as usize) < self.users.len();
        exists.then_some(number as usize).ok_or_else(|| format!("there is no resource {number}"))
    }

    pub fn get_block(&self, id: BlockId) -> &IndexedBlock {
        &self.problem.program.blocks[id]
    }

    pub fn get_first_node(&self, id: BlockId) -> LagNode {
        self.ends[id][0]
    }

    pub fn is_undivided(&self, id: BlockId) -> bool {
        self.ends[id][0] == self.ends[id][1]
    }

    /// Returns the minimum demand of block `id` for `resource` in its first stage.
    pub fn get_first_demand(&self, id: BlockId, resource: usize) -> u64 {
        self.get_block(id)
            .get_demand(resource, if self.is_undivided(id) { self.get_block(id).entry_count() } else { 1 })
    }

    /// The groups' own demands, each with its node.
    pub fn list_group_demands(&self, resource: usize) -> impl Iterator<Item = (LagNode, u64)> {
        let groups = self.problem.program.groups.iter().filter(move |group| group.demand[resource] > 0);
        groups.map(move |group| (self.get_first_node(group.members[0]), group.demand[resource].into()))
    }

    /// The first demands of `users` and the demands of all groups, added up by node.
    pub fn sum_demands(&self, resource: usize, users: impl Iterator<Item = BlockId>) -> BTreeMap<LagNode, u64> {
        let mut sums = BTreeMap::<LagNode, u64>::new();
        let of_users = users.map(|id| (self.get_first_node(id), self.get_first_demand(id, resource)));
        for (node, demand) in of_users.chain(self.list_group_demands(resource)) {
            sums.entry(node).and_modify(|sum| *sum = sum.saturating_add(demand)).or_insert(demand);
        }
        sums
    }

    /// Whether every load of a resource is a multiple of `factor`.
    pub fn divides_loads(&self, resource: usize, factor: u64) -> bool {
        let (undivided, tables): (Vec<_>, Vec<_>) = self.users[resource].iter().partition(|&&id| self.is_undivided(id));
        let mut amounts: Vec<u64> = if self.problem.chip.resources[resource].shared {
            let of_groups = self.list_group_demands(resource).map(|(_, demand)| demand);
            undivided.into_iter().map(|id| self.get_first_demand(id, resource)).chain(of_groups).collect()
        } else {
            self.sum_demands(resource, undivided.into_iter()).into_values().collect()
        };
        for table in tables.into_iter().map(|id| self.get_block(id)) {
            let of_rows =
                table.get_memory(resource).map(|row| if row.partial_rows.is_empty() { row.amount } else { 1 });
            amounts.extend(of_rows.chain([table.demand[resource]]).map(u64::from));
        }
        factor > 0 && amounts.iter().all(|amount| amount % factor == 0)
    }
}

/// Returns a stage count within which the problem has a placement, if it has any.
///
/// Past the folds and pins, pairs of empty stages can be put in, and taken out where no lag needs them. So a table
/// needs no more parts there than its first and those that fill odd stages of their own, and each stage there has
/// a part, comes right before one that has, or is spanned by a lag.
pub(crate) fn compute_sufficient_stages(Problem { program, chip, .. }: &Problem) -> u32 {
    let pins = program.blocks.iter().map(|block| block.earliest.max(block.latest.unwrap_or(0)) + 1);
    let later_parts =
        |block: &IndexedBlock| if block.gains_from_division() { block.count_min_parts(chip) as u32 } else { 0 };
    let parts: u32 = program.blocks.iter().map(|block| 1 + later_parts(block)).sum();
    let longest_lags =
        program.lags.iter().map(|&(from, _, lag)| (from, lag.saturating_sub(1))).into_grouping_map().max();
    pins.fold(2 * chip.fold_offset(), u32::max) + 2 * parts + longest_lags.values().sum::<u32>()
}
