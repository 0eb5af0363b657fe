//! Lists the changes that revert each way in which one version of a program is harder to place than another.

use std::collections::{HashMap, HashSet};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::block_mapping::{BlockMapping, map_blocks};
use crate::analysis::tuning::MAX_COMPARED_COST_STEPS;
use crate::analysis::{Change, get_sized_entries, has_needs, list_undivided_needs};
use crate::model::{
    BlockId, Dependents, Error, Indexed, IndexedBlock, IndexedGroup, IndexedNest, MAX_PAIRS, Problem, Result, Stop,
    find_max_fitting,
};

/// Lists a change for each way in which `longer` is harder than `shorter`. Returns `None` if `stop` is due first.
pub(super) fn list_reverts(longer: &Problem, shorter: &Problem, stop: &Stop) -> Result<Option<Vec<Change>>> {
    let (program, other) = (&longer.program, &shorter.program);
    let mapping = map_blocks(program, other);
    let mut changes = Vec::new();
    let (dependencies, other_dependencies) = (longer.dependencies(), shorter.dependencies());
    let (mut found, mut other_found) = (Dependents::default(), Dependents::default());
    for (id, block) in program.blocks.iter_enumerated() {
        if stop.is_due() {
            return Ok(None);
        }
        let counterpart = mapping[id].map(|counterpart| &other.blocks[counterpart]);
        match counterpart {
            Some(counterpart) => changes.extend(list_demand_reverts(id, block, counterpart)),
            None => changes.extend(has_needs(block).then_some(Change::EmptyTable { table: id })),
        }
        let earliest = counterpart.map_or(0, |counterpart| counterpart.earliest.min(block.earliest));
        let latest = counterpart.and_then(|counterpart| counterpart.latest.zip(block.latest)).map(|(a, b)| a.max(b));
        if (earliest, latest) != (block.earliest, block.latest) {
            changes.push(Change::SetRange { block: id, earliest, latest });
        }
        dependencies.find_dependents(id, &mut found);
        mapping[id].inspect(|&counterpart| other_dependencies.find_dependents(counterpart, &mut other_found));
        for to in found.all.ones() {
            let other_contains = |set: &FixedBitSet| {
                counterpart.is_some() && mapping[BlockId::new(to)].is_some_and(|to| set.contains(to.index()))
            };
            let is_next_part = block.parts_after > 0 && to == id.index() + 1;
            if !is_next_part
                && !other_contains(if found.strict.contains(to) { &other_found.strict } else { &other_found.all })
            {
                changes.push(Change::IgnoreFlowDependency {
                    between: [id, BlockId::new(to)],
                    keeps_order: other_contains(&other_found.all),
                });
            }
        }
        if changes.len() > MAX_PAIRS {
            return Err(Error::too_large(format!(
                "the programs differ in more than {MAX_PAIRS} dependencies, too many to compare"
            )));
        }
    }
    // Lags are sorted, so the map keeps the longest lag of each pair.
    let other_lags: HashMap<_, _> = other.lags.iter().map(|&(from, to, lag)| ((Some(from), Some(to)), lag)).collect();
    for (index, &(from, to, lag)) in program.lags.iter().enumerate() {
        let otherwise = other_lags.get(&(mapping[from], mapping[to])).copied();
        changes.extend((otherwise < Some(lag)).then_some(Change::ShortenLag {
            between: index,
            from: (),
            to: otherwise,
        }));
    }
    changes.extend(list_group_reverts(&program.groups, &other.groups, &mapping));
    changes.extend(list_separation_reverts(program, other, &mapping));
    Ok(Some(changes))
}

fn list_separation_reverts(program: &Indexed, other: &Indexed, mapping: &BlockMapping) -> Vec<Change> {
    let other_pairs = other.apart.iter().map(|pair| pair.between.map(Some));
    let other_pairs: HashSet<_> = other_pairs.flat_map(|[a, b]| [[a, b], [b, a]]).collect();
    let pairs = program.apart.iter().map(|pair| pair.between).dedup();
    let mut changes = pairs
        .filter(|pair| !other_pairs.contains(&pair.map(|id| mapping[id])))
        .map(|between| Change::DropApart { between })
        .collect_vec();
    let other_nests: HashMap<_, _> = other.nests.iter().map(|nest| (Some(nest.branch), nest)).collect();
    for (index, nest) in program.nests.iter().enumerate() {
        let counterpart = other_nests.get(&mapping[nest.branch]);
        for list in [|nest| &nest.blocks, |nest| &nest.outsiders] as [fn(&IndexedNest) -> &Vec<BlockId>; 2] {
            let is_new = |id: BlockId| {
                counterpart
                    .zip(mapping[id])
                    .is_none_or(|(counterpart, id)| list(counterpart).binary_search(&id).is_err())
            };
            changes.extend(
                list(nest)
                    .iter()
                    .filter(|&&id| is_new(id))
                    .map(|&id| Change::RemoveFromNest { nest: index, block: id }),
            );
        }
    }
    changes
}

fn exceeds_demand(demand: &[u32], other: &[u32]) -> bool {
    demand.iter().zip(other).any(|(amount, other)| amount > other)
}

