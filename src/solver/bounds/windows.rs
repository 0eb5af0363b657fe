//! Tightens windows by energetic reasoning over the predecessors and successors of each node.

use itertools::{Itertools, izip};
use oxc_index::{IndexVec, index_vec};

use super::WeightFunction;
use crate::model::{Closure, Stop};
use crate::solver::{Instance, NEVER, NODES_PER_STOP_CHECK, Node, ResourceId, Stage, Stages, Window, Windows};

/// The reason why `node` is at least `distance` stages from `side`: otherwise the stages in `range`, counted from that
/// side, would exceed the capacity of the weight function with index `function`.
#[derive(Clone, Copy)]
pub(crate) struct WindowUpdate {
    pub node: Node,
    pub side: Side,
    pub distance: Stage,
    pub function: usize,
    pub range: [Stage; 2],
    /// Set if the update applies to a padded placement.
    pub padding: Option<ParityPadding>,
}

/// A transformation of a placement that makes the at most `max_even` even stages of `resource` odd.
#[derive(Clone, Copy)]
pub(crate) struct ParityPadding {
    pub resource: ResourceId,
    pub max_even: i32,
    /// If set, this many of those stages are within the folds and are not padded.
    pub folded_count: Option<i32>,
}

impl ParityPadding {
    /// One empty stage is inserted before each even stage, and one after it.
    pub const STAGES_PER_EVEN: Stage = 2;

    /// The maximum number of stages inserted.
    pub fn added_stages(self) -> Stage {
        Self::STAGES_PER_EVEN * self.max_even
    }
}

/// Returns windows with higher heads and tails. They are valid and consistent with the links even after a stop.
pub(super) fn tighten_by_energy(sweep: WindowSweep, on_update: OnUpdate) -> Windows {
    let windows = &sweep.instance.windows;
    let (mut heads, mut tails): (Stages, Stages) = windows.iter().map(|it| (it.head, it.tail)).unzip();
    sweep.raise_distances(&mut heads, Side::Start, WeightFunction::compute_range_limit, on_update);
    // Counted from the end, the index of a stage is unknown, and so are its fold and parity.
    let capacity = |it: &WeightFunction, first: Stage, last: Stage| it.capacity.compute_length_limit(last - first + 1);
    sweep.raise_distances(&mut tails, Side::End, capacity, on_update);
    izip!(windows, heads, tails).map(|(&window, head, tail)| Window { head, tail, ..window }).collect()
}

/// The end of the pipeline that distances count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Start,
    End,
}

/// The weights of one function, by distance from one side of the pipeline.
struct WeightProfile {
    /// For each node, the minimum weight in its stage, including one unit of each table whose near end it is.
    own: IndexVec<Node, i64>,
    /// A stack of `(far node, near node, weight)` for the tables that the sweep has not passed.
    spans: Vec<(Node, Node, i64)>,
    /// Sorted by ascending distance.
    buckets: Vec<DistanceBucket>,
    /// A lower bound on the capacity that each additional stage adds to a long range.
    rate: f64,
}

/// The weights whose near end is at `distance`.
#[derive(Default)]
struct DistanceBucket {
    distance: Stage,
    /// Each weight with the node at its far end.
    weights: Vec<(Node, i64)>,
    sum: i64,
    /// The maximum excess of weight over `rate` in any range that ends just before this bucket. A scan with this much
    /// slack can stop.
    backlog: f64,
}

impl WeightProfile {
    fn new(instance: &Instance, function: &WeightFunction, from: Side) -> Self {
        let far_and_near = |first: Node, last: Node| if from == Side::Start { (last, first) } else { (first, last) };
        let mut own: IndexVec<Node, i64> = function.weights.iter().map(|&weight| weight.into()).collect();
        let mut spans = Vec::new();
        for (table, cost) in &function.tables {
            let table = &instance.tables[*table];
            let (far, near) = far_and_near(table.first, table.last);
            own[near] += cost.evaluate(1);
            spans.push((far, near, cost.compute_min_cost(table.size.units)));
        }
        spans.sort_unstable_by(|a, b| if from == Side::Start { b.cmp(a) } else { a.cmp(b) });
        Self { own, spans, buckets: Vec::new(), rate: function.capacity.compute_min_rate() }
    }

    fn add(&mut self, far: Node, distance: Stage, amount: i64) {
        let index = self.buckets.binary_search_by_key(&distance, |bucket| bucket.distance).unwrap_or_else(|index| {
            self.buckets.insert(index, DistanceBucket { distance, ..DistanceBucket::default() });
            index
        });
        self.buckets[index].weights.push((far, amount));
        self.buckets[index].sum += amount;
        for later in index.max(1)..self.buckets.len() {
            let [before, bucket] = self.buckets.get_disjoint_mut([later - 1, later]).expect("both exist");
            let capacity = self.rate * f64::from(bucket.distance - before.distance);
            let backlog = (before.backlog + before.sum as f64 - capacity).max(0.0);
            if std::mem::replace(&mut bucket.backlog, backlog) == backlog && later > index {
                break;
            }
        }
    }

