//! Places the blocks of a P4 program in the fewest pipeline stages of a switch chip, and proves that fewer cannot work.
//!
//! Build a [`Program`], or read one with [`Input::read`]; bind it to a [`Chip`] as a [`Problem`]; and [`solve`] it.
//! The library prints nothing, installs no signal handler, keeps no global state and leaves no thread running after a
//! call, so solves can run side by side. Every reader also takes a [`Text`] in memory.
//!
//! ```
//! use std::time::Duration;
//!
//! use stagefit::{Block, Chip, Control, Options, Problem, Program, Status, Stop, solve};
//!
//! let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
//! let table = |name: &str| Block { name: name.into(), demand: [("TCAM".into(), 1)].into(), ..Block::default() };
//! let blocks = vec![
//!     Block { writes: names(&["vrf"]), next: names(&["route"]), ..table("classify") },
//!     Block { reads: names(&["vrf"]), next: names(&["acl"]), ..table("route") },
//!     table("acl"),
//! ];
//! let problem = Problem::new(&Program { blocks, ..Program::default() }, &Chip::built_in("q1")?, Control::Classic)?;
//!
//! let options = Options {
//!     stop: Stop::after(Duration::from_secs(10)),
//!     progress: Some(&|progress| eprintln!("best {:?}, bound {}", progress.stages, progress.lower_bound)),
//!     ..Options::default()
//! };
//! let outcome = solve(&problem, &options)?;
//!
//! assert_eq!((outcome.status, outcome.stages), (Status::Optimal, Some(3)));
//! let placement = outcome.placement.expect("an optimal outcome has a placement");
//! assert!(placement.stage_of("classify") < placement.stage_of("route"));
//! # Ok::<(), stagefit::Error>(())
//! ```
//!
//! The root has the types that describe a problem, and one function or type for each task:
//!
//! | Task | Use |
//! |---|---|
//! | Say why a program needs its stages | [`explain`], [`explain_block`], [`diff`], [`write_proof`], [`Report`] |
//! | Find the changes that save stages | [`what_if`], [`plan`], [`capacity`] |
//! | Minimise latency or power | [`minimize`], [`evaluate`] |
//! | Choose among the placements that fit | [`fewest_moves`], [`lowest_peak`] |
//! | Check a result without the solver | [`verify`], [`Certificate`], [`check`] |
//! | List the dependencies | [`GraphSummary`] |
//! | Write the integer program, or extend it through [`good_lp`] | [`Export`], [`PlacementModel`] |
//!
//! Most take [`RunOptions`]. Their other options and their results are in [`analysis`], [`graph`] and [`formulation`].
//! [`toolchain`] runs a P4 compiler, and [`commands`] has each command of the command line, with its JSON and its text.
//!
//! The default feature `cli` is the command line, and `plots` is the plot of a crossbar sweep. A compiler needs
//! neither: depend on the crate with `default-features = false`.
#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod analysis;
mod checker;
#[cfg(feature = "cli")]
pub mod cli;
pub mod commands;
pub mod crossbar;
mod milp;
mod model;
mod readers;
mod report;
mod solver;
pub mod toolchain;

pub use analysis::{
    Edit, capacity, diff, explain, explain_block, fewest_moves, lowest_peak, plan, what_if, write_proof,
};
pub use checker::certificate::{Checked, check, check_certificate};
pub use checker::objective::{Evaluation, evaluate};
pub use checker::placement::{Given, Verdict, Violation, verify};
pub use good_lp;
pub use model::assumption::Assumption;
pub use model::chip::{Chip, Delay, ExtraDelay, Fold, LatencyCosts, Limits, PowerCosts, StageGroups};
pub use model::error::{Error, ErrorKind, Message, OptionName, Result};
pub use model::graph::GraphSummary;
pub use model::input::Input;
pub use model::io::Text;
pub use model::objective::Objective;
pub use model::placement::{Earlier, Part, Placement};
pub use model::problem::Problem;
pub use model::program::{Apart, Array, Block, Branch, Control, Demand, EntryCost, Group, Ignore, Lag, Nest, Program};
pub use model::stop::Stop;
pub use report::Report;
pub use solver::{
    Certificate, Engine, Export, Method, ObjectiveOutcome, ObjectiveSummary, Obstacle, Options, Outcome,
    PlacementModel, Progress, RunOptions, SolveSummary, Statistics, Status, minimize, solve,
};

/// The options and results of [`Export`] and [`PlacementModel`].
pub mod formulation {
    pub use crate::milp::{ModelFormat, ModelSize};
    pub use crate::solver::{ExportOptions, Formulated, PlacementTerms};
}

/// The dependencies that a [`GraphSummary`] or a reason lists.
pub mod graph {
    pub use crate::model::graph::{Dependency, DependencyKind, DependencyList, Listing, SameStageGroup};
}

/// What a reader records besides the blocks: source locations, a compiler's build, and the geometry of memories.
pub mod p4 {
    pub use crate::model::chip::{Geometry, Memory, Slot, Unit};
    pub use crate::model::error::Location;
    pub use crate::model::program::{
        AsBuilt, Build, BuildScope, Compiled, Construct, ObstacleKind, Origin, PipelineCosts, Rewrite, RewritePattern,
        RewriteSource, Source, SourceObstacle,
    };
}

// Inside the crate, because they also check bounds and relaxations that the library does not expose.
#[cfg(test)]
#[path = "../tests/properties/mod.rs"]
mod properties;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryGuide;
