//! Moves every node of a schedule as early or as late as it fits, without using another even stage or fold capacity.

use itertools::Itertools;
use oxc_index::IndexVec;

use crate::solver::beam::Direction;
use crate::solver::{Instance, Load, Node, Resource, ResourceId, Stage, Stages};

/// For each resource, the load of each stage.
type StageLoads = IndexVec<ResourceId, Vec<Load>>;

fn add_node(instance: &Instance, loads: &mut StageLoads, node: Node, stage: Stage) {
    for used in &instance.uses[node] {
        loads[used.resource][stage as usize].add(instance.resources[used.resource].make_item(used.user));
    }
}

/// `Forward` moves nodes earlier, and `Backward` later. `stages` must be valid, and `instance` must have no tables.
///
/// Nodes are placed again in stage order, so each still fits in its old stage.
pub(super) fn justify_stages(instance: &Instance, stages: &Stages, direction: Direction) -> Stages {
    let horizon = instance.count_stages(stages);
    let mut loads: StageLoads = instance.resources.iter().map(|_| vec![Load::default(); horizon as usize]).collect();
    stages.iter_enumerated().for_each(|(node, &stage)| add_node(instance, &mut loads, node, stage));
    let take_limits = |(resource, loads): (&Resource, &mut Vec<Load>)| {
        let take_limit = |(stage, load): (Stage, &mut Load)| {
            let (capacity, amount) = (resource.capacity, std::mem::take(load).compute_amount(resource));
            let is_frozen = stage < capacity.fold_end() || (amount == 0 && capacity.even_limit(stage).is_some());
            if is_frozen { amount } else { capacity.per_stage.into() }
        };
        (0..).zip(loads).map(take_limit).collect_vec()
    };
    let limits: IndexVec<ResourceId, _> = instance.resources.iter().zip(&mut loads).map(take_limits).collect();

    let (mut moved, mut order) = (stages.clone(), instance.nodes().sorted_by_key(|&node| stages[node]).collect_vec());
    if direction == Direction::Backward {
        order.reverse();
    }
    for node in order {
        let mut stage = match direction {
            Direction::Forward => instance.compute_earliest(node, |before| moved[before]),
            Direction::Backward => {
                let bounds = instance.successors[node].iter().map(|link| moved[link.node] - link.lag);
                bounds.fold(instance.windows[node].last(horizon), Stage::min)
            }
        };
        let mut fits = |stage: usize| {
            // The sum of a node's demands is an upper bound on what they add to a shared load.
            instance.uses[node].chunk_by(|a, b| a.resource == b.resource).all(|uses| {
                let (id, resource) = (uses[0].resource, &instance.resources[uses[0].resource]);
                let (load, limit) = (&mut loads[id][stage], limits[id][stage]);
                let others: i64 = uses[1..].iter().map(|used| i64::from(resource.users[used.user].demand)).sum();
                match others {
                    0 => !load.would_exceed(resource, resource.make_item(uses[0].user), limit),
                    _ => load.sum() + others + i64::from(resource.users[uses[0].user].demand) <= limit,
                }
            })
        };
        while stage != stages[node] && !fits(stage as usize) {
            stage += (stages[node] - stage).signum();
        }
        moved[node] = stage;
        add_node(instance, &mut loads, node, stage);
    }
    moved
}
