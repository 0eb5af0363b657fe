//! What primitives, operands, keys and selectors read and write.

use super::*;

#[track_caller]
fn assert_touches(file: &File, reads: &str, writes: &str) {
    let block = file.get_block("t");
    let found = [join_names(&block["reads"]), join_names(&block["writes"])];
    assert_eq!(found, [reads, writes], "{}", file.json["actions"]);
}

/// Checks each of the space-separated `ops`, which must all be known.
#[track_caller]
fn assert_accesses(ops: &str, parameters: &[Value], reads: &str, writes: &str) {
    for op in ops.split(' ') {
        let mut file = File::new();
        file.add_table("t", &[call(op, parameters)], None);
        assert_touches(&file, reads, writes);
        assert_eq!(file.convert().stderr, "", "{op}");
    }
}

/// The validity and the fields of each of these headers.
fn list_fields(headers: &str) -> String {
    headers.split(' ').map(|h| format!("{h}.$valid$ {h}.x {h}.y")).collect::<Vec<_>>().join(" ")
}

fn fields<const N: usize>() -> [Value; N] {
    std::array::from_fn(|index| field(["m.a", "m.b", "m.c", "m.d"][index]))
}

#[test]
fn assignments_and_arithmetic() {
    assert_accesses("assign modify_field assign_VL", &fields::<2>(), "m.b", "m.a");
    assert_accesses("assign", &[field("m.a"), operand("runtime_data", 0)], "", "m.a");
    assert_accesses("add_to_field subtract_from_field", &fields::<2>(), "m.a m.b", "m.a");
    let binary = "add subtract bit_and bit_or bit_xor shift_left shift_right modify_field_rng_uniform";
    assert_accesses(binary, &fields::<3>(), "m.b m.c", "m.a");
    let [a, b, c] = fields();
    let hashed = [a, b, operand("calculation", "hash"), c];
    assert_accesses(
        "modify_field_with_hash_based_offset",
        &hashed,
        &format!("m.b m.c p.x {}", list_fields("q")),
        "m.a",
    );
}

#[test]
fn headers_stacks_and_unions() {
    let two = |kind, to, from| [operand(kind, to), operand(kind, from)];
    assert_accesses("add_header", &[operand("header", "p")], "", &list_fields("p"));
    assert_accesses("add_header_fast remove_header", &[operand("header", "p")], "", "p.$valid$");
    assert_accesses("push", &[operand("header_stack", "s"), hex(1)], &list_fields("s0"), &list_fields("s0 s1"));
    assert_accesses("pop", &[operand("header_stack", "s"), hex(1)], &list_fields("s1"), &list_fields("s0 s1"));
    assert_accesses("assign_header copy_header", &two("header", "p", "q"), &list_fields("q"), &list_fields("p"));
    assert_accesses(
        "assign_header_stack",
        &two("header_stack", "s", "t"),
        &list_fields("t0 t1"),
        &list_fields("s0 s1"),
    );
    assert_accesses("assign_union", &two("header_union", "u", "v"), &list_fields("vl vr"), &list_fields("ul ur"));
    assert_accesses(
        "assign_union_stack",
        &two("header_union_stack", "vs", "us"),
        &list_fields("ul ur"),
        &list_fields("vl vr"),
    );
    assert_accesses(
        "push pop",
        &[operand("header_stack", "s"), field("m.a")],
        &format!("m.a {}", list_fields("s0 s1")),
        &list_fields("s0 s1"),
    );
    assert_accesses(
        "assign",
        &[field("m.a"), operand("stack_field", json!(["s", "y"]))],
        "s0.$valid$ s0.y s1.$valid$ s1.y",
        "m.a",
    );
}

#[test]
fn a_union_member_made_valid_invalidates_the_others() {
    assert_accesses("add_header", &[operand("header", "ul")], "", &format!("{} ur.$valid$", list_fields("ul")));
    assert_accesses("assign", &[field("ur.$valid$"), hex(1)], "", "ul.$valid$ ur.$valid$");
    assert_accesses("assign", &[field("ul.x"), field("ul.$valid$")], "ul.$valid$", "ul.x");
}

#[test]
fn registers_counters_and_meters_are_not_variables() {
    let [a, b] = fields();
    assert_accesses("register_read", &[a.clone(), operand("register_array", "r"), b.clone()], "m.b", "m.a");
    assert_accesses("register_write", &[operand("register_array", "r"), a.clone(), b.clone()], "m.a m.b", "");
    assert_accesses("count", &[operand("counter_array", "c"), a.clone()], "m.a", "");
    assert_accesses(
        "execute_meter _Meter_execute",
        &[operand("meter_array", "mt"), a.clone(), b.clone()],
        "m.a",
        "m.b",
    );
    assert_accesses("assign", &[operand("register", json!(["r", a])), b], "m.a m.b", "");
}

