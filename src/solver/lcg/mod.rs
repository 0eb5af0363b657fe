//! An exact solver by lazy clause generation (LCG), which decides whether an instance fits in a horizon. Variable n is
//! the stage of node n. All inference uses integer arithmetic.

mod assignment_items;
mod assignment_lp;
mod assumption_repair;
mod branching;
mod capacity_vars;
mod cardinality;
mod clauses;
mod conflict_analysis;
mod disjunctions;
mod energy;
mod energy_count;
mod formula;
mod load_explainer;
mod max_flow;
mod move_minimizer;
mod part_vars;
mod proof_log;
mod simplex;
mod timetable;
mod trail;

use std::cell::OnceCell;
use std::sync::Arc;

use super::{
    CLAUSE_LIMIT_INCREMENT, CLAUSE_LIMIT_PERCENT, INITIAL_CLAUSE_LIMIT, Instance, MAX_PART_VARIABLES, Node,
    RESTART_UNIT, ResourceId, Schedule, Stage, TableId, WeightFunction, Work, compute_luby, work,
};
use assignment_lp::AssignmentPropagator;
pub(crate) use assumption_repair::AssumptionRepair;
use branching::Brancher;
use capacity_vars::CapacityVars;
use cardinality::Cardinalities;
use clauses::Clauses;
use conflict_analysis::ConflictAnalyzer;
use energy::EnergyPropagator;
pub(crate) use formula::{Formula, FormulaLiteral, FormulaSolver, FormulaVariable};
pub(crate) use move_minimizer::MoveMinimizer;
use part_vars::PartVars;
use proof_log::ProofLog;
use timetable::Timetable;
use trail::{Antecedent, Conflict, Lit, Trail, TrailEvent, TrailResult, Var, View};

use itertools::Itertools;
use oxc_index::IndexVec;

pub(crate) enum LcgResult {
    Feasible(Schedule),
    /// Proven infeasible.
    Infeasible,
    /// The work budget is exhausted; the search can be resumed.
    Paused,
}

/// Difference constraints: for each view, the views that must exceed it by at least a lag.
#[derive(Default)]
struct Differences(Vec<Vec<(View, i32)>>);

impl Differences {
    /// Adds the constraint that `from` implies `to`, also with both values shifted by the same amount.
    fn add(&mut self, from: Lit, to: Lit) {
        for (from, to) in [(from, to), (!to, !from)] {
            self.0.resize(self.0.len().max(from.view as usize + 1), Vec::new());
            self.0[from.view as usize].push((to.view, to.value - from.value));
        }
    }

    fn get_successors(&self, view: View) -> &[(View, i32)] {
        self.0.get(view as usize).map_or(&[], Vec::as_slice)
    }
}

/// The solver state that a propagator reads and updates.
struct LcgContext<'a> {
    instance: &'a Instance,
    resource_vars: &'a IndexVec<ResourceId, CapacityVars>,
    trail: &'a mut Trail,
    work: &'a mut Work,
}

pub(crate) struct LcgSolver {
    instance: Arc<Instance>,
    horizon: Stage,
    is_refuted: bool,
    favours_proofs: bool,
    is_symmetry_broken: bool,
    trail: Trail,
    /// The number of trail events that have been propagated.
    propagated: usize,
    differences: Differences,
    clauses: Clauses,
    resource_vars: IndexVec<ResourceId, CapacityVars>,
    table_vars: IndexVec<TableId, PartVars>,
    timetable: Timetable,
    energy_propagators: Vec<EnergyPropagator>,
    /// Set by `enable_assignment_lp`, to `None` if the LP is too large.
    assignment: OnceCell<Option<AssignmentPropagator>>,
    cardinalities: Cardinalities,
    /// The assumption literals, which are decided first, and the unsatisfiable core after they fail.
    assumptions: Vec<Lit>,
    core: Vec<Lit>,
    analyzer: ConflictAnalyzer,
    /// Empty unless the trail has a rule tracker.
    log: ProofLog,
    brancher: Brancher,
    conflicts: u64,
    restarts: u64,
    next_restart: u64,
    clause_limit: usize,
    work: Work,
}

