//! The bounds of the integer variables, and the reason for each change.

use std::ops::Not;

use crate::checker::certificate::format::Rule;
use crate::solver::Node;

oxc_index::define_index_type! {
    /// An integer variable.
    pub(super) struct Var = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// The nodes' stages are the first variables.
impl From<Node> for Var {
    fn from(node: Node) -> Self {
        Self::from_raw(node.raw())
    }
}

/// A variable (even) or its negation (odd), so that every bound is a lower bound.
pub(super) type View = u32;

/// The bound literal `view` ≥ `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lit {
    pub view: View,
    pub value: i32,
}

impl Lit {
    pub fn at_least(var: impl Into<Var>, value: i32) -> Self {
        Self { view: 2 * var.into().raw(), value }
    }

    pub fn at_most(var: impl Into<Var>, value: i32) -> Self {
        Self { view: 2 * var.into().raw() + 1, value: -value }
    }

    pub fn var(self) -> Var {
        Var::from_raw(self.view / 2)
    }

    pub fn is_lower(self) -> bool {
        self.view.is_multiple_of(2)
    }
}

impl Not for Lit {
    type Output = Self;
    fn not(self) -> Self {
        Self { view: self.view ^ 1, value: 1 - self.value }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Antecedent {
    Decision,
    /// The bound is that of `from`, plus `lag`.
    Difference {
        from: View,
        lag: i32,
    },
    /// The clause's other literals are false.
    Clause(u32),
    /// The literals in `Trail::premises[start..end]` are true.
    Premises {
        start: u32,
        end: u32,
    },
}

pub(super) type TrailResult<T = ()> = Result<T, Conflict>;

/// `reason` implies `lit`, which is false.
#[derive(Clone, Copy, Debug)]
pub(super) struct Conflict {
    pub lit: Lit,
    pub reason: Antecedent,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TrailEvent {
    pub lit: Lit,
    pub old_value: i32,
    /// The index of the previous event on the same view.
    previous: u32,
    pub level: u32,
    pub reason: Antecedent,
}

#[derive(Default)]
pub(super) struct Trail {
    /// For each view, its current bound, its bound at the root, and the index of its latest event.
    values: Vec<i32>,
    root_values: Vec<i32>,
    latest: Vec<u32>,
    pub events: Vec<TrailEvent>,
    pub premises: Vec<Lit>,
    /// The lengths of `events` and `premises` at each decision.
    decisions: Vec<(usize, usize)>,
    /// Present only with proof logging.
    pub tracker: Option<Box<RuleTracker>>,
}

/// Records the certificate rule that justifies each inference and clause.
#[derive(Default)]
pub(super) struct RuleTracker {
    /// The rule of the inferences being made.
    pub current: Option<Rule>,
    /// The rules of inferences by event index, and of clauses by origin.
    pub event_rules: Vec<Option<Rule>>,
    pub clause_rules: Vec<Option<Rule>>,
}

impl Trail {
    pub fn add_variable(&mut self, lower: i32, upper: i32) -> Var {
        self.values.extend([lower, -upper]);
        self.root_values.extend([lower, -upper]);
        self.latest.extend([0, 0]);
        Var::new(self.variable_count() - 1)
    }

    pub fn variable_count(&self) -> usize {
        self.values.len() / 2
    }

    #[inline]
    pub fn value(&self, view: View) -> i32 {
        self.values[view as usize]
    }

    #[inline]
    pub fn lower(&self, var: impl Into<Var>) -> i32 {
        self.values[2 * var.into().index()]
    }

    #[inline]
    pub fn upper(&self, var: impl Into<Var>) -> i32 {
        -self.values[2 * var.into().index() + 1]
    }

    #[inline]
    pub fn holds(&self, lit: Lit) -> bool {
        self.value(lit.view) >= lit.value
    }

    #[inline]
    pub fn holds_at_root(&self, lit: Lit) -> bool {
        self.root_values[lit.view as usize] >= lit.value
    }

    pub fn level(&self) -> u32 {
        self.decisions.len() as u32
    }

    #[inline]
    pub fn set(&mut self, lit: Lit, reason: Antecedent) -> TrailResult {
        if self.holds(lit) {
            return Ok(());
        }
        if self.holds(!lit) {
            return Err(Conflict { lit, reason });
        }
        let view = lit.view as usize;
        let old_value = std::mem::replace(&mut self.values[view], lit.value);
        let previous = std::mem::replace(&mut self.latest[view], self.events.len() as u32);
        if self.decisions.is_empty() {
            self.root_values[view] = lit.value;
        }
        self.events.push(TrailEvent { lit, old_value, previous, level: self.level(), reason });
        Ok(())
    }

    /// Sets the certificate rule of the following inferences.
    #[inline]
    pub fn set_rule(&mut self, rule: impl FnOnce() -> Rule) {
        if let Some(tracker) = &mut self.tracker {
            tracker.current = Some(rule());
        }
    }

    /// Returns the origin for a clause that follows from the current rule.
    pub fn add_origin(&mut self) -> u32 {
        let Some(tracker) = &mut self.tracker else { return 0 };
        tracker.clause_rules.push(tracker.current.clone());
        tracker.clause_rules.len() as u32 - 1
    }

    /// Sets `lit`, which the true literals `premises` imply.
    pub fn infer(&mut self, lit: Lit, premises: impl IntoIterator<Item = Lit>) -> TrailResult {
        if self.holds(lit) {
            return Ok(());
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.event_rules.resize(self.events.len(), None);
            tracker.event_rules.push(tracker.current.clone());
        }
        let start = self.premises.len() as u32;
        for premise in premises {
            debug_assert!(self.holds(premise));
            if !self.holds_at_root(premise) {
                self.premises.push(premise);
            }
        }
        self.set(lit, Antecedent::Premises { start, end: self.premises.len() as u32 })
    }

    /// `lit` must be unassigned.
    pub fn decide(&mut self, lit: Lit) {
        self.decisions.push((self.events.len(), self.premises.len()));
        self.set(lit, Antecedent::Decision).expect("a decision is on an open bound");
    }

    pub fn backtrack(&mut self, level: u32) {
        let Some(&(events, premises)) = self.decisions.get(level as usize) else { return };
        for event in self.events.drain(events..).rev() {
            self.values[event.lit.view as usize] = event.old_value;
            self.latest[event.lit.view as usize] = event.previous;
        }
        self.premises.truncate(premises);
        self.decisions.truncate(level as usize);
    }

    /// The index of the event that made `lit` true. `lit` must be true, but not at the root.
    #[inline]
    pub fn find_cause(&self, lit: Lit) -> usize {
        let mut index = self.latest[lit.view as usize] as usize;
        while self.events[index].old_value >= lit.value {
            index = self.events[index].previous as usize;
        }
        index
    }
}
