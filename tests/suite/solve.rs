use serde_json::json;

use crate::support::Scratch;

#[test]
fn moves_a_block_ahead_of_those_that_reach_it() {
    let scratch = Scratch::new();
    let solved = scratch.line("solve @four-blocks -o out.csv").assert_exit(0);
    solved
        .assert_prints("chip q1, control reading paths")
        .assert_prints("stages: 2, lower bound: 2, proven optimal")
        .assert_prints("TCAM/1");
    assert_eq!(scratch.read("out.csv"), "0,0,3\n1,1,2\n");
    let found = scratch.line("solve @four-blocks --json").assert_exit(0).parse_json();
    assert_eq!((&found["status"], &found["lower_bound"]), (&json!("optimal"), &json!(2)));
    assert_eq!(found["placement"], json!({"0": 0, "1": 1, "2": 1, "3": 0}));
    assert_eq!(found["loads"]["TCAM"], json!([1, 1]));
}

#[test]
fn beats_greedy_on_the_example_with_one_placement_for_any_threads() {
    let scratch = Scratch::new();
    let found = scratch.line("solve @router --json -o out.csv").assert_exit(0).parse_json();
    assert_eq!([&found["stages"], &found["lower_bound"], &found["statistics"]["greedy_stages"]], [42, 42, 46]);
    scratch.line("verify @router out.csv").assert_exit(0);
    for threads in [1, 2, 3, 8] {
        assert_eq!(
            scratch.line(&format!("solve @router --json --threads {threads}")).parse_json()["placement"],
            found["placement"]
        );
    }
    scratch.line("solve @router --engine ilp").assert_exit(0).assert_prints("stages: 42, lower bound: 42");
}

#[test]
fn max_stages_answers_by_exit_code() {
    let scratch = Scratch::new();
    scratch.line("solve @router --max-stages 42").assert_exit(0).assert_prints("it fits in 42 stages");
    let loose = scratch.line("solve @router --max-stages 60 --json").assert_exit(0).parse_json();
    assert_eq!(loose["status"], "feasible", "it stops as soon as it knows");
    let no = scratch.line("solve @router --max-stages 41 --json -o none.csv").assert_exit(1).parse_json();
    assert_eq!((&no["status"], &no["lower_bound"], &no["placement"]), (&json!("infeasible"), &json!(42), &json!(null)));
    assert!(!scratch.path("none.csv").exists());
    assert_eq!(
        scratch.line("solve @router --max-stages 41 --time-limit 0 --json").assert_exit(3).parse_json()["status"],
        "unknown"
    );
}

#[test]
fn says_how_far_the_optimum_is_over_the_chip() {
    let scratch = Scratch::new();
    scratch.write(
        "short.toml",
        "stages = 1\n[resources]\nTCAM.per_stage = 1\nHASH.per_stage = 1\nALU.per_stage = 1\nQUALIFY.per_stage = 1",
    );
    scratch
        .line("solve @four-blocks --chip short.toml -o out.csv")
        .assert_exit(1)
        .assert_prints("chip short")
        .assert_prints("needs 1 more than the chip's 1 stages");
    scratch
        .line("verify @four-blocks out.csv --chip short.toml")
        .assert_exit(1)
        .assert_prints("the placement has 2 stages; the chip has 1");
    for command in ["explain", "what-if", "bound"] {
        scratch
            .line(&format!("{command} @four-blocks --chip short.toml"))
            .assert_exit(0)
            .assert_prints("1 more than the chip's");
    }
    scratch.line("solve @four-blocks --chip short.toml --max-stages 5").assert_exit(1);
}

#[test]
fn an_empty_stage_can_be_needed() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,HASH\na,2\n", "", ""]);
    scratch.write("chip.toml", "fold.offset = 16\n[resources]\nHASH = { per_stage = 2, per_fold = 1 }");
    scratch.line("solve p --chip chip.toml -o out.csv").assert_exit(0).assert_prints("stages: 33, lower bound: 33");
    assert!(scratch.read("out.csv").ends_with("\n30\n31\n32,a\n"));
}

#[test]
fn a_program_without_blocks_needs_no_stage() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,ALU\n", "", ""]);
    scratch.line("solve p -o out.csv --proof proof").assert_exit(0).assert_prints("stages: 0, lower bound: 0");
    for line in
        ["verify p out.csv", "bound p out.csv", "graph p", "explain p", "what-if p", "diff p p", "export p -o m.lp"]
    {
        scratch.line(line).assert_exit(0);
    }
}

