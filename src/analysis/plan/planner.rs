//! Checks whether the program fits after some edits and, if not, derives a core.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::core_minimizer::CoreMinimizer;
use super::hitting_sets::enumeration::{EnumerationLimits, HittingSets, enumerate_hitting_sets};
use super::{CandidateEdits, EditCore, EditId, EditRelaxation, LongChains};
use crate::analysis::tuning::{
    CORE_FREQUENCY_LEVELS, CORE_WORK_LIMIT, INITIAL_PLAN_TIMEOUT, MAX_ENUMERATION_STEPS, RECENT_CORE_COUNT,
    SET_TIMEOUT_DIVISOR, TIMEOUT_GROWTH_FACTOR,
};
use crate::analysis::{Feasibility, Query, accept_in_halves, apply_changes, decide_in_parallel};
use crate::model::{Placement, Result, Stop};
use crate::solver::{Method, RunOptions};

/// Edits with their maximum amounts, and a placement that fits after them.
#[derive(Clone)]
pub(super) struct FeasibleEdits {
    pub edits: Vec<EditId>,
    pub placement: Placement,
    /// Whether each edit is proven to be needed.
    pub is_minimal: bool,
}

pub(super) struct Planner<'a> {
    /// Its stop is the deadline of the current phase.
    pub query: Query<'a>,
    pub candidates: &'a CandidateEdits,
    chains: LongChains,
    relaxation: Option<EditRelaxation>,
    pub timeout: Duration,
    /// The edits that the current search may choose. Cores are minimized in these, but are valid for all edits.
    pub useful: FixedBitSet,
    /// Each core is proven: after any edits that miss it, the program does not fit.
    pub cores: Vec<EditCore>,
    /// The sorted sets of edits that neither a chain nor the relaxation refutes.
    pub set_states: HashMap<Vec<EditId>, SetState>,
    /// For each value of `useful` so far, the lower bound on the size of a plan.
    pub lower_bounds: HashMap<FixedBitSet, usize>,
    /// For each rule, identified by the edits that remove it, the fraction of recent cores that contained it.
    core_frequencies: HashMap<Vec<EditId>, f32>,
}

/// What the solver has found for a set of edits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SetState {
    Unchecked,
    TimedOut,
    Infeasible,
}

/// The result of evaluating a set of edits.
pub(super) enum Evaluation {
    Feasible(Placement),
    /// `cores` has new cores, which the set does not hit.
    Core,
    /// The query timed out. Adding one of these edits might make it feasible.
    Undecided(Vec<EditId>),
}

impl<'a> Planner<'a> {
    /// `query` must be for `stages`.
    pub fn new(query: Query<'a>, candidates: &'a CandidateEdits, stages: u32) -> Self {
        Self {
            candidates,
            chains: LongChains::new(&candidates.links, stages),
            relaxation: EditRelaxation::new(query.problem, candidates, stages),
            query: Query { rederives_obstacles: true, ..query },
            timeout: INITIAL_PLAN_TIMEOUT,
            useful: FixedBitSet::new(),
            cores: Vec::new(),
            set_states: HashMap::new(),
            lower_bounds: HashMap::new(),
            core_frequencies: HashMap::new(),
        }
    }

    /// Starts a phase that gets `percent` of the time that remains until `stop`, and at least 1%.
    pub fn start_phase(&mut self, stop: &Stop, percent: u32) {
        self.query.options.stop = stop.take_fraction(percent.max(1), 100);
    }

    pub fn list_useful_cores(&self) -> Vec<EditCore> {
        self.cores.iter().map(|core| core.restrict(&self.useful)).unique().collect()
    }

    pub fn increase_timeout(&mut self) {
        self.timeout = self.timeout.saturating_mul(TIMEOUT_GROWTH_FACTOR);
    }

    /// Whether more edits never make the program harder to place. They can if they end an obstacle that is set aside,
    /// or are rewrites that add constraints.
    /// Chains, the relaxation and [`Query::prove_infeasible`] use the relaxed program, so their cores hold either way.
    pub fn is_monotone(&self) -> bool {
        self.query.problem.original.is_none() && !self.adds_constraints(&self.useful)
    }

    /// Whether a chain or the relaxation refutes the `applied` edits. If so, it adds to `cores`.
    pub fn refute_quickly(&mut self, applied: &FixedBitSet) -> bool {
        let chain = self.chains.find_core(applied, &self.useful);
        let refutation = chain.map(|edits| (vec![EditCore::from_edits(edits)], Method::Chains));
        let refutation = refutation.or_else(|| self.relaxation.as_ref()?.find_cores(applied, &self.useful));
        let Some((cores, method)) = refutation else { return false };
        self.query.methods.record(method);
        self.cores.extend(cores);
        true
    }

