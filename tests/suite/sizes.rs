//! Commands that speak of tables in entries: `solve`, `bound`, `explain`, `what-if`, `diff` and `capacity`.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A row of TCAM holds 1,000 of its entries.
fn make_table(name: &str, entries: u64) -> Value {
    json!({"name": name, "entries": entries, "memory": [{"resource": "TCAM", "amount": 1, "entries": 1000}]})
}

/// A stage holds 4 TCAM. `routes` needs three stages after `vrf`, and `acl` is free to go anywhere.
fn build_router() -> Value {
    json!({
        "format": "stagefit-program",
        "version": 2,
        "chip": {"stages": 12, "resources": {"TCAM": {"per_stage": 4}, "SRAM": {"per_stage": 10}}},
        "blocks": [{"name": "vrf"}, make_table("routes", 9500), make_table("acl", 2000)],
        "dependencies": [{"from": "vrf", "to": "routes", "lag": 1}],
    })
}

fn edit_router(edit: impl FnOnce(&mut Value)) -> Value {
    let mut program = build_router();
    edit(&mut program);
    program
}

fn with(program: &Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p.json", program.to_string());
    scratch
}

#[test]
fn solve_and_bound_show_a_divided_table_once_and_name_the_method() {
    let scratch = with(&build_router());
    for command in ["solve", "bound"] {
        let line = format!("{command} p.json --size routes=12000");
        let text = scratch.line(&line).assert_exit(0).assert_prints("the lower bound is proved by the longest chain");
        let text = text.assert_prints("table routes has its 12000 entries in 3 parts: 4000 in each of stages 1 to 3\n");
        assert_eq!(text.stdout.matches("table ").count(), 1);
        let found = scratch.line(&format!("{line} --json")).parse_json();
        let parts = [1, 2, 3].map(|stage| json!({"stage": stage, "entries": 4000}));
        assert_eq!((&found["parts"], &found["proved_by"]), (&json!({"routes": parts}), &json!("chains")));
    }
    let found = scratch.line("solve p.json --json").parse_json();
    assert_eq!((&found["split_tables"], &found["placement"]["routes"]), (&json!({"routes": 3}), &json!(1)));
}

#[test]
fn a_chain_gives_a_long_table_one_row() {
    let scratch = with(&build_router());
    scratch
        .line("explain p.json")
        .assert_exit(0)
        .assert_prints("pushes the last part of table routes to stage 3 or later")
        .assert_prints(
            "1-3  routes  explicit lag 1; its 9500 entries need 3 stages, since the TCAM of one holds 4000\n",
        );
    let tables = &scratch.line("explain p.json --json").parse_json()["reason"]["tables"];
    assert_eq!(
        tables,
        &json!([{"table": "routes", "entries": 9500, "entries_per_stage": 4000, "resources": ["TCAM"]}])
    );
    scratch
        .line("explain p.json --block acl")
        .assert_exit(0)
        .assert_prints("table acl can start as early as stage 0 and as late as stage 3");
}

#[test]
fn a_core_counts_entries_whole_tables_and_the_demands_of_groups() {
    let program = edit_router(|program| {
        program["blocks"] = json!([{"name": "vrf"}, make_table("routes", 3000), make_table("acl", 3000)]);
        program["dependencies"] = json!([]);
        program["same_stage"] = json!([{"name": "meter m", "blocks": ["vrf"], "demand": {"TCAM": 2}}]);
    });
    let text = with(&program).line("explain p.json --whole routes --whole acl").assert_exit(0);
    text.assert_prints("cannot fit in 2 stages")
        .assert_prints("table routes is not divided")
        .assert_prints("meter m needs 2 TCAM in the stage of vrf")
        .assert_prints("acl: 3000 entries in 3 TCAM, stages 0 to 1")
        .assert_prints("together they need at least 8 TCAM");
}

/// The BMv2 table has 22,528 keys of five words each, and a stage has the SRAM for 21,504.
#[test]
fn a_little_more_sram_saves_a_table_that_is_just_too_large() {
    let key = json!([{"match_type": "exact", "target": ["h", "f"], "mask": null}]);
    let table = json!({
        "name": "t", "id": 0, "key": key, "max_size": 22528, "type": "simple", "match_type": "exact",
        "action_ids": [0], "actions": ["n"], "next_tables": {"n": null}, "base_default_next": null,
    });
    let scratch = with(&json!({
        "header_types": [{"name": "t", "id": 0, "fields": [["f", 400, false]]}],
        "headers": [{"name": "h", "id": 0, "header_type": "t"}],
        "actions": [{"name": "n", "id": 0, "runtime_data": [], "primitives": []}],
        "pipelines": [{"name": "ingress", "init_table": "t", "tables": [table], "conditionals": []}],
    }));
    scratch
        .line("what-if p.json")
        .assert_exit(0)
        .assert_prints("saves 1 stage, leaving 1: raise SRAM per_stage from 106 to 110 (--limit SRAM=110)\n")
        .assert_prints("saves 1 stage, leaving 1: shrink table t from 22528 to 21504 entries (--size t=21504)\n");
    for (flag, stages) in
        [("--limit SRAM=110", 1), ("--limit SRAM=109", 2), ("--size t=21504", 1), ("--size t=21505", 2)]
    {
        assert_eq!(scratch.line(&format!("solve p.json --json {flag}")).parse_json()["stages"], stages, "{flag}");
    }
}

