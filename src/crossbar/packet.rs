//! The bits on a port, from the top: valid, payload (4), route (6), priority, parity.

const PARITY: u16 = 1;
const PRIORITY_SHIFT: u16 = 1;
const ROUTE_SHIFT: u16 = 2;
const PAYLOAD_SHIFT: u16 = 8;
const VALID: u16 = 1 << 12;

/// A packet's priority. The value is its bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Served when no high-priority packet competes.
    Low = 0,
    /// Served first.
    High = 1,
}

impl Priority {
    pub(super) const HIGH_FIRST: [Self; 2] = [Self::High, Self::Low];

    /// The priority that a bit stands for.
    pub fn from_bit(bit: bool) -> Self {
        if bit { Self::High } else { Self::Low }
    }

    /// What one cycle of waiting costs.
    pub fn weight(self) -> u64 {
        self as u64 + 1
    }
}

/// A one-flit packet of 12 bits. It displays as the cells `route,priority,payload,parity`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::Display)]
#[display("{},{},{},{}", self.route(), self.priority() as u8, self.payload(), u8::from(self.parity()))]
pub struct Packet(u16);

impl Packet {
    /// The highest route: three hops of two bits.
    pub const MAX_ROUTE: u8 = 63;
    /// The highest payload.
    pub const MAX_PAYLOAD: u8 = 15;

    /// A packet with the right parity. Bits that do not fit their field are cut off.
    pub fn new(route: u8, priority: Priority, payload: u8) -> Self {
        let bits = u16::from(payload & Self::MAX_PAYLOAD) << PAYLOAD_SHIFT
            | u16::from(route & Self::MAX_ROUTE) << ROUTE_SHIFT
            | (priority as u16) << PRIORITY_SHIFT;
        Self(bits).with_parity(bits.count_ones() % 2 == 1)
    }

    /// The same packet with this parity bit, right or wrong.
    pub fn with_parity(self, bit: bool) -> Self {
        Self(self.0 & !PARITY | u16::from(bit))
    }

    /// The hops still to go, the next one in the low two bits.
    pub fn route(self) -> u8 {
        (self.0 >> ROUTE_SHIFT) as u8 & Self::MAX_ROUTE
    }

    /// The output that the next hop picks.
    pub fn output(self) -> usize {
        usize::from(self.route() & 0b11)
    }

    /// The priority.
    pub fn priority(self) -> Priority {
        Priority::from_bit(self.0 >> PRIORITY_SHIFT & 1 == 1)
    }

    /// The four bits of data.
    pub fn payload(self) -> u8 {
        (self.0 >> PAYLOAD_SHIFT) as u8
    }

    /// The parity bit.
    pub fn parity(self) -> bool {
        self.0 & PARITY != 0
    }

    /// Whether the 12 bits have even parity.
    pub fn is_intact(self) -> bool {
        self.0.count_ones().is_multiple_of(2)
    }

    /// The packet as it leaves: its hop is used up, and `input` becomes the top two bits of its route.
    pub(super) fn forward(self, input: usize) -> Self {
        Self::new(self.route() >> 2 | (input as u8) << 4, self.priority(), self.payload())
    }
}

/// The 13 wires of an input or an output: a valid bit above a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Port(pub u16);

impl Port {
    /// All wires low.
    pub const IDLE: Self = Self(0);

    /// The packet on the wires, if the valid bit is set.
    pub fn packet(self) -> Option<Packet> {
        (self.0 & VALID != 0).then_some(Packet(self.0 & (VALID - 1)))
    }
}

impl From<Packet> for Port {
    fn from(packet: Packet) -> Self {
        Self(VALID | packet.0)
    }
}
