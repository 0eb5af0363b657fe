//! `--proof` and `check`, and certificates written from docs/certificate.md alone.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, Scratch, get_project_path};

const FILE: &str = "proof/certificate.jsonl";

#[test]
fn each_kind_of_result_is_certified() {
    let scratch = Scratch::new();
    for (problem, limit_flag, code, claim) in [
        ("@router", "", 0, "is optimal"),
        ("@router --chip q2 --control classic", "", 0, "is optimal"),
        ("@routes.json", "", 0, "its placement of 5 stages is optimal"),
        ("@routes.json --whole acl --size ipv4_routes=90000", "", 0, "is optimal"),
        ("@firewall.json", "", 0, "is optimal"),
        ("@routes.json", " --max-stages 4", 1, "no placement has fewer than 5 stages"),
        ("@four-blocks --pin 1=4 --pin 3=20", "", 1, "no placement exists"),
        ("@router --limit ALU=1", "", 1, "no placement exists"),
    ] {
        let solved =
            scratch.line(&format!("solve {problem}{limit_flag} --proof proof --json")).assert_exit(code).parse_json();
        assert_eq!((&solved["certified"], &solved["certified_bound"]), (&json!(true), &solved["lower_bound"]));
        scratch
            .line(&format!("check {problem} proof"))
            .assert_exit(0)
            .assert_prints("the certificate holds")
            .assert_prints(claim);
        let checked = scratch.line(&format!("check {problem} proof --json")).assert_exit(0).parse_json();
        assert!(checked["valid"] == true && ["stages", "lower_bound"].iter().all(|key| checked[key] == solved[key]));
    }
}

/// Stored certificates must go on holding, so the fingerprint and the numbers of blocks must not change.
#[test]
fn the_manuals_example_and_a_stored_certificate_hold() {
    let (scratch, manual) = (Scratch::new(), fs::read_to_string(get_project_path("docs/certificate.md")).unwrap());
    scratch.write_csv_program("p", ["BLOCK,ALU\na,40\nb,40\nc,40\n", "", ""]);
    scratch.write(FILE, manual.split("```").find_map(|part| part.strip_prefix("json\n")).unwrap());
    scratch.line("check p proof").assert_exit(0).assert_prints("3 stages is optimal");
    scratch
        .run(&["check", &get_project_path("instances/router"), &get_project_path("tests/cases/proof")])
        .assert_exit(0)
        .assert_prints("is optimal");
}

#[test]
fn bound_certifies_the_placement_that_it_judged() {
    let scratch = Scratch::new();
    scratch.line("solve @routes.json -o placement.csv").assert_exit(0);
    let bounded = scratch.line("bound @routes.json placement.csv --proof proof --json").assert_exit(0).parse_json();
    assert_eq!((&bounded["certified"], &bounded["gap"]), (&json!(true), &json!(0)));
    scratch.line("check @routes.json proof").assert_exit(0).assert_prints("5 stages is optimal");
}

#[test]
fn an_obstacle_is_named_as_taken_from_the_reader() {
    let (scratch, program) = (Scratch::new(), get_project_path("tests/cases/p4/register-twice.json"));
    assert_eq!(scratch.json(&["solve", &program, "--proof", "proof"], 1)["certified"], false);
    assert_eq!(scratch.json(&["check", &program, "proof"], 0)["certified"], false);
    scratch
        .run(&["check", &program, "proof"])
        .assert_exit(0)
        .assert_prints("not certified: no placement exists if")
        .assert_prints("taken as read");
    scratch.run(&["check", &program, "proof", "--without-obstacles"]).assert_exit(1);
}

/// The search needs thousands of conflicts for this, so it forgets clauses on the way.
#[test]
fn a_long_search_is_certified() {
    let names = || (0..10).map(|number| format!("b{number}"));
    let pairs =
        names().flat_map(|a| names().filter(|b| a < *b).map(|b| json!({ "between": [a, b] })).collect::<Vec<_>>());
    let blocks: Value = names().map(|name| json!({ "name": name })).collect();
    let scratch = Scratch::new();
    scratch
        .write("p.json", format_program(&json!({ "blocks": blocks, "apart": pairs.collect::<Value>() }), &json!({})));
    scratch.line("solve p.json --proof proof --time-limit 600").assert_exit(0);
    assert!(scratch.read(FILE).lines().count() > 4000);
    scratch.line("check p.json proof").assert_exit(0).assert_prints("10 stages is optimal");
}

