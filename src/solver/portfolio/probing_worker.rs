//! Raises the lower bound of a long program by probing its heads, or those of its padded instance.

use std::ops::ControlFlow::{Break, Continue};

use super::{Method, PaddingWorker, SolverState, StepResult, Worker, WorkerWeights};
use crate::model::Stop;
use crate::solver::segments::HeadProber;
use crate::solver::{FoldCases, Instance, PROBE_DEPTH, PROBING_SWEEPS, Stage, Work, find_best_padded_instance, work};

pub(super) struct ProbingWorker<'a> {
    instance: &'a Instance,
    stop: &'a Stop,
    /// The prober, and the number of stages that padding adds.
    prober: Option<(HeadProber<'a>, Stage)>,
}

impl<'a> ProbingWorker<'a> {
    pub fn new(instance: &'a Instance, stop: &'a Stop) -> Self {
        Self { instance, stop, prober: None }
    }
}

impl Worker for ProbingWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        if self.stop.is_due() {
            return Break(());
        }
        let Some((prober, added)) = &mut self.prober else {
            let (instance, bound, added) = match PaddingWorker::is_applicable(self.instance, state.lower) {
                true => find_best_padded_instance(self.instance, FoldCases::Everywhere, self.stop),
                false => (self.instance.clone(), 0, 0),
            };
            state.raise_bound(bound - added, Method::Search, None);
            self.prober = Some((HeadProber::new(instance, PROBE_DEPTH, self.stop), added));
            return Continue(work::pad_instance(self.instance.len()));
        };
        let work = prober.run(budget);
        state.raise_bound(prober.bound - *added, Method::Search, None);
        Continue(work)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        let is_finished = self.prober.as_ref().is_some_and(|(prober, _)| prober.sweep_count >= PROBING_SWEEPS);
        if is_finished { 0 } else { weights.probing }
    }
}
