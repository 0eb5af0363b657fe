//! The blocks and groups of a problem.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use oxc_index::{IndexVec, index_vec};
use serde::{Serialize, Serializer};

use crate::model::{BlockId, DependencyKind, IndexedBlock, Problem, VariableId, format_stage_range};

/// Serialises as `blocks`, in flow order, `groups` and `meanings`. It borrows their names as it goes: there can be millions.
#[derive(Clone, Debug)]
pub(super) struct Outline(pub Arc<Problem>);

#[derive(Serialize)]
struct Lists<'a> {
    blocks: Vec<BlockView<'a>>,
    groups: Vec<GroupView<'a>>,
    meanings: &'a BTreeMap<String, String>,
}

#[derive(Serialize)]
struct BlockView<'a> {
    name: &'a str,
    pipeline: &'a str,
    /// With all its entries in one stage.
    demand: Vec<u64>,
    entries: Option<u64>,
    divisible: bool,
    reads: Vec<&'a str>,
    writes: Vec<&'a str>,
    source: Option<String>,
    /// Its pin or range, as text.
    pin: Option<String>,
    /// The indices of its same-stage groups.
    groups: Vec<usize>,
    part: Option<FixedPart<'a>>,
}

/// A block's position in a table with a fixed split.
#[derive(Serialize)]
struct FixedPart<'a> {
    table: &'a str,
    /// Counted from 1.
    number: usize,
    of: usize,
}

#[derive(Serialize)]
struct GroupView<'a> {
    name: &'a str,
    demand: &'a [u32],
}

impl Serialize for Outline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let program = &self.0.program;
        let mut memberships = index_vec![Vec::new(); program.blocks.len()];
        for (index, group) in program.groups.iter().enumerate() {
            group.members.iter().for_each(|&member| memberships[member].push(index));
        }
        // A build has no reads and writes of its own, but its dependencies name them.
        let (mut reads, mut writes): (IndexVec<BlockId, BTreeSet<_>>, IndexVec<BlockId, BTreeSet<_>>) =
            program.blocks.iter().map(|it| (it.reads.iter().collect(), it.writes.iter().collect())).unzip();
        for (&(from, to, _), (kind, variables)) in
            program.lag_causes.iter().flat_map(|(lag, all)| all.iter().map(move |it| (lag, it)))
        {
            let (writers, reader) = match kind {
                DependencyKind::WriteRead => (vec![from], Some(to)),
                DependencyKind::WriteWrite => (vec![from, to], None),
                DependencyKind::ReadWrite => (vec![to], Some(from)),
                _ => continue,
            };
            writers.into_iter().for_each(|id| writes[id].extend(variables));
            reader.into_iter().for_each(|id| reads[id].extend(variables));
        }
        for (&id, fields) in program.apart.iter().flat_map(|pair| pair.between.iter().zip(&pair.fields)) {
            writes[id].extend(fields);
        }
        let names =
            |ids: &BTreeSet<&VariableId>| ids.iter().map(|&&variable| program.variables[variable].as_str()).collect();
        let describe = |(id, groups): (BlockId, Vec<usize>)| {
            let block = &program.blocks[id];
            let (number, of) = (block.parts_before + 1, block.parts_before + 1 + block.parts_after);
            BlockView {
                name: &block.name,
                pipeline: &program.pipelines[block.pipeline],
                demand: compute_part_demand(block, block.entry_count()),
                entries: block.entries.as_ref().map(|entries| entries.count),
                divisible: block.is_divisible(),
                reads: names(&reads[id]),
                writes: names(&writes[id]),
                source: block.source.as_ref().map(ToString::to_string),
                pin: block.is_pinned().then(|| format_stage_range(block.earliest, block.latest)),
                groups,
                part: (of > 1).then(|| FixedPart { table: &program.blocks[id - block.parts_before].name, number, of }),
            }
        };
        let groups =
            program.groups.iter().map(|group| GroupView { name: &group.name, demand: &group.demand }).collect();
        let blocks = memberships.into_iter_enumerated().map(describe).collect();
        Lists { blocks, groups, meanings: self.0.meanings() }.serialize(serializer)
    }
}

/// Returns the demand of `entries` entries of `block`, by resource.
pub(super) fn compute_part_demand(block: &IndexedBlock, entries: u64) -> Vec<u64> {
    (0..block.demand.len()).map(|resource| block.get_demand(resource, entries)).collect()
}
