//! A validated program, with ids instead of names.

mod costs;
pub(crate) mod rewrite_effect;
mod rules;
mod separation;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use itertools::Itertools;
use oxc_index::{IndexVec, define_index_type};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::separation::{IndexedApart, IndexedNest};
pub(crate) use self::variables::VariableId;
use super::binding::Binder;
use super::flow_order::sort_in_flow_order;
use super::memory::{Entries, find_max_fitting};
use super::{
    Access, Array, Block, Build, BuildScope, Compiled, Demand, DependencyKind, EntryCost, Program, Source,
    SourceObstacle,
};
use crate::model::{Chip, Location, MAX_BLOCKS, MAX_PARTS, Result};
use rewrite_effect::LazyRewrites;
use variables::VariableInterner;

define_index_type! {
    /// Blocks are numbered in flow order: a block reaches only higher ids.
    pub(crate) struct BlockId = u32;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Indexed {
    pub blocks: IndexVec<BlockId, IndexedBlock>,
    pub variables: IndexVec<VariableId, String>,
    /// The names that `IndexedBlock::pipeline` indexes.
    pub pipelines: Vec<String>,
    pub lags: Vec<(BlockId, BlockId, u32)>,
    /// For the lags that say what causes them. Such a lag is listed once, however many causes it has.
    pub lag_causes: Arc<HashMap<(BlockId, BlockId, u32), Vec<Cause>>>,
    /// The lags with a match delay.
    match_lags: Arc<HashSet<(BlockId, BlockId, u32)>>,
    pub groups: Vec<IndexedGroup>,
    /// Sorted by their blocks. A pair is listed once for each cause.
    pub apart: Vec<Arc<IndexedApart>>,
    pub nests: Vec<IndexedNest>,
    /// The indices in `nests` of those with each branch.
    nests_by_branch: Arc<HashMap<BlockId, Vec<usize>>>,
    /// Sorted pairs, the lower id first.
    pub ignored: Vec<(BlockId, BlockId)>,
    /// As `ignored`, for the pairs between which only data dependencies are ignored.
    pub ignored_data: Vec<(BlockId, BlockId)>,
    pub obstacles: Vec<SourceObstacle>,
    pub meanings: Arc<BTreeMap<String, String>>,
    pub build: Option<Arc<Build>>,
    pub rewrites: LazyRewrites,
}

pub(crate) type Cause = (DependencyKind, Vec<VariableId>);

/// It has several members, or one and a demand.
#[derive(Clone, Debug)]
pub(crate) struct IndexedGroup {
    pub name: String,
    /// Sorted.
    pub members: Vec<BlockId>,
    /// By the chip's resource index.
    pub demand: Vec<u32>,
    pub array: Option<Array>,
    pub is_operation: bool,
    /// Its index in [`Program::same_stage`].
    pub source_index: usize,
}

/// Each list is sorted.
#[derive(Clone, Debug, Hash)]
pub(crate) struct IndexedBranch {
    pub reads: Vec<VariableId>,
    pub writes: Vec<VariableId>,
    pub next: Vec<BlockId>,
}

/// A block, or one part of a table with a fixed split. Parts follow each other in the flow and have consecutive ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct IndexedBlock {
    pub name: String,
    /// What each of its parts needs besides memory, by the chip's resource index.
    pub demand: Vec<u32>,
    pub entries: Option<Entries>,
    pub key_bits: Option<u64>,
    pub memory_accesses: Demand,
    /// On any branch. Sorted, as are `writes` and `next`.
    pub reads: Vec<VariableId>,
    pub action_reads: Vec<VariableId>,
    pub writes: Vec<VariableId>,
    pub next: Vec<BlockId>,
    /// None, if all of `reads` and `writes` bind all of `next`. If not, they hold all of them between them.
    pub branches: Vec<IndexedBranch>,
    pub is_step: bool,
    pub steps: Vec<BlockId>,
    pub explicit_dependencies: bool,
    pub may_end: bool,
    pub exits: bool,
    always_exits: bool,
    may_be_last: bool,
    pub pipeline: usize,
    pub earliest: u32,
    pub latest: Option<u32>,
    pub source: Option<Source>,
    pub accesses: Option<Arc<[Access]>>,
    pub compiled: Option<Arc<Compiled>>,
    pub parts_before: usize,
    pub parts_after: usize,
}

