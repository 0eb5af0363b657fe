//! `diff`.

use std::time::Duration;

use serde::Serialize;

use super::build::check_compiled_stages;
use super::{Context, DIFF_SOLVE_PERCENTS, Event, Request, Response, build_problem};
use crate::analysis::{Diff, diff, format_method};
use crate::report::DiffComment;
use crate::{Input, Result, SolveSummary, Status, solve};

/// Compares the old and the new version of a program, and names what changed the optimum.
#[derive(Clone, Debug, Default)]
pub struct DiffRequest {
    /// Makes the command succeed only if [`Diff::regression`] is false.
    pub fail_on_regression: bool,
    /// Adds a comment for a pull request to the result.
    pub markdown: bool,
}

/// The result of a [`DiffRequest`].
#[derive(Clone, Debug, Serialize)]
pub struct DiffResult {
    #[serde(flatten)]
    comparison: Comparison,
    /// The comment for a pull request, if it was requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Comparison {
    /// Both versions have a result.
    Compared(Box<Diff>),
    /// Time ran out before the new version had one.
    Stopped { status: Status, old: SolveSummary },
}

impl Request<[Input; 2]> for DiffRequest {
    type Result = DiffResult;

    fn run(self, [old, new]: [Input; 2], context: &Context) -> Result<Response<DiffResult>> {
        let (old, new) = (build_problem(old)?, build_problem(new)?);
        if self.fail_on_regression && old.build().is_some() && new.build().is_some() {
            [&old, &new].into_iter().try_for_each(|version| check_compiled_stages(version))?;
        }
        let [old_percent, new_percent] = DIFF_SOLVE_PERCENTS;
        let old_outcome = context.solve(&old, context.create_solve_options(old_percent))?;
        context.emit_event(Event::Step("solving the new program"));
        let (options, shared_new) = (context.create_solve_options(new_percent), new.clone());
        let Some(new_outcome) = context.run_unless_late(move || solve(&shared_new, &options)).transpose()? else {
            let comparison = Comparison::Stopped { status: Status::Unknown, old: old_outcome.summary() };
            let result = DiffResult { comparison, markdown: self.markdown.then(|| DiffComment::TIMED_OUT.into()) };
            return Response::for_problem(&old, result, None, context, |_, result, out| result.write(out));
        };
        context.emit_event(Event::Step("looking for the cause"));
        let diff = diff((&old, &old_outcome), (&new, &new_outcome), &context.create_options())?;
        let is_proven = |summary: SolveSummary| matches!(summary.status, Status::Optimal | Status::Infeasible);
        let success = if !new.obstacles().is_empty() {
            Some(false)
        } else if self.fail_on_regression {
            diff.regression.map(|is_regression| !is_regression)
        } else {
            (diff.needs_more.is_some() || (is_proven(diff.old) && is_proven(diff.new))).then_some(true)
        };
        let markdown = self.markdown.then(|| DiffComment { diff: &diff, old: &old, new: &new }.to_string());
        let result = DiffResult { comparison: Comparison::Compared(diff.into()), markdown };
        let response = Response::new(result, success, DiffResult::write);
        response.with_setting(&*new).with_notes(&[&new, &old], Duration::MAX, context)
    }
}

impl DiffResult {
    fn write(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        match &self.comparison {
            Comparison::Compared(diff) => {
                let method = Some(diff.old.proved_by.max(diff.new.proved_by)).max(diff.causes_proved_by);
                writeln!(out, "{diff}{}", format_method(method))
            }
            Comparison::Stopped { old, .. } => {
                writeln!(out, "old: {old}\ntime ran out before the new program had any result")
            }
        }
    }
}
