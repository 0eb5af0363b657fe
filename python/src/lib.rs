//! `stagefit._native`: the library's commands, with JSON in and out. The Python files beside it give them types.
#![forbid(unsafe_code)]

mod arguments;
mod call;
mod error;
mod json;
mod keywords;
mod reply;
mod worker;

use pyo3::prelude::*;

/// A dict becomes many small allocations, which the system's allocator scatters over what earlier solves have freed.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{call::Call, json::to_json, reply::Page};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `stagefit` command, and returns its exit code.
    #[pyfunction]
    fn main(python: Python, arguments: Vec<OsString>) -> u8 {
        python.detach(|| stagefit::cli::main(arguments))
    }
}
