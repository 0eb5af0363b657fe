//! The text on whether a program fits its chip or `--max-stages`.

use std::io::{self, Write};

use crate::model::{BuildScope, format_count};
use crate::{Problem, SolveSummary, Status};

/// How many stages the chip is proven to lack.
pub fn count_stages_over_chip(problem: &Problem, summary: SolveSummary) -> Option<u32> {
    summary.lower_bound?.checked_sub(problem.chip().stages?).filter(|&excess| excess > 0)
}

/// Lowers `max_stages` to the chip's stages, since a program fits only if it also fits the chip.
pub fn clamp_to_chip(max_stages: Option<u32>, problem: &Problem) -> Option<u32> {
    max_stages.map(|stages| problem.chip().clamp_stages(stages))
}

/// Whether `problem` is a build's program, whose optimum no compile need reach.
fn is_relaxation(problem: &Problem) -> bool {
    problem.program.get_build_scope() == Some(BuildScope::Program)
}

/// Answers `--max-stages`, if that is given.
pub fn write_fit(
    problem: &Problem,
    max_stages: Option<u32>,
    summary: SolveSummary,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Some(limit) = max_stages else { return Ok(()) };
    match summary.fits(max_stages) {
        Some(true) if is_relaxation(problem) => {
            writeln!(out, "it fits in {limit} stages, if a compile reaches the bound")
        }
        Some(true) => writeln!(out, "it fits in {limit} stages"),
        Some(false) => writeln!(out, "it does not fit in {limit} stages (proven)"),
        None => writeln!(out, "whether it fits in {limit} stages is undecided"),
    }
}

/// Compares a build's bound with its compiler's stages, and says whether the program exceeds its chip.
pub fn write_chip_fit(problem: &Problem, summary: SolveSummary, out: &mut dyn Write) -> io::Result<()> {
    let is_relaxation = is_relaxation(problem);
    let exactly = if summary.status == Status::Optimal && !is_relaxation { "" } else { "at least " };
    let subject = if is_relaxation { "the program needs" } else { "its tables need" };
    if let Some((stage_count, lower_bound)) = problem.count_compiler_stages().zip(summary.lower_bound) {
        let used = format_count(stage_count.into(), "stage", "stages");
        writeln!(out, "the compiler used {used}, and {subject} {exactly}{lower_bound}")?;
    }
    if problem.has_failed_build() {
        let verdict = match summary.fits(problem.chip().stages) {
            Some(false) => "and no compile of the program can succeed",
            _ => "though no rule of stagefit's explains it: see the compiler's errors",
        };
        writeln!(out, "the compiler failed in table placement, {verdict}")?;
    }
    match (problem.chip().stages, count_stages_over_chip(problem, summary)) {
        (Some(chip_stages), Some(excess)) => {
            writeln!(out, "the program needs {exactly}{excess} more than the chip's {chip_stages} stages")
        }
        (Some(chip_stages), None) if summary.stages > Some(chip_stages) => {
            writeln!(out, "whether it fits the chip's {chip_stages} stages is undecided")
        }
        _ => Ok(()),
    }
}

/// Names the commands that help a program which is too long for `max_stages`, or else for its chip.
pub fn write_next_steps(
    problem: &Problem,
    max_stages: Option<u32>,
    summary: SolveSummary,
    is_explained: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let is_too_few = |&limit: &u32| summary.fits(Some(limit)) == Some(false) && problem.obstacles().is_empty();
    let Some(limit) = max_stages.or(problem.chip().stages).filter(is_too_few) else { return Ok(()) };
    if !is_explained {
        write!(out, "`stagefit explain --max-stages {limit}` says why, and ")?;
    }
    writeln!(out, "`stagefit plan --max-stages {limit}` finds the safest edits that make it fit")
}
