//! The settings that every command shares: time limit, threads, seed, engine and event listener.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{CommandProgress, Event, GRACE_PERIOD};
use crate::model::{Destination, write_atomically};
use crate::{Engine, Message, Options, Outcome, Placement, Problem, Progress, Result, RunOptions, Stop, solve};

/// The settings that every command shares.
#[derive(Clone)]
pub struct Context<'a> {
    /// When the command returns its best result so far.
    pub stop: Stop,
    /// The time limit, if the user gave one. Steps that have a short default timeout may then use all of it.
    pub time_limit: Option<Duration>,
    /// As [`Options::threads`].
    pub threads: Option<NonZeroUsize>,
    /// As [`Options::seed`].
    pub seed: u64,
    /// As [`Options::engine`].
    pub engine: Engine,
    /// The width of the terminal that the text is for.
    pub width: Option<usize>,
    listener: &'a (dyn Fn(Event) + Sync),
    /// The grace period, once it has started.
    grace_stop: Arc<OnceLock<Stop>>,
    /// The latest end of the grace period, even if the work before it has overrun the time limit.
    hard_stop: Stop,
}

impl Context<'_> {
    /// The time limit if the user gives none.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

    /// A context that uses all cores and has no listener.
    pub fn new(stop: Stop) -> Self {
        Self {
            hard_stop: stop.delay_deadline(2 * GRACE_PERIOD),
            stop,
            time_limit: None,
            threads: None,
            seed: 0,
            engine: Engine::default(),
            width: None,
            listener: &drop,
            grace_stop: Arc::default(),
        }
    }

    /// Returns a copy whose `listener` is called on the command's own thread.
    pub fn with_listener<'b>(&self, listener: &'b (dyn Fn(Event) + Sync)) -> Context<'b> {
        let Self { stop, time_limit, threads, seed, engine, width, grace_stop, hard_stop, .. } = self.clone();
        Context { stop, time_limit, threads, seed, engine, width, listener, grace_stop, hard_stop }
    }

    pub(super) fn emit_event(&self, event: Event) {
        (self.listener)(event);
    }

    pub(super) fn emit_note(&self, message: impl Into<Message>) {
        self.emit_event(Event::Note(message.into()));
    }

    pub(super) fn emit_progress(&self, progress: impl Into<CommandProgress>) {
        self.emit_event(Event::Progress(progress.into()));
    }

    pub(super) fn emit_counts(&self, finished_count: usize, total_count: usize) {
        self.emit_progress(CommandProgress::from_counts(finished_count, total_count));
    }

    pub(super) fn create_options(&self) -> RunOptions {
        RunOptions { stop: self.stop.clone(), threads: self.threads, seed: self.seed, engine: self.engine }
    }

    /// Options for a step that ends after `timeout` at the latest.
    pub(super) fn create_options_within(&self, timeout: Duration) -> RunOptions {
        RunOptions { stop: self.stop.part(timeout), ..self.create_options() }
    }

    /// Options for a solve that gets `percent` of the remaining time.
    pub(super) fn create_solve_options(&self, percent: u32) -> Options<'static> {
        self.create_options().take_time_fraction(percent, 100).to_solve_options()
    }

    /// Options for a step that gets `percent` of the remaining time if the user gave a time limit, else `timeout`.
    pub(super) fn create_options_for_percent_or(&self, percent: u32, timeout: Duration) -> RunOptions {
        match self.time_limit {
            Some(_) => self.create_options().take_time_fraction(percent, 100),
            None => self.create_options_within(timeout),
        }
    }

    /// Solves `problem`, and reports the progress to the listener.
    pub(super) fn solve(&self, problem: &Problem, options: Options) -> Result<Outcome> {
        let on_progress = |progress: Progress| self.emit_progress(progress);
        let outcome = solve(problem, &Options { progress: Some(&on_progress), ..options })?;
        self.finish_solve(&outcome);
        Ok(outcome)
    }

    /// Reports the end of a solve to the listener.
    pub(super) fn finish_solve(&self, outcome: &Outcome) {
        self.emit_event(Event::Solved);
        outcome.gave_up.iter().for_each(|cause| self.emit_note(format!("gave up before the time limit: {cause}")));
    }

    /// Runs optional `work` that cannot be interrupted. Returns `None` once the grace period has ended; `work` may then
    /// be left running until the process exits, so it must write no file.
    pub(super) fn run_unless_late<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let start_grace_period = || self.hard_stop.part(GRACE_PERIOD);
        self.stop
            .run_unless_late(|| self.stop.is_due() && self.grace_stop.get_or_init(start_grace_period).is_due(), work)
    }

    pub(super) fn write_file(&self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.emit_event(Event::Writing { is_file: matches!(Destination::of(path)?, Destination::File(_)) });
        write_atomically(path, write)
    }

    pub(super) fn write_placement(&self, path: Option<&Path>, placement: Option<&Placement>) -> Result<()> {
        match (path, placement) {
            (Some(path), Some(placement)) => self.write_file(path, |out| placement.write_csv(out))?,
            (Some(path), None) => self.emit_note(format!("there is no placement to write to {}", path.display())),
            (None, _) => {}
        }
        Ok(())
    }
}
