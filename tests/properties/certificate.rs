//! Every result has a certificate that holds, and no certificate holds that claims too much.

use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::case::Case;
use super::oracle::Oracle;
use super::{parity, seeds};
use crate::checker::certificate::envelope::{compute_checksum, get_fingerprint};
use crate::checker::certificate::{check_text, compute_sufficient_stages};
use crate::checker::placement::{Dependence, Paths};
use crate::model::chip_obstacles::OriginalProgram;
use crate::model::graph::Dependents;
use crate::p4::Location;
use crate::{Certificate, Checked, Control, Engine, Input, Options, Outcome, Placement, Problem, Stop, solve, verify};

fn check_certificate_text(problem: &Problem, text: &str) -> Checked {
    check_text(problem, text, &Location::default()).into()
}

/// The text of a certificate that has been checked to say just what the outcome does.
#[track_caller]
fn certify_outcome(problem: &Problem, outcome: &Outcome, seed: u64) -> String {
    let certificate = Certificate::new(problem, outcome, &Stop::never());
    let text = certificate.unwrap_or_else(|error| panic!("seed {seed}: {error}")).text;
    let expected = Checked {
        valid: true,
        stages: outcome.stages,
        lower_bound: outcome.lower_bound,
        certified: true,
        ..Checked::default()
    };
    assert_eq!(check_certificate_text(problem, &text), expected, "seed {seed}:\n{text}");
    text
}

/// All lines but the checksum.
fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().dropping_back(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn append_checksum(body: &str) -> String {
    format!("{body}\n{}\n", json!({ "checksum": compute_checksum(body) }))
}

/// Checks lines as the argument for another bound, of another problem.
fn check_lines(problem: &Problem, bound: Option<u32>, lines: &[Value]) -> Checked {
    let claim = json!({ "problem": get_fingerprint(problem), "lower_bound": bound, "placement": null, "parts": {} });
    check_certificate_text(problem, &append_checksum(&[&lines[0], &claim].into_iter().chain(&lines[2..]).join("\n")))
}

/// Too large for brute force, and hard enough for the search to learn.
fn generate_larger_cases(count: u64) -> impl Iterator<Item = (u64, Case)> {
    seeds(count).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let case = match seed % 5 {
            0 => Case::random(rng, 9).with_tables(rng, 20),
            1 => Case::random(rng, 9).with_separations(rng),
            2 => Case::random(rng, 6).with_tables(rng, 12).with_separations(rng),
            3 => parity::case(seed),
            _ => Case::random(rng, 16),
        };
        (seed, case)
    })
}

#[test]
fn every_result_is_certified_and_every_kind_of_line_occurs() {
    let kinds = "multiple path tables rounding among weights loads units stretch cases lemma alone load evens parts apart nest count";
    let mut counts: BTreeMap<&str, usize> = kinds.split(' ').map(|kind| (kind, 0)).collect();
    for (seed, case) in Case::all_with_p4(4000).chain(generate_larger_cases(1500)) {
        let problem = case.to_problem();
        let mut outcome = solve(&problem, &Options::default()).unwrap();
        let mut text = certify_outcome(&problem, &outcome, seed);
        assert!(outcome.stages <= Some(compute_sufficient_stages(&problem)), "seed {seed}");
        // This makes the certificate use LP weight functions.
        outcome.proved_by = crate::Method::Counting;
        text += &certify_outcome(&problem, &outcome, seed);
        counts.iter_mut().for_each(|(kind, count)| *count += usize::from(text.contains(&format!("\"{kind}\":"))));
    }
    assert!(counts.values().all(|&count| count >= 10), "{counts:?}");
}

#[test]
fn the_results_of_highs_and_the_answers_to_whether_it_fits_are_certified() {
    for (seed, case) in Case::all_tiny(500) {
        let problem = case.to_problem();
        let by_highs = solve(&problem, &Options { engine: Engine::Ilp, ..Options::default() }).unwrap();
        certify_outcome(&problem, &by_highs, seed);
        for max_stages in by_highs.stages.map_or([1, 40], |optimum| [optimum - 1, optimum]) {
            let options = Options { max_stages: Some(max_stages), ..Options::default() };
            certify_outcome(&problem, &solve(&problem, &options).unwrap(), seed);
        }
    }
}

