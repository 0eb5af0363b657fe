//! The steps of an action, and the temporaries that p4c leaves between tables.

use super::*;

#[track_caller]
fn solve_stages(primitives: &[Value]) -> u64 {
    let mut file = File::new();
    file.add_table("t", primitives, None);
    file.solve_stages()
}

fn low_bits(value: Value, mask: u32) -> Value {
    apply("&", value, hex(mask))
}

#[test]
fn each_value_computed_from_another_takes_a_step() {
    assert_eq!(solve_stages(&[add("m.a", "m.b"), add("m.c", "m.d")]), 1);
    assert_eq!(solve_stages(&[add("m.a", "m.b"), add("m.c", "m.a"), add("m.d", "m.c")]), 3);
    assert_eq!(solve_stages(&[add("m.a", "m.a"), add("m.a", "m.a")]), 2);
    assert_eq!(solve_stages(&[assign("m.a", low_bits(apply("<<", field("m.b"), hex(1)), 255)), add("m.c", "m.a")]), 2);
}

#[test]
fn copies_casts_and_slices_cost_nothing() {
    assert_eq!(solve_stages(&[copy("m.a", "m.b"), copy("m.c", "m.a"), add("m.d", "m.c")]), 1);
    assert_eq!(solve_stages(&[add("m.a", "m.b"), copy("m.c", "m.a")]), 1);
    assert_eq!(solve_stages(&[copy("m.c", "m.a"), add("m.a", "m.b"), add("m.b", "m.c")]), 1);
    let slice = low_bits(low_bits(apply(">>", field("w.b16"), hex(4)), 0xffff), 0xff);
    assert_eq!(solve_stages(&[assign("m.a", slice), add("m.b", "m.a")]), 1);

    let sum = |of| low_bits(apply("+", of, hex(1)), 0xff);
    let low = apply("|", low_bits(field("w.b16"), 0xff00), sum(field("m.a")));
    let high = |of| assign("w.b16", apply("|", low_bits(field("w.b16"), 0xff), apply("<<", sum(of), hex(8))));
    assert_eq!(solve_stages(&[assign("w.b16", low.clone()), high(apply(">>", field("w.b16"), hex(8)))]), 1);
    assert_eq!(solve_stages(&[assign("w.b16", low), high(field("w.b16"))]), 2);
}

#[test]
fn a_statement_is_one_step_however_many_temporaries_it_has() {
    let through =
        |first: Value| solve_stages(&[first, add("scalars.tmp_0", "scalars.tmp"), add("m.b", "scalars.tmp_0")]);
    assert_eq!(through(add("scalars.tmp", "m.a")), 1);
    let mut own = with_line(1, add("scalars.tmp", "m.a"));
    own["source_info"]["source_fragment"] = json!("bit<8> tmp = a + 1");
    assert_eq!(through(own), 2);
}

#[test]
fn a_hash_feeds_an_index_and_a_register_a_field_in_one_step() {
    let hash =
        call("modify_field_with_hash_based_offset", &[field("m.a"), hex(0), operand("calculation", "hash"), hex(64)]);
    assert_eq!(solve_stages(&[hash.clone(), read("m.b", "r", field("m.a")), copy("m.c", "m.b")]), 1);
    assert_eq!(solve_stages(&[hash, add("m.b", "m.a")]), 2);
    assert_eq!(solve_stages(&[add("m.a", "m.a"), read("m.b", "r", field("m.a")), add("m.c", "m.b")]), 3);
}

#[test]
fn the_two_sides_of_an_if_do_not_wait_for_each_other() {
    let (test, sum) = (apply("==", field("m.b"), hex(0)), |by| apply("+", field("m.a"), hex(by)));
    let jumps = [jump_if_zero(test.clone(), 3), assign("m.a", sum(1)), jump(4), assign("m.a", sum(2))];
    let predicated = [(test.clone(), 1), (apply("not", Value::Null, test), 2)]
        .map(|(condition, by)| assign("m.a", choose(condition, sum(by), field("m.a"))));
    for both_sides in [&jumps[..], &predicated] {
        assert_eq!(solve_stages(both_sides), 1);
        assert_eq!(solve_stages(&[both_sides, &[add("m.c", "m.a")]].concat()), 2);
    }
}

#[test]
fn a_loop_with_a_constant_bound_unrolls() {
    let looping = |bound| {
        let test = jump_if_zero(apply("<", field("scalars.i_0"), bound), 5);
        [assign("scalars.i_0", hex(0)), test, add("m.a", "m.a"), add("scalars.i_0", "scalars.i_0"), jump(1)]
    };
    assert_eq!(solve_stages(&looping(hex(5))), 5);
    let mut file = File::new();
    file.add_table("t", &looping(field("w.b16")), None);
    assert_eq!(file.list_obstacles(), "loop");
}

