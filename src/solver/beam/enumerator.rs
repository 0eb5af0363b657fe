//! Enumerates the non-dominated stage loads (sets of items) for the next level of a state.

use fixedbitset::FixedBitSet;

use super::frontier::{Frontier, contains_index, iter_word_indices};
use super::minimum_loads::MinimumLoads;
use super::{BeamContext, BeamItem, BeamState, HeaviestPaths, ItemIndex, Layer, StageUsage, StateLabel};
use crate::solver::{ResourceId, ResourceSet, STATE_CLASSES, Stage, Work, work};

/// A decision to include an item.
#[derive(Clone, Copy)]
struct Inclusion {
    /// The values to restore on backtracking: the blocking resources, the number of excluded items, and the label.
    blocking: ResourceSet,
    excluded_count: usize,
    label: StateLabel,
    is_costly: bool,
}

pub(super) struct LoadEnumerator {
    pub level: Stage,

    /// The items that this level must contain unless they are already placed.
    due: Vec<ItemIndex>,
    /// The items that are due soon, and the urgency bonus of each item.
    urgent: Vec<ItemIndex>,
    urgency: Vec<f32>,
    frontier: Frontier,
    pub minimums: MinimumLoads,
    paths: HeaviestPaths,
    pub usage: StageUsage,
    /// The items of the current load: those that are due, then one for each decision.
    taken: Vec<ItemIndex>,
    decisions: Vec<Inclusion>,
    /// The items that fit but were excluded, as a list and as a set.
    excluded: Vec<ItemIndex>,
    is_excluded: FixedBitSet,
    /// The label of the child state. Its score so far contains only the urgency terms.
    label: StateLabel,
    carried: Vec<i32>,
    pub work: Work,
}

impl LoadEnumerator {
    pub fn new(context: &BeamContext, paths: HeaviestPaths, margin: Stage) -> Self {
        Self {
            level: 0,
            due: Vec::new(),
            urgent: Vec::new(),
            urgency: vec![0.0; context.items.len()],
            frontier: Frontier::new(context),
            minimums: MinimumLoads::new(context, margin),
            paths,
            usage: StageUsage::new(context),
            taken: Vec::new(),
            decisions: Vec::new(),
            excluded: Vec::new(),
            is_excluded: FixedBitSet::with_capacity(context.items.len()),
            label: StateLabel::default(),
            carried: Vec::new(),
            work: 0,
        }
    }

    pub fn word_count(&self) -> usize {
        self.is_excluded.as_slice().len()
    }

    /// Recomputes the due and urgent items after the level or the margin changed. Urgency is relative to the first item
    /// that `best_state` has not placed.
    pub fn begin_level(&mut self, context: &BeamContext, best_state: BeamState) {
        let (items, now) = (&context.items, self.level + self.minimums.margin);
        let past = context.by_last.partition_point(|&index| self.level > 0 && items[index].last < now);
        let ahead = context.by_last[past..].iter().copied();
        self.due = ahead.clone().take_while(|&index| items[index].last <= now).collect();
        self.urgent.drain(..).for_each(|index| self.urgency[index] = 0.0);
        let soonest =
            ahead.clone().find(|&index| !contains_index(best_state.placed, index)).map_or(now, |it| items[it].last);
        for index in ahead {
            let Some(urgency) = context.urgency.compute_bonus(items[index].value, items[index].last - soonest) else {
                break;
            };
            self.urgency[index] = urgency;
            self.urgent.push(index);
        }
        self.work += work::weigh_nodes(self.urgent.len());
    }

    /// Switches to `parent` and takes the due items. Returns false if no load is feasible.
    pub fn load_state(&mut self, context: &BeamContext, parent: BeamState, restricted: ResourceSet) -> bool {
        while !self.taken.is_empty() {
            self.undo_take(context);
        }
        self.decisions.clear();
        self.truncate_excluded(0);
        self.restore_placed(context, parent.placed);
        let Some(steps) = self.minimums.compute_minimums(context, self.level, parent.carried) else { return false };
        self.work += work::open_level(steps, self.word_count() + self.urgent.len());
        let unplaced = self.urgent.iter().filter(|&&index| !self.frontier.placed.contains(index));
        self.label = StateLabel { score: -unplaced.map(|&index| self.urgency[index]).sum::<f32>(), ..parent.label };
        self.usage.begin_level(context, self.level, parent.carried, restricted);
        (0..self.due.len()).all(|position| {
            let index = self.due[position];
            self.frontier.placed.contains(index)
                || (self.is_available(context, index, parent.carried) && self.try_take(context, index).is_ok())
        })
    }

