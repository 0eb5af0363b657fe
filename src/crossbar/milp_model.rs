//! The MILP model of the best schedule.
//!
//! Of two packets for the same crosspoint, sending the high-priority one first never costs more. So one column says
//! that a crosspoint sends, and two count what it holds after the cycle: all packets, and the high-priority ones again.

use std::collections::VecDeque;
use std::io;

use itertools::iproduct;
use oxc_index::IndexVec;

use super::backlog::{Backlog, CROSSPOINTS, Transition};
use super::{Arrival, Departure, ENTRIES, PORTS, Priority};
use crate::milp::{Column, Domain, ModelBuilder, Sum};

/// Cycles in which packets may be waiting, with their arrivals.
///
/// A schedule that sends nothing while a packet waits can send that packet earlier, at less cost and with no more
/// buffer. So the best one ends each busy period empty, and the idle cycles between periods need no columns.
struct BusyPeriod<'a> {
    arrivals: &'a [Arrival],
    /// For each cycle, the maximum number of packets left after it.
    max_backlog: Vec<usize>,
}

impl<'a> BusyPeriod<'a> {
    fn split(mut arrivals: &'a [Arrival]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (mut taken, mut held, mut max_backlog) = (0, 0, Vec::new());
            for cycle in arrivals.first()?.cycle.. {
                let new = arrivals[taken..].iter().take_while(|arrival| arrival.cycle == cycle).count();
                taken += new;
                held = (held + new).min(PORTS * ENTRIES) - 1;
                max_backlog.push(held);
                if held == 0 {
                    break;
                }
            }
            Some(Self { arrivals: arrivals.split_off(..taken)?, max_backlog })
        })
    }
}

/// The cost of a refused packet. It exceeds the waiting of any schedule that never idles, so deliveries come first.
pub(super) fn compute_refusal_cost(arrivals: &[Arrival]) -> u64 {
    let max_backlog: usize = BusyPeriod::split(arrivals).flat_map(|period| period.max_backlog).sum();
    max_backlog as u64 * Priority::High.weight() + 1
}

/// The columns of a model, by meaning.
pub(super) struct ScheduleColumns {
    /// The cycles of all busy periods, in order.
    pub cycles: Vec<CycleColumns>,
    pub refusal_cost: i64,
}

/// The columns of one cycle. They are consecutive, and its rows share only backlog columns with the previous cycle.
pub(super) struct CycleColumns {
    cycle: u64,
    pub first: Column,
    /// By input, the packet that arrives and its `refuse` column.
    refusals: [Option<(Arrival, Column)>; PORTS],
    /// By crosspoint, the `send` column; none before its first packet.
    sends: [Option<Column>; CROSSPOINTS],
    backlog: BacklogColumns,
}

/// The columns of [`Backlog::counts`]; none before the first packet that they count.
type BacklogColumns = [[Option<Column>; CROSSPOINTS]; 2];

/// A model that minimises [`compute_refusal_cost`] × refused packets + weighted waiting.
pub(super) fn build_model(model: &mut ModelBuilder, arrivals: &[Arrival]) -> io::Result<ScheduleColumns> {
    let refusal_cost = compute_refusal_cost(arrivals) as i64;
    let (cycles, cost, backlog) = Default::default();
    let mut builder = CycleBuilder { model, cycles, cost, refusal_cost, backlog };
    for period in BusyPeriod::split(arrivals) {
        builder.backlog = Default::default();
        let mut arrivals = period.arrivals.iter().copied().peekable();
        for (cycle, &max_backlog) in (period.arrivals[0].cycle..).zip(&period.max_backlog) {
            let new = std::array::from_fn(|input| arrivals.next_if(|next| (next.cycle, next.input) == (cycle, input)));
            builder.add_cycle(cycle, new, max_backlog.min(ENTRIES) as i32)?;
        }
    }
    builder.model.minimise(builder.cost);
    Ok(ScheduleColumns { cycles: builder.cycles, refusal_cost })
}

struct CycleBuilder<'a, 'sink> {
    model: &'a mut ModelBuilder<'sink>,
    cycles: Vec<CycleColumns>,
    cost: Sum,
    refusal_cost: i64,
    /// The backlog after the latest cycle of the current busy period.
    backlog: BacklogColumns,
}

