//! Branch, bound and remember for small instances with one resource, which are line-balancing problems.
//!
//! Unlike beam search, it keeps every state, and so expands none twice. One cyclic best-first search runs from each
//! end. Each ignores the heads of its direction, which only relaxes the problem. docs/method.md gives the rules.

mod loads;
mod packing_bounds;
mod state_queue;
mod tasks;

use itertools::Itertools;
use oxc_index::index_vec;

use super::beam::{BeamResult, Direction};
use super::{
    Instance, MAX_LINE_STATES, MAX_LP_WORK_PER_LINE_WORK, OPEN_STATES_EXPONENT, PRIOR_LP_SUCCESSES, Schedule, Stage,
    Work, work,
};
use loads::MaximalLoads;
use packing_bounds::PackingBounds;
use state_queue::{LineState, StateQueue};
use tasks::{TaskRelations, TaskSet, Tasks, iter_tasks};

pub(crate) struct LineSearch<'a> {
    instance: &'a Instance,
    tasks: Tasks,
    bounds: PackingBounds,
    /// A direction is removed once it exceeds a limit.
    sides: Vec<LineSide>,
    loads: Vec<TaskSet>,
    /// The work of the LP, how often it ran, and how often it pruned its state.
    lp_work: Work,
    lp_count: u64,
    lp_success_count: u64,
    search_work: Work,
}

/// The search in one direction.
struct LineSide {
    direction: Direction,
    relations: Vec<TaskRelations>,
    states: StateQueue,
    work: Work,
}

enum Expansion {
    Done,
    /// The unplaced tasks fit in the next stage.
    Complete,
    TooManyLoads,
}

impl<'a> LineSearch<'a> {
    pub fn supports(instance: &Instance) -> bool {
        Tasks::new(instance).is_some()
    }

    /// `None` unless it supports `instance`.
    pub fn new(instance: &'a Instance, directions: &[Direction]) -> Option<Self> {
        let tasks = Tasks::new(instance)?;
        let make_side = |&direction: &Direction| {
            let mut states = StateQueue::default();
            states.push(0, 0, 0, 0.0);
            LineSide { direction, relations: TaskRelations::list(instance, &tasks, direction), states, work: 0 }
        };
        let (sides, bounds) = (directions.iter().map(make_side).collect(), PackingBounds::new(&tasks));
        let loads = Vec::new();
        Some(Self {
            instance,
            tasks,
            bounds,
            sides,
            loads,
            lp_work: 0,
            lp_count: 0,
            lp_success_count: 0,
            search_work: 0,
        })
    }

    /// Searches for about `budget` work units, and returns the result and the work done. `horizon` must not exceed
    /// that of an earlier call, and must be below the stage count of any earlier solution. `Inconclusive` is final.
    pub fn run(&mut self, horizon: Stage, budget: Work) -> (BeamResult, Work) {
        let work_before = self.search_work + self.lp_work;
        let mut result = BeamResult::Paused;
        while matches!(result, BeamResult::Paused) && self.search_work + self.lp_work - work_before < budget {
            result = self.run_step(horizon);
        }
        (result, self.search_work + self.lp_work - work_before)
    }

    /// Expands one state. The direction with fewer open states is likely to finish first, and gets more of the work.
    fn run_step(&mut self, horizon: Stage) -> BeamResult {
        let get_cost = |side: &LineSide| side.work as f64 * (side.states.open_count as f64).powi(OPEN_STATES_EXPONENT);
        let Some(index) = self.sides.iter().map(get_cost).position_min_by(f64::total_cmp) else {
            return BeamResult::Inconclusive;
        };
        let Some(state) = self.sides[index].states.pop() else { return BeamResult::Infeasible };
        let mut work = work::pop_state();
        let expansion = self.expand_state(index, state, horizon, &mut work);
        self.search_work += work;
        self.sides[index].work += work;
        match expansion {
            Expansion::Done if self.sides.iter().map(|side| side.states.len()).sum::<usize>() > MAX_LINE_STATES => {
                let largest = self.sides.iter().position_max_by_key(|side| side.states.open_count);
                self.sides.remove(largest.unwrap_or(index));
            }
            Expansion::Done => {}
            Expansion::TooManyLoads => _ = self.sides.remove(index),
            Expansion::Complete => {
                let schedule = self.extract_schedule(&self.sides[index], state);
                // Only a pin can make a solution of the relaxation invalid.
                if schedule.stages.iter().zip(&self.instance.windows).all(|(&stage, window)| stage >= window.head)
                    && self.instance.count_stages(&schedule.stages) <= horizon
                {
                    return BeamResult::Feasible(schedule);
                }
                self.sides.remove(index);
            }
        }
        BeamResult::Paused
    }

