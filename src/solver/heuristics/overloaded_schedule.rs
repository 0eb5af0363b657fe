//! A schedule that keeps all lags and windows but may overload stages, with moves that can be undone.

use std::ops::RangeInclusive;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::UnitSchedule;
use crate::solver::{Instance, Node, ResourceId, Schedule, Stage, Stages, TableId, TablePart};

/// One resource in one stage.
#[derive(Clone, Copy)]
pub(super) struct StageLoad {
    /// The load minus the capacity.
    pub excess: i64,
    /// The penalty for each unit of a positive `excess`.
    pub weight: i64,
    /// The penalty for each unit of the load.
    pub price: i64,
}

#[derive(Clone, Copy)]
enum UndoEntry {
    /// A node and its previous stage.
    Node(Node, Stage),
    /// Units that were moved, with the stages to move them back from and to.
    Units(TableId, [Stage; 2], i32),
}

/// Each table has a part in the stage of its first node, and none outside the stages of its two nodes.
pub(super) struct OverloadedSchedule<'a> {
    pub instance: &'a Instance,
    pub horizon: Stage,
    pub stages: Stages,
    /// The units of each table by stage.
    pub units: IndexVec<TableId, Vec<i32>>,
    /// By stage, then by resource.
    pub loads: Vec<StageLoad>,
    /// The demands of each node, without those of tables.
    pub demands: IndexVec<Node, Vec<(ResourceId, i64)>>,
    /// The tables that have each node as `first`.
    started: IndexVec<Node, Vec<TableId>>,
    /// The change of the total penalty since the last `commit`.
    pub penalty_change: i64,
    undo_log: Vec<UndoEntry>,
    /// The number of nodes and parts moved, for work accounting.
    pub move_count: usize,
}

impl<'a> OverloadedSchedule<'a> {
    /// Adapts `guide`, which may have other table sizes and lags. All windows must be non-empty within `horizon`.
    pub fn new(instance: &'a Instance, horizon: Stage, guide: &Schedule) -> Self {
        let mut stages: Stages = index_vec![0; instance.len()];
        for node in instance.nodes() {
            let preferred = guide.stages[node].min(instance.windows[node].last(horizon));
            stages[node] = instance.compute_earliest(node, |before| stages[before]).max(preferred);
        }
        let demands = instance.collect_fixed_uses().into_iter().map(|uses| {
            let get_demand =
                |resource: ResourceId, user| i64::from(instance.resources[resource].make_item(user).amount);
            uses.iter().map(|used| (used.resource, get_demand(used.resource, used.user))).collect()
        });
        let mut started = index_vec![Vec::new(); instance.len()];
        instance.tables.iter_enumerated().for_each(|(id, table)| started[table.first].push(id));
        let empty_stage = instance.resources.iter().map(|it| StageLoad {
            excess: -i64::from(it.capacity.per_stage),
            weight: 0,
            price: 0,
        });
        let mut schedule = Self {
            instance,
            horizon,
            stages,
            units: index_vec![vec![0; horizon as usize]; instance.tables.len()],
            loads: empty_stage.collect_vec().repeat(horizon as usize),
            demands: demands.collect(),
            started,
            penalty_change: 0,
            undo_log: Vec::new(),
            move_count: 0,
        };
        instance.nodes().for_each(|node| schedule.add_demands(node, schedule.stages[node], 1));
        let mut missing = Vec::new();
        for (id, table) in instance.tables.iter_enumerated() {
            let (first, last) = (schedule.stages[table.first], schedule.stages[table.last]);
            let parts = table.size.to_unit_parts(&guide.parts[id]);
            for (index, part) in parts.iter().enumerate() {
                schedule.add_units(id, if index == 0 { first } else { part.stage.clamp(first, last) }, part.units);
            }
            missing.push((id, table.size.units - parts.iter().map(|part| part.units).sum::<i32>()));
        }
        missing.into_iter().for_each(|(id, count)| schedule.spread_units(id, count));
        schedule.commit();
        schedule
    }

    /// Adds `count` units of a table: first wherever they fit without moving a successor, and the rest evenly.
    fn spread_units(&mut self, id: TableId, mut count: i32) {
        let table = &self.instance.tables[id];
        let successors = self.instance.successors[table.last].iter().map(|link| self.stages[link.node] - link.lag);
        let (first, last) = (self.stages[table.first], successors.fold(*self.get_window(table.last).end(), Stage::min));
        for stage in first..=last {
            let fitting = self.count_fitting_units(id, stage, count);
            if fitting > 0 {
                self.add_units(id, stage, fitting);
                self.move_node(table.last, stage.max(self.stages[table.last]));
                count -= fitting;
            }
        }
        if count > 0 {
            self.move_node(table.last, last);
            (first..=last).for_each(|stage| self.add_units(id, stage, (count + last - stage) / (last + 1 - first)));
        }
    }

    pub fn get_window(&self, node: Node) -> RangeInclusive<Stage> {
        self.instance.windows[node].head..=self.instance.windows[node].last(self.horizon)
    }

    #[inline]
    pub fn get_load_index(&self, resource: ResourceId, stage: Stage) -> usize {
        stage as usize * self.instance.resources.len() + resource.index()
    }

