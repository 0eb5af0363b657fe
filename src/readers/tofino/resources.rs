//! `logs/resources.json`: the users of every unit of every stage.

use itertools::Itertools;
use serde::Deserialize;

use super::{
    CrossbarInput, EXACT_BITS, GATEWAYS, HASH_DIST, MAP_RAM, METER_ALUS, SRAM, STATS_ALUS, TCAM, TERNARY_BITS, Usage,
    strip_gress,
};

#[derive(Deserialize)]
#[serde(expecting = "the resources of a Tofino build")]
pub(super) struct Resources {
    pub run_id: Option<String>,
    resources: Pipe,
}

#[derive(Deserialize)]
struct Pipe {
    mau: Option<PipeUnits>,
    /// Before version 2 of the schema, the one pipe stands in a list.
    #[serde(default)]
    pipes: Vec<Pipe>,
}

#[derive(Deserialize)]
struct PipeUnits {
    #[serde(rename = "nStages")]
    count: Option<u32>,
    mau_stages: Vec<StageUnits>,
}

#[derive(Deserialize)]
struct StageUnits {
    stage_number: u32,
    logical_tables: UnitList,
    gateways: UnitList,
    rams: UnitList,
    tcams: UnitList,
    map_rams: UnitList,
    meter_alus: UnitList,
    statistic_alus: UnitList,
    #[serde(default)]
    hash_distribution_units: UnitList,
    #[serde(default)]
    vliw: UnitList,
    #[serde(default)]
    xbar_bytes: UnitList,
}

/// Each kind of unit has a name of its own for the list.
#[derive(Default, Deserialize)]
struct UnitList {
    #[serde(default, alias = "ids", alias = "gateways", alias = "srams", alias = "tcams", alias = "maprams")]
    #[serde(alias = "meters", alias = "stats", alias = "instructions", alias = "bytes")]
    units: Vec<UnitUsage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UnitUsage {
    usages: Vec<Use>,
    /// In place of `usages`, for a logical table since version 2.3.
    table_name: Option<String>,
    /// Likewise for an instruction.
    color_usages: Vec<UnitUsage>,
    /// Of a byte of the crossbars.
    byte_number: u32,
}

#[derive(Deserialize)]
struct Use {
    used_by: String,
    /// Of an instruction: its actions or, before version 2.3, one.
    #[serde(default)]
    action_names: Vec<String>,
    detail: Option<String>,
    #[serde(default)]
    used_for: String,
    /// Of a byte of the crossbars, since version 2.3.
    #[serde(default)]
    slices: Vec<FieldSlice>,
}

#[derive(Deserialize)]
struct FieldSlice {
    field_name: String,
    lsb: u32,
    msb: u32,
}

impl UnitUsage {
    fn list_users(&self) -> impl Iterator<Item = &String> {
        self.usages.iter().map(|usage| &usage.used_by).chain(&self.table_name).dedup()
    }
}

impl Resources {
    fn get_stages(&self) -> Option<&PipeUnits> {
        self.resources.pipes.iter().chain([&self.resources]).find_map(|pipe| pipe.mau.as_ref())
    }

    /// Those of the chip.
    pub fn stage_count(&self) -> Option<u32> {
        self.get_stages()?.count.filter(|&count| count > 0)
    }

    /// `None` if it has no tables.
    pub fn into_usage(self) -> Option<Usage> {
        let mut usage = Usage::default();
        for stage in &self.get_stages()?.mau_stages {
            let kinds = [
                (GATEWAYS, &stage.gateways),
                (SRAM, &stage.rams),
                (TCAM, &stage.tcams),
                (MAP_RAM, &stage.map_rams),
                (METER_ALUS, &stage.meter_alus),
                (STATS_ALUS, &stage.statistic_alus),
                (HASH_DIST, &stage.hash_distribution_units),
            ];
            for (resource, UnitList { units }) in kinds {
                // A unit with several users is charged to none, since they may share it wherever they meet.
                let users = units.iter().filter_map(|unit| unit.list_users().exactly_one().ok());
                users.for_each(|user| usage.add(stage.stage_number, user, resource, 1));
            }
            for table in stage.logical_tables.units.iter().flat_map(UnitUsage::list_users) {
                usage.stages.entry(table.clone()).or_default().insert(stage.stage_number);
            }
            for used in stage.vliw.units.iter().flat_map(|unit| &unit.color_usages).flat_map(|color| &color.usages) {
                let actions = used.action_names.iter().chain(&used.detail).cloned();
                usage.actions.entry(used.used_by.clone()).or_default().extend(actions);
            }
            for UnitUsage { usages, byte_number, .. } in &stage.xbar_bytes.units {
                for Use { used_by, used_for, slices, .. } in usages {
                    let resource = match used_for.as_str() {
                        "ternary_match" => Some(TERNARY_BITS),
                        "exact_match" => Some(EXACT_BITS),
                        _ => None,
                    };
                    let inputs = slices.iter().map(|&FieldSlice { ref field_name, lsb, msb }| CrossbarInput {
                        field: strip_gress(field_name).into(),
                        lsb,
                        msb,
                        stage: stage.stage_number,
                        byte_number: *byte_number,
                        resource,
                    });
                    usage.inputs.entry(used_by.clone()).or_default().extend(inputs);
                }
            }
        }
        (!usage.stages.is_empty()).then_some(usage)
    }
}
