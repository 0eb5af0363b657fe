//! Minimizes the moves from an old placement: a list-scheduling repair, then core-guided search. HiGHS then minimizes
//! the entries that tables shift between stages.

use std::sync::Arc;

use itertools::Itertools;

use crate::checker::placement::verify;
use crate::milp::Model;
use crate::milp::highs::{HighsRun, Settings, Style};
use crate::model::{Error, Order, Placement, Problem, Result, Stop};
use crate::solver::formulation::{Labels, build_model, count_binaries};
use crate::solver::heuristics::ListScheduler;
use crate::solver::lcg::{self, MoveMinimizer};
use crate::solver::{
    Instance, MAX_MOVES_BINARIES, MAX_MOVES_LP_ITERATIONS, MAX_MOVES_NONZEROS, MOVE_SEARCH_TENTHS, Node, Schedule,
    Stage, TableId, TablePart, tighten,
};

/// Returns the placement within `max_stages` with the fewest moves from `old`, and a lower bound on the number of moves.
/// `start` must be valid and within `max_stages`.
pub(crate) fn minimize_moves(
    problem: &Problem,
    old: &Placement,
    start: Placement,
    max_stages: u32,
    stop: &Stop,
) -> Result<(Placement, usize)> {
    let mut search = MoveSearch { problem, old, max_stages, best: start, lower_bound: 0 };
    search.offer_placement(old.reorder(problem.blocks()));
    if search.best != *old {
        search.improve_placement(stop)?;
    }
    Ok((search.best, search.lower_bound))
}

/// Lists each block whose stage differs, with its stages in `old` and in `new`.
pub(crate) fn list_moves<'a>(old: &'a Placement, new: &'a Placement) -> impl Iterator<Item = (&'a str, u32, u32)> {
    new.iter().filter_map(|(block, to)| Some((block, old.stage_of(block).filter(|&from| from != to)?, to)))
}

struct MoveSearch<'a> {
    problem: &'a Problem,
    old: &'a Placement,
    max_stages: u32,
    best: Placement,
    /// Lower bound on the number of moves.
    lower_bound: usize,
}

impl MoveSearch<'_> {
    fn count_moves(&self) -> usize {
        list_moves(self.old, &self.best).count()
    }

    /// Makes `placement` the incumbent if it is valid and has no more moves.
    fn offer_placement(&mut self, placement: Placement) {
        if placement.stage_count() <= self.max_stages
            && list_moves(self.old, &placement).count() <= self.count_moves()
            && verify(self.problem, &placement).first_fault().is_none()
        {
            self.best = placement;
        }
    }

    fn improve_placement(&mut self, stop: &Stop) -> Result<()> {
        let (problem, order) = (self.problem, &self.problem.compute_order()?);
        let mut instance = Instance::new(problem, order).expect("a problem with a placement has no obstacle");
        tighten(&mut instance, stop);
        // Unmoved blocks act as pins, so stages beyond a sufficient horizon after the old ones cannot save a move.
        let old_end = self.old.stage_count().min(self.max_stages) as Stage;
        let sufficient_horizon = old_end + instance.compute_window_bound() + instance.compute_sufficient_horizon();
        self.max_stages = self.max_stages.min(self.best.stage_count().max(sufficient_horizon as u32));
        let horizon = self.max_stages as Stage;
        let get_old_stage = |(id, name)| Some((order.rank(id).into(), self.old.stage_of(name)? as Stage));
        let placed = problem.program.blocks.indices().zip(problem.blocks()).filter_map(get_old_stage);
        let get_range = |node: Node| instance.windows[node].head..=instance.windows[node].last(horizon);
        let (old_stages, forced_moves): (Vec<_>, Vec<_>) = placed.partition(|(node, it)| get_range(*node).contains(it));
        self.lower_bound = forced_moves.len();

        let repaired = ListScheduler::new(&instance, horizon, &old_stages, &[]).build_schedule();
        repaired.iter().for_each(|found| self.offer_placement(found.to_placement(problem, order, &instance)));
        let instance = Arc::new(instance);
        if self.lower_bound < self.count_moves() && !stop.is_due() && lcg::LcgSolver::fits_memory(&instance, horizon) {
            let start = Schedule::from_placement(problem, order, &instance, &self.best);
            let mut nearest = MoveMinimizer::new(instance.clone(), horizon, &old_stages, start);
            let stop = stop.take_fraction(MOVE_SEARCH_TENTHS, 10);
            while !nearest.is_proven() && !stop.is_due() {
                nearest.step();
            }
            self.offer_placement(nearest.best.to_placement(problem, order, &instance));
            self.lower_bound += nearest.lower_bound;
        }
        if self.lower_bound > self.count_moves() {
            return Err(Error::internal(format!("{} moves were ruled out, yet are enough", self.count_moves())));
        }
        self.keep_entries(order, Arc::unwrap_or_clone(instance), &old_stages, stop);
        Ok(())
    }

    /// Pins every unmoved block, and minimizes the entries that leave their old stages.
    fn keep_entries(&mut self, order: &Order, mut pinned: Instance, old_stages: &[(Node, Stage)], stop: &Stop) {
        let (problem, old, horizon) = (self.problem, self.old, self.max_stages as Stage);
        let current = Schedule::from_placement(problem, order, &pinned, &self.best);
        for &(node, stage) in old_stages.iter().filter(|&&(node, stage)| current.stages[node] == stage) {
            let window = &mut pinned.windows[node];
            (window.head, window.deadline) = (stage, stage);
        }
        if self.best.divided_tables().all(|(table, parts)| old.parts_of(table) == parts)
            || count_binaries(&pinned, horizon) > MAX_MOVES_BINARIES
        {
            return;
        }
        let list_old_parts = |table: TableId| {
            let table = &pinned.tables[table];
            let units = |entries: u64| entries.div_ceil(table.size.unit).min(table.size.max_part_units as u64) as i32;
            let cells = old.list_block_cells(&problem.program.blocks[table.block].name);
            cells
                .map(|(stage, entries)| TablePart { stage: stage as Stage, units: units(entries.unwrap_or(u64::MAX)) })
                .collect_vec()
        };
        let built = Model::build_within(MAX_MOVES_NONZEROS, stop, |model| {
            let layout = build_model(model, &pinned, &Labels::new(problem, order), horizon, horizon)?;
            layout.minimise_shifts(model, &pinned, list_old_parts).map(|()| layout)
        });
        let Ok((model, layout)) = built else { return };
        let (start, max_lp_iterations) = (layout.encode_schedule(&pinned, &current), Some(MAX_MOVES_LP_ITERATIONS));
        let settings = Settings { start, known_bound: i64::MAX, max_lp_iterations, style: Style::NoProbing };
        if let Some(values) = HighsRun::start(model, settings, stop).wait().values {
            self.offer_placement(layout.decode_schedule(&pinned, &values).to_placement(problem, order, &pinned));
        }
    }
}
