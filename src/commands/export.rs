//! `export`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Context, Request, Response, build_problem, check_outputs};
use crate::milp::{ModelFormat, ModelSize};
use crate::solver::{ExportOptions, Formulated};
use crate::{Export, Input, Objective, Obstacle, Result, Status, Stop};

/// Writes the integer program.
#[derive(Clone, Debug)]
pub struct ExportRequest {
    /// The file to write. Its extension selects the format.
    pub output: PathBuf,
    /// As [`ExportOptions::objective`].
    pub objective: Objective,
    /// As [`ExportOptions::stages`].
    pub stages: Option<u32>,
    /// As [`ExportOptions::plain`].
    pub plain: bool,
}

/// The result of an [`ExportRequest`].
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum ExportResult {
    /// The model allows at most `stages`.
    Written { output: String, stages: u32, columns: usize, rows: usize },
    /// No placement exists, so nothing was written.
    Infeasible { status: Status, obstacle: Obstacle },
    /// Time ran out first, and no file was left.
    Stopped { status: Status },
}

impl Request for ExportRequest {
    type Result = ExportResult;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        ModelFormat::of(&self.output)?;
        check_outputs([&self.output], input_paths)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<ExportResult>> {
        let (Self { output, objective, stages, plain }, problem, stop) = (self, &build_problem(input)?, &context.stop);
        let format = ModelFormat::of(&output)?;
        let (result, success) =
            match Export::new(problem, &ExportOptions { objective, stages, plain, stop: stop.clone() })? {
                Formulated::Infeasible(obstacle) => {
                    (ExportResult::Infeasible { status: Status::Infeasible, obstacle }, Some(false))
                }
                Formulated::Model(model) => {
                    let mut size = None;
                    let written = context.write_file(&output, |out| {
                        let mut out = BufWriter::with_capacity(1 << 18, StoppableWriter { out, stop });
                        let model_size = model.write(format, &mut out)?;
                        out.flush().map(|()| size = Some(model_size))
                    });
                    match written.map(|()| size) {
                        Ok(Some(ModelSize { columns, rows })) => {
                            let (output, stages) = (output.display().to_string(), model.horizon());
                            (ExportResult::Written { output, stages, columns, rows }, Some(true))
                        }
                        Err(error) if !stop.is_due() => return Err(error),
                        _ => (ExportResult::Stopped { status: Status::Unknown }, None),
                    }
                }
            };
        Response::for_problem(problem, result, success, context, |_, result, out| match result {
            ExportResult::Written { output, stages, columns, rows } => {
                writeln!(out, "wrote {output}: {columns} variables and {rows} constraints, for at most {stages} stages")
            }
            ExportResult::Stopped { .. } => writeln!(out, "stopped before the model was written"),
            ExportResult::Infeasible { obstacle, .. } => {
                writeln!(out, "wrote nothing: no placement exists (proven)\n{obstacle}")
            }
        })
    }
}

/// A writer that fails once `stop` is due, so that a long write ends early and leaves no temporary file.
struct StoppableWriter<'a> {
    out: &'a mut dyn Write,
    stop: &'a Stop,
}

impl Write for StoppableWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stop.check().and_then(|()| self.out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
