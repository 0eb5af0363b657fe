//! The model of a build's program, which holds for every compile.

use serde_json::{Value, json};

use super::{AFTER, BEFORE, Build, CONTEXT, GRAPHS, MANIFEST, PHV, RESOURCES, get_array_mut};
use crate::export::solve_with_cbc;
use crate::program_json::fits_schema;
use crate::support::{Scratch, get_project_path};

fn get_case_path(name: &str) -> String {
    get_project_path(&format!("tests/cases/tofino/{name}"))
}

fn find_block<'a>(program: &'a Value, name: &str) -> &'a Value {
    program["blocks"].as_array().unwrap().iter().find(|block| block["name"] == name).unwrap()
}

impl Build {
    #[track_caller]
    fn get_program_bound(&self) -> u64 {
        let found = self.line("bound b --json").assert_exit(0).parse_json();
        assert_eq!(json!([found["proven"], found["build"]["broken_rules"]]), json!([true, []]));
        found["lower_bound"].as_u64().unwrap()
    }

    #[track_caller]
    fn convert_program(&self) -> Value {
        self.line("convert b -o -").assert_exit(0).parse_json()
    }

    /// A Tofino 1 build with one table in each stage. A node is its name, or for a condition a name that begins with
    /// `cond`. Each edge is its ends and its kind: `flow`, `match`, or the outcome of a condition.
    pub(super) fn from_graph(nodes: &[&str], edges: &[(&str, &str, &str)]) -> Self {
        let make_node = |(stage, name): (usize, &&str)| {
            let table =
                json!({"name": name, "table_type": if name.starts_with("cond") { "condition" } else { "match" }});
            json!({"id": name, "metadata": {"tables": [table], "placement": {"stage_number": stage}}})
        };
        let make_edge = |&(source, target, kind): &(&str, &str, &str)| {
            let metadata = match kind {
                "flow" => json!({"type": "control", "tags": ["flow"]}),
                "match" => json!({"type": "match", "tags": ["dependency"]}),
                _ => json!({"type": "control", "condition_value": kind == "true", "tags": ["dependency"]}),
            };
            json!({"source": source, "target": target, "metadata": metadata})
        };
        let (stored_nodes, edges): (Vec<_>, Vec<_>) =
            (nodes.iter().enumerate().map(make_node).collect(), edges.iter().map(make_edge).collect());
        let graphs = [false, true].map(|is_placed| {
            json!({"metadata": {"gress": "ingress", "placement_complete": is_placed}, "nodes": stored_nodes, "edges": edges})
        });
        let stages = nodes.iter().enumerate().map(|(stage, name)| {
            json!({"stage_number": stage, "logical_tables": {"ids": [{"table_name": name}]}, "gateways": {}, "rams": {},
                "tcams": {}, "map_rams": {}, "meter_alus": {}, "statistic_alus": {}})
        });
        let resources = json!({"resources": {"mau": {"mau_stages": stages.collect::<Vec<_>>()}}});
        Self(
            [(MANIFEST, json!({"target": "tofino"})), (GRAPHS, json!({"graphs": graphs})), (RESOURCES, resources)]
                .into(),
        )
    }

    /// Tables that one packet runs in this order, with no dependency.
    fn from_sequence(tables: &[&str]) -> Self {
        Self::from_graph(tables, &tables.array_windows().map(|&[a, b]| (a, b, "flow")).collect::<Vec<_>>())
    }

    fn set_tcams(&mut self, stage: usize, table: &str, count: usize) {
        self.stage(stage)["tcams"] = json!({"tcams": vec![json!({"usages": [{"used_by": table}]}); count]});
    }
}

