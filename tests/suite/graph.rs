use serde_json::json;

use crate::support::{Scratch, get_project_path, get_shared_path};

#[test]
fn lists_typed_dependencies() {
    let graph = Scratch::new().json(&["graph", &get_project_path("instances/four-blocks")], 0);
    assert_eq!([&graph["blocks"], &graph["edges"], &graph["strict_pairs"], &graph["longest_chain"]], [4, 4, 2, 2]);
    let dependencies = graph["dependencies"].as_array().unwrap();
    assert_eq!(dependencies.len(), 4);
    assert!(
        dependencies.contains(&json!({"from": "0", "to": "1", "kind": "write_read", "lag": 1, "variables": ["X0"]}))
    );
    assert!(dependencies.contains(&json!({"from": "0", "to": "2", "kind": "control", "lag": 0})));
}

#[test]
#[ignore = "needs ../shared"]
fn contest_counts_match_the_problem_statement() {
    for (reading, expected) in
        [("paths", [120_423, 120_593, 34]), ("branches", [41_755, 43_677, 31]), ("classic", [1015, 4603, 31])]
    {
        let graph = Scratch::new().json(&["graph", &get_shared_path("data/contest"), "--control", reading], 0);
        assert_eq!([&graph["control_pairs"], &graph["dependent_pairs"], &graph["longest_chain"]], expected);
        assert_eq!([&graph["blocks"], &graph["reachable_pairs"], &graph["strict_pairs"]], [607, 122_847, 3055]);
    }
}

#[test]
fn explicit_dependencies_count_as_pairs_even_against_the_flow() {
    let scratch = Scratch::new();
    let blocks = json!([{"name": "a", "writes": ["v"], "next": ["b"]}, {"name": "b", "reads": ["v"], "next": ["c"]},
        {"name": "c"}, {"name": "d"}]);
    let lags = [("a", "b", 0), ("c", "a", 2), ("c", "a", 1), ("b", "d", 0)];
    let lags = lags.map(|(from, to, lag)| json!({"from": from, "to": to, "lag": lag}));
    scratch.write_json_program("p.json", json!({"blocks": blocks, "dependencies": lags}));
    let graph = scratch.json(&["graph", "p.json"], 0);
    let counts = ["explicit_pairs", "dependent_pairs", "strict_pairs", "strict_chain", "longest_chain"];
    assert_eq!(counts.map(|key| &graph[key]), [3, 3, 2, 4, 4]);
    scratch.line("graph p.json").assert_exit(0).assert_prints("pairs with a dependency                3");
}
