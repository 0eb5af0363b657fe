//! Writes a node's steps as blocks. They follow each other in the flow, and pass values on through variables.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::accesses::list_accesses;
use super::{ArrayKind, BYTES_PER_ITEM, DepGraph, FlowNode, InstructionKind, Successor, Variable, VertexId};
use crate::model::{Block, Branch};

/// A block without its demand.
pub struct BlockDraft {
    pub block: Block,
    pub node: usize,
    /// Whether it is the one that has its node's name.
    pub is_head: bool,
    pub vertices: Vec<VertexId>,
    /// The widths of what each of its cases writes.
    pub written_bits: Vec<Vec<u64>>,
    /// What it and its passed values stand for, by name.
    pub meanings: Vec<(String, String)>,
}

impl BlockDraft {
    /// Estimates the memory that its names take.
    pub fn estimate_bytes(&self) -> usize {
        let Block { name, next, pipeline, source, .. } = &self.block;
        let names = self.block.all_reads().chain(self.block.all_writes()).chain(next).chain([name, pipeline]);
        let names = names.chain(source.iter().map(|source| &source.file)).chain(self.meanings.iter().map(|own| &own.1));
        let names =
            names.chain(self.block.origin.accesses.iter().flat_map(|all| all.iter()).map(|access| &access.variable));
        names.map(|name| name.len() + BYTES_PER_ITEM).sum()
    }
}

#[derive(Default)]
struct Effects {
    reads: BTreeSet<String>,
    /// With their widths.
    writes: BTreeMap<String, u64>,
}

/// By draft and case.
type EffectsByCase = HashMap<(usize, usize), Effects>;

/// `clusters` has the node's part of each cluster, in order.
pub fn create_drafts(graph: &DepGraph, position: usize, mut clusters: Vec<Vec<VertexId>>) -> Vec<BlockDraft> {
    let node = &graph.nodes[position];
    let decision = graph.decisions[position];
    if !node.is_decision() && clusters.len() > 1 {
        clusters.retain(|cluster| *cluster != [decision]);
    }
    let head = clusters.remove(0);
    let by_case = |cluster: &Vec<VertexId>| {
        cluster.chunk_by(|&a, &b| graph.arcs[a].case() == graph.arcs[b].case()).map(<[_]>::to_vec).collect_vec()
    };
    let later = clusters.iter().flat_map(by_case).sorted_by_key(|step| graph.arcs[step[0]].case());
    let mut drafts = Vec::new();
    for (index, vertices) in [head].into_iter().chain(later).enumerate() {
        let sites = vertices.iter().map(|&id| graph.arcs[id].get_site());
        let site = sites.min_by_key(|site| site.statement).filter(|_| index > 0);
        let name = site.map_or(node.name.clone(), |_| format!("{}/{}", node.name, index + 1));
        let mut block = Block {
            step_of: (index > 0 && node.is_decision()).then(|| node.name.clone()),
            exits: vertices
                .iter()
                .filter_map(|&id| graph.arcs[id].instruction)
                .any(|own| matches!(own.1.kind, InstructionKind::Exit)),
            pipeline: node.pipeline.clone(),
            source: site.map_or(node.snippet.source.clone(), |site| site.get_source(graph.nodes)),
            origin: node.at.clone().into(),
            name,
            ..Block::default()
        };
        block.origin.accesses = Some(list_accesses(graph, (index == 0).then_some(position), &vertices));
        let meaning = site.map(|site| format!("the step with {}", site.describe(graph.nodes)));
        let meanings = meaning.map(|meaning| (block.name.clone(), meaning)).into_iter().collect();
        let is_head = index == 0;
        drafts.push(BlockDraft { block, node: position, is_head, vertices, written_bits: Vec::new(), meanings });
    }
    if drafts.len() > 1 {
        for BlockDraft { block, vertices, .. } in &mut drafts {
            let statements =
                vertices.iter().map(|&id| graph.arcs[id].get_site()).filter(|site| site.statement.is_some());
            block.lines =
                statements.filter_map(|site| Some(site.get_source(graph.nodes)?.line)).sorted().dedup().collect();
        }
    }
    let effects = collect_effects(graph, &mut drafts);
    link_drafts(graph, node, &mut drafts, effects);
    drafts
}

