//! `plan`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::build::write_size_unit;
use super::{Context, PLAN_IMPROVEMENT_TIMEOUT, Request, Response, check_output, clamp_to_chip};
use crate::analysis::{Forbidden, PlanOptions, PlanProgress, PlanStatus, Plans, plan};
use crate::{Error, Input, OptionName, Problem, Result};

const MAX_ALTERNATIVES: usize = 20;

/// Finds the fewest edits, of the safest classes that suffice, that make a program fit.
#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    /// The stages to fit in; `None` is the chip's.
    pub max_stages: Option<u32>,
    /// The edits that no plan may make.
    pub forbidden: Vec<Forbidden>,
    /// How many other plans to look for, up to 20.
    pub alternatives: usize,
    /// The JSON file for the edited program.
    pub output: Option<PathBuf>,
}

impl Request for PlanRequest {
    type Result = Plans;
    const ACTIVITY: &'static str = "looking for a plan";

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(self.output.as_deref(), &["json"], input_paths)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<Plans>> {
        let Self { max_stages: requested_stages, forbidden, alternatives, output } = self;
        let problem = &Arc::new(Problem::of(&input)?);
        if alternatives > MAX_ALTERNATIVES {
            let cause = format!("a plan can have at most {MAX_ALTERNATIVES} alternatives, not {alternatives}");
            return Err(Error::new(cause));
        }
        let max_stages = clamp_to_chip(requested_stages, problem).or(problem.chip().stages).ok_or_else(|| {
            Error::new(format!("chip {} has no number of stages; give ", problem.chip().name))
                .append(OptionName::MaxStages)
        })?;
        let on_progress = |progress: PlanProgress| context.emit_progress(progress);
        let improvement_timeout = context.time_limit.unwrap_or(PLAN_IMPROVEMENT_TIMEOUT);
        let plan_options =
            PlanOptions { max_stages, forbidden, alternatives, improvement_timeout, progress: Some(&on_progress) };
        let plans = plan(&input, &plan_options, &context.create_options())?;
        match (output, &plans.best) {
            (Some(path), Some(best)) => context.write_file(&path, |out| best.edited.write_json(out))?,
            (Some(path), None) => {
                context.emit_note(format!("there is no edited program to write to {}", path.display()))
            }
            (None, _) => {}
        }
        let has_plan = match plans.status {
            PlanStatus::Optimal | PlanStatus::Feasible => Some(true),
            PlanStatus::Infeasible | PlanStatus::Obstructed => Some(false),
            PlanStatus::Unknown => None,
        };
        Response::for_problem(problem, plans, has_plan, context, move |problem, plans, out| {
            if requested_stages > Some(max_stages) {
                writeln!(out, "the chip has fewer stages than --max-stages")?;
            }
            write_size_unit(problem, out)?;
            writeln!(out, "{plans}")
        })
    }
}
