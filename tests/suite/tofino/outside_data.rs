//! Real builds, against the figures of an independent model.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Scratch, get_shared_path};

/// That model takes dependencies from the graph after placement alone, which can be weaker for a split table's parts.
/// It has no figure for sidecar.
const RAISED: [(&str, u64); 2] = [("netassay-v3", 11), ("sidecar", 20)];

#[test]
#[ignore = "needs ../shared"]
fn as_built_each_compilers_placement_verifies_and_each_optimum_is_proven_and_explained() {
    let table = std::fs::read_to_string(get_shared_path("data/tofino/EXPECTED.tsv")).unwrap();
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let (scratch, build, number) =
            (Scratch::new(), get_shared_path(&format!("data/tofino/{}", row[0])), |at: usize| {
                row[at].parse::<u64>().ok()
            });
        let overflows = row[0] == "fabric-overflow";
        let found = scratch.json(&["bound", &build, "--as-built"], overflows.into());
        let optimum =
            RAISED.iter().find(|raised| raised.0 == row[0]).map_or_else(|| number(6), |raised| Some(raised.1));
        assert_eq!(
            json!([found["stages"], found["lower_bound"], found["proven"]]),
            json!([number(2), optimum, true]),
            "{row:?}"
        );
        let rules: Vec<&Value> = found["violations"].as_array().unwrap().iter().map(|it| &it["rule"]).collect();
        assert_eq!(json!(rules), if overflows { json!(["chip_stages"]) } else { json!([]) }, "{row:?}");
        assert_eq!(found["build"]["broken_rules"], json!([]), "{row:?}");
        let reason = &scratch.json(&["explain", &build, "--as-built", "--time-limit", "60"], 0)["reason"];
        assert!(optimum == Some(1) || reason["kind"] == "chain" || reason["minimal"] == true, "{row:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_context_gives_the_same_demands_as_the_resources() {
    for name in ["fabric-int", "fabric-overflow", "netassay-v3", "tna_alpm", "tna_register"] {
        let (scratch, build) = (Scratch::new(), get_shared_path(&format!("data/tofino/{name}/pipe")));
        for file in ["context.json", "graphs/dep.json"] {
            scratch.write(&format!("b/{file}"), std::fs::read(format!("{build}/{file}")).unwrap());
        }
        let [full, lesser] = [build.as_str(), "b"].map(|build| {
            let mut program = scratch.run(&["convert", build, "--as-built", "-o", "-"]).assert_exit(0).parse_json();
            let mut demands = |key: &str| {
                std::mem::take(program[key].as_array_mut().unwrap()).into_iter().map(|mut it| it["demand"].take())
            };
            let mut all: Vec<Value> = demands("blocks").chain(demands("same_stage")).collect();
            all.iter_mut().for_each(|demand| _ = demand.as_object_mut().unwrap().shift_remove("HASH_DIST"));
            all
        });
        assert_eq!(full, lesser, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_builds_with_two_pipes_without_graphs_or_mixed_up() {
    let (scratch, path) = (Scratch::new(), |name: &str| get_shared_path(&format!("data/tofino/{name}")));
    assert_eq!(scratch.run(&["bound", &path("tna_32q_2pipe"), "--json"]).assert_exit(0).stdout.lines().count(), 2);
    scratch.run(&["bound", &path("studio-tna-action-selector")]).assert_refused(&["built without -g"]);
    for (build, file) in [("fabric", "graphs/dep.json"), ("fabric-large", "context.json")] {
        scratch.write(&format!("b/{file}"), std::fs::read(path(&format!("{build}/pipe/{file}"))).unwrap());
    }
    scratch.line("bound b").assert_refused(&["come from different builds"]);
}

/// The directory of each pipe with a dependency graph.
fn list_real_pipes() -> Vec<PathBuf> {
    let list_entries =
        |directory: PathBuf| directory.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let builds = ["data/tofino", "data/tofino-recompiled"]
        .into_iter()
        .flat_map(|root| list_entries(get_shared_path(root).into()));
    builds.flat_map(list_entries).filter(|pipe| pipe.join("graphs/dep.json").exists()).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn each_real_program_admits_its_compilers_placement_and_has_a_certified_bound() {
    let pipes = list_real_pipes();
    assert!(pipes.len() >= 29, "{pipes:?}");
    for pipe in pipes.iter().map(|pipe| pipe.to_str().unwrap()) {
        let scratch = Scratch::new();
        let output = scratch.run(&["bound", pipe, "--json", "--proof", "proof"]);
        assert!(!output.stderr.contains("rule") && !output.stderr.contains("left out"), "{output:?}");
        let found = output.parse_json();
        let violations = found["violations"].as_array().unwrap();
        assert!(violations.iter().all(|violation| violation["rule"] == "chip_stages"), "{pipe}");
        // The model as built has no instruction memory, so it limits the bound only where no rows are charged.
        let charges_rows = found["loads"]["ACTION_ROWS"].as_array().unwrap().iter().any(|load| load != 0);
        let max_bound = if charges_rows { &found["compiler_stages"] } else { &found["as_built"]["stages"] };
        assert!(found["proven"] == true && found["lower_bound"].as_u64() <= max_bound.as_u64(), "{pipe}");
        assert_eq!(scratch.json(&["check", pipe, "proof"], 0)["lower_bound"], found["lower_bound"], "{pipe}");

        let program = scratch.run(&["convert", pipe, "-o", "-"]).assert_exit(0).parse_json();
        let find_block =
            |name: &Value| program["blocks"].as_array().unwrap().iter().find(|it| it["name"] == *name).unwrap();
        for lag in program["dependencies"].as_array().unwrap().iter().filter(|lag| lag["kind"] == "write_read") {
            let reads = find_block(&lag["to"])["reads"].as_array();
            let fields = lag["variables"].as_array().into_iter().flatten();
            assert!(fields.into_iter().all(|field| reads.unwrap().contains(field)), "{pipe}: {lag}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_recompile_beats_a_bound_and_most_reach_it() {
    let table = std::fs::read_to_string(get_shared_path("data/tofino-recompiled/RESULTS.tsv")).unwrap();
    let get_bound =
        |build: &str| Scratch::new().json(&["bound", &get_shared_path(build)], 0)["lower_bound"].as_u64().unwrap();
    let mut reached_count = 0;
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let shortest: u64 = row.last().unwrap().parse().unwrap();
        let build = match row[0] {
            "fabric_int" => "data/tofino/fabric-int".into(),
            "sidecar" => "data/tofino/sidecar".into(),
            name => format!("data/tofino-recompiled/{name}"),
        };
        let bound = get_bound(&build);
        assert!(bound <= shortest, "{row:?}");
        reached_count += usize::from(bound == shortest);
        if ["flowrest", "scallop"].contains(&row[0]) {
            assert_eq!(get_bound(&format!("{build}-shortest")), bound);
        }
    }
    assert!(reached_count >= 9, "{reached_count}");
}

#[test]
#[ignore = "needs ../shared"]
fn capacity_gives_the_routes_of_a_build_that_overflows() {
    let (scratch, build, table) =
        (Scratch::new(), get_shared_path("data/tofino/fabric-overflow"), "FabricIngress.forwarding.routing_v4");
    let found = &scratch.json(&["capacity", &build, table, "--max-stages", "12"], 0)["tables"][0];
    let entries = found["entries"].as_u64().unwrap();
    assert!(found["proven"] == true && (30_000..110_000).contains(&entries), "{found}");
    scratch.run(&["solve", &build, "--size", &format!("{table}={}", entries + 1), "--proof", "proof"]).assert_exit(1);
    let checked = scratch.json(&["check", &build, "proof", "--size", &format!("{table}={}", entries + 1)], 0);
    assert_eq!(checked["lower_bound"], 13);
}
