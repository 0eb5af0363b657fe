//! How many cases a seeded test runs. `tests/suite/` uses this file too.

/// `STAGEFIT_TEST_SCALE=100` gives a hundred times as many.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("STAGEFIT_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}
