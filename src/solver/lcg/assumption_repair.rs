//! Searches near a nearly feasible schedule. It assumes every variable's value in that schedule, and drops a random
//! subset of each unsatisfiable core.

use fastrand::Rng;
use itertools::Itertools;

use super::{LcgResult, LcgSolver, Lit, Var};
use crate::solver::{CONFLICTS_PER_REPAIR_ROUND, CORE_DROP_DIVISORS, Schedule, Work};

pub(crate) struct AssumptionRepair {
    guide: Schedule,
    rng: Rng,
    round_end: u64,
    /// The fraction 1 / `drop_divisor` of each core is dropped. No value suits all programs, so each round draws one.
    drop_divisor: usize,
}

impl AssumptionRepair {
    pub fn new(guide: Schedule, seed: u64) -> Self {
        Self { guide, rng: Rng::with_seed(seed), round_end: 0, drop_divisor: 1 }
    }

    /// Like [`LcgSolver::run`], and must always get the same `search`. `Infeasible` holds without assumptions.
    pub fn run(&mut self, search: &mut LcgSolver, budget: Work) -> (LcgResult, Work) {
        if search.conflicts >= self.round_end {
            self.begin_round(search);
        }
        match search.run(budget) {
            (LcgResult::Infeasible, work) if !search.is_refuted => {
                let core = std::mem::take(&mut search.core);
                let dropped = self.rng.choose_multiple(&core, core.len().div_ceil(self.drop_divisor));
                let kept = search.assumptions.iter().copied().filter(|lit| !dropped.contains(&lit)).collect_vec();
                search.set_assumptions(&kept);
                (LcgResult::Paused, work)
            }
            other => other,
        }
    }

    fn begin_round(&mut self, search: &mut LcgSolver) {
        search.reset_brancher();
        search.set_preferred(&self.guide);
        let table_vars = search.table_vars.iter().filter(|_| self.rng.bool());
        let totals = table_vars
            .flat_map(|&part_vars| (part_vars.start..part_vars.end).map(move |stage| part_vars.get_total(stage)));
        let fixing_lits =
            |var: Var| [Lit::at_least, Lit::at_most].map(|make_lit| make_lit(var, search.brancher.preferred[var]));
        let is_unassigned = |&lit: &Lit| !search.trail.holds(lit) && !search.trail.holds(!lit);
        let variables = search.instance.nodes().map(Var::from).chain(totals);
        let mut all = variables.flat_map(fixing_lits).filter(is_unassigned).collect_vec();
        self.rng.shuffle(&mut all);
        search.set_assumptions(&all);
        (self.round_end, self.drop_divisor) =
            (search.conflicts + CONFLICTS_PER_REPAIR_ROUND, self.rng.usize(CORE_DROP_DIVISORS));
    }
}
