//! Generic MILP support: models, file formats, and HiGHS. Nothing here depends on placements.

mod builder;
mod columns;
mod dual_cut;
mod good_lp;
pub(crate) mod highs;
mod lp;
mod model;
mod mps;
mod split_variable;
mod sum;
mod write;

pub(crate) use self::good_lp::GoodLpVariables;
use builder::ModelRow;
pub(crate) use builder::{MAX_COEFFICIENT, ModelBuilder};
use columns::Columns;
pub(crate) use columns::{Column, Domain, Family};
pub(crate) use dual_cut::DualCut;
pub(crate) use model::Model;
pub(crate) use split_variable::{SplitFamily, SplitVariable};
pub(crate) use sum::Sum;
pub use write::{ModelFormat, ModelSize};
pub(crate) use write::{ModelWriter, make_label};
