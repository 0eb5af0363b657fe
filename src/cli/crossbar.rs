//! The flags of the crossbar switch's commands.

use std::path::PathBuf;

use clap::value_parser;

use super::{Exit, Session};
use crate::Result;
use crate::commands::Request;
use crate::commands::crossbar::{Arrivals, GenerateRequest, ScheduleRequest, SimulateRequest, SweepRequest};
use crate::crossbar::{MAX_CYCLE, Pattern, Scheduler, Simulation, Trace, Traffic};

/// Simulate a 4-port crossbar switch, and bound what any scheduler could do in it
#[derive(Clone, clap::Subcommand)]
#[command(after_help = "Example:\n  stagefit crossbar bound instances/crossbar.csv")]
pub enum Crossbar {
    Simulate(SimulateArgs),
    Bound(ScheduleBoundArgs),
    Sweep(SweepArgs),
    Generate(GenerateArgs),
}

impl Crossbar {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Simulate(SimulateArgs { scheduler, reset: resets, output, source }) => {
                source.run(SimulateRequest { simulation: Simulation { scheduler, resets }, output }, LONG_RUN, session)
            }
            Self::Bound(ScheduleBoundArgs { output, export, source }) => {
                source.run(ScheduleRequest { output, export }, SHORT_RUN, session)
            }
            Self::Sweep(SweepArgs { steps, output, plot, random }) => {
                let output = output.or((!session.args.json).then(|| "-".into()));
                session
                    .run_request(SweepRequest { steps, output, plot }, &[], || Ok(random.to_traffic(LONG_RUN, session)))
            }
            Self::Generate(GenerateArgs { output, random }) => {
                session.run_request(GenerateRequest { output }, &[], || Ok(random.to_traffic(SHORT_RUN, session)))
            }
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Random traffic")]
struct TrafficArgs {
    /// When packets come, and where they go. Replaces a TRACE; sweep and generate default to uniform
    #[arg(long, value_name = "PATTERN")]
    traffic: Option<Pattern>,
    /// The fraction of cycles in which an input gets a packet; in a sweep, the highest
    #[arg(long, value_name = "FRACTION", default_value_t = 1.0, value_parser = parse_fraction)]
    load: f64,
    /// The fraction of packets with high priority
    #[arg(long, value_name = "FRACTION", default_value_t = 0.5, value_parser = parse_fraction)]
    high: f64,
    /// The fraction of packets with wrong parity
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0, value_parser = parse_fraction)]
    corrupt: f64,
    /// Data cycles with arrivals [default: 100000 to simulate or sweep, else 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_CYCLE))]
    cycles: Option<u64>,
}

const LONG_RUN: u64 = 100_000;
const SHORT_RUN: u64 = 200;

impl TrafficArgs {
    fn to_traffic(&self, default_cycles: u64, session: &Session) -> Traffic {
        let &Self { traffic, load, high, corrupt, cycles } = self;
        let (pattern, cycles) = (traffic.unwrap_or(Pattern::Uniform), cycles.unwrap_or(default_cycles));
        Traffic { pattern, load, high, corrupt, cycles, seed: session.args.seed }
    }
}

fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("expected a fraction from 0 to 1, such as 0.8")
}

#[derive(Clone, clap::Args)]
struct SourceArgs {
    /// A CSV file with the header cycle,input,route,priority,payload and optionally parity
    #[arg(required_unless_present = "traffic", conflicts_with = "TrafficArgs")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    random: TrafficArgs,
}

impl SourceArgs {
    fn run(&self, request: impl Request<Arrivals>, default_cycles: u64, session: &Session) -> Result<Exit> {
        session.run_request(request, self.trace.as_deref().as_slice(), || match &self.trace {
            Some(path) => Trace::read(path, |warning| session.print_message(warning)).map(Arrivals::Trace),
            None => Ok(Arrivals::Random(self.random.to_traffic(default_cycles, session))),
        })
    }
}

/// Run the chip edge by edge, and report throughput, drops and latency
#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:\n  stagefit crossbar simulate instances/crossbar.csv -o departures.csv\n  \
    stagefit crossbar simulate --traffic bursty --load 0.8 --scheduler 2drr")]
pub struct SimulateArgs {
    /// The rule that picks which queues send
    #[arg(long, default_value = "diagonal")]
    scheduler: Scheduler,
    /// Reset the chip as this cycle begins; may be repeated
    #[arg(long, value_name = "CYCLE", value_parser = value_parser!(u64).range(..=MAX_CYCLE))]
    reset: Vec<u64>,
    /// Write each departure to this CSV file
    #[arg(short, long, visible_alias = "departures", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

/// Find the best that any scheduler could do, knowing the future, and each real one's gap
#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:\n  stagefit crossbar bound instances/crossbar.csv --export bound.lp\n  \
    stagefit crossbar bound --traffic hot-spot --cycles 200 -o best.csv")]
pub struct ScheduleBoundArgs {
    /// Write each departure of the best schedule to this CSV file
    #[arg(short, long, visible_alias = "departures", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the integer program to this .lp or .mps file
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

/// Measure throughput and latency against offered load for both schedulers, as CSV
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit crossbar sweep --traffic uniform -o sweep.csv --plot sweep.svg")]
pub struct SweepArgs {
    /// How many evenly spaced loads to run
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000))]
    steps: u16,
    /// Write the CSV to this file, not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the curves in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    random: TrafficArgs,
}

/// Write random traffic as a trace, so that a test bench can get the same packets
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit crossbar generate --traffic bursty --load 0.8 --seed 7 -o trace.csv")]
pub struct GenerateArgs {
    /// The trace to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    random: TrafficArgs,
}
