//! Latency as a stage count. If a stage could start in every time slot, a delay would be a lag of several slots, so the
//! stage solver bounds the latency. Its placement is optimal if it uses no more slots than the chip has stages.

use super::{ObjectiveSearch, SlotCompactor};
use crate::model::{MAX_SUM_OF_LAGS, Result};
use crate::solver::formulation::StartTimes;
use crate::solver::solve;
use crate::solver::tuning::{MAX_COMPACTION_SWEEPS, RELAXATION_TIME_DIVISOR};

pub(super) fn improve_latency(search: &mut ObjectiveSearch, times: &StartTimes) -> Result<()> {
    let slot_cycles = times.costs.none;
    if search.is_finished() || search.get_value() / u64::from(slot_cycles) > MAX_SUM_OF_LAGS.into() {
        return Ok(());
    }
    // A slot is not before the stage of the same number, but the other rules that name stages do not hold for slots.
    let mut relaxed = search.problem.clone();
    (relaxed.chip.stages, relaxed.chip.fold) = (None, None);
    relaxed.chip.resources.values_mut().for_each(|limits| (limits.per_fold, limits.max_even_stages) = (None, None));
    relaxed.program.blocks.iter_mut().for_each(|block| block.latest = None);
    let count_slots = |delay| times.costs.get_cycles(delay) / slot_cycles;
    let lags = times.graph.arcs.iter().map(|arc| (arc.blocks[0], arc.blocks[1], count_slots(arc.delay)));
    relaxed.program.lags.extend(lags);
    relaxed.program.lags.sort_unstable();

    let outcome = solve(&relaxed, &search.options.take_time_fraction(1, RELAXATION_TIME_DIVISOR).to_solve_options())?;
    let last_slot = outcome.lower_bound.unwrap_or(0).saturating_sub(1);
    search.raise_bound(i64::from(last_slot) * i64::from(slot_cycles), outcome.proved_by);
    let Some(slots) = outcome.placement else { return Ok(()) };
    let edges = times.graph.list_weighted_edges(search.instance, 1, |delay| count_slots(delay).into());
    let mut compactor = SlotCompactor::new(search.problem, search.order, search.instance, &slots, &edges);
    search.offer_placement(compactor.build_placement())?;
    for is_to_end in [true, false].into_iter().cycle().take(MAX_COMPACTION_SWEEPS) {
        if compactor.sweep(is_to_end) <= search.max_stages as usize {
            return search.offer_placement(compactor.build_placement());
        }
    }
    Ok(())
}
