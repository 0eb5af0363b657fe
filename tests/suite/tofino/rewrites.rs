//! Rewrites of real builds, against what the compiler made of the rewritten source.

use serde_json::{Value, json};

use crate::support::{Scratch, get_project_path, get_shared_path};

fn get_build_path(name: &str) -> String {
    get_project_path(&format!("tests/cases/tofino/rewrites/{name}"))
}

fn list_rewrites(build: &str) -> Vec<Value> {
    let changes = Scratch::new().json(&["what-if", build], 0)["changes"].take();
    changes.as_array().unwrap().iter().filter(|saving| saving["safety"] == "rewrite").cloned().collect()
}

#[test]
fn each_rewrite_names_its_line_and_is_priced_at_the_stages_of_its_recompile() {
    let source = std::fs::read_to_string(get_build_path("rewrites.p4")).unwrap();
    for (pattern, expected_text, expected_stages) in [
        ("missing_else", "kind > 2", [4, 2]),
        ("early_return", "return;", [3, 2]),
        ("exclusive_tables", "table second_acl", [2, 1]),
        ("dead_write", "setInvalid()", [2, 1]),
        ("nested_statement", "forward_a.apply()", [5, 4]),
    ] {
        let [build, rewritten] = [pattern, &format!("{pattern}-rewritten")].map(get_build_path);
        for (path, stages) in [&build, &rewritten].into_iter().zip(expected_stages) {
            let bound = Scratch::new().json(&["bound", path], 0);
            assert_eq!(json!([bound["compiler_stages"], bound["lower_bound"]]), json!([stages, stages]), "{path}");
        }
        let ends_at_text = |saving: &&Value| {
            let line = saving["edit"]["lines"].as_array().unwrap().last().unwrap();
            let text = source.lines().nth(line["line"].as_u64().unwrap() as usize - 1).unwrap();
            saving["edit"]["pattern"] == pattern && line["file"] == "rewrites.p4" && text.contains(expected_text)
        };
        let rewrites = list_rewrites(&build);
        let saving = rewrites.iter().find(ends_at_text).unwrap_or_else(|| panic!("{pattern}: {rewrites:#?}"));
        assert_eq!(json!([saving["stages"], saving["optimal"]]), json!([expected_stages[1], true]), "{pattern}");
    }
}

#[test]
fn a_write_that_survives_on_some_paths_states_them_as_its_condition() {
    let condition = "Ingress.strip_tunnel is not the default action of Ingress.tunnels, and hdr.v4 or hdr.v6 is valid";
    let (scratch, build) = (Scratch::new(), get_build_path("dead_write"));
    let manual = std::fs::read_to_string(get_project_path("docs/rewrites.md")).unwrap();
    let example = manual.split("...\n").nth(1).unwrap();
    scratch.run(&["what-if", &build]).assert_exit(0).assert_prints(condition).assert_prints(example);
    scratch.run(&["plan", &build, "--max-stages", "1"]).assert_exit(0).assert_prints(condition);
    assert!(!scratch.run(&["what-if", &build, "--as-built"]).assert_exit(0).stdout.contains(condition));
}

#[test]
fn a_plan_combines_moves_and_writes_the_rewritten_program() {
    let (scratch, build) = (Scratch::new(), get_build_path("nested_statement"));
    let forbidden = ["--forbid", "ignore_dependency", "--forbid", "ignore_variable"];
    let plan = scratch.json(&[&["plan", &build, "--max-stages", "3", "-o", "edited.json"], &forbidden[..]].concat(), 0);
    let patterns: Value = plan["edits"].as_array().unwrap().iter().map(|edit| edit["pattern"].clone()).collect();
    assert_eq!(json!([plan["status"], patterns]), json!(["optimal", ["nested_statement", "nested_statement"]]));
    assert_eq!(scratch.json(&["solve", "edited.json"], 0)["stages"], 3);
}

#[test]
#[ignore = "needs ../shared"]
fn sidecar_saves_a_stage_without_its_overwritten_set_invalid() {
    let [saving] = &list_rewrites(&get_shared_path("data/tofino/sidecar"))[..] else { panic!("expected one rewrite") };
    assert_eq!(saving["edit"]["lines"], json!([{"file": "sidecar.p4", "line": 684}]));
    assert_eq!(json!([saving["saved"], saving["variables"]]), json!([1, ["hdr.udp.$valid"]]));
}
