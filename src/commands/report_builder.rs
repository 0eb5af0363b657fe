//! Builds the HTML report of an outcome within a command's time limit.

use std::path::Path;
use std::sync::Arc;

use super::{Context, Event, REPORT_CORE_PERCENT, REPORT_CORE_TIMEOUT, REPORT_STEPS_TIMEOUT, STEPS_PERCENT};
use crate::model::is_standard_stream;
use crate::{Given, Outcome, Problem, Report, Result, RunOptions};

/// The data from which a [`Report`] is built.
#[derive(Clone, Debug)]
pub struct ReportBuilder {
    problem: Arc<Problem>,
    outcome: Arc<Outcome>,
    given: Option<Arc<Given>>,
    max_stages: Option<u32>,
}

impl ReportBuilder {
    pub(super) fn new(
        problem: &Arc<Problem>,
        outcome: &Arc<Outcome>,
        given: Option<Arc<Given>>,
        max_stages: Option<u32>,
    ) -> Self {
        Self { problem: problem.clone(), outcome: outcome.clone(), given, max_stages }
    }

    /// Builds as much of the report as there is time for. Its title is the file name of `program_path`.
    pub fn build(&self, program_path: Option<&Path>, context: &Context) -> Result<Report> {
        context.emit_event(Event::Step("looking for the reason"));
        let mut report =
            Report::of_placements(self.problem.clone(), &self.outcome, self.given.as_deref())?.within(self.max_stages);
        // The directory is left out, because reports are passed on to others.
        let file_name = program_path.filter(|path| !is_standard_stream(path)).and_then(Path::file_name);
        report.title = file_name.unwrap_or_default().to_string_lossy().into();
        if !self.add_details(&mut report, context)? {
            context.emit_note("stopped early: the page lacks the reason for the bound");
        }
        Ok(report)
    }

    /// Adds the dependencies, the steps and the reason. Returns whether there was time for all.
    fn add_details(&self, report: &mut Report, context: &Context) -> Result<bool> {
        let create_steps_options = || context.create_options_for_percent_or(STEPS_PERCENT, REPORT_STEPS_TIMEOUT);
        let create_core_options = || context.create_options_for_percent_or(REPORT_CORE_PERCENT, REPORT_CORE_TIMEOUT);
        let mut run_phase = |phase: Phase, options: RunOptions| -> Result<bool> {
            let (draft, outcome) = (report.clone(), self.outcome.clone());
            let updated = context.run_unless_late(move || phase(draft, &outcome, &options)).transpose()?;
            Ok(updated.map(|updated| *report = updated).is_some())
        };
        Ok(run_phase(|draft, outcome, _| draft.with_dependencies(outcome), context.create_options())?
            && run_phase(Report::with_steps, create_steps_options())?
            && run_phase(Report::with_reason, create_core_options())?)
    }
}

/// Adds one part to a report.
type Phase = fn(Report, &Outcome, &RunOptions) -> Result<Report>;
