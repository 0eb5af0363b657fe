use serde_json::json;

use super::{AFTER, Build, RESOURCES, get_array_mut};
use crate::export::solve_with_cbc;
use crate::program_json::fits_schema;
use crate::support::Scratch;

#[test]
fn bound_sets_the_compilers_stages_beside_the_optimum() {
    for build in ["@edge.tofino", "@edge.tofino/pipe"] {
        let text =
            Scratch::new().line(&format!("bound {build} --as-built")).assert_exit(0).assert_prints("chip tofino1");
        assert_eq!(text.assert_prints("the compiler used 7 stages, and its tables need 6").stderr, "");
    }
    let found = Scratch::new().line("bound @edge.tofino --as-built --json").assert_exit(0).parse_json();
    let figures = ["stages", "compiler_stages", "lower_bound", "gap", "valid"].map(|key| found[key].clone());
    assert_eq!(json!(figures), json!([7, 7, 6, 1, true]));
}

#[test]
fn every_command_takes_a_build_and_says_what_its_result_holds_for() {
    run_every_command("", "a bound holds for every compile", 5);
    run_every_command(" --as-built", "holds for the tables as this build made them", 6);
}

fn run_every_command(model_flag: &str, caveat: &str, optimum: u32) {
    let scratch = Scratch::new();
    for command in [
        "solve --proof proof",
        "check proof",
        "bound",
        "verify",
        "explain",
        "explain --block Ingress.acl",
        "what-if",
        "plan --max-stages 5",
        "diff @edge.tofino",
        "report -o page.html",
        "export -o model.lp",
        "graph",
        "convert -o p.json",
    ] {
        let (command, flags) = command.split_at(command.find(' ').unwrap_or(command.len()));
        let line = format!("{command} @edge.tofino{flags}{model_flag}");
        scratch.line(&line).assert_exit(0).assert_prints(caveat);
        let found = scratch.line(&format!("{line} --json")).assert_exit(0).parse_json();
        assert!(found["caveat"].as_str().unwrap().contains(caveat), "{line}");
    }
    assert_eq!(solve_with_cbc(&scratch, "model.lp"), Some(optimum));
    assert!(fits_schema(&scratch.read("p.json").parse().unwrap()));
    let [converted, original] =
        ["bound p.json --json".into(), format!("bound @edge.tofino --json{model_flag}")].map(|line| {
            let found = scratch.line(&line).assert_exit(0).parse_json();
            json!([found["lower_bound"], found["stages"], found["valid"], found["build"], found["caveat"]])
        });
    assert_eq!(converted, original);
}

#[test]
fn explain_and_what_if_speak_of_fields_containers_and_source_lines() {
    Scratch::new()
        .line("explain @edge.tofino --as-built")
        .assert_exit(0)
        .assert_prints("they write meta.mirrored and meta.red, both in container B0")
        .assert_prints("Ingress.storm_control: stage 3 [edge.p4:74]")
        .assert_prints("Ingress.routes -> Ingress.next_hops (write-read meta.next_hop), a stage later")
        .assert_prints("tbl_edge109 is the code at edge.p4:109")
        .assert_prints("Ingress.routes is merged with the test hdr.ipv4.$valid == 1 at edge.p4:101");
    let advice = "saves 1 stage, leaving 5: keep meta.red and meta.mirrored out of one container (@pa_no_pack)";
    Scratch::new().line("what-if @edge.tofino --as-built").assert_exit(0).assert_prints(advice);
    let unpacked = Build::example().with(|build| build.field("meta.red")["phv_slices"][0]["phv_number"] = 99.into());
    assert_eq!(unpacked.optimum(), 5);
    assert_eq!(
        Scratch::new().line("solve @edge.tofino --as-built --ignore-variable meta.vrf --json").parse_json()["stages"],
        5
    );
}

#[test]
fn pragmas_give_every_table_its_stage() {
    for command in ["solve", "bound"] {
        let scratch = Scratch::new();
        let found = scratch
            .line(&format!("{command} @edge.tofino --as-built --pragmas h.p4 --json"))
            .assert_exit(0)
            .parse_json();
        let hints = found["pragmas"].as_array().unwrap();
        assert!(hints.iter().any(|hint| hint["from"] == hint["to"]), "{found}");
        assert!(hints.iter().any(|hint| hint["construct"] == "statements"), "{found}");
        assert!(hints.iter().all(|hint| hint["construct"] != "condition"), "{found}");
        let text = scratch.read("h.p4");
        assert!(text.contains("// before table Ingress.routes at edge.p4:41, now in stage 2\n@stage(1)"), "{text}");
    }
    let scratch = Scratch::new();
    scratch.line("bound @edge.tofino --as-built --pin Ingress.routes=2 --pragmas h.p4").assert_exit(0);
    assert!(scratch.read("h.p4").starts_with("// no hints") && !scratch.read("h.p4").contains("@stage"));
    scratch.line("solve @pinned.json --pragmas h.p4").assert_refused(&["--pragmas needs a Tofino build"]);
    Build::example().line("bound b --pragmas b/pipe/graphs/dep.json").assert_refused(&["it is an input"]);
}