impl IndexedBlock {
    /// Whether a pin or a range restricts it.
    pub fn is_pinned(&self) -> bool {
        self.earliest > 0 || self.latest.is_some()
    }

    fn get_variable_lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<VariableId>> {
        let of_branches = self.branches.iter_mut().flat_map(|branch| [&mut branch.reads, &mut branch.writes]);
        [&mut self.reads, &mut self.action_reads, &mut self.writes].into_iter().chain(of_branches)
    }

    /// A block that is no table counts as having one entry.
    pub fn entry_count(&self) -> u64 {
        self.entries.as_ref().map_or(1, |entries| entries.count)
    }

    /// Whether a placement may give it several parts.
    pub fn is_divisible(&self) -> bool {
        self.entries.as_ref().is_some_and(|entries| !entries.whole)
    }

    /// Whether it is divisible, and a part could need less than the full table. If not, one part is never worse than
    /// several.
    pub fn gains_from_division(&self) -> bool {
        let grows = |entries: &Entries| entries.memory.iter().any(|cost| cost.of(entries.count) > cost.of(1));
        self.is_divisible() && self.entries.as_ref().is_some_and(grows)
    }

    /// Its memory in one resource.
    pub fn get_memory(&self, resource: usize) -> impl Iterator<Item = &EntryCost<usize>> {
        self.entries.iter().flat_map(|entries| &entries.memory).filter(move |cost| cost.resource == resource)
    }

    /// Returns the demand for `resource` of a part with `entries` entries.
    pub fn get_demand(&self, resource: usize, entries: u64) -> u64 {
        self.get_memory(resource).map(|cost| cost.of(entries)).fold(self.demand[resource].into(), u64::saturating_add)
    }

    /// Returns how many entries fit into `get_capacity(resource)`: at most `max_entries`, whatever the table's size.
    pub fn count_fitting_entries(&self, max_entries: u64, get_capacity: impl Fn(usize) -> u64) -> u64 {
        let fit = |entries| {
            (0..self.demand.len()).all(|resource| self.get_demand(resource, entries) <= get_capacity(resource))
        };
        if fit(max_entries) { max_entries } else { find_max_fitting(max_entries, fit) }
    }

    /// The maximum number of its entries that an empty stage holds.
    pub fn entries_per_stage(&self, chip: &Chip) -> u64 {
        self.count_fitting_entries(self.entry_count(), |resource| chip.resources[resource].per_stage.into())
    }

    /// The minimum number of its parts. One that fits no stage, however it is divided, has one.
    pub fn count_min_parts(&self, chip: &Chip) -> u64 {
        let per_stage = self.is_divisible().then(|| self.entries_per_stage(chip));
        per_stage.filter(|&entries| entries > 0).map_or(1, |entries| self.entry_count().div_ceil(entries))
    }
}

pub(crate) fn check_size(blocks: usize, at: &Location) -> Result<()> {
    if blocks > MAX_BLOCKS {
        return Err(at.too_large(format!("the program has more than the limit of {MAX_BLOCKS} blocks")));
    }
    Ok(())
}

impl Indexed {
    /// Validates a program. With a chip it binds demands and splits tables; without one it does neither.
    pub fn new(program: &Program, chip: Option<&Chip>) -> Result<Self> {
        let mut indexed = Self::index_program(program, chip, true)?;
        indexed.groups.retain(|group| group.members.len() > 1 || group.demand.iter().any(|&amount| amount > 0));
        Ok(indexed)
    }

    /// As [`Self::new`], for a program whose sizes may still change: it accepts any number of parts, and keeps every group.
    pub fn new_for_edits(program: &Program, chip: Option<&Chip>) -> Result<Self> {
        Self::index_program(program, chip, false)
    }

