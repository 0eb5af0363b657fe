//! From "does not fit" to fitting: `plan`, and `--max-stages` in `explain` and `report`.

use serde_json::{Value, json};

use crate::support::{Scratch, get_shared_path};

fn list_kinds(plan: &Value) -> Vec<&str> {
    plan["edits"].as_array().unwrap().iter().map(|edit| edit["kind"].as_str().unwrap()).collect()
}

pub fn write_program(members: Value) -> Scratch {
    let mut program =
        json!({"format": "stagefit-program", "version": 2, "chip": {"resources": {"A": {"per_stage": 10}}}});
    program.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    let scratch = Scratch::new();
    scratch.write("p.json", program.to_string());
    scratch
}

/// Four tables that each add to two lengths. Neither variable alone saves a stage.
fn write_two_counters() -> Scratch {
    let block = |at: u32| {
        let next = Vec::from_iter((at < 3).then(|| format!("t{}", at + 1)));
        json!({"name": format!("t{at}"), "writes": ["udp", "ip"], "next": next, "source": {"file": "p.p4", "line": 10 + at}})
    };
    write_program(json!({"blocks": (0..4).map(block).collect::<Vec<_>>()}))
}

#[test]
fn edits_that_save_nothing_alone_make_a_plan_together() {
    let scratch = write_two_counters();
    scratch
        .line("solve p.json --max-stages 1")
        .assert_exit(1)
        .assert_prints("`stagefit explain --max-stages 1` says why, and `stagefit plan");
    let found = scratch.line("plan p.json --max-stages 1 -o edited.json --json").assert_exit(0).parse_json();
    assert_eq!(
        [&found["status"], &found["stages"], &found["fewest_possible"]],
        [&json!("optimal"), &json!(1), &json!(2)]
    );
    assert_eq!(list_kinds(&found), ["ignore_variable"; 2]);
    let edit = &found["edits"][0];
    assert_eq!(edit["variables"], json!([edit["variable"]]));
    assert_eq!(edit["tables"][3], json!({"name": "t3", "source": {"file": "p.p4", "line": 13}}));
    scratch
        .write("plan.json", found.to_string())
        .line("verify edited.json plan.json")
        .assert_exit(0)
        .assert_prints("stages: 1");
    let flags = [0, 1].map(|at| found["edits"][at]["flag"].as_str().unwrap()).join(" ");
    scratch.line(&format!("solve p.json --max-stages 1 {flags}")).assert_exit(0);
}

#[test]
fn one_dependency_is_preferred_to_a_variable_and_is_reported_with_its_fields_and_lines() {
    write_two_counters()
        .line("plan p.json --max-stages 3")
        .assert_exit(0)
        .assert_prints("1 edit makes it fit in 3 stages:\n  1. break the dependency between t")
        .assert_prints(" [behavior]\n       write-write dependency on ip, udp: written at p.p4:1");
    let blocks = json!([{"name": "a", "writes": ["x"], "next": ["b"]}, {"name": "b", "reads": ["x"]}]);
    let found =
        write_program(json!({"blocks": blocks})).line("plan p.json --max-stages 1 --json").assert_exit(0).parse_json();
    assert_eq!(found["edits"][0]["between"], json!(["a", "b"]));
}

#[test]
fn an_edit_or_a_kind_can_be_forbidden() {
    let scratch = write_two_counters();
    let plan = |flags: &str, code| {
        scratch.line(&format!("plan p.json --max-stages 1 --json {flags}")).assert_exit(code).parse_json()
    };
    assert_eq!(list_kinds(&plan("--forbid ignore_variable", 0)), ["ignore_dependency"; 6]);
    assert_eq!(list_kinds(&plan("--forbid ignore-variable=udp", 0)), ["ignore_dependency"; 6]);
    for pair in ["t2,t1", "t1"] {
        let none = plan(&format!("--forbid ignore_variable --forbid ignore_dependency={pair}"), 1);
        assert_eq!(
            [&none["status"], &none["edits"], &none["fewest_possible"]],
            [&json!("infeasible"), &Value::Null, &Value::Null]
        );
        assert_eq!(none["reason"]["kind"], "chain");
    }
    scratch.line("plan p.json --max-stages 1 --forbid ignore_variable=udq").assert_refused(&["did you mean udp?"]);
    scratch.line("plan p.json --max-stages 1 --forbid tables").assert_refused(&["KIND is one of ignore_dependency, "]);
    scratch.line("plan p.json").assert_refused(&["give --max-stages"]);
}

#[test]
fn other_plans_differ_and_come_by_size() {
    let found =
        write_two_counters().line("plan p.json --max-stages 3 --alternatives 5 --json").assert_exit(0).parse_json();
    let sizes: Vec<usize> =
        found["alternatives"].as_array().unwrap().iter().map(|plan| list_kinds(plan).len()).collect();
    // Any of the three links can go. After those, both variables must.
    assert_eq!((list_kinds(&found).len(), &sizes[..3]), (1, &[1, 1, 2][..]), "{found}");
}

