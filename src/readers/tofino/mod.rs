//! The directory that the Tofino compiler writes with `-g`.
//!
//! It gives two models. `program/` keeps only what binds in every compile, and `as_built/` fixes the containers,
//! splits and gateways of this one. The other files parse the compiler's output for both.

mod accesses;
mod as_built;
mod audit;
mod context;
mod costs;
mod directory;
mod graph;
pub(crate) mod lexer;
mod logs;
mod names;
mod phv;
mod power;
mod primitive;
mod program;
mod resources;
mod rewrite_finder;
pub(crate) mod source_map;
mod stage_hints;
mod statements;
mod tables;
pub(crate) mod usage;

use std::path::Path;
use std::sync::Arc;

use super::Input;
use crate::model::program::RewriteSource;
use crate::model::program::as_built::AsBuiltModel;
use crate::model::{AsBuilt, Build, Chip, Control, Location, Result};
use context::{ContextFile, PackFormat, PackedField, StageTable, Table, TableAction};
use directory::{Files, Open};
pub(super) use directory::{is_build, list_files, list_pipes};
use graph::{Attached, Edge, Graph, GraphNode, Graphs, NodeId};
use names::Names;
use phv::{FieldKey, Phv, Write, strip_gress};
use primitive::Primitive;
use rewrite_finder::TofinoRewrites;
use source_map::{SourceMap, SourcePosition};
use statements::StatementIndex;
use tables::{BuiltDemands, PlacedId, Tables};
use usage::{
    CrossbarInput, EXACT_BITS, GATEWAYS, HASH_DIST, MAP_RAM, METER_ALUS, SRAM, STATS_ALUS, TABLES, TCAM, TERNARY_BITS,
    TERNARY_TABLES, Usage,
};

pub(super) fn read(path: &Path, chip: Option<Chip>) -> Result<Input> {
    Files::read(path).map(|files| convert_files(files, chip))
}

pub(super) fn parse(open: Open, chip: Option<Chip>) -> Result<Input> {
    Files::parse(open, Location::default()).map(|files| convert_files(files, chip))
}

fn convert_files(mut owned_files: Files, chip: Option<Chip>) -> Input {
    power::scale_power_costs(&mut owned_files.target, &owned_files.graphs.before);
    let files = &owned_files;
    let chip = chip.unwrap_or_else(|| files.target.clone());
    let (tables, names) = (Tables::new(&files.graphs), Names::new(files));
    let (demands, groups) = as_built::demands::compute_demands(&tables, files.get_usage());
    let (mut program, parts) =
        program::build_program(files, &tables, &names, &tables.sum_demands(&demands, &groups), &chip);
    let mut as_built = as_built::build_program(files, &tables, &names, demands, groups, &chip);
    if let Some(statements) = StatementIndex::new(files) {
        as_built.iter_mut().chain([&mut program]).for_each(|program| statements.add_accesses(program));
    }
    let costs = costs::list_costs(files, &tables);
    for build in program.build.iter_mut().chain(as_built.iter_mut().flat_map(|program| &mut program.build)) {
        build.costs.clone_from(&costs);
    }
    program.as_built = AsBuilt(Some(Arc::new(AsBuiltModel { program: as_built, parts })));
    program.rewrites = RewriteSource(Some(Arc::new(TofinoRewrites { files: owned_files, chip: chip.clone() })));
    let notes = program.build.iter().flat_map(Build::notes).cloned().collect();
    Input { program, chip, control: Control::Classic, notes, assumptions: Vec::new() }
}