impl LcgSolver {
    /// Whether a solver for `instance` and `horizon` stays within the memory limit.
    pub fn fits_memory(instance: &Instance, horizon: Stage) -> bool {
        PartVars::count_variables(instance, horizon) <= MAX_PART_VARIABLES
    }

    pub fn new(instance: Arc<Instance>, functions: &[WeightFunction], horizon: Stage) -> Self {
        Self::with_counters(instance, functions, horizon, Trail::default(), &[]).0
    }

    /// A solver that supports `into_refutation`. Do not call `break_symmetry`, `enable_assignment_lp` or
    /// `lower_horizon` on it, since no certificate rule covers them.
    pub fn with_proof_log(instance: Arc<Instance>, functions: &[WeightFunction], horizon: Stage) -> Self {
        let mut trail = Trail::default();
        trail.tracker = Some(Box::default());
        Self::with_counters(instance, functions, horizon, trail, &[]).0
    }

    /// Also returns an auxiliary variable with domain `0..=upper` for each `upper` in `ranges`.
    fn with_counters(
        instance: Arc<Instance>,
        functions: &[WeightFunction],
        horizon: Stage,
        mut trail: Trail,
        ranges: &[i32],
    ) -> (Self, Vec<Var>) {
        let mut differences = Differences::default();
        let windows = &instance.windows;
        for window in windows {
            trail.add_variable(window.head, window.last(horizon).max(window.head));
        }
        for (node, links) in instance.successors.iter_enumerated() {
            for link in links.iter().filter(|link| trail.upper(node) + link.lag > trail.lower(link.node)) {
                differences.add(Lit::at_least(node, 0), Lit::at_least(link.node, link.lag));
            }
        }
        let add_vars = |resource| CapacityVars::new(resource, horizon, &mut trail, &mut differences);
        let resource_vars: IndexVec<ResourceId, CapacityVars> = instance.resources.iter().map(add_vars).collect();
        let counters = ranges.iter().map(|&upper| trail.add_variable(0, upper)).collect_vec();
        let table_vars: IndexVec<TableId, PartVars> =
            instance.tables.iter().map_while(|table| PartVars::new(table, &mut trail, &mut differences)).collect();
        let count = trail.variable_count();
        let mut clauses = Clauses::new(count);
        let mut rules = table_vars.iter().zip(&instance.tables);
        let is_refuted = windows.iter().any(|window| window.last(horizon) < window.head)
            || table_vars.len() < instance.tables.len()
            || rules.any(|(part_vars, table)| part_vars.add_rules(table, &mut clauses, &mut trail).is_err())
            || instance.nodes().any(|node| disjunctions::propagate(&instance, node, &mut trail, &mut 0).is_err());
        let search = Self {
            horizon,
            is_refuted,
            favours_proofs: false,
            is_symmetry_broken: false,
            trail,
            propagated: 0,
            differences,
            clause_limit: INITIAL_CLAUSE_LIMIT + clauses.len(),
            clauses,
            timetable: Timetable::new(&instance, &resource_vars, &table_vars, count),
            resource_vars,
            energy_propagators: (0..)
                .zip(functions)
                .map(|(index, function)| EnergyPropagator::new(index, function, &instance, &table_vars.raw))
                .collect(),
            assignment: OnceCell::new(),
            cardinalities: Cardinalities::new(counters.last().map_or(0, |last| last.index() + 1)),
            assumptions: Vec::new(),
            core: Vec::new(),
            analyzer: ConflictAnalyzer::new(count),
            log: ProofLog::default(),
            brancher: Brancher::new(&instance, &table_vars, count),
            table_vars,
            conflicts: 0,
            restarts: 0,
            next_restart: RESTART_UNIT,
            work: work::build_search(count, instance.count_links()),
            instance,
        };
        (search, counters)
    }

    pub fn horizon(&self) -> Stage {
        self.horizon
    }

    pub fn conflicts(&self) -> u64 {
        self.conflicts
    }

    /// After every second restart, branches on all nodes before any part variable. This proves infeasibility faster,
    /// and finds solutions more slowly.
    pub fn favour_proofs(&mut self) {
        self.favours_proofs = true;
    }

