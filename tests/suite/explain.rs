use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn a_chain_names_each_links_kind_variable_and_source_line() {
    let scratch = Scratch::new();
    scratch
        .line("explain @firewall.json --pipeline egress")
        .assert_exit(0)
        .assert_prints("this chain of dependencies")
        .assert_prints("write-read ")
        .assert_prints("firewall.p4:");
    let reason = &scratch.line("explain @four-blocks --json").assert_exit(0).parse_json()["reason"];
    assert_eq!((&reason["kind"], &reason["links"][0]["variables"]), (&json!("chain"), &json!(["X0"])));
}

#[test]
fn a_core_leaves_out_what_does_not_matter() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,HASH,ALU\na,1,5\nb,1,5\nc,1,5\nd,0,5\n", "", ""]);
    let explained = scratch
        .line("explain p")
        .assert_exit(0)
        .assert_prints("cannot fit in 1 stage")
        .assert_prints("a stage holds at most 2 HASH");
    assert!(!explained.assert_prints("blocks (3)").assert_prints("the set is minimal").stdout.contains("ALU"));
}

#[test]
fn an_infeasible_problem_is_explained_by_its_pins() {
    let scratch = Scratch::new();
    scratch
        .line("explain @four-blocks --pin 1=0")
        .assert_exit(1)
        .assert_prints("write-read X0")
        .assert_prints("block 1 is pinned to stage 0");
    scratch
        .line("explain @four-blocks --pin 1=2 --pin 3=2")
        .assert_exit(1)
        .assert_prints("cannot be placed at all")
        .assert_prints("block 3 is pinned to stage 2");
    scratch
        .line("what-if @four-blocks --pin 1=0")
        .assert_exit(1)
        .assert_prints("makes it fit, in 2 stages: remove the pin of block 1");
}

#[test]
fn a_block_has_a_range_and_a_reason_at_each_end() {
    let scratch = Scratch::new();
    let range = scratch.line("explain @four-blocks --block 3").assert_exit(0);
    range
        .assert_prints("block 3 can sit in stage 0")
        .assert_prints("it cannot sit later than stage 0")
        .assert_prints("at most 1 TCAM");
    scratch
        .line("explain @pinned.json --block rewrite --pin count_out=4")
        .assert_exit(0)
        .assert_prints("as early as stage 0 and as late as stage 2");
    scratch.line("explain @firewall.json --block zones").assert_refused(&["did you mean FirewallIngress.zones?"]);
    scratch.line("explain @four-blocks --block 9").assert_refused(&["no block \"9\""]);
}

#[test]
fn what_if_ranks_minimal_changes_with_their_placements() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,ALU,QUALIFY\na,30,1\nb,30,1\n", "", ""]);
    let found = scratch.line("what-if p --json").assert_exit(0).parse_json();
    let descriptions: Vec<&Value> =
        found["changes"].as_array().unwrap().iter().map(|change| &change["description"]).collect();
    let shrink = |block| format!("shrink block {block}: ALU from 30 to 26");
    assert_eq!(descriptions, [&json!(shrink("a")), &json!(shrink("b")), &json!("raise ALU per_stage from 56 to 60")]);
    assert_eq!((&found["stages"], &found["changes"][0]["placement"]), (&json!(2), &json!({"a": 0, "b": 0})));
    assert_eq!(found["saves_nothing"], json!(["raise QUALIFY per_stage from 64 to any value"]));
}

#[test]
fn a_minimal_shrinking_is_minimal_in_every_resource() {
    let chip = json!({"resources": {"A": {"per_stage": 10}, "B": {"per_stage": 10}, "C": {"per_stage": 10}}});
    let blocks =
        json!([{"name": "a", "demand": {"A": 10, "B": 10, "C": 10}}, {"name": "b", "demand": {"A": 1, "B": 8}}]);
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": chip, "blocks": blocks}));
    scratch
        .line("what-if p.json")
        .assert_prints("saves 1 stage, leaving 1: shrink block a: A from 10 to 9, B from 10 to 2\n");
}

#[test]
fn one_impossible_pin_comes_with_its_reason() {
    let scratch = Scratch::new();
    scratch
        .line("solve @four-blocks --pin 1=0")
        .assert_exit(1)
        .assert_prints("this pin cannot hold:")
        .assert_prints("write-read X0");
    scratch
        .line("solve @four-blocks --pin 1=2 --pin 3=2")
        .assert_prints("cannot all hold")
        .assert_prints("at most 1 TCAM");
    assert_eq!(scratch.line("solve @four-blocks --pin 1=0 --json").parse_json()["conflict"]["reason"]["kind"], "chain");
}

