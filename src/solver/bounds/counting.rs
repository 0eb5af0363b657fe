//! The counting bound of a weight function.

use itertools::Itertools;

use super::{WeightFunction, WeightSpan};
use crate::model::Stop;
use crate::solver::{Instance, Stage};

/// The nodes and tables with a head of at least `head` and a tail of at least `tail` exceed the capacity of every
/// placement with fewer than `stages` stages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CountingBound<'a> {
    pub function: &'a WeightFunction,
    pub head: Stage,
    pub tail: Stage,
    pub stages: Stage,
}

impl CountingBound<'_> {
    /// The weights that the bound sums.
    pub fn weights(&self, instance: &Instance) -> impl Iterator<Item = WeightSpan> {
        self.function.iter_weights(instance).filter(|weight| {
            instance.windows[weight.first].head >= self.head && instance.windows[weight.last].tail >= self.tail
        })
    }
}

/// The strongest counting bound among `functions`, if it exceeds `known_bound`.
pub(crate) fn find_best_counting_bound<'a>(
    instance: &Instance,
    functions: &'a [WeightFunction],
    known_bound: Stage,
    stop: &Stop,
) -> Option<CountingBound<'a>> {
    let (mut best, mut stages) = (None, known_bound);
    for function in functions {
        let windows = &instance.windows;
        let weighted =
            function.iter_weights(instance).map(|it| (windows[it.first].head, windows[it.last].tail, it.amount));
        let by_head: Vec<_> = weighted.sorted_unstable_by_key(|&(head, ..)| -head).collect();
        // The accumulated weight per tail, in descending tail order.
        let mut by_tail: Vec<(Stage, i64)> = Vec::new();
        for group in by_head.chunk_by(|a, b| a.0 == b.0).take_while(|_| !stop.is_due()) {
            for &(_, tail, weight) in group {
                match by_tail.binary_search_by_key(&-tail, |&(tail, _)| -tail) {
                    Ok(index) => by_tail[index].1 += weight,
                    Err(index) => by_tail.insert(index, (tail, weight)),
                }
            }
            // The capacity grows as the tail decreases, so it is recomputed only when `total` exceeds it.
            let (head, mut total, mut capacity) = (group[0].0, 0, 0);
            for &(tail, weight) in &by_tail {
                total += weight;
                while capacity < total {
                    capacity = function.compute_range_limit(head, stages - 1 - tail);
                    if capacity < total {
                        stages += 1;
                        best = Some(CountingBound { function, head, tail, stages });
                    }
                }
            }
        }
    }
    best
}