    /// Adds the tables whose far end is `node`, and discards those that ended beyond `max_distance`.
    fn close_tables(&mut self, node: Node, from: Side, distances: &Stages) {
        let is_reached = |far: Node| if from == Side::Start { far <= node } else { far >= node };
        while let Some((far, near, amount)) = self.spans.pop_if(|span| is_reached(span.0)) {
            if far == node {
                self.add(node, distances[near], amount);
            }
        }
    }
}

/// The inputs that all sweeps over one instance share.
#[derive(Clone, Copy)]
pub(super) struct WindowSweep<'a> {
    pub instance: &'a Instance,
    pub functions: &'a [WeightFunction],
    pub stop: &'a Stop,
    /// A node beyond this distance is updated only through the links.
    pub max_distance: Stage,
    /// The padding that the distances apply to.
    pub padding: Option<ParityPadding>,
}

/// Receives the reason for each change of a window.
pub(crate) type OnUpdate<'a> = &'a mut dyn FnMut(WindowUpdate);

impl<'a> WindowSweep<'a> {
    pub fn new(instance: &'a Instance, functions: &'a [WeightFunction], stop: &'a Stop) -> Self {
        Self { instance, functions, stop, max_distance: NEVER, padding: None }
    }

    /// Raises the distance of each node from the side `from` until the weights nearer to that side fit in `capacity`.
    pub fn raise_distances(
        &self,
        distances: &mut Stages,
        from: Side,
        capacity: impl Fn(&WeightFunction, Stage, Stage) -> i64,
        on_update: OnUpdate,
    ) {
        let Self { instance, functions, stop, max_distance, padding } = *self;
        let count = distances.len();
        let (order, nearer) = match from {
            Side::Start => (instance.nodes().collect_vec(), &instance.predecessors),
            Side::End => (instance.nodes().rev().collect(), &instance.successors),
        };
        let mut closures: IndexVec<Node, Closure> = index_vec![Closure::default(); count];
        // How many nodes still need each closure.
        let mut readers: IndexVec<Node, usize> = index_vec![0; count];
        nearer.iter().flatten().for_each(|link| readers[link.node] += 1);
        let mut profiles = functions.iter().map(|function| WeightProfile::new(instance, function, from)).collect_vec();
        let mut stopped = false;
        for (step, node) in order.into_iter().enumerate() {
            let mut distance =
                nearer[node].iter().map(|link| distances[link.node] + link.lag).fold(distances[node], Stage::max);
            stopped = stopped || (step % NODES_PER_STOP_CHECK == 0 && stop.is_due());
            if !stopped && distance <= max_distance {
                let mut before = Closure::new(node.index(), count);
                nearer[node].iter().for_each(|link| before.add_successor(&closures[link.node], link.lag > 0));
                for (index, (function, profile)) in functions.iter().zip(&mut profiles).enumerate() {
                    let mut report = |distance, range| {
                        on_update(WindowUpdate { node, side: from, distance, function: index, range, padding })
                    };
                    profile.close_tables(node, from, distances);
                    let own = profile.own[node];
                    while own > 0 && capacity(function, distance, distance) < own {
                        report(distance + 1, [distance, distance]);
                        distance += 1;
                    }
                    // The capacity grows during the scan, so it is recomputed only when the weight exceeds it.
                    let (mut up_to_node, mut before_node, mut known_capacity) = (own, 0, 0);
                    let nearer =
                        &profile.buckets[..profile.buckets.partition_point(|bucket| bucket.distance <= distance)];
                    for &DistanceBucket { distance: first, ref weights, backlog, .. } in nearer.iter().rev() {
                        for &(other, weight) in weights {
                            up_to_node += weight * i64::from(before.weak.contains(other.index()));
                            before_node += weight * i64::from(before.strict.contains(other.index()));
                        }
                        if up_to_node > known_capacity.max(own) {
                            let capacity_up_to = |last: Stage| capacity(function, first, last);
                            let known = distance;
                            while capacity_up_to(distance) < up_to_node || capacity_up_to(distance - 1) < before_node {
                                distance += 1;
                            }
                            known_capacity = capacity_up_to(distance - 1);
                            if distance > known {
                                report(distance, [first, distance - if known_capacity < up_to_node { 1 } else { 2 }]);
                            }
                        }
                        if up_to_node as f64 + backlog <= profile.rate * f64::from(distance - first - 1) {
                            break;
                        }
                    }
                }
                for (function, profile) in functions.iter().zip(&mut profiles).filter(|it| it.0.weights[node] > 0) {
                    profile.add(node, distance, function.weights[node].into());
                }
                closures[node] = before;
                for link in &nearer[node] {
                    readers[link.node] -= 1;
                    if readers[link.node] == 0 {
                        closures[link.node] = Closure::default();
                    }
                }
            }
            distances[node] = distance;
        }
    }
}
