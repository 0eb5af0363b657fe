//! The subcommands, their flags, and the request that each one makes.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};

use super::chip::ChipArgs;
use super::crossbar::Crossbar;
use super::diff::DiffArgs;
use super::optimize::OptimizeArgs;
use super::solve::{BoundArgs, SolveArgs};
use super::{Exit, ProgramArgs, Session};
use crate::analysis::Forbidden;
use crate::commands::{
    CapacityRequest, CheckRequest, ConvertRequest, ExplainRequest, ExportRequest, GraphRequest, PlacementSource,
    PlanRequest, ReportRequest, VerifyRequest, WhatIfRequest,
};
use crate::{Error, Objective, Result};

// Building the flags of all commands would take a fifth of a small solve.
#[derive(Clone, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find a placement with the fewest stages, and prove it
    Solve(SolveArgs),
    /// Prove a lower bound, and judge another tool's placement against it
    Bound(BoundArgs),
    /// Patch a Tofino program to the fewest stages that the real compiler confirms
    Optimize(OptimizeArgs),
    /// Check a placement, and list every rule that it breaks
    Verify(VerifyArgs),
    /// Check the certificate that `solve --proof` wrote, without the solver
    Check(CheckArgs),
    /// Say why the program needs its stages
    Explain(ExplainArgs),
    /// Rank the single changes that would save stages
    WhatIf(WhatIfArgs),
    /// Find the safest and fewest edits that make the program fit
    Plan(PlanArgs),
    /// Find the most entries that a table can have, and prove that one more does not fit
    Capacity(CapacityArgs),
    /// Compare two versions of a program, and name what changed the optimum
    Diff(DiffArgs),
    /// Write one HTML page that shows the placement, its loads and the reason for its length
    Report(ReportArgs),
    /// Write the integer program as an LP or MPS file
    Export(ExportArgs),
    /// Count and list the typed dependencies
    Graph(GraphArgs),
    /// Write any input as a program JSON, with its chip, reading, demands and splits fixed
    Convert(ConvertArgs),
    /// Print a built-in chip as a TOML file to start from, or list them
    Chip(ChipArgs),
    #[command(subcommand)]
    Crossbar(Crossbar),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(stagefit completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Returns the paths of its programs, except for the further ones of a batch.
    pub fn list_programs(&mut self) -> Vec<&mut PathBuf> {
        match self {
            Self::Solve(SolveArgs { program, .. })
            | Self::Bound(BoundArgs { program, .. })
            | Self::Verify(VerifyArgs { program, .. })
            | Self::Check(CheckArgs { program, .. })
            | Self::Explain(ExplainArgs { program, .. })
            | Self::WhatIf(WhatIfArgs { program, .. })
            | Self::Plan(PlanArgs { program, .. })
            | Self::Capacity(CapacityArgs { program, .. })
            | Self::Report(ReportArgs { program, .. })
            | Self::Export(ExportArgs { program, .. })
            | Self::Graph(GraphArgs { program, .. })
            | Self::Convert(ConvertArgs { program, .. }) => vec![&mut program.program],
            Self::Diff(diff) => vec![&mut diff.old_program, &mut diff.new_program],
            Self::Optimize(_) | Self::Chip(_) | Self::Crossbar(_) | Self::Completions { .. } => Vec::new(),
        }
    }

    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Solve(solve) => solve.run(session),
            Self::Bound(bound) => bound.run(session),
            Self::Optimize(optimize) => optimize.run(session),
            Self::Verify(VerifyArgs { program, placement, objective }) => {
                program.run(VerifyRequest { placement: placement.map(PlacementSource::Path), objective }, session)
            }
            Self::Check(CheckArgs { program, directory }) => program.run(CheckRequest { directory }, session),
            Self::Explain(ExplainArgs { program, block, max_stages }) => {
                program.run(ExplainRequest { block, max_stages }, session)
            }
            Self::WhatIf(WhatIfArgs { program, all, forbid: forbidden }) => {
                program.run(WhatIfRequest { all, forbidden }, session)
            }
            Self::Plan(PlanArgs { program, max_stages, forbid: forbidden, alternatives, output }) => {
                program.run(PlanRequest { max_stages, forbidden, alternatives: alternatives.into(), output }, session)
            }
            Self::Capacity(CapacityArgs { program, tables, max_stages, output }) => {
                let tables = tables.iter().map(|table| table.trim().into()).collect();
                program.run(CapacityRequest { tables, max_stages, output }, session)
            }
            Self::Diff(diff) => diff.run(session),
            // Clap cannot check this, since --json may come before the command's name.
            Self::Report(ReportArgs { output: None, .. }) if !session.args.json => {
                Err(Error::new("report needs -o report.html, or --json for the data alone"))
            }
            Self::Report(ReportArgs { program, placement, output, max_stages }) => {
                let (placement, program_path) = (placement.map(PlacementSource::Path), Some(program.program.clone()));
                program.run(ReportRequest { placement, output, max_stages, program_path }, session)
            }
            Self::Export(ExportArgs { program, output, objective, stages, plain }) => {
                program.run(ExportRequest { output, objective, stages, plain }, session)
            }
            Self::Graph(GraphArgs { program, output, all }) => program.run(GraphRequest { output, all }, session),
            Self::Convert(ConvertArgs { program, output }) => program.run(ConvertRequest { output }, session),
            Self::Chip(chip) => chip.run(session),
            Self::Crossbar(crossbar) => crossbar.run(session),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut super::Cli::command(), "stagefit", &mut script);
                session.write_stdout(|out| out.write_all(&script)).map(|()| Exit::Done)
            }
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit verify instances/router placement.csv --chip q2")]
pub struct VerifyArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// A CSV file with rows stage,block,block,... or block,stage, the JSON of solve, or another solver's solution
    /// of an exported model. For a Tofino build, by default the compiler's
    placement: Option<PathBuf>,
    /// Also compute this objective for the placement
    #[arg(long, value_enum)]
    objective: Option<Objective>,
}

