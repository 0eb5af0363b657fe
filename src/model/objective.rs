//! The quantities that a solve can minimise, and whether a problem defines them.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Build, BuildScope, Error, LatencyCosts, MAX_GROUPED_STAGES, PowerCosts, Problem, Result};

/// What to minimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The number of stages
    #[default]
    Stages,
    /// The delays between stages, in clock cycles
    Latency,
    /// The memory that a packet can activate, in milliwatts
    Power,
}

impl Objective {
    /// The unit of its values.
    pub fn get_unit(self) -> &'static str {
        match self {
            Self::Stages => "stages",
            Self::Latency => "cycles",
            Self::Power => "mW",
        }
    }

    /// As [`Self::format_value`], for the sum of `pipelines`. `None` if that is empty.
    pub(crate) fn format_total(self, pipelines: &IndexMap<String, u64>) -> Option<String> {
        Some(self.format_value(pipelines.values().copied().reduce(u64::saturating_add)?, pipelines))
    }

    /// Such as `410 cycles (ingress 242, egress 168)`, where `value` is the sum of `pipelines` unless that is empty.
    pub(crate) fn format_value(self, value: u64, pipelines: &IndexMap<String, u64>) -> String {
        let named = pipelines.iter().filter(|(name, _)| !name.is_empty());
        let terms = named.map(|(name, value)| format!("{name} {value}")).join(", ");
        format!("{value} {}{}", self.get_unit(), if terms.is_empty() { terms } else { format!(" ({terms})") })
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Problem {
    /// For a build: the latency of the compiler's own placement in cycles, by pipeline. Empty if it is unknown.
    pub fn get_compiler_latency(&self) -> IndexMap<String, u64> {
        self.build().map(Build::get_latencies).unwrap_or_default()
    }

    /// Fails unless `objective` is defined for this problem.
    pub(crate) fn check_costs(&self, objective: Objective) -> Result<()> {
        match objective {
            Objective::Stages => Ok(()),
            Objective::Latency => self.get_latency_costs().map(drop),
            Objective::Power => self.get_power_costs().map(drop),
        }
    }

    /// Fails with the keys to add if the chip has none.
    pub(crate) fn get_latency_costs(&self) -> Result<&LatencyCosts> {
        let keys = "the keys match, action and none, which are the delays between two stages in cycles";
        let costs = self.chip.latency.as_ref();
        let costs = costs.ok_or_else(|| self.create_missing_costs_error(Objective::Latency, keys))?;
        if costs.groups.is_some() && self.chip.stages.is_none_or(|stages| stages > MAX_GROUPED_STAGES) {
            let name = &self.chip.name;
            return Err(Error::new(format!(
                "chip {name} has latency.groups, so it needs the key stages, with at most {MAX_GROUPED_STAGES}"
            )));
        }
        Ok(costs)
    }

    /// Fails with the keys to add if the chip has none.
    pub(crate) fn get_power_costs(&self) -> Result<&PowerCosts> {
        let keys =
            "the keys searched and read, such as searched = { TCAM = 47 } and read = { SRAM = 13 } in milliwatts";
        let costs = self.chip.power.as_ref().ok_or_else(|| self.create_missing_costs_error(Objective::Power, keys))?;
        if self.program.get_build_scope() == Some(BuildScope::AsBuilt) {
            return Err(Error::new(
                "the tables as built have fixed parts, so placing them cannot save power; use the build's default model",
            ));
        }
        Ok(costs)
    }

    fn create_missing_costs_error(&self, objective: Objective, keys: &str) -> Error {
        let name = &self.chip.name;
        Error::new(format!(
            "chip {name} has no costs for {objective}; add [{objective}] to its file, with {keys}, or use a built-in \
             chip that has them: rmt, tofino1 or tofino2"
        ))
    }

    /// The lower of `max_stages` and the chip's stages, within which `objective` is minimised.
    pub(crate) fn get_stage_limit(&self, objective: Objective, max_stages: Option<u32>) -> Result<u32> {
        max_stages.into_iter().chain(self.chip.stages).min().ok_or_else(|| {
            let name = &self.chip.name;
            Error::new(format!("minimising {objective} needs a stage limit; give one, or add stages to chip {name}"))
        })
    }
}
