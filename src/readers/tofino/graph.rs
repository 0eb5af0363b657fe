//! `graphs/dep.json`: the compiler's tables and their dependencies, before and after placement.

use std::collections::{HashMap, HashSet};

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use oxc_index::{IndexVec, define_index_type, index_vec};
use petgraph::graph::DiGraph;
use petgraph::visit::{Dfs, Walker};
use serde::Deserialize;

use crate::model::{Construct, DependencyKind, Document, Location, MAX_BUILD_TABLES, MAX_NAMED_STAGE, Result};

define_index_type! {
    /// An index among the nodes of one graph.
    pub(super) struct NodeId = u32;
}

/// The last graph of each kind, with ingress, egress and ghost in one.
pub(super) struct Graphs {
    pub file: Location,
    pub before: Graph,
    /// Empty if the compile failed in placement.
    pub after: Graph,
    /// The graphs before the earlier rounds of placement, each of one gress. They have other PHV allocations.
    pub earlier_rounds: Vec<Graph>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: IndexVec<NodeId, GraphNode>,
    pub dependencies: Vec<Edge>,
    /// The nodes that can run one straight after the other.
    pub flow: Vec<(NodeId, NodeId)>,
    /// The arcs of `flow` that the actions of a table take by default.
    pub default_flow: Vec<(NodeId, NodeId)>,
    /// Each node at which the pipeline can end early, with an action that ends it.
    pub exits: Vec<(NodeId, String)>,
    /// The nodes after which the pipeline can end, early or not.
    pub ends: HashSet<NodeId>,
    /// Further actions that exit. The file does not say whose they are.
    pub exiting_actions: Vec<String>,
}

#[derive(Clone)]
pub(super) struct GraphNode {
    pub gress: String,
    pub name: String,
    /// What it tests, if it is a gateway and nothing else.
    pub condition: Option<String>,
    /// An algorithmic LPM table has one name for its pre-classifier and for its partitions. This marks the latter.
    pub is_partitioned: bool,
    /// Registers, counters, action data and the like.
    pub attached: Vec<Attached>,
    /// `None` before placement, and for the actions that Tofino 2 runs without a table.
    pub stage: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Attached {
    pub name: String,
    /// Such as `stateful` or `statistics`. Empty if the file does not say.
    pub kind: String,
}

pub(super) struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub kind: DependencyKind,
    pub fields: Vec<String>,
    /// Of control: the outcome of `from` after which `to` runs.
    pub outcome: String,
    /// Whether an action of `to` reads the fields, and not its key or its condition.
    pub is_action_read: bool,
    /// Whether the compiler derived it from another edge and from Tofino 1's nesting.
    pub is_derived: bool,
}

impl GraphNode {
    pub fn get_construct(&self) -> Construct {
        match self.condition {
            Some(_) => Construct::Condition,
            None if self.name.starts_with("tbl_") && !self.name.contains('.') => Construct::Statements,
            None => Construct::Table,
        }
    }

    /// The other two threads, ingress and ghost, can share a register.
    pub fn is_egress(&self) -> bool {
        self.gress == "egress"
    }

    pub fn get_tested_fields(&self) -> impl Iterator<Item = &str> {
        list_condition_fields(self.condition.as_deref().unwrap_or_default())
    }
}

/// The fields in the text of a condition, without their slices.
pub(super) fn list_condition_fields(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.$[]".contains(letter);
    let words = text.split(move |letter| !is_in_name(letter));
    let names = words.filter(|word| word.starts_with(|letter: char| letter.is_alphabetic() || "_$".contains(letter)));
    // The colon of a slice ends a word, and leaves its bracket open.
    let names = names.map(|word| word.rsplit_once('[').filter(|it| !it.1.contains(']')).map_or(word, |it| it.0));
    names.filter(|name| !matches!(*name, "true" | "false"))
}

impl Edge {
    pub fn get_lag(&self) -> u32 {
        matches!(self.kind, DependencyKind::WriteRead | DependencyKind::WriteWrite).into()
    }
}

impl Graph {
    /// From each branch to the tables directly in it.
    pub fn list_control_arcs(&self) -> impl Iterator<Item = (NodeId, NodeId)> + Clone {
        self.dependencies.iter().filter(|edge| edge.kind == DependencyKind::Control).map(|edge| (edge.from, edge.to))
    }