impl CycleBuilder<'_, '_> {
    fn add_cycle(&mut self, cycle: u64, new: [Option<Arrival>; PORTS], max_backlog: i32) -> io::Result<()> {
        let (first, mut refusals, mut sends) = (self.model.next_column(), [None; PORTS], [None; CROSSPOINTS]);
        for arrival in new.into_iter().flatten() {
            refusals[arrival.input] = Some((arrival, self.add_refusal(arrival)?));
        }
        let (mut from, mut to): ([Sum; PORTS], [Sum; PORTS]) = Default::default();
        for (crosspoint, (input, output)) in iproduct!(0..PORTS, 0..PORTS).enumerate() {
            let (model, [all, high]) = (&mut self.model, self.backlog.each_mut().map(|level| &mut level[crosspoint]));
            let new = refusals[input].filter(|(arrival, _)| arrival.packet.output() == output);
            let Some(queued) = sum_backlog(*all, new) else { continue };
            let at = format!("{cycle}_{input}_{output}");
            let send = *sends[crosspoint].insert(model.column(format_args!("send_{at}"), Domain::BINARY));
            from[input] += send;
            to[output] += send;

            let left = *all.insert(model.column(format_args!("left_{at}"), Domain::integer(0..=max_backlog)));
            self.cost += Sum::from(left) * Backlog::get_marginal_weight(Priority::Low);
            model.equal(format_args!("flow_{at}"), queued - send, left)?;

            let new = new.filter(|(arrival, _)| arrival.packet.priority() == Priority::High);
            let Some(queued) = sum_backlog(*high, new) else { continue };
            let left = *high.insert(model.column(format_args!("left_high_{at}"), Domain::integer(0..=max_backlog)));
            self.cost += Sum::from(left) * Backlog::get_marginal_weight(Priority::High);
            model.at_most(format_args!("flow_high_{at}"), queued - send, left)?;
        }
        self.cycles.push(CycleColumns { cycle, first, refusals, sends, backlog: self.backlog });
        for (port, (from, to)) in from.into_iter().zip(to).enumerate() {
            self.model.at_most(format_args!("input_{cycle}_{port}"), from, 1)?;
            self.model.at_most(format_args!("output_{cycle}_{port}"), to, 1)?;
        }
        Ok(())
    }

    /// The column that says that the packet is refused, which it must be if its buffer is full.
    fn add_refusal(&mut self, Arrival { cycle, input, .. }: Arrival) -> io::Result<Column> {
        let refuse = self.model.column(format_args!("refuse_{cycle}_{input}"), Domain::BINARY);
        self.cost += Sum::from(refuse) * self.refusal_cost;
        let buffer = &self.backlog[Priority::Low as usize][PORTS * input..][..PORTS];
        let held: Sum = buffer.iter().flatten().copied().sum();
        self.model.at_most(format_args!("buffer_{cycle}_{input}"), held + 1 - refuse, ENTRIES as i32)?;
        Ok(refuse)
    }
}

/// The packets that a crosspoint has before it sends, unless it cannot have any.
fn sum_backlog(left: Option<Column>, refusal: Option<(Arrival, Column)>) -> Option<Sum> {
    let admitted = refusal.map(|(_, refuse)| Sum::from(1) - refuse);
    left.map(Sum::from).into_iter().chain(admitted).reduce(|left, admitted| left + admitted)
}

impl CycleColumns {
    /// The bit mask of the inputs at which a packet arrives.
    pub fn get_arrival_mask(&self) -> u8 {
        self.refusals.iter().flatten().map(|(arrival, _)| 1 << arrival.input).sum()
    }

    /// The arrivals at the inputs outside the bit mask `refused`.
    pub fn iter_admitted(&self, refused: u8) -> impl Iterator<Item = Arrival> {
        let arrivals = self.refusals.iter().flatten().map(|&(arrival, _)| arrival);
        arrivals.filter(move |arrival| refused >> arrival.input & 1 == 0)
    }

    /// Each backlog column, with its priority and crosspoint.
    pub fn iter_backlog_columns(&self) -> impl Iterator<Item = (Priority, usize, Column)> {
        iproduct!(Priority::HIGH_FIRST, 0..CROSSPOINTS).filter_map(|(priority, crosspoint)| {
            Some((priority, crosspoint, self.backlog[priority as usize][crosspoint]?))
        })
    }
}

impl ScheduleColumns {
    /// Sets `values` to the solution that makes one of `transitions` in each cycle.
    pub fn encode_transitions(&self, transitions: &[Transition], values: &mut IndexVec<Column, i32>) {
        let mut backlog = Backlog::default();
        for (columns, &Transition { refused, sent }) in self.cycles.iter().zip(transitions) {
            let admitted = backlog.admit_packets(columns.iter_admitted(refused));
            backlog = admitted.expect("a transition refuses the packets of full buffers").send_packets(sent);
            for &(arrival, refuse) in columns.refusals.iter().flatten() {
                values[refuse] = (refused >> arrival.input & 1).into();
            }
            for (crosspoint, send) in columns.sends.iter().enumerate() {
                send.iter().for_each(|&send| values[send] = (sent >> crosspoint & 1).into());
            }
            for (priority, crosspoint, column) in columns.iter_backlog_columns() {
                values[column] = backlog.counts[priority as usize][crosspoint].into();
            }
        }
    }

    /// The schedule that a solution stands for, or none if it sends a packet that is not there.
    pub fn to_departures(&self, values: &IndexVec<Column, i32>) -> Option<Vec<Departure>> {
        let mut queues: [[VecDeque<Arrival>; 2]; CROSSPOINTS] = Default::default();
        let mut departures = Vec::new();
        for columns in &self.cycles {
            for &(arrival @ Arrival { input, packet, .. }, refuse) in columns.refusals.iter().flatten() {
                if *values.get(refuse)? == 0 {
                    queues[PORTS * input + packet.output()][packet.priority() as usize].push_back(arrival);
                }
            }
            for (queues, send) in queues.iter_mut().zip(columns.sends) {
                if let Some(send) = send
                    && *values.get(send)? == 1
                {
                    let oldest = |priority| queues[priority as usize].pop_front();
                    departures.push(Priority::HIGH_FIRST.into_iter().find_map(oldest)?.to_departure(columns.cycle));
                }
            }
        }
        Some(departures)
    }
}
