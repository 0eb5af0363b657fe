//! Stateful operations: the uses of a register, with all that lies on a chain from one of them to another.

use std::collections::{HashMap, HashSet, VecDeque};

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{ArrayId, ArrayKind, Budget, DepGraph, VertexId};
use crate::model::Result;

/// The uses of one register in one pipeline.
pub struct RegisterUses<'a> {
    pub array: ArrayId,
    pub uses: &'a [VertexId],
    /// A chain from one use to another that no stage can run. The uses are then placed each on its own.
    pub detour: Option<Detour>,
}

pub struct Detour {
    pub chain: Vec<VertexId>,
    /// The lookup, or the use of another array, that it runs through.
    pub barrier: VertexId,
}

pub struct Operations<'a> {
    pub registers: Vec<RegisterUses<'a>>,
    /// All vertices. Those of an operation, or of a swap, stand together.
    pub components: Vec<Vec<VertexId>>,
}

impl<'a> Operations<'a> {
    pub fn find(graph: &'a DepGraph, budget: &Budget) -> Result<Self> {
        let registers =
            graph.register_uses.iter().map(|(&(array, _), uses)| RegisterUses { array, uses, detour: None });
        let mut registers = registers.collect_vec();
        loop {
            let (arcs, ties) = add_ties(graph, registers.iter().filter(|register| register.detour.is_none()));
            let components = kosaraju_scc(&arcs);
            let mut component_of = vec![0; arcs.node_count()];
            for (index, component) in components.iter().enumerate() {
                component.iter().for_each(|vertex| component_of[vertex.index()] = index);
            }

            let mut has_converged = true;
            let unobstructed = registers.iter_mut().filter(|register| register.detour.is_none());
            for (_, mut connected) in unobstructed.into_group_map_by(|register| component_of[register.uses[0].index()])
            {
                let at = &graph.declarations.arrays[connected[0].array].at;
                let size = components[component_of[connected[0].uses[0].index()]].len();
                budget.spend(size * connected.len(), at)?;
                // Those whose own chain shows the fault come first: without them, the others may be in order.
                for register in &mut connected {
                    register.detour = register.find_detour(graph, &component_of, &HashMap::new());
                }
                if connected.iter().all(|register| register.detour.is_none()) {
                    connected[0].detour = connected[0].find_detour(graph, &component_of, &ties);
                }
                if connected.iter().any(|register| register.detour.is_some()) {
                    budget.spend(arcs.edge_count(), at)?;
                    has_converged = false;
                }
            }
            if has_converged {
                return Ok(Self { registers, components });
            }
        }
    }

    /// Returns the strongly connected components that the registers with a detour would lie in, if the uses of every
    /// register had to share a stage.
    pub fn find_obstructed_components(&self, graph: &DepGraph) -> Vec<Vec<VertexId>> {
        let obstructed = self.registers.iter().filter(|register| register.detour.is_some());
        let uses: HashSet<VertexId> = obstructed.map(|register| register.uses[0]).collect();
        if uses.is_empty() {
            return Vec::new();
        }
        let mut components = kosaraju_scc(&add_ties(graph, self.registers.iter()).0);
        components.retain(|component| component.iter().any(|id| uses.contains(id)));
        components
    }
}

/// Returns the arcs of `graph` with a cycle through the uses of each of `registers`, and the arcs of those cycles.
fn add_ties<'a>(
    graph: &DepGraph,
    registers: impl Iterator<Item = &'a RegisterUses<'a>>,
) -> (DiGraph<(), ()>, HashMap<VertexId, VertexId>) {
    let mut arcs = graph.arcs.map(|_, _| (), |_, _| ());
    let ties: HashMap<_, _> =
        registers.flat_map(|register| register.uses.iter().copied().circular_tuple_windows()).collect();
    arcs.extend_with_edges(ties.iter().map(|(&from, &to)| (from, to)).sorted());
    (arcs, ties)
}

impl RegisterUses<'_> {
    /// A shortest one. It may go from one use of another register to the next along `ties`.
    fn find_detour(
        &self,
        graph: &DepGraph,
        component_of: &[usize],
        ties: &HashMap<VertexId, VertexId>,
    ) -> Option<Detour> {
        let is_own = |id: VertexId| graph.arcs[id].array() == Some(self.array);
        let is_barrier = |id: VertexId| match graph.arcs[id] {
            vertex if vertex.instruction.is_none() => graph.nodes[vertex.node].has_key(),
            vertex => {
                let gives_a_value = |array: ArrayId| graph.declarations.arrays[array].kind != ArrayKind::Counter;
                !is_own(id) && vertex.array().is_some_and(gives_a_value)
            }
        };
        let mut queue: VecDeque<(VertexId, bool)> = self.uses.iter().map(|&id| (id, false)).collect();
        let mut came_from: HashMap<_, _> = queue.iter().map(|&start| (start, None)).collect();
        while let Some(here @ (id, has_passed)) = queue.pop_front() {
            if has_passed && is_own(id) {
                let back = std::iter::successors(Some(here), |state| came_from[state]).map(|(id, _)| id).collect_vec();
                let chain = back.into_iter().rev().collect_vec();
                return Some(Detour { barrier: *chain.iter().find(|&&id| is_barrier(id))?, chain });
            }
            for next in graph.arcs.neighbors(id).chain(ties.get(&id).copied()) {
                let state = (next, has_passed || is_barrier(next));
                if component_of[next.index()] == component_of[id.index()] && !came_from.contains_key(&state) {
                    came_from.insert(state, Some(here));
                    queue.push_back(state);
                }
            }
        }
        None
    }
}
