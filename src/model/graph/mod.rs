//! What a program's flow and variables imply. Everything is a bit set: nothing lists paths.

mod closure;
mod dependencies;
mod flow;
mod order;
mod summary;

pub(crate) use closure::Closure;
pub(crate) use dependencies::{Dependencies, Dependents};
pub(crate) use flow::Flow;
pub(crate) use order::{Chains, Order, Point, Rank};
pub use summary::{DependencyList, GraphSummary, Listing, SameStageGroup};

pub use crate::model::dependency::Dependency;
pub use crate::model::program::DependencyKind;
