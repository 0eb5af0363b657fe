//! Describes the differences that cause a change of the optimum.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::block_mapping::map_blocks;
use crate::analysis::{
    Change, Pin, format_amounts, format_entries, format_names, format_source, get_sized_entries, list_undivided_needs,
    name_amounts,
};
use crate::model::{
    Apart, BlockId, Dependency, Dependents, EntryCost, Indexed, IndexedGroup, Nest, Problem, format_count,
};

/// A difference that makes the longer version harder to place than the shorter. `otherwise` is the shorter version's
/// value.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "difference", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Difference {
    /// A dependency that the shorter version lacks, or has with a smaller lag.
    Dependency(Dependency),
    /// A greater demand. `otherwise` is `None` if the shorter version lacks the block.
    Demand { block: String, demand: String, otherwise: Option<String> },
    /// More entries.
    Size { table: String, entries: u64, otherwise: u64 },
    /// Entries that take more memory.
    Memory { table: String, memory: String, otherwise: String },
    /// A table that must not be divided.
    Whole { table: String },
    /// A narrower pin.
    Pin(Pin),
    /// A same-stage group.
    Group { name: String },
    /// A greater demand of a group.
    GroupDemand { name: String, demand: String, otherwise: String },
    /// A group whose demand lies with `blocks`, where the shorter version has it with others.
    GroupMoved { name: String, demand: String, blocks: Vec<String>, otherwise: Vec<String> },
    /// Two blocks that must be in different stages.
    Apart(Apart),
    /// A nest, with the blocks or the outsiders that the shorter version's lacks.
    Nest(Nest),
}