#[test]
fn with_no_time_a_certificate_holds_for_the_bound_that_it_states() {
    let (stop, mut short) = (Stop::never(), 0);
    stop.cancel();
    for (seed, case) in generate_larger_cases(200) {
        let problem = case.to_problem();
        let outcome = solve(&problem, &Options::default()).unwrap();
        let certificate = Certificate::new(&problem, &outcome, &stop).unwrap();
        let Checked { valid, stages, lower_bound, .. } = check_certificate_text(&problem, &certificate.text);
        assert_eq!((valid, stages, lower_bound), (true, outcome.stages, certificate.lower_bound()), "seed {seed}");
        short += usize::from(lower_bound != outcome.lower_bound);
    }
    assert!(short > 50, "{short}");
}

#[test]
fn a_wrong_bound_is_an_error_and_not_a_certificate() {
    for (seed, case) in Case::all_tiny(300) {
        let problem = case.to_problem();
        let mut outcome = solve(&problem, &Options::default()).unwrap();
        let Some(optimum) = outcome.stages else { continue };
        for wrong in [Some(optimum + 1), None] {
            outcome.lower_bound = wrong;
            let error = Certificate::new(&problem, &outcome, &Stop::never()).unwrap_err();
            assert!(error.to_string().contains("a placement beats the bound"), "seed {seed}");
        }
    }
}

/// Moves one number of a text a little, or to an end of its range.
fn mutate_number(text: &str, rng: &mut Rng) -> String {
    let mut items =
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(<[u8]>::to_vec).collect_vec();
    if let Some(item) = rng.choice(items.iter_mut().filter(|item| item[0].is_ascii_digit()).collect_vec()) {
        let old: i64 = String::from_utf8_lossy(item).parse().unwrap_or(0);
        let extremes = [0, -1, i32::MAX.into(), i32::MIN.into(), u32::MAX.into(), i64::MAX];
        let near = old.saturating_add([-2, -1, -1, 1, 1, 2][rng.usize(..6)]);
        *item = if rng.u8(..8) == 0 { extremes[rng.usize(..6)] } else { near }.to_string().into_bytes();
    }
    String::from_utf8(items.concat()).unwrap()
}

fn mutate_lines(lines: &mut Vec<Value>, rng: &mut Rng) {
    let (index, other) = (rng.usize(2..lines.len()), rng.usize(2..lines.len()));
    match rng.u8(..8) {
        0 if index > 2 => _ = lines.remove(index),
        1 if index > 2 && other > 2 => lines.swap(index, other),
        _ => {
            let changed = serde_json::from_str(&mutate_number(&lines[index].to_string(), rng));
            lines[index] = changed.unwrap_or_default();
        }
    }
}

/// Mostly makes the problem a little easier, and keeps its blocks.
fn mutate_case(case: &mut Case, rng: &mut Rng) {
    let (Case { program, chip, control }, kind) = (case, rng.u8(..14));
    let (resource, block) = (rng.usize(..chip.resources.len()), rng.usize(..program.blocks.len()));
    let (limits, block) = (&mut chip.resources[resource], &mut program.blocks[block]);
    match kind {
        0 => limits.per_stage += 1,
        1 => limits.per_fold = limits.per_fold.map(|limit| limit + 1),
        2 => limits.max_even_stages = limits.max_even_stages.map(|limit| limit + 1),
        3 => limits.shared = true,
        4 => chip.fold.iter_mut().for_each(|fold| fold.offset = rng.u32(..4)),
        5 => block.demand.values_mut().for_each(|amount| *amount = amount.saturating_sub(1)),
        6 => _ = block.writes.pop(),
        7 => (block.pin, block.earliest, block.latest) = (None, None, block.latest.map(|latest| latest + 1)),
        8 => (block.whole, block.entries) = (false, block.entries.map(|entries| 1.max(entries - 1))),
        9 => program.dependencies.iter_mut().for_each(|rule| rule.lag = rule.lag.saturating_sub(1)),
        10 => _ = program.same_stage.pop(),
        11 => _ = program.apart.pop(),
        12 => program.nests.iter_mut().for_each(|nest| _ = nest.outsiders.pop()),
        _ => *control = [Control::Branches, Control::Classic][rng.usize(..2)],
    }
}

