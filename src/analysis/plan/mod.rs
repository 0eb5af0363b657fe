//! Finds the fewest edits, of the safest classes that suffice, that make a program fit.

mod alternatives;
mod candidates;
mod core_minimizer;
mod draft;
mod hitting_sets;
mod long_chains;
mod planner;
mod rewrites;
mod safety_levels;
mod search;
mod text;

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::explain::reason::find_reason;
use super::relaxation::{CandidateEdits, ChainLink, EditCore, EditId, EditRelaxation};
use super::tuning::{
    ALTERNATIVES_PERCENT, IMPROVE_PERCENT, PREFERRED_PLAN_PERCENT, PRUNE_PERCENT, REASON_PERCENT, REGROW_PERCENT,
    UNEDITED_QUERY_TIMEOUT,
};
use super::{Edit, EditFilter, EditKind, Feasibility, Forbidden, Query, Reason, Safety, Scope};
use crate::model::{Assumption, Error, Input, MAX_PAIRS, MAX_STAGE, Placement, Problem, Result, serialize_with_parts};
use crate::solver::{Method, RunOptions};
use draft::DraftPlan;
use long_chains::LongChains;
use planner::{Evaluation, FeasibleEdits, Planner, SetState};
use safety_levels::{BoundedPlan, FirstPlan, SafetyLevel};

/// The request for [`plan`].
#[derive(Clone)]
pub struct PlanOptions<'a> {
    /// The stage limit.
    pub max_stages: u32,
    /// The edits that no plan may make.
    pub forbidden: Vec<Forbidden>,
    /// The number of alternative plans to look for.
    pub alternatives: usize,
    /// Time limit, counted from the first plan, for minimizing the edits and their amounts and for proving both
    /// minimal.
    pub improvement_timeout: Duration,
    /// Called after each iteration of the search.
    pub progress: Option<&'a (dyn Fn(PlanProgress) + Sync)>,
}

impl PlanOptions<'_> {
    /// Requests one proven plan, with no edit forbidden.
    pub fn new(max_stages: u32) -> Self {
        Self { max_stages, forbidden: Vec::new(), alternatives: 0, improvement_timeout: Duration::MAX, progress: None }
    }
}

/// The state of the search for a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlanProgress {
    /// The number of edits in the best plan so far.
    pub edits: usize,
    /// Lower bound on the number of edits.
    pub fewest_possible: usize,
}

/// What [`plan`] established.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlanStatus {
    /// The plan is proven to have the fewest edits among the plans with no riskier edit.
    Optimal,
    /// There is a plan; one with fewer edits may exist.
    Feasible,
    /// Proven: the program does not fit even with all allowed edits.
    Infeasible,
    /// Stopped before a plan was found or ruled out.
    Unknown,
    /// The program cannot run in one pass, so no edit was tried.
    Obstructed,
}

/// The result of [`plan`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Plans {
    /// The status of the search.
    pub status: PlanStatus,
    /// The stage limit.
    pub max_stages: u32,
    /// Lower bound on the number of edits of a plan with no riskier edit than `best` has. `None` if no plan exists.
    pub fewest_possible: Option<usize>,
    /// Lower bound on the number of edits of any plan. `None` if no plan exists.
    pub fewest_overall: Option<usize>,
    /// Whether it is proven that no plan has only safer edits than the riskiest of `best`.
    pub safest: bool,
    /// Whether some allowed edit is riskier than all of `best`.
    #[serde(skip)]
    has_riskier_edits: bool,
    /// Whether rewrites are allowed and the input can have them. The claims then hold only for the rewrites found.
    #[serde(skip)]
    allows_rewrites: bool,
    /// The method that proved the claims; `None` if there are none.
    pub proved_by: Option<Method>,
    /// Whether it is proven that every plan has a `shrink_block` edit.
    #[serde(skip)]
    needs_shrink_block: bool,
    /// The plan with the fewest edits found in the safest classes that suffice.
    #[serde(flatten, serialize_with = "serialize_plan_or_nulls")]
    pub best: Option<Plan>,
    /// Smaller plans with riskier edits. Each is smaller and riskier than the one before.
    pub trade_offs: Vec<TradeOff>,
    /// Other plans in the same classes, the smallest first. No plan contains all the edits of another.
    pub alternatives: Vec<Plan>,
    /// Why the program does not fit even after all the allowed edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

fn serialize_plan_or_nulls<S: serde::Serializer>(plan: &Option<Plan>, serializer: S) -> Result<S::Ok, S::Error> {
    match plan {
        Some(plan) => plan.serialize(serializer),
        None => serializer.collect_map([("edits", ()), ("safety", ()), ("stages", ())]),
    }
}

