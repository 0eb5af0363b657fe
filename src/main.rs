//! The `stagefit` command.
#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    stagefit::cli::main(std::env::args_os().collect()).into()
}
