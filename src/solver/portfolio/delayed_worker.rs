//! Holds a worker back, so that a query which the other workers decide quickly does not pay for it.

use std::ops::ControlFlow::Continue;

use super::{SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::Work;

pub(super) struct DelayedWorker<'a> {
    pub worker: Box<dyn Worker + 'a>,
    /// The part of its budget that is still discarded.
    pub delay: Work,
}

impl Worker for DelayedWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        if self.delay == 0 {
            return self.worker.run_step(state, budget);
        }
        self.delay = self.delay.saturating_sub(budget);
        Continue(budget)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        self.worker.select_weight(weights)
    }
}
