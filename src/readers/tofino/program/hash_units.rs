//! The hash distribution units that carry a table's hashes to its actions and its attached tables.

use itertools::Itertools;

use super::{Blocks, Nodes, add_demand, list_primitives};
use crate::readers::tofino::{HASH_DIST, NodeId, Phv, Primitive};

/// The bits of a hash that one unit carries to an action.
const UNIT_BITS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Destination {
    Counter,
    Field,
    Meter,
}

/// Of the tables that hash the same fields for the same destination, only the first is charged, in case they share a
/// unit. If `can_defer`, the unit of a register can follow it into a later stage, and is not charged.
pub(super) fn add_demands(blocks: &mut Blocks, nodes: &Nodes, can_defer: bool) {
    let field_widths = nodes.files.phv.as_ref().map_or_default(Phv::find_widths);
    let find_destination = |primitive: &Primitive| match primitive.name.as_str() {
        "SetFieldToHashIndexPrimitive" => Some(Destination::Field),
        "CountFromHashPrimitive" => Some(Destination::Counter),
        "ExecuteMeterFromHashPrimitive" | "ExecuteStatefulAluFromHashPrimitive" if !can_defer => {
            Some(Destination::Meter)
        }
        _ => None,
    };
    let count_field_units = |id: NodeId, primitives: &[&Primitive]| {
        let node = &nodes.graph.nodes[id];
        let get_width = |field: &str| field_widths.get(&(node.gress.as_str(), field)).copied();
        let widths = primitives.iter().filter_map(|it| it.count_hash_bits(get_width(it.get_write()?)?));
        let built_counts = nodes.files.get_usage().get_units(&node.name, HASH_DIST).map(|(_, count)| count);
        // A table that the compiler built with fewer units disproves the width.
        widths.max().unwrap_or(0).div_ceil(UNIT_BITS).min(built_counts.min().unwrap_or(0)).max(1)
    };
    let uses = nodes.list_kept().flat_map(|id| {
        let hashes = list_primitives(nodes.tables[id]).filter(|primitive| !primitive.hash_inputs.is_empty());
        let destinations = hashes.filter_map(|primitive| Some((find_destination(primitive)?, primitive)));
        destinations.into_group_map().into_iter().sorted_by_key(|it| it.0).map(move |(destination, primitives)| {
            let fields = primitives.iter().flat_map(|primitive| &primitive.hash_inputs).sorted().dedup().collect_vec();
            let unit_count = if destination == Destination::Field { count_field_units(id, &primitives) } else { 1 };
            (id, unit_count, (nodes.graph.nodes[id].is_egress(), destination, fields))
        })
    });
    for (id, unit_count, _) in uses.unique_by(|(.., hash)| hash.clone()) {
        add_demand(&mut blocks[id].demand, HASH_DIST, unit_count.into());
    }
}
