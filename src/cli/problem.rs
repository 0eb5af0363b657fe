//! The flags that say which problem is meant.

use std::num::{IntErrorKind, ParseIntError};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{CompilerArgs, Exit, Session};
use crate::commands::Request;
use crate::model::split_pair;
use crate::{Assumption, Chip, Control, Error, Input, OptionName, Result};

#[derive(Clone, clap::Args)]
pub struct ProgramArgs {
    /// A .p4 file, a directory in the contest's CSV format, a program JSON file, p4c's BMv2 JSON, or the directory of a Tofino
    /// build or of one of its pipes; - is stdin
    pub program: PathBuf,
    #[command(flatten)]
    pub setting: SettingArgs,
}

#[derive(Clone, clap::Args)]
pub struct SettingArgs {
    /// q1, q2, rmt, tofino1, tofino2 or a TOML file [default: rmt for BMv2, a build's or a program JSON's own, else q1]
    #[arg(long)]
    chip: Option<PathBuf>,
    /// The reading of control dependence [default: classic for BMv2, a program JSON's own, else paths]
    #[arg(long, value_name = "READING", ignore_case = true)]
    control: Option<Control>,
    /// Keep the containers, splits and gateways of a Tofino build [default: those of any compile]
    #[arg(long)]
    as_built: bool,
    /// Take one pipeline alone [default: all, on the same stages]
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// Fix a block's stage; may be repeated
    #[arg(long, value_name = "BLOCK=STAGE", value_parser = parse_pin)]
    pin: Vec<Assumption>,
    /// Give a table another number of entries, or a register or a counter of cells; may be repeated
    #[arg(long, value_name = "TABLE=ENTRIES", value_parser = parse_size)]
    size: Vec<Assumption>,
    /// Keep a table in one stage; may be repeated
    #[arg(long, value_name = "TABLE")]
    whole: Vec<String>,
    /// Give a resource another limit for each stage; may be repeated
    #[arg(long, value_name = "RESOURCE=N", value_parser = parse_limit)]
    limit: Vec<Assumption>,
    /// Drop every dependency between two blocks; may be repeated
    #[arg(long, value_name = "A,B")]
    ignore_dependency: Vec<String>,
    /// Drop the data dependencies between two blocks, but not that one controls the other; may be repeated
    #[arg(long, value_name = "A,B")]
    ignore_data_dependency: Vec<String>,
    /// Drop every dependency on a variable; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_variable: Vec<String>,
    /// Set aside whatever keeps a P4 program from running in one pass
    #[arg(long)]
    without_obstacles: bool,
    #[command(flatten)]
    compiler: CompilerArgs,
}

fn parse_pin(text: &str) -> Result<Assumption, String> {
    parse_named_number(text, "BLOCK=STAGE", "a stage number").map(|(block, stage)| Assumption::Pin { block, stage })
}

fn parse_size(text: &str) -> Result<Assumption, String> {
    parse_named_number(text, "TABLE=ENTRIES", "a number of entries")
        .map(|(table, entries)| Assumption::Size { table, entries })
}

fn parse_limit(text: &str) -> Result<Assumption, String> {
    parse_named_number(text, "RESOURCE=N", "a limit")
        .map(|(resource, per_stage)| Assumption::Limit { resource, per_stage })
}

fn parse_named_number<T: FromStr<Err = ParseIntError>>(
    text: &str,
    form: &str,
    expected: &str,
) -> Result<(String, T), String> {
    let (name, number) = text.rsplit_once('=').ok_or_else(|| format!("expected {form}"))?;
    let number = number.trim();
    let parsed = number.parse().map_err(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => format!("{number} is too large for {expected}"),
        _ if number.starts_with('-') => format!("expected {expected} after =, which cannot be negative"),
        _ => format!("expected {expected} after =, in digits alone"),
    })?;
    Ok((name.trim().into(), parsed))
}

impl ProgramArgs {
    /// Returns the same flags for another program.
    pub fn with_path(&self, program: &Path) -> Self {
        Self { program: program.into(), ..self.clone() }
    }

    /// Runs `request` on this program, and prints the response.
    pub fn run(&self, request: impl Request, session: &Session) -> Result<Exit> {
        let chip_path = self.setting.chip.as_deref().filter(|chip| Chip::is_file(chip));
        let input_paths = Vec::from_iter([self.program.as_path()].into_iter().chain(chip_path));
        session.run_request(request, &input_paths, || self.setting.read_input(&self.program, session))
    }
}

impl SettingArgs {
    pub fn read_input(&self, program: &Path, session: &Session) -> Result<Input> {
        let mut input =
            Input::read(&session.resolve_program(program)?, self.chip.as_deref().map(Chip::named).transpose()?)?;
        input.assume_all(self.as_built.then_some(Assumption::AsBuilt))?;
        input.notes.iter().for_each(|note| session.print_message(note));
        input.control = self.control.unwrap_or(input.control);
        let parse_pairs = |option: OptionName, pairs: &[String]| {
            let blocks = input.program.blocks.iter().map(|block| block.name.as_str());
            let parse_pair = |pair: &String| match split_pair(pair, blocks.clone()) {
                Ok(between) => Ok(between.map(String::from)),
                Err(cause) => Err(Error::new(format!("{option} {pair}: {cause}"))),
            };
            pairs.iter().map(parse_pair).collect::<Result<Vec<_>>>()
        };
        let ignored = parse_pairs(OptionName::IgnoreDependency, &self.ignore_dependency)?;
        let ignored_data = parse_pairs(OptionName::IgnoreDataDependency, &self.ignore_data_dependency)?;
        let assumptions = itertools::chain!(
            [&self.limit, &self.size].into_iter().flatten().cloned(),
            self.whole.iter().map(|table| Assumption::Whole { table: table.trim().into() }),
            self.pin.iter().cloned(),
            ignored.into_iter().map(|between| Assumption::IgnoreDependency { between }),
            ignored_data.into_iter().map(|between| Assumption::IgnoreDataDependency { between }),
            self.ignore_variable.iter().map(|variable| Assumption::IgnoreVariable { variable: variable.clone() }),
            self.without_obstacles.then_some(Assumption::WithoutObstacles),
            self.pipeline.iter().map(|pipeline| Assumption::Pipeline { pipeline: pipeline.clone() }),
        );
        input.assume_all(assumptions)?;
        Ok(input)
    }
}
