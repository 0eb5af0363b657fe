//! Programs on which an analysis once claimed something false, with the right results.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{STAGEFIT, Scratch, copy_case, get_project_path, get_shared_path};

#[test]
fn neither_a_shared_resource_nor_the_width_of_a_key_makes_a_false_obstacle() {
    for case in ["shared-obstacle", "key-bits"] {
        let scratch = copy_case(&format!("claims/{case}"));
        scratch.line("solve p.json --proof proof").assert_exit(0).assert_prints("stages: 1, lower bound: 1");
        scratch.line("check p.json proof").assert_exit(0).assert_prints("1 stages is optimal");
    }
}

#[test]
fn check_derives_each_obstacle_that_depends_on_the_chip() {
    for case in ["counter-in-dependent-tables", "array-too-large", "key-too-wide", "action-crossbar"] {
        let (scratch, program) = (Scratch::new(), get_project_path(&format!("tests/cases/p4/{case}.json")));
        let limit = if case == "action-crossbar" { "ACTION_BITS=1" } else { "SRAM=106" };
        assert_eq!(
            scratch.json(&["solve", &program, "--proof", "proof", "--limit", limit], 1)["certified"],
            true,
            "{case}"
        );
        let checked = scratch.run(&["check", &program, "proof", "--limit", limit]).assert_exit(0);
        checked.assert_prints("the certificate holds: no placement exists\n  confirmed: ");
    }
}

/// Returns the top-level modules that the Rust files at `path` import.
fn list_imports(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| list_imports(&entry.unwrap().path())).collect();
    }
    let source = std::fs::read_to_string(path).unwrap_or_default();
    let imports = source.lines().filter_map(|line| line.strip_prefix("use crate::"));
    imports
        .map(|import| import.chars().take_while(|letter| letter.is_alphanumeric() || *letter == '_').collect())
        .collect()
}

#[test]
fn the_list_of_trusted_code_has_every_module_that_the_checker_imports() {
    let (mut modules, mut open) = (BTreeSet::new(), vec!["checker".to_owned(), "readers".to_owned()]);
    while let Some(module) = open.pop() {
        if modules.insert(module.clone()) {
            open.extend(
                ["", ".rs"]
                    .iter()
                    .flat_map(|end| list_imports(get_project_path(&format!("src/{module}{end}")).as_ref())),
            );
        }
    }
    let manual = std::fs::read_to_string(get_project_path("docs/certificate.md")).unwrap();
    let listed = manual.split("`src/").skip(1).map(|path| path.split(['/', '.', '`']).next().unwrap().to_owned());
    assert_eq!(modules, listed.collect());
}

fn get_edits(scratch: &Scratch, flags: &str) -> Vec<Value> {
    let found = scratch.line(&format!("plan p.json -o edited.json --json {flags}")).assert_exit(0).parse_json();
    assert!(found["status"] == "optimal" && found["proved_by"].is_string(), "{found}");
    assert_eq!(scratch.line("solve edited.json --json").assert_exit(0).parse_json()["stages"], found["stages"]);
    found["edits"].as_array().unwrap().clone()
}

#[test]
fn a_plan_is_the_smallest_over_every_kind_of_edit() {
    let scratch = copy_case("claims/plan-fewest");
    let edits = get_edits(&scratch, "--max-stages 2");
    assert_eq!((edits.len(), &edits[0]["kind"]), (1, &json!("shrink_block")));
    assert_eq!(get_edits(&scratch, "--max-stages 2 --forbid shrink_block").len(), 2);
    assert!(!scratch.line("plan p.json --max-stages 2").stdout.contains("must be narrower"));
}

#[test]
fn a_plan_shrinks_the_sram_of_a_table_that_also_has_tcam() {
    let edits = get_edits(&copy_case("claims/plan-tcam-sram"), "--max-stages 1");
    assert_eq!((edits.len(), &edits[0]["demand"]), (1, &json!({"SRAM": {"from": 50, "to": 30}})));
}

#[test]
fn any_member_may_keep_the_demand_of_a_broken_group() {
    let scratch = copy_case("claims/plan-group-demand");
    assert_eq!(get_edits(&scratch, "--max-stages 2")[0]["demand_stays_with"], "c");
    scratch.line("what-if p.json").assert_exit(1).assert_prints("take different stages, and keep it with c");
}

/// Solves the program under the flag of each saving, and returns how many there are.
fn check_flags(scratch: &Scratch, program: &str) -> usize {
    let found = scratch.json(&["what-if", program, "--without-obstacles"], 0);
    let savings = found["changes"].as_array().unwrap().iter().filter(|saving| saving["flag"].is_string()).collect_vec();
    for saving in &savings {
        let (flag, value) = saving["flag"].as_str().unwrap().split_once(' ').unwrap();
        let solved = scratch.json(&["solve", program, "--without-obstacles", flag, value], 0);
        assert_eq!(solved["stages"], saving["stages"], "{flag} {value}");
    }
    savings.len()
}

#[test]
fn advice_without_obstacles_holds_under_its_flags_and_in_its_files() {
    let scratch = copy_case("claims/without-obstacles");
    assert!(check_flags(&scratch, "p.json") >= 3);
    let edits = get_edits(&scratch, "--max-stages 2 --without-obstacles");
    let flags = edits.iter().map(|edit| edit["flag"].as_str().unwrap()).join(" ");
    scratch.line(&format!("solve p.json --without-obstacles --max-stages 2 {flags}")).assert_exit(0);
    scratch.line("convert p.json --without-obstacles -o converted.json").assert_exit(0);
    scratch
        .line("solve converted.json")
        .assert_exit(0)
        .assert_prints("assuming --without-obstacles")
        .assert_prints("stages: 4,");
}

