//! What is compiled, in which order, and what the result claims.

use serde_json::json;

use super::*;

#[test]
fn hints_make_an_overflowing_program_fit() {
    let fixture = Fixture::new(&[replay_optimum("@stage")]);
    let result = fixture.optimize("", 0);
    assert_eq!(result["status"], "optimal");
    let stages = ["baseline_stages", "stages", "lower_bound"].map(|key| result[key].as_u64().unwrap());
    assert_eq!(stages, [DEFAULT_STAGES, OPTIMAL_STAGES, OPTIMAL_STAGES]);
    assert_eq!(get_column(&result, "strategy"), ["default", "alt-phv-alloc", "hints"]);
    assert_eq!(get_column(&result, "outcome"), ["failed", "failed", "succeeded"]);
    assert_eq!(result["compiler_options"], json!([]));
    let added_lines = result["patch"].as_str().unwrap().lines().filter(|line| line.starts_with("+ "));
    let hinted_tables = added_lines.filter(|line| line.contains("@stage(") && line.contains(" table "));
    assert_eq!(hinted_tables.count(), read_original().matches("    table ").count());
    assert_eq!(fixture.scratch.read(SOURCE), read_original());
}

#[test]
fn an_option_alone_is_preferred_to_a_patch() {
    let fixture = Fixture::new(&[replay_optimum("@stage"), replay_optimum("--alt-phv-alloc")]);
    for jobs in [1, 3] {
        let result =
            fixture.run(&format!("optimize {SOURCE} --json --jobs {jobs} -o out.patch")).assert_exit(0).parse_json();
        assert_eq!((&result["patch"], &result["compiler_options"]), (&json!(""), &json!(["-Xp4c=--alt-phv-alloc"])));
        assert_eq!(fixture.scratch.read("out.patch"), "");
    }
}

#[test]
fn a_program_at_its_bound_is_compiled_once() {
    let fixture = Fixture::new(&[replay_optimum("")]);
    fixture
        .run(&format!("optimize {SOURCE}"))
        .assert_exit(0)
        .assert_prints("proven optimal")
        .assert_prints("nothing to change");
    assert_eq!(fixture.read_calls().len(), 1);
}

#[test]
fn a_limit_below_the_bound_is_proven_infeasible_without_further_compiles() {
    let fixture = Fixture::new(&[replay_optimum("@stage")]);
    let result = fixture.optimize(&format!("--max-stages {}", OPTIMAL_STAGES - 1), 1);
    assert_eq!((&result["status"], &result["stages"]), (&json!("infeasible"), &json!(null)));
    assert_eq!(fixture.read_calls().len(), 1);
}

#[test]
fn an_exhausted_budget_is_no_proof() {
    let fixture = Fixture::new(&[]);
    let output =
        fixture.run(&format!("optimize {SOURCE} --json --max-compiles 5 -o out.patch --in-place")).assert_exit(3);
    assert!(output.stderr.contains(ASSEMBLER_ERROR));
    let result = output.parse_json();
    assert_eq!((&result["status"], &result["stages"], &result["patch"]), (&json!("unknown"), &json!(null), &json!("")));
    assert_eq!(fixture.read_calls().len(), 5);
    assert!(!fixture.scratch.path("out.patch").exists());
    assert_eq!(fixture.scratch.read(SOURCE), read_original());
}

#[test]
fn a_stage_limit_aims_at_the_bound_or_at_the_requested_stages() {
    let fixture = Fixture::new(&[replay_optimum("--num-stages-override"), replay_overflow()].map(retarget_to_tofino2));
    for (flags, limit) in [("", OPTIMAL_STAGES), ("--max-stages 14", 14)] {
        let result = fixture.optimize(flags, 0);
        assert_eq!(get_column(&result, "strategy"), ["default", "stage-limit"]);
        assert_eq!(result["compiler_options"], json!([format!("-Xp4c=--num-stages-override={limit}")]));
    }
    // A build beyond its limit does not count.
    fixture.set_rules(&[retarget_to_tofino2(replay_overflow())]);
    let result = fixture.optimize("--max-compiles 2", 0);
    assert_eq!(get_column(&result, "outcome"), ["succeeded", "rejected"]);
    assert_eq!((&result["status"], &result["stages"]), (&json!("feasible"), &json!(DEFAULT_STAGES)));
}

#[test]
fn the_cause_of_a_missed_hint_constrains_the_next_placement() {
    // The stand-in ignores the hints, so it misses `chain2` to `chain11`, each of which has only one possible stage.
    let get_next_source = |cause: &str| {
        let misses = (2..12).map(|stage| format!("can't place chain{stage}_0 in stage {stage} : {cause}\n"));
        let log = format!("Stage advance for pipe pipe INITIAL\n{}", String::from_iter(misses));
        let fixture = Fixture::new(&[extend_rule(replay_overflow(), "write", json!(["stage_adv.log", log]))]);
        let result = fixture.optimize("--max-compiles 4 --keep-builds .", 3);
        assert!(result["compiles"][2]["missed_hints"].as_array().unwrap().contains(&json!("Ingress.chain2")));
        assert_eq!(result["lower_bound"], OPTIMAL_STAGES);
        fixture.scratch.read(&format!("{}/4/build/split.p4pp", result["builds_directory"].as_str().unwrap()))
    };
    let source = get_next_source("ran out of memories: too many action tables");
    assert!(source.contains("@stage(2, \"immediate\") table chain2"), "{source}");
    let source = get_next_source("container conflict with table large0_0");
    assert!(source.contains("@stage(0) @stage(1) @placement_priority(-2) table large0"), "{source}");
    let source = get_next_source("container conflict with table large1_0");
    assert!(source.contains("@stage(0) @stage(1) @placement_priority(-2) table large1"), "{source}");
}

