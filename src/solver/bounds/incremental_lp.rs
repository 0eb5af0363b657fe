//! The bin-packing LP for many subsets of the same items. Only the right-hand side changes between them, so the dual
//! simplex method continues from the last basis, and column generation keeps its patterns.
//!
//! Floating point only chooses the weights. An exact knapsack gives their capacity, so every result is valid.

use itertools::Itertools;

use super::knapsack::{ItemType, Knapsack};
use crate::solver::{
    BASE_LP_COEFFICIENT, LP_COST_PERTURBATION, LP_TOLERANCE, MAX_LP_COLUMNS, MAX_PIVOTS_PER_BASIS, MAX_PIVOTS_PER_LP,
    MIN_LP_OVERLOAD, Stage, Work, work,
};

/// The approximate weight of a full bin.
const SCALE: f64 = (1 << 20) as f64;
/// A smaller magnitude is the rounding error of a zero.
const ZERO_TOLERANCE: f64 = 1e-12;

/// A pattern, with a cost of 1 bin; or, at no cost, a surplus item or the use of an item's space for a smaller one.
struct Column {
    cost: f64,
    /// Pairs of a size class and a coefficient.
    terms: Vec<(usize, f64)>,
}

impl Column {
    #[inline]
    fn multiply(&self, row: &[f64]) -> f64 {
        self.terms.iter().map(|&(class, coefficient)| row[class] * coefficient).sum()
    }
}

/// Minimises the bins whose patterns cover the required items, with a row for each size class.
pub(crate) struct IncrementalPackingLp {
    item_types: Vec<ItemType>,
    capacity: usize,
    columns: Vec<Column>,
    /// The dense inverse of the basis, the values of the basic variables, and the dual value of each size class.
    inverse: Vec<Vec<f64>>,
    values: Vec<f64>,
    duals: Vec<f64>,
    /// The pivots since the last reset.
    pivot_count: usize,
}

impl IncrementalPackingLp {
    /// `classes` are pairs of a positive size and an item count, sorted by size.
    pub fn new(classes: &[(usize, usize)], capacity: usize) -> Self {
        let item_types = classes.iter().map(|&(size, count)| ItemType { size, count, weight: 0 }).collect();
        let (columns, inverse, values, duals) = Default::default();
        let mut lp = Self { item_types, capacity, columns, inverse, values, duals, pivot_count: 0 };
        for class in 0..classes.len() {
            lp.columns.push(Column { cost: 0.0, terms: vec![(class, -1.0)] });
        }
        for class in 0..classes.len() {
            lp.add_column(1.0, vec![(class, 1.0)]);
            if class > 0 {
                lp.add_column(0.0, vec![(class, -1.0), (class - 1, 1.0)]);
            }
        }
        lp.reset_basis();
        lp
    }

    /// Weights for the size classes and the maximum weight of a bin, if they prove that `bin_count` bins cannot hold
    /// the items whose classes `required` lists. The weights are valid for all items.
    pub fn find_overload(
        &mut self,
        required: impl Iterator<Item = usize>,
        bin_count: Stage,
        work: &mut Work,
    ) -> Option<(Vec<i32>, i32)> {
        let mut counts = vec![0; self.item_types.len()];
        required.for_each(|class| counts[class] += 1);
        let demands = counts.iter().map(|&count| f64::from(count) + BASE_LP_COEFFICIENT).collect_vec();
        if self.pivot_count > MAX_PIVOTS_PER_BASIS {
            self.reset_basis();
        }
        self.values = self.inverse.iter().map(|row| multiply_rows(row, &demands)).collect();
        *work += work::update_basis(counts.len() * counts.len());
        for _ in 0..MAX_PIVOTS_PER_LP {
            *work += work::price_columns(self.columns.len());
            let leaving = self.values.iter().position_min_by(|a, b| a.total_cmp(b))?;
            if self.values[leaving] < -LP_TOLERANCE {
                self.run_dual_pivot(leaving, work)?;
                continue;
            }
            if multiply_rows(&self.duals, &demands) < f64::from(bin_count) + MIN_LP_OVERLOAD {
                return None;
            }
            let reduced_costs = self.columns.iter().map(|column| column.cost - column.multiply(&self.duals));
            let (mut entering, reduced_cost) = reduced_costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
            if reduced_cost > -LP_TOLERANCE {
                for (item_type, dual) in self.item_types.iter_mut().zip(&self.duals) {
                    item_type.weight = (dual.clamp(0.0, 1.0) * SCALE) as i32;
                }
                let knapsack = Knapsack::new(&self.item_types, self.capacity);
                *work += work::solve_knapsack(knapsack.cell_count() / 2);
                let max_weight = knapsack.max_weights()[self.capacity];
                let weights = self.item_types.iter().map(|item_type| item_type.weight);
                let total: i64 = weights.clone().zip(&counts).map(|(weight, &count)| i64::from(weight * count)).sum();
                if f64::from(max_weight) <= SCALE * (1.0 + MIN_LP_OVERLOAD) && total > i64::from(max_weight * bin_count)
                {
                    return Some((weights.collect(), max_weight));
                } else if f64::from(max_weight) <= SCALE * (1.0 + 4.0 * LP_COST_PERTURBATION) {
                    return None;
                }
                let terms = knapsack.iter_best_items(self.capacity).map(|(class, count)| (class, count as f64));
                entering = self.add_column(1.0, terms.collect());
            }
            self.run_primal_pivot(entering, work)?;
        }
        self.reset_basis();
        None
    }

