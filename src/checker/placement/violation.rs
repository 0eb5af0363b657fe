//! The ways in which a placement can be wrong.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::model::{Dependency, format_stage_range};

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Violation {
    /// A block has no stage.
    Unplaced { block: String },
    /// The placement names a block that the program lacks.
    UnknownBlock { block: String },
    /// The parts of a table do not add up to its entries.
    Entries { block: String, placed: u64, entries: u64 },
    /// A part of a table holds no entry.
    EmptyPart { block: String, stage: u32 },
    /// A block that must stay whole has several parts.
    Divided { block: String, stages: Vec<u32> },
    /// A block comes too early for one that it depends on.
    Dependency {
        #[serde(flatten)]
        dependency: Dependency,
        from_stage: u32,
        to_stage: u32,
    },
    /// A block is off its pin or outside its range.
    Pin { block: String, stage: u32, earliest: u32, latest: Option<u32> },
    /// Two members of a same-stage group are apart.
    SameStage { group: String, blocks: [String; 2], stages: [u32; 2] },
    /// Two blocks that must be apart share `stage`, or both span it.
    Apart { blocks: [String; 2], stage: u32, cause: Option<String> },
    /// An outsider neither ends by the first stage of a nest nor begins at its last, which is that of `block`. `stages`
    /// are the nest's first, the outsider's first after that, and the nest's last.
    Nesting { branch: String, outsider: String, block: String, stages: [u32; 3], outsider_stages: [u32; 2] },
    /// A stage holds too much of a resource. `blocks` are those of the stage that use it.
    PerStage { resource: String, stage: u32, load: u64, limit: u32, blocks: Vec<String> },
    /// A folded pair of stages holds too much of a resource.
    PerFold { resource: String, stages: [u32; 2], load: u64, limit: u32, blocks: Vec<String> },
    /// Too many even stages use a resource. `blocks` are those that use it there.
    EvenStages { resource: String, stages: Vec<u32>, limit: u32, blocks: Vec<String> },
    /// The program cannot run in one pass, so no placement is valid.
    Obstacles,
    /// The placement is longer than the chip.
    ChipStages { stages: u32, limit: u32 },
}

impl Violation {
    /// Whether it is an exceeded limit of a resource.
    pub(crate) fn is_limit(&self) -> bool {
        matches!(self, Self::PerStage { .. } | Self::PerFold { .. } | Self::EvenStages { .. })
    }

    /// The program's blocks that a violation names.
    pub(crate) fn list_blocks(&self) -> Vec<&str> {
        match self {
            Self::Unplaced { block }
            | Self::Entries { block, .. }
            | Self::EmptyPart { block, .. }
            | Self::Divided { block, .. }
            | Self::Pin { block, .. } => vec![block],
            Self::Dependency { dependency, .. } => vec![&dependency.from, &dependency.to],
            Self::SameStage { blocks, .. } | Self::Apart { blocks, .. } => blocks.iter().map(String::as_str).collect(),
            Self::Nesting { branch, outsider, block, .. } => {
                [branch, outsider, block].map(String::as_str).into_iter().unique().collect()
            }
            Self::PerStage { blocks, .. } | Self::PerFold { blocks, .. } | Self::EvenStages { blocks, .. } => {
                blocks.iter().map(String::as_str).collect()
            }
            Self::UnknownBlock { .. } | Self::Obstacles | Self::ChipStages { .. } => Vec::new(),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unplaced { block } => write!(f, "block {block} has no stage"),
            Self::UnknownBlock { block } => write!(f, "the program has no block {block}"),
            Self::Entries { block, placed, entries } => {
                write!(f, "the parts of table {block} hold {placed} entries, but it has {entries}")
            }
            Self::EmptyPart { block, stage } => write!(f, "the part of table {block} in stage {stage} holds no entry"),
            Self::Divided { block, stages } => {
                write!(f, "block {block} must stay whole, but has parts in stages {}", stages.iter().join(", "))
            }
            Self::Dependency { dependency, from_stage, to_stage } => {
                let order = match dependency.lag {
                    0 => "not come before".into(),
                    1 => "come after".into(),
                    lag => format!("come at least {lag} stages after"),
                };
                let (Dependency { from, to, .. }, cause) = (dependency, dependency.cause());
                write!(f, "block {to} (stage {to_stage}) must {order} block {from} (stage {from_stage}): {cause}")
            }
            Self::Pin { block, stage, earliest, latest } => {
                let range = format_stage_range(*earliest, *latest);
                write!(f, "block {block} is in stage {stage} but is pinned to {range}")
            }
            Self::SameStage { group, blocks: [a, b], stages: [s, t] } => {
                write!(f, "blocks {a} (stage {s}) and {b} (stage {t}) must share a stage: {group}")
            }
            Self::Apart { blocks: [a, b], stage, cause } => {
                write!(f, "blocks {a} and {b} must be in different stages, but meet in stage {stage}")?;
                cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
            }
            Self::Nesting { branch, outsider, block, stages: [first, _, last], outsider_stages: [start, end] } => {
                let nest = if branch == block { branch.clone() } else { format!("{branch}, with its block {block},") };
                let [span, other] =
                    [(*first, *last), (*start, *end)].map(|(from, to)| format_stage_range(from, Some(to)));
                write!(f, "{nest} occupies {span}, so {outsider} ({other}) ")?;
                write!(f, "must end by stage {first} or begin at stage {last} or later")
            }
            Self::PerStage { resource, stage, load, limit, blocks } => {
                write!(f, "stage {stage} uses {load} {resource}; the limit is {limit} (blocks {})", blocks.join(", "))
            }
            Self::PerFold { resource, stages: [s, t], load, limit, blocks } => {
                let blocks = blocks.join(", ");
                write!(f, "folded stages {s} and {t} use {load} {resource}; the limit is {limit} (blocks {blocks})")
            }
            Self::EvenStages { resource, stages, limit, .. } => {
                let (count, stages) = (stages.len(), stages.iter().join(", "));
                write!(f, "{count} even stages use {resource}; the limit is {limit} (stages {stages})")
            }
            Self::Obstacles => write!(f, "the program cannot run in one pass"),
            Self::ChipStages { stages, limit } => write!(f, "the placement has {stages} stages; the chip has {limit}"),
        }
    }
}