/// Makes an edit that has no flag in a program JSON, as its user would.
fn apply(edit: &Value, program: &mut Value) {
    fn named<'a>(list: &'a mut Value, name: &Value) -> &'a mut Value {
        list.as_array_mut().unwrap().iter_mut().find(|item| item["name"] == *name).unwrap()
    }
    let cut = |item: &mut Value| {
        edit["demand"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(resource, cut)| item["demand"][resource] = cut["to"].clone());
    };
    match edit["kind"].as_str().unwrap() {
        "shrink_block" => cut(named(&mut program["blocks"], &edit["block"])),
        "shrink_group" => cut(named(&mut program["same_stage"], &edit["group"])),
        "divide_table" => named(&mut program["blocks"], &edit["table"])["whole"] = false.into(),
        "remove_pin" => named(&mut program["blocks"], &edit["block"])["pin"] = Value::Null,
        "break_group" => {
            named(&mut program["same_stage"], &edit["group"])["blocks"] = json!([edit["demand_stays_with"]])
        }
        "shorten_lag" if edit["to"].is_null() => program["dependencies"] = json!([]),
        "shorten_lag" => program["dependencies"][0]["lag"] = edit["to"].clone(),
        kind => panic!("{kind}"),
    }
}

#[test]
fn the_advice_of_what_if_holds_for_the_users_own_files() {
    let waiting = edit_router(|program| {
        program["blocks"] = json!([
            {"name": "parse", "pin": 1, "writes": ["x"], "next": ["vrf"]}, {"name": "vrf", "reads": ["x"], "next": ["log"]},
            make_table("routes", 9500), {"name": "log", "reads": ["x"]},
        ]);
        program["dependencies"][0]["lag"] = 3.into();
    });
    let crowded = edit_router(|program| {
        let block = |name: &str| json!({"name": name, "demand": {"TCAM": 1}});
        program["blocks"] = json!([block("a"), block("b"), make_table("routes", 3000), make_table("acl", 2000)]);
        program["blocks"][2]["whole"] = true.into();
        program["blocks"][3]["whole"] = true.into();
        program["dependencies"] = json!([]);
        program["same_stage"] = json!([{"name": "meter", "blocks": ["a", "b"], "demand": {"TCAM": 1}}]);
    });
    let mut kinds = std::collections::BTreeSet::new();
    for program in [waiting, crowded] {
        let scratch = with(&program);
        let found = scratch.line("what-if p.json --json").assert_exit(0).parse_json();
        for saving in found["changes"].as_array().unwrap() {
            let mut program = program.clone();
            let flag = saving["flag"].as_str().map(|flag| format!(" {flag}"));
            if flag.is_none() {
                apply(&saving["edit"], &mut program);
            }
            let again = with(&program)
                .line(&format!("solve p.json --json{}", flag.unwrap_or_default()))
                .assert_exit(0)
                .parse_json();
            assert_eq!((&again["status"], &again["stages"]), (&json!("optimal"), &saving["stages"]), "{saving}");
            let [before, after, saved] =
                [&found["stages"], &again["stages"], &saving["saved"]].map(|n| n.as_u64().unwrap());
            assert!(saved > 0 && after + saved == before, "{saving}");
            kinds.insert(saving["edit"]["kind"].as_str().unwrap().to_owned());
        }
    }
    let all = "break_group divide_table ignore_dependency ignore_variable raise_limit remove_pin shorten_lag shrink_block shrink_group shrink_table";
    assert_eq!(Vec::from_iter(kinds).join(" "), all);
}

#[test]
fn diff_names_a_size_a_memory_a_whole_table_and_a_groups_demand() {
    let old = edit_router(|program| program["blocks"][2] = make_table("acl", 6000));
    let meter = json!([{"name": "meter m", "blocks": ["vrf"], "demand": {"TCAM": 1}}]);
    let edits = [
        ("/blocks/1", make_table("routes", 10_001), "table routes has 10001 entries instead of 9500"),
        (
            "/blocks/1/memory/0/entries",
            json!(900),
            "table routes takes 1 TCAM for 900 entries instead of 1 TCAM for 1000 entries",
        ),
        ("/blocks/2/whole", json!(true), "table acl must not be divided"),
        ("/same_stage", meter, "meter m needs 1 TCAM instead of nothing"),
        ("/blocks/0", make_table("vrf", 10), "table vrf takes 1 TCAM for 1000 entries instead of nothing"),
    ];
    for (pointer, value, cause) in edits {
        let mut new = old.clone();
        (new["same_stage"], new["blocks"][2]["whole"]) = (json!([]), false.into());
        *new.pointer_mut(pointer).unwrap() = value;
        let scratch = with(&old);
        let text = scratch.write("new.json", new.to_string()).line("diff p.json new.json").assert_exit(0);
        assert!(text.stdout.contains(&format!("(a minimal set):\n  {cause}\nproof method: ")), "{}", text.stdout);
    }
}

