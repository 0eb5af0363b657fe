//! Capacity variables: per-stage upper bounds on a resource's load, which encode the fold and the even-stage limit.

use super::{Differences, Lit, Trail, TrailResult, Var};
use crate::checker::certificate::format::Rule;
use crate::solver::{FoldedPair, Resource, ResourceId, Stage};

#[derive(Default)]
pub(super) struct CapacityVars {
    /// For each stage, a variable that bounds its load. Uncoupled stages share one constant.
    pub by_stage: Vec<Var>,
    /// Entry k is an upper bound on the number of stages among 0, 2, ..., 2k - 2 with a positive capacity variable.
    /// Clauses over these counts are independent of which stages are used. Empty without an even-stage limit.
    pub evens_before: Vec<Var>,
}

impl CapacityVars {
    pub fn new(resource: &Resource, horizon: Stage, trail: &mut Trail, differences: &mut Differences) -> Self {
        if resource.users.is_empty() {
            return Self::default();
        }
        let capacity = &resource.capacity;
        let even_count = (horizon + 1) / 2;
        let max_even = capacity.max_even().filter(|&upper| upper < even_count);
        let full = trail.add_variable(capacity.per_stage, capacity.per_stage);
        let mut capacity_vars = Vec::new();
        for stage in 0..horizon {
            let upper = capacity.compute_stage_limit(stage);
            let pair = capacity.find_pair(stage).filter(|pair| pair.stages[1] < horizon);
            let is_coupled = pair.is_some() || (max_even.and(capacity.even_limit(stage)).is_some());
            capacity_vars.push(match (is_coupled, upper == capacity.per_stage) {
                (false, true) => full,
                (false, false) => trail.add_variable(upper, upper),
                (true, _) => trail.add_variable(0, upper),
            });
            if let Some(FoldedPair { stages, limit }) = pair.filter(|pair| pair.stages[1] == stage) {
                let [first, second] = stages.map(|stage| capacity_vars[stage as usize]);
                differences.add(Lit::at_least(first, 0), Lit::at_most(second, limit));
            }
        }
        let counts = max_even.into_iter().flat_map(|upper| (0..=even_count).map(move |count| upper.min(count)));
        let evens_before: Vec<Var> = counts.map(|upper| trail.add_variable(0, upper)).collect();
        for &[before, after] in evens_before.array_windows() {
            differences.add(Lit::at_least(before, 0), Lit::at_least(after, 0));
        }
        Self { by_stage: capacity_vars, evens_before }
    }

    /// The maximum number of loaded even stages in `first..=last`, and the two literals that imply it.
    #[inline]
    pub fn compute_even_budget(&self, first: Stage, last: Stage, trail: &Trail) -> (i64, [Lit; 2]) {
        let (before, after) =
            (self.evens_before[(first as usize).div_ceil(2)], self.evens_before[last as usize / 2 + 1]);
        let (used, upper) = (trail.lower(before), trail.upper(after));
        ((upper - used).into(), [Lit::at_least(before, used), Lit::at_most(after, upper)])
    }

    /// Enforces that each even stage with a positive capacity variable increments the count.
    pub fn propagate_even_counts(&self, resource: ResourceId, trail: &mut Trail) -> TrailResult {
        for (pair, (stage, &capacity_var)) in
            self.evens_before.windows(2).zip(self.by_stage.iter().enumerate().step_by(2))
        {
            trail.set_rule(|| Rule::Evens(resource.raw(), stage as Stage));
            let (before, after) = (trail.lower(pair[0]), trail.upper(pair[1]));
            let (used, at_least) = (Lit::at_least(capacity_var, 1), Lit::at_least(pair[0], before));
            if trail.holds(used) {
                trail.infer(Lit::at_least(pair[1], before + 1), [used, at_least])?;
                trail.infer(Lit::at_most(pair[0], after - 1), [used, Lit::at_most(pair[1], after)])?;
            } else if before >= after {
                trail.infer(!used, [at_least, Lit::at_most(pair[1], before)])?;
            }
        }
        Ok(())
    }
}
