//! Runs HiGHS as the only exact method, for `Engine::Ilp`. Each job runs to its end.

use std::ops::ControlFlow::{Break, Continue};

use super::{HighsRunner, Method, SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::formulation::count_binaries;
use crate::solver::{FULL_WEIGHT, HIGHS_WORK_PER_BINARY, MAX_HIGHS_BINARIES, MAX_HIGHS_NONZEROS, Stage, Work};

pub(super) struct StandaloneHighsWorker<'a> {
    runner: HighsRunner<'a>,
    heuristic: Box<dyn Worker + 'a>,
    /// The bound that `heuristic` has proven. It only serves to stop the heuristic; HiGHS must prove it again.
    heuristic_bound: Stage,
    gave_up: Option<String>,
}

impl<'a> StandaloneHighsWorker<'a> {
    pub fn new(runner: HighsRunner<'a>, heuristic: Box<dyn Worker + 'a>) -> Self {
        Self { runner, heuristic, heuristic_bound: 0, gave_up: None }
    }

    /// Runs the heuristic before a job, since it finds shorter placements far faster than HiGHS.
    fn improve_incumbent(&mut self, state: &mut SolverState) {
        let binary_count = count_binaries(&self.runner.get_hierarchy().instance, state.upper);
        let budget = binary_count.min(MAX_HIGHS_BINARIES) as Work * HIGHS_WORK_PER_BINARY;
        let (mut copy, mut total_work) = (state.clone(), 0);
        copy.raise_bound(self.heuristic_bound, Method::Search, None);
        while total_work < budget
            && !copy.is_decided()
            && !self.runner.stop.is_due()
            && let Continue(work) = self.heuristic.run_step(&mut copy, HIGHS_WORK_PER_BINARY)
        {
            total_work += work.max(1);
        }
        self.heuristic_bound = copy.lower;
        state.offer_schedule(self.runner.instance, copy.incumbent.as_deref());
    }
}

impl Worker for StandaloneHighsWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, _: Work) -> StepResult {
        self.improve_incumbent(state);
        if !state.is_decided() {
            self.runner.start_job(state, None);
            let cause = match self.runner.has_job() {
                true => "HiGHS failed on the model, or its solution does not hold in integers".into(),
                false => format!(
                    "HiGHS gets no model of more than {MAX_HIGHS_BINARIES} binaries or {MAX_HIGHS_NONZEROS} nonzeros"
                ),
            };
            self.gave_up = (!self.runner.finish_job(state, true)).then(|| cause + "; try it with the search");
        }
        Break(())
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        if self.gave_up.is_some() { 0 } else { FULL_WEIGHT }
    }

    fn flush_results(&mut self, state: &mut SolverState) {
        state.gave_up = self.gave_up.take().filter(|_| !state.is_decided() && !self.runner.stop.is_due());
    }
}