#[test]
fn tables_shrink_no_more_than_they_must_and_in_proportion() {
    let table =
        |name| json!({"name": name, "entries": 2500, "memory": [{"resource": "A", "amount": 1, "entries": 100}]});
    let scratch = write_program(json!({"blocks": [table("a"), table("b")]}));
    scratch.line("plan p.json --max-stages 4").assert_exit(0).assert_prints(" from 2500 to 1500 entries [size]\n");
    let found = scratch.line("plan p.json --max-stages 2 --json").assert_exit(0).parse_json();
    for edit in found["edits"].as_array().unwrap() {
        assert_eq!([&edit["to"], &edit["least"]], [&json!(1000), &json!(true)], "{found}");
    }
}

#[test]
fn a_key_is_narrowed_only_if_nothing_else_is_enough() {
    let table = |name, units| json!({"name": name, "key_bits": 80 * units, "demand": {"EXACT_UNITS": units}});
    let scratch =
        write_program(json!({"chip": "rmt", "blocks": [table("a", 7), table("b", 1), table("c", 1), table("d", 1)]}));
    scratch
        .line("plan p.json --max-stages 1 -o e.json")
        .assert_exit(0)
        .assert_prints("some key must be narrower")
        .assert_prints("EXACT_UNITS from 7 to 5 [behavior]\n");
    scratch.line("solve e.json --max-stages 1").assert_exit(0);
    scratch
        .line("plan p.json --max-stages 1 --forbid shrink_block")
        .assert_exit(1)
        .assert_prints("a stage holds at most 8 EXACT_UNITS");
}

#[test]
fn a_program_that_fits_needs_no_edit_and_a_time_out_proves_nothing() {
    let scratch = Scratch::new();
    scratch.line("plan @firewall.json").assert_exit(0).assert_prints("it fits in 32 stages with no edit");
    let found = scratch.line("plan @router --max-stages 5 --time-limit 0 --json -o e.json").assert_exit(3).parse_json();
    assert!(found["status"] == "unknown" && !scratch.path("e.json").exists());
}

#[test]
fn explain_and_report_give_the_reason_for_the_stages_asked() {
    let table = |name| json!({"name": name, "demand": {"A": 6}});
    let scratch = write_program(json!({"blocks": (["a", "b", "c", "d"].map(table))}));
    for command in ["explain", "report"] {
        let found = scratch.line(&format!("{command} p.json --max-stages 2 --json")).assert_exit(1).parse_json();
        assert_eq!((&found["reason"]["stages"], found["reason"]["blocks"].as_array().unwrap().len()), (&json!(2), 3));
    }
    scratch.line("explain p.json --max-stages 4").assert_exit(0).assert_prints("it fits in 4 stages");
    scratch.line("report p.json --max-stages 4 -o r.html").assert_exit(0).assert_prints("it fits in 4 stages");
    scratch
        .line("report p.json --max-stages 3 -o r.html")
        .assert_exit(1)
        .assert_prints("`stagefit plan --max-stages 3`");
}

#[test]
fn what_if_tries_single_dependencies_and_keeps_the_rest_to_a_line() {
    let scratch = write_two_counters();
    let listed = "break the dependency between t1 and t2 (--ignore-data-dependency t1,t2)\n      \
        write-write dependency on ip, udp: written at p.p4:11, then written at line 12\n";
    scratch
        .line("what-if p.json")
        .assert_exit(0)
        .assert_prints(listed)
        .assert_prints("proven to save nothing alone: 2; --all lists them\n");
    scratch.line("what-if p.json --all").assert_exit(0).assert_prints("\n  break the dependencies on variable udp\n");
}

#[test]
fn a_long_core_is_summed_up_first() {
    let table = |at: u32| json!({"name": format!("t{at}"), "demand": {"A": 6}});
    let summed = "  A: 14 blocks need 84 in stages 0 to 12\nblocks (14)";
    write_program(json!({"blocks": (0..14).map(table).collect::<Vec<_>>()}))
        .line("explain p.json")
        .assert_exit(0)
        .assert_prints(summed);
}

#[test]
#[ignore = "needs ../shared"]
fn switch_and_netcache_get_plans_for_twelve_stages() {
    // netcache fits 12 stages as it is.
    for (name, stages) in [("switch-p416", "12"), ("netcache", "12"), ("netcache", "7")] {
        let (scratch, program) = (Scratch::new(), get_shared_path(&format!("data/p4/{name}.json")));
        let found = scratch.json(&["plan", &program, "--max-stages", stages, "-o", "e.json"], 0);
        scratch.write("plan.json", found.to_string()).line("verify e.json plan.json").assert_exit(0);
        assert!(found["stages"].as_u64().unwrap() <= stages.parse().unwrap(), "{name}");
    }
}

#[test]
fn the_walk_of_the_manual_holds() {
    let scratch = Scratch::new();
    scratch
        .line("explain @routes.json --max-stages 3")
        .assert_exit(1)
        .assert_prints("the chains that confine them run through ports, next_hops");
    scratch
        .line("plan @routes.json --max-stages 3")
        .assert_exit(0)
        .assert_prints("the safest edits that suffice are smaller tables (proven)\n")
        .assert_prints("5 edits make it fit in 3 stages, proven the fewest without a riskier edit:\n")
        .assert_prints("ipv4_routes from 20000 to 12288 entries [size]")
        .assert_prints("trade-off: with changes of behavior, 3 edits make it fit in 3 stages, proven the fewest:");
    scratch.line("plan @routes.json --max-stages 4 --forbid behavior -o edited.json").assert_exit(0);
    scratch.line("solve edited.json --max-stages 4").assert_exit(0);
}
