//! The flags that name a P4 compiler, and `.p4` files as the program of any command.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgMatches, FromArgMatches};
use itertools::Itertools;

use super::{ProgressLine, Session, parse_seconds};
use crate::commands::Context;
use crate::toolchain::{CompiledSource, CompilerSettings, Target};
use crate::{Error, Input, Result};

/// The arguments that can name a `.p4` file. The second path of `bound` is a program if there are several.
const PROGRAM_ARGUMENTS: [&str; 5] = ["program", "old_program", "new_program", "more", "placement"];

#[derive(Clone, clap::Args)]
pub struct CompilerArgs {
    /// The compiler for a .p4 file, with any arguments, such as "bf-p4c -DWITH_INT". No shell runs it [default: bf-p4c
    /// or p4c-bm2-ss, by the architecture]
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<String>,
    /// The chip to compile a .p4 file for [default: by the architecture]
    #[arg(long, ignore_case = true)]
    target: Option<Target>,
    /// Kill a compile after this long [default: 7200; for the later compiles of optimize, 20 times the first]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    compile_timeout: Option<Duration>,
}

impl CompilerArgs {
    pub fn to_settings(&self) -> CompilerSettings {
        let Self { compiler: command, target, compile_timeout: timeout } = self.clone();
        CompilerSettings { command, target, timeout, arguments: Vec::new() }
    }
}

impl Session {
    /// Returns a session for running a compiler. It has a time limit only if the user gave one. It catches signals,
    /// because the compiler is in another process group and would outlive this process.
    pub fn for_compiler(&self) -> Self {
        let session = self.without_time_limit();
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGHUP, session.context.stop.switch())
            .expect("SIGHUP can be caught");
        session.with_time_limit(self.args.time_limit.unwrap_or(Duration::MAX))
    }

    /// Compiles each `.p4` file that the command line names, and returns a session that reads the results
    /// instead. The default time limit starts after the compiles. `None` if there is no such file.
    pub fn compile_sources(&self, matches: &ArgMatches) -> Option<Self> {
        let (_, command) = matches.subcommand()?;
        let get_paths = |id| command.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
        let programs = PROGRAM_ARGUMENTS.into_iter().flat_map(get_paths);
        let source_paths = programs.filter_map(|path| CompiledSource::find_source(path)).unique().collect_vec();
        if source_paths.is_empty() {
            return None;
        }
        let settings = CompilerArgs::from_arg_matches(command).ok()?.to_settings();
        let (compiler_session, progress) = (self.for_compiler(), ProgressLine::new(self, "compiling"));
        let compile = |path: &Path| {
            let compiled = CompiledSource::compile(path, &settings, &compiler_session.context.stop);
            if let Ok(CompiledSource { failure: Some(failure), .. }) = &compiled {
                progress.suspend(|| self.print_message(format!("{}: {failure}", path.display())));
            }
            (path.to_owned(), compiled)
        };
        let compiled_sources = source_paths.into_iter().map(compile).collect();
        let mut session = compiler_session.with_time_limit(self.args.time_limit.unwrap_or(Context::DEFAULT_TIME_LIMIT));
        session.compiled_sources = std::sync::Arc::new(compiled_sources);
        Some(session)
    }

    /// Returns the path to read for `program`, or the error of its compile. That is reported only now, so that the
    /// other programs of a batch still get their rows.
    pub fn resolve_program(&self, program: &Path) -> Result<PathBuf> {
        match CompiledSource::find_source(program).and_then(|source_path| self.compiled_sources.get(source_path)) {
            Some(compiled) => Ok(compiled.as_ref().map_err(Error::clone)?.resolve_path(program)),
            None => Ok(program.into()),
        }
    }

    /// As [`Input::pipes`]. A pipe of a `.p4` file is named `FILE.p4/PIPE`.
    pub fn find_pipes(&self, program: &Path) -> Vec<PathBuf> {
        let Ok(build) = self.resolve_program(program) else { return Vec::new() };
        Input::pipes(&build).iter().map(|pipe| program.join(pipe.strip_prefix(&build).unwrap_or(pipe))).collect()
    }
}
