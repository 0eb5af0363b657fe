//! The power of a Tofino 1 build by the compiler's rule, which follows `estimate_power_tofino` in
//! mau/walk_power_graph.cpp, and mau/determine_power_usage.cpp. The figures are those of specs/power_spec.h.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::accesses::{REGISTER, SELECTOR};
use super::{Files, Graph, NodeId, PlacedId, SRAM, StageTable, TCAM, Table, Tables};
use crate::model::{Chip, LatencyCosts};

// In microwatts for all four pipes, rounded down.
const TCAM_SEARCH: u64 = 99_875;
const SRAM_READ: u64 = 96_331;
const SRAM_WRITE: u64 = 176_648;
const MAP_RAM_READ: u64 = 19_506;
const MAP_RAM_WRITE: u64 = 22_709;
/// A read and a write of the RAM that defers an update to the end of the packet.
const DEFERRED_UPDATE: u64 = 37_279;

/// The deparser admits this many packets at a time, each for the latency and the cycles of a credit.
const MAX_PACKETS: u64 = 288;
const CREDIT_CYCLES: u64 = 11;
const MAX_UNSCALED_LATENCY: u32 = 249;

/// Scales `power` by the packet rate of a pipeline with `latency`.
fn scale_power(power: u64, latency: u32) -> u64 {
    if latency > MAX_UNSCALED_LATENCY { power * MAX_PACKETS / (u64::from(latency) + CREDIT_CYCLES) } else { power }
}

