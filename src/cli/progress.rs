//! Shows a command's events: live progress on a terminal, and notes on stderr.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Session;
use super::watchdog::Phase;
use crate::commands::Event;

/// A line of live progress. It shows only on a terminal, and is cleared on drop.
pub struct ProgressLine<'a> {
    session: &'a Session,
    activity: &'static str,
    spinner: ProgressBar,
    /// When the next count is logged, if stderr is no terminal.
    next_log_seconds: AtomicU64,
}

impl<'a> ProgressLine<'a> {
    pub fn new(session: &'a Session, activity: &'static str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let spinner = if session.is_batch_item { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        let spinner = spinner.with_style(style).with_message(activity).with_finish(ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        Self { session, activity, spinner, next_log_seconds: AtomicU64::new(2) }
    }

    /// Shows `event`, and tells the watchdog once the command has a result to save.
    pub fn handle_event(&self, event: Event) {
        match event {
            Event::Note(note) => return self.suspend(|| self.session.print_message(note)),
            Event::Log(line) => return self.suspend(|| self.session.print_message(line)),
            Event::Writing { is_file: false } => {
                // The output may go to the same terminal as this line.
                self.spinner.finish_and_clear();
                return self.session.watchdog.enter_phase(Phase::Streaming);
            }
            // A signal must wait for the file, so that no temporary file is left.
            Event::Writing { is_file: true } | Event::Solved => {}
            Event::Step(step) => self.spinner.set_message(step),
            Event::Progress(progress) if progress.total_count.is_some() => {
                self.show_count(format!("{}: {progress}", self.activity));
            }
            Event::Progress(progress) => self.spinner.set_message(progress.to_string()),
        }
        self.session.watchdog.enter_phase(Phase::HasResult);
    }

    /// If stderr is no terminal, it gets `message` at doubling intervals.
    fn show_count(&self, message: String) {
        let due_seconds = self.next_log_seconds.load(Ordering::Relaxed);
        if !io::stderr().is_terminal() && self.spinner.elapsed().as_secs() >= due_seconds {
            self.next_log_seconds.store(2 * due_seconds, Ordering::Relaxed);
            self.session.print_message(&message);
        }
        self.spinner.set_message(message);
    }

    /// Hides the line while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.spinner.suspend(print)
    }
}
