//! The capacity of one resource over ranges and sets of stages. All fold arithmetic is in this file.

use super::Stage;
use crate::model::Limits;

/// The limits of a resource, without those that can never bind.
///
/// Each relaxation below initialises every field explicitly, so that a new limit is not inherited by mistake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub per_stage: i32,
    /// 0 if nothing is folded.
    offset: Stage,
    per_fold: i32,
    max_even: Option<i32>,
}

/// Two stages whose total load is at most `limit`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldedPair {
    pub stages: [Stage; 2],
    pub limit: i32,
}

impl Capacity {
    /// `max_stages` is an upper bound on the number of stages that use the resource.
    pub(super) fn new(limits: Limits, fold_offset: u32, max_stages: usize) -> Self {
        let per_fold = limits.per_fold.filter(|&per_fold| per_fold < 2 * limits.per_stage);
        let offset = per_fold.map_or(0, |_| fold_offset as Stage);
        let max_even = limits.max_even_stages.filter(|&limit| (limit as usize) < max_stages).map(|limit| limit as i32);
        Self { per_stage: limits.per_stage as i32, offset, per_fold: per_fold.unwrap_or(0) as i32, max_even }
    }

    /// Rounds the limits down to multiples of `divisor`, which must divide every load.
    pub fn round_to_multiples(self, divisor: i32) -> Self {
        self.with_limits([self.per_stage, self.per_fold].map(|limit| limit - limit % divisor))
    }

    /// The capacity under a dual feasible function that maps a full stage to `per_stage`. Such a function is not valid
    /// for a pair of stages, so the fold is dropped.
    pub fn to_rounded(self, per_stage: i32) -> Self {
        Self { per_stage, offset: 0, per_fold: 0, max_even: self.max_even }
    }

    /// The capacity in weights, where `map` gives the maximum weight that fits in an amount of the resource.
    pub fn map_limits(self, map: impl Fn(i32) -> i32) -> Self {
        self.with_limits([self.per_stage, self.pair_limit()].map(map))
    }

    /// Replaces both limits, and drops the fold if it can no longer bind.
    fn with_limits(self, [per_stage, per_fold]: [i32; 2]) -> Self {
        let offset = if i64::from(per_fold) < 2 * i64::from(per_stage) { self.offset } else { 0 };
        Self { per_stage, offset, per_fold, max_even: self.max_even }
    }

    /// Replaces the even-stage limit, for a load that is restricted to the users of other resources.
    pub fn with_max_even(self, max_even: Option<i32>) -> Self {
        Self { per_stage: self.per_stage, offset: self.offset, per_fold: self.per_fold, max_even }
    }

    /// The limit of a folded pair, or 0 if there is none.
    pub fn pair_limit(&self) -> i32 {
        if self.offset > 0 { self.per_fold } else { 0 }
    }

    /// The capacity after parity padding, which inserts pairs of empty stages and so preserves parities but not folds.
    /// With `odd_only`, the padding moves this resource out of all even stages.
    pub fn to_padded(self, odd_only: bool) -> Self {
        let max_even = if odd_only { Some(0) } else { self.max_even };
        Self { per_stage: self.per_stage, offset: 0, per_fold: 0, max_even }
    }

    /// Whether the load of one stage can reduce the capacity of another.
    pub fn couples_stages(&self) -> bool {
        self.offset > 0 || self.max_even.is_some()
    }

    /// The maximum number of even stages with a nonzero load.
    pub fn max_even(&self) -> Option<i32> {
        self.max_even
    }

    /// The limit on the number of even stages, if `stage` counts towards it.
    pub fn even_limit(&self, stage: Stage) -> Option<i32> {
        self.max_even.filter(|_| stage % 2 == 0)
    }

    /// The first stage after all folded stages.
    pub fn fold_end(&self) -> Stage {
        2 * self.offset
    }

    /// The stage that `stage` is folded with.
    pub fn find_partner(&self, stage: Stage) -> Option<Stage> {
        (stage < self.fold_end()).then(|| if stage < self.offset { stage + self.offset } else { stage - self.offset })
    }

    /// The pair that `stage` belongs to.
    pub fn find_pair(&self, stage: Stage) -> Option<FoldedPair> {
        self.find_partner(stage)
            .map(|other| FoldedPair { stages: [stage.min(other), stage.max(other)], limit: self.per_fold })
    }

    /// The pairs whose first stage is less than `end`.
    pub fn iter_pairs(&self, end: Stage) -> impl Iterator<Item = FoldedPair> {
        (0..self.offset.min(end)).filter_map(|stage| self.find_pair(stage))
    }

    /// The capacity of `stage` under the fold limit alone, where `load_of` gives the load of its partner.
    #[inline]
    pub fn compute_fold_residual(&self, stage: Stage, load_of: impl Fn(Stage) -> i64) -> i64 {
        self.find_partner(stage).map_or(i64::MAX, |partner| i64::from(self.per_fold) - load_of(partner))
    }

    /// The capacity of `stage` when all other stages are empty.
    pub fn compute_stage_limit(&self, stage: Stage) -> i32 {
        match (self.even_limit(stage), self.find_partner(stage)) {
            (Some(0), _) => 0,
            (_, Some(_)) => self.per_stage.min(self.per_fold),
            _ => self.per_stage,
        }
    }

