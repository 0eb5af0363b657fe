//! The searches of `optimize`, and the scheduler that runs their compiles side by side.

mod latency;
mod maximize;
mod minimize;
mod scheduler;

pub(super) use latency::LatencyMinimizer;
pub(super) use maximize::EntryMaximizer;
pub(super) use minimize::StageMinimizer;
pub use scheduler::CompileProgress;
pub(super) use scheduler::Scheduler;

use super::{Candidate, CompileRecord, CompileResult, FileChanges, PlacementOptions};
use crate::model::Result;

/// A compile that counts.
#[derive(Clone)]
pub(super) struct Incumbent {
    pub candidate: Candidate,
    pub record: CompileRecord,
}

/// The compiles that a search has proposed.
#[derive(Default)]
struct Proposals(Vec<(PlacementOptions, FileChanges)>);

impl Proposals {
    /// Returns whether `candidate` is new.
    fn insert(&mut self, candidate: &Candidate) -> bool {
        let compile = (candidate.options, candidate.patch.changes.clone());
        let is_new = !self.0.contains(&compile);
        self.0.extend(is_new.then_some(compile));
        is_new
    }
}

/// Decides what to compile next.
pub(super) trait Search {
    /// Returns a candidate worth compiling beside the `running` ones. The search ends when there are neither.
    fn propose_candidate(&mut self, running: &[&Candidate]) -> Result<Option<Candidate>>;

    /// Takes the result of a candidate that it proposed.
    fn record_result(&mut self, candidate: &Candidate, result: &CompileResult) -> Result<()>;

    /// Whether a running candidate can no longer improve on the incumbent.
    fn is_obsolete(&self, candidate: &Candidate) -> bool;

    fn get_incumbent(&self) -> Option<&Incumbent>;
}