#[test]
fn a_diff_that_runs_out_of_time_blames_nothing() {
    let scratch = Scratch::new();
    scratch.line("convert @four-blocks --pin 3=9 -o late.json").assert_exit(0);
    scratch
        .line("diff @four-blocks late.json --time-limit 0")
        .assert_exit(0)
        .assert_prints("time ran out before the cause was found");
}

#[test]
fn what_if_claims_nothing_when_time_runs_out() {
    let found = Scratch::new().line("what-if @router --time-limit 0 --json").assert_exit(0).parse_json();
    assert_eq!((&found["changes"], &found["saves_nothing"]), (&json!([]), &json!([])));
    assert!(found["undecided"].as_array().unwrap().len() > 100);
}

#[test]
fn diff_names_the_one_edit_that_costs_a_stage() {
    let scratch = Scratch::new();
    scratch.write_csv_program("old", ["BLOCK,ALU\na,1\nb,1\nc,1\n", "a,W,x\nb,R,x\nb,W,y\n", "a,b\nb,c\n"]);
    scratch.write_csv_program(
        "new",
        ["BLOCK,ALU\na,9\nb,1\nc,1\nd,1\n", "a,W,x\nb,R,x\nb,W,y\nc,R,y\n", "a,b\nb,c\nc,d\n"],
    );
    let found = scratch.line("diff old new --json").assert_exit(0).parse_json();
    let cause =
        json!({"difference": "dependency", "from": "b", "to": "c", "kind": "write_read", "lag": 1, "variables": ["y"]});
    assert_eq!((&found["change"], &found["causes"]), (&json!(1), &json!([cause])));
    scratch
        .line("diff new old")
        .assert_exit(0)
        .assert_prints("changes by -1")
        .assert_prints("only the old program has");
    scratch.line("diff old old").assert_exit(0).assert_prints("the optimum is unchanged");
    scratch.line("diff old @pinned.json").assert_refused(&["different chips"]);
}

#[test]
fn a_limit_that_cannot_be_raised_far_enough_stays_in_the_claims() {
    let blocks = ["a", "b"].map(|name| json!({"name": name, "demand": {"R": 600_000_000}}));
    let chip = json!({"fold": {"offset": 1}, "resources": {"R": {"per_stage": 600_000_000, "per_fold": 900_000_000}}});
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": chip, "blocks": blocks}));
    scratch
        .line("what-if p.json --all")
        .assert_exit(0)
        .assert_prints("raise R per_stage from 600000000 to 1000000000")
        .assert_prints("saves 1 stage, leaving 2: drop the fold");
    scratch
        .line("explain p.json")
        .assert_exit(0)
        .assert_prints("hold at most 1000000000 R together")
        .assert_prints("may not be minimal");
}

#[test]
fn a_large_program_with_no_time_left_gets_no_reason_and_no_false_one() {
    let blocks: Vec<Value> = (0..2100).map(|name| json!({"name": name.to_string(), "demand": {"ALU": 1}})).collect();
    let scratch = Scratch::new();
    let lag = json!({"from": "0", "to": "1", "lag": 50});
    scratch.write_json_program("p.json", json!({"blocks": blocks, "dependencies": [lag]}));
    scratch
        .line("explain p.json --time-limit 0")
        .assert_exit(0)
        .assert_prints("time ran out before the reason was found");
    scratch.line("explain p.json").assert_exit(0).assert_prints("pushes block 1 to stage 50");
}

/// Taken apart, the operation's two blocks would depend on each other, and that alone would need two stages.
#[test]
fn a_core_rests_on_no_dependency_within_a_stateful_operation() {
    let blocks = json!([
        {"name": "read", "writes": ["x"], "next": ["write"]},
        {"name": "write", "reads": ["x"]},
        {"name": "p", "demand": {"ALU": 40}},
        {"name": "q", "demand": {"ALU": 40}},
    ]);
    let groups = json!([{"name": "register", "blocks": ["read", "write"], "operation": true}]);
    let program = json!({"format": "stagefit-program", "version": 2, "blocks": blocks, "same_stage": groups});
    let found =
        Scratch::new().write("p.json", program.to_string()).line("explain p.json --json").assert_exit(0).parse_json();
    let names: Vec<_> = found["reason"]["blocks"].as_array().unwrap().iter().map(|block| &block["name"]).collect();
    assert_eq!(names, ["p", "q"]);
}
