//! What `context.json` says of a table that holds in every compile: the widths of its entries, and so their memory.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::layouts::{self, EntryBits, GHOST_BITS, Layout, SRAM_WORDS};
use crate::model::EntryCost;
use crate::readers::tofino::{Files, MAP_RAM, PackFormat, PackedField, StageTable, TCAM, Table};

/// The lines of one TCAM, and their width.
pub(super) const TCAM_LINES: u64 = 512;
pub(super) const TCAM_BITS: u32 = 44;
/// A hash table has this many ways at least, unless its key is its address or `@ways` says otherwise.
const MIN_WAYS: u32 = 4;
/// A key of up to this many bits can be its own address, so that a lookup reads one way.
const MAX_IDENTITY_BITS: u32 = 18;
/// The maximum number of TCAM lines that the compiler reserves for an entry with a range.
const MAX_RANGE_LINES: u32 = 8;
/// A wider field is taken to have this many bits, which keeps all sums small.
const MAX_FIELD_BITS: u32 = 1 << 11;

pub(super) struct Shape {
    /// As declared, or the number of values of its key if that is less.
    pub entries: u64,
    /// The number of values of an exact key.
    pub max_entries: Option<u64>,
    /// In lines: an entry with a range takes several.
    pub memory: Vec<EntryCost>,
    /// The entries that `TCAM_LINES` lines hold.
    pub entries_per_tcam: u64,
    /// The lines that a part has at least, for which its direct counters and registers have cells too.
    pub min_lines: u64,
    pub is_ternary: bool,
    /// The SRAMs that a lookup reads in each part at least.
    pub min_reads: u32,
}

/// The parts of a match table.
pub(super) fn list_stage_tables(table: &Table) -> Vec<&StageTable> {
    let attributes = table.get_units().into_iter().filter_map(|unit| unit.match_attributes.as_ref());
    attributes.flat_map(|it| &it.stage_tables).filter(|part| part.stage_number >= 0).collect()
}

fn list_fields(format: &PackFormat) -> impl Iterator<Item = &PackedField> {
    format.entries.first().into_iter().flat_map(|entry| &entry.fields)
}

/// The bits of an entry of `part` whose source is one of `sources`.
fn count_bits(part: &StageTable, sources: &[&str]) -> u32 {
    let fields = part.pack_format.first().into_iter().flat_map(list_fields);
    let widths = fields.filter(|field| sources.contains(&field.source.as_str())).map(|field| field.field_width);
    widths.fold(0, u32::saturating_add).min(MAX_FIELD_BITS)
}

/// The bits of the key that the address of an entry of `part` implies. `None` if it has no ways.
fn count_ghost_bits(part: &StageTable) -> Option<u32> {
    let depths = part.ways.iter().map(|way| {
        let pack = way.pack_format.first().map_or(1, |format| format.entries_per_table_word.max(1));
        way.size.unwrap_or(0).unsigned_abs() / (SRAM_WORDS * u64::from(pack))
    });
    depths.min().map(|depth| GHOST_BITS + depth.max(1).ilog2())
}

/// The maximum parameter bits that one action uses, in `part`'s entries and in `data_tables`. A bit that this build
/// stores twice counts once, and constants count for nothing: both depend on the containers.
pub(super) fn count_parameter_bits(part: Option<&StageTable>, data_tables: &[&StageTable]) -> u32 {
    let immediate = part.iter().flat_map(|part| &part.action_format).flat_map(|action| {
        let fields = action.immediate_fields.iter().filter(|field| field.param_type == "parameter");
        fields.map(|field| (action.action_handle, &field.param_name, field.param_shift, field.dest_width))
    });
    let in_tables = data_tables.iter().flat_map(|table| &table.pack_format).flat_map(|format| {
        let fields = list_fields(format).filter(|field| field.source == "spec");
        fields.map(|field| (format.action_handle, &field.field_name, field.start_bit, field.field_width))
    });
    let mut bits: HashMap<u64, BTreeSet<(&String, u32)>> = HashMap::new();
    for (action, parameter, start, width) in immediate.chain(in_tables) {
        let indices = start..start.saturating_add(width.min(MAX_FIELD_BITS));
        bits.entry(action).or_default().extend(indices.map(|index| (parameter, index)));
    }
    bits.values().map(|bits| (bits.len() as u32).min(MAX_FIELD_BITS)).max().unwrap_or(0)
}

