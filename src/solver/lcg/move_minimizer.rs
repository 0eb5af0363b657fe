//! Minimises the number of nodes that leave their target stages, by core-guided search (OLL, Andres et al.).
//!
//! The solver assumes that every node stays. Each unsatisfiable core raises the lower bound by one, and is replaced by
//! the assumption that at most one of its literals is false. A solution that satisfies all assumptions therefore has as
//! many moves as there were cores.

use std::sync::Arc;

use itertools::Itertools;

use super::{LcgResult, LcgSolver, Lit, Trail, Var};
use crate::solver::{CORE_BUDGET, CORE_SHRINK_BUDGET, Instance, Node, Schedule, Stage, Work, build_weight_functions};

pub(crate) struct MoveMinimizer {
    search: LcgSolver,
    /// Each node and target stage, with the assumption that the node is in that stage.
    targets: Vec<(Node, Stage, Lit)>,
    /// Each assumption fixes a move indicator or a cardinality variable to its lower bound.
    assumptions: Vec<Lit>,
    /// The relaxations of recent cores, added after the next solution so that the cores until then are disjoint.
    deferred: Vec<Lit>,
    /// The cardinality variables that are not yet in use.
    unused_vars: Vec<Var>,
    phase: OllPhase,
    /// The solution with the fewest moves so far.
    pub best: Schedule,
    /// A proven lower bound on the number of moves.
    pub lower_bound: usize,
    /// The round-robin position of `improve_incumbent`.
    cursor: usize,
}

enum OllPhase {
    FindCore,
    /// A core, and the length of its prefix that is known to be needed.
    Shrink(Vec<Lit>, usize),
    /// The remaining attempts to improve the incumbent, after a core search exhausted its budget.
    Improve(u64),
}

impl MoveMinimizer {
    /// `start` must be a solution within `horizon`. `targets` has one entry for each block of a node.
    pub fn new(instance: Arc<Instance>, horizon: Stage, targets: &[(Node, Stage)], start: Schedule) -> Self {
        let functions = &build_weight_functions(&instance);
        let ranges = targets.iter().map(|_| 1).chain(targets.iter().map(|_| targets.len() as i32)).collect_vec();
        let (mut search, mut moves) = LcgSolver::with_counters(instance, functions, horizon, Trail::default(), &ranges);
        let unused_vars = moves.split_off(targets.len());
        let assumptions = moves.into_iter().map(|moved| Lit::at_most(moved, 0)).collect_vec();
        let targets =
            targets.iter().zip(&assumptions).map(|(&(node, stage), &stays)| (node, stage, stays)).collect_vec();
        for &(node, stage, stays) in &targets {
            search.add_clause(&[!stays, Lit::at_least(node, stage)]);
            search.add_clause(&[!stays, Lit::at_most(node, stage)]);
        }
        let (deferred, phase) = (Vec::new(), OllPhase::FindCore);
        Self { search, targets, assumptions, deferred, unused_vars, phase, best: start, lower_bound: 0, cursor: 0 }
    }

    pub fn is_proven(&self) -> bool {
        self.count_moves(&self.best) <= self.lower_bound
    }

    fn count_moves(&self, solution: &Schedule) -> usize {
        self.targets.iter().filter(|&&(node, stage, _)| solution.stages[node] != stage).count()
    }

    /// Runs one phase, for a few milliseconds.
    pub fn step(&mut self) {
        self.phase = match std::mem::replace(&mut self.phase, OllPhase::FindCore) {
            OllPhase::FindCore => match self.solve_under(&self.assumptions.clone(), CORE_BUDGET) {
                Ok(true) => {
                    self.assumptions.append(&mut self.deferred);
                    OllPhase::FindCore
                }
                Ok(false) => OllPhase::Improve(CORE_BUDGET / CORE_SHRINK_BUDGET),
                Err(core) => OllPhase::Shrink(core, 0),
            },
            OllPhase::Shrink(core, needed) if needed == core.len() || core.len() == 1 => {
                self.relax_core(&core);
                OllPhase::FindCore
            }
            OllPhase::Shrink(core, needed) => self.shrink_core(core, needed),
            OllPhase::Improve(0) => OllPhase::FindCore,
            OllPhase::Improve(remaining) => {
                self.improve_incumbent();
                OllPhase::Improve(remaining - 1)
            }
        };
    }

    /// Returns whether a solution under the assumptions `lits` was found within `budget`, or an unsatisfiable core.
    fn solve_under(&mut self, lits: &[Lit], budget: Work) -> Result<bool, Vec<Lit>> {
        if self.search.assumptions != lits {
            self.search.set_assumptions(lits);
            self.search.set_preferred(&self.best);
        }
        match self.search.run(budget).0 {
            LcgResult::Feasible(solution) => {
                if self.count_moves(&solution) <= self.count_moves(&self.best) {
                    self.best = solution;
                }
                Ok(true)
            }
            LcgResult::Paused => Ok(false),
            LcgResult::Infeasible => {
                assert!(!self.search.is_refuted, "the start is a solution");
                Err(std::mem::take(&mut self.search.core))
            }
        }
    }

    fn shrink_core(&mut self, mut core: Vec<Lit>, needed: usize) -> OllPhase {
        match self.solve_under(&core[..core.len() - 1], CORE_SHRINK_BUDGET) {
            Ok(_) => {
                core[needed..].rotate_right(1);
                OllPhase::Shrink(core, needed + 1)
            }
            Err(smaller) => {
                let needed = core[..needed].iter().filter(|lit| smaller.contains(lit)).count();
                core.retain(|lit| smaller.contains(lit));
                OllPhase::Shrink(core, needed)
            }
        }
    }

    fn relax_core(&mut self, core: &[Lit]) {
        self.lower_bound += 1;
        self.search.set_assumptions(&[]);
        self.assumptions.retain(|lit| !core.contains(lit));
        let relaxed = core.iter().map(|&lit| Lit { value: lit.value - 1, ..lit });
        self.deferred.extend(relaxed.filter(|&lit| !self.search.trail.holds(lit)));
        let failures = core.iter().map(|&lit| !lit).collect_vec();
        self.search.add_clause(&failures);
        if let Some(total) = self.unused_vars.pop_if(|_| core.len() > 1) {
            self.search.add_clause(&[Lit::at_least(total, 1)]);
            self.search.cardinalities.add(total, failures);
            self.deferred.push(Lit::at_most(total, 1));
        }
    }

    /// Tries to return the next moved node to its target, with all unmoved nodes fixed.
    fn improve_incumbent(&mut self) {
        let (unmoved, moved): (Vec<_>, Vec<_>) =
            self.targets.iter().copied().partition(|&(node, stage, _)| self.best.stages[node] == stage);
        self.cursor += 1;
        let next = moved.get(self.cursor % moved.len().max(1));
        _ = self
            .solve_under(&next.into_iter().chain(&unmoved).map(|&(.., stays)| stays).collect_vec(), CORE_SHRINK_BUDGET);
    }
}
