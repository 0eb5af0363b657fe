//! What a program keeps of the compiler run that it was read from.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Marks a program as read from a compiler's build.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    /// Which compiles its bound holds for.
    #[serde(default)]
    pub scope: BuildScope,
    /// The rules that are left out because the build's files do not give them.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// The rules that are left out because the compiler's own placement breaks them.
    #[serde(default)]
    pub broken_rules: Vec<String>,
    /// The stages that the compiler used, also for the further parts of a table whose entries the build does not state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stages: Option<u32>,
    /// Whether its `context.json` has no tables, so that the declared sizes are unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_sizes: bool,
    /// The latency and the power of the compiler's own placement, by pipeline. Empty if it does not fit the chip.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub costs: IndexMap<String, PipelineCosts>,
}

/// The latency and the power of one pipeline of a build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PipelineCosts {
    /// In cycles, as stagefit computes it from the build's tables and containers by the compiler's rule.
    pub computed_latency: Option<u32>,
    /// In cycles, as `logs/power.json` states it.
    pub reported_latency: Option<u32>,
    /// In cycles, as the assembler states it in `context.json`. It pads egress further than the compiler.
    pub assembled_latency: Option<u32>,
    /// In milliwatts, as stagefit computes it from the build's memories by the compiler's rule.
    pub computed_power: Option<u32>,
    /// In milliwatts, as `logs/power.json` states it.
    pub reported_power: Option<u32>,
}

/// Which compiles the bound of a build holds for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildScope {
    /// Those with this build's containers, splits and gateways.
    #[default]
    AsBuilt,
    /// Every compile of the program.
    Program,
}

impl Build {
    /// What every result for a build as built says.
    pub const CAVEAT: &str =
        "this holds for the tables as this build made them, and a shorter placement needs a recompile";

    /// What every result for this build says.
    pub fn get_caveat(&self) -> &'static str {
        match self.scope {
            BuildScope::AsBuilt => Self::CAVEAT,
            BuildScope::Program => "a bound holds for every compile, and only a recompile confirms a placement",
        }
    }

    /// The latency of each pipeline in cycles: as reported, else as computed, else as assembled. Empty if it is unknown.
    pub fn get_latencies(&self) -> IndexMap<String, u64> {
        self.collect_costs(|costs| costs.reported_latency.or(costs.computed_latency).or(costs.assembled_latency))
    }

    /// The power of each pipeline in milliwatts: as reported, else as computed. Empty if it is unknown.
    pub fn get_powers(&self) -> IndexMap<String, u64> {
        self.collect_costs(|costs| costs.reported_power.or(costs.computed_power))
    }

    fn collect_costs(&self, get_cost: impl Fn(&PipelineCosts) -> Option<u32>) -> IndexMap<String, u64> {
        let costs = self.costs.iter().map(|(name, costs)| Some((name.clone(), get_cost(costs)?.into())));
        costs.collect::<Option<_>>().unwrap_or_default()
    }

    /// Where a table keeps its entries: in the first of these that it takes any of.
    pub(crate) const MEMORIES: [&str; 2] = ["TCAM", "SRAM"];

    /// The warnings about its rules. The program's model is a relaxation in any case, so what that leaves out is none.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.left_out.iter().filter(|_| self.scope == BuildScope::AsBuilt).chain(&self.broken_rules)
    }
}

/// What the compiler did with a block.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiled {
    /// The stage that it gave the block or its first part. `None` if the compile failed in placement.
    pub stage: Option<u32>,
    /// The stage and the entries of each part, if it divided the block.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<(u32, u64)>,
    /// The first stage that an `@stage` annotation in the source gives the table.
    pub stage_hint: Option<u32>,
    /// Its name for the table, which the parts of a split one share.
    pub table: String,
    /// What it made the table from.
    pub from: Construct,
    /// The entries that it compiled for the block, if they are known. As built, only for a part of a split table.
    pub entries: Option<u64>,
}

impl Compiled {
    /// With no stage.
    pub fn new(table: &str, from: Construct) -> Self {
        Self { stage: None, parts: Vec::new(), stage_hint: None, table: table.into(), from, entries: None }
    }

    /// The stage and the entries of each part, also of an undivided block. One with no entries counts as having one.
    pub(crate) fn list_parts(&self) -> impl Iterator<Item = (u32, u64)> {
        let undivided = self.stage.filter(|_| self.parts.is_empty()).map(|stage| (stage, self.entries.unwrap_or(1)));
        self.parts.iter().copied().chain(undivided)
    }

    pub(crate) fn get_last_stage(&self) -> Option<u32> {
        self.parts.iter().map(|&(stage, _)| stage).chain(self.stage).max()
    }
}

/// The pieces of P4 that become tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Construct {
    /// A table that the author declared.
    Table,
    /// Statements, or a call of an action, in a control's body.
    Statements,
    /// The test of an `if`.
    Condition,
    /// A register that Tofino 2 can place after the tables that use it.
    Register,
}
