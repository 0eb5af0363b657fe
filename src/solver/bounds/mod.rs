//! Lower bounds without search: window tightening and counting. docs/method.md proves each of them.

mod column_generation;
mod counting;
mod incremental_lp;
mod knapsack;
mod lags;
mod lp_function;
mod parity;
mod pool;
mod weight_function;
mod windows;

pub(crate) use counting::{CountingBound, find_best_counting_bound};
pub(crate) use incremental_lp::IncrementalPackingLp;
pub(crate) use lags::strengthen_instance;
pub(crate) use parity::{FoldCases, list_paddings};
pub(crate) use pool::{Subproblem, WeightFunctionPool, build_lp_functions};
pub(crate) use weight_function::{WeightFunction, WeightSpan, build_weight_functions};
use windows::{OnUpdate, WindowSweep};
pub(crate) use windows::{ParityPadding, Side, WindowUpdate};

use itertools::Itertools;

use super::{Instance, Stage, Stages};
use crate::model::Stop;

/// Tightens the limits and windows of `instance`, and returns the lower bound from the windows and from counting.
pub(crate) fn tighten(instance: &mut Instance, stop: &Stop) -> Stage {
    let (functions, bound) = tighten_windows(instance, stop, &mut |_| {});
    find_best_counting_bound(instance, &functions, bound, stop).map_or(bound, |count| count.stages)
}

/// Pads each limited resource, and all of them together, and picks the padded instance with the best bound. Returns it,
/// its lower bound, and the maximum number of stages added. `instance` must have no disjunctions.
pub(crate) fn find_best_padded_instance(
    instance: &Instance,
    cases: FoldCases,
    stop: &Stop,
) -> (Instance, Stage, Stage) {
    let functions = build_weight_functions(instance);
    let sweep = WindowSweep::new(instance, &functions, stop);
    let with_heads = |padding| (padding, parity::compute_padded_heads(sweep, padding, cases, &mut |_| {}));
    let paddings = list_paddings(instance).map(with_heads).collect_vec();
    let tightened = |paddings: &[_]| {
        let mut padded = parity::pad_instance(instance, paddings);
        let bound = tighten(&mut padded, stop);
        (padded, bound, paddings.iter().map(|(padding, _)| padding.added_stages()).sum())
    };
    let all = paddings.chunks(1).chain([&paddings[..]]).dedup_by(|a, b| std::ptr::eq(*a, *b)).map(tightened);
    all.max_by_key(|&(_, bound, added)| bound - added).expect("the last is always there")
}

/// `tighten` without the final counting bound. Calls `on_update` with the reason for each window change. Returns the
/// weight functions and the lower bound.
pub(crate) fn tighten_windows(
    instance: &mut Instance,
    stop: &Stop,
    on_update: OnUpdate,
) -> (Vec<WeightFunction>, Stage) {
    for id in instance.all_resources().iter() {
        let divisor = instance.compute_load_gcd(id) as i32;
        instance.resources[id].capacity = instance.resources[id].capacity.round_to_multiples(divisor);
    }
    let functions = build_weight_functions(instance);
    instance.windows = windows::tighten_by_energy(WindowSweep::new(instance, &functions, stop), on_update);
    let mut bound = 0;
    for padding in list_paddings(instance).collect_vec() {
        let (windows, padded_bound) =
            parity::tighten_by_parity(WindowSweep::new(instance, &functions, stop), padding, on_update);
        (instance.windows, bound) = (windows, bound.max(padded_bound));
    }
    (functions, bound.max(instance.compute_window_bound()))
}

/// Repeats the energetic reasoning for the heads, after one of them was raised.
pub(crate) fn raise_heads(instance: &mut Instance, functions: &[WeightFunction], stop: &Stop) {
    let mut heads: Stages = instance.windows.iter().map(|window| window.head).collect();
    let sweep = WindowSweep::new(instance, functions, stop);
    sweep.raise_distances(&mut heads, Side::Start, WeightFunction::compute_range_limit, &mut |_| {});
    instance.windows.iter_mut().zip(heads).for_each(|(window, head)| window.head = head);
}
