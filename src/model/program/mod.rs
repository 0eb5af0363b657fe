//! Programs as plain data, by name.

mod array;
pub(crate) mod as_built;
mod binding;
mod block;
mod build;
mod dependency_kind;
pub(crate) mod flow_order;
pub(crate) mod indexed;
pub(crate) mod memory;
mod names;
pub(crate) mod rewrite;
mod separation;
mod source_obstacle;

use std::collections::{BTreeMap, HashSet};
use std::ops::Not;

pub use array::Array;
pub(crate) use array::{ARRAY_PREFIXES, get_array_name};
pub use as_built::AsBuilt;
pub(crate) use block::Access;
pub use block::{Block, Branch, Origin};
pub use build::{Build, BuildScope, Compiled, Construct, PipelineCosts};
pub use dependency_kind::DependencyKind;
use itertools::Itertools;
pub use memory::EntryCost;
pub(crate) use names::{find_block, find_name};
pub use rewrite::{Rewrite, RewritePattern, RewriteSource};
pub use separation::{Apart, Nest};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::{As, MapPreventDuplicates, Same};
pub use source_obstacle::{ObstacleKind, SourceObstacle};

use super::{Delay, Error, Location, Result};

/// How much of each resource a block needs, by the resource's name.
pub type Demand = BTreeMap<String, u32>;

/// A flow graph of blocks, and the further rules that its placement must keep.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Pipelines that exist even if no block names them.
    pub pipelines: Vec<String>,
    /// The blocks, in any order.
    pub blocks: Vec<Block>,
    /// Dependencies beyond those that reads, writes and the flow imply.
    pub dependencies: Vec<Lag>,
    /// Blocks that must share a stage.
    pub same_stage: Vec<Group>,
    /// Pairs of blocks that must be in different stages.
    pub apart: Vec<Apart>,
    /// Branches that no other block may interrupt.
    pub nests: Vec<Nest>,
    /// Pairs of blocks between which no dependency counts.
    pub ignore: Vec<Ignore>,
    /// What keeps the source from running in one pass. With any, no placement exists; the rest sets them aside.
    pub obstacles: Vec<SourceObstacle>,
    /// What the blocks and variables that the author did not name stand for.
    pub meanings: BTreeMap<String, String>,
    /// Set if the blocks are the tables that a compiler made and placed.
    pub build: Option<Build>,
    /// The same build with its compiler's choices fixed, which [`crate::Assumption::AsBuilt`] selects.
    pub as_built: AsBuilt,
    /// The files in which `what-if` and `plan` look for rewrites.
    pub rewrites: RewriteSource,
}

/// A line of P4 source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(deny_unknown_fields)]
#[display("{file}:{line}")]
pub struct Source {
    /// The file, as the compiler named it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// An explicit dependency: stage(`to`) ≥ stage(`from`) + `lag`. It need not follow the flow.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lag {
    /// The earlier block.
    pub from: String,
    /// The later block.
    pub to: String,
    /// In stages; 0 lets them share one.
    pub lag: u32,
    /// Its cause, for messages.
    pub kind: Option<DependencyKind>,
    /// Its latency, unless `lag` is 0. The default is an action delay for the kind write-write and in a build, and
    /// otherwise a match delay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Delay>,
    /// The variables that cause it. It goes once all of them are ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Any JSON value of the caller's. It is preserved verbatim.
    pub meta: Option<Box<RawValue>>,
    /// Where it was read from.
    #[serde(skip)]
    pub at: Location,
}

/// Blocks that must share a stage, such as the users of one register.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    /// What messages call it.
    pub name: String,
    /// Its members. Of a table with several parts, the first.
    pub blocks: Vec<String>,
    /// What it needs of their stage, once, such as a register's memory. It is shared with no block.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[serde(deserialize_with = "As::<MapPreventDuplicates<Same, Same>>::deserialize")]
    pub demand: Demand,
    /// The array that `demand` stands for, so that an obstacle can be described in cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<Array>,
    /// Whether its members are one stateful operation. Then no dependency among them counts, and a block outside
    /// that one of them controls needs a later stage.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub operation: bool,
    /// Where it was read from.
    #[serde(skip)]
    pub at: Location,
}

/// Drops the dependencies between two blocks, in both directions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// The two blocks.
    pub between: [String; 2],
    /// Whether only the data dependencies are dropped, so that one block still controls the other.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub data_only: bool,
    /// Where it was read from.
    #[serde(skip)]
    pub at: Location,
}

/// When a block controls another that it reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, derive_more::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Control {
    /// Some paths from it pass through the other, and some do not
    Paths,
    /// As `paths`, and it has two or more successors
    Branches,
    /// The other lies on every path from one of its successors, but not on every path from itself
    Classic,
}

impl Program {
    /// Drops every dependency between two blocks.
    pub fn ignore_dependency(&mut self, between: [&str; 2]) -> Result<()> {
        for name in between {
            find_block(self.blocks.iter().map(|known| known.name.as_str()), name)?;
        }
        self.ignore.push(Ignore { between: between.map(String::from), ..Ignore::default() });
        Ok(())
    }

    /// Pins a block to a stage, replacing any pin that it had.
    pub fn pin(&mut self, block: &str, stage: u32) -> Result<()> {
        let index = find_block(self.blocks.iter().map(|known| known.name.as_str()), block)?;
        self.blocks[index].pin = Some(stage);
        Ok(())
    }

    /// Drops every demand for `resource`, and all memory in it.
    pub(crate) fn remove_resource(&mut self, resource: &str) {
        for block in &mut self.blocks {
            block.demand.remove(resource);
            block.memory.retain(|cost| cost.resource != resource);
        }
        for group in &mut self.same_stage {
            group.demand.remove(resource);
            group.array.take_if(|array| array.get_memories().any(|cost| cost.resource == resource));
        }
    }

    /// Keeps one pipeline, and the rules among its blocks.
    pub fn keep_pipeline(&mut self, pipeline: &str) -> Result<()> {
        let named = self.pipelines.iter().chain(self.blocks.iter().map(|block| &block.pipeline));
        let known: Vec<&String> = named.filter(|name| !name.is_empty()).unique().collect();
        if !known.iter().any(|name| *name == pipeline) {
            let known = if known.is_empty() { "none".into() } else { known.iter().join(", ") };
            return Err(Error::new(format!("there is no pipeline {pipeline}; the program has {known}")));
        }
        self.pipelines = vec![pipeline.into()];
        let (kept, dropped) = self.blocks.drain(..).partition::<Vec<_>, _>(|block| block.pipeline == pipeline);
        let dropped: HashSet<String> = dropped.into_iter().map(|block| block.name).collect();
        self.blocks = kept;
        self.dependencies.retain(|lag| !dropped.contains(&lag.from) && !dropped.contains(&lag.to));
        self.ignore.retain(|pair| !pair.between.iter().any(|name| dropped.contains(name)));
        self.apart.retain(|pair| !pair.between.iter().any(|name| dropped.contains(name)));
        self.nests.retain(|nest| !dropped.contains(&nest.branch));
        for names in self.nests.iter_mut().flat_map(|nest| [&mut nest.blocks, &mut nest.outsiders]) {
            names.retain(|name| !dropped.contains(name));
        }
        for group in &mut self.same_stage {
            group.blocks.retain(|name| !dropped.contains(name));
        }
        self.same_stage.retain(|group| !group.blocks.is_empty());
        self.obstacles.retain(|obstacle| !obstacle.blocks.iter().any(|name| dropped.contains(name)));
        Ok(())
    }
}
