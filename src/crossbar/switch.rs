//! The chip, one clock edge at a time.

use super::buffer::Buffer;
use super::scheduler::{Arbiter, Matrices, Matrix};
use super::{Arrival, DropCause, PORTS, Port, Priority, ProbeEvent, Scheduler};

/// What the inputs carry in one data cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inputs {
    /// The data cycle.
    pub cycle: u64,
    /// The wires of each input.
    pub ports: [Port; PORTS],
}

impl Inputs {
    pub(super) fn arrivals(self) -> impl Iterator<Item = Arrival> {
        (0..PORTS)
            .filter_map(move |input| Some(Arrival { cycle: self.cycle, input, packet: self.ports[input].packet()? }))
    }
}

/// The crossbar chip. Data cycle c is its rising edges 2c and 2c + 1.
#[derive(Clone, Debug)]
pub struct Switch {
    /// An entry's cycle and input only label the packet for the probe; no decision reads them.
    buffers: [Buffer<Arrival>; PORTS],
    arbiter: Arbiter,
    outputs: [Port; PORTS],
    edges: u64,
}

impl Switch {
    /// An empty chip before edge 0.
    pub fn new(scheduler: Scheduler) -> Self {
        Self { buffers: Default::default(), arbiter: Arbiter::new(scheduler), outputs: Default::default(), edges: 0 }
    }

    /// The output wires. They change on odd edges only, so one packet goes out while the next comes in.
    pub fn outputs(&self) -> [Port; PORTS] {
        self.outputs
    }

    /// The clock's next rising edge. An even one latches `inputs`; an odd one ignores them and sends.
    #[inline]
    pub fn rising_edge(&mut self, inputs: [Port; PORTS], probe: &mut impl FnMut(ProbeEvent)) {
        if self.edges.is_multiple_of(2) {
            self.receive(inputs, probe);
        } else {
            self.send(probe);
        }
        self.edges += 1;
    }

    /// Empties the queues, lowers the outputs and restarts the round robin. The clock runs on.
    pub fn reset(&mut self, probe: &mut impl FnMut(ProbeEvent)) {
        for lost in self.buffers.iter_mut().flat_map(Buffer::drain) {
            probe(ProbeEvent::Dropped(lost, DropCause::Reset));
        }
        self.outputs = Default::default();
        self.arbiter = Arbiter::new(self.arbiter.scheduler);
    }

    /// The data cycle of the next edge.
    pub(super) fn cycle(&self) -> u64 {
        self.edges / 2
    }

    pub(super) fn run_cycle(&mut self, inputs: [Port; PORTS], probe: &mut impl FnMut(ProbeEvent)) {
        for _edge in 0..2 {
            self.rising_edge(inputs, probe);
        }
    }

    /// Runs without arrivals until the buffers are empty or cycle `end` is next.
    pub(super) fn drain_until(&mut self, end: u64, probe: &mut impl FnMut(ProbeEvent)) {
        while self.cycle() < end && self.get_requests() != [0; 2] {
            self.run_cycle([Port::IDLE; PORTS], probe);
        }
    }

    /// Runs without arrivals until cycle `end` is next. The cycles of an empty chip pass in one step.
    pub(super) fn idle_until(&mut self, end: u64, probe: &mut impl FnMut(ProbeEvent)) {
        self.drain_until(end, probe);
        if self.cycle() < end {
            self.arbiter.skip_cycles(end - self.cycle());
            self.outputs = Default::default();
            self.edges = 2 * end;
        }
    }

    fn receive(&mut self, ports: [Port; PORTS], probe: &mut impl FnMut(ProbeEvent)) {
        for arrival in (Inputs { cycle: self.cycle(), ports }).arrivals() {
            let packet = arrival.packet;
            probe(if !packet.is_intact() {
                ProbeEvent::Dropped(arrival, DropCause::Parity)
            } else if self.buffers[arrival.input].push(get_queue_index(packet.priority(), packet.output()), arrival) {
                ProbeEvent::Queued(arrival)
            } else {
                ProbeEvent::Dropped(arrival, DropCause::BufferFull)
            });
        }
    }

    fn send(&mut self, probe: &mut impl FnMut(ProbeEvent)) {
        let requests @ [_, high] = self.get_requests();
        self.outputs = Default::default();
        let mut granted = self.arbiter.grant(requests);
        while granted != 0 {
            let crosspoint = granted.trailing_zeros() as usize;
            granted &= granted - 1;
            let (input, output) = (crosspoint / PORTS, crosspoint % PORTS);
            let queue = get_queue_index(Priority::from_bit(high >> crosspoint & 1 == 1), output);
            let oldest = self.buffers[input].pop(queue).expect("only a valid queue makes a request");
            let departure = oldest.to_departure(self.cycle());
            self.outputs[output] = departure.packet.into();
            probe(ProbeEvent::Sent(departure));
        }
    }

    /// The valid bits of all queues.
    #[inline]
    fn get_requests(&self) -> Matrices {
        [Priority::Low, Priority::High].map(|priority| {
            let row = |buffer: &Buffer<_>| Matrix::from(buffer.valid >> get_queue_index(priority, 0) & 0xf);
            self.buffers.iter().rev().fold(0, |matrix, buffer| matrix << PORTS | row(buffer))
        })
    }
}

fn get_queue_index(priority: Priority, output: usize) -> usize {
    priority as usize * PORTS + output
}
