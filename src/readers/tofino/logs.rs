//! The latency and the power that a build reports.

use serde::Deserialize;

use crate::model::{LatencyCosts, StageGroups};

/// `logs/power.json`.
#[derive(Deserialize)]
pub(super) struct PowerLog {
    pub run_id: Option<String>,
    pub total_power: Vec<GressPower>,
    pub total_latency: Vec<GressLatency>,
}

#[derive(Deserialize)]
pub(super) struct GressLatency {
    pub gress: String,
    pub latency: u32,
}

#[derive(Deserialize)]
pub(super) struct GressPower {
    pub gress: String,
    /// In watts.
    pub power: f64,
}

/// An item of `mau_stage_characteristics` in `context.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StageTiming {
    pub gress: String,
    pub cycles_contribute_to_latency: u32,
}

/// The assembler's figure. It pads egress further than the compiler, and counts all stages of the chip.
pub(super) fn find_assembled_latency(timings: &[StageTiming], groups: &StageGroups, gress: &str) -> Option<u32> {
    let delays = timings.iter().filter(|stage| stage.gress == gress).map(|stage| stage.cycles_contribute_to_latency);
    Some(delays.reduce(u32::saturating_add)?.saturating_add(groups.constant))
}

/// Drops the padding of a pipeline whose reported latency is below it, as after `--disable-egress-latency-padding`.
pub(super) fn drop_disabled_padding(costs: &mut LatencyCosts, timings: &[StageTiming]) {
    let Some(groups) = &mut costs.groups else { return };
    for index in 0..groups.pipelines.len() {
        let reported =
            groups.pipelines.get_index(index).and_then(|(gress, _)| find_assembled_latency(timings, groups, gress));
        if reported.is_some_and(|latency| latency < groups.pipelines[index]) {
            groups.pipelines[index] = 0;
        }
    }
}
