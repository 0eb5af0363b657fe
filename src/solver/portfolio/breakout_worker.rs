//! Looks for a placement just shorter than the incumbent, by the breakout method.

use std::ops::ControlFlow::Continue;

use super::{SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::heuristics::BreakoutSearch;
use crate::solver::{BREAKOUT_WEIGHT, Instance, Schedule, Work, work};

pub(super) struct BreakoutWorker<'a> {
    instance: &'a Instance,
    /// A nearly feasible schedule, to start from instead of the incumbent.
    hint: Option<Schedule>,
    seed: u64,
    search: Option<BreakoutSearch<'a>>,
}

impl<'a> BreakoutWorker<'a> {
    pub fn new(instance: &'a Instance, hint: Option<Schedule>, seed: u64) -> Self {
        Self { instance, hint, seed, search: None }
    }
}

impl Worker for BreakoutWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let (instance, horizon) = (self.instance, state.max_horizon());
        let Some(search) = self.search.as_mut().filter(|search| search.horizon() == horizon) else {
            let hint = self.hint.take();
            let guide = hint.as_ref().or(state.incumbent.as_deref());
            self.search = guide.map(|guide| BreakoutSearch::new(instance, horizon, guide, self.seed));
            return Continue(work::schedule_list(instance.len(), instance.count_links()));
        };
        let (found, work) = search.run(budget);
        state.offer_schedule(instance, found.as_ref());
        Continue(work)
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        BREAKOUT_WEIGHT
    }
}
