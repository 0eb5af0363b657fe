//! What each key of the files means for the rules of the tables as built.

use serde_json::{Value, json};

use super::{AFTER, BEFORE, Build, CONTEXT, PHV, RESOURCES, get_array_mut};

const MIRRORS: &str = "Ingress.mirrors";
const STORM: &str = "Ingress.storm_control";

/// Without the two writers of one container, and with an `acl` that cannot wait for the branch to end.
fn create_nested_build() -> Build {
    Build::example().without(PHV).with(|build| {
        let read = json!({"type": "match", "tags": ["dependency"]});
        build.add_edge(AFTER, ["Ingress.acl", MIRRORS], read);
    })
}

#[test]
fn only_tofino_1_nests() {
    assert_eq!(create_nested_build().optimum(), 6);
    create_nested_build()
        .line("explain b --as-built")
        .assert_prints("nesting: Ingress.routes occupies the stages up to its");
    assert_eq!(create_nested_build().for_target("tofino2").optimum(), 5);
    assert_eq!(create_nested_build().line("solve b --as-built --chip tofino2 --json").parse_json()["stages"], 5);
    for (target, stages) in [("tofino2", 20), ("tofino2m", 12), ("tofino2h", 6), ("tofino", 12)] {
        assert_eq!(Build::example().for_target(target).converted()["chip"]["stages"], stages);
    }
}

#[test]
fn exits_bind_though_they_have_no_tags_and_are_gone_after_placement() {
    let with_edge = |metadata: Value| {
        let build = Build::example().without(PHV);
        build.with(|build| build.add_edge(BEFORE, ["Ingress.acl", "cond-1"], metadata)).optimum()
    };
    assert_eq!(with_edge(json!({"type": "control", "sub_type": "exit", "action_name": "a"})), 6);
    assert_eq!(with_edge(json!({"type": "control", "sub_type": "default_next_table", "tags": ["flow"]})), 5);
    assert_eq!(with_edge(json!({"type": "reduction_or", "sub_type": "reduction_or_read", "tags": ["dependency"]})), 5);
}

#[test]
fn a_conflict_needs_two_fields_and_two_tables_that_one_packet_can_have() {
    let conflicts =
        |edit: fn(&mut Build)| Build::example().with(edit).converted()["apart"].as_array().map_or(0, Vec::len);
    assert_eq!(conflicts(|_| {}), 1);
    assert_eq!(
        conflicts(
            |it| it.field("meta.red")["phv_slices"][0]["mutually_exclusive_with"] = json!(["ingress::meta.mirrored"])
        ),
        0
    );
    let exits = |it: &mut Build| {
        it.add_edge(BEFORE, [MIRRORS, "SINK"], json!({"type": "control", "sub_type": "action", "tags": ["flow"]}));
    };
    assert_eq!(conflicts(exits), 0);
    let on_two_sides = |it: &mut Build| {
        for (table, value) in [(MIRRORS, true), (STORM, false)] {
            it.add_edge(
                BEFORE,
                ["cond-1", table],
                json!({"type": "control", "condition_value": value, "tags": ["dependency"]}),
            );
        }
    };
    assert_eq!(conflicts(on_two_sides), 0);
    let moves_to_another_container = |it: &mut Build| {
        let mut slice = it.field("meta.red")["phv_slices"][0].clone();
        slice["phv_number"] = 99.into();
        get_array_mut(&mut it.field("meta.red")["phv_slices"]).push(slice);
    };
    assert_eq!(conflicts(moves_to_another_container), 0);
    // With no dependency between them, a pragma must have freed the two.
    let both_write_one_field = |it: &mut Build| {
        get_array_mut(&mut it.field("meta.red")["phv_slices"][0]["writes"])
            .push(json!({"location": {"table": MIRRORS}}));
    };
    assert_eq!(conflicts(both_write_one_field), 0);
}

