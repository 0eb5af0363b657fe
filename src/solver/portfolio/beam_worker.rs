//! Runs beam searches of increasing width in both directions, and adds LP weight functions between them.

use std::ops::ControlFlow::{Break, Continue};

use fastrand::Rng;

use super::{Method, SolverState, StepResult, Worker, WorkerWeights, is_small};
use crate::model::Stop;
use crate::solver::beam::{BeamOptions, BeamResult, BeamSearch, DirectedInstance, Direction};
use crate::solver::heuristics::ListScheduler;
use crate::solver::{
    DIRECTION_COST_RATIO, DIRECTION_WORK_RATIO, EXACT_SEARCH_PERIOD, Instance, LP_WORK_PER_BEAM_WORK,
    MAX_DOMINANCE_DEMANDING_NODES, MAX_DOMINANCE_NODES, MAX_WIDTH_GROWTH, URGENCY_PERIOD, WORK_BEFORE_BEAM_ABORT,
    WORK_BEFORE_COLUMN_GENERATION, WeightFunctionPool, Work, find_best_counting_bound, work,
};

pub(super) struct BeamWorker<'a> {
    instance: &'a Instance,
    stop: &'a Stop,
    directions: [DirectionState; 2],
    /// Created at the first step, which many solves never reach.
    pool: Option<WeightFunctionPool>,
    /// The current search, and its index in `directions`.
    search: Option<(BeamSearch, usize)>,
    has_dominators: bool,
    /// Selects the options of the next search.
    failure_count: u32,
    rng: Rng,
}

/// The statistics of the searches in one direction.
struct DirectionState {
    direction: Direction,
    /// Created for the first search.
    view: Option<DirectedInstance>,
    width: f64,
    work: Work,
    /// The work per unit of width of the last inconclusive search, or `f64::MAX` after an aborted one.
    cost: f64,
    has_finished: bool,
}

impl DirectionState {
    fn get_view(&mut self, instance: &Instance) -> &mut DirectedInstance {
        self.view.get_or_insert_with(|| DirectedInstance::new(instance, self.direction))
    }
}

impl<'a> BeamWorker<'a> {
    pub fn new(instance: &'a Instance, seed: u64, stop: &'a Stop) -> Self {
        let rng = Rng::with_seed(seed);
        let side =
            |direction| DirectionState { direction, view: None, width: 1.0, work: 0, cost: 0.0, has_finished: false };
        let directions = [Direction::Forward, Direction::Backward].map(side);
        Self { instance, stop, directions, pool: None, search: None, has_dominators: false, failure_count: 0, rng }
    }

    fn sum_beam_work(&self) -> Work {
        self.directions.iter().map(|side| side.work).sum()
    }

    /// Runs one preprocessing step whose cost the work so far justifies, and returns its work. `None` if there is none.
    fn prepare_search(&mut self, state: &mut SolverState) -> Option<Work> {
        let (instance, beam_work) = (self.instance, self.sum_beam_work());
        let Some(pool) = &mut self.pool else {
            self.pool = Some(WeightFunctionPool::new(instance));
            return Some(work::build_relaxation(instance.len(), instance.count_links()));
        };
        let cost = work::compute_dominators(instance.len() * (instance.len() + instance.count_links()));
        if !self.has_dominators
            && beam_work > cost
            && instance.len() <= MAX_DOMINANCE_NODES
            && instance.count_demanding_nodes() <= MAX_DOMINANCE_DEMANDING_NODES
        {
            self.has_dominators = true;
            self.directions.iter_mut().for_each(|side| side.get_view(instance).compute_dominators());
            return Some(cost);
        }
        if beam_work < WORK_BEFORE_COLUMN_GENERATION + pool.estimate_next_work() / LP_WORK_PER_BEAM_WORK {
            return None;
        }
        let work = pool.optimize_next(instance, state.max_horizon())?;
        if let Some(count) = find_best_counting_bound(instance, &pool.functions, state.lower, self.stop) {
            state.raise_bound(count.stages, Method::Counting, None);
        }
        Some(work)
    }

