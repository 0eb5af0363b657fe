//! The placed items, and the ready items, whose predecessors are all placed.

use fixedbitset::FixedBitSet;

use super::{BeamContext, ItemIndex};
use crate::solver::iter_set_bits;

const BITS: usize = usize::BITS as usize;

pub(super) struct Frontier {
    pub placed: FixedBitSet,
    /// For each item, the number of predecessors that exclude it from the current level.
    blocker_counts: Vec<u32>,
    pub ready: FixedBitSet,
}

impl Frontier {
    pub fn new(context: &BeamContext) -> Self {
        let placed = FixedBitSet::with_capacity(context.items.len());
        let blocker_counts: Vec<u32> = context.items.iter().map(|item| item.predecessor_count).collect();
        let mut ready = placed.clone();
        ready.extend((0..blocker_counts.len()).filter(|&index| blocker_counts[index] == 0));
        Self { placed, blocker_counts, ready }
    }

    /// `successors` are the items that it no longer blocks.
    #[inline]
    pub fn mark_placed(&mut self, index: ItemIndex, successors: &[u32]) {
        self.placed.insert(index);
        self.ready.remove(index);
        for next in successors.iter().map(|&next| next as ItemIndex) {
            self.blocker_counts[next] -= 1;
            if self.blocker_counts[next] == 0 && !self.placed.contains(next) {
                self.ready.insert(next);
            }
        }
    }

    #[inline]
    pub fn mark_unplaced(&mut self, index: ItemIndex, successors: &[u32]) {
        self.placed.remove(index);
        self.ready.set(index, self.blocker_counts[index] == 0);
        for next in successors.iter().map(|&next| next as ItemIndex) {
            self.blocker_counts[next] += 1;
            self.ready.remove(next);
        }
    }

    /// The first ready item with an index of at least `start`.
    #[inline]
    pub fn find_next_ready(&self, start: ItemIndex) -> Option<ItemIndex> {
        let (words, mut word) = (self.ready.as_slice(), start / BITS);
        let mut bits = words.get(word)? & (usize::MAX << (start % BITS));
        while bits == 0 {
            word += 1;
            bits = *words.get(word)?;
        }
        Some(word * BITS + bits.trailing_zeros() as usize)
    }
}

/// The item indices of the set bits in `bits`, which is word number `word` of a bit set.
pub(super) fn iter_word_indices(word: usize, bits: usize) -> impl Iterator<Item = ItemIndex> {
    iter_set_bits(bits as u64).map(move |bit| word * BITS + bit as usize)
}

pub(super) fn contains_index(set: &[usize], index: ItemIndex) -> bool {
    set[index / BITS] >> (index % BITS) & 1 == 1
}
