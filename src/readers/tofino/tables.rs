//! The placed tables, and which nodes of the graph before placement each of them stands for.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use oxc_index::{IndexVec, define_index_type, index_vec};

use super::{GraphNode, Graphs, NodeId};
use crate::model::{Demand, Group};

/// By stage and table: the units that the compiler gave it.
pub(super) type BuiltDemands<'a> = HashMap<(u32, &'a str), Demand>;

define_index_type! {
    /// An index among the placed tables, which are sorted by stage.
    pub(super) struct PlacedId = u32;
}

/// A table, or one part of a split table.
pub(super) struct Placed {
    /// The compiler's name, with `#2`, `#3` and so on where that repeats.
    pub name: String,
    pub stage: u32,
    pub after: NodeId,
    /// `None` if its name does not tell which node it was.
    pub before: Option<NodeId>,
    /// The condition that was merged into it, as a node before placement.
    pub gateway: Option<NodeId>,
}

pub(super) struct Tables<'a> {
    pub graphs: &'a Graphs,
    pub placed: IndexVec<PlacedId, Placed>,
    pub of_after: IndexVec<NodeId, Option<PlacedId>>,
    /// The parts of a table, by rising stage, or the one table that a condition was merged into.
    pub of_before: IndexVec<NodeId, Vec<PlacedId>>,
}

impl<'a> Tables<'a> {
    pub fn new(graphs: &'a Graphs) -> Self {
        let (before, after) = (&graphs.before.nodes, &graphs.after.nodes);
        let of_before = index_vec![Vec::new(); before.len()];
        let mut tables = Self { graphs, placed: IndexVec::new(), of_after: index_vec![None; after.len()], of_before };
        let namesakes = before.indices().into_group_map_by(|&id| (&before[id].gress, &before[id].name));
        let mut taken = HashSet::new();
        let staged = after.iter_enumerated().filter_map(|(id, node)| Some((node.stage?, id)));
        for (stage, id) in staged.sorted_unstable() {
            let node = &after[id];
            let origin = namesakes.get(&(&node.gress, &node.name)).and_then(|all| {
                let alike =
                    all.iter().filter(|&&it| all.len() == 1 || before[it].is_partitioned == node.is_partitioned);
                alike.copied().exactly_one().ok()
            });
            let mut names = [node.name.clone()].into_iter().chain((2..).map(|part| format!("{}#{part}", node.name)));
            let name = names.find(|name| taken.insert(name.clone())).expect("the names never end");
            let placed = tables.placed.push(Placed { name, stage, after: id, before: origin, gateway: None });
            tables.of_after[id] = Some(placed);
            origin.into_iter().for_each(|origin| tables.of_before[origin].push(placed));
        }
        tables.find_gateways();
        tables
    }

    /// A condition that is gone was merged into one of the tables directly in its branches, which then took over the
    /// others. So that one has the fewest branches around it. `context.json` says the same, but it can be empty.
    fn find_gateways(&mut self) {
        let Graphs { before, after, .. } = self.graphs;
        let around = after.compute_reachable(after.list_control_arcs().map(|(branch, inner)| (inner, branch)));
        let inner: HashMap<NodeId, Vec<NodeId>> = before.list_control_arcs().into_group_map();
        for (id, _) in before.nodes.iter_enumerated().filter(|(_, node)| node.condition.is_some()) {
            let tables = inner.get(&id).into_iter().flatten().filter(|&&it| before.nodes[it].condition.is_none());
            let firsts = tables.filter_map(|&table| self.of_before[table].first().copied());
            let host = firsts.min_by_key(|&table| (around[self.placed[table].after].count_ones(..), table));
            if let Some(host) = host.filter(|_| self.of_before[id].is_empty()) {
                self.placed[host].gateway = Some(id);
                self.of_before[id].push(host);
            }
        }
    }

    pub fn get_node(&self, id: PlacedId) -> &'a GraphNode {
        &self.graphs.after.nodes[self.placed[id].after]
    }

    /// The condition that a table is, or that was merged into it.
    pub fn get_gateway(&self, id: PlacedId) -> Option<&'a GraphNode> {
        let merged = self.placed[id].gateway.map(|gateway| &self.graphs.before.nodes[gateway]);
        merged.or(Some(self.get_node(id))).filter(|node| node.condition.is_some())
    }

    pub fn get_name(&self, id: PlacedId) -> String {
        self.placed[id].name.clone()
    }

    /// By stage and by the compiler's name, what the tables take alone or in a group. `demands` are by placed table.
    pub fn sum_demands(&self, demands: &IndexVec<PlacedId, Demand>, groups: &[Group]) -> BuiltDemands<'a> {
        let get_key = |id: PlacedId| (self.placed[id].stage, self.get_node(id).name.as_str());
        let ids: HashMap<&String, PlacedId> = self.placed.iter_enumerated().map(|(id, it)| (&it.name, id)).collect();
        let shared = groups.iter().flat_map(|group| {
            group.blocks.iter().map(|name| get_key(ids[name])).unique().map(|key| (key, &group.demand))
        });
        let mut sums = BuiltDemands::new();
        for (key, demand) in demands.iter_enumerated().map(|(id, demand)| (get_key(id), demand)).chain(shared) {
            let sum = sums.entry(key).or_default();
            demand.iter().for_each(|(resource, amount)| *sum.entry(resource.clone()).or_default() += amount);
        }
        sums
    }

    /// All parts of the table that this is a part of. None, if that is unknown.
    pub fn get_parts(&self, id: PlacedId) -> &[PlacedId] {
        self.placed[id].before.map_or(&[], |node| &self.of_before[node])
    }
}
