//! Latency and power against brute force: their values, their minima, and their models in GLPK and CBC.

use std::fs::File;

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::formulation::solve_externally;
use super::oracle::{Oracle, get_implied_delay, list_paths};
use super::seeds;
use crate::formulation::{ExportOptions, ModelFormat};
use crate::graph::DependencyKind;
use crate::{
    Block, Delay, Engine, Export, ExtraDelay, Lag, LatencyCosts, Method, Objective, Options, Placement, PowerCosts,
    StageGroups, Status, evaluate, minimize,
};

const ACCESS: &str = "access";

/// A tiny case with random costs. Every second one has groups of stages, and counts the heaviest path.
fn generate_case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let mut case = match seed / 2 % 4 {
        0 => Case::random(random, 5),
        1 => Case::random(random, 3).with_tables(random, 3),
        2 => Case::tiny_separated(seed),
        _ => Case::random(random, 2).with_tables(random, 4),
    };
    let names = case.program.blocks.iter().map(|block| block.name.clone()).collect_vec();
    for [from, to] in names.iter().array_combinations() {
        let delay = [None, Some(Delay::Action), Some(Delay::Match)][random.usize(..3)];
        let lag = Lag { from: from.clone(), to: to.clone(), lag: 1, delay, ..Lag::default() };
        case.program.dependencies.extend((random.u8(..7) == 0).then_some(lag));
    }
    for block in &mut case.program.blocks {
        block.action_reads = block.all_reads().filter(|_| random.bool()).cloned().collect();
        block.accesses.insert(ACCESS.into(), random.u32(..3));
    }
    let resources = case.chip.resources.keys().cloned().collect_vec();
    let pipelines = case.program.blocks.iter().map(|block| block.pipeline.clone()).sorted().dedup();
    let groups = StageGroups {
        pipelines: pipelines.chain(["idle".into()]).map(|name| (name, random.u32(..25))).collect(),
        starts: Vec::from_iter(random.bool().then(|| random.u32(1..4))),
        constant: random.u32(..3),
        extras: [&resources[0], ACCESS]
            .map(|name| ExtraDelay { cycles: random.u32(..4), uses: vec![name.into()] })
            .into(),
    };
    let (none, is_odd) = (random.u32(1..3), seed % 2 == 1);
    let action = none + random.u32(..3);
    case.chip.stages = Some(random.u32(3..=5));
    case.chip.latency =
        Some(LatencyCosts { r#match: action + random.u32(..6), action, none, groups: is_odd.then_some(groups) });
    let mut draw_costs = || resources.iter().map(|name| (name.clone(), random.u32(..5))).collect();
    let (searched, read) = (draw_costs(), draw_costs());
    case.chip.power = Some(PowerCosts { searched, read, accesses: [(ACCESS.into(), 3)].into(), heaviest_path: is_odd });
    for block in
        case.program.blocks.iter_mut().filter(|block| block.further_parts.is_empty() && !seed.is_multiple_of(3))
    {
        (block.always_exits, block.may_be_last) = (random.u8(..6) == 0, random.bool());
    }
    case
}

/// The objectives once more, by listing paths and sets of stages. It shares no code with the library.
struct CostOracle<'a> {
    case: &'a Case,
    /// Indices of blocks.
    delays: Vec<(usize, usize, Delay)>,
}

