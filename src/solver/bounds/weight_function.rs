//! Weight functions (surrogate constraints): node weights that are additive in every stage.

use itertools::{Itertools, iproduct};
use oxc_index::{IndexVec, index_vec};

use super::knapsack::KnapsackProfile;
use crate::model::BlockId;
use crate::solver::{
    Capacity, Instance, MAX_ROUNDING_STEPS, MAX_ROUNDING_THRESHOLDS, MIN_ROUNDING_GAIN, Node, PartCost, ResourceId,
    ResourceSet, SHARED_PATH_COUNT, Stage, TableId, UserId,
};

/// In every valid placement, the total weight of each stage respects `capacity`.
#[derive(Clone, Debug)]
pub(crate) struct WeightFunction {
    pub resource: ResourceId,
    pub capacity: Capacity,
    /// Excludes divisible tables, whose part costs are in `tables`.
    pub weights: IndexVec<Node, i32>,
    pub tables: Vec<(TableId, PartCost)>,
    /// The users whose demands the weights derive from.
    pub users: Vec<UserId>,
    /// The weights are raw demands unless `rounding` or `knapsack` is set.
    pub rounding: Option<DualFeasibleFunction>,
    pub knapsack: Option<KnapsackProfile>,
    /// If nonempty, only users of these resources have weight, and the sum of their even-stage limits applies.
    pub restriction: ResourceSet,
}

/// A weight confined to the stages from `first` to `last`: that of a node, or the minimum of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WeightSpan {
    pub first: Node,
    pub last: Node,
    pub amount: i64,
}

/// A dual feasible function (Fekete and Schepers): demands that fit in a stage still fit after rounding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DualFeasibleFunction {
    /// Demands below `threshold` become 0, and demands above the capacity minus `threshold` become the capacity.
    pub threshold: i64,
    /// If positive, a demand above j / (`steps` + 1) of a stage counts as j / `steps` of a stage.
    pub steps: i64,
}

impl DualFeasibleFunction {
    fn round_demand(self, demand: i32, per_stage: i32) -> i32 {
        let (full, steps) = (i64::from(per_stage), self.steps);
        let demand = match i64::from(demand) {
            small if small < self.threshold => 0,
            large if large > full - self.threshold => full,
            demand => demand,
        };
        let (quotient, remainder) = ((steps + 1) * demand / full, (steps + 1) * demand % full);
        (if steps == 0 { demand } else { quotient * (steps + i64::from(remainder > 0)) }) as i32
    }
}

pub(crate) fn build_weight_functions(instance: &Instance) -> Vec<WeightFunction> {
    let mut all = Vec::new();
    for (index, resource) in instance.used_resources() {
        for users in list_additive_user_sets(instance, index) {
            let (mut weights, mut tables) = (index_vec![0; instance.len()], Vec::new());
            for user in users.iter().map(|&user| resource.users[user]) {
                match user.table {
                    Some(table) => tables.push((table, instance.tables[table].find_cost(index).clone())),
                    None => weights[user.node] += user.demand,
                }
            }
            let (capacity, rounding, knapsack, restriction) = (resource.capacity, None, None, ResourceSet::default());
            let plain =
                WeightFunction { resource: index, capacity, weights, tables, users, rounding, knapsack, restriction };
            let rounded = plain.find_best_rounding();
            all.extend([plain].into_iter().chain(rounded));
        }
    }
    let limited = instance.used_resources().filter(|(_, resource)| resource.capacity.max_even().is_some());
    let restricted = limited.filter_map(|(id, _)| find_best_restriction(instance, id, &all)).collect_vec();
    all.extend(restricted);
    all
}

