//! Stateful operations, and what keeps a program from running in one pass.

use super::*;

fn equals(name: &str, value: u32) -> Value {
    apply("==", field(name), hex(value))
}

fn build_register_file(count: usize) -> File {
    let mut file = File::new();
    (0..count).for_each(|index| {
        _ = file.add("register_arrays", json!({"name": format!("r{index}"), "size": 8, "bitwidth": 8}))
    });
    file
}

#[test]
fn chained_registers_take_a_stage_each() {
    let mut file = build_register_file(6);
    let chain: Vec<Value> = (0..6).map(|index| read("m.a", &format!("r{index}"), field("m.a"))).collect();
    file.add_table("t", &chain, None);
    assert_eq!(file.solve_stages(), 6);
}

#[test]
fn only_what_lies_between_two_uses_joins_the_operation() {
    let mut file = File::new();
    file.add_table("fetch", &[read("m.a", "r", hex(0))], Some("if"));
    file.add_conditional("if", equals("m.a", 0), [Some("update"), None]);
    file.add_table("update", &[add("m.b", "m.a"), write("r", hex(0), field("m.b")), set("m.c")], None);
    let placement = &file.save().json(&["solve", "p.json"], 0)["placement"];
    assert_eq!(*placement, json!({"fetch": 0, "if": 0, "update": 0, "update/2": 1}));
    assert_eq!(join_names(&file.get_block("update/2")["writes"]), "m.c");
}

#[test]
fn an_operation_takes_one_table_however_many_conditions_it_has() {
    let mut file = File::new();
    file.add_table("fetch", &[read("m.a", "r", hex(0))], Some("if0"));
    for index in 0..20 {
        let (update, next) = (format!("update{index}"), (index < 19).then(|| format!("if{}", index + 1)));
        file.add_conditional(&format!("if{index}"), equals("m.a", index), [Some(&update), next.as_deref()]);
        file.add_table(&update, &[write("r", hex(0), hex(index + 1))], None);
    }
    assert_eq!(file.solve_stages(), 1);
}

#[test]
fn tables_that_use_a_register_may_come_before_its_stage() {
    let mut file = File::new();
    file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[read("m.b", "r", hex(0)), set("m.c")])["next_tables"]["act"] =
        json!("u");
    file.add_keyed_table("u", &[key("exact", "m.c")], 8, &[write("r", hex(0), field("m.b"))]);
    assert_eq!(file.solve_stages(), 2);
}

#[test]
fn a_condition_may_read_a_register() {
    let mut file = File::new();
    file.add_conditional("if", operand("register", json!(["r", hex(0)])), [Some("t"), None]);
    file.add_table("t", &[write("r", hex(0), hex(0))], None);
    assert_eq!(file.solve_stages(), 1);
}

#[test]
fn registers_that_wait_for_each_other_are_one_obstacle() {
    let mut file = build_register_file(2);
    let reads = [read("m.a", "r0", hex(0)), read("m.b", "r1", hex(0))];
    file.add_table(
        "t",
        &[&reads[..], &[write("r0", hex(0), field("m.b")), write("r1", hex(0), field("m.a"))]].concat(),
        None,
    );
    assert_eq!(file.list_obstacles(), "register_around_array");

    let mut metered = File::new();
    let meter = call("execute_meter", &[operand("meter_array", "mt"), field("m.a"), field("m.b")]);
    metered.add_table("t", &[read("m.a", "r", hex(0)), meter, write("r", hex(0), field("m.b"))], None);
    assert_eq!(metered.list_obstacles(), "register_around_array");
}

#[test]
fn an_index_is_the_same_through_copies_casts_and_equal_hashes() {
    let obstacles = |first: &[Value], second: &[Value]| {
        let mut file = File::new();
        file.add(
            "calculations",
            json!({"name": "same", "input": file.json["calculations"][0]["input"].as_array().unwrap()[..2]}),
        );
        file.add("calculations", json!({"name": "again", "input": file.json["calculations"][1]["input"]}));
        file.add_table("t", &[first, &[read("m.d", "r", field("w.b32"))]].concat(), Some("u"));
        file.add_table("u", &[second, &[write("r", field("w.b32"), hex(1))]].concat(), None);
        file.list_obstacles()
    };
    let cast = assign("w.b32", apply("&", field("w.b16"), hex(u32::MAX)));
    let hash = |name| {
        call("modify_field_with_hash_based_offset", &[field("w.b32"), hex(0), operand("calculation", name), hex(64)])
    };
    assert_eq!(obstacles(&[copy("w.b32", "m.a")], &[copy("w.b16", "m.a"), cast.clone()]), "");
    assert_eq!(obstacles(&[hash("same")], &[hash("again")]), "");
    assert_eq!(obstacles(&[hash("same")], &[set("p.x"), hash("again")]), "register_cells");
    assert_eq!(obstacles(&[copy("w.b32", "w.b40")], &[copy("w.b16", "w.b40"), cast]), "register_cells");
}

