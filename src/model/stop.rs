//! Deadlines and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::clock::Clock;

/// A deadline, and a flag that any thread can set to cancel the work. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    clock: Clock,
    /// A reading of `clock`.
    deadline: Option<Duration>,
    cancel_flag: Arc<AtomicBool>,
    parent: Option<Arc<Stop>>,
    abandons_threads: bool,
}

impl Stop {
    /// Stops only when cancelled.
    pub fn never() -> Self {
        Self::default()
    }

    /// Stops once `limit` has passed, counted from now.
    pub fn after(limit: Duration) -> Self {
        Self::on_clock(Clock::default(), limit)
    }

    /// As [`Self::after`], with `limit` and the limits of all parts measured by `clock`.
    pub(crate) fn on_clock(clock: Clock, limit: Duration) -> Self {
        let deadline = clock.read().checked_add(limit);
        Self { clock, deadline, cancel_flag: Arc::default(), parent: None, abandons_threads: false }
    }

    /// A stop on the same clock that is due `delay` after this one's deadline, and ignores its cancellation.
    pub(crate) fn delay_deadline(&self, delay: Duration) -> Self {
        self.start_timer(self.remaining().saturating_add(delay))
    }

    /// An independent stop on the same clock that is due after `limit`.
    pub(crate) fn start_timer(&self, limit: Duration) -> Self {
        Self::on_clock(self.clock.clone(), limit)
    }

    /// A stop that is due only when this one is cancelled.
    #[cfg(feature = "cli")]
    pub(crate) fn remove_deadline(&self) -> Self {
        Self { deadline: None, ..self.clone() }
    }

    /// For a process that ends with the work. A call then does not wait for a thread that cannot be stopped at once,
    /// such as HiGHS within one linear program, and leaves it running.
    pub fn abandoning_threads(self) -> Self {
        Self { abandons_threads: true, ..self }
    }

    pub(crate) fn abandons_threads(&self) -> bool {
        self.abandons_threads
    }

    /// Ends the work as soon as it can.
    pub fn cancel(&self) {
        self.cancel_flag.store(true, Ordering::Relaxed);
    }

    /// The flag that [`cancel`](Self::cancel) sets, for a signal handler to set.
    pub fn switch(&self) -> Arc<AtomicBool> {
        self.cancel_flag.clone()
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed) || self.parent.as_ref().is_some_and(|parent| parent.is_cancelled())
    }

    /// Whether the work must end, for either reason.
    pub fn is_due(&self) -> bool {
        self.is_cancelled() || self.remaining().is_zero()
    }

    /// Fails once the work must end, so that a long write ends early.
    pub fn check(&self) -> std::io::Result<()> {
        if self.is_due() { Err(std::io::Error::new(std::io::ErrorKind::TimedOut, "stopped")) } else { Ok(()) }
    }

    /// The time left before the deadline.
    pub fn remaining(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_sub(self.clock.read()))
    }

    /// [`Self::remaining`] for code that reads the wall clock itself.
    pub(crate) fn remaining_wall_time(&self) -> Duration {
        self.clock.to_wall_time(self.remaining())
    }

    /// A stop for finishing up: `grace_period` later than this one, or than now if this one is due.
    pub fn extended(&self, grace_period: Duration) -> Self {
        let later = self.delay_deadline(grace_period);
        let parent = (!self.is_cancelled()).then(|| Arc::new(self.clone()));
        Self { parent, abandons_threads: self.abandons_threads, ..later }
    }

    /// Returns the root of the chain of parents.
    pub(crate) fn get_root(&self) -> &Self {
        self.parent.as_deref().map_or(self, Self::get_root)
    }

    /// A stop for part of the work: due when this one is or after `limit`. Cancelling it leaves this one alone.
    pub fn part(&self, limit: Duration) -> Self {
        let sooner = self.start_timer(limit.min(self.remaining()));
        Self { parent: Some(Arc::new(self.clone())), abandons_threads: self.abandons_threads, ..sooner }
    }

    /// Returns the [`part`](Self::part) that gets `numerator / denominator` of the remaining time.
    pub(crate) fn take_fraction(&self, numerator: u32, denominator: u32) -> Self {
        self.part((self.remaining() / denominator).saturating_mul(numerator))
    }

    /// Runs work that cannot be stopped, unless it `is_late` already. If this stop abandons threads, the work gets one
    /// of its own, and is left to end there once it is late.
    pub(crate) fn run_unless_late<T: Send + 'static>(
        &self,
        is_late: impl Fn() -> bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        if is_late() {
            return None;
        }
        if !self.abandons_threads {
            return Some(work());
        }
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(work()));
        while !is_late() {
            match receiver.recv_timeout(Duration::from_millis(10)) {
                Err(RecvTimeoutError::Timeout) => {}
                done => return Some(done.expect("the work does not panic")),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_work_is_left_running_only_if_the_stop_allows_it() {
        for (stop, expected) in [(Stop::never(), Some(7)), (Stop::never().abandoning_threads(), None)] {
            let (part, shared) = (stop.part(Duration::MAX), stop.clone());
            let work = move || {
                shared.cancel();
                thread::sleep(Duration::from_millis(if shared.abandons_threads { 60_000 } else { 30 }));
                7
            };
            assert_eq!(part.run_unless_late(|| stop.is_due(), work), expected);
        }
    }
}
