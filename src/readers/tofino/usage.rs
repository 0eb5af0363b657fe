//! What the tables take, in one form for the two files that can say so.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::Graph;

// The resources of the Tofino chips in models/.
pub(super) const TABLES: &str = "TABLES";
pub(crate) const GATEWAYS: &str = "GATEWAYS";
pub(crate) const SRAM: &str = "SRAM";
pub(crate) const TCAM: &str = "TCAM";
pub(crate) const MAP_RAM: &str = "MAP_RAM";
pub(super) const METER_ALUS: &str = "METER_ALUS";
pub(super) const STATS_ALUS: &str = "STATS_ALUS";
pub(super) const TERNARY_TABLES: &str = "TERNARY_TABLES";
pub(super) const HASH_DIST: &str = "HASH_DIST";
pub(super) const TERNARY_BITS: &str = "TERNARY_BITS";
pub(super) const EXACT_BITS: &str = "EXACT_BITS";

/// Some bits of a field that reach a table through a crossbar.
pub(super) struct CrossbarInput {
    pub field: String,
    pub lsb: u32,
    pub msb: u32,
    pub stage: u32,
    /// Of the crossbar.
    pub byte_number: u32,
    /// For a bit of the key: `TERNARY_BITS` or `EXACT_BITS`.
    pub resource: Option<&'static str>,
}

impl CrossbarInput {
    /// Each of its bits, with the field. It has at most the eight of one byte.
    pub fn list_bits(&self) -> impl Iterator<Item = (&str, u32)> {
        (self.lsb..=self.msb).take(8).map(|bit| (self.field.as_str(), bit))
    }
}

/// Everything goes by the compiler's names.
#[derive(Default)]
pub(super) struct Usage {
    /// By stage, user and resource.
    pub units: BTreeMap<(u32, String, &'static str), u32>,
    /// The stages of each table that is allocated separately.
    pub stages: BTreeMap<String, BTreeSet<u32>>,
    pub actions: HashMap<String, BTreeSet<String>>,
    /// By table and stage.
    pub entries: HashMap<(String, u32), u64>,
    /// By table, condition or register.
    pub inputs: HashMap<String, Vec<CrossbarInput>>,
}

impl Usage {
    pub fn add(&mut self, stage: u32, user: &str, resource: &'static str, count: usize) {
        if count > 0 {
            *self.units.entry((stage, user.into(), resource)).or_default() += count as u32;
        }
    }

    /// The units of `resource` that `user` has in each stage.
    pub fn get_units<'a>(&'a self, user: &'a str, resource: &'a str) -> impl Iterator<Item = (u32, u32)> {
        let units = self.units.iter().filter(move |((_, name, kind), _)| *kind == resource && name == user);
        units.map(|(&(stage, ..), &count)| (stage, count))
    }

    /// A sign that it is not of the same build as `placed`. One build's files may each list a few more tables or
    /// stages than the other, so that alone is none.
    pub fn find_mismatch(&self, placed: &Graph) -> Option<String> {
        let stages = placed.nodes.iter().filter_map(|node| Some((&node.name, node.stage?))).into_group_map();
        for (table, own) in &self.stages {
            if let Some(stage) = own.iter().find(|stage| stages.get(table).is_some_and(|all| !all.contains(stage))) {
                return Some(format!("only the second has {table} in stage {stage}"));
            }
        }
        let mut tables = placed.nodes.iter().filter(|node| node.stage.is_some() && node.condition.is_none());
        let theirs = tables.find(|node| !self.stages.contains_key(&node.name))?;
        let own = self.stages.keys().find(|table| !stages.contains_key(table))?;
        Some(format!("only the first has {}, and only the second {own}", theirs.name))
    }
}
