//! What Python passes, in the library's terms.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::{Deserialize, Deserializer, de};
use stagefit::analysis::Forbidden;
use stagefit::commands::Context;
use stagefit::toolchain::{CompilerSettings, Target};
use stagefit::{Assumption, Chip, Control, Engine, Input, Result, Stop, Text};

/// A program, a chip or a placement.
#[derive(FromPyObject)]
pub enum Source {
    /// A name and JSON.
    Value(String, String),
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

impl Source {
    pub fn get_path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    pub fn read_text(&self) -> Result<Text> {
        match self {
            Self::Value(name, json) => Text::of_value(name, json.clone()),
            Self::Bytes(bytes) => Text::new("<bytes>", bytes),
            Self::Path(path) => Text::read(path),
        }
    }

    pub fn read_chip(&self) -> Result<Chip> {
        self.get_path().map_or_else(|| Chip::parse(&self.read_text()?), Chip::named)
    }

    pub fn read_input(&self, chip: Option<Chip>) -> Result<Input> {
        match self.get_path() {
            Some(path) => Input::read(path, chip),
            None => Input::parse(&self.read_text()?, chip),
        }
    }
}

/// The keyword arguments that are plain data, those of every function first. They come as JSON, so that a wrong one is
/// an error which names it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    #[serde(deserialize_with = "deserialize_seconds")]
    time_limit: Option<Duration>,
    threads: Option<NonZeroUsize>,
    seed: u64,
    engine: Engine,
    control: Option<Control>,
    pipeline: Option<String>,
    pins: IndexMap<String, u32>,
    sizes: IndexMap<String, u64>,
    whole: Vec<String>,
    limits: IndexMap<String, u32>,
    ignore_dependencies: Vec<[String; 2]>,
    ignore_data_dependencies: Vec<[String; 2]>,
    ignore_variables: Vec<String>,
    without_obstacles: bool,
    as_built: bool,
    compiler: Option<String>,
    compiler_arguments: Vec<String>,
    target: Option<Target>,
    #[serde(deserialize_with = "deserialize_seconds")]
    compile_timeout: Option<Duration>,

    pub objective: Option<stagefit::Objective>,
    pub max_stages: Option<u32>,
    pub balance: bool,
    pub tables: Vec<String>,
    pub forbid: Vec<String>,
    pub alternatives: usize,
    pub block: Option<String>,
    pub stages: Option<u32>,
    pub plain: bool,
    pub all: bool,
    pub fail_on_regression: bool,
    pub in_place: bool,
    pub max_compiles: Option<NonZeroUsize>,
    pub jobs: Option<NonZeroUsize>,
    pub maximize: Option<String>,
}

fn deserialize_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match f64::deserialize(deserializer)? {
        seconds if seconds >= 0.0 => Ok(Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))),
        seconds => Err(de::Error::invalid_value(de::Unexpected::Float(seconds), &"seconds, such as 2.5")),
    }
}

impl Arguments {
    pub fn parse(json: String) -> Result<Self> {
        Text::of_value("", json)?.parse_json()
    }

    /// The time limit counts from now.
    pub fn create_context(&self) -> Context<'static> {
        self.create_context_with_default(Context::DEFAULT_TIME_LIMIT)
    }

    /// A compile has no time limit unless the caller gives one.
    pub fn create_compiler_context(&self) -> Context<'static> {
        self.create_context_with_default(Duration::MAX)
    }

    pub fn get_compiler_settings(&self) -> CompilerSettings {
        let (command, arguments) = (self.compiler.clone(), self.compiler_arguments.clone());
        CompilerSettings { command, arguments, target: self.target, timeout: self.compile_timeout }
    }

    fn create_context_with_default(&self, default_time_limit: Duration) -> Context<'static> {
        let mut context = Context::new(Stop::after(self.time_limit.unwrap_or(default_time_limit)));
        (context.time_limit, context.threads, context.seed) = (self.time_limit, self.threads, self.seed);
        context.engine = self.engine;
        context
    }

    pub fn parse_forbidden(&self) -> Result<Vec<Forbidden>> {
        self.forbid.iter().map(|edit| edit.parse()).collect()
    }

    pub fn apply_assumptions(&self, input: &mut Input) -> Result<()> {
        input.control = self.control.unwrap_or(input.control);
        input.assume_all(itertools::chain!(
            self.pins.clone().into_iter().map(|(block, stage)| Assumption::Pin { block, stage }),
            self.sizes.clone().into_iter().map(|(table, entries)| Assumption::Size { table, entries }),
            self.limits.clone().into_iter().map(|(resource, per_stage)| Assumption::Limit { resource, per_stage }),
            self.whole.iter().cloned().map(|table| Assumption::Whole { table }),
            self.ignore_dependencies.iter().cloned().map(|between| Assumption::IgnoreDependency { between }),
            self.ignore_data_dependencies.iter().cloned().map(|between| Assumption::IgnoreDataDependency { between }),
            self.ignore_variables.iter().cloned().map(|variable| Assumption::IgnoreVariable { variable }),
            self.pipeline.clone().map(|pipeline| Assumption::Pipeline { pipeline }),
            self.without_obstacles.then_some(Assumption::WithoutObstacles),
            self.as_built.then_some(Assumption::AsBuilt),
        ))
    }
}
