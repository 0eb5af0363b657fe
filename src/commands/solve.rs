//! `solve`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::proof::{ProofSummary, claim_proof, get_solve_percent};
use super::{
    BuildComparison, Context, Event, PlacementSource, ProofDirectory, ReportBuilder, Request, Response, build_problem,
    check_extension, check_hints_apply, check_outputs, clamp_to_chip, count_stages_over_chip, list_divided_tables,
    list_inputs, write_blocks, write_chip_fit, write_fit, write_hints_file, write_loads, write_next_steps,
    write_objective, write_parts,
};
use crate::analysis::{Moves, Peak, PinConflict, conflicting_pins, fewest_moves, lowest_peak};
use crate::toolchain::Hint;
use crate::{
    Earlier, Error, Given, Input, Message, Objective, ObjectiveOutcome, ObjectiveSummary, OptionName, Options, Outcome,
    Problem, Result,
};

/// Finds a placement with the fewest stages, or the minimum of another objective, and proves it.
#[derive(Debug, Default)]
pub struct SolveRequest {
    /// What to minimise; by default the stages. If it is set, the result has the key `objective`.
    pub objective: Option<Objective>,
    /// Asks only whether the program fits this many stages, or the chip's if those are fewer. Latency and power are
    /// minimised within them.
    pub max_stages: Option<u32>,
    /// A placement to start from. An invalid one is ignored, with a note.
    pub start: Option<PlacementSource>,
    /// A placement of an earlier version, to move the fewest blocks from.
    pub near: Option<PlacementSource>,
    /// Minimises the peak utilization of any resource.
    pub balance: bool,
    /// Whether the text lists the blocks of each stage.
    pub lists_blocks: bool,
    /// The CSV file for the placement.
    pub output: Option<PathBuf>,
    /// The directory for a certificate and the written argument.
    pub proof: Option<ProofDirectory>,
    /// For a Tofino build: the file for the hints that steer the compiler to a shorter placement.
    pub pragmas: Option<PathBuf>,
}

/// The result of a [`SolveRequest`].
#[derive(Serialize)]
pub struct SolveResult {
    /// The placement and the bound on its stages. Its status is that of the objective.
    #[serde(flatten, serialize_with = "Outcome::serialize")]
    pub outcome: Arc<Outcome>,
    /// Set if the request names an objective.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<ObjectiveSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict: Option<PinConflict>,
    #[serde(flatten)]
    moves: Option<Moves>,
    #[serde(flatten)]
    peak: Option<Peak>,
    /// How many stages the chip is proven to lack.
    #[serde(skip_serializing_if = "Option::is_none")]
    stages_over_chip: Option<u32>,
    /// The number of parts of each table that has several, whether fixed or chosen.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    split_tables: IndexMap<String, usize>,
    #[serde(flatten)]
    comparison: BuildComparison,
    #[serde(flatten)]
    proof: Option<ProofSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pragmas: Option<Vec<Hint>>,
}

impl Request for SolveRequest {
    type Result = SolveResult;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        let proof_paths = claim_proof(&mut self.proof, &list_inputs(input_paths, &[&self.start, &self.near]))?;
        // `output` may be the file of `start` or `near`, so that a placement can be improved in place.
        let is_stdout = check_outputs(self.output.iter().chain(&self.pragmas).chain(&proof_paths), input_paths)?;
        check_extension(self.output.as_deref(), &["csv"]).map(|()| is_stdout)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<SolveResult>> {
        let Self { objective, max_stages, start, near, balance, lists_blocks, output, proof, pragmas } = self;
        let problem = &build_problem(input)?;
        let objective_count = usize::from(near.is_some()) + usize::from(balance) + usize::from(pragmas.is_some());
        if objective_count > 1 || (near.is_some() && start.is_some()) {
            return Err(Error::new(
                "near, balance and pragmas each choose the placement, and near its start too; give one",
            ));
        }
        let cost_objective = objective.filter(|&objective| objective != Objective::Stages);
        if let Some(objective) = cost_objective.filter(|_| objective_count > 0 || proof.is_some()) {
            return Err(Error::new(format!(
                "near, balance, pragmas and proof apply to the stages, not to the {objective}"
            )));
        }
        check_hints_apply(problem, pragmas.as_deref())?;
        let start = start.map(|source| problem.parse_placement(&source.read_text()?)).transpose()?;
        let given = start.map(|start| Given::new(problem, start));
        let warn = |fault| {
            let note = Message::from("solving without ").append(OptionName::Start);
            let note = note.append(format!(", which is invalid: {fault}; ")).append(OptionName::Near);
            context.emit_note(note.append(" keeps as much of a placement as can stay"));
        };
        let start = given.as_ref().and_then(|given| given.as_start().map_err(warn).ok());
        let earlier = near.map(|source| problem.parse_earlier(&source.read_text()?)).transpose()?;
        let max_stages = clamp_to_chip(max_stages, problem);
        let options = context.create_solve_options(get_solve_percent(proof.as_ref()));
        let (options, mut summary) = (Options { start, max_stages, ..options }, None);
        let (mut outcome, moves, peak) = match cost_objective {
            Some(name) => {
                let ObjectiveOutcome { outcome, objective } = context.minimize(problem, name, options)?;
                summary = Some(objective);
                (outcome, None, None)
            }
            None => solve_and_select(context, problem, options, earlier, balance)?,
        };
        let pragmas = pragmas.map(|path| write_hints_file(problem, &mut outcome, &path, context)).transpose()?;
        context.write_placement(output.as_deref(), outcome.placement.as_ref())?;
        let proof = proof.map(|proof| proof.write(problem, &outcome, context)).transpose()?;
        let do_pins_conflict = outcome.lower_bound.is_none() && outcome.obstacle.is_none();
        let conflict = do_pins_conflict.then(|| conflicting_pins(problem, &context.create_options())).transpose()?;

        let objective = objective.map(|_| summary.unwrap_or_else(|| ObjectiveSummary::from_stages(&outcome)));
        let mut outcome = Arc::new(outcome);
        let stages_over_chip = count_stages_over_chip(problem, outcome.summary());
        let divided = list_divided_tables(&outcome).map(|(table, parts)| (table, parts.len()));
        let split_tables = problem.split_tables().chain(divided).map(|(table, parts)| (table.into(), parts)).collect();
        let (fits, width) = (outcome.summary().fits(max_stages.or(problem.chip().stages)), context.width);
        let comparison = match cost_objective {
            Some(_) => BuildComparison::with_latency_only(problem),
            None => BuildComparison::compute(problem, &outcome, context)?,
        };
        let report_builder = ReportBuilder::new(problem, &outcome, None, max_stages);
        if let Some(summary) = objective.as_ref().filter(|summary| summary.status != outcome.status) {
            Arc::make_mut(&mut outcome).status = summary.status;
        }
        let result = SolveResult {
            outcome,
            objective,
            conflict,
            moves,
            peak,
            stages_over_chip,
            split_tables,
            comparison,
            proof,
            pragmas,
        };
        let response = Response::for_problem(problem, result, fits, context, move |problem, result, out| {
            write_loads(problem, &result.outcome, width, out)?;
            result.outcome.placement.iter().filter(|_| lists_blocks).try_for_each(|it| write_blocks(it, out))?;
            result.write(problem, max_stages, out)
        });
        Ok(response?.with_report_builder(report_builder))
    }
}

