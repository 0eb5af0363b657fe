//! Compares the table sizes and the resource usage of two versions of a program.

use indexmap::IndexMap;
use serde::Serialize;

use crate::checker::placement::verify;
use crate::model::{Construct, Problem, get_array_name};
use crate::solver::Outcome;

/// A table or an array that only one version has, or whose size differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableChange {
    /// Its name in the source.
    pub name: String,
    /// How it differs.
    pub change: TableChangeKind,
    /// What `old` and `new` count: `entries` or `cells`.
    pub unit: &'static str,
    /// Its size in the old version. `None` if that version lacks it, or gives no size.
    pub old: Option<u64>,
    /// Its size in the new version.
    pub new: Option<u64>,
}

/// How a table differs between two versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TableChangeKind {
    Added,
    Resized,
    Removed,
}

/// The load of one resource, summed over all stages.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ResourceChange {
    /// The name of the resource.
    pub resource: String,
    /// The load in the old version. `None` if that version has no placement.
    pub old: Option<u64>,
    /// The load in the new version.
    pub new: Option<u64>,
    /// The capacity of all stages of the chip. `None` if the chip has no stage count.
    pub available: Option<u64>,
}

/// Lists the added and the resized tables in the order of `new`, and then the removed ones.
pub(super) fn list_table_changes(old: &Problem, new: &Problem) -> Vec<TableChange> {
    let (old_sizes, new_sizes) = (collect_sizes(old), collect_sizes(new));
    let keys = new_sizes.keys().chain(old_sizes.keys().filter(|&key| !new_sizes.contains_key(key)));
    let compare = |key @ &(name, unit): &(&str, &'static str)| {
        let (change, old, new) = match (old_sizes.get(key), new_sizes.get(key)) {
            (None, Some(&new)) => (TableChangeKind::Added, None, new),
            (Some(&old), None) => (TableChangeKind::Removed, old, None),
            (Some(&old @ Some(_)), Some(&new @ Some(_))) if old != new => (TableChangeKind::Resized, old, new),
            _ => return None,
        };
        Some(TableChange { name: name.into(), change, unit, old, new })
    };
    keys.filter_map(compare).collect()
}

/// Returns the size of each declared table and array, by name and unit. It skips compiler-generated blocks, whose names
/// change with every line added above them.
fn collect_sizes(problem: &Problem) -> IndexMap<(&str, &'static str), Option<u64>> {
    let mut sizes = IndexMap::<_, Option<u64>>::new();
    for block in &problem.program.blocks {
        let entries = block.entries.as_ref().map(|entries| entries.count);
        let (name, entries) = match &block.compiled {
            Some(compiled) if compiled.from == Construct::Table => (&compiled.table, entries.or(compiled.entries)),
            None if block.parts_before == 0 && !block.is_step && !problem.meanings().contains_key(&block.name) => {
                (&block.name, entries)
            }
            _ => continue,
        };
        let size = sizes.entry((name.as_str(), "entries")).or_default();
        *size = size.iter().copied().chain(entries).reduce(u64::saturating_add);
    }
    for group in &problem.program.groups {
        sizes.extend(group.array.as_ref().map(|array| ((get_array_name(&group.name), "cells"), Some(array.cells))));
    }
    sizes
}

/// Lists the resources that either version uses: in the compiler's placement of a build, else in that of the outcome.
pub(super) fn list_resource_changes(old: (&Problem, &Outcome), new: (&Problem, &Outcome)) -> Vec<ResourceChange> {
    // A build's program has the least demands of any compile. Only the tables as built have the allocated amounts.
    let as_built = old.0.get_as_built().zip(new.0.get_as_built());
    let (old_problem, new_problem) = as_built.unwrap_or((old.0, new.0));
    let get_loads = |problem: &Problem, outcome: &Outcome| match problem.compiler_placement() {
        Some(placement) => Some(verify(problem, &placement).loads),
        None => outcome.placement.as_ref().map(|_| outcome.loads.clone()),
    };
    let (old_loads, new_loads, chip) = (get_loads(old_problem, old.1), get_loads(new_problem, new.1), new.0.chip());
    let changes = chip.resources.iter().map(|(resource, limits)| {
        let [old, new] = [&old_loads, &new_loads].map(|loads| Some(loads.as_ref()?.get(resource)?.iter().sum()));
        let available = chip.stages.map(|stages| u64::from(stages) * u64::from(limits.per_stage));
        ResourceChange { resource: resource.clone(), old, new, available }
    });
    changes.filter(|change| change.old.max(change.new) > Some(0)).collect()
}
