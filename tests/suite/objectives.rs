//! `--objective`, and the solutions of other solvers.

use serde_json::{Value, json};

use crate::support::{Scratch, copy_case, get_project_path, get_shared_path};

/// Two tables of 60 and one of 90 SRAMs fit two stages only if one of them is divided.
fn write_tables(scratch: &Scratch) {
    let create_table = |name: &str, rows: u32| json!({"name": name, "entries": rows * 1024, "memory": [{"resource": "SRAM", "amount": 2, "entries": 1024}]});
    let blocks = [create_table("a b", 30), create_table("c", 30), create_table("d", 45)];
    scratch.write_json_program("p.json", json!({"chip": "rmt", "blocks": blocks}));
}

#[test]
fn the_manuals_example_needs_a_stage_more_for_its_least_latency() {
    let (scratch, manual) = (Scratch::new(), std::fs::read_to_string(get_project_path("docs/objectives.md")).unwrap());
    let session = manual.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    for example in session.split("$ stagefit ").skip(1) {
        let (command, expected) = example.split_once('\n').unwrap();
        let output = scratch.line(&command.replace("instances/", "@")).assert_exit(0);
        expected.split("...\n").fold(output, |output, part| output.assert_prints(part));
    }
    let found = scratch.line("solve @latency.json --objective stages -o fewest.csv --json").assert_exit(0).parse_json();
    assert_eq!(json!([found["objective"]["value"], found["objective"]["lower_bound"]]), json!([3, 3]));
    let judged = scratch.line("bound @latency.json fewest.csv --objective latency --json").assert_exit(0).parse_json();
    let expected = json!({"name": "latency", "value": 24, "lower_bound": 15, "proven": true, "proved_by": "chains", "best_value": 15, "gap": 9});
    assert_eq!(judged["objective"], expected);
    scratch
        .line("bound @latency.json fewest.csv --objective latency")
        .assert_prints("latency gap: 9 cycles; the placement is exactly");
}

#[test]
fn dividing_a_table_costs_a_row_of_power() {
    let scratch = Scratch::new();
    write_tables(&scratch);
    for (limit, stages, power) in [("2", 2, 4 * 26), ("32", 3, 3 * 26)] {
        let found = scratch.json(&["solve", "p.json", "--objective", "power", "--max-stages", limit], 0);
        let figures =
            json!([found["status"], found["stages"], found["objective"]["value"], found["objective"]["lower_bound"]]);
        assert_eq!(figures, json!(["optimal", stages, power, power]));
    }
    let found = scratch.json(&["solve", "p.json", "--objective", "power", "--max-stages", "1"], 1);
    assert_eq!(json!([found["status"], found["objective"]["value"]]), json!(["infeasible", null]));
    scratch.line("solve p.json p.json --objective power --csv").assert_exit(0).assert_prints(",78,78,");
}

#[test]
fn verify_reads_the_solutions_of_glpk_and_cbc() {
    let scratch = Scratch::new();
    write_tables(&scratch);
    let cases = [("@latency.json", "latency", 5, 15), ("@latency.json", "stages", 5, 3), ("p.json", "power", 2, 104)];
    for (program, objective, stages, expected) in cases {
        for plain in ["", " --plain"] {
            scratch
                .line(&format!("export {program} --objective {objective} --stages {stages} -o m.lp{plain}"))
                .assert_exit(0);
            scratch.run_tool("glpsol", &["--lp", "m.lp", "-o", "glpk.txt"]).assert_exit(0);
            scratch.run_tool("cbc", &["m.lp", "solve", "solution", "cbc.txt"]).assert_exit(0);
            for solution in ["glpk.txt", "cbc.txt"] {
                let output = scratch.line(&format!("verify {program} {solution} --objective {objective} --json"));
                assert_eq!(
                    output.assert_exit(0).parse_json()["objective"]["value"],
                    expected,
                    "{objective} {solution}"
                );
            }
        }
    }
}

