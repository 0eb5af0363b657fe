//! The library's errors as Python exceptions.

use pyo3::prelude::*;
use stagefit::Error;

use crate::keywords::format_message;

pub trait RaiseExt<T> {
    /// Converts the error to a `stagefit.Error`.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> RaiseExt<T> for stagefit::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.or_else(|error| Python::attach(|python| Err(PyErr::from_value(create_exception(python, &error)?))))
    }
}

fn create_exception<'py>(python: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let kind = serde_json::json!(error.kind());
    let file = error.file().map(|file| file.as_os_str());
    let (message, cause) = (error.to_string(), format_message(error.message()));
    let location = message.strip_suffix(error.cause()).unwrap_or_default();
    let fields = (format!("{location}{cause}"), kind.as_str(), &cause, file, error.line(), error.item());
    python.import("stagefit._error")?.getattr("Error")?.call1(fields)
}
