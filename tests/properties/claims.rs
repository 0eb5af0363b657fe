//! What each analysis claims, against brute force: with no deadline, and with one that expires after N polls.
//! `plan.rs` does the same for plans.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::explain::{apply_edit, build_core_oracle, list_smaller_edits};
use super::oracle::Oracle;
use super::seeds;
use crate::analysis::{Difference, Reason, WhatIf};
use crate::analysis::{Forbidden, Safety, what_if_except};
use crate::model::clock::Clock;
use crate::{
    Assumption, Certificate, Earlier, Edit, Input, Options, Outcome, Placement, Problem, RunOptions, SolveSummary,
    Status, Stop, Text, capacity, check_certificate, diff, explain, explain_block, fewest_moves, lowest_peak, solve,
    what_if,
};

/// The time that each poll of a stop takes. The initial timeout of a query lasts a few polls, so those expire too.
const POLL_DURATION: Duration = Duration::from_millis(30);

/// Calls `run` with deadlines that expire after 0, 1, 2, ... polls, in growing steps, until one outlasts the work.
pub fn sweep_deadlines(mut run: impl FnMut(&RunOptions)) {
    for poll_count in std::iter::successors(Some(0), |count| Some(count + 1 + count / 4)) {
        let stop = Stop::on_clock(Clock::start_polled(POLL_DURATION), POLL_DURATION * poll_count);
        run(&RunOptions { stop: stop.clone(), threads: Some(NonZeroUsize::MIN), ..RunOptions::default() });
        if stop.remaining() > POLL_DURATION * poll_count / 2 || poll_count > 3000 {
            break;
        }
    }
}

/// Returns the optimum of the file that `input` writes.
pub fn solve_written(input: &Input) -> Option<u32> {
    let mut json = Vec::new();
    input.write_json(&mut json).unwrap();
    let input = Input::parse(&Text::new("written.json", &json).unwrap(), None).unwrap();
    solve_fully(&Problem::of(&input).unwrap()).stages
}

fn solve_fully(problem: &Problem) -> Outcome {
    solve(problem, &Options::default()).unwrap()
}

#[track_caller]
fn check_summary(summary: SolveSummary, optimum: Option<u32>, seed: u64) {
    let [bound, optimum, stages] = [summary.lower_bound, optimum, summary.stages].map(|it| it.unwrap_or(u32::MAX));
    assert!(bound <= optimum && optimum <= stages, "seed {seed}: {summary:?}");
    assert!(summary.status != Status::Optimal || bound == stages, "seed {seed}");
}

#[test]
fn the_optimum_of_a_p4_program_is_that_of_brute_force() {
    let mut counts = [0; 3];
    for (seed, case) in seeds(3000).map(|seed| (seed, Case::tiny_p4(seed))) {
        let (problem, optimum) = (case.to_problem(), Oracle::new(&case).find_optimum());
        assert_eq!([solve_fully(&problem).stages, solve_written(&case.to_input())], [optimum; 2], "seed {seed}");
        counts[usize::from(optimum.is_none()) + usize::from(!problem.obstacles().is_empty())] += 1;
        let mut input = case.to_input();
        input.assume(Assumption::WithoutObstacles).unwrap();
        assert_eq!(solve_written(&input), solve_fully(&problem.without_obstacles()).stages, "seed {seed}");
    }
    assert!(counts.iter().all(|&count| count > 200), "{counts:?}");
}

#[test]
fn a_bound_its_certificate_and_its_reason_hold_at_any_deadline() {
    let (mut unproven_count, mut non_minimal_count) = (0, 0);
    for (seed, case) in Case::all_with_p4(150) {
        let (problem, oracle) = (case.to_problem(), Oracle::new(&case));
        let optimum = oracle.find_optimum();
        // A core leaves out the stateful operations that it does not need, which brute force cannot replay.
        let has_operation = case.program.same_stage.iter().any(|group| group.operation);
        sweep_deadlines(|options| {
            let outcome = solve(&problem, &options.to_solve_options()).unwrap();
            check_summary(outcome.summary(), optimum, seed);
            assert!(outcome.placement.iter().all(|placement| oracle.is_valid(placement)), "seed {seed}");
            unproven_count += usize::from(matches!(outcome.status, Status::Feasible | Status::Unknown));
            if let Some(Reason::Core(core)) = explain(&problem, &outcome, None, options).unwrap().reason {
                let horizon = core.stages.unwrap_or(oracle.get_sufficient_horizon());
                assert!(has_operation || !build_core_oracle(&case, &core, false).fits(horizon), "seed {seed}");
                assert!(core.proved_by.is_some(), "seed {seed}");
                non_minimal_count += usize::from(!core.minimal);
            }
            let certificate = Certificate::new(&problem, &outcome, &options.stop).unwrap();
            let checked = check_certificate(&problem, &Text::new("certificate", certificate.as_bytes()).unwrap());
            assert!(
                checked.valid && checked.lower_bound.unwrap_or(u32::MAX) <= optimum.unwrap_or(u32::MAX),
                "seed {seed}"
            );
        });
    }
    assert!(unproven_count > 50 && non_minimal_count > 50, "{unproven_count} {non_minimal_count}");
}

