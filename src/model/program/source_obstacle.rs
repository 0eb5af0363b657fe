//! What keeps a P4 program from running in one pass.
//!
//! A *program obstacle* holds on any chip; a reader finds it, or the input lists it. A *chip obstacle* is derived from
//! the chip's limits when the problem is created. Results report both as a [`SourceObstacle`].

use serde::{Deserialize, Serialize};

use super::Source;

/// An obstacle in the terms of the P4 source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(deny_unknown_fields)]
#[display("{message}")]
pub struct SourceObstacle {
    /// Which rule it breaks.
    pub kind: ObstacleKind,
    /// What is wrong and where, and the usual fix.
    pub message: String,
    /// The blocks that take part.
    #[serde(default)]
    pub blocks: Vec<String>,
    /// The source lines that take part.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// If something is too large, the maximum number of cells, bits or units that would fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_fit: Option<u64>,
}

/// The ways in which a program can fail to run in one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ObstacleKind {
    /// A lookup by key lies between two uses of a register.
    RegisterAroundTable,
    /// A second register, or a meter, lies between two uses of a register.
    RegisterAroundArray,
    /// One packet can use two cells of a register.
    RegisterCells,
    /// Several pipelines use a register.
    RegisterInPipelines,
    /// An action has a loop that cannot be unrolled.
    Loop,
    /// The users of a counter, a meter or a profile must be in different stages.
    UsersApart,
    /// The users of an array need more than a stage has.
    UsersTooLarge,
    /// An array is larger than a stage's memory.
    ArrayTooLarge,
    /// A key is wider than a stage can match.
    KeyTooWide,
    /// An action has more data, or writes more, than a stage can handle.
    ActionTooWide,
}
