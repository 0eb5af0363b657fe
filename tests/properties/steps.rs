//! The steps of an explanation, replayed on brute force.

use std::time::Duration;

use itertools::Itertools;

use super::case::Case;
use super::oracle::Oracle;
use crate::analysis::{Bottleneck, Limit, RuleKind, Step, explain_steps};
use crate::model::clock::Clock;
use crate::{Block, Chip, Control, EntryCost, Group, Limits, Options, Program, RunOptions, Stop, solve};

const TICK: Duration = Duration::from_millis(1);

/// Returns `case` with its dependencies and only the rules of `steps`.
fn keep_only_rules(case: &Case, steps: &[Step]) -> Case {
    let has_rule = |kind: RuleKind, resource: Option<&String>| {
        steps.iter().flat_map(|step| &step.rules).any(|rule| (rule.kind, rule.resource.as_ref()) == (kind, resource))
    };
    let flow_order = case.to_problem().blocks().map(String::from).collect_vec();
    case.modify(|case| {
        let program = &mut case.program;
        for block in &mut program.blocks {
            block.whole &= has_rule(RuleKind::WholeTables, None);
            if !has_rule(RuleKind::Pins, None) {
                (block.pin, block.earliest, block.latest) = (None, None, None);
            }
        }
        if !has_rule(RuleKind::Groups, None) {
            // The demand of a group stays with its first member.
            for Group { blocks, .. } in program.same_stage.iter_mut().filter(|group| !group.operation) {
                *blocks = flow_order.iter().filter(|name| blocks.contains(name)).take(1).cloned().collect();
            }
        }
        program.apart.retain(|_| has_rule(RuleKind::Apart, None));
        program.nests.retain(|_| has_rule(RuleKind::Nests, None));
        for (name, limits) in &mut case.chip.resources {
            let is_kept = |limit| has_rule(RuleKind::Limit(limit), Some(name));
            limits.per_stage = if is_kept(Limit::PerStage) { limits.per_stage } else { 1000 };
            limits.per_fold = limits.per_fold.filter(|_| is_kept(Limit::PerFold));
            limits.max_even_stages = limits.max_even_stages.filter(|_| is_kept(Limit::MaxEvenStages));
        }
    })
}

/// Three tables that fit two stages only if one is divided. Few random cases depend on that rule.
fn create_whole_tables_case() -> Case {
    let cost = EntryCost { resource: "A".into(), amount: 1, entries: 1, ..EntryCost::default() };
    let blocks = ["a", "b", "c"].map(|name| Block { whole: true, ..Block::new(name).with_entries(2, [cost.clone()]) });
    let resources = [("A".into(), Limits { per_stage: 3, ..Limits::default() })].into();
    let program = Program { blocks: blocks.into(), ..Program::default() };
    Case { program, chip: Chip { resources, ..Chip::default() }, control: Control::Paths }
}

/// Asserts that the blocks of a count have its demand, and lie between its stages in each placement of `previous`.
fn assert_count_holds(case: &Case, bottleneck: &Bottleneck, previous: &Oracle, [low, high]: [u32; 2]) {
    let Some(count) = &bottleneck.count else { return };
    let limit = u64::from(case.chip.resources[&count.resource].per_stage);
    assert_eq!(count.demand.div_ceil(limit), u64::from(count.stages_filled));
    assert!((low + 1..=high).contains(&(count.stages_before + count.stages_filled + count.stages_after)));
    let demands = bottleneck.blocks.iter().map(|name| {
        let units = previous.units.iter().filter(|unit| unit.name == *name).collect_vec();
        let memory = units[0].memory.iter().filter(|cost| cost.resource == count.resource);
        let demand = units[0].demand.get(&count.resource).copied().unwrap_or(0);
        u64::from(demand) + memory.map(|cost| cost.of(units.len() as u64)).sum::<u64>()
    });
    assert_eq!(demands.sum::<u64>(), count.demand);
    for (placement, block) in previous.list_placements(high, 200).iter().cartesian_product(&bottleneck.blocks) {
        assert!(placement.stage_of(block).unwrap() >= count.stages_before);
        assert!(placement.last_stage_of(block).unwrap() + count.stages_after < placement.stage_count());
    }
}