    pub fn check_edits(&mut self, applied: &FixedBitSet, timeout: Duration) -> Result<Feasibility> {
        if self.refute_quickly(applied) {
            return Ok(Feasibility::Infeasible);
        }
        self.query.check_any_owners(&self.candidates.list_changes(applied), timeout)
    }

    /// Lists the hitting sets of at most `max_size` useful edits that [`Self::refute_quickly`] does not refute, until
    /// there are more than `max_sets`.
    pub fn list_hitting_sets(&mut self, max_size: usize, max_sets: usize) -> HittingSets {
        let stop = &self.query.options.stop.clone();
        let limits = EnumerationLimits { max_sets, max_steps: MAX_ENUMERATION_STEPS, stop };
        enumerate_hitting_sets(self.list_useful_cores(), max_size, limits, &mut |edits| {
            let (set, known_count) = (edits.iter().copied().sorted_unstable().collect_vec(), self.cores.len());
            if !self.set_states.contains_key(&set)
                && !self.refute_quickly(&self.candidates.build_set(edits.iter().copied()))
            {
                self.set_states.insert(set, SetState::Unchecked);
            }
            self.cores[known_count..].iter().map(|core| core.restrict(&self.useful)).collect()
        })
    }

    /// Looks for the first of `sets` that makes the program fit. It derives no cores.
    /// A set whose query times out is queried again only if `retries`.
    pub fn check_each_set(
        &mut self,
        sets: &[Vec<EditId>],
        retries: bool,
        options: &RunOptions,
    ) -> Result<Feasibility<FeasibleEdits>> {
        // The timeout and the index of the first feasible query. Only later ones are skipped, so the threads do not
        // race.
        let (candidates, first_feasible) = (self.candidates, Mutex::new((Duration::MAX, usize::MAX)));
        let lock_first_feasible = || first_feasible.lock().expect("nothing panics with this lock");
        let decide_set = |batch: &[usize], timeout: Duration, options: &RunOptions| {
            if *lock_first_feasible() < (timeout, batch[0]) {
                return Ok(Some(Feasibility::Undecided));
            }
            let query = Query { options: options.clone(), ..self.query.clone() };
            let changes = candidates.list_changes(&candidates.build_set(sets[batch[0]].iter().copied()));
            let answer = query.check_any_owners(&changes, timeout / SET_TIMEOUT_DIVISOR)?;
            if matches!(answer, Feasibility::Feasible(_)) {
                let mut first = lock_first_feasible();
                *first = (timeout, batch[0]).min(*first);
            }
            Ok(Some(answer).filter(|answer| !retries || !matches!(answer, Feasibility::Undecided)))
        };
        let open_indices = sets.iter().positions(|set| self.set_states[set] != SetState::Infeasible);
        let batches = open_indices.map(|index| vec![index]).collect_vec();
        let mut overall = Feasibility::Infeasible;
        let answers = decide_in_parallel(&batches, self.query.problem, options, decide_set, |_| {})?;
        let (_, first_index) = *lock_first_feasible();
        for (batch, answer) in answers {
            let edits = sets[batch[0]].clone();
            match answer {
                Some(Feasibility::Feasible(placement)) if batch[0] == first_index => {
                    return Ok(Feasibility::Feasible(FeasibleEdits { edits, placement, is_minimal: false }));
                }
                Some(Feasibility::Infeasible) => _ = self.set_states.insert(edits, SetState::Infeasible),
                _ => {
                    self.set_states.insert(edits, SetState::TimedOut);
                    overall = Feasibility::Undecided;
                }
            }
        }
        Ok(overall)
    }