/// Solves, and then selects the placement with the fewest moves from `earlier`, or with `balance` the lowest peak.
fn solve_and_select(
    context: &Context,
    problem: &Problem,
    options: Options,
    earlier: Option<Earlier>,
    balance: bool,
) -> Result<(Outcome, Option<Moves>, Option<Peak>)> {
    if earlier.is_none() && !balance {
        return Ok((context.solve(problem, options)?, None, None));
    }
    let given = earlier.as_ref().map(|earlier| Given::new(problem, earlier.placement.clone()));
    let start = given.as_ref().and_then(|given| given.as_start().ok()).or(options.start);
    // Without a placement within --max-stages there is nothing to choose from, so that may take all the time.
    let stop = options.stop.take_fraction(1, if options.max_stages.is_some() { 1 } else { 2 });
    let mut outcome = context.solve(problem, Options { start, stop, ..options.clone() })?;
    context.emit_event(Event::Step(if balance { "lowering the peak" } else { "undoing moves" }));
    let (max_stages, options) = (options.max_stages, options.to_run_options());
    let moves = earlier.map(|it| fewest_moves(problem, &mut outcome, &it, max_stages, &options.stop)).transpose()?;
    let peak = balance.then(|| lowest_peak(problem, &mut outcome, max_stages, &options)).transpose()?;
    Ok((outcome, moves.flatten(), peak.flatten()))
}

impl SolveResult {
    fn write(&self, problem: &Problem, max_stages: Option<u32>, out: &mut dyn Write) -> io::Result<()> {
        let outcome = &self.outcome;
        for (table, parts) in problem.split_tables() {
            writeln!(
                out,
                "table {table} is too large for one stage: it is split into {parts} parts, {table} to {table}#{parts}"
            )?;
        }
        write_parts(outcome, out)?;
        let cost_objective = self.objective.as_ref().filter(|summary| summary.name != Objective::Stages);
        if let Some((summary, stages)) = cost_objective.filter(|summary| summary.value.is_some()).zip(outcome.stages) {
            writeln!(out, "stages: {stages}")?;
            write_objective(problem, summary, out)?;
            return self.comparison.write_latency(out);
        }
        write_status(outcome, out)?;
        self.conflict.iter().try_for_each(|conflict| writeln!(out, "{conflict}"))?;
        self.moves.iter().try_for_each(|moves| writeln!(out, "{moves}"))?;
        self.peak.iter().try_for_each(|peak| writeln!(out, "{peak}"))?;
        write_fit(problem, max_stages, outcome.summary(), out)?;
        write_chip_fit(problem, outcome.summary(), out)?;
        self.comparison.write(problem, outcome, out)?;
        write_next_steps(problem, max_stages, outcome.summary(), false, out)
    }
}

pub(super) fn write_status(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", outcome.summary())?;
    // An obstacle is its own proof.
    if outcome.obstacle.is_none() {
        let claim = if outcome.lower_bound.is_some() { "the lower bound" } else { "that" };
        writeln!(out, "{claim} is proved by {}", outcome.proved_by)?;
    }
    outcome.obstacle.iter().try_for_each(|obstacle| writeln!(out, "{obstacle}"))
}
