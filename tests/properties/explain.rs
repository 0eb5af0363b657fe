//! The claims of explain, what-if and diff, replayed on brute force from the data that they return.

use fastrand::Rng;
use indexmap::IndexMap;

use super::case::Case;
use super::oracle::Oracle;
use crate::analysis::{Core, Cut, Difference, Limit, Pin, Reason, conflicting_pins};
use crate::graph::Dependency;
use crate::{Block, Demand, Edit, EntryCost, Group, Limits, Options, RunOptions, diff, explain, explain_block, solve};

fn keep_only_pins(case: &Case, pins: &[Pin]) -> Case {
    case.modify(|case| {
        for block in case.program.blocks.iter_mut().filter(|block| pins.iter().all(|pin| pin.block != block.name)) {
            (block.pin, block.earliest, block.latest) = (None, None, None);
        }
    })
}

/// Returns the oracle of `case` with only the demands and rules of `core`, but with the full program's flow.
pub fn build_core_oracle(case: &Case, core: &Core, keeps_other_blocks: bool) -> Oracle {
    let mut oracle = Oracle::new(&keep_only_pins(case, &core.pins).modify(|case| {
        (case.program.apart, case.program.nests) = (core.apart.clone(), core.nests.clone());
        case.program.same_stage.retain(|group| core.groups.contains(&group.name));
        case.program.same_stage.iter_mut().for_each(|group| group.demand.clear());
        case.program.same_stage.extend(core.group_demands.iter().map(|group| Group {
            blocks: vec![group.block.clone()],
            demand: group.demand.clone().into_iter().collect(),
            ..Group::default()
        }));
        case.program.blocks.iter_mut().for_each(|block| block.whole &= core.whole_tables.contains(&block.name));
        for (name, limits) in &mut case.chip.resources {
            let kept = core.limits.get(name).copied().unwrap_or_default();
            let (per_fold, max_even_stages) = (kept.per_fold, kept.max_even_stages);
            *limits =
                Limits { per_stage: kept.per_stage.unwrap_or(1000), per_fold, max_even_stages, shared: limits.shared };
        }
    }));
    for unit in &mut oracle.units {
        let listed = core.blocks.iter().find(|block| block.name == unit.name);
        let counts = |resource: &String| listed.is_some_and(|block| block.demand.contains_key(resource));
        unit.demand.retain(|resource, _| counts(resource));
        unit.memory.retain(|cost| counts(&cost.resource));
    }
    let is_in_core = |unit: usize| {
        let name = &oracle.units[unit].name;
        core.linking_blocks.contains(name) || core.blocks.iter().any(|block| block.name == *name)
    };
    oracle.lags = oracle
        .lags
        .iter()
        .copied()
        .filter(|&(a, b, _)| keeps_other_blocks || (is_in_core(a) && is_in_core(b)))
        .collect();
    oracle
}

/// Lists each copy of `core` with one demand or rule removed.
fn list_smaller_cores(core: &Core) -> Vec<Core> {
    fn remove_each<T>(core: &Core, list: fn(&mut Core) -> &mut Vec<T>) -> Vec<Core> {
        let without = |index| {
            let mut smaller = core.clone();
            list(&mut smaller).remove(index);
            smaller
        };
        (0..list(&mut core.clone()).len()).map(without).collect()
    }
    let mut with_demands = core.clone();
    with_demands.blocks.retain(|block| !block.demand.is_empty());
    [
        remove_each(&with_demands, |core| &mut core.blocks),
        remove_each(core, |core| &mut core.apart),
        remove_each(core, |core| &mut core.nests),
        remove_each(core, |core| &mut core.pins),
        remove_each(core, |core| &mut core.groups),
        remove_each(core, |core| &mut core.group_demands),
        remove_each(core, |core| &mut core.whole_tables),
    ]
    .concat()
}

fn find_block<'a>(case: &'a mut Case, name: &str) -> &'a mut Block {
    case.program.blocks.iter_mut().find(|block| block.name == name).unwrap()
}

/// Whether `table` with `entries` entries fits one stage alone, under the per-stage limits only.
fn fits_one_stage(case: &Case, table: &str, entries: u64) -> bool {
    let single_table = case.modify(|case| {
        let Block { name, demand, memory, .. } = find_block(case, table).clone();
        case.program = crate::Program::default();
        case.program.blocks.push(Block { name, demand, memory, entries: Some(entries), ..Block::default() });
        case.chip.resources.values_mut().for_each(|limits| (limits.per_fold, limits.max_even_stages) = (None, None));
    });
    Oracle::new(&single_table).fits(1)
}

