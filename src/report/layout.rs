//! A placement as the verifier sees it, arranged by stage.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::faults::Faults;
use super::program::compute_part_demand;
use crate::checker::placement::{Verdict, Violation, get_parts, list_folded_loads, list_used_even_stages};
use crate::model::{Part, Placement, Problem};
use crate::solver::Outcome;

#[derive(Clone, Debug, Serialize)]
pub(super) struct PlacementLayout {
    valid: bool,
    /// Whether its only violation is that it is longer than the chip.
    only_too_long: bool,
    pub stages: u32,
    /// Stages above the lower bound. A placement that breaks a rule has none, unless it is merely too long.
    pub gap: Option<u32>,
    /// The stages that hold a block: there can be a million others.
    pub rows: Vec<Row>,
    /// The folded pairs with such a stage.
    folds: Vec<FoldLoads>,
    even_stages: Vec<EvenStages>,
    /// The tables that do not have all their entries in one stage.
    pub parts: IndexMap<String, Vec<PlacedPart>>,
    #[serde(flatten)]
    faults: Faults,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Row {
    pub stage: u32,
    /// A divided table is in the row of each of its parts.
    pub blocks: Vec<String>,
    /// The indices of the groups that have a demand and are charged for it here.
    groups: Vec<usize>,
    pub loads: Vec<Gauge>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct PlacedPart {
    #[serde(flatten)]
    pub part: Part,
    demand: Vec<u64>,
}

#[derive(Clone, Debug, Serialize)]
struct FoldLoads {
    stages: [u32; 2],
    /// `None` for a resource without a fold limit.
    loads: Vec<Option<Gauge>>,
}

#[derive(Clone, Debug, Serialize)]
struct EvenStages {
    resource: String,
    stages: Vec<u32>,
    #[serde(flatten)]
    gauge: Gauge,
}

/// How much of a limit is used, and whether the verifier reports it as exceeded.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Gauge {
    pub used: u64,
    pub limit: u32,
    pub over: bool,
}

/// Where a resource's limit applies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LimitScope {
    Stage(u32),
    Fold([u32; 2]),
    EvenStages,
}

impl PlacementLayout {
    pub fn new(problem: &Problem, placement: &Placement, verdict: &Verdict, outcome: &Outcome) -> Self {
        let exceeded: HashSet<_> = verdict.violations.iter().filter_map(get_exceeded_limit).collect();
        let gauge = |resource, scope, used, limit| Gauge { used, limit, over: exceeded.contains(&(resource, scope)) };

        let mut rows = create_rows(problem, placement);
        let (mut folds, mut even_stages) = (BTreeMap::new(), Vec::new());
        for (name, limits) in &problem.chip.resources {
            let (name, loads) = (name.as_str(), &verdict.loads[name]);
            for (&stage, row) in &mut rows {
                row.loads.push(gauge(name, LimitScope::Stage(stage), loads[stage as usize], limits.per_stage));
            }
            for (stages, load) in list_folded_loads(loads, problem.chip.fold_offset()) {
                if stages.iter().any(|stage| rows.contains_key(stage)) {
                    let pair = folds.entry(stages).or_insert(FoldLoads { stages, loads: Vec::new() });
                    pair.loads.push(limits.per_fold.map(|limit| gauge(name, LimitScope::Fold(stages), load, limit)));
                }
            }
            if let Some(limit) = limits.max_even_stages {
                let stages = list_used_even_stages(loads);
                let gauge = gauge(name, LimitScope::EvenStages, stages.len() as u64, limit);
                even_stages.push(EvenStages { resource: name.into(), stages, gauge });
            }
        }

        let gap = outcome.summary().gap(placement).filter(|_| verdict.first_fault().is_none());
        let displacement = |block: &str| {
            let best_stage = outcome.placement.as_ref().and_then(|best| best.stage_of(block));
            best_stage.zip(placement.stage_of(block)).map_or(0, |(best_stage, given)| best_stage.abs_diff(given))
        };
        let folds = folds.into_values().filter(|pair| pair.loads.iter().any(Option::is_some)).collect();
        let (rows, parts) = (rows.into_values().collect(), list_divided_tables(problem, placement));
        let faults = Faults::new(verdict, displacement);
        let only_too_long = !verdict.valid && verdict.first_fault().is_none();
        Self {
            valid: verdict.valid,
            only_too_long,
            stages: verdict.stages,
            gap,
            rows,
            folds,
            even_stages,
            parts,
            faults,
        }
    }
}

/// Returns the rows with their `loads` empty.
fn create_rows(problem: &Problem, placement: &Placement) -> BTreeMap<u32, Row> {
    let (program, mut rows) = (&problem.program, BTreeMap::new());
    for block in &program.blocks {
        for Part { stage, .. } in get_parts(block, placement) {
            rows.entry(stage).or_insert(Row { stage, ..Row::default() }).blocks.push(block.name.clone());
        }
    }
    for (index, group) in program.groups.iter().enumerate() {
        let first = group.members.iter().find_map(|&id| get_parts(&program.blocks[id], placement).first().copied());
        if let Some(first) = first.filter(|_| group.demand.iter().any(|&amount| amount > 0)) {
            rows.entry(first.stage).and_modify(|row| row.groups.push(index));
        }
    }
    rows
}

fn list_divided_tables(problem: &Problem, placement: &Placement) -> IndexMap<String, Vec<PlacedPart>> {
    let tables = problem.program.blocks.iter().map(|block| (block, get_parts(block, placement)));
    let divided =
        tables.filter(|(block, parts)| parts.len() > 1 || parts.iter().any(|part| part.entries != block.entry_count()));
    let placed = |block, part: Part| PlacedPart { part, demand: compute_part_demand(block, part.entries) };
    divided
        .map(|(block, parts)| (block.name.clone(), parts.into_iter().map(|part| placed(block, part)).collect()))
        .collect()
}

fn get_exceeded_limit(violation: &Violation) -> Option<(&str, LimitScope)> {
    match violation {
        Violation::PerStage { resource, stage, .. } => Some((resource, LimitScope::Stage(*stage))),
        Violation::PerFold { resource, stages, .. } => Some((resource, LimitScope::Fold(*stages))),
        Violation::EvenStages { resource, .. } => Some((resource, LimitScope::EvenStages)),
        _ => None,
    }
}
