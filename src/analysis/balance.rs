//! Minimizes the peak resource utilization of a placement, by bisection on the per-stage capacities.

use std::fmt;
use std::time::Duration;

use num_rational::Ratio;
use serde::Serialize;

use super::query::method_log::MethodLog;
use super::{Feasibility, Query, bisect, decide_all, format_method};
use crate::checker::placement::verify;
use crate::model::{Placement, Problem, Result};
use crate::solver::{Method, Outcome, RunOptions};

/// A load as a fraction of the per-stage capacity.
type Utilization = Ratio<u64>;

/// The highest utilization of any resource in any stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Peak {
    /// The peak as a fraction of the resource's `per_stage`, from 0 to 1.
    pub peak: f64,
    /// Lower bound on the peak of any placement within the same limit on stages.
    pub peak_lower_bound: f64,
    /// Whether `peak` equals `peak_lower_bound`.
    pub peak_proven: bool,
    /// The method that proved `peak_lower_bound`; `None` if that is 0.
    pub peak_proved_by: Option<Method>,
    /// The resources that reach `peak` in some stage.
    pub fullest: Vec<String>,
}

/// Replaces the placement of `outcome`, which must belong to `problem`, with the one that has the lowest peak within
/// `max_stages`, or by default within its current stage count. Returns `None` if `outcome` has no such
/// placement.
pub fn lowest_peak(
    problem: &Problem,
    outcome: &mut Outcome,
    max_stages: Option<u32>,
    options: &RunOptions,
) -> Result<Option<Peak>> {
    outcome.check_is_of(problem)?;
    let Some((best, stages)) = outcome.within(max_stages) else { return Ok(None) };
    let (peak, best) = (compute_peak(problem, best), best.clone());
    let (lower_bound, methods) = (Utilization::ZERO, MethodLog::default());
    let mut search = PeakSearch { problem, stages, options, best, peak, lower_bound, methods };
    decide_all(&[vec![()]], &options.stop, |_, timeout| search.narrow_bounds(timeout))?;
    let PeakSearch { best, peak, lower_bound, methods, .. } = search;
    let to_float = |utilization: Utilization| *utilization.numer() as f64 / *utilization.denom() as f64;
    let at_peak = list_resource_peaks(problem, &best).filter(|&(_, utilization)| utilization == peak);
    let fullest = at_peak.map(|(name, _)| name).collect();
    outcome.replace_placement(problem, best)?;
    let (peak_proven, peak_proved_by) = (lower_bound == peak, methods.get());
    let [peak, peak_lower_bound] = [peak, lower_bound].map(to_float);
    Ok(Some(Peak { peak, peak_lower_bound, peak_proven, peak_proved_by, fullest }))
}

/// Lists the peak utilization of each resource that has a load.
fn list_resource_peaks(problem: &Problem, placement: &Placement) -> impl Iterator<Item = (String, Utilization)> {
    let loads = verify(problem, placement).loads.into_iter().zip(problem.chip.resources.values());
    loads.filter_map(|((name, loads), limits)| {
        Some((name, Utilization::new(loads.into_iter().max().filter(|&load| load > 0)?, limits.per_stage.into())))
    })
}

fn compute_peak(problem: &Problem, placement: &Placement) -> Utilization {
    list_resource_peaks(problem, placement).map(|(_, utilization)| utilization).max().unwrap_or(Utilization::ZERO)
}

struct PeakSearch<'a> {
    problem: &'a Problem,
    stages: u32,
    options: &'a RunOptions,
    best: Placement,
    peak: Utilization,
    /// Every lower peak is proven infeasible.
    lower_bound: Utilization,
    methods: MethodLog,
}

impl PeakSearch<'_> {
    /// Queries a placement with no load above `utilization`, and updates `best`, `peak` and `lower_bound`.
    fn check_peak(&mut self, utilization: Utilization, timeout: Duration) -> Result<Feasibility<Utilization>> {
        let mut lowered = self.problem.clone();
        for limits in lowered.chip.resources.values_mut() {
            limits.per_stage = (utilization * u64::from(limits.per_stage)).to_integer() as u32;
        }
        // With the lowered limits, a table may need more parts than the solver accepts.
        let is_too_long =
            lowered.program.blocks.iter().any(|it| it.count_min_parts(&lowered.chip) > self.stages.into());
        let query = Query::within_stages(&lowered, Some(self.stages), self.options);
        let answer = if is_too_long { Feasibility::Infeasible } else { query.check_feasibility(&[], timeout)? };
        if matches!(answer, Feasibility::Infeasible) {
            self.lower_bound = get_next_peak(self.problem, utilization);
            self.methods.record(query.methods.get().unwrap_or(Method::Counting));
        }
        Ok(answer.map(|found| {
            (self.peak, self.best) = (compute_peak(self.problem, &found), found);
            self.peak
        }))
    }

    /// Bisects above the undecided values for a lower peak, then below them for a higher bound. Returns whether `peak`
    /// is proven minimal.
    fn narrow_bounds(&mut self, timeout: Duration) -> Result<bool> {
        let (problem, stop, mut min_undecided) = (self.problem, &self.options.stop, Utilization::ONE);
        let pick = |low, high| (!stop.is_due()).then(|| pick_midpoint(problem, low, high));
        let get_next = |peak| get_next_peak(problem, peak);
        bisect(self.lower_bound..self.peak, pick, get_next, |peak| {
            let answer = self.check_peak(peak, timeout)?;
            if matches!(answer, Feasibility::Undecided) {
                min_undecided = min_undecided.min(peak);
            }
            Ok(answer)
        })?;
        bisect(self.lower_bound..min_undecided.min(self.peak), pick, get_next, |peak| {
            Ok(match self.check_peak(peak, timeout)? {
                // This pass continues below an undecided peak, as it does below a feasible one.
                Feasibility::Undecided => Feasibility::Feasible(peak),
                answer => answer,
            })
        })?;
        Ok(self.lower_bound == self.peak)
    }
}

fn list_capacities(problem: &Problem) -> impl Iterator<Item = u64> {
    problem.chip.resources.values().map(|limits| limits.per_stage.into()).filter(|&capacity| capacity > 0)
}

/// Returns the lowest peak above `peak` that integer loads can have.
fn get_next_peak(problem: &Problem, peak: Utilization) -> Utilization {
    let get_next = |capacity: u64| Utilization::new((peak * capacity).to_integer() + 1, capacity);
    list_capacities(problem).map(get_next).min().unwrap_or(Utilization::ONE)
}

/// Returns a peak that integer loads can have, from `low` up to about halfway to `high`.
fn pick_midpoint(problem: &Problem, low: Utilization, high: Utilization) -> Utilization {
    let get_midpoint = |capacity: u64| {
        Utilization::new((low * capacity).to_integer().midpoint((high * capacity).to_integer()), capacity)
    };
    list_capacities(problem).map(get_midpoint).filter(|&peak| peak < high).fold(low, Utilization::max)
}

impl fmt::Display for Peak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "peak use: {:.1}%", 100.0 * self.peak)?;
        if !self.fullest.is_empty() {
            write!(f, " of a stage's {}", self.fullest.join(", "))?;
        }
        match self.peak_proven {
            true => write!(f, ", proven the lowest"),
            // Rounded down, so that it is still a bound.
            false => write!(f, "; less may do, but not below {:.1}%", (1000.0 * self.peak_lower_bound).floor() / 10.0),
        }?;
        format_method(self.peak_proved_by).fmt(f)
    }
}
