//! How a patch reaches the user's files.

use serde_json::json;

use super::*;

/// Moves the later tables and everything after them, with its line numbers, into a CRLF file in another directory.
fn create_split_tree(rules: &[Value]) -> (Fixture, [String; 2]) {
    let original = read_original();
    let (head, tail) = original.split_at(original.find("    table large3").unwrap());
    let main = format!("{head}#include \"tables.p4\"\n");
    let included = format!("{}{tail}", "\n".repeat(head.lines().count())).replace('\n', "\r\n");
    // The recorded positions from there on then refer to that file.
    let lines: Vec<String> = (head.lines().count() + 1..=original.lines().count()).map(|it| it.to_string()).collect();
    let pattern = format!(r#""file":"split.p4","line":({})\b"#, lines.join("|"));
    let moved = json!([["source.json", pattern, r#""file":"../shared files/tables.p4","line":\1"#]]);
    let fixture = Fixture::new(&[rules, &[extend_rule(replay_overflow(), "replace", moved)]].concat());
    fixture.scratch.write("src/split.p4", &main).write("shared files/tables.p4", &included);
    (fixture, [main, included])
}

fn optimize_tree(fixture: &Fixture, flags: &str) -> Output {
    std::os::unix::fs::symlink("shared files", fixture.scratch.path("shared")).ok();
    fixture.run(&format!("optimize src/split.p4 --jobs 1 {flags} -- -Ishared"))
}

fn read_tree(fixture: &Fixture) -> [String; 2] {
    ["src/split.p4", "shared files/tables.p4"].map(|name| fixture.scratch.read(name))
}

#[test]
fn the_patch_and_in_place_change_the_same_lines() {
    let (fixture, original) = create_split_tree(&[replay_optimum("@stage")]);
    optimize_tree(&fixture, "-o out.patch").assert_exit(0).assert_prints("the patch is in out.patch");
    assert_eq!(read_tree(&fixture), original);
    fixture.scratch.run_tool("patch", &["-p1", "-i", "out.patch"]).assert_exit(0);
    let patched = read_tree(&fixture);
    assert!(patched.iter().all(|content| content.contains("@stage(")));
    assert_eq!(patched[1].matches("\r\n").count(), original[1].matches('\n').count());
    fixture.scratch.run_tool("patch", &["-R", "-p1", "-i", "out.patch"]).assert_exit(0);
    optimize_tree(&fixture, "--in-place").assert_exit(0).assert_prints("the source files are patched");
    // The solver's timeout can change the stages of the large tables, but not which lines have hints.
    let find_hinted_lines = |content: &String| content.lines().map(|line| line.contains("@stage(")).collect::<Vec<_>>();
    assert_eq!(read_tree(&fixture).each_ref().map(find_hinted_lines), patched.each_ref().map(find_hinted_lines));
}

#[test]
fn a_second_run_stacks_nothing() {
    let fixture = Fixture::new(&[replay_optimum("@stage")]);
    fixture.optimize("--in-place", 0);
    let patched = fixture.scratch.read(SOURCE);
    assert_eq!(fixture.optimize("--in-place", 0)["patch"], "");

    // With a stale hint the program overflows again, and the hint is replaced.
    let stale = patched.replacen("@stage(0) table chain0", "@stage(77) table chain0", 1);
    fixture.scratch.write(SOURCE, stale);
    fixture.set_rules(&[extend_rule(replay_overflow(), "contains", json!(["@stage(77)"])), replay_optimum("@stage")]);
    let line = patched.lines().position(|line| line.contains("table chain0")).unwrap() + 1;
    let result = fixture.optimize("--in-place", 0);
    assert!(result["replaced_annotations"].as_array().unwrap().contains(&json!(format!("{SOURCE}:{line}"))));
    let repatched = fixture.scratch.read(SOURCE);
    assert!(repatched.contains("    @stage(0) table chain0"));
    assert_eq!(repatched.matches('@').count(), patched.matches('@').count());
}

#[test]
fn in_place_changes_no_file_unless_it_can_change_all() {
    let (fixture, original) = create_split_tree(&[replay_optimum("@stage")]);
    let path = fixture.scratch.path("shared files/tables.p4");
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
    let output = optimize_tree(&fixture, "--in-place");
    let saved_path = output.stderr.split("the patch is saved in ").nth(1).unwrap().trim().to_owned();
    output.assert_refused(&["tables.p4", "read-only"]);
    assert_eq!(read_tree(&fixture), original);
    assert!(fs::read_to_string(saved_path).unwrap().contains("@stage("));
}

#[test]
fn an_edit_during_the_run_is_never_overwritten() {
    let fixture = Fixture::new(&[]);
    let edit = json!([fixture.scratch.path(SOURCE), "// a new line\n"]);
    fixture.set_rules(&[extend_rule(replay_optimum("@stage"), "append", edit)]);
    fixture
        .run(&format!("optimize {SOURCE} --in-place"))
        .assert_refused(&["was modified during the run", "is saved in"]);
    assert_eq!(fixture.scratch.read(SOURCE), read_original() + "// a new line\n");
}

#[test]
fn the_output_cannot_replace_a_source_file() {
    let (fixture, original) = create_split_tree(&[replay_optimum("@stage")]);
    for output in ["src/split.p4", "shared/tables.p4"] {
        optimize_tree(&fixture, &format!("-o {output}")).assert_refused(&["it is an input of this command"]);
    }
    assert_eq!(read_tree(&fixture), original);
}