/// Lowers the power costs of a Tofino 1 `chip` by the factor for the highest latency that a compile of `graph` can have.
pub(super) fn scale_power_costs(chip: &mut Chip, graph: &Graph) {
    let (Some(LatencyCosts { r#match, groups: Some(groups), .. }), Some(power), true) =
        (&chip.latency, &mut chip.power, chip.nesting)
    else {
        return;
    };
    // A table without a key can take the timing of a TCAM, and the compiler times every meter as a register.
    let attached = graph.nodes.iter().flat_map(|node| &node.attached);
    let attached = attached.filter_map(|table| match table.kind.as_str() {
        "stateful" | "meter" => Some(REGISTER),
        "selection" => Some(SELECTOR),
        _ => None,
    });
    let uses: HashSet<&str> = attached.chain([TCAM]).collect();
    let extras = groups.extras.iter().filter(|extra| extra.uses.iter().any(|name| uses.contains(name.as_str())));
    let stage_cycles = r#match + extras.map(|extra| extra.cycles).sum::<u32>();
    let max_latency = stage_cycles.saturating_mul(chip.stages.unwrap_or(0)).saturating_add(groups.constant);
    for cost in power.searched.values_mut().chain(power.accesses.values_mut()) {
        *cost = scale_power((*cost).into(), max_latency).min((*cost).into()) as u32;
    }
}

/// Whether all actions of node `id` may be exits, so that its arcs in the flow are never taken. `table` is the node's
/// table in `context.json`.
pub(super) fn always_exits(graph: &Graph, id: NodeId, table: Option<&Table>) -> bool {
    let actions = table.into_iter().flat_map(|table| &table.actions).filter(|it| !it.is_compiler_added_action);
    graph.exits.iter().filter(|exit| exit.0 == id).unique().count() >= actions.count().max(1)
}

/// Returns the milliwatts of the pipeline `gress`. `starts` says for each stage whether it has the match delay.
///
/// The compiler takes the heaviest path to one table that has no successor, without that table, and adds the other
/// tables of all stages without the match delay. Where the files do not show which table that is, this is the minimum.
pub(super) fn compute_power(files: &Files, tables: &Tables, gress: &str, starts: &[bool], latency: u32) -> u32 {
    let own_tables = tables.placed.indices().filter(|&id| tables.get_node(id).gress == gress).collect_vec();
    let memories = TableMemories::new(files, tables, &own_tables);
    let is_always_on = |id: PlacedId| !starts[tables.placed[id].stage as usize];
    let list_successors = |arcs: &[(NodeId, NodeId)]| {
        arcs.iter().filter_map(|&(from, to)| Some((tables.of_after[from]?, tables.of_after[to]?))).into_group_map()
    };
    let graph = &tables.graphs.after;
    let (mut successors, mut default_successors) = (list_successors(&graph.flow), list_successors(&graph.default_flow));
    // A table that always exits keeps only the arcs of its gateway.
    for id in &memories.exiting_tables {
        let (mut remaining, untaken) = (successors.remove(id).unwrap_or_default(), default_successors.remove(id));
        for next in untaken.into_iter().flatten() {
            remaining.iter().position(|&it| it == next).into_iter().for_each(|index| _ = remaining.remove(index));
        }
        successors.extend((!remaining.is_empty()).then_some((*id, remaining)));
    }

    // For each table: the power of the heaviest path before it, and the part of that which is always on.
    let mut paths: IndexVec<PlacedId, (u64, u64)> = index_vec![(0, 0); tables.placed.len()];
    let reachable = graph.compute_reachable(graph.flow.iter().copied());
    let in_flow_order =
        own_tables.iter().copied().sorted_by_key(|&id| reachable[tables.placed[id].after].count_ones(..));
    let in_flow_order = in_flow_order.rev().collect_vec();
    // The compiler's last table ends the path that always takes the first edge, and the edges of actions come first.
    let mut on_first_path: HashSet<PlacedId> = in_flow_order.first().copied().into_iter().collect();
    for &id in &in_flow_order {
        let ((total, always_on), power) = (paths[id], memories.own_powers[id]);
        let path = (total + power, always_on + if is_always_on(id) { power } else { 0 });
        successors.get(&id).into_iter().flatten().for_each(|&next| paths[next] = paths[next].max(path));
        if on_first_path.contains(&id) {
            on_first_path.extend(default_successors.get(&id).or(successors.get(&id)).into_iter().flatten());
        }
    }
    let compute_total = |last: PlacedId| {
        let others = own_tables.iter().filter(|&&id| id != last && is_always_on(id)).map(|&id| memories.own_powers[id]);
        let shared =
            memories.shared_powers.iter().filter(|(users, _)| is_always_on(users[0]) && !users.contains(&last));
        paths[last].0 - paths[last].1 + others.chain(shared.map(|&(_, power)| power)).sum::<u64>()
    };
    let power = on_first_path.into_iter().filter(|id| !successors.contains_key(id)).map(compute_total).min();
    (scale_power(power.unwrap_or(0), latency) / 1000).try_into().unwrap_or(u32::MAX)
}

/// What `context.json` says of the placed tables. Powers are in microwatts.
struct TableMemories {
    /// That of each table, with its action data and the attached tables that it alone uses.
    own_powers: IndexVec<PlacedId, u64>,
    /// The users and the power of each other attached table. The compiler charges it to at least one of them.
    shared_powers: Vec<(Vec<PlacedId>, u64)>,
    /// The tables whose actions all exit.
    exiting_tables: HashSet<PlacedId>,
}

impl TableMemories {
    fn new(files: &Files, tables: &Tables, own_tables: &[PlacedId]) -> Self {
        let by_handle: HashMap<u64, &Table> = files.tables.iter().map(|table| (table.handle, table)).collect();
        let matching = files.tables.iter().filter(|table| table.table_type == "match");
        let by_name: HashMap<_, _> = matching.map(|table| ((&table.direction, &table.name), table)).collect();
        let (mut own_powers, mut exiting_tables) = (index_vec![0; tables.placed.len()], HashSet::new());
        let (mut attached_users, mut seen_counts) = (HashMap::<_, Vec<PlacedId>>::new(), HashMap::new());
        for &id in own_tables {
            let (node, stage) = (tables.get_node(id), tables.placed[id].stage);
            let table = by_name.get(&(&node.gress, &node.name)).copied();
            exiting_tables.extend(always_exits(&tables.graphs.after, tables.placed[id].after, table).then_some(id));
            let Some(table) = table else { continue };
            // An algorithmic table has several nodes in a stage, one for each of its units there.
            let pre_classifier = table.match_attributes.as_ref().and_then(|it| it.pre_classifier.as_deref());
            let units = pre_classifier.filter(|_| !node.is_partitioned).unwrap_or(table).get_units();
            let seen_count = seen_counts.entry((&node.name, stage, node.is_partitioned)).or_insert(0);
            let unit = units.into_iter().filter(|unit| unit.list_parts_in(stage).next().is_some()).nth(*seen_count);
            *seen_count += 1;
            let Some(unit) = unit else { continue };
            let action_data = unit.action_data_table_refs.iter().filter_map(|it| by_handle.get(&it.handle).copied());
            let parts = action_data.chain([unit]).flat_map(|table| table.list_parts_in(stage));
            own_powers[id] = parts.map(compute_lookup_power).sum();
            unit.list_updated_tables().for_each(|handle| attached_users.entry((handle, stage)).or_default().push(id));
        }
        let mut shared_powers = Vec::new();
        for ((handle, stage), users) in attached_users {
            let power = by_handle.get(&handle).map_or(0, |table| compute_update_power(files, table, stage));
            match users[..] {
                [user] => own_powers[user] += power,
                _ => shared_powers.push((users, power)),
            }
        }
        Self { own_powers, shared_powers, exiting_tables }
    }
}

/// That of one part of a match table, or of its action data.
fn compute_lookup_power(part: &StageTable) -> u64 {
    let (tcam_count, row_width) = part.count_activated_units();
    // A table without a key that always misses counts as reading an indirection table.
    let is_indirect = tcam_count == 0 && part.ternary_indirection_stage_table.is_some();
    let idle_time = if part.idletime_stage_table.is_some() { SRAM_READ + SRAM_WRITE } else { 0 };
    tcam_count * TCAM_SEARCH + row_width.max(is_indirect.into()) * SRAM_READ + idle_time
}

/// That of a counter, a meter, a register or a selector in `stage`. Each of its SRAMs has a map RAM, and all are read.
fn compute_update_power(files: &Files, table: &Table, stage: u32) -> u64 {
    let Some(part) = table.list_parts_in(stage).next().filter(|_| table.bound_to_selection_table_handle.is_none())
    else {
        return 0;
    };
    let sram_count = files.context.as_ref().and_then(|usage| usage.units.get(&(stage, table.name.clone(), SRAM)));
    let deferred = match part.has_color_memory() {
        true => DEFERRED_UPDATE + MAP_RAM_READ + MAP_RAM_WRITE,
        false if table.statistics_type.contains("bytes") => DEFERRED_UPDATE,
        false => 0,
    };
    SRAM_READ + SRAM_WRITE + MAP_RAM_WRITE + MAP_RAM_READ * sram_count.map_or(0, |&count| u64::from(count)) + deferred
}