/// Returns the reads and writes by draft and case.
fn collect_effects(graph: &DepGraph, drafts: &mut [BlockDraft]) -> EffectsByCase {
    let declared = |variable: Variable| &graph.declarations.variables[variable];
    let vertices = drafts.iter().enumerate().flat_map(|(draft, own)| own.vertices.iter().map(move |&id| (id, draft)));
    let draft_of: BTreeMap<VertexId, usize> = vertices.collect();
    let instructions = || draft_of.iter().filter_map(|(&id, &draft)| Some((id, draft, graph.arcs[id].instruction?)));

    let may_reuse_variables = drafts.len() > 1 && !graph.has_wide_operations();
    let (mut effects, mut carriers) = (HashMap::<_, Effects>::new(), HashMap::new());
    for (id, draft, (case, instruction)) in instructions() {
        let own = effects.entry((draft, case)).or_default();
        own.reads.extend(instruction.reads.keys().map(|&variable| declared(variable).name.clone()));
        let InstructionKind::Store { variable, bits, .. } = instruction.kind else { continue };
        own.writes.insert(declared(variable).name.clone(), bits);
        // A result that its own statement stores, in the same step, is found there by later steps. That holds back
        // the variable's next writer, which the graph does not know, so it must not be able to close a cycle.
        let inputs = instruction.inputs.keys().map(|&input| graph.arcs[id].get_input(input));
        let stored_here = inputs
            .filter(|input| draft_of[input] == draft && graph.arcs[*input].get_site() == graph.arcs[id].get_site());
        carriers
            .extend(stored_here.filter(|_| may_reuse_variables).map(|input| (input, declared(variable).name.clone())));
    }
    for (id, draft, (case, instruction)) in instructions() {
        for input in instruction.inputs.keys().map(|&input| graph.arcs[id].get_input(input)) {
            let producer = draft_of[&input];
            if producer == draft {
                continue;
            }
            let carrier = carriers.entry(input).or_insert_with(|| {
                let index = input.index() - graph.decisions[graph.arcs[id].node].index();
                let name = format!("{}.value_{}", drafts[producer].block.name, index);
                let width = get_result_width(graph, input);
                effects.entry((producer, case)).or_default().writes.insert(name.clone(), width);
                let producer_text = graph.arcs[input].get_site().describe(graph.nodes);
                drafts[producer].meanings.push((name.clone(), format!("the result of {producer_text}")));
                name
            });
            effects.entry((draft, case)).or_default().reads.insert(carrier.clone());
        }
    }
    effects
}

/// The bits of an instruction's result.
fn get_result_width(graph: &DepGraph, id: VertexId) -> u64 {
    match graph.arcs[id].instruction.map(|(_, instruction)| instruction.kind) {
        Some(InstructionKind::Compute(Some(variable))) => graph.declarations.variables[variable].bits,
        Some(InstructionKind::Access(array)) => match graph.declarations.arrays[array].kind {
            ArrayKind::Register { bits } => bits,
            _ => 1,
        },
        _ => 1,
    }
}

/// Gives the blocks their successors, reads and writes.
fn link_drafts(graph: &DepGraph, node: &FlowNode, drafts: &mut [BlockDraft], mut effects: EffectsByCase) {
    let name_of = |variable: &Variable| graph.declarations.variables[*variable].name.clone();
    let names = |next: &BTreeSet<Successor>| next.iter().map(|next| Some(graph.nodes[(*next)?].name.clone())).collect();
    // Working backwards, what comes next in each case. None ends the pipeline.
    let mut ahead: Vec<BTreeSet<Option<String>>> = node.cases.iter().map(|case| names(&case.next)).collect();
    for (index, draft) in drafts.iter_mut().enumerate().rev() {
        let own_case = graph.arcs[draft.vertices[0]].case().filter(|_| !draft.is_head);
        let cases = own_case.map_or(0..node.cases.len(), |case| case..case + 1);
        let next: BTreeSet<String> = cases.clone().flat_map(|case| ahead[case].iter().flatten().cloned()).collect();
        draft.block.may_end = !next.is_empty() && cases.clone().any(|case| ahead[case].contains(&None));

        let mut branches = BTreeMap::<BTreeSet<String>, Effects>::new();
        for case in cases {
            let own = effects.remove(&(index, case)).unwrap_or_default();
            draft.written_bits.push(own.writes.values().copied().collect());
            let branch = branches.entry(ahead[case].iter().flatten().cloned().collect()).or_default();
            branch.reads.extend(own.reads);
            branch.writes.extend(own.writes);
            ahead[case] = [Some(draft.block.name.clone())].into();
        }
        if draft.is_head {
            branches.entry(next.clone()).or_default().reads.extend(node.reads.iter().map(name_of));
            if let Some((table, result)) = node.table().zip(node.meter_result()) {
                let after_miss: BTreeSet<Option<String>> =
                    names(&node.cases.iter().flat_map(|case| &case.next - &table.after_hit).collect());
                let after_hit =
                    next.iter().filter(|&name| !after_miss.contains(&Some(name.clone()))).cloned().collect();
                branches.entry(after_hit).or_default().writes.insert(name_of(&result), 0);
            }
        }
        let trunk = branches.remove(&next).unwrap_or_default();
        let branches = branches.into_iter().map(|(next, own)| Branch {
            reads: own.reads.difference(&trunk.reads).cloned().collect(),
            writes: own.writes.into_keys().filter(|name| !trunk.writes.contains_key(name)).collect(),
            next: next.into_iter().collect(),
        });
        let block = &mut draft.block;
        block.branches = branches.filter(|branch| !branch.reads.is_empty() || !branch.writes.is_empty()).collect();
        (block.reads, block.writes) = (trunk.reads.into_iter().collect(), trunk.writes.into_keys().collect());
        block.next = next.into_iter().collect();
        let key_reads: BTreeSet<String> = node.reads.iter().filter(|_| draft.is_head).map(name_of).collect();
        block.action_reads = block.all_reads().filter(|name| !key_reads.contains(*name)).unique().cloned().collect();
    }
}
