//! Exact lower bounds from the dual values of an LP relaxation (Neumaier and Shcherbina 2004).

use std::collections::BTreeMap;

use super::{Column, Model};

/// A lower bound on the cost of all columns from some index on, as a linear function of the columns before that index.
/// It is a Benders cut in fixed-point arithmetic, with [`Self::SCALE`] units per unit of cost.
pub(crate) struct DualCut {
    pub constant: i128,
    coefficients: BTreeMap<Column, i128>,
}

impl DualCut {
    pub const SCALE: i128 = 1 << 40;

    pub fn get_coefficient(&self, column: Column) -> i128 {
        self.coefficients.get(&column).copied().unwrap_or(0)
    }

    /// The bound on an integral objective that the fixed-point bound `scaled` implies.
    pub fn round_bound(scaled: i128) -> i64 {
        num_integer::div_ceil(scaled, Self::SCALE).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

impl Model {
    /// The cut at each of the ascending `boundaries`, or `None` on overflow. It is valid for any `duals`: it adds the
    /// rows that have a column from the boundary on, times their dual values, and minimises over those columns' domains.
    pub fn compute_dual_cuts(&self, duals: &[f64], boundaries: &[Column]) -> Option<Vec<DualCut>> {
        let last_columns = self.rows().map(|row| row.terms.iter().map(|&(column, _)| column).max());
        let mut rows: Vec<_> = last_columns.zip(self.rows().zip(duals)).collect();
        rows.sort_by_key(|&(last_column, _)| last_column);
        let (mut constant, mut coefficients) = (0, BTreeMap::<Column, i128>::new());
        let (mut cuts, mut columns) = (Vec::new(), self.columns.all().collect::<Vec<_>>());
        for &boundary in boundaries.iter().rev() {
            while let Some((_, (row, dual))) = rows.pop_if(|(last_column, _)| *last_column >= Some(boundary)) {
                let dual = i128::from((dual * DualCut::SCALE as f64).round() as i64);
                let dual = if row.is_equation { dual } else { dual.min(0) };
                constant = dual.checked_mul(row.limit.into())?.checked_add(constant)?;
                for &(column, coefficient) in row.terms {
                    let total = coefficients.entry(column).or_default();
                    *total = total.checked_sub(dual * i128::from(coefficient))?;
                }
            }
            while let Some(column) = columns.pop_if(|column| *column >= boundary) {
                let cost = i128::from(self.columns.get_cost(column)) * DualCut::SCALE;
                let reduced_cost = cost.checked_add(coefficients.remove(&column).unwrap_or(0))?;
                let domain = self.columns.domain(column);
                let value = if reduced_cost > 0 { domain.lower } else { domain.upper };
                constant = reduced_cost.checked_mul(value.into())?.checked_add(constant)?;
            }
            cuts.push(DualCut { constant, coefficients: coefficients.clone() });
        }
        cuts.reverse();
        Some(cuts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::milp::highs::LpRelaxation;
    use crate::milp::{Domain, Sum};
    use crate::model::Stop;

    const VERTEX_COUNT: usize = 7;

    /// Vertex cover of a cycle: the optimum is 4, and that of the LP relaxation is 3.5.
    fn build_vertex_cover() -> (Model, [Column; VERTEX_COUNT]) {
        let built = Model::build(&Stop::never(), |model| {
            let vertices = std::array::from_fn(|vertex| model.column(format_args!("x{vertex}"), Domain::BINARY));
            model.minimise(vertices.into_iter().sum::<Sum>());
            for (index, &vertex) in vertices.iter().enumerate() {
                model.at_most(format_args!("e{index}"), 1, Sum::from(vertex) + vertices[(index + 1) % VERTEX_COUNT])?;
            }
            Ok(vertices)
        });
        built.unwrap()
    }

    #[test]
    fn optimal_dual_values_give_the_bound_of_the_relaxation() {
        let (model, vertices) = build_vertex_cover();
        let relaxation = LpRelaxation::solve(&model, &Stop::never()).unwrap();
        let cuts = model.compute_dual_cuts(&relaxation.duals, &vertices[..1]).unwrap();
        assert_eq!(2 * cuts[0].constant, 7 * DualCut::SCALE);
        assert_eq!(DualCut::round_bound(cuts[0].constant), 4);
    }

    #[test]
    fn every_cut_holds_for_any_dual_values() {
        let ((model, vertices), mut rng) = (build_vertex_cover(), fastrand::Rng::with_seed(1));
        let is_cover =
            |set: &u32| (0..VERTEX_COUNT).all(|vertex| (set >> vertex | set >> ((vertex + 1) % VERTEX_COUNT)) & 1 == 1);
        for _ in 0..300 {
            let duals = vertices.map(|_| [0.5 - 2.0 * rng.f64(), f64::NAN, -1e300][rng.usize(..20).saturating_sub(17)]);
            let cuts = model.compute_dual_cuts(&duals, &vertices).unwrap();
            for (cover, (boundary, cut)) in itertools::iproduct!((0..128).filter(is_cover), cuts.iter().enumerate()) {
                let chosen = (0..boundary).filter(|vertex| cover >> vertex & 1 == 1);
                let bound = cut.constant + chosen.map(|vertex| cut.get_coefficient(vertices[vertex])).sum::<i128>();
                assert!(DualCut::round_bound(bound) <= (cover >> boundary).count_ones().into(), "{duals:?}");
            }
        }
    }
}
