//! Finds a placement in the fewest stages, and proves the lower bound.

pub mod beam;
pub mod bounds;
pub mod certify;
pub mod formulation;
pub mod heuristics;
pub mod instance;
pub mod lcg;
pub mod line;
mod luby;
mod objective;
mod portfolio;
pub mod queries;
pub mod segments;
mod tuning;
pub mod work;

use bounds::*;
pub use certify::Certificate;
pub use formulation::{Export, ExportOptions, Formulated, PlacementModel, PlacementTerms};
pub use instance::Obstacle;
pub(crate) use instance::iter_set_bits;
use instance::*;
use lcg::{AssumptionRepair, LcgResult, LcgSolver};
use luby::compute_luby;
pub use objective::{ObjectiveOutcome, ObjectiveSummary, minimize};
pub(crate) use portfolio::solve_with_hint;
pub use portfolio::{Engine, Method, Options, Outcome, Progress, RunOptions, SolveSummary, Statistics, Status, solve};
pub(crate) use queries::*;
use tuning::*;
use work::Work;
