//! Cardinality constraints: a variable is at least the number of true literals in a list.

use oxc_index::{IndexVec, index_vec};

use super::{Lit, Trail, TrailResult, Var};
use crate::solver::{Work, work};

pub(super) struct Cardinalities {
    all: Vec<(Var, Vec<Lit>)>,
    /// For each variable, the indices of the constraints that involve it.
    occurrences: IndexVec<Var, Vec<usize>>,
    changed: Vec<usize>,
}

impl Cardinalities {
    pub fn new(variable_count: usize) -> Self {
        Self { all: Vec::new(), occurrences: index_vec![Vec::new(); variable_count], changed: Vec::new() }
    }

    /// The decision level must be 0.
    pub fn add(&mut self, total: Var, terms: Vec<Lit>) {
        terms.iter().map(|term| term.var()).chain([total]).for_each(|var| self.occurrences[var].push(self.all.len()));
        self.changed.push(self.all.len());
        self.all.push((total, terms));
    }

    #[inline]
    pub fn notify(&mut self, var: Var) {
        self.changed.extend(self.occurrences.get(var).into_iter().flatten());
    }

    pub fn propagate(&mut self, trail: &mut Trail, work: &mut Work) -> TrailResult {
        self.changed.sort_unstable();
        self.changed.dedup();
        while let Some(sum) = self.changed.pop() {
            let (total, terms) = &self.all[sum];
            *work += work::count_terms(terms.len());
            let upper = trail.upper(*total);
            let true_terms: Vec<Lit> =
                terms.iter().copied().filter(|&term| trail.holds(term)).take(upper as usize + 1).collect();
            trail.infer(Lit::at_least(*total, true_terms.len() as i32), true_terms.iter().copied())?;
            for &term in terms.iter().filter(|_| true_terms.len() as i32 == upper) {
                if !trail.holds(term) {
                    trail.infer(!term, true_terms.iter().copied().chain([Lit::at_most(*total, upper)]))?;
                }
            }
        }
        Ok(())
    }
}
