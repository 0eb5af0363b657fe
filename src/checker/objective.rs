//! The latency and the power of a placement, straight from their definitions, with no code of the solver.

use indexmap::IndexMap;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};
use serde::Serialize;

use super::placement::{Dependence, Paths, get_parts};
use crate::model::{
    BlockId, Delay, DependencyKind, Error, LatencyCosts, Objective, Part, Placement, PowerCosts, Problem, Result,
    StageGroups, Timeline,
};

/// The value of an objective for one placement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// In the objective's unit.
    pub value: u64,
    /// The terms of `value`, if the chip counts each pipeline separately.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub pipelines: IndexMap<String, u64>,
}

impl Evaluation {
    pub(crate) fn from_pipelines(pipelines: IndexMap<String, u64>) -> Self {
        Self { value: pipelines.values().copied().fold(0, u64::saturating_add), pipelines }
    }
}

/// Computes `objective` for a `placement` that passes [`crate::verify`]. Fails if the chip has no costs for it.
pub fn evaluate(problem: &Problem, placement: &Placement, objective: Objective) -> Result<Evaluation> {
    let parts: IndexVec<BlockId, _> = problem.program.blocks.iter().map(|block| get_parts(block, placement)).collect();
    if let Some(id) = parts.position(Vec::is_empty) {
        return Err(Error::new(format!("block {} has no stage", problem.program.blocks[id].name)));
    }
    let evaluator = Evaluator { problem, parts, stage_count: placement.stage_count() };
    match objective {
        Objective::Stages => Ok(Evaluation { value: evaluator.stage_count.into(), ..Evaluation::default() }),
        Objective::Latency => match problem.get_latency_costs()? {
            costs @ LatencyCosts { groups: Some(groups), .. } => evaluator.compute_grouped_latency(costs, groups),
            costs => Ok(Evaluation { value: evaluator.compute_last_start_time(costs), ..Evaluation::default() }),
        },
        Objective::Power => Ok(evaluator.compute_power(problem.get_power_costs()?)),
    }
}

struct Evaluator<'a> {
    problem: &'a Problem,
    /// None is empty.
    parts: IndexVec<BlockId, Vec<Part>>,
    stage_count: u32,
}

