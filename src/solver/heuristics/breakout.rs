//! The breakout method (Morris 1993): a local search that moves nodes and table units out of overloaded stages. It
//! minimises a weighted sum of the overloads, and raises a weight whenever it finds no move that lowers the sum.
//!
//! A run either succeeds early or stalls, so it restarts on the Luby schedule, each time after some random moves.

use fastrand::Rng;
use itertools::Itertools;

use super::OverloadedSchedule;
use crate::solver::{
    BREAKOUT_RESTART_UNIT, INITIAL_WEIGHT_STEPS, Instance, LOAD_PRICE_PERCENT, MAX_BREAKOUT_NODE_STAGES,
    MAX_BREAKOUT_NODES, MAX_DRAWN_UNITS, MAX_FORCED_MOVES, MAX_RESTART_MOVES, MAX_SAMPLED_MOVES, Node,
    RAISES_PER_WEIGHT_DECAY, ResourceId, STEPS_PER_PRICE_UPDATE, Schedule, Stage, TableId, User, WEIGHT_DECAY_PERCENT,
    WEIGHT_SCALE, Work, compute_luby, work,
};

pub(crate) struct BreakoutSearch<'a> {
    guide: Schedule,
    schedule: OverloadedSchedule<'a>,
    /// For each resource, the amount by which the weight of an overload is raised.
    weight_steps: Vec<i64>,
    rng: Rng,
    raise_count: u64,
    restart_count: u64,
    steps_to_restart: u64,
    /// The next steps that take a move even if it raises the penalty.
    forced_count: usize,
    /// The moves that a step chooses from.
    sample_count: usize,
}

#[derive(Clone, Copy)]
enum Move {
    Node(Node, Stage),
    /// A number of units, from one stage to another.
    Part(TableId, [Stage; 2], i32),
}

impl<'a> BreakoutSearch<'a> {
    /// The search adds up the demands in each stage, and knows no other limit.
    pub fn supports(instance: &Instance, horizon: Stage) -> bool {
        instance.len() <= MAX_BREAKOUT_NODES.min(MAX_BREAKOUT_NODE_STAGES / horizon.max(1) as usize)
            && !instance.has_disjunctions()
            && instance.used_resources().all(|(_, it)| it.sharing.is_none() && !it.capacity.couples_stages())
    }

    /// Starts near `guide`. All windows must be non-empty within `horizon`.
    pub fn new(instance: &'a Instance, horizon: Stage, guide: &Schedule, seed: u64) -> Self {
        let get_step = |per_stage: i32| (WEIGHT_SCALE / i64::from(per_stage.max(1)).isqrt()).max(1);
        let mut search = Self {
            guide: guide.clone(),
            schedule: OverloadedSchedule::new(instance, horizon, guide),
            weight_steps: instance.resources.iter().map(|resource| get_step(resource.capacity.per_stage)).collect(),
            rng: Rng::with_seed(seed),
            raise_count: 0,
            restart_count: 0,
            steps_to_restart: BREAKOUT_RESTART_UNIT,
            forced_count: 0,
            sample_count: MAX_SAMPLED_MOVES,
        };
        search.decay_weights(0);
        search
    }

    pub fn horizon(&self) -> Stage {
        self.schedule.horizon
    }

    /// Searches for about `budget` work units. Returns a valid schedule if it finds one, and the work done.
    pub fn run(&mut self, budget: Work) -> (Option<Schedule>, Work) {
        let (instance, mut work) = (self.schedule.instance, 0);
        let (mut overloaded, mut users) = (Vec::new(), Vec::new());
        while work < budget {
            overloaded.clear();
            overloaded.extend(self.schedule.loads.iter().positions(|load| load.excess > 0));
            let Some(&index) = self.rng.choice(&overloaded) else { return (Some(self.schedule.to_schedule()), work) };
            let (resource, stage) = self.schedule.split_load_index(index);
            let all_users = &instance.resources[resource].users;
            users.clear();
            users.extend(all_users.iter().filter(|user| match user.table {
                Some(table) => self.schedule.units[table][stage as usize] > 0,
                None => self.schedule.stages[user.node] == stage,
            }));
            if !self.take_best_move(&users, resource, stage) {
                self.schedule.loads[index].weight += self.weight_steps[resource.index()];
                self.raise_count += 1;
                if self.raise_count.is_multiple_of(RAISES_PER_WEIGHT_DECAY) {
                    self.decay_weights(WEIGHT_DECAY_PERCENT);
                }
            }
            self.steps_to_restart -= 1;
            if self.steps_to_restart == 0 {
                self.restart();
            }
            if self.steps_to_restart.is_multiple_of(STEPS_PER_PRICE_UPDATE) {
                self.update_prices();
            }
            let move_count = std::mem::take(&mut self.schedule.move_count);
            work += work::step_breakout(self.schedule.loads.len() + all_users.len(), move_count);
        }
        (None, work)
    }

