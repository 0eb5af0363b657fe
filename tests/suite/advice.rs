//! The advice of `what-if` and `plan`: the classes of edits, and the statements and annotations that an edit names.

use serde_json::{Value, json};

use crate::plan::write_program;
use crate::support::{Scratch, get_shared_path};

fn list_values<'a>(items: &'a Value, pointer: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap()).collect()
}

/// `early` takes two stages, `late` depends on it, and `last` is pinned behind both.
fn write_pinned_tables() -> Scratch {
    let memory = json!([{"resource": "A", "amount": 1, "entries": 100}]);
    write_program(json!({"blocks": [
        {"name": "early", "entries": 1200, "memory": memory, "writes": ["x"], "next": ["late"]},
        {"name": "late", "demand": {"A": 1}, "reads": ["x"], "next": ["last"]},
        {"name": "last", "pin": 3},
    ]}))
}

#[test]
fn a_plan_takes_the_safest_classes_that_suffice() {
    let scratch = write_pinned_tables();
    for (stages, expected) in
        [(3, &["annotation"][..]), (2, &["annotation", "size"]), (1, &["annotation", "size", "behavior"])]
    {
        let found = scratch.line(&format!("plan p.json --max-stages {stages} --json")).assert_exit(0).parse_json();
        assert_eq!(list_values(&found["edits"], "/safety"), expected);
        assert_eq!([&found["safety"], &found["safest"]], [&json!(expected.last()), &json!(true)]);
        assert_eq!([&found["fewest_possible"], &found["fewest_overall"]], [&json!(expected.len()); 2]);
        assert_eq!(found["trade_offs"], json!([]));
    }
    scratch.line("plan p.json --max-stages 2").assert_prints("\nno riskier plan has fewer edits (proven)\n");
    let found = scratch.line("plan p.json --max-stages 2 --forbid size --json").assert_exit(0).parse_json();
    assert_eq!(list_values(&found["edits"], "/safety"), ["annotation", "behavior"]);
    scratch
        .line("plan p.json --max-stages 3 --forbid annotation")
        .assert_exit(1)
        .assert_prints("no plan exists (proven)");
}

#[test]
fn a_trade_off_has_its_own_bound_and_placement() {
    let found = Scratch::new().line("plan @routes.json --max-stages 3 --json").assert_exit(0).parse_json();
    assert_eq!([&found["fewest_possible"], &found["fewest_overall"]], [&json!(5), &json!(3)]);
    let trade_off = &found["trade_offs"][0];
    assert_eq!([&trade_off["safety"], &trade_off["fewest_possible"]], [&json!("behavior"), &json!(3)]);
    let flags = list_values(&trade_off["edits"], "/flag").join(" ");
    Scratch::new()
        .write("plan.json", trade_off.to_string())
        .line(&format!("verify @routes.json plan.json {flags}"))
        .assert_exit(0);
}

#[test]
fn what_if_groups_savings_by_class_and_omits_forbidden_ones() {
    let memory = json!([{"resource": "A", "amount": 1, "entries": 100}]);
    let table = json!({"name": "t", "entries": 600, "memory": memory, "demand": {"A": 5}, "whole": true});
    let scratch = write_program(json!({"blocks": [table]}));
    let list_kinds = |flags: &str| {
        let found = scratch.line(&format!("what-if p.json --json {flags}")).assert_exit(1).parse_json();
        list_values(&found["changes"], "/edit/kind").join(" ")
    };
    assert_eq!(list_kinds("--all"), "divide_table shrink_table raise_limit");
    assert_eq!(list_kinds("--forbid behavior --forbid hardware"), "divide_table shrink_table");
    assert_eq!(list_kinds("--forbid size --forbid divide_table=t"), "shrink_block raise_limit");
    assert_eq!(
        list_kinds("--forbid annotation --forbid raise_limit=A --forbid empty_table"),
        "shrink_table shrink_block"
    );
    scratch
        .line("what-if p.json")
        .assert_prints("\nsmaller tables (1):\n  makes it fit, in 1 stage: shrink table t from 600 to 500");
    scratch.line("what-if p.json --forbid raise_limit=B").assert_refused(&["cannot forbid an edit", "resource"]);
    scratch.line("what-if p.json --forbid size=t").assert_refused(&["CLASS is one of annotation, "]);
}

#[test]
fn a_plan_divides_a_table_before_it_shrinks_it() {
    let memory = json!([{"resource": "A", "amount": 1, "entries": 100}]);
    let scratch = write_program(json!({"blocks": [{"name": "t", "entries": 1500, "memory": memory, "whole": true}]}));
    for (flags, expected_kind) in [("", "divide_table"), (" --forbid divide_table", "shrink_table")] {
        let command = format!("plan p.json --max-stages 2 -o edited.json --json{flags}");
        let plan = scratch.line(&command).assert_exit(0).parse_json();
        assert_eq!(json!([plan["edits"][0]["kind"], plan["safest"]]), json!([expected_kind, true]), "{flags}");
        scratch.line("solve edited.json --max-stages 2").assert_exit(0);
    }
}

