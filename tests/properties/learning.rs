//! Tests of the LCG solver's learned clauses, clause reduction, horizon reduction and redundant checks, and of the
//! breakout method against it. This is a submodule of `lcg`, for access to private fields.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;

use super::max_flow::{FlowItem, MaxFlow};
use super::trail::Lit;
use super::{AssumptionRepair, LcgResult, LcgSolver};
use crate::model::graph::Order;
use crate::properties::case::Case;
use crate::properties::oracle::Oracle;
use crate::properties::seeds;
use crate::solver::bounds::build_weight_functions;
use crate::solver::heuristics::BreakoutSearch;
use crate::solver::instance::{Instance, Schedule, Stage};
use crate::{Block, Chip, Control, Fold, Limits, Options, Problem, Program, solve, verify};

struct Fixture {
    problem: Problem,
    order: Order,
    instance: Arc<Instance>,
}

impl Fixture {
    fn new(case: &Case) -> Option<Self> {
        let problem = case.to_problem();
        let order = problem.compute_order().unwrap();
        Some(Self { instance: Arc::new(Instance::new(&problem, &order).ok()?), problem, order })
    }

    /// Cases that are large enough to cause conflicts, every second one with tables, each with its optimum.
    fn generate_larger(count: u64) -> impl Iterator<Item = (u64, Self, Stage)> {
        seeds(count).filter_map(|seed| {
            let rng = &mut Rng::with_seed(seed);
            let case = if seed % 2 == 0 { Case::random(rng, 16) } else { Case::random(rng, 8).with_tables(rng, 16) };
            let fixture = Self::new(&case)?;
            let optimum = solve(&fixture.problem, &Options::default()).unwrap().stages?;
            Some((seed, fixture, optimum as Stage))
        })
    }

    fn make_solver(&self, horizon: Stage) -> LcgSolver {
        LcgSolver::new(self.instance.clone(), &build_weight_functions(&self.instance), horizon)
    }

    /// Runs to the end, and verifies any solution. Calls `between` at each pause.
    #[track_caller]
    fn run_to_end(
        &self,
        search: &mut LcgSolver,
        seed: u64,
        mut between: impl FnMut(&mut LcgSolver),
    ) -> Option<Schedule> {
        for slice in 1.. {
            match search.run(slice * 10_000).0 {
                LcgResult::Paused => between(search),
                LcgResult::Infeasible => break,
                LcgResult::Feasible(schedule) => {
                    let verdict =
                        verify(&self.problem, &schedule.to_placement(&self.problem, &self.order, &self.instance));
                    assert!(verdict.valid && verdict.stages as Stage <= search.horizon(), "seed {seed}");
                    return Some(schedule);
                }
            }
        }
        None
    }

    /// A solution near random stages.
    fn find_random_solution(&self, search: &mut LcgSolver, rng: &mut Rng, seed: u64) -> Schedule {
        let stages = self.instance.nodes().map(|_| rng.i32(0..search.horizon())).collect();
        search.backtrack(0);
        search.set_preferred(&Schedule { stages, ..Schedule::default() });
        self.run_to_end(search, seed, |_| {}).unwrap_or_else(|| panic!("seed {seed}"))
    }
}

/// Whether `solution` is consistent with all constraints and learned clauses of `search`.
fn admits_solution(search: &mut LcgSolver, solution: &Schedule) -> bool {
    search.backtrack(0);
    let mut values = solution.stages.iter_enumerated().map(|(node, &stage)| (node.into(), stage)).collect_vec();
    for ((part_vars, table), parts) in search.table_vars.iter().zip(&search.instance.tables).zip(&solution.parts) {
        let unit_parts = table.size.to_unit_parts(parts);
        let units_by = |stage| unit_parts.iter().filter(|part| part.stage <= stage).map(|part| part.units).sum();
        values.extend((part_vars.start..=part_vars.end).map(|stage| (part_vars.get_total(stage), units_by(stage))));
    }
    let lits = values
        .into_iter()
        .flat_map(|(var, value): (super::Var, _)| [Lit::at_least(var, value), Lit::at_most(var, value)]);
    search.propagate().is_ok()
        && lits.into_iter().all(|lit| {
            if !search.trail.holds(lit) && !search.trail.holds(!lit) {
                search.trail.decide(lit);
            }
            search.trail.holds(lit) && search.propagate().is_ok()
        })
}

