//! Runs the chip on a stream of inputs, and counts what happens.

use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;

use super::checker::Checker;
use super::event::DEPARTURE_HEADER;
use super::tuning::CYCLES_PER_STOP_CHECK;
use super::{DropCause, Inputs, PORTS, Priority, ProbeEvent, Scheduler, Switch};
use crate::model::Stop;

/// How to run the chip.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The chip's scheduler.
    pub scheduler: Scheduler,
    /// The cycles that begin with a reset.
    pub resets: Vec<u64>,
}

/// The figures of one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SimulationReport {
    /// The chip's scheduler.
    pub scheduler: Scheduler,
    /// False if the run was stopped. The figures then hold for the inputs up to that point.
    pub complete: bool,
    /// Data cycles from 0 until the inputs have ended and the buffers are empty.
    pub cycles: u64,
    /// The packets that arrived.
    pub offered: u64,
    /// The packets that left.
    pub delivered: u64,
    /// The packets that were lost.
    pub dropped: u64,
    /// The lost packets by cause.
    pub drops: Drops,
    /// Delivered packets per output and cycle.
    pub throughput: f64,
    /// The latency of the delivered packets.
    pub latency: Latencies,
    /// Their cycles of waiting, a high-priority packet's counted twice.
    pub waiting: u64,
}

/// A count for each [`DropCause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Drops {
    /// Arrived with wrong parity.
    pub parity: u64,
    /// Found the buffer full.
    pub buffer_full: u64,
    /// Lost in a reset.
    pub reset: u64,
}

/// Latency by priority.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Latencies {
    /// Of high-priority packets.
    pub high: Latency,
    /// Of low-priority packets.
    pub low: Latency,
}

/// Data cycles from arrival to departure: 0 for a packet that leaves on the edge after the one that read it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Latency {
    /// The packets measured.
    pub packets: u64,
    /// The mean, if there was a packet.
    pub mean: Option<f64>,
    /// The longest, if there was a packet.
    pub max: Option<u64>,
}

impl Simulation {
    /// A run without resets.
    pub fn new(scheduler: Scheduler) -> Self {
        Self { scheduler, resets: Vec::new() }
    }

    /// Runs on `inputs`, whose cycles must rise, and then until the buffers are empty. `stop` ends the inputs early.
    pub fn run(&self, inputs: impl Iterator<Item = Inputs>, stop: &Stop) -> SimulationReport {
        self.observe(inputs, stop, |_| {})
    }

    /// Like [`run`](Self::run), and shows every event to `observer`.
    pub fn observe(
        &self,
        inputs: impl Iterator<Item = Inputs>,
        stop: &Stop,
        mut observer: impl FnMut(ProbeEvent),
    ) -> SimulationReport {
        let mut counters = Counters::default();
        let probe = &mut |event| {
            counters.count_event(event);
            observer(event);
        };
        let mut resets = itertools::sorted(self.resets.iter().copied()).peekable();
        let (mut switch, mut complete) = (Switch::new(self.scheduler), true);
        for (index, Inputs { cycle, ports }) in inputs.enumerate() {
            if (index + 1).is_multiple_of(CYCLES_PER_STOP_CHECK) && stop.is_due() {
                complete = false;
                break;
            }
            while let Some(reset) = resets.next_if(|&reset| reset <= cycle) {
                switch.idle_until(reset, probe);
                switch.reset(probe);
            }
            switch.idle_until(cycle, probe);
            switch.run_cycle(ports, probe);
        }
        switch.drain_until(resets.next().unwrap_or(u64::MAX), probe);
        switch.reset(probe);
        counters.to_report(self.scheduler, complete, switch.cycle())
    }

    /// Like [`run`](Self::run), and writes each departure as CSV once the checker has passed it.
    pub fn record(
        &self,
        inputs: impl Iterator<Item = Inputs>,
        stop: &Stop,
        out: &mut dyn Write,
    ) -> io::Result<SimulationReport> {
        writeln!(out, "{DEPARTURE_HEADER}")?;
        let (mut checker, mut failure) = (Checker::default(), None);
        let mut write = |event| {
            checker.check_event(event).map_err(io::Error::other)?;
            if let ProbeEvent::Sent(departure) = event { departure.write_row(out) } else { Ok(()) }
        };
        let stop = stop.part(Duration::MAX);
        let report = self.observe(inputs, &stop, |event| {
            if failure.is_none() {
                failure = write(event).inspect_err(|_| stop.cancel()).err();
            }
        });
        failure.map_or_else(|| checker.finish().map(|_| report).map_err(io::Error::other), Err)
    }
}

#[derive(Default)]
struct Counters {
    queued: u64,
    drops: Drops,
    /// Indexed by [`Priority`].
    waits: [Waits; 2],
}

#[derive(Clone, Copy, Default)]
struct Waits {
    packets: u64,
    total: u64,
    longest: u64,
}

impl Counters {
    #[inline]
    fn count_event(&mut self, event: ProbeEvent) {
        match event {
            ProbeEvent::Queued(_) => self.queued += 1,
            ProbeEvent::Dropped(_, DropCause::Parity) => self.drops.parity += 1,
            ProbeEvent::Dropped(_, DropCause::BufferFull) => self.drops.buffer_full += 1,
            ProbeEvent::Dropped(_, DropCause::Reset) => self.drops.reset += 1,
            ProbeEvent::Sent(departure) => {
                let waits = &mut self.waits[departure.packet.priority() as usize];
                let waited = departure.cycle - departure.arrived;
                waits.packets += 1;
                waits.total += waited;
                waits.longest = waits.longest.max(waited);
            }
        }
    }

    fn to_report(&self, scheduler: Scheduler, complete: bool, cycles: u64) -> SimulationReport {
        let ([low, high], drops) = (self.waits, self.drops);
        let delivered = low.packets + high.packets;
        let latency = |Waits { packets, total, longest }| {
            let mean = (packets > 0).then(|| total as f64 / packets as f64);
            Latency { packets, mean, max: (packets > 0).then_some(longest) }
        };
        SimulationReport {
            scheduler,
            complete,
            cycles,
            offered: self.queued + drops.parity + drops.buffer_full,
            delivered,
            dropped: drops.parity + drops.buffer_full + drops.reset,
            drops,
            throughput: delivered as f64 / (PORTS as f64 * cycles.max(1) as f64),
            latency: Latencies { high: latency(high), low: latency(low) },
            waiting: high.total * Priority::High.weight() + low.total * Priority::Low.weight(),
        }
    }
}