#[test]
fn the_next_hints_mend_the_misses_of_the_first_round() {
    // In the first round only `chain2` is late. The last round, which the build has, blames something else.
    let stage_log = "Stage advance for pipe pipe INITIAL not ignoring container conflicts\n\
        can't place chain2_0 in stage 2 : ran out of memories: too many action tables\n\
        Stage advance for pipe pipe REDO_PHV2 not ignoring container conflicts\n\
        can't place chain2_0 in stage 2 : ran out of memories: too many tind tables\n";
    let placement_log = "placing 2048 entries of chain2_0 ( Ingress.chain2 )  in stage 3(30) FormatType(02)\n\
        placing 2048 entries of chain3_0 ( Ingress.chain3 )  in stage 3(31) FormatType(02)\n  \
        Table chain2_0 logical id 0x30 entries=2048 stage=3\n  Table large5_0 logical id 0x20 entries=512 stage=2\n\
        placing 512 entries of large5_0 ( Ingress.large5 )  in stage 2(20) FormatType(02)\n";
    let files = json!(["stage_adv.log", stage_log, "pipe/logs/table_placement_1.log", placement_log]);
    let fixture = Fixture::new(&[extend_rule(replay_overflow(), "write", files)]);
    let result = fixture.optimize("--max-compiles 4 --keep-builds .", 3);
    let source = fixture.scratch.read(&format!("{}/4/build/split.p4pp", result["builds_directory"].as_str().unwrap()));
    assert!(source.contains("@stage(2, \"immediate\") table chain2"), "{source}");
}

#[test]
fn a_later_build_supplies_the_sizes_that_the_first_lacks() {
    let remove_list =
        |file: &str, key: &str| json!([file, format!(r#""{key}":\["#), format!(r#""{key}":[],"removed":["#)]);
    let removals = json!([remove_list(CONTEXT_FILE, "tables"), remove_list("pipe/logs/resources.json", "tcams")]);
    let complete = extend_rule(replay_overflow(), "contains", json!(["@stage"]));
    let fixture = Fixture::new(&[complete, extend_rule(replay_overflow(), "replace", removals)]);
    let result = fixture.optimize("--max-compiles 4 --keep-builds .", 3);
    let has_divided_table = |number: u32| {
        let path = format!("{}/{number}/build/split.p4pp", result["builds_directory"].as_str().unwrap());
        fixture.scratch.read(&path).contains("@placement_priority")
    };
    assert_eq!([3, 4].map(has_divided_table), [false, true]);
}

#[test]
fn the_users_arguments_reach_every_compile_without_a_shell() {
    let fixture = Fixture::new(&[replay_optimum("@stage")]);
    let line = format!("optimize {SOURCE} -- -DNAME=$(touch${{IFS}}x);y --p4runtime-files p4info.txt");
    assert!(fixture.run(&line).assert_exit(0).stderr.contains("were not passed on: --p4runtime-files"));
    for call in fixture.read_calls() {
        assert_eq!(call[..6], ["-DNAME=$(touch${IFS}x);y", "-g", "--target", "tofino", "--arch", "default"]);
    }
    fixture.optimize("--max-compiles 1 -- -b tofino2m --arch=t2na", 3);
    assert_eq!(fixture.read_calls().pop().unwrap()[..5], ["-b", "tofino2m", "--arch=t2na", "-g", "-o"]);
    assert!(!fixture.scratch.path("x").exists());
}

#[test]
fn maximize_reports_the_largest_size_that_compiled() {
    // The stand-in compiles every size up to 19,456, with any hints, and nothing else.
    let create_rule = |size: u64| {
        let pattern = r#"("name":"Ingress.large4",[^{}]*"size":)\d+"#;
        let resize = [json!([CONTEXT_FILE, pattern, format!(r"\g<1>{size}")])];
        extend_rule(replay_optimum(&format!("set_label4; }}\n        size = {size};")), "replace", json!(resize))
    };
    let fixture = Fixture::new(&(512..=19456).step_by(512).map(create_rule).collect::<Vec<_>>());
    let result = fixture.optimize("--maximize large4 --max-compiles 14 --in-place", 0);
    assert_eq!((&result["table"], &result["status"]), (&json!("Ingress.large4"), &json!("feasible")));
    assert_eq!((&result["baseline_entries"], &result["entries"]), (&json!(18000), &json!(19456)));
    assert!(result["upper_bound"].as_u64().unwrap() > 19456);
    assert_eq!(result["compiles"][1]["entries"], result["upper_bound"]);
    assert_eq!(fixture.scratch.read(SOURCE).matches("size = 19456;").count(), 1);
    fixture.run(&format!("optimize {SOURCE} --maximize larg4")).assert_refused(&["larg4"]);
}
