//! Infeasible cores: small sets of demands and rules that alone do not fit.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::Pin;
use crate::analysis::tuning::MAX_LINKING_STEPS;
use crate::analysis::{
    Change, Limit, PreparedProblem, Query, filter_blocks, get_sized_entries, has_needs, list_parts,
    list_undivided_needs, name_amounts,
};
use crate::model::{Apart, BlockId, Dependency, Error, IndexedGroup, Nest, Order, Problem, Result, Source};
use crate::solver::Method;

/// Blocks that do not fit under these rules, even with every other block and rule removed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Core {
    /// The number of stages that is infeasible; `None` is any number.
    pub stages: Option<u32>,
    /// The blocks whose demands are in the core, and those of `apart` and `nests`.
    pub blocks: Vec<CoreBlock>,
    /// The limits in the core, by resource.
    pub limits: IndexMap<String, CoreLimits>,
    /// The chip's fold offset, if the core has a fold limit.
    pub fold_offset: Option<u32>,
    /// The pins in the core.
    pub pins: Vec<Pin>,
    /// The same-stage groups in the core.
    pub groups: Vec<String>,
    /// The pairs that must be in different stages, each with one of its causes.
    pub apart: Vec<Apart>,
    /// The nests, each with only those blocks and outsiders that are in the core.
    pub nests: Vec<Nest>,
    /// The needed explicit dependencies with a recorded cause, as all those of a build have. Dependencies without a
    /// recorded cause always apply.
    pub dependencies: Vec<Dependency>,
    /// The groups whose own demands are in the core.
    pub group_demands: Vec<CoreGroup>,
    /// The tables whose indivisibility is in the core.
    pub whole_tables: Vec<String>,
    /// Further blocks, which are needed only because dependency chains run through them.
    pub linking_blocks: Vec<String>,
    /// Whether removing any one listed demand or rule is proven to make the core feasible.
    pub minimal: bool,
    /// Whether the deadline interrupted the minimization.
    pub out_of_time: bool,
    /// The method that proved the core infeasible, if it was recorded.
    pub proved_by: Option<Method>,
}

/// The limits of one resource that are in a core.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct CoreLimits {
    pub per_stage: Option<u32>,
    pub per_fold: Option<u32>,
    pub max_even_stages: Option<u32>,
    pub shared: bool,
}

/// A block of a core.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CoreBlock {
    /// The name of the block.
    pub name: String,
    /// Its demand for the core's resources, memory included. A divided table may need more.
    pub demand: IndexMap<String, u64>,
    /// Its entry count, if their memory is in the core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<u64>,
    /// The earliest stage that dependencies and pins allow.
    pub earliest: u32,
    /// The latest such stage for the block or its last part, if it is bounded.
    pub latest: Option<u32>,
    /// Its source location.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

/// A group's own demand in a core.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CoreGroup {
    /// The name of the group.
    pub name: String,
    /// The block in whose first stage the demand lies.
    pub block: String,
    /// Its demand for the core's resources.
    pub demand: IndexMap<String, u32>,
}

