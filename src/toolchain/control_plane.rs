//! What the control plane sees of a build: tables, with their keys, sizes and actions.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Input, Result, Text};

/// Prefixes of the BF-RT table types that expose the stages themselves, for debugging.
const DEBUG_TABLE_TYPES: [&str; 2] = ["Snapshot", "TblDbgCnt"];

/// Annotations that only affect placement. BF-RT lists them with a table.
const PLACEMENT_ANNOTATIONS: [&str; 2] = ["stage", "placement_priority"];

/// Each object's description, by its name.
#[derive(Clone, Debug, Default)]
pub(super) struct ControlPlane(BTreeMap<String, Value>);

#[derive(Default, Deserialize)]
#[serde(default, expecting = "the tables of a Tofino build")]
struct Schema {
    tables: Vec<Value>,
    learn_filters: Vec<Value>,
}

impl ControlPlane {
    /// Reads `bfrt.json`. Architectures other than TNA have none, and are read from each pipe's `context.json`.
    pub fn read(build_directory: &Path) -> Result<Self> {
        let read_schema = |path: &Path| match path.exists() {
            true => Text::read(path)?.parse_json::<Schema>().map(Some),
            false => Ok(None),
        };
        let objects = match read_schema(&build_directory.join("bfrt.json"))? {
            Some(schema) => {
                schema.tables.into_iter().chain(schema.learn_filters).filter_map(normalize_bfrt_object).collect()
            }
            None => {
                let pipes = Input::pipes(build_directory).into_iter();
                let contexts: Vec<_> = pipes.map(|pipe| read_schema(&pipe.join("context.json"))).try_collect()?;
                contexts.iter().flatten().flat_map(|it| &it.tables).filter_map(summarize_context_table).collect_vec()
            }
        };
        Ok(Self(
            objects.into_iter().map(|object| (object["name"].as_str().unwrap_or_default().into(), object)).collect(),
        ))
    }

    /// Returns the expected view once `tables` have `size` entries. BF-RT prefixes their names with the pipe's.
    pub fn resize_tables(&self, tables: &[&str], size: u64) -> Self {
        let mut resized = self.clone();
        for (name, object) in &mut resized.0 {
            if tables.iter().any(|table| name == table || name.split_once('.').is_some_and(|it| it.1 == *table)) {
                object["size"] = size.into();
            }
        }
        resized
    }

    /// Describes the first difference of `actual` from this view.
    pub fn find_difference(&self, actual: &Self) -> Option<String> {
        let name = self.0.keys().chain(actual.0.keys()).find(|&name| self.0.get(name) != actual.0.get(name))?;
        Some(match (self.0.get(name).and_then(Value::as_object), actual.0.get(name).and_then(Value::as_object)) {
            (Some(expected), Some(actual)) => {
                let keys = expected.keys().chain(actual.keys()).unique();
                let changed_keys = keys.filter(|&key| expected.get(key) != actual.get(key)).join(", ");
                format!("the control plane would see a change in {name}: {changed_keys}")
            }
            (Some(_), None) => format!("the control plane would lose {name}"),
            (None, _) => format!("the control plane would gain {name}"),
        })
    }
}

fn normalize_bfrt_object(mut object: Value) -> Option<Value> {
    let table_type = object["table_type"].as_str().unwrap_or_default();
    if DEBUG_TABLE_TYPES.iter().any(|prefix| table_type.starts_with(prefix)) {
        return None;
    }
    if let Some(Value::Array(annotations)) = object.as_object_mut()?.get_mut("annotations") {
        annotations.retain(|annotation| {
            let name = annotation["name"].as_str().unwrap_or_default().trim_start_matches('@');
            !PLACEMENT_ANNOTATIONS.contains(&name.split('(').next().unwrap_or_default())
        });
    }
    Some(object)
}

/// Keeps the parts of a declared match table that do not depend on its placement.
fn summarize_context_table(table: &Value) -> Option<Value> {
    let name = table["name"].as_str().filter(|_| table["table_type"] == "match")?;
    let get_names = |key: &str| {
        let items = table[key].as_array().into_iter().flatten();
        items.filter_map(|item| item["name"].as_str()).sorted().collect_vec()
    };
    let is_generated = name.contains('$') || (name.starts_with("tbl_") && get_names("match_key_fields").is_empty());
    (!is_generated).then(|| {
        serde_json::json!({
            "name": name, "size": table["size"], "key": get_names("match_key_fields"), "actions": get_names("actions"),
        })
    })
}
