//! Runs HiGHS beside the other workers. Each job is collected when the total work has doubled.

use std::ops::ControlFlow::Continue;

use super::{HighsRunner, SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::{FULL_WEIGHT, HIGHS_INTERVAL_GROWTH, TOTAL_WORK_PER_HIGHS_BUDGET, WORK_BEFORE_HIGHS, Work};

pub(super) struct BackgroundHighsWorker<'a> {
    runner: HighsRunner<'a>,
    has_own_thread: bool,
    total_work: Work,
    /// The value of `total_work` at which the job is collected and the next one starts.
    collect_at: Work,
}

impl<'a> BackgroundHighsWorker<'a> {
    pub fn new(runner: HighsRunner<'a>, has_own_thread: bool) -> Self {
        Self { runner, has_own_thread, total_work: 0, collect_at: WORK_BEFORE_HIGHS }
    }
}

impl Worker for BackgroundHighsWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        self.total_work += budget;
        // For determinism, results are collected at a fixed work count, however early the job ends.
        if self.total_work >= self.collect_at {
            self.runner.finish_job(state, false);
            self.runner.start_job(state, Some(self.total_work / TOTAL_WORK_PER_HIGHS_BUDGET));
            self.collect_at = HIGHS_INTERVAL_GROWTH * self.total_work;
            if !self.has_own_thread {
                self.runner.wait_for_job();
            }
        } else if self.runner.get_bound(state) == Some(state.upper) {
            // A bound that proves the incumbent optimal changes no placement, so it may end the solve at any time.
            self.flush_results(state);
        }
        Continue(budget)
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        FULL_WEIGHT
    }

    fn is_busy_in_background(&mut self) -> bool {
        self.runner.poll_job()
    }

    fn flush_results(&mut self, state: &mut SolverState) {
        if let Some(bound) = self.runner.get_bound(state) {
            self.runner.raise_bound(state, bound);
        }
    }
}