/// Describes the differences that `changes`, a subset of the result of `list_reverts`, undo.
pub(super) fn describe_causes(changes: &[Change], longer: &Problem, shorter: &Problem) -> Vec<Difference> {
    let (program, dependencies, mapping) =
        (&longer.program, longer.dependencies(), map_blocks(&longer.program, &shorter.program));
    let (blocks, groups, name) = (&program.blocks, &program.groups, |id: BlockId| program.blocks[id].name.clone());
    let format_demand = |demand: &[u32]| format_amounts(name_amounts(longer, demand.iter().copied()));
    let format_rows = |memory: &[EntryCost<usize>]| {
        let format_row = |cost: &EntryCost<usize>| {
            let (resource, entries) =
                (longer.chip.resource_name(cost.resource), format_count(cost.entries, "entry", "entries"));
            (format!("{resource} for {entries}"), cost.amount)
        };
        format_amounts(memory.iter().sorted_by_key(|cost| cost.resource).map(format_row))
    };
    let (mut found, mut found_for) = (Dependents::default(), None);
    let get_nest_member = |change: &Change| {
        if let Change::RemoveFromNest { nest: index, block: id } = *change { Some((index, id)) } else { None }
    };
    let mut new_in_nests = changes.iter().filter_map(get_nest_member).into_group_map();
    let describe_change = |change: &Change| {
        Some(match *change {
            Change::IgnoreFlowDependency { between: [from, to], .. } => {
                if found_for.replace(from) != Some(from) {
                    dependencies.find_dependents(from, &mut found);
                }
                Difference::Dependency(dependencies.list_implied(from, to, &found).next()?)
            }
            Change::ShortenLag { between: index, .. } => {
                Difference::Dependency(dependencies.get_explicit(&program.lags[index]))
            }
            Change::EmptyTable { table: id } => {
                let (entries, needs) =
                    (get_sized_entries(&blocks[id]), name_amounts(longer, list_undivided_needs(&blocks[id])));
                let demand = format_entries(entries.map(|entries| entries.count), format_amounts(needs));
                Difference::Demand { block: name(id), demand, otherwise: None }
            }
            Change::ShrinkBlock { block: id, demand: ref otherwise } => Difference::Demand {
                block: name(id),
                demand: format_demand(&blocks[id].demand),
                otherwise: Some(format_demand(otherwise)),
            },
            Change::ShrinkTable { table: id, to: otherwise, .. } => {
                Difference::Size { table: name(id), entries: blocks[id].entry_count(), otherwise }
            }
            Change::SetMemory { table: id, .. } => {
                let counterpart = get_sized_entries(&shorter.program.blocks[mapping[id]?]);
                let otherwise = format_rows(counterpart.map_or(&[], |entries| &entries.memory));
                let memory = format_rows(&get_sized_entries(&blocks[id])?.memory);
                Difference::Memory { table: name(id), memory, otherwise }
            }
            Change::DivideTable { table: id } => Difference::Whole { table: name(id) },
            Change::BreakGroup { group: index, .. } => Difference::Group { name: groups[index].name.clone() },
            Change::ShrinkGroup { group: index, demand: ref otherwise } => {
                let (group, others) = (&groups[index], &shorter.program);
                let get_names = |group: &IndexedGroup, program: &Indexed| {
                    group.members.iter().map(|&id| program.blocks[id].name.clone()).collect()
                };
                let is_moved = |other: &&IndexedGroup| {
                    let is_shared =
                        |&id: &BlockId| mapping[id].is_some_and(|counterpart| other.members.contains(&counterpart));
                    other.name == group.name && !group.members.iter().any(is_shared)
                };
                let (name, own_demand) = (group.name.clone(), format_demand(&group.demand));
                match others.groups.iter().find(is_moved).filter(|_| otherwise.iter().all(|&amount| amount == 0)) {
                    Some(other) => {
                        let (blocks, otherwise) = (get_names(group, program), get_names(other, others));
                        Difference::GroupMoved { name, demand: own_demand, blocks, otherwise }
                    }
                    None => Difference::GroupDemand { name, demand: own_demand, otherwise: format_demand(otherwise) },
                }
            }
            Change::DropApart { between } => {
                Difference::Apart(program.apart.iter().find(|pair| pair.between == between)?.to_named(program))
            }
            Change::RemoveFromNest { nest: index, .. } => {
                let new = new_in_nests.remove(&index)?;
                let mut nest = program.nests[index].clone();
                for list in [&mut nest.blocks, &mut nest.outsiders] {
                    if list.iter().any(|id| new.contains(id)) {
                        list.retain(|id| new.contains(id));
                    }
                }
                Difference::Nest(nest.to_named(program))
            }
            _ => Difference::Pin(Pin::from_change(change, longer)?),
        })
    };
    changes.iter().filter_map(describe_change).collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dependency(link) => write!(f, "dependency {link}{}", format_source(link.to_source.as_ref())),
            Self::Demand { block, demand, otherwise: None } => write!(f, "block {block}, which needs {demand}"),
            Self::Demand { block, demand, otherwise: Some(otherwise) } => {
                write!(f, "block {block} needs {demand} instead of {otherwise}")
            }
            Self::Size { table, entries, otherwise } => {
                write!(f, "table {table} has {entries} entries instead of {otherwise}")
            }
            Self::Memory { table, memory, otherwise } => {
                write!(f, "table {table} takes {memory} instead of {otherwise}")
            }
            Self::Whole { table } => write!(f, "table {table} must not be divided"),
            Self::Pin(pin) => pin.fmt(f),
            Self::GroupMoved { name, demand, blocks, otherwise } => {
                let (blocks, otherwise) = (format_names(blocks), format_names(otherwise));
                write!(
                    f,
                    "the demand of {name} moved: it needs {demand} in the stage of {blocks} instead of {otherwise}"
                )
            }
            Self::Apart(pair) => pair.fmt(f),
            Self::Nest(nest) => nest.fmt(f),
            Self::Group { name } => write!(f, "the blocks of {name} share a stage"),
            Self::GroupDemand { name, demand, otherwise } => write!(f, "{name} needs {demand} instead of {otherwise}"),
        }
    }
}
