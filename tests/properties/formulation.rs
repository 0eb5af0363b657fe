//! Each form of the integer program against brute force: in HiGHS, and as a file in GLPK and CBC.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::analysis::ProofStatus;
use crate::formulation::{ExportOptions, ModelFormat};
use crate::milp::Model;
use crate::milp::highs::{HighsRun, Settings};
use crate::solver::formulation::{Labels, add_fold_splits, build_model, build_model_with};
use crate::solver::instance::{Instance, Schedule, Stage};
use crate::{Export, Options, RunOptions, Stop, solve, write_proof};

/// Without tightening and relaxations, which decide most tiny cases before any row matters.
#[test]
fn with_step_rows_and_with_compact_ones_the_optimum_is_that_of_brute_force() {
    for (seed, case) in Case::all_tiny(700) {
        let (oracle, problem, stop) = (Oracle::new(&case), case.to_problem(), Stop::never());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let order = problem.compute_order().unwrap();
        let (instance, labels) = (Instance::new(&problem, &order).unwrap(), Labels::new(&problem, &order));
        for max_step_rows in [usize::MAX, 0] {
            let counts = instance.compute_window_bound()..optimum as Stage + 1;
            let built = Model::build(&stop, |model| build_model_with(model, &instance, &labels, counts, max_step_rows));
            let (model, layout) = built.unwrap();
            let found = HighsRun::start(model, Settings::default(), &stop).wait();
            assert_eq!(found.bound, Some(optimum.into()), "seed {seed}");
            let placement =
                layout.decode_schedule(&instance, &found.values.unwrap()).to_placement(&problem, &order, &instance);
            assert!(oracle.is_valid(&placement) && placement.stage_count() == optimum, "seed {seed}");
        }
    }
}

/// HiGHS silently drops a start that violates a row.
#[test]
fn every_valid_placement_is_a_solution() {
    for (seed, case) in Case::all_tiny(200) {
        let (oracle, problem, stop) = (Oracle::new(&case), case.to_problem(), Stop::never());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let order = problem.compute_order().unwrap();
        let (instance, labels) = (Instance::new(&problem, &order).unwrap(), Labels::new(&problem, &order));
        for (index, placement) in oracle.list_placements(optimum + 2, 200).iter().enumerate().step_by(33) {
            let schedule = Schedule::from_placement(&problem, &order, &instance, placement);
            let built = Model::build(&stop, |model| {
                let (counts, max_step_rows) =
                    (instance.compute_window_bound()..optimum as Stage + 2, [usize::MAX, 0][index % 2]);
                let values = build_model_with(model, &instance, &labels, counts, max_step_rows)?
                    .encode_schedule(&instance, &schedule);
                values.into_iter().try_for_each(|(column, value)| model.equal(format_args!(""), column, value))
            });
            let found = HighsRun::start(built.unwrap().0, Settings::default(), &stop).wait();
            assert_eq!(found.bound, Some(instance.count_stages(&schedule.stages).into()), "seed {seed}");
        }
    }
}

#[test]
fn fold_splits_cut_off_no_valid_placement() {
    let mut checked_count = 0;
    for (seed, case) in Case::all_tiny(1500) {
        let (oracle, problem, stop) = (Oracle::new(&case), case.to_problem(), Stop::never());
        let Some(optimum) = oracle.find_optimum() else { continue };
        let order = problem.compute_order().unwrap();
        let (instance, labels) = (Instance::new(&problem, &order).unwrap(), Labels::new(&problem, &order));
        for placement in oracle.list_placements(optimum + 1, 40).iter().step_by(8) {
            let schedule = Schedule::from_placement(&problem, &order, &instance, placement);
            let built = Model::build(&stop, |model| {
                let horizon = optimum as Stage + 1;
                let layout = build_model(model, &instance, &labels, instance.compute_window_bound(), horizon)?;
                let first_split = model.next_column();
                add_fold_splits(model, &instance, &labels, &layout, horizon)?;
                for (column, value) in layout.encode_schedule(&instance, &schedule) {
                    model.equal(format_args!(""), column, value)?;
                }
                Ok(model.next_column() > first_split)
            });
            let (model, true) = built.unwrap() else { break };
            let found = HighsRun::start(model, Settings::default(), &stop).wait();
            assert_eq!(found.bound, Some(instance.count_stages(&schedule.stages).into()), "seed {seed}");
            checked_count += 1;
        }
    }
    assert!(checked_count >= 100, "only {checked_count} placements had a fold split");
}

/// The optimum by GLPK and by CBC; `None` for infeasible.
pub fn solve_externally(model: &Path) -> [Option<u32>; 2] {
    let solution = model.with_extension("txt");
    let solved = |command: &mut Command| {
        let done = command.arg(&solution).output().expect("scripts/test installs the second solvers");
        assert!(done.status.success() && !String::from_utf8_lossy(&done.stdout).contains("nvalid"), "{done:?}");
        fs::read_to_string(&solution).unwrap()
    };
    let format = if model.extension() == Some("lp".as_ref()) { "--lp" } else { "--freemps" };
    let by_glpk = solved(Command::new("glpsol").arg(format).arg(model).arg("-w"));
    let by_glpk = by_glpk.lines().find(|line| line.starts_with("s mip")).unwrap().split_once(" o ");
    let by_cbc = solved(Command::new("cbc").arg(model).args(["solve", "solution"]));
    let by_cbc = by_cbc.lines().next().unwrap().split_once("Optimal - objective value ");
    [by_glpk, by_cbc].map(|found| found.map(|(_, value)| value.parse::<f64>().unwrap().round() as u32))
}

