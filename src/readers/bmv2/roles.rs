//! Decides which variables are live when their pipeline ends. Their names alone do not show that.

use std::collections::{HashMap, HashSet};

use super::schema::{FieldList, File};
use super::{Catalog, LIST, Resolver, strip_numeric_suffixes};
use crate::model::Result;
use crate::readers::p4::ir::{FlowNode, Role, Variable, list_variables};

pub fn resolve_roles<'a>(resolver: &mut Resolver<'a>, file: &File<'a>, nodes: &[FlowNode]) -> Result<()> {
    let mut read_later = HashSet::<Variable>::new();
    for (kind, lists) in [("field list id", &file.field_lists), ("learn list id", &file.learn_lists)] {
        Catalog::read(resolver.document, kind, lists, |list: FieldList, _| {
            read_later.extend(list_variables(&resolver.apply_operator(LIST, &list.elements)?));
            Ok((list.id, ()))
        })?;
    }
    let checksums =
        file.checksums.iter().filter_map(|checksum| resolver.calculations.get(checksum.calculation.as_ref()?));
    read_later.extend(checksums.flat_map(|inputs| list_variables(inputs)));

    let (mut read, mut pipeline_of, mut seen) = (HashSet::new(), HashMap::new(), HashSet::new());
    for node in nodes {
        let actions = node.cases.iter().map(|case| case.action);
        let actions = actions.filter(|&action| seen.insert((std::ptr::from_ref(action), &node.pipeline)));
        let mut used = Vec::from_iter(node.reads.iter().copied());
        read.extend(used.iter().copied());
        for statement in actions.flat_map(|action| &action.statements) {
            for effect in &statement.effects {
                read.extend(list_variables(effect.expression()));
                used.extend(list_variables(effect.expression()).chain(effect.written().iter().copied()));
                for &variable in effect.written() {
                    let declared = &mut resolver.variables[variable];
                    if declared.role == Role::Temporary
                        && statement.snippet.text.as_ref().is_some_and(|text| is_assignment_to(text, &declared.name))
                    {
                        declared.role = Role::Local;
                    }
                }
            }
        }
        read_later.extend(
            used.into_iter().filter(|&own| *pipeline_of.entry(own).or_insert(&node.pipeline) != &node.pipeline),
        );
    }
    for (variable, declared) in resolver.variables.iter_mut_enumerated() {
        // p4c drops a local that nothing reads. What is left is metadata for whatever follows the pipeline.
        if read_later.contains(&variable) || (declared.role == Role::Local && !read.contains(&variable)) {
            declared.role = Role::Field;
        }
    }
    Ok(())
}

/// Whether the source itself assigns to a variable, which only has a name like a temporary's.
fn is_assignment_to(text: &str, variable: &str) -> bool {
    let last_word =
        |name: &str| strip_numeric_suffixes(name.trim_end()).rsplit(['.', '_', ' ']).next().map(String::from);
    text.split_once('=').is_some_and(|(left, right)| !right.starts_with('=') && last_word(left) == last_word(variable))
}
