//! One command on many programs, with a row for each.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::{Exit, ProgressLine, Session, error_to_json};
use crate::commands::{CommandProgress, Event};
use crate::model::io::as_text;
use crate::model::{Error, Location, Result, is_standard_stream};

/// No cell of a table but the first and the last is wider, unless its heading is.
const CELL_WIDTH: usize = "infeasible".len();

pub struct Batch<'a> {
    pub programs: Vec<PathBuf>,
    /// The keys of a result that a table or CSV shows. A list is shown as its length, and `a.b` is key b of key a.
    pub columns: Vec<&'a str>,
    pub is_csv: bool,
}

/// Replaces each Tofino build that has several pipes by its pipes.
pub fn expand_pipes<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, session: &Session) -> Vec<PathBuf> {
    let expand =
        |path: &PathBuf| Some(session.find_pipes(path)).filter(|pipes| pipes.len() > 1).unwrap_or(vec![path.clone()]);
    paths.into_iter().flat_map(expand).collect()
}

/// Returns the path of the file for `program` in `directory`, if that is given.
pub fn get_item_path(directory: &Option<PathBuf>, program: &Path, extension: &str) -> Option<PathBuf> {
    let mut name = get_name(program).to_owned();
    name.push(extension);
    directory.as_ref().map(|directory| directory.join(name))
}

/// A directory's name, or a file's without its extension.
fn get_name(program: &Path) -> &OsStr {
    if program.is_dir() { program.file_name() } else { program.file_stem() }.unwrap_or("program".as_ref())
}

impl Batch<'_> {
    /// Checks the directories that hold a file for each program, and creates the `outputs`.
    pub fn claim_directories(&self, inputs: &[&Option<PathBuf>], outputs: &[&Option<PathBuf>]) -> Result<()> {
        let mut directories = inputs.iter().chain(outputs).copied().flatten();
        if let Some(directory) = directories.clone().next()
            && let Some(duplicate) = self.programs.iter().duplicates_by(|&program| get_name(program)).next()
        {
            let (name, directory) = (get_name(duplicate).display(), directory.display());
            return Err(Error::new(format!(
                "two programs are called {name}, so they would share a file in {directory}"
            )));
        }
        if directories.any(|directory| is_standard_stream(directory)) {
            return Err(Error::new("with several programs, a file of each lies in a directory, which cannot be -"));
        }
        if let Some(directory) = inputs.iter().copied().flatten().find(|directory| !directory.is_dir()) {
            return Err(Location::file(directory)
                .error("is not a directory; with several programs, each has its NAME.csv in one"));
        }
        outputs.iter().copied().flatten().try_for_each(|directory| {
            std::fs::create_dir_all(directory).map_err(|cause| {
                Location::file(directory).io_error(format!("cannot be created as a directory: {cause}"))
            })
        })
    }

    /// Gives each program the full time limit, and returns the worst of their exit codes.
    pub fn run(&self, session: &Session, run_one: impl Fn(&Path, &Session) -> Result<Exit>) -> Result<Exit> {
        if self.is_csv && session.args.json {
            return Err(Error::new("--csv and --json cannot both have stdout; choose one"));
        }
        let session = &session.without_time_limit();
        let headings = itertools::chain!(["program"], self.columns.iter().copied(), ["seconds", "error"]).collect_vec();
        if !session.args.json {
            self.print_row(session, &headings, &headings)?;
        }
        let (progress_line, mut exits) = (ProgressLine::new(session, "programs"), Vec::new());
        for (index, program) in self.programs.iter().enumerate() {
            if session.context.stop.is_cancelled() {
                session.print_message(format!("stopped with {} of the programs left", self.programs.len() - index));
                break;
            }
            progress_line.handle_event(Event::Progress(CommandProgress::from_counts(index, self.programs.len())));
            let (item_session, start_time) = (session.for_batch_item(), Instant::now());
            let (exit, result) = match run_one(program, &item_session) {
                Ok(exit) => (exit, item_session.lock_captured().result.take()),
                Err(error) => (Exit::Failure, Some(error_to_json(&error))),
            };
            exits.push(exit);
            let mut row = Map::from_iter([("program".into(), program.display().to_string().into())]);
            row.extend(result.into_iter().flat_map(|result| result.as_object().cloned()).flatten());
            row.insert("seconds".into(), ((start_time.elapsed().as_secs_f64() * 1e3).round() / 1e3).into());
            progress_line.suspend(|| {
                let print = |text| session.print_message(format!("{}: {text}", program.display()));
                item_session.lock_captured().messages.iter().for_each(print);
                match session.args.json {
                    true => session.print_result(&row, |_| Ok(())),
                    false => self.print_row(
                        session,
                        &headings,
                        &headings.iter().map(|&key| format_cell(&row, key)).collect_vec(),
                    ),
                }
            })?;
        }
        exits.extend(session.context.stop.is_cancelled().then_some(Exit::Interrupted));
        Ok(Exit::find_worst(&exits))
    }

    fn print_row(&self, session: &Session, headings: &[&str], cells: &[impl AsRef<str>]) -> Result<()> {
        let cells = cells.iter().map(AsRef::as_ref);
        if self.is_csv {
            return session.write_stdout(|out| {
                let mut writer = csv::Writer::from_writer(out);
                writer.write_record(cells.map(|cell| as_text(cell).into_owned()))?;
                writer.flush()
            });
        }
        let names = self.programs.iter().map(|program| program.display().to_string().chars().count());
        let name_width = names.fold(headings[0].len(), usize::max);
        let padded = cells.zip(headings).map(|(cell, &heading)| match heading {
            "program" => format!("{cell:<name_width$}"),
            "status" | "proved_by" | "error" => format!("{cell:<CELL_WIDTH$}"),
            _ => format!("{cell:>width$}", width = heading.len()),
        });
        session.print_text(|out| writeln!(out, "{}", padded.collect_vec().join("  ").trim_end()))
    }
}

fn format_cell(row: &Map<String, Value>, key: &str) -> String {
    // An obstacle makes every placement invalid, so the row names the obstacle and does not blame the placement.
    match (key, row.get("obstacles").and_then(|obstacles| obstacles[0]["message"].as_str())) {
        ("error", Some(message)) => return format!("the program cannot run in one pass: {message}"),
        ("valid", Some(_)) => return String::new(),
        _ => {}
    }
    let value = key.split_once('.').map_or_else(|| row.get(key), |(outer, inner)| row.get(outer)?.get(inner));
    match value.unwrap_or(&Value::Null) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.len().to_string(),
        Value::Object(error) => format_cell(error, "message"),
        Value::Number(number) if number.is_f64() => format!("{:.3}", number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}
