//! Runs branch, bound and remember just below the incumbent.

use std::ops::ControlFlow::Continue;

use super::{Method, SolverState, StepResult, Worker, WorkerWeights};
use crate::solver::beam::{BeamResult, Direction};
use crate::solver::line::LineSearch;
use crate::solver::{FULL_WEIGHT, Instance, WORK_BEFORE_LINE_SEARCH, Work, work};

pub(super) struct LineWorker<'a> {
    instance: &'a Instance,
    idle_work: Work,
    search: Option<LineSearch<'a>>,
    has_given_up: bool,
}

impl<'a> LineWorker<'a> {
    /// `None` unless the search supports `instance`.
    pub fn new(instance: &'a Instance) -> Option<Self> {
        LineSearch::supports(instance).then_some(Self { instance, idle_work: 0, search: None, has_given_up: false })
    }
}

impl Worker for LineWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let (instance, horizon) = (self.instance, state.max_horizon());
        let Some(search) = &mut self.search else {
            self.idle_work += budget;
            if self.has_given_up || self.idle_work < WORK_BEFORE_LINE_SEARCH {
                return Continue(budget);
            }
            self.search = LineSearch::new(instance, &[Direction::Forward, Direction::Backward]);
            return Continue(work::compute_dominators(instance.len() * (instance.len() + instance.count_links())));
        };
        let (result, work) = search.run(horizon, budget);
        match result {
            BeamResult::Paused => {}
            BeamResult::Feasible(schedule) => state.offer_schedule(instance, Some(&schedule)),
            BeamResult::Infeasible => state.raise_bound(horizon + 1, Method::Search, Some(instance.all_resources())),
            BeamResult::Inconclusive => (self.search, self.has_given_up) = (None, true),
        }
        Continue(work)
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        if self.has_given_up { 0 } else { FULL_WEIGHT }
    }
}