#[test]
fn no_learned_clause_cuts_off_a_known_solution() {
    let mut conflicts = 0;
    for (seed, fixture, optimum) in Fixture::generate_larger(600) {
        let rng = &mut Rng::with_seed(seed);
        let known =
            (0..6).map(|_| fixture.find_random_solution(&mut fixture.make_solver(optimum), rng, seed)).collect_vec();
        let mut search = fixture.make_solver(optimum);
        for _ in 0..10 {
            fixture.find_random_solution(&mut search, rng, seed);
            assert!(known.iter().all(|solution| admits_solution(&mut search, solution)), "seed {seed}");
        }
        conflicts += search.conflicts;
    }
    assert!(conflicts > seeds(1500).end, "{conflicts}");
}

#[test]
fn the_assignment_lp_saves_conflicts_and_cuts_off_no_solution() {
    let (mut plain_conflicts, mut lp_conflicts) = (0, 0);
    for (seed, fixture, optimum) in Fixture::generate_larger(400) {
        let rng = &mut Rng::with_seed(seed);
        let make_solver = |horizon| {
            // Energetic reasoning would find most of the LP's conflicts first.
            let mut search = LcgSolver::new(fixture.instance.clone(), &[], horizon);
            search.enable_assignment_lp();
            search
        };
        let known =
            (0..6).map(|_| fixture.find_random_solution(&mut fixture.make_solver(optimum), rng, seed)).collect_vec();
        let mut search = make_solver(optimum);
        for _ in 0..5 {
            fixture.find_random_solution(&mut search, rng, seed);
            assert!(known.iter().all(|solution| admits_solution(&mut search, solution)), "seed {seed}");
        }
        let searches = [LcgSolver::new(fixture.instance.clone(), &[], optimum - 1), make_solver(optimum - 1)];
        for (mut search, conflicts) in searches.into_iter().zip([&mut plain_conflicts, &mut lp_conflicts]) {
            assert!(!matches!(search.run(2_000_000).0, LcgResult::Feasible(_)), "seed {seed}");
            *conflicts += search.conflicts;
        }
    }
    assert!(lp_conflicts < plain_conflicts, "{lp_conflicts} {plain_conflicts}");
}

#[test]
fn the_breakout_method_finds_only_valid_schedules_and_nearly_always_one() {
    let (mut found_count, mut case_count) = (0, 0);
    for seed in seeds(400) {
        let rng = &mut Rng::with_seed(seed);
        let mut case = Case::random(rng, 8).with_tables(rng, 16);
        case.chip.fold = None;
        for limits in case.chip.resources.values_mut() {
            *limits = Limits { per_stage: limits.per_stage, per_fold: None, max_even_stages: None, shared: false };
        }
        let Some(fixture) = Fixture::new(&case) else { continue };
        let Some(optimum) = solve(&fixture.problem, &Options::default()).unwrap().stages else { continue };
        let Fixture { problem, order, instance } = &fixture;
        let guide = fixture.find_random_solution(&mut fixture.make_solver(optimum as Stage + 3), rng, seed);
        assert!(BreakoutSearch::supports(instance, optimum as Stage), "seed {seed}");
        if let (Some(schedule), _) = BreakoutSearch::new(instance, optimum as Stage, &guide, seed).run(5_000_000) {
            let verdict = verify(problem, &schedule.to_placement(problem, order, instance));
            assert!(verdict.valid && verdict.stages == optimum, "seed {seed}");
            found_count += 1;
        }
        case_count += 1;
    }
    assert!(case_count > seeds(100).end && 100 * found_count > 95 * case_count, "{found_count} of {case_count}");
}

#[test]
fn reducing_the_clauses_at_every_pause_changes_no_answer() {
    let mut deleted = 0;
    for (seed, fixture, optimum) in Fixture::generate_larger(200) {
        for horizon in [optimum - 1, optimum] {
            let reduce = |search: &mut LcgSolver| {
                let before = search.clauses.len();
                search.clause_limit = 0;
                search.is_refuted |= search.restart().is_err();
                deleted += (before - search.clauses.len()) as u64;
            };
            let found = fixture.run_to_end(&mut fixture.make_solver(horizon), seed, reduce);
            assert_eq!(found.is_some(), horizon == optimum, "seed {seed}");
        }
    }
    assert!(deleted > seeds(1000).end, "{deleted}");
}

