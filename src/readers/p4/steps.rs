//! Gathers instructions into as few steps as their needs allow.
//!
//! An instruction's level is the number of values that its action must compute, one from another, before it. The plain
//! instructions of one level make one step, unless a stateful operation must run between two of them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use itertools::Itertools;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;

use super::{Budget, DepGraph, Need, Operations, VertexId};
use crate::model::Result;

/// Vertices that share a stage: a step, or a stateful operation with its steps in several actions.
pub type Cluster = usize;

pub struct StepBuilder<'a> {
    graph: &'a DepGraph<'a>,
    /// By vertex, as is `levels`.
    clusters: Vec<Cluster>,
    levels: Vec<u32>,
    /// By cluster, as is `is_stateful`. One that was merged into another has none.
    members: Vec<Vec<VertexId>>,
    is_stateful: Vec<bool>,
    /// By node. A chain that leaves a region never comes back to it.
    regions: Vec<usize>,
}

impl<'a> StepBuilder<'a> {
    /// Gives the clusters in an order that follows every arc.
    pub fn form_clusters(graph: &'a DepGraph, operations: &Operations, budget: &Budget) -> Result<Vec<Vec<VertexId>>> {
        let mut steps = Self::new(graph, operations);
        let has_state = |&id: &VertexId| steps.is_stateful[steps.clusters[id.index()]];
        let stateful_regions: HashSet<usize> =
            graph.arcs.node_indices().filter(has_state).map(|id| steps.regions[graph.arcs[id].node]).collect();
        let (stateful_nodes, stateless_nodes): (Vec<usize>, Vec<usize>) =
            (0..graph.nodes.len()).partition(|&node| stateful_regions.contains(&steps.regions[node]));

        steps.set_levels(Need::Used);
        for node in stateless_nodes {
            for same_level in steps.group_stateless_by_level(node) {
                steps.merge(&same_level.iter().map(|id| steps.clusters[id.index()]).unique().collect_vec());
            }
        }
        if !stateful_nodes.is_empty() {
            for id in stateful_nodes.iter().flat_map(|&node| graph.list_vertices(node)) {
                steps.join_producers(id, budget)?;
            }
            // A copy that did not join the producer of its value must wait for it.
            steps.set_levels(Need::Copied);
            for same_level in stateful_nodes.iter().flat_map(|&node| steps.group_stateless_by_level(node)).collect_vec()
            {
                steps.merge_where_possible(&same_level, budget)?;
            }
        }
        let clusters = steps.sort_clusters().into_iter();
        Ok(clusters.map(|cluster| steps.members[cluster].iter().copied().sorted().collect()).collect())
    }

