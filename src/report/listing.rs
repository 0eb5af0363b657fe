//! As many of a problem's dependencies as a page can hold. A large program has millions.

use std::collections::BinaryHeap;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};
use serde::Serialize;

use crate::model::{BlockId, Dependencies, Dependency, Dependents, Indexed, Order, Placement};

const MAX_ESSENTIAL_PAIRS: usize = 100_000;
/// The maximum number of pairs to list beyond the essential ones.
const MAX_EXTRA_PAIRS: usize = 30_000;
/// One dependency can name thousands of variables.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct DependencyListing {
    listed: Coverage,
    dependencies: Vec<Dependency>,
}

/// Which pairs of blocks have their dependencies listed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Coverage {
    All,
    /// The essential pairs, and every pair that shares a variable.
    Data,
    /// Those that no chain of others implies.
    Essential,
    /// For each block, the few essential ones whose other block is in the nearest stage, in either direction.
    Tightest,
    #[default]
    None,
}

type Pair = (BlockId, BlockId);
type Successors = IndexVec<BlockId, Vec<BlockId>>;

impl DependencyListing {
    pub fn new(dependencies: &Dependencies, order: &Order, placement: Option<&Placement>) -> Self {
        let program = dependencies.program;
        let successors = |pairs: &mut dyn Iterator<Item = Pair>| {
            let mut successors: Successors = index_vec![Vec::new(); program.blocks.len()];
            pairs.for_each(|(from, to)| successors[from].push(to));
            successors
        };
        let is_small = order.list_block_arcs().nth(MAX_ESSENTIAL_PAIRS).is_none();
        let essential = is_small.then(|| successors(&mut order.list_block_arcs()));
        let complete = essential.and_then(|essential| {
            let levels = [Coverage::All, Coverage::Data, Coverage::Essential].into_iter();
            levels
                .filter(|listed| listed.is_within_limit(dependencies))
                .find_map(|listed| listed.build_listing(dependencies, &essential))
        });
        let tightest = || {
            Coverage::Tightest
                .build_listing(dependencies, &successors(&mut find_tightest_pairs(program, order, placement)))
        };
        complete.or_else(tightest).unwrap_or_default()
    }
}

impl Coverage {
    /// The dependents to list besides the essential ones.
    fn list_extra_dependents(self, found: &Dependents) -> Vec<BlockId> {
        match self {
            Self::All => found.all.ones().map(BlockId::new).collect(),
            Self::Data => found.strict.union(&found.read_write).map(BlockId::new).collect(),
            Self::Essential | Self::Tightest | Self::None => Vec::new(),
        }
    }

    fn is_within_limit(self, dependencies: &Dependencies) -> bool {
        let (mut found, mut pairs) = (Dependents::default(), 0);
        dependencies.program.blocks.indices().all(|from| {
            dependencies.find_dependents(from, &mut found);
            pairs += self.list_extra_dependents(&found).len();
            pairs <= MAX_EXTRA_PAIRS
        })
    }

    /// `None` if the list would be too large.
    fn build_listing(self, dependencies: &Dependencies, essential: &Successors) -> Option<DependencyListing> {
        let (mut found, mut list, mut remaining_bytes) = (Dependents::default(), Vec::new(), MAX_BYTES);
        for (from, later) in essential.iter_enumerated() {
            dependencies.find_dependents(from, &mut found);
            let later = later.iter().copied().chain(self.list_extra_dependents(&found)).sorted_unstable().dedup();
            for dependency in later.flat_map(|to| dependencies.list_between(from, to, &found)) {
                // The blocks have their source lines already.
                let dependency = Dependency { from_source: None, to_source: None, ..dependency };
                remaining_bytes = remaining_bytes.checked_sub(dependency.estimate_bytes())?;
                list.push(dependency);
            }
        }
        Some(DependencyListing { listed: self, dependencies: list })
    }
}

/// For each block, the essential pairs into it and out of it that `placement` has closest together.
fn find_tightest_pairs(program: &Indexed, order: &Order, placement: Option<&Placement>) -> impl Iterator<Item = Pair> {
    let limit_per_direction = (MAX_ESSENTIAL_PAIRS / 2 / program.blocks.len().max(1)).max(1);
    let ends = |name: &str| placement?.stage_of(name).zip(placement?.last_stage_of(name));
    let ends: IndexVec<BlockId, (u32, u32)> =
        program.blocks.iter().map(|block| ends(&block.name).unwrap_or_default()).collect();
    let mut kept: IndexVec<BlockId, [BinaryHeap<(u32, Pair)>; 2]> = index_vec![Default::default(); ends.len()];
    for (from, to) in order.list_block_arcs() {
        let candidate = (ends[to].0.saturating_sub(ends[from].1), (from, to));
        for (side, block) in [from, to].into_iter().enumerate() {
            let heap = &mut kept[block][side];
            if heap.len() < limit_per_direction {
                heap.push(candidate);
            } else if let Some(mut loosest) = heap.peek_mut().filter(|loosest| candidate < **loosest) {
                *loosest = candidate;
            }
        }
    }
    kept.into_iter().flatten().flatten().map(|(_, pair)| pair)
}
