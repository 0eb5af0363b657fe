//! What `solve` and `bound` add for a Tofino build.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::{COMPARISON_TIMEOUT, Context};
use crate::analysis::{AsBuiltResult, CostlyHints};
use crate::model::BuildScope;
use crate::{Error, Objective, Outcome, Problem, Result, Status};

/// Why a build has more stages than its program's bound. Empty for any other program.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(super) struct BuildComparison {
    /// In cycles, by pipeline.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    compiler_latency: IndexMap<String, u64>,
    as_built: Option<AsBuiltResult>,
    stage_hints: Option<CostlyHints>,
}

impl BuildComparison {
    pub fn with_latency_only(problem: &Problem) -> Self {
        Self { compiler_latency: problem.get_compiler_latency(), as_built: None, stage_hints: None }
    }

    pub fn write_latency(&self, out: &mut dyn Write) -> io::Result<()> {
        let latency = Objective::Latency.format_total(&self.compiler_latency);
        latency.iter().try_for_each(|latency| writeln!(out, "the build's latency: {latency}"))
    }

    /// `outcome` must be the outcome of `problem`.
    pub fn compute(problem: &Problem, outcome: &Outcome, context: &Context) -> Result<Self> {
        let options = context.create_options_within(context.time_limit.unwrap_or(COMPARISON_TIMEOUT));
        let as_built = AsBuiltResult::compute(problem, outcome, &options)?;
        Ok(Self {
            as_built,
            stage_hints: CostlyHints::find(problem, outcome, &options)?,
            ..Self::with_latency_only(problem)
        })
    }

    pub fn write(&self, problem: &Problem, outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
        // The model as built has a weaker rule for nesting, so a lower bound of its own would say nothing.
        let as_built = self.as_built.iter().filter(|it| it.summary.lower_bound >= outcome.lower_bound);
        as_built.into_iter().try_for_each(|as_built| writeln!(out, "{as_built}"))?;
        self.stage_hints.iter().try_for_each(|hints| writeln!(out, "{hints}"))?;
        self.write_latency(out)?;
        let has_gap = !is_bound_reached(problem, outcome);
        let build = problem.build().filter(|build| build.scope == BuildScope::Program && has_gap);
        build.iter().flat_map(|build| &build.left_out).try_for_each(|note| writeln!(out, "{note}"))
    }
}

/// Whether the compiler's own placement has as many stages as the lower bound of `outcome`.
fn is_bound_reached(problem: &Problem, outcome: &Outcome) -> bool {
    problem.count_compiler_stages() == outcome.lower_bound
}

/// Describes the `gap` between a placement and the lower bound of `outcome`.
pub(super) fn describe_gap(problem: &Problem, outcome: &Outcome, gap: u32) -> &'static str {
    match (problem.program.get_build_scope(), gap) {
        (None, 0) => "no placement is shorter",
        (Some(BuildScope::Program), 0) if is_bound_reached(problem, outcome) => "no placement is shorter",
        (Some(BuildScope::Program), 0) => "the placement meets the bound, which no compile has reached yet",
        (Some(BuildScope::AsBuilt), 0) => "these tables need every stage, but another compile may make other tables",
        (Some(BuildScope::Program), _) => "no compile saves more than that",
        _ if outcome.status == Status::Optimal => "the placement is exactly that far from the optimum",
        _ => "the placement is at most that far from the optimum",
    }
}

/// Says what the entries in a result are, if the build does not state the sizes that the source declares.
pub(super) fn write_size_unit(problem: &Problem, out: &mut dyn Write) -> io::Result<()> {
    if problem.build().is_some_and(|build| build.lacks_sizes) {
        writeln!(
            out,
            "the build states no table sizes, so entries below are TCAM lines; scale `size` by the same factor"
        )?;
    }
    Ok(())
}

/// Fails for a build whose stages cannot be judged, because an assumption has resized one of its tables.
pub(super) fn check_compiled_stages(problem: &Problem) -> Result<()> {
    if problem.build().is_some() && !problem.has_failed_build() && problem.compiler_placement().is_none() {
        return Err(Error::new(
            "this build has no compiled stages to judge, since a table is resized; use `solve` to ask whether it could fit",
        ));
    }
    Ok(())
}
