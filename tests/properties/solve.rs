use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::{Control, Engine, Options, Part, Placement, Status, solve, verify};

#[test]
fn the_optimum_is_that_of_brute_force() {
    for (seed, case) in Case::all_tiny(4000) {
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let optimum = oracle.find_optimum();
        for engine in [Engine::Both, Engine::Ilp] {
            let outcome = solve(&problem, &Options { engine, ..Options::default() }).unwrap();
            let status = if optimum.is_some() { Status::Optimal } else { Status::Infeasible };
            assert_eq!(
                (outcome.status, outcome.stages, outcome.lower_bound),
                (status, optimum, optimum),
                "seed {seed}"
            );
            assert!(outcome.placement.is_none_or(|placement| oracle.is_valid(&placement)), "seed {seed}");
        }
        for max_stages in optimum.map_or([1, 40], |optimum| [optimum - 1, optimum]) {
            let outcome = solve(&problem, &Options { max_stages: Some(max_stages), ..Options::default() }).unwrap();
            let fits = optimum.is_some_and(|optimum| optimum <= max_stages);
            assert_eq!(
                (outcome.status == Status::Infeasible, outcome.stages),
                (!fits, fits.then_some(max_stages)),
                "seed {seed}"
            );
        }
    }
}

/// Guards the other tests: a rule that never changes an optimum would go untested.
#[test]
fn every_rule_decides_some_of_the_cases() {
    type Edit = fn(&mut Case);
    let edits: [(&str, Edit); 13] = [
        ("fold", |case| case.chip.fold = None),
        ("parity", |case| case.chip.resources.values_mut().for_each(|limits| limits.max_even_stages = None)),
        ("sharing", |case| case.chip.resources.values_mut().for_each(|limits| limits.shared = false)),
        ("paths", |case| case.control = Control::Paths),
        ("branches", |case| case.control = Control::Branches),
        ("classic", |case| case.control = Control::Classic),
        ("pipelines", |case| case.program.blocks.iter_mut().for_each(|block| block.pipeline.clear())),
        ("early ends", |case| {
            case.program.blocks.iter_mut().for_each(|block| (block.may_end, block.exits) = (false, false))
        }),
        ("pins", |case| case.program.blocks.iter_mut().for_each(|block| block.pin = None)),
        ("parts", |case| case.program.blocks.iter_mut().for_each(|block| block.further_parts.clear())),
        ("lags", |case| case.program.dependencies.clear()),
        ("groups", |case| case.program.same_stage.clear()),
        ("ignored pairs", |case| case.program.ignore.clear()),
    ];
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    for case in (0..4000).map(Case::tiny) {
        let outcome = solve(&case.to_problem(), &Options::default()).unwrap();
        let mut note = |what, holds: bool| *counts.entry(what).or_default() += u32::from(holds);
        for (rule, edit) in edits {
            note(rule, solve(&case.modify(edit).to_problem(), &Options::default()).unwrap().stages != outcome.stages);
        }
        let placement = outcome.placement.unwrap_or_default();
        note("empty stages", (0..placement.stage_count()).any(|stage| placement.iter().all(|(_, at)| at != stage)));
        let blocks = &case.program.blocks;
        note(
            "several roots",
            blocks.iter().filter(|root| blocks.iter().all(|block| !block.next.contains(&root.name))).count() > 2,
        );
        note("no placement", outcome.stages.is_none());
    }
    assert!(counts.values().all(|&count| count >= 8), "{counts:?}");
}

/// The same for the rules that meet divisible tables.
#[test]
fn every_rule_decides_some_of_the_cases_with_divided_tables() {
    type Edit = fn(&mut Case);
    let edits: [(&str, Edit); 8] = [
        ("division", |case| case.program.blocks.iter_mut().for_each(|block| block.whole = block.entries.is_some())),
        ("whole", |case| case.program.blocks.iter_mut().for_each(|block| block.whole = false)),
        ("fold", |case| case.chip.fold = None),
        ("parity", |case| case.chip.resources.values_mut().for_each(|limits| limits.max_even_stages = None)),
        ("sharing", |case| case.chip.resources.values_mut().for_each(|limits| limits.shared = false)),
        ("pins", |case| case.program.blocks.iter_mut().for_each(|block| block.pin = None)),
        ("groups", |case| case.program.same_stage.retain(|group| group.blocks.len() == 1)),
        ("demands of groups", |case| case.program.same_stage.iter_mut().for_each(|group| group.demand.clear())),
    ];
    let solved = |case: &Case| solve(&case.to_problem(), &Options::default()).unwrap();
    let cases = (0..10_000).map(Case::tiny_tables).map(|case| (solved(&case), case));
    let divided = cases.filter(|(outcome, _)| outcome.placement.iter().any(|it| it.divided_tables().count() > 0));
    let divided = divided.collect_vec();
    for (rule, edit) in edits {
        let decided =
            divided.iter().filter(|(outcome, case)| solved(&case.modify(edit)).stages != outcome.stages).count();
        assert!(decided >= 4, "{rule}: {decided}");
    }
}

