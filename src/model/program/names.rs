//! Looks up a name that the user typed, and suggests a similar one if it is unknown.

use crate::model::{Error, Result};

/// Finds the name of some `kind` of thing, such as a block. The error gives a name that may have been meant.
pub(crate) fn find_name<'a>(kind: &str, names: impl Iterator<Item = &'a str> + Clone, typed: &str) -> Result<usize> {
    if let Some(index) = names.clone().position(|name| name == typed) {
        return Ok(index);
    }
    // P4 names are qualified, and a part of a split table goes by its table's name.
    let normalize =
        |name: &str| name.rsplit('.').next().unwrap_or(name).split('#').next().unwrap_or(name).to_lowercase();
    let normalized = normalize(typed);
    let max_distance = (normalized.len() / 3).min(2);
    let get_distance = |name: &str| {
        let name = Some(normalize(name)).filter(|name| name.len().abs_diff(normalized.len()) <= max_distance)?;
        Some(strsim::osa_distance(&name, &normalized)).filter(|&distance| distance <= max_distance)
    };
    let closest = names.filter_map(|name| Some((get_distance(name)?, name))).min_by_key(|&(distance, _)| distance);
    let hint = closest.map(|(_, name)| format!("; did you mean {name}?"));
    Err(Error::new(format!("there is no {kind} {typed:?}{}", hint.unwrap_or_default())))
}

pub(crate) fn find_block<'a>(names: impl Iterator<Item = &'a str> + Clone, typed: &str) -> Result<usize> {
    find_name("block", names, typed)
}
