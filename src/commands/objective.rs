//! What `solve`, `bound` and `verify` say of an objective.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::{Context, Event};
use crate::model::{Build, BuildScope};
use crate::{
    Evaluation, Given, Method, Objective, ObjectiveOutcome, ObjectiveSummary, Options, Problem, Result, Status,
    evaluate, minimize,
};

impl Context<'_> {
    /// Minimises the latency or the power, and reports the step and its end to the listener.
    pub(super) fn minimize(
        &self,
        problem: &Problem,
        objective: Objective,
        options: Options,
    ) -> Result<ObjectiveOutcome> {
        self.emit_event(Event::Step(if objective == Objective::Power {
            "lowering the power"
        } else {
            "lowering the latency"
        }));
        let result = minimize(problem, objective, &options)?;
        self.finish_solve(&result.outcome);
        Ok(result)
    }
}

/// The value of an objective for a placement from outside.
#[derive(Clone, Debug, Serialize)]
pub(super) struct GivenValue {
    name: Objective,
    /// `None` unless the placement is valid.
    value: Option<u64>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pipelines: IndexMap<String, u64>,
}

impl GivenValue {
    /// `is_compilers` says whether `given` is the compiler's own placement, whose latency and power include what its
    /// containers, its memories and its padding add.
    pub fn compute(problem: &Problem, name: Objective, given: Option<&Given>, is_compilers: bool) -> Result<Self> {
        problem.check_costs(name)?;
        let compiled = problem.build().filter(|_| is_compilers).map(|build| match name {
            Objective::Stages => IndexMap::new(),
            Objective::Latency => build.get_latencies(),
            Objective::Power => build.get_powers(),
        });
        let evaluation = match (given.filter(|given| given.verdict.valid), compiled) {
            (None, _) => None,
            (Some(_), Some(costs)) if !costs.is_empty() => Some(Evaluation::from_pipelines(costs)),
            (Some(given), _) => Some(evaluate(problem, &given.placement, name)?),
        };
        let value = evaluation.as_ref().map(|evaluation| evaluation.value);
        Ok(Self { name, value, pipelines: evaluation.unwrap_or_default().pipelines })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let value = self.value.filter(|_| self.name != Objective::Stages);
        value.iter().try_for_each(|&value| {
            writeln!(out, "its {}: {}", self.name, self.name.format_value(value, &self.pipelines))
        })
    }
}

/// A placement from outside, compared with the minimum of an objective.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ObjectiveGap {
    #[serde(flatten)]
    given: GivenValue,
    lower_bound: Option<u64>,
    /// Whether the bound is the minimum.
    proven: bool,
    proved_by: Method,
    best_value: Option<u64>,
    /// `None` without a valid placement within the stage limit.
    gap: Option<u64>,
    #[serde(skip)]
    best: ObjectiveSummary,
}

impl ObjectiveGap {
    /// `is_within_limit` says whether the placement of `given` has at most the stages that `best` was limited to.
    pub fn new(given: GivenValue, best: ObjectiveSummary, is_within_limit: bool) -> Self {
        let ObjectiveSummary { status, value: best_value, lower_bound, proved_by, .. } = best;
        let gap = given
            .value
            .zip(lower_bound)
            .and_then(|(value, bound)| value.checked_sub(bound))
            .filter(|_| is_within_limit);
        Self { given, lower_bound, proven: status == Status::Optimal, proved_by, best_value, gap, best }
    }

    pub fn write(&self, problem: &Problem, out: &mut dyn Write) -> io::Result<()> {
        let GivenValue { name, value, ref pipelines } = self.given;
        if name == Objective::Stages {
            return Ok(());
        }
        value.iter().try_for_each(|&value| {
            writeln!(out, "{name} of that placement: {}", name.format_value(value, pipelines))
        })?;
        write!(out, "stagefit's own ")?;
        write_objective(problem, &self.best, out)?;
        let meaning = match (problem.program.get_build_scope(), self.gap) {
            (_, None) => return Ok(()),
            (Some(BuildScope::Program), _) => "no compile within the stage limit saves more",
            (Some(BuildScope::AsBuilt), _) => "no placement of these tables within the stage limit saves more",
            (_, Some(0)) => "no placement within the stage limit is better",
            _ if self.proven => "the placement is exactly that far from the optimum within the stage limit",
            _ => "the placement is at most that far from the optimum within the stage limit",
        };
        writeln!(out, "{name} gap: {} {}; {meaning}", self.gap.unwrap_or(0), name.get_unit())
    }
}

/// The value, the bound and its method. For a build's power, also the compiler's own estimate.
pub(super) fn write_objective(problem: &Problem, summary: &ObjectiveSummary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{summary}")?;
    if summary.lower_bound.is_some() {
        writeln!(out, "the lower bound on the {} is proved by {}", summary.name, summary.proved_by)?;
    }
    let powers = problem.build().filter(|_| summary.name == Objective::Power).map_or_default(Build::get_powers);
    if let Some(estimate) = Objective::Power.format_total(&powers) {
        writeln!(out, "the compiler's estimate for this build: {estimate}")?;
    }
    Ok(())
}