#[test]
fn nothing_runs_after_a_table_whose_actions_all_exit() {
    let conflicts = |actions: Value| {
        let mut build = Build::example();
        build.field("meta.vrf")["phv_slices"][0]["phv_number"] = 64.into();
        let exit = json!({"type": "control", "sub_type": "action", "action_name": "deny", "tags": ["flow"]});
        build.add_edge(BEFORE, ["Ingress.acl", "SINK"], exit);
        let usages = json!([{"used_by": "Ingress.acl", "action_names": actions}]);
        build.stage(1)["vliw"] = json!({"instructions": [{"color_usages": [{"usages": usages}]}]});
        build.converted()["apart"].as_array().unwrap().len()
    };
    assert_eq!((conflicts(json!(["deny"])), conflicts(json!(["deny", "nop"]))), (1, 3));
}

#[test]
fn fields_in_one_byte_of_a_header_are_not_to_be_unpacked() {
    let in_header = |it: &mut Build| {
        ["meta.red", "meta.mirrored"].map(|name| it.field(name)["field_info"]["field_class"] = "pkt".into())
    };
    let build = Build::example().with(|build| _ = in_header(build));
    build.line("explain b --as-built").assert_prints("in one header byte of container B0");
    assert!(!build.line("what-if b --as-built --all").assert_exit(0).stdout.contains("@pa_"));
}

fn make_units(user: &str, count: usize) -> Value {
    json!(vec![json!({"usages": [{"used_by": user}]}); count])
}

#[test]
fn a_register_is_charged_once_and_holds_its_users_together() {
    let mut build = Build::example();
    for table in [MIRRORS, "tbl_edge104"] {
        get_array_mut(&mut build.node(AFTER, table)["tables"]).push(json!({"name": "seen", "table_type": "stateful"}));
    }
    build.stage(4)["meter_alus"] = json!({"meters": make_units("seen", 1)});
    build.stage(4)["map_rams"] = json!({"maprams": make_units("seen", 3)});
    build.stage(4)["hash_distribution_units"] = json!({"units": make_units("mirrors_0", 2)});
    let program = build.converted();
    let group = json!({"name": "seen", "blocks": ["tbl_edge104", MIRRORS], "demand": {"MAP_RAM": 3, "METER_ALUS": 1}});
    assert_eq!(program["same_stage"], json!([group]));
    assert_eq!(get_demand(&program, MIRRORS), &json!({"HASH_DIST": 2, "SRAM": 2, "TABLES": 1}));
    assert_eq!(
        get_demand(&program, "Ingress.routes"),
        &json!({"GATEWAYS": 1, "SRAM": 2, "TABLES": 1, "TCAM": 20, "TERNARY_TABLES": 1})
    );
}

fn get_demand<'a>(program: &'a Value, block: &str) -> &'a Value {
    &program["blocks"].as_array().unwrap().iter().find(|it| it["name"] == block).unwrap()["demand"]
}

#[test]
fn the_resources_of_sde_9_1_read_alike() {
    let old = Build::example().with(|build| {
        for stage in get_array_mut(&mut build.file(RESOURCES)["resources"]["mau"]["mau_stages"]) {
            get_array_mut(&mut stage["logical_tables"]["ids"])
                .iter_mut()
                .for_each(|id| *id = json!({"usages": [{"used_by": id["table_name"]}]}));
        }
        build.file(RESOURCES)["resources"] = json!({"pipes": [build.file(RESOURCES)["resources"]]});
    });
    assert_eq!(old.converted(), Build::example().converted());
}

