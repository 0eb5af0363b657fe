//! The solver's interface for the analyses, in terms of a `Problem` and its block ids.

mod block_windows;
mod bound_prover;
mod count_text;
mod fewest_moves;
mod refutation;

pub(crate) use block_windows::BlockWindows;
pub(crate) use bound_prover::{BoundProver, InfeasibleModel, LpModel, MODEL_SCOPE_PREFIX};
pub(crate) use fewest_moves::{list_moves, minimize_moves};
pub(crate) use refutation::refute;
