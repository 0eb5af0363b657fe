//! A `.p4` file as the program of other commands.

use serde_json::json;

use super::*;

#[test]
fn a_tofino_source_gives_the_result_of_its_build() {
    let fixture = Fixture::new(&[]);
    let output = fixture.run(&format!("bound {SOURCE} --json"));
    assert!(output.stderr.contains(ASSEMBLER_ERROR));
    let (result, expected) = (output.parse_json(), fixture.scratch.line("bound @split.tofino --json").parse_json());
    for key in ["lower_bound", "compiler_stages"] {
        assert_eq!((&result[key], result[key].is_u64()), (&expected[key], true));
    }
    fixture.run(&format!("bound {SOURCE} --pragmas {SOURCE}")).assert_refused(&["it is an input of this command"]);
}

#[test]
fn each_source_of_a_batch_gets_its_row() {
    let broken = json!({"contains": ["broken"], "exit": 1, "stderr": "error: syntax error"});
    let fixture = Fixture::new(&[broken, json!({"replay": get_project_path("instances/firewall.json")})]);
    fixture.scratch.write("v1.p4", "#include <v1model.p4>\n").write("broken.p4", "");
    let output = fixture.run("solve broken.p4 v1.p4 --json").assert_exit(2);
    let rows: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(rows[0]["error"]["cause"].as_str().unwrap().contains("syntax error"));
    let expected = fixture.scratch.line("solve @firewall.json --json").parse_json();
    assert_eq!((&rows[1]["program"], &rows[1]["stages"]), (&json!("v1.p4"), &expected["stages"]));
    assert!(!fixture.read_calls()[1].contains(&"-g".into()));
}

#[test]
fn each_pipe_of_a_source_is_a_program() {
    let fixture = Fixture::new(&[]);
    fixture.scratch.run_tool("cp", &["-r", &get_project_path("instances/split.tofino"), "two"]).assert_exit(0);
    fixture.scratch.run_tool("cp", &["-r", "two/pipe", "two/other"]).assert_exit(0);
    fixture.set_rules(&[json!({"replay": fixture.scratch.path("two")})]);
    fixture.run(&format!("solve {SOURCE}")).assert_prints("split.p4/other:").assert_prints("split.p4/pipe:");
    assert_eq!(fixture.read_calls().len(), 1);
    assert_eq!(fixture.run(&format!("solve {SOURCE}/other --json")).parse_json()["stages"], OPTIMAL_STAGES);
}

#[test]
fn pragmas_give_every_table_its_stages_entries_and_priority() {
    let hints =
        Fixture::new(&[]).run(&format!("bound {SOURCE} --json --pragmas hints.p4")).parse_json()["pragmas"].take();
    assert_eq!(hints.as_array().unwrap().len(), read_original().matches("    table ").count());
    for hint in hints.as_array().unwrap() {
        let (pragma, first_stage) = (hint["pragma"].as_str().unwrap(), hint["to"][0].as_u64().unwrap());
        if let Some(stage) = hint["table"].as_str().unwrap().strip_prefix("Ingress.chain") {
            assert_eq!(pragma, format!("@stage({stage})"));
        } else {
            let end = format!(") @stage({}) @placement_priority(-{})", first_stage + 1, 2 * (first_stage + 1));
            assert!(pragma.starts_with(&format!("@stage({first_stage}, ")) && pragma.ends_with(&end), "{pragma}");
        }
    }
}
