//! Finds, without the solver, a chain that is still too long after some edits and that few other edits would cut.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{ChainLink, EditId};

pub(super) struct LongChains {
    /// A chain that pushes a point to this stage is too long.
    stages: u32,
    /// For each point, the outgoing links that lie on a chain that is too long before any edit.
    links: Vec<Vec<ChainLink>>,
    /// For each point, the length of the longest chain from it before any edit, capped at `stages`.
    tails: Vec<u32>,
}

/// A chain, stored as its last link and the index of the label of its prefix.
#[derive(Clone, Copy)]
struct PathLabel<'a> {
    point: u32,
    stage: u32,
    last: Option<(&'a ChainLink, usize)>,
}

impl LongChains {
    /// `all` must be sorted by `from` and `to`.
    pub fn new(all: &[ChainLink], stages: u32) -> Self {
        let point_count = all.iter().map(|link| link.from.max(link.to) as usize + 1).max().unwrap_or(0);
        let heads = compute_longest_paths(point_count, stages, all.iter().map(|link| (link.from, link.to, link.lag)));
        let tails =
            compute_longest_paths(point_count, stages, all.iter().rev().map(|link| (link.to, link.from, link.lag)));
        let mut links = vec![Vec::new(); point_count];
        for link in all.iter().filter(|link| heads[link.from as usize] + link.lag + tails[link.to as usize] >= stages) {
            links[link.from as usize].push(link.clone());
        }
        Self { stages, links, tails }
    }

    /// Returns the edits that would cut a chain that is too long after `applied`, if there is one. Dijkstra's algorithm
    /// finds the cheapest such chain, where a link costs its number of `useful` edits.
    pub fn find_core(&self, applied: &FixedBitSet, useful: &FixedBitSet) -> Option<Vec<EditId>> {
        let starts = self.tails.iter().positions(|&tail| tail >= self.stages);
        let mut labels = starts.map(|point| PathLabel { point: point as u32, stage: 0, last: None }).collect_vec();
        let mut queue: BinaryHeap<_> = (0..labels.len()).map(|label| (Reverse(0), 0, label)).collect();
        // For each point: the highest stage of a popped label, and the stage and cost of the last pushed label.
        let (mut visited, mut queued) = (vec![None; self.links.len()], vec![(0, usize::MAX); self.links.len()]);
        while let Some((Reverse(cost), _, index)) = queue.pop() {
            let PathLabel { point, stage, last } = labels[index];
            if stage >= self.stages {
                let chain = std::iter::successors(last, |&(_, rest)| labels[rest].last);
                return Some(chain.flat_map(|(link, _)| link.list_edits()).sorted_unstable().dedup().collect());
            }
            if visited[point as usize] >= Some(stage) {
                continue;
            }
            visited[point as usize] = Some(stage);
            for link in self.links[point as usize].iter().filter(|link| link.is_active(applied)) {
                let (to, stage) = (link.to as usize, stage + link.lag);
                let cost = cost + link.list_edits().filter(|&edit| useful.contains(edit)).count();
                let is_new = visited[to] < Some(stage) && (queued[to].0 < stage || cost < queued[to].1);
                if is_new && stage + self.tails[to] >= self.stages {
                    queued[to] = (stage, cost);
                    queue.push((Reverse(cost), stage, labels.len()));
                    labels.push(PathLabel { point: link.to, stage, last: Some((link, index)) });
                }
            }
        }
        None
    }
}

/// Returns the longest path to each point, capped at `max_length`. Only groups and explicit lags lead backwards, so few
/// sweeps suffice.
fn compute_longest_paths(
    point_count: usize,
    max_length: u32,
    links: impl Iterator<Item = (u32, u32, u32)> + Clone,
) -> Vec<u32> {
    let (mut lengths, mut has_grown) = (vec![0; point_count], true);
    while std::mem::take(&mut has_grown) {
        for (from, to, lag) in links.clone() {
            let length = max_length.min(lengths[from as usize] + lag);
            if length > lengths[to as usize] {
                (lengths[to as usize], has_grown) = (length, true);
            }
        }
    }
    lengths
}
