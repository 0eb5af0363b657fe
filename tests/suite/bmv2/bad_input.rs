//! Files that must be refused with a line and a cause.

use super::*;

/// A valid file with a table `t` and a conditional `if`.
fn build_valid_file() -> File {
    let mut file = File::new();
    file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[set("m.b")]);
    file.add_conditional("if", field("m.c"), [Some("t"), None]);
    file
}

/// Puts a value in a sound file, and expects the error to point into the item at `blamed`.
#[track_caller]
fn assert_rejected(blamed: &str, member: &str, value: Value, cause: &str) {
    let mut file = build_valid_file();
    let path = format!("{blamed}{member}");
    let (parent, last) = path.rsplit_once('/').unwrap();
    match file.json.pointer_mut(parent).unwrap() {
        Value::Array(items) => items[last.parse::<usize>().unwrap()] = value,
        object => object[last] = value,
    }
    let output = file.convert();
    let line = output.stderr.split("p.json:").nth(1).and_then(|rest| rest.split(':').next()?.parse::<usize>().ok());
    output.assert_refused(&[cause]);

    let item = std::mem::replace(file.json.pointer_mut(blamed).unwrap(), json!("HERE"));
    let first = file.to_text().lines().position(|line| line.contains("HERE")).unwrap() + 1;
    let lines = first..first + format!("{item:#}").lines().count();
    assert!(line.is_some_and(|line| lines.contains(&line)), "{cause}: line {line:?} is not in {lines:?}");
}

const TABLE: &str = "/pipelines/0/tables/0";
const KEY: &str = "/pipelines/0/tables/0/key/0";
const CONDITIONAL: &str = "/pipelines/0/conditionals/0";
const PRIMITIVE: &str = "/actions/0/primitives/0";
const SOURCE: &str = "/actions/0/primitives/0/parameters/1";

#[test]
fn dangling_names() {
    assert_rejected("/pipelines/0", "/init_table", json!("z"), "in pipeline ingress: unknown block \"z\"");
    assert_rejected(TABLE, "/next_tables/act", json!("z"), "unknown block \"z\"");
    assert_rejected(TABLE, "/base_default_next", json!("z"), "unknown block \"z\"");
    assert_rejected(CONDITIONAL, "/false_next", json!("z"), "unknown block \"z\"");
    assert_rejected(TABLE, "/action_ids", json!([0]), "unknown action id 0");
    assert_rejected(TABLE, "", json!({"name": "t", "actions": ["z"], "next_tables": {}}), "unknown action \"z\"");
    assert_rejected(TABLE, "/action_profile", json!("z"), "unknown action profile \"z\"");
    assert_rejected(TABLE, "/direct_meters", json!("mt"), "unknown direct meter \"mt\"");
    assert_rejected(KEY, "/target", json!(["z", "a"]), "unknown header \"z\"");
    assert_rejected("/headers/3", "/header_type", json!("z"), "unknown header type \"z\"");
    assert_rejected("/header_stacks/1", "/header_ids", json!([0]), "unknown header id 0");
    assert_rejected("/header_union_stacks/1", "/header_union_ids", json!([0]), "unknown union id 0");
    assert_rejected(SOURCE, "", field("m.z"), "header m has no field \"z\"");
    assert_rejected(SOURCE, "", operand("stack_field", json!(["s", "z"])), "no field \"z\"");
    for kind in ["header", "header_stack", "calculation", "register_array", "counter_array", "meter_array", "extern"] {
        assert_rejected(
            SOURCE,
            "",
            operand(kind, "z"),
            &format!("unknown {} \"z\"", kind.replace("_array", "").replace('_', " ")),
        );
    }
    assert_rejected("/calculations/0", "/input", json!([operand("calculation", "hash")]), "unknown calculation");
}

#[test]
fn repeated_names() {
    assert_rejected("/headers/1", "/name", json!("p"), "header \"p\" is repeated");
    assert_rejected("/headers/1", "/id", json!(10), "header id 10 is repeated");
    assert_rejected("/header_types/0", "/fields/1/0", json!("x"), "field \"x\" is repeated");
    assert_rejected("/header_unions/1", "/header_ids/0", json!(16), "member of another union");
    assert_rejected("/pipelines/1", "/name", json!("ingress"), "pipeline \"ingress\" is repeated");
    assert_rejected("/pipelines/0", "/conditionals/0/name", json!("t"), "block t is repeated");
    let mut file = build_valid_file();
    file.add("actions", json!({"name": "twin", "id": 100}));
    file.convert().assert_refused(&["p.json:", "action id 100 is repeated"]);
}