    /// Distinct perturbations of the costs keep the dual simplex method from cycling.
    fn add_column(&mut self, cost: f64, terms: Vec<(usize, f64)>) -> usize {
        let noise = fastrand::Rng::with_seed(self.columns.len() as u64).f64();
        self.columns.push(Column { cost: cost + LP_COST_PERTURBATION * (1.0 + noise), terms });
        self.columns.len() - 1
    }

    /// Returns to the basis of surplus variables, which is dual feasible. This discards accumulated rounding errors.
    fn reset_basis(&mut self) {
        let size = self.item_types.len();
        self.inverse = (0..size).map(|row| (0..size).map(|column| -f64::from(row == column)).collect()).collect();
        (self.duals, self.pivot_count) = (vec![0.0; size], 0);
        if self.columns.len() > MAX_LP_COLUMNS {
            self.columns.drain(3 * size..MAX_LP_COLUMNS / 2);
        }
    }

    /// `None` if rounding errors leave no entering column.
    fn run_dual_pivot(&mut self, leaving: usize, work: &mut Work) -> Option<()> {
        let (mut entering, mut min_ratio) = (None, f64::INFINITY);
        for (index, column) in self.columns.iter().enumerate() {
            let rate = -column.multiply(&self.inverse[leaving]);
            if rate > LP_TOLERANCE {
                let ratio = ((column.cost - column.multiply(&self.duals)).max(0.0) + LP_TOLERANCE) / rate;
                if ratio < min_ratio {
                    (entering, min_ratio) = (Some(index), ratio);
                }
            }
        }
        self.pivot_count += usize::from(entering.is_none()) * MAX_PIVOTS_PER_BASIS;
        self.exchange_basis(entering?, leaving, &self.transform_column(entering?), work);
        Some(())
    }

    /// `None` if rounding errors leave no leaving row.
    fn run_primal_pivot(&mut self, entering: usize, work: &mut Work) -> Option<()> {
        let rates = self.transform_column(entering);
        let get_ratio = |&row: &usize| (self.values[row].max(0.0) + LP_TOLERANCE / 16.0) / rates[row];
        let rows = (0..rates.len()).filter(|&row| rates[row] > LP_TOLERANCE);
        let leaving = rows.min_by(|a, b| get_ratio(a).total_cmp(&get_ratio(b)));
        self.pivot_count += usize::from(leaving.is_none()) * MAX_PIVOTS_PER_BASIS;
        self.exchange_basis(entering, leaving?, &rates, work);
        Some(())
    }

    /// The column with this `index`, in terms of the basis.
    fn transform_column(&self, index: usize) -> Vec<f64> {
        self.inverse.iter().map(|row| self.columns[index].multiply(row)).collect()
    }

    /// `rates` is the transformed column `entering`.
    fn exchange_basis(&mut self, entering: usize, leaving: usize, rates: &[f64], work: &mut Work) {
        let reduced_cost = self.columns[entering].cost - self.columns[entering].multiply(&self.duals);
        let mut pivot_row = std::mem::take(&mut self.inverse[leaving]);
        pivot_row.iter_mut().for_each(|entry| *entry /= rates[leaving]);
        let step = self.values[leaving] / rates[leaving];
        let add_pivot_row = |row: &mut [f64], factor: f64| {
            row.iter_mut().zip(&pivot_row).for_each(|(entry, pivot)| *entry += factor * pivot);
        };
        for (row, &rate) in rates.iter().enumerate().filter(|(_, rate)| rate.abs() > ZERO_TOLERANCE) {
            add_pivot_row(&mut self.inverse[row], -rate);
            self.values[row] -= rate * step;
            *work += work::update_basis(rates.len() / 2);
        }
        add_pivot_row(&mut self.duals, reduced_cost);
        (self.inverse[leaving], self.values[leaving]) = (pivot_row, step);
        self.pivot_count += 1;
    }
}

fn multiply_rows(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}
