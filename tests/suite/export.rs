//! Second solvers confirm exported models and proofs.

use serde_json::json;

use crate::support::Scratch;

const HOSTILE_NAMES: [&str; 8] = ["a b", "a_b", "1e5", "End", "x: y <= 3\nEnd", "表\\*", "e(1,2)#1", "=\"q\"&amp;"];

/// The optimum by GLPK and by CBC, which must agree; `None` for infeasible.
pub fn solve_model(scratch: &Scratch, model: &str) -> Option<u32> {
    let format = if model.ends_with(".lp") { "--lp" } else { "--freemps" };
    let log = scratch.run_tool("glpsol", &[format, model, "-w", "glpk.txt"]).assert_exit(0).stdout;
    let solution = scratch.read("glpk.txt");
    let status: Vec<&str> = solution.lines().find(|line| line.starts_with("s mip")).unwrap().split(' ').collect();
    let by_glpk = (status[4] == "o").then(|| status[5].parse::<f64>().unwrap().round() as u32);
    assert!(by_glpk.is_some() || log.contains("HAS NO "), "{log}");
    assert_eq!(solve_with_cbc(scratch, model), by_glpk);
    by_glpk
}

pub fn solve_with_cbc(scratch: &Scratch, model: &str) -> Option<u32> {
    let log = scratch.run_tool("cbc", &[model, "solve", "solution", "cbc.txt"]).assert_exit(0).stdout;
    assert!(!log.contains("nvalid"), "{log}");
    let solution = scratch.read("cbc.txt");
    let status = solution.lines().next().unwrap();
    assert!(status.starts_with("Optimal") || status.to_lowercase().contains("infeasible"), "{status}");
    status.strip_prefix("Optimal - objective value ").map(|value| value.parse::<f64>().unwrap().round() as u32)
}

/// Blocks that branch and join, on a chip with every kind of limit.
fn write_program(scratch: &Scratch, seed: u64, names: &[String]) {
    let mut random = fastrand::Rng::with_seed(seed);
    let block = |(index, name): (usize, &String)| {
        let next: Vec<&String> = names[index + 1..].iter().take(3).filter(|_| random.bool()).collect();
        let (reads, writes) = (format!("v{}", random.u8(..12)), format!("v{}", random.u8(..12)));
        json!({"name": name, "demand": {"A\n1": random.u8(..2), "B": random.u8(..4)}, "reads": [reads], "writes": [writes], "next": next})
    };
    let resources = json!({"A\n1": {"per_stage": 1, "max_even_stages": 1}, "B": {"per_stage": 4, "per_fold": 5, "shared": !seed.is_multiple_of(3)}});
    let blocks: Vec<_> = names.iter().enumerate().map(block).collect();
    scratch.write_json_program(
        "p.json",
        json!({"chip": {"name": "x\nEnd", "fold": {"offset": 2}, "resources": resources}, "blocks": blocks}),
    );
}

#[test]
fn glpk_and_cbc_find_the_same_optimum_in_every_form_and_with_any_names() {
    let scratch = Scratch::new();
    for seed in 0..10 {
        let long = "n".repeat(300);
        let names = HOSTILE_NAMES.map(|name| if seed % 2 == 0 { name.to_owned() } else { format!("{name}{long}") });
        write_program(&scratch, seed, &names);
        let stages = scratch.line("solve p.json --json").assert_exit(0).parse_json()["stages"].as_u64().unwrap() as u32;
        for (model, plain) in [("m.lp", ""), ("m.lp", " --plain"), ("m.mps", ""), ("m.mps", " --plain")] {
            scratch.line(&format!("export p.json -o {model}{plain}")).assert_exit(0);
            assert_eq!(solve_model(&scratch, model), Some(stages), "seed {seed} {model}{plain}");
            scratch.line(&format!("export p.json -o {model}{plain} --stages {}", stages - 1)).assert_exit(0);
            assert_eq!(solve_model(&scratch, model), None, "seed {seed} {model}{plain}");
        }
    }
}

#[test]
fn the_examples_export_with_names_that_a_person_can_read() {
    let scratch = Scratch::new();
    for program in ["@four-blocks", "@pinned.json", "@firewall.json"] {
        let stages = scratch.line(&format!("solve {program} --json")).parse_json()["stages"].as_u64().unwrap() as u32;
        for horizon in ["", " --stages 9"] {
            scratch.line(&format!("export {program} -o m.lp{horizon}")).assert_exit(0);
            assert_eq!(solve_model(&scratch, "m.lp"), Some(stages), "{program}");
        }
    }
    scratch.line("export @four-blocks -o m.lp --stages 4").assert_exit(0);
    assert!(scratch.read("m.lp").contains(" order(0,1,1): - by(0,0) + by(1,1) <= 0"));
    assert!(scratch.read("m.lp").contains(" per_stage(TCAM,1):"));
}