impl Core {
    /// `query` must be proven infeasible, and `prepared` must be its problem.
    pub(crate) fn compute(mut query: Query, mut prepared: PreparedProblem) -> Result<Self> {
        let (problem, initial_count) = (query.problem, query.applied_relaxations.len());
        let mut is_minimal = minimize_core(&mut query, &prepared)?;
        if query.applied_relaxations.len() > initial_count {
            match query.prepare_problem()? {
                // A relaxation causes no obstacle.
                Some(minimized) => prepared = minimized.map_err(Error::new)?,
                None => {
                    (query.applied_relaxations, is_minimal) = (query.applied_relaxations[..initial_count].into(), false)
                }
            }
        }
        let PreparedProblem { modified_problem: relaxed, order, windows } = &prepared;
        let program = &relaxed.program;
        let (blocks, groups) = (&program.blocks, &program.groups);
        let apart = program.apart.iter().dedup_by(|a, b| a.between == b.between).collect_vec();
        let nests = program.list_binding_nests().map(|(_, nest)| nest);
        let nested = nests.clone().flat_map(|nest| nest.blocks.iter().chain(&nest.outsiders).chain([&nest.branch]));
        let separated = apart.iter().flat_map(|pair| &pair.between).chain(nested);
        let separated = separated.flat_map(|&first| list_parts(program, first));
        let users: BTreeSet<BlockId> = filter_blocks(relaxed, has_needs).chain(separated).collect();
        let describe_block = |&id: &BlockId| {
            let block = &blocks[id];

            let demand = name_amounts(problem, list_undivided_needs(block)).collect();
            let entries = get_sized_entries(block).map(|entries| entries.count);
            let earliest = windows.get_earliest_stage(id);
            let latest = windows.get_latest_stage(id, query.max_stages);
            CoreBlock { name: block.name.clone(), demand, entries, earliest, latest, source: block.source.clone() }
        };
        let has_demand = |group: &&IndexedGroup| group.demand.iter().any(|&amount| amount > 0);
        let describe_group = |group: &IndexedGroup| {
            let demand = name_amounts(problem, group.demand.iter().copied()).collect();
            CoreGroup { name: group.name.clone(), block: blocks[group.members[0]].name.clone(), demand }
        };
        let kept_groups = groups.iter().filter(|group| group.members.len() > 1);
        let grouped = kept_groups.clone().chain(groups.iter().filter(has_demand)).flat_map(|group| &group.members);
        let pinned = filter_blocks(relaxed, |block| block.is_pinned()).collect_vec();
        let linked = list_linked_blocks(order, &users.iter().chain(&pinned).chain(grouped).copied().collect());
        // The query's `assumed_range` can still restrict such a block, but that is not a pin of the user's.
        let get_unpinned = |change: &Change| if let Change::RemovePin { block } = *change { Some(block) } else { None };
        let unpinned: HashSet<BlockId> = query.applied_relaxations.iter().filter_map(get_unpinned).collect();
        let pins = pinned.iter().filter(|id| !unpinned.contains(id)).filter_map(|&id| Pin::from_block(problem, id));
        let indivisible = blocks.iter().filter(|block| get_sized_entries(block).is_some_and(|entries| entries.whole));
        let limits = list_binding_limits(relaxed);
        let caused = program.lags.iter().filter(|lag| program.lag_causes.contains_key(lag));
        let (caused, dependencies) =
            (caused.sorted_by_key(|lag| windows.get_earliest_stage(lag.0)), relaxed.dependencies());
        Ok(Self {
            stages: query.max_stages,
            blocks: users.iter().map(describe_block).sorted_by_key(|block| (block.earliest, block.latest)).collect(),
            fold_offset: limits.values().any(|limits| limits.per_fold.is_some()).then(|| problem.chip.fold_offset()),
            limits,
            pins: pins.collect(),
            groups: kept_groups.map(|group| group.name.clone()).collect(),
            apart: apart.iter().map(|pair| pair.to_named(program)).collect(),
            nests: nests.map(|nest| nest.to_named(program)).collect(),
            dependencies: caused.map(|lag| dependencies.get_explicit(lag)).collect(),
            group_demands: groups.iter().filter(has_demand).map(describe_group).collect(),
            whole_tables: indivisible.map(|table| table.name.clone()).collect(),
            linking_blocks: linked.difference(&users).map(|&id| blocks[id].name.clone()).collect(),
            // A limit that could only be raised, not dropped, may or may not be needed.
            minimal: is_minimal
                && !query
                    .applied_relaxations
                    .iter()
                    .any(|change| matches!(change, Change::RaiseLimit { to: Some(_), .. })),
            out_of_time: !is_minimal && query.options.stop.is_due(),
            proved_by: query.methods.get(),
        })
    }
}

