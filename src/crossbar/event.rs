//! What happens to packets, and the CSV file of departures.

use std::io::{self, Write};

use super::Packet;

pub(super) const DEPARTURE_HEADER: &str = "cycle,output,route,priority,payload,parity,input,arrived";

/// A packet at an input. Its cycle and input tell it from every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrival {
    /// The data cycle.
    pub cycle: u64,
    /// The input that it came in on.
    pub input: usize,
    /// Its bits at the input.
    pub packet: Packet,
}

/// A packet at an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    /// The data cycle.
    pub cycle: u64,
    /// The output that it left on.
    pub output: usize,
    /// Its bits at the output.
    pub packet: Packet,
    /// The input that it came in on.
    pub input: usize,
    /// The data cycle in which it came in.
    pub arrived: u64,
}

/// Why a packet never leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropCause {
    /// Its parity was wrong. This is tested first.
    Parity,
    /// Its input's buffer was full.
    BufferFull,
    /// It was waiting when the chip was reset.
    Reset,
}

/// What a probe inside the chip sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeEvent {
    /// A packet entered its queue.
    Queued(Arrival),
    /// A packet was lost.
    Dropped(Arrival, DropCause),
    /// A packet left.
    Sent(Departure),
}

impl Arrival {
    #[inline]
    pub(super) fn to_departure(self, cycle: u64) -> Departure {
        let Self { cycle: arrived, input, packet } = self;
        Departure { cycle, output: packet.output(), packet: packet.forward(input), input, arrived }
    }
}

impl Departure {
    pub(super) fn write_row(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{},{},{},{},{}", self.cycle, self.output, self.packet, self.input, self.arrived)
    }
}

/// Writes departures as CSV, one a row.
pub fn write_departures(departures: &[Departure], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{DEPARTURE_HEADER}")?;
    departures.iter().try_for_each(|departure| departure.write_row(out))
}