#[test]
fn a_second_solver_confirms_the_model_of_a_proof() {
    let (scratch, mut models) = (Scratch::new(), 0);
    let names: Vec<String> = (0..9).map(|index| format!("b{index}")).collect();
    for seed in 0..120 {
        write_program(&scratch, seed, &names);
        let bound =
            scratch.line("solve p.json --proof proof --json").assert_exit(0).parse_json()["lower_bound"].clone();
        let argument = scratch.read("proof/argument.txt");
        assert!(argument.contains(&format!("no placement has fewer than {bound} stages")));
        assert_eq!(argument.contains("infeasible.lp"), scratch.path("proof/infeasible.lp").exists());
        if argument.contains("infeasible.lp") {
            assert_eq!(solve_model(&scratch, "proof/infeasible.lp"), None, "seed {seed}");
            models += 1;
        }
    }
    assert!(models >= 4, "{models}");
    scratch.line("solve @router --proof proof").assert_exit(0);
    assert_eq!(solve_with_cbc(&scratch, "proof/infeasible.lp"), None);
    scratch.line("solve @four-blocks --pin 1=4 --pin 3=20 --proof proof").assert_exit(1);
    assert_eq!(solve_model(&scratch, "proof/infeasible.lp"), None);
}

#[test]
fn a_proof_is_a_chain_or_a_count_where_that_is_enough() {
    let scratch = Scratch::new();
    scratch.line("solve @four-blocks --proof proof").assert_exit(0);
    assert!(scratch.read("proof/argument.txt").contains("write-read X0"));
    scratch
        .write_csv_program("p", ["BLOCK,ALU\na,40\nb,40\nc,40\n", "", ""])
        .line("solve p --proof proof")
        .assert_exit(0);
    assert!(
        scratch
            .read("proof/argument.txt")
            .contains("They weigh 120 together, but under the chip's limits those stages hold at most 112.")
    );
}

#[test]
fn names_stay_text_in_dot_and_csv() {
    let scratch = Scratch::new();
    write_program(&scratch, 0, &HOSTILE_NAMES.map(String::from));
    scratch.line("graph p.json -o g.dot").assert_exit(0);
    let drawn = scratch.run_tool("dot", &["-Tsvg", "g.dot"]).assert_exit(0);
    assert_eq!(drawn.stdout.matches("class=\"node\"").count(), HOSTILE_NAMES.len());
    drawn.assert_prints(">=&quot;q&quot;&amp;amp;<").assert_prints(">表\\*<");
    scratch.line("solve p.json -o out.csv").assert_exit(0);
    assert!(scratch.read("out.csv").contains("\"'=\"\"q\"\"&amp;\""));
    scratch.line("verify p.json out.csv").assert_exit(0);
}

/// Solves `p.json` by the search, and expects the same of HiGHS alone and of both files.
#[track_caller]
fn get_agreed_optimum(scratch: &Scratch, seed: u64, optimum: fn(&Scratch, &str) -> Option<u32>) -> u32 {
    let stages =
        scratch.line("solve p.json --json --engine search").assert_exit(0).parse_json()["stages"].as_u64().unwrap();
    let by_highs = scratch.line("solve p.json --json --engine ilp").assert_exit(0).parse_json();
    assert_eq!([&by_highs["stages"], &by_highs["lower_bound"]], [stages; 2], "seed {seed}");
    for model in ["m.mps", "m.lp"] {
        scratch.line(&format!("export p.json -o {model} --plain")).assert_exit(0);
        assert_eq!(optimum(scratch, model), Some(stages as u32), "seed {seed} {model}");
    }
    stages as u32
}

#[test]
fn a_large_limit_is_scaled_by_what_divides_every_demand() {
    let scratch = Scratch::new();
    for (limit, stages) in [(1_000_000, 3), (1_099_999, 3), (999_999, 4)] {
        let block = |(name, size): (u8, u32)| json!({"name": format!("b{name}"), "demand": {"R": size * 100_000}});
        let blocks: Vec<_> = (0..).zip([3, 3, 4, 6, 7, 7]).map(block).collect();
        scratch.write_json_program(
            "p.json",
            json!({"chip": {"resources": {"R": {"per_stage": limit}}}, "blocks": blocks}),
        );
        assert_eq!(get_agreed_optimum(&scratch, limit, solve_model), stages);
        let model = scratch.read("m.lp");
        assert!(model.contains("R is counted in units of 100000") && model.contains(" + 7 by(b4,0)"));
    }
}