#[test]
fn bound_gives_both_models_and_the_choices_between_them() {
    let output = Scratch::new().line("bound @edge.tofino").assert_exit(0);
    let output = output
        .assert_prints("the compiler used 7 stages, and the program needs at least 5")
        .assert_prints("as built, its tables need 6: fields that share a container cost 1 stage")
        .assert_prints("gap: 2; no compile saves more than that");
    assert_eq!(output.stderr, "");
    for command in ["bound", "solve"] {
        let found = Scratch::new().line(&format!("{command} @edge.tofino --json")).assert_exit(0).parse_json();
        let as_built = &found["as_built"];
        assert_eq!(json!([found["lower_bound"], found["compiler_stages"]]), json!([5, 7]));
        assert_eq!(
            json!([as_built["stages"], as_built["lower_bound"], as_built["choices"]]),
            json!([6, 6, [{"choice": "containers", "stages": 1}]])
        );
    }
}

#[test]
fn no_placement_is_shorter_only_once_the_compiler_has_reached_the_bound() {
    let (scratch, claim) = (Scratch::new(), "no placement is shorter");
    scratch.run(&["bound", &get_case_path("ghost-register")]).assert_exit(0).assert_prints(claim);
    scratch.line("solve @edge.tofino -o best.csv").assert_exit(0);
    let as_built = scratch.run(&["bound", &get_case_path("copied-counter"), "--as-built"]);
    for output in [scratch.line("bound @edge.tofino best.csv"), as_built] {
        assert!(!output.assert_exit(0).assert_prints("gap: 0").stdout.contains(claim));
    }
}

#[test]
fn split_tables_are_divided_anew_and_sized_in_entries() {
    let (scratch, build) = (Scratch::new(), get_case_path("split.tofino"));
    let found = scratch.json(&["bound", &build, "--proof", "proof", "--time-limit", "600"], 1);
    assert_eq!(
        json!([
            found["lower_bound"],
            found["compiler_stages"],
            found["as_built"]["lower_bound"],
            found["as_built"]["choices"]
        ]),
        json!([12, 16, 16, [{"choice": "splits_and_layouts", "stages": 4}]])
    );
    assert_eq!(json!([found["violations"][0]["rule"], found["violations"][1]]), json!(["chip_stages", null]));
    scratch.run(&["check", &build, "proof"]).assert_exit(0).assert_prints("12 stages is optimal");

    // Each stage has 20 TCAMs beside its table of the chain, so a large table has 40 in its two stages.
    let capacity = &scratch.json(&["capacity", &build, "Ingress.large0", "--max-stages", "12"], 0)["tables"][0];
    assert_eq!(json!([capacity["current_entries"], capacity["proven"]]), json!([18_000, true]));
    let entries = capacity["entries"].as_u64().unwrap();
    assert!((20_480..=30_720).contains(&entries), "{entries}");
    for (size, code) in [(entries, 0), (entries + 1, 1)] {
        scratch
            .run(&["solve", &build, "--size", &format!("Ingress.large0={size}"), "--max-stages", "12"])
            .assert_exit(code);
    }

    let program = scratch.run(&["convert", &build, "-o", "-"]).assert_exit(0).parse_json();
    assert!(fits_schema(&program) && !program.to_string().contains('#'));
    let table = find_block(&program, "Ingress.large0");
    let memory =
        json!([{"resource": "TCAM", "amount": 1, "entries": 512}, {"resource": "SRAM", "amount": 1, "entries": 8192}]);
    assert_eq!(
        json!([table["entries"], table["memory"], table["reads"], table["writes"]]),
        json!([18_000, memory, ["hdr.labels.flow"], ["hdr.labels.label0"]])
    );
}

