//! The only module that touches HiGHS, and the only one with `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use highs::HighsModelStatus;
use highs_sys::{HighsCallbackDataIn, HighsCallbackDataOut};

use super::{Column, Model};
use crate::model::Stop;

/// The time that a stopped run gets to return its result.
const GRACE_PERIOD: Duration = Duration::from_millis(100);
/// `kPresolveRuleProbing` in HiGHS.
const PROBING_RULE: i32 = 15;
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// A dual bound that exceeds an integer by at most this much proves only that integer.
const TOLERANCE: f64 = 1e-3;

/// The start solution and the limits of a run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// Values of a known solution. HiGHS completes the columns left out, and drops a start that is infeasible.
    pub start: Vec<(Column, i32)>,
    /// A lower bound that is already proven. Only a higher one needs confirmation.
    pub known_bound: i64,
    /// A deterministic limit, unlike the time limit.
    pub max_lp_iterations: Option<u64>,
    pub style: Style,
}

/// A preset of HiGHS options.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Style {
    #[default]
    Usual,
    /// Probing takes half a second on a model of a thousand binaries, which is much for a run that is otherwise easy.
    NoProbing,
    /// For a caller with its own heuristics. On placement models, cuts and all sub-MIPs except RINS do not pay.
    Branching,
}

impl Style {
    fn apply(self, highs: &mut highs::Model) -> Option<()> {
        match self {
            Self::Usual => Some(()),
            Self::NoProbing => highs.try_set_option("presolve_rule_off", 1 << PROBING_RULE).ok(),
            Self::Branching => {
                let heuristics =
                    ["mip_find_analytic_centre", "mip_heuristic_run_rens", "mip_heuristic_run_root_reduced_cost"];
                for option in heuristics.into_iter().chain(["mip_allow_restart", "mip_allow_cut_separation_at_nodes"]) {
                    highs.try_set_option(option, false).ok()?;
                }
                highs.try_set_option("mip_pool_soft_limit", 1).ok()?;
                highs.try_set_option("mip_pscost_minreliable", 2).ok()
            }
        }
    }
}

/// The result of a run. A failure yields the default, which has neither a solution nor a bound.
#[derive(Clone, Debug, Default)]
pub(crate) struct HighsResult {
    /// The best solution found, rounded. Callers check it before they rely on it.
    pub values: Option<oxc_index::IndexVec<Column, i32>>,
    /// A lower bound on the objective, assuming that it is integral.
    pub bound: Option<i64>,
}

/// A HiGHS run on its own thread. Dropping it cancels the run and, unless the stop abandons threads, joins the thread.
pub(crate) struct HighsRun {
    answer: Receiver<HighsResult>,
    thread: Option<JoinHandle<()>>,
    stop: Stop,
}

impl HighsRun {
    pub fn start(model: Model, settings: Settings, stop: &Stop) -> Self {
        Self::spawn(stop, move |stop| solve(MipRun { model, settings, stop }))
    }

    /// Runs `work`, which gives `None` if HiGHS fails.
    pub fn spawn(stop: &Stop, work: impl FnOnce(Stop) -> Option<HighsResult> + Send + 'static) -> Self {
        let (sender, answer) = mpsc::channel();
        let stop = stop.part(Duration::MAX);
        let shared = stop.clone();
        // A thread that fails to start or panics drops the sender, which reads as an empty answer.
        let thread = std::thread::Builder::new()
            .stack_size(64 << 20)
            .spawn(move || _ = sender.send(work(shared).unwrap_or_default()));
        Self { answer, thread: thread.ok(), stop }
    }

    /// The result, if the run has ended. It is returned only once.
    pub fn poll(&self) -> Option<HighsResult> {
        self.receive(Duration::ZERO)
    }

    pub fn wait(self) -> HighsResult {
        while !self.stop.is_due() {
            if let Some(answer) = self.receive(POLL_INTERVAL) {
                return answer;
            }
        }
        self.receive(GRACE_PERIOD).unwrap_or_default()
    }

    fn receive(&self, timeout: Duration) -> Option<HighsResult> {
        match self.answer.recv_timeout(timeout) {
            Err(RecvTimeoutError::Timeout) => None,
            ended => Some(ended.unwrap_or_default()),
        }
    }
}

impl Drop for HighsRun {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take().filter(|_| !self.stop.abandons_threads()) {
            _ = thread.join();
        }
    }
}

/// The inputs of all calls of branch and bound on one model.
struct MipRun {
    model: Model,
    settings: Settings,
    stop: Stop,
}

fn prepare_model(model: &Model, max_cost: Option<i64>, stop: &Stop) -> Option<highs::Model> {
    let mut highs = super::good_lp::build_problem(model, max_cost, good_lp::highs).try_into_inner().ok()?;
    highs.make_quiet();
    highs.try_set_option("threads", 1).ok()?;
    highs.try_set_option("mip_rel_gap", 0.0).ok()?;
    highs.try_set_option("time_limit", stop.remaining_wall_time().as_secs_f64()).ok()?;
    Some(highs)
}

