//! Finds the single changes that save stages.

mod candidates;
pub mod saving;
mod screening;

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::query::amount_search::AmountSearch;
use super::query::group_owner::drop_unowned_demands;
use super::tuning::{BATCH_WORK_LIMIT, MIN_BATCH_SIZE};
use super::{
    Change, Edit, EditFilter, Feasibility, Forbidden, Query, SolverGoal, decide_in_parallel, rederive_problem,
};
use crate::model::{Placement, Problem, Result};
use crate::solver::{Method, Outcome, RunOptions, SolveSummary, Status};
use candidates::CandidateChanges;
use saving::Saving;

/// The effect of each single change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WhatIf {
    /// The unchanged problem's result. Every saving is below its lower bound.
    #[serde(flatten)]
    pub summary: SolveSummary,
    /// The changes that save stages: the safest class first, and in each class the greatest saving.
    pub changes: Vec<Saving>,
    /// The changes that are proven to save nothing.
    #[serde(serialize_with = "serialize_descriptions")]
    pub saves_nothing: Vec<Edit>,
    /// The method that proved `saves_nothing`.
    pub saves_nothing_proved_by: Method,
    /// The changes whose query timed out, and those with an amount whose effect depends on which obstacles remain.
    #[serde(serialize_with = "serialize_descriptions")]
    pub undecided: Vec<Edit>,
}

fn serialize_descriptions<S: Serializer>(edits: &[Edit], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(edits.iter().map(Edit::to_string))
}

/// Tries each single change of `problem`, to which `outcome` must belong. `progress` gets the number of decided changes
/// and the total number.
pub fn what_if(
    problem: &Problem,
    outcome: &Outcome,
    options: &RunOptions,
    progress: &dyn Fn(usize, usize),
) -> Result<WhatIf> {
    what_if_except(problem, outcome, &[], options, progress)
}

/// As [`what_if`], without the `forbidden` edits. Fails if one of those has an unknown name.
pub fn what_if_except(
    problem: &Problem,
    outcome: &Outcome,
    forbidden: &[Forbidden],
    options: &RunOptions,
    progress: &dyn Fn(usize, usize),
) -> Result<WhatIf> {
    outcome.check_is_of(problem)?;
    let filter = &EditFilter::new(forbidden, problem)?;
    let Outcome { stages, lower_bound, proved_by, .. } = *outcome;
    let (summary, (changes, saves_nothing, undecided)) = (outcome.summary(), Default::default());
    let mut found = WhatIf { summary, changes, saves_nothing, saves_nothing_proved_by: proved_by, undecided };
    // No change removes a listed obstacle, so none can be evaluated.
    if lower_bound == Some(0) || !problem.obstacles().is_empty() {
        return Ok(found);
    }
    let (owned_problem, stop) = (problem.clone(), options.stop.clone());
    let (query, is_optimum) = (Query::below_bound(problem, lower_bound, options), stages == lower_bound);
    let sorted = (!stop.is_due())
        .then(|| query.run_setup(move || CandidateChanges::list_sorted(&owned_problem, &stop)))
        .transpose()?;
    let CandidateChanges { mut batches, redundant } =
        sorted.flatten().unwrap_or_else(|| CandidateChanges::list_unsorted(problem)).restrict(filter, problem);
    let describe = |change: &Change| Edit::describe(change, problem);
    let total = redundant.len() + batches.iter().map(Vec::len).sum::<usize>();
    let refuted_changes = screening::list_refuted_changes(&query).unwrap_or_default();
    let refuted = batches.iter_mut().flat_map(|batch| batch.extract_if(.., |change| refuted_changes.contains(change)));
    let refuted = refuted.collect_vec();
    let refuted_result = (&refuted[..], query.methods.get().map(|method| (ChangeEffect::Nothing, method)));

    // If a batch of changes saves nothing, none of its changes does. Only that refutation is useful, so the full solve
    // is skipped where counting or the search alone refutes the unchanged problem.
    let work_limit = match query.prove_infeasible(&[], 0)? {
        true => Some(0),
        false => query.prove_infeasible(&[], BATCH_WORK_LIMIT / 2)?.then_some(BATCH_WORK_LIMIT),
    };
    let evaluate_batch = |batch: &[Change], timeout: Duration, options: &RunOptions| {
        let query = Query::below_bound(problem, lower_bound, options).refuted_by(proved_by);
        let hint = outcome.placement.as_ref();
        let mut effect = match (batch, work_limit) {
            ([change], _) => evaluate_change(&query, change, hint, is_optimum, timeout, filter)?,
            (_, None) => {
                let (changes, goal) = (drop_unowned_demands(problem, batch), SolverGoal::Fit(hint.cloned()));
                let outcome = query.run_solver(&changes, goal, timeout)?;
                outcome.is_some_and(|it| it.status == Status::Infeasible).then_some(ChangeEffect::Nothing)
            }
            (_, Some(work_limit)) => {
                let is_worthwhile = work_limit > 0 || batch.len() >= MIN_BATCH_SIZE;
                (is_worthwhile && query.prove_infeasible(batch, work_limit)?).then_some(ChangeEffect::Nothing)
            }
        };
        // The search alone handles all resources at once, and may be fast where the relaxation hierarchy is slow.
        if effect.is_none() && batch.len() == 1 && work_limit > Some(0) {
            effect = query.prove_infeasible(batch, BATCH_WORK_LIMIT)?.then_some(ChangeEffect::Nothing);
        }
        Ok(effect.zip(query.methods.get()))
    };
    let results = decide_in_parallel(&batches, problem, options, evaluate_batch, |decided_count| {
        progress(redundant.len() + refuted.len() + decided_count, total)
    })?;
    for (batch, effect) in results.into_iter().chain([refuted_result]) {
        match effect {
            Some((ChangeEffect::Saves(savings), _)) => found.changes.extend(savings),
            // A change that is infeasible below the lower bound may still improve on an unknown optimum.
            Some((ChangeEffect::Nothing, method)) if is_optimum => {
                found.saves_nothing.extend(batch.iter().filter_map(describe));
                found.saves_nothing_proved_by = method.max(found.saves_nothing_proved_by);
            }
            _ => found.undecided.extend(batch.iter().filter_map(describe)),
        }
    }
    found.saves_nothing.extend(redundant.iter().filter_map(describe));
    remove_duplicate_variables(&mut found.changes);
    found.changes.sort_by_key(|saving| (saving.safety, saving.stages));
    Ok(found)
}