#[test]
fn drops_write_fields_that_they_do_not_name() {
    let both = "standard_metadata.egress_spec standard_metadata.mcast_grp";
    assert_accesses("mark_to_drop", &[operand("header", "standard_metadata")], "", both);
    let mut file = File::new();
    file.add_table("t", &[call("drop", &[])], None);
    assert_touches(&file, "", "standard_metadata.egress_spec");
    file.add("headers", json!({"name": "intrinsic_metadata", "id": 99, "header_type": "standard_metadata"}));
    assert_touches(&file, "", "intrinsic_metadata.mcast_grp standard_metadata.egress_spec");
    file.add("field_aliases", json!(["intrinsic_metadata.mcast_grp", ["standard_metadata", "mcast_grp"]]));
    assert_touches(&file, "", both);
    file.add("field_aliases", json!(["standard_metadata.egress_spec", ["m", "a"]]));
    assert_touches(&file, "", "m.a standard_metadata.mcast_grp");
}

#[test]
fn requests_do_not_read_their_lists() {
    let listed = [field("m.a"), hex(26)];
    assert_accesses("clone_ingress_pkt_to_egress clone_egress_pkt_to_egress", &listed, "m.a", "clone request");
    assert_accesses("generate_digest", &[hex(1024), hex(26)], "", "digest request");
    assert_accesses("resubmit", &[hex(26)], "", "resubmit request");
    assert_accesses("recirculate", &[hex(0)], "", "recirculate request");
    assert_accesses("send_to_port", &fields::<1>(), "m.a", "port request");
    assert_accesses("drop_packet", &[], "", "port request");
    assert_accesses("truncate", &fields::<1>(), "m.a", "truncate request");
}

#[test]
fn primitives_for_debugging_do_nothing() {
    assert_accesses("assert assume", &fields::<1>(), "", "");
    assert_accesses("log_msg", &[operand("string", "{} {}"), operand("parameters_vector", fields::<2>())], "", "");
    assert_accesses("exit no_op", &[], "", "");
}

#[test]
fn jumps_hide_no_primitive() {
    let mut file = File::new();
    file.add_table("t", &[jump_if_zero(field("m.a"), 3), set("m.b"), jump(4), set("m.c")], None);
    // What is not written keeps its value.
    assert_touches(&file, "m.a m.b m.c", "m.b m.c");
}

#[test]
fn known_externs() {
    let ([a, b, c], e) = (fields(), operand("extern", "e"));
    let list = operand("field_list", json!([field("p.x"), field("p.y")]));
    assert_accesses("_Hash_get_hash", &[e.clone(), a.clone(), list.clone()], "extern e p.x p.y", "m.a");
    assert_accesses(
        "_Hash_get_hash_mod",
        &[e.clone(), a.clone(), b, list.clone(), c],
        "extern e m.b m.c p.x p.y",
        "m.a",
    );
    let one = [e.clone(), a.clone()];
    assert_accesses("_Random_read", &one, "extern e", "m.a");
    assert_accesses("_InternetChecksum_get _InternetChecksum_get_state", &one, "checksum e", "m.a");
    assert_accesses("_InternetChecksum_get_verify", &[e.clone(), a, list], "checksum e p.x p.y", "m.a");

    let mut file = File::new();
    let checksum = |method, name| call(&format!("_InternetChecksum_{method}"), &[e.clone(), field(name)]);
    let clear = call("_InternetChecksum_clear", std::slice::from_ref(&e));
    file.add_table("t", &[clear, checksum("subtract", "m.a"), checksum("add", "m.b"), checksum("get", "m.c")], None);
    assert_touches(&file, "m.a m.b", "m.c");
}

#[test]
fn an_unknown_extern_is_named_once_and_touches_every_parameter() {
    let mut file = File::new();
    let vector = operand("parameters_vector", json!([field("m.a"), hex(1)]));
    file.add_table("t", &[call("_Custom_mix", &[operand("extern", "e"), vector, operand("header", "p")])], Some("u"));
    file.add_table("u", &[call("_Custom_mix", &[operand("extern", "e")])], None);
    let touched = format!("extern e m.a {}", list_fields("p"));
    assert_touches(&file, &touched, &touched);
    assert_eq!(file.list_dependencies(), ["t u read_write", "t u write_read", "t u write_write"]);
    assert_eq!(file.convert().stderr.matches("unknown extern or primitive _Custom_mix").count(), 1);
}

