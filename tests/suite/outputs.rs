//! A failure to write loses nothing.
#![cfg(target_os = "linux")]

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{STAGEFIT, Scratch, get_project_path};

const TRACE: &str = "cycle,input,route,priority,payload\n0,0,1,0,0\n";
/// Every way to write a file, with a name that it takes. They read the inputs of `with_inputs`.
const WRITERS: [(&str, &str); 11] = [
    ("solve p -o", "f.csv"),
    ("export p -o", "f.lp"),
    ("graph p -o", "f.dot"),
    ("convert p -o", "f.json"),
    ("report p -o", "f.html"),
    ("crossbar simulate t.csv -o", "f.csv"),
    ("crossbar bound t.csv -o", "f.csv"),
    ("crossbar bound t.csv --export", "f.lp"),
    ("crossbar sweep --cycles 9 --steps 2 -o", "f.csv"),
    ("crossbar sweep --cycles 9 --steps 2 -o sweep.csv --plot", "f.svg"),
    ("crossbar generate -o", "f.csv"),
];

fn with_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,ALU\na,1\nb,1\n", "a,W,x\nb,R,x\n", "a,b\n"]).write("t.csv", TRACE);
    scratch
}

fn run_shell(scratch: &Scratch, script: &str) -> crate::support::Output {
    scratch.run_tool("bash", &["-c", script, STAGEFIT, &get_project_path("instances/router")])
}

