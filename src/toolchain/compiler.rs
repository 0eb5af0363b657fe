//! The command line of a P4 compiler.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::{Backend, ProcessResult, Target, run_process};
use crate::model::{Error, Location, OptionName, Result, Stop};

/// Options whose value is an output path. Side-by-side compiles would overwrite the user's files through them.
const OUTPUT_OPTIONS: [&str; 7] = [
    "-o",
    "--output",
    "--bf-rt-schema",
    "--p4runtime-file",
    "--p4runtime-files",
    "--p4runtime-entries-file",
    "--p4runtime-entries-files",
];

/// Options that end a compile before the assembler has run.
const PARTIAL_COMPILE_OPTIONS: [&str; 5] = ["-E", "-S", "-s", "-###", "--ir-to-json"];

/// How to run the user's P4 compiler.
#[derive(Clone, Debug, Default)]
pub struct CompilerSettings {
    /// A program, or a program and its first arguments with the quoting of a POSIX shell. No shell runs it.
    /// The default is `bf-p4c` or `p4c-bm2-ss`, by the architecture that the source includes.
    pub command: Option<String>,
    /// The default is Tofino 2 for a source that includes only `t2na.p4`, else Tofino 1.
    pub target: Option<Target>,
    /// Further arguments, such as `-I` and `-D`. Paths are relative to the current directory.
    pub arguments: Vec<String>,
    /// Timeout of each compile. The default is [`Self::DEFAULT_TIMEOUT`].
    pub timeout: Option<Duration>,
}

impl CompilerSettings {
    /// Timeout of a compile whose duration cannot be estimated.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_hours(2);
}

/// A compiler bound to one main file. It runs in that file's directory, and every include directory is relative to
/// it, so the same command line compiles the user's tree and a copy of it.
#[derive(Debug)]
pub(super) struct Compiler {
    /// The main file, as the user named it.
    pub source_path: PathBuf,
    /// Canonical directory of the main file.
    pub source_directory: PathBuf,
    pub file_name: String,
    /// The user's arguments.
    pub arguments: Vec<String>,
    /// The user's options that name output files, which are not passed on.
    pub dropped_options: Vec<String>,
    program: PathBuf,
    backend: Backend,
}

impl Compiler {
    pub fn new(source_path: &Path, backend: Backend, settings: &CompilerSettings) -> Result<Self> {
        let location = Location::file(source_path);
        let unreadable = |cause| location.io_error(format!("cannot be read: {cause}"));
        let absolute_path = std::path::absolute(source_path).map_err(unreadable)?;
        let source_directory = absolute_path.parent().unwrap_or(&absolute_path).canonicalize().map_err(unreadable)?;
        let file_name = source_path.file_name().and_then(|name| name.to_str());
        let file_name = file_name.filter(|name| is_single_word(name) && !name.starts_with('-')).ok_or_else(|| {
            location.error("the compiler cannot take a file name with white space, quotes or a leading -; rename it")
        })?;
        let mut words = split_command(settings.command.as_deref().unwrap_or(backend.get_default_command()))?;
        let program = PathBuf::from(words.remove(0));
        let has_directory = program.components().count() > 1;
        let program = if has_directory { std::path::absolute(&program).map_err(Error::io)? } else { program };
        // A script that the command names must still be found from the compiler's working directory.
        for word in words.iter_mut().filter(|word| Path::new(word).is_file()) {
            *word = std::path::absolute(&word).map_err(Error::io)?.to_string_lossy().into_owned();
        }
        let (arguments, dropped_options) = drop_output_options(&settings.arguments)?;
        let arguments = rebase_include_directories([words, arguments].concat(), &source_directory);
        let (source_path, file_name) = (source_path.into(), file_name.into());
        Ok(Self { source_path, source_directory, file_name, arguments, dropped_options, program, backend })
    }

