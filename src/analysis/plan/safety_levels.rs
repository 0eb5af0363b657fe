//! Finds a plan in the safest classes that suffice, and the smaller plans that riskier classes allow.

use std::time::Duration;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{CandidateEdits, FeasibleEdits, Planner};
use crate::analysis::tuning::{FIRST_PLAN_PERCENT, MAX_UNPRUNED_EDITS, TRADE_OFF_PERCENT};
use crate::analysis::{Change, EditFilter, Feasibility, Safety};
use crate::model::{Problem, Result, Stop};

/// The allowed edits of one class and of all safer ones.
pub(super) struct SafetyLevel {
    pub safety: Safety,
    pub edits: FixedBitSet,
    /// `edits` without `shrink_block`. A narrower key changes what a table can match, so among equally small plans
    /// those without one are preferred.
    pub preferred: FixedBitSet,
}

impl SafetyLevel {
    /// Lists a level for each class that has an allowed edit, the safest first, and at least one.
    pub fn list(candidates: &CandidateEdits, filter: &EditFilter, problem: &Problem) -> Vec<Self> {
        let allowed = candidates.changes.iter().enumerate().filter(|(_, change)| filter.allows(change));
        let classes = allowed.map(|(edit, change)| (edit, change.get_safety(problem))).collect_vec();
        let build_level = |safety| {
            let edits = candidates.build_set(classes.iter().filter(|it| it.1 <= safety).map(|it| it.0));
            let preferred =
                edits.ones().filter(|&edit| !matches!(candidates.changes[edit], Change::ShrinkBlock { .. }));
            Self { safety, preferred: candidates.build_set(preferred), edits }
        };
        classes.iter().map(|it| it.1).unique().sorted().pad_using(1, |_| Safety::Annotation).map(build_level).collect()
    }
}

/// The first plan at the safest level for which one was found.
pub(super) struct FirstPlan {
    pub plan: FeasibleEdits,
    pub level_index: usize,
    /// The number of levels, from the safest, that are proven to have no plan.
    pub refuted_count: usize,
    /// A plan of the level's preferred edits, which is then `plan` too.
    pub preferred: Feasibility<FeasibleEdits>,
}

/// A plan, and a lower bound on the size of any plan with no riskier edit.
pub(super) struct BoundedPlan {
    pub plan: FeasibleEdits,
    pub lower_bound: usize,
}

impl Planner<'_> {
    /// Tries each of `levels` in turn, and each but the last for at most `timeout`. `Infeasible` holds for all levels.
    pub fn find_safest_plan(
        &mut self,
        levels: &[SafetyLevel],
        stop: &Stop,
        timeout: Duration,
    ) -> Result<Feasibility<FirstPlan>> {
        let mut refuted_count = 0;
        for (level_index, level) in levels.iter().enumerate() {
            let remaining_count = (levels.len() - level_index) as u32;
            let stop =
                if remaining_count > 1 { stop.take_fraction(1, remaining_count).part(timeout) } else { stop.clone() };
            self.start_phase(&stop, FIRST_PLAN_PERCENT);
            let preferred = self.find_first_plan(&level.preferred, None)?;
            let is_final = matches!(preferred, Feasibility::Feasible(_)) || level.preferred == level.edits;
            match if is_final { preferred.clone() } else { self.find_first_plan(&level.edits, None)? } {
                Feasibility::Feasible(plan) if plan.is_minimal || plan.edits.len() <= MAX_UNPRUNED_EDITS => {
                    return Ok(Feasibility::Feasible(FirstPlan { plan, level_index, refuted_count, preferred }));
                }
                Feasibility::Infeasible => refuted_count = level_index + 1,
                _ => {}
            }
        }
        Ok(if refuted_count == levels.len() { Feasibility::Infeasible } else { Feasibility::Undecided })
    }

    /// Returns `best`, and after it a smaller plan for each of the `riskier_levels` that has one. Also returns a lower
    /// bound on the size of a plan at any level.
    pub fn find_trade_offs(
        &mut self,
        best: BoundedPlan,
        riskier_levels: &[SafetyLevel],
        stop: &Stop,
    ) -> Result<(Vec<BoundedPlan>, usize)> {
        let (mut smallest, mut overall_bound, mut plans) = (best.plan.clone(), best.lower_bound, vec![best]);
        for (remaining_count, level) in (1..=riskier_levels.len() as u32).rev().zip(riskier_levels) {
            // A positive bound proves that the unedited program does not fit, which holds at every level.
            overall_bound = overall_bound.min(1);
            if smallest.edits.len() <= 1 {
                break;
            }
            self.start_phase(stop, TRADE_OFF_PERCENT / remaining_count);
            let mut plan = match self.find_first_plan(&level.edits, Some(&smallest))? {
                Feasibility::Feasible(plan) if plan.edits.len() < smallest.edits.len() => plan,
                _ => smallest.clone(),
            };
            overall_bound = overall_bound.max(self.improve_plan(&mut plan, usize::MAX, true, &|_, _| {})?);
            if plan.edits.len() < smallest.edits.len() {
                self.narrow_edits(&mut plan, &level.edits)?;
                // After a timeout, it can replace plans that are no safer. Their bounds hold for it too.
                let (safety, mut lower_bound) = (self.get_safety(&plan), overall_bound);
                while let Some(replaced) = plans.pop_if(|known| self.get_safety(&known.plan) >= safety) {
                    lower_bound = lower_bound.max(replaced.lower_bound);
                }
                smallest = plan.clone();
                plans.push(BoundedPlan { plan, lower_bound });
            }
        }
        Ok((plans, overall_bound))
    }

    fn get_safety(&self, plan: &FeasibleEdits) -> Option<Safety> {
        plan.edits.iter().map(|&edit| self.candidates.changes[edit].get_safety(self.query.problem)).max()
    }
}
