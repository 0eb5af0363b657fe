//! Ranges of columns indexed by stage, and the order encoding of an integer.

use std::fmt;
use std::io;
use std::ops::Range;

use crate::milp::{Column, Domain, ModelBuilder, Sum};
use crate::solver::Stage;

/// Consecutive columns for consecutive stages.
#[derive(Clone, Copy)]
pub(super) struct ColumnRange {
    first: Stage,
    end: Stage,
    first_column: Column,
}

impl ColumnRange {
    /// Each column is named `stem` followed by its stage.
    pub fn new(model: &mut ModelBuilder, stem: fmt::Arguments, stages: Range<Stage>, domain: Domain) -> Self {
        let (first_column, family) = (model.next_column(), model.family(stem, domain));
        stages.clone().for_each(|stage| _ = model.member(family, stage));
        Self { first: stages.start, end: stages.end, first_column }
    }

    pub fn columns(self) -> impl Iterator<Item = (Stage, Column)> {
        (self.first..self.end).filter_map(move |stage| Some((stage, self.get_column(stage)?)))
    }

    /// 0 in a stage that has no column.
    pub fn get_term(self, stage: Stage) -> Sum {
        self.get_column(stage).map(Sum::from).unwrap_or_default()
    }

    pub fn sum_columns(self) -> Sum {
        self.columns().map(|(_, column)| column).sum()
    }

    pub fn get_column(self, stage: Stage) -> Option<Column> {
        (self.first..self.end).contains(&stage).then(|| self.first_column + (stage - self.first) as usize)
    }
}

/// An integer in `first..=last`, encoded by the binaries "is at most t".
#[derive(Clone, Copy)]
pub(super) struct OrderEncoding {
    pub first: Stage,
    pub last: Stage,
    pub binaries: ColumnRange,
}

impl OrderEncoding {
    /// The columns are named `kind(owner`, a stage and `)`.
    pub fn new(model: &mut ModelBuilder, kind: &str, owner: &str, first: Stage, last: Stage) -> io::Result<Self> {
        model.at_most(format_args!("window_{kind}({owner}{first},{})", last.max(0)), first, last)?;
        let binaries = ColumnRange::new(model, format_args!("{kind}({owner}"), first..last, Domain::BINARY);
        let encoding = Self { first, last: last.max(first), binaries };
        for (stage, column) in binaries.columns() {
            model.at_most(format_args!("step_{kind}({owner}{stage})"), encoding.is_at_most(stage - 1), column)?;
        }
        Ok(encoding)
    }

    pub fn is_at_most(self, stage: Stage) -> Sum {
        self.binaries.get_column(stage).map_or_else(|| i32::from(stage >= self.last).into(), Sum::from)
    }

    pub fn is_equal_to(self, stage: Stage) -> Sum {
        self.is_at_most(stage) - self.is_at_most(stage - 1)
    }

    pub fn value(self) -> Sum {
        Sum::from(self.last) - self.binaries.sum_columns()
    }
}
