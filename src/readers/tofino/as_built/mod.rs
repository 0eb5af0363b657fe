//! A build as its compiler made it. Each table that it placed, and each part of a split one, becomes a block. The
//! program has no flow, reads or writes: the dependencies are taken as the compiler lists them.

mod conflicts;
pub mod demands;
mod dependencies;
mod nesting;

use std::collections::BTreeMap;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{Files, Names, PlacedId, Tables, audit};
use crate::model::{Block, Build, BuildScope, Chip, Compiled, Demand, Group, Program, Result};

/// `demands` and `same_stage` are the result of [`demands::of`].
pub(super) fn build_program(
    files: &Files,
    tables: &Tables,
    names: &Names,
    demands: IndexVec<PlacedId, Demand>,
    same_stage: Vec<Group>,
    chip: &Chip,
) -> Result<Program> {
    if files.has_failed {
        return Err(files.graphs.file.error("the build failed in table placement, so it has no tables as built"));
    }
    let block = |(id, demand)| {
        let (table, node) = (&tables.placed[id], tables.get_node(id));
        let entries = files.context.as_ref().and_then(|usage| usage.entries.get(&(node.name.clone(), table.stage)));
        let entries = entries.copied().filter(|_| tables.get_parts(id).len() > 1);
        let compiled =
            Compiled { stage: Some(table.stage), entries, ..Compiled::new(&node.name, node.get_construct()) };
        let (pipeline, source) = (node.gress.clone(), names.find_source(&node.name));
        let (name, origin) = (table.name.clone(), files.graphs.file.clone().into());
        Block { name, demand, pipeline, source, compiled: Some(compiled), origin, ..Block::default() }
    };
    let apart = files.phv.as_ref().map(|phv| conflicts::list_conflicts(tables, phv, files.get_usage())).transpose()?;
    let blocks = tables.placed.indices().zip(demands).map(block).collect();
    let dependencies = dependencies::list_lags(tables, files.phv.as_ref());
    let nests = if chip.nesting { nesting::list_nests(tables) } else { Vec::new() };
    let mut program =
        Program { blocks, dependencies, same_stage, apart: apart.unwrap_or_default(), nests, ..Program::default() };
    let broken_rules = audit::drop_broken_rules(&mut program, &files.target);
    program.meanings = list_meanings(files, tables, names, &program);
    program.build = Some(Build {
        scope: BuildScope::AsBuilt,
        left_out: files.describe_omissions(),
        broken_rules,
        ..Build::default()
    });
    Ok(program)
}

/// For the blocks that are more or less than a table of the author's, and for the fields in conflicts.
fn list_meanings(files: &Files, tables: &Tables, names: &Names, program: &Program) -> BTreeMap<String, String> {
    let describe_block = |id: PlacedId| {
        let parts = tables.get_parts(id);
        let index = parts.iter().position(|&part| part == id).filter(|_| parts.len() > 1);
        let part = index.map(|index| format!("part {} of {}", index + 1, parts.len()));
        let gateway = tables.placed[id].gateway.and_then(|it| names.describe_node(&files.graphs.before.nodes[it]));
        let merged = gateway.map(|gateway| format!("merged with {gateway}"));
        let meaning = [names.describe_node(tables.get_node(id)), part, merged].into_iter().flatten().join(", ");
        (!meaning.is_empty()).then(|| (tables.get_name(id), meaning))
    };
    let declared = files.phv.as_ref().map(|phv| phv.index_declarations()).unwrap_or_default();
    let fields = program.apart.iter().flat_map(|pair| pair.fields.iter().flatten()).unique();
    let of_fields = fields.filter_map(|it| Some((it.clone(), format!("the field at {}", declared.get(it.as_str())?))));
    of_fields.chain(tables.placed.indices().filter_map(describe_block)).collect()
}