    fn expand_state(&mut self, index: usize, state: LineState, horizon: Stage, work: &mut Work) -> Expansion {
        let has_lp_budget = self.has_lp_budget();
        let Self { tasks, bounds, loads, .. } = self;
        let (LineSide { relations, states, .. }, LineState { placed, level, .. }) = (&mut self.sides[index], state);
        let (unplaced, stage_count) = (tasks.all & !placed, horizon - level as Stage);
        // No packing needs more bins than tasks, and the limit keeps all weights within an `i32`.
        let bin_count = stage_count.min(TaskSet::BITS as Stage);
        let Some(max_residual) = bounds.select_tasks(unplaced, bin_count, work) else { return Expansion::Done };
        let (mut ready, mut due) = (0, 0);
        for task in iter_tasks(unplaced) {
            if relations[task].tail >= stage_count {
                return Expansion::Done;
            }
            ready |= TaskSet::from(relations[task].predecessors & unplaced == 0) << task;
            due |= TaskSet::from(relations[task].tail == stage_count - 1) << task;
        }
        // A known state with one more task, or with a task in the position of one that it dominates, is no worse.
        let is_dominated = iter_tasks(ready).any(|task| {
            let swapped = iter_tasks(relations[task].dominated & placed).map(|other| placed & !(1 << other));
            std::iter::once(placed).chain(swapped).any(|others| {
                *work += work::find_state();
                states.contains(others | 1 << task, level)
            })
        });
        if is_dominated {
            return Expansion::Done;
        }
        if has_lp_budget {
            self.lp_count += 1;
            if bounds.refute_by_lp(unplaced, bin_count, &mut self.lp_work) {
                self.lp_success_count += 1;
                return Expansion::Done;
            }
        }
        let mut enumerator = MaximalLoads { tasks, relations, placed, due, max_residual, loads, step_count: 0 };
        let is_exhausted = enumerator.enumerate(ready);
        *work += work::enumerate_line_loads(enumerator.step_count);
        if !is_exhausted {
            return Expansion::TooManyLoads;
        }
        for &load in loads.iter() {
            if load == unplaced {
                return Expansion::Complete;
            }
            if let Some(score) = bounds.score_remainder(load, work) {
                *work += work::push_state();
                states.push(placed | load, level + 1, state.index, score);
            }
        }
        Expansion::Done
    }

    /// The budget of the LP is proportional to the work of the search and to the LP's smoothed success rate.
    fn has_lp_budget(&self) -> bool {
        self.lp_work * (self.lp_count + PRIOR_LP_SUCCESSES)
            <= MAX_LP_WORK_PER_LINE_WORK * self.search_work * (self.lp_success_count + PRIOR_LP_SUCCESSES)
    }

    /// The schedule in which all tasks that `state` has not placed share the last level.
    fn extract_schedule(&self, side: &LineSide, state: LineState) -> Schedule {
        let sets = std::iter::once(self.tasks.all).chain(side.states.iter_ancestors(state.index));
        let mut loads = sets.tuple_windows().map(|(after, before)| after & !before).collect_vec();
        if side.direction == Direction::Forward {
            loads.reverse();
        }
        let mut stages = index_vec![0; self.instance.len()];
        for (stage, load) in (0..).zip(loads) {
            iter_tasks(load).for_each(|task| stages[self.tasks.nodes[task]] = stage);
        }
        Schedule { stages, ..Schedule::default() }
    }
}
