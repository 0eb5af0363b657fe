//! Builds that lack something, or are damaged.

use fastrand::Rng;
use serde_json::{Value, json};
use stagefit::{Input, Options, Problem, solve, verify};

use super::{AFTER, Build, GRAPHS, MANIFEST, PHV, RESOURCES, get_array_mut};
use crate::seeds::seeds;
use crate::support::Scratch;

#[test]
fn without_the_containers_it_says_what_is_left_out() {
    let run = Build::example().without(PHV).line("bound b --as-built --json").assert_exit(0);
    let note = "the build has no logs/phv.json, so container conflicts are left out; the bound holds, but may be low";
    assert!(run.stderr.contains(note));
    let found = run.parse_json();
    assert_eq!(json!([found["lower_bound"], found["build"]["left_out"]]), json!([5, [note]]));
}

#[test]
fn containers_that_name_none_of_the_tables_are_not_passed_over_in_silence() {
    let renamed = Build::example().with(|build| {
        get_array_mut(&mut build.file(PHV)["fields"])
            .iter_mut()
            .for_each(|field| field["field_info"]["gress"] = json!("other"));
    });
    assert!(
        renamed.line("bound b --as-built").assert_exit(0).stderr.contains("logs/phv.json names none of the tables")
    );
}

#[test]
fn a_build_that_cannot_be_used_is_refused_with_what_to_do() {
    let example = Build::example;
    let only_manifest = Build([(MANIFEST, json!({"target": "tofino", "compilation_succeeded": false}))].into());
    let renamed = |it: &mut Build| it.node(AFTER, "Ingress.acl")["tables"][0]["name"] = "Ingress.other".into();
    for (build, cause) in [
        (example().without(GRAPHS), "so it was built without -g"),
        (only_manifest, "failed before table placement"),
        (example().with(|it| get_array_mut(&mut it.file(GRAPHS)["graphs"]).clear()), "failed before table placement"),
        (
            example().with(|it| _ = get_array_mut(&mut it.file(GRAPHS)["graphs"]).remove(0)),
            "lacks the graph of ingress before",
        ),
        (example().with(|it| it.file(PHV)["run_id"] = "x".into()), "come from different builds (run_id edge and x)"),
        (
            example().with(|it| it.node(AFTER, "Ingress.acl")["placement"]["stage_number"] = 3.into()),
            "different builds",
        ),
        (example().with(renamed), "only the first has Ingress.other, and only the second Ingress.acl"),
        (example().without(RESOURCES), "says what its tables take"),
    ] {
        build.line("bound b").assert_refused(&[cause, "`bf-p4c -g`"]);
    }
    example().for_target("tofino3").line("solve b").assert_refused(&["unknown target \"tofino3\"", "--target tofino2"]);
    example()
        .line("solve b/pipe/graphs/dep.json")
        .assert_refused(&["one file of a Tofino build; name the build's directory"]);
    example().line("solve b --chip q1").assert_refused(&["chip q1 has no resource"]);
    let scratch = Scratch::new();
    example().write(&scratch, "b");
    scratch
        .write("b/pipe/logs/phv.json", "{\n\"fields\": [")
        .line("bound b")
        .assert_refused(&["phv.json:2: is not valid JSON"]);
}

fn choose_json_item<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len())).unwrap_or(0);
    if count == 0 || random.u8(..12) == 0 {
        return value;
    }
    let index = random.usize(..count);
    let part = match value {
        Value::Object(members) => members.values_mut().nth(index).unwrap(),
        items => &mut items[index],
    };
    choose_json_item(part, random)
}

/// Bytes at random seldom get past the JSON, so this swaps whole values.
#[test]
fn a_damaged_build_is_refused_or_else_keeps_the_rules_that_are_read_from_it() {
    let (scratch, example, mut read) = (Scratch::new(), Build::example(), 0);
    let cases = seeds(400);
    for seed in cases.clone() {
        let (random, mut build) = (&mut Rng::with_seed(seed), example.clone());
        for _ in 0..random.usize(1..4) {
            let (index, part) = (random.usize(..2), ["nodes", "edges", "edges"][random.usize(..3)]);
            let ids: Vec<Value> = example.clone().graph(index, "nodes").iter().map(|node| node["id"].clone()).collect();
            let odd = [json!(0), json!(u32::MAX), json!(""), json!("SINK"), json!([]), Value::Null];
            let items = build.graph(index, part);
            let item = random.usize(..items.len());
            match random.u8(..5) {
                0 => _ = items.remove(item),
                1 | 2 => items[item][["source", "target"][random.usize(..2)]] = ids[random.usize(..ids.len())].clone(),
                3 => {
                    let part = choose_json_item(&mut items[item]["metadata"], random);
                    *part = if part.is_string() { &ids } else { &odd[..] }[random.usize(..odd.len())].clone();
                }
                _ => {
                    *choose_json_item(build.file([PHV, RESOURCES][index]), random) =
                        odd[random.usize(..odd.len())].clone()
                }
            }
        }
        build.write(&scratch, "b");
        let Ok(program) = Input::read(&scratch.path("b"), None).and_then(|input| Problem::of(&input)) else { continue };
        for problem in [Some(&program), program.get_as_built()].into_iter().flatten() {
            let Some(placement) = problem.compiler_placement() else { continue };
            let compiled = verify(problem, &placement);
            assert_eq!(compiled.first_fault(), None, "seed {seed}");
            assert!(solve(problem, &Options::default()).unwrap().lower_bound <= Some(compiled.stages), "seed {seed}");
        }
        read += 1;
    }
    assert!((cases.end / 4..cases.end * 39 / 40).contains(&read), "{read}");
}
