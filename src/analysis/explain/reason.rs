//! Why a problem does not fit: a chain of dependencies, or a core of blocks and rules.

use std::time::Instant;

use itertools::Itertools;
use serde::Serialize;

use super::{Core, Pin};
use crate::analysis::{PreparedProblem, Query};
use crate::model::{BlockId, Chains, Dependency, Point, Problem, Result};
use crate::solver::{Method, Obstacle};

/// Why there is no placement within some number of stages.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a result has one")]
pub enum Reason {
    /// Dependencies alone push a block too far.
    Chain(Chain),
    /// Some blocks cannot fit under some rules.
    Core(Core),
    /// The problem is infeasible in any number of stages.
    #[serde(untagged)]
    Obstacle(Obstacle),
}

impl Reason {
    /// Returns the method that proved the reason.
    pub fn get_method(&self) -> Option<Method> {
        match self {
            Self::Chain(_) => Some(Method::Chains),
            Self::Core(core) => core.proved_by,
            Self::Obstacle(_) => Some(Method::Obstacle),
        }
    }
}

/// A chain of dependencies.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Chain {
    /// The first block of the chain.
    pub first: String,
    /// The earliest stage of that block.
    pub first_stage: u32,
    /// The dependencies in order. Each delays the next block by its lag.
    pub links: Vec<Dependency>,
    /// For each link from a table's first part to its last, in order, the sizes that explain its lag.
    pub tables: Vec<LongTable>,
    /// The pins of the first and last block that the reason needs.
    pub pins: Vec<Pin>,
}

/// A table that does not fit in one stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LongTable {
    /// The name of the table.
    pub table: String,
    /// Its entry count.
    pub entries: u64,
    /// The maximum number of its entries in an empty stage.
    pub entries_per_stage: u64,
    /// The resources that limit `entries_per_stage`.
    pub resources: Vec<String>,
}

impl LongTable {
    fn new(problem: &Problem, id: BlockId) -> Self {
        let (table, limits) = (&problem.program.blocks[id], &problem.chip.resources);
        let get_capacity = |resource: usize| u64::from(limits[resource].per_stage);
        let entries_per_stage = table.entries_per_stage(&problem.chip);
        let exhausted = (0..limits.len())
            .filter(|&resource| table.get_demand(resource, entries_per_stage + 1) > get_capacity(resource));
        let resources = exhausted.map(|resource| problem.chip.resource_name(resource).into()).collect();
        Self { table: table.name.clone(), entries: table.entry_count(), entries_per_stage, resources }
    }
}

impl Chain {
    pub(crate) fn ending_at(problem: &Problem, chains: &Chains, last: Point) -> Self {
        let mut blocks = chains.trace_back(last).collect_vec();
        blocks.reverse();
        let long_tables = blocks.iter().tuple_windows().filter(|(a, b)| a == b);
        let first = problem.program.blocks[blocks[0]].name.clone();
        let first_stage = chains.get_stage(blocks[0]).unwrap_or(0);
        let links = chains.order.list_dependencies(&problem.dependencies(), &blocks);
        let tables = long_tables.map(|(&id, _)| LongTable::new(problem, id)).collect();
        Self { first, first_stage, links, tables, pins: Vec::new() }
    }
}

/// Explains `query`, which must be proven infeasible. Returns `None` on timeout in a large problem.
pub(crate) fn find_reason(query: &Query) -> Result<Option<Reason>> {
    let (started, stop) = (Instant::now(), &query.options.stop);
    let prepared = match query.prepare_problem()? {
        Some(Ok(prepared)) => prepared,
        Some(Err(obstacle)) => return Ok(Some(Reason::Obstacle(obstacle))),
        None => return Ok(None),
    };
    if let Some(chain) = find_overlong_chain(query, &prepared) {
        return Ok(Some(Reason::Chain(chain)));
    }
    // Reserve time for two uninterruptible setups: one may have just begun when minimization ends, and the core needs
    // one.
    let stop = stop.part(stop.remaining().saturating_sub(2 * started.elapsed()));
    Core::compute(query.with_stop(stop), prepared).map(|core| Some(Reason::Core(core)))
}

/// Returns an obstacle or a chain, which need no solver call, if one explains `query`.
pub(crate) fn find_structural_reason(query: &Query) -> Result<Option<Reason>> {
    Ok(match PreparedProblem::new(query.build_problem(&[]))? {
        Ok(prepared) => find_overlong_chain(query, &prepared).map(Reason::Chain),
        Err(obstacle) => Some(Reason::Obstacle(obstacle)),
    })
}

fn find_overlong_chain(query: &Query, prepared: &PreparedProblem) -> Option<Chain> {
    let PreparedProblem { modified_problem, order, .. } = prepared;
    let blocks = &modified_problem.program.blocks;
    // A pin is listed only if the chain would not be too long without it.
    for starts_at_pins in [false, true] {
        let chains = order.find_chains(|block| Some(if starts_at_pins { blocks[block].earliest } else { 0 }));
        let beyond_last_stage = chains
            .find_last_point()
            .filter(|&last| query.max_stages.is_some() && chains.get_point_stage(last) >= query.max_stages);
        let find_beyond_pin = || {
            blocks
                .indices()
                .find(|&block| blocks[block].latest.is_some() && chains.get_stage(block) > blocks[block].latest)
        };
        if let Some(last) = beyond_last_stage.or_else(|| find_beyond_pin().map(|block| order.first_point(block))) {
            let chain = Chain::ending_at(modified_problem, &chains, last);
            let original = &query.problem.program.blocks;
            let (first, last) = (chains.trace_back(last).last(), chains.trace_back(last).next());
            let first = first.filter(|&first| chain.first_stage > 0 && original[first].earliest == chain.first_stage);
            let last = last.filter(|&last| beyond_last_stage.is_none() && original[last].latest == blocks[last].latest);
            let pinned = first.into_iter().chain(last).dedup();
            let pins = pinned.filter_map(|block| Pin::from_block(query.problem, block)).collect();
            return Some(Chain { pins, ..chain });
        }
    }
    None
}