#[test]
fn two_branches_of_one_path_do_not_overlap_on_tofino_1() {
    let edges = [
        [("cond-1", "I.a", "true"), ("cond-1", "I.b", "true"), ("I.a", "I.b", "match")].as_slice(),
        &[("cond-2", "I.c", "true"), ("cond-2", "I.d", "true"), ("I.c", "I.d", "match")],
        &[("cond-1", "I.a", "flow"), ("I.a", "I.b", "flow"), ("I.b", "cond-2", "flow"), ("cond-1", "cond-2", "flow")],
        &[("cond-2", "I.c", "flow"), ("I.c", "I.d", "flow")],
    ];
    let build = Build::from_graph(&["cond-1", "I.a", "I.b", "cond-2", "I.c", "I.d"], &edges.concat());
    assert_eq!((build.get_program_bound(), build.clone().for_target("tofino2").get_program_bound()), (3, 2));
    build.line("explain b").assert_exit(0).assert_prints("nesting: cond-1 occupies the stages up to its I.b");

    let scratch = Scratch::new();
    build.write(&scratch, "b");
    scratch.line("export b -o model.lp --plain --stages 5").assert_exit(0);
    assert_eq!(solve_with_cbc(&scratch, "model.lp"), Some(3));
    scratch.write("overlap.csv", "0,cond-1,I.a,cond-2,I.c\n1,I.b,I.d\n").line("verify b overlap.csv").assert_exit(1).assert_prints(
        "cond-1, with its block I.b, occupies stages 0 to 1, so cond-2 (stages 0 to 1) must end by stage 0 or begin at stage 1",
    );
}

#[test]
fn no_table_of_the_same_path_lies_in_the_middle_stages_of_a_divided_table() {
    let edges = [
        ("I.large", "I.a", "flow"),
        ("I.a", "I.b", "flow"),
        ("I.b", "I.c", "flow"),
        ("I.a", "I.b", "match"),
        ("I.b", "I.c", "match"),
    ];
    let build =
        Build::from_graph(&["I.large", "I.a", "I.b", "I.c"], &edges).with(|build| build.set_tcams(0, "I.large", 24));
    let solve =
        |build: &Build| build.line("solve b --size I.large=36864 --json").assert_exit(0).parse_json()["stages"].clone();
    assert_eq!([solve(&build), solve(&build.clone().for_target("tofino2"))], [4, 3]);
}

#[test]
fn an_overlay_and_the_initialization_that_it_adds_bind_only_as_built() {
    let make_edge = |r#type: &str, sub_type: &str, anti_type: &str, field: &str| json!({"type": r#type, "sub_type": sub_type, "anti_type": anti_type, "dep_fields": [{"field_name": field}]});
    let mut build = Build::from_graph(&["I.a", "I.b", "I.host", "I.user"], &[("I.a", "I.b", "match")]);
    build.add_edge(BEFORE, ["I.host", "I.user"], make_edge("match", "ixbar_read", "", "meta.new"));
    build.add_edge(BEFORE, ["I.a", "I.host"], make_edge("match", "ixbar_read", "", "meta.key"));
    assert_eq!(build.get_program_bound(), 3);
    build.add_edge(BEFORE, ["I.b", "I.host"], make_edge("control", "anti", "table_metadata", "meta.old"));
    assert_eq!((build.get_program_bound(), build.optimum()), (2, 3));

    // The write is the program's own once the PHV log shows that the field overlays no other.
    for (container, expected) in [(64, 2), (65, 3)] {
        *build.file(PHV) = json!({"fields": [make_field("meta.old", 64), make_field("meta.new", container)]});
        assert_eq!(build.get_program_bound(), expected);
    }

    // It is also the program's own if another action of the table leaves the field alone.
    *build.file(PHV) = json!({"fields": [make_field("meta.old", 64), make_field("meta.new", 64)]});
    let clear = |field| vec![make_assignment(field, 255, 0)];
    for (other_action, expected) in [(clear("meta.new"), 2), (clear("meta.old"), 2), (vec![], 3)] {
        *build.file(CONTEXT) = json!({"tables": [make_context_table("I.host", [clear("meta.new"), other_action])]});
        assert_eq!(build.get_program_bound(), expected);
    }
}

/// A field of 8 bits in `container`, as the PHV log has it.
fn make_field(name: &str, container: u32) -> Value {
    let bits = json!({"lsb": 0, "msb": 7});
    let slice = json!({"phv_number": container, "slice_info": bits, "field_slice": {"slice_info": bits}});
    json!({"field_info": {"field_name": name, "gress": "ingress"}, "phv_slices": [slice]})
}

