//! The data that is constant during one beam search: the items in branching order, and the resource couplings.
//!
//! A *level* is a stage counted from the end at which the search starts. A *slot* is an index into the carried resource
//! state of a `BeamState`.

use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use oxc_index::IndexVec;

use super::priorities::{Priorities, Urgency};
use super::{BeamOptions, DirectedInstance, Direction, HeaviestPaths, ItemIndex};
use crate::solver::{
    Capacity, Link, LoadItem, Node, Resource, ResourceId, ResourceSet, ResourceUse, Stage, WeightFunction,
};

pub(super) struct BeamItem {
    /// The node in the original, unmirrored instance.
    pub node: Node,
    /// The range of allowed levels.
    pub first: Stage,
    pub last: Stage,
    pub value: f32,
    /// The Zobrist key.
    pub key: u64,
    pub demands: Vec<(ResourceId, LoadItem)>,
    pub resources: ResourceSet,
    /// The successors. The first `zero_lag_count` of them may share the item's level.
    pub next: Vec<u32>,
    pub zero_lag_count: usize,
    pub predecessor_count: u32,
    /// For each predecessor with a lag above 1, the slot that records its level, and the lag.
    pub lags: Vec<(usize, Stage)>,
    /// The slot that records this item's level, if it has an outgoing lag above 1.
    pub lag_slot: Option<usize>,
    /// The items that strictly dominate this one, those that dominate it with equal demands, and those that it
    /// dominates with equal demands.
    pub dominators: Vec<u32>,
    pub equivalents_before: Vec<u32>,
    pub equivalents_after: Vec<u32>,
}

impl BeamItem {
    /// The item's total demand for `resource`.
    #[inline]
    pub fn sum_demand(&self, resource: ResourceId) -> i64 {
        self.demands.iter().filter(|demand| demand.0 == resource).map(|demand| i64::from(demand.1.amount)).sum()
    }
}

/// A resource whose load in one level reduces the capacity of later levels, and the slots that record this.
pub(super) struct Coupling {
    pub resource: ResourceId,
    pub capacity: Capacity,
    /// The slot with the number of even stages used.
    pub even_slot: usize,
    /// For each folded pair, by first stage, the slot with the capacity that its later level has lost.
    pub fold_slots: Range<usize>,
}

pub(super) struct BeamContext {
    pub direction: Direction,
    pub horizon: Stage,
    pub items: Vec<BeamItem>,
    pub resources: IndexVec<ResourceId, Resource>,
    pub couplings: Vec<Coupling>,
    /// The longest lag of each lag slot. The lag slots precede all others.
    pub longest_lags: Vec<Stage>,
    pub slot_count: usize,
    pub functions: Vec<WeightFunction>,
    /// The value of one unit of each weight function.
    pub coefficients: Vec<f32>,
    /// Indexed by item, then by weight function.
    weights: Vec<i32>,
    /// The item indices, sorted by last level.
    pub by_last: Vec<ItemIndex>,
    pub urgency: Urgency,
}

