//! Searches near a placement of a similar problem, such as one with another table size.

use std::ops::ControlFlow::Continue;

use super::{Method, RelaxationHierarchy, SolverState, StepResult, Worker, WorkerWeights};
use crate::model::Stop;
use crate::solver::{AssumptionRepair, Instance, LcgResult, LcgSolver, REPAIR_WEIGHT, Schedule, Work, work};

pub(super) struct RepairWorker<'a> {
    instance: &'a Instance,
    hint: Schedule,
    seed: u64,
    stop: &'a Stop,
    running: Option<(RelaxationHierarchy<'a>, LcgSolver, AssumptionRepair)>,
}

impl<'a> RepairWorker<'a> {
    pub fn new(instance: &'a Instance, hint: Schedule, seed: u64, stop: &'a Stop) -> Self {
        Self { instance, hint, seed, stop, running: None }
    }
}

impl Worker for RepairWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let (instance, horizon) = (self.instance, state.max_horizon());
        let Some((hierarchy, search, repair)) = self.running.as_mut().filter(|it| it.1.horizon() == horizon) else {
            if !LcgSolver::fits_memory(instance, horizon) {
                return Continue(budget);
            }
            let hierarchy = RelaxationHierarchy::with_resources(instance, instance.all_resources(), self.stop);
            let search = LcgSolver::new(hierarchy.instance.clone(), &hierarchy.functions, horizon);
            let repair = AssumptionRepair::new(hierarchy.instance.restrict(&self.hint), self.seed);
            self.running = Some((hierarchy, search, repair));
            return Continue(work::build_relaxation(instance.len(), instance.count_links()));
        };
        let (result, work) = repair.run(search, budget);
        match result {
            LcgResult::Paused => {}
            LcgResult::Infeasible => state.raise_bound(horizon + 1, Method::Search, Some(hierarchy.kept)),
            LcgResult::Feasible(solution) => {
                state.offer_schedule(instance, hierarchy.make_scheduler(&solution).build_schedule().as_ref())
            }
        }
        Continue(work)
    }

    fn select_weight(&self, _: &WorkerWeights) -> u64 {
        REPAIR_WEIGHT
    }
}