    /// Takes the best of some random moves of `users`, unless it raises the penalty. Returns whether that fell.
    fn take_best_move(&mut self, users: &[User], resource: ResourceId, stage: Stage) -> bool {
        let (sample_count, mut best) = match self.forced_count {
            0 => (self.sample_count, (1, None)),
            _ => (1, (i64::MAX, None)),
        };
        self.forced_count = self.forced_count.saturating_sub(1);
        for _ in 0..sample_count {
            let user = users[self.rng.usize(..users.len())];
            let Some(candidate) = self.draw_move(user, resource, stage) else { continue };
            self.apply_move(candidate);
            if self.schedule.penalty_change < best.0 {
                best = (self.schedule.penalty_change, Some(candidate));
            }
            self.schedule.undo();
        }
        best.1.into_iter().for_each(|best| self.apply_move(best));
        self.schedule.commit();
        best.0 < 0
    }

    /// A random move that takes `user` out of `stage`, or some of its units. `None` if the draw allows none.
    fn draw_move(&mut self, user: User, resource: ResourceId, stage: Stage) -> Option<Move> {
        let (schedule, rng) = (&self.schedule, &mut self.rng);
        let table = user.table.map(|id| (id, &schedule.instance.tables[id]));
        let first = *schedule.get_window(user.node).start();
        let last = *schedule.get_window(table.map_or(user.node, |(_, table)| table.last)).end();
        let drawn = (first < last).then(|| rng.i32(first..last))?;
        let mut target = drawn + Stage::from(drawn >= stage);
        let Some((id, table)) = table else { return Some(Move::Node(user.node, target)) };
        if rng.bool() {
            // Another part of the table takes units without a second fixed demand.
            let mut others = (first..=last).filter(|&other| other != stage && schedule.units[id][other as usize] > 0);
            target = others.nth(rng.usize(..others.clone().count().max(1))).unwrap_or(target);
        }
        let (units, cost) = (schedule.units[id][stage as usize], table.find_cost(resource));
        let count = match rng.u8(..4) {
            0 => units,
            1 => schedule.count_fitting_units(id, target, units),
            2 => {
                let excess = schedule.loads[schedule.get_load_index(resource, stage)].excess;
                units - cost.find_max_units((cost.evaluate(units) - excess).max(0), units)
            }
            _ => rng.i32(1..=units.min(MAX_DRAWN_UNITS)),
        };
        (count > 0).then_some(Move::Part(id, [stage, target], count))
    }

    fn apply_move(&mut self, chosen: Move) {
        match chosen {
            Move::Node(node, stage) => self.schedule.move_node(node, stage),
            Move::Part(table, stages, count) => self.schedule.move_part(table, stages, count),
        }
    }

    /// Keeps `percent` of what each weight has been raised by.
    fn decay_weights(&mut self, percent: i64) {
        for (load, &step) in self.schedule.loads.iter_mut().zip(self.weight_steps.iter().cycle()) {
            let initial = INITIAL_WEIGHT_STEPS * step;
            load.weight = initial + (load.weight - initial) * percent / 100;
        }
    }

    /// Prices each resource by how far its weights have been raised, so that moves do not waste a scarce one.
    fn update_prices(&mut self) {
        let (horizon, stride) = (i64::from(self.horizon()), self.weight_steps.len());
        for (resource, &step) in self.weight_steps.iter().enumerate() {
            let loads = &mut self.schedule.loads[resource..];
            let mean_weight = loads.iter().step_by(stride).map(|load| load.weight).sum::<i64>() / horizon;
            let price = (mean_weight - INITIAL_WEIGHT_STEPS * step) * LOAD_PRICE_PERCENT / 100;
            loads.iter_mut().step_by(stride).for_each(|load| load.price = price);
        }
    }

    fn restart(&mut self) {
        let instance = self.schedule.instance;
        self.restart_count += 1;
        self.steps_to_restart = BREAKOUT_RESTART_UNIT * compute_luby(self.restart_count + 1);
        if self.rng.bool() {
            self.schedule = OverloadedSchedule::new(instance, self.horizon(), &self.guide);
        }
        self.decay_weights(0);
        self.forced_count = self.rng.usize(..=MAX_FORCED_MOVES);
        self.sample_count = self.rng.usize(1..=MAX_SAMPLED_MOVES);
        for _ in 0..self.rng.usize(..=MAX_RESTART_MOVES) {
            let node = Node::new(self.rng.usize(..instance.len()));
            self.schedule.move_node(node, self.rng.i32(self.schedule.get_window(node)));
        }
        self.schedule.commit();
    }
}
