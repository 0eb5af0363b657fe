//! Runs the LCG solver along the relaxation hierarchy, at one end of the gap between the lower bound and the incumbent.

use std::ops::ControlFlow::{Break, Continue};

use super::{Method, RelaxationHierarchy, SolverState, StepResult, Worker, WorkerWeights};
use crate::model::Stop;
use crate::solver::heuristics::ListScheduler;
use crate::solver::{
    CONFLICTS_BEFORE_SYMMETRY, CONFLICTS_PER_RELAXATION, CONFLICTS_PER_RESET, Instance, LcgResult, LcgSolver,
    MAX_SYMMETRY_NODES, Schedule, WORK_BEFORE_ASSIGNMENT_LP, Work, work,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchGoal {
    /// Raises the lower bound until a placement reaches it.
    Bound,
    /// Improves the incumbent until one stage fewer is proven infeasible.
    Placement,
    /// As `Bound`, for a problem that is known to be nearly feasible, so that no relaxation is likely to refute it.
    TightBound,
}

pub(super) struct LcgWorker<'a> {
    instance: &'a Instance,
    goal: SearchGoal,
    stop: &'a Stop,
    hierarchy: Option<RelaxationHierarchy<'a>>,
    search: Option<LcgSolver>,
    /// A nearly feasible schedule of the full instance, which supplies preferred values.
    guide: Option<Schedule>,
    reset_count: u64,
    /// The work of all its searches.
    total_work: Work,
}

impl<'a> LcgWorker<'a> {
    pub fn new(instance: &'a Instance, goal: SearchGoal, hint: Option<Schedule>, stop: &'a Stop) -> Self {
        Self { instance, goal, stop, hierarchy: None, search: None, guide: hint, reset_count: 0, total_work: 0 }
    }

    /// Ends the turn if `stop` is due, since the choice of the relaxation may then depend on the clock.
    fn end_setup_step(&self, work: Work) -> StepResult {
        if self.stop.is_due() { Break(()) } else { Continue(work) }
    }
}

impl Worker for LcgWorker<'_> {
    fn run_step(&mut self, state: &mut SolverState, budget: Work) -> StepResult {
        let instance = self.instance;
        let horizon = if self.goal == SearchGoal::Placement { state.max_horizon() } else { state.min_horizon() };
        let setup_work = work::build_relaxation(instance.len(), instance.count_links());
        let improves_tables = self.goal == SearchGoal::Placement && !instance.tables.is_empty();
        let Some(hierarchy) = &mut self.hierarchy else {
            // The division of tables in a relaxation is a poor guide to their division under all limits.
            self.hierarchy = Some(if improves_tables || self.goal == SearchGoal::TightBound {
                RelaxationHierarchy::with_resources(instance, instance.all_resources(), self.stop)
            } else {
                RelaxationHierarchy::new(instance, self.stop)
            });
            return self.end_setup_step(setup_work);
        };
        // A tight but feasible relaxation can be far harder than the next one.
        if !instance.tables.is_empty()
            && self.search.as_ref().is_some_and(|search| search.conflicts() >= CONFLICTS_PER_RELAXATION)
            && hierarchy.kept != instance.all_resources()
        {
            hierarchy.add_resource(&ListScheduler::from_windows(instance));
            self.search = None;
            return self.end_setup_step(setup_work);
        }

        let search = match &mut self.search {
            Some(search) if search.horizon() >= horizon => search,
            // A better incumbent may reduce the horizon enough.
            _ if !LcgSolver::fits_memory(&hierarchy.instance, horizon) => return Continue(budget),
            stale => {
                let search = stale.insert(LcgSolver::new(hierarchy.instance.clone(), &hierarchy.functions, horizon));
                if self.goal != SearchGoal::Placement {
                    search.favour_proofs();
                }
                let guide = self.guide.as_ref().or(state.incumbent.as_deref().filter(|_| improves_tables));
                guide.iter().for_each(|guide| search.set_preferred(&hierarchy.instance.restrict(guide)));
                search
            }
        };
        if search.horizon() > horizon {
            search.lower_horizon(horizon);
            state.incumbent.iter().for_each(|best| search.set_preferred(&hierarchy.instance.restrict(best)));
        }
        if improves_tables && search.conflicts() / CONFLICTS_PER_RESET > self.reset_count {
            self.reset_count += 1;
            search.reset_brancher();
            let guides = [self.guide.as_ref(), state.incumbent.as_deref(), None];
            let guide = guides[self.reset_count as usize % guides.len()];
            guide.iter().for_each(|guide| search.set_preferred(&hierarchy.instance.restrict(guide)));
        }
        if search.conflicts() >= CONFLICTS_BEFORE_SYMMETRY && instance.len() <= MAX_SYMMETRY_NODES {
            search.break_symmetry();
        }
        if self.goal != SearchGoal::Placement
            && !instance.tables.is_empty()
            && self.total_work >= WORK_BEFORE_ASSIGNMENT_LP
            && hierarchy.kept == instance.all_resources()
        {
            search.enable_assignment_lp();
        }
        let (result, work) = search.run(budget);
        self.total_work += work;
        match result {
            LcgResult::Paused => {}
            LcgResult::Infeasible => state.raise_bound(horizon + 1, Method::Search, Some(hierarchy.kept)),
            LcgResult::Feasible(solution) => {
                let scheduler = hierarchy.make_scheduler(&solution);
                state.offer_schedule(instance, scheduler.build_schedule().as_ref());
                if state.upper <= horizon {
                    return Continue(work + work::schedule_list(instance.len(), instance.count_links()));
                }
                self.guide = scheduler.build_relaxed_schedule(hierarchy.kept);
                assert!(hierarchy.add_resource(&scheduler), "a solution of the full instance is a placement");
                self.search = None;
                return self.end_setup_step(work + setup_work);
            }
        }
        Continue(work)
    }

    fn select_weight(&self, weights: &WorkerWeights) -> u64 {
        if self.goal == SearchGoal::Placement { weights.placement } else { weights.bound }
    }
}
