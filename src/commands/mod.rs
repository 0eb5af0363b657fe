//! The commands, as the command line and the Python package share them.
//!
//! Each command is a [`Request`]. It divides the time limit of a [`Context`] among the library's calls, writes its
//! output files, and returns a [`Response`], which has the command's JSON and its text. docs/commands.md describes both.
//!
//! ```
//! use stagefit::commands::{Context, Request, SolveRequest};
//! use stagefit::{Input, Stop};
//!
//! let (path, mut request) = ("instances/four-blocks".as_ref(), SolveRequest::default());
//! request.claim_outputs(&[path])?;
//! let response = request.run(Input::read(path, None)?, &Context::new(Stop::never()))?;
//! assert_eq!(response.success, Some(true));
//! assert!(response.to_text()?.contains("proven optimal"));
//! # Ok::<(), stagefit::Error>(())
//! ```

mod bound;
mod build;
mod capacity;
mod check;
mod context;
mod convert;
#[cfg(feature = "plots")]
pub mod crossbar;
mod diff;
mod explain;
mod export;
mod fit;
mod graph;
mod hints;
mod objective;
mod optimize;
mod outputs;
mod plan;
mod progress;
mod proof;
mod report;
mod report_builder;
mod request;
mod response;
mod solve;
mod stages;
mod timeouts;
mod verify;
mod what_if;

pub use bound::{BoundRequest, BoundResult};
use build::{BuildComparison, describe_gap};
pub use capacity::CapacityRequest;
pub use check::CheckRequest;
pub use context::Context;
pub use convert::{ConvertRequest, ConvertResult};
pub use diff::{DiffRequest, DiffResult};
pub use explain::{ExplainRequest, ExplainResult};
pub use export::{ExportRequest, ExportResult};
use fit::{clamp_to_chip, count_stages_over_chip, write_chip_fit, write_fit, write_next_steps};
pub use graph::GraphRequest;
use hints::{check_hints_apply, move_near_compiler, write_hints_file};
use objective::{GivenValue, ObjectiveGap, write_objective};
pub use optimize::OptimizeRequest;
use outputs::{check_extension, check_output, check_outputs, get_extension};
pub use plan::PlanRequest;
pub use progress::{CommandProgress, Event};
pub use proof::ProofDirectory;
pub use report::ReportRequest;
pub use report_builder::ReportBuilder;
pub use request::{PlacementSource, Request};
use request::{build_problem, list_inputs};
pub use response::Response;
pub use solve::{SolveRequest, SolveResult};
use stages::{list_divided_tables, write_blocks, write_loads, write_parts};
use timeouts::{
    ARGUMENT_RESERVE, BUILD_CORE_TIMEOUT, COMPARISON_TIMEOUT, DIFF_SOLVE_PERCENTS, GRACE_PERIOD, MOVES_PERCENT,
    MOVES_TIMEOUT, OBSTACLES_TIMEOUT, OVERFLOW_TIMEOUT, PLAN_IMPROVEMENT_TIMEOUT, REPORT_CORE_PERCENT,
    REPORT_CORE_TIMEOUT, REPORT_PLAN_PERCENT, REPORT_PLAN_TIMEOUT, REPORT_STEPS_TIMEOUT, SOLVE_BEFORE_CHANGES_PERCENT,
    SOLVE_BEFORE_PROOF_PERCENT, SOLVE_BEFORE_REASON_PERCENT, STEPS_PERCENT, STEPS_TIMEOUT,
};
pub use verify::{VerifyRequest, VerifyResult};
use verify::{read_given_placement, write_verdict};
pub use what_if::WhatIfRequest;
