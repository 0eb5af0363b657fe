//! The interpreter of edits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::rewrite::remove_constraints;
use super::{Change, Limit};
use crate::model::{BlockId, Chip, Entries, Indexed, IndexedApart, IndexedBlock, IndexedGroup, Problem, VariableId};

/// Returns `problem` after `changes`, whose indices all refer to `problem` itself. Reachability is unchanged, and so
/// are all indices except those of lags and apart pairs. Of a rewrite it applies only what that removes.
pub(crate) fn apply_changes<'a>(problem: &Problem, changes: impl IntoIterator<Item = &'a Change>) -> Problem {
    let (mut modified, changes) = (problem.clone(), Vec::from_iter(changes));
    apply_in_place(&problem.program, &mut modified.program, &mut modified.chip, changes.iter().copied());
    remove_constraints(problem, &mut modified, &changes);
    modified
}

/// Applies `changes` to `chip` and to `program`, which must be a copy of `original`.
pub(super) fn apply_in_place<'a>(
    original: &Indexed,
    program: &mut Indexed,
    chip: &mut Chip,
    changes: impl IntoIterator<Item = &'a Change>,
) {
    let mut lags: Vec<_> = program.lags.iter().copied().map(Some).collect();
    let mut is_broken = oxc_index::index_vec![false; program.variables.len()];
    let (mut dropped_apart, mut unpacked, mut isolated) = (HashSet::new(), HashSet::new(), HashSet::new());
    let (mut ignored_pairs, mut ignored_data) = (Vec::new(), Vec::new());
    let list_part_pairs =
        |[a, b]: [BlockId; 2]| list_parts(original, a.min(b)).cartesian_product(list_parts(original, a.max(b)));
    let lower_demand = |demand: &mut [u32], lower: &[u32]| {
        demand.iter_mut().zip(lower).for_each(|(amount, &lower)| *amount = lower.min(*amount));
    };
    for change in changes {
        match *change {
            Change::DropResource { resource } => {
                for block in &mut program.blocks {
                    block.demand[resource] = 0;
                    update_entries(block, |entries| entries.memory.retain(|cost| cost.resource != resource));
                }
                program.groups.iter_mut().for_each(|group| group.demand[resource] = 0);
            }
            Change::RaiseLimit { resource, limit, to: value, .. } => {
                let limits = &mut chip.resources[resource];
                match limit {
                    Limit::PerStage => {
                        limits.per_stage =
                            value.unwrap_or_else(|| limit.get_max_value(original, resource).max(limits.per_stage))
                    }
                    Limit::PerFold => limits.per_fold = value,
                    Limit::MaxEvenStages => limits.max_even_stages = value,
                }
            }
            // A rewrite needs the dependencies that the other changes leave, so it is applied after them.
            Change::Rewrite(_) => {}
            Change::DropFold => chip.fold = None,
            Change::EmptyTable { table: block } => {
                program.blocks[block].demand.fill(0);
                update_entries(&mut program.blocks[block], |entries| entries.memory.clear());
            }
            Change::ShrinkBlock { block, demand: ref lower } => lower_demand(&mut program.blocks[block].demand, lower),
            Change::ShrinkTable { table, to: count, .. } => {
                update_entries(&mut program.blocks[table], |entries| entries.count = count)
            }
            Change::ShrinkArray { array: group, to: cells, .. } => {
                let IndexedGroup { array, demand, .. } = &mut program.groups[group];
                array.iter_mut().for_each(|array| array.resize(chip, demand, cells));
            }
            Change::SetMemory { table, ref memory } => {
                update_entries(&mut program.blocks[table], |entries| entries.memory.clone_from(memory));
            }
            Change::DivideTable { table } => {
                update_entries(&mut program.blocks[table], |entries| entries.whole = false)
            }
            Change::RemovePin { block } => (program.blocks[block].earliest, program.blocks[block].latest) = (0, None),
            Change::SetRange { block, earliest, latest } => {
                (program.blocks[block].earliest, program.blocks[block].latest) = (earliest, latest)
            }
            Change::BreakGroup { group, demand_stays_with: owner } => {
                let group = &mut program.groups[group];
                // The blocks of a stateful operation are independent, and must remain so once the group is broken.
                let independent_pairs = group.members.iter().filter(|_| group.is_operation).array_combinations();
                program.ignored.extend(independent_pairs.map(|[&a, &b]| (a.min(b), a.max(b))));
                group.members.truncate(1);
                if let Some(owner) = owner {
                    group.members[0] = owner;
                }
            }
            Change::ShrinkGroup { group, demand: ref lower } => lower_demand(&mut program.groups[group].demand, lower),
            Change::IgnoreVariable { variable } => is_broken[variable] = true,
            Change::IgnoreFlowDependency { between: [from, to], keeps_order } => {
                program.ignored.push((from, to));
                lags.push(keeps_order.then_some((from, to, 0)));
            }
            Change::IgnoreDependency { between } => ignored_data.extend(list_part_pairs(between)),
            Change::IgnorePair { between } => ignored_pairs.extend(list_part_pairs(between)),
            Change::ShortenLag { between: index, to: lag, .. } => {
                lags[index] = lags[index].zip(lag).map(|((from, to, _), lag)| (from, to, lag))
            }
            Change::DropApart { between: blocks } => _ = dropped_apart.insert(blocks),
            Change::UnpackFields { fields } => _ = unpacked.insert(fields),
            Change::IsolateField { field } => _ = isolated.insert(field),
            Change::DropNest { branch: nest } => {
                program.nests[nest].outsiders.clear();
                program.nests[nest].blocks.clear();
            }
            Change::RemoveFromNest { nest, block } => {
                program.nests[nest].outsiders.retain(|&id| id != block);
                program.nests[nest].blocks.retain(|&id| id != block);
            }
        }
    }
    for block in &mut program.blocks {
        block.reads.retain(|&variable| !is_broken[variable]);
        block.writes.retain(|&variable| !is_broken[variable]);
    }
    ignored_pairs.sort_unstable();
    ignored_data.sort_unstable();
    program.lags =
        lags.into_iter().flatten().filter(|lag| !is_between(lag, &ignored_pairs)).sorted_unstable().collect();
    if !ignored_data.is_empty() || is_broken.iter().any(|&is_broken| is_broken) {
        remove_lag_causes(program, &ignored_data, |variable| is_broken[variable]);
    }
    let are_separated = |(&a, &b): (&VariableId, &VariableId)| {
        a != b && (isolated.contains(&a) || isolated.contains(&b) || unpacked.contains(&[a.min(b), a.max(b)]))
    };
    let is_resolved = |IndexedApart { fields: [a, b], inseparable, .. }: &IndexedApart| {
        !inseparable && !a.is_empty() && !b.is_empty() && a.iter().cartesian_product(b).all(are_separated)
    };
    program.apart.retain(|pair| !dropped_apart.contains(&pair.between) && !is_resolved(pair));
    program.ignored.extend(ignored_pairs);
    program.ignored.sort_unstable();
    program.ignored_data.extend(ignored_data);
    program.ignored_data.sort_unstable();
}

