//! Converts window tightening and counting bounds to certificate lines.

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::checker::certificate::compute_sufficient_stages;
use crate::checker::certificate::format::{
    ProofLine, ProofStep, ProofVariable, RoundingSpec, Rule, VariableBound, WeightSpec,
};
use crate::model::{Order, Problem, Rank, Stop};
use crate::solver::{
    CountingBound, Instance, MAX_LP_PROOF_NODES, NEVER, Node, ParityPadding, Side, Stage, WeightFunction, WindowUpdate,
    build_lp_functions, build_weight_functions, find_best_counting_bound, tighten_windows,
};

/// The tightened full instance, and the window updates that led to it.
pub(super) struct TightenedInstance<'a> {
    problem: &'a Problem,
    pub stop: &'a Stop,
    pub instance: Instance,
    /// The lower bound that the windows prove.
    pub bound: Stage,
    /// A block's first or last stage, for each rank.
    pub variables: IndexVec<Rank, ProofVariable>,
    pub functions: Vec<WeightFunction>,
    updates: Vec<WindowUpdate>,
}

impl<'a> TightenedInstance<'a> {
    pub fn new(problem: &'a Problem, order: &Order, mut instance: Instance, stop: &'a Stop) -> Self {
        let mut variables = index_vec![ProofVariable::First(0); order.rank_count];
        let blocks = || problem.program.blocks.indices();
        blocks().for_each(|block| variables[order.last_rank(block)] = ProofVariable::Last(block.raw()));
        blocks().for_each(|block| variables[order.rank(block)] = ProofVariable::First(block.raw()));

        let mut updates = Vec::new();
        let (functions, bound) = tighten_windows(&mut instance, stop, &mut |update| updates.push(update));
        let bound = if instance.windows.iter().any(|window| window.head > window.deadline) { NEVER } else { bound };
        Self { problem, stop, instance, bound, variables, functions, updates }
    }

    /// The horizon that must be proven infeasible to prove `bound`, which may be `NEVER`.
    pub fn compute_horizon(&self, bound: Stage) -> Stage {
        if bound == NEVER { compute_sufficient_stages(self.problem) as Stage } else { bound - 1 }
    }

    /// The lines that derive the tightened windows for a placement with fewer than `bound` stages. `specs` become the
    /// first weight functions, for use by later lines.
    pub fn build_lines(&self, bound: Stage, specs: Vec<WeightSpec>) -> Vec<ProofLine> {
        let (instance, first_function, horizon) = (&self.instance, specs.len(), self.compute_horizon(bound));
        let divisors = instance.used_resources().map(|(id, _)| (id.raw(), instance.compute_load_gcd(id) as u32));
        let divisors = divisors.filter(|it| it.1 > 1);
        let mut lines = divisors.map(|(resource, factor)| ProofLine::Multiple { resource, factor }).collect_vec();
        let used = self.updates.iter().map(|update| update.function).sorted_unstable().dedup().collect_vec();
        let own = used.iter().map(|&function| self.make_weight_spec(instance, &self.functions[function]));
        lines.extend(specs.into_iter().chain(own).map(ProofLine::Measure));

        // Clamping a range to stage 0 does not change its capacity.
        let count = |function: usize, first: Stage, last: Stage| {
            let index = first_function + used.partition_point(|&other| other < function);
            Rule::Count(index as u32, [(first.max(0), last)].into())
        };
        let step = |&WindowUpdate { node, side, distance, function, range: [near, far], padding }: &WindowUpdate| {
            // In a padded placement, distances count from an even stage that no node exceeds.
            let end = padding.map_or(horizon - 1, |padding| (horizon + padding.added_stages()) / 2 * 2);
            let (variable, is_lower) = (self.variables[instance.ranks[node]], side == Side::Start);
            let (value, first, last) =
                if is_lower { (distance, near, far) } else { (end - distance, end - far, end - near) };
            ProofStep(Some(VariableBound { variable, is_lower, value }), count(function, first, last))
        };
        let padded_resource = |update: &WindowUpdate| update.padding.map(|padding| padding.resource);
        for updates in self.updates.chunk_by(|a, b| padded_resource(a) == padded_resource(b)) {
            let Some(ParityPadding { resource, max_even, folded_count }) = updates[0].padding else {
                lines.extend(updates.iter().map(step).map(ProofLine::Fact));
                continue;
            };
            let steps_of = |case: Option<i32>| {
                let in_case = updates.iter().filter(|update| update.padding.is_some_and(|it| it.folded_count == case));
                in_case.map(step).collect()
            };
            let cases = folded_count.into_iter().flat_map(|_| 0..=max_even).map(Some).map(steps_of).collect();
            lines.push(ProofLine::Stretch { resource: resource.raw(), cases, steps: steps_of(None) });
        }
        lines
    }

    /// The basic weight functions of `instance`, plus the LP functions if it is small enough.
    pub fn build_strongest_functions(&self, instance: &Instance, horizon: Stage) -> Vec<WeightFunction> {
        match instance.len() <= MAX_LP_PROOF_NODES {
            true => build_lp_functions(instance, horizon, self.stop),
            false => build_weight_functions(instance),
        }
    }

    /// The best counting bound, capped at `goal`, with its lines. `None` unless it exceeds `known`.
    pub fn prove_by_counting(
        &self,
        functions: &[WeightFunction],
        known: Stage,
        goal: Stage,
    ) -> Option<(Stage, Vec<ProofLine>)> {
        let CountingBound { function, head, tail, stages } =
            find_best_counting_bound(&self.instance, functions, known, self.stop).filter(|_| known < goal)?;
        let bound = stages.min(goal);
        let mut lines = self.build_lines(bound, vec![self.make_weight_spec(&self.instance, function)]);
        lines.push(ProofLine::Fact(ProofStep(None, Rule::Count(0, [(head, bound - 2 - tail)].into()))));
        Some((bound, lines))
    }

    /// The specification from which the checker rebuilds `function` of `instance`, the full instance or a relaxation.
    pub fn make_weight_spec(&self, instance: &Instance, function: &WeightFunction) -> WeightSpec {
        let users = function.users.iter().map(|&user| instance.resources[function.resource].users[user]);
        let is_shared = self.problem.chip.resources[function.resource.index()].shared;
        let weight = |(node, &weight): (Node, &i32)| match self.variables[instance.ranks[node]] {
            ProofVariable::First(block) if weight > 0 => Some((block, weight as u32)),
            _ => None,
        };
        let rounding =
            function.rounding.map(|it| RoundingSpec { threshold: it.threshold as u32, steps: it.steps as u8 });
        WeightSpec {
            resource: function.resource.raw(),
            path: is_shared.then(|| users.clone().filter_map(|user| Some(user.block?.raw())).collect()),
            tables: users.filter_map(|user| Some(instance.tables[user.table?].block.raw())).collect(),
            rounding,
            among: function.restriction.iter().map(|id| id.raw()).collect(),
            weights: function
                .knapsack
                .is_some()
                .then(|| function.weights.iter_enumerated().filter_map(weight).collect()),
        }
    }
}
