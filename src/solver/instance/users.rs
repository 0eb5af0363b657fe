//! Finds a resource's users in a problem, and any node that is too large for a stage.

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{Capacity, Load, Node, Obstacle, Resource, ResourceId, TableId, User, UserId};
use crate::model::{BlockId, Order, Problem};

/// The pseudo-pipeline of the groups' own demands, which are all additive.
const GROUP_PIPELINE: usize = usize::MAX;

impl Resource {
    /// `divided` are the blocks of the instance's tables, sorted.
    pub(super) fn new(
        problem: &Problem,
        order: &Order,
        divided: &[BlockId],
        id: ResourceId,
    ) -> Result<Self, Box<Obstacle>> {
        let (blocks, groups, index) = (&problem.program.blocks, &problem.program.groups, id.index());
        let block_users = blocks.iter_enumerated().map(|(id, block)| {
            let table = divided.binary_search(&id).ok().map(TableId::new);
            let demand = block.get_demand(index, table.map_or(block.entry_count(), |_| 1)).min(i32::MAX as u64) as i32;
            User { node: order.rank(id).into(), demand, block: Some(id), pipeline: block.pipeline, table }
        });
        let group_users = groups.iter().map(|group| User {
            node: order.rank(group.members[0]).into(),
            demand: group.demand[index] as i32,
            block: None,
            pipeline: GROUP_PIPELINE,
            table: None,
        });
        let users: IndexVec<UserId, User> = block_users.chain(group_users).filter(|user| user.demand > 0).collect();
        let limits = problem.chip.resources[index];
        let max_stages = if users.iter().any(|user| user.table.is_some()) { usize::MAX } else { users.len() };
        let capacity = Capacity::new(limits, problem.chip.fold_offset(), max_stages);
        let mut resource = Self { capacity, users, sharing: limits.shared.then(|| problem.flow().clone()) };

        let by_node = resource.users.indices().sorted_by_key(|&user| resource.users[user].node).collect_vec();
        let (mut merged, mut load) = (IndexVec::new(), Load::default());
        for node_users in by_node.chunk_by(|&a, &b| resource.users[a].node == resource.users[b].node) {
            load.truncate(0);
            node_users.iter().for_each(|&user| load.add(resource.make_item(user)));
            let (node_users, demand) =
                (node_users.iter().map(|&user| resource.users[user]), load.compute_amount(&resource));
            if demand > capacity.per_stage.into() {
                return Err(Box::new(describe_oversized_node(
                    problem,
                    order,
                    &node_users.collect_vec(),
                    index,
                    demand,
                )));
            }
            merged.extend(node_users.clone().filter(|user| user.table.is_some()));
            let fixed = node_users.filter(|user| user.table.is_none() && !limits.shared);
            merged.extend(fixed.reduce(|all, user| User { demand: all.demand + user.demand, ..all }));
        }
        if !limits.shared {
            merged.sort_by_key(|user: &User| (user.block.is_none(), user.block));
            resource.users = merged;
        }
        Ok(resource)
    }
}

fn describe_oversized_node(problem: &Problem, order: &Order, users: &[User], resource: usize, demand: i64) -> Obstacle {
    let program = &problem.program;
    let in_node = program.groups.iter().filter(|group| users[0].node == Node::from(order.rank(group.members[0])));
    let with_demand = in_node.clone().filter(|group| group.demand[resource] > 0).flat_map(|group| &group.members);
    let blocks = users.iter().filter_map(|user| user.block).chain(with_demand.copied()).sorted().dedup();
    let is_one_block = matches!(users, [User { block: Some(_), .. }]);
    let blocks = blocks.map(|block| program.blocks[block].name.clone()).collect();
    let groups = in_node.filter(|_| !is_one_block).map(|group| group.name.clone()).collect();
    let (limit, resource) = (problem.chip.resources[resource].per_stage, problem.chip.resource_name(resource).into());
    Obstacle::TooLarge { blocks, groups, resource, demand: demand as u64, limit }
}
