//! One compile of a changed program, and the checks that it must pass to count.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::build::{PipeBuild, count_stages, find_max_latency, read_pipes};
use super::{Baseline, Compiler, ControlPlane, HintPlan, Patch, Preprocessed, ProcessResult, Termination};
use crate::model::{Result, Stop};

/// The compiler options that affect only placement and PHV allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PlacementOptions {
    /// `--num-stages-override`: the compiler's retries aim at this many stages.
    pub stage_limit: Option<u32>,
    /// `--alt-phv-alloc`: it places tables first, and allocates containers afterwards.
    pub alt_phv_alloc: bool,
}

impl PlacementOptions {
    /// `-Xp4c` passes an option to the compiler proper. The driver's own `--num-stages-override` also reaches the
    /// assembler, which then crashes on Tofino 1.
    pub fn to_arguments(self) -> Vec<String> {
        let stage_limit = self.stage_limit.map(|limit| format!("-Xp4c=--num-stages-override={limit}"));
        stage_limit.into_iter().chain(self.alt_phv_alloc.then(|| "-Xp4c=--alt-phv-alloc".into())).collect()
    }
}

/// A patch and options to compile with. The default is the unchanged program.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub options: PlacementOptions,
    pub patch: Patch,
    /// What the patch's hints aim at.
    pub plan: Option<HintPlan>,
    /// The maximized table, and the size that the patch gives it.
    pub size: Option<(String, u64)>,
    /// Identifies the series of compiles that it belongs to.
    pub track_index: usize,
}

/// How a compile ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CompileOutcome {
    /// Compiler and assembler succeeded, and the control plane sees the same program.
    Succeeded,
    /// The compiler or the assembler failed or crashed, as when the program does not fit.
    Failed,
    /// They succeeded, but the build failed a check of stagefit's.
    Rejected,
    /// It was killed at its timeout.
    Timeout,
    /// It was killed by a signal or the time limit, or because another compile made it unnecessary.
    Cancelled,
}

/// The record of one compile.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CompileRecord {
    /// `default`, or those of `hints`, `stage-limit` and `alt-phv-alloc` that it used, joined by `+`.
    pub strategy: String,
    /// The options that stagefit added.
    pub compiler_options: Vec<String>,
    /// How it ended.
    pub outcome: CompileOutcome,
    /// The stages of its placement, which can exceed the chip's if it failed.
    pub stages: Option<u32>,
    /// The stages that its hints aimed at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned_stages: Option<u32>,
    /// The latency of its slowest pipe in cycles, if it fits the chip and has no stage limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<u64>,
    /// The latency that its hints aimed at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned_latency: Option<u64>,
    /// The size of the maximized table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<u64>,
    /// The tables that it placed later than their hints.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed_hints: Vec<String>,
    /// Its wall time.
    pub seconds: f64,
    /// Why it does not count, with the compiler's own messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl CompileRecord {
    /// The stages, if the compile counts.
    pub(super) fn get_confirmed_stages(&self) -> Option<u32> {
        self.stages.filter(|_| self.outcome == CompileOutcome::Succeeded)
    }
}

impl fmt::Display for CompileRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_latency = |latency: Option<u64>| latency.map_or_default(|cycles| format!(" and {cycles} cycles"));
        let hints =
            self.planned_stages.map(|it| format!("hints for {it} stages{}", format_latency(self.planned_latency)));
        let means = hints.iter().chain(&self.compiler_options).join(", ");
        write!(f, "{}", if means.is_empty() { "default" } else { &means })?;
        self.entries.iter().try_for_each(|entries| write!(f, ", {entries} entries"))?;
        match (self.outcome, self.stages) {
            (CompileOutcome::Succeeded, Some(stages)) => {
                write!(f, ": {stages} stages{}", format_latency(self.latency))?
            }
            (CompileOutcome::Failed, Some(stages)) => write!(f, ": failed with {stages} stages")?,
            (CompileOutcome::Rejected, _) => write!(f, ": rejected, {}", self.message.as_deref().unwrap_or_default())?,
            (outcome, _) => write!(f, ": ").and_then(|()| outcome.serialize(&mut *f))?,
        }
        if !self.missed_hints.is_empty() {
            write!(f, ", hints missed: {}", self.missed_hints.len())?;
        }
        write!(f, " ({:.1} s)", self.seconds)
    }
}

