//! The library as a compiler calls it.

use std::sync::Mutex;

use stagefit::formulation::{Formulated, PlacementTerms};
use stagefit::good_lp::{self, Expression, SolverModel};
use stagefit::{
    Assumption, Certificate, Chip, Engine, ErrorKind, Input, Options, Placement, PlacementModel, Problem, Progress,
    Report, RunOptions, Status, Stop, Text, check_certificate, explain, explain_block, solve, what_if,
};

use crate::support::get_project_path;

fn read_input(name: &str) -> Input {
    Input::read(get_project_path(&format!("instances/{name}")).as_ref(), None).unwrap()
}

fn read_router() -> Problem {
    Problem::of(&read_input("router")).unwrap()
}

fn parse_problem(json: &str) -> stagefit::Result<Problem> {
    Problem::of(&Input::parse(&Text::of_value("program", json.into())?, None)?)
}

#[test]
fn solves_run_concurrently_in_one_process() {
    let problem = &read_router();
    std::thread::scope(|scope| {
        let engines = [Engine::Both, Engine::Both, Engine::Ilp, Engine::Ilp];
        let runs = engines
            .map(|engine| scope.spawn(move || solve(problem, &Options { engine, ..Options::default() }).unwrap()));
        let [a, b, c, d] = runs.map(|run| run.join().unwrap());
        assert!([&a, &b, &c, &d].iter().all(|outcome| (outcome.status, outcome.stages) == (Status::Optimal, Some(42))));
        assert_eq!((a.placement, c.placement), (b.placement, d.placement));
    });
}

#[test]
fn progress_converges_to_the_result() {
    let seen = Mutex::new(Vec::new());
    solve(
        &read_router(),
        &Options { progress: Some(&|progress| seen.lock().unwrap().push(progress)), ..Options::default() },
    )
    .unwrap();
    let seen: Vec<Progress> = seen.into_inner().unwrap();
    assert!(
        seen.len() > 1 && seen.is_sorted_by(|a, b| a != b && a.lower_bound <= b.lower_bound && a.stages >= b.stages)
    );
    assert_eq!(seen.last().map(|last| (last.stages, last.lower_bound)), Some((Some(42), 42)));
}

#[test]
fn a_callback_can_cancel_and_an_invalid_start_is_an_error() {
    let stop = Stop::never();
    let outcome = solve(
        &read_router(),
        &Options { stop: stop.clone(), progress: Some(&|_| stop.cancel()), ..Options::default() },
    );
    assert_eq!(outcome.unwrap().status, Status::Feasible);
    let error =
        solve(&read_router(), &Options { start: Some(&Placement::default()), ..Options::default() }).unwrap_err();
    assert_eq!(error.to_string(), "the placement to start from is invalid: block 0 has no stage");
}

#[test]
fn options_go_to_another_thread() {
    let options = Options { progress: Some(&|progress| assert!(progress.lower_bound <= 42)), ..Options::default() };
    let outcome = std::thread::spawn(move || solve(&read_router(), &options)).join().unwrap();
    assert_eq!(outcome.unwrap().stages, Some(42));
}

#[test]
fn every_format_reads_from_bytes_as_from_disk() {
    let json = |input: Input| {
        let mut written = Vec::new();
        input.write_json(&mut written).map(|()| String::from_utf8(written).unwrap()).unwrap()
    };
    let text = |path: &str| Text::new(path, &std::fs::read(get_project_path(path)).unwrap()).unwrap();
    for name in ["firewall.json", "pinned.json"] {
        assert_eq!(json(Input::parse(&text(&format!("instances/{name}")), None).unwrap()), json(read_input(name)));
    }
    let build_files =
        ["manifest.json", "source.json", "pipe/graphs/dep.json", "pipe/logs/phv.json", "pipe/logs/resources.json"];
    let contest_files = ["attachment3.csv", "attachment1.csv", "attachment2.csv"];
    for (name, files) in [("edge.tofino", &build_files[..]), ("router", &contest_files[..])] {
        let files: Vec<Text> = files.iter().map(|file| text(&format!("instances/{name}/{file}"))).collect();
        assert_eq!(json(Input::parse_folder(&files, None).unwrap()), json(read_input(name)));
        assert!(Input::parse_folder(&files[..2], None).is_err());
    }
    assert_eq!(Chip::parse(&text("models/rmt.toml")), Chip::built_in("rmt"));

    let (problem, mut csv) = (read_router(), Vec::new());
    let outcome = solve(&problem, &Options::default()).unwrap();
    outcome.placement.as_ref().unwrap().write_csv(&mut csv).unwrap();
    assert_eq!(problem.parse_placement(&Text::new("p.csv", &csv).unwrap()).ok(), outcome.placement);
    let certificate = Certificate::new(&problem, &outcome, &Stop::never()).unwrap();
    assert_eq!(check_certificate(&problem, &Text::new("c", certificate.as_bytes()).unwrap()).lower_bound, Some(42));
}

