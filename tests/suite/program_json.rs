use serde_json::{Value, json};
use stagefit::{Block, EntryCost, Input, Problem, Text};

use crate::support::{Scratch, get_project_path};

pub fn fits_schema(program: &Value) -> bool {
    let mut schemas = boon::Schemas::new();
    let schema = boon::Compiler::new().compile(&get_project_path("docs/program.schema.json"), &mut schemas).unwrap();
    schemas.validate(program, schema).is_ok()
}

#[test]
fn a_converted_file_fits_the_schema_and_solves_to_the_same_result() {
    let scratch = Scratch::new();
    let result = |program: &str| {
        let mut found = scratch.line(&format!("solve {program} --json")).assert_exit(0).parse_json();
        found["statistics"].take();
        // A converted file has them built in.
        found["assumptions"].take();
        found
    };
    for program in [
        "@router --chip q2 --control branches --pin 7=9 --ignore-dependency 0,1",
        "@pinned.json",
        "@firewall.json",
        "@firewall.json --pipeline egress",
    ] {
        scratch.line(&format!("convert {program} -o p.json")).assert_exit(0);
        assert!(fits_schema(&serde_json::from_str(&scratch.read("p.json")).unwrap()), "{program}");
        assert_eq!(result("p.json"), result(program));
        scratch.line("convert p.json -o again.json").assert_exit(0);
        assert_eq!(scratch.read("again.json"), scratch.read("p.json"));
    }
}

#[test]
fn the_schema_takes_steps_and_obstacles() {
    for case in ["dependent-statements", "register-read-test-write", "register-twice"] {
        let converted =
            Scratch::new().run(&["convert", &get_project_path(&format!("tests/cases/p4/{case}.json")), "-o", "-"]);
        assert!(fits_schema(&converted.assert_exit(0).parse_json()), "{case}");
    }
}

#[test]
fn branches_and_steps_must_follow_the_flow() {
    let refuses = |first: Value, second: Value, cause: &str| {
        let program = json!({"format": "stagefit-program", "version": 2, "blocks": [first, second]});
        Scratch::new().write("p.json", program.to_string()).line("solve p.json").assert_refused(&["p.json:1: ", cause]);
    };
    let branching = json!({"name": "a", "branches": [{"writes": ["x"], "next": ["b"]}]});
    refuses(branching, json!({"name": "b"}), "a branch of a leads outside its next");
    refuses(json!({"name": "a"}), json!({"name": "b", "step_of": "a"}), "b is a step of a, so it must follow");
    refuses(json!({"name": "a"}), json!({"name": "b", "step_of": "c"}), "unknown block \"c\"");
}

#[test]
fn the_schema_takes_the_example_and_refuses_a_misspelt_key() {
    let mut program: Value =
        serde_json::from_str(&std::fs::read_to_string(get_project_path("instances/pinned.json")).unwrap()).unwrap();
    assert!(fits_schema(&program));
    program["blocks"][0]["raeds"] = json!([]);
    assert!(!fits_schema(&program));
}

#[test]
fn flags_override_the_files_defaults() {
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": "q2", "control": "classic", "blocks": []}));
    scratch.line("solve p.json").assert_exit(0).assert_prints("chip q2, control reading classic");
    scratch
        .line("solve p.json --chip q1 --control branches")
        .assert_exit(0)
        .assert_prints("chip q1, control reading branches");
}

#[test]
fn a_placement_that_breaks_a_nest_or_a_pair_is_told_which() {
    let blocks = ["b", "x", "o"].map(|name| json!({"name": name}));
    let mut program = json!({"format": "stagefit-program", "version": 2, "blocks": blocks,
        "nests": [{"branch": "b", "blocks": ["x"], "outsiders": ["o"]}], "apart": [{"between": ["x", "o"]}]});
    assert!(fits_schema(&program));
    let scratch = Scratch::new();
    let verified = |placement: &str| scratch.write("g.csv", placement).line("verify p.json g.csv");
    scratch.write("p.json", program.to_string());
    verified("0,b,o\n2,x").assert_exit(0);
    verified("0,b\n1,o\n2,x").assert_exit(1).assert_prints(
        "b, with its block x, occupies stages 0 to 2, so o (stage 1) must end by stage 0 or begin at stage 2",
    );
    verified("0,b\n2,x,o").assert_exit(1).assert_prints("must be in different stages, but meet in stage 2");

    program["nests"][0]["outsiders"] = json!(["x"]);
    scratch
        .write("p.json", program.to_string())
        .line("solve p.json")
        .assert_refused(&["p.json:1: ", "x is both inside and outside"]);
    program["apart"][0]["between"] = json!(["x", "x"]);
    scratch
        .write("p.json", program.to_string())
        .line("solve p.json")
        .assert_refused(&["x cannot be apart from itself"]);
}

#[test]
fn the_builder_of_a_block_sets_the_keys_of_its_json() {
    let memory = EntryCost { resource: "SRAM".into(), amount: 2, entries: 1024, ..EntryCost::default() };
    let block = Block::new("route").with_demand("ALU", 3).with_entries(4096, [memory]).with_pipeline("ingress");
    let block = block.with_reads(["vrf"]).with_writes(["port"]).with_next(["acl"]).with_pin(1);
    let expected = json!({
        "name": "route", "demand": {"ALU": 3}, "entries": 4096,
        "memory": [{"resource": "SRAM", "amount": 2, "entries": 1024}],
        "reads": ["vrf"], "writes": ["port"], "next": ["acl"], "pipeline": "ingress", "pin": 1,
    });
    assert_eq!(serde_json::to_value(block).unwrap(), expected);
}

#[test]
fn an_error_in_a_value_has_the_path_of_its_item() {
    for (members, expected) in [
        (r#""blocks": [{"name": "a"}, {"name": "a"}]"#, "program.blocks[1]"),
        (r#""blocks": [{"name": "a", "meta": {"x": [1]}}, 7]"#, "program.blocks[1]"),
        (r#""blocks": [{"pin": 1}]"#, "program.blocks[0]"),
        (r#""blocks": [{"name": "a", "nxet": []}]"#, "program.blocks[0].nxet"),
        (r#""blocks": [{"name": "a", "reads": ["x", 5]}]"#, "program.blocks[0].reads[1]"),
        (r#""blocks": [{"name": "é", "demand": {"a b": -1}}]"#, r#"program.blocks[0].demand["a b"]"#),
        (r#""blocks": [], "control": "strict""#, "program.control"),
        (r#""blocks": [], "chip": {}"#, "program.chip"),
        (r#""blocks": [], "chip": {"resources": {"A": {"per_stage": -1}}}"#, "program.chip.resources.A.per_stage"),
    ] {
        let text = Text::of_value("program", format!("{{{members}}}")).unwrap();
        let error = Input::parse(&text, None).and_then(|input| Problem::of(&input)).unwrap_err();
        assert_eq!((error.item().as_deref(), error.line()), (Some(expected), None), "{error}");
    }
}
