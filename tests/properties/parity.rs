//! The tightening by parity needs more users of a resource than the oracle can take, so it has a brute force of its own.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use itertools::Itertools;

use super::bounds::solve_by_lcg;
use super::case::Case;
use super::oracle::Oracle;
use super::seeds;
use crate::solver::bounds::{FoldCases, find_best_padded_instance, tighten};
use crate::solver::instance::{Instance, Node, Stage};
use crate::{Block, Chip, Control, Fold, Lag, Limits, Options, Program, Stop, solve};

/// Nine to twelve users of a resource that two even stages may have, in short chains with blocks that use nothing.
/// Every other chip folds its first stages.
pub fn case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let (per_stage, users) = (rng.u32(1..=2), rng.usize(9..=12));
    let mut demands =
        (0..users + rng.usize(..4)).map(|at| u32::from(at < users) * rng.u32(1..=per_stage)).collect_vec();
    rng.shuffle(&mut demands);
    let mut program = Program::default();
    for (index, demand) in demands.into_iter().enumerate() {
        let earliest = (rng.u8(..20) == 0).then(|| rng.u32(..6));
        program.blocks.push(Block {
            name: index.to_string(),
            demand: [("R".into(), demand)].into(),
            earliest,
            ..Block::default()
        });
        for back in (1..=index.min(3)).filter(|&back| back == 3 || rng.bool()).collect_vec() {
            let (from, to) = ((index - back).to_string(), index.to_string());
            program.dependencies.push(Lag { from, to, lag: rng.u32(..2), ..Lag::default() });
        }
    }
    let fold = (seed % 2 == 1).then(|| Fold { offset: rng.u32(1..=2) });
    let per_fold = fold.map(|_| rng.u32(per_stage - 1..2 * per_stage));
    let limits = Limits { per_stage, per_fold, max_even_stages: Some(2), shared: false };
    Case {
        program,
        chip: Chip { resources: [("R".into(), limits)].into(), fold, ..Chip::default() },
        control: Control::Paths,
    }
}

/// Enumerates all loads of each stage in turn. Sets of blocks are bit masks.
struct Enumerator {
    oracle: Oracle,
    limits: Limits,
    offset: u32,
    horizon: u32,
    can_finish: HashMap<(u32, u32, u32, [u32; 2]), bool>,
    /// Each block with each stage that it has in some placement.
    seen: HashSet<(usize, u32)>,
}

impl Enumerator {
    /// `folded` has the loads of the stages whose partner is later.
    fn search_completions(&mut self, stage: u32, placed: u32, even_count: u32, folded: [u32; 2]) -> bool {
        let has = |set: u32, block: usize| set >> block & 1 == 1;
        let count = self.oracle.units.len();
        if placed.count_ones() as usize == count || stage == self.horizon {
            return placed.count_ones() as usize == count;
        }
        if let Some(&known) = self.can_finish.get(&(stage, placed, even_count, folded)) {
            return known;
        }
        let pair = (stage < 2 * self.offset).then(|| (stage % self.offset) as usize);
        let residual = pair.zip(self.limits.per_fold).map_or(u32::MAX, |(pair, limit)| limit - folded[pair]);
        // Lags lead only to later blocks, so one pass in index order decides which blocks are ready.
        let mut loads_by_set = vec![(0, 0)];
        for (block, unit) in
            self.oracle.units.iter().enumerate().filter(|&(block, unit)| !has(placed, block) && unit.earliest <= stage)
        {
            let before = self.oracle.lags.iter().filter(|lag| lag.1 == block).collect_vec();
            let is_ready = |subset: u32| {
                before.iter().all(|&&(from, _, lag)| has(placed, from) || (lag == 0 && has(subset, from)))
            };
            let grown = loads_by_set
                .iter()
                .filter(|&&(subset, _)| is_ready(subset))
                .map(|&(subset, load)| (subset | 1 << block, load + unit.demand["R"]));
            loads_by_set.extend(grown.filter(|&(_, load)| load <= self.limits.per_stage.min(residual)).collect_vec());
        }
        let mut finishes = false;
        for (subset, load) in loads_by_set {
            let even_count = even_count + u32::from(load > 0 && stage.is_multiple_of(2));
            let mut folded = folded;
            pair.into_iter().for_each(|pair| folded[pair] = if stage < self.offset { load } else { 0 });
            if even_count <= 2 && self.search_completions(stage + 1, placed | subset, even_count, folded) {
                self.seen.extend((0..count).filter(|&block| has(subset, block)).map(|block| (block, stage)));
                finishes = true;
            }
        }
        self.can_finish.insert((stage, placed, even_count, folded), finishes);
        finishes
    }
}

#[test]
fn with_two_even_stages_no_window_cuts_off_a_placement() {
    let mut exact = 0;
    for seed in seeds(500) {
        let case = case(seed);
        let (problem, limits, offset) = (case.to_problem(), case.chip.resources["R"], case.chip.fold_offset());
        let stages_within = |horizon| {
            let (can_finish, seen) = Default::default();
            let mut enumerator = Enumerator { oracle: Oracle::new(&case), limits, offset, horizon, can_finish, seen };
            enumerator.search_completions(0, 0, 0, [0; 2]);
            enumerator.seen
        };
        let optimum = solve(&problem, &Options::default()).unwrap().stages.unwrap();
        assert!(stages_within(optimum - 1).is_empty() && !stages_within(optimum).is_empty(), "seed {seed}");

        let order = problem.compute_order().unwrap();
        let mut instance = Instance::new(&problem, &order).unwrap();
        exact += u64::from(tighten(&mut instance, &Stop::never()) == optimum as Stage);
        let cases = if seed % 4 == 1 { FoldCases::NearFolds } else { FoldCases::Everywhere };
        let (padded, bound, added) = find_best_padded_instance(&instance, cases, &Stop::never());
        assert!(
            bound - added <= optimum as Stage && solve_by_lcg(&padded, optimum as Stage + added).is_some(),
            "seed {seed}"
        );
        for horizon in optimum..optimum + 2 {
            for (block, stage) in stages_within(horizon) {
                let block = problem.find_block(&block.to_string()).unwrap();
                let window = instance.windows[Node::from(order.rank(block.into()))];
                assert!((window.head..=window.last(horizon as Stage)).contains(&(stage as Stage)), "seed {seed}");
            }
        }
    }
    // Where the bound is exact, an off-by-one error would fail the test.
    assert!(exact > seeds(250).end, "{exact}");
}
