//! Removes what no packet does from the program, wherever it could cause an obstacle.
//!
//! Elsewhere every path of the flow counts. An obstacle rules out every placement, so it must not rest on a use of an
//! array that no packet reaches, or on a dependency between two statements of which no packet runs both.

use std::collections::{HashMap, HashSet};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::dataflow::{CaseId, Dataflow, PacketState, find_relevant_variables};
use super::{ArrayUsers, BlockDraft, Body, Budget, Declarations, DepGraph, FlowNode, Operations, Variable, VertexId};
use crate::model::{
    BlockId, Control, Dependencies, Dependency, Dependents, Flow, Ignore, Indexed, Order, Program, Result,
};

/// Among the cases that have an endless loop or share an array with another node, empties those that no packet runs.
/// The others take the constants that they start with, if that ends the loop or removes a use of an array.
pub fn remove_dead_uses(
    nodes: &[FlowNode],
    bodies: &mut [Vec<Body>],
    declarations: &Declarations,
    budget: &Budget,
) -> Result<()> {
    let user_counts = bodies.iter().flat_map(|cases| cases.iter().flat_map(Body::arrays).unique()).counts();
    let is_candidate = |body: &Body| body.endless_loop.is_some() || body.arrays().any(|array| user_counts[&array] > 1);
    let of_node = |node: usize| bodies[node].iter().positions(is_candidate).map(move |case| (node, case));
    let candidates = (0..nodes.len()).flat_map(of_node).collect_vec();
    let Some(&(last_node, _)) = candidates.last() else { return Ok(()) };

    let (followed, mut constants_by_case) = (find_relevant_variables(nodes, declarations), HashMap::new());
    Dataflow::new(nodes, declarations, &followed, budget).visit_from_entries(last_node, &mut |visited| {
        if candidates.binary_search(&visited.case_id).is_ok() {
            let values = visited.values_before.iter();
            let constants =
                values.filter_map(|(&variable, &value)| Some((variable, visited.terms.as_constant(value)?.clone())));
            constants_by_case.insert(visited.case_id, constants.collect_vec());
        }
    })?;
    for (node, case) in candidates {
        let body = &mut bodies[node][case];
        let Some(constants) = constants_by_case.get(&(node, case)) else {
            *body = Body::default();
            continue;
        };
        let specialized = Body::compile(nodes[node].cases[case].action, constants, declarations, budget)?;
        let get_cost = |body: &Body| (body.endless_loop.is_some(), body.arrays().count());
        if get_cost(&specialized) < get_cost(body) && specialized.always_exits == body.always_exits {
            *body = specialized;
        }
    }
    Ok(())
}

/// Says whether one packet can run two cases.
struct PathOracle<'a> {
    dataflow: Dataflow<'a>,
    last_node: usize,
    packets_after: HashMap<CaseId, PacketState>,
    later_cases: HashMap<CaseId, HashSet<CaseId>>,
}

impl<'a> PathOracle<'a> {
    fn new(graph: &DepGraph<'a>, followed: &'a FixedBitSet, last_node: usize, budget: &'a Budget) -> Result<Self> {
        let (mut dataflow, mut packets_after) =
            (Dataflow::new(graph.nodes, graph.declarations, followed, budget), HashMap::new());
        dataflow
            .visit_from_entries(last_node, &mut |visited| _ = packets_after.insert(visited.case_id, visited.after))?;
        Ok(Self { dataflow, last_node, packets_after, later_cases: HashMap::new() })
    }