#[test]
fn a_block_too_large_is_proven_infeasible() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,ALU\nsmall,1\nbig,57\n", "", ""]);
    for command in ["solve p", "bound p", "explain p", "export p -o m.lp"] {
        scratch.line(command).assert_exit(1).assert_prints("block big needs 57 ALU, but the limit of a stage is 56");
    }
    assert_eq!(scratch.line("solve p --json").parse_json()["status"], "infeasible");
}

#[test]
fn keeps_a_start_that_is_optimal_and_sets_aside_one_that_is_invalid() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,TCAM\na,1\nb,1\n", "", ""]);
    for start in ["0,a\n1,b\n", "0,b\n1,a\n"] {
        scratch.write("start.csv", start).line("solve p --start start.csv -o out.csv").assert_exit(0);
        assert_eq!(scratch.read("out.csv"), start);
    }
    let solved = scratch
        .write("start.csv", "0,a,b\n")
        .line("solve p --start start.csv")
        .assert_exit(0)
        .assert_prints("stages: 2");
    assert!(solved.stderr.contains("invalid: stage 0 uses 2 TCAM"), "{}", solved.stderr);
}

#[test]
fn bound_judges_another_tools_placement() {
    let scratch = Scratch::new();
    let judged = scratch
        .write("greedy.csv", "0,0\n1,1,2\n2,3\n")
        .line("bound @four-blocks greedy.csv --json")
        .assert_exit(0)
        .parse_json();
    assert_eq!([&judged["lower_bound"], &judged["stages"], &judged["gap"]], [2, 3, 1]);
    let judged = scratch
        .write("wrong.csv", "0,0,1,2,3\n")
        .line("bound @four-blocks wrong.csv --json")
        .assert_exit(1)
        .parse_json();
    assert_eq!((&judged["valid"], &judged["gap"]), (&json!(false), &json!(null)));
    assert_eq!(scratch.line("bound @four-blocks --json").assert_exit(0).parse_json()["lower_bound"], 2);
}

#[test]
fn pins_and_ignored_dependencies_work_on_any_input() {
    let scratch = Scratch::new();
    scratch.line("solve @four-blocks --pin 3=1").assert_exit(0).assert_prints("stages: 3, lower bound: 3");
    let free = scratch.line("solve @four-blocks --ignore-dependency 0,1 --pin 3=1 --json").assert_exit(0).parse_json();
    assert_eq!([&free["stages"], &free["placement"]["1"]], [2, 0]);
    scratch.line("solve @pinned.json --pin port=2").assert_exit(0).assert_prints("stages: 5, lower bound: 5");
}

#[test]
fn names_a_minimal_set_of_pins_that_conflict() {
    let found = Scratch::new()
        .line("solve @four-blocks --pin 0=0 --pin 1=4 --pin 2=1 --pin 3=20 --json")
        .assert_exit(1)
        .parse_json();
    let pins = json!([{"block": "1", "earliest": 4, "latest": 4}, {"block": "3", "earliest": 20, "latest": 20}]);
    assert_eq!(found["status"], "infeasible");
    assert_eq!((&found["conflict"]["pins"], &found["conflict"]["minimal"]), (&pins, &json!(true)));
}

#[test]
fn names_the_register_and_the_chain_that_keeps_its_users_apart() {
    let blocks = json!([{"name": "a", "writes": ["x"], "next": ["m"]}, {"name": "m", "reads": ["x"], "next": ["b"], "may_end": true}, {"name": "b"}]);
    let program =
        json!({"blocks": blocks, "same_stage": [{"name": "register r", "blocks": ["a", "b"]}], "control": "classic"});
    let no = Scratch::new().write_json_program("p.json", program).line("solve p.json").assert_exit(1);
    no.assert_prints("the blocks of register r must share a stage")
        .assert_prints("a -> m (write-read x)")
        .assert_prints("m -> b (control)");
}

