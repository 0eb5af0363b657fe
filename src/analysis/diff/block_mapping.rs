//! Maps the blocks of one version of a program to those of another.

use std::collections::HashMap;

use itertools::Itertools;
use oxc_index::IndexVec;

use crate::model::{BlockId, Construct, Indexed};

/// For each block of one version, the same block in the other.
pub(super) type BlockMapping = IndexVec<BlockId, Option<BlockId>>;

/// Matches blocks by name. Compiler-generated names change with every line added above them, so the generated tables of
/// one file are matched by source order.
pub(super) fn map_blocks(program: &Indexed, other: &Indexed) -> BlockMapping {
    let other_ids = other.index_by_name();
    let mut mapping: BlockMapping =
        program.blocks.iter().map(|block| other_ids.get(block.name.as_str()).copied()).collect();
    let others = group_generated_tables(other);
    for (kind, own) in group_generated_tables(program) {
        let Some(others) = others.get(&kind) else { continue };
        let (from_start, from_end) = (own.iter().zip(others), own.iter().rev().zip(others.iter().rev()));
        // If the counts differ, match the prefix and the suffix in which all line numbers shifted by the same amount.
        let mut runs = [take_uniform_shift(from_start.clone().collect()), take_uniform_shift(from_end.collect())];
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let pairs = if own.len() == others.len() { from_start.collect() } else { runs.concat() };
        own.iter().for_each(|&(_, id)| mapping[id] = None);
        for (&(_, id), &(_, counterpart)) in pairs.into_iter().unique_by(|pair| pair.0).unique_by(|pair| pair.1) {
            mapping[id] = Some(counterpart);
        }
    }
    mapping
}

/// A table with its source line.
type GeneratedTable = (u32, BlockId);

/// Groups the generated tables by pipeline, file and whether they are conditions, in source order.
fn group_generated_tables(program: &Indexed) -> HashMap<(&str, &str, bool), Vec<GeneratedTable>> {
    let generated = program.blocks.iter_enumerated().filter_map(|(id, block)| {
        let construct = block.compiled.as_ref().map(|it| it.from).filter(|&from| from != Construct::Table)?;
        let (source, pipeline) = (block.source.as_ref()?, program.pipelines[block.pipeline].as_str());
        // Two builds need not have been made in the same directory.
        let file = source.file.rsplit(['/', '\\']).next()?;
        Some(((pipeline, file, construct == Construct::Condition), (source.line, id)))
    });
    generated.sorted_by_key(|&(_, (line, id))| (line, &program.blocks[id].name)).into_group_map()
}

/// Returns the longest prefix of `pairs` in which the line numbers differ by the same amount.
fn take_uniform_shift<'a>(
    pairs: Vec<(&'a GeneratedTable, &'a GeneratedTable)>,
) -> Vec<(&'a GeneratedTable, &'a GeneratedTable)> {
    let get_shift = |(own, others): &(&GeneratedTable, &GeneratedTable)| own.0.wrapping_sub(others.0);
    pairs.chunk_by(|a, b| get_shift(a) == get_shift(b)).next().unwrap_or_default().into()
}
