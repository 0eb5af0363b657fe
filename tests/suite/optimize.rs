//! `optimize`, and `.p4` files as programs. A stand-in replays what the real compiler made of instances/split.p4.

mod failures;
mod latency;
mod patches;
mod search;
mod source_input;

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::{Output, Scratch, get_project_path};

const SOURCE: &str = "split.p4";
const DEFAULT_STAGES: u64 = 16;
const OPTIMAL_STAGES: u64 = 12;
const CONTEXT_FILE: &str = "pipe/context.json";
const ASSEMBLER_ERROR: &str = "error: tofino supports up to 12 stages, using 16";

/// A directory with the source, and the rules of the stand-in.
struct Fixture {
    scratch: Scratch,
}

/// The rule for the build that overflows, which the compiler makes by default.
fn replay_overflow() -> Value {
    json!({"replay": get_project_path("instances/split.tofino"), "exit": 1, "stderr": ASSEMBLER_ERROR})
}

/// The rule for the optimal build, for compiles whose arguments or source contain `text`.
fn replay_optimum(text: &str) -> Value {
    json!({"contains": [text], "replay": get_project_path("tests/cases/optimize/hinted.tofino")})
}

/// Makes a recorded build one for Tofino 2, whose 20 stages hold the default placement.
fn retarget_to_tofino2(rule: Value) -> Value {
    let replacement = json!([["manifest.json", r#""target":"tofino""#, r#""target":"tofino2""#]]);
    extend_rule(extend_rule(rule, "replace", replacement), "exit", json!(0))
}

fn extend_rule(mut rule: Value, key: &str, value: Value) -> Value {
    rule[key] = value;
    rule
}

fn read_original() -> String {
    fs::read_to_string(get_project_path("instances/split.p4")).unwrap()
}

/// Returns one key of each compile of a result.
fn get_column<'a>(result: &'a Value, key: &str) -> Vec<&'a str> {
    result["compiles"].as_array().unwrap().iter().map(|record| record[key].as_str().unwrap_or_default()).collect()
}

impl Fixture {
    /// A compile that none of `rules` matches overflows.
    fn new(rules: &[Value]) -> Self {
        let fixture = Self { scratch: Scratch::new() };
        fixture.scratch.write(SOURCE, read_original());
        fs::create_dir(fixture.scratch.path("tmp")).unwrap();
        fixture.set_rules(rules);
        fixture
    }

    fn set_rules(&self, rules: &[Value]) {
        self.scratch.write("rules.json", Value::from([rules, &[replay_overflow()]].concat()).to_string());
    }

    /// Returns a command line with the stand-in as its compiler.
    fn create_command(&self, line: &str) -> std::process::Command {
        let compiler =
            format!("python3 -S '{}' rules.json", get_project_path("tests/cases/optimize/replay_compiler.py"));
        let words: Vec<&str> = line.split(' ').collect();
        let arguments = [&words[..1], &["--compiler", &compiler], &words[1..]].concat();
        let mut command = self.scratch.command(crate::support::STAGEFIT, &arguments);
        command.env("TMPDIR", self.scratch.path("tmp"));
        command
    }

    /// Runs a command line, and checks that no temporary directory remains.
    fn run(&self, line: &str) -> Output {
        let output = self.create_command(line).output().unwrap().into();
        assert!(fs::read_dir(self.scratch.path("tmp")).unwrap().all(|entry| entry.unwrap().path().is_file()));
        output
    }

    /// Runs `optimize` with one compile at a time, so that their order is fixed.
    #[track_caller]
    fn optimize(&self, flags: &str, exit_code: i32) -> Value {
        self.run(format!("optimize {SOURCE} --json --jobs 1 {flags}").trim_end()).assert_exit(exit_code).parse_json()
    }

    /// Returns the arguments of each call of the stand-in.
    fn read_calls(&self) -> Vec<Vec<String>> {
        self.scratch.read("calls.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Returns once no process of a hanging compile is left.
    fn wait_until_compiler_is_gone(&self) {
        File::create(self.scratch.path("hang.lock")).unwrap().lock().unwrap();
    }
}
