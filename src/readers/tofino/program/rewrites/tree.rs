//! A build's program as nested sequences of statements.
//!
//! The compiler's flow graph does not serve for this: on Tofino 2 it joins unrelated paths at actions without a table.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::model::DependencyKind;
use crate::readers::tofino::program::Nodes;
use crate::readers::tofino::{Edge, Graph, NodeId};

pub const HIT: &str = "table_hit";
const MISS: &str = "table_miss";
/// The outcome of a `switch` for the actions that it does not name.
const DEFAULT: &str = "default_next_table";
pub const CONDITION_OUTCOMES: [&str; 2] = ["true", "false"];

/// The nodes that can run next. `None` is the end of the pipeline.
pub type Successors = BTreeSet<Option<NodeId>>;

/// A thread by its name, or a node with one of its outcomes.
pub type SequenceKey<'a> = (Option<NodeId>, &'a str);

#[derive(Clone)]
pub struct ControlTree<'a> {
    /// The kept nodes, each after all that reach it in the unedited program.
    pub order: Vec<NodeId>,
    /// A node with branches has a sequence for every outcome, which may be empty. Sorted by their parents' order.
    pub sequences: IndexMap<SequenceKey<'a>, Vec<NodeId>>,
    /// The nodes that always exit.
    exits: BTreeSet<NodeId>,
    node_count: usize,
}

impl<'a> ControlTree<'a> {
    /// Returns `None` if the compiler's control dependencies contradict its flow.
    pub fn new(nodes: &Nodes<'a>) -> Option<Self> {
        let graph = nodes.graph;
        let order = nodes.list_kept().sorted_by_cached_key(|&id| Reverse(nodes.count_reachable(id))).collect_vec();
        let control = graph.dependencies.iter().filter(|it| it.kind == DependencyKind::Control && nodes.is_kept(it.to));
        let (parents, children) =
            (control.clone().into_group_map_by(|it| it.to), control.into_group_map_by(|it| it.from));
        let mut sequences: IndexMap<_, _> =
            order.iter().map(|&id| ((None, graph.nodes[id].gress.as_str()), Vec::new())).collect();
        for &id in &order {
            match parents.get(&id) {
                Some(edges) => {
                    for key in edges.iter().map(|edge| (Some(edge.from), edge.outcome.as_str())).unique() {
                        sequences.get_mut(&key)?.push(id);
                    }
                }
                None => sequences[&(None, graph.nodes[id].gress.as_str())].push(id),
            }
            let named = children.get(&id).into_iter().flatten().map(|edge| edge.outcome.as_str()).collect_vec();
            let implied: &[&str] = match named.first() {
                _ if graph.nodes[id].condition.is_some() => &CONDITION_OUTCOMES,
                Some(&(HIT | MISS)) => &[HIT, MISS],
                Some(_) => &[DEFAULT],
                None => &[],
            };
            sequences.extend(implied.iter().copied().chain(named).map(|outcome| ((Some(id), outcome), Vec::new())));
        }
        let exits = graph.exits.iter().map(|exit| exit.0).filter(|&id| nodes.list_successors(id).is_empty()).collect();
        Some(Self { order, sequences, exits, node_count: graph.nodes.len() })
    }

    /// For each node, its outcomes with their successors. A node without branches has the one outcome "".
    pub fn compute_successors(&self) -> IndexVec<NodeId, Vec<(&'a str, Successors)>> {
        let mut after = index_vec![Successors::new(); self.node_count];
        let mut outcomes = index_vec![Vec::new(); self.node_count];
        for (&(parent, outcome), sequence) in &self.sequences {
            let mut next = parent.map_or([None].into(), |parent| after[parent].clone());
            for &id in sequence.iter().rev() {
                after[id].extend(std::mem::replace(&mut next, [Some(id)].into()));
            }
            parent.into_iter().for_each(|parent| outcomes[parent].push((outcome, next.clone())));
        }
        for &id in &self.order {
            if outcomes[id].is_empty() {
                outcomes[id]
                    .push(("", if self.exits.contains(&id) { [None].into() } else { std::mem::take(&mut after[id]) }));
            }
        }
        outcomes
    }

    /// Returns the sequence of `id` with its index there, if it is in exactly one.
    pub fn locate(&self, id: NodeId) -> Option<(SequenceKey<'a>, usize)> {
        let found = self.sequences.iter().filter_map(|(&key, all)| Some((key, all.iter().position(|&it| it == id)?)));
        found.exactly_one().ok()
    }

    /// Takes `id` out of its sequence, and returns where it was.
    pub fn detach(&mut self, id: NodeId) -> Option<(SequenceKey<'a>, usize)> {
        self.locate(id).inspect(|(key, index)| _ = self.sequences[key].remove(*index))
    }

    /// Deletes `id`, and puts the sequence of its outcome `kept_outcome` in its position.
    pub fn delete(&mut self, id: NodeId, kept_outcome: &'a str) -> Option<()> {
        let (key, index) = self.detach(id)?;
        let kept = self.sequences.shift_remove(&(Some(id), kept_outcome)).unwrap_or_default();
        self.sequences[&key].splice(index..index, kept);
        let mut dropped = self.sequences.extract_if(.., |key, _| key.0 == Some(id));
        self.order.retain(|&other| other != id);
        dropped.all(|(_, sequence)| sequence.is_empty()).then_some(())
    }

    /// Returns the graph with the nodes of `original`, and with only the flow and control dependencies of this tree.
    pub fn to_graph(&self, original: &Graph) -> Graph {
        let mut graph = Graph { nodes: original.nodes.clone(), exits: original.exits.clone(), ..Graph::default() };
        graph.ends.extend(original.exits.iter().map(|exit| exit.0));
        for (id, outcomes) in self.compute_successors().into_iter_enumerated() {
            for next in outcomes.into_iter().flat_map(|(_, successors)| successors) {
                match next {
                    Some(next) => graph.flow.push((id, next)),
                    None => _ = graph.ends.insert(id),
                }
            }
        }
        for (&(parent, outcome), sequence) in &self.sequences {
            graph.dependencies.extend(parent.into_iter().cartesian_product(sequence).map(|(from, &to)| Edge {
                from,
                to,
                kind: DependencyKind::Control,
                fields: Vec::new(),
                outcome: outcome.into(),
                is_action_read: false,
                is_derived: false,
            }));
        }
        graph
    }
}
