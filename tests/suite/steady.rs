//! `solve --near` and `--balance`.

use serde_json::{Value, json};

use crate::support::Scratch;

fn write(scratch: &Scratch, blocks: Value) {
    let chip = json!({"resources": {"A": {"per_stage": 10}, "B": {"per_stage": 4}}});
    scratch.write(
        "p.json",
        json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks}).to_string(),
    );
}

fn make_block(name: &str, amount: u32) -> Value {
    json!({"name": name, "demand": {"A": amount}})
}

#[test]
fn a_grown_a_new_and_a_removed_block_move_only_what_must() {
    let scratch = Scratch::new();
    write(
        &scratch,
        json!([
            make_block("grown", 8),
            make_block("b", 3),
            make_block("c", 1),
            make_block("d", 6),
            make_block("new", 1)
        ]),
    );
    scratch.write("old.csv", "0,d,gone,table=5\n1,grown,b,c,table=7\n");
    let found = scratch.line("solve p.json --near old.csv -o old.csv --json").assert_exit(0).parse_json();
    assert_eq!(found["moves"], json!([{"block": "b", "from": 1, "to": 0}]));
    assert_eq!(
        [&found["added"], &found["removed"], &found["moves_proven"]],
        [&json!(["new"]), &json!(["gone", "table"]), &json!(true)]
    );
    scratch.line("solve p.json --near old.csv").assert_exit(0).assert_prints("no block moves");
    scratch
        .write("table.csv", "block,stage\ngone,0\nd,1\n")
        .line("solve p.json --near table.csv")
        .assert_prints("removed: gone");
    scratch
        .write("other.csv", "0,x,y\n")
        .line("solve p.json --near other.csv")
        .assert_refused(&["has no block of this program"]);
}

#[test]
fn spare_stages_are_used_only_if_they_are_allowed() {
    let scratch = Scratch::new();
    write(scratch.write("old.csv", "0,a\n2,b\n"), json!([make_block("a", 6), make_block("b", 6)]));
    scratch
        .line("solve p.json --near old.csv")
        .assert_exit(0)
        .assert_prints("1 block moves, proven the fewest:\n  b: stage 2 to 1\n");
    let found = scratch.line("solve p.json --near old.csv --max-stages 3 --json").assert_exit(0).parse_json();
    assert_eq!([&found["moves"], &found["stages"], &found["status"]], [&json!([]), &json!(3), &json!("feasible")]);
    scratch.line("solve p.json --near old.csv --max-stages 1").assert_exit(1).assert_prints("does not fit");
}

#[test]
fn a_table_keeps_its_entries_where_they_were() {
    let scratch = Scratch::new();
    let table = |name, entries| json!({"name": name, "entries": entries, "memory": [{"resource": "A", "amount": 1, "entries": 1}]});
    write(
        scratch.write("old.csv", "0,t=3,u=7\n1,t=6\n2,u=2\n"),
        json!([table("t", 9), table("u", 18), make_block("new", 1)]),
    );
    let found = scratch.line("solve p.json --near old.csv --json").assert_exit(0).parse_json();
    assert_eq!(found["parts"]["t"], json!([{"stage": 0, "entries": 3}, {"stage": 1, "entries": 6}]));
    assert_eq!([&found["moves"], &found["redivided"]], [&json!([]), &json!(["u"])]);
}

#[test]
fn balance_spreads_the_fullest_resource_over_the_stages_allowed() {
    let scratch = Scratch::new();
    write(
        &scratch,
        json!([make_block("a", 4), make_block("b", 3), make_block("c", 2), make_block("d", 1), {"name": "e", "demand": {"B": 1}}]),
    );
    for (stages, peak) in [(1, 1.0), (2, 0.5), (9, 0.4)] {
        let found =
            scratch.line(&format!("solve p.json --max-stages {stages} --balance --json")).assert_exit(0).parse_json();
        assert_eq!(
            [&found["peak"], &found["peak_lower_bound"], &found["fullest"]],
            [&json!(peak), &json!(peak), &json!(["A"])]
        );
    }
    scratch
        .line("solve p.json --max-stages 2 --balance")
        .assert_prints("peak use: 50.0% of a stage's A, proven the lowest");
    let hurried =
        scratch.line("solve p.json --max-stages 2 --balance --time-limit 0 --json").assert_exit(0).parse_json();
    assert_eq!(hurried["peak_proven"], false);
}
