//! Computes the mandatory weight in a set of stages from the current bounds, and derives inferences from it.

use itertools::iproduct;

use super::{CapacityVars, Lit, PartVars, Trail, TrailResult, Var};
use crate::solver::{Capacity, Node, PartCost, Stage, WeightFunction};

/// A weight function, in terms of the solver's variables.
pub(super) struct EnergyWeights {
    pub capacity: Capacity,
    /// Whether the weights are raw demands, which the capacity variables bound.
    uses_capacity_vars: bool,
    pub nodes: Vec<(Node, i64)>,
    pub tables: Vec<(PartVars, PartCost)>,
}

/// The stages `first..=last`.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub first: Stage,
    pub last: Stage,
}

pub(super) struct EnergyCount<'a> {
    weights: &'a EnergyWeights,
    /// The capacity minus the mandatory weight.
    slack: i64,
    /// The literals that bound the capacity.
    limits: Vec<Lit>,
    /// The weight of each mandatory node, with the literals that confine it.
    nodes: Vec<([Lit; 2], i64)>,
    parts: Vec<MandatoryPart>,
}

/// The mandatory units of a table in one range of the set.
struct MandatoryPart {
    /// An index into `EnergyWeights::tables`.
    table: usize,
    units: i32,
    weight: i64,
    range: Interval,
}

impl EnergyWeights {
    pub fn new(function: &WeightFunction, table_vars: &[PartVars]) -> Self {
        let nodes = function.weights.iter_enumerated().map(|(node, &weight)| (node, i64::from(weight)));
        let tables = function.tables.iter().filter_map(|(id, cost)| Some((*table_vars.get(id.index())?, cost.clone())));
        let nodes = nodes.filter(|&(_, weight)| weight > 0).collect();
        Self { capacity: function.capacity, uses_capacity_vars: function.is_plain(), nodes, tables: tables.collect() }
    }

    /// The maximum weight of a stage with the capacity variable `capacity_var`.
    #[inline]
    pub fn get_stage_limit(&self, capacity_var: Var, trail: &Trail) -> i64 {
        match trail.upper(capacity_var) {
            allowed if self.uses_capacity_vars || allowed == 0 => i64::from(allowed),
            _ => self.capacity.per_stage.into(),
        }
    }

    /// Counts the stages in `ranges`, which must be sorted and non-adjacent. With `by_even_limit` there is one range,
    /// and its even stages contribute through the even-stage limit instead of individually.
    pub fn count_energy(
        &self,
        ranges: &[Interval],
        by_even_limit: bool,
        capacity_vars: &CapacityVars,
        trail: &Trail,
    ) -> EnergyCount<'_> {
        let end = ranges.last().map_or(0, |range| range.last + 1);
        let mut counts = vec![false; end as usize];
        for stage in ranges.iter().flat_map(|range| range.first..=range.last) {
            counts[stage as usize] = !by_even_limit || self.capacity.even_limit(stage).is_none();
        }
        let (mut limits, limit) =
            (Vec::new(), |stage: Stage| self.get_stage_limit(capacity_vars.by_stage[stage as usize], trail));
        let in_set = |stage: Stage| counts.get(stage as usize) == Some(&true);
        let mut slack = self.capacity.compute_set_limit(end, in_set, limit, |stage| {
            if self.uses_capacity_vars || limit(stage) == 0 {
                limits.push(Lit::at_most(capacity_vars.by_stage[stage as usize], limit(stage) as i32));
            }
        });
        if by_even_limit {
            let (even_count, lits) = capacity_vars.compute_even_budget(ranges[0].first, ranges[0].last, trail);
            slack += even_count * i64::from(self.capacity.per_stage);
            limits.extend(lits);
        }
        let inside = |&(node, weight): &(Node, i64)| {
            let mut lits = ranges.iter().map(|range| range.to_lits(node));
            Some((lits.find(|inside| inside.iter().all(|&lit| trail.holds(lit)))?, weight))
        };
        let nodes: Vec<([Lit; 2], i64)> = self.nodes.iter().filter_map(inside).collect();
        // Each range has its own parts.
        let parts = iproduct!(self.tables.iter().enumerate(), ranges).map(|((table, (part_vars, cost)), &range)| {
            let units = part_vars.count_min_units(range.first, range.last, trail);
            MandatoryPart { table, units, weight: cost.compute_min_cost(units), range }
        });
        let parts: Vec<MandatoryPart> = parts.filter(|part| part.weight > 0).collect();
        slack -= nodes.iter().map(|node| node.1).chain(parts.iter().map(|part| part.weight)).sum::<i64>();
        EnergyCount { weights: self, slack, limits, nodes, parts }
    }
}

