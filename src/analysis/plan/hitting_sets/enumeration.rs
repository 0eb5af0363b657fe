//! Enumerates the hitting sets up to a given size by branch and bound, and adds cores as it goes.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::plan::{EditCore, EditId};
use crate::analysis::tuning::{CORE_GENERATION_STEPS, ENUMERATION_STEPS_PER_POLL};
use crate::model::Stop;

/// Returns new cores that the given hitting set misses, or none if it is accepted.
pub(crate) type CoreGenerator<'a> = &'a mut dyn FnMut(&[EditId]) -> Vec<EditCore>;

pub(crate) struct EnumerationLimits<'a> {
    pub max_sets: usize,
    pub max_steps: usize,
    pub stop: &'a Stop,
}

/// The accepted sets. If `is_complete`, every hitting set within the size contains one of them.
pub(crate) struct HittingSets {
    pub sets: Vec<Vec<EditId>>,
    pub is_complete: bool,
}

/// Lists sets of at most `max_size` edits that hit `cores`, and that `generate_cores` accepts.
pub(crate) fn enumerate_hitting_sets(
    cores: Vec<EditCore>,
    max_size: usize,
    limits: EnumerationLimits,
    generate_cores: CoreGenerator,
) -> HittingSets {
    let (rows, deficits, columns, is_excluded, marks, chosen, sets) = Default::default();
    let mut enumerator = Enumerator {
        limits,
        generate_cores,
        rows,
        deficits,
        columns,
        is_excluded,
        marks,
        chosen,
        sets,
        step_count: 0,
        next_poll: 0,
    };
    cores.into_iter().sorted_by_key(|core| core.get_terms().len()).for_each(|core| enumerator.add_core(core));
    let is_complete = enumerator.extend_set(max_size).is_some();
    HittingSets { sets: enumerator.sets, is_complete }
}

struct CoreRow {
    core: EditCore,
    /// The terms of `core`, the heaviest first.
    by_weight: Vec<(EditId, i32)>,
}

struct Enumerator<'a, 'b> {
    limits: EnumerationLimits<'a>,
    generate_cores: CoreGenerator<'b>,
    rows: Vec<CoreRow>,
    /// For each row, the weight that `chosen` lacks.
    deficits: Vec<i32>,
    /// For each edit, its rows with its weight in each.
    columns: Vec<Vec<(usize, i32)>>,
    /// For each edit, whether it is in `chosen`, or all sets that contain it and `chosen` are already listed.
    is_excluded: Vec<bool>,
    /// For each edit, the value of `step_count` when a disjoint row last had it.
    marks: Vec<usize>,
    chosen: Vec<EditId>,
    sets: Vec<Vec<EditId>>,
    step_count: usize,
    /// The value of `step_count` at which the stop is polled next.
    next_poll: usize,
}

impl Enumerator<'_, '_> {
    fn add_core(&mut self, core: EditCore) {
        let edit_count = core.get_terms().last().map_or(0, |term| term.0 + 1).max(self.columns.len());
        self.columns.resize(edit_count, Vec::new());
        self.is_excluded.resize(edit_count, false);
        self.marks.resize(edit_count, 0);
        core.get_terms().iter().for_each(|&(edit, weight)| self.columns[edit].push((self.rows.len(), weight)));
        self.deficits.push(core.compute_deficit(&self.chosen));
        let by_weight = core.get_terms().iter().copied().sorted_by_key(|term| -term.1).collect();
        self.rows.push(CoreRow { core, by_weight });
    }

    fn update_deficits(&mut self, edit: EditId, sign: i32) {
        self.step_count += self.columns[edit].len();
        self.columns[edit].iter().for_each(|&(row, weight)| self.deficits[row] += sign * weight);
    }

    /// Lists the ways to extend `chosen` by at most `remaining_count` edits. Returns `None` at a limit.
    fn extend_set(&mut self, remaining_count: usize) -> Option<()> {
        self.step_count += 1 + self.deficits.len();
        if self.step_count >= self.next_poll {
            self.next_poll = self.step_count + ENUMERATION_STEPS_PER_POLL;
            (self.step_count <= self.limits.max_steps && !self.limits.stop.is_due()).then_some(())?;
        }
        if self.deficits.iter().all(|&deficit| deficit <= 0) {
            self.step_count += CORE_GENERATION_STEPS;
            let cores = (self.generate_cores)(&self.chosen);
            if cores.is_empty() {
                self.sets.push(self.chosen.iter().copied().sorted_unstable().collect());
                return (self.sets.len() <= self.limits.max_sets).then_some(());
            }
            cores.into_iter().for_each(|core| self.add_core(core));
        }
        let missed = self.deficits.iter().positions(|&deficit| deficit > 0).collect_vec();
        let edits = match remaining_count {
            0 => Vec::new(),
            1 => self.list_last_edits(&missed),
            _ => self.list_branches(&missed, remaining_count),
        };
        for &edit in &edits {
            self.is_excluded[edit] = true;
            self.chosen.push(edit);
            self.update_deficits(edit, -1);
            self.extend_set(remaining_count - 1)?;
            self.update_deficits(edit, 1);
            self.chosen.pop();
        }
        edits.iter().for_each(|&edit| self.is_excluded[edit] = false);
        Some(())
    }

