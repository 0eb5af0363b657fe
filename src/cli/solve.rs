//! The flags of `solve` and `bound`.

use std::path::PathBuf;

use super::{Batch, Exit, ProgramArgs, Session, expand_pipes, get_item_path};
use crate::commands::{BoundRequest, PlacementSource, ProofDirectory, SolveRequest};
use crate::{Objective, Result};

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit solve instances/router -o placement.csv
  stagefit solve switch.json --max-stages 12
  stagefit solve instances/router --chip q2 --time-limit 5 --proof proof
  stagefit solve instances/firewall.json --objective latency
  stagefit solve new.json --near placement.csv -o placement.csv
  stagefit solve builds/*.json --csv -o placements

With several programs, -o, --start and --near name a directory with a NAME.csv for each, and --proof one with a directory NAME.")]
pub struct SolveArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Further programs. Each gets a row of a table, or a line of JSON
    #[arg(value_name = "PROGRAM")]
    more: Vec<PathBuf>,
    /// Print a row of CSV for each program
    #[arg(long)]
    csv: bool,
    /// Also print the blocks of each stage
    #[arg(long)]
    blocks: bool,
    /// Move the fewest blocks from this placement of an earlier version, among the shortest placements or those within
    /// --max-stages
    #[arg(long, value_name = "OLD", conflicts_with_all = ["start", "balance", "pragmas"])]
    near: Option<PathBuf>,
    /// Leave the most headroom in the fullest resource, among the shortest placements or those within --max-stages
    #[arg(long, conflicts_with = "pragmas")]
    balance: bool,
    /// Write the placement as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start from this placement, and keep it unless a shorter one exists
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// What to minimise; latency and power stay within the chip's stages and --max-stages
    #[arg(long, value_enum)]
    objective: Option<Objective>,
    /// Only ask whether it fits: exit 0 if so, 1 if not, 3 if undecided
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// Write a certificate for `check`, and the argument for the lower bound, into this directory
    #[arg(long, value_name = "DIRECTORY")]
    proof: Option<PathBuf>,
    /// For a Tofino build: write the @stage hints that steer the compiler to a shorter placement
    #[arg(long, value_name = "FILE")]
    pragmas: Option<PathBuf>,
}

impl SolveArgs {
    pub fn run(self, session: &Session) -> Result<Exit> {
        if self.more.is_empty() && !self.csv {
            return self.run_one(session);
        }
        let extra_columns = [self.near.as_ref().map(|_| "moves"), self.balance.then_some("peak")];
        let programs = expand_pipes([&self.program.program].into_iter().chain(&self.more), session);
        let mut columns = vec!["status", "stages", "lower_bound", "proved_by"];
        columns.extend(extra_columns.into_iter().flatten());
        columns.extend(self.objective.iter().flat_map(|_| ["objective.value", "objective.lower_bound"]));
        let batch = Batch { programs, columns, is_csv: self.csv };
        batch.claim_directories(&[&self.start, &self.near], &[&self.output, &self.proof, &self.pragmas])?;
        batch.run(session, |program, session| {
            let get_path = |directory, extension| get_item_path(directory, program, extension);
            let [output, start, near] = [&self.output, &self.start, &self.near].map(|it| get_path(it, ".csv"));
            let (pragmas, proof) = (get_path(&self.pragmas, ".p4"), get_path(&self.proof, ""));
            let program = self.program.with_path(program);
            Self { program, output, start, near, pragmas, proof, ..self.clone() }.run_one(session)
        })
    }

    fn run_one(self, session: &Session) -> Result<Exit> {
        let Self { program, objective, max_stages, balance, blocks: lists_blocks, output, pragmas, .. } = self;
        let [start, near] = [self.start, self.near].map(|path| path.map(PlacementSource::Path));
        let proof = self.proof.map(ProofDirectory::new);
        program.run(
            SolveRequest { objective, max_stages, start, near, balance, lists_blocks, output, proof, pragmas },
            session,
        )
    }
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit bound instances/router placement.csv --time-limit 10
  stagefit bound instances/edge.tofino --pragmas hints.p4
  stagefit bound instances/edge.tofino --max-stages 11
  stagefit bound programs/*.json --placements heuristic --csv")]
pub struct BoundArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// A placement to judge; for a Tofino build, by default the compiler's. With --placements, --csv or a third path, it is one more program
    placement: Option<PathBuf>,
    /// Further programs. Each gets a row of a table, or a line of JSON
    #[arg(value_name = "PROGRAM")]
    more: Vec<PathBuf>,
    /// Exit with 1 if the judged placement has more stages; without a placement, if the optimum has
    #[arg(long, value_name = "N")]
    max_stages: Option<u32>,
    /// Also judge the placement by this objective
    #[arg(long, value_enum)]
    objective: Option<Objective>,
    /// A directory with the placement NAME.csv of each program
    #[arg(long, value_name = "DIRECTORY")]
    placements: Option<PathBuf>,
    /// For a Tofino build: write the @stage hints that steer the compiler to a shorter placement
    #[arg(long, value_name = "FILE")]
    pragmas: Option<PathBuf>,
    /// Print a row of CSV for each program
    #[arg(long)]
    csv: bool,
    /// Write a certificate for `check`, and the argument for the lower bound, into this directory
    #[arg(long, value_name = "DIRECTORY")]
    proof: Option<PathBuf>,
}

impl BoundArgs {
    pub fn run(self, session: &Session) -> Result<Exit> {
        if self.more.is_empty() && self.placements.is_none() && !self.csv {
            return self.run_one(session);
        }
        let programs = expand_pipes(itertools::chain!([&self.program.program], &self.placement, &self.more), session);
        let mut columns = vec!["lower_bound", "proven", "best_stages", "valid", "stages", "gap"];
        columns.extend(self.max_stages.map(|_| "fits"));
        columns
            .extend(self.objective.iter().flat_map(|_| ["objective.value", "objective.lower_bound", "objective.gap"]));
        let batch = Batch { programs, columns, is_csv: self.csv };
        batch.claim_directories(&[&self.placements], &[&self.proof, &self.pragmas])?;
        batch.run(session, |program, session| {
            let get_path = |directory, extension| get_item_path(directory, program, extension);
            let (placement, proof) = (get_path(&self.placements, ".csv"), get_path(&self.proof, ""));
            let (pragmas, program) = (get_path(&self.pragmas, ".p4"), self.program.with_path(program));
            Self { program, placement, proof, pragmas, ..self.clone() }.run_one(session)
        })
    }

    fn run_one(self, session: &Session) -> Result<Exit> {
        let (placement, proof) = (self.placement.map(PlacementSource::Path), self.proof.map(ProofDirectory::new));
        self.program.run(
            BoundRequest {
                placement,
                max_stages: self.max_stages,
                objective: self.objective,
                proof,
                pragmas: self.pragmas,
            },
            session,
        )
    }
}
