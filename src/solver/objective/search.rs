//! The incumbent and the lower bound of an objective, and the HiGHS run that closes the gap between them.

use std::time::Instant;

use super::{ObjectiveOutcome, ObjectiveSummary};
use crate::checker::objective::{Evaluation, evaluate};
use crate::checker::placement::verify;
use crate::milp::Model;
use crate::milp::highs::{HighsRun, Settings, Style};
use crate::model::{Error, Objective, Order, Placement, Problem, Result};
use crate::solver::formulation::{CostModel, Labels, count_binaries};
use crate::solver::tuning::{MAX_MOVES_BINARIES, MAX_OBJECTIVE_NONZEROS};
use crate::solver::{Engine, Instance, Method, Options, Outcome, RunOptions, Schedule, Stage, Status};

pub(super) struct ObjectiveSearch<'a> {
    pub problem: &'a Problem,
    pub order: &'a Order,
    pub instance: &'a Instance,
    pub options: RunOptions,
    pub max_stages: u32,
    objective: Objective,
    best: Placement,
    evaluation: Evaluation,
    lower_bound: u64,
    proved_by: Method,
    started: Instant,
}

impl<'a> ObjectiveSearch<'a> {
    /// `first` must be valid and within `max_stages`.
    pub fn new(
        problem: &'a Problem,
        objective: Objective,
        (order, instance): (&'a Order, &'a Instance),
        options: &Options,
        max_stages: u32,
        first: Placement,
    ) -> Result<Self> {
        let mut search = Self {
            problem,
            order,
            instance,
            options: options.to_run_options(),
            max_stages,
            objective,
            evaluation: evaluate(problem, &first, objective)?,
            best: first,
            lower_bound: 0,
            proved_by: Method::Chains,
            started: Instant::now(),
        };
        let mut starts = options.start.cloned().into_iter().chain(problem.compiler_placement());
        starts.try_for_each(|start| search.offer_placement(start.reorder(problem.blocks())))?;
        Ok(search)
    }

    pub fn get_value(&self) -> u64 {
        self.evaluation.value
    }

    pub fn get_placement(&self) -> &Placement {
        &self.best
    }

    /// Whether the incumbent is proven optimal, or the time is up.
    pub fn is_finished(&self) -> bool {
        self.get_value() <= self.lower_bound || self.options.stop.is_due()
    }

    pub fn raise_bound(&mut self, bound: i64, method: Method) {
        if bound > self.lower_bound as i64 {
            (self.lower_bound, self.proved_by) = (bound as u64, method);
        }
    }

    /// Makes `placement` the incumbent if it is valid, and has a lower value or the same value in fewer stages.
    pub fn offer_placement(&mut self, placement: Placement) -> Result<()> {
        if placement.stage_count() <= self.max_stages && verify(self.problem, &placement).valid {
            let evaluation = evaluate(self.problem, &placement, self.objective)?;
            if (evaluation.value, placement.stage_count()) < (self.get_value(), self.best.stage_count()) {
                (self.best, self.evaluation) = (placement, evaluation);
            }
        }
        Ok(())
    }

    /// As [`Self::offer_placement`], for a placement that must be valid and have a lower value.
    pub fn improve_placement(&mut self, placement: Placement) -> Result<()> {
        let (objective, old_value) = (self.objective, self.get_value());
        self.offer_placement(placement)?;
        if self.get_value() == old_value {
            return Err(Error::internal(format!(
                "the search returned no valid placement with a {objective} below {old_value}"
            )));
        }
        Ok(())
    }

    /// Solves `cost_model` from the incumbent, unless it is too large. `min_stages` is a lower bound.
    pub fn run_highs(&mut self, cost_model: &CostModel, min_stages: u32) -> Result<()> {
        let Self { problem, order, instance, .. } = *self;
        let is_too_large = count_binaries(instance, self.max_stages as Stage) > MAX_MOVES_BINARIES;
        if self.is_finished() || self.options.engine == Engine::Search || is_too_large {
            return Ok(());
        }
        let (labels, range) = (Labels::new(problem, order), self.lower_bound as i64..=self.get_value() as i64);
        let built = Model::build_within(MAX_OBJECTIVE_NONZEROS, &self.options.stop, |model| {
            cost_model.build(model, (instance, &labels), min_stages as Stage, range.clone(), true)
        });
        let Ok((model, layout)) = built else { return Ok(()) };
        let start = layout.encode_schedule(instance, &Schedule::from_placement(problem, order, instance, &self.best));
        let settings =
            Settings { start, known_bound: *range.start(), max_lp_iterations: None, style: Style::Branching };
        let result = HighsRun::start(model, settings, &self.options.stop).wait();
        if let Some(values) = result.values {
            self.offer_placement(layout.decode_schedule(instance, &values).to_placement(problem, order, instance))?;
        }
        // A bound above a known placement is a fault of HiGHS.
        if let Some(bound) = result.bound.filter(|&bound| bound <= self.get_value() as i64) {
            self.raise_bound(bound, Method::Highs);
        }
        Ok(())
    }

    /// `outcome` is that of the stage count, and receives the incumbent.
    pub fn finish(self, mut outcome: Outcome) -> Result<ObjectiveOutcome> {
        let Self { objective: name, evaluation: Evaluation { value, pipelines }, lower_bound, proved_by, .. } = self;
        if lower_bound > value {
            return Err(Error::internal(format!(
                "a placement has the {name} {value}, below the bound of {lower_bound}"
            )));
        }
        outcome.replace_placement(self.problem, self.best)?;
        outcome.statistics.seconds += self.started.elapsed().as_secs_f64();
        let status = if lower_bound == value { Status::Optimal } else { Status::Feasible };
        if status != Status::Optimal && !self.options.stop.is_due() {
            outcome.gave_up = Some(match self.options.engine {
                Engine::Search => format!("a proof of this {name} needs HiGHS, which the engine search excludes"),
                _ => format!("the model of the {name} is too large for HiGHS, or HiGHS failed on it"),
            });
        }
        let (value, lower_bound) = (Some(value), Some(lower_bound));
        Ok(ObjectiveOutcome {
            outcome,
            objective: ObjectiveSummary { name, status, value, lower_bound, proved_by, pipelines },
        })
    }
}
