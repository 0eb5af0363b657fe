//! Turns edits with maximum amounts into a plan: minimizes the amounts, and solves the edited program as a check.

use std::time::Duration;

use itertools::Itertools;

use super::rewrites::solve_rewritten;
use super::{Plan, PlannedEdit};
use crate::analysis::query::amount_search::AmountSearch;
use crate::analysis::tuning::{EDITED_SOLVE_TIMEOUT, JOINT_GROWTH_TIMEOUT};
use crate::analysis::{Change, Edit, Feasibility, Query, Resizable, Scope, SizeSearch, decide_all};
use crate::checker::placement::verify;
use crate::model::{Assumption, Error, Input, Placement, Problem, Result};
use crate::solver::{Options, RunOptions, Status, solve};

/// Changes, and a placement within the query's `max_stages` after them.
pub(super) struct DraftPlan {
    pub changes: Vec<Change>,
    pub placement: Placement,
    pub is_minimal: bool,
}

impl DraftPlan {
    /// Restores as many entries as fit: first for all tables in proportion, so that the first table cannot take all the
    /// capacity, and then for each table and each key's match units in turn. Returns the indices of the changes whose
    /// amounts are not proven minimal.
    fn restore_amounts(&mut self, query: &Query) -> Result<Vec<usize>> {
        let tables = self.changes.iter().positions(|change| Resizable::from_change(change).is_some()).collect_vec();
        if tables.len() > 1 {
            let limited_query = query.with_stop(query.options.stop.take_fraction(1, 3));
            self.grow_tables(&limited_query, &tables, JOINT_GROWTH_TIMEOUT)?;
        }
        // A maximal size stays maximal when others grow.
        let keys = self.changes.iter().positions(|change| matches!(change, Change::ShrinkBlock { .. }));
        let batches = tables.into_iter().chain(keys).map(|index| vec![index]).collect_vec();
        decide_all(&batches, &query.options.stop, |batch, timeout| {
            let Change::ShrinkBlock { block: table, demand: lower } = self.changes[batch[0]].clone() else {
                return self.grow_tables(query, batch, timeout);
            };
            let applied_relaxations = [&self.changes[..batch[0]], &self.changes[batch[0] + 1..]].concat();
            let query = Query { applied_relaxations, ..query.clone() };
            let search = AmountSearch { query: &query, is_optimum: true, timeout };
            let demands = [&query.problem.program.blocks[table].demand[..], &lower];
            let make_change = |demand| Change::ShrinkBlock { block: table, demand };
            let minimized = search.minimize_cuts(demands, self.is_minimal, make_change, self.placement.clone())?;
            (self.changes[batch[0]], self.placement) = (minimized.change, minimized.placement);
            Ok(minimized.is_minimal)
        })
    }

    /// Returns whether the sizes of the tables at `indices` are maximal.
    fn grow_tables(&mut self, query: &Query, indices: &[usize], timeout: Duration) -> Result<bool> {
        let query = Query { applied_relaxations: self.changes.clone(), ..query.clone() };
        let get_size = |&index: &usize| Resizable::from_change(&self.changes[index]);
        let (tables, sizes): (Vec<_>, Vec<_>) = indices.iter().filter_map(get_size).unzip();
        let mut search = SizeSearch::new(&query, &tables);
        search.limit_size(search.current);
        if self.is_minimal {
            search.record_infeasible(search.current);
        }
        search.record_placement(sizes[0], &self.placement)?;
        let is_decided = search.narrow_bounds(timeout)?;
        for (&index, &table, entries) in itertools::izip!(indices, &tables, search.get_entries(search.max_feasible)) {
            self.changes[index] = table.make_change(entries);
        }
        self.placement = search.placement.expect("a placement was accepted");
        Ok(is_decided)
    }

    /// `query` must be about the problem of `input`. Its stop limits the minimization, and `options` the final solve.
    /// Returns `None` if the plan has rewrites, and that solve finds no placement within `max_stages`.
    pub fn finish_plan(mut self, input: &Input, query: &Query, options: &RunOptions) -> Result<Option<Plan>> {
        let problem = query.problem;
        // The search kept only the placement, which shows where the demands of broken groups can stay.
        query.choose_owners(&mut self.changes, &mut |query, changes| {
            let is_valid = verify(&query.build_problem(changes), &self.placement).first_fault().is_none();
            Ok(if is_valid { Feasibility::Feasible(self.placement.clone()) } else { Feasibility::Infeasible })
        })?;
        let unproven = self.restore_amounts(query)?;
        let rewritten = problem.build_rewritten_input(&self.changes)?;
        let has_rewrites = rewritten.is_some();
        let mut edited = rewritten.unwrap_or_else(|| input.clone());
        edited.assumptions.retain(|assumption| *assumption == Assumption::WithoutObstacles);
        let mut edits = Vec::new();
        for (index, change) in self.changes.iter().enumerate() {
            let (edit, scope) =
                (Edit::describe(change, problem).expect("a candidate is an edit"), Scope::from_change(change, problem));
            // An edit that is restored to its original amount is redundant.
            let is_no_op = match &edit {
                Edit::ShrinkTable { from, to, .. } | Edit::ShrinkArray { from, to, .. } => from == to,
                Edit::ShrinkBlock { demand, .. } => demand.is_empty(),
                _ => false,
            };
            if !is_no_op {
                let least = edit.has_amount().then(|| !unproven.contains(&index));
                let (safety, description) = (change.get_safety(problem), edit.to_string());
                edits.push(PlannedEdit { safety, description, flag: edit.assumption(), edit, scope, least });
            }
        }
        edited.apply_changes(&problem.program, &self.changes);

        let options = options.with_stop(options.stop.part(EDITED_SOLVE_TIMEOUT)).to_solve_options();
        let outcome = match has_rewrites {
            true => solve_rewritten(&mut edited, &self.placement, query.max_stages, options),
            false => solve(&Problem::of(&edited)?, &Options { start: Some(&self.placement), ..options }).map(Some),
        };
        let outcome = outcome
            .map_err(|fault| Error::internal(format!("a plan failed its check on the edited program: {fault}")))?;
        let Some(outcome) = outcome else { return Ok(None) };
        let optimal = outcome.status == Status::Optimal;
        if optimal {
            query.methods.record(outcome.proved_by);
        }
        let placement = outcome.placement.expect("a solve keeps its start");
        edits.sort_by_key(|edit| edit.safety);
        let safety = edits.last().map(|edit| edit.safety);
        Ok(Some(Plan {
            edits,
            safety,
            minimal: self.is_minimal,
            stages: placement.stage_count(),
            optimal,
            placement,
            edited,
        }))
    }
}
