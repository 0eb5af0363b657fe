//! Raises the lower bound of a long program with even-stage limits, by LCG search on its padded instance.
//!
//! Those limits leave the windows of the original instance wide, since an even stage may be used anywhere.

use std::ops::ControlFlow::Continue;
use std::sync::OnceLock;

use super::{LcgWorker, Method, SearchGoal, SolverState, StepResult, Worker, WorkerWeights};
use crate::model::Stop;
use crate::solver::{
    FoldCases, Instance, MIN_LENGTH_IN_PADDING, PADDING_WEIGHT, Stage, WORK_BEFORE_PADDING, Work,
    find_best_padded_instance, list_paddings, work,
};

pub(super) struct PaddingWorker<'a> {
    instance: &'a Instance,
    /// Owned by the caller, so that the inner worker can borrow it.
    padded: &'a OnceLock<Instance>,
    stop: &'a Stop,
    idle_work: Work,
    /// The inner worker, its state for the padded instance, and the number of stages that padding adds.
    search: Option<(LcgWorker<'a>, SolverState, Stage)>,
}

impl<'a> PaddingWorker<'a> {
    pub fn is_applicable(instance: &Instance, stages: Stage) -> bool {
        !instance.has_disjunctions()
            && list_paddings(instance)
                .any(|padding| padding.max_even > 0 && MIN_LENGTH_IN_PADDING * padding.added_stages() <= stages)
    }

    pub fn new(instance: &'a Instance, padded: &'a OnceLock<Instance>, stop: &'a Stop) -> Self {
        Self { instance, padded, stop, idle_work: 0, search: None }
    }
}

impl Worker for PaddingWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let Some((search, padded_state, added)) = &mut self.search else {
            self.idle_work += budget;
            if self.idle_work < WORK_BEFORE_PADDING {
                return Continue(budget);
            }
            let (instance, bound, added) = find_best_padded_instance(self.instance, FoldCases::NearFolds, self.stop);
            let search = LcgWorker::new(self.padded.get_or_init(|| instance), SearchGoal::Bound, None, self.stop);
            self.search = Some((search, SolverState { lower: bound, ..SolverState::new(None) }, added));
            state.raise_bound(bound - added, Method::Search, None);
            return Continue(work::pad_instance(self.instance.len()));
        };
        // Smaller horizons of the padded instance cannot raise the bound, so they are skipped.
        padded_state.raise_bound(state.lower + *added, Method::Search, None);
        if padded_state.is_decided() {
            return Continue(budget);
        }
        let result = search.run_step(padded_state, budget);
        state.raise_bound(padded_state.lower - *added, Method::Search, None);
        result
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        if self.search.as_ref().is_some_and(|(_, state, _)| state.is_decided()) { 0 } else { PADDING_WEIGHT }
    }
}
