//! Derives the lower bound of an outcome again with proof logging, so that `check` can verify it. This code is
//! untrusted, and runs only if a certificate is requested.

mod proof_search;
mod tightened;

use std::collections::VecDeque;
use std::path::Path;

use itertools::Itertools;

use super::{Instance, Method, NEVER, Obstacle, Outcome, ROUNDS_BEFORE_LP_PROOF, ROUNDS_BEFORE_WEAKER_PROOF, Stage};
use crate::checker::certificate::format::{Claim, DependentLists, ProofLine, ProofStep, Rule};
use crate::checker::certificate::{CERTIFICATE, envelope};
use crate::model::{Dependents, MAX_FILE_BYTES, Order, Part, Placement, Problem, Result, Stop, write_atomically};
use proof_search::{ProofSearch, ProofSearchStatus};
use tightened::TightenedInstance;

/// A placement and the argument for a lower bound, in the form that [`crate::check`] confirms.
#[derive(Clone, Debug)]
pub struct Certificate {
    lower_bound: Option<u32>,
    pub(crate) text: String,
}

impl Certificate {
    /// Certifies `outcome`, which must be that of `problem`. If `stop` is due first, or the proof exceeds the file size
    /// limit, it certifies the placement and a weaker lower bound.
    ///
    /// Fails if it finds the outcome's bound to be wrong.
    pub fn new(problem: &Problem, outcome: &Outcome, stop: &Stop) -> Result<Self> {
        outcome.check_is_of(problem)?;
        let order = problem.compute_order()?;
        let mut builder = CertificateBuilder::new(problem, &order, outcome);
        match Instance::new(problem, &order) {
            Err(obstacle) => builder.offer_proof(NEVER, explain_oversized_block(problem, &obstacle).as_slice()),
            Ok(instance) => {
                builder.offer_proof(instance.compute_window_bound(), &[]);
                if !builder.is_complete() {
                    let tightened = TightenedInstance::new(problem, &order, instance, stop);
                    derive_bound(&tightened, outcome, &mut builder)?;
                }
            }
        }
        Ok(Self { lower_bound: builder.claim.lower_bound, text: builder.text })
    }

    /// It proves that no placement has fewer stages. `None` if it proves that none exists.
    pub fn lower_bound(&self) -> Option<u32> {
        self.lower_bound
    }

    /// The text of its file, which [`crate::check_certificate`] takes.
    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Writes it into a directory that exists, as `certificate.jsonl`.
    pub fn write(&self, directory: &Path) -> Result<()> {
        write_atomically(&directory.join(CERTIFICATE), |out| out.write_all(self.as_bytes()))
    }
}

/// Raises the certified bound to that of `outcome`, trying the cheapest methods first.
fn derive_bound(tightened: &TightenedInstance, outcome: &Outcome, builder: &mut CertificateBuilder) -> Result<()> {
    let (goal, narrowed) = (builder.goal, tightened.bound.min(builder.goal));
    let counted = tightened.prove_by_counting(&tightened.functions, narrowed, goal);
    let (bound, lines) = counted.unwrap_or_else(|| (narrowed, tightened.build_lines(narrowed, Vec::new())));
    builder.offer_proof(bound, &lines);

    let start = |bound, relaxation, uses_lp| ProofSearch::start(tightened, bound, relaxation, uses_lp);
    let lp_round = if outcome.proved_by == Method::Counting { 0 } else { ROUNDS_BEFORE_LP_PROOF };
    let mut queue = VecDeque::<Box<ProofSearch>>::new();
    for round in 0.. {
        if builder.is_complete() || tightened.stop.is_due() || (queue.is_empty() && round > ROUNDS_BEFORE_WEAKER_PROOF)
        {
            break;
        }
        if round == lp_round && goal < NEVER {
            let functions = tightened.build_strongest_functions(&tightened.instance, goal - 1);
            if let Some((bound, lines)) = tightened.prove_by_counting(&functions, builder.bound, goal) {
                builder.offer_proof(bound, &lines);
            }
            queue.extend((!builder.is_complete()).then(|| start(goal, None, true)).flatten());
        }
        let has_intermediate_bound = |builder: &CertificateBuilder| goal < NEVER && builder.bound + 1 < goal;
        if round == 0 && !builder.is_complete() {
            queue.extend(start(goal, outcome.relaxation, false));
        } else if round == ROUNDS_BEFORE_WEAKER_PROOF && has_intermediate_bound(builder) {
            queue.extend(start(builder.bound + 1, outcome.relaxation, true));
        }
        match queue.pop_front().map(ProofSearch::run_round).transpose()? {
            Some(ProofSearchStatus::Paused(search)) => queue.push_back(search),
            Some(ProofSearchStatus::Proven(bound, lines)) => {
                builder.offer_proof(bound, &lines);
                if builder.bound == bound && has_intermediate_bound(builder) {
                    queue.extend(start(bound + 1, outcome.relaxation, true));
                }
            }
            Some(ProofSearchStatus::TooLarge) | None => {}
        }
    }
    Ok(())
}

