//! Minimizes the number of edits by implicit hitting sets. docs/method.md justifies the lower bound.

use std::time::{Duration, Instant};

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::hitting_sets::local_search::LocalSearch;
use super::hitting_sets::{find_min_hitting_set, is_hitting_set};
use super::{EditCore, EditId, Evaluation, FeasibleEdits, Planner, SetState};
use crate::analysis::tuning::{BOTTOM_UP_TIMEOUT, MAX_SETS_TO_CHECK, PROBED_SET_COUNT, SWAP_TIME_DIVISOR};
use crate::analysis::{Feasibility, Query};
use crate::model::Result;

/// The result of one step on the enumerated hitting sets of some size.
enum EnumerationStep {
    Feasible(FeasibleEdits),
    /// No plan has that size.
    Refuted,
    /// A hitting set from which to derive a core.
    Open(Vec<EditId>),
    /// The step must be repeated.
    Undecided,
    /// The enumeration reached its limit before it found a hitting set.
    TooHard,
}

impl Planner<'_> {
    /// Restricts later calls of [`Self::improve_plan`] to the `allowed` edits.
    pub fn allow_edits(&mut self, allowed: &FixedBitSet) {
        let is_covered = |&edit: &EditId| {
            self.query.problem.original.is_none()
                && self.candidates.get_dominating_edits(edit).iter().any(|&dominating| allowed.contains(dominating))
        };
        self.useful = self.candidates.build_set(allowed.ones().filter(|edit| !is_covered(edit)));
    }

    /// Calls [`Self::allow_edits`], and finds any plan of the `allowed` edits. The result may be the `known` one.
    pub fn find_first_plan(
        &mut self,
        allowed: &FixedBitSet,
        known: Option<&FeasibleEdits>,
    ) -> Result<Feasibility<FeasibleEdits>> {
        self.allow_edits(allowed);
        if let Some(plan) = known.map(|known| self.find_smallest_plan(known.clone())).transpose()?.flatten() {
            return Ok(Feasibility::Feasible(plan));
        }
        Ok(match self.check_edits(&self.useful.clone(), Duration::MAX)? {
            Feasibility::Feasible(placement) => {
                let all = FeasibleEdits { edits: self.useful.ones().rev().collect(), placement, is_minimal: false };
                let smallest = known.is_none().then(|| self.find_smallest_plan(all.clone())).transpose()?.flatten();
                Feasibility::Feasible(smallest.map_or_else(|| self.prune_first_plan(all), Ok)?)
            }
            Feasibility::Infeasible if self.is_monotone() => Feasibility::Infeasible,
            Feasibility::Infeasible => {
                let changes = self.candidates.list_changes(allowed);
                match self.query.to_relaxation().check_any_owners(&changes, Duration::MAX)? {
                    Feasibility::Infeasible => Feasibility::Infeasible,
                    Feasibility::Feasible(placement) => self.find_plan_in_relaxation(placement)?,
                    Feasibility::Undecided => Feasibility::Undecided,
                }
            }
            Feasibility::Undecided => Feasibility::Undecided,
        })
    }

    /// Prunes `all` useful edits or, if they suffice, those of the hitting sets that were too hard to place.
    fn prune_first_plan(&mut self, mut all: FeasibleEdits) -> Result<FeasibleEdits> {
        let open_sets = self.set_states.iter().filter(|(_, state)| **state != SetState::Infeasible);
        let edits = open_sets.flat_map(|(set, _)| set).copied().filter(|&edit| self.useful.contains(edit));
        let applied = self.candidates.build_set(edits);
        if let Feasibility::Feasible(placement) = self.check_edits(&applied, self.timeout)? {
            (all.edits, all.placement) = (applied.ones().rev().collect(), placement);
        }
        self.prune_edits(&all.edits, all.placement, self.timeout)
    }

    /// Briefly looks for a plan with the fewest edits, which often costs less than pruning `plan`.
    fn find_smallest_plan(&mut self, mut plan: FeasibleEdits) -> Result<Option<FeasibleEdits>> {
        let stop = self.query.options.stop.clone();
        self.query.options.stop = stop.take_fraction(1, 2).part(BOTTOM_UP_TIMEOUT);
        let lower_bound = self.improve_plan(&mut plan, usize::MAX, false, &|_, _| {});
        self.query.options.stop = stop;
        Ok((lower_bound? == plan.edits.len()).then(|| FeasibleEdits { is_minimal: true, ..plan }))
    }

    /// Makes `best` smaller until it is proven minimum, the stop is due, or the lower bound exceeds `max_size`. Returns
    /// the lower bound on its size. With `swaps_edits`, it also looks for plans above the bound. `progress` gets the
    /// size and the bound.
    pub fn improve_plan(
        &mut self,
        best: &mut FeasibleEdits,
        max_size: usize,
        swaps_edits: bool,
        progress: &dyn Fn(usize, usize),
    ) -> Result<usize> {
        let (stop, seed, started) = (self.query.options.stop.clone(), self.query.options.seed, Instant::now());
        let mut lower_bound = usize::from(best.is_minimal && !best.edits.is_empty() && self.is_monotone());
        lower_bound = lower_bound.max(self.lower_bounds.get(&self.useful).copied().unwrap_or(0));
        // The local search replaces the enumeration once that is too hard.
        let (mut local_search, mut step_count) = (None::<LocalSearch>, 0);
        let (mut random, mut swap_time) = (Rng::with_seed(seed), Duration::ZERO);
        while lower_bound < best.edits.len() && lower_bound <= max_size && !stop.is_due() {
            progress(best.edits.len(), lower_bound);
            let edits = if let Some(search) = &mut local_search {
                search.add_proven_cores(&self.cores, &self.useful);
                let Some(edits) = search.find_hitting_set(lower_bound, &stop) else {
                    let (cores, Query { options, methods, .. }) = (self.list_useful_cores(), &self.query);
                    let (bound, edits) = find_min_hitting_set(&cores, &best.edits, lower_bound, options, methods);
                    // Only the unproven cores may have blocked the local search, so their queries need a longer
                    // timeout.
                    if bound == lower_bound && search.has_unproven_cores {
                        self.increase_timeout();
                    }
                    lower_bound = bound;
                    if edits.len() > bound {
                        break;
                    }
                    *search = LocalSearch::new(edits, seed);
                    continue;
                };
                edits
            } else {
                step_count += 1;
                match self.step_enumeration(lower_bound, step_count - 1, swaps_edits)? {
                    EnumerationStep::Open(edits) => edits,
                    step => {
                        match step {
                            EnumerationStep::Feasible(plan) => *best = plan,
                            EnumerationStep::Refuted => (lower_bound, step_count) = (lower_bound + 1, 0),
                            EnumerationStep::TooHard => local_search = Some(LocalSearch::new(Vec::new(), seed)),
                            _ => {}
                        }
                        continue;
                    }
                }
            };
            if !self.refute_quickly(&self.candidates.build_set(edits.iter().copied())) {
                match (self.evaluate_edits(&edits)?, &mut local_search) {
                    (Evaluation::Feasible(placement), _) => {
                        *best = FeasibleEdits { edits: edits.clone(), placement, is_minimal: false }
                    }
                    (Evaluation::Core, _) => {}
                    (Evaluation::Undecided(core), Some(search)) => {
                        search.add_unproven_core(EditCore::from_edits(core).restrict(&self.useful))
                    }
                    (Evaluation::Undecided(_), None) if step_count.is_multiple_of(PROBED_SET_COUNT) => {
                        self.increase_timeout()
                    }
                    (Evaluation::Undecided(_), None) => {}
                }
            }
            // A set that hits every core is nearly feasible, so adding it may make most of the best plan's edits
            // redundant.
            if swaps_edits && lower_bound + 1 < best.edits.len() && swap_time <= started.elapsed() / SWAP_TIME_DIVISOR {
                let swap_started = Instant::now();
                random.shuffle(&mut best.edits);
                let union = best.edits.iter().filter(|edit| !edits.contains(edit)).chain(&edits).copied().collect_vec();
                let other = self.prune_edits(&union, best.placement.clone(), self.timeout / SWAP_TIME_DIVISOR)?;
                if (other.edits.len(), !other.is_minimal) <= (best.edits.len(), !best.is_minimal) {
                    *best = other;
                }
                swap_time += swap_started.elapsed();
            }
        }
        best.is_minimal |= best.edits.len() == lower_bound;
        self.lower_bounds.insert(self.useful.clone(), lower_bound);
        Ok(lower_bound)
    }

    /// Enumerates the hitting sets of `size`, which must be the lower bound, and checks all or some of them.
    /// `step_index` counts the earlier calls for that size. With `swaps_edits`, it leaves half the time for those.
    fn step_enumeration(&mut self, size: usize, step_index: usize, swaps_edits: bool) -> Result<EnumerationStep> {
        let max_sets = if step_index == 0 { PROBED_SET_COUNT } else { MAX_SETS_TO_CHECK };
        let found = self.list_hitting_sets(size, max_sets);
        // A smaller set is known to be infeasible, but stands for all its supersets until a core excludes it.
        let (full_sets, smaller_sets): (Vec<_>, Vec<_>) = found.sets.into_iter().partition(|set| set.len() == size);
        let checks_all = found.is_complete && smaller_sets.is_empty();
        let unchecked = full_sets.iter().filter(|&set| self.set_states[set] == SetState::Unchecked);
        let probed = unchecked.take(PROBED_SET_COUNT).cloned().collect_vec();
        let open_sets = if smaller_sets.is_empty() { &full_sets } else { &smaller_sets };
        let options = self.query.options.take_time_fraction(1, 1 + u32::from(swaps_edits));
        Ok(match self.check_each_set(if checks_all { &full_sets } else { &probed }, checks_all, &options)? {
            Feasibility::Feasible(plan) => EnumerationStep::Feasible(plan),
            Feasibility::Infeasible if checks_all => EnumerationStep::Refuted,
            _ if open_sets.is_empty() => EnumerationStep::TooHard,
            _ if step_index == 0 => EnumerationStep::Undecided,
            _ => EnumerationStep::Open(open_sets[step_index % open_sets.len()].clone()),
        })
    }

    /// Replaces each edit with a narrower one that suffices, such as one dependency in place of a variable.
    pub fn narrow_edits(&mut self, plan: &mut FeasibleEdits, allowed: &FixedBitSet) -> Result<()> {
        for index in 0..plan.edits.len() {
            let (broader, mut applied) = (plan.edits[index], self.candidates.build_set(plan.edits.iter().copied()));
            applied.remove(broader);
            let candidates = self.candidates;
            for narrower in
                allowed.ones().filter(|&narrower| candidates.get_dominating_edits(narrower).contains(&broader))
            {
                if self.query.options.stop.is_due() || applied.put(narrower) {
                    continue;
                }
                let hits_all = is_hitting_set(&applied.ones().collect_vec(), &self.cores);
                if hits_all && let Feasibility::Feasible(placement) = self.check_edits(&applied, self.timeout)? {
                    (plan.edits[index], plan.placement) = (narrower, placement);
                    break;
                }
                applied.remove(narrower);
            }
        }
        Ok(())
    }
}
