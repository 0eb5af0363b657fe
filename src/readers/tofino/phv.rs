//! `logs/phv.json`: the containers that hold each field, and the tables that read and write it there.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use itertools::Itertools;
use serde::Deserialize;

use crate::model::Source;

#[derive(Deserialize)]
#[serde(expecting = "the PHV allocation of a Tofino build")]
pub(super) struct Phv {
    pub run_id: Option<String>,
    pub target: Option<String>,
    fields: Vec<Field>,
    #[serde(default)]
    field_group_items: Vec<Declared>,
}

#[derive(Deserialize)]
struct Field {
    field_info: Named,
    #[serde(default)]
    phv_slices: Vec<Slice>,
}

#[derive(Deserialize)]
struct Named {
    field_name: String,
    #[serde(default)]
    gress: String,
    #[serde(default)]
    field_class: String,
}

#[derive(Deserialize)]
struct Declared {
    field_info: Named,
    source: Line,
}

#[derive(Deserialize)]
struct Line {
    file: String,
    /// -1 for a field that the compiler made.
    line: i64,
}

#[derive(Deserialize)]
struct Slice {
    phv_number: u32,
    /// In the container.
    slice_info: Bits,
    field_slice: FieldBits,
    #[serde(default)]
    mutually_exclusive_with: Vec<String>,
    #[serde(default)]
    reads: Vec<Access>,
    #[serde(default)]
    writes: Vec<Access>,
}

#[derive(Deserialize)]
struct FieldBits {
    slice_info: Bits,
}

#[derive(Clone, Copy, Deserialize)]
struct Bits {
    lsb: u32,
    msb: u32,
}

#[derive(Deserialize)]
struct Access {
    location: Accessor,
}

/// The parser and the deparser have no table.
#[derive(Deserialize)]
struct Accessor {
    table: Option<String>,
    action: Option<String>,
    stage: Option<i64>,
    /// Of the parser.
    state: Option<String>,
}

/// A table writes some bits of a field, in one of its actions.
pub(super) struct Write<'a> {
    pub gress: &'a str,
    pub table: &'a str,
    pub action: &'a str,
    pub field: &'a str,
    is_in_header: bool,
    slice: &'a Slice,
}

/// An action of a table reads or writes a container.
pub(super) struct ActionAccess<'a> {
    pub table: &'a str,
    pub stage: u32,
    pub field: &'a str,
    pub container: u32,
    pub is_write: bool,
}

/// By table: the fields that its actions read, and those that they write.
pub(super) struct TableAccesses<'a>(HashMap<&'a str, [BTreeSet<&'a str>; 2]>);

/// Older compilers put the gress before some names.
pub(super) fn strip_gress(field: &str) -> &str {
    field.rsplit("::").next().unwrap_or(field)
}

/// A field's gress and name.
pub(super) type FieldKey<'a> = (&'a str, &'a str);

impl Field {
    fn get_key(&self) -> FieldKey<'_> {
        (&self.field_info.gress, strip_gress(&self.field_info.field_name))
    }

    /// Whether the bits of `slice` also lie in another container.
    fn moves(&self, slice: &Slice) -> bool {
        self.phv_slices.iter().any(|other| other.phv_number != slice.phv_number && other.overlaps(slice))
    }
}

impl Bits {
    fn overlaps(self, other: Self) -> bool {
        self.lsb <= other.msb && other.lsb <= self.msb
    }
}

impl Slice {
    /// In the field.
    fn overlaps(&self, other: &Self) -> bool {
        self.field_slice.slice_info.overlaps(other.field_slice.slice_info)
    }
}

impl Write<'_> {
    pub fn get_container(&self) -> u32 {
        self.slice.phv_number
    }

    pub fn has_bits_of(&self, other: &Self) -> bool {
        self.field == other.field && self.slice.overlaps(other.slice)
    }

    /// Of two writes to one container.
    pub fn shares_a_header_byte(&self, other: &Self) -> bool {
        let (a, b) = (self.slice.slice_info, other.slice.slice_info);
        self.is_in_header && other.is_in_header && a.lsb / 8 <= b.msb / 8 && b.lsb / 8 <= a.msb / 8
    }

    /// Whether no packet has both fields.
    pub fn excludes(&self, other: &Self) -> bool {
        let lists =
            |a: &Self, b: &Self| a.slice.mutually_exclusive_with.iter().any(|name| strip_gress(name) == b.field);
        lists(self, other) || lists(other, self)
    }
}

impl<'a> TableAccesses<'a> {
    /// The fields that one table writes, and that are `tested` or that an action of the other reads.
    pub fn list_passed_fields(&self, from: &str, to: &str, tested: &[&str]) -> Vec<String> {
        let is_read = |field: &str| self.get_reads(to).contains(field) || tested.contains(&field);
        self.get_writes(from).filter(|field| is_read(field)).map(String::from).collect()
    }

    pub fn get_reads(&self, table: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(table).into_iter().flat_map(|[reads, _]| reads).copied()
    }

    pub fn get_writes(&self, table: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(table).into_iter().flat_map(|[_, writes]| writes).copied()
    }
}

