//! The CPLEX LP format, which lists a model by row.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{Column, Columns, Domain, ModelBuilder, ModelRow, ModelSize, ModelWriter};

const TERMS_PER_LINE: usize = 6;

impl ModelWriter<'_> {
    pub(super) fn write_lp(&self, out: &mut dyn Write) -> io::Result<ModelSize> {
        let first = self.build_objective_columns()?;
        writeln!(out, "Minimize\n objective:{}\nSubject To", format_terms(&first, first.costs()))?;
        let mut rows = 0;
        let columns = self.for_each_row(|columns, name, row| {
            rows += 1;
            let relation = if row.is_equation { "=" } else { "<=" };
            writeln!(out, " {name}:{} {relation} {}", format_terms(columns, row.terms), row.limit)
        })?;
        if rows == 0 {
            writeln!(out, " no_rule:{} <= 0", format_terms(&columns, &[]))?;
        }
        writeln!(out, "Bounds")?;
        self.for_each_column(columns.all(), |column| {
            let Domain { lower, upper, .. } = columns.domain(column);
            writeln!(out, " {lower} <= {} <= {upper}", columns.name(column))
        })?;
        writeln!(out, "Generals")?;
        let integers = columns.all().filter(|&column| columns.domain(column).is_integer);
        self.for_each_column(integers, |column| writeln!(out, " {}", columns.name(column)))?;
        writeln!(out, "End")?;
        Ok(ModelSize { columns: columns.len(), rows })
    }

    /// Builds only as far as the objective.
    fn build_objective_columns(&self) -> io::Result<Columns> {
        let mut end_early = |columns: &Columns, _: fmt::Arguments, _: ModelRow| match columns.objective {
            Some(_) => Err(io::ErrorKind::Other.into()),
            None => Ok(()),
        };
        let mut builder = ModelBuilder::new(self.stop, &mut end_early);
        match (self.build)(&mut builder) {
            Err(cause) if builder.columns.objective.is_none() => Err(cause),
            _ => Ok(builder.columns),
        }
    }
}

/// Formats a linear expression in LP file syntax.
fn format_terms(columns: &Columns, terms: &[(Column, i64)]) -> impl Display {
    fmt::from_fn(move |f| {
        // The format has no empty sum.
        let terms = if terms.is_empty() { &[(Column::new(0), 0)] } else { terms };
        for (index, &(column, coefficient)) in terms.iter().enumerate() {
            if index > 0 && index % TERMS_PER_LINE == 0 {
                f.write_str("\n  ")?;
            }
            f.write_str(if coefficient < 0 { " - " } else { " + " })?;
            if coefficient.abs() != 1 {
                write!(f, "{} ", coefficient.abs())?;
            }
            columns.name(column).fmt(f)?;
        }
        Ok(())
    })
}