/// Whether a lag, in either direction, is between one of the sorted `pairs`.
pub(super) fn is_between(&(from, to, _): &(BlockId, BlockId, u32), pairs: &[(BlockId, BlockId)]) -> bool {
    pairs.binary_search(&(from.min(to), from.max(to))).is_ok()
}

/// Removes from the causes of lags the data dependencies between the pairs in `ignored_data`, and the variables that
/// `is_broken` accepts. Then removes each lag that has no cause left.
fn remove_lag_causes(
    program: &mut Indexed,
    ignored_data: &[(BlockId, BlockId)],
    is_broken: impl Fn(VariableId) -> bool,
) {
    let mut remaining_causes = HashMap::new();
    program.lags.retain(|lag| {
        let ignores_data = is_between(lag, ignored_data);
        let Some(causes) = program.lag_causes.get(lag) else { return !ignores_data };
        let reduce_cause = |(kind, variables): &(_, Vec<VariableId>)| {
            let kept = variables.iter().copied().filter(|&variable| !is_broken(variable)).collect_vec();
            (variables.is_empty() || !kept.is_empty()).then_some((*kind, kept))
        };
        let causes =
            causes.iter().filter(|cause| !(ignores_data && cause.0.is_data())).filter_map(reduce_cause).collect_vec();
        let is_kept = !causes.is_empty();
        remaining_causes.extend(is_kept.then_some((*lag, causes)));
        is_kept
    });
    program.lag_causes = Arc::new(remaining_causes);
}

/// Lists `first` and the further parts of its fixed split.
pub(crate) fn list_parts(program: &Indexed, first: BlockId) -> impl Iterator<Item = BlockId> + Clone + use<> {
    (0..=program.blocks[first].parts_after).map(move |part| first + part)
}

fn update_entries(block: &mut IndexedBlock, change: impl FnOnce(&mut Entries)) {
    if let Some(entries) = &mut block.entries {
        change(entries);
    }
}
