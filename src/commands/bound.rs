//! `bound`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::build::check_compiled_stages;
use super::proof::{ProofSummary, claim_proof, get_solve_percent};
use super::solve::write_status;
use super::timeouts::OBJECTIVE_PERCENT;
use super::{
    BuildComparison, Context, GivenValue, ObjectiveGap, PlacementSource, ProofDirectory, ReportBuilder, Request,
    Response, build_problem, check_hints_apply, check_outputs, clamp_to_chip, describe_gap, list_divided_tables,
    list_inputs, read_given_placement, write_chip_fit, write_fit, write_hints_file, write_next_steps, write_parts,
    write_verdict,
};
use crate::model::format_count;
use crate::toolchain::Hint;
use crate::{Given, Input, Method, Objective, ObjectiveSummary, Options, Outcome, Part, Problem, Result, Status};

/// Proves a lower bound, and compares another tool's placement with it.
#[derive(Debug, Default)]
pub struct BoundRequest {
    /// The placement to compare; for a Tofino build, by default the compiler's.
    pub placement: Option<PlacementSource>,
    /// Makes the command fail if that placement has more stages. Without a placement, the optimum is judged.
    pub max_stages: Option<u32>,
    /// An objective by which to judge that placement too, within the chip's stages and `max_stages`.
    pub objective: Option<Objective>,
    /// The directory for a certificate and the written argument.
    pub proof: Option<ProofDirectory>,
    /// For a Tofino build: the file for the hints that steer the compiler to a shorter placement.
    pub pragmas: Option<PathBuf>,
}

/// The result of a [`BoundRequest`].
#[derive(Serialize)]
pub struct BoundResult {
    /// The outcome of stagefit's own solve.
    #[serde(skip)]
    pub outcome: Arc<Outcome>,
    lower_bound: Option<u32>,
    /// Whether the bound is the optimum.
    proven: bool,
    proved_by: Method,
    best_stages: Option<u32>,
    /// The divided tables of the best placement.
    parts: IndexMap<String, Vec<Part>>,
    /// The placement that was compared.
    #[serde(flatten, serialize_with = "serialize_verdict")]
    pub given: Option<Arc<Given>>,
    gap: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    objective: Option<ObjectiveGap>,
    #[serde(flatten)]
    limit: Option<StageLimit>,
    #[serde(flatten)]
    comparison: BuildComparison,
    #[serde(flatten)]
    proof: Option<ProofSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pragmas: Option<Vec<Hint>>,
}

/// The answer to `max_stages`.
#[derive(Clone, Copy, Serialize)]
struct StageLimit {
    max_stages: u32,
    /// `None` if undecided.
    fits: Option<bool>,
}

impl StageLimit {
    fn judge(max_stages: u32, problem: &Problem, used_stages: Option<u32>, outcome: &Outcome) -> Self {
        let fits = match used_stages {
            Some(stages) => Some(stages <= max_stages),
            None if problem.has_failed_build() => Some(false),
            None => outcome.summary().fits(Some(max_stages)),
        };
        Self { max_stages, fits }
    }

    /// `is_compilers` says whether the placement of `result` is the compiler's.
    fn write(self, problem: &Problem, result: &BoundResult, is_compilers: bool, out: &mut dyn Write) -> io::Result<()> {
        let (max_stages, summary) = (self.max_stages, result.outcome.summary());
        let Some(given) = &result.given else {
            return write_fit(problem, (!problem.has_failed_build()).then_some(max_stages), summary, out);
        };
        let origin = if is_compilers { "compiler's" } else { "given" };
        let stage_count = count_used_stages(problem, given, is_compilers);
        write!(out, "the {origin} placement has {}, ", format_count(stage_count.into(), "stage", "stages"))?;
        if stage_count <= max_stages {
            return writeln!(out, "within the limit of {max_stages}");
        }
        writeln!(out, "{} over the limit of {max_stages}", stage_count - max_stages)?;
        if is_compilers && summary.fits(Some(max_stages)) == Some(true) {
            writeln!(out, "`stagefit optimize FILE.p4 --max-stages {max_stages}` looks for a compile that fits")?;
        }
        Ok(())
    }
}

fn count_used_stages(problem: &Problem, given: &Given, is_compilers: bool) -> u32 {
    problem.count_compiler_stages().filter(|_| is_compilers).unwrap_or(given.verdict.stages)
}

