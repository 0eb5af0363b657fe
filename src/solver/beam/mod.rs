//! Beam search over partial placements, one stage at a time from either end (branch, bound and remember).
//!
//! Each level keeps the states with the best scores. A search that never truncates a layer or a load enumeration, and
//! finds no solution, proves the horizon infeasible. docs/method.md gives the dominance rules.

mod context;
mod direction;
mod enumerator;
mod frontier;
mod heaviest_paths;
mod history;
mod layer;
mod minimum_loads;
mod priorities;
mod stage_usage;

use fastrand::Rng;
use oxc_index::index_vec;

use super::{
    FIRST_TRUNCATION_WIDTHS, Instance, LOADS_PER_STATE, LOADS_PER_STEP, MAX_BUDGET_SHARES, MAX_HISTORY_BYTES,
    MAX_LAYER_BYTES, ResourceSet, STATE_CLASSES, Schedule, Stage, Subproblem, WeightFunction, Work, work,
};
use context::{BeamContext, BeamItem};
pub(crate) use direction::{DirectedInstance, Direction};
use enumerator::LoadEnumerator;
use heaviest_paths::HeaviestPaths;
use history::History;
use layer::{BeamState, Layer, StateLabel};
use stage_usage::{CouplingEffects, StageUsage};

/// The index of a node in the branching order of a search.
type ItemIndex = usize;

pub(crate) enum BeamResult {
    Feasible(Schedule),
    /// Proven infeasible.
    Infeasible,
    /// The search was truncated and found no solution.
    Inconclusive,
    /// The work budget is exhausted; the search can be resumed.
    Paused,
}

/// The options of one search.
#[derive(Clone, Copy)]
pub(crate) struct BeamOptions {
    /// Every window must be nonempty at this horizon.
    pub horizon: Stage,
    pub width: usize,
    /// The search targets `horizon - margin`, and decrements `margin` at each dead end. With a positive `margin`,
    /// it proves nothing.
    pub margin: Stage,
    /// Whether nodes that are due soon get a bonus over large ones.
    pub uses_urgency: bool,
    /// Whether states are ranked by their remaining heaviest path. This does not pay in a small program.
    pub uses_paths: bool,
}

/// One resumable beam search.
pub(crate) struct BeamSearch {
    context: BeamContext,
    enumerator: LoadEnumerator,
    width: usize,
    parents: Layer,
    children: Layer,
    scratch: Layer,
    progress: LevelProgress,
    history: History,
    /// Whether no layer or load enumeration has been truncated.
    is_complete: bool,
    /// The truncated levels that have at least one state.
    truncated_levels: Vec<usize>,
    /// The total work, and the work in truncated levels.
    pub work: Work,
    pub truncated_work: Work,
}

/// The progress within the current level.
#[derive(Default)]
struct LevelProgress {
    /// The index of the current parent, its remaining load budget if it is started, and that of the level.
    parent: usize,
    parent_budget: Option<usize>,
    level_budget: usize,
    /// The number of children at which the layer is next truncated.
    truncate_at: usize,
    is_truncated: bool,
    work_before: Work,
}

impl BeamSearch {
    /// Beam search supports neither tables nor disjunctions.
    pub fn supports(instance: &Instance) -> bool {
        instance.tables.is_empty() && !instance.has_disjunctions()
    }

    pub fn new(view: &DirectedInstance, functions: &[WeightFunction], options: BeamOptions, rng: &mut Rng) -> Self {
        let (context, paths) = BeamContext::new(view, functions, options, rng);
        let mut enumerator = LoadEnumerator::new(&context, paths, options.margin);
        enumerator.work += work::build_beam_context(view.instance.len(), view.instance.count_links());
        let [mut parents, children, scratch] =
            [(); 3].map(|()| Layer::new(enumerator.word_count(), context.slot_count));
        let (placed, carried) = (vec![0; enumerator.word_count()], vec![0; context.slot_count]);
        parents.add(BeamState { placed: &placed, carried: &carried, label: StateLabel::default() });
        let even_count: i32 = context.couplings.iter().filter_map(|coupling| coupling.capacity.max_even()).sum();
        let max_width = MAX_LAYER_BYTES / parents.bytes_per_state() / STATE_CLASSES.min(1 + even_count as usize);
        let mut search = Self {
            context,
            enumerator,
            width: options.width.min(max_width).max(1),
            parents,
            children,
            scratch,
            progress: LevelProgress::default(),
            history: History::default(),
            is_complete: options.margin == 0,
            truncated_levels: Vec::new(),
            work: 0,
            truncated_work: 0,
        };
        search.begin_level();
        search
    }

    pub fn horizon(&self) -> Stage {
        self.context.horizon
    }

