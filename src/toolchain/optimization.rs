//! The result of `optimize`, as JSON and as text.

use std::fmt;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{CompileRecord, FileChanges, SourceTree};
use crate::model::{Assumption, Control, Objective, Result};
use crate::solver::{Method, Status};

/// The result of [`optimize`](super::optimize()).
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Optimization {
    /// `Optimal` if a compile meets the proven bound, and `Feasible` if one fits. `Infeasible` is proven.
    pub status: Status,
    /// The name of the chip.
    pub chip: String,
    /// These two keys are in the JSON of every command.
    pub(super) control: Control,
    pub(super) assumptions: Vec<Assumption>,
    /// The stages to fit in: the chip's, or fewer if the request says so.
    pub max_stages: u32,
    /// The stages of the unchanged program, even if they exceed the chip's. `None` if its placement failed.
    pub baseline_stages: Option<u32>,
    /// The stages of the best compile that counts.
    pub stages: Option<u32>,
    /// No compile has fewer stages. `None` if no placement exists.
    pub lower_bound: Option<u32>,
    /// What proved `lower_bound`, and the upper bound of a maximized table.
    pub proved_by: Method,
    /// The minimised quantity. `None` if a table was maximized.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<OptimizedObjective>,
    /// Set if a table was maximized.
    #[serde(flatten)]
    pub maximized: Option<MaximizedTable>,
    /// The unified diff of the best compile. It is empty if that needs no patch.
    #[serde(serialize_with = "serialize_lossy")]
    pub patch: Vec<u8>,
    /// The directory in which `patch -p1` applies it.
    #[serde(serialize_with = "serialize_path")]
    pub patch_directory: PathBuf,
    /// The options that the best compile needs, after the user's own.
    pub compiler_options: Vec<String>,
    /// The `file:line` of each of the source's own placement annotations that the patch replaces.
    pub replaced_annotations: Vec<String>,
    /// Every compile in the order in which they ended. The first is that of the unchanged program.
    pub compiles: Vec<CompileRecord>,
    /// The directory with all builds, if they are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builds_directory: Option<String>,
    /// The wall time of the entire run.
    pub seconds: f64,
    /// What the user should know, such as why nothing compiles.
    #[serde(skip)]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(super) tree: SourceTree,
    #[serde(skip)]
    pub(super) changes: FileChanges,
}

/// The values of the minimised quantity, for the pipe in which it is greatest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OptimizedObjective {
    /// The stages, or the latency in cycles.
    pub name: Objective,
    /// That of the unchanged program, if it is known.
    pub baseline_value: Option<u64>,
    /// That of the best compile that counts.
    pub value: Option<u64>,
    /// No compile has a lower value. For the latency, that holds within `max_stages`, and it is `None` if no placement
    /// within them was found.
    pub lower_bound: Option<u64>,
    /// What proved `lower_bound`.
    pub proved_by: Method,
}

/// The sizes of a maximized table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MaximizedTable {
    /// The compiler's name for it.
    pub table: String,
    /// Its size in the unchanged program.
    pub baseline_entries: u64,
    /// The largest size that compiled.
    pub entries: Option<u64>,
    /// No compile holds more entries. `None` if no limit was proven.
    pub upper_bound: Option<u64>,
}

fn serialize_lossy<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    String::from_utf8_lossy(bytes).serialize(serializer)
}

fn serialize_path<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

impl Optimization {
    /// Whether the program fits: `None` if no compile does and that is not proven impossible.
    pub fn get_verdict(&self) -> Option<bool> {
        (self.status != Status::Unknown).then_some(self.status != Status::Infeasible)
    }

    /// The files that the program consists of.
    pub fn get_source_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.tree.get_paths()
    }

    /// Applies the patch to the user's files, all or none.
    pub fn apply_in_place(&self) -> Result<()> {
        if self.changes.is_empty() { Ok(()) } else { self.tree.apply_in_place(&self.changes) }
    }

    fn describe_stages(&self, stages: Option<u32>) -> String {
        match stages {
            Some(stages) if stages > self.max_stages => format!("{stages} stages, does not fit in {}", self.max_stages),
            Some(stages) => format!("{stages} stages"),
            None => "does not compile".into(),
        }
    }
}

/// Writes complete lines, without the patch.
impl fmt::Display for Optimization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_failed =
            |record: &CompileRecord| record.get_confirmed_stages().is_none() && record.stages <= Some(self.max_stages);
        let baseline_stages = self.baseline_stages.filter(|_| !self.compiles.first().is_some_and(is_failed));
        let latency = self.objective.as_ref().filter(|objective| objective.name == Objective::Latency);
        let [before, after] = match (&self.maximized, latency) {
            (Some(table), _) => [Some(table.baseline_entries), table.entries].map(|entries| {
                entries.map_or_default(|entries| format!(", with {entries} entries in {}", table.table))
            }),
            (None, Some(latency)) => [latency.baseline_value, latency.value]
                .map(|cycles| cycles.map_or_default(|cycles| format!(", with a latency of {cycles} cycles"))),
            (None, None) => Default::default(),
        };
        writeln!(f, "chip {}", self.chip)?;
        writeln!(f, "before: {}{before}", self.describe_stages(baseline_stages))?;
        match self.stages {
            Some(_) => writeln!(f, "after: {}{after}, confirmed by the compiler", self.describe_stages(self.stages))?,
            None if self.compiles.iter().any(|record| record.get_confirmed_stages().is_some()) => {
                writeln!(f, "after: no compile succeeded within {} stages", self.max_stages)?
            }
            None => writeln!(f, "after: no compile succeeded")?,
        }
        let latency_bound = latency.and_then(|latency| Some((latency.lower_bound?, latency.proved_by)));
        match (&self.maximized, self.lower_bound) {
            (Some(MaximizedTable { upper_bound: Some(entries), .. }), _) => {
                write!(f, "upper bound: {entries} entries")?
            }
            (Some(_), _) => write!(f, "upper bound: none proven")?,
            (None, _) if let Some((cycles, _)) = latency_bound => write!(f, "lower bound: {cycles} cycles")?,
            (None, Some(stages)) if latency.is_some() => write!(f, "lower bound: {stages} stages")?,
            (None, Some(stages)) => write!(f, "lower bound: {stages}")?,
            (None, None) => write!(f, "no placement exists")?,
        }
        match self.status {
            Status::Optimal => writeln!(f, ", proven optimal")?,
            Status::Feasible => writeln!(f, "; the gap is open")?,
            Status::Infeasible => {
                writeln!(f, ", so no compile fits in {} stages; see `explain` and `plan`", self.max_stages)?
            }
            Status::Unknown => writeln!(f, "; undecided whether a compile fits in {} stages", self.max_stages)?,
        }
        writeln!(f, "proof method: {}", latency_bound.map_or(self.proved_by, |(_, method)| method))?;
        if !self.compiler_options.is_empty() {
            writeln!(f, "add to the compiler's arguments: {}", self.compiler_options.iter().format(" "))?;
        } else if self.stages.is_some() && self.patch.is_empty() {
            writeln!(f, "nothing to change")?;
        }
        Ok(())
    }
}
