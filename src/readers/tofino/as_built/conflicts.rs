//! Container conflicts: two tables that one packet can both run, and that write one container, need different stages.
//! The compiler keeps these but does not list them. Wherever the files leave doubt, no conflict is assumed.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use crate::model::{Apart, MAX_CONFLICTS, Result};
use crate::readers::tofino::{Graph, NodeId, Phv, Tables, Usage, Write};

pub(super) fn list_conflicts(tables: &Tables, phv: &Phv, usage: &Usage) -> Result<Vec<Apart>> {
    let (graph, at) = (&tables.graphs.before, &tables.graphs.file);
    let (can_exit, dead_ends): (HashSet<NodeId>, _) =
        (graph.exits.iter().map(|exit| exit.0).collect(), find_dead_ends(graph, usage));
    let later = graph.compute_reachable(graph.flow.iter().copied().filter(|(from, _)| !dead_ends.contains(from)));
    let excluded = graph.find_exclusive_nodes();

    let mut conflicts = Vec::new();
    // Two writers of the same bits are in order already, unless a pragma or a reduction frees them, of conflicts too.
    let mut exempt = HashSet::new();
    for (container, writers) in writers(graph, phv) {
        for ((&a, first), (&b, second)) in writers.iter().cartesian_product(&writers) {
            if a == b || can_exit.contains(&a) || !later[a].contains(b.index()) || excluded[a].contains(b.index()) {
                continue;
            }
            let pairs = first.iter().cartesian_product(second);
            exempt.extend(pairs.clone().any(|(x, y)| x.has_bits_of(y)).then_some((a, b)));
            let clashes = pairs.filter(|(x, y)| !x.excludes(y)).map(|(x, y)| [x, y]).collect_vec();
            let parts = tables.of_before[a].iter().cartesian_product(&tables.of_before[b]);
            let conflict = |(&x, &y)| Apart {
                between: [x, y].map(|id| tables.get_name(id)),
                container: Some(phv.format_container(container)),
                fields: [0, 1].map(|side| clashes.iter().map(|it| it[side].field).unique().map(String::from).collect()),
                inseparable: clashes.iter().any(|[x, y]| x.shares_a_header_byte(y)),
                at: at.clone(),
            };
            if conflicts.len() + parts.clone().count() > MAX_CONFLICTS {
                return Err(at.too_large(format!("has more than the limit of {MAX_CONFLICTS} container conflicts")));
            }
            conflicts.extend(parts.filter(|_| !clashes.is_empty()).map(|parts| ((a, b), conflict(parts))));
        }
    }
    Ok(conflicts.into_iter().filter(|(nodes, _)| !exempt.contains(nodes)).map(|(_, conflict)| conflict).collect())
}

/// The tables after which nothing runs, since each of their actions exits.
fn find_dead_ends(graph: &Graph, usage: &Usage) -> HashSet<NodeId> {
    let exiting: HashSet<&String> = graph.exits.iter().map(|exit| &exit.1).chain(&graph.exiting_actions).collect();
    let always =
        |&id: &NodeId| usage.actions.get(&graph.nodes[id].name).into_iter().flatten().all(|it| exiting.contains(it));
    graph.exits.iter().map(|exit| exit.0).filter(always).collect()
}

/// By container and table: each slice of a field that it writes there.
fn writers<'a>(graph: &Graph, phv: &'a Phv) -> BTreeMap<u32, BTreeMap<NodeId, Vec<Write<'a>>>> {
    let tables = graph.nodes.iter_enumerated().filter(|(_, node)| node.condition.is_none());
    let namesakes = tables.into_group_map_by(|(_, node)| (node.gress.as_str(), node.name.as_str()));
    let mut writers: BTreeMap<u32, BTreeMap<NodeId, Vec<Write>>> = BTreeMap::new();
    for write in phv.list_writes() {
        let Some(all) = namesakes.get(&(write.gress, write.table)) else { continue };
        // The pre-classifier of an algorithmic table does nothing but pick a partition.
        let is_own =
            |is_partitioned: bool| all.len() == 1 || is_partitioned != write.action.contains("set_partition_index");
        if let Ok(&(id, _)) = all.iter().filter(|(_, node)| is_own(node.is_partitioned)).exactly_one() {
            let known = writers.entry(write.get_container()).or_default().entry(id).or_default();
            known.extend((!known.iter().any(|other| other.has_bits_of(&write))).then_some(write));
        }
    }
    writers
}
