//! What a compiled P4 program means for its stages, whichever file it came from. docs/p4.md gives the rules.
//!
//! Actions become instructions. The dependencies among those show the stateful operations, the rest is gathered into
//! steps, and each step becomes a block.

mod accesses;
mod blocks;
pub mod budget;
mod cost;
mod dataflow;
mod execute;
mod feasibility;
mod groups;
mod instruction_graph;
mod instructions;
pub mod ir;
mod locals;
mod operations;
mod path_condition;
mod program_obstacles;
mod register_cells;
pub mod rewrites;
mod source_sites;
mod steps;
mod terms;

use std::collections::{BTreeMap, HashSet};

use crate::model::{Array, Group, Program, Result, SourceObstacle};
use blocks::BlockDraft;
use budget::{BYTES_PER_ITEM, Budget};
pub use cost::CostModel;
use cost::SlotKind;
use groups::ArrayUsers;
use instruction_graph::{DepGraph, VertexId};
use instructions::{Body, Instruction, InstructionKind, Need};
use ir::{
    Action, ArrayId, ArrayKind, Declaration, Declarations, Effect, FlowNode, HASH, MatchTable, NodeKind, Role, Snippet,
    Successor, Token, Variable, list_variables, split_operands, uses_array,
};
use itertools::Itertools;
use operations::{Detour, Operations, RegisterUses};
use path_condition::PathCondition;
use source_sites::SourceSite;
use steps::StepBuilder;
use terms::{Term, TermId, TermLiteral, TermTable, get_mask, get_unbounded_mask};

/// `nodes` lead only to later ones. Without a cost model, its error stands in for each demand.
pub fn lower(
    mut nodes: Vec<FlowNode>,
    declarations: &Declarations,
    model: &Result<CostModel>,
    budget: &Budget,
) -> Result<Program> {
    let mut bodies: Vec<Vec<Body>> =
        nodes.iter_mut().map(|node| compile_cases(node, declarations, budget)).try_collect()?;
    locals::skip_constant_tests(&mut nodes, declarations);
    detach_unreached(&mut nodes, &mut bodies);
    feasibility::remove_dead_uses(&nodes, &mut bodies, declarations, budget)?;
    locals::simplify(&mut nodes, &mut bodies, declarations, budget)?;
    let mut graph = DepGraph::new(&nodes, &bodies, declarations, &[])?;
    let mut operations = Operations::find(&graph, budget)?;
    let exclusive_pairs = feasibility::find_exclusive_vertices(&graph, &operations, budget)?;
    if !exclusive_pairs.is_empty() {
        graph = DepGraph::new(&nodes, &bodies, declarations, &exclusive_pairs)?;
        operations = Operations::find(&graph, budget)?;
    }
    let clusters = StepBuilder::form_clusters(&graph, &operations, budget)?;

    let mut node_parts = vec![Vec::new(); nodes.len()];
    for part in clusters.iter().flat_map(|cluster| cluster.chunk_by(|&a, &b| graph.arcs[a].node == graph.arcs[b].node))
    {
        node_parts[graph.arcs[part[0]].node].push(part.to_vec());
    }
    let mut drafts = Vec::new();
    for (node, node_parts) in node_parts.into_iter().enumerate() {
        let own = blocks::create_drafts(&graph, node, node_parts);
        budget.spend(own.iter().map(BlockDraft::estimate_bytes).sum(), &nodes[node].at)?;
        drafts.extend(own);
    }
    let users = groups::find_array_users(&graph, &operations, &clusters, &drafts);
    assign_demands(&graph, &mut drafts, &users, model);
    let same_stage = users.iter().map(|users| create_group(&graph, users, &drafts, model)).collect();
    let obstacles = find_obstacles(&graph, &bodies, &operations, budget)?;
    let meanings = collect_meanings(&graph, &drafts);
    let blocks = drafts.iter_mut().map(|draft| std::mem::take(&mut draft.block)).collect();
    let mut program = Program { same_stage, obstacles, meanings, blocks, ..Program::default() };
    program.ignore = feasibility::find_exclusive_blocks(&graph, &program, &drafts, &users, budget)?;
    Ok(program)
}

/// Returns a body for each case of `node` that remains.
fn compile_cases(node: &mut FlowNode, declarations: &Declarations, budget: &Budget) -> Result<Vec<Body>> {
    let mut cases = Vec::new();
    for mut case in node.cases.drain(..) {
        let body = Body::compile(case.action, &[], declarations, budget)?;
        if body.always_exits {
            case.next = [None].into();
        }
        cases.push((case, body));
    }
    // Without a key, a choice between one action and doing nothing takes no lookup.
    let is_idle = |(_, body): &(_, Body)| body.instructions.is_empty() && body.endless_loop.is_none();
    if node.table().is_some() && !node.has_key() && cases.iter().map(|(case, _)| &case.next).all_equal() {
        cases.sort_by_key(is_idle);
        cases.truncate(cases.partition_point(|case| !is_idle(case)).max(1));
    }
    let bodies;
    (node.cases, bodies) = cases.into_iter().unzip();
    Ok(bodies)
}

