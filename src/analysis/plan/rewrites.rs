//! What a plan needs for rewrites, which can delete blocks and add constraints.

use std::collections::HashSet;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{EditCore, FeasibleEdits, Planner};
use crate::analysis::Feasibility;
use crate::checker::placement::verify;
use crate::model::edit::rewrite::adds_constraints;
use crate::model::{Input, Placement, Problem, Result};
use crate::solver::{Options, Outcome, solve};

impl Planner<'_> {
    /// Whether one of `edits` is a rewrite that adds a constraint.
    pub fn adds_constraints(&self, edits: &FixedBitSet) -> bool {
        adds_constraints(self.query.problem, edits.ones().map(|edit| &self.candidates.changes[edit]))
    }

    /// `applied` must be infeasible, as must all smaller sets. If only the constraints that its rewrites add may cause
    /// that, any other edit could replace such a rewrite, so this adds the core of all other edits and returns true.
    pub fn exclude_for_added_constraints(&mut self, applied: &FixedBitSet) -> Result<bool> {
        if !self.adds_constraints(applied) {
            return Ok(false);
        }
        let answer =
            self.query.to_relaxation().check_any_owners(&self.candidates.list_changes(applied), self.timeout)?;
        let needs_added_constraints = !matches!(answer, Feasibility::Infeasible);
        self.cores.extend(needs_added_constraints.then(|| EditCore::from_edits(applied.zeroes())));
        Ok(needs_added_constraints)
    }

    /// For when all useful edits together are infeasible, but `placement` fits their relaxation. Tries a minimal subset
    /// that fits the relaxation, and then the edits that add no constraint.
    pub fn find_plan_in_relaxation(&mut self, placement: Placement) -> Result<Feasibility<FeasibleEdits>> {
        if !self.adds_constraints(&self.useful) {
            return Ok(Feasibility::Undecided);
        }
        let all_edits = self.useful.ones().rev().collect_vec();
        self.query.rederives_obstacles = false;
        let pruned = self.prune_edits(&all_edits, placement, self.timeout);
        self.query.rederives_obstacles = true;
        let is_relaxation = |&edit: &usize| !adds_constraints(self.query.problem, [&self.candidates.changes[edit]]);
        for edits in [pruned?.edits, all_edits.into_iter().filter(is_relaxation).collect()] {
            let applied = self.candidates.build_set(edits.iter().copied());
            if let Feasibility::Feasible(placement) = self.check_edits(&applied, Duration::MAX)? {
                return self.prune_edits(&edits, placement, self.timeout).map(Feasibility::Feasible);
            }
        }
        Ok(Feasibility::Undecided)
    }
}

/// Solves the program of `edited`, which rewrites have built anew, within `max_stages`. `placement` is one of the
/// original program's blocks. Removes the ignored pairs of `edited` that name a deleted block. Returns `None` if no
/// placement within `max_stages` exists or is found before the timeout.
pub(super) fn solve_rewritten(
    edited: &mut Input,
    placement: &Placement,
    max_stages: Option<u32>,
    options: Options,
) -> Result<Option<Outcome>> {
    let names: HashSet<&str> = edited.program.blocks.iter().map(|block| block.name.as_str()).collect();
    edited.program.ignore.retain(|pair| pair.between.iter().all(|name| names.contains(name.as_str())));
    let mut start: Placement = placement.iter().filter(|(name, _)| names.contains(name)).collect();
    placement.divided_tables().for_each(|(table, parts)| start.divide(table, parts.iter().copied()));
    let problem = Problem::of(edited)?;
    // Several rewrites together can add a constraint that none adds alone.
    let start = Some(&start).filter(|start| verify(&problem, start).first_fault().is_none());
    let outcome = solve(&problem, &Options { start, ..options })?;
    let fits = outcome.placement.as_ref().is_some_and(|it| max_stages.is_none_or(|max| it.stage_count() <= max));
    Ok(fits.then_some(outcome))
}
