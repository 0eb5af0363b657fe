//! Programs at the edges of the limits get an answer or a refusal, never an abort. scripts/bench_commands.py times them.

use serde_json::{Value, json};

use crate::support::{Output, STAGEFIT, Scratch};

fn run_within_mib(scratch: &Scratch, mib: u32, line: &str) -> Output {
    scratch.run_tool("bash", &["-c", &format!(r#"ulimit -v {}; "$0" {line} --threads 2"#, mib << 10), STAGEFIT])
}

fn list_names(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("b{number}")).collect()
}

/// 200 blocks, to which five lags give windows of 50,000 stages.
fn write_long_lags() -> Scratch {
    let block = |(index, name)| json!({"name": name, "demand": {"TCAM": index % 2, "HASH": 1, "ALU": 9}});
    let blocks: Vec<Value> = list_names(0..200).into_iter().enumerate().map(block).collect();
    let lags: Vec<Value> =
        list_names(0..6).windows(2).map(|it| json!({"from": it[0], "to": it[1], "lag": 10_000})).collect();
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": "q2", "blocks": blocks, "dependencies": lags}));
    scratch
}

/// 10,000 blocks on 64 shared resources.
fn write_many_resources() -> Scratch {
    let mut random = fastrand::Rng::with_seed(1);
    let resources: Value = (0..64).map(|id| (format!("r{id}"), json!({"per_stage": 100, "shared": true}))).collect();
    let block = |index: usize| {
        let demand: Value = (0..6).map(|_| (format!("r{}", random.u8(..64)), random.u8(1..60))).collect();
        json!({"name": format!("b{index}"), "demand": demand, "next": list_names(index + 1..10_000.min(index + 2))})
    };
    let scratch = Scratch::new();
    let blocks: Vec<Value> = (0..10_000).map(block).collect();
    scratch.write_json_program("p.json", json!({"chip": {"resources": resources}, "blocks": blocks}));
    scratch
}

/// Each of `width` branches writes what as many others read.
fn write_wide_join(width: usize) -> Scratch {
    let writers = list_names(0..width).into_iter().map(|name| json!({"name": name, "writes": ["v"], "next": ["join"]}));
    let readers = list_names(width..2 * width).into_iter().map(|name| json!({"name": name, "reads": ["v"]}));
    let blocks: Vec<Value> =
        writers.chain([json!({"name": "join", "next": list_names(width..2 * width)})]).chain(readers).collect();
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"blocks": blocks, "control": "branches"}));
    scratch
}

#[test]
fn long_lags_give_a_small_model_and_a_plain_one_is_refused() {
    let scratch = write_long_lags();
    let model = run_within_mib(&scratch, 500, "export p.json -o m.lp --json").assert_exit(0).parse_json();
    assert!(model["columns"].as_u64() < Some(1_000_000) && model["stages"].as_u64() > Some(50_000), "{model}");
    run_within_mib(&scratch, 500, "export p.json -o m.lp --plain --stages 60000")
        .assert_refused(&["more than the limit of"]);
}

#[test]
fn a_model_far_larger_than_memory_is_refused_before_it_is_built() {
    let scratch = write_many_resources();
    run_within_mib(&scratch, 500, "export p.json -o m.lp --plain --stages 1500")
        .assert_refused(&["variables, more than the limit of"]);
    assert!(!scratch.path("m.lp").exists());
}

