//! List scheduling: each node takes the first stage in which it fits, and a table fills the residual capacity from its
//! first stage on. Only a pin or a disjunction can make it fail.

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::Occupancy;
use crate::solver::{
    Instance, MAX_SCANNED_STAGES, NEVER, Node, ResourceSet, Schedule, Stage, Stages, TableId, TablePart,
};

/// Schedules the nodes in flow order, as a simple compiler does.
pub(crate) fn schedule_greedily(instance: &Instance) -> Option<Schedule> {
    ListScheduler::from_order(instance, |a, b| a.cmp(&b)).build_schedule()
}

/// The steps that schedule an instance, in priority order.
pub(crate) struct ListScheduler<'a> {
    pub instance: &'a Instance,
    steps: Vec<ListStep>,
}

/// Schedules `node` or, if `units` is set, units of the table that ends at `node`, other than its first unit.
#[derive(Clone, Copy)]
pub(super) struct ListStep {
    pub node: Node,
    pub units: Option<(TableId, i32)>,
    /// The earliest stage to try.
    pub release: Stage,
}

/// A schedule whose table parts are counted in units.
#[derive(Clone)]
pub(super) struct UnitSchedule {
    pub stages: Stages,
    /// In ascending stage order.
    pub parts: IndexVec<TableId, Vec<TablePart>>,
}

impl ListStep {
    fn for_node(instance: &Instance, node: Node, release: Stage) -> impl Iterator<Item = Self> {
        let units = instance.ended[node].map(|table| (table, instance.tables[table].size.units - 1));
        let release = if units.is_some() { 0 } else { release };
        units.map(|_| Self { node, units, release }).into_iter().chain([Self { node, units: None, release }])
    }
}

impl<'a> ListScheduler<'a> {
    pub fn from_windows(instance: &'a Instance) -> Self {
        Self::new(instance, instance.compute_window_bound(), &[], &[])
    }

    /// Prefers the stages that the nodes and parts have in `solution` of the instance `relaxed`.
    pub fn from_relaxation(instance: &'a Instance, relaxed: &Instance, solution: &Schedule) -> Self {
        let horizon = relaxed.count_stages(&solution.stages).max(instance.compute_window_bound());
        let fixed = relaxed.ranks.iter().map(|&rank| rank.into()).zip(solution.stages.iter().copied());
        let mut planned = index_vec![Vec::new(); instance.tables.len()];
        for (table, parts) in relaxed.tables.iter().zip(&solution.parts) {
            planned[table.full_id] = instance.tables[table.full_id].size.to_unit_parts(parts);
        }
        Self::new(instance, horizon, &fixed.collect_vec(), &planned.raw)
    }

    /// Left-shifts `schedule` by taking the nodes in stage order. `instance` must have no tables.
    pub fn from_schedule(instance: &'a Instance, schedule: &Schedule) -> Self {
        Self::from_order(instance, |a, b| schedule.stages[a].cmp(&schedule.stages[b]))
    }

    fn from_order(instance: &'a Instance, order: impl Fn(Node, Node) -> std::cmp::Ordering) -> Self {
        let steps = instance.sort_nodes_by(order).into_iter().flat_map(|node| ListStep::for_node(instance, node, 0));
        Self { instance, steps: steps.collect() }
    }

    /// Prefers the stages in `fixed` for their nodes, and the `planned` parts for the tables that have any.
    pub fn new(instance: &'a Instance, horizon: Stage, fixed: &[(Node, Stage)], planned: &[Vec<TablePart>]) -> Self {
        let mut release = index_vec![0; instance.len()];
        let mut due: Stages = instance.windows.iter().map(|window| window.last(horizon)).collect();
        for &(node, stage) in fixed {
            (release[node], due[node]) = (stage, stage);
        }
        for node in instance.nodes().rev() {
            due[node] =
                instance.successors[node].iter().map(|link| due[link.node] - link.lag).fold(due[node], Stage::min);
        }
        let mut steps = Vec::new();
        for node in instance.sort_nodes_by(|a, b| due[a].cmp(&due[b])) {
            let Some((table, parts @ [_, ..])) =
                instance.ended[node].and_then(|id| Some((id, &planned.get(id.index())?[..])))
            else {
                steps.extend(ListStep::for_node(instance, node, release[node]));
                continue;
            };
            for (index, &TablePart { stage, units }) in parts.iter().enumerate() {
                steps.push(ListStep { node, units: Some((table, units - i32::from(index == 0))), release: stage });
            }
            steps.push(ListStep { node, units: None, release: 0 });
        }
        Self { instance, steps }
    }

