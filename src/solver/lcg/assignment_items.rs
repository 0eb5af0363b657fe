//! The fractional relaxation of an instance: items whose units are spread over stages, at a linear demand per unit.

use std::ops::RangeInclusive;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{Lit, PartVars, Trail, Var};
use crate::solver::{DivisibleTable, Instance, Node, ResourceId, Stage, TableUse};

/// Demands per unit are fixed-point numbers with this denominator, rounded down.
const RATE_SCALE: i128 = 1 << 32;

/// A limit on the total demand in each stage: a resource, or the link between the units and the parts of one table.
#[derive(Clone, Copy)]
pub(super) struct StageLimit {
    pub capacity: i128,
    /// The magnitude of the demands, for scaling.
    pub magnitude: i128,
}

/// What the units of an item count.
#[derive(Clone, Copy)]
enum Counted {
    Node(Node),
    Units(PartVars),
    Parts(PartVars),
}

pub(super) struct AssignedItem {
    counted: Counted,
    pub stages: RangeInclusive<Stage>,
    /// The least total of units, and the most in one stage.
    pub units: i32,
    pub max_stage_units: i32,
    /// Lower bounds on the demand per unit, each with the index of its `StageLimit`.
    pub rates: Vec<(usize, i128)>,
}

impl AssignedItem {
    /// The least and the most units in `stage`.
    #[inline]
    pub fn get_bounds(&self, stage: Stage, trail: &Trail) -> [i32; 2] {
        match self.counted {
            Counted::Node(node) => [0, (trail.lower(node)..=trail.upper(node)).contains(&stage).into()],
            Counted::Units(vars) | Counted::Parts(vars) => {
                let most = trail.upper(vars.get_total(stage)) - trail.lower(vars.get_total(stage - 1));
                [vars.count_min_units(stage, stage, trail), most].map(|units| units.clamp(0, self.max_stage_units))
            }
        }
    }

    /// True literals that imply a bound of `get_bounds`, which must be above 0 or below `max_stage_units`.
    pub fn explain_bound(&self, stage: Stage, is_upper: bool, trail: &Trail) -> [Lit; 2] {
        match self.counted {
            Counted::Node(node) if stage < trail.lower(node) => [Lit::at_least(node, stage + 1); 2],
            Counted::Node(node) => [Lit::at_most(node, stage - 1); 2],
            Counted::Units(vars) | Counted::Parts(vars) if is_upper => {
                let [before, after] = [stage - 1, stage].map(|stage| vars.get_total(stage));
                [Lit::at_least(before, trail.lower(before)), Lit::at_most(after, trail.upper(after))]
            }
            Counted::Units(vars) | Counted::Parts(vars) => {
                vars.explain_units(stage, stage, self.get_bounds(stage, trail)[0], trail)
            }
        }
    }

    /// Rounds `fractions`, the item's units by stage in `max_stage_units`, to values of the solver's variables.
    pub fn round_into(&self, fractions: &[f64], values: &mut IndexVec<Var, i32>) {
        let (by_stage, mut total) = (self.stages.clone().zip(fractions), 0.0);
        match self.counted {
            Counted::Node(node) => {
                values[Var::from(node)] = by_stage.max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(stage, _)| stage)
            }
            Counted::Units(vars) => by_stage.for_each(|(stage, fraction)| {
                total += fraction * f64::from(self.max_stage_units);
                values[vars.get_total(stage)] = total.round() as i32;
            }),
            Counted::Parts(_) => {}
        }
    }

    /// Whether the total is exactly `units`, and never more.
    pub fn is_exact(&self) -> bool {
        !matches!(self.counted, Counted::Parts(_))
    }
}

/// The relaxation ignores shared resources, folds and even-stage limits. The decision level must be 0.
pub(super) fn list_items(
    instance: &Instance,
    table_vars: &[PartVars],
    trail: &Trail,
) -> (Vec<AssignedItem>, Vec<StageLimit>) {
    let capacities = instance.resources.iter().map(|resource| RATE_SCALE * i128::from(resource.capacity.per_stage));
    let mut limits = capacities.map(|capacity| StageLimit { capacity, magnitude: capacity.max(1) }).collect_vec();
    let is_additive = |resource: ResourceId| instance.resources[resource].sharing.is_none();
    let mut items = Vec::new();
    for (node, uses) in instance.collect_fixed_uses().into_iter_enumerated() {
        let rates = uses.iter().filter(|used| is_additive(used.resource)).map(|used| {
            (used.resource.index(), RATE_SCALE * i128::from(instance.resources[used.resource].users[used.user].demand))
        });
        let (counted, stages) = (Counted::Node(node), trail.lower(node)..=trail.upper(node));
        items.push(AssignedItem { counted, stages, units: 1, max_stage_units: 1, rates: rates.collect() });
    }
    for (DivisibleTable { size, uses, .. }, &vars) in instance.tables.iter().zip(table_vars) {
        let (units, max_stage_units) = (size.units, size.max_part_units.min(size.units));
        let (uses, stages) = (uses.iter().filter(|used| is_additive(used.resource)), vars.start..=vars.end);
        // A table of several parts pays its fixed demand by the part, and any other table by the unit.
        let part_count = (units - 1) / max_stage_units + 1;
        let get_fixed = |used: &TableUse| if part_count > 1 { used.cost.fixed } else { 0 };
        let get_rate = |used: &TableUse| {
            let get_cost = |units| RATE_SCALE * i128::from(used.cost.evaluate(units) - get_fixed(used));
            let rates = (1..=max_stage_units).map(|units| get_cost(units) / i128::from(units));
            (used.resource.index(), rates.min().unwrap_or(0))
        };
        let mut rates = uses.clone().map(get_rate).filter(|&(_, rate)| rate > 0).collect_vec();
        if part_count > 1 {
            // The units of a stage, minus `max_stage_units` for its part, are at most 0.
            let (link, magnitude) = (limits.len(), RATE_SCALE * i128::from(max_stage_units));
            limits.push(StageLimit { capacity: 0, magnitude });
            rates.push((link, RATE_SCALE));
            let fixed = uses.map(|used| (used.resource.index(), RATE_SCALE * i128::from(get_fixed(used))));
            let rates = fixed.filter(|&(_, rate)| rate > 0).chain([(link, -magnitude)]).collect();
            let (counted, stages) = (Counted::Parts(vars), stages.clone());
            items.push(AssignedItem { counted, stages, units: part_count, max_stage_units: 1, rates });
        }
        items.push(AssignedItem { counted: Counted::Units(vars), stages, units, max_stage_units, rates });
    }
    items.retain(|item| !item.rates.is_empty());
    (items, limits)
}
