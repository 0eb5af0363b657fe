//! The edits that a plan may make, besides those that break dependencies.

use itertools::Itertools;

use crate::analysis::{Change, Resizable, Safety};
use crate::model::{BlockId, Build, BuildScope, Construct, IndexedBlock, Problem};

/// Each change has its maximum amount, so a table has one entry. `can_isolate_all` means that no `isolate_field` edit
/// is forbidden.
pub(super) fn list_rule_edits(problem: &Problem, can_isolate_all: bool) -> Vec<Change> {
    let rules = [
        list_table_shrinks,
        Change::list_pins,
        list_table_divisions,
        Change::list_plain_groups,
        Change::list_plain_apart,
    ];
    let changes = rules.iter().flat_map(|list| list(problem)).chain(list_container_edits(problem, can_isolate_all));
    changes.chain(list_block_shrinks(problem)).collect()
}

/// Omits the tables of a build, which only other hardware could divide.
fn list_table_divisions(problem: &Problem) -> Vec<Change> {
    let changes = Change::list_indivisible_tables(problem).into_iter();
    changes.filter(|change| change.get_safety(problem) < Safety::Hardware).collect()
}

/// Lists a change to size 1 for each table and array that needs less at that size.
fn list_table_shrinks(problem: &Problem) -> Vec<Change> {
    let can_shrink = |target: &Resizable| {
        let get_need = |resource, size| target.get_need(problem, resource, size);
        (0..problem.chip.resources.len())
            .any(|resource| get_need(resource, target.get_size(problem)) > get_need(resource, 1))
    };
    Resizable::list(problem).filter(can_shrink).map(|target| target.make_change(1)).collect()
}

/// Includes each field that shares a container, since several edits together can end a conflict that no single one
/// ends. Isolating a field subsumes unpacking it, so if `can_isolate_all`, only the pairs that end a conflict alone are
/// needed, as the narrower edits.
fn list_container_edits(problem: &Problem, can_isolate_all: bool) -> Vec<Change> {
    let conflicts = problem.program.apart.iter().map(|pair| &pair.fields);
    let pairs = match can_isolate_all {
        true => Change::list_packings(problem)
            .into_iter()
            .filter(|change| matches!(change, Change::UnpackFields { .. }))
            .collect_vec(),
        false => {
            let pairs = conflicts.clone().flat_map(|[first, second]| first.iter().cartesian_product(second));
            pairs
                .filter(|(a, b)| a != b)
                .map(|(&a, &b)| Change::UnpackFields { fields: [a.min(b), a.max(b)] })
                .unique()
                .collect()
        }
    };
    pairs
        .into_iter()
        .chain(conflicts.flatten().flatten().unique().map(|&field| Change::IsolateField { field }))
        .collect()
}

/// Lists changes that lower demands to at most 1: the match units of each block with a key, and the memories of each
/// as-built table or table part.
fn list_block_shrinks(problem: &Problem) -> Vec<Change> {
    let chip = &problem.chip;
    let units = chip.geometry.iter().flat_map(|geometry| [&geometry.exact_unit, &geometry.ternary_unit]);
    let match_units = units.filter_map(|unit| chip.find_resource(&unit.resource)).collect_vec();
    // In the program of a build, tables have entries and shrink by those instead.
    let is_as_built = problem.program.get_build_scope() == Some(BuildScope::AsBuilt);
    let memories =
        Build::MEMORIES.iter().filter(|_| is_as_built).filter_map(|name| chip.find_resource(name)).collect_vec();
    let shrink = |(id, block): (BlockId, &IndexedBlock)| {
        let is_compiled_table = block.compiled.as_ref().is_some_and(|compiled| compiled.from == Construct::Table);
        let key_resources = match_units.iter().filter(|_| block.key_bits.is_some());
        let mut demand = block.demand.clone();
        for &resource in key_resources.chain(memories.iter().filter(|_| is_compiled_table)) {
            demand[resource] = demand[resource].min(1);
        }
        (demand != block.demand).then_some(Change::ShrinkBlock { block: id, demand })
    };
    problem.program.blocks.iter_enumerated().filter_map(shrink).collect()
}
