//! The best that any scheduler could do on a trace, and how far each real one is from it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::beam::start_beam_search;
use super::milp_model::{build_model, compute_refusal_cost};
use super::{Arrival, Departure, ProbeEvent, Scheduler, Score, Simulation, Trace, check};
use crate::milp::highs::{HighsRun, Settings};
use crate::milp::{Model, ModelFormat, ModelWriter};
use crate::model::{Error, Result, Stop, write_atomically};

/// The maximum number of packets in a trace that [`bound`] and [`export`] take.
pub const MAX_BOUND_PACKETS: usize = 20_000;

/// How much is proven of the best schedule found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScheduleStatus {
    /// None delivers more, and none delivers as many with less waiting.
    Optimal,
    /// It is valid, but a better one may exist.
    Feasible,
}

/// The best schedule found, and what is proven of all others.
#[derive(Clone, Debug, Serialize)]
pub struct ScheduleBound {
    /// Whether the schedule is proven to be the best.
    pub status: ScheduleStatus,
    /// The packets of the trace.
    pub offered: u64,
    /// What the schedule achieves, by the checker's count.
    #[serde(flatten)]
    pub best: Score,
    /// No schedule delivers more packets.
    pub upper_bound: u64,
    /// No schedule that delivers `upper_bound` packets waits less.
    pub waiting_lower_bound: u64,
    /// The real schedulers on the same trace.
    pub schedulers: Vec<Gap>,
    /// The schedule, in order of cycle.
    #[serde(skip)]
    pub departures: Vec<Departure>,
}

/// A real scheduler against the best schedule found.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// Which one.
    pub scheduler: Scheduler,
    /// What it achieves.
    #[serde(flatten)]
    pub score: Score,
    /// How many packets fewer it delivers.
    pub delivered_gap: u64,
    /// How much more its packets wait. None if it delivers fewer, since a dropped packet does not wait.
    pub waiting_gap: Option<u64>,
}

/// Finds the schedule that delivers the most packets and, among those, has the least weighted waiting.
/// When `stop` is due it returns the best so far, which is never worse than a real scheduler's.
pub fn bound(trace: &Trace, stop: &Stop) -> Result<ScheduleBound> {
    let intact = list_intact_arrivals(trace)?;
    let [diagonal, two_drr] = Scheduler::ALL.map(|scheduler| simulate_departures(scheduler, trace));
    let (found, limit) = solve_segments(&intact, &two_drr, stop)?;
    let scores = [check(trace, &diagonal)?, check(trace, &two_drr)?];
    // The search starts from 2drr's schedule, so only the other one can be ahead of it, and only when time ran out.
    let score = check(trace, &found)?;
    let get_sort_key = |score: Score| (Reverse(score.delivered), score.waiting);
    let (best, departures) =
        if get_sort_key(scores[0]) < get_sort_key(score) { (scores[0], diagonal) } else { (score, found) };
    let gap = |(scheduler, score): (Scheduler, Score)| {
        let delivered_gap = best.delivered - score.delivered;
        Gap { scheduler, score, delivered_gap, waiting_gap: (delivered_gap == 0).then(|| score.waiting - best.waiting) }
    };
    Ok(ScheduleBound {
        status: if best == limit { ScheduleStatus::Optimal } else { ScheduleStatus::Feasible },
        offered: trace.arrivals().len() as u64,
        best,
        upper_bound: limit.delivered,
        waiting_lower_bound: limit.waiting,
        schedulers: Scheduler::ALL.into_iter().zip(scores).map(gap).collect(),
        departures,
    })
}

/// Writes the full trace's integer program as LP or MPS, whichever `path` ends in.
/// Returns the cost C of a refused packet: the optimum is C × refused packets + weighted waiting.
pub fn export(trace: &Trace, path: &Path) -> Result<u64> {
    let (format, intact) = (ModelFormat::of(path)?, list_intact_arrivals(trace)?);
    if intact.is_empty() {
        return Err(trace.source.error("there is no model to export: the trace has no packet with the right parity"));
    }
    let cost = compute_refusal_cost(&intact);
    let comments = [
        format!("The best crossbar schedule for {} packets with the right parity.", intact.len()),
        format!("The objective is {cost} * refused packets + weighted waiting; the optimum waits less than {cost}."),
        "Names end in the cycle, the input and the output.".into(),
    ];
    let (comments, stop) = (&comments, &Stop::never());
    let writer = ModelWriter { build: &|model| build_model(model, &intact).map(drop), comments, stop };
    write_atomically(path, |out| writer.write(format, out).map(drop)).map(|()| cost)
}

