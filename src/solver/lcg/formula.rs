//! Solves an instance together with further clauses over its stages, its table parts and auxiliary variables.

use std::ops::Not;
use std::sync::Arc;

use itertools::Itertools;

use super::{LcgResult, LcgSolver, Lit, Trail, Var};
use crate::solver::{Instance, Node, Schedule, Stage, TableId, Work, build_weight_functions};

/// An integer variable of a [`Formula`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum FormulaVariable {
    /// The stage of a node.
    Stage(Node),
    /// The units that a table has in a stage or earlier.
    Units(TableId, Stage),
    /// The result of [`Formula::add_variable`].
    Auxiliary(usize),
}

impl FormulaVariable {
    pub fn at_least(self, value: i32) -> FormulaLiteral {
        FormulaLiteral { variable: self, value, is_negated: false }
    }

    pub fn at_most(self, value: i32) -> FormulaLiteral {
        !self.at_least(value + 1)
    }
}

/// `variable` ≥ `value`, or its negation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FormulaLiteral {
    variable: FormulaVariable,
    value: i32,
    is_negated: bool,
}

impl Not for FormulaLiteral {
    type Output = Self;
    fn not(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

/// Constraints beside those of an instance. Once the stages, the parts and the choices are fixed, propagation must
/// leave a solution at the lower bounds of the other variables.
#[derive(Default)]
pub(crate) struct Formula {
    upper_bounds: Vec<i32>,
    choices: Vec<FormulaLiteral>,
    clauses: Vec<Vec<FormulaLiteral>>,
    differences: Vec<(FormulaVariable, FormulaVariable, i32)>,
}

impl Formula {
    /// Adds a variable with the domain `0..=upper_bound`.
    pub fn add_variable(&mut self, upper_bound: i32) -> FormulaVariable {
        self.upper_bounds.push(upper_bound);
        FormulaVariable::Auxiliary(self.upper_bounds.len() - 1)
    }

    /// Adds a Boolean variable that is false unless the clauses imply it.
    pub fn add_flag(&mut self) -> FormulaLiteral {
        self.add_variable(1).at_least(1)
    }

    /// Adds a Boolean variable on which the solver branches.
    pub fn add_choice(&mut self) -> FormulaLiteral {
        let choice = self.add_flag();
        self.choices.push(choice);
        choice
    }

    /// `literals` must not be empty, nor bound one variable twice from the same side.
    pub fn add_clause(&mut self, literals: impl IntoIterator<Item = FormulaLiteral>) {
        self.clauses.push(literals.into_iter().collect());
    }

    /// Requires `from` + `lag` ≤ `to`.
    pub fn add_difference(&mut self, from: FormulaVariable, to: FormulaVariable, lag: i32) {
        self.differences.push((from, to, lag));
    }

    pub fn count_clauses(&self) -> usize {
        self.clauses.len()
    }
}

pub(crate) struct FormulaSolver {
    search: LcgSolver,
    auxiliary_vars: Vec<Var>,
    choices: Vec<FormulaLiteral>,
}

impl FormulaSolver {
    /// `instance` must have a solution within `horizon`.
    pub fn new(instance: Arc<Instance>, horizon: Stage, formula: Formula) -> Self {
        let functions = &build_weight_functions(&instance);
        let (search, auxiliary_vars) =
            LcgSolver::with_counters(instance, functions, horizon, Trail::default(), &formula.upper_bounds);
        let mut solver = Self { search, auxiliary_vars, choices: formula.choices };
        for (from, to, lag) in formula.differences {
            let (from_var, to_var) = (solver.get_var(from), solver.get_var(to));
            solver.search.differences.add(Lit::at_least(from_var, 0), Lit::at_least(to_var, lag));
            // A difference is propagated only when a bound changes.
            solver.add_clause(&[to.at_least(solver.search.trail.lower(from_var) + lag)]);
            solver.add_clause(&[from.at_most(solver.search.trail.upper(to_var) - lag)]);
        }
        formula.clauses.iter().for_each(|clause| solver.add_clause(clause));
        solver.search.clause_limit += formula.clauses.len();
        solver
    }

    fn get_var(&self, variable: FormulaVariable) -> Var {
        match variable {
            FormulaVariable::Stage(node) => node.into(),
            FormulaVariable::Units(table, stage) => self.search.table_vars[table].get_total(stage),
            FormulaVariable::Auxiliary(index) => self.auxiliary_vars[index],
        }
    }

    fn get_lit(&self, literal: FormulaLiteral) -> Lit {
        let lit = Lit::at_least(self.get_var(literal.variable), literal.value);
        if literal.is_negated { !lit } else { lit }
    }

    /// As [`Formula::add_clause`]. The search restarts, and keeps its learned clauses.
    pub fn add_clause(&mut self, literals: &[FormulaLiteral]) {
        self.search.backtrack(0);
        self.search.add_clause(&literals.iter().map(|&literal| self.get_lit(literal)).collect_vec());
    }

    /// Sets the preferred values to those of `schedule`.
    pub fn set_preferred(&mut self, schedule: &Schedule) {
        self.search.set_preferred(schedule);
    }

    /// Searches for about `budget` work units. Returns the result and the work done.
    pub fn run(&mut self, budget: Work) -> (LcgResult, Work) {
        loop {
            let result = self.search.search(budget);
            let is_open = |&lit: &Lit| !self.search.trail.holds(lit) && !self.search.trail.holds(!lit);
            match (result, self.choices.iter().map(|&choice| self.get_lit(choice)).find(is_open)) {
                (LcgResult::Feasible(_), Some(choice)) => {
                    self.search.trail.decide(!choice);
                    if self.search.work >= budget {
                        return (LcgResult::Paused, std::mem::take(&mut self.search.work));
                    }
                }
                (result, _) => return (result, std::mem::take(&mut self.search.work)),
            }
        }
    }
}
