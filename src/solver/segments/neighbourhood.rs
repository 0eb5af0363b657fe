//! The neighbourhoods of large neighbourhood search: a segment of a schedule's stages, to be placed in fewer stages.

use std::ops::Range;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::justification::justify_stages;
use crate::model::Stop;
use crate::solver::beam::Direction;
use crate::solver::{Instance, NEVER, Node, Schedule, Stage, Stages, Window, tighten};

/// A schedule with every node as early as it fits, and with every node as late. The early one gives the stages before a
/// segment and the late one those after it, so that few nodes remain for the segment itself.
pub(crate) struct JustifiedSchedule {
    pub early: Stages,
    late: Stages,
    pub stage_count: Stage,
}

/// The nodes that must fit in a shortened segment, as an instance whose stage 0 is stage `offset` of the schedule.
pub(crate) struct Neighbourhood {
    pub instance: Instance,
    pub horizon: Stage,
    offset: Stage,
    /// The new stages of all other nodes.
    outside: Stages,
}

impl JustifiedSchedule {
    /// `instance` must be the full instance, with neither tables nor disjunctions.
    pub fn new(instance: &Instance, schedule: &Schedule) -> Self {
        let early = justify_stages(instance, &schedule.stages, Direction::Forward);
        let late = justify_stages(instance, &early, Direction::Backward);
        Self { stage_count: instance.count_stages(&early), early, late }
    }

    /// The problem of shortening `segment`, which is first extended to start at an even stage and to contain all folded
    /// stages or none. `None` if it has no nodes, or if counting proves it infeasible.
    pub fn extract_neighbourhood(&self, full: &Instance, segment: Range<Stage>, stop: &Stop) -> Option<Neighbourhood> {
        let fold_end = full.compute_fold_end();
        let offset = if segment.start < fold_end { 0 } else { segment.start / 2 * 2 };
        let end = segment.end.max(fold_end + 2).min(self.stage_count);
        // Later stages must keep their parity.
        let has_parity = full.used_resources().any(|(_, resource)| resource.capacity.max_even().is_some());
        let gain = if has_parity && end < self.stage_count { 2 } else { 1 };
        let (horizon, stage_count) = (end - gain - offset, self.stage_count - gain);
        let is_inside: IndexVec<Node, bool> =
            full.nodes().map(|node| self.early[node] >= offset && self.late[node] < end).collect();
        let get_outside = |node| if self.early[node] < offset { self.early[node] } else { self.late[node] - gain };
        let outside: Stages = full.nodes().map(get_outside).collect();

        let compute_window = |node: Node| {
            let fixed_stage = |other: Node| if is_inside[other] { -NEVER } else { outside[other] };
            let successors = full.successors[node].iter().filter(|link| !is_inside[link.node]);
            let last = successors.map(|link| outside[link.node] - link.lag);
            full.compute_earliest(node, fixed_stage)..=last.fold(full.windows[node].last(stage_count), Stage::min)
        };
        let is_misplaced = |node: Node| !is_inside[node] && !compute_window(node).contains(&outside[node]);
        if horizon < 1 || !is_inside.iter().any(|&is_inside| is_inside) || full.nodes().any(is_misplaced) {
            return None;
        }
        let to_window = |node: Node| {
            let (first, last) = compute_window(node).into_inner();
            Window { head: (first - offset).max(0), tail: (offset + horizon - 1 - last).max(0), deadline: NEVER }
        };
        let mut instance = full.with_nodes(&is_inside, to_window);
        for (resource, original) in instance.resources.iter_mut().zip(&full.resources) {
            let stages = original.users.iter().filter(|user| !is_inside[user.node]).map(|user| outside[user.node]);
            let count_even = || stages.filter(|stage| stage % 2 == 0).unique().count() as i32;
            let capacity = if offset > 0 { original.capacity.to_padded(false) } else { original.capacity };
            resource.capacity = capacity.with_max_even(capacity.max_even().map(|limit| limit - count_even()));
        }
        let is_open = instance.compute_window_bound() <= horizon && tighten(&mut instance, stop) <= horizon;
        is_open.then_some(Neighbourhood { instance, horizon, offset, outside })
    }
}

impl Neighbourhood {
    /// The schedule of the full instance in which the segment's nodes follow `solution`.
    pub fn to_full_schedule(&self, solution: &Schedule) -> Schedule {
        let mut stages = self.outside.clone();
        for (&rank, stage) in self.instance.ranks.iter().zip(&solution.stages) {
            stages[Node::from(rank)] = self.offset + stage;
        }
        Schedule { stages, ..Schedule::default() }
    }
}
