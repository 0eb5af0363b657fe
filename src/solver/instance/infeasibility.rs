//! Causes of infeasibility that are detected without search.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::model::{Dependency, DependencyKind, Order, Problem};

/// Why no placement exists, however many stages there are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Obstacle {
    /// A block, or blocks that must share a stage, need more than any stage holds.
    TooLarge { blocks: Vec<String>, groups: Vec<String>, resource: String, demand: u64, limit: u32 },
    /// A chain leads from a block back to itself and needs a later stage on the way.
    Cycle { chain: Vec<Dependency> },
    /// The P4 program cannot run in one pass. [`crate::analysis::Obstacles`] says why.
    Source,
}

pub(super) fn check_feasibility(problem: &Problem, order: &Order) -> Result<(), Box<Obstacle>> {
    if !problem.obstacles().is_empty() {
        return Err(Obstacle::Source.into());
    }
    order.find_positive_cycle().map_or(Ok(()), |cycle| {
        Err(Obstacle::Cycle { chain: order.list_dependencies(&problem.dependencies(), &cycle) }.into())
    })
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge { blocks, groups, resource, demand, limit } => {
                match (blocks.as_slice(), groups.as_slice()) {
                    ([block], []) => write!(f, "block {block} needs"),
                    ([block], _) => write!(f, "block {block} with {} needs", groups.join(", ")),
                    (_, []) => write!(f, "blocks {} must share a stage and need", blocks.join(", ")),
                    _ => write!(f, "blocks {} must share a stage ({}) and need", blocks.join(", "), groups.join(", ")),
                }?;
                write!(f, " {demand} {resource}, but the limit of a stage is {limit}")
            }
            Self::Source => write!(f, "the program cannot run in one pass"),
            Self::Cycle { chain } => {
                let grouped = chain.iter().filter(|link| link.kind == DependencyKind::SameStage);
                match grouped.flat_map(|link| &link.variables).unique().join(", ").as_str() {
                    "" => write!(f, "these dependencies would put a block after itself:"),
                    groups => write!(f, "the blocks of {groups} must share a stage, but this chain keeps them apart:"),
                }?;
                chain.iter().try_for_each(|link| write!(f, "\n  {link}"))
            }
        }
    }
}
