//! The CI gates and the pull request comment, on builds and on other programs.

use serde_json::{Value, json};

use super::{AFTER, Build, RESOURCES};
use crate::support::{STAGEFIT, Scratch, get_project_path};

/// Writes the example build as `old.tofino`, and as `new.tofino` with its last table one stage later.
fn write_builds() -> Scratch {
    let scratch = Scratch::new();
    Build::example().write(&scratch, "old.tofino");
    let longer = Build::example().with(|build| {
        let stages = super::get_array_mut(&mut build.file(RESOURCES)["resources"]["mau"]["mau_stages"]);
        let mut added = stages[6].clone();
        added["stage_number"] = 7.into();
        added["logical_tables"]["ids"] = json!([]);
        stages.insert(7, added);
        stages.truncate(8);
        build.move_table("tbl_edge109", 7);
    });
    longer.write(&scratch, "new.tofino");
    scratch
}

fn read_manual() -> String {
    std::fs::read_to_string(get_project_path("docs/ci.md")).unwrap()
}

fn get_code_block<'a>(manual: &'a str, language: &str) -> &'a str {
    manual.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn bound_judges_the_compilers_stages() {
    let scratch = write_builds();
    scratch.line("bound old.tofino --max-stages 7").assert_exit(0).assert_prints("7 stages, within the limit of 7");
    let failed = scratch.line("bound new.tofino --max-stages 7").assert_exit(1);
    failed.assert_prints("the compiler's placement has 8 stages, 1 over the limit of 7").assert_prints("optimize");
    let result = scratch.line("bound new.tofino --max-stages 7 --json").assert_exit(1).parse_json();
    assert_eq!(json!([result["max_stages"], result["fits"], result["lower_bound"]]), json!([7, false, 5]));
    scratch.line("bound old.tofino --max-stages 4").assert_exit(1).assert_prints("stagefit plan --max-stages 4");
    scratch.line("bound old.tofino new.tofino --csv --max-stages 7").assert_exit(1).assert_prints(",fits,");
    scratch.line("bound old.tofino --max-stages 7 --size Ingress.acl=9").assert_refused(&["resized"]);
    scratch.line("diff old.tofino new.tofino --fail-on-regression --size Ingress.acl=9").assert_refused(&["resized"]);
}

#[test]
fn the_last_part_of_a_table_of_unknown_size_counts() {
    let scratch = Scratch::new();
    let build = Build::from_graph(&["I.a", "I.b"], &[("I.a", "I.b", "flow")]);
    build.write(&scratch, "old.tofino");
    let split = build.with(|build| {
        let mut part = build.graph(AFTER, "nodes")[1].clone();
        part["id"] = "I.b.1".into();
        part["metadata"]["placement"]["stage_number"] = 2.into();
        build.graph(AFTER, "nodes").push(part);
        let mut stage = build.stage(1).clone();
        stage["stage_number"] = 2.into();
        super::get_array_mut(&mut build.file(RESOURCES)["resources"]["mau"]["mau_stages"]).push(stage);
    });
    split.write(&scratch, "new.tofino");
    scratch.line("bound new.tofino --max-stages 2").assert_exit(1).assert_prints("has 3 stages, 1 over the limit");
    scratch.line("diff old.tofino new.tofino --fail-on-regression").assert_exit(1);
}

#[test]
fn bound_judges_a_given_placement_or_else_the_optimum() {
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"blocks": [{"name": "a"}]})).write("p.csv", "block,stage\na,2\n");
    for (arguments, code) in [("p.csv --max-stages 2", 1), ("p.csv --max-stages 3", 0), ("--max-stages 1", 0)] {
        scratch.line(&format!("bound p.json {arguments}")).assert_exit(code);
    }
    scratch.line("bound p.json --max-stages 0").assert_exit(1).assert_prints("it does not fit in 0 stages");
}

#[test]
fn diff_judges_the_compilers_stages() {
    let scratch = write_builds();
    let result = scratch.line("diff old.tofino new.tofino --fail-on-regression --json").assert_exit(1).parse_json();
    assert_eq!(json!([result["change"], result["compiled_in"], result["regression"]]), json!([0, [7, 8], true]));
    scratch.line("diff old.tofino new.tofino --fail-on-regression").assert_exit(1).assert_prints("regression");
    scratch.line("diff old.tofino new.tofino").assert_exit(0);
    scratch.line("diff new.tofino old.tofino --fail-on-regression").assert_exit(0);
    scratch.line("diff new.tofino new.tofino --fail-on-regression").assert_exit(0);

    let mut failed = scratch.line("convert old.tofino -o -").assert_exit(0).parse_json();
    super::get_array_mut(&mut failed["blocks"]).iter_mut().for_each(|block| block["compiled"]["stage"] = Value::Null);
    scratch.write("failed.json", failed.to_string());
    let comment = scratch.line("diff old.tofino failed.json --fail-on-regression --markdown").assert_exit(1);
    comment.assert_prints("the new build failed in table placement");
    scratch.line("diff failed.json new.tofino --fail-on-regression").assert_exit(0);
    scratch.line("bound failed.json --max-stages 12").assert_exit(1);
}

