//! Bin-packing bounds on the stages that a set of tasks needs: a cache of weight functions, which the LP extends.

use itertools::Itertools;

use super::{TaskSet, Tasks, iter_tasks};
use crate::solver::{IncrementalPackingLp, MAX_LINE_FUNCTIONS, Stage, Work, work};

pub(super) struct PackingBounds {
    /// Indexed by task, then by weight function. Function 0 has the sizes.
    weights: Vec<Vec<i32>>,
    /// For each function, the maximum weight of a stage, and the value of `clock` when it last pruned.
    capacities: Vec<i32>,
    last_uses: Vec<u64>,
    clock: u64,
    /// For each function, the weight of the tasks of `select_tasks`.
    totals: Vec<i32>,
    /// The functions that an empty load violates, each with the minimum weight of a load.
    minimums: Vec<(usize, i32)>,
    lp: IncrementalPackingLp,
    /// For each task with a positive size, its size class in `lp`.
    classes: Vec<usize>,
}

impl PackingBounds {
    pub fn new(tasks: &Tasks) -> Self {
        let sizes = tasks.sizes.iter().copied().filter(|&size| size > 0);
        let counts = sizes.clone().rev().dedup_with_count().map(|(count, size)| (size, count)).collect_vec();
        Self {
            weights: tasks.sizes.iter().map(|&size| vec![size as i32]).collect(),
            capacities: vec![tasks.capacity as i32],
            last_uses: vec![0],
            clock: 0,
            totals: Vec::new(),
            minimums: Vec::new(),
            classes: sizes.map(|size| counts.partition_point(|class| class.0 < size)).collect(),
            lp: IncrementalPackingLp::new(&counts, tasks.capacity),
        }
    }

    /// Selects the `unplaced` tasks for the other methods. Returns the capacity that `stage_count` stages have to
    /// spare, or `None` if a cached function proves that they are too few.
    pub fn select_tasks(&mut self, unplaced: TaskSet, stage_count: Stage, work: &mut Work) -> Option<usize> {
        self.clock += 1;
        self.totals.clear();
        self.totals.resize(self.capacities.len(), 0);
        for task in iter_tasks(unplaced) {
            self.totals.iter_mut().zip(&self.weights[task]).for_each(|(total, weight)| *total += weight);
        }
        *work += work::sum_weights(self.totals.len() * (unplaced.count_ones() as usize + 8) / 4);
        self.minimums.clear();
        for (function, (&total, &capacity)) in self.totals.iter().zip(&self.capacities).enumerate() {
            let minimum = total - (stage_count - 1) * capacity;
            if minimum > capacity {
                self.last_uses[function] = self.clock;
                return None;
            }
            self.minimums.extend((minimum > 0).then_some((function, minimum)));
        }
        Some((stage_count * self.capacities[0] - self.totals[0]) as usize)
    }

    /// A score for the selected tasks without `load`: lower is easier to pack. `None` if they need all the stages.
    pub fn score_remainder(&mut self, load: TaskSet, work: &mut Work) -> Option<f32> {
        let sum_weights = |function: usize| iter_tasks(load).map(|task| self.weights[task][function]).sum::<i32>();
        let count_stages =
            |function, weight| (self.totals[function] - weight) as f32 / self.capacities[function] as f32;
        let plain = count_stages(0, sum_weights(0));
        let mut bound = plain;
        for (position, &(function, minimum)) in self.minimums.iter().enumerate() {
            *work += work::check_minimum();
            let weight = sum_weights(function);
            if weight < minimum {
                self.last_uses[function] = self.clock;
                // The next load is likely to violate the same minimum.
                self.minimums.swap(0, position);
                return None;
            }
            bound = bound.max(count_stages(function, weight));
        }
        Some(bound + plain)
    }

    /// Whether the LP proves that `unplaced` needs more than `stage_count` stages. If so, caches its weight function.
    pub fn refute_by_lp(&mut self, unplaced: TaskSet, stage_count: Stage, work: &mut Work) -> bool {
        let required = iter_tasks(unplaced).filter_map(|task| self.classes.get(task).copied());
        let Some((class_weights, capacity)) = self.lp.find_overload(required, stage_count, work) else { return false };
        if self.capacities.len() >= MAX_LINE_FUNCTIONS {
            let evicted = 1 + self.last_uses[1..].iter().position_min().expect("the cache is full");
            self.weights.iter_mut().for_each(|weights| _ = weights.swap_remove(evicted));
            self.capacities.swap_remove(evicted);
            self.last_uses.swap_remove(evicted);
        }
        for (task, weights) in self.weights.iter_mut().enumerate() {
            weights.push(self.classes.get(task).map_or(0, |&class| class_weights[class]));
        }
        self.capacities.push(capacity);
        self.last_uses.push(self.clock);
        true
    }
}
