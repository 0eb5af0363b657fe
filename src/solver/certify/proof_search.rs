//! An LCG search with proof logging, for one bound.

use std::sync::Arc;

use super::TightenedInstance;
use crate::checker::certificate::format::{ProofLine, WeightSpec};
use crate::model::{Error, Result};
use crate::solver::{
    CONFLICTS_BEFORE_PROOF_RESET, Instance, LcgResult, LcgSolver, MAX_PROOF_LOG_SIZE, NEVER, PROOF_RESET_DIVISOR,
    PROOF_ROUND_BUDGET, ResourceSet, Stage, build_weight_functions,
};

pub(super) struct ProofSearch<'a> {
    tightened: &'a TightenedInstance<'a>,
    /// `NEVER` to show that no placement exists.
    bound: Stage,
    /// The resources to keep, or `None` for all.
    relaxation: Option<ResourceSet>,
    uses_lp_functions: bool,
    instance: Arc<Instance>,
    specs: Vec<WeightSpec>,
    search: LcgSolver,
    next_reset: u64,
}

pub(super) enum ProofSearchStatus<'a> {
    Paused(Box<ProofSearch<'a>>),
    Proven(Stage, Vec<ProofLine>),
    TooLarge,
}

impl<'a> ProofSearch<'a> {
    /// `None` if the search would not fit into memory.
    pub fn start(
        tightened: &'a TightenedInstance,
        bound: Stage,
        relaxation: Option<ResourceSet>,
        uses_lp_functions: bool,
    ) -> Option<Box<Self>> {
        let full_instance = &tightened.instance;
        let (instance, horizon) = match bound {
            NEVER if !full_instance.has_disjunctions() => full_instance.extract_pinned_subproblem(),
            _ => (
                full_instance.with_resources(relaxation.unwrap_or(full_instance.all_resources())),
                tightened.compute_horizon(bound),
            ),
        };
        if !LcgSolver::fits_memory(&instance, horizon) {
            return None;
        }
        let mut functions = if uses_lp_functions {
            tightened.build_strongest_functions(&instance, horizon)
        } else {
            build_weight_functions(&instance)
        };
        // The energy propagator supports the even-stage limit of only one resource per function.
        functions.retain(|function| function.required_resources().iter().count() == 1);
        let specs = functions.iter().map(|function| tightened.make_weight_spec(&instance, function)).collect();
        let instance = Arc::new(instance);
        let mut search = LcgSolver::with_proof_log(instance.clone(), &functions, horizon);
        search.favour_proofs();
        let next_reset = CONFLICTS_BEFORE_PROOF_RESET;
        Some(Box::new(Self { tightened, bound, relaxation, uses_lp_functions, instance, specs, search, next_reset }))
    }

    /// Searches for one round.
    pub fn run_round(mut self: Box<Self>) -> Result<ProofSearchStatus<'a>> {
        let (tightened, bound) = (self.tightened, self.bound);
        if self.search.conflicts() >= self.next_reset {
            self.next_reset += CONFLICTS_BEFORE_PROOF_RESET.max(self.next_reset / PROOF_RESET_DIVISOR);
            self.search.reset_brancher();
        }
        Ok(match self.search.run(PROOF_ROUND_BUDGET).0 {
            LcgResult::Paused if self.search.log_size() > MAX_PROOF_LOG_SIZE => ProofSearchStatus::TooLarge,
            LcgResult::Paused => ProofSearchStatus::Paused(self),
            LcgResult::Infeasible => {
                let mut lines = tightened.build_lines(bound, self.specs);
                let variables = self.instance.ranks.iter().map(|&rank| tightened.variables[rank]);
                lines.extend(self.search.into_refutation(variables.collect()));
                ProofSearchStatus::Proven(bound, lines)
            }
            LcgResult::Feasible(_) if self.relaxation.is_some() => {
                Self::start(tightened, bound, None, self.uses_lp_functions)
                    .map_or(ProofSearchStatus::TooLarge, ProofSearchStatus::Paused)
            }
            LcgResult::Feasible(_) => return Err(Error::internal("a placement beats the bound to be certified")),
        })
    }
}
