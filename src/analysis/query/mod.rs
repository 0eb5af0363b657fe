//! Feasibility queries: whether a problem fits a number of stages after some changes.

pub mod amount_search;
pub mod bisection;
mod conflict;
pub mod group_owner;
pub mod method_log;
pub mod scheduler;
pub mod size_search;

use std::time::Duration;

use super::tuning::MAX_BLOCKS_FOR_INLINE_SETUP;
use super::{Change, apply_changes, rederive_problem};
use crate::model::{BlockId, MAX_BLOCKS, MAX_PARTS, Order, Placement, Problem, Result, Stop};
use crate::solver::{
    BlockWindows, Method, Obstacle, Options, Outcome, RunOptions, Status, refute, solve, solve_with_hint,
};
use group_owner::drop_unowned_demands;
use method_log::MethodLog;

/// The answer to a query.
#[derive(Clone)]
pub(crate) enum Feasibility<Witness = Placement> {
    Feasible(Witness),
    /// Proven infeasible.
    Infeasible,
    Undecided,
}

impl Feasibility {
    pub fn from_outcome(outcome: Option<Outcome>) -> Self {
        match outcome.map(|outcome| (outcome.status, outcome.placement)) {
            Some((Status::Infeasible, _)) => Self::Infeasible,
            Some((Status::Optimal | Status::Feasible, Some(placement))) => Self::Feasible(placement),
            _ => Self::Undecided,
        }
    }

    pub fn map<Witness>(self, convert: impl FnOnce(Placement) -> Witness) -> Feasibility<Witness> {
        match self {
            Self::Feasible(placement) => Feasibility::Feasible(convert(placement)),
            Self::Infeasible => Feasibility::Infeasible,
            Self::Undecided => Feasibility::Undecided,
        }
    }
}

pub(crate) enum SolverGoal {
    /// Any placement within the query's `max_stages`. The optional hint is a placement of a similar problem.
    Fit(Option<Placement>),
    /// As `Fit`, but undecided after this much work, whatever the speed of the machine.
    Probe(Option<Placement>, u64),
    /// The optimum, starting from this valid placement.
    Improve(Placement),
}

/// A range of stages that restricts `block` after all changes are applied.
#[derive(Clone, Copy)]
pub(crate) struct AssumedRange {
    pub block: BlockId,
    pub earliest: u32,
    pub latest: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Query<'a> {
    pub problem: &'a Problem,
    /// `None` allows any number of stages.
    pub max_stages: Option<u32>,
    pub assumed_range: Option<AssumedRange>,
    /// Changes that apply to every solver call. Conflict minimization adds those that leave the query infeasible.
    pub applied_relaxations: Vec<Change>,
    pub options: RunOptions,
    /// The methods of every proof that this query or a clone has found.
    pub methods: MethodLog,
    /// Whether obstacles that were set aside are derived again after the changes, as a new run would derive them,
    /// and rewrites add their constraints.
    /// A change can then make the problem harder, so an answer holds only for the exact changes queried.
    pub rederives_obstacles: bool,
}

impl<'a> Query<'a> {
    /// Queries one stage fewer than `bound`, which must not be 0. With `None`, it queries any number of stages.
    pub fn below_bound(problem: &'a Problem, bound: Option<u32>, options: &RunOptions) -> Self {
        Self::within_stages(problem, bound.map(|bound| bound - 1), options)
    }

    pub fn within_stages(problem: &'a Problem, max_stages: Option<u32>, options: &RunOptions) -> Self {
        let (options, (assumed_range, applied_relaxations, methods)) = (options.clone(), Default::default());
        Self { problem, max_stages, assumed_range, applied_relaxations, options, methods, rederives_obstacles: false }
    }

    pub fn with_stop(&self, stop: Stop) -> Self {
        Self { options: self.options.with_stop(stop), ..self.clone() }
    }

    /// Returns the query in which every change is a relaxation.
    pub fn to_relaxation(&self) -> Self {
        Self { rederives_obstacles: false, ..self.clone() }
    }

    /// Records that `method` has already proven the unchanged problem infeasible.
    pub fn refuted_by(self, method: Method) -> Self {
        self.methods.record(method);
        self
    }