#[test]
fn a_certificate_that_is_damaged_or_for_another_problem_gets_a_clear_no() {
    let scratch = Scratch::new();
    scratch.line("check @router proof").assert_refused(&["certificate.jsonl: there is no such file"]);
    scratch.line("solve @router --proof proof").assert_exit(0);
    for other in ["@four-blocks", "@router --chip q2", "@router --control classic", "@router --limit ALU=57"] {
        scratch.line(&format!("check {other} proof")).assert_exit(1).assert_prints("it is for another problem");
    }
    let text = scratch.read(FILE);
    let check = |content: &[u8]| scratch.write(FILE, content).line("check @router proof");
    check(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).as_bytes()).assert_exit(0);
    check(b"").assert_exit(1).assert_prints("not a stagefit certificate");
    check(b"\xff\x00\xfe").assert_exit(1).assert_prints("not UTF-8");
    check(&text.as_bytes()[..text.len() / 2]).assert_exit(1).assert_prints("cut off");
    check(text.replacen(">=", "<=", 1).as_bytes()).assert_exit(1).assert_prints("damaged");
    check(text.replacen("\"version\":1", "\"version\":2", 1).as_bytes()).assert_exit(1).assert_prints("has version 2");
    fs::File::create(scratch.path(FILE)).unwrap().set_len(1 << 33).unwrap();
    scratch.line("check @router proof").assert_exit(1).assert_prints("larger than the limit");
    let checked = scratch.line("check @router proof --json").assert_exit(1).parse_json();
    assert_eq!((&checked["valid"], &checked["lower_bound"]), (&json!(false), &Value::Null));
}

/// On a chip whose resource 0 holds 10 in a stage and whose resource 1 may have no even stage.
fn format_program(members: &Value, limits: &Value) -> String {
    let resources = json!({ "R": { "per_stage": 10 }, "S": { "per_stage": 10, "max_even_stages": 0 } });
    let (mut program, mut chip) = (members.clone(), json!({ "fold": { "offset": 2 }, "resources": resources }));
    limits.as_object().unwrap().iter().for_each(|(key, value)| chip["resources"]["R"][key] = value.clone());
    (program["format"], program["version"], program["chip"]) = ("stagefit-program".into(), 2.into(), chip);
    program.to_string()
}

/// A problem, for certificates that claim 20 stages.
struct ProofFixture {
    scratch: Scratch,
    /// The lines of its real certificate.
    real: Vec<Value>,
}

impl ProofFixture {
    /// Blocks 0, 1 and so on, with these demands. `edit` may change the program.
    fn new(demands: &[u32], limits: Value, edit: impl FnOnce(&mut Value)) -> Self {
        let block = |(name, demand): (u32, &u32)| json!({ "name": name.to_string(), "demand": { "R": demand } });
        let (scratch, mut members) =
            (Scratch::new(), json!({ "blocks": (0..).zip(demands).map(block).collect::<Value>() }));
        edit(&mut members);
        scratch.write("p.json", format_program(&members, &limits)).line("solve p.json --proof proof");
        let real = scratch.read(FILE).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { scratch, real }
    }

    /// The same, with one more block that comes after all others.
    fn before_last(demands: &[u32], limits: Value, edit: impl FnOnce(&mut Value)) -> Self {
        Self::new(&[demands, &[0]].concat(), limits, |program| {
            let lag = |from: usize| json!({ "from": from.to_string(), "to": demands.len().to_string(), "lag": 1 });
            program["dependencies"] = (0..demands.len()).map(lag).collect();
            edit(program);
        })
    }

    fn check(&self, edit: impl FnOnce(&mut Vec<Value>)) -> Output {
        let mut lines = self.real[..self.real.len() - 1].to_vec();
        edit(&mut lines);
        let mut lines: Vec<String> = lines.iter().map(Value::to_string).collect();
        lines.push(json!({ "checksum": crc32fast::hash(lines.concat().as_bytes()) }).to_string());
        self.scratch.write(FILE, lines.join("\n")).line("check p.json proof")
    }

    fn check_argument(&self, argument: &str) -> Output {
        self.check(|lines| {
            lines[1]["lower_bound"] = 20.into();
            lines.splice(3.., argument.lines().map(|line| serde_json::from_str(line).unwrap()));
        })
    }

