//! The restart schedule of Luby, Sinclair and Zuckerman (1993).

/// Returns element `index`, from 1, of 1, 1, 2, 1, 1, 2, 4, ...
pub(super) fn compute_luby(index: u64) -> u64 {
    let half = 1 << index.ilog2();
    if index == 2 * half - 1 { half } else { compute_luby(index - half + 1) }
}