#[test]
fn expressions_read_their_leaves() {
    let reads = |expression: Value, expected: &str| {
        assert_accesses("assign", &[field("w.b16"), operand("expression", expression.clone())], expected, "w.b16");
        let mut file = File::new();
        file.add_conditional("t", expression, [None, None]);
        assert_touches(&file, expected, "");
    };
    let [a, b, c] = fields();
    reads(apply("+", apply("~", Value::Null, a.clone()), operand("local", 0)), "m.a");
    reads(choose(a, b.clone(), c), "m.a m.b m.c");
    reads(apply("valid", Value::Null, operand("header", "p")), "p.$valid$");
    reads(apply("valid_union", Value::Null, operand("header_union", "u")), "ul.$valid$ ur.$valid$");
    reads(apply("==", operand("header", "p"), operand("header", "q")), &list_fields("p q"));
    reads(apply("size_stack", Value::Null, operand("header_stack", "s")), &list_fields("s0 s1"));
    reads(apply("<", field("m.a"), operand("hexstr", format!("-0x{:f<60}", ""))), "m.a");
    let element = apply("dereference_union_stack", operand("header_union_stack", "us"), b);
    reads(
        apply("access_field", apply("access_union_header", element, json!(1)), json!(0)),
        &format!("m.b {}", list_fields("ul ur")),
    );
}

#[test]
fn a_computed_destination_writes_every_element_and_reads_its_index() {
    let element = apply("dereference_header_stack", operand("header_stack", "s"), field("m.a"));
    let destination = operand("expression", apply("access_field", element.clone(), json!(1)));
    assert_accesses("assign", &[destination, field("m.b")], "m.a m.b s0.y s1.y", "s0.y s1.y");
    assert_accesses("add_header", &[element], &format!("m.a {}", list_fields("s0 s1")), &list_fields("s0 s1"));
}

#[test]
fn keys_and_selectors_are_reads() {
    let mut file = File::new();
    let valid = json!({"match_type": "valid", "target": "p", "mask": null});
    file.add_keyed_table("t", &[valid, key("exact", "q.$valid$"), key("lpm", "m.a")], 1, &[]);
    assert_touches(&file, "m.a p.$valid$ q.$valid$", "");

    let selector = json!({"algo": "crc16", "input": fields::<2>()});
    let mut file = File::new();
    file.add_to_pipeline("action_profiles", json!({"name": "ecmp", "max_size": 8, "selector": selector}));
    file.add_table("t", &[], None)["action_profile"] = json!("ecmp");
    assert_touches(&file, "m.a m.b", "");

    let mut old = File::new();
    let table = old.add_table("t", &[], None);
    (table["type"], table["act_prof_name"], table["selector"]) = (json!("indirect_ws"), json!("ecmp"), selector);
    assert_touches(&old, "m.a m.b", "");
}

#[test]
fn a_direct_meter_writes_its_result() {
    for (binding, named) in [(json!("t"), Value::Null), (Value::Null, json!("dm"))] {
        let mut file = File::new();
        file.add(
            "meter_arrays",
            json!({"name": "dm", "is_direct": true, "binding": binding, "result_target": ["m", "c"]}),
        );
        file.add_keyed_table("t", &[key("exact", "m.a")], 1, &[])["direct_meters"] = named;
        assert_touches(&file, "m.a", "m.c");
    }
}

#[test]
fn actions_go_by_id_and_by_name_only_without_ids() {
    let mut file = File::new();
    file.add_table("t", &[set("m.a")], None);
    file.add_table("other", &[set("m.b")], None);
    assert_touches(&file, "", "m.a");
    file.json["pipelines"][0]["tables"][0].as_object_mut().unwrap().remove("action_ids");
    assert_touches(&file, "", "m.a m.b");
    let default = file.add_action("fallback", &[], &[set("m.c")]);
    file.json["pipelines"][0]["tables"][0]["default_entry"] = json!({"action_id": default});
    assert_touches(&file, "", "m.a m.b m.c");
}

#[test]
fn dots_in_names_do_not_merge_fields() {
    let mut file = File::new();
    file.add("header_types", json!({"name": "dotted", "fields": [["c", 8], ["b.c", 8]]}));
    file.add("headers", json!({"name": "a", "id": 98, "header_type": "dotted"}));
    file.add("headers", json!({"name": "a.b", "id": 99, "header_type": "dotted"}));
    let copy = call("assign", &[operand("field", json!(["a", "b.c"])), operand("field", json!(["a.b", "c"]))]);
    file.add_table("t", &[copy], None);
    assert_touches(&file, "(a.b).c", "a.b.c");
}