#[test]
fn the_manuals_workflow_fails_on_a_longer_build_and_writes_the_comment() {
    let (scratch, manual) = (write_builds(), read_manual());
    let commands = get_code_block(&manual, "yaml").lines().filter_map(|line| line.trim().strip_prefix("run: stagefit"));
    let run = |arguments| scratch.run_tool("sh", &["-c", &format!("MAX_STAGES=7; '{STAGEFIT}'{arguments}")]).code;
    assert_eq!(commands.map(run).collect::<Vec<_>>(), [1, 1]);
    let comment = scratch.read("stages.md");
    for line in [
        "### stagefit: 8 stages, up from 7",
        "| used by the compiler | 7 | 8 | **+1** |",
        "| needed, at least | 5 | 5 | 0 |",
        "| headroom, of 12 | 5 | 4 | **-1** |",
        "| `TCAM` | 32 | 32 | 0 | 256 of 288 |",
    ] {
        assert!(comment.lines().any(|actual| actual == line), "no {line:?} in:\n{comment}");
    }
}

#[test]
fn the_manuals_comment_is_the_real_output() {
    let (scratch, manual) = (Scratch::new(), read_manual());
    let commands = get_code_block(&manual, "sh").replace("stagefit ", "").replace("instances/", "@");
    let outputs: Vec<_> = commands.lines().map(|line| scratch.line(line).assert_exit(0).stdout).collect();
    assert_eq!(outputs[2], get_code_block(&manual, "markdown"));
}

#[test]
fn diff_lists_added_resized_and_removed_tables() {
    let table = |name, entries| {
        let memory = json!([{"resource": "TCAM", "amount": 1, "entries": 100}]);
        json!({"name": name, "entries": entries, "memory": memory})
    };
    let scratch = Scratch::new();
    scratch.write_json_program("old.json", json!({"blocks": [table("a", 100), table("b", 50), table("c", 10)]}));
    scratch.write_json_program("new.json", json!({"blocks": [table("a", 300), table("c", 10), table("d", 70)]}));
    let result = scratch.line("diff old.json new.json --markdown --json").assert_exit(0).parse_json();
    let expected = json!([
        {"name": "a", "change": "resized", "unit": "entries", "old": 100, "new": 300},
        {"name": "d", "change": "added", "unit": "entries", "old": null, "new": 70},
        {"name": "b", "change": "removed", "unit": "entries", "old": 50, "new": null},
    ]);
    assert_eq!(result["tables"], expected);
    assert_eq!(result["resources"], json!([{"resource": "TCAM", "old": 3, "new": 5, "available": null}]));
    let list = "- resized `a` from 100 to 300 entries\n- added `d`, 70 entries\n- removed `b`, 50 entries\n";
    assert!(result["markdown"].as_str().unwrap().contains(list), "{result}");
}

#[test]
fn names_stay_text_in_markdown() {
    let names = ["<img src=x>", "a|b\\|c", "`x`` **y**", "a\n# b\r\n", "@octocat #1", "\u{1b}[31m\u{202e}", "[a](b)"];
    for name in names.map(|name| format!("NAME{name}NAME")).into_iter().chain(["NAME".repeat(20_000)]) {
        let scratch = Scratch::new();
        let chip = json!({"name": name, "stages": 4, "resources": {&name: {"per_stage": 1}}});
        let block = |block_name: &str| json!({"name": block_name, "demand": {&name: 1}});
        scratch.write_json_program("old.json", json!({"chip": chip, "blocks": [block("a")]}));
        scratch.write_json_program("new.json", json!({"chip": chip, "blocks": [block("a"), block(&name)]}));
        let comment = scratch.line("diff old.json new.json --markdown").assert_exit(0).stdout;
        assert!(comment.len() < 3000 && comment.matches("`NAME").count() == 3, "{comment}");
        assert!(!comment.contains(|character: char| character != '\n' && character.is_control()), "{comment}");
        for line in comment.lines() {
            let pieces: Vec<_> = line.split('`').collect();
            assert!(pieces.len() % 2 == 1 && pieces.iter().step_by(2).all(|markup| !markup.contains("NAME")), "{line}");
            assert!(pieces.iter().skip(1).step_by(2).all(|code| !code.contains(['|', '\u{202e}'])), "{line}");
        }
    }
}

#[test]
fn each_pipe_has_a_heading_in_markdown() {
    let scratch = Scratch::new();
    for pipe in ["first", "@second"] {
        Build::example().write(&scratch, "b");
        std::fs::rename(scratch.path("b/pipe"), scratch.path(&format!("b/{pipe}"))).unwrap();
    }
    scratch.line("diff b b --markdown").assert_exit(0).assert_prints("## `@second`\n").assert_prints("## `first`\n");
}