fn list_intact_arrivals(trace: &Trace) -> Result<Vec<Arrival>> {
    let count = trace.arrivals().len();
    if count > MAX_BOUND_PACKETS {
        let cause = format!("the trace has {count} packets; the bound's limit is {MAX_BOUND_PACKETS}");
        return Err(trace.source.too_large(cause));
    }
    Ok(trace.arrivals().iter().copied().filter(|arrival| arrival.packet.is_intact()).collect())
}

fn simulate_departures(scheduler: Scheduler, trace: &Trace) -> Vec<Departure> {
    let mut departures = Vec::new();
    Simulation::new(scheduler).observe(trace.inputs(), &Stop::never(), |event| {
        if let ProbeEvent::Sent(departure) = event {
            departures.push(departure);
        }
    });
    departures
}

/// The best schedule found, and a score that no schedule beats.
///
/// The trace is cut wherever the `known` schedule is empty. A schedule of the trace is also one of each segment, so
/// their bounds add up. Their best schedules combine unless one overlaps the next segment; those two are merged.
fn solve_segments(mut rest: &[Arrival], known: &[Departure], stop: &Stop) -> Result<(Vec<Departure>, Score)> {
    let known: HashMap<_, _> = known.iter().map(|&sent| ((sent.arrived, sent.input), sent)).collect();
    let known = |arrival: &Arrival| known.get(&(arrival.cycle, arrival.input)).copied();
    let (mut departures, mut limit, mut last_busy) = (Vec::new(), Score::default(), 0);
    while let Some(first) = rest.first() {
        last_busy = first.cycle.max(last_busy);
        let mut length = 0;
        while let Some(arrival) = rest.get(length).filter(|arrival| arrival.cycle <= last_busy) {
            last_busy = known(arrival).map_or(0, |sent| sent.cycle).max(last_busy);
            length += 1;
        }
        let (segment, later) = rest.split_at(length);
        let (best, segment_limit) =
            solve_segment(segment, segment.iter().filter_map(known).sorted_by_key(|sent| sent.cycle).collect(), stop)?;
        last_busy = best.last().map_or(0, |sent| sent.cycle);
        if later.first().is_none_or(|next| next.cycle > last_busy) {
            departures.extend(best);
            limit.delivered += segment_limit.delivered;
            limit.waiting += segment_limit.waiting;
            rest = later;
        }
    }
    Ok((departures, limit))
}

/// Improves on `best`, and gives a score that no schedule of `arrivals` beats.
fn solve_segment(arrivals: &[Arrival], mut best: Vec<Departure>, stop: &Stop) -> Result<(Vec<Departure>, Score)> {
    let (trace, offered) = (Trace::new(arrivals.iter().copied())?, arrivals.len() as u64);
    let refusal_cost = compute_refusal_cost(arrivals);
    let cost_of = |departures: &[Departure]| {
        check(&trace, departures).map(|score| (offered - score.delivered) * refusal_cost + score.waiting)
    };
    let (mut cost, mut lower_bound, mut start) = (cost_of(&best)?, 0, Vec::new());
    // Branch and bound runs only if beam search leaves a gap.
    for is_branching in [false, true] {
        if lower_bound >= cost || stop.is_due() {
            break;
        }
        let Ok((model, columns)) = Model::build(stop, |model| build_model(model, arrivals)) else { break };
        let columns = Arc::new(columns);
        let run = if is_branching {
            let (start, known_bound) = (mem::take(&mut start), lower_bound as i64);
            HighsRun::start(model, Settings { start, known_bound, ..Settings::default() }, stop)
        } else {
            start_beam_search(model, columns.clone(), cost as i64, stop)
        };
        let answer = run.wait();
        if let Some(values) = answer.values {
            let found =
                columns.to_departures(&values).ok_or_else(|| Error::internal("the search gave an invalid schedule"))?;
            let found_cost = cost_of(&found)?;
            if found_cost < cost {
                (cost, best) = (found_cost, found);
            }
            start = values.into_iter_enumerated().collect();
        }
        lower_bound = lower_bound.max(answer.bound.unwrap_or(0).max(0) as u64);
    }
    if lower_bound > cost {
        return Err(Error::internal("the search gave a bound that a checked schedule beats"));
    }
    Ok((best, Score { delivered: offered - lower_bound / refusal_cost, waiting: lower_bound % refusal_cost }))
}