fn has_lag(oracle: &Oracle, link: &Dependency) -> bool {
    let name = |unit: usize| &oracle.units[unit].name;
    oracle.lags.iter().any(|&(a, b, lag)| (name(a), name(b)) == (&link.from, &link.to) && lag >= link.lag)
}

#[test]
fn a_core_is_infeasible_and_minimal_and_a_chain_is_valid() {
    let (mut core_count, mut chain_count, mut long_table_count, mut core_table_count) = (0, 0, 0, 0);
    for (seed, case) in Case::all_tiny(1200) {
        let (problem, options, mut oracle) = (case.to_problem(), Options::default(), Oracle::new(&case));
        let outcome = solve(&problem, &options).unwrap();
        match explain(&problem, &outcome, None, &RunOptions::default()).unwrap().reason {
            None => assert_eq!(outcome.stages, Some(1), "seed {seed}"),
            Some(Reason::Obstacle(_)) => assert_eq!(oracle.find_optimum(), None, "seed {seed}"),
            Some(Reason::Chain(chain)) => {
                chain_count += 1;
                let mut tables = chain.tables.iter();
                let last = chain.links.iter().fold(&chain.first, |from, link| {
                    assert!(link.from == *from && has_lag(&oracle, link) == (link.from != link.to), "seed {seed}");
                    if link.from == link.to {
                        long_table_count += 1;
                        let table = tables.next().unwrap();
                        let fits = [0, 1].map(|more| fits_one_stage(&case, from, table.entries_per_stage + more));
                        let parts = table.entries.div_ceil(table.entries_per_stage);
                        assert_eq!(
                            (&table.table, fits, parts),
                            (from, [true, false], 1 + link.lag as u64),
                            "seed {seed}"
                        );
                    }
                    &link.to
                });
                let reached = chain.first_stage + chain.links.iter().map(|link| link.lag).sum::<u32>();
                assert!(chain.first_stage <= oracle.get_unit_mut(&chain.first).earliest, "seed {seed}");
                assert!(
                    outcome.stages.map_or(reached > oracle.get_unit_mut(last).latest, |stages| reached + 1 == stages),
                    "seed {seed}"
                );
            }
            Some(Reason::Core(core)) => {
                core_count += 1;
                let horizon = core.stages.unwrap_or(oracle.get_sufficient_horizon());
                assert!(core.minimal && core.stages == outcome.stages.map(|stages| stages - 1), "seed {seed}");
                assert!(!build_core_oracle(&case, &core, false).fits(horizon), "seed {seed}");
                core_table_count += core.blocks.iter().filter(|block| block.entries.is_some()).count();
                for smaller in list_smaller_cores(&core) {
                    assert!(build_core_oracle(&case, &smaller, true).fits(horizon), "seed {seed}");
                }
            }
        }
    }
    let counts = [core_count, chain_count, long_table_count, core_table_count];
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}

#[test]
fn conflicting_pins_are_a_minimal_set() {
    let mut conflict_count = 0;
    for (seed, case) in Case::all_tiny(2000) {
        let outcome = solve(&case.to_problem(), &Options::default()).unwrap();
        if outcome.stages.is_none() && outcome.obstacle.is_none() {
            conflict_count += 1;
            let pins = conflicting_pins(&case.to_problem(), &RunOptions::default()).unwrap().pins;
            assert_eq!(Oracle::new(&keep_only_pins(&case, &pins)).find_optimum(), None, "seed {seed}");
            for index in 0..pins.len() {
                let others = [&pins[..index], &pins[index + 1..]].concat();
                assert!(Oracle::new(&keep_only_pins(&case, &others)).find_optimum().is_some(), "seed {seed}");
            }
        }
    }
    assert!(conflict_count > 50, "{conflict_count}");
}

#[test]
fn a_blocks_range_is_that_of_all_optimal_placements() {
    for (seed, case) in Case::all_tiny(500) {
        let Some(placement) = solve(&case.to_problem(), &Options::default()).unwrap().placement else { continue };
        let name = &case.program.blocks[seed as usize % case.program.blocks.len()].name;
        let range = explain_block(&case.to_problem(), &placement, name, &RunOptions::default()).unwrap();
        let all = Oracle::new(&case).list_placements(placement.stage_count(), usize::MAX);
        let stages = || all.iter().filter_map(|placement| placement.stage_of(name));
        assert_eq!(
            (Some(range.earliest.stage), Some(range.latest.stage)),
            (stages().min(), stages().max()),
            "seed {seed}"
        );
        assert_eq!(range.earliest.reason.is_some(), range.earliest.stage > 0, "seed {seed}");
        assert_eq!(range.latest.reason.is_some(), range.latest.stage + 1 < range.stages, "seed {seed}");
    }
}

