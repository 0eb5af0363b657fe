//! Strengthens lags for the LP relaxation: the nodes between two others need enough stages for their weight.

use std::borrow::Cow;

use itertools::Itertools;

use super::{WeightFunction, tighten};
use crate::model::Stop;
use crate::solver::{Instance, Link, MAX_STRENGTHENED_NODES, Node, Schedule, Stage};

/// Returns an instance with the same feasible horizons, and `solution` converted to a solution of it. A small instance
/// gets symmetry-breaking precedences, and tighter lags and windows.
pub(crate) fn strengthen_instance<'a>(
    instance: &'a Instance,
    functions: &[WeightFunction],
    mut solution: Schedule,
    stop: &Stop,
) -> (Cow<'a, Instance>, Schedule) {
    if instance.len() > MAX_STRENGTHENED_NODES {
        return (Cow::Borrowed(instance), solution);
    }
    let ordered_pairs = instance.compute_symmetry_pairs();
    solution.sort(&ordered_pairs);
    let mut stronger = raise_lags(instance, functions, &ordered_pairs, stop);
    tighten(&mut stronger, stop);
    (Cow::Owned(stronger), solution)
}

/// Adds `pairs` as precedences, and raises each lag until the weight between its nodes fits. The result has the
/// same solutions, except those that violate `pairs`.
fn raise_lags(instance: &Instance, functions: &[WeightFunction], pairs: &[(Node, Node)], stop: &Stop) -> Instance {
    let mut successors = instance.successors.clone();
    pairs.iter().for_each(|&(earlier, node)| successors[earlier].push(Link { node, lag: 0 }));
    let mut distances = instance.with_links(successors.clone()).compute_distances();
    for first in instance.nodes().rev().take_while(|_| !stop.is_due()) {
        successors[first].clear();
        let later = instance.nodes().filter(|&node| distances[first][node] >= 0).collect_vec();
        for (index, &last) in later.iter().enumerate() {
            let between = later[..index].iter().copied().filter(|&node| distances[node][last] >= 0);
            let mut spans = between.map(|node| (node, distances[first][node], distances[node][last])).collect_vec();
            spans.sort_by_key(|&(_, head, _)| -head);
            let (known, implied) = (distances[first][last], spans.iter().map(|&(_, head, tail)| head + tail).max());
            spans.push((first, 0, known));
            let counted = functions.iter().map(|function| compute_energy_lag(function, last, known, &spans));
            let lag = counted.chain(implied).fold(known, Stage::max);
            successors[first].extend((Some(lag) > implied).then_some(Link { node: last, lag }));
            distances[first][last] = lag;
        }
    }
    instance.with_links(successors)
}

/// The minimum lag between two nodes under `function`, and at least `lag`. `spans` has the first node and those between
/// the two, by descending distance from the first. Each prefix must fit between its minimum distances to both nodes.
fn compute_energy_lag(function: &WeightFunction, last: Node, mut lag: Stage, spans: &[(Node, Stage, Stage)]) -> Stage {
    // Index 0 excludes `last`, and index 1 includes it.
    let (mut weights, mut tails) = ([0, i64::from(function.weights[last])], [Stage::MAX, 0]);
    for &(node, head, tail) in spans.iter().filter(|span| function.weights[span.0] > 0) {
        for (weight, min_tail) in weights.iter_mut().zip(&mut tails) {
            (*weight, *min_tail) = (*weight + i64::from(function.weights[node]), tail.min(*min_tail));
            while function.capacity.compute_length_limit(lag + 1 - head - *min_tail) < *weight {
                lag += 1;
            }
        }
    }
    lag
}
