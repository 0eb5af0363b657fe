//! A redundant check across resources: nodes and table units must have a fractional assignment to their possible stages
//! that overloads nothing. Energetic reasoning sees one resource at a time, and so misses that a node which one resource
//! keeps out of some stages takes another resource in the rest.
//!
//! An infeasible LP proposes a price for each resource in each stage. The conflict then rests only on a sum in integers:
//! at those prices, the cheapest assignment costs more than all capacity is worth.

use itertools::{Itertools, iproduct};
use oxc_index::IndexVec;

use super::assignment_items::{AssignedItem, StageLimit, list_items};
use super::simplex::DualSimplex;
use super::{LcgContext, Lit, PartVars, Trail, TrailResult, Var};
use crate::solver::{
    Instance, MAX_ASSIGNMENT_PIVOTS, MAX_ASSIGNMENT_SKIPS, MAX_EVALUATED_UNITS, MAX_TABLEAU_SIZE, Node, Stage, work,
};

/// The greatest price, which keeps all sums far below the range of an `i128`.
const MAX_PRICE: f64 = (1 << 24) as f64;

pub(super) struct AssignmentPropagator {
    items: Vec<AssignedItem>,
    /// The first rows of the LP. One row for each item follows, and there is a column for each of its stages.
    capacity_rows: Vec<(usize, Stage)>,
    limits: Vec<StageLimit>,
    horizon: Stage,
    simplex: DualSimplex,
    skip_count: u32,
    idle_calls: u32,
}

impl AssignmentPropagator {
    /// The decision level must be 0. `None` if the LP would be too large.
    pub fn new(instance: &Instance, table_vars: &[PartVars], trail: &Trail) -> Option<Self> {
        let part_units = instance.tables.iter().map(|table| i64::from(table.size.max_part_units));
        if part_units.sum::<i64>() > MAX_EVALUATED_UNITS {
            return None;
        }
        let (items, limits) = list_items(instance, table_vars, trail);
        let column_count: usize = items.iter().map(|item| item.stages.clone().count()).sum();
        if column_count * items.len() > MAX_TABLEAU_SIZE {
            return None;
        }
        let horizon = items.iter().map(|item| item.stages.end() + 1).max()?;
        let mut max_loads = vec![vec![0; horizon as usize]; limits.len()];
        for item in &items {
            for (stage, &(limit, rate)) in iproduct!(item.stages.clone(), &item.rates) {
                max_loads[limit][stage as usize] += rate.max(0) * i128::from(item.get_bounds(stage, trail)[1]);
            }
        }
        let can_overload = |&(limit, stage): &(usize, Stage)| max_loads[limit][stage as usize] > limits[limit].capacity;
        let capacity_rows = iproduct!(0..limits.len(), 0..horizon).filter(can_overload).collect_vec();
        if column_count * (items.len() + capacity_rows.len()) > MAX_TABLEAU_SIZE {
            return None;
        }
        // Columns count in `max_stage_units`, and rows in `magnitude`. No row reaches the lower bound.
        let scale = |limit: usize, amount: i128| amount as f64 / limits[limit].magnitude as f64;
        let mut row_bounds =
            capacity_rows.iter().map(|&(limit, _)| [-2.0, scale(limit, limits[limit].capacity)]).collect_vec();
        let mut columns = Vec::new();
        for item in &items {
            for stage in item.stages.clone() {
                let loads = item.rates.iter().filter_map(|&(limit, rate)| {
                    let row = capacity_rows.binary_search(&(limit, stage)).ok()?;
                    Some((row, scale(limit, rate * i128::from(item.max_stage_units))))
                });
                columns.push(loads.chain([(row_bounds.len(), 1.0)]).collect());
            }
            let total = f64::from(item.units) / f64::from(item.max_stage_units);
            row_bounds.push([total, if item.is_exact() { total } else { horizon.into() }]);
        }
        let simplex = DualSimplex::new(&columns, row_bounds);
        Some(Self { items, capacity_rows, limits, horizon, simplex, skip_count: 0, idle_calls: 0 })
    }

