//! Breaks a valid placement one rule at a time.

use serde_json::{Value, json};
use stagefit::{Input, Part, Placement, Problem, Violation, verify};

use crate::support::Scratch;

/// Each pair of blocks is bound by one rule alone. Blocks start in the stages of `VALID`.
fn build_program() -> Value {
    json!({
        "chip": {"name": "c", "stages": 12, "fold": {"offset": 2}, "resources": {
            "SUM": {"per_stage": 3}, "PATH": {"per_stage": 3, "shared": true},
            "FOLD": {"per_stage": 2, "per_fold": 3}, "EVEN": {"per_stage": 1, "max_even_stages": 1}}},
        "blocks": [
            {"name": "wr1", "writes": ["a"], "next": ["wr2"]}, {"name": "wr2", "reads": ["a"]},
            {"name": "ww1", "writes": ["b"], "next": ["ww2"]}, {"name": "ww2", "writes": ["b"]},
            {"name": "rw1", "reads": ["c"], "next": ["rw2"]}, {"name": "rw2", "writes": ["c"]},
            {"name": "if", "next": ["then"], "may_end": true}, {"name": "then"},
            {"name": "lag1"}, {"name": "lag2"}, {"name": "reg1"}, {"name": "reg2"},
            {"name": "pinned", "pin": 1}, {"name": "ranged", "earliest": 1, "latest": 2},
            {"name": "split", "further_parts": [{}]},
            {"name": "sum1", "demand": {"SUM": 2}}, {"name": "sum2", "demand": {"SUM": 2}},
            {"name": "path1", "demand": {"PATH": 2}, "next": ["via"]}, {"name": "via", "next": ["path2"]},
            {"name": "path2", "demand": {"PATH": 2}}, {"name": "apart", "demand": {"PATH": 3}},
            {"name": "fold1", "demand": {"FOLD": 2}}, {"name": "fold2", "demand": {"FOLD": 2}},
            {"name": "even1", "demand": {"EVEN": 1}}, {"name": "even2", "demand": {"EVEN": 1}}],
        "dependencies": [{"from": "lag1", "to": "lag2", "lag": 2}],
        "same_stage": [{"name": "register r", "blocks": ["reg1", "reg2"]}]
    })
}

const VALID: [&str; 3] = [
    "wr1,ww1,lag1,sum1,path1,apart,fold1,even1",
    "wr2,ww2,rw1,rw2,if,then,reg1,reg2,pinned,ranged,split,split#2,sum2,path2,fold2,even2",
    "lag2,via",
];

fn move_block(block: &str, stage: Option<usize>) -> String {
    let row = |number: usize| {
        let staying = VALID.get(number).into_iter().flat_map(|row| row.split(',')).filter(|name| *name != block);
        staying.chain((stage == Some(number)).then_some(block)).fold(number.to_string(), |row, name| row + "," + name)
            + "\n"
    };
    (0..13).map(row).collect()
}

/// Of the violations of `s.csv`, which must be invalid.
fn list_messages(scratch: &Scratch) -> Vec<Value> {
    let verdict = scratch.line("verify p.json s.csv --json").assert_exit(1).parse_json();
    verdict["violations"].as_array().unwrap().iter().map(|found| found["message"].clone()).collect()
}

#[test]
fn each_broken_rule_is_named_in_the_users_terms() {
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", build_program());
    let valid =
        scratch.write("s.csv", move_block("", None)).line("verify p.json s.csv --json").assert_exit(0).parse_json();
    assert_eq!((&valid["valid"], &valid["stages"], &valid["violations"]), (&json!(true), &json!(3), &json!([])));
    for (block, stage, message) in [
        ("wr2", Some(0), "block wr2 (stage 0) must come after block wr1 (stage 0): write-read a"),
        ("ww2", Some(0), "block ww2 (stage 0) must come after block ww1 (stage 0): write-write b"),
        ("rw2", Some(0), "block rw2 (stage 0) must not come before block rw1 (stage 1): read-write c"),
        ("then", Some(0), "block then (stage 0) must not come before block if (stage 1): control"),
        (
            "lag2",
            Some(1),
            "block lag2 (stage 1) must come at least 2 stages after block lag1 (stage 0): explicit lag 2",
        ),
        ("split#2", Some(0), "block split#2 (stage 0) must not come before block split (stage 1): next part"),
        ("reg2", Some(2), "blocks reg1 (stage 1) and reg2 (stage 2) must share a stage: register r"),
        ("pinned", Some(2), "block pinned is in stage 2 but is pinned to stage 1"),
        ("ranged", Some(0), "block ranged is in stage 0 but is pinned to stages 1 to 2"),
        ("ranged", Some(3), "block ranged is in stage 3 but is pinned to stages 1 to 2"),
        ("sum2", Some(0), "stage 0 uses 4 SUM; the limit is 3 (blocks sum1, sum2)"),
        ("path1", Some(1), "stage 1 uses 4 PATH; the limit is 3 (blocks path1, path2)"),
        ("fold2", Some(2), "folded stages 0 and 2 use 4 FOLD; the limit is 3 (blocks fold1, fold2)"),
        ("even2", Some(4), "2 even stages use EVEN; the limit is 1 (stages 0, 4)"),
        ("via", Some(12), "the placement has 13 stages; the chip has 12"),
        ("via", None, "block via has no stage"),
    ] {
        assert_eq!(list_messages(scratch.write("s.csv", move_block(block, stage))), [message]);
    }
}

