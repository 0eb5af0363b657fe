//! The portfolio solver: runs bounds, heuristics and exact methods against one deadline.

mod background_highs_worker;
mod beam_worker;
mod breakout_worker;
mod delayed_worker;
mod hierarchy;
mod highs_runner;
mod justify_worker;
mod lcg_worker;
mod line_worker;
mod neighbourhood_worker;
mod outcome;
mod padding_worker;
mod probing_worker;
mod repair_worker;
mod scheduler;
mod standalone_highs_worker;
mod state;
mod worker_weights;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::beam::BeamSearch;
use super::heuristics::{BreakoutSearch, ListScheduler, merge_parts, schedule_greedily};
use super::{
    GENERAL_WORKER_DELAY, HORIZON_GROWTH, Instance, LcgResult, LcgSolver, NEVER, Obstacle, ROUND_BUDGET, Schedule,
    Stage, Work, build_weight_functions, tighten,
};
use crate::checker::placement::{Given, verify};
use crate::model::{Error, Order, Placement, Problem, Result};
use background_highs_worker::BackgroundHighsWorker;
use beam_worker::BeamWorker;
use breakout_worker::BreakoutWorker;
use delayed_worker::DelayedWorker;
use hierarchy::RelaxationHierarchy;
use highs_runner::HighsRunner;
use justify_worker::JustifyWorker;
use lcg_worker::{LcgWorker, SearchGoal};
use line_worker::LineWorker;
use neighbourhood_worker::NeighbourhoodWorker;
pub use outcome::{Engine, Method, Options, Outcome, Progress, RunOptions, SolveSummary, Statistics, Status};
use padding_worker::PaddingWorker;
use probing_worker::ProbingWorker;
use repair_worker::RepairWorker;
use scheduler::{RoundScheduler, StepResult, Worker};
use standalone_highs_worker::StandaloneHighsWorker;
use state::SolverState;
use worker_weights::{WeightPolicy, WorkerWeights, is_small};

/// Finds a placement with the fewest stages, and proves it. When `options.stop` is due it returns the best
/// placement and bound so far. A run that ends in a proof gives the same placement every time.
pub fn solve(problem: &Problem, options: &Options) -> Result<Outcome> {
    solve_with_hint(problem, options, None, Work::MAX)
}

/// `solve`, with the search for placements starting near `hint`, a placement of a similar problem. The workers
/// stop once their rounds have had a budget of `work_limit`.
pub(crate) fn solve_with_hint(
    problem: &Problem,
    options: &Options,
    hint: Option<&Placement>,
    work_limit: Work,
) -> Result<Outcome> {
    let started = Instant::now();
    if let Some(fault) = options.start.and_then(|start| Given::new(problem, start.clone()).as_start().err().cloned()) {
        return Err(Error::new(format!("the placement to start from is invalid: {fault}")));
    }
    let is_short = |placement: &Placement| options.max_stages.is_none_or(|limit| placement.stage_count() <= limit);
    let compiled = options.start.is_none().then(|| problem.compiler_placement().filter(is_short)).flatten();
    let compiled = compiled.filter(|placement| verify(problem, placement).first_fault().is_none());
    let options = &Options { start: options.start.or(compiled.as_ref()), ..options.clone() };
    let order = problem.compute_order()?;
    let max_stages = options.max_stages.map(|max_stages| max_stages.min(NEVER as u32 - 1) as Stage);
    let state = SolverState::new(max_stages);
    let statistics = Statistics::default();
    let mut solver =
        Solver { problem, order: &order, options, hint, work_limit, started, state, reported: None, statistics };
    match Instance::new(problem, &order) {
        Ok(mut instance) => {
            solver.solve(&mut instance);
            let placement = solver.extract_placement(&instance);
            solver.build_outcome(placement, None)
        }
        Err(obstacle) => solver.build_outcome(None, Some(*obstacle)),
    }
}

struct Solver<'a> {
    problem: &'a Problem,
    order: &'a Order,
    options: &'a Options<'a>,
    hint: Option<&'a Placement>,
    work_limit: Work,
    started: Instant,
    state: SolverState,
    reported: Option<Progress>,
    statistics: Statistics,
}