    fn new(graph: &'a DepGraph, operations: &Operations) -> Self {
        let members = operations.components.clone();
        let mut clusters = vec![0; graph.arcs.node_count()];
        for (cluster, vertices) in members.iter().enumerate() {
            vertices.iter().for_each(|id| clusters[id.index()] = cluster);
        }
        let apart = find_isolated_uses(graph);
        let is_stateful = members.iter().map(|vertices| vertices.iter().any(|id| apart.contains(id))).collect();

        let node_of = |id: VertexId| graph.arcs[id].node as u32;
        let ties = operations.registers.iter().flat_map(|own| own.uses.iter().copied().circular_tuple_windows());
        let arcs = graph.arcs.edge_references().map(|arc| (arc.source(), arc.target())).chain(ties);
        let loops = (0..graph.nodes.len() as u32).map(|node| (node, node));
        let between_nodes = DiGraph::<(), ()>::from_edges(arcs.map(|(a, b)| (node_of(a), node_of(b))).chain(loops));
        let mut regions = vec![0; graph.nodes.len()];
        for (region, nodes) in kosaraju_scc(&between_nodes).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| regions[node.index()] = region);
        }
        Self { graph, levels: vec![0; clusters.len()], clusters, members, is_stateful, regions }
    }

    fn list_neighbours(&self, cluster: Cluster, direction: petgraph::Direction) -> impl Iterator<Item = Cluster> {
        let ends = self.members[cluster].iter().flat_map(move |&id| self.graph.arcs.neighbors_directed(id, direction));
        ends.map(|id| self.clusters[id.index()]).filter(move |&other| other != cluster)
    }

    /// As near to the order of the source as the arcs allow.
    fn sort_clusters(&self) -> Vec<Cluster> {
        let clusters = 0..self.members.len();
        let mut in_degrees =
            clusters.clone().map(|cluster| self.list_neighbours(cluster, Incoming).count()).collect_vec();
        let entry = |cluster: Cluster| Some(Reverse((*self.members[cluster].iter().min()?, cluster)));
        let mut ready: BinaryHeap<_> = clusters.filter(|&cluster| in_degrees[cluster] == 0).filter_map(entry).collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, cluster))) = ready.pop() {
            order.push(cluster);
            for next in self.list_neighbours(cluster, Outgoing) {
                in_degrees[next] -= 1;
                if in_degrees[next] == 0 {
                    ready.extend(entry(next));
                }
            }
        }
        order
    }

    /// A value that is needed at least as much as `min_need` is ready a level after the cluster that makes it.
    fn set_levels(&mut self, min_need: Need) {
        let arcs = &self.graph.arcs;
        for cluster in self.sort_clusters() {
            self.members[cluster].sort_unstable();
            for step in self.members[cluster]
                .chunk_by(|&a, &b| (arcs[a].node, arcs[a].case()) == (arcs[b].node, arcs[b].case()))
            {
                let incoming = step.iter().flat_map(|&id| arcs.edges_directed(id, Incoming));
                let within_node = incoming.filter(|arc| arcs[arc.source()].node == arcs[arc.target()].node);
                let from_outside = within_node.filter(|arc| self.clusters[arc.source().index()] != cluster);
                let levels = from_outside
                    .map(|arc| self.levels[arc.source().index()] + u32::from(*arc.weight() >= Some(min_need)));
                let level = levels.max().unwrap_or(0);
                step.iter().for_each(|id| self.levels[id.index()] = level);
            }
        }
    }

    /// The first level of every case belongs with the node's decision.
    fn group_stateless_by_level(&self, node: usize) -> Vec<Vec<VertexId>> {
        let takes_part =
            |id: &VertexId| self.graph.arcs[*id].instruction.is_some() || self.graph.nodes[node].is_decision();
        let plain =
            self.graph.list_vertices(node).filter(takes_part).filter(|id| !self.is_stateful[self.clusters[id.index()]]);
        let has_plain_decision = !self.is_stateful[self.clusters[self.graph.decisions[node].index()]];
        let step_of = |id: &VertexId| match self.levels[id.index()] {
            0 if has_plain_decision => (0, None),
            level => (level, self.graph.arcs[*id].case()),
        };
        plain.into_group_map_by(step_of).into_values().sorted().collect()
    }

    /// Puts a copy into the step that makes its value, even a stateful one.
    fn join_producers(&mut self, id: VertexId, budget: &Budget) -> Result<()> {
        let (arcs, own) = (&self.graph.arcs, self.clusters[id.index()]);
        let producers = arcs.edges_directed(id, Incoming).filter(|arc| *arc.weight() == Some(Need::Copied));
        let producers =
            producers.map(|arc| arc.source().index()).filter(|&it| self.levels[it] == self.levels[id.index()]);
        let producers = producers.map(|it| self.clusters[it]).filter(|&it| it != own).unique().collect_vec();
        let has_state = producers.iter().any(|&producer| self.is_stateful[producer]);
        if !self.is_stateful[own] && !producers.is_empty() && (producers.len() == 1 || !has_state) {
            self.try_merge(id, [producers, vec![own]].concat(), budget)?;
        }
        Ok(())
    }

    fn merge_where_possible(&mut self, same_level: &[VertexId], budget: &Budget) -> Result<()> {
        let mut leaders: Vec<VertexId> = Vec::new();
        'vertices: for &id in same_level {
            for leader in &leaders {
                let pair = [leader, &id].map(|id| self.clusters[id.index()]);
                if pair[0] == pair[1] || self.try_merge(id, pair.into(), budget)? {
                    continue 'vertices;
                }
            }
            leaders.push(id);
        }
        Ok(())
    }

    /// Merges clusters with all that lies between them, if that is plain and of the node and the level of `like`.
    fn try_merge(&mut self, like: VertexId, mut clusters: Vec<Cluster>, budget: &Budget) -> Result<bool> {
        let node_of = |cluster: Cluster| self.graph.arcs[self.members[cluster][0]].node;
        let node = self.graph.arcs[like].node;
        let mut work = 0;
        let [after, before] = [Outgoing, Incoming].map(|direction| {
            let (mut visited, mut pending) = (HashSet::new(), clusters.clone());
            while let Some(cluster) = pending.pop() {
                work += self.members[cluster].len();
                let near = self
                    .list_neighbours(cluster, direction)
                    .filter(|&next| self.regions[node_of(next)] == self.regions[node]);
                pending.extend(near.filter(|&next| visited.insert(next)));
            }
            visited
        });
        budget.spend(work, &self.graph.nodes[node].at)?;
        let between =
            after.intersection(&before).copied().filter(|other| !clusters.contains(other)).sorted().collect_vec();
        let is_alike = |&other: &Cluster| {
            !self.is_stateful[other]
                && node_of(other) == node
                && self.levels[self.members[other][0].index()] == self.levels[like.index()]
        };
        let can_merge =
            between.is_empty() || (between.iter().all(is_alike) && !clusters.iter().any(|&own| self.is_stateful[own]));
        if can_merge {
            clusters.extend(between);
            self.merge(&clusters);
        }
        Ok(can_merge)
    }

    fn merge(&mut self, clusters: &[Cluster]) {
        let Some(&largest) = clusters.iter().max_by_key(|&&cluster| self.members[cluster].len()) else { return };
        for &other in clusters.iter().filter(|&&other| other != largest) {
            let moved = std::mem::take(&mut self.members[other]);
            moved.iter().for_each(|id| self.clusters[id.index()] = largest);
            self.members[largest].extend(moved);
            self.is_stateful[largest] |= self.is_stateful[other];
        }
    }
}

/// Every use of a register. A counter or a meter stays with the statements around it, but where that would tie it
/// needlessly: to another array of its table or, if it is shared, to a table that only wraps statements.
fn find_isolated_uses(graph: &DepGraph) -> HashSet<VertexId> {
    let vertices = graph.arcs.node_indices();
    let uses = vertices.filter_map(|id| Some((id, graph.arcs[id].node, graph.arcs[id].array()?))).collect_vec();
    let pairs = || uses.iter().map(|&(_, node, array)| (node, array)).unique();
    let (arrays_of, users_of): (HashMap<_, _>, HashMap<_, _>) =
        (pairs().counts_by(|pair| pair.0), pairs().counts_by(|pair| pair.1));
    let is_apart = |&&(_, node, array): &&(VertexId, usize, _)| {
        let has_profile = graph.nodes[node].table().is_some_and(|table| table.profile.is_some());
        match users_of[&array] {
            _ if graph.declarations.arrays[array].is_register() => true,
            1 => arrays_of[&node] > 1 || has_profile,
            _ => !graph.nodes[node].has_key(),
        }
    };
    uses.iter().filter(is_apart).map(|&(id, ..)| id).collect()
}