#[test]
fn one_unit_counts_even_under_a_limit_of_a_billion() {
    let (scratch, mut decided_by_units) = (Scratch::new(), 0);
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let sixth = [2003, 123_457, 98_765_431][seed as usize % 3];
        let block = |index: usize| {
            let next: Vec<String> = (index + 1..6).take(2).filter(|_| random.bool()).map(|n| n.to_string()).collect();
            let demand = random.i32(2..=4) * sixth + random.i32(-1..=2);
            json!({"name": index.to_string(), "demand": {"R": demand}, "next": next})
        };
        let blocks: Vec<_> = (0..6).map(block).collect();
        let write = |slack: i32| {
            let (per_stage, per_fold) = (6 * sixth + slack, (10 * sixth + slack).min(1_000_000_000));
            let limits =
                json!({"per_stage": per_stage, "per_fold": per_fold, "max_even_stages": 1, "shared": seed % 2 == 0});
            let chip = json!({"fold": {"offset": 2}, "resources": {"R": limits}});
            scratch.write_json_program("p.json", json!({"chip": chip, "blocks": blocks, "control": "classic"}));
        };
        write(6);
        let with_slack = scratch.line("solve p.json --json").assert_exit(0).parse_json();
        write(0);
        // GLPK can take hours over the carries of a shared load.
        let second_solvers = if seed % 2 == 0 { solve_with_cbc } else { solve_model };
        decided_by_units += u32::from(with_slack["stages"] != get_agreed_optimum(&scratch, seed, second_solvers));
    }
    assert!(decided_by_units >= 3, "{decided_by_units}");
}

#[test]
fn a_model_and_a_proof_state_their_assumptions() {
    let scratch = Scratch::new();
    let flags = "--pin 3=44 --ignore-dependency 0,1";
    scratch.line(&format!("export @four-blocks -o m.mps {flags}")).assert_exit(0);
    scratch.line("solve @four-blocks --pin 1=4 --pin 3=20 --proof proof").assert_exit(1);
    assert!(scratch.read("m.mps").lines().next().unwrap().ends_with(&format!("assuming {flags}")));
    for file in ["proof/argument.txt", "proof/infeasible.lp"] {
        assert!(scratch.read(file).lines().next().unwrap().contains("assuming --pin 1=4 --pin 3=20"), "{file}");
    }
}

#[test]
fn a_table_is_one_thing_with_its_entries_in_a_model_and_a_proof() {
    let scratch = Scratch::new();
    let table = |name, entries| {
        let memory = [json!({"resource": "SRAM", "amount": 2, "entries": 1000})];
        json!({"name": name, "demand": {"SRAM": 1}, "entries": entries, "memory": memory})
    };
    let (chip, blocks) = (
        json!({"resources": {"SRAM": {"per_stage": 10}}}),
        [table("routes", 9500), table("acl", 3000), table("nat", 2000)],
    );
    scratch.write(
        "p.json",
        json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks}).to_string(),
    );
    assert_eq!(get_agreed_optimum(&scratch, 0, solve_model), 4);
    let model = scratch.read("m.lp");
    assert!(model.contains("Table routes: 9500 entries, in 10 units of 1000; a part holds at most 4 units."));
    assert!(model.contains(" entries(routes): + units(routes,0) + units(routes,1)") && !model.contains("routes#"));
    scratch.line("solve p.json --proof proof").assert_exit(0);
    let argument = scratch.read("proof/argument.txt");
    assert!(
        argument.contains(" 23  routes: 9500 entries, in at least 3 parts since a stage holds 4000\n"),
        "{argument}"
    );
    assert!(argument.contains("They weigh 35 together, but under the chip's limits those stages hold at most 30."));
}

#[test]
fn one_entry_counts_where_rows_of_memory_have_no_common_size() {
    let scratch = Scratch::new();
    // A stage holds 60,003 entries beside the block and 99,995 without it.
    for (entries, stages) in [(159_998, 2), (159_999, 3)] {
        let memory =
            [("A", 20_001), ("B", 19_999)].map(|(name, held)| json!({"resource": name, "amount": 1, "entries": held}));
        let blocks = json!([{"name": "t", "entries": entries, "memory": memory}, {"name": "b", "demand": {"A": 2}}]);
        let chip = json!({"resources": {"A": {"per_stage": 5}, "B": {"per_stage": 5}}});
        scratch.write(
            "p.json",
            json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks}).to_string(),
        );
        assert_eq!(get_agreed_optimum(&scratch, entries, solve_model), stages);
    }
}