#[test]
fn the_range_of_a_block_the_moves_and_the_peak_hold_at_any_deadline() {
    let mut unproven_counts = [0; 3];
    for (seed, case) in Case::all_with_p4(80) {
        let (problem, random) = (case.to_problem(), &mut Rng::with_seed(!seed));
        let outcome = solve_fully(&problem);
        let Some((best, stages)) = outcome.placement.as_ref().zip(outcome.stages.filter(|&it| it < 6)) else {
            continue;
        };
        let (all, name) = (Oracle::new(&case).list_placements(stages, usize::MAX), &case.program.blocks[0].name);
        let (first, last) = all.iter().filter_map(|placement| placement.stage_of(name)).minmax().into_option().unwrap();
        let old: Placement = problem.blocks().map(|block| (block, random.u32(..stages))).collect();
        let count_moves = |new: &Placement| new.iter().filter(|&(block, to)| old.stage_of(block) != Some(to)).count();
        let min_moves = all.iter().map(count_moves).min().unwrap();
        // steady.rs checks the peak with no deadline against brute force.
        let min_peak = lowest_peak(&problem, &mut outcome.clone(), None, &RunOptions::default()).unwrap().unwrap().peak;
        sweep_deadlines(|options| {
            let range = explain_block(&problem, best, name, options).unwrap();
            for (extreme, expected) in [(range.earliest, first), (range.latest, last)] {
                assert!(
                    (first..=last).contains(&extreme.stage) && (!extreme.proven || extreme.stage == expected),
                    "seed {seed}"
                );
                unproven_counts[0] += usize::from(!extreme.proven);
            }
        });
        sweep_deadlines(|options| {
            let earlier = Earlier::new(&old, problem.blocks());
            let found = fewest_moves(&problem, &mut outcome.clone(), &earlier, None, &options.stop).unwrap().unwrap();
            assert!((found.moves_lower_bound..=found.moves.len()).contains(&min_moves), "seed {seed}");
            assert!(!found.moves_proven || found.moves.len() == min_moves, "seed {seed}");
            unproven_counts[1] += usize::from(!found.moves_proven);
        });
        sweep_deadlines(|options| {
            let found = lowest_peak(&problem, &mut outcome.clone(), None, options).unwrap().unwrap();
            assert!((found.peak_lower_bound..=found.peak).contains(&min_peak), "seed {seed}");
            assert!(!found.peak_proven || found.peak == min_peak, "seed {seed}");
            assert_eq!(found.peak_proved_by.is_some(), found.peak_lower_bound > 0.0, "seed {seed}");
            unproven_counts[2] += usize::from(!found.peak_proven);
        });
    }
    assert!(unproven_counts.iter().all(|&count| count > 50), "{unproven_counts:?}");
}

#[test]
fn a_capacity_holds_at_any_deadline() {
    let mut unproven_count = 0;
    for (seed, case) in seeds(150).map(|seed| (seed, Case::tiny_tables(seed))) {
        let Some(index) = case.program.blocks.iter().position(|block| block.entries.is_some()) else { continue };
        let (problem, name) = (case.to_problem(), case.program.blocks[index].name.as_str());
        // Brute force places each entry, so the oracle of sizes is the solver, which other tests check against it.
        let fits = |entries| {
            let resized = case.modify(|case| case.program.blocks[index].entries = Some(entries));
            solve_fully(&resized.to_problem()).stages.is_some_and(|stages| stages <= 4)
        };
        sweep_deadlines(|options| {
            let options = Options { max_stages: Some(4), ..options.to_solve_options() };
            let table = capacity(&problem, &[name], &options, &|_, _| {}).unwrap().tables.remove(0);
            assert!(
                (table.entries == 0 || fits(table.entries)) && !fits(table.upper_bound.unwrap() + 1),
                "seed {seed}"
            );
            assert_eq!(table.proven, table.upper_bound == Some(table.entries), "seed {seed}");
            unproven_count += usize::from(!table.proven);
        });
    }
    assert!(unproven_count > 100, "{unproven_count}");
}