#[test]
fn a_model_is_written_in_less_memory_than_its_file_takes() {
    let scratch = Scratch::new();
    let line =
        format!("export {} -o - --plain --stages 2500 | wc -c", crate::support::get_project_path("instances/router"));
    let script = format!(r#"set -o pipefail; ulimit -v 122880; "$0" --time-limit 600 {line}"#);
    let bytes: u64 = scratch.run_tool("bash", &["-c", &script, STAGEFIT]).assert_exit(0).stdout.trim().parse().unwrap();
    assert!(bytes > 120 << 20, "{bytes}");
}

#[test]
fn a_proof_that_cannot_be_written_costs_neither_the_result_nor_the_earlier_proof() {
    let (scratch, waiting) =
        (Scratch::new(), list_names(0..2100).into_iter().map(|name| json!({"name": name, "latest": 10_000})));
    let clashing = ["x", "y"].map(|name| json!({"name": name, "demand": {"ALU": 40}, "pin": 0}));
    scratch.write_json_program("p.json", json!({"blocks": waiting.chain(clashing).collect::<Vec<_>>()}));
    scratch.line("solve @four-blocks --proof proof").assert_exit(0);
    let found = run_within_mib(&scratch, 2048, "solve p.json --proof proof --json").assert_exit(1);
    assert!(found.stderr.contains("no proof was written to proof: the model would have"), "{}", found.stderr);
    let found = found.parse_json();
    assert!(found["proof_written"] == false && found["status"] == "infeasible");
    let mut left: Vec<_> = scratch.path("proof").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["argument.txt.earlier-run", "certificate.jsonl", "certificate.jsonl.earlier-run"]);
}

#[test]
fn nine_million_essential_dependencies_are_counted_within_a_gibibyte() {
    run_within_mib(&write_wide_join(3000), 1024, "graph p.json")
        .assert_exit(0)
        .assert_prints("pairs with a dependency          9003000");
}

#[test]
fn a_list_of_dependencies_that_runs_out_of_time_leaves_the_earlier_file() {
    let scratch = write_wide_join(3000).on_wall_clock();
    for file in ["g.dot", "g.json"] {
        scratch.write(file, "earlier").line(&format!("graph p.json -o {file} --time-limit 0")).assert_exit(3);
        assert_eq!(scratch.read(file), "earlier");
    }
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 3);
}

/// An input that never ends stands in for one that is slow to read.
#[test]
fn every_command_ends_at_the_limit_even_before_it_has_a_result() {
    let scratch = Scratch::new().on_wall_clock();
    let start = |line: &str| {
        let words: Vec<&str> = line.split(' ').chain(["--time-limit", "0", "--json"]).collect();
        let piped = std::process::Stdio::piped;
        scratch.command(STAGEFIT, &words).stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap()
    };
    for mut child in ["solve -", "verify - p.csv", "convert - -o p.json", "graph -", "export - -o m.lp"].map(start) {
        let _open = child.stdin.take();
        let ended = Output::from(child.wait_with_output().unwrap()).assert_exit(3);
        assert!(ended.stderr.contains("time limit") && ended.parse_json()["status"] == "unknown");
    }
}

#[test]
fn an_mps_file_that_is_sorted_through_temporary_files_holds_the_same_model() {
    let scratch = Scratch::new();
    for model in ["m.lp", "m.mps"] {
        scratch.line(&format!("export @router -o {model} --plain --stages 120")).assert_exit(0);
    }
    assert!(scratch.read("m.mps").len() > 4 << 20);
    let read_by_glpk = |format, model| {
        let log = scratch.run_tool("glpsol", &["--check", format, model]).assert_exit(0).stdout;
        log.lines().filter(|line| line.starts_with("Number of")).map(String::from).collect::<Vec<_>>()
    };
    let sizes = read_by_glpk("--lp", "m.lp");
    assert!(sizes.len() >= 3 && sizes == read_by_glpk("--freemps", "m.mps"), "{sizes:?}");
}

#[test]
fn near_takes_no_more_memory_for_a_huge_limit_on_stages() {
    let scratch = Scratch::new();
    let block = |name| json!({"name": name, "demand": {"TCAM": 1, "HASH": 1, "ALU": 9}});
    scratch.write_json_program(
        "p.json",
        json!({"chip": "q1", "blocks": Vec::from_iter(list_names(0..12).into_iter().map(block))}),
    );
    scratch.write("old.csv", format!("0,{}\n", list_names(0..12).join(",")));
    let found = run_within_mib(&scratch, 400, "solve p.json --near old.csv --max-stages 1000000 --json")
        .assert_exit(0)
        .parse_json();
    assert_eq!((&found["moves_lower_bound"], &found["moves_proven"]), (&json!(11), &json!(true)));
}
