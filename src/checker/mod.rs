//! Checks placements and certificates with no code of the solver.

pub mod certificate;
pub mod objective;
pub mod placement;
