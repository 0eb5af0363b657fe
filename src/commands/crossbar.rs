//! The commands of the crossbar switch. They need the feature `plots`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Context, Event, Request, Response, check_extension, check_output, check_outputs};
use crate::Result;
use crate::crossbar::{
    self, Drops, Gap, Inputs, ScheduleBound, ScheduleStatus, Simulation, SimulationReport, Sweep, Trace, Traffic,
};
use crate::model::is_standard_stream;

/// The packets that arrive at the switch.
#[allow(missing_docs)]
pub enum Arrivals {
    Trace(Trace),
    Random(Traffic),
}

/// Runs the switch, and reports throughput, drops and latency.
pub struct SimulateRequest {
    /// The scheduler and the resets.
    pub simulation: Simulation,
    /// The CSV file for the departures.
    pub output: Option<PathBuf>,
}

impl Request<Arrivals> for SimulateRequest {
    /// `None` if the reader of the departures closed its pipe.
    type Result = Option<SimulationReport>;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(self.output.as_deref(), &["csv"], input_paths)
    }

    fn run(self, arrivals: Arrivals, context: &Context) -> Result<Response<Option<SimulationReport>>> {
        context.emit_event(Event::Step("simulating"));
        let report = match arrivals {
            Arrivals::Trace(trace) => self.simulate(trace.inputs(), context)?,
            Arrivals::Random(traffic) => self.simulate(traffic.inputs(), context)?,
        };
        let is_complete = report.as_ref().is_none_or(|report| report.complete);
        if !is_complete {
            context.emit_note("stopped early: the result covers only the packets that had arrived by then");
        }
        Ok(Response::new(report, is_complete.then_some(true), |report, out| {
            report.iter().try_for_each(|report| write_report(report, out))
        }))
    }
}

impl SimulateRequest {
    fn simulate(&self, inputs: impl Iterator<Item = Inputs>, context: &Context) -> Result<Option<SimulationReport>> {
        let (Self { simulation, output }, stop, mut report) = (self, &context.stop, None);
        let Some(path) = output else { return Ok(Some(simulation.run(inputs, stop))) };
        context.write_file(path, |out| simulation.record(inputs, stop, out).map(|it| report = Some(it)))?;
        Ok(report)
    }
}

fn write_report(report: &SimulationReport, out: &mut dyn Write) -> io::Result<()> {
    let SimulationReport { scheduler, cycles, offered, delivered, dropped, throughput, latency, .. } = report;
    let Drops { parity, buffer_full, reset } = report.drops;
    writeln!(out, "scheduler     {scheduler}\ncycles        {cycles}\noffered       {offered}")?;
    writeln!(out, "delivered     {delivered}")?;
    writeln!(out, "dropped       {dropped} (wrong parity {parity}, buffer full {buffer_full}, reset {reset})")?;
    writeln!(out, "throughput    {throughput:.4} packets per output and cycle")?;
    [("high", latency.high), ("low", latency.low)].into_iter().try_for_each(|(priority, latency)| {
        match latency.mean.zip(latency.max) {
            Some((mean, max)) => writeln!(out, "latency {priority:<6}mean {mean:.2}, max {max} data cycles"),
            None => writeln!(out, "latency {priority:<6}no packet"),
        }
    })
}

/// Finds the best that any scheduler could do, and each real scheduler's gap.
pub struct ScheduleRequest {
    /// The CSV file for the departures of the best schedule.
    pub output: Option<PathBuf>,
    /// The LP or MPS file for the integer program.
    pub export: Option<PathBuf>,
}

/// The result of a [`ScheduleRequest`].
#[derive(Serialize)]
pub struct ScheduleResult {
    /// The best schedule and its bound.
    #[serde(flatten)]
    pub bound: ScheduleBound,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal_cost: Option<u64>,
}