fn make_assignment(field: &str, mask: u32, value: u32) -> Value {
    let make_constant = |value: u32| json!({"type": "immediate", "name": value.to_string()});
    let (destination, mask, value) = (json!({"type": "phv", "name": field}), make_constant(mask), make_constant(value));
    json!({"operation": "set", "dst": destination, "dst_mask": mask, "src1": value})
}

/// Each action is the list of its primitives.
fn make_context_table(name: &str, actions: impl IntoIterator<Item = Vec<Value>>) -> Value {
    let actions: Vec<Value> = actions.into_iter().map(|primitives| json!({"primitives": primitives})).collect();
    json!({"name": name, "direction": "ingress", "table_type": "match", "actions": actions})
}

#[test]
fn at_most_32_actions_of_a_stage_write_one_field() {
    // Two writes of a part of the field can be to different containers.
    for (action_count, mask, expected) in [(31, 255, 1), (32, 255, 2), (32, 15, 1)] {
        let mut build = Build::from_sequence(&["I.many", "I.one"]);
        let make_action = |value| vec![make_assignment("meta.size", mask, value)];
        let many = make_context_table("I.many", (1..=action_count).map(make_action));
        *build.file(CONTEXT) = json!({"tables": [many, make_context_table("I.one", [make_action(1)])]});
        *build.file(PHV) = json!({"fields": [make_field("meta.size", 64)]});
        assert_eq!(build.get_program_bound(), expected, "{action_count} actions, mask {mask}");
    }
}

#[test]
fn entries_are_called_lines_only_if_the_build_states_no_sizes() {
    for command in ["what-if", "plan --max-stages 12", "capacity"] {
        Build::example().line(&format!("{command} b")).assert_prints("entries below are TCAM lines");
    }
    assert!(!Scratch::new().line("plan @split.tofino").assert_exit(0).stdout.contains("TCAM lines"));
}

#[test]
fn a_hash_of_over_16_bits_takes_two_units() {
    let get_demand = |slice: &str, built_count: usize| {
        let hash = json!({"name": "SetFieldToHashIndexPrimitive", "dst": {"type": "phv", "name": "meta.sum"},
            "idx": {"type": "hash", "name": format!("hash_meta.sum{slice}")}, "hash_inputs": ["meta.key"]});
        let build = Build::from_graph(&["I.a"], &[]).with(|build| {
            *build.file(CONTEXT) = json!({"tables": [make_context_table("I.a", [vec![hash]])]});
            *build.file(PHV) = json!({"fields": [make_field("meta.sum", 0)]});
            build.field("meta.sum")["phv_slices"][0]["field_slice"]["slice_info"]["msb"] = 31.into();
            let unit = json!({"usages": [{"used_by": "I.a"}]});
            build.stage(0)["hash_distribution_units"] = json!({"units": vec![unit; built_count]});
        });
        find_block(&build.convert_program(), "I.a")["demand"]["HASH_DIST"].clone()
    };
    // The whole field, [31:0], [31:16], and either [21:0] or [2:10], which is no slice.
    assert_eq!(["", "$310", "$3116", "$210"].map(|slice| get_demand(slice, 2)), [2, 2, 1, 2]);
    assert_eq!(get_demand("", 1), 1);
}

#[test]
fn an_edge_that_an_earlier_round_lacks_does_not_bind() {
    let mut build = Build::from_graph(&["I.a", "I.b"], &[("I.a", "I.b", "match")]);
    let mut earlier = build.file(GRAPHS)["graphs"][BEFORE].clone();
    earlier["edges"] = json!([]);
    get_array_mut(&mut build.file(GRAPHS)["graphs"]).insert(0, earlier);
    assert_eq!((build.get_program_bound(), build.optimum()), (1, 2));
}