/// A finished compile.
pub(super) struct CompileResult {
    pub record: CompileRecord,
    /// Empty if the build cannot be read.
    pub pipes: Vec<PipeBuild>,
}

impl Candidate {
    /// Compiles a patched copy of the source in `directory`, and checks the build.
    pub fn compile(
        &self,
        compiler: &Compiler,
        baseline: &Baseline,
        directory: &Path,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<CompileResult> {
        let working_directory = baseline.patcher.tree.write_copy(&directory.join("source"), &self.patch.changes)?;
        let build_directory = directory.join("build");
        let process =
            compiler.compile(&working_directory, &self.options.to_arguments(), &build_directory, timeout, stop)?;
        let has_exited = matches!(process.termination, Termination::Exited(_));
        let pipes = if has_exited { read_pipes(&build_directory) } else { Ok(Vec::new()) };
        let mut record = self.create_record(&process, pipes.as_deref().unwrap_or_default());
        if process.is_success() {
            let pipes = pipes.as_deref().map_err(Clone::clone);
            let checked = pipes.and_then(|pipes| self.find_fault(compiler, baseline, &build_directory, pipes));
            if let Some(fault) =
                checked.unwrap_or_else(|error| Some(format!("its build cannot be read: {}", error.cause())))
            {
                (record.outcome, record.message) = (CompileOutcome::Rejected, Some(fault));
            }
        }
        Ok(CompileResult { record, pipes: pipes.unwrap_or_default() })
    }

    /// Returns why a successful build must not count.
    fn find_fault(
        &self,
        compiler: &Compiler,
        baseline: &Baseline,
        directory: &Path,
        pipes: &[PipeBuild],
    ) -> Result<Option<String>> {
        // The compiler takes a stage limit for the end of the chip, so a build that exceeds it cannot be trusted.
        let max_stages = self.options.stage_limit.unwrap_or(baseline.get_chip_stages());
        if pipes.len() != baseline.pipes.len() || count_stages(pipes).is_none_or(|stages| stages > max_stages) {
            return Ok(Some(format!("its build does not place every pipe within {max_stages} stages")));
        }
        let preprocessed = Preprocessed::read(directory, &compiler.file_name)?;
        if preprocessed.is_some_and(|patched| !baseline.patcher.verify_patch(&self.patch, &patched)) {
            return Ok(Some("its preprocessed source differs from the original by more than the annotations".into()));
        }
        let (tables, size) =
            self.size.as_ref().map_or_default(|(table, size)| (baseline.patcher.find_instances(table), *size));
        Ok(baseline.control_plane.resize_tables(&tables, size).find_difference(&ControlPlane::read(directory)?))
    }

    pub fn create_record(&self, process: &ProcessResult, pipes: &[PipeBuild]) -> CompileRecord {
        let means = [
            self.plan.as_ref().map(|_| "hints"),
            self.options.stage_limit.map(|_| "stage-limit"),
            self.options.alt_phv_alloc.then_some("alt-phv-alloc"),
        ];
        let strategy = Some(means.into_iter().flatten().join("+")).filter(|strategy| !strategy.is_empty());
        let mut missed_hints = self.plan.as_ref().map_or_default(|plan| plan.find_missed_tables(pipes));
        missed_hints.retain(|table| self.patch.annotated_tables.contains(table));
        CompileRecord {
            strategy: strategy.unwrap_or_else(|| "default".into()),
            compiler_options: self.options.to_arguments(),
            outcome: match process.termination {
                Termination::Exited(status) if status.success() => CompileOutcome::Succeeded,
                Termination::Exited(_) => CompileOutcome::Failed,
                Termination::TimedOut(_) => CompileOutcome::Timeout,
                Termination::Cancelled => CompileOutcome::Cancelled,
            },
            stages: count_stages(pipes),
            planned_stages: self.plan.as_ref().map(|plan| plan.stage_count),
            latency: find_max_latency(pipes).filter(|_| self.options.stage_limit.is_none()),
            planned_latency: self.plan.as_ref().and_then(|plan| plan.latency),
            entries: self.size.as_ref().map(|(_, size)| *size),
            missed_hints,
            seconds: process.duration.as_secs_f64(),
            message: (!process.is_success() && process.termination != Termination::Cancelled)
                .then(|| process.describe_failure().to_string()),
        }
    }

    /// Orders candidates with equal results: an option alone is less to maintain than any hints.
    pub fn get_complexity(&self) -> (bool, usize) {
        (self.plan.is_some(), self.options.to_arguments().len())
    }
}
