//! Runs the user's P4 compiler, patches the source, and searches for the patch and options with the fewest stages
//! or the lowest latency.

mod algorithmic_tables;
mod architecture;
mod as_built;
mod baseline;
mod build;
mod candidate;
mod compiled_source;
mod compiler;
mod constraints;
mod control_plane;
mod first_round;
mod hash_tables;
mod hints;
mod optimization;
mod optimize;
mod process;
mod search;
mod source;
mod stage_log;
mod steering;

use architecture::Backend;
pub use architecture::Target;
use baseline::Baseline;
use candidate::{Candidate, CompileResult, PlacementOptions};
pub use candidate::{CompileOutcome, CompileRecord};
pub use compiled_source::CompiledSource;
pub use compiler::CompilerSettings;
use compiler::{Compiler, create_workspace};
use control_plane::ControlPlane;
pub use hints::{Hint, stage_hints, write_hints};
pub use optimization::{MaximizedTable, Optimization, OptimizedObjective};
pub use optimize::{OptimizeSettings, optimize};
use process::{ProcessResult, Termination, run_process};
pub use search::CompileProgress;
use source::{Annotations, FileChanges, Patch, PatchRequest, Patcher, Preprocessed, SourceTree};
use steering::{HintPlan, Resize, Steering, has_block};