/// The same for nests and pairs in different stages, which can also rule out every placement by themselves.
#[test]
fn separations_decide_some_of_the_cases() {
    let stages = |case: &Case| solve(&case.to_problem(), &Options::default()).unwrap().stages;
    let mut counts: BTreeMap<_, u32> = BTreeMap::new();
    for case in (0..2000).map(Case::tiny_separated) {
        let has_tables = case.program.blocks.iter().any(|block| block.entries > Some(1));
        let relaxed = [case.modify(|case| case.program.apart.clear()), case.modify(|case| case.program.nests.clear())];
        for (rule, _) in
            ["apart", "nests"].into_iter().zip(relaxed).filter(|(_, relaxed)| stages(relaxed) != stages(&case))
        {
            *counts.entry((rule, has_tables, stages(&case).is_some())).or_default() += 1;
        }
    }
    assert!(counts.len() == 8 && counts.values().all(|&count| count >= 3), "{counts:?}");
}

#[test]
fn the_rules_of_a_build_decide_some_of_the_cases() {
    type Edit = fn(&mut Case);
    let edits: [(&str, Edit); 4] = [
        ("disjoint", |case| case.program.nests.iter_mut().for_each(|nest| nest.disjoint = false)),
        ("partly placed table", |case| case.program.nests.retain(|nest| !nest.blocks.is_empty())),
        ("explicit", |case| case.program.blocks.iter_mut().for_each(|block| block.explicit_dependencies = false)),
        ("min_entries", |case| {
            case.program.blocks.iter_mut().flat_map(|block| &mut block.memory).for_each(|cost| cost.min_entries = 0);
        }),
    ];
    let get_optimum = |case: &Case| solve(&case.to_problem(), &Options::default()).unwrap().stages;
    let cases = (0..2000).map(Case::tiny_build).map(|case| (get_optimum(&case), case)).collect_vec();
    for (rule, edit) in edits {
        let decided_count = cases.iter().filter(|(optimum, case)| get_optimum(&case.modify(edit)) != *optimum).count();
        assert!(decided_count >= 4, "{rule}: {decided_count}");
    }
}

#[test]
fn no_two_parts_could_be_merged() {
    let mut pairs = 0;
    for seed in seeds(1500) {
        let rng = &mut Rng::with_seed(seed);
        let case = Case::random(rng, 7).with_tables(rng, 20);
        let problem = if seed % 4 == 0 { case.with_separations(rng) } else { case }.to_problem();
        let Some(placement) = solve(&problem, &Options::default()).unwrap().placement else { continue };
        for (table, parts) in placement.divided_tables() {
            for ([a, b], stage) in parts.iter().array_combinations().cartesian_product(0..placement.stage_count()) {
                let (mut merged, others) = (placement.clone(), parts.iter().filter(|&part| part != a && part != b));
                merged.divide(table, others.copied().chain([Part { stage, entries: a.entries + b.entries }]));
                assert!(!verify(&problem, &merged).valid, "seed {seed}: {table}");
                pairs += 1;
            }
        }
    }
    assert!(pairs > seeds(1500).end, "{pairs}");
}

#[test]
fn the_verifier_agrees_with_the_definitions() {
    let mut valid = 0;
    for (seed, case) in Case::all_tiny(1500) {
        let rng = &mut Rng::with_seed(!seed);
        let (oracle, problem) = (Oracle::new(&case), case.to_problem());
        let near = solve(&problem, &Options::default()).unwrap().placement.unwrap_or_default();
        for _ in 0..10 {
            let stage = |name| near.stage_of(name).filter(|_| rng.u8(..4) > 0).unwrap_or_else(|| rng.u32(..6));
            let mut placement: Placement = problem.blocks().zip(problem.blocks().map(stage)).collect();
            for (table, parts) in near.divided_tables() {
                let changed = |&Part { stage, entries }| match rng.u8(..16) {
                    0 => Part { stage, entries: entries + 1 },
                    1..4 => Part { stage: rng.u32(..6), entries },
                    _ => Part { stage, entries },
                };
                placement.divide(table, parts.iter().map(changed));
            }
            assert_eq!(verify(&problem, &placement).valid, oracle.is_valid(&placement), "seed {seed}: {placement:?}");
            valid += u64::from(oracle.is_valid(&placement));
        }
    }
    assert!((2 * seeds(3000).end..8 * seeds(3000).end).contains(&valid), "{valid}");
}

#[test]
fn a_proven_placement_is_the_same_on_any_number_of_threads() {
    for seed in seeds(80) {
        let rng = &mut Rng::with_seed(seed / 2);
        let case = if seed % 2 == 0 { Case::random(rng, 24) } else { Case::random(rng, 10).with_tables(rng, 20) };
        let problem = case.to_problem();
        let solved =
            |threads| solve(&problem, &Options { threads: NonZeroUsize::new(threads), ..Options::default() }).unwrap();
        let single_threaded = solved(1).placement;
        assert!([2, 2, 4].into_iter().all(|threads| solved(threads).placement == single_threaded), "seed {seed}");
    }
}