/// An optimal solution of a model's LP relaxation.
pub(crate) struct LpRelaxation {
    pub values: oxc_index::IndexVec<Column, f64>,
    /// The dual value of each row.
    pub duals: Vec<f64>,
}

impl LpRelaxation {
    /// Returns `None` if HiGHS finds no optimum.
    pub fn solve(model: &Model, stop: &Stop) -> Option<Self> {
        let mut highs = prepare_model(model, None, stop)?;
        highs.try_set_option("solve_relaxation", true).ok()?;
        let solved = highs.try_solve().ok().filter(|solved| solved.status() == HighsModelStatus::Optimal)?;
        let solution = solved.get_solution();
        Some(Self { values: solution.columns().iter().copied().collect(), duals: solution.dual_rows().to_vec() })
    }
}

fn solve(mut run: MipRun) -> Option<HighsResult> {
    // HiGHS 1.16 fails on a few sound models, which it solves without presolve.
    let (status, found) = run_mip(&run, None, true).or_else(|| run_mip(&run, None, false))?;
    // When presolve improves on the start, HiGHS 1.16 can report that optimum yet return the start.
    if status == HighsModelStatus::Optimal
        && !run.settings.start.is_empty()
        && found.values.as_ref().map(|values| run.model.compute_cost(values)) > found.bound
    {
        run.settings.start.clear();
        return solve(run);
    }
    Some(confirm_bound(&run, found))
}

/// If HiGHS wrongly finds a model infeasible while it has a solution, it reports that solution as optimal
/// (`HighsMipSolver::cleanupSolve`), and the same fault inside the tree inflates the bound of an interrupted run. So a
/// bound is accepted only as far as a second run confirms it, with no start, no presolve and another seed.
fn confirm_bound(run @ MipRun { model, settings, stop }: &MipRun, claimed: HighsResult) -> HighsResult {
    let Some(claimed_bound) = claimed.bound.filter(|&bound| bound > settings.known_bound) else { return claimed };
    let (status, second) = (!stop.is_due()).then(|| run_mip(run, Some(claimed_bound - 1), false)).flatten().unzip();
    let second = second.unwrap_or_default();
    match second.values.filter(|values| model.compute_cost(values) < claimed_bound) {
        // The runs disagree, so the second result needs confirmation too.
        Some(cheaper) => {
            let bound = second.bound.map(|bound| bound.min(model.compute_cost(&cheaper)));
            confirm_bound(run, HighsResult { values: Some(cheaper), bound })
        }
        None if matches!(status, Some(HighsModelStatus::Infeasible | HighsModelStatus::Optimal)) => claimed,
        None => HighsResult { bound: second.bound.min(claimed.bound), ..claimed },
    }
}

/// One call of branch and bound. With `max_cost`, it has no start, and looks only for solutions within that cost.
fn run_mip(run: &MipRun, max_cost: Option<i64>, presolve: bool) -> Option<(HighsModelStatus, HighsResult)> {
    let MipRun { model, settings, stop } = run;
    let start = if max_cost.is_none() { &settings.start[..] } else { &[] };
    // As a row the limit also fixes columns at the root, but large coefficients would make the row inexact.
    let is_a_count = model.columns.costs().iter().all(|&(_, coefficient)| coefficient.abs() == 1);
    let mut highs = prepare_model(model, max_cost.filter(|_| is_a_count), stop)?;
    settings.style.apply(&mut highs)?;
    if let Some(limit) = max_cost {
        highs.try_set_option("objective_bound", limit as f64 + TOLERANCE).ok()?;
        highs.try_set_option("random_seed", 1).ok()?;
    }
    highs.try_set_option("presolve", if presolve { "choose" } else { "off" }).ok()?;
    let (columns, values): (Vec<highs_sys::HighsInt>, Vec<f64>) =
        start.iter().map(|&(column, value)| (column.raw() as highs_sys::HighsInt, f64::from(value))).unzip();
    // SAFETY: the handle is live; HiGHS copies the two arrays, which have the length given; and `run` outlives the
    // handle, which this function drops.
    unsafe {
        let handle = highs.as_mut_ptr();
        if !columns.is_empty() {
            highs_sys::Highs_setSparseSolution(handle, columns.len() as _, columns.as_ptr(), values.as_ptr());
        }
        highs_sys::Highs_setCallback(handle, Some(interrupt), std::ptr::from_ref(run).cast_mut().cast());
        highs_sys::Highs_startCallback(handle, highs_sys::kHighsCallbackMipInterrupt);
    }
    let solved = highs.try_solve().ok()?;
    // `SolvedModel::primal_solution_status` panics on the -1 that an early interrupt leaves.
    let solution_status = solved.int_info_value(c"primal_solution_status").ok();
    let values = (solution_status == Some(highs_sys::kHighsSolutionStatusFeasible.into()))
        .then(|| solved.get_solution().columns().iter().map(|value| value.round() as i32).collect());
    let bound = round_dual_bound(solved.status(), solved.double_info_value(c"mip_dual_bound").ok());
    Some((solved.status(), HighsResult { values, bound }))
}

