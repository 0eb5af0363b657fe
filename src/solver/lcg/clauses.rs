//! Clauses over bound literals, propagated with two watched literals.

use super::{Antecedent, Lit, Trail, TrailEvent, TrailResult};
use crate::solver::{MAX_PERMANENT_LBD, WATCHER_BUCKETS, Work, work};

#[derive(Clone, Copy)]
struct Clause {
    start: u32,
    end: u32,
    /// The literal block distance when it was learned, or 0 for a problem constraint.
    lbd: u32,
    /// The clause's identifier in the proof log. Unlike its index, it is stable across `reduce`.
    origin: u32,
    recently_used: bool,
}

#[derive(Clone, Copy)]
struct Watcher {
    /// The value of the list's view that makes the watched literal false.
    trigger: i32,
    clause: u32,
    /// Another literal of the clause. While it is true, the clause is skipped.
    blocker: Lit,
}

#[derive(Default)]
pub(super) struct Clauses {
    clauses: Vec<Clause>,
    literals: Vec<Lit>,
    watchers: Vec<Vec<Watcher>>,
}

fn get_list_index(lit: Lit) -> usize {
    lit.view as usize * WATCHER_BUCKETS + lit.value as usize % WATCHER_BUCKETS
}

impl Clauses {
    pub fn new(variable_count: usize) -> Self {
        Self { watchers: vec![Vec::new(); 2 * variable_count * WATCHER_BUCKETS], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.clauses.len()
    }

    /// When the clause is a reason, its first literal is the one implied.
    pub fn literals(&self, clause: u32) -> &[Lit] {
        let Clause { start, end, .. } = self.clauses[clause as usize];
        &self.literals[start as usize..end as usize]
    }

    pub fn origin(&self, clause: u32) -> u32 {
        self.clauses[clause as usize].origin
    }

    pub fn mark_used(&mut self, clause: u32) {
        self.clauses[clause as usize].recently_used = true;
    }

    /// Adds a clause of two or more literals on different views, and watches the first two.
    pub fn add(&mut self, literals: &[Lit], lbd: u32, origin: u32) -> u32 {
        let (clause, start) = (self.clauses.len() as u32, self.literals.len() as u32);
        self.literals.extend(literals);
        self.clauses.push(Clause { start, end: self.literals.len() as u32, lbd, origin, recently_used: false });
        self.add_watcher(literals[0], clause, literals[1]);
        self.add_watcher(literals[1], clause, literals[0]);
        clause
    }

    /// Adds a clause at decision level 0, simplified by the root assignment.
    pub fn add_at_root(&mut self, literals: &[Lit], lbd: u32, origin: u32, trail: &mut Trail) -> TrailResult {
        if literals.iter().any(|&literal| trail.holds(literal)) {
            return Ok(());
        }
        trail.tracker.iter_mut().for_each(|it| it.current = it.clause_rules[origin as usize].clone());
        match literals.iter().copied().filter(|&literal| !trail.holds(!literal)).collect::<Vec<_>>()[..] {
            [] => trail.infer(literals[0], [])?,
            [only] => trail.infer(only, [])?,
            ref unassigned => _ = self.add(unassigned, lbd, origin),
        }
        Ok(())
    }

    fn add_watcher(&mut self, literal: Lit, clause: u32, blocker: Lit) {
        self.watchers[get_list_index(!literal)].push(Watcher { trigger: (!literal).value, clause, blocker });
    }

    /// Visits the clauses in which `event` made a watched literal false.
    pub fn propagate(&mut self, event: &TrailEvent, trail: &mut Trail, work: &mut Work) -> TrailResult {
        let crossed = event.old_value + 1..=event.lit.value;
        for value in crossed.clone().take(WATCHER_BUCKETS) {
            let list = get_list_index(Lit { view: event.lit.view, value });
            if self.watchers[list].is_empty() {
                continue;
            }
            let mut watchers = std::mem::take(&mut self.watchers[list]);
            *work += work::scan_watchers(watchers.len());
            let mut outcome = Ok(());
            watchers.retain_mut(|watcher| {
                if outcome.is_err() || !crossed.contains(&watcher.trigger) || trail.holds(watcher.blocker) {
                    return true;
                }
                let Clause { start, end, .. } = self.clauses[watcher.clause as usize];
                let literals = &mut self.literals[start as usize..end as usize];
                if (!literals[0]).view == event.lit.view {
                    literals.swap(0, 1);
                }
                watcher.blocker = literals[0];
                if trail.holds(literals[0]) {
                    return true;
                }
                let non_false_index = literals[2..].iter().position(|&literal| !trail.holds(!literal));
                *work += work::visit_clause(non_false_index.unwrap_or(literals.len()));
                let Some(non_false_index) = non_false_index else {
                    outcome = trail.set(literals[0], Antecedent::Clause(watcher.clause));
                    return true;
                };
                literals.swap(1, non_false_index + 2);
                let watched = literals[1];
                self.add_watcher(watched, watcher.clause, watcher.blocker);
                false
            });
            self.watchers[list] = watchers;
            outcome?;
        }
        Ok(())
    }

    /// Deletes the less useful half of the learned clauses. The decision level must be 0.
    pub fn reduce(&mut self, trail: &mut Trail) -> TrailResult {
        let (mut clauses, literals) = (std::mem::take(&mut self.clauses), std::mem::take(&mut self.literals));
        clauses.reverse();
        clauses.sort_by_key(|clause| (clause.lbd > MAX_PERMANENT_LBD, !clause.recently_used, clause.lbd));
        let permanent_count = clauses.partition_point(|clause| clause.lbd <= MAX_PERMANENT_LBD);
        clauses.truncate(permanent_count.midpoint(clauses.len()));
        clauses.sort_unstable_by_key(|clause| clause.start);
        self.watchers.iter_mut().for_each(Vec::clear);
        let literals_of = |clause: &Clause| &literals[clause.start as usize..clause.end as usize];
        clauses.iter().try_for_each(|clause| self.add_at_root(literals_of(clause), clause.lbd, clause.origin, trail))
    }
}
