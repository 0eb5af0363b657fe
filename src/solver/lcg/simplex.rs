//! A dense dual simplex method that only decides feasibility. It keeps its basis when bounds change, so that a search
//! node takes a few pivots. It works in floating point, and its results are only proposals.

use fastrand::Rng;

use crate::solver::{Work, work};

/// Smaller violations and coefficients are rounding errors.
const TOLERANCE: f64 = 1e-7;

/// The variables are the columns, followed by the activity of each row. All their bounds are finite.
pub(super) struct DualSimplex {
    /// The lower and upper bound of each variable.
    pub bounds: Vec<[f64; 2]>,
    pub values: Vec<f64>,
    basic: Vec<usize>,
    nonbasic: Vec<usize>,
    /// Each basic variable as a linear combination of the nonbasic ones.
    tableau: Vec<Vec<f64>>,
    /// The reduced costs of a random objective, which only prevents cycling.
    costs: Vec<f64>,
}

impl DualSimplex {
    /// Each column lists its coefficients with their rows. The bounds of the columns start at 0.
    pub fn new(columns: &[Vec<(usize, f64)>], row_bounds: Vec<[f64; 2]>) -> Self {
        let (column_count, count) = (columns.len(), columns.len() + row_bounds.len());
        let mut tableau = vec![vec![0.0; column_count]; row_bounds.len()];
        for (column, coefficients) in columns.iter().enumerate() {
            coefficients.iter().for_each(|&(row, coefficient)| tableau[row][column] = coefficient);
        }
        let mut rng = Rng::with_seed(0);
        Self {
            bounds: [vec![[0.0; 2]; column_count], row_bounds].concat(),
            values: vec![0.0; count],
            basic: (column_count..count).collect(),
            nonbasic: (0..column_count).collect(),
            tableau,
            costs: (0..column_count).map(|_| rng.f64()).collect(),
        }
    }

    /// Returns a multiplier for each row, such that their weighted sum is infeasible (Farkas' lemma). A positive one
    /// stands for the row's upper bound. `None` if the bounds are feasible, or undecided after `max_pivots`.
    pub fn find_infeasibility(&mut self, max_pivots: usize, work: &mut Work) -> Option<Vec<f64>> {
        *work += work::scan_tableau(self.bounds.len());
        for column in 0..self.nonbasic.len() {
            let variable = self.nonbasic[column];
            let step = self.bounds[variable][usize::from(self.costs[column] < 0.0)] - self.values[variable];
            if step != 0.0 {
                self.shift_nonbasic(column, step);
                *work += work::scan_tableau(self.basic.len());
            }
        }
        for _ in 0..max_pivots {
            *work += work::scan_tableau(self.bounds.len());
            let get_violation = |&variable: &usize| {
                let [lower, upper] = self.bounds[variable];
                self.values[variable].clamp(lower, upper) - self.values[variable]
            };
            let violations = self.basic.iter().map(get_violation).enumerate();
            let (row, violation) = violations.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            if violation.abs() < TOLERANCE {
                return None;
            }
            let Some(column) = self.select_entering(row, violation) else {
                return Some(self.extract_multipliers(row, violation.signum()));
            };
            self.shift_nonbasic(column, violation / self.tableau[row][column]);
            *work += work::update_tableau(self.pivot(row, column) / 2);
        }
        None
    }

    /// The ratio test. `None` if all nonbasic variables together cannot change the variable of `row` by `violation`.
    fn select_entering(&self, row: usize, violation: f64) -> Option<usize> {
        let (mut reach, mut best) = (0.0, (f64::INFINITY, None));
        for (column, &coefficient) in self.tableau[row].iter().enumerate().filter(|it| it.1.abs() > TOLERANCE) {
            let variable = self.nonbasic[column];
            let range = self.bounds[variable][usize::from(coefficient * violation > 0.0)] - self.values[variable];
            let ratio = (self.costs[column] / coefficient).abs();
            reach += (range * coefficient).abs();
            if range.abs() > TOLERANCE && ratio < best.0 {
                best = (ratio, Some(column));
            }
        }
        best.1.filter(|_| reach > violation.abs() - TOLERANCE)
    }

    fn extract_multipliers(&self, row: usize, sign: f64) -> Vec<f64> {
        let mut multipliers = vec![0.0; self.bounds.len()];
        self.nonbasic.iter().zip(&self.tableau[row]).for_each(|(&variable, it)| multipliers[variable] = sign * it);
        multipliers[self.basic[row]] = -sign;
        multipliers.split_off(self.nonbasic.len())
    }

    fn shift_nonbasic(&mut self, column: usize, step: f64) {
        self.values[self.nonbasic[column]] += step;
        self.basic.iter().zip(&self.tableau).for_each(|(&variable, row)| self.values[variable] += step * row[column]);
    }

    /// Returns the number of coefficients updated.
    fn pivot(&mut self, row: usize, column: usize) -> usize {
        let mut pivot_row = std::mem::take(&mut self.tableau[row]);
        let factor = -1.0 / std::mem::replace(&mut pivot_row[column], -1.0);
        pivot_row.iter_mut().for_each(|coefficient| *coefficient *= factor);
        let mut update_count = 0;
        for other in self.tableau.iter_mut().chain([&mut self.costs]).filter(|other| !other.is_empty()) {
            let factor = std::mem::take(&mut other[column]);
            if factor.abs() > TOLERANCE * 1e-4 {
                other.iter_mut().zip(&pivot_row).for_each(|(coefficient, added)| *coefficient += factor * added);
                update_count += other.len();
            }
        }
        self.tableau[row] = pivot_row;
        std::mem::swap(&mut self.basic[row], &mut self.nonbasic[column]);
        update_count
    }
}