/// Every model here has a known solution, so "infeasible" by itself proves nothing.
fn round_dual_bound(status: HighsModelStatus, dual_bound: Option<f64>) -> Option<i64> {
    use HighsModelStatus::{Optimal, ReachedInterrupt, ReachedTimeLimit};
    let expected = matches!(status, Optimal | ReachedInterrupt | ReachedTimeLimit);
    dual_bound.filter(|bound| expected && bound.is_finite()).map(|bound| (bound - TOLERANCE).ceil() as i64)
}

unsafe extern "C" fn interrupt(
    _kind: c_int,
    _message: *const c_char,
    progress: *const HighsCallbackDataOut,
    reply: *mut HighsCallbackDataIn,
    run: *mut c_void,
) {
    // SAFETY: HiGHS passes its own live structs, and the `MipRun` that `run_mip` registered.
    let (progress, reply, run) = unsafe { (progress.as_ref(), reply.as_mut(), &*run.cast::<MipRun>()) };
    if let (Some(progress), Some(reply)) = (progress, reply) {
        let is_exhausted =
            run.settings.max_lp_iterations.is_some_and(|limit| progress.mip_total_lp_iterations as u64 > limit);
        reply.user_interrupt = c_int::from(is_exhausted || run.stop.is_due());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::milp::{Domain, Sum};

    /// Vertex cover of a 7-cycle: the optimum is 4, and that of the LP relaxation is 3.5.
    fn build_ring() -> Model {
        let built = Model::build(&Stop::never(), |model| {
            let vertices = [0, 1, 2, 3, 4, 5, 6].map(|vertex| model.column(format_args!("x{vertex}"), Domain::BINARY));
            model.minimise(vertices.into_iter().sum::<Sum>());
            (0..7).try_for_each(|at| {
                model.at_most(format_args!("e{at}"), 1, Sum::from(vertices[at]) + vertices[(at + 1) % 7])
            })
        });
        built.unwrap().0
    }

    fn confirm_ring_bound(claimed: HighsResult, stop: Stop) -> HighsResult {
        confirm_bound(&MipRun { model: build_ring(), settings: Settings::default(), stop }, claimed)
    }

    /// What HiGHS reports when it wrongly finds the ring infeasible, given a start with all vertices.
    fn make_false_optimum() -> HighsResult {
        HighsResult { values: Some(oxc_index::index_vec![1; 7]), bound: Some(7) }
    }

    #[test]
    fn a_false_optimum_is_refuted_and_the_true_one_confirmed() {
        let found = confirm_ring_bound(make_false_optimum(), Stop::never());
        assert_eq!((build_ring().compute_cost(&found.values.unwrap()), found.bound), (4, Some(4)));
    }

    #[test]
    fn a_false_bound_of_a_run_that_was_cut_short_is_refuted() {
        let claimed = HighsResult { values: None, bound: Some(5) };
        assert_eq!(confirm_ring_bound(claimed, Stop::never()).bound, Some(4));
    }

    #[test]
    fn a_run_has_ended_once_it_is_dropped() {
        let held = std::sync::Arc::new(());
        let in_thread = held.clone();
        drop(HighsRun::spawn(&Stop::never(), move |stop| {
            while !stop.is_due() {
                std::thread::yield_now();
            }
            std::thread::sleep(GRACE_PERIOD);
            drop(in_thread);
            None
        }));
        assert_eq!(std::sync::Arc::strong_count(&held), 1);
    }

    #[test]
    fn an_optimum_that_there_is_no_time_to_confirm_does_not_stand() {
        assert!(confirm_ring_bound(make_false_optimum(), Stop::after(Duration::ZERO)).bound <= Some(4));
    }

    #[test]
    fn only_expected_statuses_prove_a_bound() {
        use HighsModelStatus::*;
        assert_eq!(round_dual_bound(Optimal, Some(7.000_000_1)), Some(7));
        assert_eq!(round_dual_bound(ReachedTimeLimit, Some(6.2)), Some(7));
        assert_eq!(round_dual_bound(ReachedInterrupt, Some(f64::INFINITY)), None);
        for status in [NotSet, SolveError, Infeasible, UnboundedOrInfeasible, ReachedMemoryLimit, Unknown] {
            assert_eq!(round_dual_bound(status, Some(7.0)), None);
        }
    }

    #[test]
    fn a_model_that_highs_rejects_proves_nothing() {
        let answer = HighsRun::start(Model::default(), Settings::default(), &Stop::never()).wait();
        assert_eq!((answer.values, answer.bound), (None, None));
    }
}
