//! Cumulative part variables: for each stage, the number of a table's units in that stage or earlier. Clauses over
//! these totals are independent of how the units are distributed.

use super::{Clauses, Differences, Lit, Trail, TrailResult, Var};
use crate::checker::certificate::format::Rule;
use crate::solver::{DivisibleTable, Instance, Stage, TablePart};

#[derive(Clone, Copy)]
pub(super) struct PartVars {
    /// The range of stages that may have a part.
    pub start: Stage,
    pub end: Stage,
    /// The total before `start`, the constant 0. The totals of `start..=end` are the following variables.
    before_start: Var,
}

impl PartVars {
    /// `None` if the table's window is too short for it.
    pub fn new(table: &DivisibleTable, trail: &mut Trail, differences: &mut Differences) -> Option<Self> {
        let (start, end) = (trail.lower(table.first), trail.upper(table.last));
        let max_units_in = |stages: Stage| {
            (i64::from(table.size.max_part_units) * i64::from(stages)).min(table.size.units.into()) as i32
        };
        if max_units_in(end + 1 - start) < table.size.units {
            return None;
        }
        let part_vars = Self { start, end, before_start: trail.add_variable(0, 0) };
        for stage in start..=end {
            let total =
                trail.add_variable(table.size.units - max_units_in(end - stage), max_units_in(stage + 1 - start));
            let before = part_vars.get_total(stage - 1);
            differences.add(Lit::at_least(before, 0), Lit::at_least(total, 0));
            differences.add(Lit::at_least(total, table.size.max_part_units), Lit::at_least(before, 0));
        }
        Some(part_vars)
    }

    /// The number of variables that the tables of `instance` need.
    pub fn count_variables(instance: &Instance, horizon: Stage) -> usize {
        let stages =
            |table: &DivisibleTable| instance.windows[table.last].last(horizon) - instance.windows[table.first].head;
        instance.tables.iter().map(|table| stages(table).max(0) as usize + 2).sum()
    }

    /// Adds the clauses that link the totals to the first and last node of `table`.
    pub fn add_rules(self, table: &DivisibleTable, clauses: &mut Clauses, trail: &mut Trail) -> TrailResult {
        trail.set_rule(|| Rule::Parts(table.block.raw()));
        let origin = trail.add_origin();
        for stage in self.start..=self.end {
            let (has_begun, has_units) = (Lit::at_most(table.first, stage), Lit::at_least(self.get_total(stage), 1));
            let (has_ended, has_all) =
                (Lit::at_most(table.last, stage), Lit::at_least(self.get_total(stage), table.size.units));
            for rule in [[!has_begun, has_units], [!has_units, has_begun], [!has_ended, has_all]] {
                clauses.add_at_root(&rule, 0, origin, trail)?;
            }
        }
        Ok(())
    }

    /// The variable for the units in stages up to and including `stage`.
    #[inline]
    pub fn get_total(self, stage: Stage) -> Var {
        self.before_start + (stage.min(self.end) + 1 - self.start).max(0) as usize
    }

    /// A lower bound on the units in stages `first..=last`. It may be negative.
    #[inline]
    pub fn count_min_units(self, first: Stage, last: Stage, trail: &Trail) -> i32 {
        trail.lower(self.get_total(last)) - trail.upper(self.get_total(first - 1))
    }

    /// Two true literals that imply `units` units in stages `first..=last`. At least that many must be mandatory.
    pub fn explain_units(self, first: Stage, last: Stage, units: i32, trail: &Trail) -> [Lit; 2] {
        let (before, after) = (self.get_total(first - 1), self.get_total(last));
        // A literal that holds at the root does not lengthen the clause, so the other literal is the one weakened.
        let is_after_free = trail.holds_at_root(Lit::at_least(after, trail.lower(after)));
        let earlier = if is_after_free { trail.lower(after) - units } else { trail.upper(before) };
        [Lit::at_most(before, earlier), Lit::at_least(after, earlier + units)]
    }

    /// A limit on the units in stages `first..=last` tightens a bound only if it is less than the result.
    #[inline]
    pub fn compute_pruning_threshold(self, first: Stage, last: Stage, trail: &Trail) -> i32 {
        let (before, after) = (self.get_total(first - 1), self.get_total(last));
        (trail.upper(after) - trail.upper(before)).max(trail.lower(after) - trail.lower(before))
    }

    /// Propagates a limit of `units` units in stages `first..=last`, which `premises` imply.
    pub fn limit_units(
        self,
        first: Stage,
        last: Stage,
        units: i32,
        premises: impl Iterator<Item = Lit> + Clone,
        trail: &mut Trail,
    ) -> TrailResult {
        let (before, after) = (self.get_total(first - 1), self.get_total(last));
        let (upper, lower) = (trail.upper(before), trail.lower(after));
        trail.infer(Lit::at_most(after, upper + units), premises.clone().chain([Lit::at_most(before, upper)]))?;
        trail.infer(Lit::at_least(before, lower - units), premises.chain([Lit::at_least(after, lower)]))
    }

    /// All totals must be fixed.
    pub fn iter_parts(self, trail: &Trail) -> impl Iterator<Item = TablePart> {
        (self.start..=self.end).map(move |stage| TablePart { stage, units: self.count_min_units(stage, stage, trail) })
    }
}