#[test]
fn no_mutation_gets_a_bound_above_the_optimum_accepted() {
    let (mut relaxed_count, mut still_valid) = (0, 0);
    for (seed, case) in Case::all_tiny(1500) {
        let (rng, problem) = (&mut Rng::with_seed(!seed), case.to_problem());
        let outcome = solve(&problem, &Options::default()).unwrap();
        let lines = parse_lines(&certify_outcome(&problem, &outcome, seed));
        for round in 0..4 {
            let case = case.modify(|case| (0..round).for_each(|_| mutate_case(case, rng)));
            let (problem, Some(optimum)) = (case.to_problem(), Oracle::new(&case).find_optimum()) else { continue };
            relaxed_count += usize::from(outcome.lower_bound.is_none_or(|bound| bound > optimum));
            for mutations in 0..8 {
                let mut lines = lines.clone();
                (0..mutations).for_each(|_| mutate_lines(&mut lines, rng));
                for bound in [Some(optimum + 1), outcome.lower_bound.filter(|&bound| bound > optimum)] {
                    assert!(!check_lines(&problem, bound, &lines).valid, "seed {seed}: {bound:?} by {lines:?}");
                }
                still_valid += usize::from(check_lines(&problem, Some(optimum), &lines).valid);
            }
        }
    }
    assert!(relaxed_count > 500 && still_valid > 5000, "{relaxed_count} {still_valid}");
}

/// Generates random certificate lines, given the value of each variable in `placement`.
struct LineGenerator<'a> {
    problem: &'a Problem,
    placement: &'a Placement,
    rng: Rng,
    stages: u32,
    /// The name and the value of each variable that has been declared.
    values: Vec<(String, i64)>,
}

impl LineGenerator<'_> {
    fn draw_block(&mut self) -> usize {
        self.rng.usize(..self.problem.program.blocks.len())
    }

    fn draw_resource(&mut self) -> usize {
        self.rng.usize(..self.problem.chip.resources.len())
    }

    /// The lines that declare every variable.
    fn declare_variables(&mut self) -> Vec<Value> {
        let mut lines = Vec::new();
        for (resource, loads) in verify(self.problem, self.placement).loads.values().enumerate() {
            lines.push(json!({ "loads": { "resource": resource, "stages": self.stages } }));
            self.values.extend((0..).zip(loads).map(|(stage, &load)| (format!("load{resource}@{stage}"), load as i64)));
            let even_count =
                |count: usize| loads.iter().step_by(2).take(count).filter(|&&load| load > 0).count() as i64;
            if self.problem.chip.resources[resource].max_even_stages.is_some() {
                self.values
                    .extend((0..=loads.len() / 2).map(|count| (format!("evens{resource}@{count}"), even_count(count))));
            }
        }
        for (id, block) in self.problem.program.blocks.iter().enumerate() {
            let (parts, unit) = (crate::checker::placement::get_parts(block, self.placement), self.rng.u64(1..4));
            lines.push(json!({ "units": { "table": id, "entries": unit } }));
            for (name, part) in [("first", parts[0]), ("last", parts[parts.len() - 1])] {
                self.values.push((format!("{name}{id}"), part.stage.into()));
            }
            let up_to = |stage| parts.iter().filter(|part| part.stage <= stage).map(|part| part.entries).sum::<u64>();
            self.values.extend((0..self.stages).map(|at| (format!("units{id}@{at}"), up_to(at).div_ceil(unit) as i64)));
        }
        lines
    }

    fn draw_weight_function(&mut self) -> Value {
        let some_blocks = |this: &mut Self| (0..this.rng.usize(..8)).map(|_| this.draw_block()).collect_vec();
        let mut spec = json!({ "resource": self.draw_resource(), "tables": some_blocks(self) });
        let weights: BTreeMap<_, _> = some_blocks(self).into_iter().map(|id| (id, self.rng.u8(..4))).collect();
        let options = [
            ("path", json!(some_blocks(self))),
            ("rounding", json!({ "threshold": self.rng.u8(..5), "steps": self.rng.u8(..4) })),
            ("among", json!([self.draw_resource(), self.draw_resource()])),
            ("weights", json!(weights)),
        ];
        options.into_iter().filter(|_| self.rng.u8(..3) == 0).for_each(|(key, value)| spec[key] = value);
        json!({ "measure": spec })
    }

    fn draw_count(&mut self, function_count: usize) -> Value {
        let ends = (0..4).map(|_| self.rng.u32(..self.stages + 3)).sorted().collect_vec();
        let runs = if self.rng.bool() { json!([[ends[0], ends[2]]]) } else { json!(ends.chunks(2).collect_vec()) };
        json!({ "count": [self.rng.usize(..function_count.max(1)), runs] })
    }

    fn draw_rule(&mut self, function_count: usize) -> Value {
        let (stage, index) = (self.rng.u32(..self.stages), self.rng.u8(..2));
        match self.rng.u8(..10) {
            0 => json!({ "alone": [self.draw_resource(), self.draw_block()] }),
            1 => json!({ "load": [self.draw_resource(), stage] }),
            2 => json!({ "evens": [self.draw_resource(), stage] }),
            3 => json!({ "parts": self.draw_block() }),
            4 => json!({ "apart": index }),
            5 => json!({ "nest": index }),
            _ => self.draw_count(function_count),
        }
    }

    fn draw_padding(&mut self, function_count: usize) -> Value {
        let (resource, has_cases) = (self.draw_resource(), self.rng.bool());
        let even_count = self.problem.chip.resources[resource].max_even_stages.filter(|_| has_cases);
        let (relation, stage) = (["<=", ">="][self.rng.usize(..2)], self.rng.u32(..self.stages + 3));
        let step = json!([format!("first{}{relation}{stage}", self.draw_block()), self.draw_count(function_count)]);
        match even_count {
            Some(even_count) => {
                let cases =
                    (0..=even_count).map(|_| Vec::from_iter((self.rng.u8(..4) > 0).then_some(&step))).collect_vec();
                json!({ "stretch": { "resource": resource, "cases": cases, "steps": [] } })
            }
            None => json!({ "stretch": { "resource": resource, "steps": [step] } }),
        }
    }

    /// A false lemma: it denies bounds that the placement keeps.
    fn draw_lemma(&mut self, function_count: usize) -> Value {
        let bounds = self.values.iter().flat_map(|(name, value)| ["<=", ">="].map(|is| format!("{name}{is}{value}")));
        let (bounds, density) = (bounds.collect_vec(), self.rng.u8(2..12));
        let assumed = bounds.into_iter().filter(|_| self.rng.u8(..8) < density).collect_vec();
        json!({ "lemma": { "assume": assumed, "steps": [[null, self.draw_rule(function_count)]] } })
    }
}