#[test]
fn each_step_is_the_optimum_under_its_rules_and_the_last_is_that_of_the_problem() {
    let (mut kinds, mut count_total, mut max_step_count) = (Vec::new(), 0, 0);
    for (seed, case) in Case::all_tiny(200).chain([(0, create_whole_tables_case())]) {
        let problem = case.to_problem();
        let outcome = solve(&problem, &Options::default()).unwrap();
        let steps = explain_steps(&problem, &outcome, &RunOptions::default()).unwrap();
        let optimum = Oracle::new(&case).find_optimum().filter(|&optimum| optimum > 1);
        assert_eq!(steps.last().map(|step| step.lower_bound), optimum, "seed {seed}");
        let mut previous: Option<(Oracle, u32)> = None;
        for (index, step) in steps.iter().enumerate() {
            let oracle = Oracle::new(&keep_only_rules(&case, &steps[..=index]));
            assert!(step.optimal && oracle.fits(step.lower_bound), "seed {seed}: {steps:#?}");
            assert!(!oracle.fits(step.lower_bound - 1), "seed {seed}: {steps:#?}");
            assert_eq!((step.rules.is_empty(), step.bottleneck.is_none()), (index == 0, index == 0), "seed {seed}");
            if let Some(((previous, previous_bound), bottleneck)) = previous.zip(step.bottleneck.as_ref()) {
                assert!(previous_bound < step.lower_bound && !bottleneck.blocks.is_empty(), "seed {seed}");
                assert_count_holds(&case, bottleneck, &previous, [previous_bound, step.lower_bound]);
                count_total += usize::from(bottleneck.count.is_some());
            }
            kinds.extend(step.rules.iter().map(|rule| format!("{:?}", rule.kind)));
            previous = Some((oracle, step.lower_bound));
        }
        max_step_count = max_step_count.max(steps.len());
    }
    let kinds = kinds.into_iter().counts();
    assert!(kinds.len() == 8 && count_total > 20 && max_step_count > 3, "{kinds:?}, {count_total}, {max_step_count}");
}

#[test]
fn a_deadline_at_any_point_leaves_sound_steps() {
    let (mut bound_count, mut timeout_count) = (0, 0);
    // A stage limit ends the solve early, so that its bound need not be the optimum.
    for ((seed, case), max_stages) in Case::all_tiny(12).flat_map(|case| [(case.clone(), None), (case, Some(1))]) {
        let problem = case.to_problem();
        let outcome = solve(&problem, &Options { max_stages, ..Options::default() }).unwrap();
        for tick_count in [0, 3, 10, 30, 100, 1000] {
            let options = RunOptions {
                stop: Stop::on_clock(Clock::start_polled(TICK), TICK * tick_count),
                ..RunOptions::default()
            };
            let steps = explain_steps(&problem, &outcome, &options).unwrap();
            assert_eq!(steps.last().map(|step| step.lower_bound), outcome.lower_bound.filter(|&bound| bound > 1));
            assert!(steps.is_sorted_by(|a, b| a.lower_bound < b.lower_bound), "seed {seed}: {steps:#?}");
            for (index, step) in steps.iter().enumerate() {
                let oracle = Oracle::new(&keep_only_rules(&case, &steps[..=index]));
                assert!(!oracle.fits(step.lower_bound - 1), "seed {seed}: {steps:#?}");
                assert!(!step.optimal || oracle.fits(step.lower_bound), "seed {seed}: {steps:#?}");
                bound_count += usize::from(!step.optimal);
                timeout_count += usize::from(index > 0 && step.bottleneck.is_none());
            }
        }
    }
    assert!(bound_count > 0 && timeout_count > 0, "{bound_count}, {timeout_count}");
}
