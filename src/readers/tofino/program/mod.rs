//! The program that a build was compiled from: one block for each table and condition before placement, under the
//! rules that bind in every compile. docs/tofino.md lists the rules, and what they assume.

mod accesses;
mod allocation;
mod attached;
mod crossbar;
mod dependencies;
mod hash_units;
mod instructions;
mod layouts;
mod nesting;
mod nodes;
mod path_ends;
pub(super) mod rewrites;
mod shape;
mod sizes;

use std::collections::HashSet;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::power::always_exits;
use super::{BuiltDemands, Files, GATEWAYS, Names, NodeId, PlacedId, TABLES, Tables, audit};
use crate::model::{Block, Build, BuildScope, Chip, Compiled, Construct, Demand, Program};
use accesses::{Accesses, list_primitives};
use allocation::{Allocation, set_parts};
use nodes::Nodes;
use shape::{Shape, TCAM_BITS, TCAM_LINES, count_parameter_bits, list_stage_tables, make_cost};

/// The block of each node of the graph before placement. Those of nodes that are not kept are dropped at the end.
type Blocks = IndexVec<NodeId, Block>;

/// For each block, the blocks as built that hold its parts, each with the part's entries.
type BuiltParts = Vec<(String, Vec<(String, u64)>)>;

pub(super) fn build_program(
    files: &Files,
    tables: &Tables,
    names: &Names,
    built_demands: &BuiltDemands,
    chip: &Chip,
) -> (Program, BuiltParts) {
    let nodes = Nodes::new(files);
    let accesses = Accesses::new(&nodes);
    let mut blocks: Blocks = nodes.graph.nodes.indices().map(|id| make_block(&nodes, &accesses, names, id)).collect();
    let mut program = Program { dependencies: dependencies::list(&nodes, &accesses, chip), ..Program::default() };
    let mut broken_rules = Vec::new();
    for id in nodes.list_kept() {
        let block = &mut blocks[id];
        sizes::add_size(block, &nodes, id, tables);
        broken_rules.extend(sizes::drop_excess_memory(block, built_demands));
        program.meanings.extend(nodes.describe(id, names).map(|meaning| (block.name.clone(), meaning)));
    }
    crossbar::add_demands(&mut blocks, &nodes);
    instructions::add_demands(&mut blocks, &nodes);
    let registers = attached::add_attached(&mut blocks, &mut program, &nodes, names);
    if chip.nesting {
        program.nests = nesting::list_nests(&nodes);
    }
    let built_parts = list_built_parts(&blocks, &nodes, tables, &registers);
    let kept = blocks.into_iter_enumerated().filter(|&(id, _)| nodes.is_kept(id));
    program.blocks = kept.map(|(_, block)| block).chain(registers).collect();
    // A chip file need not have the resources that only this model charges.
    let optional_resources = crossbar::RESOURCES.into_iter().chain(instructions::RESOURCES);
    for resource in optional_resources.filter(|resource| chip.find_resource(resource).is_none()) {
        program.remove_resource(resource);
    }
    broken_rules.extend(audit::drop_broken_rules(&mut program, &files.target));
    if files.target.nesting {
        path_ends::mark_last_blocks(&mut program);
    }
    program.build = Some(Build {
        scope: BuildScope::Program,
        left_out: files.list_left_out_of_program(),
        broken_rules,
        stages: count_used_stages(&program, tables).filter(|_| !files.has_failed),
        lacks_sizes: files.context.is_none(),
        ..Build::default()
    });
    (program, built_parts)
}

/// The stages up to the last placed part of a table of `program`.
fn count_used_stages(program: &Program, tables: &Tables) -> Option<u32> {
    let names: HashSet<&String> = program.blocks.iter().flat_map(|it| &it.compiled).map(|it| &it.table).collect();
    let parts = tables.placed.iter_enumerated().filter(|&(id, _)| names.contains(&tables.get_node(id).name));
    parts.map(|(_, part)| part.stage + 1).max()
}

/// The resources of which node `id` takes one unit.
fn list_slots(nodes: &Nodes, id: NodeId) -> &'static [&'static str] {
    // A condition shares the logical table of a table in one of its branches. The compiler splits a condition that
    // this build's containers make too wide, and names the further pieces with a `$`.
    let is_condition = |id: NodeId| nodes.graph.nodes[id].condition.is_some();
    match is_condition(id) {
        false => &[TABLES],
        true if nodes.graph.nodes[id].name.contains('$') => &[],
        true if nodes.children[id].iter().any(|&child| !is_condition(child) || nodes.get_name(child).contains('$')) => {
            &[GATEWAYS]
        }
        true => &[TABLES, GATEWAYS],
    }
}

/// With no memory and no stage.
fn make_block(nodes: &Nodes, accesses: &Accesses, names: &Names, id: NodeId) -> Block {
    let node = &nodes.graph.nodes[id];
    let declared_name = node.name.rsplit('.').next().filter(|_| node.get_construct() == Construct::Table);
    let stage_hint = declared_name.and_then(|name| nodes.files.stage_hints.get(name).copied());
    Block {
        name: nodes.get_name(id).into(),
        demand: list_slots(nodes, id).iter().map(|&resource| (resource.into(), 1)).collect(),
        reads: accesses.reads[id].iter().map(|&field| field.into()).collect(),
        writes: accesses.writes[id].iter().map(|&field| field.into()).collect(),
        explicit_dependencies: true,
        next: nodes.list_successors(id).into_iter().map(|next| nodes.get_name(next).into()).collect(),
        may_end: nodes.graph.ends.contains(&id),
        exits: nodes.graph.exits.iter().any(|exit| exit.0 == id),
        always_exits: always_exits(nodes.graph, id, nodes.tables[id]),
        pipeline: node.gress.clone(),
        source: names.find_source(&node.name),
        compiled: Some(Compiled { stage_hint, ..Compiled::new(&node.name, node.get_construct()) }),
        origin: nodes.files.graphs.file.clone().into(),
        ..Block::default()
    }
}

fn list_built_parts(blocks: &Blocks, nodes: &Nodes, tables: &Tables, registers: &[Block]) -> BuiltParts {
    let find_parts = |block: &Block, placed: &[PlacedId]| {
        let parts = block.compiled.iter().flat_map(Compiled::list_parts).filter_map(|(stage, entries)| {
            let id = placed.iter().copied().min_by_key(|&id| tables.placed[id].stage.abs_diff(stage))?;
            Some((tables.get_name(id), entries))
        });
        (block.name.clone(), parts.collect())
    };
    let of_registers = registers.iter().map(|register| {
        let is_user = |&id: &PlacedId| tables.get_node(id).attached.iter().any(|it| it.name == register.name);
        find_parts(register, &tables.placed.indices().filter(is_user).collect_vec())
    });
    nodes.list_kept().map(|id| find_parts(&blocks[id], &tables.of_before[id])).chain(of_registers).collect()
}

fn add_demand(demand: &mut Demand, resource: &str, amount: u64) {
    if amount > 0 {
        let total = demand.entry(resource.into()).or_default();
        *total = total.saturating_add(amount.try_into().unwrap_or(u32::MAX));
    }
}
