//! The latency and the power of a build: the figures that it reports, and those by the compiler's rule. The latency
//! follows mau/determine_power_usage.cpp.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::accesses::{REGISTER, SELECTOR};
use super::logs::find_assembled_latency;
use super::power::compute_power;
use super::{Edge, Files, Phv, PlacedId, StageTable, TCAM, Tables};
use crate::model::{Delay, DependencyKind, LatencyCosts, PipelineCosts, Timeline};

impl Edge {
    /// `None` if it needs no later stage.
    pub fn get_delay(&self) -> Option<Delay> {
        let is_match = self.kind == DependencyKind::WriteRead && !self.is_action_read;
        (self.get_lag() > 0).then_some(if is_match { Delay::Match } else { Delay::Action })
    }
}

/// By pipeline. Empty if the build has no placement within its chip.
pub(super) fn list_costs(files: &Files, tables: &Tables) -> IndexMap<String, PipelineCosts> {
    let (Some(costs @ LatencyCosts { groups: Some(groups), .. }), Some(stage_count)) =
        (&files.target.latency, files.target.stages)
    else {
        return IndexMap::new();
    };
    if files.has_failed || tables.placed.iter().any(|table| table.stage >= stage_count) {
        return IndexMap::new();
    }
    // With `--num-stages-override`, the compiler's rule is that of a shorter chip, and omits the later stages.
    let has_all_stages = files.compiled_stage_count.is_none_or(|count| count == stage_count);
    // Tofino 2 also has delays for its mocha containers and its power gating, which the files do not show.
    let can_compute = has_all_stages && files.target.nesting && files.context.is_some() && files.resources.is_some();
    let phv = files.phv.as_ref().filter(|_| can_compute);
    let pipelines = groups.pipelines.iter().map(|(gress, &min_latency)| {
        let computed = phv.map(|phv| {
            let mut timeline = Timeline::new(costs, groups, stage_count);
            add_dependencies(&mut timeline, files, tables, phv, gress);
            add_uses(&mut timeline, files, gress);
            let (starts, latency) = timeline.choose_compiler_starts(min_latency);
            (latency, compute_power(files, tables, gress, &starts, latency))
        });
        let (computed_latency, computed_power) = computed.unzip();
        let powers = files.power.iter().filter(|_| has_all_stages).flat_map(|log| &log.total_power);
        let reported_power = powers.filter(|it| it.gress == *gress).map(|it| (it.power * 1000.0).round() as u32).next();
        let latencies = files.power.iter().filter(|_| has_all_stages).flat_map(|log| &log.total_latency);
        let reported_latency = latencies.filter(|it| it.gress == *gress).map(|it| it.latency).next();
        let assembled_latency = find_assembled_latency(&files.stage_timings, groups, gress);
        (
            gress.clone(),
            PipelineCosts { computed_latency, reported_latency, assembled_latency, computed_power, reported_power },
        )
    });
    pipelines.filter(|(_, costs)| *costs != PipelineCosts::default()).collect()
}

/// The placed tables that use one container.
#[derive(Default)]
struct ContainerUsers {
    writers: Vec<PlacedId>,
    /// Each with its delay after a writer.
    users: Vec<(PlacedId, Delay)>,
}

/// A table depends on each one before it on its path that writes a container which it uses.
fn add_dependencies(timeline: &mut Timeline, files: &Files, tables: &Tables, phv: &Phv, gress: &str) {
    let graph = &tables.graphs.after;
    let own_tables = tables.placed.indices().filter(|&id| tables.get_node(id).gress == gress).collect_vec();
    let by_name = own_tables
        .iter()
        .copied()
        .into_group_map_by(|&id| (tables.get_node(id).name.as_str(), tables.placed[id].stage));
    let partitioned =
        graph.nodes.iter().filter(|node| node.is_partitioned).map(|node| node.name.as_str()).collect_vec();
    let mut containers: HashMap<u32, ContainerUsers> = HashMap::new();
    for access in phv.list_action_accesses(gress) {
        // Both tables of an algorithmic LPM table have its name, and only the pre-classifier writes the partition.
        let is_pre_classifier = access.field.contains("partition_");
        let is_accessor = |&&id: &&PlacedId| {
            !partitioned.contains(&access.table) || tables.get_node(id).is_partitioned != is_pre_classifier
        };
        for &id in by_name.get(&(access.table, access.stage)).into_iter().flatten().filter(is_accessor) {
            let container = containers.entry(access.container).or_default();
            container.writers.extend(access.is_write.then_some(id));
            container.users.push((id, Delay::Action));
        }
    }
    let slices = phv.index_slices(gress);
    for &id in &own_tables {
        let node = tables.get_node(id);
        let names = [&node.name, &format!("{}-gateway", node.name)].map(String::clone).into_iter();
        let names = names
            .chain(tables.get_gateway(id).map(|it| it.name.clone()))
            .chain(node.attached.iter().map(|it| it.name.clone()));
        let inputs = names.unique().filter_map(|name| files.get_usage().inputs.get(&name)).flatten();
        for input in inputs.filter(|input| input.stage == tables.placed[id].stage) {
            for (bits, container) in slices.get(input.field.as_str()).into_iter().flatten() {
                if *bits.start() <= input.msb && input.lsb <= *bits.end() {
                    containers.entry(*container).or_default().users.push((id, Delay::Match));
                }
            }
        }
    }
    let through_containers = containers.values().flat_map(|ContainerUsers { writers, users }| {
        writers.iter().unique().cartesian_product(users.iter().dedup()).map(|(&from, &(to, delay))| (from, to, delay))
    });
    // `logs/phv.json` lacks some accesses that the graph has.
    let edges = graph.dependencies.iter().filter(|edge| graph.nodes[edge.from].gress == gress);
    let of_edges =
        edges.filter_map(|edge| Some((tables.of_after[edge.from]?, tables.of_after[edge.to]?, edge.get_delay()?)));
    let reachable = graph.compute_reachable(graph.flow.iter().copied());
    for (from, to, delay) in through_containers.chain(of_edges) {
        let (from, to) = (&tables.placed[from], &tables.placed[to]);
        if reachable[from.after].contains(to.after.index()) {
            timeline.add_dependency(from.stage, to.stage, delay);
        }
    }
}

fn add_uses(timeline: &mut Timeline, files: &Files, gress: &str) {
    let tables = files.tables.iter().filter(|table| table.direction == gress);
    for part in tables.flat_map(|table| table.list_all_stage_tables()) {
        let StageTable { stage_number, stage_table_type, ternary_indirection_stage_table, .. } = part;
        let used: &[&str] = match stage_table_type.as_str() {
            // Unlike the assembler, the compiler times every meter as a register, and every selector as a TCAM too.
            "stateful" | "meter" => &[REGISTER],
            "selection" => &[SELECTOR, TCAM],
            // A table without a key can take the timing of a TCAM without having one.
            kind if kind == "ternary_match" || ternary_indirection_stage_table.is_some() => &[TCAM],
            _ => continue,
        };
        timeline.add_uses(u32::try_from(*stage_number).unwrap_or(u32::MAX), |name| used.contains(&name));
    }
}
