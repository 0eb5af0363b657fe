//! A model's columns. Those that differ only in a number share their name and domain, so each takes eight bytes.

use std::fmt::{self, Display, Write};
use std::ops::{Range, RangeInclusive};

use oxc_index::{IndexVec, define_index_type};

define_index_type! {
    pub(crate) struct Column = u32;
}

define_index_type! {
    /// Columns named `stem`, a number and a closing bracket.
    pub(crate) struct Family = u32;
}

/// The number of a column that is named by its family's stem alone.
const UNNUMBERED: i32 = i32::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Domain {
    pub(super) lower: i64,
    pub(super) upper: i64,
    pub(super) is_integer: bool,
}

impl Domain {
    pub const BINARY: Self = Self { lower: 0, upper: 1, is_integer: true };

    pub fn integer(range: RangeInclusive<impl Into<i64>>) -> Self {
        let (lower, upper) = range.into_inner();
        Self { lower: lower.into(), upper: upper.into(), is_integer: true }
    }

    pub fn continuous(range: RangeInclusive<impl Into<i64>>) -> Self {
        Self { is_integer: false, ..Self::integer(range) }
    }
}

#[derive(Debug, Default)]
pub(super) struct Columns {
    columns: IndexVec<Column, (Family, i32)>,
    /// The range of each family's stem in `stems`, and its domain.
    families: IndexVec<Family, (Range<usize>, Domain)>,
    stems: String,
    /// The terms to minimise, sorted by column, once they are set.
    pub objective: Option<Vec<(Column, i64)>>,
}

impl Columns {
    pub fn add_family(&mut self, stem: fmt::Arguments, domain: Domain) -> Family {
        let start = self.stems.len();
        self.stems.write_fmt(stem).expect("writing to a string cannot fail");
        self.families.push((start..self.stems.len(), domain))
    }

    pub fn add(&mut self, family: Family, number: Option<i32>) -> Column {
        self.columns.push((family, number.unwrap_or(UNNUMBERED)))
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn all(&self) -> impl Iterator<Item = Column> + use<> {
        (0..self.len()).map(Column::new)
    }

    pub fn domain(&self, column: Column) -> Domain {
        self.families[self.columns[column].0].1
    }

    pub fn costs(&self) -> &[(Column, i64)] {
        self.objective.as_deref().unwrap_or_default()
    }

    pub fn get_cost(&self, column: Column) -> i64 {
        self.costs().binary_search_by_key(&column, |term| term.0).map_or(0, |index| self.costs()[index].1)
    }

    pub fn name(&self, column: Column) -> impl Display {
        let (family, number) = self.columns[column];
        fmt::from_fn(move |f| {
            f.write_str(&self.stems[self.families[family].0.clone()])?;
            if number == UNNUMBERED { Ok(()) } else { number.fmt(f).and_then(|()| f.write_char(')')) }
        })
    }
}
