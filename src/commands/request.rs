//! The interface of every command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{Context, Response};
use crate::{Input, Problem, Result, Text};

/// A command with its arguments. Call [`claim_outputs`](Self::claim_outputs), then read the input `I`, then
/// [`run`](Self::run): a bad output path then fails before any work.
pub trait Request<I = Input> {
    /// The command's own part of the JSON.
    type Result: Serialize;

    /// A label for a progress indicator, such as "looking for a plan".
    const ACTIVITY: &'static str = "";

    /// Fails if an output cannot be written, has the extension of another format, or would replace another output or
    /// one of `input_paths`. Returns whether an output is stdout.
    fn claim_outputs(&mut self, _input_paths: &[&Path]) -> Result<bool> {
        Ok(false)
    }

    /// Runs the command and writes its outputs.
    fn run(self, input: I, context: &Context) -> Result<Response<Self::Result>>;
}

/// Consumes `input`, so that its memory is free during the solve.
pub(super) fn build_problem(input: Input) -> Result<Arc<Problem>> {
    Problem::of(&input).map(Arc::new)
}

/// A placement that a command reads.
#[derive(Clone, Debug)]
pub enum PlacementSource {
    /// A file, or `-` for stdin.
    Path(PathBuf),
    /// The contents of such a file.
    Text(Text),
}

impl PlacementSource {
    pub(super) fn read_text(self) -> Result<Text> {
        match self {
            Self::Path(path) => Text::read(&path),
            Self::Text(text) => Ok(text),
        }
    }

    pub(super) fn get_path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

/// Returns `input_paths` and the path of each of `placements` that is a file.
pub(super) fn list_inputs<'a>(input_paths: &[&'a Path], placements: &[&'a Option<PlacementSource>]) -> Vec<&'a Path> {
    let placement_paths = placements.iter().copied().flatten().filter_map(PlacementSource::get_path);
    input_paths.iter().copied().chain(placement_paths).collect()
}