impl BeamContext {
    /// Also returns the heaviest paths, which account for the value that the items omit.
    pub fn new(
        view: &DirectedInstance,
        functions: &[WeightFunction],
        options: BeamOptions,
        rng: &mut Rng,
    ) -> (Self, HeaviestPaths) {
        let horizon = options.horizon;
        let (instance, functions) = (&view.instance, functions.iter().map(|it| view.map_function(it)).collect_vec());
        let Priorities { order, indices, value, paths, coefficients } =
            Priorities::draw(instance, &functions, options, rng);
        let mut longest_lags = Vec::new();
        let allocate_slot = |links: &Vec<Link>| {
            let longest = links.iter().map(|link| link.lag).max().filter(|&lag| lag > 1)?;
            longest_lags.push(longest);
            Some(longest_lags.len() - 1)
        };
        let slots: IndexVec<Node, Option<usize>> = instance.successors.iter().map(allocate_slot).collect();
        let item = |&node: &Node| {
            let window = view.original_windows[view.to_original(node)];
            let (first, last) = match view.direction {
                Direction::Forward => (window.head, window.last(horizon)),
                Direction::Backward => (horizon - 1 - window.last(horizon), horizon - 1 - window.head),
            };
            let (uses, successors) = (&instance.uses[node], &instance.successors[node]);
            let demand = |used: &ResourceUse| (used.resource, instance.resources[used.resource].make_item(used.user));
            let long_links = instance.predecessors[node].iter().filter(|link| link.lag > 1);
            let dominators = |is_equivalent: bool| {
                let found = view.dominators[node].iter().filter(|other| other.is_equivalent == is_equivalent);
                found.map(|other| indices[other.node] as u32).collect()
            };
            BeamItem {
                node: view.to_original(node),
                first,
                last,
                value: value[node],
                key: rng.u64(..),
                demands: uses.iter().map(demand).collect(),
                resources: instance.collect_resources(node),
                next: successors.iter().sorted_by_key(|link| link.lag).map(|link| indices[link.node] as u32).collect(),
                zero_lag_count: successors.iter().filter(|link| link.lag == 0).count(),
                predecessor_count: instance.predecessors[node].len() as u32,
                lags: long_links.filter_map(|link| Some((slots[link.node]?, link.lag))).collect(),
                lag_slot: slots[node],
                dominators: dominators(false),
                equivalents_before: dominators(true),
                equivalents_after: Vec::new(),
            }
        };
        let mut items = order.iter().map(item).collect_vec();
        for index in 0..items.len() {
            for equivalent in items[index].equivalents_before.clone() {
                items[equivalent as usize].equivalents_after.push(index as u32);
            }
        }
        let mut slot_count = longest_lags.len();
        let coupled = instance.used_resources().filter(|(_, resource)| resource.capacity.couples_stages());
        let couplings = coupled.map(|(resource, &Resource { capacity, .. })| {
            let even_slot = slot_count;
            slot_count += 1 + capacity.iter_pairs(horizon).filter(|pair| pair.stages[1] < horizon).count();
            Coupling { resource, capacity, even_slot, fold_slots: even_slot + 1..slot_count }
        });
        let context = Self {
            direction: view.direction,
            horizon,
            resources: instance.resources.clone(),
            couplings: couplings.collect(),
            longest_lags,
            slot_count,
            coefficients,
            urgency: Urgency::draw(options.uses_urgency, rng),
            weights: order.iter().flat_map(|&node| functions.iter().map(move |it| it.weights[node])).collect(),
            functions,
            by_last: (0..items.len()).sorted_by_key(|&index| items[index].last).collect(),
            items,
        };
        (context, paths)
    }

    /// Converts a level to its stage. The mapping is its own inverse.
    #[inline]
    pub fn to_stage(&self, level: Stage) -> Stage {
        if self.direction == Direction::Forward { level } else { self.horizon - 1 - level }
    }

    /// The item's weight under each weight function.
    #[inline]
    pub fn get_weights(&self, index: ItemIndex) -> &[i32] {
        &self.weights[index * self.functions.len()..][..self.functions.len()]
    }

    #[inline]
    pub fn find_coupling(&self, resource: ResourceId) -> Option<&Coupling> {
        self.couplings.iter().find(|coupling| coupling.resource == resource)
    }

    /// If `level` is folded, returns its partner level and the slot of the pair.
    #[inline]
    pub fn find_fold(&self, coupling: &Coupling, level: Stage) -> Option<(Stage, usize)> {
        let stage = self.to_stage(level);
        let partner = coupling.capacity.find_partner(stage).filter(|&partner| partner < self.horizon)?;
        Some((self.to_stage(partner), coupling.fold_slots.start + stage.min(partner) as usize))
    }

    /// The capacity of `level` for the resource of `coupling`, given the fold losses in `carried`.
    #[inline]
    pub fn compute_fold_residual(&self, coupling: &Coupling, level: Stage, carried: &[i32]) -> i32 {
        coupling.capacity.compute_stage_limit(self.to_stage(level))
            - self.find_fold(coupling, level).map_or(0, |(_, slot)| carried[slot])
    }
}
