//! A chip's costs in latency and in power. docs/objectives.md defines both.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Chip, ChipFault};
use crate::model::MAX_COST;

/// How long a dependency makes the later stage wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delay {
    /// Only an action needs the earlier block's result, so the lookup can overlap with that block.
    Action,
    /// A key or a condition needs it.
    Match,
}

/// The delays between stages, in clock cycles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LatencyCosts {
    /// The delay for a match dependency.
    pub r#match: u32,
    /// The delay for an action dependency.
    pub action: u32,
    /// The delay between two stages with no dependency.
    pub none: u32,
    /// Set if each stage has exactly one of the three delays. Without it, a stage starts as soon as it can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<StageGroups>,
}

/// Tofino's timing. A stage with the match delay starts a group, and a match dependency must lead to a later group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StageGroups {
    /// The pipelines that are timed, each with the minimum to which its latency is padded. A block without a pipeline
    /// belongs to the first.
    pub pipelines: IndexMap<String, u32>,
    /// The stages besides stage 0 that always start a group.
    #[serde(default)]
    pub starts: Vec<u32>,
    /// The cycles that each pipeline takes besides its stages.
    #[serde(default)]
    pub constant: u32,
    /// What lengthens a group.
    #[serde(default)]
    pub extras: Vec<ExtraDelay>,
}

/// Cycles that a group takes once if any of its blocks has one of `uses`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtraDelay {
    /// The additional delay.
    pub cycles: u32,
    /// Names of resources, or of a block's `accesses`.
    pub uses: Vec<String>,
}

/// The power of one part of a table, in milliwatts for each unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PowerCosts {
    /// By resource, where a lookup activates all that the part has, such as TCAM.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub searched: IndexMap<String, u32>,
    /// By resource, where a lookup activates one row, such as SRAM. A row is what a part with one entry has.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub read: IndexMap<String, u32>,
    /// By the names in a block's `accesses`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub accesses: IndexMap<String, u32>,
    /// Whether only the heaviest path of each pipeline counts, instead of all blocks. If some of its blocks have
    /// `may_be_last`, that is the minimum over those of the heaviest path through one, without its own power.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub heaviest_path: bool,
}

impl Chip {
    /// The same chip for the stage count, which no cost changes.
    pub(crate) fn remove_costs(&self) -> Self {
        Self { latency: None, power: None, ..self.clone() }
    }
}

impl LatencyCosts {
    pub(crate) fn get_cycles(&self, delay: Delay) -> u32 {
        match delay {
            Delay::Action => self.action,
            Delay::Match => self.r#match,
        }
    }

    pub(super) fn find_fault(&self) -> Option<ChipFault<'static>> {
        let create_fault = |key, cause| Some(ChipFault { key: vec!["latency", key], cause });
        if ![1, self.none, self.action, self.r#match, MAX_COST].is_sorted() {
            return create_fault("match", format!("latency needs 1 <= none <= action <= match <= {MAX_COST}"));
        }
        let StageGroups { pipelines, constant, extras, .. } = self.groups.as_ref()?;
        let mut cycles = pipelines.values().chain([constant]).chain(extras.iter().map(|extra| &extra.cycles));
        let cause = match () {
            () if pipelines.is_empty() => "needs at least one of pipelines".into(),
            () if extras.len() > u64::BITS as usize => format!("can have at most {} extras", u64::BITS),
            () if cycles.any(|&cycles| cycles > MAX_COST) => format!("can have no delay above {MAX_COST} cycles"),
            () => return None,
        };
        create_fault("groups", format!("latency.groups {cause}"))
    }
}

impl StageGroups {
    /// The index in `pipelines` of the program's pipeline `name`. `None` if it is not timed.
    pub(crate) fn find_pipeline(&self, name: &str) -> Option<usize> {
        if name.is_empty() { Some(0) } else { self.pipelines.get_index_of(name) }
    }

    pub(crate) fn is_fixed_start(&self, stage: u32) -> bool {
        stage == 0 || self.starts.contains(&stage)
    }
}

impl PowerCosts {
    pub(super) fn find_fault(&self, chip: &Chip) -> Option<ChipFault<'_>> {
        let tables = [("searched", &self.searched), ("read", &self.read), ("accesses", &self.accesses)];
        let mut costs = tables.into_iter().flat_map(|(key, costs)| costs.iter().map(move |cost| (key, cost)));
        costs.find_map(|(key, (name, &milliwatts))| {
            let cause = if key != "accesses" && chip.find_resource(name).is_none() {
                "is not among the [resources]".into()
            } else {
                (milliwatts > MAX_COST).then(|| format!("must be at most {MAX_COST}"))?
            };
            Some(ChipFault { key: vec!["power", key, name], cause: format!("power.{key}.{name} {cause}") })
        })
    }
}
