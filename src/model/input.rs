//! A program with its chip and control reading, before validation.

use itertools::Itertools;

use super::{Assumption, Build, Chip, Control, Indexed, Program, Result};

/// A program as it was read, with the chip and the reading that go with it.
#[derive(Clone, Debug)]
pub struct Input {
    /// The program.
    pub program: Program,
    /// The chip that was asked for, else the file's or its format's default.
    pub chip: Chip,
    /// The file's reading, or its format's default.
    pub control: Control,
    /// What the reader had to assume, for the user to see.
    pub notes: Vec<String>,
    /// What [`Self::assume`] has changed since.
    pub assumptions: Vec<Assumption>,
}

impl Input {
    /// Changes the program or the chip, and records that. Fails on an unknown name, a number past the limits, or a
    /// conflict with an earlier assumption.
    pub fn assume(&mut self, assumption: Assumption) -> Result<()> {
        self.assume_all([assumption])
    }

    /// Applies `assumptions` in a canonical order, so that a result always lists the same ones alike.
    pub fn assume_all(&mut self, assumptions: impl IntoIterator<Item = Assumption>) -> Result<()> {
        let sorted = assumptions.into_iter().sorted_by_key(Assumption::get_application_order).collect_vec();
        sorted.chunk_by(|a, b| a.is_edit() && b.is_edit()).try_for_each(|batch| self.assume_batch(batch))
    }

    /// `batch` is one selection, or any number of edits, for which the program is indexed once.
    fn assume_batch(&mut self, batch: &[Assumption]) -> Result<()> {
        // Only sizes need the chip, which may lack resources of the program as long as nothing is placed.
        let chip = batch.iter().any(|it| matches!(it, Assumption::Size { .. })).then_some(&self.chip);
        let indexed = batch[0].is_edit().then(|| Indexed::new_for_edits(&self.program, chip)).transpose()?;
        let (mut assumptions, mut changes) = (self.assumptions.clone(), Vec::new());
        for assumption in batch {
            if assumptions.contains(assumption) {
                continue;
            }
            assumption.check_conflicts(&assumptions)?;
            match &indexed {
                Some(indexed) => assumption.resolve_edits(indexed, &self.chip).map(|edits| changes.extend(edits)),
                None => assumption.select(&mut self.program),
            }
            .map_err(|cause| assumption.wrap_error(&cause))?;
            if *assumption == Assumption::AsBuilt {
                self.notes = self.program.build.iter().flat_map(Build::notes).cloned().collect();
            }
            assumptions.push(assumption.clone());
        }
        indexed.inspect(|indexed| self.apply_changes(indexed, &changes));
        self.assumptions = assumptions;
        Ok(())
    }
}