    pub fn build_schedule(&self) -> Option<Schedule> {
        self.build_relaxed_schedule(self.instance.all_resources())
    }

    /// Respects only the limits of the resources in `kept`.
    pub fn build_relaxed_schedule(&self, kept: ResourceSet) -> Option<Schedule> {
        let take = |steps: &[ListStep]| {
            UnitSchedule::from_steps(self.instance, steps, &mut Occupancy::new(self.instance, kept))
        };
        let placed = take(&self.steps).or_else(|| {
            // Retries with the nodes that have a deadline first.
            let has_no_deadline = |step: &ListStep| !self.instance.windows[step.node].has_deadline();
            take(self.steps.iter().copied().sorted_by_key(has_no_deadline).as_slice())
        });
        placed.map(|placed| placed.into_schedule(self.instance))
    }
}

impl UnitSchedule {
    /// `steps` must be in topological order, and `occupancy` must be empty.
    pub fn from_steps(instance: &Instance, steps: &[ListStep], occupancy: &mut Occupancy) -> Option<Self> {
        let mut stages: Stages = index_vec![0; instance.len()];
        let mut all_parts: IndexVec<TableId, Vec<TablePart>> = index_vec![Vec::new(); instance.tables.len()];
        let mut is_placed = index_vec![false; instance.len()];
        for &ListStep { node, units, release } in steps {
            let deadline = instance.windows[node].deadline;
            let Some((id, mut remaining)) = units else {
                let earliest = instance.compute_earliest(node, |before| stages[before]).max(release).max(stages[node]);
                let forbidden =
                    instance.disjunctions.find_forbidden_ranges(node, |other| is_placed[other].then(|| stages[other]));
                let unbounded = forbidden.iter().filter(|range| *range.end() == NEVER);
                let deadline = unbounded.map(|range| range.start() - 1).fold(deadline, Stage::min);
                stages[node] = iter_candidate_stages(earliest, deadline, occupancy.stage_count)
                    .filter(|stage| !forbidden.iter().any(|range| range.contains(stage)))
                    .find(|&stage| occupancy.try_add(instance, &instance.uses[node], stage))?;
                is_placed[node] = true;
                continue;
            };
            let (table, parts) = (&instance.tables[id], &mut all_parts[id]);
            if parts.is_empty() {
                parts.push(TablePart { stage: stages[table.first], units: 1 });
            }
            let mut earliest = stages[table.first].max(release);
            while remaining > 0 {
                let (stage, index, units) =
                    iter_candidate_stages(earliest, deadline, occupancy.stage_count).find_map(|stage| {
                        let index = parts.binary_search_by_key(&stage, |part| part.stage);
                        let current = index.map_or(0, |index| parts[index].units);
                        Some((stage, index, occupancy.try_grow(instance, table, stage, current, 1..=remaining)?))
                    })?;
                match index {
                    Ok(index) => parts[index].units += units,
                    Err(index) => parts.insert(index, TablePart { stage, units }),
                }
                (remaining, earliest, stages[node]) = (remaining - units, stage + 1, stages[node].max(stage));
            }
        }
        Some(Self { stages, parts: all_parts })
    }

    pub fn from_schedule(instance: &Instance, schedule: &Schedule) -> Self {
        Self { stages: schedule.stages.clone(), parts: instance.convert_to_units(&schedule.parts) }
    }

    pub fn into_schedule(self, instance: &Instance) -> Schedule {
        let parts = instance.tables.iter().zip(self.parts).map(|(table, parts)| table.size.to_entry_parts(parts));
        Schedule { stages: self.stages, parts: parts.collect() }
    }
}

fn iter_candidate_stages(earliest: Stage, deadline: Stage, stage_count: Stage) -> impl Iterator<Item = Stage> {
    let near_the_end = (earliest + MAX_SCANNED_STAGES).max(stage_count - MAX_SCANNED_STAGES);
    (earliest..earliest + MAX_SCANNED_STAGES).chain(near_the_end..).take_while(move |&stage| stage <= deadline)
}
