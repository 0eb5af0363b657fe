//! Tofino 1 runs a table only as the next of another. So the compiler finishes a table, with all its parts and all
//! tables in its branches, before it begins another of the same sequence (`GroupPlace` and
//! `can_place_with_partly_placed` in its mau/table_placement.cpp).

use std::collections::HashMap;

use itertools::Itertools;

use super::Nodes;
use crate::model::{Construct, DependencyKind, Nest};
use crate::readers::tofino::NodeId;

pub(super) fn list_nests(nodes: &Nodes) -> Vec<Nest> {
    let graph = nodes.graph;
    // A table that is applied in several branches waits for all of them, so it ends none.
    let parent_counts = graph.list_control_arcs().unique().counts_by(|(_, child)| child);
    let inside = graph.compute_reachable(graph.list_control_arcs().filter(|(_, child)| parent_counts[child] == 1));
    // `@ignore_table_dependency` lifts the rule for a partly placed table between the users of one attached table.
    let share_attached = |a: NodeId, b: NodeId| {
        let pairs = graph.nodes[a].attached.iter().cartesian_product(&graph.nodes[b].attached);
        nodes.children[a].is_empty() && nodes.children[b].is_empty() && pairs.into_iter().any(|(x, y)| x.name == y.name)
    };

    let control = graph.dependencies.iter().filter(|edge| edge.kind == DependencyKind::Control);
    let control = control.map(|edge| (edge.to, Some((edge.from, edge.outcome.as_str()))));
    let roots = graph.nodes.indices().filter(|id| !parent_counts.contains_key(id)).map(|id| (id, None));
    let memberships = control.chain(roots).filter(|&(id, _)| nodes.is_kept(id)).collect_vec();
    let sequences: HashMap<_, Vec<NodeId>> = memberships.iter().map(|&(id, sequence)| (sequence, id)).into_group_map();
    let sequences_of = memberships.into_iter().into_group_map();

    let make_nest = |branch: NodeId| {
        let blocks =
            inside[branch].ones().map(NodeId::new).filter(|&id| id != branch && nodes.is_kept(id)).collect_vec();
        // Any table of the author's can grow until it needs several parts.
        if blocks.is_empty() && graph.nodes[branch].get_construct() != Construct::Table {
            return None;
        }
        let siblings = sequences_of[&branch].iter().flat_map(|sequence| &sequences[sequence]).copied().unique();
        let outsiders =
            siblings.filter(|&id| id != branch && nodes.share_path(branch, id) && !share_attached(branch, id));
        let outsiders = outsiders.filter(|id| !inside[branch].contains(id.index())).collect_vec();
        let [blocks, outsiders]: [Vec<String>; 2] =
            [blocks, outsiders].map(|ids| ids.into_iter().map(|id| nodes.get_name(id).into()).collect());
        let (branch, at) = (nodes.get_name(branch).into(), nodes.files.graphs.file.clone());
        (!outsiders.is_empty()).then_some(Nest { branch, blocks, outsiders, disjoint: true, at })
    };
    nodes.list_kept().filter_map(make_nest).collect()
}
