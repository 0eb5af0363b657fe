//! The tuning constants of the crossbar, each with its reason.

/// A check of the stop reads the clock, which is slow relative to a simulated cycle.
pub(super) const CYCLES_PER_STOP_CHECK: usize = 4096;
/// The states that beam search expands between two checks of the stop.
pub(super) const STATES_PER_STOP_CHECK: usize = 256;
/// The widths of successive runs. The first follows an integral solution of the relaxation.
pub(super) const BEAM_WIDTHS: [usize; 6] = [1, 8, 64, 512, 4096, 65_536];
/// The states that one run may expand, which take a few seconds and 32 MiB. After that, HiGHS branches.
pub(super) const MAX_BEAM_STATES: usize = 4_000_000;
/// The score of one packet of distance from the relaxation's backlog. Many states have equal bounds, and those near
/// the relaxation's solution are the most likely to have a continuation that meets the bound.
pub(super) const DISTANCE_WEIGHT: f64 = 0.1;