/// Three ternary tables on one path, each with a key of 200 bits.
fn make_wide_keys(fields: [&str; 3], field_class: &str) -> Build {
    let tables = ["I.a", "I.b", "I.c"];
    let mut build = Build::from_sequence(&tables);
    for (stage, (table, field)) in tables.into_iter().zip(fields).enumerate() {
        let bytes = (0..25).map(|byte| {
            let slices = json!([{"field_name": format!("ingress::{field}"), "lsb": 8 * byte, "msb": 8 * byte + 7}]);
            json!({"byte_number": 128 + byte, "usages": [{"used_by": table, "used_for": "ternary_match", "slices": slices}]})
        });
        build.stage(stage)["xbar_bytes"] = json!({"bytes": bytes.collect::<Vec<_>>()});
        build.set_tcams(stage, table, 5);
    }
    let fields =
        fields.map(|name| json!({"field_info": {"field_name": name, "gress": "ingress", "field_class": field_class}}));
    build.with(|build| *build.file(PHV) = json!({"fields": fields}))
}

#[test]
fn the_ternary_crossbar_counts_the_bits_that_no_compile_can_share() {
    assert_eq!(make_wide_keys(["x", "y", "z"], "meta").get_program_bound(), 2);
    assert_eq!(make_wide_keys(["x", "y", "x"], "meta").get_program_bound(), 1);
    // Fields of headers that exclude each other can lie in the same containers.
    assert_eq!(make_wide_keys(["x", "y", "z"], "pkt").get_program_bound(), 1);
}

#[test]
fn a_stage_holds_63_actions_of_ingress_besides_the_empty_one() {
    for (action_counts, expected) in [([33, 32], 1), ([33, 33], 2)] {
        let (scratch, names) = (Scratch::new(), ["I.a", "I.b"]);
        let make_table = |stage: usize| {
            json!({"name": names[stage], "direction": "ingress", "table_type": "match",
                "actions": vec![json!({}); action_counts[stage]],
                "match_attributes": {"stage_tables": [{"stage_number": stage, "stage_table_type": "match_with_no_key"}]}})
        };
        Build::from_sequence(&names).write(&scratch, "b");
        scratch.write("b/pipe/context.json", json!({"tables": [make_table(0), make_table(1)]}).to_string());
        assert_eq!(scratch.line("bound b --json").assert_exit(0).parse_json()["lower_bound"], expected);
    }
}

#[test]
fn a_counter_can_be_copied_and_a_register_cannot() {
    let scratch = Scratch::new();
    let copied = scratch.json(&["bound", &get_case_path("copied-counter")], 0);
    assert_eq!(
        json!([copied["lower_bound"], copied["as_built"]["choices"]]),
        json!([3, [{"choice": "shared_copies", "stages": 2}]])
    );
    for flags in [&[][..], &["--as-built"]] {
        let found = scratch.json(&[&["solve", &get_case_path("ghost-register")], flags].concat(), 0);
        assert_eq!(json!([found["stages"], found["placement"]["G.write"]]), json!([4, found["placement"]["I.read"]]));
    }
}

#[test]
fn a_register_can_follow_its_users_on_tofino_2() {
    let edges = [("I.p", "I.late", "match"), ("I.early", "I.x", "match")];
    let mut build = Build::from_graph(&["I.p", "I.late", "I.early", "I.x"], &edges);
    build.move_table("I.early", 1);
    for (graph, table) in [BEFORE, AFTER].into_iter().flat_map(|graph| [(graph, "I.late"), (graph, "I.early")]) {
        get_array_mut(&mut build.node(graph, table)["tables"])
            .push(json!({"name": "I.seen", "table_type": "stateful"}));
    }
    build.stage(1)["meter_alus"] = json!({"meters": [{"usages": [{"used_by": "I.seen"}]}]});
    assert_eq!((build.get_program_bound(), build.for_target("tofino2").get_program_bound()), (3, 2));
}

