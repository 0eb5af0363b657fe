//! Proves infeasibility without looking for a placement, which costs a fraction of a full solve.

use std::sync::Arc;

use crate::model::{Problem, Result, Stop};
use crate::solver::{
    Instance, LcgResult, LcgSolver, Method, NEVER, REFUTATION_WORK_PER_POLL, Stage, Work, build_weight_functions,
    tighten,
};

/// Returns the method that proves that `problem` does not fit in `max_stages`: an obstacle, a chain, a count, or a search
/// within `work_limit`. `None` proves nothing.
pub(crate) fn refute(problem: &Problem, max_stages: u32, work_limit: Work, stop: &Stop) -> Result<Option<Method>> {
    if max_stages >= NEVER as u32 {
        return Ok(None);
    }
    let horizon = max_stages as Stage;
    let Ok(mut instance) = Instance::new(problem, &problem.compute_order()?) else { return Ok(Some(Method::Obstacle)) };
    if instance.compute_window_bound() > horizon {
        return Ok(Some(Method::Chains));
    }
    if tighten(&mut instance, stop) > horizon {
        return Ok(Some(Method::Counting));
    }
    if work_limit == 0 || !LcgSolver::fits_memory(&instance, horizon) {
        return Ok(None);
    }
    let users = Arc::new(instance.with_resources(instance.all_resources()));
    let mut search = LcgSolver::new(users.clone(), &build_weight_functions(&users), horizon);
    search.favour_proofs();
    let polls = (0..work_limit.div_ceil(REFUTATION_WORK_PER_POLL)).take_while(|_| !stop.is_due());
    let mut steps = polls.map(|_| search.run(REFUTATION_WORK_PER_POLL.min(work_limit)).0);
    Ok(matches!(steps.find(|step| !matches!(step, LcgResult::Paused)), Some(LcgResult::Infeasible))
        .then_some(Method::Search))
}
