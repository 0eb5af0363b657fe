//! A run that is cut short still gives a valid placement and an honest bound.

use serde_json::{Value, json};

use crate::support::{STAGEFIT, Scratch};

/// Bin packing with items of a quarter to a half of a stage, which fill `stages` exactly and in few ways.
fn build_hard_program(stages: u32) -> Scratch {
    let mut random = fastrand::Rng::with_seed(1);
    let triple = |_| {
        let (a, b) = (random.u32(25_001..37_500), random.u32(25_001..37_500));
        [a, b, 100_000 - a - b]
    };
    let block = |(index, size): (usize, u32)| json!({"name": index.to_string(), "demand": {"R": size}});
    let mut sizes: Vec<u32> = (0..stages).flat_map(triple).collect();
    random.shuffle(&mut sizes);
    let blocks: Vec<Value> = sizes.into_iter().enumerate().map(block).collect();
    let scratch = Scratch::new();
    scratch
        .write_json_program("p.json", json!({"chip": {"resources": {"R": {"per_stage": 100_000}}}, "blocks": blocks}));
    scratch
}

fn check_unproven(scratch: &Scratch, found: &Value) {
    assert_eq!(found["status"], "feasible");
    assert!(found["lower_bound"].as_u64().unwrap() <= 60);
    assert_eq!(scratch.line("verify p.json out.csv --json").assert_exit(0).parse_json()["stages"], found["stages"]);
}

#[test]
fn at_the_time_limit() {
    // On the slowed clock of the tests, the limit above 0 is 0.2 seconds.
    for flags in ["--time-limit 0", "--time-limit 0.00002", "--time-limit 0.00002 --engine ilp"] {
        let scratch = build_hard_program(60);
        check_unproven(
            &scratch,
            &scratch.line(&format!("solve p.json -o out.csv --json {flags}")).assert_exit(0).parse_json(),
        );
    }
}

/// Runs a command with `--json`, signals it once it catches that signal, and returns what it prints.
#[cfg(target_os = "linux")]
fn run_interrupted(scratch: &Scratch, line: &str, signal: u32) -> Value {
    let words: Vec<&str> = line.split(' ').chain(["--json", "--time-limit", "1000"]).collect();
    let piped = std::process::Stdio::piped;
    let mut child = scratch.command(STAGEFIT, &words).stdin(piped()).stdout(piped()).spawn().unwrap();
    let _open_stdin = child.stdin.take();
    let catches_interrupts = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 1 << (signal - 1) > 0
    };
    while !catches_interrupts() {
        std::thread::yield_now();
    }
    scratch.run_tool("bash", &["-c", &format!("sleep 0.1; kill -{signal} {}", child.id())]).assert_exit(0);
    crate::support::Output::from(child.wait_with_output().unwrap()).assert_exit(130).parse_json()
}