#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  stagefit graph switch.json --pipeline ingress --json\n  stagefit graph instances/four-blocks -o graph.dot"
)]
pub struct GraphArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Write a Graphviz DOT file, or JSON if the name ends in .json
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List the dependencies of every pair, not only those that no chain of others implies
    #[arg(long)]
    all: bool,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit convert switch.json -o program.json")]
pub struct ConvertArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// The program JSON to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Example:
  stagefit solve instances/router --chip q2 --proof proof
  stagefit check instances/router proof --chip q2")]
pub struct CheckArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// The directory that was given to --proof
    directory: PathBuf,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "A set of blocks is shrunk for 3 seconds, or until --time-limit if that is given.

Examples:
  stagefit explain instances/router
  stagefit explain instances/firewall.json --max-stages 3
  stagefit explain instances/four-blocks --block 3")]
pub struct ExplainArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Say how early and how late this block can sit in an optimal placement, and what stops it
    #[arg(long, value_name = "NAME")]
    block: Option<String>,
    /// Say why it does not fit in N stages: exit 0 if it does, 1 if not, 3 if undecided
    #[arg(long, value_name = "N", conflicts_with = "block")]
    max_stages: Option<u32>,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit what-if instances/router --time-limit 20")]
pub struct WhatIfArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Print every saving, and the changes that save nothing or are undecided
    #[arg(long)]
    all: bool,
    /// Rule out a class of edits (annotation, rewrite, size, behavior, hardware), a kind, or one edit, as for plan; may
    /// be repeated
    #[arg(long, value_name = "CLASS|KIND[=NAME]")]
    forbid: Vec<Forbidden>,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Once there is a plan, it is improved for 4.5 seconds, or until --time-limit if that is given.

Examples:
  stagefit plan instances/firewall.json --max-stages 3 -o edited.json
  stagefit plan switch.json --max-stages 12 --forbid shrink_table --forbid ignore_variable=ipv4.ttl")]
pub struct PlanArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// The stages to fit in [default: the chip's]
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// Rule out a class of edits (annotation, rewrite, size, behavior), a kind, or one edit; may be repeated. The kinds
    /// are ignore_dependency, ignore_variable, shrink_table, shrink_array, remove_pin, break_group, shrink_block,
    /// drop_apart, unpack_fields, isolate_field and rewrite. An edit of two blocks or fields is named A,B, A or B
    #[arg(long, value_name = "CLASS|KIND[=NAME]")]
    forbid: Vec<Forbidden>,
    /// Also look for N other plans
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=20))]
    alternatives: u8,
    /// Write the edited program as a program JSON
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit capacity instances/firewall.json
  stagefit capacity switch.json ipv4_lpm ipv6_lpm --max-stages 12")]
pub struct CapacityArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Tables that grow together, in proportion [default: each table in turn]
    #[arg(value_name = "TABLE")]
    tables: Vec<String>,
    /// The stages to fit in [default: the program's optimum]
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// Write the placement with the named tables' new sizes as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "The page works offline. --json prints the data that it is built on.
A set of blocks is shrunk for 0.6 seconds, or for most of --time-limit if that is given.

Examples:
  stagefit report instances/router -o report.html
  stagefit report instances/router placement.csv -o report.html
  stagefit report instances/router -o stages.svg")]
pub struct ReportArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// Another tool's placement, to show with its violations and its gap; for a Tofino build, by default the compiler's
    placement: Option<PathBuf>,
    /// The HTML file to write, or FILE.svg for a picture of the stages; needed unless --json is given
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Judge it against N stages, and give the reason for those if it does not fit them
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit export instances/four-blocks -o model.lp
  stagefit export instances/router -o model.mps --plain --stages 44")]
pub struct ExportArgs {
    #[command(flatten)]
    program: ProgramArgs,
    /// The file to write; .lp or .mps picks the format, and - writes LP to stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What the model minimises
    #[arg(long, value_enum, default_value_t)]
    objective: Objective,
    /// The maximum number of stages that the model allows [default: the heuristic's count; for latency and power, the chip's]
    #[arg(long, value_name = "N")]
    stages: Option<u32>,
    /// Leave out the tightening, so that another solver's answer does not rest on it
    #[arg(long)]
    plain: bool,
}
