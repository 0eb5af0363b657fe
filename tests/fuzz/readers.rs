//! Feeds bytes to the reader that `STAGEFIT_FUZZ_READER` names, and runs what it accepts. scripts/fuzz drives it.
#![no_main]

use std::fs;
use std::iter::repeat;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use stagefit::crossbar::{Scheduler, Simulation, Trace};
use stagefit::{Chip, Engine, Input, Options, Problem, Result, Stop, check, solve, verify};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../instances/four-blocks");
const BUILD_FILES: [&str; 6] =
    ["manifest.json", "source.json", "graphs/dep.json", "logs/resources.json", "logs/phv.json", "context.json"];

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("STAGEFIT_FUZZ_READER").unwrap());
static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static ROUTER: LazyLock<(Problem, u32)> = LazyLock::new(|| {
    let router = read_problem(format!("{EXAMPLE}/../router").as_ref(), None).unwrap();
    let optimum = solve(&router, &Options::default()).unwrap().stages.unwrap();
    (router, optimum)
});

fn read_problem(path: &Path, chip: Option<Chip>) -> Result<Problem> {
    let input = Input::read(path, chip)?;
    Problem::new(&input.program, &input.chip, input.control)
}

fn solve_briefly(problem: Problem) {
    let stop = Stop::after(Duration::from_millis(20));
    let options = Options { stop, threads: NonZeroUsize::new(1), engine: Engine::Search, ..Options::default() };
    if let Err(error) = solve(&problem, &options) {
        assert!(!error.to_string().contains("internal error"), "{error}");
    }
}

fn read(bytes: &[u8]) -> Result<()> {
    let (directory, file) = (DIRECTORY.path(), DIRECTORY.path().join("input"));
    fs::write(&file, bytes).unwrap();
    match READER.as_str() {
        "program-csv" => {
            // Form feeds separate the three files.
            let mut parts = bytes.splitn(3, |&byte| byte == b'\x0c');
            for number in 1..=3 {
                fs::write(directory.join(format!("attachment{number}.csv")), parts.next().unwrap_or_default()).unwrap();
            }
            solve_briefly(read_problem(directory, None)?);
        }
        "program-json" | "bmv2" => solve_briefly(read_problem(&file, None)?),
        "tofino" => {
            // Form feeds separate the files, and an empty one is missing.
            for (name, part) in BUILD_FILES.iter().zip(bytes.split(|&byte| byte == b'\x0c').chain(repeat(&[][..]))) {
                let path = directory.join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(&path, part).unwrap();
                if part.is_empty() {
                    fs::remove_file(path).unwrap();
                }
            }
            solve_briefly(read_problem(directory, None)?);
        }
        "chip" => {
            let chip = Chip::read(&file)?;
            let example = if chip.geometry.is_some() { format!("{EXAMPLE}/../firewall.json") } else { EXAMPLE.into() };
            solve_briefly(read_problem(example.as_ref(), Some(chip))?);
        }
        "placement" => {
            let problem = read_problem(EXAMPLE.as_ref(), None)?;
            verify(&problem, &problem.read_placement(&file)?);
        }
        "certificate" => {
            // With the right checksum, so that the bytes reach the rules.
            let body = String::from_utf8_lossy(bytes);
            let checksum = crc32fast::hash(body.lines().map(str::trim_end).collect::<String>().as_bytes());
            fs::write(directory.join("certificate.jsonl"), format!("{body}\n{{\"checksum\":{checksum}}}")).unwrap();
            let (router, optimum) = &*ROUTER;
            let checked = check(router, directory)?;
            assert!(!checked.valid || checked.lower_bound.is_some_and(|bound| bound <= *optimum));
        }
        "trace" => _ = Simulation::new(Scheduler::Diagonal).run(Trace::read(&file, drop)?.inputs(), &Stop::never()),
        other => panic!("there is no reader {other}"),
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(read(bytes)));
