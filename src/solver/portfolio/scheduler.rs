//! Runs workers in parallel and deterministically: they exchange their states at fixed work counts, never by the clock.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{SolverState, WeightPolicy, WorkerWeights};
use crate::solver::{FULL_WEIGHT, ROUND_BUDGET, STEP_BUDGET, TOTAL_WORK_PER_ROUND_BUDGET, Work};

/// `Continue` has the work done. `Break` ends the worker's turn in this round.
pub(super) type StepResult = ControlFlow<(), Work>;

pub(super) trait Worker: Send {
    /// Works for about `budget` work units, and records any improvement in `state`.
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult;

    /// The worker's percentage of the round's budget, or 0 if it has no work left.
    fn select_weight(&self, weights: &WorkerWeights) -> u64;

    fn is_beam_search(&self) -> bool {
        false
    }

    /// Whether it occupies a thread of its own between steps. This may depend on the clock.
    fn is_busy_in_background(&mut self) -> bool {
        false
    }

    /// Called after the last round, to record any result that was withheld for determinism.
    fn flush_results(&mut self, _state: &mut SolverState) {}
}

pub(super) struct RoundScheduler<'a> {
    /// Each worker with its work credit. A step that overruns it is charged to the next rounds.
    workers: Vec<(Box<dyn Worker + 'a>, i64)>,
    policy: WeightPolicy,
    /// The sum of the budgets of all rounds so far.
    pub total_work: Work,
    is_incumbent_from_beam: bool,
}

impl<'a> RoundScheduler<'a> {
    pub fn new(workers: Vec<Box<dyn Worker + 'a>>, policy: WeightPolicy) -> Self {
        let workers = workers.into_iter().map(|worker| (worker, 0)).collect();
        Self { workers, policy, total_work: 0, is_incumbent_from_beam: false }
    }

    pub fn flush_results(self, state: &mut SolverState) {
        self.workers.into_iter().for_each(|(mut worker, _)| worker.flush_results(state));
    }

    /// Runs each worker on a copy of `state`, and merges the copies in order. Returns false if no worker has work left.
    pub fn run_round(&mut self, state: &mut SolverState, threads: usize) -> bool {
        let weights = self.policy.compute_weights(state, self.total_work, self.is_incumbent_from_beam);
        if self.workers.iter().all(|(worker, _)| worker.select_weight(&weights) == 0) {
            return false;
        }
        let budget = (self.total_work / TOTAL_WORK_PER_ROUND_BUDGET).clamp(*ROUND_BUDGET.start(), *ROUND_BUDGET.end());
        self.total_work += budget;
        let busy: usize = self.workers.iter_mut().map(|(worker, _)| usize::from(worker.is_busy_in_background())).sum();
        let mut copies = vec![state.clone(); self.workers.len()];
        // Workers with at least this index can no longer change the result.
        let cutoff = AtomicUsize::new(usize::MAX);
        let threads = threads.saturating_sub(busy).min(copies.len());
        let queue = Mutex::new(self.workers.iter_mut().zip(&mut copies).enumerate());
        let pop_worker = || queue.lock().ok()?.next();
        let run_workers = || {
            while let Some((index, ((worker, credit), copy))) = pop_worker() {
                *credit += (budget * worker.select_weight(&weights) / FULL_WEIGHT) as i64;
                while *credit > 0 && index < cutoff.load(Ordering::Relaxed) {
                    match worker.run_step(copy, STEP_BUDGET.min(*credit as Work)) {
                        ControlFlow::Continue(work) => *credit -= work.max(1) as i64,
                        ControlFlow::Break(()) => *credit = 0,
                    }
                    if copy.is_decided() {
                        // An earlier worker's placement would win a tie, unless the old incumbent is the result.
                        cutoff.fetch_min(if copy.upper < state.upper { index } else { 0 }, Ordering::Relaxed);
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // If a thread fails to start, the others drain the queue.
                let _ = std::thread::Builder::new().spawn_scoped(scope, run_workers);
            }
            run_workers();
        });
        for ((worker, _), copy) in self.workers.iter().zip(copies) {
            if state.is_decided() {
                break;
            }
            state.raise_bound(copy.lower, copy.proved_by, copy.relaxation);
            if copy.upper < state.upper {
                (state.upper, state.incumbent) = (copy.upper, copy.incumbent);
                self.is_incumbent_from_beam = worker.is_beam_search();
            }
        }
        true
    }
}