/// Most users of a resource with an even-stage limit are in odd stages, where all other limits also apply. Returns the
/// function of another resource that gives those users the highest load, if it beats the functions of `id`.
fn find_best_restriction(instance: &Instance, id: ResourceId, functions: &[WeightFunction]) -> Option<WeightFunction> {
    let restriction = ResourceSet::default().with(id);
    let load = |function: &WeightFunction| function.compute_restricted_load(instance, restriction);
    // `max_by` returns the last maximum, so ties go to the functions of `id`.
    let own_last = functions.iter().sorted_by_key(|function| function.resource == id);
    let (best, _) = own_last.map(|function| (function, load(function))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    (best.resource != id).then(|| best.restrict(instance, restriction))
}

/// Sets of users whose demands are additive: all users or, for a shared resource, several distinct sets that each
/// contain one heavy path per pipeline and all groups.
fn list_additive_user_sets(instance: &Instance, id: ResourceId) -> Vec<Vec<UserId>> {
    let resource = &instance.resources[id];
    let Some(flow) = &resource.sharing else { return vec![resource.users.indices().collect()] };
    let mut weights = index_vec![0; flow.next.len()];
    let blocks: IndexVec<UserId, BlockId> = resource.users.iter().map_while(|user| user.block).collect();
    for (user, &block) in resource.users.iter().zip(&blocks) {
        let table_weight =
            |table: TableId| instance.tables[table].find_cost(id).compute_min_cost(instance.tables[table].size.units);
        weights[block] = user.table.map_or(user.demand.into(), table_weight) << SHARED_PATH_COUNT;
    }
    let mut heaviest_paths = || {
        // For each block, the weight of the heaviest path from it, and the next block on that path.
        let mut best_paths = index_vec![(0, None); weights.len()];
        for (block, next) in flow.next.iter_enumerated().rev() {
            let best = next.iter().copied().max_by_key(|&next| best_paths[next].0);
            best_paths[block] = (weights[block] + best.map_or(0, |best| best_paths[best].0), best);
        }
        let by_pipeline =
            resource.users.iter().map(|user| user.pipeline).zip(blocks.iter().copied()).into_grouping_map();
        let starts = by_pipeline.max_by_key(|_, &block| best_paths[block].0).into_values();
        let on_paths = starts.flat_map(|start| std::iter::successors(Some(start), |&block| best_paths[block].1));
        let mut users: Vec<UserId> = on_paths.filter_map(|block| blocks.binary_search(&block).ok()).sorted().collect();
        users.iter().for_each(|&user| weights[blocks[user]] /= 2);
        users.extend(resource.users.indices().skip(blocks.len()));
        users
    };
    (0..SHARED_PATH_COUNT).map(|_| heaviest_paths()).unique().collect()
}

impl WeightFunction {
    /// Whether the weights are the raw demands of an unrestricted set of users.
    pub fn is_plain(&self) -> bool {
        self.rounding.is_none() && self.knapsack.is_none() && self.restriction.is_empty()
    }

    /// A stage has a nonzero weight only if it uses one of these resources.
    pub fn required_resources(&self) -> ResourceSet {
        if self.restriction.is_empty() { self.restriction.with(self.resource) } else { self.restriction }
    }

    /// An upper bound on the total weight of stages `first..=last`.
    #[inline]
    pub fn compute_range_limit(&self, first: Stage, last: Stage) -> i64 {
        self.capacity.compute_range_limit(first, last)
    }

    /// An upper bound on the weight that fits in `amount` of the resource in one stage.
    #[inline]
    pub fn compute_max_weight(&self, amount: i32) -> i64 {
        i64::from(match (&self.knapsack, self.rounding) {
            (Some(knapsack), _) => knapsack.get_max_weight(amount),
            (None, Some(_)) if amount > 0 => self.capacity.per_stage,
            (None, _) => amount,
        })
    }

    /// Keeps only the weights of the users of `restriction`, whose resources must all have even-stage limits.
    pub(super) fn restrict(&self, instance: &Instance, restriction: ResourceSet) -> Self {
        let is_included = |node| instance.collect_resources(node).intersects(restriction);
        let even_count = restriction.iter().map(|id| instance.resources[id].capacity.max_even()).sum();
        let capacity = self.capacity.with_max_even(even_count);
        let weights = instance.nodes().map(|node| if is_included(node) { self.weights[node] } else { 0 }).collect();
        let (users, knapsack) = (self.users.clone(), self.knapsack.clone());
        Self { capacity, weights, tables: Vec::new(), users, knapsack, restriction, ..*self }
    }

    /// The total weight of the users of `restriction`, in stages.
    pub(super) fn compute_restricted_load(&self, instance: &Instance, restriction: ResourceSet) -> f64 {
        let is_included = |node| instance.collect_resources(node).intersects(restriction);
        let weights = self.weights.iter_enumerated().filter(|&(node, _)| is_included(node));
        weights.map(|(_, &weight)| f64::from(weight)).sum::<f64>() / f64::from(self.capacity.per_stage)
    }

    /// The positive weights of all nodes and tables.
    pub fn iter_weights(&self, instance: &Instance) -> impl Iterator<Item = WeightSpan> {
        let weights = self.weights.iter_enumerated();
        let node_spans = weights.map(|(node, &own)| WeightSpan { first: node, last: node, amount: own.into() });
        let table_spans = self.tables.iter().map(|(table, cost)| {
            let table = &instance.tables[*table];
            WeightSpan { first: table.first, last: table.last, amount: cost.compute_min_cost(table.size.units) }
        });
        node_spans.chain(table_spans).filter(|weight| weight.amount > 0)
    }

    /// Applies the dual feasible function that maximises the total weight in stages, if that exceeds the total of the
    /// raw demands. For a table, only indivisible items are rounded.
    fn find_best_rounding(&self) -> Option<Self> {
        let per_stage = self.capacity.per_stage;
        let table_items = self.tables.iter().flat_map(|(_, cost)| cost.iter_items());
        let items = self.weights.iter().map(|&size| (1, size)).chain(table_items);
        let sorted = items.sorted_unstable_by_key(|&(_, size)| size);
        let sizes: Vec<(u64, i32)> =
            sorted.coalesce(|a, b| if a.1 == b.1 { Ok((a.0 + b.0, a.1)) } else { Err((a, b)) }).collect();
        let load_in_stages = |rounding: DualFeasibleFunction| {
            let round = |size| rounding.round_demand(size, per_stage);
            let total: i64 = sizes.iter().map(|&(count, size)| count as i64 * i64::from(round(size))).sum();
            total as f64 / f64::from(round(per_stage))
        };
        let unrounded = DualFeasibleFunction { threshold: 0, steps: 0 };
        let small: Vec<i64> =
            sizes.iter().filter(|&&(_, size)| size <= per_stage / 2).map(|&(_, size)| size.into()).collect();
        let thresholds = small.iter().copied().step_by(small.len() / MAX_ROUNDING_THRESHOLDS + 1).chain([0]);
        let roundings = iproduct!(thresholds, 0..=MAX_ROUNDING_STEPS)
            .map(|(threshold, steps)| DualFeasibleFunction { threshold, steps });
        let (best, load) =
            roundings.map(|rounding| (rounding, load_in_stages(rounding))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let round = |demand| best.round_demand(demand, per_stage);
        (load > load_in_stages(unrounded) * (1.0 + MIN_ROUNDING_GAIN)).then(|| Self {
            capacity: self.capacity.to_rounded(round(per_stage)),
            weights: self.weights.iter().copied().map(round).collect(),
            tables: self.tables.iter().map(|(table, cost)| (*table, cost.map_amounts(round))).collect(),
            rounding: Some(best),
            ..self.clone()
        })
    }
}
