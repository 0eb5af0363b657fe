//! The crossbar library against models that are too plain to be wrong in the same way.

use std::collections::{HashMap, VecDeque};

use crate::Stop;
use crate::crossbar::{
    Arrival, Departure, DropCause, Packet, Pattern, Port, Priority, ProbeEvent, ScheduleStatus, Scheduler, Score,
    Simulation, Switch, Trace, Traffic, bound, check,
};
use itertools::{Itertools, iproduct};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn create_config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() }
}

fn generate_trace(max_cycles: u64) -> impl Strategy<Value = Trace> {
    let pattern = prop::sample::select(vec![Pattern::Uniform, Pattern::HotSpot, Pattern::Bursty]);
    let fields = (pattern, prop_oneof![0.0..1.0, Just(1.0)], 0.0..1.0, 1..=max_cycles, any::<u64>());
    fields.prop_map(|(pattern, load, high, cycles, seed)| {
        Trace::generate(&Traffic { pattern, load, high, corrupt: 0.05, cycles, seed }).unwrap()
    })
}

fn create_arrival(cycle: u64, input: usize, route: u8, high: bool) -> Arrival {
    Arrival { cycle, input, packet: Packet::new(route, Priority::from_bit(high), 9) }
}

fn record_events(simulation: &Simulation, trace: &Trace) -> Vec<ProbeEvent> {
    let mut events = Vec::new();
    simulation.observe(trace.inputs(), &Stop::never(), |event| events.push(event));
    events
}

fn record_departures(simulation: &Simulation, trace: &Trace) -> Vec<Departure> {
    let sent = |event| if let ProbeEvent::Sent(departure) = event { Some(departure) } else { None };
    record_events(simulation, trace).into_iter().filter_map(sent).collect()
}

/// The documented switch with plain queues, no cycle skipped: (cycle, input, cycle of arrival) of each departure.
fn simulate_reference_switch(simulation: &Simulation, trace: &Trace) -> Vec<(u64, usize, u64)> {
    let mut queues: [[[VecDeque<u64>; 2]; 4]; 4] = Default::default();
    let (mut first, mut sent) = (0, Vec::new());
    for cycle in 0..trace.arrivals().last().map_or(0, |last| last.cycle + 64) {
        if simulation.resets.contains(&cycle) {
            (queues, first) = Default::default();
        }
        for &Arrival { input, packet, .. } in trace.arrivals().iter().filter(|arrival| arrival.cycle == cycle) {
            if packet.is_intact() && queues[input].iter().flatten().flatten().count() < 16 {
                queues[input][packet.output()][packet.priority() as usize].push_back(cycle);
            }
        }
        let mut diagonals: Vec<usize> = (first..first + 4).collect();
        if simulation.scheduler == Scheduler::Diagonal {
            let asks = |&(priority, d): &(usize, usize)| (0..4).any(|i| !queues[i][(i + d) % 4][priority].is_empty());
            diagonals = iproduct!([1, 0], diagonals).find(asks).map(|(_, d)| d).into_iter().collect();
        }
        first = diagonals.first().map_or(first, |d| (d + 1) % 4);
        let mut joined: Vec<(usize, usize)> = Vec::new();
        for (priority, d, input) in iproduct!([1, 0], diagonals, 0..4) {
            let output = (input + d) % 4;
            if joined.iter().all(|&(i, o)| i != input && o != output)
                && let Some(arrived) = queues[input][output][priority].pop_front()
            {
                joined.push((input, output));
                sent.push((cycle, input, arrived));
            }
        }
    }
    sent.into_iter().sorted().collect()
}

/// Tries every admission and every matching, and keeps the best way to each state of the queues.
fn solve_by_brute_force(trace: &Trace) -> Score {
    let intact: Vec<_> = trace.arrivals().iter().filter(|arrival| arrival.packet.is_intact()).collect();
    let queue_of = |arrival: &&Arrival| (arrival.input, arrival.packet.output(), arrival.packet.priority() as u64);
    let queues: Vec<_> = intact.iter().map(queue_of).unique().collect();
    let is_matching = |set: &Vec<usize>| {
        set.iter().map(|&q| queues[q].0).all_unique() && set.iter().map(|&q| queues[q].1).all_unique()
    };
    let matchings: Vec<_> = (0..queues.len()).powerset().filter(is_matching).collect();
    // Queue lengths, and the least (refusals, waiting) that leads to them.
    let mut states = HashMap::from([([0u8; 12], (0, 0))]);
    let keep = |states: &mut HashMap<_, _>, state, cost: (u64, u64)| {
        states.entry(state).and_modify(|known| *known = cost.min(*known)).or_insert(cost);
    };
    for cycle in 0..intact.last().map_or(0, |last| last.cycle + intact.len().min(64) as u64) {
        for arrival in intact.iter().filter(|arrival| arrival.cycle == cycle) {
            for (mut state, (refused, waiting)) in std::mem::take(&mut states) {
                keep(&mut states, state, (refused + 1, waiting));
                if queues.iter().zip(state).filter(|(q, _)| q.0 == arrival.input).map(|(_, n)| n).sum::<u8>() < 16 {
                    state[queues.iter().position(|&q| q == queue_of(arrival)).unwrap()] += 1;
                    keep(&mut states, state, (refused, waiting));
                }
            }
        }
        for ((mut state, (refused, waiting)), matching) in iproduct!(std::mem::take(&mut states), &matchings) {
            if matching.iter().all(|&q| state[q] > 0) {
                matching.iter().for_each(|&q| state[q] -= 1);
                let cost: u64 = queues.iter().zip(state).map(|(q, n)| (q.2 + 1) * u64::from(n)).sum();
                keep(&mut states, state, (refused, waiting + cost));
            }
        }
    }
    let (refused, waiting) = states[&[0; 12]];
    Score { delivered: intact.len() as u64 - refused, waiting }
}

