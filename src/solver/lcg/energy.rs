//! Energetic reasoning: the nodes and table units confined to a set of stages must fit in its capacity. The constraint
//! is redundant, but avoids enumerating the permutations of nodes that overload a set.
//!
//! An interval sweep or a maximum flow proposes an overloaded or tight set. `EnergyCount` then recomputes that set from
//! the bounds, and every inference depends on that computation only.

use itertools::Itertools;

use super::energy_count::{EnergyCount, EnergyWeights, Interval};
use super::max_flow::{FlowItem, MaxFlow};
use super::{LcgContext, Lit, PartVars, Trail, TrailResult};
use crate::checker::certificate::format::Rule;
use crate::solver::{
    CapacityPrefixSums, EDGE_FINDING_RANGES, EDGE_FINDING_SLACK_PERCENT, Instance, MAX_EAGER_ENERGY_NODES,
    MAX_ENERGY_SKIPS, Node, ResourceId, Stage, WORK_PER_ENERGY_SKIP, WeightFunction, Work, work,
};

pub(super) struct EnergyPropagator {
    resource: ResourceId,
    /// The index of the weight function among those of the solver.
    index: u32,
    weights: EnergyWeights,
    /// The ranges with little slack at the last check, as `(slack, range)`.
    tight: Vec<(i64, Interval)>,
    /// If set, no call is skipped, and edge-finding runs even without tables.
    is_eager: bool,
    skip_count: u32,
    idle_calls: u32,
}

impl EnergyPropagator {
    pub fn new(index: u32, function: &WeightFunction, instance: &Instance, table_vars: &[PartVars]) -> Self {
        let weights = EnergyWeights::new(function, table_vars);
        let mut required = function.required_resources().iter();
        let (Some(resource), None) = (required.next(), required.next()) else { panic!("expected one resource") };
        let is_eager = instance.has_disjunctions() && weights.nodes.len() <= MAX_EAGER_ENERGY_NODES;
        Self { resource, index, weights, tight: Vec::new(), is_eager, skip_count: 0, idle_calls: 0 }
    }

    pub fn propagate(&mut self, cx: &mut LcgContext) -> TrailResult {
        if self.skip_count > 0 && cx.trail.level() > 0 && !self.is_eager {
            self.skip_count -= 1;
            return Ok(());
        }
        let (work_before, event_count) = (*cx.work, cx.trail.events.len());
        let mut premises = self.find_overload(cx).unwrap_or_default();
        let outcome = match premises.pop() {
            Some(last) => cx.trail.infer(!last, premises),
            None => self.find_edges(cx),
        };
        let has_pruned = outcome.is_err() || cx.trail.events.len() > event_count;
        self.idle_calls = if has_pruned { self.idle_calls / 2 } else { self.idle_calls + 1 };
        self.skip_count =
            self.idle_calls.min(MAX_ENERGY_SKIPS) * (1 + (*cx.work - work_before) / WORK_PER_ENERGY_SKIP) as u32;
        outcome
    }

    fn find_edges(&self, cx: &mut LcgContext) -> TrailResult {
        let tightest =
            self.tight.iter().k_smallest_by_key(EDGE_FINDING_RANGES, |(slack, it)| (slack, it.first - it.last));
        for &(_, range) in tightest {
            let premises = self.count_energy(&[range], false, cx).apply_edge_finding(range, cx.trail)?;
            *cx.work += work::find_edges(self.weights.nodes.len(), self.weights.tables.len(), premises);
        }
        Ok(())
    }

