//! The dependencies between single instructions and lookups.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use oxc_index::IndexVec;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{
    ArrayId, Body, Declarations, FlowNode, Instruction, InstructionKind, Need, SourceSite, Successor, Variable,
};
use crate::model::{Block, BlockId, Control, Dependencies, Flow, Indexed, IndexedBlock, Order, Program, Result};

pub type VertexId = NodeIndex;

/// A node's own decision, or an instruction of one of its cases.
#[derive(Clone, Copy)]
pub struct Vertex<'a> {
    pub node: usize,
    pub instruction: Option<(usize, &'a Instruction)>,
    /// The vertex of the case's first instruction.
    first: usize,
}

impl Vertex<'_> {
    pub fn case(&self) -> Option<usize> {
        self.instruction.map(|(case, _)| case)
    }

    pub fn array(&self) -> Option<ArrayId> {
        self.instruction?.1.array()
    }

    pub fn get_site(&self) -> SourceSite {
        SourceSite { node: self.node, statement: self.instruction.map(|(case, own)| (case, own.statement)) }
    }

    /// The vertex of one of its instruction's inputs.
    pub fn get_input(&self, position: usize) -> VertexId {
        VertexId::new(self.first + position)
    }
}

/// An arc with a need carries a value within a node. Any other only orders its ends.
pub struct DepGraph<'a> {
    pub nodes: &'a [FlowNode<'a>],
    pub declarations: &'a Declarations,
    pub arcs: DiGraph<Vertex<'a>, Option<Need>>,
    /// By node. The vertices of its instructions follow.
    pub decisions: Vec<VertexId>,
    /// The uses of each register in each pipeline.
    pub register_uses: BTreeMap<(ArrayId, &'a str), Vec<VertexId>>,
}

impl<'a> DepGraph<'a> {
    /// No arc joins a pair in `exclusive_pairs`.
    pub fn new(
        nodes: &'a [FlowNode],
        bodies: &'a [Vec<Body>],
        declarations: &'a Declarations,
        exclusive_pairs: &[[VertexId; 2]],
    ) -> Result<Self> {
        let (arcs, decisions, register_uses) = Default::default();
        let mut graph = Self { nodes, declarations, arcs, decisions, register_uses };
        for (node, bodies) in bodies.iter().enumerate() {
            graph.decisions.push(graph.arcs.add_node(Vertex { node, instruction: None, first: 0 }));
            bodies.iter().enumerate().for_each(|(case, body)| graph.add_case(node, case, body));
        }
        if graph.has_wide_operations() {
            graph.add_arcs_between_nodes(exclusive_pairs)?;
        }
        Ok(graph)
    }

    /// Whether several nodes use one register. Only then can an arc between nodes lie on a cycle.
    pub fn has_wide_operations(&self) -> bool {
        self.register_uses.values().any(|uses| !uses.iter().map(|&id| self.arcs[id].node).all_equal())
    }

    /// Its decision, and its instructions.
    pub fn list_vertices(&self, node: usize) -> impl Iterator<Item = VertexId> + use<> {
        let end = self.decisions.get(node + 1).map_or(self.arcs.node_count(), |next| next.index());
        (self.decisions[node].index()..end).map(VertexId::new)
    }

    fn add_case(&mut self, node: usize, case: usize, body: &'a Body) {
        let (first, decision, owner) = (self.arcs.node_count(), self.decisions[node], &self.nodes[node]);
        let vertex = |instruction| Vertex { node, instruction: Some((case, instruction)), first };
        let ids = body.instructions.iter().map(|instruction| self.arcs.add_node(vertex(instruction))).collect_vec();
        let stores: HashMap<Variable, VertexId> =
            body.instructions.iter().zip(&ids).filter_map(|(own, &id)| Some((own.stored_variable()?, id))).collect();
        for (instruction, &id) in body.instructions.iter().zip(&ids) {
            if owner.is_decision() {
                let meter_need = owner.meter_result().and_then(|result| instruction.reads.get(&result).copied());
                self.arcs.add_edge(decision, id, meter_need);
            }
            for (&input, &need) in &instruction.inputs {
                self.arcs.add_edge(ids[input], id, Some(need));
            }
            for &store in instruction.reads.keys().filter_map(|read| stores.get(read)).filter(|&&store| store != id) {
                self.arcs.add_edge(id, store, None);
            }
            if let Some(register) = instruction.array().filter(|&array| self.declarations.arrays[array].is_register()) {
                self.register_uses.entry((register, &owner.pipeline)).or_default().push(id);
            }
        }
    }

