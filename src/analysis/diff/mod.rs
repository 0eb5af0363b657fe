//! Finds the differences that change the optimum between two versions of a program.

mod block_mapping;
pub mod cause;
mod reverts;
pub mod usage;

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::tuning::MAX_UNMINIMIZED_CAUSES;
use super::{Change, Query, format_minimality, write_lines};
use crate::model::{Error, Objective, Problem, Result};
use crate::solver::{Method, Outcome, RunOptions, SolveSummary, Status};
use cause::{Difference, describe_causes};
use reverts::list_reverts;
use usage::{ResourceChange, TableChange, list_resource_changes, list_table_changes};

/// A comparison of two versions of a program. Blocks are matched by name, and compiler-generated ones by source order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The old version's result.
    pub old: SolveSummary,
    /// The new version's result.
    pub new: SolveSummary,
    /// The stages that the compiler used for the old and the new, if both are builds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiled_in: Option<[u32; 2]>,
    /// The latency of each pipeline in cycles, for the old and the new, if both are builds that have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler_latency: Option<[IndexMap<String, u64>; 2]>,
    /// The new optimum minus the old, if both are proven.
    pub change: Option<i64>,
    /// Whether the new version is proven to need more stages (`true`) or fewer (`false`); `None` if neither.
    pub needs_more: Option<bool>,
    /// The differences that alone keep the longer version at its lower bound.
    pub causes: Vec<Difference>,
    /// The method that proved that; `None` if `causes` is empty.
    pub causes_proved_by: Option<Method>,
    /// Whether each of `causes` is proven to be needed. If `causes` is empty and this is false, the search timed out.
    pub minimal: bool,
    /// Whether the longer version cannot run in one pass. Its obstacles are then the cause, and `causes` is empty.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub obstructed: bool,
    /// Whether the new version has more stages than the old: the compiler's for builds, else the optimum. A new build
    /// that failed in placement is a regression. `None` if undecided.
    pub regression: Option<bool>,
    /// The tables and arrays that were added, resized or removed.
    pub tables: Vec<TableChange>,
    /// The total load of each resource that either version uses.
    pub resources: Vec<ResourceChange>,
}

impl Diff {
    /// Whether the new version's optimum is higher than the old one's. `None` if undecided.
    pub fn is_regression(&self) -> Option<bool> {
        let is_no_longer = self.old.lower_bound.is_none_or(|bound| self.new.fits(Some(bound)) == Some(true));
        self.needs_more.or(is_no_longer.then_some(false))
    }
}

/// Compares two solved versions, which must have the same chip and reading.
pub fn diff(old: (&Problem, &Outcome), new: (&Problem, &Outcome), options: &RunOptions) -> Result<Diff> {
    [old, new].into_iter().try_for_each(|(problem, outcome)| outcome.check_is_of(problem))?;
    if (old.0.chip.remove_costs(), old.0.control) != (new.0.chip.remove_costs(), new.0.control) {
        return Err(Error::new(
            "the two programs have different chips or control readings; choose one chip and one reading for both",
        ));
    }
    let exceeds =
        |a: &Outcome, b: &Outcome| b.stages.is_some_and(|stages| a.lower_bound.is_none_or(|bound| bound > stages));
    let get_optimum = |outcome: &Outcome| outcome.stages.filter(|_| outcome.status == Status::Optimal).map(i64::from);
    let needs_more = (exceeds(new.1, old.1) || exceeds(old.1, new.1)).then(|| exceeds(new.1, old.1));
    let change = get_optimum(new.1).zip(get_optimum(old.1)).map(|(new, old)| new - old);
    let obstructed = needs_more.is_some() && [old.0, new.0].iter().any(|version| !version.obstacles().is_empty());
    let latencies = [old.0, new.0].map(Problem::get_compiler_latency);
    let mut diff = Diff {
        old: old.1.summary(),
        new: new.1.summary(),
        compiled_in: old.0.count_compiler_stages().zip(new.0.count_compiler_stages()).map(Into::into),
        compiler_latency: (!latencies.iter().any(IndexMap::is_empty)).then_some(latencies),
        change,
        needs_more,
        causes: Vec::new(),
        causes_proved_by: None,
        minimal: true,
        obstructed,
        regression: None,
        tables: list_table_changes(old.0, new.0),
        resources: list_resource_changes(old, new),
    };
    diff.regression = match diff.compiled_in {
        Some([old_stages, new_stages]) => Some(new_stages > old_stages),
        None if new.0.has_failed_build() => Some(true),
        None if old.0.has_failed_build() && new.0.compiler_placement().is_some() => Some(false),
        None => diff.is_regression(),
    };
    if let Some(needs_more) = needs_more.filter(|_| !obstructed) {
        let ((longer, outcome), (shorter, _)) = if needs_more { (new, old) } else { (old, new) };
        let query = Query::below_bound(longer, outcome.lower_bound, options).refuted_by(outcome.proved_by);
        (diff.causes, diff.minimal) = find_causes(query.clone(), shorter)?.unwrap_or_default();
        diff.causes_proved_by = query.methods.get().filter(|_| !diff.causes.is_empty());
    }
    Ok(diff)
}

/// Returns the differences that make `query` infeasible, and whether each is proven needed. `None` on timeout.
fn find_causes(mut query: Query, shorter: &Problem) -> Result<Option<(Vec<Difference>, bool)>> {
    let Some(mut needed) = list_reverts(query.problem, shorter, &query.options.stop)? else { return Ok(None) };
    loop {
        let initial_count = query.applied_relaxations.len();
        let minimal;
        (needed, minimal) = query.minimize_conflict(needed)?;
        // The other version's memory can cost more at some sizes, and so make an earlier cause redundant.
        if !query.applied_relaxations[initial_count..].iter().any(|change| matches!(change, Change::SetMemory { .. })) {
            let is_useful = minimal || needed.len() <= MAX_UNMINIMIZED_CAUSES;
            return Ok(is_useful.then(|| (describe_causes(&needed, query.problem, shorter), minimal)));
        }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old: {}\nnew: {}", self.old, self.new)?;
        if let Some([old, new]) = self.compiled_in {
            let verdict = if new > old { ": a regression" } else { "" };
            writeln!(f, "the compiler used {old} stages for the old build, and {new} for the new{verdict}")?;
        }
        for (version, latencies) in ["old", "new"].into_iter().zip(self.compiler_latency.iter().flatten()) {
            writeln!(
                f,
                "the {version} build's latency: {}",
                Objective::Latency.format_total(latencies).unwrap_or_default()
            )?;
        }
        match (self.change, self.needs_more) {
            (Some(0), _) => return write!(f, "the optimum is unchanged"),
            (Some(change), _) => writeln!(f, "the optimum changes by {change:+}")?,
            (None, Some(_)) => {}
            (None, None) if self.old.lower_bound.or(self.new.lower_bound).is_none() => {
                return write!(f, "neither can be placed");
            }
            (None, None) => return write!(f, "whether the optimum changes is undecided"),
        }
        let longer = if self.needs_more == Some(true) { "new" } else { "old" };
        if self.obstructed {
            return write!(f, "the {longer} program cannot run in one pass");
        }
        if self.causes.is_empty() && !self.minimal {
            return write!(f, "time ran out before the cause was found in the {longer} program");
        }
        if self.causes.is_empty() {
            return write!(
                f,
                "no dependency, demand or pin is the cause: the {longer} program's flow or splits allow fewer placements"
            );
        }
        write!(f, "the cause, which only the {longer} program has ({}):", format_minimality(self.minimal))?;
        write_lines(f, self.causes.iter().map(Difference::to_string).collect())
    }
}
