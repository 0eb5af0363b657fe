//! The `stagefit` command: flags, progress, signals, output and exit codes.

mod batch;
mod chip;
mod compile;
mod crossbar;
mod diff;
mod optimize;
mod pipes;
mod problem;
mod progress;
mod request;
mod session;
mod solve;
mod subcommands;
mod terminal;
mod watchdog;

use std::ffi::OsString;
use std::io::Write;

use crate::model::io::Printable;
use crate::{Error, ErrorKind};
use batch::{Batch, expand_pipes, get_item_path};
use clap::{CommandFactory, FromArgMatches, Parser};
use compile::CompilerArgs;
use itertools::Itertools;
use problem::{ProgramArgs, SettingArgs};
use progress::ProgressLine;
use session::{Exit, Session, SessionArgs, error_to_json, parse_seconds};
use subcommands::Command;

const AFTER_HELP: &str = "\
Examples:
  stagefit solve instances/router -o placement.csv
  stagefit solve switch.json --max-stages 12
  stagefit verify instances/router placement.csv
  stagefit explain switch.json
  stagefit bound switch.tofino
  stagefit optimize switch.p4 -o switch.patch
  stagefit plan switch.json --max-stages 12

Exit codes:
  0    done: a placement was found, or the given placement or certificate is valid
  1    nothing fits, which is proven, or the given placement or certificate is invalid
  2    bad input or usage, or a failure of the tool
  3    undecided when time ran out
  130  interrupted; the best placement so far was still written";

/// Places the blocks of a P4 program in the fewest pipeline stages, proves that fewer cannot work, and says why
#[derive(Parser)]
#[command(name = "stagefit", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    session: SessionArgs,
}

/// Runs a command line, which begins with the program's name, and returns its exit code.
///
/// It must be the last thing that a process does: it prints, takes over signals, leaves threads running, and may exit.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let parsed = Cli::command()
        .try_get_matches_from(&arguments)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = parsed.unwrap_or_else(|usage| {
        if usage.use_stderr() && arguments.iter().take_while(|&it| it != "--").any(|it| it == "--json") {
            let text = usage.to_string();
            let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            print_error(&Error::new(cause.split_whitespace().join(" ")));
        }
        usage.exit()
    });
    let session = Session::new(&cli.session);
    let session = match cli.command {
        Command::Optimize(_) => session.for_compiler(),
        _ => session.compile_sources(&matches).unwrap_or(session),
    };
    let exit = pipes::run_for_each_pipe(cli.command, &matches, &session).unwrap_or_else(|error| {
        session.watchdog.enter_phase(watchdog::Phase::Streaming);
        session.print_message(&error);
        if error.kind() == ErrorKind::Stopped {
            let _ = session.print_result(&serde_json::json!({"status": "unknown"}), |_| Ok(()));
            return Exit::Undecided;
        }
        if session.args.json {
            print_error(&error);
        }
        Exit::Failure
    });
    (if session.context.stop.is_cancelled() && exit != Exit::Failure { Exit::Interrupted } else { exit }) as u8
}

fn print_error(error: &Error) {
    // If stdout is what failed, the message on stderr has to do.
    let _ = writeln!(Printable::new(std::io::stdout()), "{}", error_to_json(error));
}
