//! The randomised priorities of a beam search. Each search draws new ones, since none suit every program.

use fastrand::Rng;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::{BeamOptions, HeaviestPaths};
use crate::solver::{
    BASE_VALUE, HALF_LIFE_SPREAD, Instance, MAX_HALF_LIVES, MAX_ORDER_NOISE, MAX_SIZE_BONUS, MAX_URGENCY_SCALE, Node,
    SIZE_LEAD_EXPONENT, Stage, URGENCY_EXPONENT, UTILIZATION_EXPONENT, User, WeightFunction,
};

pub(super) struct Priorities {
    /// The branching order, which is topological.
    pub order: Vec<Node>,
    /// Each node's index in `order`, and the value of placing it.
    pub indices: IndexVec<Node, usize>,
    pub value: IndexVec<Node, f32>,
    /// If the scarcest resource is shared, its weight functions count here instead of in `value`.
    pub paths: HeaviestPaths,
    /// The value of one unit of capacity under each weight function.
    pub coefficients: Vec<f32>,
}

impl Priorities {
    pub fn draw(instance: &Instance, functions: &[WeightFunction], options: BeamOptions, rng: &mut Rng) -> Self {
        let BeamOptions { horizon, uses_paths, .. } = options;
        // The value bonus of large and urgent nodes, and the number of stages by which size and noise advance a node.
        let (size_power, urgency) = (1.0 + MAX_SIZE_BONUS * rng.f32(), rng.f32().powi(URGENCY_EXPONENT));
        let (size_lead, noise) = (rng.f32().powi(SIZE_LEAD_EXPONENT) * horizon as f32, MAX_ORDER_NOISE * rng.f32());
        // A node's size is its fraction of a stage, weighted towards the functions with the highest utilization.
        let utilization = |function: &WeightFunction| {
            function.weights.iter().map(|&weight| weight as f32).sum::<f32>()
                / function.compute_range_limit(0, horizon) as f32
        };
        let max_utilization = functions.iter().map(utilization).fold(0.0, f32::max);
        let scarcest = functions.iter().find(|it| utilization(it) == max_utilization).map(|it| it.resource);
        let path_resource = scarcest.filter(|&id| uses_paths && instance.resources[id].sharing.is_some());
        let (mut size, mut on_paths) = (index_vec![0.0; instance.len()], index_vec![0.0; instance.len()]);
        let (mut total, mut path_coefficient, mut unit_coefficients) = (0.0, 0.0, Vec::new());
        let size_of_weight = |weight: i32, per_stage: i32| (weight as f32 / per_stage as f32).powf(size_power);
        for function in functions {
            let coefficient = (utilization(function) / max_utilization).powi(UTILIZATION_EXPONENT) * rng.f32();
            total += coefficient;
            unit_coefficients.push(coefficient / function.capacity.per_stage as f32);
            let is_on_paths = path_resource == Some(function.resource);
            path_coefficient += if is_on_paths { coefficient } else { 0.0 };
            for (size, &weight) in if is_on_paths { &mut on_paths } else { &mut size }.iter_mut().zip(&function.weights)
            {
                *size += coefficient * size_of_weight(weight, function.capacity.per_stage);
            }
        }
        for resource in &instance.resources {
            for user in &resource.users {
                size[user.node] += BASE_VALUE * total * user.demand as f32 / resource.capacity.per_stage as f32;
            }
        }

        let last = |node: Node| instance.windows[node].last(horizon) as f32;
        let value_of = |node: Node, size: f32| size / total * (1.0 + urgency * (1.0 - last(node) / horizon as f32));
        let value = size.iter_enumerated().map(|(node, &size)| value_of(node, size)).collect();
        let mut due = index_vec![0.0; instance.len()];
        for node in instance.nodes().rev() {
            let own = last(node) - size_lead * ((size[node] + on_paths[node]) / total) + noise * rng.f32();
            due[node] = instance.successors[node].iter().map(|link| due[link.node]).fold(own, f32::min);
        }
        let order = instance.nodes().sorted_by(|&a, &b| due[a].total_cmp(&due[b])).collect_vec();
        let mut indices = index_vec![0; instance.len()];
        order.iter().enumerate().for_each(|(index, &node)| indices[node] = index);
        let paths = path_resource.map(|id| &instance.resources[id]).map_or_default(|resource| {
            let value = |user: &User| {
                value_of(user.node, path_coefficient * size_of_weight(user.demand, resource.capacity.per_stage))
            };
            HeaviestPaths::new(resource, &indices, value)
        });
        let coefficients = unit_coefficients.iter().map(|coefficient| coefficient / total).collect();
        Self { order, indices, value, paths, coefficients }
    }
}

/// The bonus of a node that is due soon.
pub(super) struct Urgency {
    scale: f32,
    /// In stages.
    half_life: f32,
}

impl Urgency {
    pub fn draw(is_enabled: bool, rng: &mut Rng) -> Self {
        let scale = if is_enabled { MAX_URGENCY_SCALE * rng.f32() } else { 0.0 };
        Self { scale, half_life: 1.0 + HALF_LIFE_SPREAD * rng.f32() }
    }

    /// The bonus of a node that is due `later` stages after the most urgent one. `None` once it is negligible.
    pub fn compute_bonus(&self, value: f32, later: Stage) -> Option<f32> {
        let halvings = (later as f32 / self.half_life).max(-MAX_HALF_LIVES);
        (halvings <= MAX_HALF_LIVES && self.scale > 0.0).then(|| self.scale * (value + BASE_VALUE) * (-halvings).exp2())
    }
}
