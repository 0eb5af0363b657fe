//! Runs a command once for each pipe of a Tofino build that has several.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use itertools::Itertools;

use super::{Batch, Command, Exit, Session};
use crate::Result;
use crate::report::format_code_span;

/// Whether the command line has `--csv`, or names a file other than its programs and its chip. Such a file could serve
/// only one pipe.
fn excludes_pipes(matches: &ArgMatches) -> bool {
    let is_other = |id: &&str| !["program", "old_program", "new_program", "chip"].contains(id);
    let has_path = |id| matches.try_get_many::<PathBuf>(id).is_ok_and(|paths| paths.is_some_and(|it| it.len() > 0));
    let is_csv = matches.try_get_one::<bool>("csv").is_ok_and(|csv| csv == Some(&true));
    is_csv || matches.ids().map(clap::Id::as_str).filter(is_other).any(has_path)
}

/// Runs `command`, for each pipe if all its programs are builds with several. Returns the worst exit code.
pub fn run_for_each_pipe(mut command: Command, matches: &ArgMatches, session: &Session) -> Result<Exit> {
    let pipes_by_program = command.list_programs().iter().map(|program| session.find_pipes(program)).collect_vec();
    let is_per_pipe = pipes_by_program.iter().all(|pipes| pipes.len() > 1)
        && matches.subcommand().is_some_and(|(_, matches)| !excludes_pipes(matches));
    let Some(pipes) = pipes_by_program.into_iter().next_back().filter(|_| is_per_pipe) else {
        return command.run(session);
    };
    let run_pipe = |pipe: &Path, session: &Session| {
        let (mut command, name) = (command.clone(), pipe.file_name().unwrap_or(OsStr::new(".")));
        command.list_programs().into_iter().for_each(|build| build.push(name));
        command.run(session)
    };
    if session.args.json {
        return Batch { programs: pipes, columns: Vec::new(), is_csv: false }.run(session, run_pipe);
    }
    let run_with_heading = |(index, pipe): (usize, &PathBuf)| {
        let heading = match &command {
            Command::Diff(diff) if diff.markdown => {
                format!("## {}\n", format_code_span(pipe.file_name().unwrap_or_default().display()))
            }
            _ => format!("{}:", pipe.display()),
        };
        session.print_text(|out| writeln!(out, "{}{heading}", if index > 0 { "\n" } else { "" }))?;
        run_pipe(pipe, session).or_else(|error| {
            session.print_message(error);
            Ok(Exit::Failure)
        })
    };
    pipes.iter().enumerate().map(run_with_heading).try_collect().map(|exits: Vec<Exit>| Exit::find_worst(&exits))
}
