//! Enumerates the maximal, non-dominated stage loads of one state.

use super::{TaskRelations, TaskSet, Tasks, iter_tasks};
use crate::solver::MAX_LINE_ENUMERATION_STEPS;

pub(super) struct MaximalLoads<'a> {
    pub tasks: &'a Tasks,
    pub relations: &'a [TaskRelations],
    /// The tasks in earlier stages, and those that every load must contain.
    pub placed: TaskSet,
    pub due: TaskSet,
    /// The greatest residual capacity that a load may leave.
    pub max_residual: usize,
    pub loads: &'a mut Vec<TaskSet>,
    pub step_count: usize,
}

impl MaximalLoads<'_> {
    /// Fills `loads`. `ready` has the unplaced tasks whose predecessors are all placed. Returns false if the
    /// enumeration exceeds `MAX_LINE_ENUMERATION_STEPS`.
    pub fn enumerate(&mut self, ready: TaskSet) -> bool {
        self.loads.clear();
        self.extend_load(0, self.tasks.capacity, ready, ready);
        self.step_count <= MAX_LINE_ENUMERATION_STEPS
    }

    /// `available` has the tasks that precedences allow to join `load`, and `candidates` those not yet branched on.
    fn extend_load(&mut self, load: TaskSet, residual: usize, available: TaskSet, mut candidates: TaskSet) {
        self.step_count += 1;
        let fitting = self.tasks.get_fitting(residual);
        if self.due & !load & !fitting != 0 || self.step_count > MAX_LINE_ENUMERATION_STEPS {
            return;
        }
        if available & fitting == 0 && residual <= self.max_residual && self.due & !load == 0 {
            self.loads.extend((!self.is_dominated(load, residual, available)).then_some(load));
        }
        for task in iter_tasks(candidates & fitting) {
            let (bit, size) = (1 << task, self.tasks.sizes[task]);
            candidates &= !bit;
            let is_released = |&next: &usize| {
                let next = &self.relations[next];
                next.predecessors & !(self.placed | load | bit) == 0 && next.strict_predecessors & !self.placed == 0
            };
            let successors = iter_tasks(self.relations[task].successors);
            let released = successors.filter(is_released).fold(0, |set, next| set | 1 << next);
            self.extend_load(load | bit, residual - size, available & !bit | released, candidates | released);
            // The remaining branches exclude `task`.
            if self.due & bit != 0 || size == 0 {
                break;
            }
        }
    }

    /// Whether an `available` task fits as the replacement of one in `load` that it dominates.
    fn is_dominated(&self, load: TaskSet, residual: usize, available: TaskSet) -> bool {
        iter_tasks(load).any(|task| {
            self.relations[task].dominators & available & self.tasks.get_fitting(residual + self.tasks.sizes[task]) != 0
        })
    }
}
