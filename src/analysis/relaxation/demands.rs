//! The demands of the relaxation, and what each edit saves of them.

use std::collections::HashMap;

use itertools::Itertools;

use super::candidates::{frees_memory, get_first_point, get_last_point};
use super::{Amounts, CandidateEdits, DemandItem, EditId, View};
use crate::analysis::tuning::{MAX_RELAXATION_STAGES, RELAXATION_RESOURCES};
use crate::analysis::{Change, Resizable};
use crate::model::{BlockId, Problem};

/// Returns the capacities of the most utilized resources, and the demands for them. `views` has the head of each point.
pub(super) fn list_items(problem: &Problem, candidates: &CandidateEdits, views: &[View]) -> (Amounts, Vec<DemandItem>) {
    let (program, chip) = (&problem.program, &problem.chip);
    let mut lower_demands = HashMap::<BlockId, Vec<(EditId, &[u32])>>::new();
    let mut edits_by_target = HashMap::new();
    let (mut emptying_edits, mut group_edits) = (HashMap::new(), HashMap::<usize, Vec<EditId>>::new());
    for (edit, change) in candidates.changes[..candidates.first_variable].iter().enumerate() {
        match change {
            Change::ShrinkBlock { block, demand } => lower_demands.entry(*block).or_default().push((edit, demand)),
            &Change::Rewrite(index) => {
                let demands = problem.get_rewrites()[index].demands.iter();
                demands.for_each(|(block, demand)| lower_demands.entry(*block).or_default().push((edit, demand)));
            }
            &Change::EmptyTable { table } => _ = emptying_edits.insert(table, edit),
            &(Change::BreakGroup { group, .. } | Change::ShrinkGroup { group, .. }) => {
                group_edits.entry(group).or_default().push(edit)
            }
            _ => edits_by_target.extend(Resizable::from_change(change).map(|(target, size)| (target, (edit, size)))),
        }
    }
    let list_lower_demands = |block| lower_demands.get(&block).into_iter().flatten();
    let part_counts = program.blocks.iter_enumerated().map(|(id, block)| {
        if list_lower_demands(id).any(|(_, lower)| frees_memory(block, lower)) {
            1
        } else {
            block.count_min_parts(chip)
        }
    });
    let part_counts = part_counts.collect_vec();
    let get_block_need = |id: BlockId, resource: usize| {
        let block = &program.blocks[id];
        let further_demand = (part_counts[id.index()] - 1).saturating_mul(block.demand[resource].into());
        block.get_demand(resource, block.entry_count()).saturating_add(further_demand)
    };
    let sum_needs = |resource: usize| {
        let block_needs = program.blocks.indices().map(|id| get_block_need(id, resource));
        block_needs.chain(program.groups.iter().map(|it| it.demand[resource].into())).fold(0, u64::saturating_add)
    };
    // The demands for a shared resource are not additive, and every sum must fit in an `i32`.
    let resources = chip.resources.values().enumerate().filter(|(_, limits)| !limits.shared && limits.per_stage > 0);
    let resources = resources.map(|(resource, limits)| (resource, u64::from(limits.per_stage), sum_needs(resource)));
    let resources = resources
        .filter(|&(_, capacity, total)| capacity < total && total < (i32::MAX as u32 / MAX_RELAXATION_STAGES).into());
    let resources = resources.k_largest_by(RELAXATION_RESOURCES, |a, b| (a.2 * b.1, b.0).cmp(&(b.2 * a.1, a.0)));
    let resources = resources.map(|(resource, ..)| resource).collect_vec();
    let collect_amounts = |get_amount: &dyn Fn(usize) -> u64| -> Amounts {
        std::array::from_fn(|index| resources.get(index).map_or(0, |&resource| get_amount(resource) as i32))
    };
    let find_shrink = |target: Resizable, get_need: &dyn Fn(usize) -> u64| {
        let &(edit, size) = edits_by_target.get(&target)?;
        Some((edit, collect_amounts(&|it| get_need(it).saturating_sub(target.get_need(problem, it, size)))))
    };

    let block_items = program.blocks.iter_enumerated().map(|(id, block)| {
        let get_need = |resource| get_block_need(id, resource);
        let get_saving = |&(edit, lower): &(EditId, &[u32])| {
            let get_cut = |it: usize| u64::from(block.demand[it].saturating_sub(lower[it])) * part_counts[id.index()];
            (edit, collect_amounts(&get_cut))
        };
        let savings = list_lower_demands(id).map(get_saving).chain(find_shrink(Resizable::Table(id), &get_need));
        let amounts = collect_amounts(&get_need);
        let savings = savings.chain(emptying_edits.get(&id).map(|&edit| (edit, amounts)));
        let [first, last] = [get_first_point(id), get_last_point(id)].map(|point| views[point as usize]);
        DemandItem { first, last, amounts, savings: savings.collect() }
    });
    let group_items = program.groups.iter().enumerate().map(|(index, group)| {
        let get_need = |resource: usize| group.demand[resource].into();
        let (amounts, first) = (collect_amounts(&get_need), views[get_first_point(group.members[0]) as usize]);
        // The demand of a broken group may lie with any member, so the relaxation drops it.
        let savings = group_edits.get(&index).into_iter().flatten().map(|&edit| (edit, amounts));
        let savings = savings.chain(find_shrink(Resizable::Array(index), &get_need)).collect();
        DemandItem { first, last: first, amounts, savings }
    });
    let items = block_items.chain(group_items).filter(|item| item.amounts != Amounts::default()).collect();
    (collect_amounts(&|resource| chip.resources[resource].per_stage.into()), items)
}