#[test]
fn an_error_has_a_kind() {
    let missing = Input::read("no-such.json".as_ref(), None).unwrap_err();
    assert_eq!((missing.kind(), missing.file()), (ErrorKind::Io, Some("no-such.json".as_ref())));
    assert_eq!(Chip::built_in("q3").unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(PlacementModel::new(&read_router(), Some(1_000_000)).err().unwrap().kind(), ErrorKind::TooLarge);
}

#[test]
fn an_error_in_a_value_names_its_item() {
    for (second, item) in [
        (r#"{"name": "a"}"#, "program.blocks[1]"),
        (r#"{"pin": 1}"#, "program.blocks[1]"),
        ("7", "program.blocks[1]"),
        (r#"{"name": "b", "nxet": []}"#, "program.blocks[1].nxet"),
        (r#"{"name": "b", "reads": ["x", 5]}"#, "program.blocks[1].reads[1]"),
        ("{\"name\": \"b\",\n\"pin\":\n[1]}", "program.blocks[1].pin"),
        (r#"{"name": "é", "demand": {"a b": -1}}"#, r#"program.blocks[1].demand["a b"]"#),
    ] {
        let error = parse_problem(&format!(r#"{{"blocks": [{{"name": "a"}}, {second}]}}"#)).unwrap_err();
        assert_eq!((error.item().as_deref(), error.file(), error.line()), (Some(item), None, None), "{error}");
    }
}

#[test]
fn an_outcome_serves_only_its_own_problem_or_an_equal_one() {
    let (options, mut changed) = (Options::default(), read_input("firewall.json"));
    let outcome = solve(&Problem::of(&changed).unwrap(), &options).unwrap();
    assert!(
        explain(&Problem::of(&read_input("firewall.json")).unwrap(), &outcome, None, &RunOptions::default())
            .unwrap()
            .reason
            .is_some()
    );

    changed.assume(Assumption::Size { table: "FirewallIngress.routes".into(), entries: 7 }).unwrap();
    for other in [Problem::of(&changed).unwrap(), read_router()] {
        for error in [
            explain(&other, &outcome, None, &RunOptions::default()).unwrap_err(),
            what_if(&other, &outcome, &RunOptions::default(), &|_, _| {}).unwrap_err(),
            Certificate::new(&other, &outcome, &Stop::never()).unwrap_err(),
            Report::new(&other, &outcome, None, &options).unwrap_err(),
        ] {
            assert_eq!(error.cause(), "the outcome is of another problem");
        }
    }
}

/// The model cuts off no placement: each block goes as early and as late in it as the exact search can put it.
#[test]
fn a_callers_objective_reaches_every_placement() {
    for name in ["firewall.json", "routes.json", "pinned.json", "four-blocks"] {
        let (problem, options) = (Problem::of(&read_input(name)).unwrap(), Options::default());
        let best = solve(&problem, &options).unwrap().placement.unwrap();
        let minimise = |stages, cost: &dyn Fn(&PlacementTerms) -> Expression| {
            let PlacementModel { variables, constraints, terms, .. } =
                PlacementModel::new(&problem, Some(stages)).unwrap().model().unwrap();
            let solution = variables.minimise(cost(&terms)).using(good_lp::highs).with_all(constraints).solve();
            solution.map(|solution| terms.placement(&solution).unwrap()).ok()
        };
        let stages = best.stage_count();
        assert_eq!(minimise(stages + 2, &|terms| terms.stages()).unwrap().stage_count(), stages);
        assert_eq!(minimise(stages - 1, &|terms| terms.stages()), None);
        for block in problem.blocks() {
            let range = explain_block(&problem, &best, block, &RunOptions::default()).unwrap();
            let found = [1, -1].map(|sign| minimise(stages, &|terms| terms.stage_of(block).unwrap() * sign));
            let expected = [range.earliest.stage, range.latest.stage].map(Some);
            assert_eq!(found.map(|placement| placement?.stage_of(block)), expected, "{block} of {name}");
        }
    }
}

#[test]
fn a_caller_can_keep_a_table_out_of_stages() {
    let problem = Problem::of(&read_input("routes.json")).unwrap();
    let PlacementModel { variables, constraints, terms, .. } =
        PlacementModel::new(&problem, Some(12)).unwrap().model().unwrap();
    let kept_out = [0, 2, 4].map(|stage| terms.is_in("ipv4_routes", stage).unwrap().eq(0));
    let model = variables.minimise(terms.last_stage_of("ipv4_routes").unwrap()).using(good_lp::highs);
    let placement = terms.placement(&model.with_all(constraints).with_all(kept_out).solve().unwrap()).unwrap();
    assert!(placement.cells().all(|(block, stage, _)| block != "ipv4_routes" || ![0, 2, 4].contains(&stage)));
    assert_eq!(placement.last_stage_of("ipv4_routes"), Some(1));
    assert!(terms.stage_of("ipv4_route").unwrap_err().cause().contains("ipv4_routes"));
}

#[test]
fn a_model_gives_no_invalid_placement() {
    let problem =
        parse_problem(r#"{"blocks": [{"name": "a", "demand": {"TCAM": 1}}, {"name": "b", "demand": {"TCAM": 1}}]}"#)
            .unwrap();
    let PlacementModel { variables, terms, .. } = PlacementModel::new(&problem, None).unwrap().model().unwrap();
    let cost = terms.stage_of("a").unwrap() + terms.stage_of("b").unwrap();
    let without_constraints = variables.minimise(cost).using(good_lp::highs).solve().unwrap();
    assert!(terms.placement(&without_constraints).unwrap_err().cause().contains("stage 0 uses 2 TCAM"));

    let too_large = parse_problem(r#"{"blocks": [{"name": "a", "demand": {"TCAM": 2}}]}"#).unwrap();
    assert!(matches!(PlacementModel::new(&too_large, None), Ok(Formulated::Infeasible(_))));
}