    /// Lists the terms of `row` whose edits can still be chosen, the heaviest first.
    fn list_open_terms(&self, row: usize) -> impl Iterator<Item = (EditId, i32)> + Clone {
        self.rows[row].by_weight.iter().copied().filter(|term| !self.is_excluded[term.0])
    }

    /// Lists the edits that each hit all the `missed` rows.
    fn list_last_edits(&mut self, missed: &[usize]) -> Vec<EditId> {
        self.step_count += missed.len() + self.rows[missed[0]].by_weight.len();
        let edits = self.list_open_terms(missed[0]).take_while(|term| term.1 >= self.deficits[missed[0]]);
        let hits_all =
            |&edit: &EditId| missed.iter().all(|&row| self.rows[row].core.get_weight(edit) >= self.deficits[row]);
        edits.map(|term| term.0).filter(hits_all).collect()
    }

    /// Returns the number of edits that can be the heaviest of `remaining_count` that hit `row`.
    fn count_branches(&self, row: usize, remaining_count: usize) -> usize {
        let weights = self.list_open_terms(row).map(|term| term.1);
        if self.rows[row].by_weight.last().is_none_or(|term| term.1 >= self.deficits[row]) {
            return weights.count();
        }
        let mut further_weights = weights.clone();
        let mut sum: i32 = further_weights.by_ref().take(remaining_count).sum();
        let is_branch = |weight: &i32| {
            let next_sum = sum - weight + further_weights.next().unwrap_or(0);
            std::mem::replace(&mut sum, next_sum) >= self.deficits[row]
        };
        weights.take_while(is_branch).count()
    }

    /// Lists the branches of the `missed` row that has the fewest, or none if disjoint rows need more than
    /// `remaining_count` edits.
    fn list_branches(&mut self, missed: &[usize], remaining_count: usize) -> Vec<EditId> {
        let mut rows = Vec::with_capacity(missed.len());
        for &row in missed {
            self.step_count += 2 * self.rows[row].by_weight.len();
            match self.count_branches(row, remaining_count) {
                0 => return Vec::new(),
                branch_count => rows.push((branch_count, row)),
            }
        }
        rows.sort_unstable();
        let (mut needed_count, mut disjoint_edits) = (0, Vec::new());
        for &(_, row) in &rows {
            if self.list_open_terms(row).all(|term| self.marks[term.0] != self.step_count) {
                let mut deficit = self.deficits[row];
                for (edit, weight) in self.list_open_terms(row) {
                    needed_count += usize::from(deficit > 0);
                    deficit -= weight;
                    disjoint_edits.push(edit);
                }
                if needed_count > remaining_count {
                    return Vec::new();
                }
                disjoint_edits.drain(..).for_each(|edit| self.marks[edit] = self.step_count);
            }
        }
        // The edits that hit most come first, so that the later branches exclude them.
        let (branch_count, row) = rows[0];
        let get_gain = |edit: EditId| -> i64 {
            self.columns[edit].iter().map(|&(row, weight)| i64::from(weight.min(self.deficits[row]).max(0))).sum()
        };
        let terms = self.list_open_terms(row).take(branch_count);
        terms.map(|term| term.0).sorted_by_cached_key(|&edit| Reverse(get_gain(edit))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::is_hitting_set;
    use super::super::tests::generate_cores;
    use super::*;

    #[test]
    fn enumeration_with_lazy_cores_matches_brute_force() {
        let mut set_count = 0;
        for seed in 0..300 {
            let cores = generate_cores(seed);
            let (known, lazy) = cores.split_at(seed as usize % cores.len());
            for max_size in 0..6 {
                let limits = EnumerationLimits { max_sets: usize::MAX, max_steps: usize::MAX, stop: &Stop::never() };
                let mut find_missed =
                    |set: &[EditId]| lazy.iter().filter(|it| it.compute_deficit(set) > 0).take(1).cloned().collect();
                let found = enumerate_hitting_sets(known.into(), max_size, limits, &mut find_missed);
                assert!(found.is_complete && found.sets.iter().all_unique(), "seed {seed}");
                assert!(
                    found.sets.iter().all(|set| set.len() <= max_size && is_hitting_set(set, &cores)),
                    "seed {seed}"
                );
                for expected in (0..9).combinations(max_size).filter(|set| is_hitting_set(set, &cores)) {
                    assert!(found.sets.iter().any(|set| set.iter().all(|it| expected.contains(it))), "seed {seed}");
                }
                set_count += found.sets.len();
            }
        }
        assert!(set_count > 1000, "{set_count}");
    }
}
