//! `capacity` against plain solves at the size that it finds and at the next.

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::seeds;
use crate::analysis::{SizeUnit, TableCapacity};
use crate::{Array, EntryCost, Group, Options, Stop, capacity, solve, verify};

/// Tables whose rows hold up to thousands of entries, in sizes that need not divide each other.
fn generate_case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(!seed);
    Case::tiny_tables(seed).modify(|case| {
        for table in case.program.blocks.iter_mut().filter(|block| block.entries.is_some()) {
            let scale = [1, 7, 1024][random.usize(..3)];
            table.entries = table.entries.map(|entries| entries * scale - random.u64(..scale));
            for cost in &mut table.memory {
                let scale = scale + random.u64(..2);
                cost.partial_rows.iter_mut().chain([&mut cost.entries]).for_each(|held| *held *= scale);
            }
        }
    })
}

fn resize_tables(case: &Case, sizes: impl IntoIterator<Item = (impl AsRef<str>, u64)>) -> Case {
    case.modify(|case| {
        for (name, entries) in sizes {
            case.program.blocks.iter_mut().find(|block| block.name == name.as_ref()).unwrap().entries = Some(entries);
        }
    })
}

fn fits(case: &Case, stages: u32) -> bool {
    solve(&case.to_problem(), &Options::default()).unwrap().stages.is_some_and(|optimum| optimum <= stages)
}

fn list_tables(case: &Case) -> Vec<&str> {
    case.program.blocks.iter().filter(|block| block.entries.is_some()).map(|block| block.name.as_str()).collect()
}

#[test]
fn each_table_fits_at_its_capacity_and_not_with_one_more() {
    let mut counts = [0; 3];
    for (seed, case) in
        seeds(600).map(|seed| (seed, generate_case(seed))).filter(|(_, case)| !list_tables(case).is_empty())
    {
        let options = Options { max_stages: (seed % 3 > 0).then_some(seed as u32 % 7), ..Options::default() };
        let found = capacity(&case.to_problem(), &[], &options, &|_, _| {}).unwrap();
        let Some(stages) = found.stages else { continue };
        assert_eq!(found.tables.len(), list_tables(&case).len(), "seed {seed}");
        for TableCapacity { name, entries, proven, current_entries, .. } in found.tables {
            let fits = |entries| fits(&resize_tables(&case, [(&name, entries)]), stages);
            assert!(proven && (entries == 0 || fits(entries)) && !fits(entries + 1), "seed {seed}: {name} {entries}");
            counts[usize::from(entries > 0) + usize::from(entries > current_entries)] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn an_array_fits_at_its_capacity_and_not_with_one_more_cell() {
    let mut counts = [0; 3];
    for seed in seeds(300) {
        let (random, base) = (&mut Rng::with_seed(!seed), Case::tiny_tables(seed));
        let make_cost = |resource: &String| EntryCost {
            resource: resource.clone(),
            amount: 1,
            entries: random.u64(1..9),
            ..EntryCost::default()
        };
        let costs = base.chip.resources.keys().take(2).map(make_cost).collect_vec();
        // Without `array`, the group's demand is plain, and no obstacle sets it aside.
        let with_cells = |cells: u64, array: Option<Array>| {
            let demand =
                costs.iter().map(|cost| (cost.resource.clone(), cells.div_ceil(cost.entries) as u32)).collect();
            let blocks = vec![base.program.blocks[0].name.clone()];
            base.modify(|case| {
                case.program.same_stage.push(Group { name: "cells".into(), blocks, demand, array, ..Group::default() })
            })
        };
        let (cells, stages) = (random.u64(1..9), random.u32(2..8));
        let array = Array { cells, memory: costs[0].clone(), other_memory: costs[1..].into(), source: None };
        let problem = with_cells(cells, Some(array)).to_problem();
        if !problem.obstacles().is_empty() {
            continue;
        }
        let options = Options { max_stages: Some(stages), ..Options::default() };
        let TableCapacity { entries, proven, unit, .. } =
            capacity(&problem, &["cells"], &options, &|_, _| {}).unwrap().tables[0];
        let fits = |cells| fits(&with_cells(cells, None), stages);
        assert!(
            proven && unit == SizeUnit::Cells && (entries == 0 || fits(entries)) && !fits(entries + 1),
            "seed {seed}"
        );
        counts[usize::from(entries > 0) + usize::from(entries > cells)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 5), "{counts:?}");
}

#[test]
fn named_tables_keep_their_proportions() {
    let mut placement_count = 0;
    for (seed, case) in
        seeds(900).map(|seed| (seed, generate_case(seed))).filter(|(_, case)| list_tables(case).len() > 1)
    {
        let stages = 3 + seed as u32 % 5;
        let options = Options { max_stages: Some(stages), ..Options::default() };
        let found = capacity(&case.to_problem(), &list_tables(&case), &options, &|_, _| {}).unwrap();
        let largest = found.tables.iter().max_by_key(|table| table.current_entries).unwrap();
        let scale_sizes = |size: u64| {
            let scale_entries =
                move |table: &TableCapacity| (size * table.current_entries / largest.current_entries).max(size.min(1));
            found.tables.iter().map(move |table| (&table.name, scale_entries(table)))
        };
        let claimed = found.tables.iter().map(|table| (&table.name, table.entries)).collect_vec();
        assert_eq!(claimed, scale_sizes(largest.entries).collect_vec(), "seed {seed}");
        assert!(
            largest.proven && !fits(&resize_tables(&case, scale_sizes(largest.entries + 1)), stages),
            "seed {seed}"
        );
        assert_eq!(found.placement.is_some(), largest.entries > 0, "seed {seed}");
        if let Some(placement) = &found.placement {
            placement_count += 1;
            let verdict = verify(&resize_tables(&case, claimed).to_problem(), placement);
            assert!(verdict.valid && verdict.stages <= stages, "seed {seed}");
        }
    }
    assert!(placement_count > 100, "{placement_count}");
}

#[test]
fn claims_hold_with_a_zero_time_limit() {
    let mut unproven_count = 0;
    for (seed, case) in
        seeds(300).map(|seed| (seed, generate_case(seed))).filter(|(_, case)| !list_tables(case).is_empty())
    {
        let options = Options { max_stages: Some(4), stop: Stop::after(Default::default()), ..Options::default() };
        for table in capacity(&case.to_problem(), &[], &options, &|_, _| {}).unwrap().tables {
            let fits = |entries| fits(&resize_tables(&case, [(&table.name, entries)]), 4);
            assert!(table.entries == 0 || fits(table.entries), "seed {seed}");
            assert!(!fits(table.upper_bound.unwrap() + 1), "seed {seed}");
            assert_eq!(table.proven, table.upper_bound == Some(table.entries), "seed {seed}");
            unproven_count += usize::from(!table.proven);
        }
    }
    assert!(unproven_count > 100, "{unproven_count}");
}
