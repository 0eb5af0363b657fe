//! Tests each component that could cut off a valid placement, since tiny cases rarely reach them in a solve.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::milp::Model;
use crate::milp::highs::{HighsRun, Settings};
use crate::model::graph::Order;
use crate::solver::bounds::{build_weight_functions, strengthen_instance, tighten};
use crate::solver::formulation::{Labels, build_model};
use crate::solver::heuristics::ListScheduler;
use crate::solver::instance::{Instance, ResourceSet, Schedule, Stage, Window};
use crate::solver::lcg::{LcgResult, LcgSolver};
use crate::{Problem, Stop, verify};

pub fn build_instance(problem: &Problem) -> Option<(Order, Instance)> {
    let order = problem.compute_order().unwrap();
    Instance::new(problem, &order).ok().map(|instance| (order, instance))
}

fn list_relaxations(instance: &Instance) -> Vec<Instance> {
    let sets = instance.all_resources().iter().powerset().map(ResourceSet::from_iter);
    sets.map(|kept| instance.with_resources(kept)).collect()
}

pub fn solve_by_lcg(instance: &Instance, horizon: Stage) -> Option<Schedule> {
    match LcgSolver::new(Arc::new(instance.clone()), &build_weight_functions(instance), horizon).run(u64::MAX).0 {
        LcgResult::Feasible(schedule) => Some(schedule),
        LcgResult::Infeasible => None,
        LcgResult::Paused => unreachable!(),
    }
}

/// The optimum by HiGHS, which must be at most `horizon`.
fn solve_by_milp(problem: &Problem, order: &Order, instance: &Instance, horizon: Stage) -> (Stage, Schedule) {
    let (labels, min_stages) = (Labels::new(problem, order), instance.compute_window_bound());
    let (model, layout) =
        Model::build(&Stop::never(), |model| build_model(model, instance, &labels, min_stages, horizon)).unwrap();
    let answer = HighsRun::start(model, Settings::default(), &Stop::never()).wait();
    (answer.bound.unwrap() as Stage, layout.decode_schedule(instance, &answer.values.unwrap()))
}

#[test]
fn no_window_lag_weight_function_or_relaxation_cuts_off_a_valid_placement() {
    let (mut narrowed, mut restricted) = (0, 0);
    for (seed, case) in Case::all_tiny(2000) {
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let (order, mut instance) = build_instance(&problem).unwrap();
        let plain = instance.compute_window_bound();
        let bound = tighten(&mut instance, &Stop::never());
        assert!(bound <= optimum as Stage, "seed {seed}");
        narrowed += u64::from(instance.compute_window_bound() > plain);

        let placements = [oracle.list_placements(optimum, 20), oracle.list_placements(optimum + 2, 300)].concat();
        for relaxation in list_relaxations(&instance).into_iter().chain([instance.clone()]) {
            let functions = build_weight_functions(&relaxation);
            restricted += functions.iter().filter(|function| !function.restriction.is_empty()).count() as u64;
            for (index, placement) in placements.iter().enumerate() {
                let Schedule { stages, parts } =
                    relaxation.restrict(&Schedule::from_placement(&problem, &order, &instance, placement));
                let count = placement.stage_count() as Stage;
                for node in relaxation.nodes() {
                    let allowed = relaxation.compute_earliest(node, |before| stages[before])
                        ..=relaxation.windows[node].last(count);
                    assert!(allowed.contains(&stages[node]), "seed {seed}");
                }
                for (function, [first, last]) in functions.iter().cartesian_product((0..=count).array_combinations()) {
                    let inside = relaxation.nodes().filter(|&node| (first..last).contains(&stages[node]));
                    let of_tables = function.tables.iter().map(|(table, cost)| {
                        let unit_parts = cost
                            .size
                            .to_unit_parts(&parts[*table])
                            .into_iter()
                            .filter(|it| (first..last).contains(&it.stage));
                        let (units, amounts): (Vec<i32>, Vec<i64>) =
                            unit_parts.map(|it| (it.units, cost.evaluate(it.units))).unzip();
                        assert!(cost.compute_min_cost(units.iter().sum()) <= amounts.iter().sum(), "seed {seed}");
                        amounts.iter().sum::<i64>()
                    });
                    let weight: i64 = inside.map(|node| i64::from(function.weights[node])).chain(of_tables).sum();
                    let capacity = function.capacity;
                    assert!(
                        weight
                            <= capacity
                                .compute_range_limit(first, last - 1)
                                .min(capacity.compute_length_limit(last - first)),
                        "seed {seed}"
                    );
                }
                if index % 40 == 0 {
                    let mut fixed = relaxation.clone();
                    fixed.windows =
                        stages.iter().map(|&stage| Window { head: stage, tail: 0, deadline: stage }).collect();
                    assert_eq!(solve_by_lcg(&fixed, count).map(|found| found.stages), Some(stages), "seed {seed}");
                }
            }
        }
    }
    assert!(narrowed > seeds(300).end && restricted > seeds(100).end, "{narrowed} {restricted}");
}

#[test]
fn the_search_and_the_model_each_find_the_optimum_without_tightening() {
    // HiGHS 1.16 fails on the last one's model unless presolve is off.
    for seed in seeds(2500).chain([9970]) {
        let case = Case::tiny(seed);
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let Some((order, instance)) = build_instance(&problem) else { continue };
        let Some(optimum) = oracle.find_optimum().map(|optimum| optimum as Stage) else {
            assert_eq!(solve_by_lcg(&instance, oracle.get_sufficient_horizon() as Stage), None, "seed {seed}");
            continue;
        };
        assert_eq!(solve_by_lcg(&instance, optimum - 1), None, "seed {seed}");
        let (bound, milp_schedule) = solve_by_milp(&problem, &order, &instance, optimum + 1);
        assert_eq!(bound, optimum, "seed {seed}");
        for schedule in [solve_by_lcg(&instance, optimum).unwrap(), milp_schedule] {
            let placement = schedule.to_placement(&problem, &order, &instance);
            assert!(oracle.is_valid(&placement) && placement.stage_count() as Stage == optimum, "seed {seed}");
        }
    }
}

