//! The bits of keys that each table takes of the two match crossbars.
//!
//! The tables of a stage share the bytes that they both read, so a stage's load is a union. Each bit is therefore
//! charged to one table, and only if no PHV allocation can give it the position of a bit that is charged to another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::{Blocks, Nodes, add_demand};
use crate::readers::tofino::{EXACT_BITS, FieldKey, NodeId, TERNARY_BITS};

pub(super) const RESOURCES: [&str; 2] = [TERNARY_BITS, EXACT_BITS];

pub(super) fn add_demands(blocks: &mut Blocks, nodes: &Nodes) {
    let (Some(phv), Some(overlays)) = (&nodes.files.phv, &nodes.overlays) else { return };
    let (graph, parser_states, exclusive) = (nodes.graph, phv.find_parser_states(), nodes.graph.find_exclusive_nodes());
    let can_both_run = |a: NodeId, b: NodeId| nodes.share_path(a, b) && !exclusive[a].contains(b.index());
    // Of two fields that one packet reads in one stage, only those of headers that exclude each other can be overlaid.
    let are_distinct = |a: FieldKey, b: FieldKey| {
        let coexist = match (parser_states.get(&a), parser_states.get(&b)) {
            (Some(Some(a_states)), Some(Some(b_states))) => !a_states.is_disjoint(b_states),
            (a_states, b_states) => a_states.is_some() && b_states.is_some(),
        };
        a != b && coexist && overlays.get(&a).is_none_or(|sharers| !sharers.contains(b.1))
    };

    for resource in RESOURCES {
        // A table without entries can become a gateway, and both tables of an algorithmic one have one name.
        let is_lookup = |&id: &NodeId| blocks[id].entries.is_some() && !nodes.graph.nodes[id].is_partitioned;
        let keys = nodes.list_kept().filter(is_lookup).map(|id| (id, count_key_bits(nodes, id, resource)));
        let keys = keys.sorted_by_key(|(_, key)| Reverse(key.values().sum::<usize>()));
        let mut charged: HashMap<&str, Vec<(NodeId, &str)>> = HashMap::new();
        for (id, mut key) in keys {
            let gress = graph.nodes[id].gress.as_str();
            let others = charged.entry(gress).or_default();
            key.retain(|&field, _| {
                others
                    .iter()
                    .all(|&(table, other)| can_both_run(id, table) && are_distinct((gress, field), (gress, other)))
            });
            others.extend(key.keys().map(|&field| (id, field)));
            add_demand(&mut blocks[id].demand, resource, key.values().sum::<usize>() as u64);
        }
    }
}

/// For each field in the key of node `id`, its bits on the crossbar `resource`.
fn count_key_bits<'a>(nodes: &Nodes<'a>, id: NodeId, resource: &str) -> BTreeMap<&'a str, usize> {
    let inputs = nodes.files.get_usage().inputs.get(&nodes.graph.nodes[id].name).into_iter().flatten();
    let is_own = !nodes.is_pre_classifier(id) || resource == TERNARY_BITS;
    let inputs = inputs.filter(|input| is_own && input.resource == Some(resource));
    let bits: BTreeSet<(&str, u32)> = inputs.flat_map(|input| input.list_bits()).collect();
    bits.into_iter().counts_by(|(field, _)| field).into_iter().collect()
}
