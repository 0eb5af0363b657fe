//! What every command shares: the clock, signals, the two output streams and the exit codes.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::terminal::Terminal;
use super::watchdog::{EXIT_INTERRUPTED, EXIT_UNDECIDED, Phase, Watchdog};
use crate::commands::{Context, Response};
use crate::model::clock::Clock;
use crate::model::io::Printable;
use crate::model::write_atomically;
use crate::toolchain::CompiledSource;
use crate::{Engine, Error, Result, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    No = 1,
    Failure = 2,
    Undecided = EXIT_UNDECIDED as isize,
    Interrupted = EXIT_INTERRUPTED as isize,
}

/// From [`Response::success`].
impl From<Option<bool>> for Exit {
    fn from(success: Option<bool>) -> Self {
        success.map_or(Self::Undecided, |success| if success { Self::Done } else { Self::No })
    }
}

impl Exit {
    pub fn find_worst(exits: &[Self]) -> Self {
        let worst_first = [Self::Interrupted, Self::Failure, Self::No, Self::Undecided];
        worst_first.into_iter().find(|exit| exits.contains(exit)).unwrap_or(Self::Done)
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct SessionArgs {
    /// Print one JSON object on stdout, also for an error, and nothing else there
    #[arg(long, global = true)]
    pub json: bool,
    /// Wall time of the whole command, or of each of several programs; fractions are allowed [default: 60]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = parse_seconds)]
    pub time_limit: Option<Duration>,
    /// Threads to use; a proven result is the same for any number [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Seed of every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The exact methods to run
    #[arg(long, global = true, default_value = "both")]
    pub engine: Engine,
    /// Multiplies the time limit and every built-in timeout, for a slow or busy machine
    #[arg(
        long,
        global = true,
        hide_short_help = true,
        value_name = "N",
        env = "STAGEFIT_TIME_SCALE",
        default_value = "1"
    )]
    pub time_scale: NonZeroU32,
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0).ok_or("expected seconds, such as 2.5")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub fn error_to_json(error: &Error) -> Value {
    json!({"status": "error", "error": error})
}

pub struct Session {
    pub args: SessionArgs,
    pub context: Context<'static>,
    pub watchdog: Watchdog,
    /// The result of compiling each `.p4` file of the command line.
    pub compiled_sources: Arc<HashMap<PathBuf, Result<CompiledSource>>>,
    /// An item of a batch captures its result and its messages for its row, and shows no progress.
    pub is_batch_item: bool,
    captured: Mutex<CapturedOutput>,
    /// Whether an output file goes to stdout. The result then goes to stderr.
    is_stdout_taken: AtomicBool,
}

#[derive(Default)]
pub struct CapturedOutput {
    pub result: Option<Value>,
    pub messages: Vec<String>,
}

impl Session {
    pub fn new(args: &SessionArgs) -> Self {
        let time_limit = args.time_limit.unwrap_or(Context::DEFAULT_TIME_LIMIT);
        let stop = Stop::on_clock(Clock::start(args.time_scale), time_limit).abandoning_threads();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.switch()).expect("these signals can be caught");
        }
        let watchdog = Watchdog::start(stop.clone(), args.json);
        Self::with_stop(stop, args, watchdog)
    }

    fn with_stop(stop: Stop, args: &SessionArgs, watchdog: Watchdog) -> Self {
        let mut context = Context::new(stop);
        (context.time_limit, context.threads, context.seed) = (args.time_limit, args.threads, args.seed);
        context.engine = args.engine;
        let (args, (compiled_sources, captured, is_stdout_taken)) = (args.clone(), Default::default());
        Self { args, context, watchdog, compiled_sources, is_batch_item: false, captured, is_stdout_taken }
    }

    /// Returns a session that only a signal stops. From now on the watchdog leaves it to the command to exit.
    pub fn without_time_limit(&self) -> Self {
        self.watchdog.enter_phase(Phase::HasResult);
        self.derive_session(self.context.stop.remove_deadline())
    }

    /// Returns a child session that ends after `time_limit` at the latest.
    pub fn with_time_limit(&self, time_limit: Duration) -> Self {
        self.derive_session(self.context.stop.part(time_limit))
    }

    /// Returns a child session for one program of a batch, with the full time limit.
    pub fn for_batch_item(&self) -> Self {
        let time_limit = self.args.time_limit.unwrap_or(Context::DEFAULT_TIME_LIMIT);
        Self { is_batch_item: true, ..self.with_time_limit(time_limit) }
    }

    fn derive_session(&self, stop: Stop) -> Self {
        let compiled_sources = self.compiled_sources.clone();
        Self { compiled_sources, ..Self::with_stop(stop, &self.args, self.watchdog.clone()) }
    }

    pub fn lock_captured(&self) -> MutexGuard<'_, CapturedOutput> {
        self.captured.lock().expect("nothing panics with this lock")
    }

    /// Leaves stdout to an output file.
    pub fn reserve_stdout(&self) -> Result<()> {
        if self.args.json {
            return Err(Error::new("stdout is taken by --json; name a file for one of them"));
        }
        self.is_stdout_taken.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Prints `message` on stderr.
    pub fn print_message(&self, message: impl Display) {
        if self.is_batch_item {
            return self.lock_captured().messages.push(message.to_string());
        }
        let write = |out: &mut dyn Write| writeln!(out, "stagefit: {message}");
        // If stderr is closed, the failure cannot be reported anywhere.
        let _ = match Terminal::detect(true) {
            Some(terminal) => terminal.print(write),
            None => write(&mut Printable::new(io::LineWriter::new(io::stderr()))),
        };
    }

    /// Returns the terminal that the text of a result goes to, if it goes to one.
    pub fn get_terminal(&self) -> Option<Terminal> {
        Terminal::detect(self.is_stdout_taken.load(Ordering::Relaxed)).filter(|_| !self.args.json)
    }

    /// Prints `response`, and returns its exit code.
    pub fn print_response(&self, response: &Response<impl Serialize>) -> Result<Exit> {
        let Err(error) = self.print_result(response, |out| response.write_text(out)) else {
            return Ok(response.success.into());
        };
        // Part of the JSON may be on stdout already, so the error gets no JSON of its own.
        self.print_message(response.get_timeout_error().ok_or(error)?);
        Ok(Exit::Undecided)
    }

    /// Prints `json` under `--json`, else calls `write_text`.
    pub fn print_result(
        &self,
        json: &impl Serialize,
        write_text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if self.is_batch_item {
            self.lock_captured().result = Some(serde_json::to_value(json).map_err(Error::io)?);
            return Ok(());
        }
        if !self.args.json {
            return self.print_text(write_text);
        }
        self.print_text(|out| {
            serde_json::to_writer(&mut *out, json)?;
            writeln!(out)
        })
    }

    /// Prints text with its control characters escaped. On a terminal it is also wrapped and coloured.
    pub fn print_text(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.watchdog.enter_phase(Phase::Streaming);
        if let Some(terminal) = self.get_terminal() {
            return terminal
                .print(write)
                .map_err(|cause| Error::io(format!("the terminal cannot be written: {cause}")));
        }
        if self.is_stdout_taken.load(Ordering::Relaxed) {
            let _ = write(&mut Printable::new(io::BufWriter::new(io::stderr())));
            return Ok(());
        }
        self.write_stdout(|out| write(&mut Printable::new(out)))
    }

    /// Writes a file's contents to stdout, with no line wrapped.
    pub fn write_stdout(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.watchdog.enter_phase(Phase::Streaming);
        write_atomically(Path::new("-"), write)
    }
}
