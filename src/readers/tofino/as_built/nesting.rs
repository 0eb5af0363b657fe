//! Tofino 1 runs a table only as the next of another. So once a branch is placed, all the tables in it are placed
//! before any other on its path.

use itertools::Itertools;

use crate::model::Nest;
use crate::readers::tofino::{NodeId, PlacedId, Tables};

pub(super) fn list_nests(tables: &Tables) -> Vec<Nest> {
    let (before, after) = (&tables.graphs.before, &tables.graphs.after);
    let inside = after.compute_reachable(after.list_control_arcs());
    // A merged gateway hides which tables exclude each other, so the flow is that before placement.
    let later = before.compute_reachable(before.flow.iter().copied());
    let parents = after.list_control_arcs().map(|(branch, inner)| (inner, branch)).into_group_map();
    let controls = |a: PlacedId, b: PlacedId| inside[tables.placed[a].after].contains(tables.placed[b].after.index());
    let share_a_path = |a: PlacedId, b: PlacedId| {
        let nodes = tables.placed[a].before.zip(tables.placed[b].before);
        nodes.is_some_and(|(a, b)| a != b && (later[a].contains(b.index()) || later[b].contains(a.index())))
    };

    let mut nests = Vec::new();
    for (branch, table) in tables.placed.iter_enumerated() {
        let blocks = tables.placed.indices().filter(|&id| id != branch && controls(branch, id)).collect_vec();
        // What lies outside the enclosing branch is an outsider of that one, which says more.
        let is_near = |id: PlacedId| {
            let encloses = |parent: NodeId| inside[parent].contains(tables.placed[id].after.index());
            parents.get(&table.after).is_none_or(|parents| parents.iter().copied().any(encloses))
        };
        let is_outsider =
            |&id: &PlacedId| !controls(branch, id) && !controls(id, branch) && share_a_path(branch, id) && is_near(id);
        let outsiders = tables.placed.indices().filter(|_| !blocks.is_empty()).filter(is_outsider).collect_vec();
        if !outsiders.is_empty() {
            let [blocks, outsiders] =
                [blocks, outsiders].map(|ids| ids.into_iter().map(|id| tables.get_name(id)).collect());
            let at = tables.graphs.file.clone();
            nests.push(Nest { branch: table.name.clone(), blocks, outsiders, disjoint: false, at });
        }
    }
    nests
}