/// Removes each saving of a variable that only two blocks use, if breaking their dependency is the same edit.
fn remove_duplicate_variables(savings: &mut Vec<Saving>) {
    let get_key = |Saving { scope, .. }: &Saving| {
        (scope.variables.clone(), scope.tables.iter().map(|table| table.name.clone()).sorted().collect_vec())
    };
    let pairs: HashSet<_> =
        savings.iter().filter(|it| matches!(it.edit, Edit::IgnoreDependency { .. })).map(get_key).collect();
    savings.retain(|it| !(matches!(it.edit, Edit::IgnoreVariable { .. }) && pairs.contains(&get_key(it))));
}

/// The effect of some changes on the number of stages.
enum ChangeEffect {
    Saves(Vec<Saving>),
    Nothing,
    /// A longer timeout would not decide it.
    Unknown,
}

/// Returns `None` on timeout. `is_optimum` means that `query` is for one stage fewer than the optimum.
fn evaluate_change(
    query: &Query,
    change: &Change,
    hint: Option<&Placement>,
    is_optimum: bool,
    timeout: Duration,
    filter: &EditFilter,
) -> Result<Option<ChangeEffect>> {
    let alters_obstacles = rederive_problem(query.problem, [change]).is_some();
    let exact_query = Query { rederives_obstacles: alters_obstacles, ..query.clone() };
    let (mut changes, mut is_optimal) = ([change.clone()], false);
    let answer = exact_query.choose_owners(&mut changes, &mut |query, changes| {
        let outcome = query.run_solver(changes, SolverGoal::Fit(hint.cloned()), timeout)?;
        is_optimal = outcome.as_ref().is_some_and(|outcome| outcome.status == Status::Optimal);
        Ok(Feasibility::from_outcome(outcome))
    })?;
    let has_amount = matches!(change, Change::RaiseLimit { .. })
        || Edit::describe(change, query.problem).is_some_and(|edit| edit.has_amount());
    Ok(match answer {
        Feasibility::Feasible(placement) => {
            let search = AmountSearch { query: &exact_query, is_optimum: is_optimum && !alters_obstacles, timeout };
            let savings = search.list_savings(&changes[0], placement, is_optimal, filter)?;
            Some(if savings.is_empty() { ChangeEffect::Unknown } else { ChangeEffect::Saves(savings) })
        }
        // A smaller amount may leave the obstacles set aside, and then saves a stage only if the relaxed program does.
        Feasibility::Infeasible if alters_obstacles && has_amount => {
            match query.check_feasibility(&changes, timeout)? {
                Feasibility::Feasible(_) => Some(ChangeEffect::Unknown),
                Feasibility::Infeasible => Some(ChangeEffect::Nothing),
                Feasibility::Undecided => None,
            }
        }
        Feasibility::Infeasible => Some(ChangeEffect::Nothing),
        Feasibility::Undecided => None,
    })
}