    /// Enumerates up to `max_loads` further loads depth first, and adds their states to `children`. Returns the number
    /// of loads visited, and whether the enumeration is complete.
    pub fn enumerate_loads(
        &mut self,
        context: &BeamContext,
        parent: BeamState,
        children: &mut Layer,
        max_loads: usize,
    ) -> (usize, bool) {
        // `blocking` has the resources that rejected an item since the last decision, or all if that is unknown.
        let (mut from, mut blocking) =
            self.excluded.last().map_or((0, ResourceSet::default()), |it| (it + 1, ResourceSet::ALL));
        for load_count in 1..=max_loads {
            while let Some(index) = self.frontier.find_next_ready(from) {
                from = index + 1;
                self.work += work::offer_item();
                let item = &context.items[index];
                if !self.is_released(item, parent.carried) {
                    continue;
                }
                let (label, excluded_count, is_costly) = (self.label, self.excluded.len(), self.usage.is_costly(item));
                let is_excluded = |this: &Self, other: u32| this.is_excluded.contains(other as ItemIndex);
                match self.try_take(context, index) {
                    Err(resource) => blocking = blocking.with(resource),
                    Ok(()) if item.equivalents_before.iter().any(|&other| is_excluded(self, other)) => {
                        self.undo_take(context);
                        (self.label, blocking) = (label, ResourceSet::ALL);
                    }
                    Ok(()) => {
                        self.decisions.push(Inclusion { blocking, excluded_count, label, is_costly });
                        blocking = ResourceSet::default();
                    }
                }
            }
            self.add_child(context, parent, children);
            let Some(index) = self.backtrack(context, &mut blocking) else { return (load_count, true) };
            from = index + 1;
        }
        (max_loads, false)
    }

    /// Undoes decisions up to the last one whose item must also be tried as excluded, and returns that item.
    fn backtrack(&mut self, context: &BeamContext, blocking: &mut ResourceSet) -> Option<ItemIndex> {
        loop {
            let decision = self.decisions.pop()?;
            let index = self.undo_take(context);
            let item = &context.items[index];
            // If none of its resources blocked a later item, every load without the item could add it.
            let needs_exclusion = decision.is_costly || blocking.intersects(item.resources);
            self.truncate_excluded(decision.excluded_count);
            (self.label, *blocking) = (decision.label, blocking.union(decision.blocking));
            if needs_exclusion && item.equivalents_after.iter().any(|&other| self.taken.contains(&(other as ItemIndex)))
            {
                *blocking = ResourceSet::ALL;
            } else if needs_exclusion {
                self.excluded.push(index);
                self.is_excluded.insert(index);
                return Some(index);
            }
        }
    }

