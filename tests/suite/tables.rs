//! Tables that the solver divides.

use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn division_saves_stages_in_the_example() {
    let scratch = Scratch::new();
    let found = scratch.line("solve @routes.json --json -o out.csv").assert_exit(0).parse_json();
    assert_eq!((&found["status"], &found["stages"]), (&json!("optimal"), &json!(5)));
    assert!(!found["parts"].as_object().unwrap().is_empty());
    scratch.line("verify @routes.json out.csv").assert_exit(0);
    let whole_flags =
        ["ipv4_routes", "ipv6_routes", "multicast", "acl", "policy"].map(|table| format!("--whole {table}"));
    scratch
        .line(&format!("solve @routes.json {}", whole_flags.join(" ")))
        .assert_exit(0)
        .assert_prints("stages: 7, lower bound: 7");
}

#[test]
fn a_placement_to_start_from_keeps_its_parts_unless_it_is_beaten() {
    let scratch = Scratch::new();
    scratch.write("p.json", format_program(10, json!([make_table("t", 8, 1), make_table("u", 12, 1)]), json!([])));
    scratch.write("start.csv", "0,t=5,u=5\n1,t=3,u=7\n");
    scratch.line("solve p.json --start start.csv -o out.csv").assert_exit(0);
    assert_eq!(scratch.read("out.csv"), scratch.read("start.csv"));
}

/// Each entry is a unit of its own here, and the tables fill the stages to the last one.
#[test]
fn hundreds_of_millions_of_entries_are_divided_exactly() {
    let (scratch, capacity) = (Scratch::new(), 200_000_003_u64);
    let tables = json!([
        make_table("a", capacity + 7, 1),
        make_table("b", capacity - 7, 1),
        make_table("c", capacity, 3),
        make_table("d", capacity - 66_666_668, 1)
    ]);
    scratch.write("p.json", format_program(capacity, tables, json!([{"from": "a", "to": "c", "lag": 1}])));
    let found = scratch.json(&["solve", "p.json"], 0);
    assert_eq!((&found["status"], &found["stages"]), (&json!("optimal"), &json!(3)));
    assert_eq!(found["loads"]["SRAM"], json!([capacity, capacity, capacity]));
}

fn make_table(name: &str, entries: u64, per_row: u64) -> Value {
    json!({"name": name, "entries": entries, "memory": [{"resource": "SRAM", "amount": 1, "entries": per_row}]})
}

fn format_program(sram: u64, blocks: Value, dependencies: Value) -> String {
    let chip = json!({"name": "c", "resources": {"SRAM": {"per_stage": sram}}});
    json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks, "dependencies": dependencies})
        .to_string()
}
