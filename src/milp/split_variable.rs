//! Variables of any magnitude. Solver tolerances grow with the values, so the millions get a separate integer column.

use std::fmt;

use super::{Column, Domain, Family, ModelBuilder, Sum};

const MILLION: i64 = 1_000_000;

/// Split variables whose names differ only in the final number.
#[derive(Clone, Copy)]
pub(crate) struct SplitFamily {
    remainder: Family,
    millions: Option<Family>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SplitVariable {
    remainder: Column,
    millions: Option<Column>,
}

impl SplitFamily {
    /// The variables can take every value of `domain`, which must start at 0. Large ones can exceed it.
    pub fn new(model: &mut ModelBuilder, stem: fmt::Arguments, domain: Domain) -> Self {
        let millions = Domain::integer(0..=domain.upper / MILLION);
        let remainder = model.family(stem, Domain { upper: domain.upper.min(MILLION), ..domain });
        let millions = (domain.upper > MILLION).then(|| model.family(format_args!("millions_{stem}"), millions));
        Self { remainder, millions }
    }

    pub fn add_member(self, model: &mut ModelBuilder, number: i32) -> SplitVariable {
        let remainder = model.member(self.remainder, number);
        SplitVariable { remainder, millions: self.millions.map(|all| model.member(all, number)) }
    }
}

impl From<SplitVariable> for Sum {
    fn from(SplitVariable { remainder, millions }: SplitVariable) -> Self {
        let terms = millions.map(|millions| (millions, MILLION)).into_iter().chain([(remainder, 1)]).collect();
        Self { terms, constant: 0 }
    }
}