fn apply_cuts(demand: &mut Demand, cuts: &IndexMap<String, Cut>) {
    for (resource, cut) in cuts {
        assert_eq!(demand.insert(resource.clone(), cut.to), Some(cut.from));
    }
}

/// Puts the pairs of fields for which `are_separated` holds into different containers.
pub fn separate_fields(case: &mut Case, are_separated: impl Fn(&String, &String) -> bool) {
    case.program.apart.retain(|crate::Apart { fields: [first, second], .. }| {
        first.is_empty() || first.iter().any(|a| second.iter().any(|b| a == b || !are_separated(a, b)))
    });
}

/// Returns `case` after `edit`, applied independently of the library's interpreter.
pub fn apply_edit(case: &Case, edit: &Edit) -> Case {
    let mut case = case.clone();
    let find_group =
        |case: &Case, name: &String| case.program.same_stage.iter().position(|group| group.name == *name).unwrap();
    match edit {
        Edit::RaiseLimit { resource, limit, to, .. } => {
            let limits = &mut case.chip.resources[resource];
            match limit {
                Limit::PerStage => limits.per_stage = to.unwrap_or(1000),
                Limit::PerFold => limits.per_fold = *to,
                Limit::MaxEvenStages => limits.max_even_stages = *to,
            }
        }
        Edit::DropFold => case.chip.fold = None,
        Edit::ShrinkBlock { block: name, demand } => match name.split_once('#') {
            Some((table, _)) => apply_cuts(&mut find_block(&mut case, table).further_parts[0], demand),
            None => apply_cuts(&mut find_block(&mut case, name).demand, demand),
        },
        Edit::ShrinkTable { table, from, to } => {
            assert_eq!(find_block(&mut case, table).entries.replace(*to), Some(*from))
        }
        Edit::ShrinkArray { array: name, from, to } => {
            let index = find_group(&case, &format!("counter {name}"));
            let Group { array: Some(array), demand, .. } = &mut case.program.same_stage[index] else {
                panic!("{edit}")
            };
            assert_eq!(std::mem::replace(&mut array.cells, *to), *from);
            demand.insert(array.memory.resource.clone(), to.div_ceil(array.memory.entries) as u32);
        }
        Edit::EmptyTable { table } => {
            let table = find_block(&mut case, table);
            (table.demand, table.memory) = Default::default();
        }
        Edit::DivideTable { table } => find_block(&mut case, table).whole = false,
        Edit::ShrinkGroup { group: name, demand } => {
            let index = find_group(&case, name);
            apply_cuts(&mut case.program.same_stage[index].demand, demand);
        }
        Edit::BreakGroup { group: name, demand_stays_with } => {
            let index = find_group(&case, name);
            case.program.same_stage[index].blocks.retain(|block| Some(block) == demand_stays_with.as_ref());
        }
        Edit::RemovePin { block: name } => {
            let block = find_block(&mut case, name);
            (block.pin, block.earliest, block.latest) = (None, None, None);
        }
        Edit::IgnoreVariable { variable } => {
            for Block { reads, writes, branches, .. } in &mut case.program.blocks {
                let of_branches = branches.iter_mut().flat_map(|branch| [&mut branch.reads, &mut branch.writes]);
                of_branches.chain([reads, writes]).for_each(|accessed| accessed.retain(|name| name != variable));
            }
        }
        Edit::IgnoreDependency { between } => {
            case.program.ignore.push(crate::Ignore { between: between.clone(), data_only: true, ..Default::default() })
        }
        Edit::ShortenLag { between: [earlier, later], from, to } => {
            let lags = &mut case.program.dependencies;
            let is_match =
                |known: &crate::Lag| earlier.starts_with(&known.from) && (&known.to, &known.lag) == (later, from);
            let old = lags.remove(lags.iter().position(is_match).unwrap());
            lags.extend(to.map(|lag| crate::Lag { lag, ..old }));
        }
        Edit::DropApart { between } => {
            case.program.apart.retain(|pair| !between.iter().all(|name| pair.between.contains(name)))
        }
        Edit::UnpackFields { fields } => separate_fields(&mut case, |a, b| fields.contains(a) && fields.contains(b)),
        Edit::IsolateField { field } => separate_fields(&mut case, |a, b| a == field || b == field),
        Edit::DropNest { branch } => case.program.nests.retain(|nest| nest.branch != *branch),
        _ => panic!("no result has the edit {edit}"),
    }
    case
}