#[test]
fn the_context_stands_in_for_the_resources() {
    let memory = |kind: &str, units: Value, spare: Value| json!({"memory_type": kind, "memory_units_and_vpns": [{"memory_units": units}], "spare_bank_memory_unit": spare});
    let ways =
        [[1, 2], [2, 3]].map(|units| json!({"memory_resource_allocation": memory("sram", json!(units), json!([]))}));
    let table = |name: &str, stage: Value| json!({"name": name, "table_type": "match", "match_attributes": {"stage_tables": [stage]}});
    let tables = json!([
        table("Parser.$PORT_METADATA", json!({"stage_number": -1})),
        table("Ingress.ports", json!({"stage_number": 0, "memory_resource_allocation": null, "ways": ways})),
        table("Ingress.routes", json!({"stage_number": 2, "has_attached_gateway": true,
            "memory_resource_allocation": memory("tcam", json!([0, 1, 2]), 7.into()),
            "ternary_indirection_stage_table": {"memory_resource_allocation": memory("sram", json!([9]), json!([]))}})),
        table(MIRRORS, json!({"stage_number": 4, "memory_resource_allocation": [{"memory_units_and_vpns": [{"memory_units": [5, 6]}]}]})),
        {"name": "hits", "table_type": "statistics",
            "stage_tables": [{"stage_number": 0, "memory_resource_allocation": memory("sram", json!([30]), 31.into())}]},
    ]);
    let mut build = Build::example().without(RESOURCES);
    *build.file(CONTEXT) = json!({"target": "tofino", "tables": tables});
    get_array_mut(&mut build.node(AFTER, "Ingress.ports")["tables"])
        .push(json!({"name": "hits", "table_type": "statistics"}));
    let program = build.converted();
    assert_eq!(get_demand(&program, "Ingress.ports"), &json!({"MAP_RAM": 2, "SRAM": 5, "STATS_ALUS": 1, "TABLES": 1}));
    assert_eq!(
        get_demand(&program, "Ingress.routes"),
        &json!({"GATEWAYS": 1, "SRAM": 1, "TABLES": 1, "TCAM": 3, "TERNARY_TABLES": 1})
    );
    assert_eq!(get_demand(&program, MIRRORS), &json!({"SRAM": 2, "TABLES": 1}));
    assert!(
        build
            .line("bound b --as-built")
            .stderr
            .contains("no logs/resources.json, so hash distribution units are left out")
    );
}

#[test]
fn the_parts_of_a_split_table_each_have_its_dependencies_and_conflicts() {
    let mut build = Build::example();
    build.move_table(STORM, 3);
    build.graph(BEFORE, "edges").retain(|edge| edge["target"] != STORM || edge["metadata"]["type"] != "match");
    build.graph(AFTER, "edges").retain(|edge| edge["target"] != STORM);
    let second = json!({"id": "2nd", "metadata": {"tables": [{"name": STORM}], "placement": {"stage_number": 5}}});
    build.graph(AFTER, "nodes").push(second);
    let program = build.for_target("tofino2").converted();
    let of_second = |lag: &&Value| [&lag["from"], &lag["to"]].contains(&&json!("Ingress.storm_control#2"));
    let lags = program["dependencies"].as_array().unwrap().iter().filter(of_second);
    let lags: Vec<_> = lags.map(|lag| json!([lag["kind"], lag["lag"]])).collect();
    assert_eq!(json!(lags), json!([["write_read", 1], ["part", 0]]));
    assert_eq!(program["apart"].as_array().unwrap().len(), 2);
    assert_eq!(program["meanings"]["Ingress.storm_control#2"], "part 2 of 2");
}

#[test]
fn without_a_source_map_the_line_comes_from_the_name() {
    let mut build = Build::example().without("source.json");
    *build.file(CONTEXT) = json!({"program_name": "edge", "tables": []});
    assert_eq!(build.converted()["meanings"]["tbl_edge104"], "the code at edge.p4:104");
    build.file(CONTEXT)["program_name"] = "other".into();
    assert_eq!(build.converted()["meanings"]["tbl_edge104"], "code outside any table");
}

#[test]
fn a_rule_that_the_compiler_breaks_is_named_and_carries_no_bound() {
    type Damage = fn(&mut Build);
    let cases: [(Build, Damage, &str, u64); 4] = [
        (Build::example(), |it| it.move_table(STORM, 4), "So no bound here rests on container conflicts", 5),
        (create_nested_build(), |it| it.move_table("Ingress.acl", 3), "So no bound here rests on nesting", 5),
        (
            Build::example(),
            |it| it.move_table("tbl_edge109", 5),
            "tbl_edge109 (stage 5) depends on Ingress.storm_control (stage 5)",
            5,
        ),
        (
            create_nested_build(),
            |it| it.stage(1)["tcams"]["tcams"] = make_units("Ingress.acl", 25),
            "stage 1 has 25 TCAM",
            5,
        ),
    ];
    for (build, edit, words, bound) in cases {
        let run = build.with(edit).line("bound b --as-built --json").assert_exit(0);
        assert!(run.stderr.contains(words), "{run:?}");
        let found = run.parse_json();
        assert_eq!(
            json!([found["valid"], found["lower_bound"], found["build"]["broken_rules"].as_array().unwrap().len()]),
            json!([true, bound, 1]),
            "{words}"
        );
    }
}
