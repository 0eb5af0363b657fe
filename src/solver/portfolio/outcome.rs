//! The options and the result of a solve.

use std::fmt;
use std::num::NonZeroUsize;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::checker::placement::verify;
use crate::model::{Error, Placement, Problem, Result, Stop, serialize_with_parts};
use crate::solver::{Obstacle, ResourceSet};

/// The options of a solve, which are `Send` and `Sync`. The default runs silently to a proof on all cores.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// When to stop and return the best placement and bound so far.
    pub stop: Stop,
    /// The maximum number of threads; `None` is all cores. A proven result does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// Seed of every random choice.
    pub seed: u64,
    /// A valid placement to start from, which is kept unless a shorter one is found. For a build, the default is the
    /// compiler's placement.
    pub start: Option<&'a Placement>,
    /// Asks only whether the program fits this many stages, and stops as soon as that is known.
    pub max_stages: Option<u32>,
    /// Which exact methods to run.
    pub engine: Engine,
    /// Called on the caller's thread whenever the best placement or the bound improves.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

impl Options<'_> {
    /// Returns the options that also apply to an analysis.
    pub fn to_run_options(&self) -> RunOptions {
        RunOptions { stop: self.stop.clone(), threads: self.threads, seed: self.seed, engine: self.engine }
    }
}

/// The options of an analysis, which apply to each of its solver calls. The default has no time limit.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// When to stop and return the best result so far.
    pub stop: Stop,
    /// As [`Options::threads`].
    pub threads: Option<NonZeroUsize>,
    /// As [`Options::seed`].
    pub seed: u64,
    /// As [`Options::engine`].
    pub engine: Engine,
}

impl RunOptions {
    /// Returns the options of a solve with no start, stage limit or progress callback.
    pub fn to_solve_options<'a>(&self) -> Options<'a> {
        let Self { stop, threads, seed, engine } = self.clone();
        Options { stop, threads, seed, engine, ..Options::default() }
    }

    pub(crate) fn with_stop(&self, stop: Stop) -> Self {
        Self { stop, ..*self }
    }

    /// Returns these options with `numerator / denominator` of the remaining time.
    pub(crate) fn take_time_fraction(&self, numerator: u32, denominator: u32) -> Self {
        self.with_stop(self.stop.take_fraction(numerator, denominator))
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

/// The exact methods. Each works alone, so one can check the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The search, joined by HiGHS on long runs
    #[default]
    Both,
    /// The search alone, whose proofs use no floating point
    Search,
    /// HiGHS alone, on a hierarchy of relaxed integer programs
    Ilp,
}

/// The incumbent and lower bound of a running solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The stages of the best placement so far.
    pub stages: Option<u32>,
    /// No placement has fewer stages.
    pub lower_bound: u32,
}

/// What a solve established.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Status {
    /// The placement is proven to have the fewest stages.
    Optimal,
    /// There is a placement, within `max_stages` if that was given; a shorter one may exist.
    Feasible,
    /// Proven: no placement exists, or none within `max_stages`.
    Infeasible,
    /// Stopped before a placement, or one within `max_stages`, was found or ruled out.
    Unknown,
}

/// The method that proved a claim. A proof with several steps reports the greatest of their methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// One block, group or cycle that no number of stages can hold.
    #[display("an obstacle")]
    Obstacle,
    /// Chains of dependencies, and pins.
    #[display("the longest chain")]
    Chains,
    /// Counting resources along those chains.
    #[display("counting resources")]
    Counting,
    /// The exact search, in integers.
    #[display("the exact search")]
    Search,
    /// HiGHS, in floating point.
    #[display("HiGHS, in floating point")]
    Highs,
}

