//! Weighted sums of literals as clauses: the generalized totalizer (Joshi, Martins and Manquinho).

use itertools::Itertools;

use crate::solver::lcg::{Formula, FormulaLiteral};
use crate::solver::tuning::MAX_LATENCY_CLAUSES;

/// An integer in order encoding. It is at least the quantity that it stands for, and can equal it.
#[derive(Clone, Default)]
pub(super) struct EncodedSum {
    min_value: i64,
    /// Each greater value in ascending order, with the literal that the integer is at least that value.
    steps: Vec<(i64, FormulaLiteral)>,
}

impl EncodedSum {
    pub fn from_constant(min_value: i64) -> Self {
        Self { min_value, steps: Vec::new() }
    }

    /// The number of true `literals`. `None` if `formula` would become too large.
    pub fn count_literals(formula: &mut Formula, literals: &[FormulaLiteral]) -> Option<Self> {
        let terms = literals.iter().map(|&literal| Self { min_value: 0, steps: vec![(1, literal)] });
        Self::add_terms(formula, terms, literals.len() as i64)
    }

    /// The sum of `terms`, which is required to be at most `max_value`. The sum of their minima must not exceed that.
    /// `None` if `formula` would become too large.
    pub fn add_terms(formula: &mut Formula, terms: impl IntoIterator<Item = Self>, max_value: i64) -> Option<Self> {
        let terms = terms.into_iter().collect_vec();
        let slack = max_value - terms.iter().map(|term| term.min_value).sum::<i64>();
        terms.iter().try_fold(Self::default(), |sum, term| sum.add_term(formula, term, slack))
    }

    /// The sum with `other`, which is required to exceed its minimum by at most `slack`.
    fn add_term(&self, formula: &mut Formula, other: &Self, slack: i64) -> Option<Self> {
        if formula.count_clauses() + (self.steps.len() + 1) * (other.steps.len() + 1) > MAX_LATENCY_CLAUSES {
            return None;
        }
        let min_value = self.min_value + other.min_value;
        let pairs = self.iter_values().cartesian_product(other.iter_values()).skip(1);
        let pairs = pairs.map(|((first, first_literal), (second, second_literal))| {
            (first + second, first_literal.into_iter().chain(second_literal))
        });
        let values = pairs.clone().map(|(value, _)| value).filter(|&value| value <= min_value + slack);
        let values = values.sorted_unstable().dedup().collect_vec();
        let variable = formula.add_variable(values.len() as i32);
        let steps = values.iter().zip(1..).map(|(&value, index)| (value, variable.at_least(index))).collect_vec();
        for (value, premises) in pairs {
            let conclusion = values.binary_search(&value).ok().map(|index| steps[index].1);
            formula.add_clause(premises.map(|premise| !premise).chain(conclusion));
        }
        Some(Self { min_value, steps })
    }

    fn iter_values(&self) -> impl Iterator<Item = (i64, Option<FormulaLiteral>)> + Clone {
        [(self.min_value, None)].into_iter().chain(self.steps.iter().map(|&(value, literal)| (value, Some(literal))))
    }

    /// The maximum of this integer and `min_value`.
    pub fn raise_to(mut self, min_value: i64) -> Self {
        self.steps.retain(|&(value, _)| value > min_value);
        Self { min_value: self.min_value.max(min_value), ..self }
    }

    /// `factor` must not be negative.
    pub fn multiply(self, factor: i64) -> Self {
        let steps = self.steps.into_iter().map(|(value, literal)| (value * factor, literal)).collect();
        Self { min_value: 0, steps }.raise_to(self.min_value * factor)
    }

    /// The literal that it is below `value`, which must exceed its minimum. `None` if that always holds.
    pub fn find_literal_below(&self, value: i64) -> Option<FormulaLiteral> {
        self.steps.iter().find(|step| step.0 >= value).map(|&(_, literal)| !literal)
    }
}
