//! `explain`.

use std::sync::Arc;

use serde::Serialize;

use super::{
    BUILD_CORE_TIMEOUT, Context, Event, ReportBuilder, Request, Response, SOLVE_BEFORE_REASON_PERCENT, STEPS_PERCENT,
    STEPS_TIMEOUT, build_problem, clamp_to_chip, write_chip_fit, write_fit, write_next_steps,
};
use crate::analysis::{
    BlockRange, CORE_MINIMIZATION_TIMEOUT, Explanation, Reason, explain_block, explain_steps, format_method,
};
use crate::{Error, Input, Method, Options, Result, Status, explain};

/// Says why a program needs its stages.
#[derive(Clone, Debug, Default)]
pub struct ExplainRequest {
    /// Says instead what limits the earliest and the latest stage of this block.
    pub block: Option<String>,
    /// Says instead why the program does not fit in this many stages.
    pub max_stages: Option<u32>,
}

/// The result of an [`ExplainRequest`].
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum ExplainResult {
    /// The reason for the lower bound, or for not fitting `max_stages`.
    Reason(Box<Explanation>),
    /// The program may fit in `max_stages`, so there is nothing to explain.
    NoReason(Box<Explanation>),
    /// The range of `block`.
    Range {
        status: Status,
        lower_bound: Option<u32>,
        proved_by: Method,
        #[serde(flatten)]
        range: Box<BlockRange>,
    },
}

impl Request for ExplainRequest {
    type Result = ExplainResult;

    fn run(self, input: Input, context: &Context) -> Result<Response<ExplainResult>> {
        let (block, problem) = (self.block.as_deref(), &build_problem(input)?);
        if block.is_some() && self.max_stages.is_some() {
            return Err(Error::new("ask about a block or about a number of stages, not both"));
        }
        block.iter().try_for_each(|block| problem.find_block(block).map(drop))?;
        let max_stages = clamp_to_chip(self.max_stages, problem);
        let options = Options { max_stages, ..context.create_solve_options(SOLVE_BEFORE_REASON_PERCENT) };
        let outcome = Arc::new(context.solve(problem, options)?);
        let default_timeout = if problem.build().is_some() { BUILD_CORE_TIMEOUT } else { CORE_MINIMIZATION_TIMEOUT };
        let timeout = context.time_limit.unwrap_or(default_timeout);
        let (summary, width) = (outcome.summary(), context.width);
        let fits = summary.fits(max_stages);
        context.emit_event(Event::Step("looking for the reason"));
        let result = if max_stages.is_some() && fits != Some(false) {
            ExplainResult::NoReason(Explanation { summary, steps: Vec::new(), reason: None }.into())
        } else if let Some((block, placement)) = block.zip(outcome.placement.as_ref()) {
            let range = explain_block(problem, placement, block, &context.create_options_within(timeout))?.into();
            let (status, lower_bound, proved_by) = (outcome.status, outcome.lower_bound, outcome.proved_by);
            ExplainResult::Range { status, lower_bound, proved_by, range }
        } else {
            let steps =
                explain_steps(problem, &outcome, &context.create_options_for_percent_or(STEPS_PERCENT, STEPS_TIMEOUT))?;
            let explanation = explain(problem, &outcome, max_stages, &context.create_options_within(timeout))?;
            ExplainResult::Reason(Explanation { steps, ..explanation }.into())
        };
        let method = format_method(Some(outcome.proved_by).max(match &result {
            ExplainResult::Reason(explanation) => {
                let step_methods = explanation.steps.iter().map(|step| step.proved_by);
                step_methods.chain(explanation.reason.as_ref().and_then(Reason::get_method)).max()
            }
            ExplainResult::Range { range, .. } => range.earliest.proved_by.max(range.latest.proved_by),
            ExplainResult::NoReason(_) => None,
        }));
        let response =
            Response::for_problem(problem, result, fits, context, move |problem, result, out| match result {
                ExplainResult::NoReason(_) => {
                    writeln!(out, "{summary}{method}").and_then(|()| write_fit(problem, max_stages, summary, out))
                }
                ExplainResult::Range { range, .. } => writeln!(out, "{summary}\n{range}{method}"),
                ExplainResult::Reason(explanation) => {
                    let has_timed_out = matches!(&explanation.reason, Some(Reason::Core(core)) if core.out_of_time);
                    match width {
                        Some(width) => write!(out, "{explanation:width$}"),
                        None => write!(out, "{explanation}"),
                    }?;
                    let advice = if has_timed_out { "; a longer --time-limit gives it more" } else { "" };
                    writeln!(out, "{advice}{method}")?;
                    write_fit(problem, max_stages, summary, out)?;
                    write_chip_fit(problem, summary, out)?;
                    write_next_steps(problem, max_stages, summary, true, out)
                }
            });
        Ok(response?.with_report_builder(ReportBuilder::new(problem, &outcome, None, max_stages)))
    }
}
