//! A small file can name a huge stack or action many times, so the work is counted.

use std::cell::Cell;

use crate::model::{Location, MAX_EXPANDED_BYTES, Result};

/// About what one item takes in memory, beyond its text.
pub const BYTES_PER_ITEM: usize = 64;

#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn spend(&self, bytes: usize, at: &Location) -> Result<()> {
        self.0.set(self.0.get().saturating_add(bytes));
        if self.0.get() > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return Err(at.too_large(format!(
                "the program expands past the limit of {limit} MiB here: an expression is nested too deeply, \
                 or a huge stack, header or action is used too often"
            )));
        }
        Ok(())
    }

    pub fn spend_items(&self, count: usize, at: &Location) -> Result<()> {
        self.spend(count.saturating_mul(BYTES_PER_ITEM), at)
    }
}
