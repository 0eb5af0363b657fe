//! Beam search over the backlogs after each cycle, with the dual cuts of the LP relaxation as bounds.
//!
//! The relaxation is nearly tight, so its cuts prune almost every state. All bounds are computed in integers, so a run
//! that never truncates its beam is a proof.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::backlog::{Backlog, CROSSPOINTS, Transition, list_maximal_matchings};
use super::milp_model::{CycleColumns, ScheduleColumns};
use super::tuning::{BEAM_WIDTHS, DISTANCE_WEIGHT, MAX_BEAM_STATES, STATES_PER_STOP_CHECK};
use super::{PORTS, Priority};
use crate::milp::highs::{HighsResult, HighsRun, LpRelaxation};
use crate::milp::{Column, DualCut, Model};
use crate::model::Stop;

/// Looks for a solution of `model` that costs less than `known_cost`, and for a lower bound.
pub(super) fn start_beam_search(model: Model, columns: Arc<ScheduleColumns>, known_cost: i64, stop: &Stop) -> HighsRun {
    HighsRun::spawn(stop, move |stop| {
        run_widening_beams(&model, &columns, &LpRelaxation::solve(&model, &stop)?, known_cost, &stop)
    })
}

fn run_widening_beams(
    model: &Model,
    columns: &ScheduleColumns,
    relaxation: &LpRelaxation,
    known_cost: i64,
    stop: &Stop,
) -> Option<HighsResult> {
    let column_count = relaxation.values.len();
    let boundaries = columns.cycles.iter().map(|cycle| cycle.first).chain([Column::new(column_count)]).collect_vec();
    let cuts = model.compute_dual_cuts(&relaxation.duals, &boundaries)?;
    let steps = columns.cycles.iter().zip(&cuts[1..]).map(|(cycle, cut)| Step::new(cycle, cut, &relaxation.values));
    let search = BeamSearch { steps: steps.collect(), refusal_cost: columns.refusal_cost, stop };

    let (mut cost, mut bound, mut values) = (known_cost, DualCut::round_bound(cuts[0].constant), None);
    for width in BEAM_WIDTHS {
        let Some(result) = (bound < cost).then(|| search.run(width, cost - 1)).flatten() else { break };
        if let Some((best_cost, transitions)) = result.best {
            cost = best_cost;
            columns.encode_transitions(&transitions, values.insert(index_vec![0; column_count]));
        }
        bound = bound.max(result.truncated_bound.min(cost));
    }
    Some(HighsResult { values, bound: Some(bound) })
}

/// One cycle, with the data that scores a backlog after it. Arrays are indexed like [`Backlog::counts`].
struct Step<'a> {
    columns: &'a CycleColumns,
    /// The constant of the cut on all later cycles.
    constant: i128,
    /// The waiting cost of one packet in this cycle plus its coefficient in the cut, in fixed point.
    prices: [[i128; CROSSPOINTS]; 2],
    /// The backlog in the solution of the relaxation.
    relaxed_counts: [[f32; CROSSPOINTS]; 2],
}

impl<'a> Step<'a> {
    fn new(columns: &'a CycleColumns, cut: &DualCut, values: &IndexVec<Column, f64>) -> Self {
        let (mut prices, mut relaxed_counts) = ([[0; CROSSPOINTS]; 2], [[0.0; CROSSPOINTS]; 2]);
        for (priority, crosspoint, column) in columns.iter_backlog_columns() {
            let waiting_cost = i128::from(Backlog::get_marginal_weight(priority)) * DualCut::SCALE;
            prices[priority as usize][crosspoint] = waiting_cost + cut.get_coefficient(column);
            relaxed_counts[priority as usize][crosspoint] = values[column] as f32;
        }
        Self { columns, constant: cut.constant, prices, relaxed_counts }
    }

    fn compute_price(&self, backlog: &Backlog) -> i128 {
        let counts = backlog.counts.as_flattened().iter();
        counts.zip(self.prices.as_flattened()).map(|(&count, price)| i128::from(count) * price).sum()
    }

