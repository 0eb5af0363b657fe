//! The fewest moves and the lowest peak, against brute force.

use fastrand::Rng;

use super::case::Case;
use super::oracle::Oracle;
use crate::{Earlier, Options, Outcome, Placement, RunOptions, fewest_moves, lowest_peak, solve};

/// Each case that has a placement, with a limit that may leave a stage to spare, and the stages that this allows.
fn generate_solved_cases(count: u64) -> impl Iterator<Item = (u64, Case, Outcome, Options<'static>, u32)> {
    Case::all_tiny(count).filter_map(|(seed, case)| {
        let optimum = solve(&case.to_problem(), &Options::default()).unwrap().stages.filter(|&stages| stages < 6)?;
        let options = Options { max_stages: (seed % 3 > 0).then(|| optimum + seed as u32 % 2), ..Options::default() };
        let (outcome, stages) = (solve(&case.to_problem(), &options).unwrap(), options.max_stages.unwrap_or(optimum));
        Some((seed, case, outcome, options, stages))
    })
}

#[test]
fn no_placement_has_fewer_moves() {
    let mut improved = 0;
    for (seed, case, mut outcome, options, stages) in generate_solved_cases(400) {
        let (problem, oracle, rng) = (case.to_problem(), Oracle::new(&case), &mut Rng::with_seed(!seed));
        // One block in six is new.
        let stage = |block| (rng.u8(..6) > 0).then(|| (block, rng.u32(..=stages)));
        let old: Placement = problem.blocks().filter_map(stage).chain([("gone", 0)]).collect();
        let moves = |new: &Placement| {
            new.iter().filter(|&(name, to)| old.stage_of(name).is_some_and(|from| from != to)).count()
        };
        let before = moves(outcome.placement.as_ref().unwrap());

        let earlier = Earlier::new(&old, problem.blocks());
        let found = fewest_moves(&problem, &mut outcome, &earlier, options.max_stages, &options.stop).unwrap().unwrap();
        let fewest = oracle.list_placements(stages, usize::MAX).iter().map(moves).min().unwrap();
        let new = outcome.placement.unwrap();
        assert!(
            oracle.is_valid(&new) && outcome.stages == Some(new.stage_count()) && new.stage_count() <= stages,
            "seed {seed}"
        );
        assert_eq!([moves(&new), found.moves.len(), found.moves_lower_bound], [fewest; 3], "seed {seed}");
        assert!(found.moves_proven && found.removed == ["gone"], "seed {seed}");
        improved += usize::from(fewest < before);
    }
    assert!(improved > 100, "{improved}");
}

#[test]
fn no_placement_has_a_lower_peak() {
    let mut improved = 0;
    for (seed, case, mut outcome, options, stages) in generate_solved_cases(800) {
        let before = outcome.placement.clone().unwrap();
        let found =
            lowest_peak(&case.to_problem(), &mut outcome, options.max_stages, &RunOptions::default()).unwrap().unwrap();
        // With limits this small, an offset of 1e-6 does not reach another utilization value.
        let capped = |utilization: f64| {
            Oracle::new(&case.modify(|case| {
                case.chip
                    .resources
                    .values_mut()
                    .for_each(|it| it.per_stage = (utilization * f64::from(it.per_stage)) as u32);
            }))
        };
        let (at_peak, new) = (capped(found.peak + 1e-6), outcome.placement.unwrap());
        assert!(at_peak.is_valid(&new) && new.stage_count() <= stages, "seed {seed}");
        assert!(found.peak_proven && found.peak_lower_bound == found.peak, "seed {seed}");
        assert!(found.peak == 0.0 || !capped(found.peak - 1e-6).fits(stages), "seed {seed}");
        improved += usize::from(!at_peak.is_valid(&before));
    }
    assert!(improved > 50, "{improved}");
}