fn list_capacities(scratch: &Scratch, arguments: &str) -> Vec<(String, u64, bool)> {
    let found = scratch.line(&format!("capacity p.json --json {arguments}")).assert_exit(0).parse_json();
    let row = |table: &Value| {
        (table["name"].as_str().unwrap().into(), table["entries"].as_u64().unwrap(), table["proven"] == true)
    };
    found["tables"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn capacity_is_the_maximum_that_solve_places() {
    let scratch = with(&build_router());
    assert_eq!(list_capacities(&scratch, "routes"), [("routes".into(), 12_000, true)]);
    assert_eq!(list_capacities(&scratch, "routes --max-stages 3"), [("routes".into(), 8000, true)]);
    assert_eq!(list_capacities(&scratch, "routes --whole routes --max-stages 3"), [("routes".into(), 4000, true)]);
    assert_eq!(list_capacities(&scratch, "--seed 0"), [("acl".into(), 6000, true), ("routes".into(), 12_000, true)]);
    // The chip has 12 stages, and of their 48 rows `routes` gets 39 and `acl` 9.
    let together = [("routes".into(), 39_000, true), ("acl".into(), 39_000 * 2000 / 9500, true)];
    assert_eq!(list_capacities(&scratch, "routes acl --max-stages 20"), together);

    scratch
        .line("capacity p.json routes --max-stages 6 -o p.csv --size acl=5000")
        .assert_exit(0)
        .assert_prints(", assuming --size acl=5000\n")
        .assert_prints("the most entries that fit in 6 stages:")
        .assert_prints("routes        9500       19000  one more does not fit (proven)");
    scratch.line("verify p.json p.csv --size acl=5000 --size routes=19000").assert_exit(0);
    scratch.line("solve p.json --size acl=5000 --size routes=19001 --max-stages 6").assert_exit(1);
}

#[test]
fn capacity_does_not_count_entries_one_by_one_or_claim_past_the_limits() {
    let scratch = with(&edit_router(|program| program["blocks"][1]["memory"][0]["entries"] = 12_345_678.into()));
    assert_eq!(list_capacities(&scratch, "routes --max-stages 12"), [("routes".into(), 44 * 12_345_678, true)]);
    assert_eq!(list_capacities(&scratch, "routes --limit TCAM=100"), [("routes".into(), 1_000_000_000, false)]);
    scratch.line("capacity p.json routes --limit TCAM=100").assert_prints("no larger table is accepted");
}

#[test]
fn capacity_tells_no_from_undecided_and_from_bad_input() {
    let scratch = with(&build_router());
    scratch.line("capacity p.json routes --max-stages 1").assert_exit(1).assert_prints("not even one fits (proven)");
    for command in ["capacity", "plan"] {
        scratch.line(&format!("{command} p.json --max-stages 13")).assert_prints("the chip has fewer stages than");
    }
    scratch.line("capacity p.json routes --whole routes").assert_exit(1).assert_prints("give one with --max-stages");
    assert_eq!(list_capacities(&scratch, "routes --time-limit 0"), [("routes".into(), 9500, false)]);
    scratch.line("capacity p.json routes --max-stages 3 --time-limit 0").assert_exit(3).assert_prints("time ran out");
    scratch.line("capacity p.json route").assert_refused(&["did you mean routes?"]);
    scratch.line("capacity p.json vrf").assert_refused(&["block vrf has no entries"]);
    scratch.line("capacity p.json -o p.csv").assert_refused(&["needs the tables to be named"]);
    scratch.line("capacity @four-blocks").assert_refused(&["no table with entries"]);
    let free = with(&edit_router(|program| program["blocks"][1]["memory"] = json!([])));
    free.line("capacity p.json routes").assert_refused(&["take no memory"]);
}

#[test]
fn a_register_is_sized_in_cells() {
    let (scratch, program) =
        (Scratch::new(), crate::support::get_project_path("tests/cases/p4/register-capacity.json"));
    let found = &scratch.json(&["capacity", &program, "last_seen", "--max-stages", "2"], 0)["tables"][0];
    assert_eq!(json!([found["unit"], found["current_entries"], found["proven"]]), json!(["cells", 65_536, true]));
    let cells = found["entries"].as_u64().unwrap();
    assert_eq!(cells, 108_544);
    for (size, code) in [(cells, 0), (cells + 1, 1)] {
        scratch.run(&["solve", &program, "--size", &format!("last_seen={size}")]).assert_exit(code);
    }
    scratch.run(&["solve", &program, "--size", "last_sen=1"]).assert_refused(&["did you mean last_seen?"]);
}
