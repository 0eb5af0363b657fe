//! `capacity`.

use std::path::{Path, PathBuf};

use super::build::write_size_unit;
use super::{Context, Request, Response, build_problem, check_output, clamp_to_chip, write_chip_fit};
use crate::analysis::{Capacities, capacity};
use crate::{Error, Input, Options, Progress, Result};

/// Finds the maximum number of entries that tables can have.
#[derive(Clone, Debug, Default)]
pub struct CapacityRequest {
    /// Tables that grow together, in proportion. If it is empty, each table grows in turn.
    pub tables: Vec<String>,
    /// The stages to fit in; `None` is the program's optimum.
    pub max_stages: Option<u32>,
    /// The CSV file for the placement of `tables` at their new sizes.
    pub output: Option<PathBuf>,
}

impl Request for CapacityRequest {
    type Result = Capacities;
    const ACTIVITY: &'static str = "sizing tables";

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(self.output.as_deref(), &["csv"], input_paths)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<Capacities>> {
        let (Self { tables, max_stages, output }, problem) = (self, &build_problem(input)?);
        if output.is_some() && tables.is_empty() {
            return Err(Error::new("the output is one placement, so it needs the tables to be named"));
        }
        let on_progress = |progress: Progress| context.emit_progress(progress);
        let options = context.create_options().to_solve_options();
        let options =
            Options { max_stages: clamp_to_chip(max_stages, problem), progress: Some(&on_progress), ..options };
        let tables: Vec<&str> = tables.iter().map(String::as_str).collect();
        let result = capacity(problem, &tables, &options, &|finished, total| context.emit_counts(finished, total))?;
        context.write_placement(output.as_deref(), result.placement.as_ref())?;
        let fits = result.fits();
        Response::for_problem(problem, result, fits, context, move |problem, result, out| {
            if max_stages.is_none() {
                writeln!(out, "{}", result.current)?;
                write_chip_fit(problem, result.current, out)?;
            } else if max_stages != result.stages {
                writeln!(out, "the chip has fewer stages than --max-stages")?;
            }
            write_size_unit(problem, out)?;
            writeln!(out, "{result}{}", if result.stages.is_none() { "; give one with --max-stages" } else { "" })
        })
    }
}