    /// Every line is accepted with the first number in place of `#`, and one is refused with the second.
    #[track_caller]
    fn assert_boundary(&self, right: i32, wrong: i32, argument: &str) -> &Self {
        self.check_argument(&argument.replace('#', &right.to_string()))
            .assert_exit(1)
            .assert_prints("its steps end before they prove");
        let refused = self.check_argument(&argument.replace('#', &wrong.to_string())).assert_exit(1);
        let line = refused.stdout.split("certificate.jsonl:").nth(1).unwrap();
        assert!(line.starts_with(|first: char| first.is_ascii_digit()) && !line.contains("be read"), "{line}");
        self
    }

    /// By the weight function that `lines` end with, block 5 is proven to lie in `stage` or later, and no more.
    #[track_caller]
    fn assert_count_bound(&self, stage: i32, lines: &str) -> &Self {
        let check_argument = |stage: i32| {
            let step = json!({ "fact": [format!("first5>={stage}"), { "count": [0, [[0, stage - 2]]] }] });
            self.check_argument(&format!("{lines}\n{step}")).assert_exit(1)
        };
        check_argument(stage).assert_prints("its steps end before they prove");
        check_argument(stage + 1).assert_prints(&format!("first5>={} does not follow", stage + 1));
        self
    }
}

#[test]
fn a_bound_a_placement_or_a_dependency_that_is_off_by_one_is_refused() {
    let fixture = ProofFixture::new(&[0, 0, 0], json!({}), |program| {
        (program["blocks"][0]["writes"], program["blocks"][1]["reads"]) = (json!(["x"]), json!(["x"]));
        (program["blocks"][0]["next"], program["blocks"][1]["next"]) = (json!(["1"]), json!(["2"]));
    });
    fixture.check(|_| {}).assert_exit(0).assert_prints("2 stages is optimal");
    fixture.check(|lines| lines[1]["lower_bound"] = 1.into()).assert_exit(0).assert_prints("may not be optimal");
    fixture.check(|lines| lines[1]["lower_bound"] = 3.into()).assert_exit(1).assert_prints("end before");
    fixture.check(|lines| lines[1]["lower_bound"] = Value::Null).assert_exit(1).assert_prints("end before");
    fixture
        .check(|lines| lines[1]["placement"]["1"] = 0.into())
        .assert_exit(1)
        .assert_prints(":2: its placement is invalid");
    fixture
        .check(|lines| lines[2] = json!([[2], [], []]))
        .assert_exit(1)
        .assert_prints(":3: block 2 does not depend on block 0");
    fixture.assert_boundary(0, 1, r##"{"lemma":{"assume":["first1<=#"],"steps":[]}}"##);
    fixture.assert_boundary(18, 17, r##"{"lemma":{"assume":["first0>=#"],"steps":[]}}"##);
}

#[test]
fn a_step_about_loads_that_is_off_by_one_is_refused() {
    let pinned = |program: &mut Value| program["blocks"][0]["pin"] = 0.into();
    let loads = |rest: &str| format!("{}\n{rest}", r#"{"loads":{"resource":0,"stages":6}}"#);
    ProofFixture::new(&[6, 5, 4], json!({ "per_fold": 12, "max_even_stages": 2 }), pinned)
        .assert_boundary(1, 2, r##"{"fact":["first1>=#",{"load":[0,0]}]}"##)
        .assert_boundary(1, 2, r##"{"fact":["first#>=1",{"load":[0,0]}]}"##)
        .assert_boundary(6, 7, &loads(r##"{"fact":["load0@0>=#",{"load":[0,0]}]}"##))
        .assert_boundary(7, 6, &loads(r##"{"lemma":{"assume":["load0@0>=6","load0@2>=#"],"steps":[]}}"##))
        .assert_boundary(
            1,
            0,
            &loads(r##"{"lemma":{"assume":["load0@0>=#","evens0@1<=0"],"steps":[[null,{"evens":[0,0]}]]}}"##),
        )
        .assert_boundary(
            0,
            1,
            &loads(r##"{"lemma":{"assume":["load0@0>=1","evens0@1<=#"],"steps":[[null,{"evens":[0,0]}]]}}"##),
        )
        .assert_boundary(3, 2, &loads(r##"{"lemma":{"assume":["evens0@3>=#"],"steps":[]}}"##))
        .assert_boundary(
            1,
            2,
            r##"{"lemma":{"assume":["first1<=0"],"steps":[[null,{"load":[0,0]}]]}}
                        {"fact":["first1>=#",{"lemma":0}]}"##,
        );
    ProofFixture::new(&[6, 5, 5], json!({ "shared": true }), |program| {
        pinned(program);
        program["blocks"][0]["next"] = json!(["1"]);
    })
    .assert_boundary(1, 2, r##"{"fact":["first#>=1",{"load":[0,0]}]}"##)
    .assert_boundary(1, 2, r##"{"measure":{"resource":0,"path":[0,#]}}"##);

    for (demand, code) in [(5, 0), (4, 1)] {
        let together = |program: &mut Value| program["same_stage"] = json!([{ "name": "g", "blocks": ["0", "1"] }]);
        ProofFixture::new(&[6, demand], json!({}), together)
            .check_argument(r#"{"fact":[null,{"alone":[0,0]}]}"#)
            .assert_exit(code);
    }
}

#[test]
fn a_count_that_is_off_by_one_is_refused() {
    let plain = r#"{"measure":{"resource":0}}"#;
    let fours = |limits| ProofFixture::before_last(&[4; 5], limits, |_| {});
    let weighed = r#"{"measure":{"resource":0,"weights":{"0":1,"1":1,"2":1,"3":1,"4":1}}}"#;
    ProofFixture::before_last(&[4, 4, 4, 4, 5], json!({}), |_| {}).assert_count_bound(3, plain);
    fours(json!({ "per_fold": 9 })).assert_count_bound(5, plain);
    fours(json!({ "per_stage": 4, "max_even_stages": 1 })).assert_count_bound(8, plain);
    fours(json!({ "per_stage": 11 })).assert_count_bound(3, weighed);
    fours(json!({ "per_stage": 12 })).assert_count_bound(2, weighed);
    fours(json!({ "per_stage": 12, "per_fold": 11 })).assert_count_bound(5, weighed);
    fours(json!({}))
        .assert_count_bound(2, plain)
        .assert_count_bound(3, &format!("{}\n{plain}", r#"{"multiple":{"resource":0,"factor":4}}"#))
        .assert_count_bound(3, r#"{"measure":{"resource":0,"rounding":{"threshold":0,"steps":2}}}"#)
        .assert_boundary(4, 5, r##"{"multiple":{"resource":0,"factor":#}}"##)
        .assert_boundary(5, 6, r##"{"measure":{"resource":0,"rounding":{"threshold":#,"steps":0}}}"##)
        .assert_boundary(4, 5, r##"{"measure":{"resource":0,"weights":{"#":1}}}"##)
        .assert_boundary(
            1,
            0,
            r##"{"measure":{"resource":0,"rounding":{"threshold":0,"steps":2}}}
                        {"fact":["first5>=2",{"count":[0,[[0,0],[#,1]]]}]}"##,
        );

    let two_use_both = |program: &mut Value| (0..2).for_each(|id| program["blocks"][id]["demand"]["S"] = 1.into());
    ProofFixture::before_last(&[6; 5], json!({}), two_use_both)
        .assert_count_bound(5, r#"{"measure":{"resource":0,"rounding":{"threshold":5,"steps":0}}}"#)
        .assert_count_bound(3, r#"{"measure":{"resource":0,"rounding":{"threshold":4,"steps":0}}}"#)
        .assert_count_bound(4, r#"{"measure":{"resource":0,"among":[1]}}"#);
}

#[test]
fn a_parity_padding_that_is_off_by_one_is_refused() {
    let padding = r##"{"measure":{"resource":0}}
                      {"stretch":{"resource":0,"steps":[["first5>=10",{"count":[0,[[0,8]]]}]]}}"##;
    ProofFixture::before_last(&[10; 5], json!({ "max_even_stages": 1 }), |_| {})
        .assert_boundary(8, 9, &padding.replace("[0,8]", "[0,#]"))
        .assert_boundary(10, 11, &padding.replace(">=10", ">=#"))
        .assert_boundary(7, 8, &format!("{padding}\n{}", r##"{"lemma":{"assume":["first5<=#"],"steps":[]}}"##));
}

#[test]
fn a_step_about_a_table_that_is_off_by_one_is_refused() {
    let fixture = ProofFixture::before_last(&[1, 3, 0, 0, 0], json!({}), |program| {
        let (blocks, memory) = (&mut program["blocks"], json!([{ "resource": "R", "amount": 4, "entries": 2 }]));
        (blocks[0]["entries"], blocks[0]["memory"]) = (18.into(), memory);
        (blocks[0]["pin"], blocks[1]["pin"]) = (1.into(), 1.into());
    });
    let units = |rest: &str| format!("{}\n{rest}", r#"{"units":{"table":0,"entries":2}}"#);
    fixture
        .assert_boundary(4, 5, r##"{"lemma":{"assume":["last0<=#"],"steps":[]}}"##)
        .assert_boundary(3, 2, &units(r##"{"lemma":{"assume":["units0@1>=#"],"steps":[]}}"##))
        .assert_boundary(1, 2, &units(r##"{"fact":["units0@1>=#",{"parts":0}]}"##))
        .assert_boundary(
            8,
            9,
            &units(r##"{"lemma":{"assume":["last0<=7","units0@7<=#"],"steps":[[null,{"parts":0}]]}}"##),
        )
        .assert_boundary(1, 0, &units(r##"{"fact":["units0@1<=#",{"load":[0,1]}]}"##));

    let fixture = ProofFixture::before_last(&[1, 10, 0, 0, 0], json!({}), |program| {
        let memory = json!([{ "resource": "R", "amount": 3, "entries": 1 }]);
        (program["blocks"][0]["entries"], program["blocks"][0]["memory"]) = (9.into(), memory);
    });
    fixture.assert_count_bound(4, r#"{"measure":{"resource":0,"tables":[0]}}"#);
}

#[test]
fn a_step_about_a_pair_or_a_nest_that_is_off_by_one_is_refused() {
    ProofFixture::new(&[0; 4], json!({}), |program| {
        (program["blocks"][0]["pin"], program["blocks"][1]["pin"]) = (0.into(), 3.into());
        program["apart"] = json!([{ "between": ["0", "2"] }]);
        program["nests"] = json!([{ "branch": "0", "blocks": ["1"], "outsiders": ["3"] }]);
    })
    .assert_boundary(1, 2, r##"{"fact":["first2>=#",{"apart":0}]}"##)
    .assert_boundary(2, 3, r##"{"lemma":{"assume":["first3>=1","first3<=#"],"steps":[[null,{"nest":0}]]}}"##)
    .assert_boundary(1, 0, r##"{"lemma":{"assume":["first3>=#","first3<=2"],"steps":[[null,{"nest":0}]]}}"##);
}

#[test]
fn a_line_that_asks_for_too_much_is_refused_at_once() {
    let fixture = ProofFixture::new(&[999_999_999, 2], json!({ "per_stage": 1_000_000_000 }), |_| {});
    let plain = "{\"measure\":{\"resource\":0}}\n";
    for (argument, cause) in [
        (r#"{"loads":{"resource":0,"stages":4000000000}}"#.into(), "too many variables"),
        (r#"{"measure":{"resource":0,"weights":{"0":1,"1":1}}}"#.into(), "knapsack is too large"),
        (plain.repeat(3000), "too many measures"),
        (format!("{plain}{}", r#"{"fact":[null,{"count":[0,[[0,2000000000]]]}]}"#), "needs rising runs"),
    ] {
        fixture.check_argument(&argument).assert_exit(1).assert_prints(cause);
    }
}

/// scripts/check_imports.py keeps `model::graph` out of the checker's imports. These methods would return its types.
#[test]
fn the_checker_derives_its_own_dependencies() {
    let read_source = |path: &str| fs::read_to_string(get_project_path(path)).unwrap();
    let methods = ["flow", "dependencies", "compute_order"];
    assert!(methods.iter().all(|method| read_source("src/model/problem.rs").contains(&format!("fn {method}("))));
    for directory in ["src/checker/certificate", "src/checker/placement"] {
        for entry in fs::read_dir(get_project_path(directory)).unwrap() {
            let source = fs::read_to_string(entry.unwrap().path()).unwrap();
            assert!(methods.iter().all(|method| !source.contains(&format!("problem.{method}("))));
        }
    }
}
