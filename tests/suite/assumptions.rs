//! The flags that change a problem, and the results that name them.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A stage holds 4,000 routes. `acl` waits for `routes`, and `legacy` has a fixed split.
fn write_program() -> Scratch {
    let memory = json!([{"resource": "TCAM", "amount": 1, "entries": 1000}]);
    let program = json!({
        "format": "stagefit-program",
        "version": 2,
        "chip": {"resources": {"TCAM": {"per_stage": 4}}},
        "pipelines": ["in", "out"],
        "blocks": [
            {"name": "routes", "entries": 3000, "memory": memory, "writes": ["next_hop"], "next": ["acl"], "pipeline": "in"},
            {"name": "acl", "entries": 1000, "memory": memory, "whole": true, "reads": ["next_hop"], "pipeline": "in"},
            {"name": "legacy", "further_parts": [{}], "pipeline": "out"},
            {"name": "branch", "pipeline": "out"},
        ],
    });
    let scratch = Scratch::new();
    scratch.write("p.json", program.to_string());
    scratch
}

#[test]
fn each_flag_changes_the_optimum_as_an_edit_would() {
    let scratch = write_program();
    let stages =
        |flags: &str| -> Value { scratch.line(&format!("solve p.json --json{flags}")).parse_json()["stages"].clone() };
    assert_eq!(stages(""), 2);
    assert_eq!(stages(" --ignore-variable next_hop"), 1);
    assert_eq!(stages(" --ignore-variable next_hop --size routes=3001"), 2);
    assert_eq!(stages(" --ignore-variable next_hop --size routes=3001 --limit tcam=5"), 1);
    assert_eq!(stages(" --size routes=4001 --whole routes"), Value::Null);
}

#[test]
fn every_result_names_its_assumptions() {
    let scratch = write_program();
    let flags = [
        "--limit TCAM=5",
        "--size routes=2000",
        "--whole routes",
        "--pin acl=1",
        "--ignore-dependency routes,acl",
        "--ignore-variable next_hop",
        "--pipeline in",
    ];
    let commands = [
        "solve p.json -o p.csv",
        "verify p.json p.csv",
        "bound p.json",
        "explain p.json",
        "explain p.json --block acl",
        "what-if p.json",
        "capacity p.json",
        "diff p.json p.json",
        "graph p.json",
        "export p.json -o m.lp",
        "convert p.json -o q.json",
    ];
    for command in commands {
        let line = format!("{command} {}", flags.join(" "));
        scratch.line(&line).assert_exit(0).assert_prints(&format!(", assuming {}\n", flags.join(" ")));
        assert_eq!(scratch.line(&format!("{line} --json")).parse_json()["assumptions"], json!(flags), "{command}");
    }
    assert_eq!(scratch.line("solve p.json --json").parse_json()["assumptions"], json!([]));
    assert_eq!(
        scratch.line("solve p.json --whole acl --whole acl --json").parse_json()["assumptions"],
        json!(["--whole acl"])
    );
}

#[test]
fn a_bad_flag_is_refused_with_its_cause() {
    let scratch = write_program();
    let cases = [
        ("--size routes=0", "from 1 to 1000000000 entries"),
        ("--size routes=-5", "cannot be negative"),
        ("--size routes=1000000001", "from 1 to 1000000000 entries"),
        ("--size routes=99999999999999999999999", "too large for a number of entries"),
        ("--size routes=1000000000", "more than the limit of 1000 parts"),
        ("--size routes=64k", "in digits alone"),
        ("--size routes", "expected TABLE=ENTRIES"),
        ("--size ruotes=5", "there is no table \"ruotes\"; did you mean routes?"),
        ("--size branch=5", "block branch has no entries"),
        ("--size legacy=5", "table legacy has a fixed split"),
        ("--size acl=4001", "table acl cannot be divided, and one stage holds at most 4000 of its entries"),
        ("--size routes=5 --size routes=6", "both 5 and 6 entries"),
        ("--whole Routes", "did you mean routes?"),
        ("--whole branch", "block branch has no entries"),
        ("--limit SRAM=5", "has no resource SRAM; it has TCAM"),
        ("--limit TCAM=1000000001", "at most 1000000000"),
        ("--limit TCAM=-1", "cannot be negative"),
        ("--limit TCAM=5 --limit tcam=6", "both 5 and 6"),
        ("--ignore-variable nexthop", "there is no variable \"nexthop\"; did you mean next_hop?"),
    ];
    for (flags, cause) in cases {
        scratch.line(&format!("solve p.json {flags}")).assert_refused(&[cause]);
    }
}
