//! Schedules many queries under one deadline, the easy ones first.
//!
//! Items are tested in batches. An undecided batch is split in half, and an undecided single item is retried in the next
//! round with a longer timeout.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;

use crate::analysis::tuning::{INITIAL_TIMEOUT, MAX_CONCURRENT_BLOCKS, TIMEOUT_GROWTH_FACTOR};
use crate::model::{Problem, Result, Stop};
use crate::solver::RunOptions;

struct PendingBatch<'a, T> {
    items: &'a [T],
    /// The index of its first item among all items.
    start: usize,
    round: u32,
    is_first_half: bool,
}

/// The pending batches, ordered by `round` and then by `start`.
struct RetryQueue<'a, T>(BTreeMap<(u32, usize), PendingBatch<'a, T>>);

fn get_timeout(round: u32) -> Duration {
    (0..round).fold(INITIAL_TIMEOUT, |timeout, _| timeout.saturating_mul(TIMEOUT_GROWTH_FACTOR))
}

impl<'a, T> RetryQueue<'a, T> {
    fn new(batches: impl IntoIterator<Item = &'a [T]>) -> Self {
        let (mut queue, mut start) = (Self(BTreeMap::new()), 0);
        for items in batches.into_iter().filter(|items| !items.is_empty()) {
            queue.push(PendingBatch { items, start, round: 0, is_first_half: false });
            start += items.len();
        }
        queue
    }

    fn push(&mut self, batch: PendingBatch<'a, T>) {
        self.0.insert((batch.round, batch.start), batch);
    }

    /// Removes the first batch, if `predicate` accepts its round.
    fn pop_if(&mut self, predicate: impl FnOnce(u32) -> bool) -> Option<PendingBatch<'a, T>> {
        self.0.first_entry().filter(|entry| predicate(entry.get().round)).map(|entry| entry.remove())
    }

    /// Queues the halves of an undecided `batch` in the same round, or its only item in the next round.
    fn retry(&mut self, batch: PendingBatch<'a, T>) {
        match batch.items.split_at(batch.items.len() / 2) {
            ([], _) => self.push(PendingBatch { round: batch.round + 1, ..batch }),
            (first, second) => {
                self.push(PendingBatch { items: first, is_first_half: true, ..batch });
                let start = batch.start + first.len();
                self.push(PendingBatch { items: second, start, is_first_half: false, ..batch });
            }
        }
    }
}

/// Calls `decide` with a batch and a timeout until it has returned `true` for every item. Returns the items that are
/// still undecided at `stop`, in their original order.
pub(crate) fn decide_all<T: Clone>(
    batches: &[Vec<T>],
    stop: &Stop,
    mut decide: impl FnMut(&[T], Duration) -> Result<bool>,
) -> Result<Vec<T>> {
    let (mut queue, mut round) = (RetryQueue::new(batches.iter().map(Vec::as_slice)), 0);
    // No new round starts once the timeout already covers the remaining time limit.
    while let Some(batch) =
        queue.pop_if(|next| (next == round || get_timeout(round) < stop.remaining()) && !stop.is_due())
    {
        round = batch.round;
        if !decide(batch.items, get_timeout(round))? {
            queue.retry(batch);
        }
    }
    Ok(queue.0.into_values().sorted_by_key(|batch| batch.start).flat_map(|batch| batch.items).cloned().collect())
}

/// Runs the first round only: offers `items` to `accept`, and then the halves of each batch that it rejects.
///
/// Acceptance must be cumulative: if a batch is rejected, its second half would be rejected after accepting the first.
/// That second half is therefore split without a call, unless it is a single item.
pub fn accept_in_halves<T>(items: &[T], stop: &Stop, accept: &mut impl FnMut(&[T]) -> Result<bool>) -> Result<()> {
    let (mut queue, mut is_known_rejected) = (RetryQueue::new([items]), false);
    while let Some(batch) = queue.pop_if(|round| round == 0 && !stop.is_due()) {
        let is_accepted = (!is_known_rejected || batch.items.len() == 1) && accept(batch.items)?;
        is_known_rejected = is_accepted && batch.is_first_half;
        if !is_accepted {
            queue.retry(batch);
        }
    }
    Ok(())
}

