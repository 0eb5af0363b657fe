//! An integer program in memory, for HiGHS.

use std::io::{self, ErrorKind};

use oxc_index::IndexSlice;

use super::{Column, Columns, ModelBuilder, ModelRow};
use crate::model::Stop;

#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(super) columns: Columns,
    /// For each row, the end of its terms, whether it is an equation, and its right-hand side.
    rows: Vec<(u32, bool, i64)>,
    terms: Vec<(Column, i64)>,
}

impl Model {
    /// Fails if `stop` is due first.
    pub fn build<T>(stop: &Stop, build: impl FnOnce(&mut ModelBuilder) -> io::Result<T>) -> io::Result<(Self, T)> {
        Self::build_within(usize::MAX, stop, build)
    }

    /// Like `build`, and also fails if the model has more than `max_nonzeros` nonzeros.
    pub fn build_within<T>(
        max_nonzeros: usize,
        stop: &Stop,
        build: impl FnOnce(&mut ModelBuilder) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let (mut rows, mut terms) = (Vec::new(), Vec::new());
        let mut keep = |_: &Columns, _: std::fmt::Arguments, row: ModelRow| {
            terms.extend(row.terms);
            rows.push((terms.len() as u32, row.is_equation, row.limit));
            if terms.len() > max_nonzeros { Err(ErrorKind::OutOfMemory.into()) } else { Ok(()) }
        };
        let mut builder = ModelBuilder::new(stop, &mut keep);
        let built = build(&mut builder)?;
        Ok((Self { columns: builder.columns, rows, terms }, built))
    }

    pub fn nonzeros(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn compute_cost(&self, values: &IndexSlice<Column, [i32]>) -> i64 {
        self.columns.costs().iter().map(|&(column, cost)| cost * i64::from(values[column])).sum()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = ModelRow<'_>> {
        let mut start = 0;
        self.rows.iter().map(move |&(end, is_equation, limit)| {
            let terms = &self.terms[std::mem::replace(&mut start, end as usize)..end as usize];
            ModelRow { terms, limit, is_equation }
        })
    }
}
