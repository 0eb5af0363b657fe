//! Checks a certificate in exact integers, with no search and no code of the solver.
//!
//! It verifies the placement. Then it assumes one with fewer stages than the lower bound, and follows the
//! certificate's steps from there to a contradiction.

mod chip_obstacles;
mod domains;
pub(crate) mod envelope;
pub(crate) mod format;
mod lag_graph;
mod proof_state;
mod rules;
mod weight_function;

use std::fs::File;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::placement::{Paths, verify};
use crate::model::{Location, OptionName, Part, Placement, Problem, Result, Text};
use format::{
    Claim, DependentLists, ProofLine, ProofStep, ProofVariable, RoundingSpec, Rule, VariableBound, WeightSpec,
};
pub(crate) use lag_graph::compute_sufficient_stages;
use lag_graph::{LagGraph, LagNode};
use proof_state::ProofState;
use weight_function::CheckedWeights;

/// The certificate's name in the directory of a proof.
pub(crate) const CERTIFICATE: &str = "certificate.jsonl";

/// The error says why a certificate does not hold.
type CheckResult<T> = Result<T, String>;

fn require(holds: bool, message: &str) -> CheckResult<()> {
    holds.ok_or_else(|| message.into())
}

/// What [`check`] found. Unless the certificate is valid, it has no figures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Whether the certificate holds.
    pub valid: bool,
    /// The stages of its placement, if it has one.
    pub stages: Option<u32>,
    /// No placement has fewer stages. `None` if no placement exists.
    pub lower_bound: Option<u32>,
    /// Whether it holds with no obstacle taken on trust. If it is valid and this is false, "no placement exists" rests
    /// on `uncertified_obstacles`.
    pub certified: bool,
    /// The messages of the obstacles that a reader found or the program lists. The checker does not derive those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertified_obstacles: Vec<String>,
    /// Where and why it does not hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl From<Result<Self>> for Checked {
    fn from(checked: Result<Self>) -> Self {
        checked.unwrap_or_else(|fault| Self { fault: Some(fault.to_string()), ..Self::default() })
    }
}

/// Checks the certificate in the directory of a proof. Fails only if there is none to open.
pub fn check(problem: &Problem, directory: &Path) -> Result<Checked> {
    let path = directory.join(CERTIFICATE);
    let file = Location::file(&path);
    if !path.is_file() {
        return Err(file.io_error("there is no such file; solve writes it when given ").append(OptionName::Proof));
    }
    File::open(&path).map_err(|cause| file.io_error(format!("cannot be read: {cause}")))?;
    Ok(Text::read(&path).map(|text| check_certificate(problem, &text)).unwrap_or_else(|fault| Err(fault).into()))
}

/// As [`check`], for a certificate in memory.
pub fn check_certificate(problem: &Problem, certificate: &Text) -> Checked {
    check_text(problem, certificate.as_str(), &certificate.at).into()
}

pub(crate) fn check_text(problem: &Problem, text: &str, file: &Location) -> Result<Checked> {
    let mut lines = envelope::unseal(text).map_err(|cause| file.error(cause))?.lines().skip(1);
    let at = |line: usize| move |cause: String| file.line(line).error(cause);

    let claim: Claim = parse_line(lines.next()).map_err(at(2))?;
    if !envelope::matches_fingerprint(problem, claim.problem) {
        return Err(file.error("it is for another problem; give the program and the flags that it was made with"));
    }
    let stages = verify_claimed_placement(problem, &claim).map_err(at(2))?;

    let (listed_obstacles, derived_obstacles) = problem.partition_obstacles();
    if let Some(original) = (!derived_obstacles.is_empty()).then(|| problem.restore_original()).flatten() {
        chip_obstacles::confirm_obstacles(&original, derived_obstacles).map_err(|cause| file.error(cause))?;
    }

    let paths = Paths::new(&problem.program);
    let graph = parse_line(lines.next()).and_then(|listed| LagGraph::new(problem, &paths, &listed)).map_err(at(3))?;
    let mut state = ProofState::new(&graph, claim.lower_bound);
    for (number, line) in (4..).zip(lines) {
        parse_line(Some(line)).and_then(|line| state.apply_line(&line)).map_err(at(number))?;
    }
    if !state.domains.is_empty {
        return Err(file.error("its steps end before they prove its bound"));
    }
    let (certified, uncertified_obstacles) =
        (is_certifiable(problem), listed_obstacles.iter().map(ToString::to_string).collect());
    Ok(Checked { valid: true, stages, lower_bound: claim.lower_bound, certified, uncertified_obstacles, fault: None })
}

/// Returns false if all of the problem's obstacles are of the kinds that the checker cannot derive.
pub(crate) fn is_certifiable(problem: &Problem) -> bool {
    let (listed_obstacles, derived_obstacles) = problem.partition_obstacles();
    listed_obstacles.is_empty() || !derived_obstacles.is_empty()
}

fn parse_line<T: DeserializeOwned>(line: Option<&str>) -> CheckResult<T> {
    let line = line.ok_or("the line is missing")?;
    serde_json::from_str(line).map_err(|cause| format!("it cannot be read from column {} on", cause.column()))
}

fn verify_claimed_placement(problem: &Problem, claim: &Claim) -> CheckResult<Option<u32>> {
    let Some(first_stages) = &claim.placement else { return Ok(None) };
    let mut placement: Placement = first_stages.iter().map(|(block, &stage)| (block, stage)).collect();
    for (table, parts) in &claim.parts {
        placement.divide(table, parts.iter().map(|&(stage, entries)| Part { stage, entries }));
    }
    let verdict = verify(problem, &placement);
    verdict.first_fault().map_or(Ok(Some(verdict.stages)), |fault| Err(format!("its placement is invalid: {fault}")))
}
