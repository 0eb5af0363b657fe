//! `graph`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Context, GRACE_PERIOD, OBSTACLES_TIMEOUT, Request, Response, check_output, get_extension};
use crate::model::{Listing, Location, Setting};
use crate::{GraphSummary, Input, Problem, Result};

/// Counts and lists the typed dependencies.
#[derive(Clone, Debug, Default)]
pub struct GraphRequest {
    /// A Graphviz DOT file, or JSON if its extension is `json`.
    pub output: Option<PathBuf>,
    /// Lists the dependencies of every pair, not only those that no chain of others implies.
    pub all: bool,
}

impl Request for GraphRequest {
    type Result = GraphSummary;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        match self.output.as_deref() {
            Some(path) if ["svg", "png", "pdf"].contains(&&*get_extension(path)) => {
                Err(Location::file(path).error("write a .dot file, and draw it with Graphviz"))
            }
            output => check_output(output, &["dot", "gv", "json"], input_paths),
        }
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<GraphSummary>> {
        let listing = if self.all { Listing::All } else { Listing::Essential };
        let mut graph = GraphSummary::new(&input.program, input.control, listing)?;
        let stop = context.stop.extended(GRACE_PERIOD);
        let timeout_error = Location::default().stopped("stopped before all dependencies were listed");
        graph.dependencies.stop = stop.clone();
        if let Some(path) = &self.output {
            let written = context.write_file(path, |out| match &*get_extension(path) {
                "json" => Ok(serde_json::to_writer(out, &graph)?),
                _ => graph.write_dot(&Setting::from(&input).to_string(), out),
            });
            written.map_err(|error| if stop.is_due() { timeout_error.clone() } else { error })?;
        }
        // The graph needs no demands, so it is returned even if they cannot be computed.
        let problem = input.chip.geometry.as_ref().and_then(|_| Problem::of(&input).ok());
        let mut response = Response::new(graph, Some(true), write_counts).with_setting(&input);
        response.serialization_timeout = Some((stop, timeout_error));
        response.with_notes(problem.as_ref().as_slice(), OBSTACLES_TIMEOUT, context)
    }
}

fn write_counts(graph: &GraphSummary, out: &mut dyn Write) -> io::Result<()> {
    let counts = [
        ("blocks", graph.blocks),
        ("flow edges", graph.edges),
        ("pairs on one path", graph.reachable_pairs),
        ("pairs with a dependency", graph.dependent_pairs),
        ("  write-read", graph.write_read_pairs),
        ("  write-write", graph.write_write_pairs),
        ("  read-write", graph.read_write_pairs),
        ("  control", graph.control_pairs),
        ("  explicit", graph.explicit_pairs),
        ("pairs that need a later stage", graph.strict_pairs),
        ("stages for strict pairs alone", graph.strict_chain as usize),
    ];
    counts.iter().try_for_each(|(label, count)| writeln!(out, "{label:<30}{count:>10}"))?;
    match graph.longest_chain {
        Some(stages) => writeln!(out, "{:<30}{stages:>10}", "stages for all dependencies"),
        None => writeln!(out, "the dependencies contradict each other; `stagefit explain` shows how"),
    }
}