impl<'a> CostOracle<'a> {
    fn new(case: &'a Case) -> Self {
        let (program, mut delays) = (&case.program, Vec::new());
        for ((a, from), (b, to)) in
            program.blocks.iter().enumerate().cartesian_product(program.blocks.iter().enumerate())
        {
            let ignored = program
                .ignore
                .iter()
                .filter(|pair| pair.between.contains(&from.name) && pair.between.contains(&to.name));
            if a != b && ignored.clone().all(|pair| pair.data_only) {
                let has_data = ignored.count() == 0;
                let explicit = program
                    .dependencies
                    .iter()
                    .filter(|lag| (&lag.from, &lag.to) == (&from.name, &to.name) && lag.lag > 0);
                let explicit = explicit.filter(|lag| has_data || lag.kind == Some(DependencyKind::Control));
                let get_default =
                    |lag: &Lag| if lag.kind == Some(DependencyKind::WriteWrite) { Delay::Action } else { Delay::Match };
                let explicit = explicit.map(|lag| lag.delay.unwrap_or(get_default(lag)));
                delays.extend(explicit.chain(get_implied_delay(case, a, b, has_data)).map(|delay| (a, b, delay)));
            }
        }
        Self { case, delays }
    }

    /// For each part of `block`: its stage, its entries, and its fixed demand for `resource`.
    fn list_parts(block: &Block, placement: &Placement, resource: &str) -> Vec<(u32, u64, u64)> {
        let names =
            (1..).map(|number| if number == 1 { block.name.clone() } else { format!("{}#{number}", block.name) });
        let parts = names.zip([&block.demand].into_iter().chain(&block.further_parts)).flat_map(|(name, demand)| {
            let cells = placement.cells().filter(|cell| cell.0 == name).collect_vec();
            let fixed = demand.get(resource).copied().unwrap_or(0).into();
            cells.into_iter().map(move |(_, stage, entries)| (stage, entries.or(block.entries).unwrap_or(1), fixed))
        });
        parts.collect()
    }

    fn list_stages(&self, block: usize, placement: &Placement) -> Vec<u32> {
        Self::list_parts(&self.case.program.blocks[block], placement, "").into_iter().map(|part| part.0).collect()
    }

    /// The dependencies between stages, among the blocks that `is_own` accepts.
    fn list_stage_delays(&self, placement: &Placement, is_own: impl Fn(usize) -> bool) -> Vec<(u32, u32, Delay)> {
        let own = self.delays.iter().filter(|&&(a, b, _)| is_own(a) && is_own(b));
        own.map(|&(a, b, delay)| {
            (*self.list_stages(a, placement).last().unwrap(), self.list_stages(b, placement)[0], delay)
        })
        .collect()
    }

