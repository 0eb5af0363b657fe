//! The small files in tests/cases/p4, each of which shows one rule. Their results are model-labelled.

use super::*;
use crate::support::get_project_path;

fn get_case_path(name: &str) -> String {
    get_project_path(&format!("tests/cases/p4/{name}.json"))
}

#[test]
fn each_case_has_its_optimum() {
    let optima = [
        ("three-tables-two-stages", 2),
        ("exact-packing", 1),
        ("action-crossbar", 2),
        ("action-run-fallback", 1),
        ("exit-then-table", 1),
        ("field-list-read", 1),
        ("remove-header", 1),
        ("register-read-test-write", 1),
        ("register-in-one-action", 1),
        ("three-arrays-in-one-action", 3),
        ("dependent-statements", 2),
        ("log-without-arguments", 1),
        ("empty-field-entry", 1),
        ("version-1-1", 1),
    ];
    for (name, stages) in optima {
        let solved = assert_convert_round_trips(&get_case_path(name));
        assert_eq!(json!([solved["status"], solved["stages"]]), json!(["optimal", stages]), "{name}");
    }
}

#[test]
fn each_obstacle_has_its_lines_a_way_out_and_a_count_without_it() {
    let obstacles = [
        ("register-twice", "register_cells", &[10, 20][..], "two cells of register seen", "a register of its own", 1),
        ("register-in-both-pipelines", "register_in_pipelines", &[10, 20], "register shared is used in", "metadata", 1),
        ("register-around-table", "register_around_table", &[10, 20, 30], "lookup in table advance", "recirculate", 3),
        ("counter-in-dependent-tables", "users_apart", &[10, 20], "users of counter lost", "each user its own", 2),
        ("key-too-wide", "key_too_wide", &[10], "has 672 bits, and 640 fit", "fewer bits", 1),
        ("array-too-large", "array_too_large", &[10], "has 131072 cells, and 108544 fit", "split it", 1),
    ];
    for (name, kind, lines, fault, way_out, stages) in obstacles {
        let solved = assert_convert_round_trips(&get_case_path(name));
        let [obstacle] = &solved["obstacles"].as_array().unwrap()[..] else { panic!("{solved}") };
        assert_eq!(
            json!([solved["status"], obstacle["kind"], solved["stages_without_obstacles"]]),
            json!(["infeasible", kind, stages])
        );
        let message = obstacle["message"].as_str().unwrap();
        let locations = lines.iter().map(|line| format!("{name}.p4:{line}"));
        locations
            .chain([fault, way_out].map(String::from))
            .for_each(|part| assert!(message.contains(&part), "{part}: {message}"));
        Scratch::new()
            .run(&["solve", &get_case_path(name)])
            .assert_exit(1)
            .assert_prints(message)
            .assert_prints(&format!("stages: {stages},"));
    }
}

#[test]
fn a_little_more_memory_saves_a_stage() {
    let (scratch, program) = (Scratch::new(), get_case_path("table-just-too-large"));
    let advice = scratch.json(&["what-if", &program], 0);
    let flags = advice["changes"].as_array().unwrap().iter().filter_map(|change| change["flag"].as_str());
    assert_eq!(flags.filter(|flag| flag.contains("SRAM")).collect::<Vec<_>>(), ["--limit SRAM=110"]);
    assert_eq!(scratch.json(&["solve", &program], 0)["stages"], 2);
    assert_eq!(scratch.json(&["solve", &program, "--limit", "SRAM=110"], 0)["stages"], 1);
}

#[test]
fn the_flag_of_a_return_is_explained() {
    let explained = Scratch::new().run(&["explain", &get_case_path("return-flag")]).assert_exit(0);
    explained
        .assert_prints("m.hasReturned is p4c's flag for the early `return` at return-flag.p4:30")
        .assert_prints("`else`");
    let glossary = &Scratch::new().json(&["explain", &get_case_path("return-flag")], 0)["glossary"];
    assert!(glossary["m.hasReturned"].as_str().unwrap().contains("`else`"));
}

#[test]
fn a_psa_counter_takes_its_memory() {
    assert_eq!(assert_convert_round_trips(&get_case_path("psa-counter-memory"))["loads"]["SRAM"], json!([64]));
}
