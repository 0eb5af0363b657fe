//! What a call returns.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde::Serialize;
use stagefit::commands::{Context, ReportBuilder, Response};
use stagefit::{Error, Report, Result, Stop};

use crate::worker::run_worker;

/// A command's response, as `stagefit._native.Reply` describes it.
#[derive(IntoPyObject)]
pub struct Reply {
    json: String,
    text: String,
    success: Option<bool>,
    notes: Vec<String>,
    page: Option<Page>,
}

impl Reply {
    pub fn new(response: &Response<impl Serialize>) -> Result<Self> {
        let to_error = |cause| response.get_timeout_error().unwrap_or_else(|| Error::new(cause));
        let json = serde_json::to_string(response).map_err(to_error)?;
        Ok(Self { json, text: response.to_text()?, success: response.success, notes: Vec::new(), page: None })
    }

    /// Appends `notes`.
    pub fn with_notes(mut self, notes: Vec<String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub fn with_page(self, page: Option<Page>) -> Self {
        Self { page, ..self }
    }
}

/// The HTML report of a result.
#[pyclass(frozen, module = "stagefit._native")]
pub struct Page(PageSource);

enum PageSource {
    Built(Box<Report>),
    /// Few results are ever displayed, so the report is built on demand. The path is that of the program.
    Deferred(ReportBuilder, Option<PathBuf>),
}

impl Page {
    pub fn from_report(report: Report) -> Self {
        Self(PageSource::Built(report.into()))
    }

    pub fn from_builder(builder: ReportBuilder, program_path: Option<&Path>) -> Self {
        Self(PageSource::Deferred(builder, program_path.map(PathBuf::from)))
    }
}

#[pymethods]
impl Page {
    fn render_html(&self, python: Python) -> PyResult<String> {
        let render = |context: &Context| {
            let mut html = Vec::new();
            let written = match &self.0 {
                PageSource::Built(report) => report.write_html(&mut html),
                PageSource::Deferred(builder, path) => builder.build(path.as_deref(), context)?.write_html(&mut html),
            };
            written.map_err(Error::new)?;
            String::from_utf8(html).map_err(Error::new)
        };
        let context = Context::new(Stop::after(Context::DEFAULT_TIME_LIMIT));
        run_worker(python, &context, None, render).map(|(html, _)| html)
    }
}
