//! The rows that keep one resource's loads within its limits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use itertools::Itertools;

use super::{ColumnLayout, Labels};
use crate::milp::{Column, Domain, MAX_COEFFICIENT, ModelBuilder, SplitFamily, SplitVariable, Sum};
use crate::model::Flow;
use crate::solver::{FoldedPair, Instance, Node, Resource, ResourceId, Stage, User, UserId};

/// The unit of a resource in the model: 1 or, if its limit exceeds `MAX_COEFFICIENT`, the greatest common divisor of
/// its demands. Every load is a multiple of it, so limits may be rounded down.
pub(super) fn compute_scale(instance: &Instance, id: ResourceId) -> i64 {
    if i64::from(instance.resources[id].capacity.per_stage) > MAX_COEFFICIENT {
        instance.compute_load_gcd(id)
    } else {
        1
    }
}

/// The node whose stage is the last in which `user` has a demand.
pub(super) fn get_last_node(instance: &Instance, user: &User) -> Node {
    user.table.map_or(user.node, |table| instance.tables[table].last)
}

/// Adds the limits of resource `id`. Returns the indicator column of each limited even stage.
pub(super) fn add_limits(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    layout: &ColumnLayout,
    id: ResourceId,
    horizon: Stage,
) -> io::Result<Vec<(Stage, Column)>> {
    let (resource, name, scale) = (&instance.resources[id], labels.resources[id].as_str(), compute_scale(instance, id));
    let (capacity, per_stage) = (resource.capacity, i64::from(resource.capacity.per_stage) / scale);
    let mut loads = LoadRows { instance, id, resource, name, labels, layout, scale, per_stage, paths: HashMap::new() };
    let first = |user: UserId| layout.nodes[resource.users[user].node].first;
    let last = |user: UserId| layout.nodes[get_last_node(instance, &resource.users[user])].last;
    let mut pending = resource.users.indices().sorted_by_key(|&user| first(user)).peekable();
    // The users that can be in the current stage, and the loads of the folded stages whose partner is later.
    let (mut candidates, mut unpaired, mut flags) = (Vec::new(), BTreeMap::new(), Vec::new());
    for stage in 0..horizon {
        candidates.retain(|&user| last(user) >= stage);
        candidates.extend(pending.peeking_take_while(|&user| first(user) <= stage));
        candidates.sort();
        model.check_limits(candidates.len())?;
        let total: i64 = candidates.iter().map(|&user| loads.compute_max_demand(user)).sum();
        let (pair, is_limited) = (capacity.find_pair(stage), capacity.even_limit(stage).is_some());
        if total == 0 || (total <= per_stage && pair.is_none() && !is_limited) {
            continue;
        }
        let load = loads.build_stage_load(model, &candidates, stage)?;
        let flag = is_limited.then(|| model.column(format_args!("uses({name},{stage})"), Domain::BINARY));
        flags.extend(flag.map(|flag| (stage, flag)));
        let limit = flag.map_or(1.into(), Sum::from) * per_stage;
        model.at_most(format_args!("per_stage({name},{stage})"), load.clone(), limit)?;
        if let Some(FoldedPair { stages: [first, _], limit }) = pair {
            match unpaired.remove(&first) {
                Some((other, limit)) => model.at_most(format_args!("per_fold({name},{first})"), load + other, limit)?,
                None => _ = unpaired.insert(first, (load, i64::from(limit) / scale)),
            }
        }
    }
    for (first, (load, limit)) in unpaired {
        model.at_most(format_args!("per_fold({name},{first})"), load, limit)?;
    }
    if let Some(max_even) = capacity.max_even() {
        let used: Sum = flags.iter().map(|&(_, flag)| flag).sum();
        model.at_most(format_args!("even_stages({name})"), used, max_even)?;
    }
    Ok(flags)
}

/// One resource's loads, in units of `scale`.
struct LoadRows<'a> {
    instance: &'a Instance,
    id: ResourceId,
    resource: &'a Resource,
    name: &'a str,
    labels: &'a Labels,
    layout: &'a ColumnLayout,
    scale: i64,
    per_stage: i64,
    /// The family of potential columns of each block, created on demand.
    paths: HashMap<usize, SplitFamily>,
}

