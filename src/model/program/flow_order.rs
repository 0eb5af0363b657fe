//! Validates each block, and sorts the blocks topologically along the flow.

use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::algo::{astar, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Block, Demand, EntryCost, Program};
use crate::model::{MAX_AMOUNT, MAX_ENTRIES, MAX_MEMORIES, MAX_NAMED_STAGE, MAX_PARTS, Result};

/// The blocks in an order that follows the flow and does not depend on the order of the input.
pub(crate) fn sort_in_flow_order(program: &Program) -> Result<Vec<&Block>> {
    let mut flow = DiGraph::<&Block, ()>::with_capacity(program.blocks.len(), program.blocks.len());
    let mut nodes = FxHashMap::with_capacity_and_hasher(program.blocks.len(), FxBuildHasher);
    // `toposort` lists the last root first.
    for block in program.blocks.iter().sorted_by_key(|block| std::cmp::Reverse((block.name.len(), &block.name))) {
        check_block(block)?;
        if nodes.insert(block.name.as_str(), flow.add_node(block)).is_some() {
            return Err(block.origin.block.error(format!("block {} is repeated", block.name)));
        }
    }
    for node in flow.node_indices() {
        let block = flow[node];
        for name in block.next.iter().sorted_unstable_by_key(|name| (name.len(), *name)) {
            let at = &block.origin.next;
            let &next = nodes.get(name.as_str()).ok_or_else(|| at.error(format!("unknown block {name:?}")))?;
            if !flow[next].is_in_pipeline(&block.pipeline) {
                return Err(at.error(format!("block {} jumps to {name}, which is in another pipeline", block.name)));
            }
            flow.add_edge(node, next, ());
        }
    }
    match toposort(&flow, None) {
        Ok(order) => Ok(order.into_iter().map(|node| flow[node]).collect()),
        Err(cycle) => {
            let block = flow[cycle.node_id()];
            let names = find_cycle(&flow, cycle.node_id()).into_iter().map(|node| &flow[node].name).join(" -> ");
            Err(block.origin.next.error(format!("the flow has a cycle: {} -> {names}", block.name)))
        }
    }
}

/// A shortest path from a successor of `start` back to it.
fn find_cycle(flow: &DiGraph<&Block, ()>, start: NodeIndex) -> Vec<NodeIndex> {
    let backwards = petgraph::visit::Reversed(flow);
    let successors: IndexSet<NodeIndex> = flow.neighbors(start).collect();
    let path = astar(backwards, start, |node| successors.contains(&node), |_| 1, |_| 0);
    path.into_iter().flat_map(|(_, path)| path).rev().collect()
}

fn check_block(block: &Block) -> Result<()> {
    let name = &block.name;
    let mut amounts = block.further_parts.iter().chain([&block.demand]).flat_map(Demand::values);
    let cause = if name.is_empty() || name.trim() != name {
        format!("a block's name cannot be empty, or start or end with a space: {name:?}")
    } else if block.compiled.as_ref().is_some_and(|compiled| compiled.get_last_stage() > Some(MAX_NAMED_STAGE)) {
        format!("block {name} was compiled into a stage past the limit of {MAX_NAMED_STAGE}")
    } else if block.pin.max(block.earliest).max(block.latest) > Some(MAX_NAMED_STAGE) {
        format!("block {name} is pinned past the limit of stage {MAX_NAMED_STAGE}")
    } else if amounts.any(|&amount| amount > MAX_AMOUNT) {
        format!("block {name} has a demand above the limit of {MAX_AMOUNT}")
    } else if let Some(entries) = block.entries.filter(|entries| !(1..=MAX_ENTRIES).contains(entries)) {
        format!("table {name} must have from 1 to {MAX_ENTRIES} entries, not {entries}")
    } else if let Some(max_entries) = block.max_entries.filter(|&max_entries| block.entries > Some(max_entries)) {
        format!("table {name} has more entries than its max_entries of {max_entries}")
    } else if block.entries.is_none() && !block.memory.is_empty() {
        format!("block {name} has memory, so it needs entries")
    } else if block.entries.is_some() && !block.further_parts.is_empty() {
        format!("table {name} has both entries and further_parts; with entries the solver chooses the parts")
    } else if !block.further_parts.is_empty() && (!block.branches.is_empty() || block.step_of.is_some()) {
        format!("block {name} has further_parts, so it can have neither branches nor step_of")
    } else if block.memory.len() > MAX_MEMORIES {
        format!("table {name} lists more than the limit of {MAX_MEMORIES} kinds of memory")
    } else if let Some(fault) = block.memory.iter().find_map(EntryCost::find_fault) {
        format!("table {name} has memory {fault}")
    } else if block.further_parts.len() >= MAX_PARTS {
        format!("block {name} has more than the limit of {MAX_PARTS} parts")
    } else {
        return Ok(());
    };
    Err(block.origin.block.error(cause))
}