    /// They follow the same rules as those between blocks, so this makes a program with a block for each vertex.
    fn add_arcs_between_nodes(&mut self, exclusive_pairs: &[[VertexId; 2]]) -> Result<()> {
        let blocks = (0..self.nodes.len()).flat_map(|node| self.create_blocks(node)).collect();
        let mut program = Indexed::new(&Program { blocks, ..Program::default() }, None)?;
        let get_vertex = |block: &IndexedBlock| {
            let number = block.name.trim_end_matches(char::is_alphabetic);
            VertexId::new(number.parse().expect("the block is named after its vertex"))
        };
        let vertices: IndexVec<BlockId, VertexId> = program.blocks.iter().map(get_vertex).collect();
        if !exclusive_pairs.is_empty() {
            let block_ids = vertices.indices().into_group_map_by(|&block| vertices[block]);
            let get_blocks = |id: &VertexId| block_ids.get(id).into_iter().flatten().copied();
            let pairs = exclusive_pairs.iter().flat_map(|[a, b]| get_blocks(a).cartesian_product(get_blocks(b)));
            program.ignored = pairs.map(|(a, b)| (a.min(b), a.max(b))).sorted_unstable().collect();
        }
        let flow = Flow::new(&program);
        let order = Order::new(&Dependencies::new(&program, &flow, Control::Classic), None)?;
        for ends in order.list_block_arcs() {
            let [from, to] = <[_; 2]>::from(ends).map(|block| vertices[block]);
            if self.arcs[from].node != self.arcs[to].node {
                self.arcs.add_edge(from, to, None);
            }
        }
        Ok(())
    }

    /// An instruction reads what was there before its action, so in each case all reads come first, then all writes.
    fn create_blocks(&self, position: usize) -> Vec<Block> {
        let node = &self.nodes[position];
        let name_of = |variable: &Variable| self.declarations.variables[*variable].name.clone();
        let block = |name| Block { name, origin: node.at.clone().into(), ..Block::default() };
        let add_successors = |block: &mut Block, next: &BTreeSet<Successor>| {
            block.next.extend(next.iter().flatten().map(|&next| self.decisions[next].index().to_string()));
            block.may_end |= next.contains(&None);
        };
        let reads = node.reads.iter().map(name_of).collect();
        let writes = node.meter_result().iter().map(name_of).collect();
        let mut decision = Block { reads, writes, ..block(self.decisions[position].index().to_string()) };
        let mut chains = node.cases.iter().map(|_| <[Vec<Block>; 3]>::default()).collect_vec();
        for id in self.list_vertices(position) {
            let Some((case, instruction)) = self.arcs[id].instruction else { continue };
            let step_of = node.is_decision().then(|| decision.name.clone());
            let part = |suffix| Block { step_of: step_of.clone(), ..block(format!("{}{suffix}", id.index())) };
            let [reads, writes, exits] = &mut chains[case];
            if instruction.stored_variable().is_none() || !instruction.reads.is_empty() {
                reads.push(Block { reads: instruction.reads.keys().map(name_of).collect(), ..part("reads") });
            }
            match instruction.kind {
                InstructionKind::Store { variable, .. } => {
                    writes.push(Block { writes: vec![name_of(&variable)], ..part("writes") })
                }
                InstructionKind::Exit => exits.push(Block { exits: true, ..part("exits") }),
                _ => {}
            }
        }
        let mut blocks = Vec::new();
        for (case, chain) in node.cases.iter().zip(chains) {
            let mut chain = chain.concat();
            add_successors(chain.last_mut().unwrap_or(&mut decision), &case.next);
            for later in 1..chain.len() {
                chain[later - 1].next = vec![chain[later].name.clone()];
            }
            decision.next.extend(chain.first().map(|first| first.name.clone()));
            blocks.extend(chain);
        }
        blocks.push(decision);
        blocks
    }
}
