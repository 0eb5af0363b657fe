//! Both schedulers over a range of offered loads.

use std::io::{self, Write};

use itertools::iproduct;
use serde::Serialize;

use super::{Scheduler, Simulation, SimulationReport, Traffic};
use crate::model::Stop;

/// Throughput and latency against offered load.
#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    /// The traffic at the highest load.
    #[serde(skip)]
    pub traffic: Traffic,
    /// False if the sweep was stopped. Its highest loads are then missing.
    pub complete: bool,
    /// The finished runs, by rising load.
    pub points: Vec<SweepPoint>,
}

/// One scheduler at one load.
#[derive(Clone, Debug, Serialize)]
pub struct SweepPoint {
    /// The offered load.
    pub load: f64,
    /// The run's figures.
    #[serde(flatten)]
    pub report: SimulationReport,
}

impl Sweep {
    /// Runs `steps` evenly spaced loads up to that of `traffic`. At each load both schedulers get the same packets.
    pub fn run(traffic: Traffic, steps: u16, stop: &Stop) -> Self {
        let point = |(step, scheduler)| {
            // Rounded, so that the load as printed repeats the run.
            let load = (traffic.load * f64::from(step) / f64::from(steps) * 1e9).round() / 1e9;
            let report = Simulation::new(scheduler).run(Traffic { load, ..traffic }.inputs(), stop);
            report.complete.then_some(SweepPoint { load, report })
        };
        let runs = iproduct!(1..=steps, Scheduler::ALL).take_while(|_| !stop.is_due());
        let points: Vec<SweepPoint> = runs.map_while(point).collect();
        Self { traffic, complete: points.len() == usize::from(steps) * Scheduler::ALL.len(), points }
    }

    /// Writes one row for each point. A latency is empty where no such packet left.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "load,scheduler,throughput,latency_high,latency_low,offered,delivered,dropped")?;
        self.points.iter().try_for_each(|SweepPoint { load, report }| {
            let SimulationReport { scheduler, throughput, latency, offered, delivered, dropped, .. } = report;
            let [high, low] =
                [latency.high, latency.low].map(|of| of.mean.map_or(String::new(), |mean| format!("{mean:.3}")));
            writeln!(out, "{load},{scheduler},{throughput:.4},{high},{low},{offered},{delivered},{dropped}")
        })
    }
}
