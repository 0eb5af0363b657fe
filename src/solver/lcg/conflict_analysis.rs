//! Conflict analysis: derives a learned clause from a conflict.

use std::collections::BinaryHeap;

use super::{Antecedent, Clauses, Conflict, Lit, Trail};
use crate::solver::{MAX_MINIMISATION_STEPS, Work, work};

const UNNEEDED: i32 = i32::MIN;

pub(super) struct ConflictAnalyzer {
    /// For each view, the strongest bound that the conflict requires.
    needed: Vec<i32>,
    /// The required literals, latest event first. An entry is stale if it differs from `needed`.
    queue: BinaryHeap<(u32, i32)>,
    /// The learned clause: the asserting literal, then a literal of the backjump level, then the others.
    pub clause: Vec<Lit>,
    /// Every literal that the analysis visited.
    pub involved: Vec<Lit>,
    /// For the proof log: the literals from the negated clause to the conflict, with their events, latest first.
    pub resolved: Vec<(Lit, usize)>,
}

pub(super) struct Backjump {
    pub level: u32,
    pub lbd: u32,
}

/// Calls `visit` on each premise from which `reason` infers `lit`, until it returns false.
#[inline]
fn visit_premises(
    lit: Lit,
    reason: Antecedent,
    trail: &Trail,
    clauses: &Clauses,
    mut visit: impl FnMut(Lit) -> bool,
) -> bool {
    match reason {
        Antecedent::Decision => false,
        Antecedent::Difference { from, lag } => visit(Lit { view: from, value: lit.value - lag }),
        Antecedent::Clause(clause) => clauses.literals(clause)[1..].iter().all(|&literal| visit(!literal)),
        Antecedent::Premises { start, end } => {
            trail.premises[start as usize..end as usize].iter().all(|&premise| visit(premise))
        }
    }
}

impl ConflictAnalyzer {
    pub fn new(variable_count: usize) -> Self {
        let needed = vec![UNNEEDED; 2 * variable_count];
        Self { needed, queue: BinaryHeap::new(), clause: Vec::new(), involved: Vec::new(), resolved: Vec::new() }
    }

    /// Resolves `conflict` to the first unique implication point. `None` if it depends on no decision.
    pub fn analyse_conflict(
        &mut self,
        conflict: Conflict,
        trail: &Trail,
        clauses: &mut Clauses,
        work: &mut Work,
    ) -> Option<Backjump> {
        self.involved.clear();
        self.resolved.clear();
        self.require(!conflict.lit, trail);
        self.expand(conflict.lit, conflict.reason, trail, clauses);
        let asserted = loop {
            let (index, lit) = self.pop(trail)?;
            let event = trail.events[index];
            if self.peek(trail).is_none_or(|(next, _)| trail.events[next].level < event.level) {
                break lit;
            }
            self.resolved.extend(trail.tracker.is_some().then_some((lit, index)));
            self.expand(lit, event.reason, trail, clauses);
        };

        self.clause.clear();
        self.clause.push(!asserted);
        let mut backjump = Backjump { level: 0, lbd: 1 };
        let mut last_level = 0;
        // A literal is tested only against earlier ones, so that two literals cannot justify each other's removal.
        while let Some((index, lit)) = self.pop(trail) {
            let mut steps = MAX_MINIMISATION_STEPS;
            if !self.is_implied(lit, index, trail, clauses, &mut steps) {
                let level = trail.events[index].level;
                backjump.level = backjump.level.max(level);
                backjump.lbd += u32::from(std::mem::replace(&mut last_level, level) != level);
                self.clause.push(!lit);
            } else if trail.tracker.is_some() {
                self.record_derivation(lit, index, trail, clauses);
            }
            *work += work::minimise_clause((MAX_MINIMISATION_STEPS - steps) as usize);
        }
        *work += work::analyse_conflict(self.involved.len());
        Some(backjump)
    }

    /// The decisions that imply `lit`, latest first.
    pub fn collect_decisions(&mut self, lit: Lit, trail: &Trail, clauses: &mut Clauses) -> Vec<Lit> {
        let mut decisions = Vec::new();
        self.involved.clear();
        self.require(lit, trail);
        while let Some((index, lit)) = self.pop(trail) {
            match trail.events[index].reason {
                Antecedent::Decision => decisions.push(trail.events[index].lit),
                reason => self.expand(lit, reason, trail, clauses),
            }
        }
        decisions
    }

    fn expand(&mut self, lit: Lit, reason: Antecedent, trail: &Trail, clauses: &mut Clauses) {
        if let Antecedent::Clause(clause) = reason {
            clauses.mark_used(clause);
        }
        visit_premises(lit, reason, trail, clauses, |premise| {
            self.require(premise, trail);
            true
        });
    }

    fn require(&mut self, lit: Lit, trail: &Trail) {
        if self.needed[lit.view as usize] < lit.value && !trail.holds_at_root(lit) {
            self.needed[lit.view as usize] = lit.value;
            self.queue.push((trail.find_cause(lit) as u32, lit.value));
            self.involved.push(lit);
        }
    }

    fn peek(&mut self, trail: &Trail) -> Option<(usize, Lit)> {
        loop {
            let &(index, value) = self.queue.peek()?;
            let view = trail.events[index as usize].lit.view;
            if self.needed[view as usize] == value {
                return Some((index as usize, Lit { view, value }));
            }
            self.queue.pop();
        }
    }

    fn pop(&mut self, trail: &Trail) -> Option<(usize, Lit)> {
        self.peek(trail).inspect(|(_, lit)| self.needed[lit.view as usize] = UNNEEDED)
    }

    /// Appends to `resolved` the derivation of `lit` that `is_implied` found.
    fn record_derivation(&mut self, lit: Lit, index: usize, trail: &Trail, clauses: &Clauses) {
        self.resolved.push((lit, index));
        visit_premises(lit, trail.events[index].reason, trail, clauses, |premise| {
            if self.needed[premise.view as usize] < premise.value && !trail.holds_at_root(premise) {
                self.record_derivation(premise, trail.find_cause(premise), trail, clauses);
            }
            true
        });
    }

    /// Whether the required literals imply `lit`, which the event at `index` set.
    fn is_implied(&self, lit: Lit, index: usize, trail: &Trail, clauses: &Clauses, steps: &mut u32) -> bool {
        visit_premises(lit, trail.events[index].reason, trail, clauses, |premise| {
            self.needed[premise.view as usize] >= premise.value
                || trail.holds_at_root(premise)
                || steps.checked_sub(1).is_some_and(|remaining| {
                    *steps = remaining;
                    self.is_implied(premise, trail.find_cause(premise), trail, clauses, steps)
                })
        })
    }
}