/// Edits after which the program fits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The edits, the safest first; empty if the program fits unchanged.
    pub edits: Vec<PlannedEdit>,
    /// The class of the riskiest edit.
    pub safety: Option<Safety>,
    /// Whether each edit is proven to be needed.
    pub minimal: bool,
    /// The stage count of `placement`.
    pub stages: u32,
    /// Whether `stages` is the edited program's optimum.
    pub optimal: bool,
    /// A placement from a solve of the edited program.
    #[serde(flatten, serialize_with = "serialize_with_parts")]
    pub placement: Placement,
    /// The input with its assumptions and the edits applied.
    #[serde(skip)]
    pub edited: Input,
}

/// A plan that has fewer edits than the safest one, at a higher risk.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TradeOff {
    /// The plan.
    #[serde(flatten)]
    pub plan: Plan,
    /// Lower bound on the number of edits of a plan with no riskier edit than `plan` has.
    pub fewest_possible: usize,
}

/// One edit of a plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlannedEdit {
    /// The edit.
    #[serde(flatten)]
    pub edit: Edit,
    /// The edit's class.
    pub safety: Safety,
    /// The edit as text.
    pub description: String,
    /// The edit as a flag, if there is one.
    pub flag: Option<Assumption>,
    /// The tables and fields that the edit affects.
    #[serde(flatten)]
    pub scope: Scope,
    /// For an edit with an amount: whether a smaller amount is proven insufficient, given the plan's other edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<bool>,
}