#[test]
fn one_search_follows_a_falling_horizon_down_to_the_optimum() {
    let tiny = Case::all_tiny(700)
        .filter_map(|(seed, case)| Some((seed, Fixture::new(&case)?, Oracle::new(&case).find_optimum()? as Stage)));
    for (seed, fixture, optimum) in tiny.chain(Fixture::generate_larger(60)) {
        let (mut search, rng) = (fixture.make_solver(optimum + 3), &mut Rng::with_seed(seed));
        for horizon in [optimum + 2, optimum, optimum - 1] {
            fixture.find_random_solution(&mut search, rng, seed);
            search.lower_horizon(horizon);
        }
        assert_eq!(fixture.run_to_end(&mut search, seed, |_| {}), None, "seed {seed}");
    }
}

#[test]
fn assumptions_from_a_longer_solution_change_no_answer() {
    let mut released = 0;
    for (seed, fixture, optimum) in Fixture::generate_larger(200) {
        let guide =
            fixture.find_random_solution(&mut fixture.make_solver(optimum + 2), &mut Rng::with_seed(seed), seed);
        for horizon in [optimum - 1, optimum] {
            let (mut search, mut repair) = (fixture.make_solver(horizon), AssumptionRepair::new(guide.clone(), seed));
            let steps = std::iter::repeat_with(|| repair.run(&mut search, 100_000_000).0);
            let (pauses, last) = steps.enumerate().find(|(_, step)| !matches!(step, LcgResult::Paused)).unwrap();
            assert_eq!(matches!(last, LcgResult::Feasible(_)), horizon == optimum, "seed {seed}");
            released += pauses as u64;
        }
    }
    assert!(released > seeds(200).end, "{released}");
}

/// By Hall's theorem, the weights fit unless some set of stages cannot hold those confined to it.
#[test]
fn the_flow_check_finds_an_overloaded_set_exactly_if_there_is_one() {
    let (mut overloaded, mut not_one_run) = (0, 0);
    for seed in seeds(20_000) {
        let rng = &mut Rng::with_seed(seed);
        let (count, offset, per_fold) = (rng.i32(1..=7), rng.i32(1..=3), rng.u32(2..8));
        let limits = Limits { per_stage: 4, per_fold: Some(per_fold), max_even_stages: None, shared: false };
        let chip = Chip {
            fold: Some(Fold { offset: offset as u32 }),
            resources: [("R".into(), limits)].into(),
            ..Chip::default()
        };
        let program = Program { blocks: vec![Block { name: "b".into(), ..Block::default() }], ..Program::default() };
        let fixture = Fixture::new(&Case { program, chip, control: Control::Paths }).unwrap();
        let capacity = fixture.instance.resources.first().unwrap().capacity;
        let stage_limits = (0..count).map(|_| rng.i64(2..=4)).collect_vec();
        let item = |_| {
            let first = rng.i32(0..count);
            FlowItem { first, last: (first + rng.i32(0..3)).min(count - 1), weight: rng.i64(1..=4) }
        };
        let items = (0..count).map(item).collect_vec();

        let is_overloaded = |set: &[Stage]| {
            let stage_limit = |stage: Stage| if set.contains(&stage) { stage_limits[stage as usize] } else { 0 };
            let of_pairs =
                (0..offset).map(|stage| (stage_limit(stage) + stage_limit(stage + offset)).min(per_fold.into()));
            let confined = items.iter().filter(|item| (item.first..=item.last).all(|stage| set.contains(&stage)));
            confined.map(|item| item.weight).sum::<i64>() > of_pairs.chain((2 * offset..count).map(stage_limit)).sum()
        };
        let sets = (0..count).powerset().filter(|set| is_overloaded(set)).collect_vec();
        let found = MaxFlow::find_overloaded_stages(&capacity, &stage_limits, &items, &mut 0);
        let found = found.map(|marks| (0..count).filter(|&stage| marks[stage as usize]).collect_vec());
        assert!(found.as_ref().map_or(sets.is_empty(), |set| sets.contains(set)), "seed {seed}");
        let is_one_run = |set: &Vec<Stage>| set.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        overloaded += u64::from(found.is_some());
        not_one_run += u64::from(found.is_some() && !sets.iter().any(is_one_run));
    }
    assert!(
        (seeds(4000).end..seeds(16_000).end).contains(&overloaded) && not_one_run > 20,
        "{overloaded} {not_one_run}"
    );
}
