//! Successors, early ends, pipelines, names and source lines.

use super::*;

#[test]
fn a_conditional_with_a_null_side_controls_the_other() {
    for sides in [[Some("a"), None], [None, Some("a")]] {
        let mut file = File::new();
        file.add_table("b", &[], None);
        file.add_table("a", &[], Some("b"));
        file.add_conditional("if", field("m.a"), sides);
        assert_eq!(file.list_dependencies(), ["if a control", "if b control"]);
    }
}

#[test]
fn a_branch_that_may_end_controls_what_follows_the_join() {
    let nested = |inner_else| {
        let mut file = File::new();
        file.add_conditional("outer", field("m.a"), [Some("inner"), Some("join")]);
        file.add_conditional("inner", field("m.b"), [Some("join"), inner_else]);
        file.add_table("join", &[], None);
        file.list_dependencies()
    };
    assert_eq!(nested(Some("join")), ["outer inner control"]);
    assert_eq!(nested(None), ["inner join control", "outer inner control", "outer join control"]);
}

#[test]
fn a_table_branches_when_its_successors_differ() {
    let with_default = |next_tables: Value, default: Value, entry: Value| {
        let mut file = File::new();
        let ids = [file.add_action("x", &[], &[]), file.add_action("y", &[], &[])];
        let table = file.add_table("t", &[], None);
        (table["actions"], table["action_ids"]) = (json!(["x", "y"]), json!(ids));
        (table["next_tables"], table["base_default_next"], table["default_entry"]) = (next_tables, default, entry);
        table["key"] = json!([key("exact", "m.a")]);
        file.add_table("a", &[], Some("b"));
        file.add_table("b", &[], None);
        file.list_dependencies().join(", ")
    };
    let dependencies = |next_tables, default| with_default(next_tables, default, Value::Null);
    // With a default action, no miss goes without one.
    assert_eq!(with_default(json!({"x": "a", "y": "a"}), json!("b"), json!({"action_id": 100})), "");
    let (skips, ends) = ("t a control", "t a control, t b control");
    assert_eq!(dependencies(json!({"x": "a", "y": "a"}), json!("a")), "");
    assert_eq!(dependencies(json!({"x": "a", "y": "b"}), json!("a")), skips);
    assert_eq!(dependencies(json!({"x": "a", "y": "a"}), json!("b")), skips);
    assert_eq!(dependencies(json!({"x": "a", "y": null}), json!("a")), ends);
    assert_eq!(dependencies(json!({"x": "a", "y": "a"}), Value::Null), ends);
    assert_eq!(dependencies(json!({"x": "a"}), json!("a")), ends);
    assert_eq!(dependencies(json!({"__HIT__": "a", "__MISS__": "b"}), Value::Null), skips);
    assert_eq!(dependencies(json!({"__HIT__": "a", "__MISS__": null}), Value::Null), ends);
}

#[test]
fn exit_controls_the_rest_of_its_pipeline_only() {
    let mut file = File::new();
    file.add_table("first", &[], Some("stop"));
    file.add_table("stop", &[jump_if_zero(field("m.a"), 2), call("exit", &[])], Some("a"));
    file.add_table("a", &[], Some("b"));
    file.add_table("b", &[], None);
    file.pipeline = 1;
    file.add_table("out", &[], None);
    assert_eq!(file.list_dependencies(), ["stop a control", "stop b control"]);
}

#[test]
fn after_a_miss_only_a_possible_default_action_has_run() {
    let dependencies = |is_constant: bool| {
        let mut file = File::new();
        let idle = file.add_action("idle", &[], &[]);
        let table = file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[set("m.b")]);
        table["next_tables"] = json!({"__HIT__": null, "__MISS__": "u"});
        table["default_entry"] = json!({"action_id": idle, "action_const": is_constant});
        file.add_table("u", &[set("m.b")], None);
        file.list_dependencies()
    };
    assert_eq!(dependencies(true), ["t u control"]);
    assert_eq!(dependencies(false), ["t u control", "t u write_write"]);
}

#[test]
fn an_action_call_is_a_keyless_table() {
    let mut file = File::new();
    let id = file.add_action("mark", &[], &[set("m.a")]);
    file.add_to_pipeline("action_calls", json!({"name": "call", "action_id": id, "next_node": "if"}));
    file.add_conditional("if", field("m.a"), [None, None]);
    file.json["pipelines"][0]["init_table"] = json!("call");
    assert_eq!(file.list_dependencies(), ["call if write_read"]);
    assert_eq!(file.get_block("call")["demand"], json!({"TABLES": 1, "ACTION_UNITS": 1}));
}

#[test]
fn pipelines_share_stages_but_no_dependencies() {
    let mut file = File::new();
    file.add_keyed_table("in", &[key("lpm", "w.b32")], 9 * 2048, &[set("m.a")]);
    file.pipeline = 1;
    file.add_keyed_table("out", &[key("lpm", "m.a")], 8 * 2048, &[set("m.a")]);
    assert_eq!(file.list_dependencies(), [""; 0]);
    let scratch = file.save();
    scratch.write("together.csv", "0,in,out\n").write("alone.csv", "0,out\n");
    let verdict = scratch.json(&["verify", "p.json", "together.csv"], 1);
    assert_eq!([&verdict["chip"], &verdict["control"]], ["rmt", "classic"]);
    assert_eq!(verdict["loads"]["TCAM"], json!([17]));
    scratch.run(&["verify", "p.json", "alone.csv", "--pipeline", "egress"]).assert_exit(0);
}

#[test]
fn an_empty_pipeline_can_be_chosen() {
    let scratch = File::new().save();
    assert_eq!(scratch.json(&["graph", "p.json", "--pipeline", "egress"], 0)["blocks"], 0);
    scratch.run(&["graph", "p.json", "--pipeline", "middle"]).assert_refused(&["ingress, egress"]);
}

#[test]
fn a_name_in_two_pipelines_gets_its_pipeline_in_front() {
    let mut file = File::new();
    for (pipeline, first) in ["a", "b"].into_iter().enumerate() {
        file.pipeline = pipeline;
        file.add_table(first, &[set("m.a")], Some("t"));
        file.add_table("t", &[set("m.a")], None);
    }
    assert_eq!(file.list_dependencies(), ["a ingress.t write_write", "b egress.t write_write"]);
    assert_notes(file.convert(), &["PIPELINE.t"]);
}

#[test]
fn a_block_without_a_line_takes_that_of_its_first_statement() {
    let info = |line| json!({"filename": "a.p4", "line": line, "column": 4});
    let statement = with_line(30, set("m.a"));
    let mut file = File::new();
    file.add_conditional("node_2", field("m.a"), [None, None])["source_info"] = info(10);
    file.add_table("named", std::slice::from_ref(&statement), None)["source_info"] = info(20);
    file.add_table("tbl_act", &[set("m.b"), statement], None);
    file.add_table("tbl_act_0", &[set("m.b")], None);
    let sources = ["node_2", "named", "tbl_act", "tbl_act_0"].map(|name| file.get_block(name)["source"].clone());
    let source = |line| json!({"file": "a.p4", "line": line});
    assert_eq!(sources, [source(10), source(20), source(30), Value::Null]);
}
