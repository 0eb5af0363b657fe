//! Improves the incumbent by forward-backward improvement.

use std::ops::ControlFlow::Continue;

use super::{SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::heuristics::Justifier;
use crate::solver::{Instance, Work};

pub(super) struct JustifyWorker<'a> {
    instance: &'a Instance,
    seed: u64,
    justifier: Option<Justifier<'a>>,
}

impl<'a> JustifyWorker<'a> {
    pub fn new(instance: &'a Instance, seed: u64) -> Self {
        Self { instance, seed, justifier: None }
    }
}

impl Worker for JustifyWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let Some(best) = &state.incumbent else { return Continue(budget) };
        let justifier = self.justifier.get_or_insert_with(|| Justifier::new(self.instance, best, self.seed));
        let mut work = 0;
        while work < budget && !state.is_decided() {
            let found = justifier.run_iteration(state.upper - 1, &mut work);
            state.offer_schedule(self.instance, found.as_ref());
        }
        Continue(work)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        weights.heuristic
    }
}
