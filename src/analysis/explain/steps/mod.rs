//! Breaks a lower bound down into steps: the stages that the dependencies need, and those that each further rule adds.
//!
//! Each step is a relaxation of the problem with more rules than the last. Only a rule that the last step's placement
//! breaks can add a stage, so only those are tried, and the one that adds the most is taken.

pub mod bottleneck;
pub mod rule;
mod text;

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::Query;
use crate::analysis::tuning::{MAX_STEP_COUNT, STEP_QUERY_TIME_DIVISOR};
use crate::checker::placement::verify;
use crate::model::{Placement, Problem, Result};
use crate::solver::{Method, Options, Outcome, RunOptions, Status, solve};
use bottleneck::Bottleneck;
use rule::{RuleSet, StepRule};
pub(crate) use text::StepTable;

/// The stages that a problem needs under its dependencies and the rules of this step and all earlier ones.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The rules that this step adds. The first step has none, unless time ran out before it was solved.
    pub rules: Vec<StepRule>,
    /// No placement under these rules has fewer stages.
    pub lower_bound: u32,
    /// Whether a placement under these rules has `lower_bound` stages.
    pub optimal: bool,
    /// The method that proved `lower_bound`.
    pub proved_by: Method,
    /// Where the added rules cost stages. `None` for the first step, and on timeout.
    pub bottleneck: Option<Bottleneck>,
}

/// A solved relaxation.
struct Relaxation {
    /// The indices in the [`RuleSet`] of the rules that it keeps, in the order in which they were added.
    rules: Vec<usize>,
    /// At most the lower bound of the full problem.
    lower_bound: u32,
    proved_by: Method,
    placement: Option<Placement>,
}

/// Breaks the lower bound of `outcome`, which must belong to `problem`, down into steps with rising bounds. The last step
/// has that bound. At `options.stop`, one step adds all remaining rules. A bound below 2, or no bound, has no steps.
pub fn explain_steps(problem: &Problem, outcome: &Outcome, options: &RunOptions) -> Result<Vec<Step>> {
    outcome.check_is_of(problem)?;
    let Some(target) = outcome.lower_bound.filter(|&bound| bound > 1) else { return Ok(Vec::new()) };
    let query = Query::within_stages(problem, None, options);
    let search = StepSearch { rule_set: RuleSet::new(problem), query, outcome, target };
    let mut relaxations = Vec::from_iter(search.solve_relaxation(Vec::new())?);
    while let Some(last) = relaxations.last().filter(|last| last.lower_bound < target)
        && relaxations.len() + 1 < MAX_STEP_COUNT
        && let Some(next) = search.find_next(last)?
    {
        relaxations.push(next);
    }
    if relaxations.last().is_none_or(|last| last.lower_bound < target) {
        let kept = relaxations.last().map_or_default(|last| last.rules.clone());
        relaxations.push(search.get_full_problem(kept));
    }
    let previous = std::iter::once(None).chain(relaxations.iter().map(Some));
    previous.zip(&relaxations).map(|(previous, relaxation)| search.describe_step(previous, relaxation)).collect()
}

struct StepSearch<'a> {
    rule_set: RuleSet<'a>,
    query: Query<'a>,
    outcome: &'a Outcome,
    /// The lower bound of `outcome`.
    target: u32,
}

