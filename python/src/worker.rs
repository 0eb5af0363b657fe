//! Runs a command on a thread of its own. The caller's thread waits without the GIL, and takes it only to poll for
//! signals and to call the progress callback, since Python handles signals only on that thread.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use stagefit::commands::{CommandProgress, Context, Event};

use crate::error::RaiseExt;
use crate::keywords::format_message;

/// How long Ctrl-C can go unnoticed.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The stack size of a main thread, on which the command line runs the same work.
const STACK_BYTES: usize = 8 << 20;

/// Returns the work's result, and its notes. An exception of a signal's handler or of `progress` stops the work, and
/// is raised once that has ended.
pub fn run_worker<T: Send>(
    python: Python,
    context: &Context,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Context) -> stagefit::Result<T> + Send,
) -> PyResult<(T, Vec<String>)> {
    let (result, notes) = python.detach(|| {
        let (sender, events) = mpsc::channel();
        thread::scope(|scope| {
            let work = move || work(&context.with_listener(&|event| _ = sender.send(event)));
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            let notes = receive_events(&events, progress).inspect_err(|_| context.stop.cancel());
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            notes.map(|notes| (result, notes))
        })
    })?;
    Ok((result.or_raise()?, notes))
}

/// Returns once the work has dropped its end of the channel.
fn receive_events(events: &Receiver<Event>, progress: Option<&Py<PyAny>>) -> PyResult<Vec<String>> {
    let (mut notes, mut last_poll) = (Vec::new(), Instant::now());
    loop {
        match (events.recv_timeout(SIGNAL_POLL_INTERVAL), progress) {
            (Err(RecvTimeoutError::Disconnected), _) => return Ok(notes),
            (Ok(Event::Note(note)), _) => notes.push(format_message(&note)),
            (Ok(Event::Progress(progress)), Some(callback)) => {
                call_with_gil(|python| report_progress(python, callback, progress))?
            }
            _ => {}
        }
        if last_poll.elapsed() >= SIGNAL_POLL_INTERVAL {
            call_with_gil(|python| python.check_signals())?;
            last_poll = Instant::now();
        }
    }
}

/// A daemon thread can still be here when the interpreter shuts down.
fn call_with_gil(work: impl FnOnce(Python) -> PyResult<()>) -> PyResult<()> {
    Python::try_attach(work).unwrap_or_else(|| Err(PyKeyboardInterrupt::new_err("the interpreter is shutting down")))
}

fn report_progress(python: Python, callback: &Py<PyAny>, progress: CommandProgress) -> PyResult<()> {
    let CommandProgress { stages, lower_bound, edits, finished_count, running_count, total_count, .. } = progress;
    let fields = (stages, lower_bound, edits, finished_count, running_count, total_count);
    let argument = python.import("stagefit._progress")?.getattr("Progress")?.call1(fields)?;
    callback.call1(python, (argument,)).map(drop)
}