    /// Whether one of the user's arguments is `option`, possibly with a value or behind `-Xp4c`.
    pub fn has_option(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument.split(['=', ' ']).any(|word| word == option))
    }

    /// Compiles the main file in `working_directory` to `output_path`, which must not exist yet. `options` follow
    /// the user's arguments, and so override them. The compiler's messages go to a file beside `output_path`.
    pub fn compile(
        &self,
        working_directory: &Path,
        options: &[String],
        output_path: &Path,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<ProcessResult> {
        let mut command = Command::new(&self.program);
        let backend_options = self.backend.get_options(|option| self.has_option(option));
        command.current_dir(working_directory).args(&self.arguments).args(backend_options).args(options);
        command.arg("-o").arg(output_path).arg(&self.file_name);
        run_process(command, &output_path.with_extension("log"), timeout, stop).map_err(|cause| {
            let program = self.program.display();
            let (location, help) = (Location::file(&self.source_path), self.backend.get_installation_help());
            if cause.kind() != ErrorKind::NotFound {
                return location.io_error(format!("the compiler `{program}` cannot be run: {cause}"));
            }
            let cause =
                format!("is P4 source, and its compiler `{program}` was not found. {help}, or name yours with ");
            location.io_error(cause).append(OptionName::Compiler)
        })
    }
}

/// Creates a directory for builds in `parent_directory`.
pub(super) fn create_workspace(parent_directory: &Path) -> Result<TempDir> {
    let location = Location::file(parent_directory);
    let workspace = tempfile::Builder::new().prefix("stagefit-").tempdir_in(parent_directory);
    let workspace = workspace.map_err(|cause| location.io_error(format!("cannot hold the builds: {cause}")))?;
    match workspace.path().to_str().is_some_and(is_single_word) {
        true => Ok(workspace),
        false => Err(location.error("cannot hold the builds: the compiler splits a path at white space and quotes")),
    }
}

/// The driver of `bf-p4c` joins its arguments, and splits them again like a shell.
fn is_single_word(path: &str) -> bool {
    !path.contains(|character: char| character.is_whitespace() || "\"'\\".contains(character))
}

/// Returns at least one word. The path of an existing file is one word, whatever it contains.
fn split_command(command: &str) -> Result<Vec<String>> {
    let words = if Path::new(command).is_file() { Some(vec![command.into()]) } else { shlex::split(command) };
    words.filter(|words| !words.is_empty()).ok_or_else(|| {
        let cause = format!(" {command:?}: expected a program and its arguments, with balanced quotes");
        Error::for_option(OptionName::Compiler, cause)
    })
}

/// Returns the arguments to pass on, and the names of the dropped options.
fn drop_output_options(arguments: &[String]) -> Result<(Vec<String>, Vec<String>)> {
    let (mut kept_arguments, mut dropped_options, mut arguments) = (Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = arguments.next() {
        let option = argument.split('=').next().unwrap_or_default();
        if PARTIAL_COMPILE_OPTIONS.contains(&option) {
            return Err(Error::new(format!("the compiler argument {option} skips the assembler; remove it")));
        } else if OUTPUT_OPTIONS.contains(&option) {
            dropped_options.push(option.into());
            if option == argument {
                arguments.next();
            }
        } else {
            kept_arguments.push(argument.clone());
        }
    }
    Ok((kept_arguments, dropped_options))
}

/// Rewrites each `-I` directory that exists as a path relative to `base_directory`.
fn rebase_include_directories(mut arguments: Vec<String>, base_directory: &Path) -> Vec<String> {
    let rebase = |directory: &str| {
        let relative_path = pathdiff::diff_paths(Path::new(directory).canonicalize().ok()?, base_directory)?;
        Some(Path::new(".").join(relative_path).components().as_path().to_str()?.to_owned())
    };
    let mut follows_flag = false;
    for argument in &mut arguments {
        let rebased = match argument.strip_prefix("-I") {
            _ if follows_flag => rebase(argument),
            Some(directory) => rebase(directory).map(|directory| format!("-I{directory}")),
            None => None,
        };
        follows_flag = argument == "-I";
        if let Some(rebased) = rebased {
            *argument = rebased;
        }
    }
    arguments
}