    /// The amount by which `compute_price` falls if `crosspoint` sends, or 0 if it is empty.
    fn compute_gain(&self, backlog: &Backlog, crosspoint: usize) -> i128 {
        let is_counted = |&level: &usize| backlog.counts[level][crosspoint] > 0;
        Priority::HIGH_FIRST
            .map(|priority| priority as usize)
            .into_iter()
            .filter(is_counted)
            .map(|level| self.prices[level][crosspoint])
            .sum()
    }

    fn compute_distance(&self, backlog: &Backlog) -> f32 {
        let counts = backlog.counts.as_flattened().iter();
        counts.zip(self.relaxed_counts.as_flattened()).map(|(&count, relaxed)| (f32::from(count) - relaxed).abs()).sum()
    }
}

/// The cheapest known path to a backlog.
#[derive(Clone, Copy)]
struct State {
    /// The cost up to and including the state's cycle.
    cost: i64,
    /// A lower bound on the cost of every schedule that extends the path, in fixed point.
    bound: i128,
    /// The beam keeps the states with the lowest scores.
    score: f64,
    /// The index of the predecessor in the previous layer.
    parent: u32,
    transition: Transition,
}

fn compute_score(bound: i128, distance: f32) -> f64 {
    bound as f64 / DualCut::SCALE as f64 + DISTANCE_WEIGHT * f64::from(distance)
}

/// The states after one cycle.
struct Layer {
    states: FxHashMap<Backlog, State>,
    width: usize,
    /// A state with a higher bound cannot improve on the incumbent.
    max_bound: i128,
    /// A state with a higher score cannot be among the best `width`.
    max_score: f64,
    /// The minimum bound of the states that were truncated, in this layer or an earlier one.
    truncated_bound: i128,
}

impl Layer {
    /// Whether a state with `bound` and `score` can enter the layer. If only its score prevents that, it is truncated.
    fn screen_state(&mut self, bound: i128, score: f64) -> bool {
        if bound <= self.max_bound && score > self.max_score {
            self.truncated_bound = self.truncated_bound.min(bound);
        }
        bound <= self.max_bound && score <= self.max_score
    }

    /// `screen_state` for all states whose bound is at least `bound`.
    fn screen_bound(&mut self, bound: i128) -> bool {
        bound <= self.max_bound && self.screen_state(bound, compute_score(bound, 0.0))
    }

    fn insert_state(&mut self, backlog: Backlog, state: State) {
        if !self.screen_state(state.bound, state.score) {
            return;
        }
        match self.states.entry(backlog) {
            Entry::Occupied(known) if known.get().cost <= state.cost => {}
            entry => _ = entry.insert_entry(state),
        }
        if self.states.len() >= 2 * self.width {
            let kept = self.drain_best();
            self.max_score = kept[self.width - 1].1.score;
            self.states.extend(kept);
        }
    }

    /// Empties the layer, and returns its best `width` states by ascending score.
    fn drain_best(&mut self) -> Vec<(Backlog, State)> {
        let mut states = self.states.drain().collect_vec();
        states.sort_unstable_by(|a, b| a.1.score.total_cmp(&b.1.score).then_with(|| a.0.cmp(&b.0)));
        let truncated = states.drain(self.width.min(states.len())..);
        self.truncated_bound = truncated.map(|(_, state)| state.bound).fold(self.truncated_bound, i128::min);
        states
    }
}

struct BeamSearch<'a> {
    steps: Vec<Step<'a>>,
    refusal_cost: i64,
    stop: &'a Stop,
}

struct BeamResult {
    /// The cheapest schedule found, with its cost.
    best: Option<(i64, Vec<Transition>)>,
    /// A lower bound on the schedules that the run skipped because of its width.
    truncated_bound: i64,
}

