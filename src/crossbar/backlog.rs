//! The packet counts that an optimal scheduler's future depends on, and its choices in one cycle.

use std::sync::LazyLock;

use itertools::Itertools;

use super::{Arrival, ENTRIES, PORTS, Priority};

/// The crosspoint of an input and an output has the index `PORTS` × input + output.
pub(super) const CROSSPOINTS: usize = PORTS * PORTS;

/// The scheduler's choices in one cycle.
#[derive(Clone, Copy)]
pub(super) struct Transition {
    /// The bit mask of the inputs whose packet is refused.
    pub refused: u8,
    /// The bit mask of the crosspoints that send.
    pub sent: u16,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Backlog {
    /// By priority and crosspoint, the number of waiting packets that have at least that priority.
    pub counts: [[u8; CROSSPOINTS]; 2],
}

impl Backlog {
    /// The waiting cost per cycle of one unit of `counts[priority]`.
    pub fn get_marginal_weight(priority: Priority) -> i64 {
        match priority {
            Priority::Low => Priority::Low.weight() as i64,
            Priority::High => (Priority::High.weight() - Priority::Low.weight()) as i64,
        }
    }

    /// The weighted waiting that this backlog adds in one cycle.
    pub fn compute_waiting(&self) -> i64 {
        let count_packets = |priority| i64::from(self.counts[priority as usize].iter().sum::<u8>());
        Priority::HIGH_FIRST.iter().map(|&priority| count_packets(priority) * Self::get_marginal_weight(priority)).sum()
    }

    /// The bit mask of the crosspoints that have a packet.
    pub fn get_request_mask(&self) -> u16 {
        self.counts[Priority::Low as usize].iter().rev().fold(0, |mask, &count| mask << 1 | u16::from(count > 0))
    }

    /// Returns `None` if the buffer of one of `arrivals` is full.
    pub fn admit_packets(mut self, arrivals: impl Iterator<Item = Arrival>) -> Option<Self> {
        for Arrival { input, packet, .. } in arrivals {
            let buffer = &self.counts[Priority::Low as usize][PORTS * input..][..PORTS];
            if usize::from(buffer.iter().sum::<u8>()) == ENTRIES {
                return None;
            }
            for counts in &mut self.counts[..=packet.priority() as usize] {
                counts[PORTS * input + packet.output()] += 1;
            }
        }
        Some(self)
    }

    /// Each crosspoint in the bit mask `sent` sends a packet of its highest priority.
    pub fn send_packets(mut self, sent: u16) -> Self {
        for counts in &mut self.counts {
            for (crosspoint, count) in counts.iter_mut().enumerate() {
                *count = count.saturating_sub((sent >> crosspoint & 1) as u8);
            }
        }
        self
    }
}

/// Each maximal matching of the bit mask `requests`: its bit mask, and the crosspoints of a perfect matching that has
/// no other request. A matching can occur more than once.
pub(super) fn list_maximal_matchings(requests: u16) -> impl Iterator<Item = (u16, [usize; PORTS])> {
    /// The crosspoints of input 0, and those of output 0.
    const FIRST_INPUT: u16 = 0x000f;
    const FIRST_OUTPUT: u16 = 0x1111;
    static PERFECT_MATCHINGS: LazyLock<Vec<[usize; PORTS]>> = LazyLock::new(|| {
        let to_crosspoints = |outputs: Vec<usize>| std::array::from_fn(|input| PORTS * input + outputs[input]);
        (0..PORTS).permutations(PORTS).map(to_crosspoints).collect()
    });
    PERFECT_MATCHINGS.iter().filter_map(move |&crosspoints| {
        let (mut sent, mut blocked) = (0, 0);
        for (input, crosspoint) in crosspoints.into_iter().enumerate() {
            let is_requested = requests >> crosspoint & 1;
            sent |= is_requested << crosspoint;
            blocked |= is_requested * (FIRST_INPUT << (PORTS * input) | FIRST_OUTPUT << (crosspoint % PORTS));
        }
        (requests & !blocked == 0).then_some((sent, crosspoints))
    })
}