    /// Adds the symmetry-breaking precedences of the instance. Time and memory are quadratic in the node count.
    pub fn break_symmetry(&mut self) {
        if std::mem::replace(&mut self.is_symmetry_broken, true) {
            return;
        }
        self.backtrack(0);
        for (earlier, later) in self.instance.compute_symmetry_pairs() {
            self.differences.add(Lit::at_least(earlier, 0), Lit::at_least(later, 0));
            let lits =
                [Lit::at_least(later, self.trail.lower(earlier)), Lit::at_most(earlier, self.trail.upper(later))];
            self.is_refuted |= lits.into_iter().any(|lit| self.trail.infer(lit, []).is_err());
        }
        self.work += work::break_symmetry(self.instance.len() * self.instance.count_links());
    }

    /// Adds a check across all resources, which takes some milliseconds to set up.
    pub fn enable_assignment_lp(&mut self) {
        if self.assignment.get().is_none() && !self.is_refuted {
            self.backtrack(0);
            self.assignment = AssignmentPropagator::new(&self.instance, &self.table_vars.raw, &self.trail).into();
        }
    }

    /// Resets the preferred values and activities, and keeps the learned clauses.
    pub fn reset_brancher(&mut self) {
        self.backtrack(0);
        self.brancher = Brancher::new(&self.instance, &self.table_vars, self.trail.variable_count());
    }

    /// Sets the preferred values to those of `schedule`.
    pub fn set_preferred(&mut self, schedule: &Schedule) {
        let preferred = &mut self.brancher.preferred;
        schedule.stages.iter_enumerated().for_each(|(node, &stage)| preferred[Var::from(node)] = stage);
        for ((part_vars, table), parts) in self.table_vars.iter().zip(&self.instance.tables).zip(&schedule.parts) {
            let (mut unit_parts, mut total) = (table.size.to_unit_parts(parts).into_iter().peekable(), 0);
            for stage in part_vars.start..=part_vars.end {
                total += unit_parts.peeking_take_while(|part| part.stage <= stage).map(|part| part.units).sum::<i32>();
                preferred[part_vars.get_total(stage)] = total;
            }
        }
    }

    /// Reduces the horizon. All learned clauses remain valid.
    pub fn lower_horizon(&mut self, horizon: Stage) {
        self.backtrack(0);
        self.horizon = horizon;
        for (node, window) in self.instance.windows.iter_enumerated() {
            self.is_refuted |= self.trail.infer(Lit::at_most(node, window.last(horizon)), []).is_err();
        }
    }

    /// Searches for about `budget` work units. Returns the result and the work done.
    pub fn run(&mut self, budget: Work) -> (LcgResult, Work) {
        (self.search(budget), std::mem::take(&mut self.work))
    }

    /// Restricts the search to solutions that satisfy `lits`. Learned clauses remain valid without them.
    fn set_assumptions(&mut self, lits: &[Lit]) {
        self.backtrack(0);
        self.assumptions = lits.into();
    }

    /// Adds a problem clause. The decision level must be 0.
    fn add_clause(&mut self, lits: &[Lit]) {
        self.is_refuted |= self.clauses.add_at_root(lits, 0, 0, &mut self.trail).is_err();
    }

    fn search(&mut self, limit: Work) -> LcgResult {
        while !self.is_refuted {
            if let Err(conflict) = self.propagate() {
                self.is_refuted = self.learn_clause(conflict).is_none();
            } else if self.conflicts >= self.next_restart {
                self.is_refuted = self.restart().is_err();
            } else if let Some(decision) = self.choose_decision() {
                if self.trail.holds(!decision) {
                    self.core = self.analyzer.collect_decisions(!decision, &self.trail, &mut self.clauses);
                    self.core.insert(0, decision);
                    return LcgResult::Infeasible;
                }
                self.trail.decide(decision);
                // Pausing only after a decision ensures progress, since propagation alone can exhaust a budget.
                if self.work >= limit {
                    return LcgResult::Paused;
                }
            } else {
                return LcgResult::Feasible(self.extract_schedule());
            }
        }
        LcgResult::Infeasible
    }

    /// Only an assumption can be returned although it is false.
    fn choose_decision(&mut self) -> Option<Lit> {
        // Each decision level has satisfied at least one assumption.
        let later = self.assumptions.get(self.trail.level() as usize..).unwrap_or_default();
        let assumption = later.iter().copied().find(|&lit| !self.trail.holds(lit));
        self.work += work::decide(if assumption.is_some() { later.len() / 8 } else { self.trail.variable_count() });
        assumption.or_else(|| self.brancher.choose_decision(&self.trail, self.favours_proofs && self.restarts % 2 == 1))
    }

