//! Forward-backward improvement (justification): list scheduling backward in the order of a schedule, then forward in
//! the order of the result. One of the two passes is randomly perturbed, and the result is accepted as in simulated
//! annealing.

use fastrand::Rng;
use oxc_index::{IndexVec, index_vec};

use super::{ListStep, Occupancy, UnitSchedule};
use crate::solver::{
    ANNEALING_CYCLE, BASE_TARDINESS_WEIGHT, COOLING_FACTOR, DivisibleTable, INITIAL_TEMPERATURE, Instance,
    MAX_NODE_SHIFT, MAX_PERTURBED_NODES, MAX_UNIT_SHIFT, Node, PERTURBATION_RANGE_PERCENT, SORT_KEYS_PER_STAGE,
    SPLIT_PROBABILITY, Schedule, Stage, TableUse, Work, work,
};

pub(crate) struct Justifier<'a> {
    instance: &'a Instance,
    mirrored: Instance,
    /// The maximum fraction of a stage that a node, or one unit of the table that it ends, uses of any resource.
    utilization: IndexVec<Node, f32>,
    current: UnitSchedule,
    occupancy: Occupancy,
    rng: Rng,
    iteration_count: u32,
}

impl<'a> Justifier<'a> {
    pub fn new(instance: &'a Instance, start: &Schedule, seed: u64) -> Self {
        let mut utilization = index_vec![0.0f32; instance.len()];
        for resource in &instance.resources {
            for user in resource.users.iter().filter(|user| user.table.is_none()) {
                utilization[user.node] =
                    utilization[user.node].max(user.demand as f32 / resource.capacity.per_stage as f32);
            }
        }
        for table @ DivisibleTable { last, size, .. } in &instance.tables {
            let stages = |used: &TableUse| {
                (used.cost.compute_min_cost(size.units) - used.cost.fixed) as f32
                    / instance.resources[used.resource].capacity.per_stage as f32
            };
            utilization[*last] = table.uses.iter().map(stages).fold(0.0, f32::max) / size.units as f32;
        }
        let current = UnitSchedule::from_schedule(instance, start);
        let occupancy = Occupancy::new(instance, instance.all_resources());
        let mirrored = instance.to_mirrored();
        let rng = Rng::with_seed(seed);
        Self { instance, mirrored, utilization, current, occupancy, rng, iteration_count: 0 }
    }

    /// Runs a backward and a forward pass. Returns the result if it fits in `horizon`.
    pub fn run_iteration(&mut self, horizon: Stage, work: &mut Work) -> Option<Schedule> {
        let Self { instance, mirrored, occupancy, rng, .. } = self;
        let perturbs_backward = rng.bool();
        let mut pass = |schedule: &UnitSchedule, instance: &Instance, from_end: Option<Stage>| {
            let steps = order_steps(schedule, instance, perturbs_backward == from_end.is_some(), rng);
            occupancy.reset(instance, from_end);
            let schedule = UnitSchedule::from_steps(instance, &steps, occupancy);
            let link_count = instance.count_links() + instance.disjunctions.all.len();
            *work += work::justify(steps.len(), link_count, occupancy.probe_count);
            schedule
        };
        let backward = pass(&self.current, mirrored, Some(horizon))?;
        let forward = pass(&backward, instance, None)?;

        self.iteration_count += 1;
        let temperature = INITIAL_TEMPERATURE
            * COOLING_FACTOR.powf((self.iteration_count % ANNEALING_CYCLE) as f32 / ANNEALING_CYCLE as f32);
        let tolerance = -temperature * self.rng.f32().ln();
        let is_within = self.instance.count_stages(&forward.stages) <= horizon;
        if is_within
            || self.compute_tardiness(&forward, horizon) <= self.compute_tardiness(&self.current, horizon) + tolerance
        {
            self.current = forward;
        }
        is_within.then(|| self.current.clone().into_schedule(self.instance))
    }

