//! Compilers that are missing, fail, crash or hang, and builds that must not count.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::*;

#[test]
fn a_missing_compiler_is_named_with_its_source() {
    let fixture = Fixture::new(&[]);
    fixture.scratch.write("v1.p4", "#include <v1model.p4>\n");
    for (line, compiler) in
        [("optimize split.p4", "`bf-p4c`"), ("bound split.p4", "`bf-p4c`"), ("solve v1.p4", "`p4c-bm2-ss`")]
    {
        let mut command = fixture.scratch.command(crate::support::STAGEFIT, &line.split(' ').collect::<Vec<_>>());
        let output = Output::from(command.env("PATH", "").output().unwrap());
        output.assert_refused(&[compiler, "github.com/p4lang/p4c", "--compiler"]);
    }
}

#[test]
fn a_failed_first_compile_is_an_error_in_the_compilers_words() {
    let warnings = "split.p4(1): warning: unused\n".repeat(50);
    let cases = [
        (
            json!({"exit": 1, "stderr": format!("{warnings}split.p4(7): error: syntax error\n{warnings}")}),
            "",
            "(7): error: syntax error",
        ),
        (json!({"action": "crash", "stderr": "last words"}), "", "last words"),
        (json!({"action": "crash"}), "", "SIGKILL"),
        (json!({"action": "hang"}), " --compile-timeout 0.5", "exceeded the timeout of 0.5 s"),
        (json!({}), "", "the compiler "),
    ];
    for (rule, flags, message) in cases {
        let fixture = Fixture::new(&[rule]);
        for command in ["optimize", "solve"] {
            fixture.run(&format!("{command} {SOURCE}{flags}")).assert_refused(&[SOURCE, message]);
            fixture.wait_until_compiler_is_gone();
        }
    }
}

#[test]
fn the_search_survives_a_crash_and_an_unreadable_build() {
    let crash = json!({"contains": ["--alt-phv-alloc"], "action": "crash", "stderr": "Compiler Bug: null"});
    // Only the first hints give the entries of a part.
    let truncation = json!([["pipe/graphs/dep.json", "(?s).{99}$", ""]]);
    let truncated = extend_rule(replay_optimum("@stage(0, "), "replace", truncation);
    let result = Fixture::new(&[crash, truncated, replay_optimum("@stage")]).optimize("", 0);
    assert_eq!(get_column(&result, "outcome"), ["failed", "failed", "rejected", "succeeded"]);
    assert!(get_column(&result, "message")[1].contains("Compiler Bug: null"));
}