/// Lists `edit` with each of its amounts in turn reduced by 1.
pub fn list_smaller_edits(edit: &Edit) -> Vec<Edit> {
    let reduce_amount = |index: usize| {
        let mut smaller = edit.clone();
        match (&mut smaller, index) {
            (Edit::ShrinkBlock { demand, .. } | Edit::ShrinkGroup { demand, .. }, _) => {
                demand.get_index_mut(index)?.1.to += 1
            }
            (Edit::RaiseLimit { to: Some(to), .. }, 0) => *to -= 1,
            (Edit::ShrinkTable { to, .. } | Edit::ShrinkArray { to, .. }, 0) => *to += 1,
            (Edit::ShortenLag { to, .. }, 0) => *to = Some(to.map_or(0, |to| to + 1)),
            _ => return None,
        }
        Some(smaller)
    };
    (0..).map_while(reduce_amount).collect()
}

/// Makes one block, or the demand of a group that it is in, harder to place.
fn edit_at_random(case: &mut Case, block_index: usize, random: &mut Rng) {
    let (block, resources) = (&mut case.program.blocks[block_index], &case.chip.resources);
    let (resource, limits) = resources.get_index(random.usize(..resources.len())).unwrap();
    match (random.u8(..if block.entries.is_some() { 7 } else { 4 }), &mut block.entries) {
        (0, _) => block.writes.extend(["v0".into(), "v1".into()]),
        (1, _) => block.demand = resources.iter().map(|(name, limits)| (name.clone(), limits.per_stage)).collect(),
        (2, _) => block.earliest = block.earliest.max(Some(3)),
        (3, _) => {
            let (name, demand) = (format!("{}#arrays", block.name), [(resource.clone(), limits.per_stage / 2)].into());
            case.program.same_stage.push(Group { name, blocks: vec![block.name.clone()], demand, ..Group::default() });
        }
        (4, Some(entries)) => *entries += 1,
        (5, _) => block.whole = true,
        _ => {
            let amount = limits.per_stage.div_ceil(2);
            block.memory.push(EntryCost { resource: resource.clone(), amount, entries: 1, ..EntryCost::default() });
        }
    }
}

#[test]
fn a_diff_reports_only_the_edited_block() {
    let mut kinds = std::collections::HashSet::new();
    for (seed, old) in Case::all_tiny(1200) {
        let random = &mut Rng::with_seed(!seed);
        let block_index = random.usize(..old.program.blocks.len());
        let new = old.modify(|case| edit_at_random(case, block_index, random));
        let [old_solved, new_solved] =
            [&old, &new].map(|case| (case.to_problem(), solve(&case.to_problem(), &Options::default()).unwrap()));
        let found =
            diff((&old_solved.0, &old_solved.1), (&new_solved.0, &new_solved.1), &RunOptions::default()).unwrap();
        let optima = [&old, &new].map(|case| Oracle::new(case).find_optimum().map(i64::from));
        assert_eq!(found.change, optima[1].zip(optima[0]).map(|(new, old)| new - old), "seed {seed}");
        assert_eq!((found.causes.is_empty(), found.minimal), (optima[0] == optima[1], true), "seed {seed}");
        let is_edited = |name: &str| name.split('#').next() == Some(&old.program.blocks[block_index].name);
        for cause in &found.causes {
            kinds.insert(std::mem::discriminant(cause));
            let is_expected = match cause {
                Difference::Dependency(link) => {
                    has_lag(&Oracle::new(&new), link) && (is_edited(&link.from) || is_edited(&link.to))
                }
                Difference::Demand { block: name, .. }
                | Difference::Pin(Pin { block: name, .. })
                | Difference::Size { table: name, .. }
                | Difference::Memory { table: name, .. }
                | Difference::Whole { table: name }
                | Difference::GroupDemand { name, .. } => is_edited(name),
                Difference::Group { .. }
                | Difference::GroupMoved { .. }
                | Difference::Apart(_)
                | Difference::Nest(_) => false,
            };
            assert!(is_expected, "seed {seed}: {cause}");
        }
    }
    assert_eq!(kinds.len(), 7);
}