impl LoadRows<'_> {
    fn build_stage_load(&mut self, model: &mut ModelBuilder, candidates: &[UserId], stage: Stage) -> io::Result<Sum> {
        let plain_sum = |users: &[UserId]| users.iter().map(|&user| self.build_user_load(user, stage)).sum::<Sum>();
        let Some(flow) = &self.resource.sharing else { return Ok(plain_sum(candidates)) };
        // A group's own demand is shared with nothing.
        let (blocks, groups) =
            candidates.split_at(candidates.partition_point(|&user| self.resource.users[user].block.is_some()));
        Ok(plain_sum(groups) + self.add_heaviest_paths(model, flow, blocks, stage)?)
    }

    /// The maximum demand of `user` in one stage.
    fn compute_max_demand(&self, user: UserId) -> i64 {
        let User { demand, table, .. } = self.resource.users[user];
        let cost = table.map(|table| self.instance.tables[table].find_cost(self.id));
        cost.map_or(demand.into(), |cost| cost.evaluate(cost.size.max_part_units)) / self.scale
    }

    fn build_user_load(&self, user: UserId, stage: Stage) -> Sum {
        match self.resource.users[user] {
            User { table: Some(table), .. } => self.layout.tables[table].build_cost(self.id, stage, self.scale),
            User { node, .. } => self.layout.nodes[node].is_equal_to(stage) * self.compute_max_demand(user),
        }
    }

    /// An expression that bounds the load of a shared resource from above, and can equal it. A block's potential is its
    /// load plus the maximum potential of its successors. A block without load or branches needs no column.
    fn add_heaviest_paths(
        &mut self,
        model: &mut ModelBuilder,
        flow: &Flow,
        candidates: &[UserId],
        stage: Stage,
    ) -> io::Result<Sum> {
        let (resource, name, domain) = (self.resource, self.name, Domain::continuous(0..=self.per_stage));
        let block_of = |user: Option<&UserId>| Some(resource.users[*user?].block?.index());
        let Some((first, last)) = block_of(candidates.first()).zip(block_of(candidates.last())) else {
            return Ok(Sum::default());
        };
        model.check_limits(last - first)?;
        let mut candidates = candidates.iter().copied().rev().peekable();
        // By block, from `first` on: its potential and its pipeline.
        let mut potentials: Vec<Option<(SplitVariable, usize)>> = vec![None; last + 1 - first];
        // The potentials that no predecessor's potential bounds yet, by pipeline.
        let mut roots: BTreeMap<usize, BTreeSet<SplitVariable>> = BTreeMap::new();
        for block in (first..=last).rev() {
            let successors = flow.next.raw[block].iter().filter_map(|next| *potentials.get(next.index() - first)?);
            let successors: Vec<(SplitVariable, usize)> = successors.sorted_unstable().dedup().collect();
            let user = candidates.next_if(|&user| resource.users[user].block == Some(block.into()));
            let pipeline = match (user, &successors[..]) {
                (Some(user), _) => resource.users[user].pipeline,
                (None, &[(_, pipeline), _, ..]) => pipeline,
                (None, only) => {
                    potentials[block - first] = only.first().copied();
                    continue;
                }
            };
            let label = &self.labels.blocks[block];
            let create_family = || SplitFamily::new(model, format_args!("path({name},{label},"), domain);
            let potentials_of_block = self.paths.entry(block).or_insert_with(create_family);
            let potential = potentials_of_block.add_member(model, stage);
            let roots = roots.entry(pipeline).or_default();
            successors.iter().for_each(|(next, _)| _ = roots.remove(next));
            roots.insert(potential);
            let suffixes =
                successors.iter().map(|&(next, _)| Sum::from(next)).chain(successors.is_empty().then(Sum::default));
            for (number, suffix) in suffixes.enumerate() {
                let load = suffix + user.map(|user| self.build_user_load(user, stage)).unwrap_or_default();
                model.at_most(format_args!("along({name},{label},{stage},{number})"), load, potential)?;
            }
            potentials[block - first] = Some((potential, pipeline));
        }
        let mut load = Sum::default();
        let pipeline_loads = SplitFamily::new(model, format_args!("load({name},{stage},"), domain);
        for (pipeline, roots) in roots {
            let heaviest = pipeline_loads.add_member(model, pipeline as i32);
            for (number, root) in roots.into_iter().enumerate() {
                model.at_most(format_args!("heaviest({name},{stage},{pipeline},{number})"), root, heaviest)?;
            }
            load += heaviest;
        }
        Ok(load)
    }
}
