//! Linear expressions with integer coefficients.

use std::ops::{Add, AddAssign, Mul, Sub};

use super::Column;

#[derive(Clone, Debug, Default)]
pub(crate) struct Sum {
    pub(super) terms: Vec<(Column, i64)>,
    pub(super) constant: i64,
}

impl Sum {
    /// Merges the terms of each column, and drops those with a zero coefficient.
    pub(super) fn merge_terms(mut self) -> Self {
        self.terms.sort_unstable_by_key(|&(column, _)| column);
        self.terms.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        self.terms.retain(|&(_, coefficient)| coefficient != 0);
        self
    }

    /// Applies `change` to each coefficient and to the constant.
    pub(super) fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        let terms = self.terms.iter().map(|&(column, coefficient)| (column, change(coefficient)));
        Self { terms: terms.filter(|&(_, coefficient)| coefficient != 0).collect(), constant: change(self.constant) }
    }
}

impl From<i64> for Sum {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Column> for Sum {
    fn from(column: Column) -> Self {
        Self { terms: vec![(column, 1)], constant: 0 }
    }
}

impl From<i32> for Sum {
    fn from(constant: i32) -> Self {
        i64::from(constant).into()
    }
}

impl<T: Into<Sum>> AddAssign<T> for Sum {
    fn add_assign(&mut self, other: T) {
        let other = other.into();
        self.terms.extend(other.terms);
        self.constant += other.constant;
    }
}

impl<T: Into<Sum>> Add<T> for Sum {
    type Output = Self;
    fn add(mut self, other: T) -> Self {
        self += other;
        self
    }
}

impl<T: Into<Sum>> Sub<T> for Sum {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl Mul<i64> for Sum {
    type Output = Self;
    fn mul(mut self, coefficient: i64) -> Self {
        self.terms.iter_mut().for_each(|term| term.1 *= coefficient);
        self.constant *= coefficient;
        self
    }
}

impl<T: Into<Sum>> std::iter::Sum<T> for Sum {
    fn sum<I: Iterator<Item = T>>(items: I) -> Self {
        items.fold(Self::default(), Add::add)
    }
}