impl BeamSearch<'_> {
    /// Searches the schedules that cost at most `max_cost`. Returns `None` if the stop is due first, or if the run
    /// exceeds `MAX_BEAM_STATES`.
    fn run(&self, width: usize, max_cost: i64) -> Option<BeamResult> {
        let (states, max_bound) = (FxHashMap::default(), i128::from(max_cost) * DualCut::SCALE);
        let mut layer = Layer { states, width, max_bound, max_score: f64::MAX, truncated_bound: i128::MAX };
        let (mut beam, mut state_count) = (vec![(Backlog::default(), 0)], 0);
        let mut history: Vec<Vec<(u32, Transition)>> = Vec::new();
        for step in &self.steps {
            layer.max_score = f64::MAX;
            for (parent, (backlog, cost)) in beam.iter().enumerate() {
                state_count += 1;
                if state_count % STATES_PER_STOP_CHECK == 0 && (state_count > MAX_BEAM_STATES || self.stop.is_due()) {
                    return None;
                }
                self.expand_state(step, backlog, *cost, parent as u32, &mut layer);
            }
            let states = layer.drain_best();
            history.push(states.iter().map(|(_, state)| (state.parent, state.transition)).collect());
            beam = states.into_iter().map(|(backlog, state)| (backlog, state.cost)).collect();
        }
        // The last cycle ends a busy period, so its only state is the empty backlog.
        let best = beam.first().map(|&(_, cost)| {
            let mut index = 0;
            let follow_parent = |states: &Vec<(u32, Transition)>| {
                let transition;
                (index, transition) = states[index as usize];
                transition
            };
            let mut transitions = history.iter().rev().map(follow_parent).collect_vec();
            transitions.reverse();
            (cost, transitions)
        });
        Some(BeamResult { best, truncated_bound: DualCut::round_bound(layer.truncated_bound) })
    }

    /// Adds the successors of a state to `layer`. A backlog with fewer packets dominates, so only maximal matchings are
    /// needed.
    fn expand_state(&self, step: &Step, backlog: &Backlog, cost: i64, parent: u32, layer: &mut Layer) {
        let offered = step.columns.get_arrival_mask();
        for refused in (0..1 << PORTS).filter(|refused| refused & !offered == 0) {
            let Some(admitted) = backlog.admit_packets(step.columns.iter_admitted(refused)) else { continue };
            let cost = cost + i64::from(u8::count_ones(refused)) * self.refusal_cost;
            let idle_bound = i128::from(cost) * DualCut::SCALE + step.constant + step.compute_price(&admitted);
            let gains: [i128; CROSSPOINTS] = std::array::from_fn(|crosspoint| step.compute_gain(&admitted, crosspoint));
            let max_gain: i128 = gains.chunks(PORTS).map(|row| row.iter().copied().fold(0, i128::max)).sum();
            if !layer.screen_bound(idle_bound - max_gain) {
                continue;
            }
            for (sent, crosspoints) in list_maximal_matchings(admitted.get_request_mask()) {
                let bound = idle_bound - crosspoints.iter().map(|&crosspoint| gains[crosspoint]).sum::<i128>();
                if layer.screen_bound(bound) {
                    let (next, transition) = (admitted.send_packets(sent), Transition { refused, sent });
                    let (cost, score) =
                        (cost + next.compute_waiting(), compute_score(bound, step.compute_distance(&next)));
                    layer.insert_state(next, State { cost, bound, score, parent, transition });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crossbar::milp_model::build_model;
    use crate::crossbar::{Pattern, Trace, Traffic, check};
    use crate::milp::highs::Settings;

    #[test]
    fn beam_search_proves_the_optimum_of_branch_and_bound_even_with_perturbed_dual_values() {
        let (stop, mut rng) = (Stop::never(), fastrand::Rng::with_seed(1));
        for seed in 0..10 {
            let traffic = Traffic { pattern: Pattern::Uniform, load: 0.9, high: 0.5, corrupt: 0.0, cycles: 12, seed };
            let trace = Trace::generate(&traffic).unwrap();
            let build = || Model::build(&stop, |model| build_model(model, trace.arrivals())).unwrap();
            let expected = HighsRun::start(build().0, Settings::default(), &stop).wait().bound.unwrap();

            let (model, columns) = build();
            let mut relaxation = LpRelaxation::solve(&model, &stop).unwrap();
            relaxation.duals.iter_mut().for_each(|dual| *dual += 0.001 * (rng.f64() - 0.5));
            relaxation.values.iter_mut().for_each(|value| *value = 3.0 * rng.f64());
            let result = run_widening_beams(&model, &columns, &relaxation, columns.refusal_cost, &stop).unwrap();
            let score = check(&trace, &columns.to_departures(&result.values.unwrap()).unwrap()).unwrap();
            assert_eq!((score.waiting as i64, result.bound), (expected, Some(expected)), "seed {seed}");
        }
    }
}
