//! The minimum load of a level under each weight function, such that the items due by each later level still fit.

use super::{BeamContext, CouplingEffects, ItemIndex};
use crate::solver::{LOOKAHEAD_LEVELS, MAX_EFFECT_LEVELS, Stage};

/// The capacity of the later levels up to `until`, and the weight that is due by `until`.
#[derive(Clone, Copy)]
struct MinimumLoad {
    function: usize,
    until: Stage,
    due: i64,
    /// Two capacity bounds: over all levels, and over the unlimited levels plus the remaining even stages.
    all: i64,
    odd: Option<i64>,
}

pub(super) struct MinimumLoads {
    /// The weight of the unplaced items, indexed by weight function, then by last level.
    due: Vec<i64>,
    /// The total unplaced weight under each function.
    totals: Vec<i64>,
    /// The constraints that an empty load may violate.
    binding: Vec<MinimumLoad>,
    /// The last constraint of each function of a coupled resource.
    coupled: Vec<MinimumLoad>,
    /// The number of levels by which the search tries to undercut the horizon. All items are due that much earlier.
    pub margin: Stage,
}

impl MinimumLoads {
    pub fn new(context: &BeamContext, margin: Stage) -> Self {
        let count = context.functions.len();
        let (due, totals) = (vec![0; count * context.horizon as usize], vec![0; count]);
        let mut minimums = Self { due, totals, binding: Vec::new(), coupled: Vec::new(), margin };
        (0..context.items.len()).for_each(|index| minimums.update_due(context, index, 1));
        minimums
    }

    /// Adds the item to the unplaced weight if `sign` is 1, and removes it if `sign` is -1.
    #[inline]
    pub fn update_due(&mut self, context: &BeamContext, index: ItemIndex, sign: i64) {
        let (last, horizon) = (context.items[index].last as usize, context.horizon as usize);
        for (function, &weight) in context.get_weights(index).iter().enumerate() {
            self.due[function * horizon + last] += sign * i64::from(weight);
            self.totals[function] += sign * i64::from(weight);
        }
    }

    /// Computes the minimum loads of `level`. Returns the number of steps taken, or `None` if no load can satisfy them.
    pub fn compute_minimums(&mut self, context: &BeamContext, level: Stage, carried: &[i32]) -> Option<usize> {
        self.binding.clear();
        self.coupled.clear();
        let (mut steps, horizon) = (0, context.horizon as usize);
        for (index, function) in context.functions.iter().enumerate() {
            let dues = &self.due[index * horizon..][(level + self.margin) as usize..horizon];
            let first = MinimumLoad { function: index, until: level, due: dues[0], all: 0, odd: None };
            if context.find_coupling(function.resource).is_none() && function.restriction.is_empty() {
                let full = function.capacity.per_stage.into();
                let last = first.scan_uncoupled(&dues[1..], full, self.totals[index], &mut self.binding)?;
                steps += (last.until - level) as usize;
            } else {
                let dues = &dues[1..dues.len().min(LOOKAHEAD_LEVELS)];
                let last = first.scan_coupled(dues, context, carried, &mut self.binding)?;
                steps += 8 * (last.until - level) as usize;
                self.coupled.push(last);
            }
        }
        Some(steps)
    }

    #[inline]
    pub fn are_met(&mut self, context: &BeamContext, taken: &[ItemIndex], effects: &CouplingEffects) -> bool {
        let missed = self.binding.iter().position(|minimum| {
            let due_here =
                taken.iter().copied().filter(|&index| context.items[index].last <= minimum.until + self.margin);
            let weight: i64 = due_here.map(|index| i64::from(context.get_weights(index)[minimum.function])).sum();
            minimum.due - weight > minimum.compute_capacity(context, effects)
        });
        // The next load is likely to violate the same constraint.
        missed.inspect(|&missed| self.binding.swap(0, missed)).is_none()
    }

    /// The value of the remaining capacity of the coupled resources.
    #[inline]
    pub fn evaluate_capacity(&self, context: &BeamContext, effects: &CouplingEffects) -> f32 {
        let get_value =
            |it: &MinimumLoad| context.coefficients[it.function] * it.compute_capacity(context, effects) as f32;
        self.coupled.iter().map(get_value).sum()
    }
}