#[test]
fn glpk_and_cbc_find_the_optimum_of_brute_force_with_tables() {
    let (directory, mut divided) = (tempfile::tempdir().unwrap(), 0);
    for seed in seeds(200) {
        let case = Case::tiny_tables(seed);
        let (optimum, problem) = (Oracle::new(&case).find_optimum(), case.to_problem());
        let options = ExportOptions { plain: seed % 3 > 0, ..ExportOptions::default() };
        let Some(export) = Export::new(&problem, &options).unwrap().model() else { continue };
        let path = directory.path().join(if seed % 2 == 0 { "m.lp" } else { "m.mps" });
        export.write(ModelFormat::of(&path).unwrap(), &mut File::create(&path).unwrap()).unwrap();
        assert_eq!(solve_externally(&path), [optimum; 2], "seed {seed}");
        let placement = solve(&problem, &Options::default()).unwrap().placement.unwrap_or_default();
        divided += placement.divided_tables().count().min(1);
    }
    assert!(divided > 30, "{divided}");
}

/// So long a horizon that the export cuts the windows short.
#[test]
fn a_generous_horizon_leaves_the_optimum_as_it_is() {
    let directory = tempfile::tempdir().unwrap();
    for (seed, case) in Case::all_tiny(60) {
        let Some(optimum) = Oracle::new(&case).find_optimum() else { continue };
        let options = ExportOptions { stages: Some(optimum + 24), ..ExportOptions::default() };
        let (export, path) =
            (Export::new(&case.to_problem(), &options).unwrap().model().unwrap(), directory.path().join("m.lp"));
        export.write(ModelFormat::Lp, &mut File::create(&path).unwrap()).unwrap();
        assert_eq!(solve_externally(&path), [Some(optimum); 2], "seed {seed}");
    }
}

#[test]
fn the_model_of_a_proof_with_tables_has_no_solution() {
    let (directory, mut with_parts) = (tempfile::tempdir().unwrap(), 0);
    for seed in seeds(600) {
        let problem = Case::tiny_tables(seed).to_problem();
        let outcome = solve(&problem, &Options::default()).unwrap();
        assert_eq!(write_proof(&problem, &outcome, directory.path(), &RunOptions::default()), Ok(ProofStatus::Written));
        let path = directory.path().join("infeasible.lp");
        if let Ok(model) = fs::read_to_string(&path) {
            assert_eq!(solve_externally(&path), [None; 2], "seed {seed}");
            with_parts += u32::from(model.contains(" entries("));
        }
    }
    assert!(with_parts >= 10, "{with_parts}");
}

/// Parses each counting argument, and checks it against a verified placement.
#[test]
fn a_count_says_true_things_about_tables_and_groups() {
    let (directory, mut tables, mut groups) = (tempfile::tempdir().unwrap(), 0, 0);
    for seed in seeds(2000) {
        let case = Case::tiny_tables(seed);
        let (problem, blocks) = (case.to_problem(), &case.program.blocks);
        let outcome = solve(&problem, &Options::default()).unwrap();
        assert_eq!(write_proof(&problem, &outcome, directory.path(), &RunOptions::default()), Ok(ProofStatus::Written));
        let text = fs::read_to_string(directory.path().join("argument.txt")).unwrap();
        let (Some((_, rest)), Some(placement)) = (text.split_once("A count of "), &outcome.placement) else { continue };
        let resource = rest.split_once('.').unwrap().0;
        for (weight, owners) in text.lines().filter_map(|line| line.strip_prefix("  ")?.trim().split_once("  ")) {
            let need = |name: &str, entries: u64| {
                let block = blocks.iter().find(|block| block.name == name).unwrap();
                let memory = block.memory.iter().filter(|cost| cost.resource == resource).map(|cost| cost.of(entries));
                memory.sum::<u64>() + u64::from(*block.demand.get(resource).unwrap_or(&0))
            };
            let entries_of = |name: &str| blocks.iter().find(|block| block.name == name).unwrap().entries.unwrap_or(1);
            let of_owner = |owner: &str| match owner.strip_prefix("group ") {
                Some(name) => {
                    groups += 1;
                    case.program.same_stage.iter().find(|group| group.name == name).unwrap().demand[resource].into()
                }
                None => need(owner, entries_of(owner)),
            };
            let taken: u64 = match owners.split_once(": ") {
                None => owners.split(", ").map(of_owner).sum(),
                Some((table, claims)) => {
                    let single_part = [entries_of(table)];
                    let parts = placement.parts_of(table).iter().map(|part| part.entries).collect_vec();
                    let parts = if parts.is_empty() { &single_part[..] } else { &parts };
                    let numbers = claims.split(' ').filter_map(|word| word.parse::<u64>().ok()).collect_vec();
                    assert_eq!(numbers[0], single_part[0], "seed {seed}");
                    if let [_, fewest, max_entries] = numbers[..] {
                        assert!(
                            parts.len() as u64 >= fewest && parts.iter().all(|&part| part <= max_entries),
                            "seed {seed}"
                        );
                    }
                    tables += 1;
                    parts.iter().map(|&entries| need(table, entries)).sum()
                }
            };
            assert!(text.contains("rounded") || weight.parse::<u64>().unwrap() <= taken, "seed {seed}: {text}");
        }
    }
    assert!(tables > 100 && groups > 20, "{tables} {groups}");
}
