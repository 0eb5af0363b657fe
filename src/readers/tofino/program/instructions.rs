//! Instruction memory: the slots and rows that the actions of a table take in each of its stages.

use itertools::Itertools;

use super::{Blocks, Nodes, add_demand};
use crate::readers::tofino::{NodeId, Phv, Table};

/// By thread. The ghost thread uses the slots of ingress.
const SLOTS: [&str; 2] = ["INGRESS_ACTIONS", "EGRESS_ACTIONS"];
const ROWS: &str = "ACTION_ROWS";
pub(super) const RESOURCES: [&str; 3] = [SLOTS[0], SLOTS[1], ROWS];

pub(super) fn add_demands(blocks: &mut Blocks, nodes: &Nodes) {
    // The users of an action profile share their slots, and a register can take its actions to a later stage.
    let has_own_slots = |id: NodeId| nodes.graph.nodes[id].attached.iter().all(|it| it.kind == "statistics");
    let tables = nodes.list_kept().filter(|&id| has_own_slots(id)).filter_map(|id| Some((id, nodes.tables[id]?)));
    let tables = tables.collect_vec();
    // Each action takes a slot, but for one empty action of each table, which all tables share.
    for &(id, table) in &tables {
        let action_count = table.get_units().into_iter().map(|unit| unit.actions.len() as u64).min().unwrap_or(0);
        let resource = SLOTS[usize::from(nodes.graph.nodes[id].is_egress())];
        add_demand(&mut blocks[id].demand, resource, action_count.saturating_sub(1));
    }
    let row_count = nodes.files.target.resources.get(ROWS).map_or(usize::MAX, |limits| limits.per_stage as usize);
    let writers = nodes.files.phv.as_ref().map_or_default(|phv| find_largest_writer_set(&tables, nodes, phv));
    if writers.len() > row_count {
        writers.into_iter().for_each(|id| add_demand(&mut blocks[id].demand, ROWS, 1));
    }
}

/// Returns the table of each action that writes all bits of the most-written field. Two such actions write one
/// container in every compile, and so need two rows.
fn find_largest_writer_set(tables: &[(NodeId, &Table)], nodes: &Nodes, phv: &Phv) -> Vec<NodeId> {
    let widths = &phv.find_widths();
    let writes = tables.iter().flat_map(|&(id, table)| {
        let gress = nodes.graph.nodes[id].gress.as_str();
        table.actions.iter().flat_map(move |action| {
            let own_writes = action.primitives.iter().filter(|primitive| !primitive.may_be_initialization());
            let fields = own_writes.filter_map(move |primitive| {
                let field = (gress, primitive.get_write()?);
                (primitive.count_written_bits()? >= *widths.get(&field)?).then_some(field)
            });
            fields.unique().map(move |field| (field, id))
        })
    });
    writes.into_group_map().into_values().max_by(|a, b| (a.len(), a).cmp(&(b.len(), b))).unwrap_or_default()
}
