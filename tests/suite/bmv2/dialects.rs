//! What compilers other than today's p4c-bm2-ss write.

use super::*;

#[test]
fn anything_empty_may_be_a_list_an_object_or_null() {
    for empty in [json!([]), json!({}), Value::Null] {
        let mut file = File::new();
        let log = call("log_msg", &[operand("string", "here"), operand("parameters_vector", empty.clone())]);
        let table =
            file.add_table("t", &[log, json!({"op": "no_op", "parameters": empty, "source_info": empty})], None);
        for member in ["key", "entries", "next_tables", "default_entry", "selector", "source_info"] {
            table[member] = empty.clone();
        }
        file.json["actions"][0]["runtime_data"] = empty.clone();
        file.json["pipelines"][1] =
            json!({"name": "egress", "tables": empty, "conditionals": empty, "action_profiles": empty});
        push(&mut file.json["header_types"][0]["fields"], empty.clone());
        for member in ["__meta__", "field_aliases", "checksums", "learn_lists", "extern_instances", "meter_arrays"] {
            file.json[member] = empty.clone();
        }
        assert_eq!(file.solve_stages(), 1, "{empty}");
    }
}

#[test]
fn the_layout_counts_and_not_the_version() {
    for version in [json!([1, 1]), json!([3, 0]), json!("2.23")] {
        let mut file = File::new();
        file.add_table("t", &[], None);
        file.json["__meta__"] = json!({"version": version});
        assert_eq!(file.solve_stages(), 1);
    }
}

#[test]
fn psa_and_pna_externs_have_their_memory() {
    let mut file = File::new();
    let sized =
        |name, size| json!([{"name": "is_direct", "value": 0}, {"name": name, "type": "hexstr", "value": size}]);
    file.add(
        "extern_instances",
        json!({"name": "c", "type": "Counter", "attribute_values": sized("n_counters", "0xc00")}),
    );
    file.add(
        "extern_instances",
        json!({"name": "own", "type": "Meter", "attribute_values": sized("n_meters", "0x1400")}),
    );
    let meter = call("_Meter_execute", &[operand("extern", "own"), hex(0), field("m.a")]);
    file.add_table("t", &[call("_Counter_count", &[operand("extern", "c"), hex(0)]), meter], None);
    assert_eq!(file.save().json(&["solve", "p.json"], 0)["loads"]["SRAM"], json!([3 + 10]));
}

#[test]
fn primitives_of_psa_pna_and_p4_14_are_known() {
    let mut file = File::new();
    let primitives = [
        call("drop_packet", &[]),
        call("send_to_port", &[field("m.a")]),
        call("recirculate", &[]),
        call("generate_digest", &[hex(26)]),
        json!({"op": "Checksum"}),
        call("clone_ingress_pkt_to_egress", &[hex(1)]),
        call("modify_field", &[field("m.b"), field("m.c"), operand("hexstr", "0xfL")]),
        call("bit_nor", &[field("m.d"), field("m.a"), hex(1)]),
        call("push", &[operand("header_stack", "s")]),
    ];
    file.add_table("t", &primitives, None);
    assert_eq!((file.solve_stages(), file.convert().stderr), (1, String::new()));
}

#[test]
fn an_error_names_its_table_or_action() {
    let mut file = File::new();
    file.add_table("t", &[call("log_msg", &[hex(0), operand("parameters_vector", 7)])], None);
    file.convert().assert_refused(&["p.json:", "in action act: ", "expected a list"]);
    let mut file = File::new();
    file.add_table("t", &[], None)["key"] = json!({"a": 1});
    file.convert().assert_refused(&["p.json:", "in table t: expected a list"]);
}