#[test]
fn a_write_that_fails_midway_leaves_the_earlier_file_and_no_other() {
    for (command, file) in
        [("solve", "f.csv"), ("export", "f.lp"), ("graph", "f.dot"), ("convert", "f.json"), ("report", "f.html")]
    {
        let scratch = Scratch::new();
        scratch.write(file, "earlier");
        // A limit on file size fails a write as a full disk does.
        run_shell(&scratch, &format!(r#"trap '' XFSZ; ulimit -f 1; "$0" {command} "$1" -o {file}"#))
            .assert_refused(&[file, "cannot be written"]);
        assert_eq!(scratch.read(file), "earlier");
        assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_stdout_is() {
    let scratch = Scratch::new();
    let piped =
        run_shell(&scratch, r#"set -o pipefail; "$0" graph "$1" --all --json -o g.dot | head -c 1"#).assert_exit(0);
    assert_eq!(piped.stderr, "");
    run_shell(&scratch, r#"set -o pipefail; "$0" crossbar simulate --traffic uniform -o - | head -c 1"#).assert_exit(0);
    run_shell(&scratch, r#""$0" solve "$1" -o out.csv >/dev/full"#).assert_refused(&["cannot write to stdout"]);
    scratch.line("verify @router out.csv").assert_exit(0);
}

#[test]
fn links_are_written_through_and_stay_links() {
    for (command, file) in WRITERS {
        let scratch = with_inputs();
        scratch.write("deep/other", "");
        symlink("deep/hop", scratch.path(file)).unwrap();
        symlink("real", scratch.path("deep/hop")).unwrap();
        // First the link dangles.
        for _ in 0..2 {
            scratch.line(&format!("{command} {file}")).assert_exit(0);
            assert!(scratch.path(file).is_symlink() && scratch.path("deep/hop").is_symlink(), "{command}");
            assert_ne!(scratch.read("deep/real"), "");
            scratch.write("deep/real", "");
        }
    }
}

#[test]
fn stdout_gets_the_file_and_nothing_else() {
    for (command, file) in WRITERS {
        let scratch = with_inputs();
        scratch.line(&format!("{command} {file}")).assert_exit(0);
        let content = scratch.read(file);
        assert_eq!(scratch.line(&format!("{command} -")).assert_exit(0).stdout, content, "{command}");
        assert!(!scratch.path("-").exists());
        for name in ["/dev/stdout", "/dev/fd/1", "log"] {
            run_shell(scratch.write("log", "earlier\n"), &format!(r#""$0" {command} {name} >> log"#)).assert_exit(0);
            assert_eq!(scratch.read("log"), format!("earlier\n{content}"), "{command} {name}");
        }
        scratch.line(&format!("{command} - --json")).assert_exit(2).assert_prints("stdout is taken by --json");
    }
}

#[test]
fn another_descriptor_is_added_to() {
    let scratch = with_inputs();
    run_shell(scratch.write("log", "earlier\n"), r#""$0" solve p -o /dev/fd/3 3>> log"#)
        .assert_exit(0)
        .assert_prints("stages: 2");
    assert_eq!(scratch.read("log"), "earlier\n0,a\n1,b\n");
}

#[test]
fn stdin_is_a_program_a_placement_or_a_trace() {
    let scratch = with_inputs();
    run_shell(&scratch, r#""$0" convert p -o - | "$0" solve - -o - | "$0" verify p -"#)
        .assert_exit(0)
        .assert_prints("valid placement");
    run_shell(&scratch, r#""$0" crossbar simulate - < t.csv"#).assert_exit(0).assert_prints("delivered     1");
    scratch.line("convert p -o p.json").assert_exit(0);
    for command in ["bound", "explain", "what-if", "graph", "diff p.json", "export -o -", "convert -o -", "report -o -"]
    {
        run_shell(&scratch, &format!(r#""$0" {command} - < p.json"#)).assert_exit(0);
    }
    run_shell(&scratch, r#""$0" verify - - < p.json"#).assert_refused(&["another input of this command has read it"]);
    run_shell(&scratch, r#""$0" solve - -o p.json < p.json"#).assert_refused(&["it is an input"]);
}

#[test]
fn an_unwritable_output_is_refused_before_the_input_is_read() {
    for (command, file) in WRITERS {
        let scratch = Scratch::new();
        let refuses = |path: &str, cause| scratch.line(&format!("{command} {path}")).assert_refused(&[path, cause]);
        scratch.write(file, "earlier").write(&format!("directory-{file}/other"), "");
        std::fs::set_permissions(scratch.path(file), PermissionsExt::from_mode(0o444)).unwrap();
        symlink(format!("loop-{file}"), scratch.path(&format!("loop-{file}"))).unwrap();
        symlink("nowhere/real", scratch.path(&format!("lost-{file}"))).unwrap();
        refuses(file, "it is read-only");
        refuses(&format!("directory-{file}"), "it is a directory");
        refuses(&format!("nowhere/{file}"), "its directory does not exist");
        refuses(&format!("new-{file}/"), "its directory does not exist");
        refuses(&format!("lost-{file}"), "its directory does not exist");
        refuses(&format!("loop-{file}"), "cannot be written");
        refuses(&format!("{}{file}", "long".repeat(100)), "cannot be written");
        assert_eq!(scratch.read(file), "earlier");
        assert!(!scratch.path("sweep.csv").exists());
    }
}

#[test]
fn two_outputs_never_share_a_file() {
    let scratch = with_inputs();
    symlink("f.lp", scratch.path("link.csv")).unwrap();
    for line in [
        "crossbar bound t.csv -o f.lp --export ./f.lp",
        "crossbar bound t.csv -o link.csv --export f.lp",
        "crossbar sweep -o f.lp --plot f.lp",
        "solve p -o proof/argument.txt --proof proof",
    ] {
        scratch.line(line).assert_refused(&["it is given for two outputs"]);
    }
    scratch.line("crossbar sweep --plot -").assert_refused(&["stdout is taken by another output"]);
    scratch.line("solve p --proof -").assert_refused(&["a proof is a directory"]);
}

#[test]
fn an_input_is_known_under_any_name() {
    let scratch = with_inputs();
    std::fs::rename(scratch.path("p/attachment1.csv"), scratch.path("demands.csv")).unwrap();
    symlink("../demands.csv", scratch.path("p/attachment1.csv")).unwrap();
    std::fs::hard_link(scratch.path("p/attachment2.csv"), scratch.path("accesses.csv")).unwrap();
    for output in ["p/attachment1.csv", "demands.csv", "accesses.csv"] {
        scratch.line(&format!("solve p -o {output}")).assert_refused(&["it is an input"]);
    }
}

#[test]
fn a_failed_run_sets_the_earlier_proof_aside() {
    let scratch = with_inputs();
    scratch.line("solve p --proof proof").assert_exit(0);
    let argument = scratch.read("proof/argument.txt");
    for (mistake, cause) in [("p -o nowhere/s.csv", "cannot be written"), ("mistyped", "cannot be read")] {
        scratch.line(&format!("solve {mistake} --proof proof")).assert_refused(&[cause]);
        assert!(!scratch.path("proof/argument.txt").exists());
        assert_eq!(scratch.read("proof/argument.txt.earlier-run"), argument);
    }
    scratch.line("solve p --proof proof").assert_exit(0);
    assert_eq!(scratch.read("proof/argument.txt"), argument);
    assert!(!scratch.path("proof/argument.txt.earlier-run").exists());
}

#[test]
fn control_characters_are_printed_as_text() {
    let (scratch, name) = (Scratch::new(), "a\u{1b}[2J\u{9b}\r\u{7f}z");
    scratch.write_json_program("p.json", json!({"blocks": [{"name": name, "demand": {"TCAM": 9}}]}));
    scratch.write_json_program("twice.json", json!({"blocks": [{"name": name}, {"name": name}]}));
    for line in ["solve p.json", "explain p.json", "solve p.json --json", "solve twice.json"] {
        let output = scratch.line(line);
        let printed = output.stdout + &output.stderr;
        assert!(printed.contains(r"a\u001b[2J\u009b"), "{printed}");
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
    assert_eq!(scratch.json(&["report", "p.json"], 1)["blocks"][0]["name"], name);
}

#[test]
fn a_file_that_goes_to_a_terminal_has_its_control_characters_as_text() {
    let scratch = Scratch::new();
    // So long that some of its characters are cut in two by a buffer's end.
    let name = format!("a\u{1b}[2J{}", "\u{9b}°z".repeat(20_000));
    scratch.write_json_program("p.json", json!({"blocks": [{"name": name}]}));
    for output in ["-", "/dev/tty", "/dev/stderr"] {
        let line = format!("'{STAGEFIT}' solve p.json -o {output}");
        let shown = scratch.run_tool("script", &["-qec", &line, "/dev/null"]).assert_exit(0).stdout;
        assert!(shown.contains(&format!(r"a\u001b[2J{}", r"\u009b°z".repeat(20_000))), "{output}");
    }
}

#[test]
fn sigterm_in_the_middle_of_a_write_leaves_no_draft() {
    let scratch = Scratch::new();
    let script = r#""$0" crossbar simulate --traffic uniform --cycles 1000000000000 -o f.csv &
        until [[ -n $(find . -name '.stagefit*' -size +0) ]]; do sleep 0.01; done; kill -TERM $!; wait $!"#;
    run_shell(&scratch, script).assert_exit(130);
    assert!(scratch.read("f.csv").ends_with('\n'));
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let scratch = Scratch::new();
    for command in [
        "solve",
        "verify",
        "bound",
        "export",
        "graph",
        "convert",
        "explain",
        "what-if",
        "plan",
        "chip",
        "diff",
        "report",
        "crossbar simulate",
    ] {
        scratch.line(&format!("{command} --help")).assert_exit(0).assert_prints(&format!("\n  stagefit {command} "));
    }
    scratch.line("completions bash").assert_exit(0).assert_prints("--max-stages");
}

#[test]
fn an_output_never_replaces_an_input_and_is_checked_before_the_work() {
    let scratch = Scratch::new();
    scratch.write_csv_program("p", ["BLOCK,ALU\na,1\n", "", ""]).line("convert p -o p.json").assert_exit(0);
    scratch.write("s.csv", "0,a\n").write("t.csv", TRACE);
    for line in [
        "solve p.json -o ./p.json",
        "graph p -o p/attachment2.csv",
        "convert p.json -o p.json",
        "report p s.csv -o s.csv",
        "crossbar simulate t.csv -o t.csv",
    ] {
        scratch.line(line).assert_refused(&["it is an input"]);
    }
    scratch.line("solve p -o nowhere/out.csv").assert_refused(&["its directory does not exist"]);
    scratch.line("solve p --start s.csv -o s.csv").assert_exit(0);
}