#[test]
fn a_split_table_is_hinted_with_its_entries() {
    let scratch = Scratch::new();
    let part = |name: &str, stage: u32, entries: u32| {
        let compiled = json!({"stage": stage, "table": "t", "from": "table", "entries": entries});
        json!({"name": name, "demand": {"TCAM": 20}, "compiled": compiled})
    };
    let program = json!({"format": "stagefit-program", "version": 2, "chip": "tofino1", "build": {},
        "blocks": [part("t", 1, 5000), part("t#2", 2, 4000)],
        "dependencies": [{"from": "t", "to": "t#2", "lag": 0, "kind": "part"}]});
    scratch.write("p.json", program.to_string()).line("bound p.json --pragmas h.p4").assert_exit(0);
    assert!(
        scratch.read("h.p4").ends_with("now in stage 1 and 2\n@stage(0, 5000) @stage(1) @placement_priority(-2)\n")
    );
}

#[test]
fn a_build_that_overflows_learns_what_does_and_by_how_much() {
    let short = Build::example()
        .with(|build| build.file(RESOURCES)["resources"]["mau"]["nStages"] = 1.into())
        .without(super::MANIFEST);
    short
        .line("bound b --as-built --limit TCAM=20 --ignore-variable meta.vrf")
        .assert_exit(1)
        .assert_prints("the compiler's placement overflows the chip's 1 stages by 6")
        .assert_prints("TCAM: the tables take 32 and the chip has 20, so at least 12 must go")
        .assert_prints("most of it goes to Ingress.routes (20), Ingress.acl (12)")
        .assert_prints("past the chip's end lie Ingress.acl, Ingress.routes");
    let overflow = &short.line("explain b --as-built --json").parse_json()["overflow"];
    let figures =
        [&overflow["stages_over"], &overflow["shortages"][0]["needed"], &overflow["without_limits"]["stages"]];
    assert_eq!(json!(figures), json!([6, 32, 6]));
    assert!(Build::example().line("bound b --json").parse_json().get("overflow").is_none());
}

#[test]
fn a_plan_shrinks_tables_only_where_memory_runs_out() {
    Build::example()
        .line("plan b --as-built --max-stages 5")
        .assert_exit(0)
        .assert_prints("1 edit makes it fit in 5 stages");
    let crowded = Build::example().line("plan b --as-built --max-stages 1").assert_exit(0);
    crowded.assert_prints("some table must be smaller").assert_prints(": TCAM from");
}

#[test]
fn the_report_has_both_placements() {
    let page = Scratch::new().line("report @edge.tofino --json").assert_exit(0).parse_json();
    assert_eq!(
        json!([page["given_is_compilers"], page["given"]["stages"], page["best"]["stages"]]),
        json!([true, 7, 5])
    );
}

#[test]
fn diff_sees_through_the_names_that_a_new_line_changes() {
    let (scratch, mut old) = (Scratch::new(), Build::example());
    old.field("meta.red")["phv_slices"][0]["phv_number"] = 99.into();
    old.write(&scratch, "old");
    let mut new = Build::example();
    for content in new.0.values_mut() {
        *content = content.to_string().replace("109", "110").replace("104", "105").parse().unwrap();
    }
    new.write(&scratch, "new");
    let found = scratch.line("diff old new --as-built --json").assert_exit(0).parse_json();
    assert_eq!(json!([found["change"], found["compiled_in"]]), json!([1, [7, 7]]));
    let causes = json!([{"difference": "apart", "between": ["Ingress.mirrors", "Ingress.storm_control"],
        "container": "B0", "fields": [["meta.mirrored"], ["meta.red"]]}]);
    assert_eq!(found["causes"], causes);
}

#[test]
fn each_pipe_is_a_problem_of_its_own() {
    let scratch = Scratch::new();
    let freer = Build::example().with(|build| get_array_mut(&mut build.file(super::PHV)["fields"]).clear());
    for (pipe, build) in [("first", Build::example()), ("second", freer)] {
        build.write(&scratch, "b");
        std::fs::rename(scratch.path("b/pipe"), scratch.path(&format!("b/{pipe}"))).unwrap();
    }
    for command in ["solve b", "bound b", "explain b", "diff b b"] {
        let text = scratch.line(&format!("{command} --as-built")).assert_exit(0).stdout;
        let (first, second) = text.split_once("b/second:\n").unwrap();
        assert!(first.contains("lower bound: 6") && second.contains("lower bound: 5"), "{text}");
    }
    let rows = scratch.line("bound b --as-built --json").assert_exit(0).stdout;
    let rows = rows
        .lines()
        .map(|row| row.parse().unwrap())
        .map(|row: serde_json::Value| json!([row["program"], row["lower_bound"]]));
    assert_eq!(json!(rows.collect::<Vec<_>>()), json!([["b/first", 6], ["b/second", 5]]));
    scratch.line("report b -o page.html").assert_refused(&["has several pipes; name one of b/first, b/second"]);

    Build::example().with(|build| build.graph(AFTER, "nodes").clear()).write(&scratch, "b");
    assert!(
        scratch
            .line("bound b --as-built")
            .assert_exit(2)
            .assert_prints("lower bound: 5")
            .stderr
            .contains("b/pipe/graphs/dep.json")
    );
}
