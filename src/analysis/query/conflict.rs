//! Deletion-based minimization of a conflict: finds the few changes that make an infeasible query feasible.
//!
//! Near the end, a refutation is far slower than finding a placement, and each refutation implies all earlier ones. A
//! query that far outlasts the feasible ones is therefore speculatively treated as infeasible, and only the last such
//! query is proven. The result is the same as if each had been proven.

use std::time::{Duration, Instant};

use super::scheduler::decide_all;
use super::{Feasibility, Query};
use crate::analysis::Change;
use crate::analysis::tuning::{MIN_FEASIBLE_SAMPLES, SLOW_REFUTATION_FACTOR, SPECULATION_TIMEOUT_FACTOR};
use crate::model::{Result, Stop};

impl Query<'_> {
    /// Adds to `applied_relaxations` as many of `changes` as leave the query infeasible, which it must be. Returns the
    /// other changes, and whether each of those is proven to make it feasible.
    pub fn minimize_conflict(&mut self, changes: Vec<Change>) -> Result<(Vec<Change>, bool)> {
        let select_changes =
            |indices: &[usize]| indices.iter().map(|&index| changes[index].clone()).collect::<Vec<_>>();
        let Partition { redundant, needed, undecided, .. } =
            Partition::compute(changes.len(), &self.options.stop, &|applied, timeout| {
                let started = Instant::now();
                let fits = match self.check_feasibility(&select_changes(applied), timeout)? {
                    Feasibility::Undecided => None,
                    answer => Some(matches!(answer, Feasibility::Feasible(_))),
                };
                Ok((fits, started.elapsed()))
            })?;
        self.applied_relaxations.extend(select_changes(&redundant));
        Ok((select_changes(&[&needed[..], &undecided].concat()), undecided.is_empty()))
    }
}

/// Takes indices of changes and a timeout. Returns whether the problem then fits (`None` on timeout), and the time
/// taken.
type FeasibilityTest<'a> = &'a dyn Fn(&[usize], Duration) -> Result<(Option<bool>, Duration)>;

/// Indices of changes: `redundant` ones together leave the query infeasible, and each `needed` one makes it feasible.
#[derive(Default)]
struct Partition {
    redundant: Vec<usize>,
    needed: Vec<usize>,
    undecided: Vec<usize>,
    /// The lengths of `redundant` and `needed` before the first speculation that no later refutation has confirmed.
    checkpoint: Option<[usize; 2]>,
}

impl Partition {
    fn compute(count: usize, stop: &Stop, test: FeasibilityTest) -> Result<Self> {
        let mut partition = Self::default();
        partition.classify_remaining(count, stop, test, true)?;
        if let Some([redundant, needed]) = partition.checkpoint.take()
            && test(&partition.redundant, stop.take_fraction(1, 2).remaining())?.0 != Some(false)
        {
            partition.redundant.truncate(redundant);
            partition.needed.truncate(needed);
            partition.classify_remaining(count, stop, test, false)?;
        }
        Ok(partition)
    }

    fn classify_remaining(
        &mut self,
        count: usize,
        stop: &Stop,
        test: FeasibilityTest,
        may_speculate: bool,
    ) -> Result<()> {
        let mut is_unclassified = vec![true; count];
        self.redundant.iter().chain(&self.needed).for_each(|&index| is_unclassified[index] = false);
        // Sets of indices that are known to make the query feasible, together with `redundant`.
        let mut feasible_sets: Vec<Vec<usize>> = Vec::new();
        let (mut total_feasible_time, mut is_speculating) = (Duration::ZERO, false);
        let unclassified = (0..count).filter(|&index| is_unclassified[index]).collect();
        self.undecided = decide_all(&[unclassified], stop, |batch, timeout| {
            let is_in_batch = |index: &usize| batch.binary_search(index).is_ok();
            if !feasible_sets.iter().any(|indices| indices.iter().all(is_in_batch)) {
                let mean_feasible_time = total_feasible_time / feasible_sets.len().max(1) as u32;
                let timeout = if is_speculating { mean_feasible_time * SPECULATION_TIMEOUT_FACTOR } else { timeout };
                match test(&[&self.redundant, batch].concat(), timeout)? {
                    (Some(true), time) => {
                        total_feasible_time += time;
                        feasible_sets.push(batch.to_vec());
                    }
                    (None, _) if !is_speculating => return Ok(false),
                    (fits, time) => {
                        let before = self.checkpoint.unwrap_or([self.redundant.len(), self.needed.len()]);
                        self.checkpoint = fits.is_none().then_some(before);
                        is_speculating |= may_speculate
                            && feasible_sets.len() >= MIN_FEASIBLE_SAMPLES
                            && time > mean_feasible_time * SLOW_REFUTATION_FACTOR;
                        self.redundant.extend(batch);
                        feasible_sets.iter_mut().for_each(|indices| indices.retain(|index| !is_in_batch(index)));
                        return Ok(true);
                    }
                }
            }
            self.needed.extend(batch.first().filter(|_| batch.len() == 1));
            Ok(batch.len() == 1)
        })?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn speculation_gives_the_result_of_sequential_deletion() {
        let (right_guesses, wrong_guesses) = (Cell::new(0), Cell::new(0));
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            // The query is feasible once the applied changes hit each of these sets.
            let cores = [(); 3].map(|()| (0..100).filter(|_| random.u8(..4) == 0).collect::<Vec<usize>>());
            let fits = |applied: &[usize]| cores.iter().all(|core| core.iter().any(|index| applied.contains(index)));
            let slow_feasible_index = random.usize(50..100);
            let partition = Partition::compute(100, &Stop::never(), &|applied, timeout| {
                let is_slow = !fits(applied) || applied.last() == Some(&slow_feasible_index);
                let time = Duration::from_millis(if is_slow { 100 } else { 1 });
                let guesses = if fits(applied) { &wrong_guesses } else { &right_guesses };
                guesses.set(guesses.get() + u32::from(time > timeout));
                Ok(((time <= timeout).then(|| fits(applied)), time))
            });
            let mut redundant = Vec::new();
            (0..100).for_each(|index| redundant.extend((!fits(&[&redundant[..], &[index]].concat())).then_some(index)));
            let partition = partition.unwrap();
            let total_count = partition.needed.len() + redundant.len();
            assert_eq!((total_count, partition.redundant), (100, redundant), "seed {seed}");
        }
        assert!(right_guesses.get() > 0 && wrong_guesses.get() > 0);
    }
}
