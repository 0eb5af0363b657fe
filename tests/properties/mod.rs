//! Seeded property tests against brute force.

mod bounds;
mod capacity;
pub mod case;
mod certificate;
mod claims;
mod crossbar;
mod explain;
mod formulation;
mod line;
mod objective;
pub mod oracle;
mod p4_case;
mod packing;
mod parity;
mod plan;
mod seeds;
mod segments;
mod solve;
mod steady;
mod steps;

pub use seeds::seeds;
