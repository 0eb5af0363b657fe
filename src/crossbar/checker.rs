//! The independent checker: plain queues and arithmetic, with no logic from the chip or the integer program.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;

use super::{Arrival, Departure, DropCause, ENTRIES, PORTS, Packet, ProbeEvent, Trace};
use crate::model::{Error, Result};

/// What a valid schedule achieves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    /// The packets that leave.
    pub delivered: u64,
    /// The cycles that they wait, a high-priority packet's counted twice.
    pub waiting: u64,
}

/// Replays `departures`, in order of cycle, against `trace`. A packet that never leaves counts as refused.
/// The error names the first rule that is broken.
pub fn check(trace: &Trace, departures: &[Departure]) -> Result<Score> {
    let leaving: HashSet<_> = departures.iter().map(|departure| (departure.arrived, departure.input)).collect();
    let admitted = trace.arrivals().iter().filter(|arrival| leaving.contains(&(arrival.cycle, arrival.input)));
    let (mut admitted, mut checker) = (admitted.peekable(), Checker::default());
    for &departure in departures {
        while let Some(&arrival) = admitted.next_if(|arrival| arrival.cycle <= departure.cycle) {
            checker.check_event(ProbeEvent::Queued(arrival))?;
        }
        checker.check_event(ProbeEvent::Sent(departure))?;
    }
    checker.finish()
}

/// Checks events as they occur, so that a run of any length can be checked.
#[derive(Default)]
pub(super) struct Checker {
    /// Each input's packets, oldest first.
    waiting: [VecDeque<Arrival>; PORTS],
    /// The first cycle in which each port may be used again.
    input_free: [u64; PORTS],
    output_free: [u64; PORTS],
    now: u64,
    score: Score,
}

impl Checker {
    pub fn check_event(&mut self, event: ProbeEvent) -> Result<()> {
        let (result, cycle, input) = match event {
            ProbeEvent::Queued(arrival) => (self.admit(arrival), arrival.cycle, arrival.input),
            ProbeEvent::Sent(departure) => (self.send(departure), departure.arrived, departure.input),
            ProbeEvent::Dropped(lost, DropCause::Reset) => {
                (self.dequeue(lost.input, lost.cycle).map(drop), lost.cycle, lost.input)
            }
            ProbeEvent::Dropped(..) => return Ok(()),
        };
        result.map_err(|fault| create_error(cycle, input, fault))
    }

    pub fn finish(self) -> Result<Score> {
        let unsent = self.waiting.iter().flatten().next();
        unsent.map_or(Ok(self.score), |arrival| Err(create_error(arrival.cycle, arrival.input, "never leaves")))
    }

    fn admit(&mut self, arrival: Arrival) -> RuleResult {
        has_even_parity(arrival.packet).ok_or("is admitted with wrong parity")?;
        (self.waiting[arrival.input].len() < ENTRIES).ok_or("is admitted to a full buffer")?;
        self.waiting[arrival.input].push_back(arrival);
        Ok(())
    }

    fn send(&mut self, Departure { cycle, output, packet: sent, input, arrived }: Departure) -> RuleResult {
        (cycle >= self.now).ok_or("is listed after a later cycle")?;
        let packet = self.dequeue(input, arrived)?;
        (output == usize::from(packet.route() % 4)).ok_or("leaves on the wrong output")?;
        (cycle >= self.input_free[input]).ok_or("leaves an input that has already sent in that cycle")?;
        (cycle >= self.output_free[output]).ok_or("leaves on an output that is already taken in that cycle")?;
        let expected = (packet.route() / 4 + 16 * input as u8, packet.priority(), packet.payload(), true);
        let found = (sent.route(), sent.priority(), sent.payload(), has_even_parity(sent));
        (found == expected).ok_or("leaves with the wrong bits")?;
        let waited = cycle.checked_sub(arrived).ok_or(ABSENT)?;
        (self.now, self.input_free[input], self.output_free[output]) = (cycle, cycle + 1, cycle + 1);
        self.score.delivered += 1;
        self.score.waiting += waited * (1 + packet.priority() as u64);
        Ok(())
    }

    fn dequeue(&mut self, input: usize, arrived: u64) -> RuleResult<Packet> {
        let waiting = self.waiting.get_mut(input).ok_or(ABSENT)?;
        let index = waiting.iter().position(|arrival| arrival.cycle == arrived).ok_or(ABSENT)?;
        let packet = waiting.remove(index).ok_or(ABSENT)?.packet;
        let queue = |packet: Packet| (packet.route() % 4, packet.priority());
        let overtakes = waiting.range(..index).any(|older| queue(older.packet) == queue(packet));
        (!overtakes).ok_or("overtakes an older one in its queue").map(|()| packet)
    }
}

type RuleResult<T = ()> = Result<T, &'static str>;

const ABSENT: &str = "leaves while it is not in the buffer";

fn create_error(cycle: u64, input: usize, fault: &str) -> Error {
    Error::new(format!("invalid schedule: the packet of cycle {cycle} on input {input} {fault}"))
}

fn has_even_parity(packet: Packet) -> bool {
    let folded = packet.route() ^ packet.payload() ^ packet.priority() as u8 ^ u8::from(packet.parity());
    folded.count_ones().is_multiple_of(2)
}
