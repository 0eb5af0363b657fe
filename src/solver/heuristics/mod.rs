//! Primal heuristics. They find placements and prove no bounds.

mod breakout;
mod justify;
mod list;
mod merge;
mod occupancy;
mod overloaded_schedule;

pub(crate) use breakout::BreakoutSearch;
pub(crate) use justify::Justifier;
pub(crate) use list::{ListScheduler, schedule_greedily};
use list::{ListStep, UnitSchedule};
pub(crate) use merge::merge_parts;
use occupancy::Occupancy;
use overloaded_schedule::OverloadedSchedule;