fn list_demand_reverts(id: BlockId, block: &IndexedBlock, counterpart: &IndexedBlock) -> Vec<Change> {
    let Some(entries) = get_sized_entries(block) else {
        let needs = list_undivided_needs(counterpart).map(|need| need.min(u32::MAX.into()) as u32).collect_vec();
        return Vec::from_iter(
            exceeds_demand(&block.demand, &needs).then_some(Change::ShrinkBlock { block: id, demand: needs }),
        );
    };
    let mut changes = Vec::from_iter(
        exceeds_demand(&block.demand, &counterpart.demand)
            .then(|| Change::ShrinkBlock { block: id, demand: counterpart.demand.clone() }),
    );
    if let Some(other) = get_sized_entries(counterpart) {
        changes.extend((entries.count > other.count).then_some(Change::ShrinkTable {
            table: id,
            from: (),
            to: other.count,
        }));
        changes.extend((entries.whole && !other.whole).then_some(Change::DivideTable { table: id }));
    }
    let resources = entries.memory.iter().map(|cost| cost.resource).unique();
    let costlier = resources.filter(|&resource| takes_more_memory(block, counterpart, resource)).collect_vec();
    if !costlier.is_empty() {
        let kept = entries.memory.iter().filter(|cost| !costlier.contains(&cost.resource));
        let restored = costlier.iter().flat_map(|&resource| counterpart.get_memory(resource));
        changes.push(Change::SetMemory { table: id, memory: kept.chain(restored).cloned().collect() });
    }
    changes
}

/// Whether some part of `table` could take more of a resource with its own memory than with that of `counterpart`.
fn takes_more_memory(table: &IndexedBlock, counterpart: &IndexedBlock, resource: usize) -> bool {
    if table.get_memory(resource).eq(counterpart.get_memory(resource)) {
        return false;
    }
    let memory =
        |block: &IndexedBlock, entries| block.get_demand(resource, entries) - u64::from(block.demand[resource]);
    let mut compared = 0;
    for _ in 0..MAX_COMPARED_COST_STEPS {
        // The counterpart's cost per entry is lowest at the end of each cost step.
        let cost = memory(counterpart, compared + 1);
        compared = find_max_fitting(table.entry_count(), |entries| memory(counterpart, entries) <= cost);
        if memory(table, compared) > cost {
            return true;
        }
        if memory(table, table.entry_count()) <= cost {
            return false;
        }
    }
    true
}

/// For each of `groups`, returns the one of `others` that has its demand in the shorter version, and a common member.
/// Groups with equal names are matched first, and none of `others` is matched twice.
fn match_groups<'a>(
    groups: &[IndexedGroup],
    others: &'a [IndexedGroup],
    mapping: &BlockMapping,
) -> Vec<Option<(&'a IndexedGroup, BlockId)>> {
    let by_member = index_by_member(others);
    let (mut matches, mut matched_others) = (vec![None; groups.len()], HashSet::new());
    for (needs_name, needs_demand) in [(true, true), (true, false), (false, true), (false, false)] {
        for (group, found) in groups.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            let get_overlaps = |&member: &BlockId| {
                let indices = mapping[member].and_then(|counterpart| by_member.get(&counterpart));
                indices.into_iter().flatten().map(move |&index| (index, member))
            };
            let is_match = |&(index, _): &(usize, BlockId)| {
                (!needs_name || others[index].name == group.name)
                    && (!needs_demand || others[index].demand == group.demand)
                    && matched_others.insert(index)
            };
            *found = group.members.iter().flat_map(get_overlaps).find(is_match).map(|(index, id)| (&others[index], id));
        }
    }
    matches
}

fn index_by_member(groups: &[IndexedGroup]) -> HashMap<BlockId, Vec<usize>> {
    groups.iter().zip(0..).flat_map(|(group, index)| group.members.iter().map(move |&id| (id, index))).into_group_map()
}

/// Breaks a group unless one of `others` contains all its blocks, and lowers its demand to that of its match.
fn list_group_reverts(groups: &[IndexedGroup], others: &[IndexedGroup], mapping: &BlockMapping) -> Vec<Change> {
    let (by_member, mut changes) = (index_by_member(others), Vec::new());
    for (index, (group, matched)) in groups.iter().zip(match_groups(groups, others, mapping)).enumerate() {
        let holds =
            |other: usize, id: BlockId| mapping[id].is_some_and(|id| others[other].members.binary_search(&id).is_ok());
        let mut with_first = mapping[group.members[0]].and_then(|first| by_member.get(&first)).into_iter().flatten();
        if group.members.len() > 1 && !with_first.any(|&other| group.members.iter().all(|&id| holds(other, id))) {
            changes.push(Change::BreakGroup { group: index, demand_stays_with: matched.map(|(_, owner)| owner) });
        }
        let otherwise = matched.map_or_else(|| vec![0; group.demand.len()], |(other, _)| other.demand.clone());
        changes.extend(
            exceeds_demand(&group.demand, &otherwise)
                .then_some(Change::ShrinkGroup { group: index, demand: otherwise }),
        );
    }
    changes
}
