//! The report's data and exit codes. tests/browser drives the page itself.

use itertools::Itertools;
use serde_json::{Value, json};
use stagefit::{Input, Options, Placement, Problem, Report, RunOptions, Stop, solve};

use crate::support::{Scratch, get_project_path, get_shared_path};

/// A scratch directory with `p.json`, a program of these blocks on this chip.
fn with_program(chip: Value, blocks: Value) -> Scratch {
    let scratch = Scratch::new();
    let program = json!({"format": "stagefit-program", "version": 1, "chip": chip, "blocks": blocks});
    scratch.write("p.json", program.to_string());
    scratch
}

/// Blocks `b0`, `b1`, ... in a row, each with the fields of `shared`.
fn build_chain(count: usize, shared: Value) -> Value {
    let block = |index: usize| {
        let mut block = shared.clone();
        block["name"] = format!("b{index}").into();
        block["next"] = (index + 1..count).take(1).map(|next| format!("b{next}")).collect();
        block
    };
    (0..count).map(block).collect()
}

fn extract_page_data(page: &str) -> Value {
    let (_, data) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

fn pluck_key(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn read_problem(path: &str) -> Problem {
    let input = Input::read(get_project_path(path).as_ref(), None).unwrap();
    Problem::new(&input.program, &input.chip, input.control).unwrap()
}

#[test]
fn the_page_is_built_on_the_json() {
    let scratch = Scratch::new();
    let report = scratch.json(&["report", &get_project_path("instances/four-blocks"), "-o", "r.html"], 0);
    assert_eq!(extract_page_data(&scratch.read("r.html")), report);
    assert_eq!([&report["title"], &report["chip"], &report["control"]], ["four-blocks", "q1", "paths"]);
    assert_eq!(pluck_key(&report["best"]["rows"], "stage"), json!([0, 1]));
    assert_eq!(report["best"]["rows"][0]["blocks"], json!(["0", "3"]));
    let tcam = report["resources"].as_array().unwrap().iter().position(|resource| resource["name"] == "TCAM").unwrap();
    assert_eq!(report["best"]["rows"][0]["loads"][tcam], json!({"used": 1, "limit": 1, "over": false}));
    assert_eq!(report["longest_chain"]["links"][0]["variables"], json!(["X0"]));
    assert_eq!([&report["reason"]["kind"], &report["listed"]], ["chain", "all"]);
}

#[test]
fn shows_a_fixed_split_pipelines_and_sources() {
    let report = Scratch::new().json(&["report", &get_project_path("tests/released/firewall.program.json")], 0);
    let part =
        report["blocks"].as_array().unwrap().iter().find(|block| block["name"] == "Ingress.blocklist#2").unwrap();
    assert_eq!(part["part"], json!({"table": "Ingress.blocklist", "number": 2, "of": 2}));
    assert_eq!([&part["pipeline"], &part["source"]], ["ingress", "firewall.p4:98"]);
    assert_eq!(report["reason"]["rules"], json!(["a stage holds at most 106 SRAM"]));
}

#[test]
fn marks_exactly_the_limits_that_a_given_placement_exceeds() {
    let limits = json!({"per_stage": 2, "per_fold": 3, "max_even_stages": 1});
    let chip = json!({"fold": {"offset": 2}, "resources": {"A": limits, "B": {"per_stage": 9}}});
    let scratch = with_program(chip, build_chain(5, json!({"demand": {"A": 1, "B": 1}})));
    scratch.write("given.csv", "0,b0,b1,b2\n1,b3\n2,b4\n");
    scratch
        .run(&["report", "p.json", "given.csv", "-o", "r.html"])
        .assert_exit(1)
        .assert_prints("placement is invalid");

    let given = &extract_page_data(&scratch.read("r.html"))["given"];
    let over: Value = given["rows"].as_array().unwrap().iter().map(|row| pluck_key(&row["loads"], "over")).collect();
    assert_eq!(over, json!([[true, false], [false, false], [false, false]]));
    assert_eq!(
        given["folds"],
        json!([
            {"stages": [0, 2], "loads": [{"used": 4, "limit": 3, "over": true}, null]},
            {"stages": [1, 3], "loads": [{"used": 1, "limit": 3, "over": false}, null]},
        ])
    );
    assert_eq!(given["even_stages"], json!([{"resource": "A", "stages": [0, 2], "used": 2, "limit": 1, "over": true}]));
    assert_eq!([&given["at_fault"], &given["gap"]], [&json!(["b0", "b1", "b2", "b4"]), &Value::Null]);
    let verdict = scratch.json(&["verify", "p.json", "given.csv"], 1);
    assert_eq!(pluck_key(&given["violations"], "message"), pluck_key(&verdict["violations"], "message"));
}

#[test]
fn a_valid_placement_has_a_gap_and_no_rows_for_empty_stages() {
    let scratch = Scratch::new();
    scratch.write("given.csv", "0,0,3\n900001,1,2\n");
    let report = scratch.json(&["report", &get_project_path("instances/four-blocks"), "given.csv"], 0);
    assert_eq!([&report["stages"], &report["given"]["stages"], &report["given"]["gap"]], [2, 900_002, 900_000]);
    assert_eq!(pluck_key(&report["given"]["rows"], "stage"), json!([0, 900_001]));
}

#[test]
fn a_flood_of_dependencies_is_cut_short_and_hides_no_limit() {
    let scratch = with_program("q1".into(), build_chain(300, json!({"writes": ["x"], "demand": {"ALU": 1}})));
    scratch.write("given.csv", (0..300).fold("0".to_owned(), |row, block| format!("{row},b{block}")));
    let report = scratch.json(&["report", "p.json", "given.csv"], 1);
    let [violations, suspects] = ["violations", "suspects"].map(|key| report["given"][key].as_array().unwrap());
    assert!(violations.len() < 1000 && violations.last().unwrap()["rule"] == "per_stage");
    assert_eq!(report["given"]["unlisted_violations"], 300 * 299 / 2 + 1 - violations.len());
    assert_eq!(suspects.len(), 299);
    assert!(suspects.iter().all(|suspect| violations.iter().any(|found| found["suspect"] == suspect["name"])));
    assert_eq!(report["listed"], "essential");
    assert_eq!(report["dependencies"].as_array().unwrap().len(), 299);
}

#[test]
fn the_blocks_that_were_moved_are_the_suspects() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let problem = read_problem("instances/router");
    let best = solve(&problem, &Options::default()).unwrap().placement.unwrap();
    let late: Vec<&str> = best.iter().filter(|&(_, stage)| stage >= 17).map(|(block, _)| block).collect();
    for _ in 0..10 {
        let moved = random.choose_multiple(late.iter().copied(), 3);
        let given = best.iter().map(|(block, stage)| (block, if moved.contains(&block) { stage - 17 } else { stage }));
        let mut file = Vec::new();
        Placement::from_iter(given).write_csv(&mut file).unwrap();
        let report =
            scratch.write("s.csv", file).line("report @router s.csv --json --time-limit 0").assert_exit(1).parse_json();
        let suspects: Vec<String> = serde_json::from_value(pluck_key(&report["given"]["suspects"], "name")).unwrap();
        assert_eq!(suspects.iter().sorted().collect_vec(), moved.iter().sorted().collect_vec());
    }
}

/// A switch with `width` arms that write a variable, and then as many blocks that read it.
fn write_switch_and_join(width: usize) -> Scratch {
    let name = |index: usize| format!("b{index}");
    let block = |index: usize| match index {
        0 => json!({"name": name(0), "next": (1..=width).map(name).collect_vec()}),
        _ if index <= width => json!({"name": name(index), "writes": ["v"], "next": [name(width + 1)]}),
        _ => {
            json!({"name": name(index), "reads": ["v"], "next": (index + 1..=2 * width).take(1).map(name).collect_vec()})
        }
    };
    with_program("q1".into(), (0..=2 * width).map(block).collect())
}

#[cfg(target_os = "linux")]
fn run_within_gibibyte(scratch: &Scratch, line: &str) -> crate::support::Output {
    let script = format!(r#"ulimit -v 1048576; "$0" {line} --control classic --threads 2 --json"#);
    scratch.run_tool("bash", &["-c", &script, crate::support::STAGEFIT])
}

#[test]
#[cfg(target_os = "linux")]
fn of_millions_of_dependencies_each_block_keeps_its_tightest() {
    let report = run_within_gibibyte(&write_switch_and_join(3000), "report p.json").assert_exit(0).parse_json();
    assert_eq!([&report["listed"], &report["reason"]["kind"]], ["tightest", "chain"]);
    let dependencies = report["dependencies"].as_array().unwrap();
    let on_the_variable = || dependencies.iter().filter(|dependency| dependency["kind"] == "write_read");
    assert_eq!(["from", "to"].map(|end| on_the_variable().map(|pair| pair[end].as_str()).unique().count()), [3000; 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn dependencies_on_a_thousand_variables_each_are_cut_short() {
    let variables = (0..1000).map(|index| format!("v{index}")).collect_vec();
    let scratch = with_program("q1".into(), build_chain(240, json!({"writes": variables})));
    scratch.write("s.csv", (0..240).fold("0".to_owned(), |row, block| format!("{row},b{block}")));
    let report = run_within_gibibyte(&scratch, "report p.json s.csv").assert_exit(1).parse_json();
    assert_eq!(report["listed"], "essential");
    let listed = report["given"]["violations"].as_array().unwrap().len();
    assert_eq!(report["given"]["unlisted_violations"], 240 * 239 / 2 - listed);
}

#[test]
fn a_page_in_a_hurry_says_what_it_lacks() {
    let problem = read_problem("instances/four-blocks");
    let outcome = solve(&problem, &Options::default()).unwrap();
    let first = Report::of_placements(problem.into(), &outcome, None).unwrap();
    let second = first.clone().with_dependencies(&outcome).unwrap();
    let third = second.clone().with_reason(&outcome, &RunOptions::default()).unwrap();
    let claims = [first, second, third].map(|step| json!([json!(step)["listed"], json!(step)["reason"]["kind"]]));
    assert_eq!(claims, [json!(["none", null]), json!(["all", null]), json!(["all", "chain"])]);
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_or_sigterm_still_gives_a_page() {
    for signal in ["INT", "TERM"] {
        // Every block is needed, and that takes a solve for each to show.
        let chip = json!({"resources": {"A": {"per_stage": 4999}}});
        let scratch = with_program(chip, build_chain(5000, json!({"demand": {"A": 1}})));
        // The last of the signals that it catches is SIGTERM, bit 14 of the mask.
        let is_ready = r#"(( 0x$(awk '/SigCgt/ {print $2}' /proc/$!/status) & 1 << 14 ))"#;
        let script = format!(
            r#""$0" report p.json -o r.html --time-limit 600 &
            until [[ /proc/$!/exe -ef $0 ]] && {is_ready}; do sleep 0.01; done; sleep 0.2; kill -{signal} $!; wait $!"#
        );
        scratch.run_tool("bash", &["-c", &script, crate::support::STAGEFIT]).assert_exit(130);
        assert_eq!(extract_page_data(&scratch.read("r.html"))["best"]["valid"], true);
        assert_eq!(scratch.path("").read_dir().unwrap().count(), 2);
    }
}

#[test]
fn lists_every_data_dependency_where_control_has_too_many() {
    let (scratch, router) = (Scratch::new(), get_project_path("instances/router"));
    let on_variables = |listing: Value| -> Vec<Value> {
        let all = listing["dependencies"].as_array().unwrap();
        all.iter().filter(|dependency| dependency["kind"] != "control").cloned().collect()
    };
    // The reason for so few stages is a chain, which needs no shrinking.
    let report = scratch.json(&["report", &router, "--max-stages", "1"], 1);
    assert_eq!(report["listed"], "data");
    assert_eq!(on_variables(report), on_variables(scratch.json(&["graph", &router, "--all"], 0)));
}

#[test]
fn proven_infeasibility_exits_with_1_and_still_gets_its_page() {
    let chip = json!({"stages": 2, "resources": {"A": {"per_stage": 1}}});
    for (blocks, kind) in [
        (build_chain(3, json!({"writes": ["x"]})), "chain"),
        (build_chain(1, json!({"demand": {"A": 2}})), "too_large"),
    ] {
        let scratch = with_program(chip.clone(), blocks);
        scratch.run(&["report", "p.json", "-o", "r.html"]).assert_exit(1).assert_prints("does not fit the chip");
        let report = extract_page_data(&scratch.read("r.html"));
        assert_eq!([&report["fits_chip"], &report["reason"]["kind"]], [&json!(false), &json!(kind)]);
    }
}

#[test]
fn no_name_can_leave_the_data() {
    let names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "/*script*/", "/*data*/"];
    let scratch = with_program("q1".into(), names.map(|name| json!({"name": name})).into_iter().collect());
    let report = scratch.json(&["report", "p.json", "-o", "r.html"], 0);
    let page = scratch.read("r.html");
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert_eq!(extract_page_data(&page), report);
}

#[test]
fn bad_usage_leaves_an_earlier_page_alone() {
    let (scratch, program) = (Scratch::new(), get_project_path("instances/four-blocks"));
    scratch.write("r.html", "earlier").write("given.csv", "0,nobody\n");
    scratch.run(&["report", &program]).assert_refused(&["-o", "--json"]);
    scratch.run(&["report", &program, "given.csv", "-o", "r.html"]).assert_refused(&["given.csv:1", "nobody"]);
    scratch.run(&["report", &program, "-o", "missing/r.html"]).assert_refused(&["cannot be written"]);
    assert_eq!(scratch.read("r.html"), "earlier");
}

#[test]
fn a_reason_without_time_to_shrink_is_not_called_minimal() {
    let problem = read_problem("tests/released/firewall.program.json");
    let outcome = solve(&problem, &Options::default()).unwrap();
    for (stop, minimal) in [(Stop::never(), true), (Stop::after(std::time::Duration::ZERO), false)] {
        let report = Report::new(&problem, &outcome, None, &Options { stop, ..Options::default() }).unwrap();
        assert_eq!(json!(report)["reason"]["minimal"], minimal);
    }
}

#[test]
fn the_library_takes_a_placement_that_no_file_could_hold() {
    let problem = read_problem("instances/four-blocks");
    let outcome = solve(&problem, &Options::default()).unwrap();
    let given = Placement::from_iter([("0", 0), ("1", u32::MAX), ("stranger", 1)]);
    let report = json!(Report::new(&problem, &outcome, Some(&given), &Options::default()).unwrap());
    assert_eq!(
        pluck_key(&report["given"]["violations"], "rule"),
        json!(["unknown_block", "unplaced", "unplaced", "unplaced"])
    );
    assert_eq!(pluck_key(&report["given"]["rows"], "blocks"), json!([["0"]]));
}

#[test]
#[ignore = "needs ../shared"]
fn the_contest_has_its_known_optima_and_chain() {
    for (chip, optimum) in [("q1", 54), ("q2", 40)] {
        let report = Scratch::new().json(&["report", &get_shared_path("data/contest"), "--chip", chip], 0);
        assert_eq!([&report["best"]["stages"], &report["lower_bound"]], [optimum, optimum]);
        let lags = pluck_key(&report["longest_chain"]["links"], "lag");
        assert_eq!(lags.as_array().unwrap().iter().filter(|&lag| lag == 1).count() + 1, 34);
    }
}

#[test]
fn resources_are_called_irrelevant_only_if_the_chain_is_as_long_as_the_optimum() {
    let scratch = Scratch::new();
    for (line, expected) in [("@router --max-stages 30", false), ("@four-blocks --max-stages 1", true)] {
        let report = scratch.line(&format!("report {line} --json")).assert_exit(1).parse_json();
        assert_eq!((&report["reason"]["kind"], &report["chain_equals_optimum"]), (&json!("chain"), &json!(expected)));
    }
}
