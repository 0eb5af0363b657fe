//! The model against something other than itself: packets, and paths.

mod paths;
mod program;
mod rewrites;
mod source_order;
mod staged;

use std::collections::HashMap;

use fastrand::Rng;
use program::Program;
use serde_json::Value;
use source_order::State;

use super::convert_to_json;
use crate::seeds::seeds;
use crate::support::Scratch;

/// Seeded programs, each saved as `p.json`.
fn generate_programs(count: u64) -> impl Iterator<Item = (Program, Scratch, Rng)> {
    seeds(count).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let program = Program::random(&mut rng);
        let scratch = program.to_file().save();
        (program, scratch, rng)
    })
}

fn list_dependencies(scratch: &Scratch) -> Vec<Value> {
    scratch.json(&["graph", "p.json", "--all"], 0)["dependencies"].as_array().unwrap().clone()
}

/// Blocks start anywhere and move on until the dependencies and groups hold, so that free ones come in any order.
fn generate_placement(converted: &Value, dependencies: &[Value], rng: &mut Rng) -> HashMap<String, u64> {
    let name = |value: &Value| value.as_str().unwrap().to_string();
    let mut arcs: Vec<_> =
        dependencies.iter().map(|arc| (name(&arc["from"]), name(&arc["to"]), arc["lag"].as_u64().unwrap())).collect();
    for group in converted["same_stage"].as_array().unwrap() {
        let members = group["blocks"].as_array().unwrap();
        arcs.extend(members.iter().zip(members.iter().cycle().skip(1)).map(|(a, b)| (name(a), name(b), 0)));
    }
    let blocks = converted["blocks"].as_array().unwrap();
    let mut stages: HashMap<String, u64> = blocks.iter().map(|block| (name(&block["name"]), rng.u64(..4))).collect();
    while let Some((from, to, lag)) = arcs.iter().find(|(from, to, lag)| stages[to] < stages[from] + lag) {
        stages.insert(to.clone(), stages[from] + lag);
    }
    stages
}

#[test]
fn packets_come_out_of_the_stages_as_they_come_out_of_the_source() {
    let (mut placed, mut with_operation, mut wrong_in_one_stage) = (0, 0, 0);
    for (program, scratch, mut rng) in generate_programs(300) {
        let converted = convert_to_json(&scratch, &["p.json"]);
        let packets: Vec<_> = (0..40).map(|_| program::random_fields(&mut rng)).collect();
        let mut state = State::new(&mut rng);
        let first_state = state.clone();
        let (mut expected, mut uses_two_cells) = (Vec::new(), false);
        for &fields in &packets {
            state.fields = fields;
            uses_two_cells |= state.run(&program);
            expected.push(state.clone());
        }
        if let Some(obstacles) = converted["obstacles"].as_array() {
            let is_told = obstacles.iter().any(|obstacle| obstacle["kind"] == "register_cells");
            assert!(is_told || !uses_two_cells, "{program:#?}");
            continue;
        }
        assert!(!uses_two_cells, "{program:#?}");

        let agrees = |stages: &HashMap<String, u64>| {
            let (chip, mut state) = (staged::Chip::new(&program, &converted, stages), first_state.clone());
            packets.iter().zip(&expected).all(|(&fields, expected)| {
                state.fields = fields;
                chip.run(&mut state).is_some() && state == *expected
            })
        };
        let solved = scratch.run(&["solve", "p.json", "--json"]).parse_json();
        assert_eq!(solved["status"], "optimal", "{program:?}\n{solved}");
        let optimal: HashMap<String, u64> = serde_json::from_value(solved["placement"].clone()).unwrap();
        let dependencies = list_dependencies(&scratch);
        for stages in (0..4).map(|_| generate_placement(&converted, &dependencies, &mut rng)).chain([optimal.clone()]) {
            assert!(agrees(&stages), "{program:?}\n{stages:?}\n{}", scratch.read("out.json"));
        }
        placed += 1;
        with_operation +=
            usize::from(converted["same_stage"].as_array().unwrap().iter().any(|group| group["operation"] == true));
        wrong_in_one_stage += usize::from(!agrees(&optimal.into_keys().map(|block| (block, 0)).collect()));
    }
    // The programs reach the rules, and the interpreter can tell a wrong placement.
    assert!(
        with_operation * 8 > placed && wrong_in_one_stage * 2 > placed,
        "{placed} {with_operation} {wrong_in_one_stage}"
    );
}

#[test]
fn each_dependency_lies_on_a_path_that_a_packet_can_take() {
    let mut claims = 0;
    for (program, scratch, _) in generate_programs(300) {
        let (converted, paths) = (convert_to_json(&scratch, &["p.json"]), paths::Paths::new(&program));
        for dependency in &list_dependencies(&scratch) {
            assert!(
                paths.has_witness(dependency, &converted),
                "{dependency}\n{program:?}\n{}",
                scratch.read("out.json")
            );
            claims += 1;
        }
    }
    assert!(claims > 2000, "{claims}");
}
