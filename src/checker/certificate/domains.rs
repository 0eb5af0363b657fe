//! Bounds on integer variables, kept closed under rules of the form x + lag ≤ y.

use std::collections::BinaryHeap;
use std::ops::Not;

/// `side` ≥ `value`. Variable v has the sides 2v, which is itself, and 2v + 1, which is its negation.
#[derive(Clone, Copy)]
pub(super) struct BoundLiteral {
    side: usize,
    value: i64,
}

pub(super) fn at_least(variable: usize, value: i64) -> BoundLiteral {
    BoundLiteral { side: 2 * variable, value }
}

pub(super) fn at_most(variable: usize, value: i64) -> BoundLiteral {
    BoundLiteral { side: 2 * variable + 1, value: -value }
}

impl Not for BoundLiteral {
    type Output = Self;
    fn not(self) -> Self {
        Self { side: self.side ^ 1, value: 1 - self.value }
    }
}

#[derive(Default)]
pub(super) struct Domains {
    /// By side: its lower bound, and the bounds that a lower bound of 0 implies. Those shift along with it.
    lower_bounds: Vec<i64>,
    implied: Vec<Vec<BoundLiteral>>,
    /// The bounds that were raised, as they were before.
    trail: Vec<BoundLiteral>,
    /// Whether the bounds contradict each other.
    pub is_empty: bool,
}

/// The trail's length and `is_empty`, to backtrack to.
pub(super) struct Checkpoint(usize, bool);

impl Domains {
    pub fn len(&self) -> usize {
        self.lower_bounds.len() / 2
    }

    pub fn add_variable(&mut self, lower: i64, upper: i64) -> usize {
        self.lower_bounds.extend([lower, -upper]);
        self.implied.extend([Vec::new(), Vec::new()]);
        self.is_empty |= lower > upper;
        self.len() - 1
    }

    /// `from` implies `to`, also with both values raised by any one amount. Call `close` afterwards.
    /// No cycle of these may raise a value.
    pub fn add_rule(&mut self, from: BoundLiteral, to: BoundLiteral) {
        for (from, to) in [(from, to), (!to, !from)] {
            self.implied[from.side].push(BoundLiteral { side: to.side, value: to.value - from.value });
        }
    }

    /// Applies the rules of the variables from `first` on.
    pub fn propagate_from(&mut self, first: usize) {
        self.propagate((2 * first..self.lower_bounds.len()).map(get_queue_entry).collect());
    }

    pub fn get_lower(&self, variable: usize) -> i64 {
        self.lower_bounds[2 * variable]
    }

    pub fn get_upper(&self, variable: usize) -> i64 {
        -self.lower_bounds[2 * variable + 1]
    }

    pub fn holds(&self, literal: BoundLiteral) -> bool {
        self.lower_bounds[literal.side] >= literal.value
    }

    pub fn assume(&mut self, literals: impl IntoIterator<Item = BoundLiteral>) {
        let raised = literals.into_iter().filter(|&literal| self.raise_bound(literal));
        let raised = raised.map(|literal| get_queue_entry(literal.side)).collect();
        self.propagate(raised);
    }

    fn raise_bound(&mut self, literal: BoundLiteral) -> bool {
        if self.holds(literal) {
            return false;
        }
        self.is_empty |= self.holds(!literal);
        let value = std::mem::replace(&mut self.lower_bounds[literal.side], literal.value);
        self.trail.push(BoundLiteral { value, ..literal });
        true
    }

    fn propagate(&mut self, mut raised: BinaryHeap<(i64, usize)>) {
        while let Some(next @ (_, side)) = raised.pop().filter(|_| !self.is_empty) {
            if raised.peek() == Some(&next) {
                continue;
            }
            for index in 0..self.implied[side].len() {
                let to = self.implied[side][index];
                if self.raise_bound(BoundLiteral { value: to.value + self.lower_bounds[side], ..to }) {
                    raised.push(get_queue_entry(to.side));
                }
            }
        }
    }

    pub fn save_checkpoint(&self) -> Checkpoint {
        Checkpoint(self.trail.len(), self.is_empty)
    }

    pub fn backtrack(&mut self, Checkpoint(length, was_empty): Checkpoint) {
        self.trail.drain(length..).rev().for_each(|old| self.lower_bounds[old.side] = old.value);
        self.is_empty = was_empty;
    }
}

/// A side with its priority. Most rules lead to a higher variable, so this order visits most sides once.
fn get_queue_entry(side: usize) -> (i64, usize) {
    (if side.is_multiple_of(2) { -(side as i64) } else { side as i64 }, side)
}
