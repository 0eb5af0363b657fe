//! `--objective latency`. The stand-in states each build's latency in its `logs/power.json`.

use serde_json::json;

use super::*;

const EGRESS_LATENCY: u64 = 168;

/// The rule for the optimal build with `latency` in total, for compiles whose arguments or source contain `text`.
fn replay_latency(text: &str, latency: u64) -> Value {
    let context = fs::read_to_string(get_project_path("tests/cases/optimize/hinted.tofino/pipe/context.json")).unwrap();
    let run_id = serde_json::from_str::<Value>(&context).unwrap()["run_id"].take();
    let latencies = [("ingress", latency - EGRESS_LATENCY), ("egress", EGRESS_LATENCY)];
    let latencies = latencies.map(|(gress, latency)| json!({"gress": gress, "latency": latency}));
    let log = json!({"run_id": run_id, "total_power": [], "total_latency": latencies});
    extend_rule(replay_optimum(text), "write", json!(["pipe/logs/power.json", log.to_string()]))
}

fn find_lower_bound() -> u64 {
    let build = get_project_path("tests/cases/optimize/hinted.tofino");
    Scratch::new().json(&["solve", &build, "--objective", "latency"], 0)["objective"]["lower_bound"].as_u64().unwrap()
}

#[test]
fn hints_that_meet_the_bound_are_proven_optimal() {
    let bound = find_lower_bound();
    let rules = [("@stage", bound), ("--alt-phv-alloc", bound + 20), ("", bound + 40)];
    let fixture = Fixture::new(&rules.map(|(text, latency)| replay_latency(text, latency)));
    let result = fixture.optimize("--objective latency", 0);
    let figures = ["name", "baseline_value", "value", "lower_bound"].map(|key| &result["objective"][key]);
    assert_eq!(json!([result["status"], figures]), json!(["optimal", ["latency", bound + 40, bound, bound]]));
    assert_eq!(get_column(&result, "strategy"), ["default", "alt-phv-alloc", "hints"]);
    assert_eq!([0, 1, 2].map(|index| &result["compiles"][index]["latency"]), [bound + 40, bound + 20, bound]);
    assert!(result["patch"].as_str().unwrap().contains("@stage("));
    fixture
        .run(&format!("optimize {SOURCE} --objective latency"))
        .assert_prints(&format!("after: 12 stages, with a latency of {bound} cycles, confirmed by the compiler"))
        .assert_prints(&format!("lower bound: {bound} cycles, proven optimal"));
}

#[test]
fn a_slower_or_a_longer_build_never_replaces_the_incumbent() {
    let bound = find_lower_bound();
    let overflow = extend_rule(replay_overflow(), "contains", json!(["--alt-phv-alloc"]));
    let fixture = Fixture::new(&[overflow, replay_latency("@stage", bound + 50), replay_latency("", bound + 40)]);
    let result = fixture.optimize("--objective latency --max-compiles 4", 0);
    assert_eq!(
        json!([result["status"], result["objective"]["value"], result["patch"]]),
        json!(["feasible", bound + 40, ""])
    );
    assert_eq!(get_column(&result, "outcome"), ["succeeded", "failed", "succeeded", "failed"]);
    assert!(fixture.read_calls().concat().iter().all(|argument| !argument.contains("--num-stages-override")));
}

#[test]
fn a_result_must_fit_the_chip_and_the_stage_limit() {
    let fixture = Fixture::new(&[replay_latency("@stage", find_lower_bound())]);
    let result = fixture.optimize("--objective latency", 0);
    assert_eq!(json!([result["stages"], result["objective"]["baseline_value"]]), json!([OPTIMAL_STAGES, null]));
    let fixture = Fixture::new(&[replay_optimum("")]);
    let result = fixture.optimize(&format!("--objective latency --max-stages {}", OPTIMAL_STAGES - 1), 1);
    assert_eq!(json!([result["status"], result["objective"]["value"]]), json!(["infeasible", null]));
    assert_eq!(fixture.read_calls().len(), 1);
}

#[test]
fn a_bound_that_a_compile_beats_is_withdrawn() {
    let fixture = Fixture::new(&[replay_latency("", find_lower_bound() - 1)]);
    let output = fixture.run(&format!("optimize {SOURCE} --objective latency --json")).assert_exit(0);
    assert!(output.stderr.contains("a compile beat the lower bound on the latency"));
    let result = output.parse_json();
    assert_eq!(json!([result["status"], result["objective"]["lower_bound"]]), json!(["feasible", 0]));
}

#[test]
fn power_and_maximize_are_refused_before_any_compile() {
    let fixture = Fixture::new(&[]);
    fixture.run(&format!("optimize {SOURCE} --objective power")).assert_refused(&["not the power"]);
    let output = fixture.run(&format!("optimize {SOURCE} --objective latency --maximize large4")).assert_exit(2);
    assert!(output.stderr.contains("--maximize") && !fixture.scratch.path("calls.jsonl").exists());
}
