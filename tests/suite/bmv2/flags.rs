//! No obstacle rests on a path that flags and constants rule out. Each test has a variant in which packets take that path.

use super::*;

fn equals(name: &str, value: u32) -> Value {
    apply("==", field(name), hex(value))
}

/// The action that reads the register sets the flag that guards a lookup of its value, after which it is written.
fn build_guarded_lookup(flag: u32) -> File {
    let mut file = File::new();
    file.add_conditional("first", equals("p.x", 0), [Some("fetch"), Some("guard")]);
    file.add_table("fetch", &[read("m.a", "r", hex(0)), assign("m.d", hex(flag))], Some("guard"));
    file.add_conditional("guard", equals("m.d", 1), [Some("lookup"), None]);
    file.add_keyed_table("lookup", &[key("exact", "m.a")], 8, &[set("m.b")])["next_tables"]["act"] = json!("store");
    file.add_table("store", &[write("r", hex(0), field("m.b"))], None);
    file
}

#[test]
fn a_register_is_not_around_a_table_that_its_own_action_disables() {
    assert_eq!(build_guarded_lookup(1).list_obstacles(), "register_around_table");
    let file = build_guarded_lookup(0);
    let scratch = file.save();
    assert_eq!(assert_convert_round_trips(scratch.path("p.json").to_str().unwrap())["stages"], 3);
}

#[test]
fn a_register_is_not_around_a_meter_that_no_packet_of_its_first_use_reaches() {
    let get_obstacles = |guard_value| {
        let mut file = File::new();
        file.add_conditional("first", equals("p.x", 0), [Some("fetch"), Some("guard")]);
        file.add_table("fetch", &[read("m.a", "r", hex(0))], Some("guard"));
        file.add_conditional("guard", equals("p.x", guard_value), [Some("meter"), None]);
        let meter = call("execute_meter", &[operand("meter_array", "mt"), field("m.a"), field("m.b")]);
        file.add_table("meter", &[meter, write("r", hex(0), field("m.b"))], None);
        file.list_obstacles()
    };
    assert_eq!([0, 1].map(get_obstacles), ["register_around_array", ""]);
}

#[test]
fn the_users_of_a_counter_are_not_apart_if_no_packet_runs_both() {
    let get_obstacles = |guard_value| {
        let mut file = File::new();
        file.add_conditional("first", equals("p.x", 0), [Some("t"), Some("guard")]);
        file.add_keyed_table("t", &[key("exact", "m.a")], 8, &[count("c"), set("m.b")])["next_tables"]["act"] =
            json!("guard");
        file.add_conditional("guard", equals("p.x", guard_value), [Some("u"), None]);
        file.add_keyed_table("u", &[key("exact", "m.b")], 8, &[count("c")]);
        file.list_obstacles()
    };
    assert_eq!([0, 1].map(get_obstacles), ["users_apart", ""]);
}

#[test]
fn a_use_that_no_packet_reaches_is_no_use() {
    let build_dead_branch = |flag| {
        let mut file = File::new();
        file.add_table("init", &[write("r", hex(0), hex(1))], None);
        file.pipeline = 1;
        file.add_table("flag", &[assign("m.d", hex(flag))], Some("guard"));
        file.add_conditional("guard", equals("m.d", 1), [Some("t0"), None]);
        file
    };
    let get_register_obstacles = |flag| {
        let mut file = build_dead_branch(flag);
        file.add_table("t0", &[read("m.a", "r", hex(0))], None);
        file.list_obstacles()
    };
    assert_eq!([1, 0].map(get_register_obstacles), ["register_in_pipelines", ""]);
    let get_counter_obstacles = |flag| {
        let mut file = build_dead_branch(flag);
        for index in 0..9 {
            let next = (index < 8).then(|| format!("t{}", index + 1));
            file.add_keyed_table(&format!("t{index}"), &[key("exact", "m.a")], 8, &[count("c")])["next_tables"]["act"] =
                json!(next);
        }
        file.list_obstacles()
    };
    assert_eq!([1, 0].map(get_counter_obstacles), ["users_too_large", ""]);
}

#[test]
fn a_loop_ends_if_an_earlier_table_sets_its_bound_to_a_constant() {
    let get_obstacles = |bound| {
        let mut file = File::new();
        file.add_table("bound", &[assign("w.b32", bound)], Some("loop"));
        let is_running = apply("<", field("w.b16"), field("w.b32"));
        file.add_table(
            "loop",
            &[assign("w.b16", hex(0)), jump_if_zero(is_running, 4), add("w.b16", "w.b16"), jump(1)],
            None,
        );
        file.list_obstacles()
    };
    assert_eq!([field("w.b40"), hex(3)].map(get_obstacles), ["loop", ""]);
}