#[test]
#[ignore = "needs ../shared"]
fn advice_on_real_programs_holds() {
    let scratch = Scratch::new();
    assert!(check_flags(&scratch, &get_shared_path("data/p4-wild/tassen.json")) > 0);
    let found =
        scratch.json(&["plan", &get_shared_path("data/tofino/fabric-large"), "--as-built", "--max-stages", "9"], 0);
    assert_eq!(json!([found["status"], found["fewest_possible"], found["fewest_overall"]]), json!(["optimal", 3, 1]));
}

#[test]
fn what_if_tries_a_pair_whose_strongest_dependency_is_explicit() {
    copy_case("claims/what-if-missed")
        .line("what-if p.json")
        .assert_exit(0)
        .assert_prints("(--ignore-data-dependency b,c)");
}

#[test]
fn a_printed_flag_survives_the_shell() {
    let (scratch, variable) = (Scratch::new(), "it's.$valid$");
    let blocks = json!([{"name": "a", "writes": [variable], "next": ["b"]}, {"name": "b", "reads": [variable]}]);
    scratch.write_json_program("p.json", json!({"blocks": blocks}));
    let advice = scratch.line("what-if p.json --forbid ignore_dependency").assert_exit(0).stdout;
    let flag = advice.split(['(', ')']).find(|part| part.starts_with("--ignore-variable")).unwrap();
    scratch.run_tool("bash", &["-c", &format!(r#""$0" solve p.json --max-stages 1 {flag}"#), STAGEFIT]).assert_exit(0);
}

#[test]
fn diff_blames_a_demand_that_moved() {
    let scratch = copy_case("claims/diff-group-moved");
    let cause = "the demand of counter moved: it needs 2 SRAM in the stage of a instead of b";
    scratch.line("diff old.json new.json").assert_exit(0).assert_prints(cause);
}

#[test]
fn a_converted_file_is_refused_on_a_chip_of_another_geometry() {
    let scratch = copy_case("claims/converted-geometry");
    scratch
        .line("solve firewall.converted.json --chip small-tcam.toml")
        .assert_refused(&["another geometry", "geometry.tcam"]);
    scratch.line("solve @firewall.json --chip small-tcam.toml").assert_exit(0).assert_prints("stages: 9,");
    scratch.line("solve firewall.converted.json --chip rmt").assert_exit(0).assert_prints("stages: 5,");
}

#[test]
fn capacity_ends_at_the_last_stage_of_the_chip() {
    let found = copy_case("claims/capacity-past-chip")
        .line("capacity @routes.json acl --chip rmt4.toml --json")
        .assert_exit(1)
        .parse_json();
    assert_eq!([&found["stages"], &found["tables"][0]["entries"]], [4, 0]);
}

#[test]
fn every_analysis_names_the_method_of_its_proofs() {
    let scratch = crate::stopping::write_one_block_per_fold(3);
    let mut shorter: Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
    shorter["blocks"].as_array_mut().unwrap().remove(0);
    scratch.write("shorter.json", shorter.to_string());
    // One block must be apart from five others, which a count of the resource cannot see.
    let blocks = (0..6).map(|index| json!({"name": index.to_string(), "demand": {"ALU": 1}})).collect_vec();
    let apart = (1..6).map(|index| json!({"between": ["0", index.to_string()]})).collect_vec();
    scratch.write(
        "star.json",
        json!({"format": "stagefit-program", "version": 2, "blocks": blocks, "apart": apart}).to_string(),
    );
    for (line, pointer) in [
        ("explain p.json", "/reason/proved_by"),
        ("what-if p.json", "/saves_nothing_proved_by"),
        ("plan p.json --max-stages 6", "/proved_by"),
        ("capacity p.json table --max-stages 6", "/tables/0/proved_by"),
        ("diff shorter.json p.json", "/causes_proved_by"),
        ("solve star.json --balance", "/peak_proved_by"),
    ] {
        let get_method =
            |engine| scratch.line(&format!("{line} --json --engine {engine}")).parse_json().pointer(pointer).cloned();
        let methods = ["search", "ilp"].map(|engine| get_method(engine).unwrap_or_default());
        assert_eq!(methods, ["search", "highs"], "{line}");
        scratch.line(&format!("{line} --engine ilp")).assert_prints("proof method: HiGHS, in floating point");
    }
}

#[test]
fn capacity_answers_for_an_array_that_is_too_large_now() {
    let (scratch, program) = (Scratch::new(), get_project_path("tests/cases/p4/array-too-large.json"));
    let found = scratch.json(&["capacity", &program, "--max-stages", "4"], 0);
    let array = found["tables"].as_array().unwrap().iter().find(|table| table["unit"] == "cells").unwrap();
    assert_eq!([&array["entries"], &array["proven"]], [&found["obstacles"][0]["largest_fit"], &json!(true)]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_condition_of_a_build_keeps_its_negation() {
    let converted =
        Scratch::new().run(&["convert", &get_shared_path("data/tofino/fabric"), "-o", "-"]).assert_exit(0).stdout;
    assert!(converted.contains("the test !fabric_md.skip_next") && !converted.contains("the test fabric_md.skip_next"));
    assert!(converted.contains("the test hdr.ipv4.$valid == 1"));
}
