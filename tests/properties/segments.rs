//! Subproblems on segments: a probe must not cut off a placement, and a neighbourhood must give only valid ones.

use fastrand::Rng;
use itertools::Itertools;

use super::bounds::{build_instance, solve_by_lcg};
use super::case::Case;
use super::oracle::Oracle;
use super::{parity, seeds};
use crate::solver::instance::{Schedule, Stage};
use crate::solver::segments::{HeadProber, JustifiedSchedule};
use crate::{Stop, verify};

#[test]
fn probing_raises_no_head_above_a_valid_placement() {
    let (stop, mut raised_count) = (Stop::never(), 0);
    for (seed, case) in seeds(600).map(|seed| (seed, Case::tiny(seed))) {
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let (order, instance) = build_instance(&problem).unwrap();
        let mut prober = HeadProber::new(instance.clone(), 1 + seed as Stage % 4, &stop);
        (0..40).for_each(|_| _ = prober.run(100_000));
        assert!(prober.bound <= optimum as Stage, "seed {seed}");
        raised_count += u64::from(prober.bound > instance.compute_window_bound());
        for placement in [oracle.list_placements(optimum, 20), oracle.list_placements(optimum + 2, 200)].concat() {
            let stages = Schedule::from_placement(&problem, &order, &instance, &placement).stages;
            assert!(stages.iter().zip(&prober.instance.windows).all(|(&stage, it)| stage >= it.head), "seed {seed}");
        }
    }
    assert!(raised_count > seeds(50).end, "{raised_count}");
}

/// These cases are long enough for a probe to start after the folded stages.
#[test]
fn probing_keeps_the_optimum_under_folds_and_even_stage_limits() {
    let (stop, mut exact_count) = (Stop::never(), 0);
    for seed in seeds(100) {
        let (_, instance) = build_instance(&parity::case(seed).to_problem()).unwrap();
        let optimum = (1..60).find(|&horizon| solve_by_lcg(&instance, horizon).is_some()).unwrap();
        let mut prober = HeadProber::new(instance, 1 + seed as Stage % 4, &stop);
        (0..80).for_each(|_| _ = prober.run(100_000));
        assert!(prober.bound <= optimum && solve_by_lcg(&prober.instance, optimum).is_some(), "seed {seed}");
        exact_count += u64::from(prober.bound == optimum);
    }
    assert!(exact_count > seeds(20).end, "{exact_count}");
}

#[test]
fn a_solution_of_a_neighbourhood_gives_a_valid_and_shorter_placement() {
    let mut shortened_count = 0;
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let problem = if seed % 2 == 0 { parity::case(seed / 2) } else { Case::random(rng, 12) }.to_problem();
        let Some((order, instance)) = build_instance(&problem) else { continue };
        // Random heads force a placement that can be shortened.
        let mut delayed = instance.clone();
        delayed.windows.iter_mut().filter(|it| !it.has_deadline()).for_each(|it| it.head += rng.i32(0..8));
        let Some(schedule) = solve_by_lcg(&delayed.with_links(delayed.successors.clone()), 50) else { continue };
        let justified = JustifiedSchedule::new(&instance, &schedule);
        for (start, end) in (0..=justified.stage_count).step_by(2).array_combinations().map(|[a, b]| (a, b + 1)) {
            let Some(neighbourhood) = justified.extract_neighbourhood(&instance, start..end, &Stop::never()) else {
                continue;
            };
            let Some(solution) = solve_by_lcg(&neighbourhood.instance, neighbourhood.horizon) else { continue };
            let placement = neighbourhood.to_full_schedule(&solution).to_placement(&problem, &order, &instance);
            let verdict = verify(&problem, &placement);
            assert!(verdict.valid && (verdict.stages as Stage) < justified.stage_count, "seed {seed}");
            shortened_count += u64::from(end < justified.stage_count);
        }
    }
    assert!(shortened_count > seeds(50).end, "{shortened_count}");
}
