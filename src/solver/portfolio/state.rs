//! The state of a solve: the incumbent and the lower bound.

use std::sync::Arc;

use super::Method;
use crate::solver::{Instance, NEVER, ResourceSet, Schedule, Stage};

#[derive(Clone)]
pub(super) struct SolverState {
    /// The lower bound, or `NEVER` if no placement exists.
    pub lower: Stage,
    pub proved_by: Method,
    /// The resources of the relaxation that proved `lower`, if any.
    pub relaxation: Option<ResourceSet>,
    /// The stage count of `incumbent`, or `NEVER`.
    pub upper: Stage,
    pub incumbent: Option<Arc<Schedule>>,
    /// If set, the solve only decides whether this many stages are feasible.
    pub max_stages: Option<Stage>,
    /// The reason why the last worker gave up.
    pub gave_up: Option<String>,
}

impl SolverState {
    pub fn new(max_stages: Option<Stage>) -> Self {
        let proved_by = Method::Chains;
        Self { lower: 0, proved_by, relaxation: None, upper: NEVER, incumbent: None, max_stages, gave_up: None }
    }

    pub fn is_decided(&self) -> bool {
        self.lower >= self.upper || self.max_stages.is_some_and(|limit| self.upper <= limit || self.lower > limit)
    }

    /// The smallest undecided horizon of interest.
    pub fn min_horizon(&self) -> Stage {
        self.max_stages.unwrap_or(self.lower)
    }

    /// The largest undecided horizon of interest.
    pub fn max_horizon(&self) -> Stage {
        self.max_stages.unwrap_or(self.upper - 1)
    }

    pub fn raise_bound(&mut self, bound: Stage, method: Method, relaxation: Option<ResourceSet>) {
        if bound > self.lower {
            (self.lower, self.proved_by, self.relaxation) = (bound, method, relaxation);
        }
    }

    /// Makes `schedule` the incumbent only if it is strictly shorter, so that the first of equals wins.
    pub fn offer_schedule(&mut self, instance: &Instance, schedule: Option<&Schedule>) {
        if let Some(schedule) = schedule
            && let stage_count = instance.count_stages(&schedule.stages)
            && stage_count < self.upper
        {
            (self.upper, self.incumbent) = (stage_count, Some(Arc::new(schedule.clone())));
        }
    }
}
