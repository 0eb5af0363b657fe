//! A 4-port crossbar switch with two priorities, and the best that any scheduler could do in it.
//!
//! ```
//! use stagefit::Stop;
//! use stagefit::crossbar::{Pattern, Scheduler, Simulation, Trace, Traffic, bound};
//!
//! let traffic = Traffic { pattern: Pattern::Uniform, load: 0.9, high: 0.5, corrupt: 0.0, cycles: 20, seed: 1 };
//! let trace = Trace::generate(&traffic)?;
//! let chip = Simulation::new(Scheduler::Diagonal).run(trace.inputs(), &Stop::never());
//! assert!(chip.delivered <= bound(&trace, &Stop::never())?.upper_bound);
//! # Ok::<(), stagefit::Error>(())
//! ```

mod backlog;
mod beam;
mod bound;
mod buffer;
mod checker;
mod event;
mod milp_model;
mod packet;
#[cfg(feature = "plots")]
mod plot;
mod scheduler;
mod simulate;
mod sweep;
mod switch;
mod trace;
mod traffic;
mod tuning;

pub use bound::{Gap, ScheduleBound, ScheduleStatus, bound, export};
pub use checker::Score;
pub(crate) use checker::check;
pub use event::{Arrival, Departure, DropCause, ProbeEvent, write_departures};
pub use packet::{Packet, Port, Priority};
pub use scheduler::Scheduler;
pub use simulate::{Drops, Latencies, Latency, Simulation, SimulationReport};
pub use sweep::{Sweep, SweepPoint};
pub use switch::{Inputs, Switch};
pub use trace::{MAX_CYCLE, Trace};
pub use traffic::{Pattern, Traffic};

/// The number of inputs, and of outputs.
pub const PORTS: usize = 4;
/// The packets that one input's buffer holds.
const ENTRIES: usize = 16;
