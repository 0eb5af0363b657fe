//! Confirms the chip obstacles, on the program as it was before it was relaxed to remove them.

use std::collections::HashSet;

use super::{CheckResult, LagGraph, ProofState, Rule};
use crate::checker::placement::{Dependence, Paths};
use crate::model::{BlockId, Problem, SourceObstacle};

/// Fails unless each of `obstacles` rules out every placement of `original`: its first block must lie on a cycle of
/// positive lag, or in a node that needs more than a stage holds. Of an obstacle, only the names of its blocks are
/// used.
pub(super) fn confirm_obstacles(original: &Problem, obstacles: &[SourceObstacle]) -> CheckResult<()> {
    let (paths, ids) = (Paths::new(&original.program), original.program.index_by_name());
    let get_blocks = |obstacle: &SourceObstacle| -> Vec<BlockId> {
        obstacle.blocks.iter().filter_map(|name| ids.get(name.as_str()).copied()).collect()
    };
    let (dependence, mut dependents) = (Dependence::new(original, &paths), vec![Vec::new(); ids.len()]);
    for blocks in obstacles.iter().map(get_blocks).filter(|blocks| blocks.len() > 1) {
        for &block in &blocks {
            let kinds = dependence.find_dependents(block);
            let is_dependent = |other: &&BlockId| kinds.iter().any(|kind| kind.blocks.contains(other.index()));
            dependents[block.index()].extend(blocks.iter().filter(is_dependent).map(|other| other.raw()));
        }
    }
    let graph = LagGraph::new(original, &paths, &dependents)?;
    let state = ProofState::new(&graph, None);
    let cyclic_nodes: HashSet<_> =
        graph.lags.iter().filter(|&&(from, to, lag)| from == to && lag > 0).map(|&(node, ..)| node).collect();
    let is_infeasible = |&block: &BlockId| {
        let is_too_large = |resource| state.is_broken(&Rule::Alone(resource as u32, block.raw())) == Ok(true);
        cyclic_nodes.contains(&graph.get_first_node(block)) || (0..original.chip.resources.len()).any(is_too_large)
    };
    match obstacles.iter().find(|obstacle| !get_blocks(obstacle).first().is_some_and(is_infeasible)) {
        Some(obstacle) => Err(format!("this obstacle does not follow from the program: {obstacle}")),
        None => Ok(()),
    }
}