#[test]
fn a_bad_solution_is_refused_or_invalid() {
    let scratch = Scratch::new();
    write_tables(&scratch);
    scratch.line("export @latency.json --objective latency --stages 2 -o m.lp").assert_exit(0);
    scratch.run_tool("glpsol", &["--lp", "m.lp", "-o", "glpk.txt"]).assert_exit(0);
    scratch.line("verify @latency.json glpk.txt").assert_refused(&["glpk.txt", "the solver found no solution"]);
    for (solution, cause) in [
        ("stages 2\nstage(c) 0.5", "stage(c) must be an integer"),
        ("stages 2\nstage(c)", "stage(c) must be an integer"),
        ("stages 2\nstage(other) 1", "stage(other) is no variable"),
        ("stages 2\nunits(c,0) 30", "no units"),
    ] {
        scratch.write("s.sol", solution).line("verify p.json s.sol").assert_refused(&["s.sol", cause]);
    }
    scratch.write("s.sol", "stages 3\nstage(c) 1\nstage(d) 2\nunits(a_b#2,0) 30\nunits(c,1) 29\nunits(d,2) 45");
    let verdict = scratch.json(&["verify", "p.json", "s.sol", "--objective", "power"], 1);
    assert_eq!(json!([verdict["violations"][0]["rule"], verdict["objective"]["value"]]), json!(["entries", null]));
}

#[test]
fn missing_and_wrong_costs_are_named() {
    let scratch = Scratch::new();
    for command in ["solve", "bound", "export -o m.lp"] {
        scratch.line(&format!("{command} @four-blocks --objective latency")).assert_refused(&[
            "chip q1",
            "[latency]",
            "match, action and none",
        ]);
        scratch
            .line(&format!("{command} @four-blocks --objective power"))
            .assert_refused(&["[power]", "searched and read"]);
    }
    let resources = "[resources]\nSRAM = { per_stage = 9 }\nTCAM = { per_stage = 9 }\n";
    for (costs, parts) in [
        ("[latency]\nmatch = 2\naction = 3\nnone = 1", ["c.toml:5", "none <= action <= match"]),
        ("[latency]\nmatch = 4\naction = 3\nnone = 1", ["needs a stage limit", "chip c"]),
        ("[latency]\nmatch = 4\naction = 3\nnone = 1\ngroups.pipelines.a = 0", ["latency.groups", "the key stages"]),
        ("[power]\nread = { DRAM = 1 }", ["c.toml:5", "power.read.DRAM is not among"]),
    ] {
        scratch.write("c.toml", format!("{resources}{costs}"));
        scratch.line("solve @latency.json --chip c.toml --objective latency").assert_refused(&parts);
    }
    scratch.line("solve @latency.json --objective power --balance").assert_refused(&["not to the power"]);
    scratch.line("solve @split.tofino --as-built --objective power").assert_refused(&["fixed parts"]);
}

#[test]
fn a_builds_latency_is_shown_and_its_bound_holds_for_a_recompile() {
    let scratch = Scratch::new();
    let build = get_project_path("tests/cases/tofino/split-annotated.tofino");
    let found = scratch.json(&["bound", &build, "--objective", "latency"], 0);
    let (latencies, objective) = (&found["compiler_latency"], &found["objective"]);
    let [ingress, egress] = ["ingress", "egress"].map(|gress| latencies[gress].as_u64().unwrap());
    assert_eq!(json!([objective["value"], objective["proven"]]), json!([ingress + egress, true]));
    for (gress, latency) in [("ingress", ingress), ("egress", egress)] {
        let costs = &found["build"]["costs"][gress];
        assert_eq!(json!([costs["computed_latency"], costs["reported_latency"]]), json!([latency, latency]));
    }
    // The same program in 16 stages, which has no latency of its own.
    let other = scratch.line("solve @split.tofino --objective latency --json").assert_exit(0).parse_json();
    assert_eq!(
        json!([other["objective"]["lower_bound"], other["compiler_latency"]]),
        json!([objective["lower_bound"], null])
    );
    assert!(objective["lower_bound"].as_u64().unwrap() <= ingress + egress);

    let terms = format!("(ingress {ingress}, egress {egress})");
    scratch.run(&["bound", &build]).assert_exit(0).assert_prints(&terms);
    scratch.run(&["diff", &build, &build]).assert_exit(0).assert_prints(&terms);
    scratch
        .run(&["diff", &build, &build, "--markdown"])
        .assert_prints(&format!("| `ingress` | {ingress} | {ingress} | 0 |"));
    assert_eq!(&scratch.json(&["report", &build], 0)["compiler_latency"], latencies);
}