#[test]
fn a_users_own_stage_hint_is_named() {
    let scratch = Scratch::new();
    let output = scratch.run(&["bound", &get_case_path("pinned.tofino")]).assert_exit(0);
    output.assert_prints("the likely cause is your own @stage on Ingress.by_source");

    Build::from_sequence(&["I.a", "I.b", "I.c"]).write(&scratch, "b");
    scratch.write("b/pipe/context.json", json!({"program_name": "main.p4", "tables": []}).to_string());
    assert!(!scratch.line("bound b").assert_exit(0).stdout.contains("@stage"));
    scratch.write(
        "b/main.p4pp",
        "control I() { /* @stage(5) */ table a {} // @stage(6)\n@pragma stage 0\ntable b {} @ways(2) @stage(2, 512) table c {} }",
    );
    let found = scratch.line("bound b --json").assert_exit(0).parse_json();
    assert_eq!(found["stage_hints"], json!({"tables": ["I.c"], "lower_bound": 3, "inferred": false}));
}

#[test]
fn a_build_that_failed_in_placement_is_explained() {
    let (scratch, build) = (Scratch::new(), get_case_path("crossed.tofino"));
    let output = scratch.run(&["bound", &build]).assert_exit(1).assert_prints("are used in opposite orders");
    output
        .assert_prints("Use them in the same order on every path")
        .assert_prints("no compile of the program can succeed");
    let found = scratch.json(&["solve", &build], 1);
    let mut lines: Vec<_> =
        found["obstacles"][0]["sources"].as_array().unwrap().iter().map(|it| it["line"].as_u64()).collect();
    lines.sort_unstable();
    assert_eq!(json!([found["status"], lines]), json!(["infeasible", [40, 41, 43, 44]]));
    scratch.run(&["bound", &build, "--as-built"]).assert_refused(&["failed in table placement"]);

    let unplaced = Build::example().with(|build| get_array_mut(&mut build.file(GRAPHS)["graphs"]).truncate(1));
    unplaced
        .line("bound b")
        .assert_exit(1)
        .assert_prints("lower bound: 5")
        .assert_prints("the compiler failed in table placement, though");
    scratch.run(&["bound", &get_case_path("front-end-error.tofino")]).assert_refused(&["the compile failed", "errors"]);
}

#[test]
fn a_block_that_a_user_adds_is_bound_by_the_reads_and_writes_of_the_tables() {
    let (scratch, mut program) = (Scratch::new(), Build::example().convert_program());
    let last = get_array_mut(&mut program["blocks"]).iter_mut().find(|block| block["name"] == "tbl_edge109").unwrap();
    assert_eq!(last["reads"], json!(["meta.denied", "meta.mirrored", "meta.red"]));
    last["next"] = json!(["added"]);
    get_array_mut(&mut program["blocks"])
        .push(json!({"name": "added", "pipeline": "ingress", "reads": ["ig_dprsr_md.drop_ctl"]}));
    assert_eq!(
        scratch.write("p.json", program.to_string()).line("solve p.json --json").assert_exit(0).parse_json()["stages"],
        6
    );
    scratch.line("solve p.json --as-built").assert_refused(&["name the build's directory"]);
    scratch.line("solve @pinned.json --as-built").assert_refused(&["is not a Tofino build"]);
}

#[test]
fn the_chip_keeps_its_stages_under_an_override() {
    let overridden = Build::example().with(|build| build.file(RESOURCES)["resources"]["mau"]["nStages"] = 7.into());
    assert_eq!(overridden.convert_program()["chip"]["stages"], 12);
}

#[test]
fn a_pipe_that_the_manifest_lists_must_exist() {
    let pipes = json!([{"pipes": [{"pipe_name": "pipe"}, {"pipe_name": "second"}]}]);
    let output = Build::example().with(|build| build.file(MANIFEST)["programs"] = pipes).line("bound b").assert_exit(2);
    assert!(
        output.stderr.contains("b/second: is missing, though the build's manifest.json lists this pipe"),
        "{output:?}"
    );
}
