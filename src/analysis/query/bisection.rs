//! Bisection with a test that can time out.

use std::ops::Range;

use super::Feasibility;
use crate::model::Result;

/// Searches `range` for the lowest feasible value. Feasibility must be monotone in the value.
///
/// `pick` chooses a value in `low..high`, or returns `None` to end the search. A feasible answer of `test` carries the
/// value that it achieved, which may be below the tested one. After an infeasible or undecided answer the search
/// continues at `get_next` of the tested value.
///
/// Returns the lowest value achieved, or else `range.end`, and whether the highest rejected value is proven infeasible,
/// which is `None` if no value was rejected.
pub(crate) fn bisect<T: Copy + Ord>(
    range: Range<T>,
    pick: impl Fn(T, T) -> Option<T>,
    get_next: impl Fn(T) -> T,
    mut test: impl FnMut(T) -> Result<Feasibility<T>>,
) -> Result<(T, Option<bool>)> {
    let (mut low, mut high, mut is_refuted) = (range.start, range.end, None);
    while low < high
        && let Some(value) = pick(low, high)
    {
        match test(value)? {
            Feasibility::Feasible(achieved) => high = achieved,
            answer => (low, is_refuted) = (get_next(value), Some(matches!(answer, Feasibility::Infeasible))),
        }
    }
    Ok((high, is_refuted))
}