/// Finds the fewest edits, of the safest classes that suffice, after which the program of `input` fits. Fails if a
/// forbidden edit has an unknown name, or the program has more dependencies than the limit.
pub fn plan(input: &Input, request: &PlanOptions, options: &RunOptions) -> Result<Plans> {
    let (problem, max_stages) = (Problem::of(input)?, request.max_stages);
    let filter = EditFilter::new(&request.forbidden, &problem)?;
    let stages = max_stages.min(MAX_STAGE);
    let query = Query::within_stages(&problem, Some(stages), options);
    let allows_rewrites = problem.program.rewrites.source.0.is_some()
        && !request.forbidden.iter().any(|it| {
            matches!(it, Forbidden::Class(Safety::Rewrite) | Forbidden::Kind { kind: EditKind::Rewrite, name: None })
        });
    let without_plan = |status, fewest_possible| Plans {
        status,
        max_stages,
        fewest_possible,
        fewest_overall: fewest_possible,
        safest: false,
        has_riskier_edits: false,
        allows_rewrites,
        trade_offs: Vec::new(),
        proved_by: query.methods.get(),
        needs_shrink_block: false,
        best: None,
        alternatives: Vec::new(),
        reason: None,
    };
    if !problem.obstacles().is_empty() {
        return Ok(Plans { proved_by: Some(Method::Obstacle), ..without_plan(PlanStatus::Obstructed, None) });
    }
    let lower_bound = match query.check_feasibility(&[], UNEDITED_QUERY_TIMEOUT)? {
        Feasibility::Feasible(placement) => {
            let best =
                DraftPlan { changes: Vec::new(), placement, is_minimal: true }.finish_plan(input, &query, options)?;
            return Ok(Plans { best, safest: true, ..without_plan(PlanStatus::Optimal, Some(0)) });
        }
        answer => usize::from(matches!(answer, Feasibility::Infeasible)),
    };
    let can_isolate_all =
        !request.forbidden.iter().any(|it| matches!(it, Forbidden::Kind { kind: EditKind::IsolateField, .. }));
    let rule_edits = candidates::list_rule_edits(&problem, can_isolate_all);
    let Some(candidates) = CandidateEdits::new(&problem, rule_edits, stages, MAX_PAIRS, &options.stop)? else {
        return Ok(without_plan(PlanStatus::Unknown, Some(lower_bound)));
    };
    let levels = SafetyLevel::list(&candidates, &filter, &problem);
    let mut planner = Planner::new(query.clone(), &candidates, stages);
    let first = planner.find_safest_plan(&levels, &options.stop, request.improvement_timeout)?;
    let stop = options.stop.part(request.improvement_timeout);
    let FirstPlan { plan: mut best, level_index, refuted_count, preferred } = match first {
        Feasibility::Feasible(first) => first,
        Feasibility::Infeasible => {
            let applied_relaxations = candidates.list_changes(&levels[levels.len() - 1].edits);
            let limited_query = query.with_stop(stop.take_fraction(REASON_PERCENT, 100));
            let reason = find_reason(&Query { applied_relaxations, ..limited_query })?;
            return Ok(Plans { reason, ..without_plan(PlanStatus::Infeasible, None) });
        }
        Feasibility::Undecided => return Ok(without_plan(PlanStatus::Unknown, Some(lower_bound))),
    };
    let (level, riskier_levels) = (&levels[level_index], &levels[level_index + 1..]);
    let needs_shrink_block = riskier_levels.is_empty() && matches!(preferred, Feasibility::Infeasible);
    let report_progress = |edits, bound: usize| {
        request.progress.inspect(|report| report(PlanProgress { edits, fewest_possible: bound.max(lower_bound) }));
    };
    let is_last_search = request.alternatives == 0 && riskier_levels.is_empty();
    planner.start_phase(&stop, if is_last_search { IMPROVE_PERCENT } else { IMPROVE_PERCENT / 2 });
    planner.allow_edits(&level.edits);
    let lower_bound = planner.improve_plan(&mut best, usize::MAX, true, &report_progress)?.max(lower_bound);
    report_progress(best.edits.len(), lower_bound);
    if let Feasibility::Feasible(mut other) = preferred
        && !best.edits.iter().all(|&edit| level.preferred.contains(edit))
    {
        planner.start_phase(&stop, PREFERRED_PLAN_PERCENT);
        planner.allow_edits(&level.preferred);
        planner.improve_plan(&mut other, best.edits.len(), true, &|_, _| {})?;
        best = if other.edits.len() <= best.edits.len() { other } else { best };
    }
    let (mut trade_offs, overall_bound) =
        planner.find_trade_offs(BoundedPlan { plan: best, lower_bound }, riskier_levels, &stop)?;
    let BoundedPlan { plan: best, lower_bound: best_bound } = trade_offs.remove(0);
    planner.start_phase(&stop, ALTERNATIVES_PERCENT);
    let alternatives = planner.find_alternatives(best, &level.edits, request.alternatives)?;

    // `best_bound` may hold only for safer classes than an alternative has, so those get the bound of their level.
    let mut alternative_count = alternatives.len();
    let all = alternatives.into_iter().map(|plan| BoundedPlan { plan, lower_bound }).chain(trade_offs).collect_vec();
    let mut finished = Vec::new();
    for (remaining_count, BoundedPlan { plan, lower_bound }) in (1..=all.len() as u32).rev().zip(all) {
        planner.start_phase(&stop, PRUNE_PERCENT / remaining_count);
        let plan = planner.prove_minimal(plan, lower_bound)?;
        let changes = candidates.list_changes(&candidates.build_set(plan.edits));
        let draft = DraftPlan { changes, placement: plan.placement, is_minimal: plan.is_minimal };
        planner.start_phase(&stop, REGROW_PERCENT / remaining_count);
        match draft.finish_plan(input, &planner.query, options)? {
            Some(plan) => finished.push(TradeOff { plan, fewest_possible: lower_bound }),
            None if finished.is_empty() => {
                return Err(Error::new(format!(
                    "the plan's rewrites do not fit together in {}, or their check timed out; \
                     forbid one with --forbid rewrite=PATTERN, or all with --forbid rewrite",
                    super::format_stages(max_stages)
                )));
            }
            None => alternative_count -= usize::from(finished.len() < alternative_count),
        }
    }
    let mut trade_offs = finished.split_off(alternative_count);
    let mut alternatives =
        finished.into_iter().map(|it| it.plan).sorted_by_key(|it| (it.safety, it.edits.len())).collect_vec();
    let best = alternatives.remove(0);
    // After a timeout, finishing a plan can still remove edits.
    let mut previous = (best.safety, best.edits.len());
    trade_offs.retain(|TradeOff { plan, .. }| {
        let is_kept = plan.safety > previous.0 && plan.edits.len() < previous.1;
        previous = if is_kept { (plan.safety, plan.edits.len()) } else { previous };
        is_kept
    });
    let status = if best.edits.len() == best_bound { PlanStatus::Optimal } else { PlanStatus::Feasible };
    let safer_count = levels.partition_point(|level| Some(level.safety) < best.safety);
    Ok(Plans {
        fewest_overall: Some(overall_bound),
        safest: best.edits.is_empty() || (best_bound > 0 && refuted_count >= safer_count),
        has_riskier_edits: safer_count + 1 < levels.len(),
        best: Some(best),
        trade_offs,
        alternatives,
        needs_shrink_block,
        ..without_plan(status, Some(best_bound))
    })
}
