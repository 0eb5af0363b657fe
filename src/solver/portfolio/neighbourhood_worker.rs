//! Large neighbourhood search: shortens one segment of the incumbent at a time, by beam search.

use std::ops::ControlFlow::{Break, Continue};

use fastrand::Rng;

use super::{SolverState, StepResult, Worker, WorkerWeights};
use crate::model::Stop;
use crate::solver::beam::{BeamOptions, BeamResult, BeamSearch, DirectedInstance, Direction};
use crate::solver::segments::{JustifiedSchedule, Neighbourhood};
use crate::solver::{
    INITIAL_SEGMENT_WIDTH, Instance, MAX_SEGMENT_STRIDE_PERCENT, MAX_SEGMENT_WIDTH_DOUBLINGS, SEGMENT_LENGTHS,
    Schedule, Stage, Work, build_weight_functions, work,
};

pub(super) struct NeighbourhoodWorker<'a> {
    instance: &'a Instance,
    stop: &'a Stop,
    incumbent: Option<JustifiedSchedule>,
    search: Option<(BeamSearch, Neighbourhood)>,
    /// The number of finished sweeps over the incumbent, and the first stage of the next segment.
    sweep_count: usize,
    next_start: Stage,
    rng: Rng,
}

impl<'a> NeighbourhoodWorker<'a> {
    pub fn new(instance: &'a Instance, seed: u64, stop: &'a Stop) -> Self {
        let rng = Rng::with_seed(seed);
        Self { instance, stop, incumbent: None, search: None, sweep_count: 0, next_start: 0, rng }
    }

    /// Moves to the next segment, and starts its search unless counting refutes it. Returns the work.
    fn start_search(&mut self) -> Work {
        let Some(incumbent) = &self.incumbent else { return 0 };
        let length = SEGMENT_LENGTHS[self.sweep_count % SEGMENT_LENGTHS.len()];
        let width =
            INITIAL_SEGMENT_WIDTH << (self.sweep_count / SEGMENT_LENGTHS.len()).min(MAX_SEGMENT_WIDTH_DOUBLINGS);
        let segment = self.next_start..self.next_start + length;
        self.next_start += self.rng.i32(1..=length * MAX_SEGMENT_STRIDE_PERCENT / 100);
        if segment.end >= incumbent.stage_count {
            (self.sweep_count, self.next_start) = (self.sweep_count + 1, 0);
        }
        let node_count = self.instance.len() * length as usize / incumbent.stage_count.max(length) as usize;
        if let Some(neighbourhood) = incumbent.extract_neighbourhood(self.instance, segment, self.stop) {
            let Neighbourhood { ref instance, horizon, .. } = neighbourhood;
            let direction = if self.rng.bool() { Direction::Forward } else { Direction::Backward };
            let options = BeamOptions { horizon, width, margin: 0, uses_urgency: self.rng.bool(), uses_paths: true };
            let view = DirectedInstance::new(instance, direction);
            let search = BeamSearch::new(&view, &build_weight_functions(instance), options, &mut self.rng);
            self.search = Some((search, neighbourhood));
        }
        work::extract_segment(self.instance.len() + self.instance.count_links(), node_count)
    }
}

impl Worker for NeighbourhoodWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        // An interrupted tightening depends on the clock, and must not affect a placement.
        let (instance, Some(best), false) = (self.instance, &state.incumbent, self.stop.is_due()) else {
            return Break(());
        };
        if self.incumbent.as_ref().is_none_or(|known| known.stage_count > state.upper) {
            let justified = JustifiedSchedule::new(instance, best);
            state.offer_schedule(instance, Some(&Schedule { stages: justified.early.clone(), ..Schedule::default() }));
            (self.incumbent, self.search) = (Some(justified), None);
            return Continue(work::justify_incumbent(instance.len(), instance.count_links()));
        }
        let Some((search, neighbourhood)) = &mut self.search else { return Continue(self.start_search()) };
        let (result, work) = search.run(budget);
        if let BeamResult::Feasible(solution) = &result {
            state.offer_schedule(instance, Some(&neighbourhood.to_full_schedule(solution)));
        }
        self.search.take_if(|_| !matches!(result, BeamResult::Paused));
        Continue(work)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        weights.neighbourhood
    }
}
