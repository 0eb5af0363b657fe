//! Formats plans.

use std::fmt::{self, Display, Formatter};

use super::{Plan, PlanStatus, Plans, TradeOff};
use crate::analysis::{Safety, format_method, format_stages};
use crate::model::format_count;

impl Display for Plans {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_plans(f)?;
        let has_claims =
            self.status == PlanStatus::Infeasible || self.best.as_ref().is_some_and(|it| it.safety.is_some());
        if self.allows_rewrites && has_claims {
            f.write_str("\nthese claims hold among the rewrites found; the search for rewrites has a work limit")?;
        }
        format_method(self.proved_by).fmt(f)
    }
}

impl Plans {
    fn write_plans(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let stages = format_stages(self.max_stages);
        let Some(best) = &self.best else {
            return match self.status {
                PlanStatus::Obstructed => write!(f, "no edit was tried, since the program cannot run in one pass"),
                PlanStatus::Infeasible => {
                    write!(f, "no plan exists (proven): even with every allowed edit, it does not fit in {stages}")?;
                    self.reason.iter().try_for_each(|reason| write!(f, "\nafter all of them, {reason}"))
                }
                _ => write!(f, "no plan for {stages} was found, and none was ruled out"),
            };
        };
        let Some(safety) = best.safety.map(Safety::describe_edits) else {
            return write!(f, "it fits in {stages} with no edit");
        };
        match self.safest {
            true => writeln!(f, "the safest edits that suffice are {safety} (proven)"),
            false => writeln!(f, "{safety} suffice; a safer plan was neither found nor ruled out"),
        }?;
        if self.needs_shrink_block {
            let need =
                if best.edited.program.build.is_some() { "table must be smaller" } else { "key must be narrower" };
            writeln!(f, "some {need}, since all other edits together are not enough (proven)")?;
        }
        let scope = if self.has_riskier_edits { " without a riskier edit" } else { "" };
        write_plan(f, best, &stages, self.fewest_possible.unwrap_or(0), scope)?;
        for TradeOff { plan, fewest_possible } in &self.trade_offs {
            write!(f, "\ntrade-off: with {}, ", plan.safety.map_or("", Safety::describe_edits))?;
            let is_overall_bound = Some(*fewest_possible) == self.fewest_overall;
            write_plan(f, plan, &stages, *fewest_possible, if is_overall_bound { "" } else { scope })?;
        }
        if self.has_riskier_edits && self.trade_offs.is_empty() && best.edits.len() > 1 {
            f.write_str(match self.fewest_overall == Some(best.edits.len()) {
                true => "\nno riskier plan has fewer edits (proven)",
                false => "\nno riskier plan with fewer edits was found in time",
            })?;
        }
        self.alternatives.iter().try_for_each(|plan| {
            write!(f, "\nanother plan, of {}:{plan}", format_count(plan.edits.len() as u64, "edit", "edits"))
        })
    }
}

/// Writes `plan` after its size. `scope` names the plans for which `lower_bound` holds.
fn write_plan(f: &mut Formatter<'_>, plan: &Plan, stages: &str, lower_bound: usize, scope: &str) -> fmt::Result {
    write!(f, "{} it fit in {stages}", format_count(plan.edits.len() as u64, "edit makes", "edits make"))?;
    match plan.edits.len() {
        1 if lower_bound == 1 => write!(f, ":{plan}"),
        count if count == lower_bound => write!(f, ", proven the fewest{scope}:{plan}"),
        _ => write!(f, "; fewer may do, but no fewer than {lower_bound}{scope}:{plan}"),
    }
}

/// Each line begins with a line break.
impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, edit) in (1..).zip(&self.edits) {
            let less = if edit.least == Some(false) { "; less may do" } else { "" };
            write!(f, "\n{number:>3}. {}{less} [{}]", edit.description, edit.safety)?;
            edit.scope.lines(&edit.description).iter().try_for_each(|line| write!(f, "\n       {line}"))?;
        }
        let at_most = if self.optimal { "" } else { "at most " };
        write!(f, "\nthe edited program was solved, and needs {at_most}{}", format_stages(self.stages))?;
        f.write_str(if self.minimal { "" } else { "\ntime ran out before each edit was proven to be needed" })
    }
}
