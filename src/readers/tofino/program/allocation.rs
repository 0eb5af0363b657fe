//! How the compiler divided the entries of a table or the cells of a register.

use std::collections::BTreeMap;

use crate::model::Compiled;

/// By stage, the entries that the compiler allocated.
pub(super) type Allocation = BTreeMap<u32, u64>;

/// Fills the stages of `allocation` in turn with `entries`. `first_stage` is `None` if nothing was placed.
pub fn set_parts(compiled: &mut Compiled, first_stage: Option<u32>, entries: Option<u64>, allocation: Allocation) {
    (compiled.stage, compiled.entries) = (first_stage, entries);
    let Some(mut remaining) = entries.filter(|&entries| first_stage.is_some() && entries >= allocation.len() as u64)
    else {
        return;
    };
    for (later_count, (&stage, &capacity)) in (0..allocation.len() as u64).rev().zip(&allocation) {
        let entries = if later_count == 0 { remaining } else { capacity.clamp(1, remaining - later_count) };
        compiled.parts.extend((allocation.len() > 1).then_some((stage, entries)));
        remaining -= entries;
    }
}
