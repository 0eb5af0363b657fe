//! The relaxation hierarchy: the scarcest resource alone, then one more resource at a time, up to the full instance.

use std::sync::Arc;

use crate::model::Stop;
use crate::solver::heuristics::ListScheduler;
use crate::solver::{Instance, NEVER, ResourceId, ResourceSet, Schedule, WeightFunction, build_weight_functions};

/// The current relaxation of one worker.
pub(super) struct RelaxationHierarchy<'a> {
    full_instance: &'a Instance,
    stop: &'a Stop,
    pub kept: ResourceSet,
    pub instance: Arc<Instance>,
    pub functions: Vec<WeightFunction>,
}

impl<'a> RelaxationHierarchy<'a> {
    pub fn new(full_instance: &'a Instance, stop: &'a Stop) -> Self {
        // List scheduling rarely extends the solution of a relaxation to a placement that satisfies disjunctions.
        if full_instance.has_disjunctions() {
            return Self::with_resources(full_instance, full_instance.all_resources(), stop);
        }
        let first = extend_resources(ResourceSet::default(), &ListScheduler::from_windows(full_instance), stop);
        Self::with_resources(full_instance, first.unwrap_or_default(), stop)
    }

    pub fn with_resources(full_instance: &'a Instance, kept: ResourceSet, stop: &'a Stop) -> Self {
        let instance = Arc::new(full_instance.with_resources(kept));
        Self { full_instance, stop, kept, functions: build_weight_functions(&instance), instance }
    }

    /// A list scheduler for the full instance that follows `solution` of the current relaxation.
    pub fn make_scheduler(&self, solution: &Schedule) -> ListScheduler<'a> {
        ListScheduler::from_relaxation(self.full_instance, &self.instance, solution)
    }

    /// Moves to the next relaxation, after `scheduler` gave too many stages. Returns false at the full instance.
    pub fn add_resource(&mut self, scheduler: &ListScheduler) -> bool {
        let next = extend_resources(self.kept, scheduler, self.stop);
        next.map(|kept| *self = Self::with_resources(self.full_instance, kept, self.stop)).is_some()
    }
}

/// Adds to `kept` the resource that lengthens the schedule of `scheduler` most. `None` if `kept` has all resources.
/// If `stop` is due the choice is arbitrary, and the result must not be used.
fn extend_resources(kept: ResourceSet, scheduler: &ListScheduler, stop: &Stop) -> Option<ResourceSet> {
    let priority = |&resource: &ResourceId| {
        let placed = (!stop.is_due()).then(|| scheduler.build_relaxed_schedule(kept.with(resource))).flatten();
        let count = placed.map_or(NEVER, |placed| scheduler.instance.count_stages(&placed.stages));
        // On ties, fewer users give a smaller relaxation.
        (count, std::cmp::Reverse(scheduler.instance.resources[resource].users.len()))
    };
    let candidates = scheduler.instance.all_resources().iter().filter(|&resource| !kept.contains(resource));
    candidates.max_by_key(priority).map(|added| kept.with(added))
}
