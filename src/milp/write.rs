//! What LP and MPS files share. Both are streamed, in the dialect that GLPK, CBC and HiGHS all read.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::{Column, Columns, ModelBuilder, ModelRow};
use crate::model::{Destination, Location, Result, Stop};

/// CBC refuses names above 100 characters, and one name holds up to three labels.
const LABEL_LENGTH: usize = 20;
/// The terms of an MPS file that are sorted at once, which take about 80 MB.
const TERMS_PER_BATCH: usize = 2_000_000;

/// The file formats of an exported model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFormat {
    /// CPLEX LP.
    Lp,
    /// Free MPS.
    Mps,
}

impl ModelFormat {
    /// The format that a file's extension asks for. Stdout gets LP.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "lp" => Ok(Self::Lp),
            Some(extension) if extension == "mps" => Ok(Self::Mps),
            _ if Destination::of(path) == Ok(Destination::Stdout) => Ok(Self::Lp),
            _ => Err(Location::file(path).error("a model's file name must end in .lp or .mps")),
        }
    }
}

/// The size of a model that was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ModelSize {
    /// Its variables.
    pub columns: usize,
    /// Its constraints.
    pub rows: usize,
}

/// Converts `name` to a legal fragment of a row or column name. `id` keeps altered names unique.
pub(crate) fn make_label(name: &str, id: usize) -> String {
    let legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    if name.len() <= LABEL_LENGTH && name.chars().all(legal) {
        return name.into();
    }
    let cleaned: String = name.chars().map(|c| if legal(c) { c } else { '_' }).collect();
    // P4 names differ at their ends.
    format!("{}#{id}", &cleaned[cleaned.len().saturating_sub(LABEL_LENGTH)..])
}

/// Writes a model while it is built, so that memory does not grow with its rows.
pub(crate) struct ModelWriter<'a> {
    /// Builds the same model, with at least one column, each time that it is called.
    pub build: &'a dyn Fn(&mut ModelBuilder) -> io::Result<()>,
    pub comments: &'a [String],
    /// Once it is due, the writing fails.
    pub stop: &'a Stop,
}

impl ModelWriter<'_> {
    pub fn write(&self, format: ModelFormat, out: &mut dyn Write) -> io::Result<ModelSize> {
        let mark = if format == ModelFormat::Lp { '\\' } else { '*' };
        for comment in self.comments {
            // Escaped and wrapped, so that no name in it can end the comment or overrun a reader's line.
            let escaped = comment.chars().map(|c| if c.is_control() { '?' } else { c });
            escaped.chunks(160).into_iter().try_for_each(|line| writeln!(out, "{mark} {}", line.format("")))?;
        }
        match format {
            ModelFormat::Lp => self.write_lp(out),
            ModelFormat::Mps => self.write_mps(TERMS_PER_BATCH, out),
        }
    }

    pub(super) fn for_each_row(
        &self,
        mut sink: impl FnMut(&Columns, fmt::Arguments, ModelRow) -> io::Result<()>,
    ) -> io::Result<Columns> {
        let mut builder = ModelBuilder::new(self.stop, &mut sink);
        (self.build)(&mut builder).map(|()| builder.columns)
    }

    pub(super) fn for_each_column(
        &self,
        columns: impl Iterator<Item = Column>,
        mut write: impl FnMut(Column) -> io::Result<()>,
    ) -> io::Result<()> {
        columns.enumerate().try_for_each(|(count, column)| {
            if count % 10_000 == 9999 { self.stop.check().and_then(|()| write(column)) } else { write(column) }
        })
    }
}
