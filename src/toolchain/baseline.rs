//! The compile of the unchanged program, and everything that later compiles take from it.

use std::path::Path;
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::build::{PipeBuild, count_stages, read_pipes};
use super::{Compiler, ControlPlane, Patcher, Preprocessed, ProcessResult, SourceTree, Termination};
use crate::model::{Location, Result, Stop, Text};
use crate::readers::source_map::SourceMap;

pub(super) struct Baseline {
    pub process: ProcessResult,
    pub pipes: Vec<PipeBuild>,
    pub control_plane: ControlPlane,
    pub patcher: Patcher,
}

impl Baseline {
    /// Compiles the user's own files, which only the preprocessor can list, and takes a snapshot of them. A failed
    /// compile is no error if its build can be read: that is how a program overflows.
    pub fn compile(compiler: &Compiler, build_directory: &Path, timeout: Duration, stop: &Stop) -> Result<Self> {
        let (location, start_time) = (Location::file(&compiler.source_path), SystemTime::now());
        let process = compiler.compile(&compiler.source_directory, &[], build_directory, timeout, stop)?;
        if !matches!(process.termination, Termination::Exited(_)) {
            return Err(process.to_error(&compiler.source_path));
        }
        let pipes = read_pipes(build_directory).map_err(|error| match process.is_success() {
            true => location.error(format!("the compiler succeeded, but its build cannot be used: {}", error.cause())),
            false => process.to_error(&compiler.source_path),
        })?;
        let preprocessed = match Preprocessed::read(build_directory, &compiler.file_name)? {
            Some(preprocessed) => preprocessed,
            None => {
                let content = std::fs::read(&compiler.source_path).map_err(|cause| location.io_error(cause))?;
                Preprocessed::parse(content, &compiler.file_name)
            }
        };
        if compiler.has_option("--placement") || preprocessed.has_forced_placement() {
            return Err(location.error(
                "with --placement, the compiler would follow a hint even against a dependency; remove that option",
            ));
        }
        let tree = SourceTree::read(&compiler.source_directory, &preprocessed)?;
        let compile_period = start_time..=SystemTime::now();
        let was_modified = |path: &&std::path::PathBuf| {
            path.metadata().and_then(|it| it.modified()).is_ok_and(|time| compile_period.contains(&time))
        };
        if let Some(path) = tree.get_paths().find(was_modified) {
            return Err(Location::file(path).error("was modified during the first compile; run the command again"));
        }
        let symbols_path = build_directory.join("source.json");
        let symbols =
            if symbols_path.exists() { Text::read(&symbols_path)?.parse_json()? } else { SourceMap::default() };
        let blocks = pipes.iter().flat_map(|pipe| &pipe.input.program.blocks);
        let tables = blocks.filter_map(|block| Some(block.compiled.as_ref()?.table.as_str())).unique().collect_vec();
        let patcher = Patcher::new(tree, preprocessed, &symbols, &tables);
        Ok(Self { process, control_plane: ControlPlane::read(build_directory)?, pipes, patcher })
    }

    pub fn count_stages(&self) -> Option<u32> {
        count_stages(&self.pipes)
    }

    pub fn get_chip_stages(&self) -> u32 {
        self.pipes.iter().filter_map(|pipe| pipe.input.chip.stages).min().unwrap_or(u32::MAX)
    }
}
