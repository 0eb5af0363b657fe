//! Weight functions: surrogate constraints whose weights add up in any stage, with a stage's capacity for them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{CheckResult, LagGraph, LagNode, RoundingSpec, WeightSpec, require};
use crate::model::{BlockId, Limits};

/// The cells of one knapsack's table, and those of one of its rows.
const MAX_KNAPSACK_CELLS: u64 = 1 << 31;
const MAX_KNAPSACK_CAPACITY: u64 = 1 << 24;

pub(super) struct CheckedWeights {
    /// A stage has no weight without a load of this resource, nor, if there are any, of one of those.
    pub resource: usize,
    pub among: Vec<usize>,
    /// Whether a stage's weight is at most its load.
    pub is_demand: bool,
    /// The maximum weight in a stage, and in a folded pair.
    pub per_stage: u64,
    pub per_fold: Option<u64>,
    pub nodes: Vec<(LagNode, u64)>,
    pub tables: Vec<BlockId>,
    /// With the limit that it is for.
    rounding: Option<(RoundingSpec, u64)>,
}

impl CheckedWeights {
    pub fn new(graph: &LagGraph, limits: &[Limits], spec: &WeightSpec) -> CheckResult<Self> {
        let resource = graph.to_resource(spec.resource)?;
        let mut users = graph.users[resource].clone();
        if let Some(path) = &spec.path {
            users.retain(|id| path.contains(&id.raw()));
            let mut latest = HashMap::new();
            for &id in &users {
                let before = latest.insert(graph.get_block(id).pipeline, id);
                require(before.is_none_or(|before| graph.paths.reaches(before, id)), "its blocks lie on no one path")?;
            }
        }
        require(spec.path.is_some() || !limits[resource].shared, "a measure of a shared resource needs a path")?;
        let (tables, others): (Vec<_>, Vec<_>) = users.into_iter().partition(|id| spec.tables.contains(&id.raw()));
        let mut function = Self {
            resource,
            among: spec.among.iter().map(|&other| graph.to_resource(other)).collect::<CheckResult<_>>()?,
            is_demand: spec.rounding.is_none() && spec.weights.is_none(),
            per_stage: limits[resource].per_stage.into(),
            per_fold: limits[resource].per_fold.map(u64::from),
            nodes: graph.sum_demands(resource, others.into_iter()).into_iter().collect(),
            tables,
            rounding: None,
        };
        if let Some(rounding) = spec.rounding {
            function.apply_rounding(rounding)?;
        }
        if !function.among.is_empty() {
            let users = |&other: &usize| graph.sum_demands(other, graph.users[other].iter().copied()).into_keys();
            let users: HashSet<LagNode> = function.among.iter().flat_map(users).collect();
            function.nodes.retain(|(node, _)| users.contains(node));
            function.tables.clear();
        }
        if let Some(weights) = &spec.weights {
            function.replace_weights(graph, weights)?;
        }
        Ok(function)
    }

    fn apply_rounding(&mut self, rounding: RoundingSpec) -> CheckResult<()> {
        let capacity = self.per_stage;
        require(capacity > 0 && u64::from(rounding.threshold) <= capacity / 2, "its threshold is above half a stage")?;
        self.nodes.iter_mut().for_each(|(_, weight)| *weight = round_size(*weight, rounding, capacity));
        (self.per_stage, self.per_fold, self.rounding) =
            (round_size(capacity, rounding, capacity), None, Some((rounding, capacity)));
        Ok(())
    }

    /// The weights so far become the sizes in a knapsack, which gives the limits of the new ones.
    fn replace_weights(&mut self, graph: &LagGraph, weights: &BTreeMap<u32, u32>) -> CheckResult<()> {
        let mut sizes: HashMap<LagNode, u64> = self.nodes.drain(..).collect();
        let mut items = Vec::new();
        for (&block, &weight) in weights {
            let node = graph.get_first_node(graph.to_block_id(block)?);
            let size = sizes.remove(&node).filter(|&size| size > 0);
            items.push((size.ok_or_else(|| format!("block {block} has no demand left to weigh"))?, weight.into()));
            self.nodes.push((node, weight.into()));
        }
        // Two stages hold no more than twice one, whatever the fold allows.
        let per_fold = self.per_fold.filter(|&per_fold| per_fold < 2 * self.per_stage);
        self.per_fold = per_fold.map(|capacity| solve_knapsack(&items, capacity)).transpose()?;
        self.per_stage = solve_knapsack(&items, self.per_stage)?;
        self.tables.clear();
        Ok(())
    }

    /// Returns the minimum weight of `entries` entries of table `id`, however they are divided. Dividing saves no
    /// memory. A rounding takes each part's fixed demand and each indivisible row as an item of its own.
    pub fn get_table_weight(&self, graph: &LagGraph, id: BlockId, entries: u64) -> u64 {
        let (table, parts) = (graph.get_block(id), entries.div_ceil(graph.largest_parts[id]));
        let item =
            |size: u32| self.rounding.map_or(size.into(), |(how, capacity)| round_size(size.into(), how, capacity));
        let memory = table.get_memory(self.resource).map(|row| match self.rounding {
            None => row.of(entries),
            Some(_) if row.partial_rows.is_empty() => {
                row.get_charged_entries(entries).div_ceil(row.entries).saturating_mul(item(row.amount))
            }
            Some(_) => 0,
        });
        memory.fold(parts.saturating_mul(item(table.demand[self.resource])), u64::saturating_add)
    }
}

/// Two dual feasible functions of Fekete and Schepers, one after the other: sizes that fit into `capacity` together
/// still do once they and `capacity` are rounded.
pub(super) fn round_size(size: u64, RoundingSpec { threshold, steps }: RoundingSpec, capacity: u64) -> u64 {
    let (threshold, steps) = (u64::from(threshold), u64::from(steps));
    let size = if size > capacity - threshold { capacity } else { size * u64::from(size >= threshold) };
    let scaled = size * (steps + 1);
    match (steps, scaled % capacity) {
        (0, _) => size,
        (_, 0) => scaled / capacity * steps,
        _ => scaled / capacity * (steps + 1),
    }
}

/// The maximum weight of `items`, each a size above 0 and a weight, whose sizes add up to `capacity` at most.
fn solve_knapsack(items: &[(u64, u64)], capacity: u64) -> CheckResult<u64> {
    let unit = items.iter().map(|&(size, _)| size).reduce(num_integer::gcd).unwrap_or(capacity + 1);
    let capacity = capacity / unit;
    let is_small = capacity <= MAX_KNAPSACK_CAPACITY && capacity * items.len() as u64 <= MAX_KNAPSACK_CELLS;
    require(is_small, "its knapsack is too large")?;
    let mut best = vec![0; capacity as usize + 1];
    for &(size, weight) in items {
        for used in (size / unit..=capacity).rev() {
            best[used as usize] = best[used as usize].max(best[(used - size / unit) as usize] + weight);
        }
    }
    Ok(best[capacity as usize])
}
