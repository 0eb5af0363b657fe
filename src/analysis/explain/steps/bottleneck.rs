//! Finds where the rules of a step cost stages.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::{Relaxation, RuleSet};
use crate::analysis::tuning::{MAX_LISTED_RANGES, STEP_QUERY_TIME_DIVISOR};
use crate::analysis::{Change, Query, format_stages};
use crate::checker::placement::{Violation, verify};
use crate::model::{BlockId, Placement, Problem, Result, Stop, format_count, format_list};
use crate::solver::BlockWindows;

/// Where the rules of a step cost stages.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The bottleneck as text.
    pub description: String,
    /// The blocks of `count`, or else those that break the step's rules in the previous step's placement.
    pub blocks: Vec<String>,
    /// A count that proves the previous step's stages too few, if one was found.
    pub count: Option<DemandCount>,
}

/// Blocks whose demand takes some stages, with further stages before and after them. The three add up to a lower bound.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DemandCount {
    /// The name of the resource.
    pub resource: String,
    /// The total demand of the blocks.
    pub demand: u64,
    /// The stages that must precede each of the blocks, under the rules of the earlier steps.
    pub stages_before: u32,
    /// The minimum number of stages that hold `demand`.
    pub stages_filled: u32,
    /// The stages that must follow each of the blocks, under the rules of the earlier steps.
    pub stages_after: u32,
}

impl Bottleneck {
    /// `current` must have the rules of `previous` and more, and a higher bound. Returns `None` on timeout.
    pub(super) fn find(
        query: &Query,
        rule_set: &RuleSet,
        previous: &Relaxation,
        current: &Relaxation,
    ) -> Result<Option<Self>> {
        if query.options.stop.is_due() {
            return Ok(None);
        }
        let added = &current.rules[previous.rules.len()..];
        let mut query = query.with_stop(query.options.stop.take_fraction(1, STEP_QUERY_TIME_DIVISOR));
        let resources = added.iter().filter_map(|&rule| rule_set.get_limited_resource(rule)).collect_vec();
        if !resources.is_empty() {
            // A block's latest stage must depend only on the stages that follow it, so the pins are removed.
            let changes = [rule_set.list_relaxations(&previous.rules), Change::list_pins(query.problem)].concat();
            let (relaxed, stop) = (query.build_problem(&changes), query.options.stop.clone());
            let compute = move || Ok(BlockWindows::compute(&relaxed, &relaxed.compute_order()?, Some(&stop)).ok());
            let windows = query.run_setup(compute)?.flatten();
            let count = |&resource| {
                find_best_count(query.problem, resource, windows.as_ref()?, current.lower_bound, &query.options.stop)
            };
            let best = resources.iter().filter_map(count).min_by_key(|(count, _)| Reverse(count.get_bound()));
            if let Some((count, blocks)) = best.filter(|(count, _)| count.get_bound() > previous.lower_bound) {
                let description = count.describe(blocks.len(), current.lower_bound);
                return Ok(Some(Self { description, blocks, count: Some(count) }));
            }
        }
        let too_short = previous.placement.as_ref().filter(|placement| placement.stage_count() < current.lower_bound);
        let Some(placement) = too_short else { return Ok(None) };
        query.max_stages = Some(current.lower_bound - 1);
        query.applied_relaxations = rule_set.list_relaxations(&current.rules);
        query.minimize_conflict(rule_set.list_items(added))?;
        let mut violations = verify(&query.build_problem(&[]), placement).violations;
        violations.retain(|violation| !violation.list_blocks().is_empty());
        Ok(Self::from_violations(&violations, placement))
    }

    fn from_violations(violations: &[Violation], placement: &Placement) -> Option<Self> {
        let list_stages = |violation: &Violation| match violation {
            Violation::PerStage { stage, .. } => vec![*stage],
            Violation::PerFold { stages, .. } => stages.into(),
            Violation::EvenStages { stages, .. } => stages.clone(),
            _ => violation.list_blocks().into_iter().filter_map(|block| placement.stage_of(block)).collect(),
        };
        let location = match violations {
            [] => return None,
            [violation] if !violation.is_limit() => format!(": {violation}"),
            _ => format!(" in {}", format_stage_set(violations.iter().flat_map(list_stages))),
        };
        let description =
            format!("every placement of {} breaks this, for example{location}", format_stages(placement.stage_count()));
        let blocks = violations.iter().flat_map(Violation::list_blocks).unique().map(Into::into).collect();
        Some(Self { description, blocks, count: None })
    }
}

