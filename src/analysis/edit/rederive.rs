//! Changes to a problem whose derived obstacles are set aside.
//!
//! A change can end an obstacle, such as a limit under which an array now fits. A new run then no longer sets that
//! obstacle aside, so it solves a harder problem than the same change to the relaxed program would give.

use crate::model::chip_obstacles::{OriginalProgram, relax_chip_obstacles};
use crate::model::edit::rewrite::{add_constraints, adds_constraints};
use crate::model::{Change, Problem, SourceObstacle, apply_changes};

/// Returns the problem that a new run after `changes` would solve: with its obstacles derived again, and with the
/// constraints that rewrites add. `None` if [`apply_changes`] gives the same. That is always a relaxation of the result.
pub fn rederive_problem<'a>(problem: &Problem, changes: impl IntoIterator<Item = &'a Change>) -> Option<Problem> {
    let changes = Vec::from_iter(changes);
    let mut edited = rederive_obstacles(problem, changes.iter().copied());
    if adds_constraints(problem, changes.iter().copied()) {
        let edited = edited.get_or_insert_with(|| apply_changes(problem, changes.iter().copied()));
        add_constraints(problem, edited, &changes);
    }
    edited
}

/// Returns the problem that a new run with `changes` and `--without-obstacles` would solve. `None` if that has the same
/// obstacles as `problem`, so that [`apply_changes`] gives it, or if those of `problem` still hold.
///
/// If the run would set aside a part of a group that `problem` keeps, the changes cause a new obstacle. The obstacles
/// then stay listed, so the result has no placement. [`apply_changes`] is therefore always a relaxation of the result.
fn rederive_obstacles<'a>(problem: &Problem, changes: impl IntoIterator<Item = &'a Change>) -> Option<Problem> {
    let before = problem.original.as_ref().filter(|_| problem.obstacles().is_empty())?;
    let to_original = |change: &Change| match *change {
        Change::BreakGroup { group: index, demand_stays_with: owner } => {
            Change::BreakGroup { group: before.group_indices[index], demand_stays_with: owner }
        }
        Change::ShrinkGroup { group: index, ref demand } => {
            Change::ShrinkGroup { group: before.group_indices[index], demand: demand.clone() }
        }
        Change::ShrinkArray { array: index, to: cells, .. } => {
            Change::ShrinkArray { array: before.group_indices[index], from: (), to: cells }
        }
        ref change => change.clone(),
    };
    let mut edited = apply_changes(&problem.restore_original()?, &Vec::from_iter(changes.into_iter().map(to_original)));
    // This fails only above a size limit. The solver then finds the remaining obstacles itself.
    let after =
        relax_chip_obstacles(&mut edited.program, &edited.chip, edited.control).ok().and_then(|(_, original)| original);
    let relaxes_kept_group = |after: &OriginalProgram| {
        before.group_indices.iter().zip(&problem.program.groups).any(|(index, kept)| {
            let unrelaxed = &after.program.groups[*index];
            let relaxed = after.group_indices.binary_search(index).ok().map(|it| &edited.program.groups[it]);
            let is_dropped = |resource: usize| {
                kept.demand[resource].min(unrelaxed.demand[resource]) > 0
                    && relaxed.is_none_or(|it| it.demand[resource] == 0)
            };
            let is_untied =
                kept.members.len().min(unrelaxed.members.len()) > 1 && relaxed.is_none_or(|it| it.members.len() == 1);
            is_untied || (0..kept.demand.len()).any(is_dropped)
        })
    };
    if after.as_ref().is_some_and(relaxes_kept_group) {
        return Some(edited);
    }
    let obstacles = std::mem::take(&mut edited.program.obstacles);
    let get_identity = |obstacle: &SourceObstacle| (obstacle.kind, obstacle.blocks.clone());
    obstacles.iter().map(get_identity).ne(before.obstacles.iter().map(get_identity)).then_some(edited)
}
