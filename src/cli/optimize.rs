//! The flags of `optimize`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::{CompilerArgs, Exit, Session};
use crate::commands::OptimizeRequest;
use crate::toolchain::{CompilerSettings, OptimizeSettings};
use crate::{Objective, Result};

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit optimize instances/split.p4 -o split.patch
  stagefit optimize switch.p4 --target tofino2 --in-place -- -I include -DWITH_INT
  stagefit optimize switch.p4 --objective latency
  stagefit optimize switch.p4 --maximize Ingress.routes

It has no time limit unless --time-limit is given. Ctrl-C ends the compiles, and keeps the best result so far.")]
pub struct OptimizeArgs {
    /// The main file of a P4 program for Tofino
    #[arg(value_name = "FILE.p4")]
    source: PathBuf,
    #[command(flatten)]
    compiler: CompilerArgs,
    /// Write the patch to this file [default: print it]
    #[arg(short, long, value_name = "PATCH")]
    output: Option<PathBuf>,
    /// Apply the patch to the source files, all or none
    #[arg(long)]
    in_place: bool,
    /// What to minimise: stages or latency
    #[arg(long, value_enum, default_value_t, hide_possible_values = true, conflicts_with = "maximize")]
    objective: Objective,
    /// Stop as soon as the program fits this many stages. With --maximize or --objective latency, the stages that a
    /// build may use [default: the chip's]
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// The maximum number of compiles, including that of the unchanged program [default: 16]
    #[arg(long, value_name = "N")]
    max_compiles: Option<NonZeroUsize>,
    /// The maximum number of compiles at a time [default: the number of cores, up to 3]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Find the most entries of this table that compile, instead of the fewest stages
    #[arg(long, value_name = "TABLE")]
    maximize: Option<String>,
    /// Keep every build in a new directory inside this one
    #[arg(long, value_name = "DIRECTORY")]
    keep_builds: Option<PathBuf>,
    /// Your own arguments for the compiler, such as -I and -D
    #[arg(last = true, value_name = "COMPILER ARGUMENTS")]
    compiler_arguments: Vec<String>,
}

impl OptimizeArgs {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Self { source, output, in_place, objective, max_stages, max_compiles, jobs, maximize, keep_builds, .. } =
            self;
        let compiler = CompilerSettings { arguments: self.compiler_arguments, ..self.compiler.to_settings() };
        let settings = OptimizeSettings { compiler, objective, max_stages, max_compiles, jobs, maximize, keep_builds };
        let prints_patch = output.is_none() && !in_place && !session.args.json;
        let request = OptimizeRequest { settings, output, in_place };
        let response = session.execute_request(request, &[&source], || Ok(source.as_path()))?;
        let exit = session.print_response(&response)?;
        if prints_patch {
            session.write_stdout(|out| out.write_all(&response.result.patch))?;
        }
        Ok(exit)
    }
}