#[test]
fn every_violation_is_listed() {
    let wrong = Scratch::new().write("s.csv", "0,0,1,2,3\n").line("verify @four-blocks s.csv").assert_exit(1);
    wrong
        .assert_prints("block 1 (stage 0) must come after")
        .assert_prints("block 2 (stage 0) must come after")
        .assert_prints("stage 0 uses 2 TCAM")
        .assert_prints("folded stages 0 and 16");
}

/// A table of 10,000 entries between two blocks, and one that must stay whole.
fn write_table_program() -> Scratch {
    let memory = json!([{"resource": "SRAM", "amount": 1, "entries": 1000}]);
    let program = json!({
        "format": "stagefit-program", "version": 2,
        "chip": {"fold": {"offset": 4}, "resources": {"SRAM": {"per_stage": 6},
            "SLOTS": {"per_stage": 1}, "FOLD": {"per_stage": 1, "per_fold": 1}, "EVEN": {"per_stage": 1, "max_even_stages": 1}}},
        "blocks": [
            {"name": "before", "writes": ["a"], "next": ["t"]},
            {"name": "t", "entries": 10000, "memory": memory, "demand": {"SLOTS": 1, "FOLD": 1, "EVEN": 1},
                "reads": ["a"], "writes": ["b"], "next": ["after"], "latest": 2},
            {"name": "after", "reads": ["b"]}, {"name": "mate"}, {"name": "slot", "demand": {"SLOTS": 1}},
            {"name": "w", "entries": 2000, "memory": memory, "whole": true}],
        "same_stage": [{"name": "counter c", "blocks": ["t", "mate"], "demand": {"SRAM": 2}}]
    });
    let scratch = Scratch::new();
    scratch.write("p.json", program.to_string());
    scratch
}

#[test]
fn each_broken_rule_of_parts_is_named() {
    let scratch = write_table_program();
    let valid = "0,before 1,t=4000,mate 3,t=6000 7,after 8,slot 9,w";
    let verdict =
        scratch.write("s.csv", valid.replace(' ', "\n")).line("verify p.json s.csv --json").assert_exit(0).parse_json();
    assert_eq!(verdict["loads"]["SRAM"], json!([0, 6, 0, 6, 0, 0, 0, 0, 0, 2]));
    assert_eq!(verdict["loads"]["SLOTS"], json!([0, 1, 0, 1, 0, 0, 0, 0, 1, 0]));
    for (old, new, message) in [
        ("t=6000", "t=5999", "the parts of table t hold 9999 entries, but it has 10000"),
        ("7,after", "6,t=1 7,after", "the parts of table t hold 10001 entries, but it has 10000"),
        ("9,w", "9,w=1000 10,w=1000", "block w must stay whole, but has parts in stages 9, 10"),
        ("0,before 1,", "1,before,", "block t (stage 1) must come after block before (stage 1): write-read a"),
        (" 7,after", ",after", "block after (stage 3) must come after block t (stage 3): write-read b"),
        ("1,t=4000,mate 3,", "3,t=4000,mate 5,", "block t is in stage 3 but is pinned to stages 0 to 2"),
        ("t=4000,mate 3,t=6000", "t=4001,mate 3,t=5999", "stage 1 uses 7 SRAM; the limit is 6 (blocks t, mate)"),
        ("t=4000,mate 3,t=6000", "t=3999,mate 3,t=6001", "stage 3 uses 7 SRAM; the limit is 6 (blocks t)"),
        (",mate 3,", " 2,mate 3,", "blocks mate (stage 2) and t (stage 1) must share a stage: counter c"),
        (" 7,after 8,slot", ",slot 7,after", "stage 3 uses 2 SLOTS; the limit is 1 (blocks slot, t)"),
        ("3,t=", "5,t=", "folded stages 1 and 5 use 2 FOLD; the limit is 1 (blocks t)"),
        ("1,t=4000,mate 3,", "2,t=4000,mate 4,", "2 even stages use EVEN; the limit is 1 (stages 2, 4)"),
    ] {
        scratch.write("s.csv", valid.replace(old, new).replace(' ', "\n"));
        assert_eq!(list_messages(&scratch), [message]);
    }
}

#[test]
fn a_part_without_entries_is_named() {
    let input = Input::read(&write_table_program().path("p.json"), None).unwrap();
    let mut placement = Placement::from_iter([("before", 0), ("mate", 1), ("after", 7), ("slot", 8), ("w", 9)]);
    placement.divide("t", [(1, 4000), (3, 6000), (6, 0)].map(|(stage, entries)| Part { stage, entries }));
    let found = verify(&Problem::of(&input).unwrap(), &placement).violations;
    assert_eq!(found, [Violation::EmptyPart { block: "t".into(), stage: 6 }]);
}

#[test]
fn a_cell_that_is_no_part_is_refused() {
    let scratch = write_table_program();
    for (rows, cause) in [
        ("1,t=0", "must hold from 1 to 1000000000 entries, not \"0\""),
        ("1,t=-5", "not \"-5\""),
        ("1,t=4k", "not \"4k\""),
        ("1,t=", "not \"\""),
        ("1,t=99999999999999999999", "must hold from 1 to"),
        ("1,slot=1", "block slot has no entries"),
        ("1,u=1", "unknown block \"u=1\""),
        ("1,t=1,t=2", "block t is repeated"),
        ("1,t=1\n2,t", "block t is repeated"),
        ("1,t\n2,t=1", "block t is repeated"),
        ("1,t#2\n2,t=1", "block t is repeated"),
    ] {
        let at = format!("s.csv:{}:", rows.lines().count());
        scratch.write("s.csv", rows).line("verify p.json s.csv").assert_refused(&[&at, cause]);
    }
}
