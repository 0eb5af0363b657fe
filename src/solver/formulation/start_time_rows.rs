//! The latency of a chip whose stages start as soon as they can: a start time for each stage.

use std::io;

use super::{ColumnLayout, ColumnRange, CostRows, DelayGraph, PathLengths};
use crate::milp::{Domain, Sum};
use crate::model::{LatencyCosts, Order, Problem, Result};
use crate::solver::Instance;

#[derive(Debug)]
pub(crate) struct StartTimes {
    pub costs: LatencyCosts,
    pub graph: DelayGraph,
    /// In cycles.
    pub lengths: PathLengths,
}

impl StartTimes {
    pub fn new(problem: &Problem, order: &Order, instance: &Instance, costs: &LatencyCosts) -> Result<Self> {
        let graph = DelayGraph::new(problem, order, instance, |_| true)?;
        let lengths = graph.compute_path_lengths(instance, costs.none.into(), |delay| costs.get_cycles(delay).into());
        Ok(Self { costs: costs.clone(), graph, lengths })
    }

    /// Returns an expression that is at least the latency, and can equal it.
    pub(super) fn add_rows(&self, rows: &mut CostRows, layout: &ColumnLayout) -> io::Result<Sum> {
        let CostRows { model, names, horizon, has_cuts, .. } = rows;
        let (max_delay, min_delay) = (i64::from(self.costs.r#match), i64::from(self.costs.none));
        let domain = Domain::integer(0..=max_delay * i64::from(*horizon));
        let times = ColumnRange::new(model, format_args!("start("), 1..*horizon, domain);
        let get_delay = |stage| times.get_term(stage) - times.get_term(stage - 1);
        let latency = times.get_term(*horizon - 1);
        for stage in 1..*horizon {
            let is_used = Sum::from(1) - layout.count.is_at_most(stage);
            model.at_most(format_args!("min_delay({stage})"), is_used * min_delay, get_delay(stage))?;
        }
        for arcs in self.graph.arcs.chunk_by(|a, b| a.from == b.from) {
            let (source, name) = (layout.nodes[arcs[0].from], &names[arcs[0].from]);
            let get_cycles = |delay| i64::from(self.costs.get_cycles(delay));
            let max_wait = arcs.iter().map(|arc| get_cycles(arc.delay)).fold(0, i64::max);
            let end = arcs.iter().map(|arc| layout.nodes[arc.to].last + 1).fold(0, i32::max).min(*horizon);
            let domain = Domain::continuous(0..=max_wait);
            let waits = ColumnRange::new(model, format_args!("elapsed({name},"), source.first + 1..end, domain);
            for (stage, wait) in waits.columns() {
                model.at_most(
                    format_args!("elapses({name},{stage})"),
                    wait,
                    waits.get_term(stage - 1) + get_delay(stage),
                )?;
                model.at_most(format_args!("after({name},{stage})"), wait, source.is_at_most(stage - 1) * max_wait)?;
                for arc in arcs.iter().filter(|arc| stage <= layout.nodes[arc.to].last) {
                    let needed = layout.nodes[arc.to].is_at_most(stage) * get_cycles(arc.delay);
                    model.at_most(format_args!("delay({name},{},{stage})", names[arc.to]), needed, wait)?;
                }
            }
        }
        if *has_cuts {
            let split_length = |stage| [times.get_term(stage), latency.clone() - times.get_term(stage)];
            rows.add_path_cuts("time", layout, &self.graph, &self.lengths, split_length)?;
        }
        Ok(latency)
    }
}