    /// Counts the stages in `ranges`, and makes that count the certificate rule of the following inferences.
    fn count_energy(&self, ranges: &[Interval], by_even_limit: bool, cx: &mut LcgContext) -> EnergyCount<'_> {
        cx.trail.set_rule(|| Rule::Count(self.index, ranges.iter().map(|range| (range.first, range.last)).collect()));
        self.weights.count_energy(ranges, by_even_limit, &cx.resource_vars[self.resource], cx.trail)
    }

    /// Returns true literals that are jointly infeasible, if it finds an overloaded set.
    fn find_overload(&mut self, cx: &mut LcgContext) -> Option<Vec<Lit>> {
        let (capacity_vars, trail) = (&cx.resource_vars[self.resource].by_stage, &*cx.trail);
        let limits = capacity_vars.iter().map(|&var| self.weights.get_stage_limit(var, trail)).collect_vec();
        let item =
            |&(node, weight): &(Node, i64)| FlowItem { first: trail.lower(node), last: trail.upper(node), weight };
        let mut items = self.collect_table_items(trail, cx.work);
        items.extend(self.weights.nodes.iter().map(item));
        *cx.work += work::gather_energy(self.weights.nodes.len());
        let capacity = self.weights.capacity;
        let mut folded: Vec<FlowItem> =
            items.iter().copied().filter(|item| item.first < capacity.fold_end() && item.weight > 0).collect();
        if let Some((range, by_even_limit)) = self.find_shortest_overload(items, &limits, cx) {
            return self.count_energy(&[range], by_even_limit, cx).explain_overload(cx.trail);
        }
        folded.sort_unstable_by_key(|item| (item.first < item.last, item.last));
        let end =
            folded.last().filter(|item| item.first < item.last).and(folded.iter().map(|item| item.last + 1).max())?;
        let marked = MaxFlow::find_overloaded_stages(&capacity, &limits[..end as usize], &folded, cx.work)?;
        let stages = marked.iter().positions(|&is_marked| is_marked).map(|stage| stage as Stage);
        let ranges = stages.map(|stage| Interval { first: stage, last: stage }).coalesce(|range, next| {
            if range.last + 1 == next.first { Ok(Interval { last: next.last, ..range }) } else { Err((range, next)) }
        });
        self.count_energy(&ranges.collect_vec(), false, cx).explain_overload(cx.trail)
    }

    /// Items whose sum within any range of stages is the mandatory weight of the tables there. Some are negative.
    fn collect_table_items(&self, trail: &Trail, work: &mut Work) -> Vec<FlowItem> {
        let (mut items, mut lasts) = (Vec::new(), Vec::new());
        for (part_vars, cost) in &self.weights.tables {
            let (known, stages) = (items.len(), part_vars.start..=part_vars.end);
            let lower = |stage: Stage| trail.lower(part_vars.get_total(stage));
            lasts.clear();
            let totals = stages.clone().map(|last| (last, lower(last - 1), lower(last)));
            lasts.extend(totals.filter(|step| step.1 < step.2));
            for first in stages {
                let [before, with_first] = [first - 1, first].map(|stage| trail.upper(part_vars.get_total(stage)));
                if before == cost.size.units {
                    break;
                }
                // The weight that a range ending with `placed` units gains by starting one stage earlier.
                let gain =
                    |placed: i32| cost.compute_min_cost(placed - before) - cost.compute_min_cost(placed - with_first);
                for &(last, without_last, placed) in lasts.iter().filter(|step| before < with_first.min(step.2)) {
                    let weight = gain(placed) - gain(without_last);
                    items.extend((weight != 0).then_some(FlowItem { first, last, weight }));
                }
            }
            *work += work::gather_table((part_vars.end - part_vars.start) as usize, items.len() - known);
        }
        items
    }

    /// Checks only ranges delimited by the windows of unfixed nodes, since fixed nodes fit in their stages. The
    /// returned flag is true if the even-stage limit causes the overload.
    fn find_shortest_overload(
        &mut self,
        mut items: Vec<FlowItem>,
        limits: &[i64],
        cx: &mut LcgContext,
    ) -> Option<(Interval, bool)> {
        let (capacity_vars, trail, work) = (&cx.resource_vars[self.resource], &*cx.trail, &mut *cx.work);
        let capacity = self.weights.capacity;
        let finds_edges = self.is_eager || !self.weights.tables.is_empty();
        let tight_slack =
            if finds_edges { i64::from(capacity.per_stage) * EDGE_FINDING_SLACK_PERCENT / 100 + 1 } else { 0 };
        self.tight.clear();
        let unfixed = || items.iter().filter(|item| item.first < item.last);
        let (start, end) = (unfixed().map(|item| item.first).min()?, unfixed().map(|item| item.last).max()? + 1);
        // `indices` first marks the stages in `lasts`, then maps each stage to the index in `lasts` of the next one.
        let (mut indices, mut lasts) = (vec![0; end as usize], Vec::new());
        unfixed().for_each(|item| indices[item.last as usize] = 1);
        for (stage, index) in (0..).zip(&mut indices) {
            let is_last = std::mem::replace(index, lasts.len()) == 1;
            lasts.extend(is_last.then_some(stage));
        }
        items.retain(|item| item.first >= start && item.last < end);
        items.sort_unstable_by_key(|item| -item.first);
        let all = CapacityPrefixSums::new(&capacity, end, |stage| limits[stage as usize]);
        let odd_limit = |stage: Stage| capacity.even_limit(stage).map_or(limits[stage as usize], |_| 0);
        let odd = (!capacity_vars.evens_before.is_empty()).then(|| CapacityPrefixSums::new(&capacity, end, odd_limit));
        *work += work::sort_energy(items.len(), end as usize);

        let (mut weight_due, mut shortest) = (vec![0; lasts.len()], None::<(Interval, bool)>);
        for entering in items.chunk_by(|a, b| a.first == b.first) {
            entering.iter().for_each(|item| weight_due[indices[item.last as usize]] += item.weight);
            if entering.iter().all(|item| item.first == item.last) {
                continue;
            }
            let (first, mut weight) = (entering[0].first, 0);
            let skipped = indices[first as usize];
            *work += work::check_intervals((lasts.len() - skipped) * (1 + usize::from(odd.is_some())));
            for (&last, &due) in lasts[skipped..].iter().zip(&weight_due[skipped..]) {
                weight += due;
                let even_capacity =
                    || capacity_vars.compute_even_budget(first, last, trail).0 * i64::from(capacity.per_stage);
                let by_stage = all.sum_range(first, last);
                let by_limit = odd.as_ref().map_or(i64::MAX, |odd| odd.sum_range(first, last) + even_capacity());
                let range = Interval { first, last };
                if weight > by_stage.min(by_limit) {
                    let known = shortest.filter(|(known, _)| known.last - known.first <= last - first);
                    shortest = known.or(Some((range, by_limit < by_stage)));
                    break;
                } else if by_stage - weight < tight_slack && due != 0 {
                    self.tight.push((by_stage - weight, range));
                }
            }
        }
        shortest
    }
}
