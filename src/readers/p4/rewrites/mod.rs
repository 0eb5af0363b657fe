//! Finds the rewrites of a program in its intermediate representation. docs/rewrites.md gives their conditions.

mod dead_writes;
mod early_returns;
mod else_chains;
mod exclusive_tables;
mod flow_edit;

use std::collections::HashMap;

pub use flow_edit::{Adoption, FlowEdit, FoundRewrite};

use super::dataflow::{Dataflow, find_relevant_variables};
use super::{Budget, Declarations, FlowNode};

/// `nodes` lead only to later ones. A search that exhausts `budget` finds nothing.
pub fn find_rewrites(nodes: &[FlowNode], declarations: &Declarations, budget: &Budget) -> Vec<FoundRewrite> {
    let mut found = early_returns::find_early_returns(nodes, declarations, budget).unwrap_or_default();
    found.extend(dead_writes::find_dead_writes(nodes, declarations, budget).unwrap_or_default());

    let followed = find_relevant_variables(nodes, declarations);
    let (mut dataflow, mut packets_after) = (Dataflow::new(nodes, declarations, &followed, budget), HashMap::new());
    let visited =
        dataflow.visit_from_entries(usize::MAX, &mut |case| _ = packets_after.insert(case.case_id, case.after));
    if visited.is_ok() {
        found.extend(else_chains::find_else_chains(nodes, &mut dataflow, &packets_after).unwrap_or_default());
        found.extend(exclusive_tables::find_exclusive_tables(nodes, &mut dataflow, &packets_after).unwrap_or_default());
    }
    found
}
