//! Formats counts and lists in messages.

use std::fmt::Display;

use itertools::Itertools;

/// Returns `count` with the form that agrees with it, such as `1 stage` or `2 stages`.
pub(crate) fn format_count(count: u64, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

/// Returns `a, b, c`, or the first `max_listed` items and `and 5 more`. A single further item is listed too.
pub(crate) fn format_list(items: &[impl Display], max_listed: usize) -> String {
    match items.split_at_checked(max_listed).filter(|(_, rest)| rest.len() > 1) {
        Some((listed, rest)) => format!("{} and {} more", listed.iter().format(", "), rest.len()),
        None => items.iter().join(", "),
    }
}