    /// Evaluates `edits`, which must leave no long chain.
    pub fn evaluate_edits(&mut self, edits: &[EditId]) -> Result<Evaluation> {
        let applied = self.candidates.build_set(edits.iter().copied());
        let changes = self.candidates.list_changes(&applied);
        // Counting is much faster, so core minimization skips the search if counting refutes the set.
        let work_limit = match self.query.prove_infeasible(&changes, 0)? {
            true => 0,
            false => match self.query.check_any_owners(&changes, self.timeout)? {
                Feasibility::Feasible(placement) => return Ok(Evaluation::Feasible(placement)),
                Feasibility::Infeasible if self.exclude_for_added_constraints(&applied)? => {
                    return Ok(Evaluation::Core);
                }
                Feasibility::Infeasible => CORE_WORK_LIMIT,
                Feasibility::Undecided => {
                    let rules = self.list_binding_rules(&applied)?;
                    return Ok(Evaluation::Undecided(rules.into_iter().flatten().unique().collect()));
                }
            },
        };
        let (query, candidates, rules) = (&self.query, self.candidates, self.list_binding_rules(&applied)?);
        let minimizer = CoreMinimizer { query, candidates, applied: &applied, rules: &rules, work_limit };
        // The two orders usually give two different cores. A rule that no useful edit removes does not enlarge the
        // core.
        let mut forward =
            rules.iter().positions(|edits| edits.iter().any(|&edit| self.useful.contains(edit))).collect_vec();
        let mut backward = forward.iter().copied().rev().collect_vec();
        // Diverse cores exclude more plans, so the rules of recent cores are dropped first.
        let get_frequency = |rule: usize| self.core_frequencies.get(&rules[rule]).copied().unwrap_or(0.0);
        let get_rarity = |&rule: &usize| -(get_frequency(rule) * CORE_FREQUENCY_LEVELS).round() as i32;
        forward.sort_by_key(get_rarity);
        backward.sort_by_key(get_rarity);
        let has_threads = self.query.options.thread_count() > 1;
        let cores = thread::scope(|scope| {
            let other = has_threads.then(|| scope.spawn(|| minimizer.minimize_core(&forward)));
            let own = minimizer.minimize_core(&backward);
            itertools::chain([own], other.map(|other| other.join().expect("it does not panic")))
                .collect::<Result<Vec<_>>>()
        })?;
        for (core, edits) in cores.iter().cartesian_product(&rules) {
            let is_in_core = edits.iter().all(|edit| core.binary_search(edit).is_ok());
            let frequency = self.core_frequencies.entry(edits.clone()).or_default();
            *frequency += (f32::from(is_in_core) - *frequency) / RECENT_CORE_COUNT;
        }
        self.cores.extend(cores.into_iter().dedup().map(EditCore::from_edits));
        Ok(Evaluation::Core)
    }

    /// Lists the rules that still bind after `applied`, each as the edits that would remove it: first table sizes, pins
    /// and similar rules, and then the dependencies that no others imply.
    fn list_binding_rules(&self, applied: &FixedBitSet) -> Result<Vec<Vec<EditId>>> {
        let order = apply_changes(self.query.problem, &self.candidates.list_changes(applied)).compute_order()?;
        let links =
            order.list_block_arcs().filter_map(|(from, to)| self.candidates.find_strongest_link(from, to, applied));
        let others = (0..self.candidates.first_variable).filter(|&edit| !applied.contains(edit)).map(|edit| vec![edit]);
        Ok(others.chain(links.map(|link| link.list_edits().collect())).collect())
    }

    /// Prunes `plan` until each edit is proven to be needed, or the stop is due. No subset is below `lower_bound`.
    pub fn prove_minimal(&mut self, mut plan: FeasibleEdits, lower_bound: usize) -> Result<FeasibleEdits> {
        plan.is_minimal |= plan.edits.len() == lower_bound;
        while !plan.is_minimal && !self.query.options.stop.is_due() {
            self.increase_timeout();
            plan = self.prune_edits(&plan.edits, plan.placement, self.timeout)?;
        }
        Ok(plan)
    }

    /// Removes as many of `edits` as possible, in order. `placement` must fit after all of them.
    pub fn prune_edits(
        &mut self,
        edits: &[EditId],
        mut placement: Placement,
        timeout: Duration,
    ) -> Result<FeasibleEdits> {
        let (mut applied, mut needed_count, stop) =
            (self.candidates.build_set(edits.iter().copied()), 0, self.query.options.stop.clone());
        accept_in_halves(edits, &stop, &mut |batch| {
            let mut fewer = applied.clone();
            batch.iter().for_each(|&edit| fewer.remove(edit));
            match self.check_edits(&fewer, timeout)? {
                Feasibility::Feasible(found) => (applied, placement) = (fewer, found),
                answer => {
                    needed_count += usize::from(batch.len() == 1 && matches!(answer, Feasibility::Infeasible));
                    return Ok(false);
                }
            }
            Ok(true)
        })?;
        // Unless the problem is monotone, removing some edits can make a previously needed one redundant.
        if !self.is_monotone() && applied.count_ones(..) < edits.len() {
            return self.prune_edits(&applied.ones().collect_vec(), placement, timeout);
        }
        let edits = applied.ones().collect_vec();
        Ok(FeasibleEdits { is_minimal: needed_count == edits.len(), edits, placement })
    }
}