fn solve_to_optimality(trace: &Trace) -> Score {
    let bound = bound(trace, &Stop::never()).unwrap();
    assert_eq!(bound.status, ScheduleStatus::Optimal);
    bound.best
}

proptest! {
    #![proptest_config(create_config(200))]

    #[test]
    fn the_chip_does_what_plain_queues_do(trace in generate_trace(150), resets in prop::collection::vec(0..170u64, 0..3)) {
        for scheduler in Scheduler::ALL {
            let simulation = Simulation { scheduler, resets: resets.clone() };
            let sent = record_departures(&simulation, &trace).into_iter().map(|d| (d.cycle, d.input, d.arrived));
            prop_assert_eq!(sent.sorted().collect_vec(), simulate_reference_switch(&simulation, &trace));
        }
    }

    #[test]
    fn every_packet_is_delivered_or_dropped_once(trace in generate_trace(150), reset in 0..300u64) {
        for scheduler in Scheduler::ALL {
            let ends = record_events(&Simulation { scheduler, resets: vec![reset] }, &trace).into_iter().filter_map(|event| match event {
                ProbeEvent::Queued(_) => None,
                ProbeEvent::Dropped(lost, cause) => Some((lost.cycle, lost.input, cause != DropCause::Parity)),
                ProbeEvent::Sent(sent) => Some((sent.arrived, sent.input, true)),
            });
            prop_assert!(ends.sorted().eq(trace.arrivals().iter().map(|a| (a.cycle, a.input, a.packet.is_intact()))));
        }
    }

    #[test]
    fn queues_keep_their_order_and_a_port_carries_one_packet_a_cycle(trace in generate_trace(150)) {
        for simulation in Scheduler::ALL.map(Simulation::new) {
            let sent = record_departures(&simulation, &trace);
            prop_assert!(sent.iter().map(|d| (d.cycle, d.input)).all_unique());
            prop_assert!(sent.iter().map(|d| (d.cycle, d.output)).all_unique());
            let queues = sent.iter().map(|d| ((d.input, d.output, d.packet.priority() as u8), d.arrived)).into_group_map();
            prop_assert!(queues.values().all(|arrivals| arrivals.is_sorted()));
            let report = simulation.run(trace.inputs(), &Stop::never());
            prop_assert_eq!(check(&trace, &sent), Ok(Score { delivered: report.delivered, waiting: report.waiting }));
        }
    }
}

proptest! {
    #![proptest_config(create_config(60))]

    #[test]
    fn the_bound_equals_brute_force_on_tiny_traces(
        packets in prop::collection::btree_map((prop_oneof![4 => 0..3u64, 1 => 3..12u64], 0..4usize), (0..3u8, any::<bool>()), 0..10),
    ) {
        let trace = Trace::new(packets.into_iter().map(|((cycle, input), (route, high))| create_arrival(cycle, input, route, high))).unwrap();
        prop_assert_eq!(solve_to_optimality(&trace), solve_by_brute_force(&trace));
    }
}

proptest! {
    #![proptest_config(create_config(20))]

    #[test]
    fn no_scheduler_beats_the_bound(trace in generate_trace(50)) {
        let best = solve_to_optimality(&trace);
        for scheduler in Scheduler::ALL {
            let report = Simulation::new(scheduler).run(trace.inputs(), &Stop::never());
            prop_assert!((report.delivered, best.waiting) <= (best.delivered, report.waiting));
        }
    }
}

#[test]
fn the_bound_equals_brute_force_when_buffers_overflow() {
    // Two inputs contend for output 0; the second also sends to output 1, or at high priority.
    for (seed, (route, high)) in (0..).zip([(0, true), (1, false), (1, true)]) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let second = |cycle| {
            if rng.u8(..8) == 0 { create_arrival(cycle, 1, route, high) } else { create_arrival(cycle, 1, 0, false) }
        };
        let trace =
            Trace::new((0..48).map(|cycle| create_arrival(cycle, 0, 0, false)).chain((0..48).map(second))).unwrap();
        let best = solve_to_optimality(&trace);
        assert!(best.delivered < 96);
        assert_eq!(best, solve_by_brute_force(&trace));
    }
}

