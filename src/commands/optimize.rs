//! `optimize`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Context, Event, Request, Response, check_outputs};
use crate::model::is_standard_stream;
use crate::toolchain::{CompileProgress, Optimization, OptimizeSettings, optimize};
use crate::{Error, Result};

/// Patches a Tofino program to the fewest stages or the lowest latency that the compiler confirms. Its input is the
/// path of the source.
#[derive(Debug, Default)]
pub struct OptimizeRequest {
    /// The compiler, the objective and the budget.
    pub settings: OptimizeSettings,
    /// The file for the unified diff, which is empty if no patch is needed.
    pub output: Option<PathBuf>,
    /// Applies the patch to the source files.
    pub in_place: bool,
}

impl Request<&Path> for OptimizeRequest {
    type Result = Optimization;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_outputs(&self.output, input_paths)
    }

    fn run(self, source_path: &Path, context: &Context) -> Result<Response<Optimization>> {
        let on_progress = |progress: CompileProgress| {
            if let Some(record) = &progress.finished {
                context.emit_event(Event::Log(format!("compile {}, {record}", progress.finished_count)));
            }
            context.emit_progress(progress);
        };
        let optimization = optimize(source_path, &self.settings, &context.create_options(), &on_progress)?;
        optimization.notes.iter().for_each(|note| context.emit_note(note.as_str()));
        self.write_patch(&optimization, context).map_err(|error| save_patch_after_error(&optimization, error))?;
        let (success, instructions) = (optimization.get_verdict(), self.describe_patch(&optimization));
        Ok(Response::new(optimization, success, move |optimization, out| write!(out, "{optimization}{instructions}")))
    }
}

impl OptimizeRequest {
    fn write_patch(&self, optimization: &Optimization, context: &Context) -> Result<()> {
        if let Some(path) = self.output.as_ref().filter(|_| optimization.stages.is_some()) {
            // The included files are known only now.
            check_outputs([path], optimization.get_source_paths())?;
            context.write_file(path, |out| out.write_all(&optimization.patch))?;
        }
        if self.in_place { optimization.apply_in_place() } else { Ok(()) }
    }

    /// Returns the line that says where the patch is and how to apply it, or nothing if the patch is empty.
    fn describe_patch(&self, Optimization { patch, patch_directory, .. }: &Optimization) -> String {
        let is_current = Path::new(".").canonicalize().is_ok_and(|current| current == *patch_directory);
        let directory = if is_current { String::new() } else { format!(" in {}", patch_directory.display()) };
        match &self.output {
            _ if patch.is_empty() => String::new(),
            _ if self.in_place => "the source files are patched\n".into(),
            Some(path) if !is_standard_stream(path) => {
                format!("the patch is in {}; apply it with `patch -p1`{directory}\n", path.display())
            }
            _ => format!("apply the patch with `patch -p1`{directory}\n"),
        }
    }
}

/// Saves the patch to a temporary file, and extends `error` with its path and the options that go with it.
fn save_patch_after_error(optimization: &Optimization, error: Error) -> Error {
    let save_patch = || {
        let mut file = tempfile::Builder::new().prefix("stagefit-").suffix(".patch").tempfile()?;
        file.write_all(&optimization.patch)?;
        std::io::Result::Ok(file.keep()?.1)
    };
    let location = match save_patch() {
        Ok(path) => format!("the patch is saved in {}", path.display()),
        Err(_) => format!("the patch is:\n{}", String::from_utf8_lossy(&optimization.patch)),
    };
    Error::io(format!("{error}\n{optimization}{location}"))
}