#[test]
fn pipelines_add_up_even_for_a_shared_resource() {
    let scratch = Scratch::new();
    for (other, stages) in [("ingress", 1), ("egress", 2)] {
        let blocks = json!([{"name": "a", "demand": {"HASH": 2}, "pipeline": "ingress"}, {"name": "b", "demand": {"HASH": 2}, "pipeline": other}]);
        scratch.write_json_program("p.json", json!({"chip": "q2", "blocks": blocks}));
        assert_eq!(scratch.line("solve p.json --json").assert_exit(0).parse_json()["stages"], stages);
    }
    assert_eq!(
        scratch.line("solve p.json --pipeline egress --json").assert_exit(0).parse_json()["placement"],
        json!({"b": 0})
    );
}

#[test]
fn places_the_p4_example_and_says_that_a_table_was_divided() {
    Scratch::new()
        .line("solve @firewall.json --size FirewallIngress.routes=40000")
        .assert_exit(0)
        .assert_prints("chip rmt, control reading classic")
        .assert_prints("table FirewallIngress.routes has its 40000 entries in 2 parts")
        .assert_prints("proven optimal");
}

/// On this model HiGHS 1.16 reports the optimum but returns the start.
#[test]
fn the_ilp_alone_ends_in_a_proof_when_presolve_beats_its_start() {
    let blocks: [(u32, u32, &[u32]); 13] = [
        (25, 11, &[2, 4, 7, 9, 10, 12]),
        (1, 4, &[7, 8, 11]),
        (34, 5, &[5, 9]),
        (2, 3, &[5, 8, 9, 11]),
        (50, 3, &[5, 6, 7, 10, 11, 12]),
        (34, 5, &[7, 9, 11]),
        (1, 6, &[10]),
        (33, 8, &[8, 12]),
        (34, 7, &[9, 11]),
        (1, 8, &[10, 12]),
        (33, 10, &[]),
        (66, 4, &[]),
        (51, 9, &[]),
    ];
    let block = |(index, (demand, variable, next)): (u32, (u32, u32, &[u32]))| {
        let next: Vec<String> = next.iter().map(|next| format!("b{next}")).collect();
        json!({"name": format!("b{index}"), "demand": {"B": demand}, "writes": [format!("v{variable}")], "next": next})
    };
    let mut blocks: Vec<_> = (0..).zip(blocks).map(block).collect();
    (blocks[0]["latest"], blocks[9]["latest"]) = (json!(1), json!(4));
    let chip = json!({"fold": {"offset": 2}, "resources": {"B": {"per_stage": 100, "per_fold": 100}}});
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": chip, "control": "classic", "blocks": blocks}));
    scratch.line("solve p.json --engine ilp").assert_exit(0).assert_prints("stages: 6, lower bound: 6");
}

/// No two of these blocks fit a folded pair, whatever unit they are counted in.
#[test]
fn capacity_that_no_sum_of_demands_can_use_is_ignored() {
    for (unit, unusable) in [(1, 0), (1024, 1000)] {
        let blocks: Vec<_> = (0..20).map(|name| json!({"name": name.to_string(), "demand": {"R": 2 * unit}})).collect();
        let limits = json!({"per_stage": 2 * unit + unusable, "per_fold": 3 * unit + unusable});
        let scratch = Scratch::new();
        scratch.write_json_program(
            "p.json",
            json!({"chip": {"fold": {"offset": 16}, "resources": {"R": limits}}, "blocks": blocks}),
        );
        let found = scratch.json(&["solve", "p.json"], 0);
        assert_eq!(
            (&found["stages"], &found["lower_bound"], &found["proved_by"]),
            (&json!(36), &json!(36), &json!("counting"))
        );
    }
}

#[test]
fn blocks_that_one_resource_keeps_out_of_even_stages_are_counted_by_another() {
    let blocks: Vec<_> =
        (0..12).map(|name| json!({"name": name.to_string(), "demand": {"FEW": 1, "ODD": 1 + name % 2}})).collect();
    let resources = json!({"FEW": {"per_stage": 1}, "ODD": {"per_stage": 50, "max_even_stages": 2}});
    let scratch = Scratch::new();
    scratch.write_json_program("p.json", json!({"chip": {"resources": resources}, "blocks": blocks}));
    scratch
        .line("solve p.json --proof proof")
        .assert_exit(0)
        .assert_prints("stages: 20, lower bound: 20")
        .assert_prints("counting");
    let argument = scratch.read("proof/argument.txt");
    assert!(
        argument.contains("also use ODD, so they lie in at most 2 even stages") && argument.contains("hold at most 11"),
        "{argument}"
    );
}
