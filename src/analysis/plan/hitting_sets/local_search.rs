//! Finds hitting sets of a given size heuristically.

use std::collections::HashMap;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::analysis::plan::{EditCore, EditId};
use crate::analysis::tuning::MAX_LOCAL_SEARCH_SWAPS;
use crate::model::Stop;

/// A local search that swaps one edit at a time, and increases the penalties of the cores that it misses.
pub(crate) struct LocalSearch {
    cores: Vec<PenalizedCore>,
    /// For each edit, the indices of its cores with its weight in each.
    cores_by_edit: HashMap<EditId, Vec<(usize, i32)>>,
    /// In insertion order.
    chosen: Vec<EditId>,
    random: Rng,
    /// The number of proven cores added so far.
    proven_count: usize,
    pub has_unproven_cores: bool,
}

struct PenalizedCore {
    core: EditCore,
    /// The weight that the chosen edits lack.
    deficit: i32,
    penalty: u64,
}

impl LocalSearch {
    pub fn new(chosen: Vec<EditId>, seed: u64) -> Self {
        let (random, cores_by_edit) = (Rng::with_seed(seed), HashMap::new());
        Self { chosen, random, cores: Vec::new(), cores_by_edit, proven_count: 0, has_unproven_cores: false }
    }

    /// Adds the new elements of `cores`, restricted to the `useful` edits.
    pub fn add_proven_cores(&mut self, cores: &[EditCore], useful: &FixedBitSet) {
        for core in &cores[std::mem::replace(&mut self.proven_count, cores.len())..] {
            self.add_core(core.restrict(useful));
        }
    }

    /// Adds `core`, although it is not proven.
    pub fn add_unproven_core(&mut self, core: EditCore) {
        self.has_unproven_cores = true;
        self.add_core(core);
    }

    fn add_core(&mut self, core: EditCore) {
        for &(edit, weight) in core.get_terms() {
            self.cores_by_edit.entry(edit).or_default().push((self.cores.len(), weight));
        }
        self.cores.push(PenalizedCore { deficit: core.compute_deficit(&self.chosen), core, penalty: 1 });
    }

    /// Sums over the cores of `edit` their penalty times `get_amount` of their deficit and of the edit's weight.
    fn sum_penalties(&self, edit: EditId, get_amount: impl Fn(i32, i32) -> i32) -> u64 {
        let cores =
            self.cores_by_edit.get(&edit).into_iter().flatten().map(|&(core, weight)| (&self.cores[core], weight));
        cores.map(|(core, weight)| core.penalty * get_amount(core.deficit, weight).clamp(0, weight) as u64).sum()
    }

    /// Returns the penalties that removing `edit` would add, if it were chosen.
    fn compute_loss(&self, edit: EditId) -> u64 {
        self.sum_penalties(edit, |deficit, weight| deficit + weight)
    }

    fn update_deficits(&mut self, edit: EditId, sign: i32) {
        for &(core, weight) in self.cores_by_edit.get(&edit).into_iter().flatten() {
            self.cores[core].deficit += sign * weight;
        }
    }

    /// Returns a hitting set of at most `size` edits, if it finds one.
    pub fn find_hitting_set(&mut self, size: usize, stop: &Stop) -> Option<Vec<EditId>> {
        let mut dropped = None;
        for _ in (0..MAX_LOCAL_SEARCH_SWAPS).take_while(|_| !stop.is_due()) {
            while self.chosen.len() > size {
                let older = &self.chosen[..(self.chosen.len() - 1).max(1)];
                let (index, _) = older.iter().enumerate().min_by_key(|&(_, &edit)| self.compute_loss(edit))?;
                let edit = self.chosen.remove(index);
                self.update_deficits(edit, 1);
                dropped = Some(edit);
            }
            let missed = self.cores.iter().positions(|core| core.deficit > 0).collect_vec();
            missed.iter().for_each(|&core| self.cores[core].penalty += 1);
            let Some(core) = self.random.choice(missed) else { return Some(self.chosen.clone()) };
            // Random tie-breaking favours an edit that makes other edits redundant.
            let mut random = self.random.fork();
            let get_gain = |&edit: &EditId| {
                let gain = self.sum_penalties(edit, |deficit, _| deficit);
                (Some(edit) != dropped, gain, random.u64(..=self.compute_loss(edit) - gain))
            };
            let edits = self.cores[core].core.get_terms().iter().map(|term| term.0);
            let edit = edits.filter(|edit| !self.chosen.contains(edit)).max_by_key(get_gain)?;
            self.chosen.push(edit);
            self.update_deficits(edit, -1);
        }
        None
    }
}
