//! `report`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{
    Context, Event, PlacementSource, REPORT_PLAN_PERCENT, REPORT_PLAN_TIMEOUT, ReportBuilder, Request, Response,
    SOLVE_BEFORE_REASON_PERCENT, check_output, clamp_to_chip, get_extension, list_inputs, move_near_compiler,
    read_given_placement, write_fit, write_next_steps,
};
use crate::analysis::{PlanOptions, Plans, format_method, plan};
use crate::model::Setting;
use crate::{ErrorKind, Input, Options, Problem, Report, Result};

/// Writes one HTML page that shows the placement, its loads and the reason for its length.
#[derive(Clone, Debug, Default)]
pub struct ReportRequest {
    /// Another tool's placement, to show with its violations and its gap; for a Tofino build, by default the compiler's.
    pub placement: Option<PlacementSource>,
    /// The HTML file to write, or with the extension `.svg` a picture of the stages.
    pub output: Option<PathBuf>,
    /// The stages to fit in. If the program does not, the reason is for this number.
    pub max_stages: Option<u32>,
    /// The path whose file name is the page's title.
    pub program_path: Option<PathBuf>,
}

impl Request for ReportRequest {
    type Result = Report;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(self.output.as_deref(), &["html", "svg"], &list_inputs(input_paths, &[&self.placement]))
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<Report>> {
        let (Self { placement, mut output, max_stages, program_path }, problem) =
            (self, Arc::new(Problem::of(&input)?));
        let max_stages = clamp_to_chip(max_stages, &problem);
        // Only a plan needs the input, so its memory is freed if no plan can be needed.
        let plan_request = max_stages.or(problem.chip().stages).zip(problem.obstacles().is_empty().then_some(input));
        let origin = if placement.is_some() { "given" } else { "compiler's" };
        let given = read_given_placement(&problem, placement)?;
        let is_invalid = given.as_ref().is_some_and(|given| !given.verdict.valid);
        let has_fault = given.as_ref().is_some_and(|given| given.as_start().is_err());
        let start = given.as_ref().and_then(|given| given.as_start().ok());
        let options = Options { start, ..context.create_solve_options(SOLVE_BEFORE_REASON_PERCENT) };
        let mut outcome = context.solve(&problem, options)?;
        move_near_compiler(&problem, &mut outcome, context)?;
        let summary = outcome.summary();
        let fits = summary.fits(max_stages.or(problem.chip().stages));
        let is_svg = output.as_deref().is_some_and(|path| get_extension(path) == "svg");
        let plan_request = plan_request.filter(|_| fits == Some(false) && !is_svg);
        let plan =
            plan_request.map(|(stage_limit, input)| find_plan(input, stage_limit, context)).transpose()?.flatten();
        let builder = ReportBuilder::new(&problem, &outcome.into(), given.map(Into::into), max_stages);
        let mut report = builder.build(program_path.as_deref(), context)?;
        report.plan = plan;
        if let Some(path) = output.take_if(|_| is_svg && !report.has_placement()) {
            context.emit_note(format!("there is no placement to draw in {}", path.display()));
        }
        let write = if is_svg { Report::write_svg } else { Report::write_html };
        output.iter().try_for_each(|path| context.write_file(path, |out| write(&report, out)))?;

        // The report's JSON has its own keys for the setting and the notes.
        Ok(Response::new(report, if is_invalid { Some(false) } else { fits }, move |report, out| {
            writeln!(out, "{}\n{summary}{}", Setting::from(&*problem), format_method(Some(summary.proved_by)))?;
            report.obstacles.iter().try_for_each(|obstacles| writeln!(out, "{obstacles}"))?;
            if is_invalid {
                writeln!(
                    out,
                    "the {origin} placement is {}",
                    if has_fault { "invalid" } else { "longer than the chip" }
                )?;
            }
            if fits == Some(false) && max_stages.is_none() {
                writeln!(out, "the program does not fit the chip")?;
            }
            write_fit(&problem, max_stages, summary, out)?;
            write_next_steps(&problem, max_stages, summary, true, out)?;
            output.iter().try_for_each(|path| writeln!(out, "wrote {}", path.display()))
        }))
    }
}

/// Looks for the edits that make `input` fit in `max_stages`. Returns `None` on timeout or on an error, since
/// the page is useful without a plan.
fn find_plan(input: Input, max_stages: u32, context: &Context) -> Result<Option<Plans>> {
    context.emit_event(Event::Step("looking for a plan"));
    let options = context.create_options_for_percent_or(REPORT_PLAN_PERCENT, REPORT_PLAN_TIMEOUT);
    // The other half of the time is for the first plan, and for solving the edited program.
    let request = PlanOptions { improvement_timeout: options.stop.remaining() / 2, ..PlanOptions::new(max_stages) };
    match context.run_unless_late(move || plan(&input, &request, &options)).transpose() {
        Err(error) if error.kind() == ErrorKind::TooLarge => Ok(None),
        Err(error) => {
            context.emit_note(format!("the page has no plan: {error}"));
            Ok(None)
        }
        result => result,
    }
}
