//! Each rewrite that stagefit proposes is made in the source of a seeded program. The same packets must come out, and the
//! rewritten program must need the stages that were priced.

mod structured;
mod tofino_build;

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};
use structured::{FLAG, Item, ItemKind, apply_rewrites, compile_flow, generate_source, get_item_line, number_items};
use tofino_build::save_build;

use super::program::{Fields, Operand, Statement, get_node_index, random_fields};
use super::source_order::State;
use super::staged::Chip;
use crate::bmv2::{convert_to_json, with_line};
use crate::seeds::seeds;
use crate::support::Scratch;

/// Saves a numbered source under the name `program`.
type Compiler = fn(&[Item]) -> Scratch;

fn save_bmv2(source: &[Item]) -> Scratch {
    let mut file = compile_flow(source).to_file();
    for array in ["tables", "conditionals"] {
        for node in file.json["pipelines"][0][array].as_array_mut().unwrap() {
            *node = with_line(get_item_line(get_node_index(node["name"].as_str().unwrap())), node.take());
        }
    }
    let scratch = Scratch::new();
    scratch.write(
        "program",
        file.json
            .to_string()
            .replace(r#"["m","d"]"#, r#"["m","hasReturned"]"#)
            .replace(r#"["d",8]"#, r#"["hasReturned",8]"#),
    );
    scratch
}

/// Returns the fields that each packet leaves with, but for p4c's flag.
fn run_packets(packets: &[Fields], mut run: impl FnMut(&mut State)) -> Vec<Fields> {
    let mut state = State::new(&mut Rng::with_seed(0));
    let run_packet = |&fields: &Fields| {
        state.fields = fields;
        run(&mut state);
        state.fields[FLAG] = 0;
        state.fields
    };
    packets.iter().map(run_packet).collect()
}

fn run_source(packets: &[Fields], source: &[Item]) -> Vec<Fields> {
    let program = compile_flow(source);
    run_packets(packets, |state| _ = state.run(&program))
}

#[track_caller]
fn solve_stages(scratch: &Scratch) -> Value {
    let solved = scratch.run(&["solve", "program", "--json"]).parse_json();
    assert_eq!(solved["status"], "optimal");
    solved["stages"].clone()
}

/// Checks `rewrites` of `source`, for which stagefit gave the stages and placement in `result`.
fn check_rewrites(source: &[Item], rewrites: &[(&Value, &str)], result: &Value, compile: Compiler, rng: &mut Rng) {
    let (rewritten, packets) = (apply_rewrites(source, rewrites), Vec::from_iter((0..200).map(|_| random_fields(rng))));
    let context = format!("{rewrites:#?}\n{source:?}\n{rewritten:?}");
    assert!(run_source(&packets, &rewritten) == run_source(&packets, source), "{context}");
    let annotations = rewrites.iter().filter(|(edit, _)| edit["pattern"] == "exclusive_tables").count();
    if annotations == 0 {
        assert_eq!(
            json!([solve_stages(&compile(&rewritten)), true]),
            json!([result["stages"], result["optimal"]]),
            "{context}"
        );
    } else if annotations == rewrites.len() && result["placement"].get("n0").is_some() {
        // The annotation leaves the statements as they are, so the packets run through the stages that were priced.
        let stages: HashMap<String, u64> = serde_json::from_value(result["placement"].clone()).unwrap();
        let (program, converted) =
            (compile_flow(source), convert_to_json(&compile_flow(source).to_file().save(), &["p.json"]));
        let chip = Chip::new(&program, &converted, &stages);
        assert!(run_packets(&packets, |state| chip.run(state).unwrap()) == run_source(&packets, source), "{context}");
    }
}

/// Checks each rewrite that saves a stage alone, and a plan of rewrites that saves more. Returns the count of each
/// pattern, and that of plans under the key "plan".
fn check_seeded_programs(count: u64, compile: Compiler) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for seed in seeds(count) {
        let mut rng = Rng::with_seed(seed);
        let source = generate_source(&mut rng);
        let scratch = compile(&source);
        let found = scratch.run(&["what-if", "program", "--json"]).parse_json();
        let mut min_stages = found["stages"].as_u64().unwrap();
        for saving in found["changes"].as_array().unwrap().iter().filter(|it| it["safety"] == "rewrite") {
            check_rewrites(
                &source,
                &[(&saving["edit"], saving["description"].as_str().unwrap())],
                saving,
                compile,
                &mut rng,
            );
            *counts.entry(saving["edit"]["pattern"].as_str().unwrap().into()).or_default() += 1;
            min_stages = min_stages.min(saving["stages"].as_u64().unwrap());
        }
        if min_stages > 1 {
            let forbidden =
                "--forbid ignore_dependency --forbid ignore_variable --forbid shrink_table --forbid shrink_block";
            let plan = scratch.line(&format!("plan program --max-stages {} {forbidden} --json", min_stages - 1));
            assert!(plan.code != 2 && plan.code < 4, "seed {seed}: {plan:#?}");
            let plan = plan.parse_json();
            let Some(edits) = plan["edits"].as_array() else { continue };
            let rewrites = Vec::from_iter(edits.iter().map(|edit| (edit, edit["description"].as_str().unwrap())));
            assert!(rewrites.len() > 1, "what-if missed the rewrite of seed {seed}: {plan}");
            check_rewrites(&source, &rewrites, &plan, compile, &mut rng);
            *counts.entry("plan".into()).or_default() += 1;
        }
    }
    counts
}

#[track_caller]
fn assert_all_occur(counts: &BTreeMap<String, usize>, expected_keys: &[&str]) {
    println!("{counts:?}");
    assert!(expected_keys.iter().all(|key| counts.get(*key).is_some_and(|&count| count >= 2)), "{counts:?}");
}

#[test]
fn rewrites_of_bmv2_programs_keep_the_packets_and_need_the_priced_stages() {
    let counts = check_seeded_programs(150, save_bmv2);
    assert_all_occur(&counts, &["missing_else", "early_return", "exclusive_tables", "dead_write", "plan"]);
}

#[test]
fn rewrites_of_tofino_builds_keep_the_packets_and_need_the_priced_stages() {
    let counts = check_seeded_programs(150, save_build);
    assert_all_occur(&counts, &["missing_else", "early_return", "dead_write", "nested_statement", "plan"]);
}

#[test]
fn a_statement_of_a_false_branch_moves_under_the_negated_test() {
    let create_table = |key, written_field| {
        let actions = vec![vec![Statement::Copy(written_field, Operand::Parameter)]];
        Item { id: 0, kind: ItemKind::Table { key: Some(key), actions } }
    };
    for (true_branch, expected_parts) in [
        (vec![create_table(0, 4)], ["out of the `else` of `if (", "into `if (!("]),
        (Vec::new(), ["out of `if (!(", "into a copy of that test"]),
    ] {
        let branches = [true_branch, vec![create_table(0, 1), create_table(1, 2)]];
        let test = Item { id: 0, kind: ItemKind::If { field: 6, range: 1..=1, branches } };
        let mut source = vec![test, create_table(0, 5), create_table(5, 5)];
        number_items(&mut source, &mut 0);
        let found = save_build(&source).run(&["what-if", "program", "--json"]).parse_json();
        let savings = found["changes"].as_array().unwrap().iter().map(|saving| &saving["description"]);
        let mut descriptions = savings.chain(found["saves_nothing"].as_array().unwrap()).map(|it| it.as_str().unwrap());
        assert!(descriptions.any(|text| expected_parts.iter().all(|part| text.contains(part))), "{found:#}");
    }
}