    fn extract_schedule(&self) -> Schedule {
        let tables = self.instance.tables.iter().zip(&self.table_vars);
        let stages = self.instance.nodes().map(|node| self.trail.lower(node)).collect();
        let parts = tables.map(|(table, vars)| table.size.to_entry_parts(vars.iter_parts(&self.trail))).collect();
        Schedule { stages, parts }
    }

    /// Runs all propagators to a fixed point, the cheapest first.
    fn propagate(&mut self) -> TrailResult {
        let Self { instance, trail, resource_vars, work, .. } = self;
        let mut has_capacity_changed = trail.level() == 0;
        loop {
            while let Some(&event) = trail.events.get(self.propagated) {
                self.propagated += 1;
                let Lit { view, value } = event.lit;
                // A later event on the same view subsumes this one.
                if trail.value(view) == value {
                    for &(to, lag) in self.differences.get_successors(view) {
                        trail.set(Lit { view: to, value: value + lag }, Antecedent::Difference { from: view, lag })?;
                    }
                    if instance.has_disjunctions() {
                        disjunctions::propagate(instance, Node::from_raw(event.lit.var().raw()), trail, work)?;
                    }
                    self.timetable.notify(event.lit);
                    self.cardinalities.notify(event.lit.var());
                    has_capacity_changed |= event.lit.var() >= instance.len();
                }
                *work += work::propagate_event(self.differences.get_successors(view).len());
                self.clauses.propagate(&event, trail, work)?;
            }
            self.cardinalities.propagate(trail, work)?;
            self.timetable.propagate(&mut LcgContext { instance, resource_vars, trail, work })?;
            if std::mem::take(&mut has_capacity_changed) {
                resource_vars.iter_enumerated().try_for_each(|(id, vars)| vars.propagate_even_counts(id, trail))?;
            }
            for energy in &mut self.energy_propagators {
                if self.propagated == trail.events.len() {
                    energy.propagate(&mut LcgContext { instance, resource_vars, trail, work })?;
                }
            }
            if self.propagated == trail.events.len() {
                let Some(Some(assignment)) = self.assignment.get_mut() else { return Ok(()) };
                return assignment
                    .propagate(&mut LcgContext { instance, resource_vars, trail, work }, &mut self.brancher.preferred);
            }
        }
    }

    /// `None` if the conflict depends on no decision, which proves the horizon infeasible.
    fn learn_clause(&mut self, conflict: Conflict) -> Option<()> {
        self.conflicts += 1;
        let backjump = self.analyzer.analyse_conflict(conflict, &self.trail, &mut self.clauses, &mut self.work);
        self.log_conflict(conflict, backjump.is_some());
        let backjump = backjump?;
        self.brancher.record_conflict(&self.analyzer.involved, &self.trail);
        self.backtrack(backjump.level);
        match self.analyzer.clause[..] {
            [only] => self.trail.infer(only, []),
            ref clause => {
                let number = self.clauses.add(clause, backjump.lbd, self.trail.add_origin());
                self.trail.set(clause[0], Antecedent::Clause(number))
            }
        }
        .expect("backtracking reopens the learned bound");
        Some(())
    }

    fn restart(&mut self) -> TrailResult {
        self.backtrack(0);
        self.restarts += 1;
        self.next_restart = self.conflicts + RESTART_UNIT * compute_luby(self.restarts + 1);
        if self.clauses.len() > self.clause_limit {
            self.log_root();
            self.clauses.reduce(&mut self.trail)?;
            self.clause_limit =
                (self.clause_limit + CLAUSE_LIMIT_INCREMENT).max(self.clauses.len() * CLAUSE_LIMIT_PERCENT / 100);
        }
        Ok(())
    }

    fn backtrack(&mut self, level: u32) {
        if level < self.trail.level() {
            self.trail.backtrack(level);
            self.timetable.backtrack(level);
            self.propagated = self.trail.events.len();
        }
    }
}

#[cfg(test)]
#[path = "../../../tests/properties/learning.rs"]
mod tests;
