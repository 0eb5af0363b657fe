//! Divides the budget of a round among the workers.

use super::SolverState;
use crate::solver::beam::BeamSearch;
use crate::solver::line::LineSearch;
use crate::solver::{
    BEAM_INCUMBENT_WEIGHTS, BEAM_UTILIZATION_PERCENT, BEAM_WEIGHTS, DEFAULT_WEIGHTS, Instance, LAST_HORIZON_WEIGHTS,
    MAX_BEAM_WEIGHT_BESIDE_SEGMENTS, MAX_SMALL_NODES, MIN_STAGES_FOR_SEGMENTS, NEIGHBOURHOOD_WEIGHT, PROBING_WEIGHT,
    QUICK_LINE_SOLVE_WORK, QUICK_SOLVE_WORK, Resource, STAGES_PER_WIDE_GAP, Stage, WEIGHTS_BESIDE_LINE_SEARCH,
    WIDE_GAP_WEIGHTS, WORK_BEFORE_SEGMENTS, Work,
};

/// In percent of one thread.
pub(super) struct WorkerWeights {
    pub bound: u64,
    pub placement: u64,
    /// For beam search or, if that does not support the instance, for forward-backward improvement.
    pub heuristic: u64,
    pub probing: u64,
    pub neighbourhood: u64,
}

/// The properties of an instance on which the weights depend.
pub(super) struct WeightPolicy {
    supports_beam: bool,
    supports_line_search: bool,
    /// Whether the workers on segments of the program run.
    pub uses_segments: bool,
    favours_beam: bool,
    is_large_with_several_resources: bool,
}

impl WeightPolicy {
    pub fn new(instance: &Instance, lower_bound: Stage) -> Self {
        let is_nearly_full = |resource: &Resource| {
            let demand: i64 = resource.users.iter().map(|user| i64::from(user.demand)).sum();
            let capacity = i64::from(lower_bound) * i64::from(resource.capacity.per_stage);
            resource.sharing.is_none() && 100 * demand >= BEAM_UTILIZATION_PERCENT * capacity
        };
        let favours_beam = is_small(instance) || instance.resources.iter().any(is_nearly_full);
        let is_large_with_several_resources = !is_small(instance) && instance.resources.len() > 1;
        let (supports_beam, supports_line_search) = (BeamSearch::supports(instance), LineSearch::supports(instance));
        // If a resource is nearly full, the spare capacity of a segment rarely adds up to a stage.
        let uses_segments = supports_beam && !favours_beam && lower_bound >= MIN_STAGES_FOR_SEGMENTS;
        Self { supports_beam, supports_line_search, uses_segments, favours_beam, is_large_with_several_resources }
    }

    pub fn compute_weights(&self, state: &SolverState, total_work: Work, is_beam_incumbent: bool) -> WorkerWeights {
        let gap = state.max_horizon() - state.min_horizon();
        let [bound, placement, heuristic] = match self.supports_beam && total_work > QUICK_SOLVE_WORK {
            _ if self.supports_line_search && total_work > QUICK_LINE_SOLVE_WORK => WEIGHTS_BESIDE_LINE_SEARCH,
            true if self.favours_beam && self.is_large_with_several_resources && gap == 0 => LAST_HORIZON_WEIGHTS,
            true if self.favours_beam => BEAM_WEIGHTS,
            true if gap >= (state.upper / STAGES_PER_WIDE_GAP).max(1) => WIDE_GAP_WEIGHTS,
            _ if is_beam_incumbent => BEAM_INCUMBENT_WEIGHTS,
            _ => DEFAULT_WEIGHTS,
        };
        let weights = WorkerWeights { bound, placement, heuristic, probing: 0, neighbourhood: 0 };
        if !self.uses_segments || total_work < WORK_BEFORE_SEGMENTS {
            return weights;
        }
        let heuristic = heuristic.min(MAX_BEAM_WEIGHT_BESIDE_SEGMENTS);
        WorkerWeights { heuristic, probing: PROBING_WEIGHT, neighbourhood: NEIGHBOURHOOD_WEIGHT, ..weights }
    }
}

pub(super) fn is_small(instance: &Instance) -> bool {
    instance.count_demanding_nodes() <= MAX_SMALL_NODES
}
