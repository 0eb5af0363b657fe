//! Demands, shared memory and chip geometry. The expected numbers are worked out from docs/p4.md.

use super::*;

/// What table `t` takes in one piece.
fn get_demand(file: &File) -> Value {
    let block = file.get_block("t");
    let mut demand = block["demand"].clone();
    for cost in block["memory"].as_array().into_iter().flatten() {
        let cost: stagefit::EntryCost = serde_json::from_value(cost.clone()).unwrap();
        let fixed = demand[&cost.resource].as_u64().unwrap_or(0);
        demand[&cost.resource] = json!(fixed + cost.of(block["entries"].as_u64().unwrap()));
    }
    demand
}

fn get_only_group(file: &File) -> Value {
    let [group] = &file.convert_to_json()["same_stage"].as_array().unwrap().clone()[..] else {
        panic!("not one group")
    };
    json!([group["name"], group["blocks"], group["demand"]])
}

fn build_keyed_file(keys: &[Value], size: u64) -> File {
    let mut file = File::new();
    file.add_keyed_table("t", keys, size, &[]);
    file
}

#[test]
fn keys_take_memory_and_match_units() {
    let exact = |sram, units| json!({"TABLES": 1, "SRAM": sram, "EXACT_UNITS": units});
    let ternary = |tcam, units| json!({"TABLES": 1, "TCAM": tcam, "TERNARY_UNITS": units});
    assert_eq!(get_demand(&build_keyed_file(&[key("exact", "w.b80")], 1024)), exact(1, 1));
    assert_eq!(get_demand(&build_keyed_file(&[key("exact", "w.b81")], 1025)), exact(3, 2));
    assert_eq!(get_demand(&build_keyed_file(&[key("exact", "m.a")], 0)), exact(1, 1));
    assert_eq!(
        get_demand(&build_keyed_file(&[key("exact", "w.b80"), json!({"match_type": "valid", "target": "p"})], 1)),
        exact(2, 2)
    );
    for kind in ["lpm", "ternary", "range", "optional"] {
        assert_eq!(get_demand(&build_keyed_file(&[key(kind, "w.b40")], 2048)), ternary(1, 1));
        assert_eq!(get_demand(&build_keyed_file(&[key(kind, "w.b41"), key("exact", "w.b40")], 2049)), ternary(6, 2));
    }
    let slice = json!({"match_type": "ternary", "target": ["w", "b81"], "mask": "0x00ffffffff00000000f00f"});
    assert_eq!(get_demand(&build_keyed_file(&[slice], 1)), ternary(1, 1));
}

#[test]
fn exact_keys_are_packed_across_up_to_four_blocks() {
    let memory = |keys: &[&str]| {
        let keys: Vec<Value> = keys.iter().map(|name| key("exact", name)).collect();
        let cost = &build_keyed_file(&keys, 1).get_block("t")["memory"][0];
        json!([cost["amount"], cost["entries"], cost["partial_rows"]])
    };
    assert_eq!(memory(&["w.b16"]), json!([1, 5120, null]));
    assert_eq!(memory(&["w.b16", "w.b32"]), json!([3, 5120, [1024, 3072]]));
    assert_eq!(memory(&["w.b81"]), json!([4, 3072, [0, 1024, 2048]]));
    assert_eq!(memory(&["w.b80", "w.b80"]), json!([2, 1024, null]));
    assert_eq!(memory(&["w.b81"; 4]), json!([5, 1024, null]));
}

#[test]
fn a_varbit_field_takes_what_its_header_leaves() {
    let mut file = build_keyed_file(&[key("ternary", "o.rest")], 1);
    file.add("header_types", json!({"name": "o", "fields": [["length", 40], ["rest", "*"]], "max_length": 20}));
    file.add("headers", json!({"name": "o", "id": 99, "header_type": "o"}));
    assert_eq!(get_demand(&file)["TCAM"], 3);
}

#[test]
fn keyless_tables_and_conditionals_match_nothing() {
    let mut file = build_keyed_file(&[], 1 << 30);
    file.add_conditional("if", field("w.b641"), [None, None]);
    assert_eq!(
        [get_demand(&file), file.get_block("if")["demand"].clone()],
        [json!({"TABLES": 1}), json!({"CONDITIONALS": 1})]
    );
    file.json["actions"][0]["runtime_data"] = json!([{"bitwidth": 8}]);
    assert_eq!(get_demand(&file), json!({"TABLES": 1, "SRAM": 1, "ACTION_BITS": 8}));
}

