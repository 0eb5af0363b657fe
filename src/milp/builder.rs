//! Builds a MILP model with integer coefficients. Each row is streamed to a sink, and none is stored.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, ErrorKind};

use super::{Column, Columns, Domain, Family, Sum};
use crate::model::{MAX_EXPORTED_COLUMNS, Stop};

/// Solvers have an integrality tolerance of 0.00001. A larger coefficient could turn that into a unit of a row.
pub(crate) const MAX_COEFFICIENT: i64 = 10_000;
/// A row with a larger coefficient is split into one row for each digit in this base.
const BASE: i64 = 1000;
/// About a millisecond.
const TERMS_PER_POLL: usize = 10_000;

/// `terms` ≤ `limit`, or = `limit`.
pub(super) struct ModelRow<'a> {
    pub terms: &'a [(Column, i64)],
    pub limit: i64,
    pub is_equation: bool,
}

/// Receives the columns so far, and each row with its name. An error aborts the build.
pub(super) type Sink<'a> = dyn FnMut(&Columns, fmt::Arguments, ModelRow) -> io::Result<()> + 'a;

/// Names must be unique and legal in LP and MPS files: see [`super::make_label`].
pub(crate) struct ModelBuilder<'a> {
    pub(super) columns: Columns,
    sink: &'a mut Sink<'a>,
    stop: &'a Stop,
    terms_since_poll: usize,
    carries: HashMap<Domain, Family>,
}

impl<'a> ModelBuilder<'a> {
    pub(super) fn new(stop: &'a Stop, sink: &'a mut Sink<'a>) -> Self {
        Self { columns: Columns::default(), sink, stop, terms_since_poll: 0, carries: HashMap::new() }
    }

    pub fn column(&mut self, name: fmt::Arguments, domain: Domain) -> Column {
        let family = self.family(name, domain);
        self.columns.add(family, None)
    }

    /// `stem` is the start of its members' names, such as `by(b,`.
    pub fn family(&mut self, stem: fmt::Arguments, domain: Domain) -> Family {
        self.columns.add_family(stem, domain)
    }

    pub fn member(&mut self, family: Family, number: i32) -> Column {
        self.columns.add(family, Some(number))
    }

    pub fn next_column(&self) -> Column {
        Column::new(self.columns.len())
    }

    /// Call it as early as possible: an LP file begins with the objective, so all before it is built twice.
    pub fn minimise(&mut self, cost: impl Into<Sum>) {
        self.columns.objective = Some(cost.into().merge_terms().terms);
    }

    /// Adds `left` ≤ `right`, unless the column domains imply it. A continuous column's coefficient must be 1 or -1.
    pub fn at_most(&mut self, name: fmt::Arguments, left: impl Into<Sum>, right: impl Into<Sum>) -> io::Result<()> {
        let mut excess = (left.into() - right).merge_terms();
        self.check_limits(1 + excess.terms.len())?;
        if self.compute_max(&excess) <= 0 {
            return Ok(());
        }
        // low + BASE × high ≤ 0 if and only if some integer carry has low ≤ BASE × carry ≤ -BASE × high.
        let mut digit = 0;
        while excess.terms.iter().any(|&(_, coefficient)| coefficient.abs() > MAX_COEFFICIENT) {
            let (low, high) =
                (excess.map(|coefficient| coefficient % BASE), excess.map(|coefficient| coefficient / BASE));
            let carry = self.add_carry(&low);
            self.emit_row(format_args!("digit{digit}_{name}"), &(low - Sum::from(carry) * BASE), false)?;
            (excess, digit) = (high + carry, digit + 1);
        }
        self.emit_row(name, &excess, false)
    }

    /// No coefficient may exceed [`MAX_COEFFICIENT`].
    pub fn equal(&mut self, name: fmt::Arguments, left: impl Into<Sum>, right: impl Into<Sum>) -> io::Result<()> {
        let excess = (left.into() - right).merge_terms();
        self.check_limits(1 + excess.terms.len())?;
        self.emit_row(name, &excess, true)
    }

    /// Fails if the stop is due or the model is too large. `work` is the number of terms since the last call.
    pub fn check_limits(&mut self, work: usize) -> io::Result<()> {
        self.terms_since_poll += work;
        if self.terms_since_poll < TERMS_PER_POLL {
            return Ok(());
        }
        self.terms_since_poll = 0;
        if self.columns.len() > MAX_EXPORTED_COLUMNS {
            let cause = format!("the model has more than the limit of {MAX_EXPORTED_COLUMNS} variables");
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        self.stop.check()
    }

    fn compute_max(&self, sum: &Sum) -> i64 {
        let max_term = |&(column, coefficient): &(Column, i64)| {
            let Domain { lower, upper, .. } = self.columns.domain(column);
            coefficient.saturating_mul(if coefficient > 0 { upper } else { lower })
        };
        sum.terms.iter().map(max_term).fold(sum.constant, i64::saturating_add)
    }

    /// A column that can take the value of `low` ÷ `BASE`, rounded up.
    fn add_carry(&mut self, low: &Sum) -> Column {
        let lower = -self.compute_max(&low.map(|coefficient| -coefficient)).div_euclid(BASE);
        let domain = Domain::integer(lower..=(self.compute_max(low) + BASE - 1).div_euclid(BASE));
        let family = self.carries.entry(domain);
        let family = *family.or_insert_with(|| self.columns.add_family(format_args!("carry("), domain));
        self.member(family, self.columns.len() as i32)
    }

    fn emit_row(&mut self, name: fmt::Arguments, excess: &Sum, is_equation: bool) -> io::Result<()> {
        (self.sink)(&self.columns, name, ModelRow { terms: &excess.terms, limit: -excess.constant, is_equation })
    }
}