/// Formats `stages` as runs, such as `stages 2 to 5, 9`.
fn format_stage_set(stages: impl Iterator<Item = u32>) -> String {
    let stages = stages.sorted_unstable().dedup().collect_vec();
    let runs = stages.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    });
    format!("stage{} {}", if stages.len() > 1 { "s" } else { "" }, format_list(&runs.collect_vec(), MAX_LISTED_RANGES))
}

/// Returns the count of `resource` with the highest bound, and its blocks. It tries each pair of a head and a tail.
fn find_best_count(
    problem: &Problem,
    resource: usize,
    windows: &BlockWindows,
    horizon: u32,
    stop: &Stop,
) -> Option<(DemandCount, Vec<String>)> {
    struct User {
        block: BlockId,
        demand: u64,
        head: u32,
        tail: u32,
    }
    // Blocks on different paths do not add up in a shared resource.
    let limits = Some(problem.chip.resources[resource]).filter(|limits| !limits.shared && limits.per_stage > 0)?;
    let users = problem.program.blocks.iter_enumerated().filter_map(|(id, block)| {
        let demand = Some(block.get_demand(resource, block.entry_count())).filter(|&demand| demand > 0)?;
        let tail = (horizon - 1).checked_sub(windows.get_latest_stage(id, Some(horizon))?)?;
        Some(User { block: id, demand, head: windows.get_earliest_stage(id), tail })
    });
    let users = users.sorted_by_key(|user| Reverse(user.tail)).collect_vec();
    let mut best: Option<DemandCount> = None;
    // Of equal bounds the first is kept, which has the latest head, the longest tail, and so few blocks.
    for head in users.iter().map(|user| user.head).sorted_unstable().rev().dedup().take_while(|_| !stop.is_due()) {
        let mut demand = 0_u64;
        for user in users.iter().filter(|user| user.head >= head) {
            demand = demand.saturating_add(user.demand);
            let stages_filled = u32::try_from(demand.div_ceil(limits.per_stage.into())).ok()?;
            let (stages_before, stages_after) = (head, user.tail);
            let count = DemandCount { resource: String::new(), demand, stages_before, stages_filled, stages_after };
            if best.as_ref().is_none_or(|best| count.get_bound() > best.get_bound()) {
                best = Some(count);
            }
        }
    }
    let best = best.filter(|best| best.get_bound() <= horizon)?;
    let counted = users.iter().filter(|user| user.head >= best.stages_before && user.tail >= best.stages_after);
    let counted = counted.sorted_by_key(|user| (Reverse(user.demand), user.head, user.block)).collect_vec();
    let (resource, demand) = (problem.chip.resource_name(resource).into(), counted.iter().map(|it| it.demand).sum());
    let blocks = counted.iter().map(|user| problem.program.blocks[user.block].name.clone()).collect();
    Some((DemandCount { resource, demand, ..best }, blocks))
}

impl DemandCount {
    fn get_bound(&self) -> u32 {
        self.stages_before.saturating_add(self.stages_filled).saturating_add(self.stages_after)
    }

    fn describe(&self, block_count: usize, step_bound: u32) -> String {
        let Self { resource, demand, stages_before, stages_filled, stages_after } = self;
        let (blocks, filled) =
            (format_count(block_count as u64, "block needs", "blocks need"), format_stages(*stages_filled));
        let mut text = format!("{blocks} {demand} {resource}, which takes {filled}");
        if stages_before + stages_after > 0 {
            let bound = self.get_bound();
            text += &format!("; {stages_before} must come before and {stages_after} after, which makes {bound}");
        }
        if step_bound > self.get_bound() {
            text += &format!("; the order and packing of all blocks cost {} more", step_bound - self.get_bound());
        }
        text
    }
}
