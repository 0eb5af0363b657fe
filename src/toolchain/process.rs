//! Runs a child process and its descendants under a timeout.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::model::{Error, Location, Message, OptionName, Stop};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_DIAGNOSTIC_LINES: usize = 12;
const MAX_DIAGNOSTIC_COLUMNS: usize = 400;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Termination {
    Exited(ExitStatus),
    /// Killed after this timeout.
    TimedOut(Duration),
    /// Killed because the caller's `Stop` was due.
    Cancelled,
}

/// A finished process.
#[derive(Clone, Debug)]
pub(super) struct ProcessResult {
    pub termination: Termination,
    pub duration: Duration,
    /// The lines of its output that explain a failure.
    pub diagnostics: String,
}

impl ProcessResult {
    pub fn is_success(&self) -> bool {
        matches!(self.termination, Termination::Exited(status) if status.success())
    }

    /// Describes the failure of a compiler, followed by its own messages.
    pub fn describe_failure(&self) -> Message {
        let summary = match self.termination {
            Termination::Exited(status) => format!("the compiler failed ({status})").into(),
            Termination::TimedOut(timeout) => {
                let text = format!("the compiler exceeded the timeout of {} s; raise ", timeout.as_secs_f64());
                Message::from(text).append(OptionName::CompileTimeout)
            }
            Termination::Cancelled => {
                Message::from("the compiler was stopped by a signal or by ").append(OptionName::TimeLimit)
            }
        };
        if self.diagnostics.is_empty() { summary } else { summary.append(format!(":\n{}", self.diagnostics)) }
    }

    /// Returns the error for a failed compile of `source_path`.
    pub fn to_error(&self, source_path: &Path) -> Error {
        match self.termination {
            Termination::Cancelled => Location::file(source_path).stopped("").append(self.describe_failure()),
            _ => Location::file(source_path).error("").append(self.describe_failure()),
        }
    }
}

/// Runs `command` in its own process group, with stdout and stderr in `log_path`. No member of the group outlives
/// the call: a compiler driver leaves the work to its children.
pub fn run_process(mut command: Command, log_path: &Path, timeout: Duration, stop: &Stop) -> io::Result<ProcessResult> {
    let log = File::create(log_path)?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let (start_time, mut child) = (Instant::now(), command.spawn()?);
    let termination = loop {
        match child.try_wait() {
            Err(cause) => break Err(cause),
            Ok(Some(status)) => break Ok(Termination::Exited(status)),
            Ok(None) if stop.is_due() => break Ok(Termination::Cancelled),
            Ok(None) if start_time.elapsed() >= timeout => break Ok(Termination::TimedOut(timeout)),
            Ok(None) => thread::sleep(POLL_INTERVAL),
        }
    };
    // This fails if the group is already empty.
    #[cfg(unix)]
    let _ =
        rustix::process::kill_process_group(rustix::process::Pid::from_child(&child), rustix::process::Signal::KILL);
    child.kill().and_then(|()| child.wait())?;
    let diagnostics = extract_diagnostics(&String::from_utf8_lossy(&fs::read(log_path)?));
    Ok(ProcessResult { termination: termination?, duration: start_time.elapsed(), diagnostics })
}

/// Returns the lines from the first error on, or the last lines if there is no error. Warnings often precede both.
fn extract_diagnostics(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.trim().is_empty()).collect_vec();
    let is_error = |line: &&str| ["error:", "ERROR:", "Compiler Bug"].iter().any(|marker| line.contains(marker));
    let first_index = lines.iter().position(is_error).unwrap_or(lines.len().saturating_sub(MAX_DIAGNOSTIC_LINES));
    let indent = |line: &&str| format!("  {}", &line[..line.floor_char_boundary(MAX_DIAGNOSTIC_COLUMNS)]);
    lines[first_index..].iter().take(MAX_DIAGNOSTIC_LINES).map(indent).join("\n")
}