    /// For each node, those on another side of some branch. The flow alone does not show them all: on Tofino 2 it joins
    /// such paths at the actions that have no table.
    pub fn find_exclusive_nodes(&self) -> IndexVec<NodeId, FixedBitSet> {
        let inside = self.compute_reachable(self.list_control_arcs());
        let mut sides: HashMap<NodeId, HashMap<&str, FixedBitSet>> = HashMap::new();
        for edge in self.dependencies.iter().filter(|edge| edge.kind == DependencyKind::Control) {
            sides.entry(edge.from).or_default().entry(&edge.outcome).or_default().union_with(&inside[edge.to]);
        }
        let mut excluded = index_vec![FixedBitSet::new(); self.nodes.len()];
        for sides in sides.values() {
            for node in sides.values().flat_map(FixedBitSet::ones) {
                let (own, others): (Vec<_>, Vec<_>) = sides.values().partition(|side| side.contains(node));
                let apart = others.iter().flat_map(|side| side.ones());
                excluded[NodeId::new(node)].extend(apart.filter(|&other| !own.iter().any(|side| side.contains(other))));
            }
        }
        excluded
    }

    /// For each node, itself and all that `arcs` lead to from it.
    pub fn compute_reachable(&self, arcs: impl Iterator<Item = (NodeId, NodeId)>) -> IndexVec<NodeId, FixedBitSet> {
        let mut graph = DiGraph::<(), ()>::from_edges(arcs.map(|(from, to)| (from.raw(), to.raw())));
        while graph.node_count() < self.nodes.len() {
            graph.add_node(());
        }
        let find_reachable = |start| Dfs::new(&graph, start).iter(&graph).map(|node| node.index()).collect();
        graph.node_indices().map(find_reachable).collect()
    }
}

#[derive(Deserialize)]
#[serde(expecting = "the dependency graphs of a Tofino build")]
struct Stored {
    #[serde(default)]
    graphs: Vec<StoredGraph>,
}

#[derive(Deserialize)]
struct StoredGraph {
    metadata: Pass,
    nodes: Vec<StoredNode>,
    edges: Vec<StoredEdge>,
}

#[derive(Deserialize)]
struct Pass {
    gress: String,
    placement_complete: bool,
}

#[derive(Deserialize)]
struct StoredNode {
    id: String,
    metadata: Contents,
}

#[derive(Deserialize)]
struct Contents {
    tables: Vec<TableRecord>,
    placement: Option<StageRecord>,
}

#[derive(Deserialize)]
struct TableRecord {
    name: String,
    table_type: Option<String>,
    match_type: Option<String>,
    condition: Option<String>,
}

/// Its `logical_table_id` is of no use: SDE 9.1 repeats the stage there.
#[derive(Deserialize)]
struct StageRecord {
    stage_number: u32,
}

