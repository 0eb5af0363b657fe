//! Weights from the bin packing LP (Gilmore and Gomory), by column generation.
//!
//! Floating point only chooses the weights. The capacities are computed exactly, so any weights give a valid bound.

use itertools::Itertools;
use microlp::{ComparisonOp, OptimizationDirection, Problem};

use super::knapsack::{ItemType, Knapsack};
use crate::solver::{BASE_LP_COEFFICIENT, MAX_LP_WEIGHT, MAX_PATTERNS, MIN_PATTERN_EXCESS, Work, work};

/// The approximate weight of a full bin. It is divisible by every integer up to 16.
const SCALE: f64 = 720_720.0;

/// Items of one size.
#[derive(Clone, Copy)]
pub(super) struct SizeClass {
    pub size: usize,
    /// The number of items available to a pattern, and the number that must be packed.
    pub count: usize,
    pub required: usize,
}

/// Weights that maximise the utilization of `bins` by the required items, if it reaches `min_utilization`. `classes`
/// must be sorted by size, and `bins` are pairs of a size and a count.
pub(super) fn generate_weights(
    classes: &[SizeClass],
    bins: &[(usize, usize)],
    min_utilization: f64,
    work: &mut Work,
) -> Option<Vec<ItemType>> {
    let (max_size, bin_count) = (bins.iter().max()?.0, bins.iter().map(|&(_, count)| count).sum::<usize>());
    let mut problem = Problem::new(OptimizationDirection::Maximize);

    let add_var =
        |class: &SizeClass| problem.add_var(class.required as f64 + BASE_LP_COEFFICIENT, (0.0, MAX_LP_WEIGHT));
    let weights = classes.iter().map(add_var).collect_vec();
    let bin_weights = bins.iter().map(|_| problem.add_var(0.0, (0.0, f64::INFINITY))).collect_vec();
    let total_weight = bin_weights.iter().zip(bins).map(|(&weight, &(_, count))| (weight, count as f64));
    problem.add_constraint(total_weight.collect_vec(), ComparisonOp::Le, bin_count as f64);
    for (&smaller, &larger) in weights.iter().tuple_windows() {
        problem.add_constraint([(smaller, 1.0), (larger, -1.0)], ComparisonOp::Le, 0.0);
    }
    let mut solution = problem.solve().ok()?.into_solution().ok()?;
    for pattern_count in 0.. {
        if solution.objective() < min_utilization * bin_count as f64 {
            return None;
        }
        let weight = |variable| (solution.var_value(variable) * SCALE).round() as i32;
        let sizes = classes.iter().zip(&weights);
        let item_types =
            sizes.map(|(&SizeClass { size, count, .. }, &it)| ItemType { size, count, weight: weight(it) });
        let item_types = item_types.collect_vec();
        let knapsack = Knapsack::new(&item_types, max_size);
        *work += work::add_pattern(knapsack.cell_count() / 8, classes.len() * (classes.len() + pattern_count));
        let excess = |bin: usize| knapsack.max_weights()[bins[bin].0] - weight(bin_weights[bin]);
        let bin = (0..bins.len()).max_by_key(|&bin| excess(bin))?;
        if excess(bin) < MIN_PATTERN_EXCESS || pattern_count == MAX_PATTERNS {
            return Some(item_types);
        }
        let items = knapsack.iter_best_items(bins[bin].0);
        let pattern = items.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        let terms =
            pattern.map(|(position, count)| (weights[position], count as f64)).chain([(bin_weights[bin], -1.0)]);
        solution = solution.add_constraint(terms.collect_vec(), ComparisonOp::Le, 0.0).ok()?.0.into_solution().ok()?;
    }
    None
}
