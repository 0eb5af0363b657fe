//! Many programs in one call, the forms of a placement, errors as JSON, and text on a terminal.

use serde_json::{Value, json};

use crate::support::{STAGEFIT, Scratch};

fn with_programs() -> Scratch {
    let (scratch, block) = (Scratch::new(), |name| json!({"name": name, "demand": {"TCAM": 1}}));
    scratch.write_json_program("one.json", json!({"blocks": [block("a")]}));
    scratch.write_json_program("two.json", json!({"blocks": [block("a"), block("b")]})).write("=bad.json", "{\n]");
    scratch
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn one_bad_program_does_not_lose_the_rest() {
    let scratch = with_programs();
    let rows = parse_lines(&scratch.line("solve one.json =bad.json two.json --json -o out").assert_exit(2).stdout);
    let told: Vec<_> = rows.iter().map(|row| json!([row["program"], row["status"], row["stages"]])).collect();
    assert_eq!(
        told,
        [json!(["one.json", "optimal", 1]), json!(["=bad.json", "error", null]), json!(["two.json", "optimal", 2])]
    );
    scratch.line("verify two.json out/two.csv").assert_exit(0);

    let table = scratch.line("solve one.json two.json --max-stages 1").assert_exit(1);
    table
        .assert_prints(
            "program   status      stages  lower_bound  proved_by   seconds  error\none.json  optimal          1  ",
        )
        .assert_prints("\ntwo.json  infeasible");
    let csv = scratch.line("solve =bad.json one.json --csv").assert_exit(2);
    csv.assert_prints("program,status,stages,lower_bound,proved_by,seconds,error\n'=bad.json,error,,,,")
        .assert_prints("\none.json,optimal,1,1,chains,");
    scratch.line("solve one.json ./one.json -o out").assert_refused(&["two programs are called one"]);
}

#[test]
fn bound_judges_a_directory_of_placements() {
    let scratch = with_programs();
    scratch.write("greedy/one.csv", "2,a\n").write("greedy/two.csv", "0,a,b\n");
    let csv = scratch.line("bound one.json two.json --placements greedy --csv").assert_exit(1);
    csv.assert_prints("valid,stages,gap,seconds,error\none.json,1,true,1,true,3,2,")
        .assert_prints("\ntwo.json,2,true,2,false,1,,");
    scratch.line("bound one.json --placements greedy/one.csv").assert_refused(&["is not a directory"]);
}

#[test]
fn every_form_of_a_placement_means_the_same() {
    let scratch = Scratch::new();
    let solved = scratch.line("solve @routes.json --json").assert_exit(0).parse_json();
    let (mut apart, mut joined, mut swapped) =
        (String::from("Block;Stage;Entries\n"), String::new(), String::from("stage,block\n"));
    for (block, stage) in solved["placement"].as_object().unwrap() {
        let single_part = vec![json!({"stage": stage})];
        for part in solved["parts"][block].as_array().unwrap_or(&single_part) {
            let (stage, entries) = (&part["stage"], part["entries"].as_u64().map(|entries| entries.to_string()));
            let cell = entries.iter().fold(block.clone(), |block, entries| format!("{block}={entries}"));
            apart += &format!("{block};{stage};{}\n", entries.unwrap_or_default());
            joined += &format!("{cell},{stage}\n");
            swapped += &format!("{stage},{cell}\n");
        }
    }
    assert!(joined.contains('='));
    for text in [format!("{solved:#}"), apart, joined, swapped] {
        let verdict = scratch.write("p", &text).line("verify @routes.json p --json").assert_exit(0).parse_json();
        assert_eq!(verdict["loads"], solved["loads"], "{text}");
        scratch.line("bound @routes.json p").assert_exit(0).assert_prints("gap: 0");
        assert_eq!(
            scratch.line("solve @routes.json --start p --json").assert_exit(0).parse_json()["parts"],
            solved["parts"]
        );
    }
}

#[test]
fn blocks_that_are_numbers_are_told_from_stages_by_the_header() {
    let scratch = Scratch::new();
    scratch
        .write("p.csv", "block,stage\n0,0\n1,1\n2,1\n3,0\n")
        .line("verify @four-blocks p.csv")
        .assert_exit(0)
        .assert_prints("stages: 2");
    scratch
        .write("p.csv", "stage,block\n0,0,3\n1,1,2\n")
        .line("verify @four-blocks p.csv")
        .assert_exit(0)
        .assert_prints("stages: 2");
}

#[test]
fn a_faulty_placement_is_refused_at_its_line() {
    for (text, cause) in [
        ("block,stage\na,0\nb,x\n", "p:3: the stage must be an integer"),
        ("block,stage\na,0\na,1\n", "p:3: block a is repeated"),
        ("block,stage\nzzz,0\na,1\n", "p:2: unknown block \"zzz\""),
        ("a,0\nb,1,2\n", "p:2: this row has 3 cells"),
        ("{\"placement\": {\"a\": 0,\n\"c\": 1}}", "p:2: unknown block \"c\""),
        ("{\"placement\": {\"a\": 0,\n\"a\": 1}}", "p:2: block a is repeated"),
        ("{\"placement\": {\"a\": 0,\n\"b\": -1}}", "p:2: invalid value"),
        ("{\"placement\": null}", "p:1: has no \"placement\""),
    ] {
        with_programs().write("p", text).line("verify two.json p").assert_refused(&[cause]);
    }
}

#[test]
fn an_error_is_a_json_object_too() {
    let scratch = with_programs();
    let found = scratch.line("solve =bad.json --json").assert_exit(2).parse_json();
    assert_eq!(
        [&found["status"], &found["error"]["file"], &found["error"]["line"]],
        [&json!("error"), &json!("=bad.json"), &json!(2)]
    );
    let usage = scratch.line("solve one.json --json --max-stages x").assert_exit(2).parse_json();
    assert!(usage["error"]["message"].as_str().unwrap().starts_with("invalid value 'x' for '--max-stages"), "{usage}");
}

#[test]
fn meta_is_kept_to_the_letter() {
    let (scratch, meta) = (Scratch::new(), r#""meta":{"id":123456789012345678901234567890,"tags":[1.50]}"#);
    let blocks = format!(
        r#""blocks":[{{"name":"a",{meta}}},{{"name":"b"}}],"dependencies":[{{"from":"a","to":"b","lag":1,{meta}}}]"#
    );
    scratch.write("p.json", format!(r#"{{"format":"stagefit-program","version":1,{blocks}}}"#));
    for command in ["convert p.json", "plan p.json --max-stages 1"] {
        assert_eq!(scratch.line(&format!("{command} -o -")).assert_exit(0).stdout.matches(meta).count(), 2);
    }
}

#[test]
fn diff_can_fail_on_a_regression() {
    let scratch = with_programs();
    for (versions, code) in [("one.json two.json", 1), ("two.json one.json", 0), ("two.json two.json", 0)] {
        scratch.line(&format!("diff {versions} --fail-on-regression")).assert_exit(code);
        scratch.line(&format!("diff {versions}")).assert_exit(0);
    }
    scratch.line("diff @router @router --fail-on-regression --time-limit 0").assert_exit(3);
}

#[test]
fn a_printed_chip_is_the_built_in_one() {
    let scratch = Scratch::new();
    for name in scratch.line("chip").assert_exit(0).stdout.lines() {
        scratch.write("mine.toml", scratch.line(&format!("chip {name}")).assert_exit(0).stdout);
        let chip = stagefit::Chip::read(&scratch.path("mine.toml")).unwrap();
        assert_eq!(json!(chip), scratch.line(&format!("chip {name} --json")).assert_exit(0).parse_json());
    }
    scratch.line("chip q3").assert_refused(&["choose one of q1, q2, rmt"]);
}

#[test]
fn solve_can_show_which_block_sits_where() {
    Scratch::new().line("solve @four-blocks --blocks").assert_exit(0).assert_prints("\nstage 0: 0, 3\nstage 1: ");
}

#[test]
fn on_a_terminal_lines_fit_and_verdicts_have_colour_unless_that_is_turned_off() {
    let scratch = Scratch::new();
    scratch.line("convert @firewall.json -o p.json").assert_exit(0);
    let shown = |command: &str, no_colour: bool| {
        let line = format!("stty cols 60 rows 24; '{STAGEFIT}' {command} p.json 2>/dev/null");
        let mut script = scratch.command("script", &["-qec", &line, "/dev/null"]);
        script.env_clear().env("TERM", "xterm").envs(no_colour.then_some(("NO_COLOR", "1")));
        String::from_utf8(script.env("PATH", std::env::var("PATH").unwrap()).output().unwrap().stdout).unwrap()
    };
    for command in ["solve --blocks", "explain", "what-if"] {
        let plain = shown(command, true);
        assert!(plain.contains("proven optimal") && !plain.contains('\u{1b}'), "{plain}");
        assert!(plain.lines().all(|line| line.chars().count() <= 60), "{plain}");
        assert!(shown(command, false).contains("\u{1b}[32mproven optimal\u{1b}[0m"));
    }
    assert!(!scratch.line("solve p.json").stdout.contains('\u{1b}'));
}
