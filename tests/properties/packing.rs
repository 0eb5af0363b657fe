//! Beam search proves infeasibility by exhaustion, so each dominance rule must preserve an optimal solution.

use fastrand::Rng;

use super::bounds::{build_instance, solve_by_lcg};
use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::solver::beam::{BeamOptions, BeamResult, BeamSearch, DirectedInstance, Direction};
use crate::solver::bounds::{Subproblem, WeightFunction, WeightFunctionPool, find_best_counting_bound, tighten};
use crate::solver::instance::{Instance, Schedule, Stage};
use crate::{Stop, verify};

/// Widens the beam until the result is conclusive. The small budget makes it pause within a load enumeration.
fn solve_by_beam(
    instance: &Instance,
    view: &DirectedInstance,
    functions: &[WeightFunction],
    horizon: Stage,
    rng: &mut Rng,
) -> Option<Schedule> {
    if horizon < instance.compute_window_bound() || instance.windows.iter().any(|window| window.deadline < window.head)
    {
        return None;
    }
    let mut width = 1;
    loop {
        let margin = if width == 1 { rng.i32(0..=horizon - instance.compute_window_bound()) } else { 0 };
        let mut beam = BeamSearch::new(
            view,
            functions,
            BeamOptions { horizon, width, margin, uses_urgency: rng.bool(), uses_paths: rng.bool() },
            rng,
        );
        loop {
            match beam.run(1000).0 {
                BeamResult::Feasible(schedule) => return Some(schedule),
                BeamResult::Infeasible => return None,
                BeamResult::Inconclusive => break,
                BeamResult::Paused => {}
            }
        }
        width *= 8;
    }
}

/// All functions that a pool generates, including those separated from random subproblems.
fn build_all_functions(instance: &Instance, horizon: Stage, rng: &mut Rng) -> Vec<WeightFunction> {
    let mut pool = WeightFunctionPool::new(instance);
    while pool.optimize_next(instance, horizon).is_some() {}
    for _ in 0..3 {
        let (is_unplaced, first) = (instance.nodes().map(|_| rng.u8(..4) > 0).collect(), rng.i32(0..=horizon));
        pool.separate_subproblem(&Subproblem { is_unplaced, first, last: rng.i32(first..=horizon) }, rng);
    }
    pool.functions
}

/// Randomly gives blocks equal demands, so that they dominate each other, and lengthens lags.
fn vary_case(case: Case, rng: &mut Rng) -> Case {
    case.modify(|case| {
        let blocks = &mut case.program.blocks;
        let (common, is_alike, is_loose) = (blocks[0].demand.clone(), rng.bool(), rng.bool());
        for block in blocks.iter_mut() {
            if is_alike && rng.bool() {
                block.demand.clone_from(&common);
            }
            if is_loose && rng.bool() {
                block.writes.clear();
            }
        }
        case.program.dependencies.iter_mut().for_each(|dependency| dependency.lag *= rng.u32(1..=3));
    })
}

/// Returns the numbers of dominators and of LP weight functions involved.
fn check_case(seed: u64, case: &Case, optimum_of: impl Fn(&Instance) -> Option<Stage>) -> [u64; 2] {
    let (problem, rng) = (case.to_problem(), &mut Rng::with_seed(seed));
    let Some((order, mut instance)) = build_instance(&problem) else { return [0; 2] };
    let optimum = optimum_of(&instance);
    if rng.bool() {
        tighten(&mut instance, &Stop::never());
    }
    let infeasible_horizon = optimum.map_or(12, |optimum| optimum - 1);
    let functions = build_all_functions(&instance, infeasible_horizon, rng);
    assert!(
        optimum
            .is_none_or(|optimum| find_best_counting_bound(&instance, &functions, optimum, &Stop::never()).is_none()),
        "{seed}"
    );
    for direction in [Direction::Forward, Direction::Backward] {
        let mut view = DirectedInstance::new(&instance, direction);
        view.compute_dominators();
        assert_eq!(solve_by_beam(&instance, &view, &functions, infeasible_horizon, rng), None, "seed {seed}");
        for horizon in optimum.into_iter().flat_map(|optimum| [optimum, optimum + 1]) {
            let schedule =
                solve_by_beam(&instance, &view, &functions, horizon, rng).unwrap_or_else(|| panic!("seed {seed}"));
            let verdict = verify(&problem, &schedule.to_placement(&problem, &order, &instance));
            assert!(verdict.valid && verdict.stages as Stage <= horizon, "seed {seed}");
        }
    }
    let lp_count = functions.iter().filter(|function| function.knapsack.is_some()).count();
    [instance.compute_dominators().iter().map(Vec::len).sum::<usize>() as u64, lp_count as u64]
}

#[test]
fn beam_search_in_either_direction_agrees_with_brute_force() {
    for seed in seeds(3000) {
        let case = vary_case(Case::tiny(seed), &mut Rng::with_seed(seed));
        check_case(seed, &case, |_| Oracle::new(&case).find_optimum().map(|optimum| optimum as Stage));
    }
}

#[test]
fn beam_search_agrees_with_lcg_on_larger_cases() {
    let mut totals = [0; 2];
    for seed in seeds(3000) {
        let rng = &mut Rng::with_seed(seed);
        let case = vary_case(Case::random(rng, 7 + seed as usize % 5), rng);
        let counts =
            check_case(seed, &case, |instance| (1..60).find(|&horizon| solve_by_lcg(instance, horizon).is_some()));
        totals = [0, 1].map(|kind| totals[kind] + counts[kind]);
    }
    assert!(totals.iter().all(|&total| total > seeds(1500).end), "{totals:?}");
}
