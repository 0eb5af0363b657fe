//! The nodes of the graph before placement that every compile has, with their names and their tables in `context.json`.

use std::collections::{BTreeSet, HashMap, HashSet};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::readers::tofino::{FieldKey, Files, Graph, GraphNode, Names, NodeId, Phv, Table};

/// The names of the tables that PHV allocation adds, to initialize fields or to move them between containers.
const INITIALIZATION_PREFIXES: [&str; 2] = ["ara_table_", "__mau_inits_table__"];

const PRE_CLASSIFIER_SUFFIX: &str = "$pre_classifier";

pub(super) struct Nodes<'a> {
    pub files: &'a Files,
    pub graph: &'a Graph,
    /// Unique. `None` for a node that is not kept.
    names: IndexVec<NodeId, Option<String>>,
    /// The kept nodes directly in its branches.
    pub children: IndexVec<NodeId, Vec<NodeId>>,
    successors: HashMap<NodeId, Vec<NodeId>>,
    /// The transitive closure of the flow, in which each node reaches itself.
    reachable: IndexVec<NodeId, FixedBitSet>,
    /// `None` for a condition, and if the file lacks the table.
    pub tables: IndexVec<NodeId, Option<&'a Table>>,
    /// The result of [`Phv::find_overlays`]. `None` without the PHV log.
    pub overlays: Option<HashMap<FieldKey<'a>, BTreeSet<&'a str>>>,
}

impl<'a> Nodes<'a> {
    pub fn new(files: &'a Files) -> Self {
        let graph = &files.graphs.before;
        let get_key = |node: &'a GraphNode| (node.gress.as_str(), node.name.as_str());
        let partitioned: HashSet<_> = graph.nodes.iter().filter(|node| node.is_partitioned).map(get_key).collect();
        let is_pre_classifier = |node: &'a GraphNode| !node.is_partitioned && partitioned.contains(&get_key(node));

        let mut taken = HashSet::new();
        let make_name = |node: &'a GraphNode| {
            let name = format!("{}{}", node.name, if is_pre_classifier(node) { PRE_CLASSIFIER_SUFFIX } else { "" });
            let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}${number}")));
            let is_kept = !INITIALIZATION_PREFIXES.iter().any(|prefix| node.name.starts_with(prefix));
            candidates.find(|candidate| taken.insert(candidate.clone())).filter(|_| is_kept)
        };
        let names: IndexVec<NodeId, _> = graph.nodes.iter().map(make_name).collect();

        let matching = files.tables.iter().filter(|table| table.table_type == "match").into_group_map_by(|it| &it.name);
        let find_table = |node: &'a GraphNode| {
            let namesakes = matching.get(&node.name).filter(|_| node.condition.is_none())?;
            let table =
                *namesakes.iter().filter(|it| namesakes.len() == 1 || it.direction == node.gress).exactly_one().ok()?;
            if is_pre_classifier(node) {
                table.match_attributes.as_ref()?.pre_classifier.as_deref()
            } else {
                Some(table)
            }
        };
        let tables = graph.nodes.iter().map(find_table).collect();
        Self { overlays: files.phv.as_ref().map(Phv::find_overlays), ..Self::from_graph(files, graph, names, tables) }
    }

    /// Without overlays.
    fn from_graph(
        files: &'a Files,
        graph: &'a Graph,
        names: IndexVec<NodeId, Option<String>>,
        tables: IndexVec<NodeId, Option<&'a Table>>,
    ) -> Self {
        let mut children = index_vec![Vec::new(); graph.nodes.len()];
        for (parent, child) in graph.list_control_arcs().unique().filter(|&(_, child)| names[child].is_some()) {
            children[parent].push(child);
        }
        let flow = graph.flow.iter().copied();
        let (successors, reachable) = (flow.clone().into_group_map(), graph.compute_reachable(flow));
        Self { files, graph, names, children, successors, reachable, tables, overlays: None }
    }

    /// Returns the `kept` nodes in `graph`, which has the same nodes as [`Self::graph`] and other edges.
    pub fn with_graph(&self, graph: &'a Graph, kept: &[NodeId]) -> Self {
        let mut names = index_vec![None; self.names.len()];
        kept.iter().for_each(|&id| names[id].clone_from(&self.names[id]));
        Self::from_graph(self.files, graph, names, self.tables.clone())
    }

    /// The number of nodes that `id` reaches, which is greater than that of each of them.
    pub fn count_reachable(&self, id: NodeId) -> usize {
        self.reachable[id].count_ones(..)
    }

    pub fn is_kept(&self, id: NodeId) -> bool {
        self.names[id].is_some()
    }

    pub fn list_kept(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.graph.nodes.indices().filter(|&id| self.is_kept(id))
    }

    /// Whether the flow has a path through both `a` and `b`.
    pub fn share_path(&self, a: NodeId, b: NodeId) -> bool {
        self.reachable[a].contains(b.index()) || self.reachable[b].contains(a.index())
    }

    /// The name of its block.
    pub fn get_name(&self, id: NodeId) -> &str {
        self.names[id].as_deref().unwrap_or(&self.graph.nodes[id].name)
    }

    pub fn is_pre_classifier(&self, id: NodeId) -> bool {
        self.get_name(id).ends_with(PRE_CLASSIFIER_SUFFIX)
    }

    /// What its block stands for, unless that is a table of the author's.
    pub fn describe(&self, id: NodeId, names: &Names) -> Option<String> {
        let node = &self.graph.nodes[id];
        match self.is_pre_classifier(id) {
            true => Some(format!("the TCAM lookup that selects a partition of {}", node.name)),
            false => names.describe_node(node),
        }
    }

    /// The kept nodes that can run straight after `id`.
    pub fn list_successors(&self, id: NodeId) -> BTreeSet<NodeId> {
        let (mut visited, mut pending) = (BTreeSet::new(), vec![id]);
        while let Some(node) = pending.pop() {
            let successors = self.successors.get(&node).into_iter().flatten().copied();
            pending.extend(successors.filter(|&next| visited.insert(next) && !self.is_kept(next)));
        }
        visited.retain(|&next| next != id && self.is_kept(next));
        visited
    }
}
