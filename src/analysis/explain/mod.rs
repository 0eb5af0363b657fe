//! Explains a result: its lower bound, a block's range, conflicting pins, and the cost of a compiler's choices.

pub mod block_range;
pub mod compiler_choices;
pub mod core;
mod core_summary;
pub mod overflow;
pub mod pin;
pub mod proof_files;
pub mod reason;
pub mod steps;
mod text;
pub mod without_obstacles;

use serde::Serialize;

use super::{CORE_MINIMIZATION_TIMEOUT, Change, Query};
use crate::model::{Problem, Result};
use crate::solver::{Outcome, RunOptions, SolveSummary};
use core::{Core, CoreBlock, CoreGroup};
use pin::Pin;
use reason::{Chain, LongTable, Reason, find_reason, find_structural_reason};
use steps::{Step, StepTable};

/// Why a problem needs the stages that it does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The result explained.
    #[serde(flatten)]
    pub summary: SolveSummary,
    /// The lower bound in steps. [`explain`] leaves it empty, since [`explain_steps`](steps::explain_steps) needs a time
    /// limit of its own.
    pub steps: Vec<Step>,
    /// Why one stage fewer, or any number, is infeasible. `None` for a bound of at most 1, which needs no reason, or on
    /// timeout in a large problem.
    pub reason: Option<Reason>,
}

/// Explains the lower bound of `outcome`, which must belong to `problem`. If the bound exceeds `max_stages`, it
/// explains why that number is infeasible instead. A core is minimized until `options.stop`.
pub fn explain(
    problem: &Problem,
    outcome: &Outcome,
    max_stages: Option<u32>,
    options: &RunOptions,
) -> Result<Explanation> {
    outcome.check_is_of(problem)?;
    let bound = outcome.lower_bound.map(|bound| bound.min(max_stages.unwrap_or(bound).saturating_add(1)));
    let explain_bound = || find_reason(&Query::below_bound(problem, bound, options).refuted_by(outcome.proved_by));
    let is_requested = max_stages.is_some_and(|max_stages| bound > Some(max_stages));
    let reason = (is_requested || needs_reason(bound)).then(explain_bound).transpose()?.flatten();
    Ok(Explanation { summary: outcome.summary(), steps: Vec::new(), reason })
}

fn needs_reason(lower_bound: Option<u32>) -> bool {
    lower_bound.is_none_or(|bound| bound > 1)
}

/// Pins that cannot all hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PinConflict {
    /// Pins that are infeasible together with all rules other than pins.
    pub pins: Vec<Pin>,
    /// Whether removing any one of `pins` is proven to allow a placement.
    pub minimal: bool,
    /// Why they conflict. `None` on timeout in a large problem.
    pub reason: Option<Reason>,
}

/// Finds a minimal set of conflicting pins. `problem` must be proven to have no placement.
pub fn conflicting_pins(problem: &Problem, options: &RunOptions) -> Result<PinConflict> {
    let mut query = Query::below_bound(problem, None, options);
    let (needed, minimal) = query.minimize_conflict(Change::list_pins(problem))?;
    let reason = find_reason(&query.with_stop(options.stop.part(CORE_MINIMIZATION_TIMEOUT)))?;
    let pins = needed.iter().filter_map(|change| Pin::from_change(change, problem)).collect();
    Ok(PinConflict { pins, minimal, reason })
}