    /// An upper bound on the total load of stages `first..=last`.
    #[inline]
    pub fn compute_range_limit(&self, first: Stage, last: Stage) -> i64 {
        Self::sum_bins(self.list_bins(first, last))
    }

    /// Stages `first..=last` as `(size, count)` bins: unfolded stages, unpaired folded stages, and folded pairs. The
    /// even-stage limit is applied if that gives a smaller total.
    #[inline]
    pub fn list_bins(&self, first: Stage, last: Stage) -> [(i32, Stage); 3] {
        let count_all = |first: Stage, last: Stage| (last - first + 1).max(0);
        let count_odd = |first: Stage, last: Stage| ((last + 1).div_euclid(2) - first.div_euclid(2)).max(0);
        let bins = |count: &dyn Fn(Stage, Stage) -> Stage, pairs_count: bool, even_count: i32| {
            let folded = count(first, last.min(self.fold_end() - 1));
            let pairs = if pairs_count { count(first, self.compute_pair_end(last) - 1) } else { 0 };
            [
                (self.per_stage, count(first, last) - folded + even_count),
                (self.per_stage.min(self.per_fold), folded - 2 * pairs),
                (self.per_fold, pairs),
            ]
        };
        let all_bins = bins(&count_all, true, 0);
        // With an odd offset no two odd stages are folded together.
        let with_evens = self.max_even.map(|limit| bins(&count_odd, self.offset % 2 == 0, limit));
        with_evens.filter(|&bins| Self::sum_bins(bins) < Self::sum_bins(all_bins)).unwrap_or(all_bins)
    }

    #[inline]
    fn sum_bins(bins: [(i32, Stage); 3]) -> i64 {
        bins.iter().map(|&(amount, count)| i64::from(amount) * i64::from(count)).sum()
    }

    /// An upper bound on the total load of any `count` consecutive stages.
    pub fn compute_length_limit(&self, count: Stage) -> i64 {
        let usable = self.max_even.map_or(count, |limit| count.min((count + 1) / 2 + limit));
        i64::from(usable.max(0)) * i64::from(self.per_stage)
    }

    /// A rate such that `compute_range_limit` and `compute_length_limit` are at least `(n - 1) * rate` for `n` stages.
    pub fn compute_min_rate(&self) -> f64 {
        let usable_rate = f64::from(if self.offset > 0 { self.per_fold } else { 2 * self.per_stage }) / 2.0;
        if self.max_even.is_some() { usable_rate / 2.0 } else { usable_rate }
    }

    /// The total capacity of the stages in `0..end` that satisfy `in_set`, each limited by `stage_limit`. Calls
    /// `on_stage_used` for each stage that contributes its own limit instead of the limit of its pair.
    pub fn compute_set_limit(
        &self,
        end: Stage,
        in_set: impl Fn(Stage) -> bool,
        stage_limit: impl Fn(Stage) -> i64,
        mut on_stage_used: impl FnMut(Stage),
    ) -> i64 {
        let (mut total, per_fold) = (0, i64::from(self.per_fold));
        for stage in (0..end).filter(|&stage| in_set(stage)) {
            match self
                .find_partner(stage)
                .filter(|&partner| in_set(partner) && stage_limit(stage) + stage_limit(partner) >= per_fold)
            {
                Some(partner) => total += if stage < partner { per_fold } else { 0 },
                None => {
                    total += stage_limit(stage);
                    on_stage_used(stage);
                }
            }
        }
        total
    }

    /// The pairs whose first stage is less than the result end at or before `last`.
    fn compute_pair_end(&self, last: Stage) -> Stage {
        (last + 1 - self.offset).min(self.offset)
    }
}

/// Prefix sums that give the capacity of any range of stages in constant time.
pub(crate) struct CapacityPrefixSums {
    capacity: Capacity,
    /// Exclusive prefix sums of the stage limits.
    limits: Vec<i64>,
    /// Exclusive prefix sums of the capacity that each pair loses to its fold limit, indexed by its first stage.
    fold_losses: Vec<i64>,
}

impl CapacityPrefixSums {
    pub fn new(capacity: &Capacity, end: Stage, stage_limit: impl Fn(Stage) -> i64) -> Self {
        let loss = |FoldedPair { stages: [a, b], limit }| (stage_limit(a) + stage_limit(b) - i64::from(limit)).max(0);
        let fold_losses = compute_prefix_sums(capacity.iter_pairs(capacity.compute_pair_end(end - 1)).map(loss));
        Self { capacity: *capacity, fold_losses, limits: compute_prefix_sums((0..end).map(stage_limit)) }
    }

    #[inline]
    pub fn sum_range(&self, first: Stage, last: Stage) -> i64 {
        let pairs_end = self.capacity.compute_pair_end(last);
        let loss =
            if first < pairs_end { self.fold_losses[pairs_end as usize] - self.fold_losses[first as usize] } else { 0 };
        self.limits[last as usize + 1] - self.limits[first as usize] - loss
    }
}

fn compute_prefix_sums(terms: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut sums: Vec<i64> = [0].into_iter().chain(terms).collect();
    (1..sums.len()).for_each(|index| sums[index] += sums[index - 1]);
    sums
}