/// The items of a batch and their result, which is `None` if they are undecided.
type BatchResult<'a, T, Output> = (&'a [T], Option<Output>);

/// As [`decide_all`], on several threads, for independent queries about `problem`. `decide` gets options with its part of
/// the threads. `progress` gets the number of decided items, on the caller's thread. Returns all items in their order.
pub(crate) fn decide_in_parallel<'a, T: Sync, Output: Send>(
    batches: &'a [Vec<T>],
    problem: &Problem,
    options: &RunOptions,
    decide: impl Fn(&[T], Duration, &RunOptions) -> Result<Option<Output>> + Sync,
    progress: impl Fn(usize),
) -> Result<Vec<BatchResult<'a, T, Output>>> {
    let RunOptions { ref stop, seed, engine, .. } = *options;
    let thread_count = options.thread_count();
    let max_running = thread_count.min((MAX_CONCURRENT_BLOCKS / problem.program.blocks.len().max(1)).max(1));
    let (mut queue, mut results) = (RetryQueue::new(batches.iter().map(Vec::as_slice)), BTreeMap::new());
    let ((sender, receiver), mut running_count, mut decided_count) = (mpsc::channel(), 0, 0);
    std::thread::scope(|scope| {
        loop {
            progress(decided_count);
            while running_count < max_running
                && let Some(batch) = queue.pop_if(|_| !stop.is_due())
            {
                running_count += 1;
                let threads = NonZeroUsize::new(thread_count / (running_count + queue.0.len()).min(max_running));
                let (sender, decide, timeout) = (sender.clone(), &decide, get_timeout(batch.round));
                let is_last_attempt = batch.items.len() == 1 && timeout >= stop.remaining();
                scope.spawn(move || {
                    let options = RunOptions { stop: stop.clone(), threads, seed, engine };
                    let attempt = std::panic::AssertUnwindSafe(|| decide(batch.items, timeout, &options));
                    let output = std::panic::catch_unwind(attempt);
                    sender.send((batch, is_last_attempt, output)).ok()
                });
            }
            if running_count == 0 {
                results.extend(queue.0.into_values().map(|batch| (batch.start, (batch.items, None))));
                return Ok(results.into_values().collect());
            }
            let (batch, is_last_attempt, output) = receiver.recv().expect("each thread sends its result");
            running_count -= 1;
            let output = output.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            if output.is_some() || is_last_attempt {
                decided_count += if output.is_some() { batch.items.len() } else { 0 };
                results.insert(batch.start, (batch.items, output));
            } else {
                queue.retry(batch);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undecided_item_is_retried_after_all_others_with_a_longer_timeout() {
        let mut calls = Vec::new();
        let undecided = decide_all(&[vec![0, 1, 2], vec![3]], &Stop::never(), |batch, timeout| {
            calls.push((batch.to_vec(), timeout));
            Ok(!batch.contains(&1))
        });
        let first_round = [vec![0, 1, 2], vec![0], vec![1, 2], vec![1], vec![2], vec![3]];
        assert_eq!(calls[..6], first_round.map(|batch| (batch, INITIAL_TIMEOUT)));
        assert_eq!(calls[6], (vec![1], INITIAL_TIMEOUT * TIMEOUT_GROWTH_FACTOR));
        assert_eq!(undecided, Ok(vec![1]));
    }

    #[test]
    fn a_second_half_that_must_be_rejected_is_not_offered() {
        let mut calls = Vec::new();
        let mut accept = |batch: &[u8]| {
            calls.push(batch.to_vec());
            Ok(!batch.contains(&3))
        };
        accept_in_halves(&[0, 1, 2, 3], &Stop::never(), &mut accept).unwrap();
        assert_eq!(calls, [vec![0, 1, 2, 3], vec![0, 1], vec![2], vec![3]]);
    }
}