impl Evaluator<'_> {
    /// The stage of the last part of `from`, and that of the first part of `to`.
    fn get_stages(&self, from: BlockId, to: BlockId) -> (u32, u32) {
        (self.parts[from][self.parts[from].len() - 1].stage, self.parts[to][0].stage)
    }

    /// Calls `visit` for every dependency that needs a later stage.
    fn visit_delays(&self, mut visit: impl FnMut(BlockId, BlockId, Delay)) {
        let (program, paths) = (&self.problem.program, Paths::new(&self.problem.program));
        let dependence = Dependence::new(self.problem, &paths);
        for from in program.blocks.indices() {
            for dependents in dependence.find_dependents(from).iter().filter(|dependents| dependents.lag > 0) {
                for to in dependents.blocks.ones().map(BlockId::new) {
                    let mut variables = dependence.list_variables(from, to, dependents.kind);
                    let is_action = match dependents.kind {
                        DependencyKind::WriteRead => variables.all(|id| program.blocks[to].action_reads.contains(&id)),
                        kind => kind == DependencyKind::WriteWrite,
                    };
                    visit(from, to, if is_action { Delay::Action } else { Delay::Match });
                }
            }
        }
        program.list_explicit_delays().for_each(|(from, to, delay)| visit(from, to, delay));
    }

    /// The cycle in which the last used stage starts, if stage 0 starts in cycle 0.
    fn compute_last_start_time(&self, costs: &LatencyCosts) -> u64 {
        let mut sources = vec![IndexMap::<u32, Delay>::new(); self.stage_count as usize];
        self.visit_delays(|from, to, delay| {
            let (from_stage, to_stage) = self.get_stages(from, to);
            let strongest = sources[to_stage as usize].entry(from_stage).or_insert(delay);
            *strongest = delay.max(*strongest);
        });
        let mut start_times: Vec<u64> = Vec::new();
        for sources in sources {
            let after_sources = sources.into_iter().filter_map(|(stage, delay)| {
                Some(start_times.get(stage as usize)? + u64::from(costs.get_cycles(delay)))
            });
            let after_previous = start_times.last().map_or(0, |time| time + u64::from(costs.none));
            start_times.push(after_sources.fold(after_previous, u64::max));
        }
        start_times.last().copied().unwrap_or(0)
    }

    fn compute_grouped_latency(&self, costs: &LatencyCosts, groups: &StageGroups) -> Result<Evaluation> {
        let Problem { program, chip, .. } = self.problem;
        let chip_stages = chip.stages.filter(|&stages| self.stage_count <= stages);
        let chip_stages = chip_stages.ok_or_else(|| Error::new("a placement longer than the chip has no latency"))?;
        let mut timelines = groups.pipelines.iter().map(|_| Timeline::new(costs, groups, chip_stages)).collect_vec();
        let pipelines: IndexVec<BlockId, Option<usize>> =
            program.blocks.iter().map(|block| groups.find_pipeline(&program.pipelines[block.pipeline])).collect();
        let find_common_pipeline =
            |blocks: &[BlockId]| blocks.iter().map(|&id| pipelines[id]).all_equal_value().ok()?;

        self.visit_delays(|from, to, delay| {
            let (from_stage, to_stage) = self.get_stages(from, to);
            if let Some(pipeline) = find_common_pipeline(&[from, to]) {
                timelines[pipeline].add_dependency(from_stage, to_stage, delay);
            }
        });
        for (id, block) in program.blocks.iter_enumerated() {
            let Some(pipeline) = pipelines[id] else { continue };
            for part in &self.parts[id] {
                timelines[pipeline].add_uses(part.stage, |name| block.has_use(chip, name));
            }
        }
        for group in &program.groups {
            if let Some(pipeline) = find_common_pipeline(&group.members) {
                let has_demand = |name: &str| chip.find_resource(name).is_some_and(|index| group.demand[index] > 0);
                timelines[pipeline].add_uses(self.parts[group.members[0]][0].stage, has_demand);
            }
        }
        let latencies = groups.pipelines.iter().zip(timelines).enumerate().map(|(index, ((name, &min), timeline))| {
            // Without a block, no compile has another dependency, so the padding is known exactly.
            let is_empty = !pipelines.contains(&Some(index));
            let latency =
                if is_empty { timeline.compute_compiler_latency(min) } else { timeline.compute_min_latency(min) };
            (name.clone(), latency.into())
        });
        Ok(Evaluation::from_pipelines(latencies.collect()))
    }

    fn compute_power(&self, costs: &PowerCosts) -> Evaluation {
        let Problem { program, chip, .. } = self.problem;
        let compute_part_power = |id: BlockId, part: &Part| {
            let block = &program.blocks[id];
            let get_demand =
                |name: &str, entries: u64| chip.find_resource(name).map_or(0, |it| block.get_demand(it, entries));
            let searched = costs.searched.iter().map(|(name, cost)| (get_demand(name, part.entries), cost));
            let read = costs.read.iter().map(|(name, cost)| (get_demand(name, 1), cost));
            let accessed = costs.accesses.iter().map(|(name, cost)| (u64::from(block.count_accesses(name)), cost));
            let terms = searched.chain(read).chain(accessed);
            terms.map(|(count, &cost)| u64::saturating_mul(count, cost.into())).fold(0, u64::saturating_add)
        };
        let compute_block_power =
            |id: BlockId| self.parts[id].iter().map(|part| compute_part_power(id, part)).fold(0, u64::saturating_add);
        if !costs.heaviest_path {
            let value = program.blocks.indices().map(compute_block_power).fold(0, u64::saturating_add);
            return Evaluation { value, ..Evaluation::default() };
        }
        let mut pipelines: IndexMap<String, u64> = program.pipelines.iter().map(|name| (name.clone(), 0)).collect();
        let powers: IndexVec<BlockId, u64> = program.blocks.indices().map(compute_block_power).collect();
        // The heaviest paths before each block, and after it. Successors have higher ids.
        let (mut before, mut after): (IndexVec<BlockId, u64>, IndexVec<BlockId, u64>) =
            (index_vec![0; powers.len()], index_vec![0; powers.len()]);
        let arcs = program.blocks.iter_enumerated();
        let arcs = arcs.flat_map(|(id, block)| block.get_power_successors().iter().map(move |&next| (id, next)));
        arcs.clone().for_each(|(id, next)| before[next] = before[next].max(before[id].saturating_add(powers[id])));
        arcs.rev().for_each(|(id, next)| after[id] = after[id].max(after[next].saturating_add(powers[next])));
        for (pipeline, ids) in program.blocks.indices().into_group_map_by(|&id| program.blocks[id].pipeline) {
            let omitted = ids.iter().filter(|&&id| program.blocks[id].can_be_omitted());
            let lightest = omitted.map(|&id| before[id].saturating_add(after[id])).min();
            let heaviest = ids.iter().map(|&id| powers[id].saturating_add(after[id])).max();
            pipelines[pipeline] = lightest.or(heaviest).unwrap_or(0);
        }
        Evaluation::from_pipelines(pipelines)
    }
}
