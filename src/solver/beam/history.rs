//! The parent pointers and stage loads from which the schedule of a state is reconstructed.

use super::frontier::iter_word_indices;
use super::{ItemIndex, Layer};

#[derive(Default)]
pub(super) struct History {
    levels: Vec<HistoryLevel>,
    pub bytes: usize,
}

/// For each state after one level, its parent's index and the offset of its load in `items`.
#[derive(Default)]
struct HistoryLevel {
    states: Vec<(u32, u32)>,
    items: Vec<u32>,
}

impl History {
    pub fn record_level(&mut self, parents: &Layer, children: &Layer) {
        let mut level = HistoryLevel::default();
        for child in children.iter() {
            level.states.push((child.label.parent, level.items.len() as u32));
            let words = child.placed.iter().zip(parents.get(child.label.parent as usize).placed).enumerate();
            let load = words.flat_map(|(word, (now, before))| iter_word_indices(word, now ^ before));
            level.items.extend(load.map(|index| index as u32));
        }
        self.bytes += 8 * level.states.capacity() + 4 * level.items.capacity();
        self.levels.push(level);
    }

    pub fn count_states(&self, level: usize) -> usize {
        self.levels[level].states.len()
    }

    /// The items of state `state_index` after `level`, each with its level.
    pub fn iter_items(&self, level: usize, mut state_index: usize) -> impl Iterator<Item = (ItemIndex, usize)> {
        self.levels[..=level].iter().enumerate().rev().flat_map(move |(level, HistoryLevel { states, items })| {
            let (parent, start) = states[state_index];
            let end = states.get(state_index + 1).map_or(items.len(), |next| next.1 as usize);
            state_index = parent as usize;
            items[start as usize..end].iter().map(move |&index| (index as ItemIndex, level))
        })
    }
}
