//! Finds an overloaded set of stages by a maximum flow of weights into the stages of their windows. Unlike a check of
//! one range, it detects ranges that compete for the same folded pairs.
//!
//! Each weight is pushed along augmenting paths, which reroute other weights within their windows, or move capacity
//! between the two stages of a pair. If no path remains, the visited stages are a minimum cut: they are full, and every
//! weight in them is confined to them.

use crate::solver::{Capacity, Stage, Work, work};

/// A weight and its window.
#[derive(Clone, Copy)]
pub(super) struct FlowItem {
    pub first: Stage,
    pub last: Stage,
    pub weight: i64,
}

/// The edge by which the breadth-first search reached a stage.
#[derive(Clone, Copy)]
enum PathEdge {
    Start,
    /// The flow `flows[from][index]` moves to this stage.
    Reroute {
        from: usize,
        index: usize,
    },
    /// This stage cedes capacity to its fold partner `from`.
    Fold {
        from: usize,
    },
}

pub(super) struct MaxFlow<'a> {
    capacity: &'a Capacity,
    limits: &'a [i64],
    items: &'a [FlowItem],
    /// For each stage, its load and the `(item index, amount)` flows that make it up.
    loads: Vec<i64>,
    flows: Vec<Vec<(usize, i64)>>,
    parents: Vec<Option<PathEdge>>,
    queue: Vec<usize>,
}

impl<'a> MaxFlow<'a> {
    /// Returns a mask of stages that cannot hold the items confined to them, if such a set exists. It is fastest if
    /// `items` is sorted by `last`.
    pub fn find_overloaded_stages(
        capacity: &'a Capacity,
        limits: &'a [i64],
        items: &'a [FlowItem],
        work: &mut Work,
    ) -> Option<Vec<bool>> {
        let count = limits.len();
        let (loads, flows, parents) = (vec![0; count], vec![Vec::new(); count], vec![None; count]);
        let mut flow = Self { capacity, limits, items, loads, flows, parents, queue: Vec::new() };
        for (index, item) in items.iter().enumerate() {
            let mut remaining = item.weight;
            while remaining > 0 {
                let Some(end) = flow.find_path(item, work) else {
                    return Some(flow.parents.iter().map(Option::is_some).collect());
                };
                remaining -= flow.augment(index, remaining, end);
            }
        }
        None
    }

    fn find_partner(&self, stage: usize) -> Option<usize> {
        let partner = self.capacity.find_partner(stage as Stage)? as usize;
        (partner < self.limits.len()).then_some(partner)
    }

    fn compute_residual(&self, stage: usize) -> i64 {
        let load_of = |partner: Stage| self.loads.get(partner as usize).copied().unwrap_or(0);
        self.capacity.compute_fold_residual(stage as Stage, load_of).min(self.limits[stage]) - self.loads[stage]
    }

    /// A breadth-first search from the window of `item` to a stage with residual capacity.
    fn find_path(&mut self, item: &FlowItem, work: &mut Work) -> Option<usize> {
        self.queue.drain(..).for_each(|stage| self.parents[stage] = None);
        let mut found = self.visit_stages(item.first, item.last, PathEdge::Start);
        let mut done = 0;
        while found.is_none() {
            let from = *self.queue.get(done)?;
            done += 1;
            if let Some(partner) = self.find_partner(from).filter(|_| self.loads[from] < self.limits[from]) {
                self.visit_stages(partner as Stage, partner as Stage, PathEdge::Fold { from });
            }
            found = (0..self.flows[from].len()).find_map(|index| {
                let (other, flow_amount) = self.flows[from][index];
                let FlowItem { first, last, .. } = self.items[other];
                *work += work::reroute_flow((last - first) as usize);
                (flow_amount > 0).then(|| self.visit_stages(first, last, PathEdge::Reroute { from, index }))?
            });
        }
        *work += work::find_augmenting_path(self.queue.len());
        found
    }

    fn visit_stages(&mut self, first: Stage, last: Stage, edge: PathEdge) -> Option<usize> {
        (first as usize..=last as usize).find(|&stage| {
            if self.parents[stage].is_some() {
                return false;
            }
            self.parents[stage] = Some(edge);
            self.queue.push(stage);
            self.compute_residual(stage) > 0
        })
    }

    /// Pushes up to `requested` of `item` along the path to `end`, and returns the amount pushed.
    fn augment(&mut self, item: usize, requested: i64, end: usize) -> i64 {
        let (mut amount, mut stage) = (requested.min(self.compute_residual(end)), end);
        while let Some(edge @ (PathEdge::Reroute { from, .. } | PathEdge::Fold { from })) = self.parents[stage] {
            amount = amount.min(match edge {
                PathEdge::Reroute { index, .. } => self.flows[from][index].1,
                _ => self.limits[from] - self.loads[from],
            });
            stage = from;
        }
        let mut stage = end;
        loop {
            let (moved_item, from) = match self.parents[stage] {
                Some(PathEdge::Fold { from }) => {
                    stage = from;
                    continue;
                }
                Some(PathEdge::Reroute { from, index }) => {
                    self.flows[from][index].1 -= amount;
                    self.loads[from] -= amount;
                    (self.flows[from][index].0, Some(from))
                }
                _ => (item, None),
            };
            self.flows[stage].push((moved_item, amount));
            self.loads[stage] += amount;
            let Some(from) = from else { return amount };
            stage = from;
        }
    }
}