/// Checks each claim of `found`. `get_optimum` gives the optimum of an edited case.
fn check_what_if(case: &Case, found: &WhatIf, get_optimum: &mut dyn FnMut(Option<&Edit>) -> Option<u32>, seed: u64) {
    let optimum = get_optimum(None);
    check_summary(found.summary, optimum, seed);
    assert!(found.changes.is_sorted_by_key(|saving| (saving.safety, saving.stages)), "seed {seed}");
    for saving in &found.changes {
        let (edit, new_optimum) = (&saving.edit, get_optimum(Some(&saving.edit)).unwrap());
        assert!(Oracle::new(&apply_edit(case, edit)).is_valid(&saving.placement), "seed {seed}: {edit}");
        assert!(
            new_optimum == saving.stages || (!saving.optimal && new_optimum < saving.stages),
            "seed {seed}: {edit}"
        );
        assert_eq!(
            saving.saved.map(|saved| saving.stages + saved.max(1)),
            found.summary.lower_bound,
            "seed {seed}: {edit}"
        );
        for smaller in list_smaller_edits(edit).iter().filter(|_| saving.least) {
            assert_eq!(get_optimum(Some(smaller)), optimum, "seed {seed}: {smaller}");
        }
    }
    for edit in &found.saves_nothing {
        assert_eq!(get_optimum(Some(edit)), optimum, "seed {seed}: {edit}");
    }
}

/// Returns the brute-force optimum after an edit, with memoization.
fn memoize_optima(case: &Case) -> impl FnMut(Option<&Edit>) -> Option<u32> {
    let mut optima = std::collections::HashMap::new();
    move |edit| {
        let compute = || Oracle::new(&edit.map_or(case.clone(), |edit| apply_edit(case, edit))).find_optimum();
        *optima.entry(format!("{edit:?}")).or_insert_with(compute)
    }
}

#[test]
fn a_saving_is_valid_and_minimal_and_none_is_missed() {
    let (mut kinds, mut nothing_count) = (HashSet::new(), 0);
    for (seed, case) in Case::all_with_p4(300).filter(|(_, case)| case.to_problem().obstacles().is_empty()) {
        let (problem, mut get_optimum) = (case.to_problem(), memoize_optima(&case));
        let found = what_if(&problem, &solve_fully(&problem), &RunOptions::default(), &|_, _| {}).unwrap();
        check_what_if(&case, &found, &mut get_optimum, seed);
        assert!(found.undecided.is_empty(), "seed {seed}");
        for saving in &found.changes {
            assert!(
                saving.optimal && saving.least != list_smaller_edits(&saving.edit).is_empty(),
                "seed {seed}: {}",
                saving.edit
            );
            if let Some(flag) = saving.flag.clone() {
                let mut input = case.to_input();
                input.assume(flag).unwrap();
                assert_eq!(solve_written(&input), Some(saving.stages), "seed {seed}: {}", saving.edit);
            }
            kinds.insert(std::mem::discriminant(&saving.edit));
        }
        nothing_count += found.saves_nothing.len();

        let is_listed = |names: [&String; 2]| {
            let has_names = |edit: &Edit| matches!(edit, Edit::IgnoreDependency { between } if names.iter().all(|it| between.contains(it)));
            found.changes.iter().any(|saving| has_names(&saving.edit))
        };
        for names in case.program.blocks.iter().map(|block| &block.name).array_combinations() {
            let edit = Edit::IgnoreDependency { between: names.map(String::clone) };
            assert_eq!(is_listed(names), get_optimum(Some(&edit)) != found.summary.stages, "seed {seed}: {edit}");
        }
    }
    assert!(kinds.len() == 17 && nothing_count > 300, "{kinds:?} {nothing_count}");
}

#[test]
fn forbidding_a_class_removes_its_savings_and_no_other() {
    let mut removed_count = 0;
    for (seed, case) in Case::all_with_p4(100).filter(|(_, case)| case.to_problem().obstacles().is_empty()) {
        let (problem, options) = (case.to_problem(), RunOptions::default());
        let safety = [Safety::Size, Safety::Behavior, Safety::Hardware, Safety::Annotation][seed as usize / 2 % 4];
        let outcome = solve_fully(&problem);
        let all = what_if(&problem, &outcome, &options, &|_, _| {}).unwrap().changes;
        let found = what_if_except(&problem, &outcome, &[Forbidden::Class(safety)], &options, &|_, _| {}).unwrap();
        check_what_if(&case, &found, &mut memoize_optima(&case), seed);
        assert!(found.changes.iter().all(|saving| saving.safety != safety), "seed {seed}");
        for saving in all.iter().filter(|saving| saving.safety != safety) {
            assert!(
                found.changes.iter().any(|it| it.description == saving.description),
                "seed {seed}: {}",
                saving.edit
            );
        }
        removed_count += all.iter().filter(|saving| saving.safety == safety).count();
    }
    assert!(removed_count > 20, "{removed_count}");
}

