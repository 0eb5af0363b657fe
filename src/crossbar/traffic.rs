//! Seeded random traffic, made as it is needed.

use fastrand::Rng;

use super::{Inputs, PORTS, Packet, Port, Priority};

/// The mean number of cycles for which a bursty input keeps its state.
const BURST_CYCLES: u8 = 8;
/// The outputs that a packet's is drawn from.
const EVEN: [u8; 8] = [0, 1, 2, 3, 0, 1, 2, 3];
const HOT_SPOT: [u8; 8] = [0, 1, 2, 3, 0, 0, 0, 0];

/// When packets come, and where they go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[display(rename_all = "kebab-case")]
pub enum Pattern {
    /// Every output is equally likely
    Uniform,
    /// Half of the packets go to output 0, and the rest to any output
    HotSpot,
    /// An input stays silent, or sends to one output, for 8 cycles on average
    Bursty,
}

/// Random traffic. The same fields always give the same packets.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// When packets come, and where they go.
    pub pattern: Pattern,
    /// The fraction of cycles in which an input gets a packet.
    pub load: f64,
    /// The fraction of packets with high priority.
    pub high: f64,
    /// The fraction of packets with wrong parity.
    pub corrupt: f64,
    /// The number of data cycles with arrivals.
    pub cycles: u64,
    /// The seed of the random numbers.
    pub seed: u64,
}

impl Traffic {
    /// Each cycle's inputs, in order.
    pub fn inputs(self) -> impl Iterator<Item = Inputs> {
        // Each probability becomes the number of 32-bit draws for which its event happens.
        let [load, high, corrupt] = [self.load, self.high, self.corrupt].map(|it| (it * 2f64.powi(32)) as u64);
        let happens = |draw_count: u64, draw: u64| u64::from(draw as u32) < draw_count;
        let outputs = if self.pattern == Pattern::HotSpot { HOT_SPOT } else { EVEN };
        let (mut rng, mut targets) = (Rng::with_seed(self.seed), [None; PORTS]);
        (0..self.cycles).map(move |cycle| {
            let mut ports = [Port::IDLE; PORTS];
            for (port, target) in ports.iter_mut().zip(&mut targets) {
                // Two draws serve every choice; one draw for each would cost as much as the chip itself.
                let (first, second) = (rng.u64(..), rng.u64(..));
                let [.., burst, output_draw, later_hops, payload] = first.to_le_bytes();
                if self.pattern != Pattern::Bursty || cycle == 0 || burst % BURST_CYCLES == 0 {
                    *target = happens(load, first).then_some(outputs[usize::from(output_draw) % outputs.len()]);
                }
                if let Some(output) = *target {
                    let packet =
                        Packet::new(later_hops << 2 | output, Priority::from_bit(happens(high, second)), payload);
                    *port = packet.with_parity(packet.parity() ^ happens(corrupt, second >> 32)).into();
                }
            }
            Inputs { cycle, ports }
        })
    }
}