    fn start_search(&mut self, state: &SolverState) -> (BeamSearch, usize) {
        let cheapest = self.directions.iter().map(|side| side.cost).fold(f64::MAX, f64::min);
        let weighted_work = |side: &DirectionState| {
            side.work as f64 * if side.cost > cheapest * DIRECTION_COST_RATIO { DIRECTION_WORK_RATIO } else { 1.0 }
        };
        let index = usize::from(weighted_work(&self.directions[1]) < weighted_work(&self.directions[0]));
        let (side, horizon, is_large) = (&mut self.directions[index], state.max_horizon(), !is_small(self.instance));
        let is_exact = !is_large || (self.failure_count + 1).is_multiple_of(EXACT_SEARCH_PERIOD);
        let margin = if is_exact { 0 } else { horizon - state.min_horizon() };
        let uses_urgency = is_large && self.failure_count % URGENCY_PERIOD % 2 == 1;
        let options = BeamOptions { horizon, width: side.width as usize, margin, uses_urgency, uses_paths: is_large };
        let functions = self.pool.as_ref().map_or(&[][..], |pool| &pool.functions);
        (BeamSearch::new(side.get_view(self.instance), functions, options, &mut self.rng), index)
    }

    /// One direction can have far more ready nodes than the other. Until a search in a direction has finished, it is
    /// aborted once it exceeds the total work of the other direction.
    fn should_abort(&self, search: &BeamSearch, index: usize) -> bool {
        let other = &self.directions[1 - index];
        !self.directions[index].has_finished
            && other.has_finished
            && search.work > other.work.max(WORK_BEFORE_BEAM_ABORT)
    }

    /// Searches for weight functions that prune the states in the truncated levels of `failed`. Returns the work.
    fn separate_truncated_states(&mut self, failed: &BeamSearch) -> Work {
        let (beam_work, mut work) = (self.sum_beam_work(), 0);
        while let Some(pool) =
            self.pool.as_mut().filter(|pool| pool.has_separation_budget(beam_work) && !self.stop.is_due())
            && let Some(subproblem) = failed.sample_subproblem(&mut self.rng)
        {
            work += pool.separate_subproblem(&subproblem, &mut self.rng);
        }
        work
    }
}

impl Worker for BeamWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        // An interrupted pool depends on the clock, and must not affect a placement.
        if self.stop.is_due() {
            return Break(());
        }
        let (instance, horizon) = (self.instance, state.max_horizon());
        let (mut search, index) = match self.search.take().filter(|running| running.0.horizon() == horizon) {
            Some(running) => running,
            None => match self.prepare_search(state) {
                Some(work) => return Continue(work),
                None => self.start_search(state),
            },
        };
        let should_abort = self.should_abort(&search, index);
        let ((result, work), side) = (search.run(budget), &mut self.directions[index]);
        side.work += work;
        side.has_finished |= !matches!(result, BeamResult::Paused);
        match result {
            BeamResult::Paused if should_abort => side.cost = f64::MAX,
            BeamResult::Paused => self.search = Some((search, index)),
            BeamResult::Feasible(schedule) => {
                let rebuilt = ListScheduler::from_schedule(instance, &schedule).build_schedule();
                state.offer_schedule(instance, rebuilt.as_ref());
                state.offer_schedule(instance, Some(&schedule));
            }
            BeamResult::Infeasible => state.raise_bound(horizon + 1, Method::Search, Some(instance.all_resources())),
            BeamResult::Inconclusive => {
                let (width, growth) = (search.width() as f64, 1.0 + search.work as f64 / search.truncated_work as f64);
                (side.cost, side.width) = (search.work as f64 / width, width * growth.min(MAX_WIDTH_GROWTH));
                self.failure_count += 1;
                return Continue(work + self.separate_truncated_states(&search));
            }
        }
        Continue(work)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        weights.heuristic
    }

    fn is_beam_search(&self) -> bool {
        true
    }
}
