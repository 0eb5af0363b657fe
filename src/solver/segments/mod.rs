//! Subproblems on segments of a long program, whose cost does not grow with its length.

mod head_probing;
mod justification;
mod neighbourhood;

pub(crate) use head_probing::HeadProber;
pub(crate) use neighbourhood::{JustifiedSchedule, Neighbourhood};