#[test]
fn cycles_and_jumps_between_pipelines() {
    assert_rejected("/pipelines/0", "/tables/0/base_default_next", json!("if"), "the flow has a cycle");
    let across = json!([{"name": "out", "next_tables": {"act": "t"}}]);
    assert_rejected("/pipelines/1", "/tables", across, "in table out: unknown block \"t\"");
}

#[test]
fn malformed_parts() {
    assert_rejected("/actions", "", json!({"a": 1}), "expected a list");
    for width in [json!(-1), json!(1u64 << 32), json!("*"), json!("8")] {
        assert_rejected("/header_types/0", "/fields/0/1", width, "needs a name and a width");
    }
    assert_rejected("/counter_arrays/0", "/size", Value::Null, "in counter c: it is not direct, so it needs a size");
    assert_rejected(TABLE, "/max_size", json!(-1), "invalid value");
    assert_rejected(TABLE, "/max_size", Value::Null, "in table t: it needs a max_size");
    assert_rejected(TABLE, "/action_ids", json!([]), "fewer action_ids than actions");
    assert_rejected(TABLE, "/type", json!("indirect_ws"), "needs an action_profile");
    assert_rejected(TABLE, "", json!({"name": "t"}), "missing field `next_tables`");
    assert_rejected(
        CONDITIONAL,
        "",
        json!({"name": "if", "expression": hex(1), "true_next": "t"}),
        "missing field `false_next`",
    );
    assert_rejected(KEY, "/match_type", json!("fuzzy"), "unknown variant `fuzzy`");
    assert_rejected(KEY, "/target", json!("m"), "must be [header, field]");
    assert_rejected(KEY, "/mask", json!("0xfg"), "not hexadecimal");
}

#[test]
fn malformed_primitives() {
    assert_rejected(PRIMITIVE, "/op", json!("add"), "add has 2 parameters, but takes 3");
    assert_rejected(PRIMITIVE, "/parameters/0", hex(1), "cannot be written to");
    assert_rejected(PRIMITIVE, "", call("count", &[operand("header", "p"), hex(0)]), "not a header");
    assert_rejected(PRIMITIVE, "", call("mark_to_drop", &[operand("header", "p")]), "no field \"egress_spec\"");
    assert_rejected(PRIMITIVE, "", call("_jump", &[field("m.a")]), "must be a hex constant");
    assert_rejected(SOURCE, "", operand("lookahead", json!([0, 8])), "unknown operand type \"lookahead\"");
    assert_rejected(SOURCE, "", json!({"type": "field"}), "expected an operand");
    assert_rejected(SOURCE, "", json!(7), "expected an operand");
    assert_rejected(SOURCE, "", apply("+", field("m.a"), Value::Null), "operator + has no right operand");
}

#[test]
fn files_that_are_not_bmv2() {
    let text = build_valid_file().to_text();
    let cases = [
        (&text[..text.len() / 2], "EOF"),
        (r#"{"tables": []}"#, "neither"),
        (r#"{"pipelines": [], "blocks": [{"name": "a"}]}"#, "neither"),
        (r#"{"pipelines": ["ingress"]}"#, "expected a BMv2 pipeline"),
    ];
    for (text, cause) in cases {
        Scratch::new().write("p.json", text).run(&["graph", "p.json"]).assert_refused(&["p.json:", cause]);
    }
}

#[test]
fn deep_expressions_are_read_until_a_limit() {
    let nested = |depth: usize| {
        let mut file = File::new();
        file.add_conditional("if", json!("HERE"), [None, None]);
        let not = r#"{"type":"expression","value":{"op":"not","left":null,"right":"#;
        let expression = format!("{}{}{}", not.repeat(depth), field("m.a"), "}}".repeat(depth));
        let scratch = Scratch::new();
        scratch.write("p.json", file.to_text().replace("\"HERE\"", &expression));
        scratch
    };
    assert_eq!(get_block(&convert_to_json(&nested(500), &["p.json"]), "if")["reads"], json!(["m.a"]));
    nested(100_000).run(&["graph", "p.json"]).assert_refused(&["p.json:", "nested too deeply"]);
}

#[test]
fn a_huge_stack_is_refused_before_it_fills_the_memory() {
    let mut file = File::new();
    let fields: Value = (0..10_000).map(|index| json!([format!("{index:0>500}"), 8])).collect();
    file.add("header_types", json!({"name": "huge", "fields": fields}));
    (100..10_000)
        .for_each(|id| _ = file.add("headers", json!({"name": format!("h{id}"), "id": id, "header_type": "huge"})));
    file.add("header_stacks", json!({"name": "huge", "id": 0, "header_ids": (100..10_000).collect::<Value>()}));
    file.add_table("t", &[call("add_header", &[operand("header_stack", "huge")])], None);
    file.convert().assert_refused(&["p.json:", "past the limit of 512 MiB"]);
}