impl Phv {
    /// Without those of bits that move between containers: the file does not say in which one a table finds them.
    pub fn list_writes(&self) -> impl Iterator<Item = Write<'_>> {
        self.fields.iter().flat_map(|field| {
            let Named { field_name, gress, field_class } = &field.field_info;
            field.phv_slices.iter().filter(|slice| !field.moves(slice)).flat_map(move |slice| {
                slice.writes.iter().filter_map(move |Access { location }| {
                    let (table, action) = (location.table.as_deref()?, location.action.as_deref().unwrap_or_default());
                    let is_in_header = field_class == "pkt";
                    Some(Write { gress, table, action, field: strip_gress(field_name), is_in_header, slice })
                })
            })
        })
    }

    fn list_slices(&self, gress: &str) -> impl Iterator<Item = (&str, &Slice)> {
        let fields = self.fields.iter().filter(move |field| field.field_info.gress == gress);
        fields.flat_map(|field| field.phv_slices.iter().map(|slice| (field.get_key().1, slice)))
    }

    pub fn list_action_accesses(&self, gress: &str) -> impl Iterator<Item = ActionAccess<'_>> {
        self.list_slices(gress).flat_map(|(field, slice)| {
            let accesses =
                slice.reads.iter().map(|read| (read, false)).chain(slice.writes.iter().map(|write| (write, true)));
            accesses.filter_map(move |(Access { location }, is_write)| {
                let table = location.table.as_deref().filter(|_| location.action.is_some())?;
                Some(ActionAccess {
                    table,
                    stage: location.stage?.try_into().ok()?,
                    field,
                    container: slice.phv_number,
                    is_write,
                })
            })
        })
    }

    /// For each field of `gress`: ranges of its bits, each with its container.
    pub fn index_slices(&self, gress: &str) -> HashMap<&str, Vec<(RangeInclusive<u32>, u32)>> {
        let slices = self.list_slices(gress).map(|(field, slice)| {
            let Bits { lsb, msb } = slice.field_slice.slice_info;
            (field, (lsb..=msb, slice.phv_number))
        });
        slices.into_group_map()
    }

    pub fn index_accesses(&self) -> TableAccesses<'_> {
        let mut by_table: HashMap<&str, [BTreeSet<&str>; 2]> = HashMap::new();
        for (field, slice) in self.fields.iter().flat_map(|it| it.phv_slices.iter().map(move |slice| (it, slice))) {
            // A read without an action is a key.
            let reads = slice.reads.iter().filter(|read| read.location.action.is_some()).map(|read| (0, read));
            for (kind, access) in reads.chain(slice.writes.iter().map(|write| (1, write))) {
                if let Some(table) = &access.location.table {
                    by_table.entry(table).or_default()[kind].insert(strip_gress(&field.field_info.field_name));
                }
            }
        }
        TableAccesses(by_table)
    }

    /// For each field that shares bits of a container, the fields that it shares them with. A field that moves between
    /// containers is listed with itself.
    pub fn find_overlays(&self) -> HashMap<FieldKey<'_>, BTreeSet<&str>> {
        let slices = self.fields.iter().flat_map(|field| field.phv_slices.iter().map(move |slice| (field, slice)));
        let mut overlays: HashMap<FieldKey, BTreeSet<&str>> = HashMap::new();
        for sharers in slices.clone().into_group_map_by(|(_, slice)| slice.phv_number).into_values() {
            for ((field, slice), (other, other_slice)) in sharers.iter().cartesian_product(&sharers) {
                if field.get_key() != other.get_key() && slice.slice_info.overlaps(other_slice.slice_info) {
                    overlays.entry(field.get_key()).or_default().insert(other.get_key().1);
                }
            }
        }
        for (field, _) in slices.filter(|(field, slice)| field.moves(slice)) {
            overlays.entry(field.get_key()).or_default().insert(field.get_key().1);
        }
        overlays
    }

    /// For each field: the number of bits up to its highest one in a container.
    pub fn find_widths(&self) -> HashMap<FieldKey<'_>, u32> {
        let find_width = |field: &Field| field.phv_slices.iter().map(|it| it.field_slice.slice_info.msb).max();
        self.fields.iter().filter_map(|field| Some((field.get_key(), find_width(field)?.saturating_add(1)))).collect()
    }

    /// For each field: `None` for metadata, and for a header's field the parser states that extract it.
    pub fn find_parser_states(&self) -> HashMap<FieldKey<'_>, Option<BTreeSet<&str>>> {
        let entries = self.fields.iter().map(|field| {
            let writes = field.phv_slices.iter().flat_map(|slice| &slice.writes);
            let states = writes.filter_map(|write| write.location.state.as_deref());
            let is_metadata = matches!(field.field_info.field_class.as_str(), "meta" | "imeta" | "pov");
            (field.get_key(), (!is_metadata).then(|| states.collect()))
        });
        entries.collect()
    }

    /// Where the fields are declared, as far as the file says.
    pub fn index_declarations(&self) -> HashMap<&str, Source> {
        let source = |Line { file, line }: &Line| Some(Source { file: file.clone(), line: (*line).try_into().ok()? });
        let items = self.field_group_items.iter().unique_by(|item| &item.field_info.field_name);
        items.filter_map(|item| Some((strip_gress(&item.field_info.field_name), source(&item.source)?))).collect()
    }

    /// What the compiler's logs call the container at an address.
    pub fn format_container(&self, address: u32) -> String {
        let is_tofino2 = self.target.as_ref().is_some_and(|target| target.to_lowercase().starts_with("tofino2"));
        // The words come first, then the bytes, then the half words. Of each 20, Tofino 2 has 4 mocha and 4 dark ones.
        let per_size = if is_tofino2 { 80 } else { 64 };
        let size = (address / per_size).min(2);
        let (letter, number) = (["W", "B", "H"][size as usize], address - size * per_size);
        match (is_tofino2, number / 20, number % 20) {
            (false, ..) => format!("{letter}{number}"),
            (true, group, index @ ..12) => format!("{letter}{}", 12 * group + index),
            (true, group, index @ 12..16) => format!("M{letter}{}", 4 * group + index - 12),
            (true, group, index) => format!("D{letter}{}", 4 * group + index - 16),
        }
    }
}
