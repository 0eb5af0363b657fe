//! Chooses the owner of a broken group: the member in whose stage the group's demand stays.
//!
//! Breaking a group is one edit whichever member owns it, so it is infeasible only if it is for every choice of owners.

use std::time::Duration;

use itertools::Itertools;

use super::{Feasibility, Query};
use crate::analysis::Change;
use crate::model::{Problem, Result};

/// Returns the index of the group that `change` breaks, if that has a demand and no owner yet.
fn get_unowned_group(problem: &Problem, change: &Change) -> Option<usize> {
    let Change::BreakGroup { group: index, demand_stays_with: None } = *change else { return None };
    problem.has_group_demand(index).then_some(index)
}

/// Returns a relaxation of `changes` for all choices of owners: the groups without one lose their demands.
pub(crate) fn drop_unowned_demands(problem: &Problem, changes: &[Change]) -> Vec<Change> {
    let groups = changes.iter().filter_map(|change| get_unowned_group(problem, change));
    let dropped_demands =
        groups.map(|group| Change::ShrinkGroup { group, demand: vec![0; problem.chip.resources.len()] });
    changes.iter().cloned().chain(dropped_demands).collect()
}

impl Query<'_> {
    /// As [`Self::check_feasibility`], where any member may own a group that `changes` break.
    pub fn check_any_owners(&self, changes: &[Change], timeout: Duration) -> Result<Feasibility> {
        self.choose_owners(&mut changes.to_vec(), &mut |query, changes| query.check_feasibility(changes, timeout))
    }

    /// Searches for owners of the groups that `changes` break, such that `test` finds a placement. It tries the first
    /// members first. If the answer is `Feasible`, `changes` then names the owners that differ from those.
    pub fn choose_owners(
        &self,
        changes: &mut [Change],
        test: &mut dyn FnMut(&Self, &[Change]) -> Result<Feasibility>,
    ) -> Result<Feasibility> {
        let answer = test(self, changes)?;
        let get_group = |(index, change)| Some((index, get_unowned_group(self.problem, change)?));
        let unowned = changes.iter().enumerate().filter_map(get_group).collect_vec();
        if unowned.is_empty() || matches!(answer, Feasibility::Feasible(_)) {
            return Ok(answer);
        }
        // Restoring the demands one by one finds a group that takes part in the conflict.
        let relaxation = self.to_relaxation();
        let mut restored_count = 0;
        while restored_count < unowned.len() {
            let (restored, relaxed) = changes.split_at(unowned[restored_count].0);
            match test(&relaxation, &[restored, &drop_unowned_demands(self.problem, relaxed)].concat())? {
                Feasibility::Feasible(_) => restored_count += 1,
                answer if restored_count == 0 => return Ok(answer),
                _ => break,
            }
        }
        let ((index, group), mut answer) = (unowned[restored_count - 1], Feasibility::Infeasible);
        for &owner in &self.problem.program.groups[group].members {
            changes[index] = Change::BreakGroup { group, demand_stays_with: Some(owner) };
            match self.choose_owners(changes, test)? {
                feasible @ Feasibility::Feasible(_) => return Ok(feasible),
                Feasibility::Undecided => answer = Feasibility::Undecided,
                Feasibility::Infeasible => {}
            }
        }
        changes[index] = Change::BreakGroup { group, demand_stays_with: None };
        Ok(answer)
    }
}
