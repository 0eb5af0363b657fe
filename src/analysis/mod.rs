//! Analyses of a problem, with their options and results. Most modify the problem and call the solver again.

// `edit` lists the modifications, and `query` the feasibility queries and the searches over them. `relaxation`
// refutes edits without the solver. Each of `explain`, `what_if`, `plan`, `capacity`, `diff`, `near` and `balance` is
// one feature.

mod balance;
mod capacity;
mod diff;
mod edit;
mod explain;
mod near;
mod plan;
mod query;
mod relaxation;
mod text;
mod tuning;
mod what_if;

pub use balance::{Peak, lowest_peak};
pub use capacity::{Capacities, SizeUnit, TableCapacity, capacity};
pub use diff::cause::Difference;
pub use diff::usage::{ResourceChange, TableChange, TableChangeKind};
pub use diff::{Diff, diff};
pub use edit::broken_dependency::BrokenDependency;
use edit::change::{filter_blocks, get_sized_entries, has_needs, list_undivided_needs};
use edit::forbidden::EditFilter;
pub use edit::forbidden::{EditKind, Forbidden};
pub use edit::located::Located;
use edit::rederive::rederive_problem;
use edit::resizable::Resizable;
pub use edit::scope::Scope;
pub use explain::block_range::{BlockRange, Extreme, explain_block};
pub(crate) use explain::compiler_choices::{AsBuiltResult, CostlyHints};
pub use explain::core::{Core, CoreBlock, CoreGroup, CoreLimits};
pub use explain::overflow::{Overflow, Shortage};
pub use explain::pin::Pin;
pub(crate) use explain::proof_files::refuse_foreign_file;
pub use explain::proof_files::{NoProof, PROOF_FILES, Proof, ProofStatus, write_proof};
pub use explain::reason::{Chain, LongTable, Reason};
pub use explain::steps::bottleneck::{Bottleneck, DemandCount};
pub use explain::steps::rule::{RuleKind, StepRule};
pub use explain::steps::{Step, explain_steps};
pub use explain::without_obstacles::Obstacles;
pub use explain::{Explanation, PinConflict, conflicting_pins, explain};
pub use near::{Move, Moves, fewest_moves};
pub use plan::{Plan, PlanOptions, PlanProgress, PlanStatus, PlannedEdit, Plans, TradeOff, plan};
use query::bisection::bisect;
use query::scheduler::{accept_in_halves, decide_all, decide_in_parallel};
use query::size_search::SizeSearch;
use query::{AssumedRange, Feasibility, PreparedProblem, Query, SolverGoal};
pub(crate) use text::format_method;
use text::{
    format_amounts, format_entries, format_minimality, format_names, format_source, format_stages, name_amounts,
    write_lines,
};
pub(crate) use tuning::CORE_MINIMIZATION_TIMEOUT;
pub use what_if::saving::Saving;
pub use what_if::{WhatIf, what_if, what_if_except};

pub use crate::model::edit::limit::Limit;
pub use crate::model::edit::safety::Safety;
pub use crate::model::edit::{ByName, Cut, Edit, GenericEdit, References};
use crate::model::{Change, apply_changes, list_parts};
