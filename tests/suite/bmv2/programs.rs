//! Whole programs: the project's example, and real ones.

use std::fs;

use super::*;
use crate::support::{get_project_path, get_shared_path};

#[test]
fn the_firewall_is_as_the_docs_describe_it() {
    let firewall = get_project_path("instances/firewall.json");
    assert_eq!(assert_convert_round_trips(&firewall)["status"], "optimal");
    let program = convert_to_json(&Scratch::new(), &[&firewall]);
    let routes = get_block(&program, "FirewallIngress.routes");
    assert_eq!(routes["demand"], json!({"TABLES": 1, "TERNARY_UNITS": 1, "ACTION_UNITS": 2, "ACTION_BITS": 16}));
    let rows = |resource, entries| json!({"resource": resource, "amount": 1, "entries": entries});
    assert_eq!(routes["memory"], json!([rows("TCAM", 2048), rows("SRAM", 5120)]));
}

#[test]
fn the_released_chip_takes_bmv2_and_the_released_placement_is_judged() {
    let [program, placement, chip] = ["firewall.bmv2.json", "firewall.placement.csv", "rmt.toml"]
        .map(|name| get_project_path(&format!("tests/released/{name}")));
    for setting in [&[][..], &["--chip", &chip]] {
        let verdict = Scratch::new().json(&[&["verify", &program, &placement], setting].concat(), 0);
        assert_eq!(verdict["stages"], 7);
    }
}

#[test]
fn the_firewalls_lines_match_its_source() {
    let [source, json] =
        ["p4", "json"].map(|kind| fs::read_to_string(get_project_path(&format!("instances/firewall.{kind}"))).unwrap());
    let (json, mut checked): (Value, _) = (serde_json::from_str(&json).unwrap(), 0);
    let mut open = vec![&json];
    while let Some(value) = open.pop() {
        if let Some(fragment) = value["source_fragment"].as_str() {
            let line = source.lines().nth(value["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert!(line.contains(fragment.trim_end_matches(" ...")), "{value}");
            checked += 1;
        }
        open.extend(
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|o| o.values())),
        );
    }
    assert!(checked >= 17, "only {checked} lines");
}

#[test]
#[ignore = "needs ../shared"]
fn real_programs_keep_their_tables_and_conditionals() {
    let mut table =
        csv::ReaderBuilder::new().delimiter(b'\t').from_path(get_shared_path("data/p4/EXPECTED.tsv")).unwrap();
    let rows: Vec<(String, String, [usize; 5])> = table.deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty());
    for (name, pipeline, [tables, conditionals, ..]) in rows {
        let program = convert_to_json(
            &Scratch::new(),
            &[&get_shared_path(&format!("data/p4/{name}.json")), "--pipeline", &pipeline],
        );
        let names = program["blocks"].as_array().unwrap().iter().map(|block| block["name"].as_str().unwrap());
        assert_eq!(names.filter(|name| !name.contains('/')).count(), tables + conditionals, "{name} {pipeline}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_program_is_proven_or_has_obstacles_with_lines() {
    let directories = ["p4", "p4-wild", "p4-suite"]
        .map(|directory| fs::read_dir(get_shared_path(&format!("data/{directory}"))).unwrap());
    let paths = directories.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut obstructed = Vec::new();
    for path in paths.filter(|path| path.extension().is_some_and(|kind| kind == "json")) {
        let solved = assert_convert_round_trips(path.to_str().unwrap());
        let Some(obstacles) = solved["obstacles"].as_array() else {
            assert_eq!(solved["status"], "optimal", "{path:?}");
            continue;
        };
        assert_eq!(solved["without_obstacles"]["status"], "optimal", "{path:?}");
        assert!(obstacles.iter().all(|obstacle| obstacle["message"].as_str().unwrap().contains(".p4:")), "{path:?}");
        obstructed.push(path.file_stem().unwrap().to_string_lossy().into_owned());
    }
    obstructed.sort();
    let expected = "action_selector_shared-bmv2 adaptive-routing dash-pipeline-v1model-bmv2 dida-access forloop-bmv2 \
                    issue1097-2-bmv2 issue1566-bmv2 issue696-bmv2 psa-register-complex-bmv2 psfp tassen";
    assert_eq!(obstructed.join(" "), expected);
}

#[test]
#[ignore = "needs ../shared"]
fn no_packet_of_switch_p4_meets_the_writes_of_both_tunnel_tables() {
    let graph = Scratch::new().json(&["graph", &get_shared_path("data/p4/switch-p416.json"), "--all"], 0);
    let between = |link: &&Value| link["from"] == "tunnel" && link["to"] == "tunnel_lookup_miss";
    let kinds: Value =
        graph["dependencies"].as_array().unwrap().iter().filter(between).map(|link| link["kind"].clone()).collect();
    assert_eq!(join_names(&kinds), "control");
}