    fn compute_latency(&self, placement: &Placement) -> u64 {
        let costs = self.case.chip.latency.as_ref().unwrap();
        let Some(groups) = &costs.groups else {
            let (delays, mut times) = (self.list_stage_delays(placement, |_| true), vec![0]);
            for stage in 1..placement.stage_count() {
                let waits = delays.iter().filter(|delay| delay.1 == stage).map(|&(from, _, delay)| {
                    times[from as usize] + if delay == Delay::Match { costs.r#match } else { costs.action }
                });
                times.push(waits.fold(times[stage as usize - 1] + costs.none, u32::max));
            }
            return times[times.len() - 1].into();
        };
        let latencies = groups.pipelines.iter().map(|(name, &min)| self.compute_pipeline_latency(placement, name, min));
        latencies.sum::<u32>().into()
    }

    fn compute_pipeline_latency(&self, placement: &Placement, pipeline: &str, min_latency: u32) -> u32 {
        let (program, costs) = (&self.case.program, self.case.chip.latency.as_ref().unwrap());
        let (groups, stage_count) = (costs.groups.as_ref().unwrap(), self.case.chip.stages.unwrap());
        let is_own = |block: usize| program.blocks[block].pipeline == pipeline;
        let delays = self.list_stage_delays(placement, is_own);
        let list_user_stages = |name: &String| {
            let of_blocks = program.blocks.iter().filter(|block| block.pipeline == pipeline).flat_map(|block| {
                let is_user = block.accesses.get(name) > Some(&0) || block.get_memory(name, 1) > 0;
                Self::list_parts(block, placement, name)
                    .into_iter()
                    .filter(move |part| is_user || part.2 > 0)
                    .map(|part| part.0)
            });
            let is_own_name =
                |name: &String| program.blocks.iter().any(|it| it.name == *name && it.pipeline == pipeline);
            let arrays = program
                .same_stage
                .iter()
                .filter(|it| it.demand.get(name) > Some(&0) && it.blocks.iter().all(is_own_name));
            of_blocks.chain(arrays.filter_map(|group| placement.stage_of(&group.blocks[0]))).collect_vec()
        };
        let extras = groups.extras.iter().map(|extra| (extra.cycles, list_user_stages(&extra.uses[0]))).collect_vec();
        let compute_latency = |starts: &[u32]| {
            let get_group = |stage: u32| starts.iter().filter(|&&start| start <= stage).count();
            let has_inner = |stage, kind| {
                delays.iter().any(|&(from, to, delay)| (to, delay) == (stage, kind) && get_group(from) == get_group(to))
            };
            let stages = (0..stage_count).map(|stage| match stage == 0 || starts.contains(&stage) {
                true => Some(costs.r#match),
                false if groups.starts.contains(&stage) || has_inner(stage, Delay::Match) => None,
                false => Some(if has_inner(stage, Delay::Action) { costs.action } else { costs.none }),
            });
            let extras = extras
                .iter()
                .map(|(cycles, stages)| cycles * stages.iter().map(|&it| get_group(it)).unique().count() as u32);
            Some(groups.constant + stages.sum::<Option<u32>>()? + extras.sum::<u32>())
        };
        if (0..program.blocks.len()).any(is_own) {
            return (1..stage_count)
                .powerset()
                .filter_map(|starts| compute_latency(&starts))
                .min()
                .unwrap()
                .max(min_latency);
        }
        let padded = (0..stage_count)
            .filter_map(|count| compute_latency(&(1..=count).chain(groups.starts.clone()).collect_vec()));
        padded.take_while_inclusive(|&latency| latency < min_latency).last().unwrap()
    }

    fn compute_power(&self, placement: &Placement) -> u64 {
        let (blocks, costs) = (&self.case.program.blocks, self.case.chip.power.as_ref().unwrap());
        let compute_block_power = |index: usize| {
            let (block, mut power) = (&blocks[index], 0);
            for (name, &searched) in &costs.searched {
                for (_, entries, fixed) in Self::list_parts(block, placement, name) {
                    power += u64::from(searched) * (fixed + block.get_memory(name, entries));
                    power += u64::from(costs.read[name]) * (fixed + block.get_memory(name, 1));
                }
            }
            power
                + u64::from(costs.accesses[ACCESS] * block.accesses[ACCESS])
                    * self.list_stages(index, placement).len() as u64
        };
        if !costs.heaviest_path {
            return (0..blocks.len()).map(compute_block_power).sum();
        }
        let pipelines = (0..blocks.len()).into_group_map_by(|&block| &blocks[block].pipeline).into_values();
        let compute_heaviest = |members: Vec<usize>| {
            let paths = members.iter().flat_map(|&block| list_paths(self.case, block));
            let paths =
                paths.map(|path| path.into_iter().take_while_inclusive(|&it| !blocks[it].always_exits).collect_vec());
            let compute_path_power = |path: Vec<usize>| path.into_iter().map(compute_block_power).sum::<u64>();
            let omitting = members.iter().filter(|&&last| blocks[last].may_be_last).filter_map(|last| {
                let heaviest = paths.clone().filter(|path| path.contains(last)).map(compute_path_power).max();
                Some(heaviest? - compute_block_power(*last))
            });
            omitting.min().or(paths.clone().map(compute_path_power).max())
        };
        pipelines.filter_map(compute_heaviest).sum()
    }

    fn compute_value(&self, objective: Objective, placement: &Placement) -> u64 {
        if objective == Objective::Latency { self.compute_latency(placement) } else { self.compute_power(placement) }
    }
}

#[test]
fn the_values_and_the_minima_are_those_of_brute_force() {
    // By objective and rule: the cases in which the choice of placement matters, and those that HiGHS proved.
    let (mut varied_counts, mut highs_counts) = ([[0; 2]; 2], [[0; 2]; 2]);
    // The cases in which the search proved a latency with groups.
    let mut search_count = 0;
    for seed in seeds(700) {
        let case = generate_case(seed);
        let (oracle, costs, problem) = (Oracle::new(&case), CostOracle::new(&case), case.to_problem());
        let max_stages = case.chip.stages.unwrap() - u32::from(seed % 5 == 0);
        let placements = oracle.list_placements(max_stages, usize::MAX);
        for (index, objective) in [Objective::Latency, Objective::Power].into_iter().enumerate() {
            let values = placements.iter().map(|placement| costs.compute_value(objective, placement)).collect_vec();
            for (placement, &expected) in placements.iter().zip(&values).step_by(1 + placements.len() / 20) {
                assert_eq!(
                    evaluate(&problem, placement, objective).unwrap().value,
                    expected,
                    "seed {seed} {objective}"
                );
            }
            let options = Options { max_stages: Some(max_stages), ..Options::default() };
            let found = minimize(&problem, objective, &options).unwrap();
            let (expected, mut summary) = (values.iter().copied().min(), found.objective);
            let status = if expected.is_some() { Status::Optimal } else { Status::Infeasible };
            assert_eq!(
                (summary.status, summary.value, summary.lower_bound),
                (status, expected, expected),
                "seed {seed} {objective}"
            );
            if let Some(placement) = &found.outcome.placement {
                assert!(oracle.is_valid(placement) && placement.stage_count() <= max_stages, "seed {seed} {objective}");
                assert_eq!(Some(costs.compute_value(objective, placement)), expected, "seed {seed} {objective}");
            }
            varied_counts[index][seed as usize % 2] += u32::from(!values.iter().all_equal());
            if objective == Objective::Latency && seed % 2 == 1 && summary.proved_by == Method::Search {
                search_count += u32::from(expected.is_some());
                summary = minimize(&problem, objective, &Options { engine: Engine::Ilp, ..options }).unwrap().objective;
                assert_eq!((summary.value, summary.lower_bound), (expected, expected), "seed {seed}");
            }
            highs_counts[index][seed as usize % 2] += u32::from(summary.proved_by == Method::Highs);
        }
    }
    assert!(varied_counts.as_flattened().iter().all(|&count| count >= 30), "{varied_counts:?} {highs_counts:?}");
    assert!(highs_counts[0].iter().all(|&count| count >= 3) && search_count >= 3, "{highs_counts:?} {search_count}");
}

#[test]
fn glpk_and_cbc_find_the_minima_of_brute_force() {
    let (directory, mut feasible_count) = (tempfile::tempdir().unwrap(), 0);
    for seed in seeds(160) {
        let case = generate_case(seed);
        let (costs, problem) = (CostOracle::new(&case), case.to_problem());
        let placements = Oracle::new(&case).list_placements(case.chip.stages.unwrap(), usize::MAX);
        for objective in [Objective::Latency, Objective::Power] {
            let expected = placements.iter().map(|placement| costs.compute_value(objective, placement) as u32).min();
            let options = ExportOptions { objective, plain: seed % 3 > 0, ..ExportOptions::default() };
            let Some(export) = Export::new(&problem, &options).unwrap().model() else {
                assert_eq!(expected, None, "seed {seed}");
                continue;
            };
            let path = directory.path().join(if seed % 5 < 3 { "m.lp" } else { "m.mps" });
            export.write(ModelFormat::of(&path).unwrap(), &mut File::create(&path).unwrap()).unwrap();
            assert_eq!(solve_externally(&path), [expected; 2], "seed {seed} {objective}");
            feasible_count += u32::from(expected.is_some());
        }
    }
    assert!(feasible_count > 100, "{feasible_count}");
}
