//! Parity padding: tightens windows for a resource with an even-stage limit.
//!
//! Each range in `tighten_by_energy` may use all the even stages, which weakens the bound along a long program. Padding
//! accounts for them once. Inserting an empty stage before and after each used even stage makes it odd and preserves
//! all later parities, but not the folds. One more stage at the end can make the last stage even, so that distances
//! from it have the parity of the stages. A bound for the padded placement, minus the stages added, holds for the
//! original one.

use itertools::Itertools;
use oxc_index::index_vec;

use super::windows::{OnUpdate, WindowSweep};
use super::{ParityPadding, Side, WeightFunction};
use crate::solver::{
    Instance, MAX_FOLD_CASES, MIN_LENGTH_IN_FOLDS, MIN_USERS_PER_EVEN_STAGE, NEVER, ResourceId, SWEEP_LENGTH_IN_FOLDS,
    Stage, Stages, Windows,
};

/// A padding for each resource that has an even-stage limit and enough users to benefit.
pub(crate) fn list_paddings(instance: &Instance) -> impl Iterator<Item = ParityPadding> {
    instance.used_resources().filter_map(|(id, resource)| {
        let max_even = resource.capacity.max_even()?;
        let padding = ParityPadding { resource: id, max_even, folded_count: None };
        (resource.users.len() > MIN_USERS_PER_EVEN_STAGE * max_even as usize).then_some(padding)
    })
}

/// An instance that admits every placement of `instance` after `paddings` are applied. It has neither folds nor
/// deadlines. Each padding is paired with the result of `compute_padded_heads`.
pub(super) fn pad_instance(instance: &Instance, paddings: &[(ParityPadding, Stages)]) -> Instance {
    let mut padded = instance.clone();
    padded.windows.iter_mut().for_each(|window| window.deadline = NEVER);
    for (id, resource) in padded.resources.iter_mut_enumerated() {
        resource.capacity = resource.capacity.to_padded(paddings.iter().any(|(padding, _)| padding.resource == id));
    }
    for (_, heads) in paddings {
        padded.windows.iter_mut().zip(heads).for_each(|(window, &head)| window.head = window.head.max(head));
    }
    padded
}

/// Returns the windows that `padding` implies, and the lower bound that the padded windows prove.
pub(super) fn tighten_by_parity(sweep: WindowSweep, padding: ParityPadding, on_update: OnUpdate) -> (Windows, Stage) {
    let (instance, mut heads) = (sweep.instance, compute_padded_heads(sweep, padding, FoldCases::NearFolds, on_update));
    let mut tails: Stages = instance.windows.iter().map(|window| window.tail).collect();
    let odd_only = |function: &WeightFunction| WeightFunction {
        capacity: function.capacity.to_padded(is_limited(function, padding.resource)),
        ..function.clone()
    };
    let functions = &sweep.functions.iter().map(odd_only).collect_vec();
    let sweep = WindowSweep { functions, padding: Some(padding), ..sweep };
    sweep.raise_distances(&mut heads, Side::Start, WeightFunction::compute_range_limit, on_update);
    sweep.raise_distances(&mut tails, Side::End, WeightFunction::compute_range_limit, on_update);
    let (mut windows, added) = (instance.windows.clone(), padding.added_stages());
    for (window, &head, &tail) in itertools::izip!(&mut windows, &heads, &tails) {
        (window.head, window.tail) = (window.head.max(head - added), window.tail.max(tail - added - 1));
    }
    (windows, heads.iter().zip(&tails).map(|(head, tail)| head + tail - added).fold(0, Stage::max))
}

fn is_limited(function: &WeightFunction, resource: ResourceId) -> bool {
    function.required_resources().iter().eq([resource])
}

/// How far the case analysis of `compute_padded_heads` reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FoldCases {
    NearFolds,
    /// Slower, but keeps the cost of the folds if a resource is scarce from stage 0 until long after them.
    Everywhere,
}

/// Heads in the padded placement, which account for the folds in a long program. Padding only the even stages after the
/// folds preserves the folds. A node after the folds then moves by 2 for each used even stage within them.
pub(super) fn compute_padded_heads(
    sweep: WindowSweep,
    padding: ParityPadding,
    cases: FoldCases,
    on_update: OnUpdate,
) -> Stages {
    let instance = sweep.instance;
    let (fold_end, mut min_head) = (instance.compute_fold_end(), index_vec![NEVER; instance.len()]);
    let known: Stages = instance.windows.iter().map(|window| window.head).collect();
    let is_short = instance.compute_window_bound() < MIN_LENGTH_IN_FOLDS * fold_end;
    if fold_end == 0 || is_short || padding.max_even >= MAX_FOLD_CASES {
        return known;
    }
    let max_distance = if cases == FoldCases::Everywhere { NEVER } else { SWEEP_LENGTH_IN_FOLDS * fold_end };
    for folded_count in 0..=padding.max_even {
        let capacity = |function: &WeightFunction, first, last| {
            let max_even = Some(if first < fold_end { folded_count } else { 0 });
            match is_limited(function, padding.resource) {
                true => function.capacity.with_max_even(max_even).compute_range_limit(first, last),
                false => function.compute_range_limit(first, last),
            }
        };
        let (mut heads, padding) = (known.clone(), Some(ParityPadding { folded_count: Some(folded_count), ..padding }));
        let sweep = WindowSweep { max_distance, padding, ..sweep };
        sweep.raise_distances(&mut heads, Side::Start, capacity, on_update);
        let shift = ParityPadding::STAGES_PER_EVEN * folded_count;
        for (min_head, head) in min_head.iter_mut().zip(heads) {
            *min_head = (*min_head).min(if head >= fold_end { head + shift } else { head });
        }
    }
    min_head
}
