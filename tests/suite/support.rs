//! Runs the real binary in a scratch directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A path in the repository.
pub fn get_project_path(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A scratch directory with a copy of the directory `tests/cases/{name}`.
pub fn copy_case(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.run_tool("cp", &["-R", &get_project_path(&format!("tests/cases/{name}/.")), "."]).assert_exit(0);
    scratch
}

/// A path in the outside data beside the repository. Tests that need it are `#[ignore]`d, and CI runs them.
pub fn get_shared_path(path: &str) -> String {
    let path = get_project_path(&format!("../shared/{path}"));
    assert!(Path::new(&path).exists(), "{path} is missing");
    path
}

/// The binary's clock runs this many times slower than the wall clock, so that on a busy machine no timeout expires
/// but one of 0.
const TIME_SCALE: u32 = 10_000;

pub struct Scratch {
    directory: TempDir,
    time_scale: u32,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap(), time_scale: TIME_SCALE }
    }

    /// For a test of a built-in timeout. Its assertions must hold however little work is done before that expires.
    pub fn on_wall_clock(self) -> Self {
        Self { time_scale: 1, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes a directory in the contest's format.
    pub fn write_csv_program(&self, name: &str, files: [impl AsRef<[u8]>; 3]) -> &Self {
        (1..)
            .zip(files)
            .fold(self, |scratch, (number, file)| scratch.write(&format!("{name}/attachment{number}.csv"), file))
    }

    /// Writes a program JSON with these members.
    pub fn write_json_program(&self, name: &str, mut members: Value) -> &Self {
        (members["format"], members["version"]) = ("stagefit-program".into(), 1.into());
        self.write(name, members.to_string())
    }

    /// Runs a command line whose words hold no spaces. A word that starts with `@` is a path in `instances/`.
    pub fn line(&self, line: &str) -> Output {
        let path = |word: &str| {
            word.strip_prefix('@').map_or(word.into(), |name| get_project_path(&format!("instances/{name}")))
        };
        let words: Vec<String> = line.split(' ').map(path).collect();
        self.run(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.directory.path()).args(args).env("STAGEFIT_TIME_SCALE", self.time_scale.to_string());
        command
    }

    /// Runs another program, such as a second solver.
    pub fn run_tool(&self, program: &str, args: &[&str]) -> Output {
        let output = self.command(program, args).output();
        output.unwrap_or_else(|cause| panic!("cannot run {program}; scripts/test installs it: {cause}")).into()
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.run_tool(STAGEFIT, args)
    }

    /// Runs with `--json`, expects the exit code, and parses stdout.
    #[track_caller]
    pub fn json(&self, args: &[&str], code: i32) -> Value {
        self.run(&[args, &["--json"]].concat()).assert_exit(code).parse_json()
    }
}

pub const STAGEFIT: &str = env!("CARGO_BIN_EXE_stagefit");

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Output {
    #[track_caller]
    pub fn assert_exit(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn parse_json(self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn assert_prints(self, part: &str) -> Self {
        assert!(self.stdout.contains(part), "no {part:?} in:\n{}", self.stdout);
        self
    }

    /// Expects bad input: exit 2, no result, and a message with each of `parts`.
    #[track_caller]
    pub fn assert_refused(self, parts: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (2, ""), "{self:#?}");
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "not all of {parts:?} in: {}", self.stderr);
    }
}
