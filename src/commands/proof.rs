//! The directory of a proof: a certificate, and the written argument.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::{ARGUMENT_RESERVE, Context, Event, GRACE_PERIOD, SOLVE_BEFORE_PROOF_PERCENT, check_outputs};
use crate::analysis::{NoProof, PROOF_FILES, Proof, ProofStatus, refuse_foreign_file};
use crate::checker::certificate::is_certifiable;
use crate::model::{Destination, Location, create_write_error, is_standard_stream};
use crate::{Certificate, Error, Outcome, Problem, Result};

/// The directory for a proof.
#[derive(Debug)]
pub struct ProofDirectory {
    directory: PathBuf,
    /// The files of an earlier proof, as `FILE.earlier-run`. If this run fails, they are neither lost nor mistaken for
    /// its own.
    backup_paths: Vec<PathBuf>,
}

/// The JSON keys that say what was written to the directory.
#[derive(Serialize)]
pub(super) struct ProofSummary {
    proof_written: bool,
    /// Whether there is a certificate, and it reaches the result's bound.
    certified: bool,
    certified_bound: Option<u32>,
}

/// Creates the directory, backs up the files of an earlier proof, and returns the paths that the proof may write. It
/// must precede all other checks, so that no failure leaves an earlier proof under its own names.
pub(super) fn claim_proof(proof: &mut Option<ProofDirectory>, input_paths: &[&Path]) -> Result<Vec<PathBuf>> {
    let Some(ProofDirectory { directory, backup_paths }) = proof else { return Ok(Vec::new()) };
    if is_standard_stream(directory) {
        return Err(Error::new("a proof is a directory, so it cannot go to stdout"));
    }
    std::fs::create_dir_all(&directory).map_err(|cause| create_write_error(directory, cause))?;
    let paths = Vec::from(PROOF_FILES.map(|name| directory.join(name)));
    check_outputs(&paths, input_paths)?;
    *backup_paths = back_up_files(&paths)?;
    Ok(paths)
}

/// Renames each of `paths` that exists to `FILE.earlier-run`, and returns those names for all of them.
fn back_up_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut renames = Vec::new();
    for path in paths {
        let Destination::File(file) = Destination::of(path)? else { continue };
        let backup_path = file.with_added_extension("earlier-run");
        [path, &backup_path].into_iter().try_for_each(|path| refuse_foreign_file(path))?;
        renames.push((file, backup_path));
    }
    for (file, backup_path) in renames.iter().filter(|(file, _)| file.exists()) {
        std::fs::rename(file, backup_path)
            .map_err(|cause| Location::file(file).io_error(format!("cannot be renamed: {cause}")))?;
    }
    Ok(renames.into_iter().map(|(_, backup_path)| backup_path).collect())
}

/// Returns the percentage of the time that the solve gets.
pub(super) fn get_solve_percent(proof: Option<&ProofDirectory>) -> u32 {
    if proof.is_some() { SOLVE_BEFORE_PROOF_PERCENT } else { 100 }
}

impl ProofDirectory {
    /// [`Request::claim_outputs`](super::Request::claim_outputs) creates `directory`.
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, backup_paths: Vec::new() }
    }

    /// A file that is too large or too late is left out, with a note.
    pub(super) fn write(self, problem: &Problem, outcome: &Outcome, context: &Context) -> Result<ProofSummary> {
        let certified = self.write_certificate(context, problem, outcome)?;
        let proof_written = self.write_argument(context, problem, outcome)?;
        if proof_written && certified.is_some() {
            // Most backups do not exist, and one that remains does no harm.
            self.backup_paths.iter().for_each(|path| _ = std::fs::remove_file(path));
        }
        let is_certified = certified == Some(outcome.lower_bound) && is_certifiable(problem);
        Ok(ProofSummary { proof_written, certified: is_certified, certified_bound: certified.flatten() })
    }

    /// Returns the certificate's bound, if it is written.
    fn write_certificate(
        &self,
        context: &Context,
        problem: &Problem,
        outcome: &Outcome,
    ) -> Result<Option<Option<u32>>> {
        let remaining = if context.stop.is_due() { Duration::ZERO } else { context.stop.remaining() };
        let stop = context.stop.part(remaining - ARGUMENT_RESERVE.min(remaining / 3)).extended(GRACE_PERIOD / 3);
        let (problem, claimed, outcome) = (problem.clone(), outcome.lower_bound, outcome.clone());
        context.emit_event(Event::Step("deriving the certificate"));
        let certificate = context.run_unless_late(move || Certificate::new(&problem, &outcome, &stop));
        let Some(certificate) = certificate.transpose()? else {
            let note = format!("no certificate was written to {}: {}", self.directory.display(), NoProof::Stopped);
            context.emit_note(note);
            return Ok(None);
        };
        certificate.write(&self.directory)?;
        if let Some(bound) = certificate.lower_bound().filter(|&bound| Some(bound) != claimed) {
            context.emit_note(format!(
                "the certificate proves a lower bound of only {bound}: it reached the time limit or the size limit"
            ));
        }
        Ok(Some(certificate.lower_bound()))
    }

    fn write_argument(&self, context: &Context, problem: &Problem, outcome: &Outcome) -> Result<bool> {
        let (problem, outcome, directory) = (problem.clone(), outcome.clone(), &self.directory);
        let options = context.create_options().with_stop(context.stop.extended(GRACE_PERIOD));
        let proof = context.run_unless_late(move || Proof::new(&problem, &outcome, &options)).transpose()?;
        let status = proof.map_or(Ok(ProofStatus::Skipped(NoProof::Stopped)), |proof| proof.write(directory))?;
        if let ProofStatus::Skipped(cause) = &status {
            context.emit_note(format!("no proof was written to {}: {cause}", directory.display()));
        }
        Ok(status == ProofStatus::Written)
    }
}