#[test]
fn no_line_is_accepted_that_rules_out_a_valid_placement() {
    let (mut accepted, mut refused) = (0, 0);
    for (seed, case) in Case::all_tiny(300).chain(generate_larger_cases(100)) {
        let problem = &case.to_problem();
        let outcome = solve(problem, &Options::default()).unwrap();
        let (Some(placement), Some(stages)) = (&outcome.placement, outcome.stages) else { continue };
        let mut generator = LineGenerator { problem, placement, rng: Rng::with_seed(seed), stages, values: Vec::new() };
        let mut lines = parse_lines(&certify_outcome(problem, &outcome, seed))[..3].to_vec();
        lines.extend(generator.declare_variables());
        let mut function_count = 0;
        for round in 0..60 {
            let line = match round {
                ..3 => {
                    json!({ "multiple": { "resource": generator.draw_resource(), "factor": generator.rng.u8(..4) } })
                }
                3..12 => generator.draw_weight_function(),
                12..24 => generator.draw_padding(function_count),
                _ => generator.draw_lemma(function_count),
            };
            lines.push(line.clone());
            let fault = check_lines(problem, Some(stages + 1), &lines).fault;
            let fault = fault.unwrap_or_else(|| panic!("seed {seed}: {lines:?}"));
            if fault.contains("its steps end before") {
                assert!(line.get("lemma").is_none(), "seed {seed}: {lines:?}");
                (accepted, function_count) =
                    (accepted + 1, function_count + usize::from(line.get("measure").is_some()));
            } else {
                refused += usize::from(fault.contains("does not follow"));
                lines.pop();
            }
        }
    }
    assert!(accepted > 3000 && refused > 10_000, "{accepted} {refused}");
}