    /// Reports a conflict, or else sets `preferred` to the rounded solution of the LP.
    pub fn propagate(&mut self, cx: &mut LcgContext, preferred: &mut IndexVec<Var, i32>) -> TrailResult {
        if self.skip_count > 0 && cx.trail.level() > 0 {
            self.skip_count -= 1;
            return Ok(());
        }
        let columns = self.items.iter().flat_map(|item| item.stages.clone().map(move |stage| (item, stage)));
        for ((item, stage), bounds) in columns.zip(&mut self.simplex.bounds) {
            *bounds = item.get_bounds(stage, cx.trail).map(|units| f64::from(units) / f64::from(item.max_stage_units));
        }
        let multipliers = self.simplex.find_infeasibility(MAX_ASSIGNMENT_PIVOTS, cx.work);
        let Some(mut premises) = multipliers.and_then(|multipliers| self.explain_overload(&multipliers, cx)) else {
            self.idle_calls += 1;
            self.skip_count = (self.idle_calls / 2).min(MAX_ASSIGNMENT_SKIPS);
            let mut values = &self.simplex.values[..];
            for item in &self.items {
                let fractions = values.split_off(..item.stages.clone().count()).expect("each stage has a column");
                item.round_into(fractions, preferred);
            }
            return Ok(());
        };
        self.idle_calls /= 2;
        // Without any premise, this true literal makes it a conflict at the root.
        let last = premises.pop().unwrap_or(Lit::at_least(Node::new(0), 0));
        cx.trail.infer(!last, premises)
    }

    /// Returns true literals that are jointly infeasible, if the prices from `multipliers` prove that.
    fn explain_overload(&self, multipliers: &[f64], cx: &mut LcgContext) -> Option<Vec<Lit>> {
        let trail = &*cx.trail;
        *cx.work += work::price_assignment(self.simplex.bounds.len());
        let rows = || self.capacity_rows.iter().zip(multipliers).filter(|row| *row.1 > 0.0);
        let unscaled = || rows().map(|(&row, multiplier)| (row, multiplier / self.limits[row.0].magnitude as f64));
        let scale = MAX_PRICE / unscaled().map(|(_, price)| price).reduce(f64::max)?;
        let mut prices = vec![vec![0; self.horizon as usize]; self.limits.len()];
        // The cost of the cheapest assignment, minus the value of the capacity, minus 1.
        let mut excess = -1;
        for ((limit, stage), price) in unscaled() {
            let price = i128::from((price * scale).round().min(MAX_PRICE) as i32);
            prices[limit][stage as usize] = price;
            excess -= price * self.limits[limit].capacity;
        }

        // Each bound that raises the cost, with the amount by which it does.
        let (mut gains, mut costs) = (Vec::new(), Vec::new());
        for item in &self.items {
            let get_cost = |stage: Stage| -> i128 {
                item.rates.iter().map(|&(limit, rate)| rate * prices[limit][stage as usize]).sum()
            };
            costs.clear();
            costs.extend(item.stages.clone().map(|stage| (get_cost(stage), stage, item.get_bounds(stage, trail))));
            costs.sort_unstable();
            // The sum below is a lower bound for any `marginal_cost` ≥ 0, and that of the cheapest assignment maximises it.
            let mut unassigned = item.units - costs.iter().map(|&(_, _, [least, _])| least).sum::<i32>();
            let mut marginal_cost = 0;
            for &(cost, _, [least, most]) in &costs {
                if unassigned > 0 {
                    (marginal_cost, unassigned) = (cost.max(0), unassigned - (most - least));
                }
            }
            excess += marginal_cost * i128::from(item.units);
            for &(cost, stage, [least, most]) in &costs {
                let (difference, is_upper) = (cost - marginal_cost, cost < marginal_cost);
                let (units, trivial_units) = if is_upper { (most, item.max_stage_units) } else { (least, 0) };
                excess += difference * i128::from(units);
                let gain = difference * i128::from(units - trivial_units);
                gains.extend((gain > 0).then(|| (gain, item.explain_bound(stage, is_upper, trail))));
            }
        }
        if excess < 0 {
            return None;
        }
        gains.retain(|(_, lits)| !lits.iter().all(|&lit| trail.holds_at_root(lit)));
        gains.sort_by_key(|&(gain, _)| gain);
        let needed = gains.into_iter().skip_while(|&(gain, _)| {
            excess -= gain;
            excess >= 0
        });
        Some(needed.flat_map(|(_, lits)| lits).collect())
    }
}