    pub fn split_load_index(&self, index: usize) -> (ResourceId, Stage) {
        let resource_count = self.instance.resources.len();
        (ResourceId::new(index % resource_count), (index / resource_count) as Stage)
    }

    /// The most units, up to `max_units`, that a table can add in `stage` without raising an overload.
    pub fn count_fitting_units(&self, id: TableId, stage: Stage, max_units: i32) -> i32 {
        let current = self.units[id][stage as usize];
        let fitting = self.instance.tables[id].uses.iter().fold(current + max_units, |units, used| {
            let residual = -self.loads[self.get_load_index(used.resource, stage)].excess.min(0);
            used.cost.find_max_units(used.cost.evaluate(current) + residual, units)
        });
        fitting - current
    }

    /// Moves `node` to `stage`, which must be in its window, and other nodes and parts as far as the lags require.
    pub fn move_node(&mut self, node: Node, stage: Stage) {
        let (instance, old_stage) = (self.instance, self.stages[node]);
        if stage == old_stage {
            return;
        }
        self.undo_log.push(UndoEntry::Node(node, old_stage));
        self.set_stage(node, stage);
        if stage > old_stage {
            for index in 0..self.started[node].len() {
                self.gather_units(self.started[node][index], old_stage..=stage - 1, stage);
            }
            for link in &instance.successors[node] {
                if self.stages[link.node] < stage + link.lag {
                    self.move_node(link.node, stage + link.lag);
                }
            }
            return;
        }
        instance.ended[node].into_iter().for_each(|id| self.gather_units(id, stage + 1..=old_stage, stage));
        for index in 0..self.started[node].len() {
            let id = self.started[node][index];
            let units = &self.units[id][stage as usize..];
            let first_part = stage + units.iter().position(|&units| units > 0).unwrap_or(0) as Stage;
            self.gather_units(id, first_part..=first_part, stage);
        }
        for link in &instance.predecessors[node] {
            if self.stages[link.node] > stage - link.lag {
                self.move_node(link.node, stage - link.lag);
            }
        }
    }

    /// Moves `count` units of a table, and its nodes as needed. `to` must be within the windows of those nodes.
    pub fn move_part(&mut self, id: TableId, [from, to]: [Stage; 2], count: i32) {
        let table = &self.instance.tables[id];
        self.move_units(id, [from, to], count);
        self.move_node(table.last, to.max(self.stages[table.last]));
        let start = to.min(self.stages[table.first]);
        let first_part = (start..).find(|&stage| self.units[id][stage as usize] > 0).expect("a table has a part");
        let latest = *self.get_window(table.first).end();
        if first_part > latest {
            self.move_units(id, [first_part, latest], 1);
        }
        self.move_node(table.first, first_part.min(latest));
    }

    fn gather_units(&mut self, id: TableId, sources: RangeInclusive<Stage>, target: Stage) {
        for stage in sources.filter(|&stage| stage != target) {
            let count = self.units[id][stage as usize];
            if count > 0 {
                self.move_units(id, [stage, target], count);
            }
        }
    }

    fn move_units(&mut self, id: TableId, [from, to]: [Stage; 2], count: i32) {
        self.undo_log.push(UndoEntry::Units(id, [to, from], count));
        self.add_units(id, from, -count);
        self.add_units(id, to, count);
    }

    fn set_stage(&mut self, node: Node, stage: Stage) {
        self.add_demands(node, self.stages[node], -1);
        self.add_demands(node, stage, 1);
        self.stages[node] = stage;
    }

    #[inline]
    fn add_demands(&mut self, node: Node, stage: Stage, sign: i64) {
        self.move_count += 1;
        for &(resource, demand) in &self.demands[node] {
            let index = self.get_load_index(resource, stage);
            self.penalty_change += self.loads[index].add(sign * demand);
        }
    }

    #[inline]
    fn add_units(&mut self, id: TableId, stage: Stage, count: i32) {
        self.move_count += 1;
        let before = self.units[id][stage as usize];
        self.units[id][stage as usize] += count;
        for used in &self.instance.tables[id].uses {
            let index = self.get_load_index(used.resource, stage);
            self.penalty_change +=
                self.loads[index].add(used.cost.evaluate(before + count) - used.cost.evaluate(before));
        }
    }

    /// Keeps the moves so far.
    pub fn commit(&mut self) {
        self.undo_log.clear();
        self.penalty_change = 0;
    }

    /// Reverts the moves since the last `commit`.
    pub fn undo(&mut self) {
        while let Some(entry) = self.undo_log.pop() {
            match entry {
                UndoEntry::Node(node, stage) => self.set_stage(node, stage),
                UndoEntry::Units(id, [from, to], count) => {
                    self.add_units(id, from, -count);
                    self.add_units(id, to, count);
                }
            }
        }
    }

    pub fn to_schedule(&self) -> Schedule {
        let list_parts =
            |units: &Vec<i32>| (0..).zip(units).map(|(stage, &units)| TablePart { stage, units }).collect();
        UnitSchedule { stages: self.stages.clone(), parts: self.units.iter().map(list_parts).collect() }
            .into_schedule(self.instance)
    }
}

impl StageLoad {
    /// Returns the change of the penalty.
    #[inline]
    fn add(&mut self, amount: i64) -> i64 {
        let before = self.excess.max(0);
        self.excess += amount;
        self.weight * (self.excess.max(0) - before) + self.price * amount
    }
}
