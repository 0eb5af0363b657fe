//! Merges table parts until no two can be merged without moving anything else.

use itertools::Itertools;

use super::{Occupancy, UnitSchedule};
use crate::model::Stop;
use crate::solver::{
    DivisibleTable, Instance, MIN_MERGE_ATTEMPTS, Node, ResourceUse, Schedule, Stage, Stages, TablePart,
};

/// `schedule` must be valid for the full instance. The result has no more stages.
pub(crate) fn merge_parts(instance: &Instance, schedule: &Schedule, stop: &Stop) -> Schedule {
    let UnitSchedule { stages, parts: mut all_parts } = UnitSchedule::from_schedule(instance, schedule);
    if all_parts.iter().all(|parts| parts.len() == 1) {
        return schedule.clone();
    }
    let occupancy = Occupancy::new(instance, instance.all_resources());
    let horizon = instance.count_stages(&schedule.stages);
    let mut merger = PartMerger { instance, occupancy, stages, horizon, attempt_count: 0, stop };
    let fixed_uses = instance.collect_fixed_uses();
    for (uses, &stage) in fixed_uses.iter().zip(&schedule.stages) {
        merger.add_uses(uses, stage);
    }
    for (table, parts) in instance.tables.iter().zip(&all_parts) {
        parts.iter().for_each(|&part| merger.add_part(table, part));
        merger.stages[table.last] = parts[parts.len() - 1].stage;
    }

    let starts = instance.tables.iter().counts_by(|table| table.first);
    let mut has_merged = true;
    while std::mem::take(&mut has_merged) {
        for (table, parts) in instance.tables.iter().zip(&mut all_parts) {
            // A first part cannot move if another table starts at the same node.
            let movable = (starts[&table.first] == 1).then_some(fixed_uses[table.first].as_slice());
            while merger.merge_pair(table, parts, movable) {
                has_merged = true;
            }
        }
    }
    UnitSchedule { stages: merger.stages, parts: all_parts }.into_schedule(instance)
}

struct PartMerger<'a> {
    instance: &'a Instance,
    occupancy: Occupancy,
    stages: Stages,
    horizon: Stage,
    attempt_count: usize,
    stop: &'a Stop,
}

impl PartMerger<'_> {
    /// `movable` is `None` if the first part cannot move, and otherwise the uses that move with it.
    fn merge_pair(
        &mut self,
        table: &DivisibleTable,
        parts: &mut Vec<TablePart>,
        movable: Option<&[ResourceUse]>,
    ) -> bool {
        let small = parts.iter().copied().filter(|part| part.units < table.size.max_part_units).collect_vec();
        for [a, b] in
            small.into_iter().array_combinations::<2>().filter(|[a, b]| a.units + b.units <= table.size.max_part_units)
        {
            if self.attempt_count > MIN_MERGE_ATTEMPTS && self.stop.is_due() {
                break;
            }
            let (first, moved_uses) = (self.stages[table.first], movable.unwrap_or_default());
            let uses = table.uses.iter().map(|used| ResourceUse { resource: used.resource, user: used.user });
            [a, b].iter().for_each(|part| self.occupancy.remove(self.instance, uses.clone(), part.stage));
            self.occupancy.remove(self.instance, moved_uses.iter().copied(), first);
            let others = parts.iter().copied().filter(|part| ![a, b].contains(part)).collect_vec();
            let (units, window) = (a.units + b.units, self.instance.windows[table.first].head..self.horizon);
            for stage in [a.stage, b.stage].into_iter().chain(window) {
                self.attempt_count += 1;
                let Err(index) = others.binary_search_by_key(&stage, |part| part.stage) else { continue };
                let new_first = others.first().map_or(stage, |part| part.stage.min(stage));
                let new_last = others.last().map_or(stage, |part| part.stage.max(stage));
                if (movable.is_none() && new_first != first)
                    || !self.keeps_order(table, new_first, new_last)
                    || self.occupancy.try_grow(self.instance, table, stage, 0, units..=units).is_none()
                {
                    continue;
                }
                if self.occupancy.try_add(self.instance, moved_uses, new_first) {
                    (self.stages[table.first], self.stages[table.last]) = (new_first, new_last);
                    *parts = others;
                    parts.insert(index, TablePart { stage, units });
                    return true;
                }
                self.occupancy.remove(self.instance, uses.clone(), stage);
            }
            [a, b].into_iter().for_each(|part| self.add_part(table, part));
            self.add_uses(moved_uses, first);
        }
        false
    }

    fn keeps_order(&self, table: &DivisibleTable, first: Stage, last: Stage) -> bool {
        let stage_of = |node| if node == table.last { last } else { self.stages[node] };
        let keeps_lags = |node: Node, stage: Stage| {
            stage <= self.instance.windows[node].deadline
                && self.instance.successors[node].iter().all(|link| stage + link.lag <= stage_of(link.node))
        };
        let keeps_disjunctions = |node: Node, stage: Stage| {
            let moved = |other| Some(if other == table.first { first } else { stage_of(other) });
            !self.instance.disjunctions.find_forbidden_ranges(node, moved).iter().any(|range| range.contains(&stage))
        };
        self.instance.compute_earliest(table.first, stage_of) <= first
            && keeps_disjunctions(table.first, first)
            && keeps_disjunctions(table.last, last)
            && keeps_lags(table.first, first)
            && keeps_lags(table.last, last)
    }

    fn add_uses(&mut self, uses: &[ResourceUse], stage: Stage) {
        assert!(self.occupancy.try_add(self.instance, uses, stage), "a valid schedule fits");
    }

    fn add_part(&mut self, table: &DivisibleTable, TablePart { stage, units }: TablePart) {
        self.occupancy.try_grow(self.instance, table, stage, 0, units..=units).expect("a valid schedule fits");
    }
}
