//! Copies the effect of edits from an indexed program to the program as it was read, which can be written to a file.

use std::collections::HashSet;

use itertools::izip;

use super::Change;
use super::apply::{apply_in_place, is_between, list_parts};
use crate::model::{Block, BlockId, Chip, Demand, DependencyKind, Ignore, Indexed, Input, Program, VariableId};

impl Input {
    /// Applies `changes`, whose indices refer to `indexed`, the indexed form of this input's program.
    pub(crate) fn apply_changes(&mut self, indexed: &Indexed, changes: &[Change]) {
        let mut edited = indexed.clone();
        apply_in_place(indexed, &mut edited, &mut self.chip, changes);
        copy_differences(indexed, &edited, &self.chip, &mut self.program);
    }
}

/// Copies what flags and plans can change: demands, sizes, `whole`, ranges, variables, groups, dependencies and apart
/// pairs.
fn copy_differences(before: &Indexed, after: &Indexed, chip: &Chip, program: &mut Program) {
    let ids = before.index_by_name();
    let keep_variables = |names: &mut Vec<String>, kept: &mut dyn Iterator<Item = &VariableId>| {
        let kept: HashSet<&String> = kept.map(|&id| &after.variables[id]).collect();
        names.retain(|name| kept.contains(name));
    };
    for block in &mut program.blocks {
        let id = ids[block.name.as_str()];
        let (old, new) = (&before.blocks[id], &after.blocks[id]);
        for (demand, part) in
            [&mut block.demand].into_iter().chain(&mut block.further_parts).zip(list_parts(before, id))
        {
            copy_demand(&before.blocks[part].demand, &after.blocks[part].demand, chip, demand);
        }
        block.entries = new.entries.as_ref().map(|entries| entries.count).or(block.entries);
        block.whole &= new.entries.as_ref().is_none_or(|entries| entries.whole);
        if (old.earliest, old.latest) != (new.earliest, new.latest) {
            (block.pin, block.earliest, block.latest) = (None, (new.earliest > 0).then_some(new.earliest), new.latest);
        }
        if (&old.reads, &old.writes) != (&new.reads, &new.writes) {
            let Block { reads, writes, branches, .. } = block;
            for (reads, writes) in
                branches.iter_mut().map(|it| (&mut it.reads, &mut it.writes)).chain([(reads, writes)])
            {
                keep_variables(reads, &mut new.reads.iter());
                keep_variables(writes, &mut new.writes.iter());
            }
        }
    }
    let get_name = |id: BlockId| after.blocks[id].name.clone();
    for (old, new) in before.groups.iter().zip(&after.groups) {
        let group = &mut program.same_stage[old.source_index];
        copy_demand(&old.demand, &new.demand, chip, &mut group.demand);
        group.array.iter_mut().zip(&new.array).for_each(|(array, new)| array.cells = new.cells);
        if old.members != new.members {
            group.blocks = new.members.iter().copied().map(get_name).collect();
        }
    }
    program.dependencies.retain_mut(|lag| {
        let rule = (before.get_last_part(ids[lag.from.as_str()]), ids[lag.to.as_str()], lag.lag);
        // A lag between an ignored pair stays, with its `meta`.
        if is_between(&rule, &after.ignored)
            || (is_between(&rule, &after.ignored_data) && lag.kind.is_none_or(DependencyKind::is_data))
        {
            return true;
        }
        let [was_listed, is_listed] = [before, after].map(|program| program.lags.binary_search(&rule).is_ok());
        let had_variables = !lag.variables.is_empty();
        if let Some(causes) = after.lag_causes.get(&rule) {
            keep_variables(&mut lag.variables, &mut causes.iter().flat_map(|cause| &cause.1));
        }
        !was_listed || (is_listed && had_variables != lag.variables.is_empty())
    });
    for (data_only, old, new) in
        [(false, &before.ignored, &after.ignored), (true, &before.ignored_data, &after.ignored_data)]
    {
        let pairs = new.iter().filter(|pair| old.binary_search(pair).is_err()).map(|&(a, b)| [a, b]);
        let tables = pairs.filter(|pair| pair.iter().all(|&id| after.blocks[id].parts_before == 0));
        program.ignore.extend(tables.map(|pair| Ignore {
            between: pair.map(get_name),
            data_only,
            ..Ignore::default()
        }));
    }
    if after.apart.len() < before.apart.len() {
        program.apart = after.apart.iter().map(|pair| pair.to_named(after)).collect();
    }
}

fn copy_demand(before: &[u32], after: &[u32], chip: &Chip, demand: &mut Demand) {
    for (resource, _, &amount) in izip!(0.., before, after).filter(|(_, old, new)| old != new) {
        let name = demand.keys().find(|name| chip.find_resource(name) == Some(resource));
        demand.insert(name.map_or(chip.resource_name(resource), String::as_str).into(), amount);
    }
}