#[test]
fn uses_under_conditions_that_exclude_each_other_are_one() {
    let obstacles = |first: Value, between: &[Value], second: Value| {
        let mut file = File::new();
        file.add_conditional("first", first, [Some("t"), Some("second")]);
        file.add_table("t", &[&[write("r", hex(0), hex(1))], between].concat(), Some("second"));
        file.add_conditional("second", second, [Some("u"), None]);
        file.add_table("u", &[write("r", hex(1), hex(1))], None);
        file.list_obstacles()
    };
    let compare = |op, bound| apply(op, field("m.a"), hex(bound));
    assert_eq!(obstacles(equals("m.a", 0), &[], equals("m.a", 1)), "");
    assert_eq!(obstacles(compare("<=", 5), &[], compare(">", 5)), "");
    assert_eq!(
        obstacles(
            apply("or", equals("m.a", 0), equals("m.a", 1)),
            &[],
            apply("and", equals("m.b", 0), equals("m.a", 2))
        ),
        ""
    );
    assert_eq!(obstacles(equals("m.a", 0), &[set("m.b")], equals("m.b", 0)), "");
    assert_eq!(obstacles(compare("<=", 5), &[], compare(">=", 5)), "register_cells");
    assert_eq!(obstacles(equals("m.a", 0), &[], equals("m.b", 1)), "register_cells");
    assert_eq!(obstacles(equals("m.a", 0), &[set("m.a")], equals("m.a", 1)), "register_cells");
}

/// It has a register in both pipelines, a key that is too wide, and a counter that is too large.
fn build_three_obstacles() -> File {
    let mut file = File::new();
    file.json["counter_arrays"][0]["size"] = json!(200_000);
    file.add_keyed_table("t", &[key("ternary", "w.b641")], 8, &[count("c"), set("m.a")])["next_tables"]["act"] =
        json!("u");
    file.add_table("u", &[write("r", hex(0), field("m.a"))], None);
    file.pipeline = 1;
    file.add_keyed_table("v", &[key("exact", "m.a")], 8, &[read("m.b", "r", hex(0))]);
    file
}

#[test]
fn every_command_lists_every_obstacle() {
    let scratch = build_three_obstacles().save();
    scratch.write("empty.json", File::new().to_text()).line("solve p.json --without-obstacles -o s.csv").assert_exit(0);
    let commands = [
        ("solve p.json", 1),
        ("bound p.json", 1),
        ("verify p.json s.csv", 1),
        ("explain p.json", 1),
        ("what-if p.json", 1),
        ("capacity p.json", 1),
        ("export p.json -o m.lp", 1),
        ("report p.json -o r.html", 1),
        ("diff empty.json p.json", 1),
        ("graph p.json", 0),
        ("convert p.json -o out.json", 0),
        ("solve out.json --proof proof", 1),
    ];
    for (command, code) in commands {
        let found = scratch.line(&format!("{command} --json")).assert_exit(code).parse_json();
        let obstacles = found["obstacles"].as_array().unwrap();
        let kinds: Value = obstacles.iter().map(|obstacle| obstacle["kind"].clone()).collect();
        assert_eq!(join_names(&kinds), "register_in_pipelines key_too_wide array_too_large", "{command}");
        assert_eq!(found["stages_without_obstacles"], 2, "{command}");
        let text =
            scratch.line(command).assert_exit(code).assert_prints("set aside (--without-obstacles): stages: 2").stdout;
        assert!(obstacles.iter().all(|obstacle| text.contains(obstacle["message"].as_str().unwrap())), "{text}");
    }
    assert!(
        ["r.html", "proof/argument.txt"].iter().all(|file| scratch.read(file).contains("has 641 bits, and 640 fit"))
    );
    assert_eq!(scratch.json(&["what-if", "p.json"], 1)["saves_nothing"], json!([]));
}

#[test]
fn an_obstacle_goes_with_its_cause_even_in_a_converted_file() {
    let scratch = build_three_obstacles().save();
    convert_to_json(&scratch, &["p.json"]);
    for program in ["p.json", "out.json"] {
        let larger = "--limit SRAM=200 --limit TCAM=17 --limit TERNARY_UNITS=9";
        scratch.line(&format!("solve {program} --pipeline ingress {larger}")).assert_exit(0);
        scratch
            .line(&format!("solve {program} --limit SRAM=100"))
            .assert_exit(1)
            .assert_prints("has 200000 cells, and 102400 fit");
    }
    let counter = crate::support::get_project_path("tests/cases/p4/counter-in-dependent-tables.json");
    scratch.run(&["solve", &counter, "--ignore-dependency", "who,where"]).assert_exit(0);
}

#[test]
fn a_demand_above_the_capacity_of_a_stage_is_an_obstacle() {
    let mut file = File::new();
    let id = file.add_action("wide", &[1000, 281], &[]);
    file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[])["action_ids"] = json!([id]);
    assert_eq!(file.list_obstacles(), "action_too_wide");
    file.save().run(&["solve", "p.json"]).assert_prints("has parameters of 1281 bits, and 1280 fit");

    let mut crowded = File::new();
    (0..9)
        .for_each(|index| _ = crowded.add_keyed_table(&format!("t{index}"), &[key("exact", "m.a")], 8, &[count("c")]));
    assert_eq!(crowded.list_obstacles(), "users_too_large");
    crowded.save().run(&["solve", "p.json"]).assert_prints("need 9 EXACT_UNITS, and 8 fit").assert_prints("stages: 2,");
}
