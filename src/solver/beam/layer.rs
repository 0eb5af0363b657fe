//! A layer of the beam: the non-dominated states after the same number of levels.

use rustc_hash::FxHashMap;

use crate::solver::{MAX_DOMINATING_STATES, MAX_EQUAL_KEY_COMPARISONS, STATE_CLASSES};

/// A partial placement, reduced to what affects the remaining levels.
#[derive(Clone, Copy)]
pub(super) struct BeamState<'a> {
    /// The bit set of placed items.
    pub placed: &'a [usize],
    /// The carried resource state: start levels of running lags, even stages used, and capacity lost to folds. Smaller
    /// is better in every slot.
    pub carried: &'a [i32],
    pub label: StateLabel,
}

#[derive(Clone, Copy, Default)]
pub(super) struct StateLabel {
    /// The Zobrist hash and the total value of the placed items.
    pub key: u64,
    pub value: f32,
    /// `value`, plus the value of the remaining capacity, minus the urgency of the unplaced items.
    pub score: f32,
    /// The number of even stages used, capped at `STATE_CLASSES - 1`. Each class has its own full beam width.
    pub class: usize,
    /// The index of the parent state in the previous layer.
    pub parent: u32,
}

#[derive(Default)]
pub(super) struct Layer {
    words: usize,
    slot_count: usize,
    placed: Vec<usize>,
    carried: Vec<i32>,
    labels: Vec<StateLabel>,
    /// A chained hash table: the last state added with each key, and for each state the previous one.
    last_by_key: FxHashMap<u64, u32>,
    earlier: Vec<Option<u32>>,
    /// For each class that was truncated, the score that a new state must exceed.
    pub cutoffs: [Option<f32>; STATE_CLASSES],
}

impl Layer {
    pub fn new(words: usize, slot_count: usize) -> Self {
        Self { words, slot_count, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = BeamState<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn bytes_per_state(&self) -> usize {
        8 * self.words + 4 * self.slot_count + size_of::<StateLabel>() + 32
    }

    #[inline]
    pub fn get(&self, index: usize) -> BeamState<'_> {
        let placed = &self.placed[index * self.words..][..self.words];
        let carried = &self.carried[index * self.slot_count..][..self.slot_count];
        BeamState { placed, carried, label: self.labels[index] }
    }

    /// Adds `new`, unless a state with the same items dominates it. It overwrites such a state that it dominates.
    pub fn add(&mut self, new: BeamState) {
        let last = self.last_by_key.get(&new.label.key).copied();
        let candidates =
            std::iter::successors(last, |&index| self.earlier[index as usize]).take(MAX_EQUAL_KEY_COMPARISONS);
        for index in candidates.map(|index| index as usize) {
            let other = self.get(index);
            if is_at_most(other.carried, new.carried) && other.placed == new.placed {
                return;
            }
            if is_at_most(new.carried, other.carried) && other.placed == new.placed {
                self.carried[index * self.slot_count..][..self.slot_count].copy_from_slice(new.carried);
                self.labels[index] = new.label;
                return;
            }
        }
        self.last_by_key.insert(new.label.key, self.len() as u32);
        self.earlier.push(last);
        self.placed.extend(new.placed);
        self.carried.extend(new.carried);
        self.labels.push(new.label);
    }

    /// Copies the `width` best states of each class to `kept`, by descending score. Skips a state if a kept one has all
    /// its items and no greater carried value. Returns the number of pairs compared.
    pub fn keep_best(&self, width: usize, kept: &mut Self) -> usize {
        let mut ranked: Vec<(f32, usize)> = self.labels.iter().map(|label| label.score).zip(0..).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut common = vec![usize::MAX; self.words];
        for placed in self.placed.chunks(self.words) {
            common.iter_mut().zip(placed).for_each(|(common, word)| *common &= word);
        }
        // A one-word signature of the items that are not common to all states rejects most subset tests.
        let signature = |state: BeamState| {
            let own = state.placed.iter().zip(&common).map(|(word, common)| word ^ common);
            own.fold(0, |signature: usize, word| signature.rotate_left(23) | word)
        };
        kept.clear();
        kept.cutoffs = self.cutoffs;
        let mut counts = [0; STATE_CLASSES];
        let (mut dominators, mut compared) = (Vec::new(), 0);
        for &(_, index) in &ranked {
            let (state, StateLabel { class, score, .. }) = (self.get(index), self.labels[index]);
            if counts[class] > width {
                continue;
            }
            let own = signature(state);
            let dominates = |&(bits, other): &(usize, usize)| {
                own & !bits == 0
                    && is_at_most(self.get(other).carried, state.carried)
                    && state.placed.iter().zip(self.get(other).placed).all(|(own, bits)| own & !bits == 0)
            };
            compared += dominators.len();
            if dominators.iter().any(dominates) {
                continue;
            }
            counts[class] += 1;
            if counts[class] > width {
                kept.cutoffs[class] = Some(score);
                continue;
            }
            dominators.extend((counts[class] <= MAX_DOMINATING_STATES).then_some((own, index)));
            kept.add(state);
        }
        compared
    }

    pub fn has_dropped(&self) -> bool {
        self.cutoffs.iter().any(Option::is_some)
    }

    pub fn clear(&mut self) {
        self.placed.clear();
        self.carried.clear();
        self.labels.clear();
        self.last_by_key.clear();
        self.earlier.clear();
        self.cutoffs = [None; STATE_CLASSES];
    }
}

fn is_at_most(less: &[i32], more: &[i32]) -> bool {
    less.iter().zip(more).all(|(less, more)| less <= more)
}
