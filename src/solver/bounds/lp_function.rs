//! LP weight functions: weights from column generation, with capacities from an exact knapsack.

use itertools::Itertools;

use super::WeightFunction;
use super::column_generation::{SizeClass, generate_weights};
use super::knapsack::{Knapsack, KnapsackProfile};
use crate::solver::{Instance, MAX_KNAPSACK_CELLS, MAX_KNAPSACK_SIZES, Node, Resource, ResourceSet, Stage, Work, work};

/// The inputs to `optimize_weights`: each raw function in `functions`, and its restrictions. Each resource with an
/// even-stage limit gives one, which is greedily extended by resources that add more load than even stages.
pub(crate) fn list_base_functions(instance: &Instance, functions: &[WeightFunction]) -> Vec<WeightFunction> {
    let even_count = |(id, resource): (_, &Resource)| Some((id, resource.capacity.max_even()?));
    let limited = instance.used_resources().filter_map(even_count).collect_vec();
    let mut bases = Vec::new();
    for plain in functions.iter().filter(|function| function.is_plain() && function.tables.is_empty()) {
        let widened = |&restriction: &ResourceSet| {
            let gain = |&(id, even_count)| {
                (id, plain.compute_restricted_load(instance, restriction.with(id)) - f64::from(even_count))
            };
            let (id, load) = limited.iter().map(gain).max_by(|a, b| a.1.total_cmp(&b.1))?;
            (load > plain.compute_restricted_load(instance, restriction)).then(|| restriction.with(id))
        };
        let singletons = limited.iter().map(|&(id, _)| ResourceSet::default().with(id));
        let sets = singletons.flat_map(|singleton| std::iter::successors(Some(singleton), widened)).unique();
        bases.push(plain.clone());
        let sets = sets.filter(|&restriction| restriction != plain.required_resources());
        bases.extend(sets.map(|restriction| plain.restrict(instance, restriction)));
    }
    bases
}

impl WeightFunction {
    /// An estimate of the work of `optimize_weights`.
    pub(super) fn estimate_lp_work(&self) -> Work {
        let sizes = self.weights.iter().unique().count();
        work::generate_patterns(sizes.pow(3))
    }

    /// Reweights a raw function to maximise the utilization of stages `first..=last` by the `requested` nodes. `None`
    /// if the utilization is below `min_utilization`, or the knapsack is too large.
    pub fn optimize_weights(
        &self,
        requested: impl Fn(Node) -> bool,
        [first, last]: [Stage; 2],
        min_utilization: f64,
        work: &mut Work,
    ) -> Option<Self> {
        let demands = self.weights.iter_enumerated().filter(|&(_, &demand)| demand > 0);
        let unit = demands.clone().map(|(_, &demand)| demand).reduce(num_integer::gcd)?;
        let by_size = demands.map(|(node, &demand)| ((demand / unit) as usize, node)).sorted().chunk_by(|item| item.0);
        let classes = by_size.into_iter().map(|(size, nodes)| {
            let (count, requested) =
                nodes.fold((0, 0), |(count, sum), (_, node)| (count + 1, sum + usize::from(requested(node))));
            SizeClass { size, count, required: requested }
        });
        let classes = classes.collect_vec();
        let bins = self.capacity.list_bins(first, last).into_iter().filter(|&(_, count)| count > 0);
        let bins = bins.map(|(amount, count)| ((amount / unit) as usize, count as usize)).collect_vec();
        let max_amount = (self.capacity.pair_limit().max(self.capacity.per_stage) / unit) as usize;
        if classes.len() > MAX_KNAPSACK_SIZES || classes.len() * max_amount > MAX_KNAPSACK_CELLS {
            return None;
        }
        let item_types = generate_weights(&classes, &bins, min_utilization, work)?;
        let weight_of =
            |demand: i32| item_types.binary_search_by_key(&((demand / unit) as usize), |item_type| item_type.size);
        let knapsack = KnapsackProfile { unit, by_amount: Knapsack::new(&item_types, max_amount).max_weights().into() };
        let capacity = self.capacity.map_limits(|amount| knapsack.get_max_weight(amount));
        let weights =
            self.weights.iter().map(|&demand| weight_of(demand).map_or(0, |i| item_types[i].weight)).collect();
        Some(Self { capacity, weights, knapsack: Some(knapsack), ..self.clone() })
    }
}
