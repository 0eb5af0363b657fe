//! Results on other people's data, against their published figures and the reference checker.

use serde_json::Value;

use crate::export::solve_with_cbc;
use crate::support::{Scratch, get_shared_path};

fn read_rows(path: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(get_shared_path(path)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

fn to_number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// Solves, has the reference checker accept the placement, and checks both ends against the published ones.
fn check(scratch: &Scratch, program: &str, setting: &[&str], limit: &str, published: &[String]) -> Value {
    let found = scratch.json(&[&["solve", program, "-o", "out.csv", "--time-limit", limit], setting].concat(), 0);
    let checked = scratch
        .run_tool("python3", &[&["-B", &get_shared_path("reference/check.py"), program, "out.csv"], setting].concat());
    checked.assert_exit(0).assert_prints(&format!("valid, {} stages", found["stages"]));
    let [lower_bound, upper_bound] = [0, 1].map(|index| published[index].parse::<u64>().unwrap());
    assert!(
        to_number(&found["lower_bound"]) <= upper_bound && to_number(&found["stages"]) >= lower_bound,
        "{program} {setting:?}"
    );
    found
}

#[test]
#[ignore = "needs ../shared"]
fn the_contest_and_the_generated_programs_are_proven() {
    for row in read_rows("data/known.csv") {
        let (program, setting) =
            (get_shared_path(&format!("data/{}", row[0])), ["--chip", &row[1], "--control", &row[2]]);
        assert_eq!(check(&Scratch::new(), &program, &setting, "600", &row[3..])["status"], "optimal", "{row:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_programs_with_divisible_tables_are_proven_within_their_known_bounds() {
    for row in read_rows("data/tables/known.csv") {
        let (scratch, mut program) = (Scratch::new(), get_shared_path(&format!("data/tables/{}.json", row[0])));
        if !row[1].is_empty() {
            scratch
                .run_tool(
                    "python3",
                    &["-B", &get_shared_path("reference/resize.py"), &program, &row[1], &row[2], "p.json"],
                )
                .assert_exit(0);
            program = "p.json".into();
        }
        let found = scratch.json(&["solve", &program, "--time-limit", "600"], 0);
        let [lower_bound, upper_bound] = [3, 4].map(|index| row[index].parse::<u64>().unwrap());
        assert!(
            found["status"] == "optimal" && (lower_bound..=upper_bound).contains(&to_number(&found["stages"])),
            "{row:?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_line_balancing_result_contradicts_the_published_bounds() {
    for row in read_rows("data/salbp/known.csv") {
        let scratch = Scratch::new().on_wall_clock();
        scratch
            .run_tool(
                "python3",
                &[
                    "-B",
                    &get_shared_path("reference/salbp.py"),
                    &get_shared_path(&format!("data/salbp/{}", row[0])),
                    "p",
                ],
            )
            .assert_exit(0);
        check(&scratch, "p", &["--chip", "p/chip.toml"], "0.3", &row[1..]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_p4_program_is_proven() {
    let files =
        std::fs::read_dir(get_shared_path("data/p4")).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let programs: Vec<String> = files.filter(|path| path.ends_with(".json")).collect();
    assert_eq!(programs.len(), 15);
    for program in programs {
        assert_eq!(Scratch::new().json(&["solve", &program], 0)["status"], "optimal", "{program}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn cbc_confirms_the_contests_proofs() {
    for chip in ["q1", "q2"] {
        let scratch = Scratch::new();
        scratch.run(&["solve", &get_shared_path("data/contest"), "--chip", chip, "--proof", "proof"]).assert_exit(0);
        assert_eq!(solve_with_cbc(&scratch, "proof/infeasible.lp"), None);
    }
}
