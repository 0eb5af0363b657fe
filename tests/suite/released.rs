//! Files as each release stored them, which open in every later one. The right values are that release's results.

use serde_json::json;

use crate::support::{Scratch, get_project_path};

fn get_released_path(name: &str) -> String {
    get_project_path(&format!("tests/released/{name}"))
}

#[test]
fn programs_keep_their_optima_and_placements() {
    let scratch = Scratch::new();
    for (program, placement, optimum) in
        [("pinned.json", "pinned.placement.csv", 3), ("firewall.program.json", "firewall.placement.csv", 7)]
    {
        let (program, placement) = (get_released_path(program), get_released_path(placement));
        scratch.run(&["convert", &program, "-o", "converted.json"]).assert_exit(0);
        for program in [&program, "converted.json"] {
            let solved = scratch.json(&["solve", program], 0);
            assert_eq!([&solved["status"], &solved["stages"]], [&json!("optimal"), &json!(optimum)]);
            let judged = scratch.json(&["bound", program, &placement], 0);
            assert_eq!([&judged["valid"], &judged["gap"]], [&json!(true), &json!(0)]);
        }
    }
}

#[test]
fn version_2_programs_keep_their_optima_placements_and_certificates() {
    let (scratch, get_path) = (Scratch::new(), |name: String| get_released_path(&format!("c066f3c/{name}")));
    for name in ["edge", "firewall", "router", "routes"] {
        let program = get_path(format!("{name}.program.json"));
        let checked = scratch.json(&["check", &program, &get_path(format!("{name}.proof"))], 0);
        assert_eq!(scratch.json(&["solve", &program], 0)["stages"], checked["lower_bound"], "{name}");
    }
    for placement in ["edge.placement.csv", "firewall.placement.csv", "routes.placement.csv", "routes.result.json"] {
        let program = get_path(format!("{}.program.json", placement.split('.').next().unwrap()));
        assert_eq!(scratch.json(&["bound", &program, &get_path(placement.into())], 0)["gap"], 0, "{placement}");
    }
}

#[test]
fn the_stored_placement_certificate_and_chip_of_a_build_open_with_its_directory() {
    let (scratch, build) = (Scratch::new(), get_project_path("instances/edge.tofino"));
    let [placement, proof, chip] =
        ["edge.placement.csv", "edge.proof", "tofino1.toml"].map(|name| get_released_path(&format!("c066f3c/{name}")));
    for flags in [&[][..], &["--as-built"], &["--chip", &chip]] {
        assert_eq!(scratch.json(&[&["verify", &build, &placement], flags].concat(), 0)["stages"], 6);
        let checked = scratch.json(&[&["check", &build, &proof], flags].concat(), 0);
        assert_eq!(json!([checked["lower_bound"], checked["assumptions"]]), json!([6, ["--as-built"]]));
    }
    // Its split tables are `name`, `name#2` and so on.
    let split = get_project_path("tests/cases/tofino/split.tofino");
    scratch
        .run(&["solve", &split, "--as-built", "-o", "parts.csv", "--max-stages", "99", "--chip", "tofino2"])
        .assert_exit(0);
    assert!(scratch.read("parts.csv").contains("#2"));
    assert_eq!(scratch.json(&["verify", &split, "parts.csv", "--chip", "tofino2"], 0)["valid"], true);
}

#[test]
fn the_chip_is_the_one_that_the_converted_program_holds() {
    let (scratch, program) = (Scratch::new(), get_released_path("firewall.program.json"));
    let own = scratch.run(&["convert", &program, "-o", "-"]).assert_exit(0).parse_json();
    assert_eq!(
        scratch
            .run(&["convert", &program, "-o", "-", "--chip", &get_released_path("rmt.toml")])
            .assert_exit(0)
            .parse_json(),
        own
    );
    assert_eq!(own["chip"]["resources"]["SRAM"]["per_stage"], 106);
}

#[test]
fn the_trace_keeps_its_result() {
    let run = Scratch::new().json(&["crossbar", "simulate", &get_released_path("trace.csv")], 0);
    assert_eq!([&run["cycles"], &run["offered"], &run["delivered"], &run["waiting"]], [7, 12, 12, 14]);
}

/// The example in the documentation of 0.1.0, to the letter.
#[test]
fn a_program_written_for_the_first_library_still_works() -> stagefit::Result<()> {
    use std::time::Duration;

    use stagefit::{Block, Chip, Control, Options, Problem, Program, Status, Stop, solve};

    let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
    let table = |name: &str| Block { name: name.into(), demand: [("TCAM".into(), 1)].into(), ..Block::default() };
    let blocks = vec![
        Block { writes: names(&["vrf"]), next: names(&["route"]), ..table("classify") },
        Block { reads: names(&["vrf"]), next: names(&["acl"]), ..table("route") },
        table("acl"),
    ];
    let problem = Problem::new(&Program { blocks, ..Program::default() }, &Chip::built_in("q1")?, Control::Classic)?;

    let options = Options {
        stop: Stop::after(Duration::from_secs(10)),
        progress: Some(&|progress| eprintln!("best {:?}, bound {}", progress.stages, progress.lower_bound)),
        ..Options::default()
    };
    let outcome = solve(&problem, &options)?;

    assert_eq!((outcome.status, outcome.stages), (Status::Optimal, Some(3)));
    let placement = outcome.placement.expect("an optimal outcome has a placement");
    assert!(placement.stage_of("classify") < placement.stage_of("route"));
    Ok::<(), stagefit::Error>(())
}
