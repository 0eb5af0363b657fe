//! The free MPS format. It lists a model by column, so the terms are spooled to temporary files and sorted in batches.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::ops::Range;

use itertools::Itertools;
use oxc_index::IndexVec;
use tempfile::SpooledTempFile;

use super::{Column, Columns, Domain, ModelSize, ModelWriter};

impl ModelWriter<'_> {
    pub(super) fn write_mps(&self, terms_per_batch: usize, out: &mut dyn Write) -> io::Result<ModelSize> {
        // CBC takes a file for fixed MPS unless this line ends in FREE.
        writeln!(out, "NAME stagefit FREE\nROWS\n N objective")?;
        let (mut rows, mut term_counts) = (0, IndexVec::<Column, u32>::new());
        let columns = self.for_each_row(|columns, name, row| {
            rows += 1;
            term_counts.resize(columns.len(), 0);
            row.terms.iter().for_each(|&(column, _)| term_counts[column] += 1);
            writeln!(out, " {} {name}", if row.is_equation { 'E' } else { 'L' })
        });
        term_counts.resize(columns?.len(), 0);

        let batches = split_batches(term_counts, terms_per_batch);
        let (mut spools, mut limits) = (batches.iter().map(|_| Spool::new()).collect_vec(), Spool::new());
        let columns = self.for_each_row(|_, name, row| {
            let name = name.to_string();
            for &(column, coefficient) in row.terms {
                let spool = &mut spools[batches.partition_point(|batch| batch.end <= column)];
                spool.add(|out| {
                    out.write_all(&column.raw().to_le_bytes()).and_then(|()| writeln!(out, " {name} {coefficient}"))
                })?;
            }
            if row.limit == 0 { Ok(()) } else { limits.add(|out| writeln!(out, " rhs {name} {}", row.limit)) }
        })?;
        writeln!(out, "COLUMNS")?;
        for (batch, spool) in batches.into_iter().zip(spools) {
            let mut terms = Vec::new();
            spool.into_reader()?.read_to_end(&mut terms)?;
            self.write_batch(&columns, batch, &terms, out)?;
        }
        writeln!(out, "RHS")?;
        io::copy(&mut limits.into_reader()?, out)?;
        writeln!(out, "BOUNDS")?;
        self.for_each_column(columns.all(), |column| {
            let (name, Domain { lower, upper, .. }) = (columns.name(column), columns.domain(column));
            if lower != 0 {
                writeln!(out, " LO bound {name} {lower}")?;
            }
            writeln!(out, " UP bound {name} {upper}")
        })?;
        writeln!(out, "ENDATA")?;
        Ok(ModelSize { columns: columns.len(), rows })
    }

    /// Each of the `spooled` terms is its column in four bytes, and the rest of its line.
    fn write_batch(
        &self,
        columns: &Columns,
        batch: Range<Column>,
        mut spooled: &[u8],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let terms = std::iter::from_fn(|| {
            let (column, rest) = spooled.split_first_chunk()?;
            let line;
            (line, spooled) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            Some((Column::from_raw(u32::from_le_bytes(*column)), line))
        });
        let mut terms = terms.sorted_unstable_by_key(|&(column, line)| (column, line.as_ptr())).peekable();
        let mut is_among_integers = false;
        let mut mark =
            |is_integer: bool, out: &mut dyn Write| match std::mem::replace(&mut is_among_integers, is_integer) {
                was if was == is_integer => Ok(()),
                _ => writeln!(out, " marker 'MARKER' '{}'", if is_integer { "INTORG" } else { "INTEND" }),
            };
        self.for_each_column((batch.start.index()..batch.end.index()).map(Column::new), |column| {
            let (name, cost) = (format!(" {}", columns.name(column)), columns.get_cost(column));
            mark(columns.domain(column).is_integer, out)?;
            if cost != 0 || terms.peek().is_none_or(|term| term.0 != column) {
                writeln!(out, "{name} objective {cost}")?;
            }
            let mut own = terms.peeking_take_while(|term| term.0 == column);
            own.try_for_each(|(_, line)| out.write_all(name.as_bytes()).and_then(|()| out.write_all(line)))
        })?;
        mark(false, out)
    }
}

/// Splits the columns into ranges, each of which ends once it has `terms_per_batch` terms.
fn split_batches(term_counts: IndexVec<Column, u32>, terms_per_batch: usize) -> Vec<Range<Column>> {
    let (mut batches, mut start, mut terms) = (Vec::new(), Column::new(0), 0);
    for (column, &count) in term_counts.iter_enumerated() {
        terms += count as usize;
        if terms >= terms_per_batch || column == term_counts.last_idx() {
            batches.push(start..column + 1);
            (start, terms) = (column + 1, 0);
        }
    }
    batches
}

/// A buffer that moves from memory to an anonymous temporary file when it grows.
struct Spool(BufWriter<SpooledTempFile>);

impl Spool {
    fn new() -> Self {
        Self(BufWriter::with_capacity(1 << 16, SpooledTempFile::new(1 << 20)))
    }

    fn add(&mut self, write: impl FnOnce(&mut BufWriter<SpooledTempFile>) -> io::Result<()>) -> io::Result<()> {
        write(&mut self.0).map_err(describe_spool_error)
    }

    fn into_reader(self) -> io::Result<SpooledTempFile> {
        let mut file = self.0.into_inner().map_err(|failure| describe_spool_error(failure.into_error()))?;
        file.rewind().map(|()| file)
    }
}

fn describe_spool_error(cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("a large MPS file needs space in {}: {cause}", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::milp::{ModelBuilder, Sum};
    use crate::model::stop::Stop;

    #[test]
    fn an_mps_file_is_the_same_in_batches_of_any_size() {
        let build = |model: &mut ModelBuilder| {
            let family = model.family(format_args!("x("), Domain::continuous(0..=9));
            let columns = (0..7).map(|number| model.member(family, number)).collect_vec();
            model.minimise(Sum::from(columns[1]) - columns[5]);
            (0..4).try_for_each(|row| model.at_most(format_args!("r{row}"), Sum::from(columns[row]) + columns[5], 3))
        };
        let written = |terms_per_batch| {
            let mut out = Vec::new();
            let writer = ModelWriter { build: &build, comments: &[], stop: &Stop::never() };
            let size = writer.write_mps(terms_per_batch, &mut out).unwrap();
            assert_eq!(size, ModelSize { columns: 7, rows: 4 });
            String::from_utf8(out).unwrap()
        };
        assert!(written(100).contains(" x(4) objective 0\n x(5) objective -1\n x(5) r0 1\n x(5) r1 1\n"));
        assert!((1..9).all(|terms_per_batch| written(terms_per_batch) == written(100)));
    }
}