/// Large enough for the search to learn, restart and count; too large for brute force.
#[test]
fn the_search_agrees_with_highs_on_larger_cases() {
    for seed in seeds(180) {
        let rng = &mut Rng::with_seed(seed);
        let problem =
            if seed % 3 > 0 { Case::random(rng, 13) } else { Case::random(rng, 9).with_separations(rng) }.to_problem();
        let Some((order, plain)) = build_instance(&problem) else { continue };
        let first = ListScheduler::from_windows(&plain).build_schedule();
        let Some(first) = first.or_else(|| solve_by_lcg(&plain, 16)) else { continue };
        let (optimum, _) = solve_by_milp(&problem, &order, &plain, plain.count_stages(&first.stages));
        let mut tightened = plain.clone();
        assert!(tighten(&mut tightened, &Stop::never()) <= optimum, "seed {seed}");
        for instance in [&plain, &tightened] {
            assert_eq!(solve_by_lcg(instance, optimum - 1), None, "seed {seed}");
            let schedule = solve_by_lcg(instance, optimum).unwrap_or_else(|| panic!("seed {seed}"));
            assert!(verify(&problem, &schedule.to_placement(&problem, &order, instance)).valid, "seed {seed}");
        }
        assert!(
            list_relaxations(&tightened).iter().all(|relaxation| solve_by_lcg(relaxation, optimum).is_some()),
            "seed {seed}"
        );
    }
}

#[test]
fn the_search_divides_tables_optimally_without_tightening() {
    for seed in seeds(2500) {
        let case = Case::tiny_tables(seed);
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let Some((order, instance)) = build_instance(&problem) else { continue };
        let optimum = oracle.find_optimum();
        let too_few = optimum.map_or(oracle.get_sufficient_horizon(), |optimum| optimum - 1);
        assert_eq!(solve_by_lcg(&instance, too_few as Stage), None, "seed {seed}");
        if let Some(optimum) = optimum {
            let placement =
                solve_by_lcg(&instance, optimum as Stage).unwrap().to_placement(&problem, &order, &instance);
            assert!(oracle.is_valid(&placement) && placement.stage_count() == optimum, "seed {seed}");
        }
    }
}

/// Most blocks get the same demand, so that many nodes are equivalent.
fn generate_equivalent_cases(count: u64) -> impl Iterator<Item = (u64, Case)> {
    Case::all_tiny(count).map(|(seed, case)| {
        let case = case.modify(|case| {
            let common = case.program.blocks[0].demand.clone();
            case.program.blocks.iter_mut().skip(seed as usize % 3).for_each(|block| block.demand.clone_from(&common));
        });
        (seed, case)
    })
}

#[test]
fn a_strengthened_relaxation_admits_every_placement_once_equivalent_nodes_are_sorted() {
    let (mut swapped, mut raised) = (0, 0);
    for (seed, case) in generate_equivalent_cases(1000).chain(Case::all_tiny(500)) {
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let (order, instance) = build_instance(&problem).unwrap();
        for (relaxation, placement) in
            list_relaxations(&instance).iter().cartesian_product(&oracle.list_placements(optimum + 1, 20))
        {
            let given = relaxation.restrict(&Schedule::from_placement(&problem, &order, &instance, placement));
            let (stronger, Schedule { stages, .. }) =
                strengthen_instance(relaxation, &build_weight_functions(relaxation), given.clone(), &Stop::never());
            let mut stronger = stronger.into_owned();
            swapped += u64::from(stages != given.stages);
            let (before, after) = (
                relaxation.compute_distances().into_iter().flatten(),
                stronger.compute_distances().into_iter().flatten(),
            );
            raised += u64::from(before.zip(after).any(|(before, after)| 0 <= before && before < after));
            let count = placement.stage_count() as Stage;
            for node in stronger.nodes() {
                let allowed =
                    stronger.compute_earliest(node, |before| stages[before])..=stronger.windows[node].last(count);
                assert!(allowed.contains(&stages[node]), "seed {seed}");
            }
            stronger.windows = stages.iter().map(|&stage| Window { head: stage, tail: 0, deadline: stage }).collect();
            assert!(solve_by_lcg(&stronger, count).is_some(), "seed {seed}");
        }
    }
    assert!(swapped > seeds(100).end && raised > seeds(100).end, "{swapped} {raised}");
}

#[test]
fn breaking_symmetry_keeps_the_optimum() {
    let mut pairs = 0;
    for (seed, case) in generate_equivalent_cases(3000) {
        let Some(optimum) = Oracle::new(&case).find_optimum() else { continue };
        let (_, mut instance) = build_instance(&case.to_problem()).unwrap();
        if seed % 2 == 0 {
            tighten(&mut instance, &Stop::never());
        }
        for relaxation in list_relaxations(&instance) {
            pairs += relaxation.compute_symmetry_pairs().len() as u64;
            let mut search =
                LcgSolver::new(Arc::new(relaxation.clone()), &build_weight_functions(&relaxation), optimum as Stage);
            search.break_symmetry();
            assert!(matches!(search.run(u64::MAX).0, LcgResult::Feasible(_)), "seed {seed}");
        }
    }
    assert!(pairs > seeds(1000).end, "{pairs}");
}