/// The checker detects cycles and source obstacles without a proof line.
fn explain_oversized_block(problem: &Problem, obstacle: &Obstacle) -> Option<ProofLine> {
    let Obstacle::TooLarge { blocks, resource, .. } = obstacle else { return None };
    let (resource, block) = (problem.chip.find_resource(resource)?, problem.find_block(&blocks[0]).ok()?);
    Some(ProofLine::Fact(ProofStep(None, Rule::Alone(resource as u32, block as u32))))
}

/// The best certificate so far.
struct CertificateBuilder {
    /// The outcome's bound, and the certified bound. `NEVER` if no placement exists.
    goal: Stage,
    bound: Stage,
    claim: Claim,
    dependencies: DependentLists,
    text: String,
}

impl CertificateBuilder {
    /// The text is empty until the first `offer_proof`.
    fn new(problem: &Problem, order: &Order, outcome: &Outcome) -> Self {
        let placement = outcome.placement.as_ref();
        let list_parts = |parts: &[Part]| parts.iter().map(|part| (part.stage, part.entries)).collect();
        let divided = placement.into_iter().flat_map(Placement::divided_tables);
        let claim = Claim {
            problem: envelope::get_fingerprint(problem),
            lower_bound: None,
            placement: placement.map(|placed| placed.iter().map(|(block, stage)| (block.into(), stage)).collect()),
            parts: divided.map(|(table, parts)| (table.into(), list_parts(parts))).collect(),
        };
        // The order's other arcs are lags and groups, which the checker takes from the program.
        let (all, mut found) = (problem.dependencies(), Dependents::default());
        let mut dependencies = vec![Vec::new(); order.block_count()];
        for (from, arcs) in &order.list_block_arcs().chunk_by(|&(from, _)| from) {
            all.find_dependents(from, &mut found);
            dependencies[from.index()].extend(arcs.map(|(_, to)| to.raw()).filter(|&to| found.all[to as usize]));
        }
        let goal = outcome.lower_bound.map_or(NEVER, |bound| bound as Stage);
        Self { goal, bound: -1, claim, dependencies, text: String::new() }
    }

    fn is_complete(&self) -> bool {
        self.bound == self.goal
    }

    /// Accepts `lines` as the proof of `bound`, if that improves the certified bound and the text fits in a file.
    fn offer_proof(&mut self, bound: Stage, lines: &[ProofLine]) {
        let bound = bound.min(self.goal);
        if bound <= self.bound {
            return;
        }
        let claim = Claim { lower_bound: (bound < NEVER).then_some(bound as u32), ..self.claim.clone() };
        let text = envelope::seal(&claim, &self.dependencies, lines);
        if text.len() as u64 <= MAX_FILE_BYTES || self.text.is_empty() {
            (self.bound, self.claim, self.text) = (bound, claim, text);
        }
    }
}
