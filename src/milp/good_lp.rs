//! A model in good_lp's terms, for HiGHS and for a caller to build on.

use good_lp::{Constraint, Expression, ProblemVariables, Variable, variable};
use oxc_index::IndexVec;

use super::{Column, Model, Sum};

/// The variable of each of a model's columns.
#[derive(Debug)]
pub(crate) struct GoodLpVariables(IndexVec<Column, Variable>);

impl GoodLpVariables {
    /// Adds them to `problem`.
    pub fn new(model: &Model, problem: &mut ProblemVariables) -> Self {
        let add = |column| {
            let domain = model.columns.domain(column);
            let definition = variable().clamp(domain.lower as f64, domain.upper as f64);
            problem.add(if domain.is_integer { definition.integer() } else { definition })
        };
        Self(model.columns.all().map(add).collect())
    }

    pub fn objective(&self, model: &Model) -> Expression {
        self.sum_terms(model.columns.costs())
    }

    pub fn constraints(&self, model: &Model) -> impl Iterator<Item = Constraint> {
        model.rows().map(|row| {
            let (sum, limit) = (self.sum_terms(row.terms), row.limit as f64);
            if row.is_equation { sum.eq(limit) } else { sum.leq(limit) }
        })
    }

    pub fn expression(&self, sum: &Sum) -> Expression {
        self.sum_terms(&sum.terms) + sum.constant as f64
    }

    /// The column values in `solution`, rounded to integers.
    pub fn values(&self, solution: &impl good_lp::Solution) -> IndexVec<Column, i32> {
        self.0.iter().map(|&variable| solution.value(variable).round() as i32).collect()
    }

    fn sum_terms(&self, terms: &[(Column, i64)]) -> Expression {
        let mut sum = Expression::with_capacity(terms.len());
        terms.iter().for_each(|&(column, coefficient)| sum.add_mul(coefficient as f64, self.0[column]));
        sum
    }
}

/// The model as a problem of `solver`, with a row that limits the objective to `max_cost`.
pub(super) fn build_problem<S: good_lp::Solver>(model: &Model, max_cost: Option<i64>, solver: S) -> S::Model {
    let mut problem = ProblemVariables::new();
    let variables = GoodLpVariables::new(model, &mut problem);
    let problem = problem.minimise(variables.objective(model)).using(solver);
    let cost_row = max_cost.map(|limit| variables.objective(model).leq(limit as f64));
    good_lp::SolverModel::with_all(problem, variables.constraints(model).chain(cost_row))
}
