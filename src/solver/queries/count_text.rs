//! A count of one resource, as a sum that a person can check.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::{Order, Problem};
use crate::solver::{CountingBound, Instance, Node, TableSize, WeightSpan};

pub(crate) fn describe_count(problem: &Problem, order: &Order, instance: &Instance, count: CountingBound) -> String {
    let CountingBound { function, head, tail, stages } = count;
    let resource = function.resource;
    let (name, last) = (problem.chip.resource_name(resource.index()), stages - 2 - tail);
    let weights: Vec<WeightSpan> = count.weights(instance).collect();
    let has_tables = weights.iter().any(|weight| weight.first != weight.last);
    let mut lines = vec![
        format!(
            "A count of {name}. Chains of dependencies and pins keep the blocks below from sitting before stage {head},"
        ),
        format!(
            "and need {tail} more stages after them. With {} stages they would all lie in stages {head} to {last}.",
            stages - 1
        ),
    ];
    if !instance.tables.is_empty() {
        lines.push("In a chain, a table spans the stages that its entries would fill on an empty chip.".into());
    }
    if has_tables {
        lines.push(
            "However a table is divided, it takes the memory of all its entries, and its demand for each part.".into(),
        );
    }
    if let Some(evens) = function.capacity.max_even().filter(|_| !function.restriction.is_empty()) {
        let limited = function.restriction.iter().map(|id| problem.chip.resource_name(id.index())).join(" or ");
        lines.push(format!("All of them also use {limited}, so they lie in at most {evens} even stages."));
    }
    if instance.resources[resource].sharing.is_some() {
        lines.push("In each pipeline only blocks on one path are weighed, so their demands add up.".into());
    }
    if let Some(rounding) = function.rounding {
        let (threshold, steps, per_stage) = (rounding.threshold, rounding.steps, function.capacity.per_stage);
        lines.push(format!(
            "Demands are rounded to weights with threshold {threshold} and {steps} steps (see docs/method.md); a stage holds {per_stage}."
        ));
        if has_tables {
            lines.push(
                "Each row of a table's memory is rounded by itself; one that may be taken in part weighs nothing."
                    .into(),
            );
        }
    }

    let users = list_users(problem, order, instance, resource.index());
    lines.push(String::new());
    lines.extend(weights.iter().map(|weight| format!("  {:>10}  {}", weight.amount, users[&weight.last].join(", "))));
    let (total, capacity) =
        (weights.iter().map(|weight| weight.amount).sum::<i64>(), function.compute_range_limit(head, last));
    lines.push(format!(
        "\nThey weigh {total} together, but under the chip's limits those stages hold at most {capacity}."
    ));
    lines.join("\n")
}

/// Describes the blocks and groups that use `resource`, by the node of their last part.
fn list_users(problem: &Problem, order: &Order, instance: &Instance, resource: usize) -> HashMap<Node, Vec<String>> {
    let blocks = problem.program.blocks.iter_enumerated().filter(|(_, block)| block.get_demand(resource, 1) > 0);
    let blocks = blocks.map(|(id, block)| {
        let (node, name) = (Node::from(order.last_rank(id)), &block.name);
        let Some(table) = instance.ended[node] else { return (node, name.clone()) };
        let TableSize { entries, max_part_entries, .. } = instance.tables[table].size;
        let parts = entries.div_ceil(max_part_entries);
        let division =
            (parts > 1).then(|| format!(", in at least {parts} parts since a stage holds {max_part_entries}"));
        (node, format!("{name}: {entries} entries{}", division.unwrap_or_default()))
    });
    let groups = problem.program.groups.iter().filter(|group| group.demand[resource] > 0);
    let groups = groups.map(|group| (order.rank(group.members[0]).into(), format!("group {}", group.name)));
    blocks.chain(groups).into_group_map()
}
