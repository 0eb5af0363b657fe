//! A table's entries, their memory, and the parts that the compiler gave them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Allocation, Nodes, Shape, TCAM_BITS, TCAM_LINES, add_demand, attached, list_stage_tables, set_parts};
use crate::model::{Block, EntryCost, MAX_ENTRIES};
use crate::readers::tofino::accesses::SRAM_READ;
use crate::readers::tofino::audit::describe_broken_rule;
use crate::readers::tofino::{BuiltDemands, MAP_RAM, NodeId, SRAM, TCAM, TERNARY_BITS, TERNARY_TABLES, Tables, Usage};

/// The ternary crossbar begins at this byte. Each two groups of five bytes have one byte between them.
const FIRST_TERNARY_BYTE: u32 = 128;
const GROUP_BYTES: u32 = 5;

/// Gives the block of node `id` its entries and memory, and its stages in this build.
pub(super) fn add_size(block: &mut Block, nodes: &Nodes, id: NodeId, tables: &Tables) {
    let allocation = match nodes.tables[id] {
        Some(_) => add_declared_size(block, nodes, id),
        None => add_built_tcam(block, &nodes.graph.nodes[id].name, nodes),
    };
    let get_first_stage = |id: NodeId| tables.of_before[id].first().map(|&part| tables.placed[part].stage);
    // A condition has the stage of the table that it was merged into, which is the first of those in its branches.
    let of_children = || nodes.children[id].iter().filter_map(|&child| get_first_stage(child)).min();
    let stage = get_first_stage(id).or_else(of_children).filter(|_| !nodes.files.has_failed);
    if let Some(compiled) = &mut block.compiled {
        set_parts(compiled, stage, block.entries, allocation.unwrap_or_default());
    }
}

fn add_declared_size(block: &mut Block, nodes: &Nodes, id: NodeId) -> Option<Allocation> {
    let table = nodes.tables[id]?;
    let shape = Shape::new(table, nodes.files)?;
    let mut allocation = Allocation::new();
    for part in list_stage_tables(table) {
        let lines = part.size.and_then(|size| u64::try_from(size).ok()).unwrap_or(0).min(MAX_ENTRIES);
        if lines > 0 {
            *allocation.entry(part.stage_number as u32).or_default() += lines * shape.entries_per_tcam / TCAM_LINES;
        }
    }
    // A pre-classifier states the size of its entire table. Otherwise the compiler allocates less than is declared
    // only if a mask leaves the key fewer values.
    let allocated = Some(allocation.values().sum()).filter(|&sum| sum > 0).unwrap_or(shape.entries);
    block.entries = Some(shape.entries.min(allocated).min(MAX_ENTRIES));
    block.max_entries = shape.max_entries.filter(|&max_entries| max_entries < MAX_ENTRIES);
    let direct = attached::list_direct_costs(nodes, id, shape.min_lines);
    block.memory = shape.memory.iter().cloned().chain(direct).map(|cost| shape.convert_to_entries(cost)).collect();
    add_demand(&mut block.accesses, SRAM_READ, shape.min_reads.into());
    add_demand(&mut block.demand, TERNARY_TABLES, shape.is_ternary.into());
    Some(allocation)
}

/// Without `context.json`, the TCAMs that `table` took still tell its lines.
fn add_built_tcam(block: &mut Block, table: &str, nodes: &Nodes) -> Option<Allocation> {
    let usage = nodes.files.get_usage();
    // Both tables of an algorithmic LPM table have its name.
    let has_namesake = nodes.graph.nodes.iter().filter(|node| node.name == table).count() > 1;
    let tcams = usage.get_units(table, TCAM).filter(|_| !has_namesake).collect_vec();
    let &(first_stage, _) = tcams.first()?;
    let (built_width, min_width) = count_tcam_widths(usage, table, first_stage);
    let rows = tcams.into_iter().map(|(stage, count)| (stage, u64::from((count / built_width).max(1)) * TCAM_LINES));
    let allocation: Allocation = rows.collect();
    block.entries = Some(allocation.values().sum());
    block.memory =
        vec![EntryCost { resource: TCAM.into(), amount: min_width, entries: TCAM_LINES, ..EntryCost::default() }];
    add_demand(&mut block.demand, TERNARY_TABLES, 1);
    Some(allocation)
}

/// The TCAMs side by side that the key of `table` has in `stage`, and the fewest that it can have.
fn count_tcam_widths(usage: &Usage, table: &str, stage: u32) -> (u32, u32) {
    let inputs = usage.inputs.get(table).into_iter().flatten();
    let inputs = inputs.filter(|input| input.stage == stage && input.resource == Some(TERNARY_BITS)).collect_vec();
    let get_group = |byte_number: u32| {
        let (index, pair_bytes) = (byte_number.checked_sub(FIRST_TERNARY_BYTE)?, 2 * GROUP_BYTES + 1);
        (index % pair_bytes != GROUP_BYTES).then_some((index / pair_bytes, index % pair_bytes > GROUP_BYTES))
    };
    let group_count = inputs.iter().filter_map(|input| get_group(input.byte_number)).unique().count() as u32;
    let bits: BTreeSet<_> = inputs.iter().flat_map(|input| input.list_bits()).collect();
    let min_width = (bits.len() as u32).div_ceil(TCAM_BITS).max(1);
    (group_count.max(min_width), min_width)
}

/// A part that took less memory than the model allows disproves the model for its table. This removes the table's cost
/// in that resource, and says so.
pub(super) fn drop_excess_memory(block: &mut Block, built_demands: &BuiltDemands) -> Vec<String> {
    let mut notes = Vec::new();
    let Some(compiled) = block.compiled.clone() else { return notes };
    for ((stage, entries), resource) in compiled.list_parts().cartesian_product([SRAM, TCAM, MAP_RAM]) {
        let built = built_demands.get(&(stage, compiled.table.as_str())).and_then(|demand| demand.get(resource));
        let (built, modelled) = (built.copied().map_or(0, u64::from), block.get_memory(resource, entries));
        if built < modelled {
            let case = format!("{} has {built} {resource} in stage {stage}, not {modelled} or more", block.name);
            notes.push(describe_broken_rule(&case, &format!("the {resource} of that table")));
            block.memory.retain(|cost| cost.resource != resource);
        }
    }
    notes
}
