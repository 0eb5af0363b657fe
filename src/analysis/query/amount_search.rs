//! Minimizes the amount of a change that makes a query feasible.

use std::ops::Range;
use std::time::Duration;

use itertools::Itertools;

use super::bisection::bisect;
use super::{Feasibility, Query};
use crate::analysis::Change;
use crate::model::{Placement, Result};

pub(crate) struct AmountSearch<'a> {
    pub query: &'a Query<'a>,
    /// Whether an infeasible answer proves that every smaller amount saves no stage. It does not if the query is below
    /// a lower bound that may be below the optimum, or if a larger amount restores obstacles.
    pub is_optimum: bool,
    pub timeout: Duration,
}

/// A change with a placement that shows that it makes the query feasible.
pub(crate) struct FeasibleChange {
    pub change: Change,
    pub placement: Placement,
    pub is_minimal: bool,
}

impl AmountSearch<'_> {
    pub fn find_placement(&self, change: Change) -> Result<Option<Placement>> {
        Ok(match self.query.check_feasibility(&[change], self.timeout)? {
            Feasibility::Feasible(placement) => Some(placement),
            _ => None,
        })
    }

    /// Minimizes the cuts from `demand` towards `floor`. `placement` must be valid with the demand at `floor`.
    /// `is_cut_needed` means that `demand` itself is proven infeasible.
    pub fn minimize_cuts(
        &self,
        [demand, floor]: [&[u32]; 2],
        is_cut_needed: bool,
        make_shrink: impl Fn(Vec<u32>) -> Change,
        mut placement: Placement,
    ) -> Result<FeasibleChange> {
        let with_amount = |amounts: &[u32], resource: usize, amount: u32| {
            let mut amounts = amounts.to_vec();
            amounts[resource] = amount;
            amounts
        };
        let mut cut = (0..demand.len()).filter(|&resource| floor[resource] < demand[resource]).collect_vec();
        let mut lower = floor.to_vec();
        // Prefer a cut in a single resource, if that suffices.
        for resource in if cut.len() > 1 { cut.clone() } else { Vec::new() } {
            let single_cut = with_amount(demand, resource, floor[resource]);
            if let Some(found) = self.find_placement(make_shrink(single_cut.clone()))? {
                (cut, lower, placement) = (vec![resource], single_cut, found);
                break;
            }
        }
        // Minimize each resource's cut in turn. That only tightens the problem, so the earlier cuts stay minimal.
        let mut is_minimal = true;
        for resource in cut {
            let min_cut = u32::from(is_cut_needed && with_amount(&lower, resource, demand[resource]) == demand);
            let make_change = |cut| make_shrink(with_amount(&lower, resource, demand[resource] - cut));
            let (cut, minimized) =
                self.minimize_amount(min_cut..demand[resource] - floor[resource], make_change, placement)?;
            (lower[resource], placement, is_minimal) =
                (demand[resource] - cut, minimized.placement, is_minimal && minimized.is_minimal);
        }
        Ok(FeasibleChange { change: make_shrink(lower), placement, is_minimal })
    }

    /// Finds the smallest feasible amount from `amounts.start` on. `placement` must be valid for `amounts.end`.
    pub fn minimize_amount(
        &self,
        amounts: Range<u32>,
        make_change: impl Fn(u32) -> Change,
        mut placement: Placement,
    ) -> Result<(u32, FeasibleChange)> {
        // A small amount usually suffices, so the search doubles the amount before it bisects.
        let pick = |low: u32, high| Some(low.midpoint(high).min((2 * low).saturating_sub(1)));
        let test = |amount| {
            let answer = self.query.check_feasibility(&[make_change(amount)], self.timeout)?;
            Ok(answer.map(|found| {
                placement = found;
                amount
            }))
        };
        let (amount, is_refuted) = bisect(amounts, pick, |amount| amount + 1, test)?;
        let is_minimal = is_refuted.is_none_or(|is_refuted| is_refuted && self.is_optimum);
        Ok((amount, FeasibleChange { change: make_change(amount), placement, is_minimal }))
    }
}