impl Solver<'_> {
    fn solve(&mut self, instance: &mut Instance) {
        let start = self.options.start.map(|start| Schedule::from_placement(self.problem, self.order, instance, start));
        let (plain, urgent) = (schedule_greedily(instance), ListScheduler::from_windows(instance).build_schedule());
        let count =
            |placed: &Option<Schedule>| placed.as_ref().map(|placed| instance.count_stages(&placed.stages) as u32);
        (self.statistics.greedy_stages, self.statistics.heuristic_stages) = (count(&plain), count(&urgent));
        [start, urgent, plain].iter().for_each(|placed| self.state.offer_schedule(instance, placed.as_ref()));
        self.state.raise_bound(instance.compute_window_bound(), Method::Chains, None);
        if self.poll_termination() {
            return;
        }

        let stop = &self.options.stop;
        let bound = tighten(instance, stop);
        // Windows from an interrupted tightening must not affect the placement, or results would not repeat.
        let placed = (!stop.is_due()).then(|| ListScheduler::from_windows(instance).build_schedule()).flatten();
        self.state.offer_schedule(instance, placed.as_ref());
        self.state.raise_bound(bound, Method::Counting, None);
        if !self.poll_termination() && self.state.incumbent.is_none() {
            self.find_first_schedule(instance);
        }
        if self.state.incumbent.is_some() {
            self.run_rounds(instance);
        }
    }

    /// Returns `options.start` if no shorter placement was found, and otherwise the incumbent with its parts merged.
    fn extract_placement(&mut self, instance: &Instance) -> Option<Placement> {
        let best = self.state.incumbent.as_ref()?;
        if let Some(start) = self.options.start.filter(|start| start.stage_count() == self.state.upper as u32) {
            return Some(start.reorder(self.problem.blocks()));
        }
        let merged = merge_parts(instance, best, &self.options.stop);
        self.state.offer_schedule(instance, Some(&merged));
        Some(merged.to_placement(self.problem, self.order, instance))
    }

    /// Finds a first schedule after list scheduling failed on a pin or a disjunction, or proves that none exists.
    fn find_first_schedule(&mut self, instance: &Instance) {
        let (pinned, sufficient) = instance.extract_pinned_subproblem();
        let (functions, pinned) = (build_weight_functions(&pinned), Arc::new(pinned));
        // With disjunctions, the sufficient horizon is far larger than most programs need.
        let initial = self.state.max_stages.unwrap_or(HORIZON_GROWTH * self.state.lower).min(sufficient);
        let mut horizon = if instance.has_disjunctions() { initial } else { sufficient };
        while !self.poll_termination() {
            if !LcgSolver::fits_memory(&pinned, horizon) {
                self.state.gave_up =
                    Some("the pinned tables have too many possible stages for the search's memory limit".into());
                return;
            }
            let mut search = LcgSolver::new(pinned.clone(), &functions, horizon);
            loop {
                match search.run(*ROUND_BUDGET.end()).0 {
                    LcgResult::Feasible(solution) => {
                        let placed = ListScheduler::from_relaxation(instance, &pinned, &solution).build_schedule();
                        return self.state.offer_schedule(instance, placed.as_ref());
                    }
                    LcgResult::Infeasible => break,
                    LcgResult::Paused if self.poll_termination() => return,
                    LcgResult::Paused => {}
                }
            }
            self.state.raise_bound(if horizon == sufficient { NEVER } else { horizon + 1 }, Method::Search, None);
            horizon = (HORIZON_GROWTH * horizon).min(sufficient);
        }
    }

    fn run_rounds(&mut self, instance: &Instance) {
        let Options { stop, seed, engine, .. } = self.options;
        let threads = self.options.to_run_options().thread_count();
        let (padded, policy) = (OnceLock::new(), WeightPolicy::new(instance, self.state.lower));
        let mut workers: Vec<Box<dyn Worker>> = Vec::new();
        let heuristic: Box<dyn Worker> = match BeamSearch::supports(instance) {
            true => Box::new(BeamWorker::new(instance, *seed, stop)),
            false => Box::new(JustifyWorker::new(instance, *seed)),
        };
        let highs = HighsRunner::new(instance, self.problem, self.order, stop);
        if *engine == Engine::Ilp {
            workers.push(Box::new(StandaloneHighsWorker::new(highs, heuristic)));
        } else {
            let hint = self.hint.map(|hint| Schedule::from_placement(self.problem, self.order, instance, hint));
            let has_tables = !instance.tables.is_empty();
            let new_search = |goal, hint| Box::new(LcgWorker::new(instance, goal, hint, stop));
            let mut general: Vec<Box<dyn Worker>> =
                vec![new_search(SearchGoal::Bound, None), new_search(SearchGoal::Placement, hint.clone())];
            if let Some(hint) = hint.clone().filter(|_| has_tables) {
                general.push(Box::new(RepairWorker::new(instance, hint, *seed, stop)));
            }
            let mut delay = 0;
            if has_tables && BreakoutSearch::supports(instance, self.state.upper) {
                workers.push(Box::new(BreakoutWorker::new(instance, hint, *seed)));
                if self.hint.is_some() {
                    workers.push(new_search(SearchGoal::TightBound, None));
                    delay = GENERAL_WORKER_DELAY;
                }
            } else {
                general.push(heuristic);
            }
            for worker in general {
                workers.push(if delay > 0 { Box::new(DelayedWorker { worker, delay }) } else { worker });
            }
            if let Some(worker) = LineWorker::new(instance) {
                workers.push(Box::new(worker));
            } else if policy.uses_segments {
                workers.push(Box::new(NeighbourhoodWorker::new(instance, *seed, stop)));
                workers.push(Box::new(ProbingWorker::new(instance, stop)));
            }
            if PaddingWorker::is_applicable(instance, self.state.lower) {
                workers.push(Box::new(PaddingWorker::new(instance, &padded, stop)));
            }
            if *engine != Engine::Search {
                workers.push(Box::new(BackgroundHighsWorker::new(highs, threads > 1)));
            }
        }
        let mut scheduler = RoundScheduler::new(workers, policy);
        while !self.poll_termination()
            && scheduler.total_work < self.work_limit
            && scheduler.run_round(&mut self.state, threads)
        {}
        scheduler.flush_results(&mut self.state);
    }

    /// Reports any progress, and returns whether the solve is decided or stopped.
    fn poll_termination(&mut self) -> bool {
        let stages = self.state.incumbent.as_ref().map(|_| self.state.upper as u32);
        let progress = Progress { stages, lower_bound: self.state.lower as u32 };
        let before = self.reported.replace(progress);
        if before.is_none_or(|before| before.stages != stages) {
            self.statistics.seconds_to_best = self.started.elapsed().as_secs_f64();
        }
        if let Some(report) = self.options.progress.filter(|_| before != Some(progress) && self.state.lower < NEVER) {
            report(progress);
        }
        self.state.is_decided() || self.options.stop.is_due()
    }

    fn build_outcome(mut self, placement: Option<Placement>, obstacle: Option<Obstacle>) -> Result<Outcome> {
        self.state.raise_bound(if obstacle.is_some() { NEVER } else { 0 }, Method::Obstacle, None);
        self.poll_termination();
        let SolverState { lower, proved_by, relaxation, upper, max_stages, gave_up, .. } = self.state;
        let verdict = placement.as_ref().map(|placement| verify(self.problem, placement));
        if let Some(verdict) = &verdict {
            let fault = verdict.first_fault().map(ToString::to_string);
            let miscount =
                || format!("it has {} stages, against a count of {upper} and a bound of {lower}", verdict.stages);
            if let Some(fault) = fault.or_else(|| (verdict.stages != upper as u32 || lower > upper).then(miscount)) {
                return Err(Error::internal(format!("the placement found is wrong: {fault}")));
            }
        }
        let limit = max_stages.unwrap_or(NEVER - 1);
        let status = match () {
            () if lower > limit => Status::Infeasible,
            () if upper > limit => Status::Unknown,
            () if lower == upper => Status::Optimal,
            () => Status::Feasible,
        };
        let (placement, verdict) = placement.zip(verdict).filter(|_| status != Status::Infeasible).unzip();
        Ok(Outcome {
            status,
            stages: verdict.as_ref().map(|verdict| verdict.stages),
            lower_bound: (lower < NEVER).then_some(lower as u32),
            proved_by,
            placement,
            loads: verdict.map(|verdict| verdict.loads).unwrap_or_default(),
            obstacle,
            gave_up,
            relaxation,
            digest: self.problem.digest,
            statistics: Statistics { seconds: self.started.elapsed().as_secs_f64(), ..self.statistics },
        })
    }
}
