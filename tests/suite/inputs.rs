//! Files and paths as users bring them, and outputs that must not destroy or mislabel anything.

use serde_json::json;

use crate::support::{Scratch, copy_case, get_project_path};

const SUPPORTED_INPUTS: &str = "a program is a program JSON, p4c's BMv2 JSON";

#[test]
fn integers_may_have_a_zero_fraction() {
    let scratch = copy_case("inputs/float-block-names");
    scratch.line("verify program result.csv").assert_exit(0).assert_prints("valid placement, stages: 2");
    assert_eq!(scratch.line("solve program --near result.csv --json").assert_exit(0).parse_json()["moves"], json!([]));
    scratch
        .write("by-block.csv", "block,stage\n0.0,0.0\n1.0,1.0\n2.0,0.0\n")
        .line("verify program by-block.csv")
        .assert_exit(0);
    scratch.write("ambiguous.csv", "0,0,2.000\n1,1\n").line("verify program ambiguous.csv").assert_refused(&["2.000"]);

    let get_graph = || scratch.line("graph program --all --json").assert_exit(0).parse_json()["dependencies"].clone();
    let expected = get_graph();
    scratch
        .write("program/attachment2.csv", "0.0,W,a\n1.0,R,a\n")
        .write("program/attachment3.csv", "0,1.0\n1,2.0\n2,\n");
    assert_eq!(get_graph(), expected);
    scratch.write("program/attachment1.csv", "BLOCK,ALU\n0.0,1\n1.0,1\n2.0,1\n");
    scratch.line("verify program result-whole.csv").assert_exit(0);

    copy_case("claims/entries-point").line("verify p.json placement.csv").assert_exit(0).assert_prints("stages: 4");
}

#[test]
fn a_csv_file_of_zero_bytes_is_refused() {
    let scratch = copy_case("claims/empty-csv");
    scratch.line("solve p").assert_refused(&["attachment2.csv: is empty (0 bytes)"]);
    scratch.line("solve whole").assert_exit(0).assert_prints("stages: 2,");
    scratch.write("whole/attachment3.csv", "").line("solve whole").assert_refused(&["attachment3.csv: is empty"]);
    scratch.write("whole/attachment3.csv", "\n").line("solve whole").assert_exit(0).assert_prints("stages: 1,");
    scratch.write("p/attachment3.csv", "").line("solve p").assert_exit(0).assert_prints("stages: 1,");
}

#[test]
fn a_path_near_a_build_names_the_build() {
    let scratch = copy_case("inputs/directory-near-a-build");
    scratch
        .write("app/main.p4", "control c() {}")
        .write("app/tofino/pipe/logs/table_summary.log", "Table allocation\n");
    for path in [".", "app", "app/tofino/pipe/logs", "app/tofino/pipe/logs/table_summary.log"] {
        let refusal = scratch.run(&["bound", path]);
        assert!(!refusal.stderr.contains("app/tofino/pipe\n"), "{refusal:?}");
        refusal.assert_refused(&["app/tofino"]);
    }
}

#[test]
fn a_directory_that_is_no_program_says_what_it_holds() {
    let scratch = Scratch::new();
    scratch.write("sources/main.p4", "control c() {}").write("sheets/attachment1.xlsx", "").write("other/notes", "");
    scratch.line("solve sources").assert_refused(&["P4 source (sources/main.p4)"]);
    scratch.line("solve sheets").assert_refused(&["save sheets/attachment1.xlsx as CSV"]);
    scratch.line("solve other").assert_refused(&["is not a program", SUPPORTED_INPUTS]);
}

#[test]
fn a_file_of_another_format_says_which_inputs_are_read() {
    let scratch = copy_case("inputs/foreign-graph");
    scratch.write("build.log", "[ 50%] Generating tofino.bin\n");
    for file in ["tables.dot", "build.log"] {
        scratch.run(&["solve", file]).assert_refused(&["is not JSON", SUPPORTED_INPUTS]);
    }
    for (flags, archive) in [("-czf", "build.tgz"), ("-cf", "build.tar")] {
        scratch.run_tool("tar", &[flags, archive, "tables.dot"]).assert_exit(0);
        scratch.run(&["solve", archive]).assert_refused(&["archive; extract it first", SUPPORTED_INPUTS]);
    }
    // The local header of a zip file whose first entry is in the directory xl/.
    scratch.write("result.xlsx", [b"PK\x03\x04".as_slice(), &[0; 26], b"xl/workbook.xml"].concat());
    scratch.line("solve result.xlsx").assert_refused(&["is a workbook", SUPPORTED_INPUTS]);
    scratch.line("verify @four-blocks result.xlsx").assert_refused(&["is a workbook", "as CSV"]);
}

#[test]
fn a_proof_replaces_no_file_that_an_earlier_proof_did_not_write() {
    for name in ["infeasible.lp", "argument.txt", "certificate.jsonl", "infeasible.lp.earlier-run"] {
        let (scratch, path) = (Scratch::new(), format!("proof/{name}"));
        scratch.line("solve @four-blocks --proof proof").assert_exit(0);
        scratch.line("export @four-blocks -o own.lp").assert_exit(0);
        scratch.write(&path, scratch.read("own.lp"));
        scratch.line("solve @four-blocks --proof proof").assert_refused(&[name, "is not part of an earlier proof"]);
        assert_eq!(scratch.read(&path), scratch.read("own.lp"));
    }
}

#[test]
fn an_output_is_not_written_under_the_extension_of_another_format() {
    let scratch = Scratch::new();
    for (line, expected) in [
        ("report @four-blocks -o x.png", ".html"),
        ("solve @four-blocks -o x.XLSX", ".csv"),
        ("capacity @routes.json acl -o x.json", ".csv"),
        ("plan @routes.json -o x.p4", ".json"),
        ("convert @four-blocks -o x.csv", ".json"),
        ("graph @four-blocks -o x.jpg", ".dot"),
        ("crossbar sweep --traffic uniform --plot x.png", ".svg"),
    ] {
        scratch.line(line).assert_refused(&["cannot be written as", expected]);
    }
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_batch_row_names_the_obstacle_and_does_not_blame_the_placement() {
    let (scratch, program) = (Scratch::new(), get_project_path("tests/cases/p4/register-twice.json"));
    scratch.run(&["solve", &program, "--without-obstacles", "--csv", "-o", "placements"]).assert_exit(0);
    let table = scratch.run(&["bound", &program, "--placements", "placements", "--csv"]).assert_exit(1).stdout;
    let row: std::collections::HashMap<String, String> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().next().unwrap().unwrap();
    assert!(row["valid"].is_empty() && row["error"].starts_with("the program cannot run in one pass: one"), "{row:?}");
}

#[test]
fn graph_lists_a_group_apart_from_the_dependencies() {
    let scratch = Scratch::new();
    let groups = json!([{"name": "counter", "blocks": ["a", "b"]}]);
    let blocks = json!([{"name": "a", "reads": ["x"], "next": ["b"]}, {"name": "b", "writes": ["x"]}]);
    scratch.write_json_program("p.json", json!({"blocks": blocks, "same_stage": groups}));
    let graph = scratch.line("graph p.json -o g.dot --json").assert_exit(0).parse_json();
    assert_eq!(graph["same_stage"], groups);
    assert_eq!(
        graph["dependencies"],
        json!([{"from": "a", "to": "b", "kind": "read_write", "lag": 0, "variables": ["x"]}])
    );
    assert_eq!(scratch.read("g.dot").matches("same stage: counter").count(), 1);
}