#[test]
fn the_bound_is_exact_where_the_best_schedule_outlasts_2drr() {
    // 2drr is empty after cycle 4, but the best schedule of those packets alone is not, and meets the one of cycle 5.
    #[rustfmt::skip]
    const BUSY: [(u64, usize, u8, u8); 13] = [
        (0, 0, 0, 1), (0, 1, 2, 1), (0, 3, 0, 1), (1, 0, 1, 1), (1, 1, 2, 1), (1, 3, 1, 1), (2, 0, 3, 0),
        (2, 2, 2, 0), (2, 3, 0, 1), (3, 1, 3, 0), (3, 2, 0, 0), (3, 3, 1, 1), (4, 1, 3, 1),
    ];
    for route in 0..4 {
        let packets = BUSY.map(|(cycle, input, route, high)| create_arrival(cycle, input, route, high == 1));
        let trace = Trace::new(packets.into_iter().chain([create_arrival(5, 0, route, true)])).unwrap();
        assert_eq!(solve_to_optimality(&trace), solve_by_brute_force(&trace));
    }
}

#[test]
fn an_idle_switch_shows_a_packet_one_edge_after_it_read_it() {
    // Valid, payload 1001, route 01 11 10, high, parity; it leaves with route 11 01 11, which flips the parity.
    let (read, shown) =
        (Port(0x1000 | 0b1001 << 8 | 0b01_11_10 << 2 | 0b11), Port(0x1000 | 0b1001 << 8 | 0b11_01_11 << 2 | 0b10));
    let (quiet, inputs, outputs) =
        ([Port::IDLE; 4], [Port::IDLE, Port::IDLE, Port::IDLE, read], [Port::IDLE, Port::IDLE, shown, Port::IDLE]);
    for scheduler in Scheduler::ALL {
        let mut switch = Switch::new(scheduler);
        // Odd edges latch nothing; an output holds while the next packet is read; a clear valid bit is no packet.
        let edges = [
            (inputs, quiet),
            (inputs, outputs),
            (inputs, outputs),
            (quiet, outputs),
            ([Port(read.0 - 0x1000); 4], outputs),
            (inputs, quiet),
            (inputs, quiet),
            (quiet, outputs),
            (inputs, outputs),
        ];
        for (edge, (inputs, outputs)) in edges.into_iter().enumerate() {
            switch.rising_edge(inputs, &mut |_| {});
            assert_eq!(switch.outputs(), outputs, "after edge {edge}");
        }
        switch.reset(&mut |_| {});
        assert_eq!(switch.outputs(), quiet);
        switch.rising_edge(quiet, &mut |event| panic!("{event:?} after a reset"));
    }
}

#[test]
fn the_checker_names_each_broken_rule() {
    let trace = [
        create_arrival(1, 0, 0, false),
        create_arrival(1, 1, 0, true),
        create_arrival(2, 0, 0, false),
        create_arrival(3, 0, 1, false),
    ];
    let trace = Trace::new(trace).unwrap();
    let leave = |cycle, arrived, input: usize, output| {
        let packet = create_arrival(0, 0, 16 * input as u8, input == 1).packet;
        Departure { cycle, output, packet, input, arrived }
    };
    let first = leave(1, 1, 0, 0);
    assert_eq!(check(&trace, &[first, leave(4, 1, 1, 0)]), Ok(Score { delivered: 2, waiting: 6 }));
    let broken = [
        (vec![first, leave(1, 1, 1, 0)], "already taken"),
        (vec![leave(3, 1, 0, 0), leave(3, 3, 0, 1)], "already sent"),
        (vec![leave(2, 2, 0, 0), leave(3, 1, 0, 0)], "overtakes"),
        (vec![leave(0, 1, 0, 0)], "not in the buffer"),
        (vec![first, leave(2, 1, 0, 0)], "not in the buffer"),
        (vec![leave(3, 1, 0, 0), leave(2, 1, 1, 0)], "after a later cycle"),
        (vec![leave(1, 1, 0, 2)], "wrong output"),
        (vec![Departure { packet: first.packet.with_parity(true), ..first }], "wrong bits"),
        (vec![Departure { packet: Packet::new(1, Priority::Low, 9), ..first }], "wrong bits"),
    ];
    let refuses = |trace: &Trace, schedule: &[Departure], fault| {
        let error = check(trace, schedule).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    };
    broken.iter().for_each(|(schedule, fault)| refuses(&trace, schedule, *fault));

    let corrupt = Arrival { cycle: 1, input: 0, packet: first.packet.with_parity(true) };
    refuses(&Trace::new([corrupt]).unwrap(), &[first], "wrong parity");
    let seventeen = Trace::new((0..17).map(|cycle| create_arrival(cycle, 0, 0, false))).unwrap();
    let delayed = |by| (0..17).map(|cycle| leave(cycle + by, cycle, 0, 0)).collect_vec();
    assert!(check(&seventeen, &delayed(15)).is_ok());
    refuses(&seventeen, &delayed(16), "full buffer");
}
