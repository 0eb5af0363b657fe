//! A pool of weight functions that grows during a solve.

use fastrand::Rng;
use oxc_index::IndexVec;

use super::lp_function::list_base_functions;
use super::{WeightFunction, build_weight_functions};
use crate::model::Stop;
use crate::solver::{
    Instance, MAX_POOL_FUNCTIONS, MIN_LP_UTILIZATION, MIN_OVERLOAD_UTILIZATION, Node, Stage, Work, work,
};

/// The functions of `build_weight_functions`, plus the LP function of each base function for `horizon` stages.
pub(crate) fn build_lp_functions(instance: &Instance, horizon: Stage, stop: &Stop) -> Vec<WeightFunction> {
    let mut pool = WeightFunctionPool::new(instance);
    while !stop.is_due() && pool.optimize_next(instance, horizon).is_some() {}
    pool.functions
}

/// The nodes that a partial placement has not placed, and the stages `first..=last` that remain for them.
pub(crate) struct Subproblem {
    pub is_unplaced: IndexVec<Node, bool>,
    pub first: Stage,
    pub last: Stage,
}

pub(crate) struct WeightFunctionPool {
    pub functions: Vec<WeightFunction>,
    /// The base functions that are not yet optimised, and those that reached `MIN_LP_UTILIZATION`.
    pending: Option<Vec<WeightFunction>>,
    tight: Vec<WeightFunction>,
    /// The statistics of `separate_subproblem`.
    attempt_count: u64,
    success_count: u64,
    work: Work,
}

impl WeightFunctionPool {
    pub fn new(instance: &Instance) -> Self {
        let functions = build_weight_functions(instance);
        Self { functions, pending: None, tight: Vec::new(), attempt_count: 0, success_count: 0, work: 0 }
    }

    /// An estimate of the work of `optimize_next`.
    pub fn estimate_next_work(&self) -> Work {
        self.pending.iter().flatten().last().map_or(0, WeightFunction::estimate_lp_work)
    }

    /// Optimises the next base function for `horizon` stages and returns the work, or `None` if none is left.
    pub fn optimize_next(&mut self, instance: &Instance, horizon: Stage) -> Option<Work> {
        let Some(pending) = &mut self.pending else {
            let bases = self.pending.insert(list_base_functions(instance, &self.functions));
            bases.sort_by_cached_key(|base| std::cmp::Reverse(base.estimate_lp_work()));
            return Some(work::weigh_nodes(bases.len() * instance.len()));
        };
        let (base, mut work) = (pending.pop()?, work::weigh_nodes(instance.len()));
        let windows = || instance.nodes().filter(|&node| base.weights[node] > 0).map(|node| instance.windows[node]);
        let range = windows().map(|it| it.head).min().zip(windows().map(|it| it.last(horizon)).max());
        let optimize = |range: (_, _)| base.optimize_weights(|_| true, range.into(), MIN_LP_UTILIZATION, &mut work);
        if let Some(optimized) = range.and_then(optimize) {
            self.functions.push(optimized);
            self.tight.push(base);
        }
        Some(work)
    }

    /// The budget of `separate_subproblem` is `other_work` times its smoothed success rate.
    pub fn has_separation_budget(&self, other_work: Work) -> bool {
        !self.tight.is_empty()
            && self.functions.len() < MAX_POOL_FUNCTIONS
            && self.work < other_work * (self.success_count + 1) / (self.attempt_count + 2)
    }

    /// Tries to add a function that proves `subproblem` infeasible, unless the pool has one. Returns the work.
    pub fn separate_subproblem(&mut self, subproblem: &Subproblem, rng: &mut Rng) -> Work {
        let &Subproblem { ref is_unplaced, first, last } = subproblem;
        let overloads = |function: &WeightFunction| {
            let unplaced = function.weights.iter().zip(is_unplaced).filter(|(_, is_unplaced)| **is_unplaced);
            unplaced.map(|(&weight, _)| i64::from(weight)).sum::<i64>() > function.compute_range_limit(first, last)
        };
        let mut work = work::weigh_nodes(is_unplaced.len() * self.functions.len());
        if let Some(base) = rng.choice(&self.tight).filter(|_| !self.functions.iter().any(overloads)) {
            let found =
                base.optimize_weights(|node| is_unplaced[node], [first, last], MIN_OVERLOAD_UTILIZATION, &mut work);
            let found = found.filter(overloads);
            self.attempt_count += 1;
            self.success_count += u64::from(found.is_some());
            self.functions.extend(found);
        }
        self.work += work;
        work
    }
}
