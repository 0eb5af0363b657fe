//! Blocks, and their builder methods.

use std::collections::BTreeMap;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::{As, MapPreventDuplicates, Same};

use super::{Compiled, Demand, EntryCost, Source};
use crate::model::{Error, Location};

/// A basic block, table or conditional: the unit that gets a stage.
///
/// The `with_` methods set the common fields. Every field is public, for the others.
///
/// ```
/// use stagefit::Block;
///
/// let route = Block::new("route").with_demand("TCAM", 1).with_reads(["vrf"]).with_next(["acl"]);
/// let route = Block { may_end: true, ..route };
/// assert_eq!(route.demand["TCAM"], 1);
/// ```
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(default, skip_serializing_if = "Not::not")]
)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// Unique in the program.
    pub name: String,
    /// What the block needs besides `memory`. Each part of a divided table needs it again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[serde(deserialize_with = "As::<MapPreventDuplicates<Same, Same>>::deserialize")]
    pub demand: Demand,
    /// How many entries it has, if it is a table. The solver may then divide it over stages.
    pub entries: Option<u64>,
    /// The maximum number of entries that resizing may give it, such as the number of values of an exact key.
    pub max_entries: Option<u64>,
    /// What its entries take.
    pub memory: Vec<EntryCost>,
    /// The width of its key, for messages.
    pub key_bits: Option<u64>,
    /// The memory accesses of each of its parts for one packet, by the names in the chip's costs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[serde(deserialize_with = "As::<MapPreventDuplicates<Same, Same>>::deserialize")]
    pub accesses: Demand,
    /// Forbids dividing it.
    pub whole: bool,
    /// What the further parts of a table with a fixed split need. They are placed as `name#2`, `name#3` and so on.
    #[serde(deserialize_with = "As::<Vec<MapPreventDuplicates<Same, Same>>>::deserialize")]
    pub further_parts: Vec<Demand>,
    /// The variables that it reads.
    pub reads: Vec<String>,
    /// Those of its reads that no key or condition needs, so that they cause only an action delay.
    pub action_reads: Vec<String>,
    /// The variables that it writes.
    pub writes: Vec<String>,
    /// Between two blocks that both have this set, only the program's `dependencies` count, and none along the flow.
    pub explicit_dependencies: bool,
    /// The blocks that can run straight after it.
    pub next: Vec<String>,
    /// What it reads and writes only on the way to some of `next`.
    pub branches: Vec<Branch>,
    /// The table whose action it continues. That table controls it, and makes any choice between its successors.
    pub step_of: Option<String>,
    /// Whether the pipeline can also end here, though the block has successors.
    pub may_end: bool,
    /// Whether it can run `exit`, and so controls every block that it reaches.
    pub exits: bool,
    /// Whether all its actions exit, so that the path whose power counts does not continue after it.
    pub always_exits: bool,
    /// Whether it can be the last table of its pipeline, whose power Tofino 1's compiler omits.
    pub may_be_last: bool,
    /// Pipelines run side by side on the same stages.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pipeline: String,
    /// The only stage that it may take.
    pub pin: Option<u32>,
    /// The first stage that it may take.
    pub earliest: Option<u32>,
    /// The last stage that it may take.
    pub latest: Option<u32>,
    /// Where the P4 source defines it.
    pub source: Option<Source>,
    /// The source lines of the statements that it runs, if it is one of the several steps of a table.
    pub lines: Vec<u32>,
    /// What the compiler did with it, if the program is a build.
    pub compiled: Option<Compiled>,
    /// Any JSON value of the caller's. It is preserved verbatim.
    pub meta: Option<Box<RawValue>>,
    /// Where it was read from, for error messages.
    #[serde(skip)]
    pub origin: Origin,
}

/// Reads and writes that bind only the blocks that can run after them, such as those of one action of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// The variables that it reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
    /// The variables that it writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<String>,
    /// Those of its block's successors that can follow it.
    pub next: Vec<String>,
}

impl Block {
    /// Creates a block with no demand, variable or successor.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Sets its demand for `resource`.
    #[must_use]
    pub fn with_demand(mut self, resource: impl Into<String>, amount: u32) -> Self {
        self.demand.insert(resource.into(), amount);
        self
    }

    /// Makes it a divisible table of `entries` entries, which take `memory`.
    #[must_use]
    pub fn with_entries(self, entries: u64, memory: impl IntoIterator<Item = EntryCost>) -> Self {
        Self { entries: Some(entries), memory: memory.into_iter().collect(), ..self }
    }

    /// Adds `variables` to those that it reads.
    #[must_use]
    pub fn with_reads(mut self, variables: impl IntoIterator<Item: Into<String>>) -> Self {
        self.reads.extend(variables.into_iter().map(Into::into));
        self
    }

    /// Adds `variables` to those that it writes.
    #[must_use]
    pub fn with_writes(mut self, variables: impl IntoIterator<Item: Into<String>>) -> Self {
        self.writes.extend(variables.into_iter().map(Into::into));
        self
    }

    /// Adds `blocks` to its successors.
    #[must_use]
    pub fn with_next(mut self, blocks: impl IntoIterator<Item: Into<String>>) -> Self {
        self.next.extend(blocks.into_iter().map(Into::into));
        self
    }

    /// Puts it in `pipeline`.
    #[must_use]
    pub fn with_pipeline(self, pipeline: impl Into<String>) -> Self {
        Self { pipeline: pipeline.into(), ..self }
    }

    /// Pins it to `stage`.
    #[must_use]
    pub fn with_pin(self, stage: u32) -> Self {
        Self { pin: Some(stage), ..self }
    }

    /// The name is mostly empty, and `memcmp`, behind `==`, is very slow on the dangling pointer of an empty string.
    pub(crate) fn is_in_pipeline(&self, pipeline: &str) -> bool {
        self.pipeline.bytes().eq(pipeline.bytes())
    }

    /// What a part with `entries` entries takes of `resource`, besides `demand`.
    pub(crate) fn get_memory(&self, resource: &str, entries: u64) -> u64 {
        let costs = self.memory.iter().filter(|cost| cost.resource == resource);
        costs.map(|cost| cost.of(entries)).fold(0, u64::saturating_add)
    }

    /// What it reads, on any branch.
    pub(crate) fn all_reads(&self) -> impl Iterator<Item = &String> + Clone {
        self.reads.iter().chain(self.branches.iter().flat_map(|branch| &branch.reads))
    }

    /// What it writes, on any branch.
    pub(crate) fn all_writes(&self) -> impl Iterator<Item = &String> + Clone {
        self.writes.iter().chain(self.branches.iter().flat_map(|branch| &branch.writes))
    }
}

/// The locations in the input that describe a block.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub(crate) block: Location,
    pub(crate) resources: Location,
    pub(crate) next: Location,
    /// Why the reader could not work out the demand. It is an error only where the demand is needed.
    pub(crate) no_demand: Option<Error>,
    /// The block's reads and writes that the reader could find in the P4 source.
    pub(crate) accesses: Option<Arc<[Access]>>,
}

/// A read or a write of a variable in the P4 source.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub variable: String,
    pub is_write: bool,
    /// The variable's name in the statement, if the reader knows it.
    pub spelling: Option<String>,
    /// The line of the statement, if the reader knows it.
    pub source: Option<Arc<Source>>,
}

impl From<Location> for Origin {
    fn from(at: Location) -> Self {
        Self { block: at.clone(), resources: at.clone(), next: at, ..Self::default() }
    }
}
