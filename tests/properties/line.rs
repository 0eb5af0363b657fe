//! Branch, bound and remember proves infeasibility by exhaustion, so each rule must preserve an optimal solution.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;

use super::bounds::build_instance;
use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::solver::beam::{BeamResult, Direction};
use crate::solver::bounds::{IncrementalPackingLp, tighten};
use crate::solver::instance::Stage;
use crate::solver::line::LineSearch;
use crate::{Block, Chip, Control, Lag, Limits, Program, Stop, verify};

/// Up to 12 blocks, most of which take a fifth to two thirds of a stage. Every fourth case has pins.
fn generate_case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let (per_stage, arc_period, max_lag) = (rng.u32(6..=60), rng.u8(3..=12), rng.u32(..=1));
    let mut program = Program::default();
    for index in 0..rng.usize(3..=12) {
        let demand = match rng.u8(..10) {
            0 if index > 0 => 0,
            1 => rng.u32(1..=per_stage),
            _ => rng.u32(per_stage / 5..=2 * per_stage / 3),
        };
        let earliest = (seed.is_multiple_of(4) && rng.u8(..6) == 0).then(|| rng.u32(..5));
        let (name, demand) = (index.to_string(), [("R".into(), demand)].into());
        program.blocks.push(Block { name, demand, earliest, ..Block::default() });
        for from in (0..index).filter(|_| rng.u8(..arc_period) == 0).collect_vec() {
            let (from, to) = (from.to_string(), index.to_string());
            program.dependencies.push(Lag { from, to, lag: rng.u32(..=max_lag), ..Lag::default() });
        }
    }
    let limits = Limits { per_stage, per_fold: None, max_even_stages: None, shared: false };
    Case {
        program,
        chip: Chip { resources: [("R".into(), limits)].into(), ..Chip::default() },
        control: Control::Paths,
    }
}

/// Enumerates every load of every stage. Sets of blocks are bit masks, and lags lead only to later blocks.
fn find_optimum(case: &Case) -> Stage {
    let (oracle, per_stage) = (Oracle::new(case), case.chip.resources["R"].per_stage);
    let mut predecessors = vec![[0u32; 2]; oracle.units.len()];
    oracle.lags.iter().for_each(|&(from, to, lag)| predecessors[to][lag as usize] |= 1 << from);
    let (mut reached, mut stage) = (HashSet::from([0u32]), 0);
    while !reached.contains(&((1 << oracle.units.len()) - 1)) {
        for placed in reached.clone() {
            let mut sets = vec![(placed, 0)];
            for (block, unit) in oracle.units.iter().enumerate().filter(|&(block, _)| placed >> block & 1 == 0) {
                let ([weak, strict], demand) = (predecessors[block], unit.demand["R"]);
                for index in (0..sets.len()).filter(|_| unit.earliest <= stage && strict & !placed == 0) {
                    let (set, load) = sets[index];
                    sets.extend(
                        (weak & !set == 0 && load + demand <= per_stage).then_some((set | 1 << block, load + demand)),
                    );
                }
            }
            reached.extend(sets.iter().map(|&(set, _)| set));
        }
        stage += 1;
    }
    stage as Stage
}

#[test]
fn line_search_in_either_direction_agrees_with_brute_force() {
    let mut searched_count = 0;
    for seed in seeds(1500) {
        let case = generate_case(seed);
        let (problem, optimum) = (case.to_problem(), find_optimum(&case));
        let (order, mut instance) = build_instance(&problem).unwrap();
        if seed % 3 == 0 {
            tighten(&mut instance, &Stop::never());
        }
        let has_pins = case.program.blocks.iter().any(|block| block.earliest.is_some());
        for direction in [Direction::Forward, Direction::Backward] {
            // A search at the optimum has no slack, so any rule that prunes too much fails there.
            let mut horizon = optimum + seed as Stage % 2 * 2;
            let mut search = LineSearch::new(&instance, &[direction]).unwrap();
            loop {
                match search.run(horizon, 1000).0 {
                    BeamResult::Paused => {}
                    BeamResult::Feasible(schedule) => {
                        let verdict = verify(&problem, &schedule.to_placement(&problem, &order, &instance));
                        assert!(verdict.valid && verdict.stages as Stage <= horizon, "seed {seed}");
                        horizon = verdict.stages as Stage - 1;
                    }
                    BeamResult::Infeasible => {
                        assert_eq!(horizon, optimum - 1, "seed {seed}");
                        searched_count += u64::from(instance.compute_window_bound() < optimum);
                        break;
                    }
                    BeamResult::Inconclusive => break assert!(has_pins, "seed {seed}"),
                }
            }
        }
    }
    assert!(searched_count > seeds(1000).end, "{searched_count}");
}

/// The minimum number of bins for each subset of the items, by dynamic programming over the order of packing.
fn count_bins_of_subsets(sizes: &[usize], capacity: usize) -> Vec<Stage> {
    let mut best = vec![(0, capacity)];
    for set in 1..1usize << sizes.len() {
        let add_last = |item: usize| match best[set ^ 1 << item] {
            (bin_count, load) if load + sizes[item] <= capacity => (bin_count, load + sizes[item]),
            (bin_count, _) => (bin_count + 1, sizes[item]),
        };
        best.push((0..sizes.len()).filter(|item| set >> item & 1 == 1).map(add_last).min().unwrap());
    }
    best.into_iter().map(|(bin_count, _)| bin_count).collect()
}

#[test]
fn the_incremental_lp_gives_valid_weights_and_refutes_most_overloads() {
    let (mut overload_count, mut refuted_count) = (0, 0);
    for seed in seeds(100) {
        let rng = &mut Rng::with_seed(seed);
        let capacity = rng.usize(10..200);
        let sizes = (0..10).map(|_| rng.usize(capacity / 6..=2 * capacity / 3)).sorted().collect_vec();
        let classes = sizes.iter().dedup_with_count().map(|(count, &size)| (size, count)).collect_vec();
        let list_classes = |set: usize| {
            let items = (0..sizes.len()).filter(move |item| set >> item & 1 == 1);
            items.map(|item| classes.partition_point(|class| class.0 < sizes[item]))
        };
        let (mut lp, bin_counts) =
            (IncrementalPackingLp::new(&classes, capacity), count_bins_of_subsets(&sizes, capacity));
        for set in (0..10).map(|_| rng.usize(1..bin_counts.len())) {
            assert_eq!(lp.find_overload(list_classes(set), bin_counts[set], &mut 0), None, "seed {seed}");
            overload_count += 1;
            if let Some((weights, max_weight)) = lp.find_overload(list_classes(set), bin_counts[set] - 1, &mut 0) {
                refuted_count += 1;
                for pattern in bin_counts.iter().positions(|&bin_count| bin_count == 1) {
                    assert!(
                        list_classes(pattern).map(|class| weights[class]).sum::<i32>() <= max_weight,
                        "seed {seed}"
                    );
                }
            }
        }
    }
    assert!(10 * refuted_count > 9 * overload_count, "{refuted_count} of {overload_count}");
}