#[test]
fn a_short_build_counts_only_if_it_passes_every_check() {
    let new_table = r#""tables":[{"name":"Ingress.new","table_type":"match"},"#;
    let cases = [
        ("exit", json!(1), "the compiler failed"),
        ("replace", json!([[CONTEXT_FILE, r#""size":18000"#, r#""size":17000"#]]), "Ingress.large0: size"),
        ("replace", json!([[CONTEXT_FILE, "set_label4", "set_other"]]), "Ingress.large4: actions"),
        ("replace", json!([[CONTEXT_FILE, r#""tables":\["#, new_table]]), "would gain Ingress.new"),
        ("replace", json!([["split.p4pp", "tag1 = tag", "tag1 = 0"]]), "differs from the original"),
    ];
    for (key, value, message) in cases {
        let result = Fixture::new(&[extend_rule(replay_optimum("@stage"), key, value)]).optimize("--max-compiles 3", 3);
        assert_eq!((&result["stages"], &result["patch"]), (&json!(null), &json!("")));
        assert!(get_column(&result, "message")[2].contains(message), "{message}: {result}");
    }
}

#[test]
fn bfrt_may_differ_only_in_placement_annotations_and_debug_tables() {
    let add_schema = |rule: Value, annotations: &[&str], snapshot_size: u32| {
        let annotations: Vec<Value> = annotations.iter().map(|name| json!({"name": name})).collect();
        let table =
            json!({"name": "pipe.Ingress.large0", "table_type": "MatchAction_Direct", "annotations": annotations});
        let snapshot = json!({"name": "pipe.snapshot.cfg", "table_type": "SnapshotCfg", "size": snapshot_size});
        extend_rule(rule, "write", json!(["bfrt.json", json!({"tables": [table, snapshot]}).to_string()]))
    };
    for (annotations, exit_code) in [(["@stage(0, 512)", "@placement_priority(-1)"], 0), (["@stage(0)", "@other"], 3)] {
        let rules = [add_schema(replay_optimum("@stage"), &annotations, 11), add_schema(replay_overflow(), &[], 12)];
        Fixture::new(&rules).optimize("--max-compiles 3", exit_code);
    }
}

#[test]
fn an_interrupt_kills_the_compiles_and_keeps_the_best_result() {
    // The option hangs, and is still awaited after the hints have succeeded, because it would need no patch.
    let fixture = Fixture::new(&[replay_optimum("@stage"), json!({"contains": ["--alt-phv-alloc"], "action": "hang"})]);
    let mut command = fixture.create_command(&format!("optimize {SOURCE} --jobs 2 --json --in-place"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("hints for")));
    fixture.scratch.run_tool("sh", &["-c", &format!("kill -INT {}", child.id())]).assert_exit(0);
    let result = Output::from(child.wait_with_output().unwrap()).assert_exit(130).parse_json();
    assert_eq!(get_column(&result, "outcome"), ["failed", "succeeded", "cancelled"]);
    assert_eq!(result["stages"], OPTIMAL_STAGES);
    assert!(fixture.scratch.read(SOURCE).contains("@stage("));
    fixture.wait_until_compiler_is_gone();
}

#[test]
fn a_stop_during_the_first_compile_is_no_error() {
    for (action, flags, exit_code) in [("interrupt", "", 130), ("hang", " --time-limit 0", 3)] {
        let fixture = Fixture::new(&[json!({"action": action})]);
        for command in ["optimize", "solve"] {
            let output = fixture.run(&format!("{command} {SOURCE} --json{flags}")).assert_exit(exit_code);
            assert_eq!(output.parse_json(), json!({"status": "unknown"}));
            fixture.wait_until_compiler_is_gone();
        }
    }
}

#[test]
fn a_hanging_compile_is_killed_once_a_simpler_one_meets_the_bound() {
    let hang = json!({"contains": ["--alt-phv-alloc"], "action": "hang"});
    let fixture = Fixture::new(&[
        hang,
        retarget_to_tofino2(replay_optimum("--num-stages-override")),
        retarget_to_tofino2(replay_overflow()),
    ]);
    let result = fixture.run(&format!("optimize {SOURCE} --json --jobs 2")).assert_exit(0).parse_json();
    assert_eq!(get_column(&result, "outcome"), ["succeeded", "succeeded", "cancelled"]);
    fixture.wait_until_compiler_is_gone();
}

#[test]
fn arguments_that_would_void_the_confirmation_are_refused() {
    let fixture = Fixture::new(&[replay_optimum("@stage")]);
    fixture.run(&format!("optimize {SOURCE} -- -S")).assert_refused(&["-S skips the assembler"]);
    fixture.run(&format!("optimize {SOURCE} -- --placement pragma")).assert_refused(&["--placement"]);
    fixture
        .scratch
        .write(SOURCE, read_original().replace("Switch(", "@command_line(\"--placement\", \"pragma\") Switch("));
    fixture.run(&format!("optimize {SOURCE}")).assert_refused(&["--placement"]);
    fixture.run("optimize absent.p4").assert_refused(&["absent.p4: cannot be read"]);
}

#[test]
fn the_search_goes_on_after_a_later_compile_times_out() {
    let hang = json!({"contains": ["--alt-phv-alloc"], "action": "hang"});
    let fixture = Fixture::new(&[hang, replay_optimum("@stage")]);
    // On a busy machine the other compiles need a longer timeout.
    let run_with_timeout = |seconds| {
        let output =
            fixture.run(&format!("optimize {SOURCE} --json --jobs 1 --max-compiles 3 --compile-timeout {seconds}"));
        (output.code == 0).then(|| output.parse_json())
    };
    let result = [1, 4, 16, 64].into_iter().find_map(run_with_timeout).unwrap();
    assert_eq!(get_column(&result, "outcome"), ["failed", "timeout", "succeeded"]);
    assert!(get_column(&result, "message")[1].contains("exceeded the timeout"));
    fixture.wait_until_compiler_is_gone();
}
