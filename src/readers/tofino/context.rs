//! `context.json`: each table's memory, as the assembler describes it to the driver.

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::{As, OneOrMany, Same};

use super::logs::StageTiming;
use super::{GATEWAYS, MAP_RAM, METER_ALUS, Primitive, SRAM, STATS_ALUS, TCAM, Usage};

#[derive(Deserialize)]
#[serde(expecting = "the context of a Tofino build")]
pub(super) struct ContextFile {
    pub run_id: Option<String>,
    pub target: Option<String>,
    #[serde(default)]
    pub program_name: String,
    pub tables: Vec<Table>,
    #[serde(default)]
    pub mau_stage_characteristics: Vec<StageTiming>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Table {
    pub name: String,
    pub handle: u64,
    pub direction: String,
    pub table_type: String,
    /// As declared.
    pub size: i64,
    pub how_referenced: String,
    pub match_key_fields: Vec<KeyField>,
    pub static_entries: Vec<IgnoredAny>,
    pub actions: Vec<TableAction>,
    pub stage_tables: Vec<StageTable>,
    pub match_attributes: Option<Match>,
    pub action_data_table_refs: Vec<Reference>,
    statistics_table_refs: Vec<Reference>,
    meter_table_refs: Vec<Reference>,
    stateful_table_refs: Vec<Reference>,
    selection_table_refs: Vec<Reference>,
    /// Of a counter: `packets`, `bytes` or `packets_and_bytes`.
    pub statistics_type: String,
    /// Set for the register that a selector keeps in its own memory.
    pub bound_to_selection_table_handle: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct KeyField {
    pub name: String,
    /// The field, where `name` is an annotation's.
    pub global_name: String,
    pub bit_width: u32,
    pub match_type: String,
}

#[derive(Deserialize)]
pub(super) struct Reference {
    pub handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TableAction {
    pub name: String,
    pub allowed_as_hit_action: bool,
    pub is_compiler_added_action: bool,
    pub primitives: Vec<Primitive>,
}

/// An algorithmic table is made of others.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Match {
    pub stage_tables: Vec<StageTable>,
    pub pre_classifier: Option<Box<Table>>,
    pub atcam_table: Option<Box<Table>>,
    pub units: Vec<Table>,
    pub number_partitions: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StageTable {
    /// -1 for the table that the parser looks up.
    pub stage_number: i32,
    pub stage_table_type: String,
    /// The entries that its memory holds.
    pub size: Option<i64>,
    has_attached_gateway: bool,
    pub pack_format: Vec<PackFormat>,
    pub action_format: Vec<ActionFormat>,
    memory_resource_allocation: Option<Allocations>,
    color_memory_resource_allocation: Option<Allocations>,
    pub ways: Vec<StageTable>,
    pub ternary_indirection_stage_table: Option<Box<StageTable>>,
    pub idletime_stage_table: Option<Box<StageTable>>,
}

/// The layout of one word of a table.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PackFormat {
    pub entries_per_table_word: u32,
    /// Of action data: the action whose layout this is.
    pub action_handle: u64,
    pub entries: Vec<PackedEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PackedEntry {
    pub fields: Vec<PackedField>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PackedField {
    pub field_name: String,
    /// What the bits hold, such as `spec` for a key or a parameter.
    pub source: String,
    pub start_bit: u32,
    pub field_width: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ActionFormat {
    pub action_handle: u64,
    pub immediate_fields: Vec<ImmediateField>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ImmediateField {
    pub param_name: String,
    pub param_type: String,
    pub param_shift: u32,
    pub dest_width: u32,
}

#[derive(Deserialize)]
struct Allocations(#[serde(with = "As::<OneOrMany<Same>>")] Vec<MemoryAllocation>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct MemoryAllocation {
    /// The columns of an algorithmic TCAM, which lie in SRAM, have none.
    memory_type: Option<String>,
    memory_units_and_vpns: Vec<MemoryUnits>,
    #[serde(with = "As::<OneOrMany<Same>>")]
    spare_bank_memory_unit: Vec<i64>,
}

#[derive(Deserialize)]
struct MemoryUnits {
    memory_units: Vec<i64>,
}

impl Table {
    /// Itself, and all tables that it is made of, but for the pre-classifier of an algorithmic LPM table.
    pub fn get_units(&self) -> Vec<&Self> {
        let inner = self.match_attributes.iter().flat_map(|it| it.atcam_table.as_deref().into_iter().chain(&it.units));
        std::iter::once(self).chain(inner.flat_map(Self::get_units)).collect()
    }

    /// The handles of its counters, meters, registers and selectors.
    pub fn list_updated_tables(&self) -> impl Iterator<Item = u64> {
        let references = [
            &self.statistics_table_refs,
            &self.meter_table_refs,
            &self.stateful_table_refs,
            &self.selection_table_refs,
        ];
        references.into_iter().flatten().map(|reference| reference.handle).unique()
    }

    /// Its own parts in `stage`, without those of the tables that it is made of.
    pub fn list_parts_in(&self, stage: u32) -> impl Iterator<Item = &StageTable> {
        let parts = self.stage_tables.iter().chain(self.match_attributes.iter().flat_map(|it| &it.stage_tables));
        parts.filter(move |part| u32::try_from(part.stage_number) == Ok(stage))
    }

    pub fn list_all_stage_tables(&self) -> Vec<&StageTable> {
        let mut all = self.stage_tables.iter().collect_vec();
        if let Some(Match { stage_tables, pre_classifier, atcam_table, units, .. }) = &self.match_attributes {
            let inner = pre_classifier.iter().chain(atcam_table).map(AsRef::as_ref).chain(units);
            all.extend(stage_tables.iter().chain(inner.flat_map(Self::list_all_stage_tables)));
        }
        all
    }
}

impl StageTable {
    /// Whether it has any units of memory. A table that became a gateway has none.
    pub fn has_memory(&self) -> bool {
        !self.list_allocations().is_empty()
    }

    /// Whether a meter keeps its colours in map RAM.
    pub fn has_color_memory(&self) -> bool {
        self.color_memory_resource_allocation.is_some()
    }

    /// The TCAMs that a lookup searches, and the SRAMs that it reads, which are one row of each way or column.
    pub fn count_activated_units(&self) -> (u64, u64) {
        let (mut tcam_count, mut sram_count) = (0, 0);
        for MemoryAllocation { memory_type, memory_units_and_vpns: rows, .. } in self.list_allocations() {
            let mut widths = rows.iter().map(|row| row.memory_units.len() as u64);
            match memory_type.as_deref() {
                Some("tcam") => tcam_count += widths.sum::<u64>(),
                Some("sram") | None => sram_count += widths.next().unwrap_or(0),
                _ => {}
            }
        }
        (tcam_count, sram_count)
    }

    fn list_allocations(&self) -> Vec<&MemoryAllocation> {
        let own = self.memory_resource_allocation.iter().chain(&self.color_memory_resource_allocation);
        let inner = self.ternary_indirection_stage_table.iter().chain(&self.idletime_stage_table).map(AsRef::as_ref);
        own.flat_map(|all| &all.0).chain(inner.chain(&self.ways).flat_map(Self::list_allocations)).collect()
    }
}

impl ContextFile {
    /// `None` if it has no tables, as after a failure of the assembler.
    pub fn to_usage(&self) -> Option<Usage> {
        let mut usage = Usage::default();
        for table in self.tables.iter().filter(|table| table.bound_to_selection_table_handle.is_none()) {
            let (name, is_match) = (&table.name, table.table_type == "match");
            let alu = match table.table_type.as_str() {
                "stateful" | "meter" | "selection" => Some(METER_ALUS),
                "statistics" => Some(STATS_ALUS),
                _ => None,
            };
            usage.actions.entry(name.clone()).or_default().extend(table.actions.iter().map(|it| it.name.clone()));
            for (stage, parts) in table.list_all_stage_tables().into_iter().into_group_map_by(|part| part.stage_number)
            {
                let Ok(stage) = u32::try_from(stage) else { continue };
                let allocations = parts.iter().flat_map(|part| part.list_allocations()).collect_vec();
                let count = |kind: &str| {
                    let of_kind = allocations.iter().filter(|it| it.memory_type.as_deref().unwrap_or("sram") == kind);
                    let units =
                        of_kind.clone().flat_map(|it| &it.memory_units_and_vpns).flat_map(|it| &it.memory_units);
                    // Other tables name a spare bank too, but have none.
                    let spares = of_kind.filter(|_| alu.is_some()).flat_map(|it| &it.spare_bank_memory_unit);
                    units.chain(spares).unique().count()
                };
                usage.add(stage, name, SRAM, count("sram"));
                usage.add(stage, name, TCAM, count("tcam"));
                usage.add(stage, name, MAP_RAM, count("map_ram") + alu.map_or(0, |_| count("sram")));
                alu.into_iter().for_each(|alu| usage.add(stage, name, alu, 1));
                if is_match {
                    usage.add(stage, name, GATEWAYS, parts.iter().filter(|part| part.has_attached_gateway).count());
                    usage.stages.entry(name.clone()).or_default().insert(stage);
                    let sizes = parts.iter().filter_map(|part| u64::try_from(part.size?).ok());
                    usage.entries.insert((name.clone(), stage), sizes.fold(0, u64::saturating_add));
                }
            }
        }
        (!usage.stages.is_empty()).then_some(usage)
    }
}