#[test]
fn what_if_claims_nothing_false_at_any_deadline() {
    let mut undecided_count = 0;
    for (seed, case) in Case::all_with_p4(30) {
        let (problem, mut get_optimum) = (case.to_problem(), memoize_optima(&case));
        sweep_deadlines(|options| {
            let found =
                what_if(&problem, &solve(&problem, &options.to_solve_options()).unwrap(), options, &|_, _| {}).unwrap();
            check_what_if(&case, &found, &mut get_optimum, seed);
            undecided_count += found.undecided.len();
        });
    }
    assert!(undecided_count > 500, "{undecided_count}");
}

#[test]
fn a_saving_without_obstacles_holds_under_its_flag() {
    let mut ended_count = 0;
    for (seed, case) in seeds(1500).map(|seed| (seed, Case::tiny_p4(seed))) {
        let obstacle_count = case.to_problem().obstacles().len();
        if obstacle_count == 0 {
            continue;
        }
        let problem = case.to_problem().without_obstacles();
        for saving in what_if(&problem, &solve_fully(&problem), &RunOptions::default(), &|_, _| {}).unwrap().changes {
            let edited_problem = apply_edit(&case, &saving.edit).to_problem();
            ended_count += usize::from(edited_problem.obstacles().len() < obstacle_count);
            assert_eq!(
                solve_fully(&edited_problem.without_obstacles()).stages,
                Some(saving.stages),
                "seed {seed}: {}",
                saving.edit
            );
            if let Some(flag) = saving.flag {
                let mut input = case.to_input();
                input.assume_all([flag, Assumption::WithoutObstacles]).unwrap();
                assert_eq!(solve_written(&input), Some(saving.stages), "seed {seed}: {}", saving.edit);
            }
        }
    }
    assert!(ended_count > 30, "{ended_count}");
}

#[test]
fn a_diff_reports_the_groups_that_changed_members_at_any_deadline() {
    let (mut moved_count, mut undecided_count) = (0, 0);
    for (seed, old) in seeds(1200).map(|seed| (seed, Case::tiny_p4(seed))) {
        let random = &mut Rng::with_seed(!seed);
        let old = old
            .modify(|case| case.program.same_stage.iter_mut().for_each(|it| (it.array, it.operation) = (None, false)));
        let new = old.modify(|case| {
            let (names, member_count) =
                (case.program.blocks.iter().map(|block| block.name.clone()), random.usize(1..=2));
            case.program
                .same_stage
                .last_mut()
                .into_iter()
                .for_each(|group| group.blocks = random.choose_multiple(names.clone(), member_count));
        });
        let [old_optimum, new_optimum] = [&old, &new].map(|case| Oracle::new(case).find_optimum());
        let [old_problem, new_problem] = [&old, &new].map(Case::to_problem);
        let mut check = |options: &RunOptions, is_unlimited: bool| {
            let [old_outcome, new_outcome] =
                [&old_problem, &new_problem].map(|it| solve(it, &options.to_solve_options()).unwrap());
            let found = diff((&old_problem, &old_outcome), (&new_problem, &new_outcome), options).unwrap();
            let order = new_optimum.unwrap_or(u32::MAX).cmp(&old_optimum.unwrap_or(u32::MAX));
            assert!(found.is_regression().is_none_or(|is_worse| is_worse == order.is_gt()), "seed {seed}");
            assert!(found.needs_more.is_none() || order.is_ne(), "seed {seed}");
            let change = new_optimum.zip(old_optimum).map(|(new, old)| i64::from(new) - i64::from(old));
            assert!(found.change.is_none() || found.change == change, "seed {seed}");
            assert!(!is_unlimited || (found.minimal && found.causes.is_empty() == order.is_eq()), "seed {seed}");
            assert!(found.needs_more.is_none() || !found.minimal || !found.causes.is_empty(), "seed {seed}");
            for cause in &found.causes {
                let is_of_groups = matches!(
                    cause,
                    Difference::Group { .. } | Difference::GroupDemand { .. } | Difference::GroupMoved { .. }
                );
                assert!(is_of_groups && found.causes_proved_by.is_some(), "seed {seed}: {cause}");
                moved_count += usize::from(is_unlimited && matches!(cause, Difference::GroupMoved { .. }));
            }
            undecided_count += usize::from(found.is_regression().is_none() || !found.minimal);
        };
        check(&RunOptions::default(), true);
        if seed % 4 == 0 {
            sweep_deadlines(|options| check(options, false));
        }
    }
    assert!(moved_count > 10 && undecided_count > 100, "{moved_count} {undecided_count}");
}
