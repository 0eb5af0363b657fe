//! Describes the program obstacles: those that hold on any chip.

use itertools::Itertools;

use super::execute::MAX_ROUNDS;
use super::{ArrayId, DepGraph, Detour, FlowNode, RegisterUses, SourceSite};
use crate::model::{ObstacleKind, SourceObstacle};

fn create_obstacle(kind: ObstacleKind, message: String, sites: &[SourceSite], nodes: &[FlowNode]) -> SourceObstacle {
    let blocks = sites.iter().map(|site| nodes[site.node].name.clone()).unique().collect();
    let sources = sites.iter().filter_map(|site| site.get_source(nodes)).dedup().collect();
    SourceObstacle { kind, message, blocks, sources, largest_fit: None }
}

pub fn describe_endless_loop(nodes: &[FlowNode], jump: SourceSite) -> SourceObstacle {
    let message = format!(
        "the loop of {} does not end for every packet within {MAX_ROUNDS} rounds, so it cannot be unrolled. \
         Give it a small constant bound, or recirculate the packet for each round",
        jump.describe(nodes)
    );
    create_obstacle(ObstacleKind::Loop, message, &[jump], nodes)
}

pub fn describe_two_cells(graph: &DepGraph, register: ArrayId, uses: [SourceSite; 2]) -> SourceObstacle {
    let (name, [first, second]) =
        (&graph.declarations.arrays[register].name, uses.map(|own| own.describe(graph.nodes)));
    let message = format!(
        "one packet can use two cells of {name}, in {first} and in {second}, but a stage reaches only one. \
         Give each index a register of its own, or recirculate the packet"
    );
    create_obstacle(ObstacleKind::RegisterCells, message, &uses, graph.nodes)
}

/// `copies` are the uses of one register, by pipeline.
pub fn describe_several_pipelines(graph: &DepGraph, copies: &[RegisterUses]) -> Option<SourceObstacle> {
    let sites =
        copies.iter().map(|copy| graph.arcs[copy.uses[0]].get_site()).sorted_by_key(|site| site.node).collect_vec();
    let descriptions =
        sites.iter().map(|site| format!("{} ({})", graph.nodes[site.node].pipeline, site.describe(graph.nodes)));
    let message = format!(
        "{} is used in {}, but a register belongs to one pipeline. \
         Use it in one and pass its value on in metadata, or give each a register of its own",
        graph.declarations.arrays[copies[0].array].name,
        descriptions.format(" and in ")
    );
    (copies.len() > 1).then(|| create_obstacle(ObstacleKind::RegisterInPipelines, message, &sites, graph.nodes))
}

pub fn describe_detour(graph: &DepGraph, register: ArrayId, Detour { chain, barrier }: &Detour) -> SourceObstacle {
    let name_of = |array: ArrayId| &graph.declarations.arrays[array].name;
    let (kind, between, advice) = match graph.arcs[*barrier].array() {
        None => (
            ObstacleKind::RegisterAroundTable,
            format!("the lookup in table {}", graph.nodes[graph.arcs[*barrier].node].name),
            "Apply the table before the register is read, turn it into conditions",
        ),
        Some(other) => (
            ObstacleKind::RegisterAroundArray,
            name_of(other).clone(),
            "Keep both values in one wider register, let one do without the other",
        ),
    };
    let sites = chain.iter().map(|&id| graph.arcs[id].get_site()).dedup().collect_vec();
    let links = sites.iter().map(|site| site.describe(graph.nodes)).dedup().join(", then ");
    let message = format!(
        "all uses of {} must be in one stage, but {between} lies between two of them: {links}. \
         {advice}, or recirculate the packet to write",
        name_of(register)
    );
    create_obstacle(kind, message, &sites, graph.nodes)
}
