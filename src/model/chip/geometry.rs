//! The shape of a chip's memories and units, from which the demands of P4 tables follow.

use serde::{Deserialize, Serialize};

use super::{Chip, ChipFault};
use crate::model::MAX_PARTIAL_ROWS;

/// What P4 tables are built from, and which resource each piece counts against. Pieces may name the same resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Geometry {
    /// Holds exact keys, action data, registers, counters and meters.
    pub sram: Memory,
    /// Holds ternary, prefix and range keys.
    pub tcam: Memory,
    /// Takes in an exact key, or a selector's inputs.
    pub exact_unit: Unit,
    /// Takes in a ternary, prefix or range key.
    pub ternary_unit: Unit,
    /// Writes a field.
    pub action_unit: Unit,
    /// Carries action data to the action units. Without it, any amount passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_data_unit: Option<Unit>,
    /// The maximum number of `sram` blocks, side by side, across whose words exact keys are packed. Without it, each
    /// starts a word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_packing: Option<u32>,
    /// Taken by each table, part of a table and action call.
    pub table: Slot,
    /// Taken by each conditional.
    pub conditional: Slot,
    /// The width of a counter's cell.
    pub counter_bits: u32,
    /// The width of a meter's cell.
    pub meter_bits: u32,
}

/// One block of memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The resource that counts these blocks.
    pub resource: String,
    /// Its depth.
    pub words: u32,
    /// The width of a word.
    pub bits: u32,
}

/// One match or action unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    /// The resource that counts these units.
    pub resource: String,
    /// Its width.
    pub bits: u32,
}

/// The slot that one table or conditional takes, whatever its size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// The resource that counts these slots.
    pub resource: String,
}

impl Geometry {
    pub(super) fn find_fault(&self, chip: &Chip) -> Option<ChipFault<'static>> {
        let resources = [
            ("sram", &self.sram.resource),
            ("tcam", &self.tcam.resource),
            ("exact_unit", &self.exact_unit.resource),
            ("ternary_unit", &self.ternary_unit.resource),
            ("action_unit", &self.action_unit.resource),
            ("table", &self.table.resource),
            ("conditional", &self.conditional.resource),
        ];
        let action_data = self.action_data_unit.as_ref();
        let mut resources = resources.into_iter().chain(action_data.map(|unit| ("action_data_unit", &unit.resource)));
        if let Some((piece, name)) = resources.find(|(_, name)| chip.find_resource(name).is_none()) {
            let cause = format!("geometry.{piece} draws on {name}, which is not among the [resources]");
            return Some(ChipFault { key: vec!["geometry", piece, "resource"], cause });
        }
        if self.exact_packing.is_some_and(|blocks| blocks as usize > MAX_PARTIAL_ROWS + 1) {
            let cause = format!("geometry.exact_packing must be at most {}", MAX_PARTIAL_ROWS + 1);
            return Some(ChipFault { key: vec!["geometry", "exact_packing"], cause });
        }
        let sizes = [
            ("geometry.sram.words", self.sram.words),
            ("geometry.sram.bits", self.sram.bits),
            ("geometry.tcam.words", self.tcam.words),
            ("geometry.tcam.bits", self.tcam.bits),
            ("geometry.exact_unit.bits", self.exact_unit.bits),
            ("geometry.ternary_unit.bits", self.ternary_unit.bits),
            ("geometry.action_unit.bits", self.action_unit.bits),
            ("geometry.action_data_unit.bits", action_data.map_or(1, |unit| unit.bits)),
            ("geometry.exact_packing", self.exact_packing.unwrap_or(1)),
            ("geometry.counter_bits", self.counter_bits),
            ("geometry.meter_bits", self.meter_bits),
        ];
        let (key, _) = sizes.into_iter().find(|&(_, size)| size == 0)?;
        Some(ChipFault { key: key.split('.').collect(), cause: format!("{key} must be at least 1") })
    }
}

impl Chip {
    /// Describes the first key in which the geometry of `other` differs from this chip's. `None` if either has none.
    /// With `ignores_absent_keys`, the optional keys that this chip lacks are not compared.
    pub(crate) fn find_geometry_difference(&self, other: &Self, ignores_absent_keys: bool) -> Option<String> {
        // The names of resources do not depend on letter case.
        let to_json = |chip: &Self| -> Option<serde_json::Map<_, _>> {
            serde_json::from_str(&serde_json::to_string(chip.geometry.as_ref()?).ok()?.to_lowercase()).ok()
        };
        let (own, other) = (to_json(self)?, to_json(other)?);
        let mut keys = own.keys().chain(other.keys().filter(|_| !ignores_absent_keys));
        let key = keys.find(|&key| own.get(key) != other.get(key))?;
        let [own, other] = [&own, &other].map(|keys| keys.get(key).map_or("absent".into(), ToString::to_string));
        Some(format!("geometry.{key} is {own} here and {other} there"))
    }
}

impl Unit {
    pub(crate) fn count_units(&self, bits: u64) -> u64 {
        bits.div_ceil(self.bits.into())
    }
}
