//! `stagefit crossbar`, through the real binary.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::support::{STAGEFIT, Scratch, get_project_path};

const HEADER: &str = "cycle,input,route,priority,payload\n";
const ENDLESS: &str = "--traffic uniform --cycles 1000000000000000";

fn split_arguments(line: &str) -> Vec<&str> {
    ["crossbar"].into_iter().chain(line.split(' ')).collect()
}

fn write_trace(content: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.csv", content);
    scratch
}

fn read_example() -> String {
    std::fs::read_to_string(get_project_path("instances/crossbar.csv")).unwrap()
}

fn to_number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn simulate_reports_and_writes_each_departure() {
    // Inputs 0 and 1 contend for output 2, and the packet on input 3 has wrong parity.
    let scratch = write_trace("cycle,input,route,priority,payload,parity\n5,0,54,0,1,\n5,1,2,1,3,0\n5,3,0,0,0,1\n");
    let expected = json!({
        "scheduler": "diagonal", "complete": true, "cycles": 7, "offered": 3, "delivered": 2, "dropped": 1,
        "drops": {"parity": 1, "buffer_full": 0, "reset": 0}, "throughput": 2.0 / 28.0, "waiting": 1,
        "latency": {"high": {"packets": 1, "mean": 0.0, "max": 0}, "low": {"packets": 1, "mean": 1.0, "max": 1}},
    });
    assert_eq!(scratch.json(&split_arguments("simulate t.csv -o out.csv"), 0), expected);
    let rows = "cycle,output,route,priority,payload,parity,input,arrived\n5,2,16,1,3,0,1,5\n6,2,13,0,1,0,0,5\n";
    assert_eq!(scratch.read("out.csv"), rows);
    scratch
        .run(&split_arguments("simulate t.csv --reset 6 -o out.csv"))
        .assert_exit(0)
        .assert_prints("2 (wrong parity 1, buffer full 0, reset 1)");
}

#[test]
fn a_full_buffer_drops_and_the_bound_knows_it() {
    // One output serves 40 cycles of arrivals, and then the 63 packets that are left.
    let rows = iproduct!(0..40, 0..4).map(|(cycle, input)| format!("{cycle},{input},0,0,0\n")).join("");
    let scratch = write_trace(format!("{HEADER}{rows}"));
    let report = scratch.json(&split_arguments("simulate t.csv"), 0);
    assert_eq!([&report["delivered"], &report["drops"]["buffer_full"]], [103, 57]);
    let bound = scratch.json(&split_arguments("bound t.csv -o best.csv"), 0);
    assert_eq!((&bound["status"], &bound["delivered"]), (&json!("optimal"), &json!(103)));
    assert_eq!(scratch.read("best.csv").lines().count(), 104);
}

#[test]
fn bound_shows_each_schedulers_gap() {
    let scratch = write_trace(read_example());
    let bound = scratch.json(&split_arguments("bound t.csv"), 0);
    for gap in bound["schedulers"].as_array().unwrap() {
        let report = scratch
            .json(&split_arguments(&format!("simulate t.csv --scheduler {}", gap["scheduler"].as_str().unwrap())), 0);
        assert_eq!(to_number(&gap["waiting_gap"]), to_number(&report["waiting"]) - to_number(&bound["waiting"]));
    }
    scratch
        .run(&split_arguments("bound t.csv"))
        .assert_exit(0)
        .assert_prints("optimal: no scheduler delivers more than 12 of 12");
}

#[test]
fn glpk_and_cbc_confirm_the_exported_optimum() {
    let scratch = Scratch::new();
    let after = |text: &str, mark: &str| -> f64 {
        let (_, rest) = text.split_once(mark).unwrap_or_else(|| panic!("no {mark:?} in:\n{text}"));
        rest.split_whitespace().next().unwrap().parse().unwrap()
    };
    // One overflows, one is solved in many parts, and one needs a search, because its relaxation is not tight.
    let traffics = [
        ("hot-spot --cycles 60", true),
        ("uniform --load 0.5 --cycles 150", false),
        ("uniform --cycles 20 --seed 1", false),
    ];
    for ((traffic, drops), (file, flag)) in iproduct!(traffics, [("m.lp", "--lp"), ("m.mps", "--freemps")]) {
        let bound = scratch.json(&split_arguments(&format!("bound --traffic {traffic} --export {file}")), 0);
        let refused = to_number(&bound["offered"]) - to_number(&bound["delivered"]);
        assert_eq!(refused > 0.0, drops);
        let optimum = refused * to_number(&bound["refusal_cost"]) + to_number(&bound["waiting"]);
        scratch.run_tool("glpsol", &[flag, file, "-o", "glpk.txt"]).assert_exit(0).assert_prints("INTEGER OPTIMAL");
        assert_eq!(after(&scratch.read("glpk.txt"), "objective ="), optimum);
        let cbc = scratch.run_tool("cbc", &[file, "solve"]).assert_exit(0).assert_prints("Optimal solution found");
        assert_eq!(after(&cbc.stdout, "Objective value:"), optimum);
    }
}

