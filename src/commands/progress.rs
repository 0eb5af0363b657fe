//! What a running command reports.

use std::fmt;

use crate::analysis::PlanProgress;
use crate::toolchain::CompileProgress;
use crate::{Message, Progress};

/// An event of a running command.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The incumbent, the bound or a count has changed.
    Progress(CommandProgress),
    /// A solve has ended.
    Solved,
    /// A step begins, such as "looking for the reason".
    Step(&'static str),
    /// An output is about to be written.
    Writing {
        /// False for stdout, a pipe or a device.
        is_file: bool,
    },
    /// A warning that belongs with the result.
    Note(Message),
    /// A line for the log, such as the outcome of one compile.
    Log(String),
}

/// The progress of any command. A field is `None` where it is not yet known, or does not apply to the current step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandProgress {
    /// The stages of the best placement or compile.
    pub stages: Option<u32>,
    /// The number of edits in the best plan.
    pub edits: Option<usize>,
    /// A lower bound on `edits` if that is set, else on `stages`.
    pub lower_bound: Option<usize>,
    /// The changes, tables, compiles or programs that are finished.
    pub finished_count: Option<usize>,
    /// The compiles that are running.
    pub running_count: Option<usize>,
    /// The value that `finished_count` will reach.
    pub total_count: Option<usize>,
}

impl CommandProgress {
    pub(crate) fn from_counts(finished_count: usize, total_count: usize) -> Self {
        Self { finished_count: Some(finished_count), total_count: Some(total_count), ..Self::default() }
    }
}

impl From<Progress> for CommandProgress {
    fn from(progress: Progress) -> Self {
        Self { stages: progress.stages, lower_bound: Some(progress.lower_bound as usize), ..Self::default() }
    }
}

impl From<PlanProgress> for CommandProgress {
    fn from(progress: PlanProgress) -> Self {
        Self { edits: Some(progress.edits), lower_bound: Some(progress.fewest_possible), ..Self::default() }
    }
}

impl From<CompileProgress> for CommandProgress {
    fn from(CompileProgress { stages, finished_count, running_count, .. }: CompileProgress) -> Self {
        Self { stages, finished_count: Some(finished_count), running_count: Some(running_count), ..Self::default() }
    }
}

impl fmt::Display for CommandProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((finished_count, total_count)) = self.finished_count.zip(self.total_count) {
            return write!(f, "{finished_count} of {total_count} finished");
        }
        match (self.edits, self.stages) {
            (Some(edits), _) => write!(f, "best: {edits} edits"),
            (None, Some(stages)) => write!(f, "best: {stages}"),
            (None, None) => write!(f, "best: none yet"),
        }?;
        [("lower bound", self.lower_bound), ("compiles finished", self.finished_count), ("running", self.running_count)]
            .into_iter()
            .try_for_each(|(label, value)| value.map_or(Ok(()), |value| write!(f, ", {label}: {value}")))
    }
}