    /// Returns the problem after `applied_relaxations`, `changes` and `assumed_range`.
    pub fn build_problem(&self, changes: &[Change]) -> Problem {
        let changes = self.applied_relaxations.iter().chain(changes);
        let rederived = self.rederives_obstacles.then(|| rederive_problem(self.problem, changes.clone())).flatten();
        let mut modified_problem = rederived.unwrap_or_else(|| apply_changes(self.problem, changes));
        if let Some(AssumedRange { block, earliest, latest }) = self.assumed_range {
            let block = &mut modified_problem.program.blocks[block];
            (block.earliest, block.latest) =
                (block.earliest.max(earliest), block.latest.into_iter().chain(latest).min());
        }
        modified_problem
    }

    /// Runs `work` that includes the solver's uninterruptible setup, which takes seconds for a large problem. Returns
    /// `None` if the outermost deadline passes before the work starts or, if the stop abandons threads, before it ends.
    pub fn run_setup<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Option<T>> {
        if self.problem.program.blocks.len() <= MAX_BLOCKS_FOR_INLINE_SETUP {
            return work().map(Some);
        }
        let stop = &self.options.stop;
        stop.run_unless_late(|| stop.get_root().is_due(), work).transpose()
    }

    /// Solves the problem after `changes` within `timeout`. Returns `None` if no time is left or it is too large.
    pub fn run_solver(&self, changes: &[Change], goal: SolverGoal, timeout: Duration) -> Result<Option<Outcome>> {
        if self.options.stop.is_due() {
            return Ok(None);
        }
        let (stop, problem) = (self.options.stop.part(timeout), self.build_problem(changes));
        if !is_within_limits(&problem) {
            return Ok(None);
        }
        let options = self.options.with_stop(stop);
        let max_stages = Some(self.max_stages.unwrap_or(u32::MAX));
        let outcome = self.run_setup(move || {
            let options = options.to_solve_options();
            let (hint, work_limit) = match goal {
                SolverGoal::Fit(hint) => (hint, u64::MAX),
                SolverGoal::Probe(hint, work_limit) => (hint, work_limit),
                SolverGoal::Improve(start) => return solve(&problem, &Options { start: Some(&start), ..options }),
            };
            solve_with_hint(&problem, &Options { max_stages, ..options }, hint.as_ref(), work_limit)
        })?;
        let proven = outcome.iter().filter(|outcome| matches!(outcome.status, Status::Infeasible | Status::Optimal));
        proven.for_each(|outcome| self.methods.record(outcome.proved_by));
        Ok(outcome)
    }

    pub fn check_feasibility(&self, changes: &[Change], timeout: Duration) -> Result<Feasibility> {
        self.run_solver(changes, SolverGoal::Fit(None), timeout).map(Feasibility::from_outcome)
    }

    /// Returns whether [`refute`] proves the query infeasible after `changes`, within `work_limit`. The proof also holds
    /// for any subset of `changes`, whichever blocks own the demands of broken groups.
    pub fn prove_infeasible(&self, changes: &[Change], work_limit: u64) -> Result<bool> {
        let changes = drop_unowned_demands(self.problem, changes);
        let problem = apply_changes(self.problem, self.applied_relaxations.iter().chain(&changes));
        let Some(max_stages) = self.max_stages.filter(|_| is_within_limits(&problem)) else { return Ok(false) };
        let stop = self.options.stop.clone();
        let method = self.run_setup(move || refute(&problem, max_stages, work_limit, &stop))?.flatten();
        Ok(method.inspect(|&method| self.methods.record(method)).is_some())
    }

    /// Prepares the problem after `applied_relaxations`, or finds its obstacle. Returns `None` at the deadline.
    pub fn prepare_problem(&self) -> Result<Option<Result<PreparedProblem, Obstacle>>> {
        let problem = self.build_problem(&[]);
        self.run_setup(|| PreparedProblem::new(problem))
    }
}

/// After a change, a table that fitted no stage may need more parts than the solver accepts.
fn is_within_limits(problem: &Problem) -> bool {
    let parts: Vec<u64> = problem.program.blocks.iter().map(|block| block.count_min_parts(&problem.chip)).collect();
    parts.iter().all(|&parts| parts <= MAX_PARTS as u64) && parts.iter().sum::<u64>() <= MAX_BLOCKS as u64
}

/// A query's problem with its dependency order and its untightened windows.
pub(crate) struct PreparedProblem {
    pub modified_problem: Problem,
    pub order: Order,
    pub windows: BlockWindows,
}

impl PreparedProblem {
    pub fn new(modified_problem: Problem) -> Result<Result<Self, Obstacle>> {
        let order = modified_problem.compute_order()?;
        let windows = BlockWindows::compute(&modified_problem, &order, None).map_err(|obstacle| *obstacle);
        Ok(windows.map(|windows| Self { modified_problem, order, windows }))
    }
}
