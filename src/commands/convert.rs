//! `convert`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Context, OBSTACLES_TIMEOUT, Request, Response, check_output};
use crate::{Input, Problem, Result};

/// Writes any input as a program JSON.
#[derive(Clone, Debug)]
pub struct ConvertRequest {
    /// The file to write.
    pub output: PathBuf,
}

/// The result of a [`ConvertRequest`].
#[derive(Clone, Debug, Serialize)]
pub struct ConvertResult {
    blocks: usize,
    output: String,
}

impl Request for ConvertRequest {
    type Result = ConvertResult;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(Some(&self.output), &["json"], input_paths)
    }

    fn run(self, input: Input, context: &Context) -> Result<Response<ConvertResult>> {
        // This validates the program, so that the file can be read back.
        let problem = Problem::of(&input)?;
        context.write_file(&self.output, |out| input.write_json(out))?;
        let result = ConvertResult { blocks: input.program.blocks.len(), output: self.output.display().to_string() };
        let response = Response::new(result, Some(true), |ConvertResult { blocks, output }, out| {
            writeln!(out, "wrote {blocks} blocks to {output}")
        });
        response.with_setting(&problem).with_notes(&[&problem], OBSTACLES_TIMEOUT, context)
    }
}
