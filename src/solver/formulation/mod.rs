//! The MILP formulation of a placement, for HiGHS, for export and for callers. docs/method.md states it.

mod build;
mod cost_model;
mod cost_rows;
mod delay_graph;
mod export;
mod fold_rows;
mod group_rows;
mod labels;
mod layout;
mod load_rows;
mod order_encoding;
mod part_columns;
mod placement_model;
mod power_rows;
mod shift_objective;
mod solution;
mod start_time_rows;

use build::build_model_for;
#[cfg(test)]
pub(crate) use build::build_model_with;
pub(crate) use build::{build_model, count_binaries};
pub(crate) use cost_model::{CostModel, CostTerms};
use cost_rows::CostRows;
use delay_graph::{DelayGraph, PathLengths};
pub(crate) use export::check_size;
pub use export::{Export, ExportOptions, Formulated};
pub(crate) use fold_rows::add_fold_splits;
pub(crate) use group_rows::{ExtraUsers, GroupedPipeline};
pub(crate) use labels::Labels;
pub(crate) use layout::ColumnLayout;
use load_rows::{add_limits, compute_scale, get_last_node};
use order_encoding::{ColumnRange, OrderEncoding};
use part_columns::PartColumns;
pub use placement_model::{PlacementModel, PlacementTerms};
pub(crate) use power_rows::PowerModel;
pub(crate) use solution::{is_solution, parse_solution};
pub(crate) use start_time_rows::StartTimes;