    /// The effective width, which the memory limit may have reduced.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Searches for about `work_budget` work units. Returns the result and the work done.
    pub fn run(&mut self, work_budget: Work) -> (BeamResult, Work) {
        let mut result = BeamResult::Paused;
        while matches!(result, BeamResult::Paused) && self.enumerator.work < work_budget {
            if self.progress.parent < self.parents.len() {
                self.extend_parent();
            } else {
                result = self.end_level();
            }
        }
        self.work += self.enumerator.work;
        (result, std::mem::take(&mut self.enumerator.work))
    }

    /// The subproblem that remains after a random state of a truncated level.
    pub fn sample_subproblem(&self, rng: &mut Rng) -> Option<Subproblem> {
        let level = *rng.choice(&self.truncated_levels)?;
        let mut is_unplaced = index_vec![true; self.context.items.len()];
        for (item_index, _) in self.history.iter_items(level, rng.usize(..self.history.count_states(level))) {
            is_unplaced[self.context.items[item_index].node] = false;
        }
        let ends = [level as Stage + 1, self.horizon() - 1].map(|level| self.context.to_stage(level));
        Some(Subproblem { is_unplaced, first: ends[0].min(ends[1]), last: ends[0].max(ends[1]) })
    }

    fn begin_level(&mut self) {
        self.enumerator.begin_level(&self.context, self.parents.get(0));
        let level_budget = self.width.max(self.parents.len()) * LOADS_PER_STATE;
        let truncate_at = FIRST_TRUNCATION_WIDTHS * self.width;
        let work_before = self.work + self.enumerator.work;
        self.progress = LevelProgress { level_budget, truncate_at, work_before, ..LevelProgress::default() };
    }

    fn extend_parent(&mut self) {
        let Self { context, enumerator, parents, children, progress, .. } = self;
        let mut parent = parents.get(progress.parent);
        parent.label.parent = progress.parent as u32;
        let share_count = parents.len() - progress.parent + MAX_BUDGET_SHARES - 1;
        let budget = (progress.level_budget * MAX_BUDGET_SHARES / share_count).max(LOADS_PER_STATE);
        let none = ResourceSet::default();
        if let Some(allowed) =
            progress.parent_budget.take().or_else(|| enumerator.load_state(context, parent, none).then_some(budget))
        {
            let (load_count, is_exhausted) =
                enumerator.enumerate_loads(context, parent, children, allowed.min(LOADS_PER_STEP));
            progress.level_budget = progress.level_budget.saturating_sub(load_count);
            if !is_exhausted && load_count < allowed {
                progress.parent_budget = Some(allowed - load_count);
            } else if !is_exhausted {
                progress.is_truncated = true;
                // If a costly item came early, every load that does not affect later levels was skipped.
                let costly = enumerator.usage.costly_resources();
                for restricted in costly.iter().map(|id| none.with(id)).chain((costly.len() > 1).then_some(costly)) {
                    if enumerator.load_state(context, parent, restricted) {
                        enumerator.enumerate_loads(context, parent, children, LOADS_PER_STATE);
                    }
                }
            }
        }
        progress.parent += usize::from(progress.parent_budget.is_none());
        if children.len() >= progress.truncate_at {
            self.truncate_children();
        }
    }

    fn truncate_children(&mut self) {
        let (count, compared) = (self.children.len(), self.children.keep_best(self.width, &mut self.scratch));
        self.enumerator.work += work::rank_states(count, count * self.enumerator.word_count(), compared);
        std::mem::swap(&mut self.children, &mut self.scratch);
        self.progress.is_truncated |= self.children.has_dropped();
        self.progress.truncate_at = self.children.len() + self.children.len().max(self.width);
    }

    fn end_level(&mut self) -> BeamResult {
        self.truncate_children();
        let (level, is_empty) = (self.enumerator.level as usize, self.children.len() == 0);
        if self.progress.is_truncated {
            self.is_complete = false;
            self.truncated_work += self.work + self.enumerator.work - self.progress.work_before;
            self.truncated_levels.extend((!is_empty).then_some(level));
        }
        if is_empty && self.enumerator.minimums.margin == 0 {
            return if self.is_complete { BeamResult::Infeasible } else { BeamResult::Inconclusive };
        } else if is_empty {
            self.enumerator.minimums.margin -= 1;
        } else {
            self.history.record_level(&self.parents, &self.children);
            std::mem::swap(&mut self.parents, &mut self.children);
            self.children.clear();
            self.enumerator.level += 1;
        }
        self.begin_level();
        let count = |state: BeamState| state.placed.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        match self.parents.iter().position(|state| count(state) == self.context.items.len()) {
            Some(index) => BeamResult::Feasible(self.extract_schedule(level, index)),
            None if self.history.bytes > MAX_HISTORY_BYTES => BeamResult::Inconclusive,
            None => BeamResult::Paused,
        }
    }

    fn extract_schedule(&self, level: usize, index: usize) -> Schedule {
        let mut stages = index_vec![0; self.context.items.len()];
        for (item_index, level) in self.history.iter_items(level, index) {
            stages[self.context.items[item_index].node] = self.context.to_stage(level as Stage);
        }
        Schedule { stages, ..Schedule::default() }
    }
}