#[test]
fn idle_gaps_and_empty_traces_are_fine() {
    let rows = iproduct!([0, 1_000_000_000_000_000_u64], 0..2).map(|(cycle, input)| format!("{cycle},{input},0,1,0\n"));
    for (rows, expected) in [(rows.collect(), [4, 4]), (String::new(), [0, 0])] {
        for command in ["simulate t.csv", "bound t.csv"] {
            let result = write_trace(format!("{HEADER}{rows}")).json(&split_arguments(command), 0);
            assert_eq!([&result["delivered"], &result["waiting"]], expected);
        }
    }
}

#[test]
fn a_trace_as_people_save_it_gives_the_same_result() {
    let plain = read_example();
    let reversed_columns = plain.lines().map(|line| line.rsplit(',').join(",")).join("\n");
    let variants = [
        format!("\u{feff}Bench run 3\r\n\r\n{}", plain.replace(',', ";").replace('\n', "\r\n;;;;\r\n")),
        plain.to_uppercase().replace(',', "\t"),
        plain.replace('\n', ",note\n"),
        format!("{HEADER}{}", plain.lines().skip(1).sorted().rev().join("\n")),
        reversed_columns,
    ];
    let result = |text: &String| {
        let scratch = write_trace(text);
        (scratch.json(&split_arguments("simulate t.csv -o out.csv"), 0), scratch.read("out.csv"))
    };
    variants.iter().for_each(|variant| assert_eq!(result(variant), result(&plain), "{variant}"));
}

#[test]
fn a_bad_trace_is_refused_with_line_and_cause() {
    let rows = [
        ("0,0,2,0,0", "input 0 has two packets in cycle 0"),
        ("1,4,0,0,0", "input must be an integer from 0 to 3"),
        ("1,0,64,0,0", "route must"),
        ("1,0,0,2,0", "priority must"),
        ("1,0,0,0,16", "payload must"),
        ("1,0,0,0", "an empty cell"),
        ("-1,0,0,0,0", "cycle must"),
        ("1000000000000001,0,0,0,0", "cycle must"),
        ("1,0,0,0,0,1", "has 6 cells"),
    ];
    let files = rows.map(|(row, cause)| (format!("{HEADER}0,0,1,0,0\n{row}\n"), "t.csv:3:", cause));
    let headers = [
        (String::new(), "t.csv:1:", "header is missing"),
        (format!("0,0,1,0,0\n{HEADER}"), "t.csv:1:", "header is missing"),
        (format!("0,O,1,0,0\n{HEADER}"), "t.csv:1:", "above the header"),
        (format!("0;0;1;0;0\n{HEADER}1,0,1,0,0\n"), "t.csv:1:", "above the header"),
        ("cycle,input,route,payload\n".into(), "t.csv:1:", "priority is missing"),
        (format!("Input,{HEADER}"), "t.csv:1:", "repeated"),
    ];
    for ((content, line, cause), command) in iproduct!(files.iter().chain(&headers), ["simulate", "bound"]) {
        let scratch = write_trace(content);
        scratch.run(&split_arguments(&format!("{command} t.csv -o out.csv"))).assert_refused(&[line, cause]);
        assert!(!scratch.path("out.csv").exists());
    }
}

#[test]
fn bad_usage_and_input_past_a_limit_are_refused() {
    let scratch = write_trace(HEADER);
    for (line, cause) in [
        ("simulate", "TRACE"),
        ("simulate t.csv --load 0.5", "cannot be used with"),
        ("simulate --traffic uniform --load 1.5", "a fraction from 0 to 1"),
        ("bound --traffic uniform --cycles 5001", "limit is 20000"),
        (&format!("bound {ENDLESS}"), "at most 500000 cycles"),
        ("bound t.csv --export m.txt", ".lp or .mps"),
        ("bound t.csv --export m.lp", "no model to export"),
    ] {
        scratch.run(&split_arguments(line)).assert_refused(&[cause]);
    }
}