#[test]
#[ignore = "needs ../shared"]
fn the_computed_latency_is_the_compilers_and_no_compile_beats_the_model() {
    let (scratch, mut build_count) = (Scratch::new(), 0);
    for entry in std::fs::read_dir(get_shared_path("data/tofino-recompiled")).unwrap() {
        let build = entry.unwrap().path();
        let Ok(log) = std::fs::read_to_string(build.join("pipe/logs/power.json")) else { continue };
        let (log, build): (Value, _) = (serde_json::from_str(&log).unwrap(), build.to_str().unwrap());
        let found = scratch.json(&["solve", build, "--objective", "latency", "--engine", "search"], 0);
        assert_eq!(found["status"], "optimal", "{build}");
        let mut total = 0;
        for pipeline in log["total_latency"].as_array().unwrap() {
            let costs = &found["build"]["costs"][pipeline["gress"].as_str().unwrap()];
            assert_eq!(costs["computed_latency"], pipeline["latency"], "{build}");
            total += pipeline["latency"].as_u64().unwrap().min(costs["assembled_latency"].as_u64().unwrap());
        }
        assert!(found["objective"]["value"].as_u64().unwrap() <= total, "{build}");
        build_count += 1;
    }
    assert_eq!(build_count, 12);
}

/// Checks that neither power of stagefit's for the compiler's placement of `build` exceeds the reported one, in any
/// pipeline. Returns the totals: the model's, the computed one, and the reported one.
fn check_power(build: &str) -> [u64; 3] {
    let scratch = Scratch::new();
    let costs = &scratch.json(&["solve", build], 0)["build"]["costs"];
    // Without the build's costs, the value is that of the model.
    let mut program = scratch.run(&["convert", build, "-o", "-"]).assert_exit(0).parse_json();
    program["build"]["costs"] = json!({});
    let found = scratch.write("p.json", program.to_string()).json(&["bound", "p.json", "--objective", "power"], 0);
    assert_eq!(found["objective"]["proven"], true, "{build}");
    let powers = ["ingress", "egress"].map(|gress| {
        let modelled = found["objective"]["pipelines"][gress].as_u64().unwrap_or(0);
        let [computed, reported] = ["computed_power", "reported_power"].map(|key| costs[gress][key].as_u64().unwrap());
        assert!(modelled.max(computed) <= reported, "{build} {gress}: {modelled} {computed} {reported}");
        [modelled, computed, reported]
    });
    [0, 1, 2].map(|index| powers[0][index] + powers[1][index])
}

#[test]
fn a_builds_power_follows_the_compiler() {
    let build = get_project_path("tests/cases/tofino/split-annotated.tofino");
    let [modelled, computed, reported] = check_power(&build);
    assert!(2 * modelled > reported && computed + 1 >= reported, "{modelled} {computed} {reported}");
    let found = Scratch::new().json(&["bound", &build, "--objective", "power"], 0);
    assert_eq!(found["objective"]["value"], reported);
}

/// The compiler then leaves out every table beyond the override, so its figure can be below the bound.
#[test]
fn the_power_after_a_stage_override_is_not_taken_from_the_compiler() {
    let (scratch, path) = (copy_case("tofino/split-annotated.tofino"), "pipe/logs/resources.json");
    let get_reported = || scratch.json(&["bound", "."], 0)["build"]["costs"]["ingress"]["reported_power"].clone();
    assert!(get_reported().is_u64());
    scratch.write(path, scratch.read(path).replace("\"nStages\":12", "\"nStages\":7"));
    assert_eq!(get_reported(), Value::Null);
}

#[test]
#[ignore = "needs ../shared"]
fn no_power_of_stagefits_exceeds_the_compilers() {
    let builds = std::fs::read_dir(get_shared_path("data/tofino-recompiled")).unwrap().map(|it| it.unwrap().path());
    let builds: Vec<_> = builds.filter(|build| build.join("pipe/logs/power.json").exists()).collect();
    assert_eq!(builds.len(), 12);
    let get_percent = |build: &std::path::PathBuf| {
        let [_, computed, reported] = check_power(build.to_str().unwrap());
        100 * computed / reported
    };
    let mut percents: Vec<u64> = builds.iter().map(get_percent).collect();
    percents.sort_unstable();
    assert!(percents[0] >= 49 && percents[5] >= 92, "{percents:?}");
}
