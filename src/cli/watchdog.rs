//! Ends a command that has no result at its time limit or after a signal.
//!
//! Reading a program and deriving its dependencies cannot be stopped, and can take many seconds within the size limits.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use crate::Stop;

pub const EXIT_UNDECIDED: i32 = 3;
pub const EXIT_INTERRUPTED: i32 = 130;
/// Enough for an ordinary program to get a first result even under a limit of 0.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// What ending the process would lose. A command only moves to later phases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Nothing. The time limit or a signal ends the process after the grace period, with the status `unknown`.
    NoResult,
    /// The rest of a stream, whose reader may never take it. A signal ends the process after the grace period.
    Streaming,
    /// A result or a file. The command observes the stop, and ends by itself.
    HasResult,
}

#[derive(Clone)]
pub struct Watchdog {
    phase: Arc<Mutex<Phase>>,
}

impl Watchdog {
    pub fn start(stop: Stop, is_json: bool) -> Self {
        let phase = Arc::new(Mutex::new(Phase::NoResult));
        let watched_phase = phase.clone();
        thread::spawn(move || {
            let (timeout, mut after_signal) = (stop.delay_deadline(GRACE_PERIOD), None);
            loop {
                thread::sleep(POLL_INTERVAL);
                let is_interrupted =
                    stop.is_cancelled() && after_signal.get_or_insert_with(|| stop.start_timer(GRACE_PERIOD)).is_due();
                // The lock is held until the exit, so that no output can begin.
                let phase = watched_phase.lock().expect("nothing panics with this lock");
                match *phase {
                    Phase::HasResult => return,
                    Phase::Streaming if is_interrupted => process::exit(EXIT_INTERRUPTED),
                    Phase::NoResult if is_interrupted || timeout.is_due() => {
                        exit_without_result(stop.is_cancelled(), is_json)
                    }
                    _ => {}
                }
            }
        });
        Self { phase }
    }

    pub fn enter_phase(&self, new_phase: Phase) {
        let mut phase = self.phase.lock().expect("nothing panics with this lock");
        *phase = new_phase.max(*phase);
    }
}

fn exit_without_result(is_interrupted: bool, is_json: bool) -> ! {
    let (message, exit_code) = match is_interrupted {
        true => ("interrupted before any result", EXIT_INTERRUPTED),
        false => ("the time limit passed before any result; raise --time-limit", EXIT_UNDECIDED),
    };
    let _ = writeln!(io::stderr(), "stagefit: {message}");
    if is_json {
        let _ = writeln!(io::stdout(), r#"{{"status":"unknown"}}"#);
    }
    process::exit(exit_code)
}