    fn index_program<'a>(program: &'a Program, chip: Option<&Chip>, limits_parts: bool) -> Result<Self> {
        let part_count = |block: &Block| 1 + chip.map_or(0, |_| block.further_parts.len());
        if let Some(last) = program.blocks.last() {
            check_size(program.blocks.iter().map(part_count).sum(), &last.origin.block)?;
        }
        let ordered = sort_in_flow_order(program)?;
        let mut names = PartIds { parts: FxHashMap::with_capacity_and_hasher(ordered.len(), FxBuildHasher), count: 0 };
        for block in &ordered {
            names.add(&block.name, part_count(block));
        }

        let (mut indexed, mut variables) = (Self::default(), VariableInterner::with_capacity(ordered.len()));
        indexed.blocks.reserve(ordered.len());
        let (mut pipelines, mut pipeline) = (IndexSet::<&str>::new(), 0);
        let (mut binder, mut min_part_count) = (chip.map(Binder::new), 0);
        for &block in &ordered {
            let mut branch = |reads: &'a [String], writes: &'a [String], next: &[String]| {
                let mut next: Vec<_> =
                    next.iter().map(|name| names.get_first_part(name, &block.origin.next)).try_collect()?;
                next.sort_unstable();
                next.dedup();
                Ok(IndexedBranch { reads: variables.add(reads), writes: variables.add(writes), next })
            };
            let trunk = branch(&block.reads, &block.writes, &block.next)?;
            let mut branches: Vec<_> =
                block.branches.iter().map(|own| branch(&own.reads, &own.writes, &own.next)).collect::<Result<_>>()?;
            if branches.iter().flat_map(|branch| &branch.next).any(|next| trunk.next.binary_search(next).is_err()) {
                return Err(block.origin.next.error(format!("a branch of {} leads outside its next", block.name)));
            }
            branches.extend((!branches.is_empty()).then(|| trunk.clone()));
            if pipelines.get_index(pipeline).is_none_or(|last| !block.is_in_pipeline(last)) {
                pipeline = pipelines.insert_full(block.pipeline.as_str()).0;
            }
            let unsplit = IndexedBlock {
                name: block.name.clone(),
                key_bits: block.key_bits,
                memory_accesses: block.accesses.clone(),
                action_reads: variables.add(&block.action_reads),
                reads: if branches.is_empty() { trunk.reads } else { variables.add(block.all_reads()) },
                writes: if branches.is_empty() { trunk.writes } else { variables.add(block.all_writes()) },
                next: trunk.next,
                branches,
                is_step: block.step_of.is_some(),
                explicit_dependencies: block.explicit_dependencies,
                may_end: block.may_end,
                exits: block.exits,
                always_exits: block.always_exits,
                may_be_last: block.may_be_last,
                pipeline,
                earliest: block.pin.max(block.earliest).unwrap_or(0),
                latest: block.pin.into_iter().chain(block.latest).min(),
                source: block.source.clone(),
                accesses: block.origin.accesses.clone(),
                compiled: block.compiled.clone().map(Arc::new),
                ..IndexedBlock::default()
            };
            let Some(binder) = &mut binder else {
                indexed.blocks.push(unsplit);
                continue;
            };
            let (demands, entries) = binder.bind_block(block)?;
            indexed.push_parts(IndexedBlock { entries, ..unsplit }, demands, &names, &block.origin.block)?;
            let parts =
                indexed.blocks.last().filter(|_| limits_parts).map_or(1, |table| table.count_min_parts(binder.chip));
            if parts > MAX_PARTS as u64 {
                let (name, entries) = (&block.name, block.entries.unwrap_or(1));
                return Err(block.origin.block.too_large(format!(
                    "table {name} needs {parts} parts for its {entries} entries, more than the limit of {MAX_PARTS} parts"
                )));
            }
            min_part_count += parts as usize + block.further_parts.len();
            check_size(min_part_count, &block.origin.block)?;
        }
        check_part_names(program)?;
        indexed.pipelines = pipelines.into_iter().map(String::from).collect();
        (indexed.obstacles, indexed.meanings) = (program.obstacles.clone(), Arc::new(program.meanings.clone()));
        indexed.build = program.build.clone().map(Arc::new);
        indexed.rewrites.source = program.rewrites.clone();
        indexed.add_steps(&ordered, &names)?;
        variables.add(program.dependencies.iter().flat_map(|lag| &lag.variables));
        variables.add(program.apart.iter().flat_map(|pair| pair.fields.iter().flatten()));
        let variables = variables.sort(indexed.blocks.iter_mut().flat_map(IndexedBlock::get_variable_lists_mut));
        indexed.variables = variables.list_names().map(String::from).collect();
        indexed.add_rules(program, &names, &variables)?;
        indexed.add_apart(&program.apart, &names, &variables)?;
        indexed.add_nests(&program.nests, &names)?;
        indexed.add_groups(program, &names, binder)?;
        Ok(indexed)
    }

    fn push_parts(&mut self, base: IndexedBlock, demands: Vec<Vec<u32>>, names: &PartIds, at: &Location) -> Result<()> {
        let count = demands.len();
        for (index, (mut part, demand)) in std::iter::repeat_n(base, count).zip(demands).enumerate() {
            (part.demand, part.parts_before, part.parts_after) = (demand, index, count - 1 - index);
            if part.parts_before > 0 {
                (part.name, part.earliest, part.latest) = (format!("{}#{}", part.name, index + 1), 0, None);
                if names.parts.contains_key(part.name.as_str()) {
                    return Err(at.error(format!("{} names both a block and a part of this one", part.name)));
                }
            }
            if part.parts_after > 0 {
                (part.next, part.may_end) = (vec![self.blocks.next_idx() + 1], false);
            }
            self.blocks.push(part);
        }
        Ok(())
    }

    /// A step follows its table, or another of its steps, so that the table reaches it.
    fn add_steps(&mut self, ordered: &[&Block], names: &PartIds) -> Result<()> {
        if ordered.iter().all(|block| block.step_of.is_none()) {
            return Ok(());
        }
        let mut successors = HashSet::new();
        for block in ordered {
            let (name, at) = (&block.name, &block.origin.block);
            if let Some(table) = &block.step_of {
                let (last_part, step) =
                    (BlockId::new(names.get_parts(table, at)?.end - 1), names.get_first_part(name, at)?);
                if !successors.contains(&(table, name)) {
                    return Err(at.error(format!("{name} is a step of {table}, so it must follow that or its steps")));
                }
                self.blocks[last_part].steps.push(step);
            }
            successors.extend(block.next.iter().map(|next| (block.step_of.as_ref().unwrap_or(name), next)));
        }
        Ok(())
    }

    /// The last part of a fixed split, or else the block itself.
    pub fn get_last_part(&self, first: BlockId) -> BlockId {
        first + self.blocks[first].parts_after
    }

    /// `None` if the program is no build.
    pub fn get_build_scope(&self) -> Option<BuildScope> {
        self.build.as_ref().map(|build| build.scope)
    }

    /// The blocks between which only explicit dependencies count.
    pub fn get_explicit_blocks(&self) -> FixedBitSet {
        self.blocks.iter().positions(|block| block.explicit_dependencies).collect()
    }

    pub fn index_by_name(&self) -> HashMap<&str, BlockId> {
        self.blocks.iter_enumerated().map(|(id, block)| (block.name.as_str(), id)).collect()
    }
}