    /// Returns false only if no packet runs one of the `earlier` cases and then one of the `later` ones.
    fn can_precede(&mut self, earlier: &[CaseId], later: &[CaseId]) -> Result<bool> {
        for case_id in earlier {
            if let Some(packets) = self.packets_after.remove(case_id) {
                let cases = self.later_cases.entry(*case_id).or_default();
                self.dataflow.visit_after(*case_id, &packets, self.last_node, &mut |visited| {
                    _ = cases.insert(visited.case_id)
                })?;
            }
            if self.later_cases.get(case_id).is_some_and(|cases| later.iter().any(|it| cases.contains(it))) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Returns the cases in which a vertex runs.
fn get_cases(graph: &DepGraph, id: VertexId) -> impl Iterator<Item = CaseId> + use<> {
    let node = graph.arcs[id].node;
    graph.arcs[id].case().map_or(0..graph.nodes[node].cases.len(), |case| case..case + 1).map(move |case| (node, case))
}

/// Returns the pairs of vertices, on the cycles through a register with a detour, of which no packet runs both.
pub fn find_exclusive_vertices(
    graph: &DepGraph,
    operations: &Operations,
    budget: &Budget,
) -> Result<Vec<[VertexId; 2]>> {
    let components = operations.find_obstructed_components(graph);
    let Some(last_node) = components.iter().flatten().map(|&id| graph.arcs[id].node).max() else {
        return Ok(Vec::new());
    };
    let followed = find_relevant_variables(graph.nodes, graph.declarations);
    let (mut oracle, mut pairs) = (PathOracle::new(graph, &followed, last_node, budget)?, Vec::new());
    for component in components {
        budget.spend(component.len().saturating_pow(2), &graph.nodes[last_node].at)?;
        let vertices = component.into_iter().sorted().map(|id| (id, get_cases(graph, id).collect_vec())).collect_vec();
        for [(earlier, earlier_cases), (later, later_cases)] in vertices.iter().array_combinations() {
            if graph.arcs[*earlier].node != graph.arcs[*later].node
                && !oracle.can_precede(earlier_cases, later_cases)?
            {
                pairs.push([*earlier, *later]);
            }
        }
    }
    Ok(pairs)
}

/// Returns the dependent pairs of blocks, on the cycles through the groups of `program`, of which no packet runs the
/// conflicting statements. `drafts` and `users` are those of its blocks and groups.
pub fn find_exclusive_blocks(
    graph: &DepGraph,
    program: &Program,
    drafts: &[BlockDraft],
    users: &[ArrayUsers],
    budget: &Budget,
) -> Result<Vec<Ignore>> {
    let Some(last_node) = find_last_node_on_cycle(graph.nodes, drafts, users) else { return Ok(Vec::new()) };
    let indexed = Indexed::new(program, None)?;
    let flow = Flow::new(&indexed);
    let dependencies = Dependencies::new(&indexed, &flow, Control::Classic);
    let order = Order::new(&dependencies, None)?;
    let draft_by_name: HashMap<_, _> = program.blocks.iter().map(|block| &block.name).zip(drafts).collect();
    let (mut dependents, mut links) = (Dependents::default(), Vec::<Vec<Dependency>>::new());
    let components = indexed.blocks.indices().into_group_map_by(|&id| order.rank(id)).into_values();
    for component in components.filter(|blocks| blocks.len() > 1).sorted() {
        for &from in &component {
            dependencies.find_dependents(from, &mut dependents);
            let is_in_other_node = |to: BlockId| {
                draft_by_name[&indexed.blocks[to].name].node != draft_by_name[&indexed.blocks[from].name].node
            };
            let later = component.iter().filter(|&&to| dependents.all.contains(to.index()) && is_in_other_node(to));
            links.extend(later.map(|&to| dependencies.list_implied(from, to, &dependents).collect()));
        }
        budget.spend_items(links.len(), &graph.nodes[last_node].at)?;
    }
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let followed = find_relevant_variables(graph.nodes, graph.declarations);
    let (mut oracle, mut ignored) = (PathOracle::new(graph, &followed, last_node, budget)?, Vec::new());
    'pairs: for links_of_pair in links {
        let between = [&links_of_pair[0].from, &links_of_pair[0].to];
        for variable in links_of_pair.iter().flat_map(|link| link.variables.iter().map(Some).pad_using(1, |_| None)) {
            let [earlier, later] = between.map(|name| get_cases_using(graph, draft_by_name[name], variable));
            if oracle.can_precede(&earlier, &later)? {
                continue 'pairs;
            }
        }
        ignored.push(Ignore { between: between.map(String::clone), ..Ignore::default() });
    }
    Ok(ignored)
}

/// Returns the last node on a cycle of flow edges and ties between the users of an array. Without such a cycle the
/// dependencies have none either, and need not be derived here.
fn find_last_node_on_cycle(nodes: &[FlowNode], drafts: &[BlockDraft], users: &[ArrayUsers]) -> Option<usize> {
    let flow_edges = nodes.iter().enumerate().flat_map(|(from, node)| node.successors().map(move |to| (from, to)));
    let ties =
        users.iter().flat_map(|users| users.drafts.iter().map(|&draft| drafts[draft].node).circular_tuple_windows());
    let edges = flow_edges.chain(ties).map(|(from, to)| (from as u32, to as u32));
    let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let has_flow_edge = |component: &&Vec<_>| {
        let members: HashSet<usize> = component.iter().map(|node: &VertexId| node.index()).collect();
        members.iter().any(|&node| nodes[node].successors().any(|next| members.contains(&next)))
    };
    let cycles = components.iter().filter(|component| component.len() > 1).filter(has_flow_edge);
    cycles.flatten().map(|node| node.index()).max()
}

/// Returns the cases in which a block reads or writes `variable`. For `None`, and for a value that one step passes to
/// another, those are all the cases in which it runs.
fn get_cases_using(graph: &DepGraph, draft: &BlockDraft, variable: Option<&String>) -> Vec<CaseId> {
    let node = &graph.nodes[draft.node];
    let is_variable = |id: Variable| Some(&graph.declarations.variables[id].name) == variable;
    let uses_variable = |&id: &VertexId| {
        graph.arcs[id]
            .instruction
            .is_some_and(|(_, it)| it.reads.keys().copied().chain(it.stored_variable()).any(is_variable))
    };
    let mut vertices = draft.vertices.iter().copied().filter(uses_variable).collect_vec();
    if vertices.is_empty() || node.reads.iter().copied().chain(node.meter_result()).any(is_variable) {
        vertices = vec![if draft.is_head { graph.decisions[draft.node] } else { draft.vertices[0] }];
    }
    vertices.into_iter().flat_map(|id| get_cases(graph, id)).unique().collect()
}
