//! Actions as statements.

use std::collections::HashMap;

use itertools::Itertools;

use super::primitives::Call;
use super::schema::{self, File, PrimitiveCall};
use super::{Catalog, Resolver};
use crate::model::{Location, Result};
use crate::readers::p4::ir::{Action, Statement};

pub struct Actions {
    pub by_id: Catalog<u64, Action>,
    ids_by_name: HashMap<String, Vec<u64>>,
    /// What a conditional runs, or a table that misses and has no default.
    pub nothing: Action,
}

impl Actions {
    pub fn read<'a>(resolver: &mut Resolver<'a>, file: &File<'a>, notes: &mut Vec<String>) -> Result<Self> {
        let by_id = Catalog::read(resolver.document, "action id", &file.actions, |action: schema::ActionJson, at| {
            Ok((action.id, read(resolver, action, at, notes)?))
        })?;
        let ids_by_name = by_id.iter().map(|(&id, action)| (action.name.clone(), id)).into_group_map();
        Ok(Self { by_id, ids_by_name, nothing: Action::default() })
    }

    /// The ids of a table's actions, each with the name that `next_tables` knows it by.
    /// Names repeat, so they serve only in old files without ids, and then stand for every action of that name.
    pub fn list_for_table<'t>(&'t self, table: &'t schema::TableJson, at: &Location) -> Result<Vec<(u64, &'t str)>> {
        if table.action_ids.as_ref().is_some_and(|ids| ids.len() < table.actions.len()) {
            return Err(at.error("it has fewer action_ids than actions"));
        }
        let mut listed = table.action_ids.as_deref().cloned().unwrap_or_default();
        for name in table.actions.iter().filter(|_| table.action_ids.is_none()).unique() {
            listed.extend(self.ids_by_name.get(name).ok_or_else(|| at.error(format!("unknown action {name:?}")))?);
        }
        let ids = listed.into_iter().chain(table.default_entry.action_id).unique();
        ids.map(|id| Ok((id, self.by_id.find(&id, at)?.name.as_str()))).collect()
    }
}

fn read<'a>(
    resolver: &mut Resolver<'a>,
    action: schema::ActionJson<'a>,
    at: &Location,
    notes: &mut Vec<String>,
) -> Result<Action> {
    let mut statements = Vec::new();
    for primitive in action.primitives.iter() {
        let (PrimitiveCall { op, parameters, source_info }, at) = resolver.document.parse_member(primitive)?;
        let mut call = Call { resolver, parameters: &parameters, at: &at };
        let effects = match call.compute_effects(&op)? {
            Some(effects) => effects,
            None => {
                notes.push(format!("unknown extern or primitive {op}: taken to read and write each of its parameters"));
                call.compute_conservative_effects()?
            }
        };
        let assigned = effects.first().and_then(|effect| effect.written().first());
        let assigned = assigned.map(|&variable| resolver.variables[variable].name.trim_start_matches("scalars."));
        statements.push(Statement { snippet: source_info.to_snippet(assigned), effects });
    }
    let parameter_bits = action.runtime_data.iter().map(|parameter| parameter.bitwidth.into()).collect();
    let source = action.source_info.to_source();
    Ok(Action { name: action.name, parameter_bits, statements, source, at: at.clone() })
}
