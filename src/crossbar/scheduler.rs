//! The two schedulers, as logic on 4 × 4 bit matrices.

use std::fmt;

use serde_with::SerializeDisplay;

use super::PORTS;

/// Bit `4 * input + output` stands for that crosspoint.
pub(super) type Matrix = u16;
/// The requests of low priority, then those of high priority.
pub(super) type Matrices = [Matrix; 2];

/// Diagonal d joins input i to output (i + d) mod 4.
const DIAGONALS: [Matrix; PORTS] = [0x8421, 0x1842, 0x2184, 0x4218];

/// The rule that picks which queues send in a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Scheduler {
    /// One diagonal a cycle, as in the report's chip
    Diagonal,
    /// All four diagonals in each cycle
    #[cfg_attr(feature = "cli", value(name = "2drr"))]
    TwoDrr,
}

impl Scheduler {
    /// Every scheduler.
    pub const ALL: [Self; 2] = [Self::Diagonal, Self::TwoDrr];
}

impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Diagonal => "diagonal",
            Self::TwoDrr => "2drr",
        })
    }
}

/// A scheduler with its round-robin pointer.
#[derive(Clone, Debug)]
pub(super) struct Arbiter {
    pub scheduler: Scheduler,
    first: usize,
}

impl Arbiter {
    pub fn new(scheduler: Scheduler) -> Self {
        Self { scheduler, first: 0 }
    }

    /// Does what `cycles` calls of [`grant`](Self::grant) without a request would do.
    pub fn skip_cycles(&mut self, cycles: u64) {
        if self.scheduler == Scheduler::TwoDrr {
            self.first = (self.first + (cycles % PORTS as u64) as usize) % PORTS;
        }
    }

    /// One cycle's grants: requested crosspoints that share no port, and at least one if there is any.
    #[inline]
    pub fn grant(&mut self, requests: Matrices) -> Matrix {
        match self.scheduler {
            Scheduler::Diagonal => self.grant_one_diagonal(requests),
            Scheduler::TwoDrr => self.grant_all_diagonals(requests),
        }
    }

    fn grant_one_diagonal(&mut self, [low, high]: Matrices) -> Matrix {
        let deciding = if high != 0 { high } else { low };
        let requesting: u32 =
            (0..PORTS).map(|diagonal| u32::from(deciding & DIAGONALS[diagonal] != 0) << diagonal).sum();
        if requesting == 0 {
            return 0;
        }
        let chosen =
            (self.first + ((requesting << PORTS | requesting) >> self.first).trailing_zeros() as usize) % PORTS;
        self.first = (chosen + 1) % PORTS;
        (low | high) & DIAGONALS[chosen]
    }

    #[inline]
    fn grant_all_diagonals(&mut self, [low, high]: Matrices) -> Matrix {
        // Both sets are whole columns: an input stands in the column of the output that the diagonal joins it to.
        let (mut granted, mut free_inputs, mut free_outputs) = (0, Matrix::MAX, Matrix::MAX);
        for requests in [high, low] {
            for step in 0..PORTS {
                let diagonal = DIAGONALS[(self.first + step) % PORTS];
                let new = expand_to_columns(requests & diagonal) & free_inputs & free_outputs;
                granted |= new & diagonal;
                free_outputs ^= new;
                free_inputs = (free_inputs ^ new).rotate_left(1);
            }
        }
        self.first = (self.first + 1) % PORTS;
        granted
    }
}

/// Every crosspoint that shares an output with one of `crosspoints`.
#[inline]
fn expand_to_columns(crosspoints: Matrix) -> Matrix {
    let halves = crosspoints | crosspoints.rotate_left(8);
    halves | halves.rotate_left(4)
}
