//! Memory that outlives a packet: registers, counters, meters and externs.

use std::collections::{HashMap, HashSet};

use oxc_index::IndexVec;

use super::Catalog;
use super::schema::{self, CounterOrMeter, FieldName, File, SourceInfo, parse_hex};
use crate::model::{ARRAY_PREFIXES, Document, Location, Result};
use crate::readers::p4::ir::{ArrayDeclaration, ArrayId, ArrayKind};

pub struct State {
    pub arrays: IndexVec<ArrayId, ArrayDeclaration>,
    /// For each operand type, the arrays by name. A direct counter, and most externs, are none.
    names: HashMap<&'static str, Catalog<String, Option<ArrayId>>>,
    /// The field that each direct meter writes.
    pub meter_results: Catalog<String, Option<FieldName>>,
    /// The direct meter that is bound to each table.
    pub meter_of: Catalog<String, String>,
    /// The tables that a direct counter is bound to.
    pub counted: HashSet<String>,
}

impl State {
    pub fn read(document: &Document, file: &File) -> Result<Self> {
        let meter_results = Catalog::new("direct meter");
        let meter_of = Catalog::new("direct meter of table");
        let mut state =
            Self { arrays: IndexVec::new(), names: HashMap::new(), meter_results, meter_of, counted: HashSet::new() };
        let registers = Catalog::read(document, "register", &file.register_arrays, |array: schema::Register, at| {
            let kind = ArrayKind::Register { bits: array.bitwidth.into() };
            let id = state.add(&array.name, array.size, kind, &array.source_info, at);
            Ok((array.name, Some(id)))
        })?;
        let counters = Catalog::read(document, "counter", &file.counter_arrays, |array: CounterOrMeter, at| {
            state.counted.extend(array.binding.clone().filter(|_| array.is_direct));
            state.add_unless_direct(&array, ArrayKind::Counter, at).map(|id| (array.name, id))
        })?;
        let meters = Catalog::read(document, "meter", &file.meter_arrays, |array: CounterOrMeter, at| {
            if array.is_direct {
                state.meter_results.add(array.name.clone(), array.result_target.clone(), at)?;
                if let Some(table) = array.binding.clone() {
                    state.meter_of.add(table, array.name.clone(), at)?;
                }
            }
            state.add_unless_direct(&array, ArrayKind::Meter, at).map(|id| (array.name, id))
        })?;
        // PSA and PNA declare a counter both as an array and as an extern, and a meter as an extern alone.
        let externs = Catalog::read(document, "extern", &file.extern_instances, |instance: schema::Extern, at| {
            let (declared, size, kind) = match instance.kind.as_str() {
                "Counter" => (counters.get(&instance.name), "n_counters", ArrayKind::Counter),
                "Meter" => (meters.get(&instance.name), "n_meters", ArrayKind::Meter),
                _ => return Ok((instance.name, None)),
            };
            let size = instance.attribute_values.iter().find(|attribute| attribute.name == size);
            let size =
                size.and_then(|size| size.value.as_u64().or_else(|| parse_hex(size.value.as_str()?)?.try_into().ok()));
            let array = declared
                .copied()
                .unwrap_or_else(|| Some(state.add(&instance.name, size.unwrap_or(0), kind, &instance.source_info, at)));
            Ok((instance.name, array))
        })?;
        state.names =
            [("register_array", registers), ("counter_array", counters), ("meter_array", meters), ("extern", externs)]
                .into();
        Ok(state)
    }

    pub fn add(&mut self, name: &str, cells: u64, kind: ArrayKind, declared: &SourceInfo, at: &Location) -> ArrayId {
        let [register, counter, meter, profile] = ARRAY_PREFIXES;
        let prefix = match kind {
            ArrayKind::Register { .. } => register,
            ArrayKind::Counter => counter,
            ArrayKind::Meter => meter,
            ArrayKind::Profile => profile,
        };
        let name = format!("{prefix}{name}");
        self.arrays.push(ArrayDeclaration { name, cells, kind, source: declared.to_source(), at: at.clone() })
    }

    /// A direct one is counted with its table's entries.
    fn add_unless_direct(&mut self, array: &CounterOrMeter, kind: ArrayKind, at: &Location) -> Result<Option<ArrayId>> {
        match array.size {
            _ if array.is_direct => Ok(None),
            Some(cells) => Ok(Some(self.add(&array.name, cells, kind, &array.source_info, at))),
            None => Err(at.error("it is not direct, so it needs a size")),
        }
    }

    /// The array behind an operand of this type.
    pub fn find(&self, kind: &str, name: &String, at: &Location) -> Result<Option<ArrayId>> {
        let wrong_kind = || at.error(format!("expected a register, a counter or a meter, not a {kind}"));
        self.names.get(kind).ok_or_else(wrong_kind)?.find(name, at).copied()
    }
}
