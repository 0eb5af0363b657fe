//! Runs HiGHS on the relaxations of the hierarchy, one job at a time.

use super::{Method, RelaxationHierarchy, SolverState};
use crate::milp::Model;
use crate::milp::highs::{HighsResult, HighsRun, Settings, Style};
use crate::model::{Order, Problem, Stop};
use crate::solver::formulation::{ColumnLayout, Labels, add_fold_splits, build_model, count_binaries};
use crate::solver::{
    HIGHS_WORK_PER_BINARY, HIGHS_WORK_PER_NONZERO, Instance, MAX_HIGHS_BINARIES, MAX_HIGHS_NONZEROS, Schedule, Stage,
    Work, strengthen_instance,
};

pub(super) struct HighsRunner<'a> {
    pub instance: &'a Instance,
    pub stop: &'a Stop,
    problem: &'a Problem,
    order: &'a Order,
    hierarchy: Option<RelaxationHierarchy<'a>>,
    job: Option<HighsJob>,
}

struct HighsJob {
    layout: ColumnLayout,
    /// `None` once the run has ended and `result` is set.
    run: Option<HighsRun>,
    result: HighsResult,
    /// The stage count of the start solution.
    horizon: Stage,
}

impl<'a> HighsRunner<'a> {
    pub fn new(instance: &'a Instance, problem: &'a Problem, order: &'a Order, stop: &'a Stop) -> Self {
        Self { instance, stop, problem, order, hierarchy: None, job: None }
    }

    pub fn get_hierarchy(&mut self) -> &mut RelaxationHierarchy<'a> {
        self.hierarchy.get_or_insert_with(|| RelaxationHierarchy::new(self.instance, self.stop))
    }

    pub fn has_job(&self) -> bool {
        self.job.is_some()
    }

    /// Starts a job on the current relaxation from the incumbent, unless the model is too large for `budget`.
    pub fn start_job(&mut self, state: &SolverState, budget: Option<Work>) {
        let Some(incumbent) = state.incumbent.as_ref().filter(|_| !state.is_decided()) else { return };
        let (stop, labels) = (self.stop, Labels::new(self.problem, self.order));
        let relaxation = &*self.get_hierarchy();
        let instance = &*relaxation.instance;
        let binary_count = count_binaries(instance, state.upper);
        let exceeds_budget = budget.is_some_and(|budget| binary_count as u64 * HIGHS_WORK_PER_BINARY > budget);
        if stop.is_due() || binary_count > MAX_HIGHS_BINARIES || exceeds_budget {
            return;
        }
        let (instance, start) =
            strengthen_instance(instance, &relaxation.functions, instance.restrict(incumbent), stop);
        let built = Model::build_within(MAX_HIGHS_NONZEROS, stop, |model| {
            let layout = build_model(model, &instance, &labels, state.lower, state.upper)?;
            add_fold_splits(model, &instance, &labels, &layout, state.upper).map(|()| layout)
        });
        let Ok((model, layout)) = built else { return };
        let max_lp_iterations = budget.map(|budget| budget / (HIGHS_WORK_PER_NONZERO * model.nonzeros() as u64));
        let start = layout.encode_schedule(&instance, &start);
        let settings = Settings { start, known_bound: state.lower.into(), max_lp_iterations, style: Style::Branching };
        let run = Some(HighsRun::start(model, settings, stop));
        self.job = Some(HighsJob { layout, run, result: HighsResult::default(), horizon: state.upper });
    }

    /// Stores the result of the job if it has ended. Returns whether it is still running.
    pub fn poll_job(&mut self) -> bool {
        let Some(job) = &mut self.job else { return false };
        if let Some(result) = job.run.as_ref().and_then(HighsRun::poll) {
            (job.run, job.result) = (None, result);
        }
        job.run.is_some()
    }

    pub fn wait_for_job(&mut self) {
        if let Some(job) = &mut self.job
            && let Some(run) = job.run.take()
        {
            job.result = run.wait();
        }
    }

    /// The bound of a job that has ended. A bound above a known placement is a fault of HiGHS, and is ignored.
    pub fn get_bound(&self, state: &SolverState) -> Option<Stage> {
        let job = self.job.as_ref()?;
        job.result.bound.filter(|&bound| bound <= state.upper.min(job.horizon).into()).map(|bound| bound as Stage)
    }

    pub fn raise_bound(&mut self, state: &mut SolverState, bound: Stage) {
        state.raise_bound(bound, Method::Highs, Some(self.get_hierarchy().kept));
    }

    /// Waits for the job and records its results. Returns whether it solved its relaxation and moved to the next.
    /// `is_only_worker` says that no other worker can raise the bound in this round.
    pub fn finish_job(&mut self, state: &mut SolverState, is_only_worker: bool) -> bool {
        self.wait_for_job();
        let bound = self.get_bound(state);
        let Some(HighsJob { layout, result: HighsResult { values: Some(values), .. }, .. }) = self.job.take() else {
            return false;
        };
        // The list scheduler enforces every constraint, so a wrong solution can only be a poor guide.
        let solution = layout.decode_schedule(&self.get_hierarchy().instance, &values);
        let scheduler = self.get_hierarchy().make_scheduler(&solution);
        // A placement from an interrupted run depends on the clock, so it must not be one that is proven optimal.
        let is_repeatable = |placed: &Schedule| {
            !self.stop.is_due()
                || (is_only_worker && self.instance.count_stages(&placed.stages) > bound.unwrap_or(0).max(state.lower))
        };
        state.offer_schedule(self.instance, scheduler.build_schedule().filter(is_repeatable).as_ref());
        let Some(bound) = bound.filter(|&bound| bound <= state.upper) else { return false };
        self.raise_bound(state, bound);
        let hierarchy = self.get_hierarchy();
        let is_solved = hierarchy.instance.count_stages(&solution.stages) <= bound && !state.is_decided();
        is_solved && hierarchy.add_resource(&scheduler)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Input;
    use crate::solver::heuristics::ListScheduler;

    #[test]
    fn a_failure_or_a_wrong_result_of_highs_changes_nothing() {
        let input = Input::read("instances/router".as_ref(), None).unwrap();
        let problem = Problem::new(&input.program, &input.chip, input.control).unwrap();
        let order = problem.compute_order().unwrap();
        let (instance, stop) = (Instance::new(&problem, &order).unwrap(), Stop::never());
        let mut state = SolverState::new(None);
        state.raise_bound(instance.compute_window_bound(), Method::Chains, None);
        state.offer_schedule(&instance, ListScheduler::from_windows(&instance).build_schedule().as_ref());
        let expected = (state.lower, state.incumbent.clone());

        let (mut runner, labels) =
            (HighsRunner::new(&instance, &problem, &order, &stop), Labels::new(&problem, &order));
        for has_failed in [true, false] {
            let relaxation = runner.get_hierarchy().instance.clone();
            let built = Model::build(&stop, |model| build_model(model, &relaxation, &labels, state.lower, state.upper));
            let (model, layout) = built.unwrap();
            let invalid = HighsResult { values: Some(oxc_index::index_vec![-9; model.nonzeros()]), bound: Some(1000) };
            let result = if has_failed { HighsResult::default() } else { invalid };
            runner.job = Some(HighsJob { layout, run: None, result, horizon: state.upper });
            assert_eq!(runner.get_bound(&state), None);
            assert!(!runner.finish_job(&mut state, false));
            assert_eq!((state.lower, state.incumbent.clone()), expected);
        }
    }
}