#[test]
fn breaking_a_data_dependency_keeps_the_control_dependency() {
    // `test` waits for `input`, and both feeds and guards `update`.
    let blocks = json!([
        {"name": "input", "writes": ["x"], "next": ["test"]},
        {"name": "test", "reads": ["x"], "writes": ["y"], "next": ["update"], "may_end": true},
        {"name": "update", "reads": ["y"]},
    ]);
    let explicit_blocks = json!([{"name": "input"}, {"name": "test"}, {"name": "update"}]);
    let dependencies = json!([
        {"from": "input", "to": "test", "lag": 1, "kind": "write_read", "variables": ["x"]},
        {"from": "test", "to": "update", "lag": 1, "kind": "write_read", "variables": ["y"]},
        {"from": "test", "to": "update", "lag": 0, "kind": "control"},
    ]);
    for program in [json!({"blocks": blocks}), json!({"blocks": explicit_blocks, "dependencies": dependencies})] {
        let scratch = write_program(program);
        let line =
            "plan p.json --max-stages 2 --forbid ignore_variable --forbid ignore_dependency=input -o e.json --json";
        let found = scratch.line(line).assert_exit(0).parse_json();
        assert_eq!(found["placement"], json!({"input": 0, "test": 1, "update": 1}));
        assert_eq!(found["edits"][0]["flag"], "--ignore-data-dependency test,update");
        scratch.write("early.json", json!({"placement": {"input": 0, "test": 1, "update": 0}}).to_string());
        scratch.line("verify e.json early.json").assert_exit(1);
        scratch.line("verify p.json early.json --ignore-data-dependency test,update").assert_exit(1);
        scratch.line("verify p.json early.json --ignore-dependency test,update").assert_exit(0);
        scratch.line("solve e.json --proof proof").assert_exit(0);
        scratch.line("check e.json proof").assert_exit(0);
    }
}

#[test]
fn a_dependency_of_bmv2_has_its_fields_and_statements_as_in_the_source() {
    let found = Scratch::new().line("what-if @firewall.json --json").assert_exit(0).parse_json();
    let locate = |name: &str, line: u32| json!({"name": name, "source": {"file": "firewall.p4", "line": line}});
    let expected = json!([{"kind": "write_read", "fields": ["meta.known"], "from": locate("tbl_recall", 82), "to": locate("node_11", 140)}]);
    assert!(found["changes"].as_array().unwrap().iter().any(|saving| saving["dependencies"] == expected), "{found}");
}

#[test]
fn a_dependency_of_a_build_has_its_fields_and_statements_as_in_the_source() {
    let scratch = Scratch::new();
    let source_map = {
        let at = |line: u32| json!({"file": "edge.p4", "line": line, "column": 1});
        let symbol = |name: &str, kind: &str, line, references: &[u32]| {
            let references = Vec::from_iter(references.iter().copied().map(at));
            json!({"symbol_name": name, "symbol_type": kind, "declaration": at(line), "references": references})
        };
        json!({"symbols": [
            symbol("Ingress.ports", "P4Table", 20, &[]),
            symbol("Ingress.routes", "P4Table", 41, &[]),
            symbol("Ingress.next_hops", "P4Table", 52, &[]),
            // A local variable of an inlined control `meta`, which the compiler also calls `meta_vrf`.
            symbol("Ingress.meta.vrf", "Declaration_Variable_Type_Bits", 10, &[22, 43, 54]),
        ]})
    };
    let instance = concat!(env!("CARGO_MANIFEST_DIR"), "/instances/edge.tofino");
    for file in ["manifest.json", "pipe/graphs/dep.json", "pipe/logs/phv.json", "pipe/logs/resources.json"] {
        scratch.write(&format!("b/{file}"), std::fs::read_to_string(format!("{instance}/{file}")).unwrap());
    }
    scratch.write("b/source.json", source_map.to_string());
    for line in ["what-if b", "what-if b --as-built"] {
        scratch
            .line(line)
            .assert_exit(0)
            .assert_prints("write-read dependency on vrf: written at edge.p4:22, then read at line 43\n");
    }
}

#[test]
fn an_annotation_is_ready_to_paste() {
    let found = Scratch::new().line("what-if @edge.tofino --as-built --json").assert_exit(0).parse_json();
    let expected = [
        r#"@pa_no_pack("ingress", "meta.red", "meta.mirrored")"#,
        r#"@pa_solitary("ingress", "meta.red")"#,
        r#"@pa_solitary("ingress", "meta.mirrored")"#,
    ];
    assert_eq!(list_values(&found["changes"].as_array().unwrap()[..3].into(), "/annotations/0"), expected);

    let blocks = json!([{"name": "a", "pipeline": "egress"}, {"name": "b", "pipeline": "egress"}]);
    let overlay = json!({"from": "a", "to": "b", "lag": 1, "kind": "overlay", "variables": ["meta.x"]});
    write_program(json!({"build": {}, "blocks": blocks, "dependencies": [overlay]}))
        .line("plan p.json --max-stages 1")
        .assert_prints("the safest edits that suffice are annotations that keep behavior (proven)")
        .assert_prints("add @pa_no_overlay(\"egress\", \"meta.x\")\n");
}

#[test]
#[ignore = "needs ../shared"]
fn fabric_keeps_its_bloom_filter_behind_its_test_and_names_its_statements() {
    let (scratch, build) = (Scratch::new(), get_shared_path("data/tofino/fabric-int"));
    let found = scratch.json(&["what-if", &build], 0);
    for saving in found["changes"].as_array().unwrap().iter().filter(|saving| saving["safety"] == "behavior") {
        let [test, filter] = ["cond-76", "tbl_int62"].map(|block| saving["placement"][block].as_u64().unwrap());
        assert!(test <= filter, "{}", saving["description"]);
    }
    scratch.run(&["what-if", &build]).assert_prints(
        "write-read dependency on flag: written at p4src/tna/include/control/int.p4:128, then read at line 130",
    );
}