#[test]
fn constant_entries_size_their_table() {
    let mut file = File::new();
    file.add_keyed_table("t", &[key("exact", "m.a")], 1 << 16, &[])["entries"] = json!([{}, {}]);
    assert_eq!(get_demand(&file)["SRAM"], 1);
}

#[test]
fn the_widest_and_the_busiest_action_count() {
    let mut file = File::new();
    let ids = [
        file.add_action("wide", &[8, 16], &[set("m.a"), call("remove_header", &[operand("header", "w")])]),
        file.add_action("busy", &[8], &[set("w.b81"), set("w.b32"), set("w.b32")]),
    ];
    file.add_keyed_table("t", &[key("lpm", "w.b32")], 8192, &[])["action_ids"] = json!(ids);
    // Three entries of 24 bits fit in a word.
    let expected = json!({"TABLES": 1, "TCAM": 4, "TERNARY_UNITS": 1, "SRAM": 3, "ACTION_UNITS": 4, "ACTION_BITS": 24});
    assert_eq!(get_demand(&file), expected);
}

#[test]
fn direct_counters_and_meters_grow_with_their_table() {
    let mut file = build_keyed_file(&[key("lpm", "w.b32")], 4096);
    file.add("counter_arrays", json!({"name": "dc", "is_direct": true, "binding": "t", "size": 4096}));
    assert_eq!(get_demand(&file)["SRAM"], 4);
    file.add("meter_arrays", json!({"name": "dm", "is_direct": true, "binding": "t", "result_target": ["m", "a"]}));
    assert_eq!(get_demand(&file)["SRAM"], 4 + 8);
    let mut flagged = File::new();
    flagged.add_keyed_table("t", &[key("lpm", "w.b32")], 2048, &[])["with_counters"] = json!(true);
    assert_eq!(get_demand(&flagged)["SRAM"], 2);
}

#[test]
fn shared_memory_groups_its_users_and_is_charged_once() {
    let uses = [
        ("register r", [write("r", hex(0), hex(1))], 2),
        ("counter c", [count("c")], 3),
        ("meter mt", [call("execute_meter", &[operand("meter_array", "mt"), hex(0), field("m.a")])], 4),
    ];
    for (name, primitives, sram) in uses {
        let mut file = File::new();
        file.add_table("a", &primitives, None);
        file.add_table("b", &primitives, None);
        assert_eq!(get_only_group(&file), json!([name, ["a", "b"], {"SRAM": sram}]));
        assert_eq!(file.get_block("a")["demand"]["SRAM"], Value::Null);
    }
}

#[test]
fn a_profile_holds_the_action_data_of_its_tables() {
    let mut file = File::new();
    let selector = json!({"input": [field("w.b81")]});
    file.add_to_pipeline("action_profiles", json!({"name": "hops", "max_size": 3072, "selector": selector}));
    for (name, bits) in [("t", 8), ("u", 100)] {
        let id = file.add_action("act", &[bits], &[]);
        let table = file.add_keyed_table(name, &[key("exact", "m.a")], 1024, &[]);
        (table["action_ids"], table["action_profile"]) = (json!([id]), json!("hops"));
    }
    assert_eq!(get_demand(&file), json!({"TABLES": 1, "EXACT_UNITS": 1 + 2, "SRAM": 1, "ACTION_BITS": 8}));
    assert_eq!(get_only_group(&file), json!(["action profile hops", ["t", "u"], {"SRAM": 6}]));
}

#[test]
fn each_part_of_a_table_pays_for_its_units_again() {
    // A row is 3 blocks wide, so a stage holds 5 rows and not 16 blocks.
    let scratch = build_keyed_file(&[key("ternary", "w.b81")], 11 * 2048).save();
    let loads =
        &scratch.write("t.csv", "0,t=10240\n1,t=10240\n2,t=2048\n").json(&["verify", "p.json", "t.csv"], 0)["loads"];
    assert_eq!(
        json!([loads["TCAM"], loads["TERNARY_UNITS"], loads["TABLES"]]),
        json!([[15, 15, 3], [2, 2, 2], [1, 1, 1]])
    );
}