#[test]
fn generated_traffic_has_its_stated_shape_and_replays() {
    let scratch = Scratch::new();
    // The fraction of packets for output 0, and of packets for the same output as the one before.
    for (pattern, hot, repeats) in [("uniform", 0.25, 0.25), ("hot-spot", 0.625, 0.44), ("bursty", 0.25, 0.91)] {
        let traffic = format!("--traffic {pattern} --load 0.6 --high 0.2 --corrupt 0.1 --cycles 20000 --seed 3");
        scratch.run(&split_arguments(&format!("generate {traffic} -o t.csv"))).assert_exit(0);
        let report = scratch.json(&split_arguments("simulate t.csv"), 0);
        assert_eq!(report["latency"], scratch.json(&split_arguments(&format!("simulate {traffic}")), 0)["latency"]);
        let cells = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<u32>>();
        let rows = scratch.read("t.csv").lines().skip(1).map(cells).sorted_by_key(|row| row[1]).collect_vec();
        let get_fraction = |count: usize| count as f64 / rows.len() as f64;
        for (found, stated) in [
            (rows.len() as f64 / 80_000.0, 0.6),
            (get_fraction(rows.iter().filter(|row| row[3] == 1).count()), 0.2),
            (to_number(&report["drops"]["parity"]) / to_number(&report["offered"]), 0.1),
            (get_fraction(rows.iter().filter(|row| row[2] % 4 == 0).count()), hot),
            (get_fraction(rows.windows(2).filter(|pair| pair[0][2] % 4 == pair[1][2] % 4).count()), repeats),
        ] {
            assert!((found - stated).abs() < 0.025, "{pattern}: {found} is not {stated}");
        }
    }
}

#[test]
fn sweep_gives_the_figures_of_simulate_as_csv_and_plot() {
    let scratch = Scratch::new();
    let sweep = scratch.json(&split_arguments("sweep --steps 5 --cycles 2000 -o s.csv --plot s.svg"), 0);
    let mut report =
        scratch.json(&split_arguments("simulate --traffic uniform --cycles 2000 --load 0.6 --scheduler 2drr"), 0);
    report["load"] = json!(0.6);
    assert_eq!(sweep["points"][5], report);
    let row = format!(
        "0.6,2drr,{:.4},{:.3},",
        to_number(&report["throughput"]),
        to_number(&report["latency"]["high"]["mean"])
    );
    assert!(scratch.read("s.csv").lines().nth(6).unwrap().starts_with(&row));
    assert_eq!(scratch.read("s.svg").matches("<circle").count(), 3 * 10);
}

#[test]
fn a_time_out_is_never_a_proof() {
    let scratch = Scratch::new();
    let bound = scratch.json(&split_arguments("bound --traffic hot-spot --time-limit 0"), 3);
    assert_eq!((&bound["status"], &bound["upper_bound"]), (&json!("feasible"), &json!(800)));
    assert_eq!(
        scratch.json(&split_arguments(&format!("simulate {ENDLESS} --load 0 --time-limit 0.000005")), 3)["complete"],
        false
    );
    let sweep = scratch.json(&split_arguments(&format!("sweep {ENDLESS} --time-limit 0.000005 --plot s.svg")), 3);
    assert_eq!(sweep, json!({"complete": false, "points": []}));
}

#[test]
#[cfg(unix)]
fn ctrl_c_ends_a_run_with_its_result() {
    let scratch = Scratch::new();
    let line = format!("simulate {ENDLESS} -o /dev/stdout");
    let mut child = scratch
        .command(STAGEFIT, &split_arguments(&line))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    // The first line shows that the run, and so the handler, is in place.
    lines.next().unwrap();
    scratch.run_tool("sh", &["-c", &format!("kill -INT {}", child.id())]).assert_exit(0);
    assert!(lines.all(|line| line.split(',').count() == 8));
    assert!(
        crate::support::Output::from(child.wait_with_output().unwrap()).assert_exit(130).stderr.contains("latency low")
    );
}
