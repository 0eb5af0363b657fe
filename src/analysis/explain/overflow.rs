//! Finds the resources that make a build need more stages than its chip has.

use std::cmp::Reverse;
use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::analysis::tuning::LARGEST_USER_COUNT;
use crate::analysis::{Change, apply_changes, format_names, format_stages};
use crate::model::{Problem, Result};
use crate::solver::{RunOptions, SolveSummary, Status, solve};

/// How the compiler's placement overflows the chip.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Overflow {
    /// The number of stages of the chip.
    pub chip_stages: u32,
    /// The number of additional stages that the compiler used.
    pub stages_over: u32,
    /// The blocks in those additional stages.
    pub beyond_chip: Vec<String>,
    /// The result with no limit on any resource.
    pub without_limits: SolveSummary,
    /// The resources whose limit alone is proven to need more stages than both `without_limits` and the chip.
    pub shortages: Vec<Shortage>,
}

/// A resource that the chip has too little of.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shortage {
    /// The name of the resource.
    pub resource: String,
    /// The total demand of all tables.
    pub needed: u64,
    /// The total capacity of all stages of the chip.
    pub available: u64,
    /// The result with no limit on any other resource.
    pub alone: SolveSummary,
    /// The tables with the largest demands, each summed over its parts.
    pub largest_users: IndexMap<String, u64>,
}

impl Overflow {
    /// `None` unless the problem is a build that its compiler could not fit into the chip.
    pub fn of(problem: &Problem, options: &RunOptions) -> Result<Option<Self>> {
        let (Some(placement), Some(chip_stages)) = (problem.compiler_placement(), problem.chip.stages) else {
            return Ok(None);
        };
        if placement.stage_count() <= chip_stages {
            return Ok(None);
        }
        let resources = &problem.chip.resources;
        let solve_with_only = |kept: Option<usize>| {
            let others = (0..resources.len())
                .filter(|&resource| Some(resource) != kept)
                .map(|resource| Change::DropResource { resource });
            let options = options.take_time_fraction(1, 2).to_solve_options();
            solve(&apply_changes(problem, &others.collect_vec()), &options).map(|outcome| outcome.summary())
        };
        let (without_limits, mut shortages) = (solve_with_only(None)?, Vec::new());
        for (index, (name, limits)) in resources.iter().enumerate() {
            let users = sum_usage_by_name(problem, index);
            let (needed, available) = (users.values().sum(), u64::from(limits.per_stage) * u64::from(chip_stages));
            if needed <= limits.per_stage.into() {
                continue;
            }
            let alone = solve_with_only(Some(index))?;
            if (needed > available && !limits.shared)
                || alone.fits(without_limits.stages.max(Some(chip_stages))) == Some(false)
            {
                let largest_users =
                    users.into_iter().sorted_by_key(|user| Reverse(user.1)).take(LARGEST_USER_COUNT).collect();
                shortages.push(Shortage { resource: name.clone(), needed, available, alone, largest_users });
            }
        }
        shortages.sort_by_key(|shortage| Reverse(shortage.alone.lower_bound));
        let beyond = placement.iter().filter(|&(_, stage)| stage >= chip_stages).sorted_by_key(|&(_, stage)| stage);
        let beyond_chip = beyond.map(|(block, _)| block.into()).collect();
        let stages_over = placement.stage_count() - chip_stages;
        Ok(Some(Self { chip_stages, stages_over, beyond_chip, without_limits, shortages }))
    }
}

/// Returns the total usage of `resource` by each table and each group.
fn sum_usage_by_name(problem: &Problem, resource: usize) -> IndexMap<String, u64> {
    let block_usages = problem.program.blocks.iter().map(|block| {
        (block.compiled.as_ref().map_or(&block.name, |it| &it.table), block.get_demand(resource, block.entry_count()))
    });
    let group_usages = problem.program.groups.iter().map(|group| (&group.name, group.demand[resource].into()));
    let mut users = IndexMap::new();
    for (name, amount) in block_usages.chain(group_usages).filter(|user| user.1 > 0) {
        *users.entry(name.clone()).or_default() += amount;
    }
    users
}

fn format_stage_need(summary: SolveSummary) -> String {
    let at_least = if summary.status == Status::Optimal { "" } else { "at least " };
    summary
        .lower_bound
        .map_or("more than any number of stages".into(), |bound| format!("{at_least}{}", format_stages(bound)))
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { chip_stages, stages_over, .. } = self;
        write!(f, "the compiler's placement overflows the chip's {chip_stages} stages by {stages_over}:")?;
        for Shortage { resource, needed, available, alone, largest_users } in &self.shortages {
            let excess = match needed.checked_sub(*available).filter(|&excess| excess > 0) {
                Some(excess) => format!("so at least {excess} must go"),
                None => "but not where they need it".into(),
            };
            write!(f, "\n  {resource}: the tables take {needed} and the chip has {available}, {excess}")?;
            let users = largest_users.iter().map(|(table, amount)| format!("{table} ({amount})")).format(", ");
            let need = format_stage_need(*alone);
            write!(f, "; with this limit alone they need {need}\n    most of it goes to {users}")?;
        }
        write!(f, "\n  with no limit on any resource, the tables need {}", format_stage_need(self.without_limits))?;
        write!(f, "\n  past the chip's end lie {}", format_names(&self.beyond_chip))
    }
}