    /// The weighted tardiness of `schedule` relative to `horizon`.
    fn compute_tardiness(&self, schedule: &UnitSchedule, horizon: Stage) -> f32 {
        let tardiness = |node: Node, stage: Stage| (stage - self.instance.windows[node].last(horizon)).max(0) as f32;
        let get_weight = |(node, &stage)| tardiness(node, stage) * (self.utilization[node] + BASE_TARDINESS_WEIGHT);
        let node_tardiness = schedule.stages.iter_enumerated().map(get_weight);
        let table_tardiness = self.instance.tables.iter().zip(&schedule.parts).flat_map(|(table, parts)| {
            parts
                .iter()
                .map(|part| tardiness(table.last, part.stage) * part.units as f32 * self.utilization[table.last])
        });
        node_tardiness.chain(table_tardiness).sum()
    }
}

/// The steps for `instance`, in reverse order of `schedule` of its mirror image, with random tie-breaking.
fn order_steps(schedule: &UnitSchedule, instance: &Instance, perturbs: bool, rng: &mut Rng) -> Vec<ListStep> {
    let draw_shift = |rng: &mut Rng, max_shift: f32| (2.0 * rng.f32() - 1.0) * max_shift;
    let mut shifts: IndexVec<Node, f32> = instance.nodes().map(|_| rng.f32()).collect();
    for _ in 0..if perturbs { rng.usize(..=MAX_PERTURBED_NODES) } else { 0 } {
        let table = instance.tables.raw.get(rng.usize(..=instance.tables.len() * PERTURBATION_RANGE_PERCENT / 100));
        shifts[table.map_or_else(|| Node::new(rng.usize(..instance.len())), |table| table.last)] +=
            draw_shift(rng, MAX_NODE_SHIFT);
    }
    let get_stage = |node| schedule.stages[instance.mirror_node(node)] as f32;
    let mut due: IndexVec<Node, f32> = shifts.iter_enumerated().map(|(node, shift)| shift - get_stage(node)).collect();
    instance.tables.iter().for_each(|table| due[table.first] += shifts[table.last] - shifts[table.first]);
    // Restores the precedences after the shifts, in both directions.
    for node in instance.nodes() {
        due[node] = instance.predecessors[node].iter().map(|link| due[link.node] - 1.0).fold(due[node], f32::max);
    }
    for node in instance.nodes().rev() {
        due[node] = instance.successors[node].iter().map(|link| due[link.node]).fold(due[node], f32::min);
    }

    // Ties are broken by node index, with a table's units before its last node. An integer key sorts fastest.
    let mut steps: Vec<(i64, ListStep)> = Vec::new();
    let mut push = |due: f32, node: Node, units| {
        let step = ListStep { node, units, release: 0 };
        let sort_key = i64::from((due * SORT_KEYS_PER_STAGE) as i32) << 32
            | i64::from(node.raw()) << 1
            | i64::from(step.units.is_none());
        steps.push((sort_key, step));
    };
    for ((id, table), parts) in instance.tables.iter_enumerated().zip(&schedule.parts) {
        let within_table = |stage: f32| stage.clamp(due[table.first], due[table.last]);
        for (index, part) in parts.iter().rev().enumerate() {
            let (mut units, own) = (part.units - i32::from(index == 0), shifts[table.last] - part.stage as f32);
            if perturbs && units > 0 && rng.f32() < SPLIT_PROBABILITY {
                let split = rng.i32(1..=units);
                push(within_table(own + draw_shift(rng, MAX_UNIT_SHIFT)), table.last, Some((id, split)));
                units -= split;
            }
            push(within_table(own), table.last, Some((id, units)));
        }
    }
    due.iter_enumerated().for_each(|(node, &due)| push(due, node, None));
    steps.sort_unstable_by_key(|&(key, _)| key);
    steps.into_iter().map(|(_, step)| step).collect()
}