/// The ids of each named block's parts.
struct PartIds<'a> {
    parts: FxHashMap<&'a str, Range<usize>>,
    count: usize,
}

impl<'a> PartIds<'a> {
    fn add(&mut self, name: &'a str, parts: usize) {
        self.parts.insert(name, self.count..self.count + parts);
        self.count += parts;
    }

    fn get_parts(&self, name: &str, at: &Location) -> Result<Range<usize>> {
        self.parts.get(name).cloned().ok_or_else(|| at.error(format!("unknown block {name:?}")))
    }

    fn get_first_part(&self, name: &str, at: &Location) -> Result<BlockId> {
        Ok(BlockId::new(self.get_parts(name, at)?.start))
    }
}

/// A placement file could not tell a block called `table=5` from a part of that table.
fn check_part_names(program: &Program) -> Result<()> {
    let tables: HashSet<&str> =
        program.blocks.iter().filter(|block| block.entries.is_some()).map(|block| block.name.as_str()).collect();
    for block in &program.blocks {
        if let Some((table, entries)) = block.name.rsplit_once('=')
            && tables.contains(table)
            && entries.parse::<u64>().is_ok()
        {
            return Err(block.origin.block.error(format!("{} names both a block and a part of {table}", block.name)));
        }
    }
    Ok(())
}