#[derive(Deserialize)]
struct StoredEdge {
    source: String,
    target: String,
    metadata: Label,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Label {
    r#type: String,
    sub_type: String,
    anti_type: String,
    action_name: Option<String>,
    condition_value: Option<bool>,
    tags: Vec<String>,
    dep_fields: Vec<FieldRecord>,
}

#[derive(Deserialize)]
struct FieldRecord {
    field_name: String,
}

impl Label {
    fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// `None` for an edge that orders nothing, or whose meaning is unknown.
    fn get_kind(&self) -> Option<DependencyKind> {
        Some(match (self.r#type.as_str(), self.sub_type.as_str(), self.anti_type.as_str()) {
            _ if self.has_tag("flow") => return None,
            ("match", ..) | ("action", "action_read", _) => DependencyKind::WriteRead,
            ("action", "output", _) => DependencyKind::WriteWrite,
            ("control", "exit" | "control_exit", _) => DependencyKind::Exit,
            ("control", "anti", "next_table_data" | "next_table_control") => DependencyKind::BranchOrder,
            ("control", "anti", "table_metadata") => DependencyKind::Overlay,
            ("control", "anti", _) => DependencyKind::ReadWrite,
            ("control", ..) if self.has_tag("dependency") => DependencyKind::Control,
            _ => return None,
        })
    }
}

impl Graphs {
    pub fn read(document: &Document) -> Result<Self> {
        let (stored, file): (Stored, _) = (document.parse()?, document.file.clone());
        let key = |graph: &StoredGraph| (graph.metadata.gress.clone(), graph.metadata.placement_complete);
        let (mut last, mut earlier_rounds) = (IndexMap::new(), Vec::new());
        for graph in stored.graphs {
            if let Some(earlier) = last.insert(key(&graph), graph).filter(|it| !it.metadata.placement_complete) {
                let mut graph = Graph::default();
                graph.add(earlier).map_err(|cause| file.error(cause))?;
                earlier_rounds.push(graph);
            }
        }
        let (mut before, mut after) = (Graph::default(), Graph::default());
        for ((_, is_placed), graph) in last {
            if is_placed { &mut after } else { &mut before }.add(graph).map_err(|cause| file.error(cause))?;
        }
        let placed = after.nodes.iter().filter(|node| node.stage.is_some());
        let placed = placed.map(|node| &node.gress).unique().collect_vec();
        if placed.is_empty() && before.nodes.is_empty() {
            return Err(file.error(
                "has no table, so the build failed before table placement, unless this pipe has no tables; mend the \
                 compiler's errors, and compile again with `bf-p4c -g`",
            ));
        }
        if let Some(gress) = placed.iter().find(|&&gress| before.nodes.iter().all(|node| node.gress != *gress)) {
            return Err(
                file.error(format!("lacks the graph of {gress} before placement; compile again with `bf-p4c -g`"))
            );
        }
        Ok(Self { file, before, after, earlier_rounds })
    }
}

impl Graph {
    fn add(&mut self, StoredGraph { metadata: pass, nodes, edges }: StoredGraph) -> Result<(), String> {
        if self.nodes.len() + nodes.len() > MAX_BUILD_TABLES {
            return Err(format!("has more than the limit of {MAX_BUILD_TABLES} tables"));
        }
        // The two ends of the pipeline are nodes too, but no tables.
        let mut ids: HashMap<String, Option<NodeId>> = HashMap::new();
        for StoredNode { id, metadata: Contents { tables, placement } } in nodes {
            let mut tables = tables.into_iter();
            let table = tables.next().ok_or_else(|| format!("node {id} of {} has no table", pass.gress))?;
            let stage = placement.filter(|_| pass.placement_complete).map(|record| record.stage_number);
            if stage > Some(MAX_NAMED_STAGE) {
                return Err(format!("table {} lies past the limit of stage {MAX_NAMED_STAGE}", table.name));
            }
            let is_condition = table.table_type.as_deref() == Some("condition");
            let is_end = is_condition && matches!(table.name.as_str(), "SOURCE" | "SINK");
            let condition = is_condition.then(|| table.condition.unwrap_or_default());
            let is_partitioned = table.match_type.as_deref() == Some("algorithmic_lpm");
            let attached =
                tables.map(|it| Attached { name: it.name, kind: it.table_type.unwrap_or_default() }).collect();
            let node =
                GraphNode { gress: pass.gress.clone(), name: table.name, condition, is_partitioned, attached, stage };
            if ids.insert(id.clone(), (!is_end).then(|| self.nodes.push(node))).is_some() {
                return Err(format!("{} has two nodes with the id {id}", pass.gress));
            }
        }
        for StoredEdge { source, target, metadata: label } in edges {
            let node = |id: &String| ids.get(id).copied().ok_or_else(|| format!("{} has no node {id}", pass.gress));
            match (node(&source)?, node(&target)?, label.get_kind()) {
                (Some(from), Some(to), Some(kind)) => {
                    let (is_action_read, is_derived) =
                        (label.sub_type == "action_read", label.anti_type == "next_table_data");
                    let value = label.condition_value.map(|value| value.to_string());
                    let outcome = value.or_else(|| label.action_name.clone()).unwrap_or(label.sub_type);
                    self.exiting_actions.extend(label.action_name.filter(|_| kind == DependencyKind::Exit));
                    let fields = label.dep_fields.into_iter().map(|field| field.field_name).collect();
                    self.dependencies.push(Edge { from, to, kind, fields, outcome, is_action_read, is_derived });
                }
                (Some(from), Some(to), None) if label.has_tag("flow") => {
                    self.flow.push((from, to));
                    self.default_flow.extend((label.sub_type == "default_next_table").then_some((from, to)));
                }
                (Some(from), None, _) => {
                    self.ends.insert(from);
                    self.exits
                        .extend((label.sub_type == "action").then(|| (from, label.action_name.unwrap_or_default())));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