#[test]
fn a_step_waits_for_its_table_but_leaves_the_branching_to_it() {
    let mut file = File::new();
    let table = file.add_keyed_table("t", &[key("exact", "m.d")], 8, &[add("m.a", "m.a"), add("m.a", "m.a")]);
    table["next_tables"] = json!({"__HIT__": "hit", "__MISS__": "miss"});
    file.add_table("hit", &[], None);
    file.add_table("miss", &[], None);
    assert_eq!(
        file.list_dependencies(),
        ["t hit control", "t miss control", "t t/2 control", "t t/2 read_write", "t t/2 write_read"]
    );
}

#[test]
fn an_exit_under_a_condition_controls_what_follows_its_step() {
    let mut file = File::new();
    file.add_table("t", &[add("m.a", "m.a"), jump_if_zero(field("m.a"), 3), call("exit", &[])], Some("u"));
    file.add_table("u", &[], None);
    assert_eq!(file.list_dependencies(), ["t t/2 write_read", "t/2 u control"]);
}

#[test]
fn a_direct_meters_colour_is_a_computed_value() {
    let metered = |primitive| {
        let mut file = File::new();
        file.add("meter_arrays", json!({"name": "dm", "is_direct": true, "binding": "t", "result_target": ["m", "c"]}));
        file.add_keyed_table("t", &[key("exact", "m.a")], 1, &[primitive]);
        file.solve_stages()
    };
    assert_eq!([metered(copy("m.b", "m.c")), metered(add("m.b", "m.c"))], [1, 2]);
}

#[test]
fn a_key_that_is_a_slice_costs_no_stage() {
    let keyed = |value| {
        let mut file = File::new();
        file.add_table("tbl_act", &[with_line(7, assign("scalars.key_0", value))], Some("t"));
        file.add_keyed_table("t", &[key("exact", "scalars.key_0")], 8, &[]);
        file
    };
    assert_eq!(keyed(low_bits(field("m.a"), 15)).solve_stages(), 1);
    let explained = keyed(apply("+", field("m.a"), hex(1))).save().run(&["explain", "p.json"]).assert_exit(0);
    explained
        .assert_prints("stages: 2")
        .assert_prints("scalars.key_0 is p4c's temporary for")
        .assert_prints("tbl_act is the statements of act at a.p4:7");
}

#[test]
fn a_conditional_expression_costs_what_an_if_does() {
    let mut file = File::new();
    file.add_conditional("if", field("m.a"), [Some("yes"), Some("no")]);
    file.add_table("yes", &[add("scalars.tmp", "m.b")], Some("join"));
    file.add_table("no", &[copy("scalars.tmp", "m.c")], Some("join"));
    file.add_table("join", &[copy("m.d", "scalars.tmp")], None);
    assert_eq!((file.solve_stages(), join_names(&file.get_block("no")["writes"])), (1, "m.d".into()));
}

#[test]
fn a_hit_that_is_tested_through_a_temporary_costs_no_stage() {
    let mut file = File::new();
    file.json["pipelines"][0]["init_table"] = json!("t");
    file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[])["next_tables"] =
        json!({"__HIT__": "hit", "__MISS__": "miss"});
    file.add_table("hit", &[set("scalars.tmp")], Some("if"));
    file.add_table("miss", &[assign("scalars.tmp", hex(0))], Some("if"));
    file.add_conditional("if", apply("not", Value::Null, field("scalars.tmp")), [Some("u"), None]);
    file.add_table("u", &[], None);
    assert_eq!((file.solve_stages(), join_names(&file.get_block("miss")["next"])), (1, "u".into()));
    assert_eq!(file.list_dependencies(), ["t hit control", "t miss control", "t u control"]);
}

#[test]
fn a_local_that_nothing_reads_again_is_not_written() {
    let mut file = File::new();
    file.add_table("t", &[add("scalars.i_0", "m.a"), copy("m.a", "scalars.i_0")], Some("u"));
    file.add_table("u", &[add("scalars.i_0", "m.b"), copy("m.b", "scalars.i_0")], None);
    assert_eq!(file.solve_stages(), 1);
    file.add("learn_lists", json!({"id": 1, "elements": [field("scalars.i_0")]}));
    assert_eq!(file.solve_stages(), 2);
}

#[test]
fn the_arrays_of_one_table_need_not_share_a_stage() {
    let mut file = File::new();
    file.json["counter_arrays"] = json!(["c", "d"].map(|name| json!({"name": name, "size": 65536})));
    file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[count("c"), count("d")]);
    assert_eq!(file.solve_stages(), 2);
}
