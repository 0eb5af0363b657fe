//! Summarizes a large core.

use itertools::Itertools;

use super::{Core, CoreBlock};
use crate::analysis::tuning::{MAX_BLOCKS_WITHOUT_SUMMARY, MAX_SUMMARY_RANGES};
use crate::model::{format_count, format_stage_range};

impl Core {
    /// Returns a line for each resource and range of stages, with the blocks confined to the range and their total
    /// demand. Returns no lines for a small core.
    pub(crate) fn summarize(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (resource, limits) in self.limits.iter().filter(|_| self.blocks.len() > MAX_BLOCKS_WITHOUT_SUMMARY) {
            let users = self.blocks.iter().filter(|block| block.demand.contains_key(resource)).collect_vec();
            for cluster in split_by_stage_range(&users) {
                let need: u64 = cluster.iter().map(|block| block.demand[resource]).sum();
                let first = cluster[0].earliest;
                let last = cluster.iter().copied().map(get_last_stage).max().filter(|&end| end < u32::MAX);
                let (blocks, stages) =
                    (format_count(cluster.len() as u64, "block needs", "blocks need"), format_stage_range(first, last));
                let capacity = last.zip(limits.per_stage).filter(|_| !limits.shared);
                let capacity = capacity
                    .map(|(last, per_stage)| u64::from((last + 1).saturating_sub(first)) * u64::from(per_stage));
                // Spare capacity would suggest that the blocks fit, although their order or their packing forbids it.
                let capacity = capacity
                    .filter(|&capacity| capacity < need)
                    .map(|capacity| format!(", with room for at most {capacity}"))
                    .unwrap_or_default();
                lines.push(format!("{resource}: {blocks} {need} in {stages}{capacity}"));
            }
        }
        lines
    }
}

fn get_last_stage(block: &CoreBlock) -> u32 {
    block.latest.unwrap_or(u32::MAX)
}

/// Splits `blocks`, which are sorted by earliest stage, into clusters whose windows have a common stage. Adjacent
/// clusters are merged to stay within [`MAX_SUMMARY_RANGES`].
fn split_by_stage_range<'a>(blocks: &'a [&'a CoreBlock]) -> Vec<&'a [&'a CoreBlock]> {
    let (mut boundaries, mut common_end) = (Vec::new(), 0);
    for (index, block) in blocks.iter().enumerate() {
        if index == 0 || block.earliest > common_end {
            boundaries.push(index);
            common_end = u32::MAX;
        }
        common_end = common_end.min(get_last_stage(block));
    }
    let boundaries =
        boundaries.iter().copied().step_by(boundaries.len().div_ceil(MAX_SUMMARY_RANGES).max(1)).chain([blocks.len()]);
    boundaries.tuple_windows().map(|(start, end)| &blocks[start..end]).collect()
}
