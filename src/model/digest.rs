//! Hashes the rules of a problem, to tie an outcome or a certificate to the problem that it was made for.

use std::hash::{Hash, Hasher};

use itertools::Itertools;
use rustc_hash::FxHasher;
use serde::Serialize;

use super::{BlockId, Chip, Control, Indexed, VariableId};

trait RecordHasher {
    fn add_record(&mut self, record: impl Hash + Serialize);
}

impl RecordHasher for FxHasher {
    fn add_record(&mut self, record: impl Hash + Serialize) {
        record.hash(self);
    }
}

/// Unlike `Hash`, JSON is the same on every platform and in every release.
impl RecordHasher for crc32fast::Hasher {
    fn add_record(&mut self, record: impl Hash + Serialize) {
        self.update(to_json(record).as_bytes());
    }
}

fn to_json(record: impl Serialize) -> String {
    serde_json::to_string(&record).expect("plain data can be written as JSON")
}

/// Returns the hash that certificates store, for the first `resource_count` resources of `chip`.
pub(crate) fn compute_fingerprint(program: &Indexed, chip: &Chip, control: Control, resource_count: usize) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    add_stored_records(&mut hasher, program, chip, control, resource_count);
    hasher.finalize()
}

/// Returns the in-memory hash: that of the fingerprint's records, and of the details that its stored format omits.
/// A certificate is checked against those details, but an outcome is trusted.
pub(crate) fn compute_digest(program: &Indexed, chip: &Chip, control: Control) -> u64 {
    let mut hasher = FxHasher::default();
    add_stored_records(&mut hasher, program, chip, control, chip.resources.len());
    for block in &program.blocks {
        (&block.demand, &block.steps, block.entries.as_ref().map(|it| &it.memory), &block.branches).hash(&mut hasher);
    }
    program.groups.iter().for_each(|group| (&group.members, group.is_operation).hash(&mut hasher));
    chip.resources.keys().for_each(|name| name.hash(&mut hasher));
    (program.lags.len(), program.ignored.len(), program.obstacles.is_empty()).hash(&mut hasher);
    hasher.finish()
}

/// Stored certificates depend on these records and on their order.
fn add_stored_records(
    hasher: &mut impl RecordHasher,
    program: &Indexed,
    chip: &Chip,
    control: Control,
    resource_count: usize,
) {
    let get_ids = |blocks: &[BlockId]| blocks.iter().map(|id| id.raw()).collect_vec();
    let get_names = |variables: &[VariableId]| variables.iter().map(|&id| &program.variables[id]).collect_vec();
    for block in &program.blocks {
        let demands = (0..resource_count).map(|resource| block.get_demand(resource, block.entry_count())).collect_vec();
        let size = (demands, block.entry_count(), block.is_divisible());
        let flow = (get_ids(&block.next), block.may_end, block.exits, block.pipeline);
        let (reads, writes) = (get_names(&block.reads), get_names(&block.writes));
        hasher.add_record((&block.name, size, reads, writes, flow, block.earliest, block.latest));
    }
    program.lags.iter().for_each(|&(from, to, lag)| hasher.add_record((from.raw(), to.raw(), lag)));
    program.ignored.iter().for_each(|&(a, b)| hasher.add_record((a.raw(), b.raw())));
    program.ignored_data.iter().for_each(|&(a, b)| hasher.add_record(("data", a.raw(), b.raw())));
    let groups = program.groups.iter().map(|group| (get_ids(&group.members), &group.demand[..resource_count]));
    groups.sorted_by_cached_key(|group| to_json(group)).for_each(|group| hasher.add_record(group));
    program.apart.iter().for_each(|pair| hasher.add_record(pair.between.map(BlockId::raw)));
    for nest in &program.nests {
        hasher.add_record((nest.branch.raw(), get_ids(&nest.blocks), get_ids(&nest.outsiders)));
    }
    program.nests.iter().positions(|nest| nest.disjoint).for_each(|index| hasher.add_record(("disjoint", index)));
    program.blocks.iter().positions(|block| block.explicit_dependencies).for_each(|index| hasher.add_record(index));
    let limits = chip.resources.values().map(|it| (it.per_stage, it.per_fold, it.max_even_stages, it.shared));
    hasher.add_record((limits.take(resource_count).collect_vec(), chip.fold_offset(), control));
}