impl Request<Arrivals> for ScheduleRequest {
    type Result = ScheduleResult;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        let is_stdout = check_outputs(self.output.iter().chain(&self.export), input_paths)?;
        check_extension(self.output.as_deref(), &["csv"]).map(|()| is_stdout)
    }

    fn run(self, arrivals: Arrivals, context: &Context) -> Result<Response<ScheduleResult>> {
        let trace = match arrivals {
            Arrivals::Trace(trace) => trace,
            Arrivals::Random(traffic) => Trace::generate(&traffic)?,
        };
        context.emit_event(Event::Step("searching for the best schedule"));
        let refusal_cost = self.export.map(|path| crossbar::export(&trace, &path)).transpose()?;
        let bound = crossbar::bound(&trace, &context.stop)?;
        if let Some(path) = &self.output {
            context.write_file(path, |out| crossbar::write_departures(&bound.departures, out))?;
        }
        let success = (bound.status == ScheduleStatus::Optimal).then_some(true);
        Ok(Response::new(ScheduleResult { bound, refusal_cost }, success, |result, out| {
            write_bound(&result.bound, out)
        }))
    }
}

fn write_bound(bound: &ScheduleBound, out: &mut dyn Write) -> io::Result<()> {
    let ScheduleBound { offered, best, upper_bound, waiting_lower_bound, .. } = bound;
    match bound.status {
        ScheduleStatus::Optimal => {
            writeln!(out, "optimal: no scheduler delivers more than {upper_bound} of {offered} packets")
        }
        ScheduleStatus::Feasible => writeln!(
            out,
            "not proven optimal: at most {upper_bound} of {offered} packets can be delivered, \
             and that many wait at least {waiting_lower_bound}"
        ),
    }?;
    writeln!(out, "schedule  delivered  weighted waiting  gap")?;
    writeln!(out, "{:<9}{:>10}{:>18}", "best", best.delivered, best.waiting)?;
    bound.schedulers.iter().try_for_each(|Gap { scheduler, score, delivered_gap, waiting_gap }| {
        let gap = waiting_gap.map_or(format!("delivers {delivered_gap} fewer"), |gap| format!("waits {gap} more"));
        writeln!(out, "{scheduler:<9}{:>10}{:>18}  {gap}", score.delivered, score.waiting)
    })
}

/// Measures throughput and latency against offered load, for both schedulers.
pub struct SweepRequest {
    /// The number of evenly spaced loads.
    pub steps: u16,
    /// The CSV file for the measurements.
    pub output: Option<PathBuf>,
    /// The SVG file for the curves.
    pub plot: Option<PathBuf>,
}

impl Request<Traffic> for SweepRequest {
    type Result = Sweep;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        let is_stdout = check_outputs(self.output.iter().chain(&self.plot), input_paths)?;
        check_extension(self.output.as_deref(), &["csv"])?;
        check_extension(self.plot.as_deref(), &["svg"]).map(|()| is_stdout)
    }

    fn run(self, traffic: Traffic, context: &Context) -> Result<Response<Sweep>> {
        context.emit_event(Event::Step("sweeping the load"));
        let sweep = Sweep::run(traffic, self.steps, &context.stop);
        if !sweep.complete {
            context.emit_note("stopped early: the highest loads are missing");
        }
        self.output.iter().try_for_each(|path| context.write_file(path, |out| sweep.write_csv(out)))?;
        self.plot.iter().try_for_each(|path| context.write_file(path, |out| sweep.write_svg(out)))?;
        let (success, file) = (sweep.complete.then_some(true), self.output.filter(|path| !is_standard_stream(path)));
        Ok(Response::new(sweep, success, move |sweep, out| {
            file.iter().try_for_each(|path| writeln!(out, "wrote {} points to {}", sweep.points.len(), path.display()))
        }))
    }
}

/// Writes random traffic as a trace.
pub struct GenerateRequest {
    /// The CSV file to write.
    pub output: PathBuf,
}

impl Request<Traffic> for GenerateRequest {
    type Result = Value;

    fn claim_outputs(&mut self, input_paths: &[&Path]) -> Result<bool> {
        check_output(Some(&self.output), &["csv"], input_paths)
    }

    fn run(self, traffic: Traffic, context: &Context) -> Result<Response<Value>> {
        let trace = Trace::generate(&traffic)?;
        context.write_file(&self.output, |out| trace.write_csv(out))?;
        let (packet_count, path) = (trace.arrivals().len(), self.output.display().to_string());
        let result = json!({ "packets": packet_count, "output": path });
        Ok(Response::new(result, Some(true), move |_, out| writeln!(out, "wrote {packet_count} packets to {path}")))
    }
}
