//! Compiles a `.p4` file, so that it can be read like any other program.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Backend, Compiler, CompilerSettings, Termination, create_workspace};
use crate::model::{Input, Location, Result, Stop};

/// The compiler's output for a `.p4` file. It is deleted on drop.
#[derive(Debug)]
pub struct CompiledSource {
    source_path: PathBuf,
    output_path: PathBuf,
    /// The compiler's messages, if it failed but left a build that can be read.
    pub failure: Option<String>,
    _workspace: TempDir,
}

impl CompiledSource {
    /// Returns the `.p4` file that `program` names: `FILE.p4` itself, or `FILE.p4/PIPE` for one pipe of its build.
    pub fn find_source(program: &Path) -> Option<&Path> {
        let has_extension = |path: &&Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("p4"));
        program.ancestors().take(2).filter(has_extension).find(|path| !path.is_dir())
    }

    /// Runs the compiler that fits the source. A Tofino build that does not fit its chip is no error.
    pub fn compile(source_path: &Path, settings: &CompilerSettings, stop: &Stop) -> Result<Self> {
        let backend = Backend::detect(source_path, settings.command.as_deref(), settings.target)?;
        let compiler = Compiler::new(source_path, backend, settings)?;
        let workspace = create_workspace(&std::env::temp_dir())?;
        let extension = if matches!(backend, Backend::Tofino { .. }) { "tofino" } else { "json" };
        let output_path = workspace.path().join(&compiler.file_name).with_extension(extension);
        let timeout = settings.timeout.unwrap_or(CompilerSettings::DEFAULT_TIMEOUT);
        let result = compiler.compile(&compiler.source_directory, &[], &output_path, timeout, stop)?;
        let failure = (!result.is_success()).then(|| result.describe_failure().to_string());
        let has_exited = matches!(result.termination, Termination::Exited(_));
        let is_readable = || Input::pipes(&output_path).iter().any(|pipe| Input::read(pipe, None).is_ok());
        match failure {
            Some(_) if !has_exited || !is_readable() => Err(result.to_error(source_path)),
            None if !output_path.exists() => Err(Location::file(source_path).error("the compiler wrote no output")),
            _ => Ok(Self { source_path: source_path.into(), output_path, failure, _workspace: workspace }),
        }
    }

    /// Returns the path to read in place of `program`, which names this source or one of its pipes.
    pub fn resolve_path(&self, program: &Path) -> PathBuf {
        let pipe = program.strip_prefix(&self.source_path).into_iter().flat_map(Path::components);
        self.output_path.components().chain(pipe).collect()
    }
}
