//! The steps of `explain`: what the dependencies need, and what each further rule adds.

use serde_json::{Value, json};

use crate::support::{Scratch, get_project_path, get_shared_path};

/// A chain of 3 stages. The four blocks in its middle take 4 stages of A, and the fold then forbids stage 4 or stage 1.
fn write_program() -> Scratch {
    let middle = ["b", "c", "d", "e"];
    let mut blocks = vec![json!({"name": "a", "writes": ["x"], "next": middle, "demand": {"B": 1}})];
    blocks.extend(
        middle.map(|name| json!({"name": name, "reads": ["x"], "writes": ["y"], "next": ["f"], "demand": {"A": 1}})),
    );
    blocks.push(json!({"name": "f", "reads": ["y"]}));
    let chip =
        json!({"fold": {"offset": 3}, "resources": {"A": {"per_stage": 1, "per_fold": 1}, "B": {"per_stage": 1}}});
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": chip, "blocks": blocks}));
    scratch
}

fn list_figures(result: &Value) -> Value {
    let steps = result["steps"].as_array().unwrap().iter();
    steps.map(|step| json!([step["rules"][0]["kind"], step["lower_bound"], step["optimal"]])).collect()
}

#[test]
fn the_steps_lead_from_the_chain_to_the_optimum_and_say_where() {
    let scratch = write_program();
    let text = scratch.line("explain p.json").assert_exit(0).assert_prints("\n     3       the dependencies alone\n");
    text.assert_prints("\n     6   +3  a stage holds at most 1 A\n")
        .assert_prints("4 blocks need 4 A, which takes 4 stages; 1 must come before and 1 after, which makes 6\n")
        .assert_prints("\n     8   +2  stages t and t + 3 hold at most 1 A together")
        .assert_prints("every placement of 6 stages breaks this, for example in stages 1, 4\n");
    for command in ["explain", "report"] {
        let result = scratch.line(&format!("{command} p.json --json")).assert_exit(0).parse_json();
        assert_eq!(list_figures(&result), json!([[null, 3, true], ["per_stage", 6, true], ["per_fold", 8, true]]));
        let count = json!({"resource": "A", "demand": 4, "stages_before": 1, "stages_filled": 4, "stages_after": 1});
        assert_eq!(result["steps"][1]["bottleneck"]["count"], count);
    }
    assert!(scratch.line("solve p.json --json").parse_json().get("steps").is_none());
}

#[test]
fn a_step_without_a_placement_that_short_is_marked_as_a_bound() {
    let scratch = write_program();
    scratch.line("explain p.json --max-stages 3").assert_exit(1).assert_prints(">= marks a lower bound");
    let result = scratch.line("explain p.json --max-stages 3 --json").parse_json();
    let last = result["steps"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["lower_bound"], &last["optimal"]), (&result["lower_bound"], &json!(false)));
}

#[test]
fn a_chain_that_explains_the_optimum_is_the_only_step() {
    let scratch = Scratch::new();
    assert_eq!(list_figures(&scratch.line("explain @four-blocks --json").parse_json()), json!([[null, 2, true]]));
    assert!(!scratch.line("explain @four-blocks").assert_exit(0).stdout.contains("dependencies alone"));
}

#[test]
fn the_manuals_example_is_the_real_output() {
    let manual = std::fs::read_to_string(get_project_path("docs/commands.md")).unwrap();
    let example = manual.split_once("$ stagefit explain instances/routes.json\n...\n").unwrap().1;
    Scratch::new().line("explain @routes.json").assert_exit(0).assert_prints(example.split_once("...").unwrap().0);
}

#[test]
#[ignore = "needs ../shared"]
fn every_step_of_the_contests_first_question_is_proven() {
    let result = Scratch::new().json(&["report", &get_shared_path("data/contest")], 0);
    let steps = result["steps"].as_array().unwrap();
    assert!((3..=6).contains(&steps.len()) && steps.iter().all(|step| step["optimal"] == true), "{steps:?}");
    assert_eq!(steps.last().unwrap()["lower_bound"], result["stages"]);
}