impl Shape {
    /// `None` for a table that needs no memory for entries: it has no key, or it can become a gateway.
    pub fn new(table: &Table, files: &Files) -> Option<Self> {
        let parts = list_stage_tables(table);
        let part = *parts.first()?;
        // The maximum number of constant entries that fit a gateway.
        let gateway_rows = if files.target.nesting { 1 } else { 4 };
        let is_gateway = !part.has_memory() && part.stage_table_type != "hash_action";
        if table.match_key_fields.is_empty() || is_gateway || (1..=gateway_rows).contains(&table.static_entries.len()) {
            return None;
        }
        let entries = u64::try_from(table.size).ok().filter(|&size| size > 0).unwrap_or(TCAM_LINES);
        let (memory, entries_per_tcam) = (Vec::new(), TCAM_LINES);
        let mut shape = Self {
            entries,
            max_entries: None,
            memory,
            entries_per_tcam,
            min_lines: 0,
            is_ternary: false,
            min_reads: 0,
        };
        let bits = count_entry_bits(table, part, files);
        let layouts = match part.stage_table_type.as_str() {
            "ternary_match" => {
                shape.add_tcam(table, &parts)?;
                layouts::list_ternary_layouts(EntryBits { key: 0, version: 0, ..bits })
            }
            "algorithmic_tcam_match" => {
                let attributes = table.get_units().into_iter().filter_map(|unit| unit.match_attributes.as_ref());
                let partitions = attributes.map(|it| it.number_partitions).fold(1, u32::max).min(1 << 16);
                layouts::list_partitioned_layouts(bits, partitions.div_ceil(SRAM_WORDS as u32))
            }
            "hash_match" | "hash_action" | "proxy_hash_match" => shape.list_exact_layouts(table, part, bits),
            _ => return None,
        };
        let has_ways = shape.max_entries.is_none_or(|values| values > 1 << MAX_IDENTITY_BITS);
        let way_count = if has_ways { part.ways.len().clamp(1, MIN_WAYS as usize) as u32 } else { 1 };
        shape.min_reads = layouts::count_min_reads(&layouts, way_count);
        shape.min_lines = layouts::get_min_entries(&layouts);
        shape.memory.extend(layouts::find_cheapest_cost(&layouts));
        if let Some(format) = part.idletime_stage_table.as_ref().and_then(|idle| idle.pack_format.first()) {
            shape.memory.push(make_cost(MAP_RAM, format.entries_per_table_word, shape.min_lines));
        }
        Some(shape)
    }

    /// `None` if the build gave it no TCAM.
    fn add_tcam(&mut self, table: &Table, parts: &[&StageTable]) -> Option<()> {
        let ranges = table.match_key_fields.iter().filter(|key| key.match_type == "range");
        let range_bits = ranges.map(|key| key.bit_width.min(MAX_FIELD_BITS)).collect_vec();
        // Each nibble of a range takes a byte.
        let bits = count_bits(parts[0], &["spec", "version"]) + 2 * range_bits.iter().sum::<u32>();
        let built_lines = parts.iter().filter_map(|part| u64::try_from(part.size?).ok()).fold(0, u64::saturating_add);
        if bits == 0 || built_lines == 0 {
            return None;
        }
        self.is_ternary = true;
        let amount = bits.div_ceil(TCAM_BITS);
        self.memory.push(EntryCost { resource: TCAM.into(), amount, entries: TCAM_LINES, ..EntryCost::default() });
        // The compiler takes one entry in four, rounded down, to have a range. `@entries_with_ranges` may say fewer.
        let lines = range_bits.iter().map(|bits| (2 * bits.div_ceil(4)).saturating_sub(1)).fold(1, u32::max);
        let extra_lines = u64::from(lines.min(MAX_RANGE_LINES) - 1);
        if self.entries.saturating_add((self.entries / 4).saturating_mul(extra_lines)) <= built_lines {
            self.entries_per_tcam = (4 * TCAM_LINES + 3 * extra_lines).div_ceil(4 + extra_lines);
        }
        Some(())
    }

