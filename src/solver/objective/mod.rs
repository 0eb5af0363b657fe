//! Minimises latency or power: combinatorial bounds, the exact search or the stage solver, and then HiGHS.

mod compaction;
mod fewest_parts;
mod group_clauses;
mod outcome;
mod search;
mod time_slots;
mod totalizer;

use compaction::SlotCompactor;
pub use outcome::{ObjectiveOutcome, ObjectiveSummary};
use search::ObjectiveSearch;
use totalizer::EncodedSum;

use super::formulation::{CostModel, CostTerms};
use super::{Instance, Method, Options, solve, tighten};
use crate::checker::placement::verify;
use crate::model::{Objective, Problem, Result};

/// Finds a placement that minimises `objective` within the chip's stages and `options.max_stages`, and proves it. When
/// `options.stop` is due it returns the best placement and bound so far. Fails if the chip has no costs for `objective`.
///
/// For a Tofino build, the bound holds for every compile within those stages.
pub fn minimize(problem: &Problem, objective: Objective, options: &Options) -> Result<ObjectiveOutcome> {
    if objective == Objective::Stages {
        return solve(problem, options)
            .map(|outcome| ObjectiveOutcome { objective: ObjectiveSummary::from_stages(&outcome), outcome });
    }
    problem.check_costs(objective)?;
    let max_stages = problem.get_stage_limit(objective, options.max_stages)?;
    let outcome = solve(problem, &Options { max_stages: Some(max_stages), ..options.clone() })?;
    let Some((first, _)) = outcome.within(Some(max_stages)) else {
        return Ok(ObjectiveOutcome { objective: ObjectiveSummary::without_placement(&outcome, objective), outcome });
    };
    let order = problem.compute_order()?;
    let mut instance = Instance::new(problem, &order).expect("a problem with a placement has no obstacle");
    tighten(&mut instance, &options.stop);
    let model = CostModel::new(problem, &order, &instance, objective, max_stages)?.expect("it is not the stage count");
    let mut search = ObjectiveSearch::new(problem, objective, (&order, &instance), options, max_stages, first.clone())?;
    search.raise_bound(
        *model.range.start(),
        if objective == Objective::Power { Method::Counting } else { Method::Chains },
    );
    match &model.terms {
        CostTerms::StartTimes(times) => time_slots::improve_latency(&mut search, times)?,
        CostTerms::Power(power) => fewest_parts::improve_power(&mut search, power)?,
        CostTerms::Groups(pipelines) => {
            let start = options.start.filter(|start| verify(problem, start).valid);
            group_clauses::improve_latency(&mut search, pipelines, start)?
        }
    }
    search.run_highs(&model, outcome.lower_bound.unwrap_or(0))?;
    search.finish(outcome)
}