fn serialize_verdict<S: Serializer>(given: &Option<Arc<Given>>, serializer: S) -> Result<S::Ok, S::Error> {
    given.as_ref().map(|given| &given.verdict).serialize(serializer)
}

impl Request for BoundRequest {
    type Result = BoundResult;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        let input_paths = list_inputs(input_paths, &[&self.placement]);
        let proof_paths = claim_proof(&mut self.proof, &input_paths)?;
        check_outputs(self.pragmas.iter().chain(&proof_paths), input_paths)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<BoundResult>> {
        let (Self { placement, max_stages, objective, proof, pragmas }, problem) = (self, &build_problem(input)?);
        check_hints_apply(problem, pragmas.as_deref())?;
        let (is_compilers, max_stages) = (placement.is_none(), clamp_to_chip(max_stages, problem));
        let prefix = if is_compilers { "the compiler's result: " } else { "" };
        let given = read_given_placement(problem, placement)?.map(Arc::new);
        if max_stages.is_some() && is_compilers {
            check_compiled_stages(problem)?;
        }
        let start = given.as_ref().and_then(|given| given.as_start().ok());
        let value =
            objective.map(|name| GivenValue::compute(problem, name, given.as_deref(), is_compilers)).transpose()?;
        let minimize = |name| {
            let options = Options { start, max_stages, ..context.create_solve_options(OBJECTIVE_PERCENT) };
            context.minimize(problem, name, options).map(|result| result.objective)
        };
        let minimum = objective.filter(|&name| name != Objective::Stages).map(minimize).transpose()?;
        let options = context.create_solve_options(get_solve_percent(proof.as_ref()));
        let mut outcome = context.solve(problem, Options { start, ..options })?;
        let objective = value.map(|value| {
            let is_within_limit = start.zip(max_stages).is_none_or(|(start, limit)| start.stage_count() <= limit);
            ObjectiveGap::new(
                value,
                minimum.unwrap_or_else(|| ObjectiveSummary::from_stages(&outcome)),
                is_within_limit,
            )
        });
        let pragmas = pragmas.map(|path| write_hints_file(problem, &mut outcome, &path, context)).transpose()?;
        let proof = proof.map(|proof| proof.write(problem, &outcome, context)).transpose()?;
        let is_valid = given.as_ref().map_or(!problem.has_failed_build(), |given| given.verdict.valid);
        let used_stages = given.as_ref().map(|given| count_used_stages(problem, given, is_compilers));
        let is_valid = is_valid && used_stages.zip(problem.chip().stages).is_none_or(|(used, limit)| used <= limit);
        let limit = max_stages.map(|max_stages| StageLimit::judge(max_stages, problem, used_stages, &outcome));
        let fits = limit.map_or(Some(true), |limit| limit.fits);
        let (success, outcome) =
            (if outcome.lower_bound.is_some() && is_valid { fits } else { Some(false) }, Arc::new(outcome));
        let report_builder = ReportBuilder::new(problem, &outcome, given.clone(), max_stages);
        let result = BoundResult {
            lower_bound: outcome.lower_bound,
            proven: outcome.status == Status::Optimal,
            proved_by: outcome.proved_by,
            best_stages: outcome.stages,
            parts: list_divided_tables(&outcome).map(|(table, parts)| (table.into(), parts.into())).collect(),
            gap: start.and_then(|start| outcome.summary().gap(start)),
            comparison: BuildComparison::compute(problem, &outcome, context)?,
            objective,
            limit,
            outcome,
            given,
            proof,
            pragmas,
        };
        let response = Response::for_problem(problem, result, success, context, move |problem, result, out| {
            let BoundResult { outcome, given, gap, comparison, .. } = result;
            if let Some(given) = given {
                write!(out, "{prefix}")?;
                write_verdict(&given.verdict, out)?;
            }
            write!(out, "stagefit's own result: ")?;
            write_status(outcome, out)?;
            write_parts(outcome, out)?;
            write_chip_fit(problem, outcome.summary(), out)?;
            comparison.write(problem, outcome, out)?;
            gap.iter().try_for_each(|&gap| writeln!(out, "gap: {gap}; {}", describe_gap(problem, outcome, gap)))?;
            result.objective.iter().try_for_each(|objective| objective.write(problem, out))?;
            limit.iter().try_for_each(|limit| limit.write(problem, result, is_compilers, out))?;
            write_next_steps(problem, max_stages, outcome.summary(), false, out)
        });
        Ok(response?.with_report_builder(report_builder))
    }
}
