//! Writes the argument for a lower bound, for a person or a second solver to check.

use std::io::Read;
use std::path::Path;
use std::{fmt, fs};

use itertools::Itertools;

use super::find_structural_reason;
use crate::analysis::{CORE_MINIMIZATION_TIMEOUT, Change, Query};
use crate::checker::certificate::CERTIFICATE;
use crate::model::{Location, Problem, Result, Setting, Stop, create_write_error, write_atomically};
use crate::solver::{BoundProver, InfeasibleModel, LpModel, MODEL_SCOPE_PREFIX, Outcome, RunOptions};

const ARGUMENT_FILE: &str = "argument.txt";
const MODEL_FILE: &str = "infeasible.lp";
/// The files that [`write_proof`] and [`crate::Certificate::write`] may write or remove.
pub const PROOF_FILES: [&str; 3] = [ARGUMENT_FILE, MODEL_FILE, CERTIFICATE];
/// How many bytes at the start of a file are read to recognise it as part of a proof.
const SIGNATURE_BYTES: u64 = 1 << 20;

/// The argument for a lower bound, ready to be written.
#[derive(Debug)]
pub struct Proof {
    claim: String,
    content: Result<ProofContent, NoProof>,
    stop: Stop,
}

#[derive(Debug)]
struct ProofContent {
    text: String,
    model: Option<LpModel>,
}

/// Whether a proof was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum ProofStatus {
    /// Its files are in the directory.
    Written,
    /// Nothing was written.
    Skipped(NoProof),
}

/// Why no proof was written. The bound still holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoProof {
    /// The stop was due first.
    Stopped,
    /// The model exceeds a size limit, which the text names.
    TooLarge(String),
}

impl fmt::Display for NoProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::TooLarge(cause) = self { cause } else { "the run was stopped first" })
    }
}

/// Calls [`Proof::new`] and [`Proof::write`].
pub fn write_proof(
    problem: &Problem,
    outcome: &Outcome,
    directory: &Path,
    options: &RunOptions,
) -> Result<ProofStatus> {
    Proof::new(problem, outcome, options)?.write(directory)
}

impl Proof {
    /// Builds the argument for the bound of `outcome`, which must belong to `problem`. `options.stop` also covers
    /// writing.
    pub fn new(problem: &Problem, outcome: &Outcome, options: &RunOptions) -> Result<Self> {
        outcome.check_is_of(problem)?;
        let (bound, stop) = (outcome.lower_bound, &options.stop);
        let claim =
            bound.map_or("no placement exists".into(), |bound| format!("no placement has fewer than {bound} stages"));
        let limited_options = options.with_stop(stop.take_fraction(1, 2).part(CORE_MINIMIZATION_TIMEOUT));
        let content = match bound {
            Some(0) => Ok(ProofContent { text: "There are no blocks.".into(), model: None }),
            _ => build_content(Query::below_bound(problem, bound, &limited_options), outcome, stop)?,
        };
        Ok(Self { claim: format!("On {}: {claim}.", Setting::from(problem)), content, stop: stop.clone() })
    }

    /// Writes `argument.txt` into `directory` and, unless a chain or a count proves the bound, the infeasible model
    /// `infeasible.lp`.
    pub fn write(&self, directory: &Path) -> Result<ProofStatus> {
        let ProofContent { text, model } = match &self.content {
            Ok(content) => content,
            Err(cause) => return Ok(ProofStatus::Skipped(cause.clone())),
        };
        let to_error = |cause| create_write_error(directory, cause);
        fs::create_dir_all(directory).map_err(to_error)?;
        let path = directory.join(MODEL_FILE);
        [&path, &directory.join(ARGUMENT_FILE)].into_iter().try_for_each(|path| refuse_foreign_file(path))?;
        match model.as_ref().map(|model| write_atomically(&path, |out| model.write(out))) {
            Some(Err(_)) if self.stop.is_due() => return Ok(ProofStatus::Skipped(NoProof::Stopped)),
            Some(written) => written?,
            // A model left by an earlier proof would be mistaken for part of this one.
            None if path.exists() => fs::remove_file(path).map_err(to_error)?,
            None => {}
        }
        write_atomically(&directory.join(ARGUMENT_FILE), |out| writeln!(out, "{}\n\n{text}", self.claim))?;
        Ok(ProofStatus::Written)
    }
}

/// Fails if `path` is a file with content that no proof wrote, since a proof would replace or delete it.
pub(crate) fn refuse_foreign_file(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let (location, mut bytes) = (Location::file(path), Vec::new());
    let read = fs::File::open(path).and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| location.io_error(format!("cannot be read: {cause}")))?;
    let text = String::from_utf8_lossy(&bytes);
    let first_line = text.lines().next().unwrap_or_default();
    let is_argument = text.starts_with("On chip ") && text.contains(": no placement ");
    let is_model = first_line.starts_with("\\ stagefit: ") && text.contains(&format!("\n\\ {MODEL_SCOPE_PREFIX}"));
    (text.is_empty() || is_argument || is_model || first_line.contains("\"stagefit-certificate\"")).ok_or_else(|| {
        location
            .error("is not part of an earlier proof, and a proof would replace it; move it, or name another directory")
    })
}

fn build_content(mut query: Query, outcome: &Outcome, stop: &Stop) -> Result<Result<ProofContent, NoProof>> {
    if let Some(reason) = find_structural_reason(&query)? {
        let obstacles = query.problem.obstacles().iter().map(|obstacle| format!("\n  {obstacle}")).join("");
        return Ok(Ok(ProofContent { text: format!("{reason:#}{obstacles}"), model: None }));
    }
    let prover = BoundProver::new(query.problem, query.max_stages)?;
    if let Some(text) = prover.describe_count(stop) {
        return Ok(Ok(ProofContent { text, model: None }));
    }
    query.minimize_conflict(Change::list_resources(query.problem))?;
    Ok(match prover.export_model(&query.build_problem(&[]), outcome, stop)? {
        InfeasibleModel::Stopped => Err(NoProof::Stopped),
        InfeasibleModel::TooLarge(cause) => Err(NoProof::TooLarge(cause)),
        InfeasibleModel::Ready { model, description } => {
            let text = format!(
                "The model in {MODEL_FILE} {description}\
                 Every placement against the claim would give it a solution, and it has none. To confirm that:\n\n  \
                 cbc {MODEL_FILE} solve\n  glpsol --lp {MODEL_FILE}"
            );
            Ok(ProofContent { text, model: Some(model) })
        }
    })
}