/// A node that no packet reaches keeps its slot on the chip, but does nothing.
fn detach_unreached(nodes: &mut [FlowNode], bodies: &mut [Vec<Body>]) {
    let mut reached = HashSet::new();
    for (position, node) in nodes.iter_mut().enumerate() {
        if node.is_entry || reached.contains(&position) {
            reached.extend(node.successors());
            continue;
        }
        node.reads.clear();
        node.cases.iter_mut().for_each(|case| case.next = [None].into());
        bodies[position].fill(Body::default());
    }
}

fn assign_demands(graph: &DepGraph, drafts: &mut [BlockDraft], users: &[ArrayUsers], model: &Result<CostModel>) {
    // The statements and conditions around one array become one table.
    let is_keyless_head = |&draft: &usize| drafts[draft].is_head && !graph.nodes[drafts[draft].node].has_key();
    let folded: HashSet<usize> =
        users.iter().flat_map(|users| users.drafts.iter().copied().filter(is_keyless_head).skip(1)).collect();
    for (position, BlockDraft { block, node, is_head, written_bits, .. }) in drafts.iter_mut().enumerate() {
        let table = graph.nodes[*node].table();
        let slot =
            (*is_head && !folded.contains(&position)).then(|| table.map_or(SlotKind::Conditional, |_| SlotKind::Table));
        let lookup = table.filter(|_| *is_head);
        block.origin.no_demand =
            model.clone().and_then(|model| model.assign_demand(block, lookup, slot, written_bits)).err();
    }
}

fn create_group(graph: &DepGraph, users: &ArrayUsers, drafts: &[BlockDraft], model: &Result<CostModel>) -> Group {
    let ir::ArrayDeclaration { cells, kind, source, at, .. } = &graph.declarations.arrays[users.array];
    let members = users.drafts.iter().map(|&draft| &drafts[draft]);
    let data_bits =
        members.clone().filter_map(|draft| graph.nodes[draft.node].table()).map(|table| table.data_bits).max();
    let (memory, demand) =
        model.as_ref().ok().map(|model| model.get_array_cost(*kind, *cells, data_bits.unwrap_or(0))).unzip();
    let blocks = members.map(|draft| draft.block.name.clone()).collect();
    let demand = demand.unwrap_or_default();
    let array = memory.map(|memory| Array { cells: *cells, memory, other_memory: Vec::new(), source: source.clone() });
    Group { name: users.name.clone(), blocks, demand, array, operation: users.is_operation, at: at.clone() }
}

fn find_obstacles(
    graph: &DepGraph,
    bodies: &[Vec<Body>],
    operations: &Operations,
    budget: &Budget,
) -> Result<Vec<SourceObstacle>> {
    let mut found = Vec::new();
    let two_cells = register_cells::find_two_cell_accesses(graph.nodes, graph.declarations, budget)?;
    for copies in operations.registers.chunk_by(|a, b| a.array == b.array) {
        let register = copies[0].array;
        found.extend(program_obstacles::describe_several_pipelines(graph, copies));
        found
            .extend(two_cells.get(&register).map(|&uses| program_obstacles::describe_two_cells(graph, register, uses)));
        let detours = copies.iter().filter_map(|copy| copy.detour.as_ref());
        found.extend(detours.map(|detour| program_obstacles::describe_detour(graph, register, detour)));
    }
    for (node, bodies) in bodies.iter().enumerate() {
        let jumps = bodies.iter().enumerate().filter_map(|(case, body)| Some((case, body.endless_loop?)));
        found.extend(jumps.map(|jump| {
            program_obstacles::describe_endless_loop(graph.nodes, SourceSite { node, statement: Some(jump) })
        }));
    }
    Ok(found)
}

/// Describes the generated names that the blocks use.
fn collect_meanings(graph: &DepGraph, drafts: &[BlockDraft]) -> BTreeMap<String, String> {
    let written: HashSet<&String> = drafts.iter().flat_map(|draft| draft.block.all_writes()).collect();
    let mut meanings = source_sites::describe_variables(graph.nodes, graph.declarations);
    meanings.retain(|name, _| written.contains(name));
    for draft in drafts {
        let own = source_sites::describe_node(graph.nodes, draft.node).filter(|_| draft.is_head);
        meanings
            .extend(own.map(|meaning| (draft.block.name.clone(), meaning)).into_iter().chain(draft.meanings.clone()));
    }
    meanings
}