#[test]
fn no_damage_makes_the_checker_panic_or_goes_unnoticed() {
    for (seed, case) in generate_larger_cases(150) {
        let (rng, problem) = (&mut Rng::with_seed(seed), case.to_problem());
        let outcome = solve(&problem, &Options::default()).unwrap();
        let text = certify_outcome(&problem, &outcome, seed);
        let body = text.lines().dropping_back(1).join("\n");
        for _ in 0..60 {
            let (index, other) = (rng.usize(..body.len()), rng.usize(..body.len()));
            let end = body.len().min(other + rng.usize(..30));
            let damaged = match rng.u8(..5) {
                0 => body[..index].into(),
                1 => [&body[..index], &body[other..end], &body[index..]].concat(),
                2 => format!("{}{}{}", &body[..index], rng.char('!'..='\u{ff}'), &body[index + 1..]),
                _ => mutate_number(&body, rng),
            };
            let is_same = compute_checksum(&damaged) == compute_checksum(&body)
                || damaged.replace('\n', "") == body.replace('\n', "");
            assert!(
                is_same || !check_certificate_text(&problem, &text.replacen(&body, &damaged, 1)).valid,
                "seed {seed}"
            );
            // With a checksum to match, the damage reaches the rules.
            let found = check_certificate_text(&problem, &append_checksum(&damaged));
            let is_true = outcome.stages.is_none() || found.lower_bound.is_some_and(|it| Some(it) <= outcome.stages);
            assert!(!found.valid || is_true, "seed {seed}");
        }
    }
}

/// The cases have no branches, steps or stateful operations; P4 programs do.
#[test]
fn the_checker_and_the_solver_derive_the_same_dependencies() {
    let directory = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/p4")).unwrap();
    let inputs = directory.filter_map(|entry| Input::read(&entry.unwrap().path(), None).ok()).collect_vec();
    assert!(inputs.len() > 15);
    let readings = [Control::Paths, Control::Branches, Control::Classic];
    let of_p4 =
        inputs.iter().cartesian_product(readings).map(|(it, reading)| Problem::new(&it.program, &it.chip, reading));
    for problem in of_p4.map(Result::unwrap).chain(generate_larger_cases(300).map(|(_, case)| case.to_problem())) {
        let (paths, solvers, mut found) = (Paths::new(&problem.program), problem.dependencies(), Dependents::default());
        let (own, ids) = (Dependence::new(&problem, &paths), problem.program.blocks.indices());
        for (from, to) in ids.clone().cartesian_product(ids) {
            solvers.find_dependents(from, &mut found);
            let theirs = solvers.list_implied(from, to, &found).map(|it| (it.kind, it.lag, it.variables)).collect_vec();
            let names =
                |kind| own.list_variables(from, to, kind).map(|id| problem.program.variables[id].clone()).collect();
            let kinds = own.find_dependents(from).into_iter().filter(|it| it.blocks.contains(to.index()));
            assert_eq!(kinds.map(|it| (it.kind, it.lag, names(it.kind))).collect_vec(), theirs);
        }
    }
}

#[test]
fn the_checker_refuses_a_derived_obstacle_that_is_false() {
    let mut kinds = std::collections::HashSet::new();
    for (seed, case) in seeds(1500).map(|seed| (seed, Case::tiny_p4(seed))) {
        let obstructed = case.to_problem();
        let Some(original) = &obstructed.original else { continue };
        let lines = parse_lines(&certify_outcome(&obstructed, &solve(&obstructed, &Options::default()).unwrap(), seed));
        // The same obstacles are then claimed of the relaxed program, as a fault in their derivation would.
        let relaxed = obstructed.clone().without_obstacles();
        if solve(&relaxed, &Options::default()).unwrap().stages.is_some() {
            let (program, obstacles) = (relaxed.program, original.obstacles.clone());
            let mut faulty = obstructed.clone();
            faulty.original = Some(OriginalProgram { program, obstacles, group_indices: Vec::new() }.into());
            let fault = check_lines(&faulty, None, &lines).fault;
            assert!(fault.is_some_and(|fault| fault.contains("this obstacle does not follow")), "seed {seed}");
            kinds.extend(original.obstacles.iter().map(|obstacle| format!("{:?}", obstacle.kind)));
        }
    }
    assert_eq!(kinds.len(), 5, "{kinds:?}");
}
