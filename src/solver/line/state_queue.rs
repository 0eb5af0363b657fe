//! The states of a search in one direction: all that were reached, and those not yet expanded.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

use super::TaskSet;

/// The tasks in the first `level` stages.
#[derive(Clone, Copy)]
pub(super) struct LineState {
    pub index: u32,
    pub placed: TaskSet,
    pub level: usize,
}

#[derive(Default)]
pub(super) struct StateQueue {
    /// For each set of placed tasks, its lowest level and the index of its parent there. The key is not a `TaskSet`,
    /// whose alignment would pad each entry.
    reached: IndexMap<[u64; 2], (u32, u32), FxBuildHasher>,
    /// For each level, the bits of the score and the index of each open state.
    open: Vec<BinaryHeap<Reverse<(u32, u32)>>>,
    next_level: usize,
    pub open_count: usize,
}

fn to_key(placed: TaskSet) -> [u64; 2] {
    [placed as u64, (placed >> u64::BITS) as u64]
}

impl StateQueue {
    pub fn len(&self) -> usize {
        self.reached.len()
    }

    /// Whether `placed` was reached within `level` stages.
    #[inline]
    pub fn contains(&self, placed: TaskSet, level: usize) -> bool {
        self.reached.get(&to_key(placed)).is_some_and(|&(known, _)| known as usize <= level)
    }

    /// Opens a state, unless `placed` was reached within `level` stages. `score` must not be negative.
    pub fn push(&mut self, placed: TaskSet, level: usize, parent: u32, score: f32) {
        let index = match self.reached.entry(to_key(placed)) {
            Entry::Occupied(entry) if entry.get().0 as usize <= level => return,
            entry => entry.insert_entry((level as u32, parent)).index(),
        };
        self.open.resize_with(self.open.len().max(level + 1), BinaryHeap::new);
        self.open[level].push(Reverse((score.to_bits(), index as u32)));
        self.open_count += 1;
    }

    /// Removes the open state with the lowest score from the next level in cyclic order.
    pub fn pop(&mut self) -> Option<LineState> {
        while self.open_count > 0 {
            let level = self.next_level % self.open.len();
            self.next_level = level + 1;
            if let Some(Reverse((_, index))) = self.open[level].pop() {
                self.open_count -= 1;
                // A state that was reached again at a lower level has a newer entry.
                if self.reached[index as usize].0 as usize == level {
                    return Some(LineState { index, placed: self.get_placed(index), level });
                }
            }
        }
        None
    }

    /// The placed tasks of state `index` and of each ancestor, ending with the root, which has index 0.
    pub fn iter_ancestors(&self, index: u32) -> impl Iterator<Item = TaskSet> {
        let indices = std::iter::successors(Some(index), |&index| (index > 0).then(|| self.reached[index as usize].1));
        indices.map(|index| self.get_placed(index))
    }

    fn get_placed(&self, index: u32) -> TaskSet {
        let (&[low, high], _) = self.reached.get_index(index as usize).expect("no state is removed");
        TaskSet::from(low) | TaskSet::from(high) << u64::BITS
    }
}