impl StepSearch<'_> {
    /// Returns the relaxation that keeps every rule, starting with `kept`. It needs no solve.
    fn get_full_problem(&self, kept: Vec<usize>) -> Relaxation {
        let rules = kept.into_iter().chain(0..self.rule_set.len()).unique().collect();
        let (proved_by, placement) = (self.outcome.proved_by, self.outcome.placement.clone());
        Relaxation { rules, lower_bound: self.target, proved_by, placement }
    }

    /// Solves the problem under only `rules`. Returns `None` if no time is left.
    fn solve_relaxation(&self, rules: Vec<usize>) -> Result<Option<Relaxation>> {
        if rules.len() == self.rule_set.len() {
            return Ok(Some(self.get_full_problem(rules)));
        }
        if self.query.options.stop.is_due() {
            return Ok(None);
        }
        let problem = self.query.build_problem(&self.rule_set.list_relaxations(&rules));
        let options = self.query.options.take_time_fraction(1, STEP_QUERY_TIME_DIVISOR);
        let start = self.outcome.placement.clone();
        // No bound above `target` is reported. Without a start that short, only a stage limit stops the solve there.
        let max_stages = (self.outcome.status != Status::Optimal).then_some(self.target - 1);
        let work = move || {
            let options = Options { start: start.as_ref(), ..options.to_solve_options() };
            let outcome = solve(&problem, &Options { max_stages, ..options.clone() })?;
            if max_stages.is_some() && outcome.status == Status::Feasible {
                solve(&problem, &options)
            } else {
                Ok(outcome)
            }
        };
        Ok(self.query.run_setup(work)?.map(|Outcome { lower_bound, proved_by, placement, .. }| {
            let lower_bound = lower_bound.map_or(self.target, |bound| bound.min(self.target));
            Relaxation { rules, lower_bound, proved_by, placement }
        }))
    }

    /// Returns a relaxation with the rules of `last` and few more, whose bound is higher. Returns `None` on timeout.
    fn find_next(&self, last: &Relaxation) -> Result<Option<Relaxation>> {
        // The rules that add no stage alone stay in `base`, since they may add one together with another.
        let mut extended = None;
        loop {
            let base = extended.as_ref().unwrap_or(last);
            let Some(placement) = &base.placement else { return Ok(None) };
            let candidates = self.rule_set.list_broken(&verify(self.query.problem, placement).violations, &base.rules);
            let mut best: Option<Relaxation> = None;
            for candidate in &candidates {
                if best.as_ref().is_some_and(|best| best.lower_bound == self.target) {
                    break;
                }
                let solved = self.solve_relaxation([&base.rules[..], candidate].concat())?;
                if solved.as_ref().map(|it| it.lower_bound) > best.as_ref().map(|it| it.lower_bound) {
                    best = solved;
                }
            }
            if candidates.len() > 1 && best.as_ref().is_some_and(|best| best.lower_bound <= last.lower_bound) {
                let all = base.rules.iter().chain(candidates.iter().flatten()).copied().unique();
                best = self.solve_relaxation(all.collect())?;
            }
            match best {
                Some(best) if best.lower_bound > last.lower_bound => return self.prune_rules(best, last).map(Some),
                Some(_) => extended = best,
                None => return Ok(None),
            }
        }
    }

    /// Removes each rule that `next` adds to `last` and that its bound is proven not to need.
    fn prune_rules(&self, mut next: Relaxation, last: &Relaxation) -> Result<Relaxation> {
        for rule in next.rules[last.rules.len()..].iter().rev().copied().collect_vec() {
            let others = next.rules.iter().copied().filter(|&other| other != rule).collect_vec();
            if others.len() > last.rules.len()
                && !others.iter().any(|&other| self.rule_set.get_prerequisite(other) == Some(rule))
                && let Some(pruned) = self.solve_relaxation(others)?
                && pruned.lower_bound >= next.lower_bound
            {
                next = pruned;
            }
        }
        Ok(next)
    }

    fn describe_step(&self, previous: Option<&Relaxation>, relaxation: &Relaxation) -> Result<Step> {
        let Relaxation { lower_bound, proved_by, .. } = *relaxation;
        let added = &relaxation.rules[previous.map_or(0, |previous| previous.rules.len())..];
        let find_bottleneck = |previous| Bottleneck::find(&self.query, &self.rule_set, previous, relaxation);
        Ok(Step {
            rules: added.iter().map(|&rule| self.rule_set.describe_rule(rule)).collect(),
            lower_bound,
            optimal: relaxation.placement.as_ref().is_some_and(|placement| placement.stage_count() == lower_bound),
            proved_by,
            bottleneck: previous.map(find_bottleneck).transpose()?.flatten(),
        })
    }
}