impl Interval {
    fn to_lits(self, node: Node) -> [Lit; 2] {
        [Lit::at_least(node, self.first), Lit::at_most(node, self.last)]
    }
}

impl EnergyCount<'_> {
    /// If the set is overloaded, returns a small set of true literals that are jointly infeasible.
    pub fn explain_overload(self, trail: &Trail) -> Option<Vec<Lit>> {
        let mut excess = Some(-self.slack - 1).filter(|&excess| excess >= 0)?;
        // A literal that holds at the root does not lengthen the clause.
        let mut is_needed = |lits: [Lit; 2], weight: i64| {
            let is_redundant = weight <= excess && !lits.iter().all(|&lit| trail.holds_at_root(lit));
            excess -= if is_redundant { weight } else { 0 };
            !is_redundant
        };
        let mut premises = self.limits.clone();
        premises.extend(self.nodes.iter().filter(|&&(lits, weight)| is_needed(lits, weight)).flat_map(|node| node.0));
        let explain = |part: &MandatoryPart| self.explain_part(part, part.units, trail);
        let needed: Vec<_> = self.parts.iter().filter(|part| is_needed(explain(part), part.weight)).collect();
        for part in needed {
            let cost = &self.weights.tables[part.table].1;
            let is_free = explain(part).iter().all(|&lit| trail.holds_at_root(lit));
            let units = if is_free { part.units } else { cost.find_min_units(part.weight - excess, part.units) };
            excess -= part.weight - cost.compute_min_cost(units);
            premises.extend(self.explain_part(part, units, trail));
        }
        Some(premises)
    }

    /// Edge-finding: excludes from `range`, the only range of the set, whatever exceeds the slack. Returns the number
    /// of premises stored.
    pub fn apply_edge_finding(self, range: Interval, trail: &mut Trail) -> TrailResult<usize> {
        if self.slack < 0 {
            return Ok(0);
        }
        // Each premise with the index of its table, if any.
        let node_premises =
            self.limits.iter().copied().chain(self.nodes.iter().flat_map(|node| node.0)).map(|lit| (None, lit));
        let explain =
            |part: &MandatoryPart| self.explain_part(part, part.units, trail).map(|lit| (Some(part.table), lit));
        let premises: Vec<_> = node_premises
            .chain(self.parts.iter().flat_map(explain))
            .filter(|&(_, lit)| !trail.holds_at_root(lit))
            .collect();
        let without =
            |table: Option<usize>| premises.iter().filter(move |it| it.0.is_none() || it.0 != table).map(|it| it.1);
        let written = trail.premises.len();
        for &(node, _) in self.weights.nodes.iter().filter(|&&(_, weight)| weight > self.slack) {
            let [from, to] = range.to_lits(node);
            match (trail.holds(from), trail.holds(to)) {
                (true, false) => trail.infer(!to, without(None).chain([from]))?,
                (false, true) => trail.infer(!from, without(None).chain([to]))?,
                _ => {}
            }
        }
        let mut parts = self.parts.iter().peekable();
        for (table, (part_vars, cost)) in self.weights.tables.iter().enumerate() {
            let limit = self.slack + parts.next_if(|part| part.table == table).map_or(0, |part| part.weight);
            let threshold = part_vars.compute_pruning_threshold(range.first, range.last, trail);
            if cost.compute_min_cost(threshold) > limit {
                let max_units = cost.find_min_units(limit + 1, threshold) - 1;
                part_vars.limit_units(range.first, range.last, max_units, without(Some(table)), trail)?;
            }
        }
        Ok(trail.premises.len() - written)
    }

    fn explain_part(&self, part: &MandatoryPart, units: i32, trail: &Trail) -> [Lit; 2] {
        self.weights.tables[part.table].0.explain_units(part.range.first, part.range.last, units, trail)
    }
}