/// Applies every relaxation that leaves `query` infeasible. Returns whether the remaining rules are proven needed.
fn minimize_core(query: &mut Query, prepared: &PreparedProblem) -> Result<bool> {
    let problem = query.problem;
    let (pins, groups) = (Change::list_pins(problem), Change::list_groups(problem, |_| true));
    let others = [Change::list_indivisible_tables, Change::list_apart, Change::list_nests].map(|list| list(problem));
    let (_, mut minimal) = query.minimize_conflict([pins, groups, others.concat()].concat())?;
    query.minimize_conflict(Change::list_resources(problem))?;
    minimal &= query.minimize_conflict(Change::list_limits(&query.build_problem(&[])))?.1;
    minimal &=
        query.minimize_conflict(sort_by_density(Change::list_demands(&query.build_problem(&[])), query, prepared))?.1;
    // These come last, since keeping a few more of them often avoids many demands, and a packing that is slow to
    // refute.
    minimal &= query.minimize_conflict(Change::list_nested_blocks(&query.build_problem(&[])))?.1;
    minimal &= query.minimize_conflict(Change::list_caused_lags(problem))?.1;
    Ok(minimal)
}

/// Each batch of removable demands needs a refutation, which is far slower than finding a placement. Small blocks with
/// wide windows are usually removable, so sorting by density puts them in the same batches.
fn sort_by_density(demands: Vec<Change>, query: &Query, prepared: &PreparedProblem) -> Vec<Change> {
    let relaxed = query.build_problem(&[]);
    let get_density = |change: &Change| {
        let Change::EmptyTable { table: id } = *change else { return f64::MAX };

        let needs = list_undivided_needs(&relaxed.program.blocks[id]).zip(relaxed.chip.resources.values());
        let utilization =
            needs.map(|(need, limits)| need as f64 / f64::from(limits.per_stage.max(1))).fold(0.0, f64::max);
        utilization / f64::from(prepared.windows.get_width(id, query.max_stages))
    };
    demands.into_iter().sorted_by(|a, b| get_density(a).total_cmp(&get_density(b))).collect()
}

fn list_binding_limits(problem: &Problem) -> IndexMap<String, CoreLimits> {
    let mut kept = IndexMap::new();
    for (resource, (name, limits)) in problem.chip.resources.iter().enumerate() {
        let get_binding_value = |limit: Limit| {
            limit
                .get_value(problem, resource)
                .filter(|&value| u64::from(value) < limit.get_max_usage(&problem.program, resource))
        };
        let values @ [per_stage, per_fold, max_even_stages] =
            [Limit::PerStage, Limit::PerFold, Limit::MaxEvenStages].map(get_binding_value);
        if values != [None; 3] {
            kept.insert(name.clone(), CoreLimits { per_stage, per_fold, max_even_stages, shared: limits.shared });
        }
    }
    kept
}

/// Returns `core_blocks`, and the blocks on the longest chains to, between and from them.
fn list_linked_blocks(order: &Order, core_blocks: &BTreeSet<BlockId>) -> BTreeSet<BlockId> {
    if core_blocks.len() * order.list_block_arcs().count() > MAX_LINKING_STEPS {
        return (0..order.block_count()).map(BlockId::new).collect();
    }
    let mut linked = core_blocks.clone();
    for start in core_blocks.iter().copied().map(Some).chain([None]) {
        let chains = order.find_chains(|block| start.is_none_or(|start| start == block).then_some(0));
        for last in core_blocks.iter().map(|&block| order.first_point(block)).chain(start.and(chains.find_last_point()))
        {
            let end = chains.trace_back(last).next();
            // The walk ends at another core block, whose own chain covers the earlier part.
            linked.extend(
                chains.trace_back(last).take_while(|block| Some(*block) == end || !core_blocks.contains(block)),
            );
        }
    }
    linked
}