    /// Adds the state for the current load to `children`, unless it is cut off, infeasible or dominated.
    fn add_child(&mut self, context: &BeamContext, parent: BeamState, children: &mut Layer) {
        self.work += work::score_load(context.couplings.len());
        self.usage.compute_effects(context);
        let (level, effects) = (self.level, &self.usage.effects);
        let value = self.label.value + self.paths.compute_gain(&self.taken, &mut self.work);
        let score = self.label.score + value + self.minimums.evaluate_capacity(context, effects);
        let class = (parent.label.class + effects.opened.len()).min(STATE_CLASSES - 1);
        if children.cutoffs[class].is_some_and(|cutoff| score <= cutoff) {
            return;
        }
        self.work += work::check_load(self.taken.len(), self.excluded.len());
        if !self.minimums.are_met(context, &self.taken, effects) || self.is_dominated(context, parent) {
            return;
        }
        self.carried.clear();
        self.carried.extend(parent.carried);
        // An expired lag is reset to 0, the value of a lag that has not started.
        for (slot, &lag) in self.carried.iter_mut().zip(&context.longest_lags) {
            *slot = if *slot - 1 + lag <= level + 1 { 0 } else { *slot };
        }
        for slot in self.taken.iter().filter_map(|&index| context.items[index].lag_slot) {
            self.carried[slot] = level + 1;
        }
        for coupling in &context.couplings {
            self.carried[coupling.even_slot] += i32::from(self.usage.effects.opened.contains(coupling.resource));
            if let Some((_, slot)) = context.find_fold(coupling, level) {
                self.carried[slot] =
                    self.usage.effects.folds[coupling.resource].map_or(0, |(_, before, after)| before - after);
            }
        }
        let label = StateLabel { value, score, class, ..self.label };
        children.add(BeamState { placed: self.frontier.placed.as_slice(), carried: &self.carried, label });
        self.work += work::store_state(self.word_count() + self.carried.len());
    }

    /// Whether an item could be added to the load, or replace one that it dominates, without affecting later levels.
    fn is_dominated(&mut self, context: &BeamContext, parent: BeamState) -> bool {
        if self.excluded.iter().rev().any(|&index| self.usage.fits_without_effect(context, &context.items[index])) {
            return true;
        }
        for item in self.taken.iter().map(|&index| &context.items[index]) {
            self.work += work::scan_dominators(item.dominators.len());
            for other in item.dominators.iter().map(|&other| other as ItemIndex) {
                if self.is_available(context, other, parent.carried)
                    && self.usage.fits_as_replacement(context, &context.items[other], item)
                {
                    return true;
                }
            }
        }
        false
    }

    #[inline]
    fn is_available(&self, context: &BeamContext, index: ItemIndex, carried: &[i32]) -> bool {
        self.frontier.ready.contains(index) && self.is_released(&context.items[index], carried)
    }

    /// A lag slot holds one plus the level at which the lag started, or 0.
    #[inline]
    fn is_released(&self, item: &BeamItem, carried: &[i32]) -> bool {
        item.first <= self.level
            && item.lags.iter().all(|&(slot, lag)| carried[slot] == 0 || carried[slot] - 1 + lag <= self.level)
    }

    /// Fails with a resource in which the item does not fit.
    #[inline]
    fn try_take(&mut self, context: &BeamContext, index: ItemIndex) -> Result<(), ResourceId> {
        let item = &context.items[index];
        self.usage.try_add(context, item, &mut self.work)?;
        self.work += work::take_item(item.zero_lag_count);
        self.taken.push(index);
        self.label.key ^= item.key;
        self.label.value += item.value;
        self.label.score += self.urgency[index];
        self.frontier.mark_placed(index, &item.next[..item.zero_lag_count]);
        Ok(())
    }

    /// Undoes the last `try_take`, except for the label.
    #[inline]
    fn undo_take(&mut self, context: &BeamContext) -> ItemIndex {
        let index = self.taken.pop().expect("an item was taken");
        let item = &context.items[index];
        self.usage.remove(&item.demands);
        self.frontier.mark_unplaced(index, &item.next[..item.zero_lag_count]);
        index
    }

    fn truncate_excluded(&mut self, kept: usize) {
        self.excluded.drain(kept..).for_each(|index| self.is_excluded.remove(index));
    }

    /// Updates the placed set to `placed` incrementally. The states of one layer differ in few items.
    fn restore_placed(&mut self, context: &BeamContext, placed: &[usize]) {
        for (word, &target) in placed.iter().enumerate() {
            for index in iter_word_indices(word, self.frontier.placed.as_slice()[word] ^ target) {
                let (next, was_placed) = (&context.items[index].next, self.frontier.placed.contains(index));
                if was_placed {
                    self.frontier.mark_unplaced(index, next);
                } else {
                    self.frontier.mark_placed(index, next);
                }
                self.paths.set_placed(index, !was_placed);
                self.minimums.update_due(context, index, if was_placed { 1 } else { -1 });
                self.work += work::move_item(next.len(), context.functions.len());
            }
        }
    }
}
