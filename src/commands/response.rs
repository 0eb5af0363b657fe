//! A command's result, with its setting and the notes that a P4 programmer needs to read it.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Context, OVERFLOW_TIMEOUT, ReportBuilder};
use crate::analysis::{Obstacles, Overflow};
use crate::model::Setting;
use crate::{Error, Problem, Result, Stop};

type TextWriter<T> = Box<dyn Fn(&T, &mut dyn Write) -> io::Result<()>>;

/// What a command returns. It serialises as the command's JSON.
#[derive(Serialize)]
pub struct Response<T> {
    #[serde(flatten)]
    setting: Option<Value>,
    /// The command's own result.
    #[serde(flatten)]
    pub result: T,
    #[serde(flatten)]
    obstacles: Option<Obstacles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overflow: Option<Overflow>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    glossary: IndexMap<String, String>,
    /// True for exit code 0, false for a proven negative result (1), and `None` if time ran out first (3).
    #[serde(skip)]
    pub success: Option<bool>,
    /// Builds the HTML report of `solve`, `bound` or `explain` on demand.
    #[serde(skip)]
    pub report_builder: Option<ReportBuilder>,
    /// For a result that is computed as it is serialised: the stop that ends that, and the error to report then.
    #[serde(skip)]
    pub(super) serialization_timeout: Option<(Stop, Error)>,
    /// The setting as the first line of the text.
    #[serde(skip)]
    heading: Option<String>,
    #[serde(skip)]
    write_result: TextWriter<T>,
}

impl<T> Response<T> {
    /// A response with no setting and no notes.
    pub(super) fn new(
        result: T,
        success: Option<bool>,
        write_result: impl Fn(&T, &mut dyn Write) -> io::Result<()> + 'static,
    ) -> Self {
        Self {
            setting: None,
            result,
            obstacles: None,
            overflow: None,
            glossary: IndexMap::new(),
            success,
            report_builder: None,
            serialization_timeout: None,
            heading: None,
            write_result: Box::new(write_result),
        }
    }

    /// A response with the setting and the notes of `problem`.
    pub(super) fn for_problem(
        problem: &Arc<Problem>,
        result: T,
        success: Option<bool>,
        context: &Context,
        write_result: impl Fn(&Problem, &T, &mut dyn Write) -> io::Result<()> + 'static,
    ) -> Result<Self> {
        let shared_problem = problem.clone();
        let response = Self::new(result, success, move |result, out| write_result(&shared_problem, result, out));
        response.with_setting(&**problem).with_notes(&[problem], Duration::MAX, context)
    }

    pub(super) fn with_setting<'a>(self, setting: impl Into<Setting<'a>>) -> Self {
        let setting = setting.into();
        Self { setting: Some(json!(setting)), heading: Some(setting.to_string()), ..self }
    }

    pub(super) fn with_report_builder(self, report_builder: ReportBuilder) -> Self {
        Self { report_builder: Some(report_builder), ..self }
    }

    /// Adds the overflow of the first of `problems`, the obstacles of the first that has any, and a glossary of the
    /// compiler-generated names in the text. `timeout` limits the solve without the obstacles.
    pub(super) fn with_notes(mut self, problems: &[&Problem], timeout: Duration, context: &Context) -> Result<Self> {
        if let Some(first) = problems.first() {
            self.overflow = Overflow::of(first, &context.create_options_within(OVERFLOW_TIMEOUT))?;
        }
        if let Some(obstructed) = problems.iter().find(|problem| !problem.obstacles().is_empty()) {
            self.obstacles = Obstacles::of(obstructed, &context.create_options_within(timeout))?;
        }
        if problems.iter().any(|problem| !problem.meanings().is_empty()) {
            let text = self.to_text()?;
            let words = text.split(|letter: char| letter.is_whitespace() || ",:;()".contains(letter));
            let meanings = words.filter_map(|word| problems.iter().find_map(|it| it.meanings().get_key_value(word)));
            self.glossary = meanings.map(|(name, meaning)| (name.clone(), meaning.clone())).collect();
        }
        Ok(self)
    }

    /// After serialisation has failed, returns the error to report if the cause is the time limit or a signal.
    pub fn get_timeout_error(&self) -> Option<Error> {
        self.serialization_timeout.as_ref().filter(|(stop, _)| stop.is_due()).map(|(_, error)| error.clone())
    }

    /// Writes the command's text.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.heading.iter().try_for_each(|heading| writeln!(out, "{heading}"))?;
        (self.write_result)(&self.result, out)?;
        self.obstacles.iter().try_for_each(|obstacles| writeln!(out, "{obstacles}"))?;
        self.overflow.iter().try_for_each(|overflow| writeln!(out, "{overflow}"))?;
        write!(out, "{}", if self.glossary.is_empty() { "" } else { "where\n" })?;
        self.glossary.iter().try_for_each(|(name, meaning)| writeln!(out, "  {name} is {meaning}"))
    }

    /// Returns the command's text.
    pub fn to_text(&self) -> Result<String> {
        let mut text = Vec::new();
        self.write_text(&mut text).map_err(Error::io)?;
        String::from_utf8(text).map_err(Error::internal)
    }
}