/// The result of [`crate::solve`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// What is known.
    pub status: Status,
    /// The stages of `placement`.
    pub stages: Option<u32>,
    /// No placement has fewer stages. `None` if no placement exists at all.
    pub lower_bound: Option<u32>,
    /// What proved `lower_bound`, or that no placement exists.
    pub proved_by: Method,
    /// The best placement found. It has passed [`crate::verify`].
    #[serde(flatten, serialize_with = "serialize_with_parts")]
    pub placement: Option<Placement>,
    /// For each resource, the load of each stage in `placement`.
    pub loads: IndexMap<String, Vec<u64>>,
    /// Why no placement exists, where one block, group or cycle shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// Why the solve ended without a proof although it was not stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gave_up: Option<String>,
    /// Timings and heuristic results.
    pub statistics: Statistics,
    /// The resources of the relaxation that proved the bound, if any.
    #[serde(skip)]
    pub(crate) relaxation: Option<ResourceSet>,
    /// The digest of the solved problem.
    #[serde(skip)]
    pub(crate) digest: u64,
}

impl Outcome {
    /// Fails unless this is the outcome of `problem`.
    pub(crate) fn check_is_of(&self, problem: &Problem) -> Result<()> {
        (self.digest == problem.digest).ok_or_else(|| Error::new("the outcome is of another problem"))
    }

    /// The placement and the stage limit (`max_stages`, or else the placement's count), if the placement is within it.
    pub(crate) fn within(&self, max_stages: Option<u32>) -> Option<(&Placement, u32)> {
        let stages = max_stages.or(self.stages)?;
        Some((self.placement.as_ref().filter(|placement| placement.stage_count() <= stages)?, stages))
    }

    pub(crate) fn replace_placement(&mut self, problem: &Problem, placement: Placement) -> Result<()> {
        let verdict = verify(problem, &placement);
        if let Some(fault) = verdict.first_fault() {
            return Err(Error::internal(format!("the placement chosen is wrong: {fault}")));
        }
        self.status = if self.lower_bound == Some(verdict.stages) { Status::Optimal } else { Status::Feasible };
        (self.stages, self.placement, self.loads) = (Some(verdict.stages), Some(placement), verdict.loads);
        Ok(())
    }

    /// The status, stage count, lower bound and proof method.
    pub fn summary(&self) -> SolveSummary {
        let &Self { status, stages, lower_bound, proved_by, .. } = self;
        SolveSummary { status, stages, lower_bound, proved_by }
    }
}

/// The summary of an [`Outcome`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SolveSummary {
    /// What is known.
    pub status: Status,
    /// The stages of the best placement.
    pub stages: Option<u32>,
    /// No placement has fewer stages. `None` if no placement exists at all.
    pub lower_bound: Option<u32>,
    /// What proved `lower_bound`, or that no placement exists.
    pub proved_by: Method,
}

impl SolveSummary {
    /// Whether a placement within `stages` exists, or without a number whether any does. `None` if undecided.
    pub fn fits(&self, stages: Option<u32>) -> Option<bool> {
        let max_stages = stages.unwrap_or(u32::MAX);
        match self.stages {
            Some(best) if best <= max_stages => Some(true),
            _ => self.lower_bound.is_none_or(|bound| bound > max_stages).then_some(false),
        }
    }

    /// An upper bound on the number of stages by which a valid `placement` exceeds the optimum.
    pub fn gap(&self, placement: &Placement) -> Option<u32> {
        placement.stage_count().checked_sub(self.lower_bound?)
    }
}

impl fmt::Display for SolveSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lower_bound, self.stages) {
            (None, _) => write!(f, "no placement exists (proven)"),
            (Some(bound), Some(stages)) if bound == stages => {
                write!(f, "stages: {stages}, lower bound: {bound}, proven optimal")
            }
            (Some(bound), Some(stages)) => write!(f, "stages: {stages}, lower bound: {bound}, not proven"),
            (Some(bound), None) => write!(f, "lower bound: {bound}"),
        }
    }
}

/// Figures for comparing the solver with others.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The stage count of greedy placement: each block, in flow order, in the first stage in which it fits.
    pub greedy_stages: Option<u32>,
    /// The stages of the first heuristic, which places the most urgent blocks first.
    pub heuristic_stages: Option<u32>,
    /// The time until the best placement was found.
    pub seconds_to_best: f64,
    /// The total time of the solve.
    pub seconds: f64,
}