#[test]
fn huge_tables_are_refused_only_where_demands_are_needed() {
    let exact = |size| build_keyed_file(&[key("exact", "w.b80")], size);
    exact(1000 * 106 * 1024).convert().assert_exit(0);
    for (size, limit) in [(1000 * 106 * 1024 + 1, "limit of 1000 parts"), (u64::MAX, "limit of 1000000000")] {
        exact(size).convert().assert_refused(&["p.json:", "table t ", limit]);
        exact(size).save().run(&["graph", "p.json"]).assert_exit(0);
    }
    let mut many = File::new();
    (0..41).for_each(|index| {
        _ = many.add_keyed_table(&format!("t{index}"), &[key("exact", "w.b80")], 1000 * 106 * 1024, &[])
    });
    many.convert().assert_refused(&["p.json:", "more than the limit of 40000"]);
}

#[test]
fn a_chip_of_ones_own_sets_the_demands_and_survives_convert() {
    let chip =
        RMT.replace("words = 2048, bits = 40", "words = 512, bits = 44").replace("\"TERNARY_UNITS\"", "\"tcam\"");
    let scratch = build_keyed_file(&[key("ternary", "w.b41")], 2048).save();
    let program = convert_to_json(scratch.write("own.toml", chip), &["p.json", "--chip", "own.toml"]);
    assert_eq!(get_block(&program, "t")["demand"], json!({"TABLES": 1, "TCAM": 1}));
    assert_eq!(get_block(&program, "t")["memory"], json!([{"resource": "TCAM", "amount": 1, "entries": 512}]));
    assert_eq!(program["chip"]["geometry"]["tcam"], json!({"resource": "TCAM", "words": 512, "bits": 44}));
    assert_eq!(convert_to_json(scratch.write("again.json", program.to_string()), &["again.json"]), program);
}

#[test]
fn a_chip_without_geometry_serves_graph_alone() {
    let scratch = build_keyed_file(&[], 1).save();
    scratch
        .run(&["convert", "p.json", "-o", "out.json", "--chip", "q1"])
        .assert_refused(&["p.json:", "q1 has no [geometry]"]);
    assert_eq!(scratch.json(&["graph", "p.json", "--chip", "q1"], 0)["blocks"], 1);
}

#[test]
fn a_bad_geometry_is_refused_at_its_line() {
    let faults = [
        ("words = 1024", "words = 0", "geometry.sram.words must be at least 1"),
        ("1024, bits = 80", "1024, bits = 0", "geometry.sram.bits"),
        ("words = 2048", "words = 0", "geometry.tcam.words"),
        ("bits = 40", "bits = 0", "geometry.tcam.bits"),
        ("EXACT_UNITS\", bits = 80", "EXACT_UNITS\", bits = 0", "geometry.exact_unit.bits"),
        ("TERNARY_UNITS\", bits = 80", "TERNARY_UNITS\", bits = 0", "geometry.ternary_unit.bits"),
        ("bits = 32", "bits = 0", "geometry.action_unit.bits"),
        ("bits = 1 }", "bits = 0 }", "geometry.action_data_unit.bits"),
        ("\"ACTION_BITS\"", "\"BUS\"", "geometry.action_data_unit draws on BUS"),
        ("packing = 4", "packing = 0", "geometry.exact_packing must be at least 1"),
        ("packing = 4", "packing = 65", "geometry.exact_packing must be at most 64"),
        ("counter_bits = 64", "counter_bits = 0", "geometry.counter_bits"),
        ("meter_bits = 128", "meter_bits = 0", "geometry.meter_bits"),
        ("\"TABLES\"", "\"SLOTS\"", "geometry.table draws on SLOTS"),
        ("words = 2048", "depth = 2048", "unknown field `depth`"),
        (", bits = 32", "", "missing field `bits`"),
    ];
    let scratch = File::new().save();
    for (good, bad, cause) in faults {
        let line = RMT.lines().position(|line| line.contains(good)).unwrap() + 1;
        scratch.write("own.toml", RMT.replace(good, bad));
        scratch.run(&["graph", "p.json", "--chip", "own.toml"]).assert_refused(&[&format!("own.toml:{line}: "), cause]);
    }
}
