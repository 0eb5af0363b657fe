//! The rewrites of small programs: those that must be found, and those that must not.

use super::*;
use crate::support::{copy_case, get_shared_path};

/// The description of every rewrite that `what-if` tries.
fn list_rewrites(scratch: &Scratch, path: &str) -> Vec<String> {
    let found = scratch.json(&["what-if", path], 0);
    let savings = found["changes"].as_array().unwrap().iter().map(|saving| &saving["description"]);
    let all = savings.chain(found["saves_nothing"].as_array().unwrap()).map(|text| text.as_str().unwrap().to_string());
    all.filter(|text| ["delete ", "move ", "declare "].iter().any(|verb| text.starts_with(verb))).collect()
}

/// The tables `first`, `middle` and `last` in a row. The first and the last write `m.a`, at the lines 1 and 3.
fn create_overwrite(middle: &[Value]) -> File {
    let mut file = File::new();
    file.add_table("first", &[with_line(1, set("m.a"))], Some("middle"));
    file.add_table("middle", middle, Some("last"));
    let last = file.add_table("last", &[with_line(3, copy("m.a", "m.b"))], None);
    last["default_entry"] = json!({"action_id": last["action_ids"][0], "action_const": true});
    file
}

/// `if (m.a == 1) first; if (m.a == 2) second;`, where both write `m.b`. `first` also runs `primitives`.
fn create_exclusive_tests(primitives: &[Value]) -> File {
    let mut file = File::new();
    for (value, [test, table], next) in [(1, ["if1", "first"], Some("if2")), (2, ["if2", "second"], None)] {
        let node = file.add_conditional(test, apply("==", field("m.a"), hex(value)), [Some(table), next]);
        *node = with_line(value.into(), node.take());
        file.add_table(table, &[&[set("m.b")][..], if value == 1 { primitives } else { &[] }].concat(), next);
    }
    file
}

#[test]
fn early_returns_are_priced_like_the_program_with_else() {
    let scratch = copy_case("inputs/early-return");
    let saving = &scratch.json(&["what-if", "returns.json"], 0)["changes"][0];
    let expected_stages = &scratch.json(&["solve", "returns-flat.json"], 0)["stages"];
    assert_eq!(json!([saving["edit"]["pattern"], saving["stages"]]), json!(["early_return", expected_stages]));
    assert_eq!(saving["edit"]["lines"][0], json!({"file": "returns.p4", "line": 15}));

    let plan = scratch.json(&["plan", "returns.json", "--max-stages", "2", "-o", "edited.json"], 0);
    assert_eq!(
        json!([plan["status"], plan["fewest_possible"], plan["edits"][0]["kind"]]),
        json!(["optimal", 1, "rewrite"])
    );
    assert!(!scratch.read("edited.json").contains("hasReturned"));
}

#[test]
fn a_rewrite_is_forbidden_by_its_kind_its_pattern_or_a_block() {
    let scratch = create_overwrite(&[]).save();
    let get_kind = |forbidden| {
        let plan = scratch.json(&["plan", "p.json", "--max-stages", "1", "--forbid", forbidden], 0);
        plan["edits"][0]["kind"].clone()
    };
    for forbidden in ["rewrite", "rewrite=dead-write", "rewrite=first"] {
        assert_ne!(get_kind(forbidden), "rewrite", "{forbidden}");
    }
    for forbidden in ["rewrite=missing_else", "rewrite=last"] {
        assert_eq!(get_kind(forbidden), "rewrite", "{forbidden}");
    }
    scratch.line("plan p.json --max-stages 1 --forbid rewrite=frist").assert_refused(&["did you mean first"]);
}

#[test]
fn a_write_is_dead_only_if_no_path_reads_it_or_ends_before_the_next_write() {
    let expected = "delete the write of m.a at a.p4:1, which is overwritten at a.p4:3";
    assert_eq!(list_rewrites(&create_overwrite(&[set("m.c")]).save(), "p.json"), [expected]);
    let conditional_exit = vec![jump_if_zero(field("m.c"), 2), call("exit", &[])];
    for middle in [vec![copy("m.c", "m.a")], conditional_exit] {
        assert!(list_rewrites(&create_overwrite(&middle).save(), "p.json").is_empty(), "{middle:?}");
    }
    // The same line also runs where its write is live.
    let mut file = create_overwrite(&[]);
    file.pipeline = 1;
    file.add_table("other_copy", &[with_line(1, set("m.a"))], None);
    assert!(list_rewrites(&file.save(), "p.json").is_empty());
}

#[test]
fn tests_exclude_each_other_only_if_their_field_keeps_its_value() {
    let expected = "move condition if2 at a.p4:2 into the `else` of condition if1 at a.p4:1";
    assert_eq!(list_rewrites(&create_exclusive_tests(&[]).save(), "p.json"), [expected]);
    assert!(list_rewrites(&create_exclusive_tests(&[copy("m.a", "m.c")]).save(), "p.json").is_empty());
}

#[test]
fn a_test_moves_into_the_true_case_if_only_that_can_satisfy_it() {
    let mut file = create_exclusive_tests(&[]);
    let first_test = &mut file.json["pipelines"][0]["conditionals"][0];
    first_test["expression"] = apply("!=", field("m.a"), hex(1));
    (first_test["true_next"], first_test["false_next"]) = (json!("if2"), json!("first"));
    let expected = "move condition if2 at a.p4:2 into the empty or missing branch of condition if1 at a.p4:1";
    assert_eq!(list_rewrites(&file.save(), "p.json"), [expected]);
}

#[test]
fn a_plan_states_what_the_search_for_rewrites_did_not_check() {
    let (scratch, caveat) = (create_overwrite(&[]).save(), "these claims hold among the rewrites found");
    scratch
        .line("plan p.json --max-stages 1")
        .assert_prints("keeps behavior if no statement, test or key in the source reads m.a between these lines")
        .assert_prints(caveat);
    assert!(!scratch.line("plan p.json --max-stages 1 --forbid rewrite").assert_exit(0).stdout.contains(caveat));
}

#[test]
fn a_rewrite_is_priced_under_the_assumptions() {
    let scratch = create_exclusive_tests(&[]).save();
    let find_rewrite = |pin| {
        let changes = scratch.json(&["what-if", "p.json", "--pin", pin], 0)["changes"].take();
        changes.as_array().unwrap().iter().find(|it| it["safety"] == "rewrite").map(|it| it["stages"].clone())
    };
    assert_eq!(find_rewrite("first=3"), Some(json!(4)));
    assert_eq!(find_rewrite("second=3"), None);
}

#[test]
#[ignore = "needs ../shared"]
fn the_exclusive_acls_of_switch_p4_are_found() {
    let rewrites = list_rewrites(&Scratch::new(), &get_shared_path("data/p4/switch-p416.json"));
    assert!(rewrites.iter().any(|text| text.contains("of ipv6_acl and ipv4_racl")), "{rewrites:#?}");
    assert!(!rewrites.iter().any(|text| text.contains("of ip_acl and ipv4_racl")), "{rewrites:#?}");
}