    fn list_exact_layouts(&mut self, table: &Table, part: &StageTable, mut bits: EntryBits) -> Vec<Layout> {
        let declared_bits = table.match_key_fields.iter().map(|key| key.bit_width).fold(0, u32::saturating_add);
        let mut key_bits = declared_bits.min(MAX_FIELD_BITS);
        if part.stage_table_type != "proxy_hash_match" {
            // A mask on a key leaves fewer bits in the entries than were declared.
            key_bits = count_ghost_bits(part).map_or(key_bits, |ghost_bits| key_bits.min(bits.key + ghost_bits));
            bits.key = key_bits.saturating_sub(GHOST_BITS);
            self.max_entries = 1_u32.checked_shl(key_bits).map(u64::from);
            self.entries = self.entries.min(self.max_entries.unwrap_or(u64::MAX));
        }
        let built_ways = Some(part.ways.len() as u32).filter(|&ways| ways > 0).unwrap_or(MIN_WAYS);
        // A key that is its own address needs only enough words for all its values.
        let identity_depth = 1_u32.checked_shl(key_bits.saturating_sub(GHOST_BITS)).unwrap_or(u32::MAX);
        let mut layouts =
            layouts::list_hash_layouts(bits, |pack| identity_depth.div_ceil(pack).min(built_ways).min(MIN_WAYS));
        let has_all_keys = self.max_entries == Some(self.entries) && bits.overhead == 0 && table.actions.len() <= 1;
        layouts.extend((has_all_keys || part.ways.is_empty()).then(|| layouts::make_hash_action_layout(bits)));
        layouts
    }

    /// `cost`, which is in lines, in entries.
    pub fn convert_to_entries(&self, mut cost: EntryCost) -> EntryCost {
        for lines in cost.partial_rows.iter_mut().chain([&mut cost.entries, &mut cost.min_entries]) {
            *lines = lines.div_ceil(TCAM_LINES) * self.entries_per_tcam;
        }
        cost
    }
}

fn count_entry_bits(table: &Table, part: &StageTable, files: &Files) -> EntryBits {
    let entry = part.ways.first().or(part.ternary_indirection_stage_table.as_deref()).unwrap_or(part);
    let units = table.get_units();
    let handles = units.iter().flat_map(|unit| &unit.action_data_table_refs).map(|it| it.handle).collect_vec();
    let data_tables = files.tables.iter().filter(|it| handles.contains(&it.handle) && it.how_referenced == "direct");
    let data_tables = data_tables.flat_map(|it| &it.stage_tables).collect_vec();
    let with_actions = [entry, part].into_iter().find(|it| !it.action_format.is_empty());
    // A merged gateway can take a value of the action's number too.
    let hit_actions = units.iter().map(|unit| unit.actions.iter().filter(|it| it.allowed_as_hit_action).count());
    let action_bits = hit_actions.max().unwrap_or(0).next_power_of_two().ilog2().min(count_bits(entry, &["instr"]));
    let pointers = ["adt_ptr", "meter_ptr", "sel_ptr", "selection_length", "stats_ptr", "stful_ptr"];
    let key = count_bits(entry, &["spec", "proxy_hash"]);
    let version = count_bits(entry, &["version"]);
    let overhead = action_bits + count_bits(entry, &pointers);
    EntryBits { key, version, overhead, action_data: count_parameter_bits(with_actions, &data_tables) }
}

/// One unit of `resource` for each 1,024 words of `entries_per_word` entries.
pub(super) fn make_cost(resource: &str, entries_per_word: u32, min_entries: u64) -> EntryCost {
    let entries = SRAM_WORDS * u64::from(entries_per_word.clamp(1, MAX_FIELD_BITS));
    let min_entries = if min_entries > entries { min_entries } else { 0 };
    EntryCost { resource: resource.into(), amount: 1, entries, partial_rows: Vec::new(), min_entries }
}
