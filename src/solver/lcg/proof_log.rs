//! The proof log, from which an infeasibility proof becomes certificate lines.
//!
//! A step records only its literal and its rule. The checker finds the premises among its known bounds, and propagates
//! difference constraints itself.

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{Antecedent, Clauses, Conflict, LcgSolver, Lit, Trail, Var};
use crate::checker::certificate::format::{self, ProofLine, ProofVariable, Rule};

type LogStep = (Option<Lit>, Rule);

enum LogEntry {
    Fact(LogStep),
    Lemma { assumed: Box<[Lit]>, steps: Box<[LogStep]> },
}

#[derive(Default)]
pub(super) struct ProofLog {
    entries: Vec<LogEntry>,
    lemma_count: u32,
    /// The number of root events that are already in `entries`.
    root_events: usize,
    /// The number of literals and steps in all lemmas.
    size: usize,
}

/// `None` for a decision or a difference constraint. For a conflict, `event` is the length of the trail.
fn find_rule(event: usize, reason: Antecedent, trail: &Trail, clauses: &Clauses) -> Option<Rule> {
    let tracker = trail.tracker.as_ref()?;
    match reason {
        Antecedent::Decision | Antecedent::Difference { .. } => None,
        Antecedent::Clause(clause) => tracker.clause_rules[clauses.origin(clause) as usize].clone(),
        Antecedent::Premises { .. } => tracker.event_rules[event].clone(),
    }
}

fn make_step(lit: Lit, event: usize, trail: &Trail, clauses: &Clauses) -> Option<LogStep> {
    Some((Some(lit), find_rule(event, trail.events[event].reason, trail, clauses)?))
}

impl LcgSolver {
    /// Logs the root inferences. Must run before `Clauses::reduce` renumbers their clauses.
    pub(super) fn log_root(&mut self) {
        let Self { trail: trail @ Trail { tracker: Some(_), .. }, clauses, log, .. } = &mut *self else { return };
        while let Some(event) = trail.events.get(log.root_events).filter(|event| event.level == 0) {
            log.entries.extend(make_step(event.lit, log.root_events, trail, clauses).map(LogEntry::Fact));
            log.root_events += 1;
        }
    }

    /// Logs the learned clause and makes it the current rule. Without `has_clause`, sets the final conflict's rule.
    pub(super) fn log_conflict(&mut self, conflict: Conflict, has_clause: bool) {
        self.log_root();
        let Self { trail: trail @ Trail { tracker: Some(_), .. }, clauses, analyzer, log, .. } = self else { return };
        let mut last_rule = find_rule(trail.events.len(), conflict.reason, trail, clauses);
        if has_clause {
            let resolved = analyzer.resolved.iter().rev().unique_by(|(lit, _)| (lit.view, lit.value));
            let steps = resolved.filter_map(|&(lit, event)| make_step(lit, event, trail, clauses));
            let steps: Box<[LogStep]> = steps.chain(last_rule.map(|rule| (None, rule))).collect();
            log.size += analyzer.clause.len() + steps.len();
            log.entries.push(LogEntry::Lemma { assumed: analyzer.clause.iter().map(|&it| !it).collect(), steps });
            last_rule = Some(Rule::Lemma(log.lemma_count));
            log.lemma_count += 1;
        }
        if let Some(tracker) = &mut trail.tracker {
            tracker.current = last_rule;
        }
    }

    /// The number of literals and steps in the log.
    pub fn log_size(&self) -> usize {
        self.log.size
    }

    /// The certificate lines of a logged search that returned `Infeasible`. `nodes` gives each node's certificate
    /// variable. The solver's weight functions must be the first in the certificate.
    pub fn into_refutation(mut self, nodes: Vec<ProofVariable>) -> Vec<ProofLine> {
        self.log_root();
        let (mut lines, variables) = self.declare_variables(nodes);
        let ProofLog { mut entries, lemma_count, .. } = self.log;
        let last_rule = self.trail.tracker.expect("the search is logged").current;
        entries.extend(last_rule.map(|rule| LogEntry::Fact((None, rule))));
        let numbers = drop_unused_lemmas(&mut entries, lemma_count);

        let to_bound = |lit: Lit| {
            let (variable, is_lower) = (variables[lit.var()], lit.is_lower());
            format::VariableBound { variable, is_lower, value: if is_lower { lit.value } else { -lit.value } }
        };
        let step = |(derived, rule): LogStep| match rule {
            Rule::Lemma(old) => format::ProofStep(derived.map(to_bound), Rule::Lemma(numbers[old as usize])),
            rule => format::ProofStep(derived.map(to_bound), rule),
        };
        lines.extend(entries.into_iter().map(|entry| match entry {
            LogEntry::Fact(fact) => ProofLine::Fact(step(fact)),
            LogEntry::Lemma { assumed, steps } => ProofLine::Lemma {
                assume: assumed.into_iter().map(to_bound).collect(),
                steps: steps.into_iter().map(step).collect(),
            },
        }));
        lines
    }

    /// The lines that declare the variables, and each one's certificate variable. No logged literal is on a constant.
    fn declare_variables(&self, nodes: Vec<ProofVariable>) -> (Vec<ProofLine>, IndexVec<Var, ProofVariable>) {
        let (mut lines, mut variables) = (Vec::new(), IndexVec::from_vec(nodes));
        variables.resize(self.trail.variable_count(), ProofVariable::First(0));
        for (resource, vars) in (0..).zip(&self.resource_vars).filter(|(_, it)| !it.by_stage.is_empty()) {
            lines.push(ProofLine::Loads { resource, stages: vars.by_stage.len() as u32 });
            (0..).zip(&vars.by_stage).for_each(|(stage, &var)| variables[var] = ProofVariable::Load(resource, stage));
            (0..).zip(&vars.evens_before).for_each(|(k, &var)| variables[var] = ProofVariable::Evens(resource, k));
        }
        for (table, part_vars) in self.instance.tables.iter().zip(&self.table_vars) {
            lines.push(ProofLine::Units { table: table.block.raw(), entries: table.size.unit });
            for stage in part_vars.start - 1..=part_vars.end {
                variables[part_vars.get_total(stage)] = ProofVariable::Units(table.block.raw(), stage);
            }
        }
        (lines, variables)
    }
}

/// Keeps the lemmas that a fact depends on. Returns the new index of each old lemma index.
fn drop_unused_lemmas(entries: &mut Vec<LogEntry>, lemma_count: u32) -> Vec<u32> {
    let (mut is_used, mut number) = (vec![false; lemma_count as usize], lemma_count as usize);
    entries.reverse();
    entries.retain(|entry| {
        let (is_kept, steps) = match entry {
            LogEntry::Fact(step) => (true, std::slice::from_ref(step)),
            LogEntry::Lemma { steps, .. } => {
                number -= 1;
                (is_used[number], &steps[..])
            }
        };
        for (_, rule) in steps {
            if let Rule::Lemma(cited) = *rule {
                is_used[cited as usize] |= is_kept;
            }
        }
        is_kept
    });
    entries.reverse();
    is_used.into_iter().scan(0, |kept, is_used| Some(std::mem::replace(kept, *kept + u32::from(is_used)))).collect()
}