#[test]
#[cfg(target_os = "linux")]
fn on_ctrl_c_or_sigterm() {
    for (engine, signal) in [("both", 2), ("ilp", 2), ("both", 15)] {
        let scratch = build_hard_program(60);
        check_unproven(
            &scratch,
            &run_interrupted(&scratch, &format!("solve p.json -o out.csv --engine {engine}"), signal),
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_commands_with_many_feasibility_queries_claim_nothing_on_ctrl_c() {
    let scratch = build_hard_program(60);
    let mut program: Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
    let table = json!({"name": "t", "entries": 1, "memory": [{"resource": "R", "amount": 1, "entries": 1}]});
    program["blocks"].as_array_mut().unwrap().push(table);
    program["version"] = 2.into();
    scratch.write("table.json", program.to_string());

    assert_eq!(run_interrupted(&scratch, "explain p.json", 2)["reason"]["minimal"], false);
    assert_eq!(run_interrupted(&scratch, "what-if p.json", 2)["saves_nothing"], json!([]));
    assert_eq!(run_interrupted(&scratch, "diff p.json p.json", 2)["change"], Value::Null);
    assert_eq!(run_interrupted(&scratch, "capacity table.json t --max-stages 61", 2)["tables"][0]["proven"], false);
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_before_the_first_plan_still_gives_json() {
    let found = run_interrupted(&build_hard_program(60), "plan p.json --max-stages 60", 15);
    assert_eq!((&found["status"], &found["edits"]), (&json!("unknown"), &Value::Null));
}

/// An input that never ends stands in for one that is slow to read.
#[test]
#[cfg(target_os = "linux")]
fn a_signal_while_the_program_is_read_still_gives_json() {
    for line in ["plan - --max-stages 3", "verify - p.csv"] {
        assert_eq!(run_interrupted(&Scratch::new().on_wall_clock(), line, 2), json!({"status": "unknown"}), "{line}");
    }
}

#[test]
fn an_export_that_runs_out_of_time_leaves_the_earlier_file_and_no_other() {
    let scratch = Scratch::new();
    scratch.write("m.lp", "earlier").line("export @router -o m.lp --time-limit 0").assert_exit(3);
    assert_eq!((scratch.read("m.lp").as_str(), scratch.path("").read_dir().unwrap().count()), ("earlier", 1));
}

/// Blocks of which a folded pair holds one. The search would try them in every order: their ranges hide that they are
/// alike, a small block hides their common factor, and a divisible table keeps packing out.
pub fn write_one_block_per_fold(pairs: u32) -> Scratch {
    let block = |index: u32| json!({"name": index.to_string(), "demand": {"R": 2}, "latest": 9000 - index});
    let small = json!({"name": "small", "demand": {"R": 1}, "pin": pairs});
    let table = json!({"name": "table", "entries": 2, "memory": [{"resource": "M", "amount": 1, "entries": 1}]});
    let blocks: Vec<Value> = (0..=pairs).map(block).chain([small, table]).collect();
    let resources = json!({"R": {"per_stage": 2, "per_fold": 3}, "M": {"per_stage": 1}});
    let chip = json!({"fold": {"offset": pairs}, "resources": resources});
    let scratch = Scratch::new();
    scratch.write(
        "p.json",
        json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks}).to_string(),
    );
    scratch
}

#[test]
fn with_highs_beside_the_search() {
    let found = write_one_block_per_fold(14).line("solve p.json --json --time-limit 300").assert_exit(0).parse_json();
    assert_eq!(
        (&found["status"], &found["stages"], &found["proved_by"]),
        (&json!("optimal"), &json!(29), &json!("highs"))
    );
}

#[test]
fn each_bound_names_the_method_that_proved_it() {
    let scratch = write_one_block_per_fold(3);
    for (line, method) in [
        ("p.json --engine search", "search"),
        ("p.json --engine ilp", "highs"),
        ("p.json --engine ilp --limit R=1", "obstacle"),
        ("p.json --engine ilp --pin 0=20", "chains"),
        ("p.json --engine ilp --max-stages 4", "counting"),
        ("p.json --engine ilp --pin 0=0 --pin 1=3", "search"),
    ] {
        assert_eq!(scratch.line(&format!("solve {line} --json")).parse_json()["proved_by"], method, "{line}");
    }
}

#[test]
fn highs_alone_says_why_it_gives_up() {
    // The heuristic soon has nothing more to find among equal blocks, and the model for HiGHS is too large.
    let blocks = (0..=600).map(|index: u32| json!({"name": index.to_string(), "demand": {"R": 2}}));
    let blocks: Vec<Value> = blocks.chain([json!({"name": "small", "demand": {"R": 1}, "pin": 600})]).collect();
    let chip = json!({"fold": {"offset": 600}, "resources": {"R": {"per_stage": 2, "per_fold": 3}}});
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": chip, "blocks": blocks}));
    let found = scratch.line("solve p.json --engine ilp --json").assert_exit(0);
    assert!(
        found.stderr.contains("gave up before the time limit: HiGHS gets no model of more than"),
        "{}",
        found.stderr
    );
    assert!(found.parse_json()["gave_up"].is_string());
}
