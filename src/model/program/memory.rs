//! The memory that a table's entries take.

use serde::{Deserialize, Serialize};

use crate::model::{MAX_AMOUNT, MAX_ENTRIES, MAX_PARTIAL_ROWS};

/// Memory that grows with a table's entries, a row at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntryCost<Resource = String> {
    /// The resource that it counts against.
    pub resource: Resource,
    /// What a row takes of it.
    pub amount: u32,
    /// The entries that a row holds.
    pub entries: u64,
    /// The entries that an amount of 1, 2, ... holds, up to one below `amount`. If empty, a row is taken whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partial_rows: Vec<u64>,
    /// A part with fewer entries costs as much as one with this many, such as a hash table with its minimum of ways.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub min_entries: u64,
}

fn is_zero(value: &u64) -> bool {
    *value == 0
}

impl<Resource> EntryCost<Resource> {
    /// The amount that a part with `entries` entries takes. Two parts never take less than one with all their entries.
    #[inline]
    pub fn of(&self, entries: u64) -> u64 {
        let entries = self.get_charged_entries(entries);
        let (full_rows, rest) = (entries / self.entries, entries % self.entries);
        let last_row = match rest {
            0 => 0,
            _ if self.partial_rows.is_empty() => self.amount.into(),
            _ => 1 + self.partial_rows.partition_point(|&capacity| capacity < rest) as u64,
        };
        full_rows.saturating_mul(self.amount.into()).saturating_add(last_row)
    }

    /// The entries that a part with `entries` entries pays for.
    #[inline]
    pub(crate) fn get_charged_entries(&self, entries: u64) -> u64 {
        if entries == 0 { 0 } else { entries.max(self.min_entries) }
    }

    /// Numbers of entries past which the amount rises. Every other such number is a sum of these.
    pub(crate) fn list_breakpoints(&self) -> impl Iterator<Item = u64> {
        self.partial_rows.iter().copied().chain((self.amount > 0).then_some(self.entries))
    }

    /// The same cost, for `resource`.
    pub(crate) fn with_resource<Other>(&self, resource: Other) -> EntryCost<Other> {
        let Self { amount, entries, min_entries, .. } = *self;
        EntryCost { resource, amount, entries, partial_rows: self.partial_rows.clone(), min_entries }
    }

    /// Returns a validation error, worded to follow "has memory".
    pub(crate) fn find_fault(&self) -> Option<String> {
        let (amount, partial) = (self.amount as usize, &self.partial_rows);
        let get_capacity = |blocks: usize| {
            let in_last_row = (blocks % amount).checked_sub(1).map_or(0, |index| partial[index]);
            (blocks / amount) as u64 * self.entries + in_last_row
        };
        // Every bound rests on this: dividing a table never saves memory.
        let violates_superadditivity =
            || (1..amount).any(|a| (1..=a).any(|b| get_capacity(a) + get_capacity(b) > get_capacity(a + b)));
        Some(if !(1..=MAX_ENTRIES).contains(&self.entries) {
            format!("whose rows must hold from 1 to {MAX_ENTRIES} entries, not {}", self.entries)
        } else if self.amount > MAX_AMOUNT {
            format!("with an amount above the limit of {MAX_AMOUNT}")
        } else if self.min_entries > MAX_ENTRIES {
            format!("with min_entries above the limit of {MAX_ENTRIES}")
        } else if partial.is_empty() {
            return None;
        } else if partial.len() + 1 != amount || partial.len() > MAX_PARTIAL_ROWS {
            format!("whose partial_rows must list one number fewer than its amount, and at most {MAX_PARTIAL_ROWS}")
        } else if partial.iter().any(|&capacity| capacity > self.entries) || violates_superadditivity() {
            "whose partial_rows hold more apart than side by side".into()
        } else {
            return None;
        })
    }
}

/// A table's entries, with their memory by the chip's resource index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entries {
    pub count: u64,
    pub memory: Vec<EntryCost<usize>>,
    /// Whether it must not be divided.
    pub whole: bool,
    /// The largest `count` that resizing may give it.
    pub max_count: u64,
}

/// Returns the largest number up to `count` for which `fit` holds, or 0. Fewer entries must fit wherever more do.
pub(crate) fn find_max_fitting(count: u64, fit: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = high - (high - low) / 2;
        if fit(middle) { low = middle } else { high = middle - 1 }
    }
    low
}