impl MinimumLoad {
    /// Scans the later levels with their `dues`, and adds each constraint with a new minimum slack to `binding`.
    /// Returns the last constraint, or `None` if a deficit exceeds the capacity of one level.
    #[inline]
    fn scan_uncoupled(mut self, dues: &[i64], full: i64, total: i64, binding: &mut Vec<Self>) -> Option<Self> {
        let mut min_slack = -self.due;
        for &due in dues {
            (self.until, self.due, self.all) = (self.until + 1, self.due + due, self.all + full);
            if self.all - self.due < min_slack {
                min_slack = self.all - self.due;
                binding.push(self);
            }
            if self.all >= total {
                break;
            }
        }
        (min_slack >= -full).then_some(self)
    }

    /// Like `scan_uncoupled`, where `carried` and the current load reduce the capacity.
    fn scan_coupled(
        mut self,
        dues: &[i64],
        context: &BeamContext,
        carried: &[i32],
        binding: &mut Vec<Self>,
    ) -> Option<Self> {
        let (level, function) = (self.until, &context.functions[self.function]);
        let (capacity, full) = (function.capacity, i64::from(function.capacity.per_stage));
        let couplings = function.required_resources().iter().filter_map(|id| context.find_coupling(id));
        let used: i32 = couplings.map(|coupling| carried[coupling.even_slot]).sum();
        self.odd = capacity.max_even().map(|max_even| i64::from(max_even - used) * full);
        let is_unlimited = |level: Stage| capacity.even_limit(context.to_stage(level)).is_none();
        let folds = context.find_coupling(function.resource);
        let partner = |level: Stage| Some(context.find_fold(folds?, level)?.0);
        let residual_of = |level| {
            folds
                .map_or(full, |folds| function.compute_max_weight(context.compute_fold_residual(folds, level, carried)))
        };

        let (partner_level, mut min_slacks) = (partner(level), [MAX_EFFECT_LEVELS * full; 2]);
        for &due in dues {
            (self.until, self.due) = (self.until + 1, self.due + due);
            let residual = residual_of(self.until);
            let earlier = partner(self.until).filter(|&partner| level < partner && partner < self.until);
            let with_earlier = earlier.map_or(residual, |it| {
                residual.min(capacity.compute_fold_residual(context.to_stage(self.until), |_| residual_of(it)))
            });
            self.all += with_earlier;
            if let Some(odd) = self.odd.as_mut().filter(|_| is_unlimited(self.until)) {
                *odd += if earlier.is_some_and(is_unlimited) { with_earlier } else { residual };
            }
            if partner_level == Some(self.until) {
                min_slacks = [MAX_EFFECT_LEVELS * full; 2];
            }
            let slacks = [self.all, self.odd.unwrap_or(i64::MAX)].map(|residual| residual - self.due);
            if slacks[0] < min_slacks[0] || slacks[1] < min_slacks[1] {
                min_slacks = [0, 1].map(|side| min_slacks[side].min(slacks[side]));
                binding.push(self);
            }
            if slacks[0].min(slacks[1]) < -full {
                return None;
            }
        }
        Some(self)
    }

    /// The capacity that remains after `effects`.
    #[inline]
    fn compute_capacity(&self, context: &BeamContext, effects: &CouplingEffects) -> i64 {
        let function = &context.functions[self.function];
        let (mut all, mut odd) = (self.all, self.odd.unwrap_or(i64::MAX));
        if let Some((level, before, after)) = effects.folds[function.resource].filter(|fold| fold.0 <= self.until) {
            let lost = function.compute_max_weight(before) - function.compute_max_weight(after);
            all -= lost;
            odd -= if function.capacity.even_limit(context.to_stage(level)).is_none() { lost } else { 0 };
        }
        let opened_count = effects.opened.intersection(function.required_resources()).len() as i64;
        all.min(odd - opened_count * i64::from(function.capacity.per_stage))
    }
}
