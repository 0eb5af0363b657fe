//! The power of a placement, which depends only on how its tables are divided.

use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::{ColumnLayout, CostRows};
use crate::milp::{Column, Domain, Sum};
use crate::model::{BlockId, PowerCosts, Problem};
use crate::solver::{Instance, ResourceId, TableId};

#[derive(Debug)]
pub(crate) struct PowerModel {
    /// The resources of which a part activates all that it has, each with the power of a unit.
    pub searched: Vec<(ResourceId, i64)>,
    blocks: IndexVec<BlockId, BlockPower>,
    /// The number of pipelines, if only the heaviest path of each counts.
    pipeline_count: Option<usize>,
}

#[derive(Debug)]
struct BlockPower {
    table: Option<TableId>,
    /// What each part takes besides the searched resources.
    per_part: i64,
    /// Bounds over all divisions.
    min_power: i64,
    max_power: i64,
    pipeline: usize,
    next: Vec<BlockId>,
    can_be_omitted: bool,
}

impl PowerModel {
    /// `instance` must be the full instance of `problem`, with at most `horizon` stages.
    pub fn new(problem: &Problem, instance: &Instance, costs: &PowerCosts, horizon: u32) -> Self {
        let Problem { program, chip, .. } = problem;
        let [searched, read] = [&costs.searched, &costs.read].map(|costs| {
            costs.iter().filter_map(|(name, &cost)| Some((chip.find_resource(name)?, i64::from(cost)))).collect_vec()
        });
        let blocks = program.blocks.iter_enumerated().map(|(id, block)| {
            let weigh_demand = |costs: &[(usize, i64)], entries| -> i64 {
                costs.iter().map(|&(resource, cost)| cost * block.get_demand(resource, entries) as i64).sum()
            };
            let accessed =
                costs.accesses.iter().map(|(name, &cost)| i64::from(cost) * i64::from(block.count_accesses(name)));
            let per_part = accessed.fold(weigh_demand(&read, 1), i64::saturating_add);
            let table = instance.tables.position(|table| table.block == id);
            let undivided = weigh_demand(&searched, block.entry_count()).saturating_add(per_part);
            // Division never saves memory, and every further part has the fixed demand again.
            let fixed = weigh_demand(&searched, 0).saturating_add(per_part);
            let further_parts = table.map_or(0, |_| block.count_min_parts(chip) as i64 - 1);
            let min_power = fixed.saturating_mul(further_parts).saturating_add(undivided);
            let max_power = undivided.saturating_mul(table.map_or(1, |_| horizon.into())).max(min_power);
            let (next, can_be_omitted) = (block.get_power_successors().into(), block.can_be_omitted());
            BlockPower { table, per_part, min_power, max_power, pipeline: block.pipeline, next, can_be_omitted }
        });
        let pipeline_count = costs.heaviest_path.then_some(program.pipelines.len());
        Self {
            blocks: blocks.collect(),
            searched: searched.iter().map(|&(id, cost)| (id.into(), cost)).collect(),
            pipeline_count,
        }
    }

    pub fn compute_lower_bound(&self) -> i64 {
        self.compute_total(|block| block.min_power, true)
    }

    /// It also bounds the power of every path.
    pub fn compute_upper_bound(&self) -> i64 {
        self.compute_total(|block| block.max_power, false)
    }

    fn compute_total(&self, get_power: impl Fn(&BlockPower) -> i64, omits_last_block: bool) -> i64 {
        let Some(pipeline_count) = self.pipeline_count else {
            return self.blocks.iter().map(get_power).fold(0, i64::saturating_add);
        };
        // The heaviest paths before each block, and after it.
        let [mut heads, mut tails]: [IndexVec<BlockId, i64>; 2] = [(); 2].map(|()| index_vec![0; self.blocks.len()]);
        for (id, block) in self.blocks.iter_enumerated() {
            let head = heads[id].saturating_add(get_power(block));
            block.next.iter().for_each(|&next| heads[next] = heads[next].max(head));
        }
        let mut pipelines = vec![0; pipeline_count];
        for (id, block) in self.blocks.iter_enumerated().rev() {
            let onward = block.next.iter().map(|&next| tails[next].saturating_add(get_power(&self.blocks[next])));
            tails[id] = onward.fold(0, i64::max);
            pipelines[block.pipeline] = tails[id].saturating_add(get_power(block)).max(pipelines[block.pipeline]);
        }
        for (id, block) in self.blocks.iter_enumerated().filter(|(_, block)| omits_last_block && block.can_be_omitted) {
            pipelines[block.pipeline] = heads[id].saturating_add(tails[id]).min(pipelines[block.pipeline]);
        }
        pipelines.into_iter().fold(0, i64::saturating_add)
    }

    /// Returns an expression that is at least the power, and can equal it.
    pub(super) fn add_rows(&self, rows: &mut CostRows, layout: &ColumnLayout) -> io::Result<Sum> {
        let CostRows { model, labels, horizon, has_cuts, .. } = rows;
        let mut powers: IndexVec<BlockId, Sum> = IndexVec::new();
        for (block, label) in self.blocks.iter().zip(&labels.blocks) {
            let Some(parts) = block.table.map(|table| &layout.tables[table]) else {
                powers.push(block.min_power.into());
                continue;
            };
            let searched = self.searched.iter().cartesian_product(0..*horizon);
            let searched = searched.map(|(&(resource, cost), stage)| parts.build_cost(resource, stage, 1) * cost);
            let power = searched.sum::<Sum>() + parts.present.sum_columns() * block.per_part;
            if *has_cuts {
                model.at_most(format_args!("min_power({label})"), block.min_power, power.clone())?;
            }
            powers.push(power);
        }
        let Some(pipeline_count) = self.pipeline_count else { return Ok(powers.into_iter().sum()) };
        let max_power = self.compute_upper_bound();
        let mut add_column = |kind: &str, owner: &dyn std::fmt::Display| {
            model.column(format_args!("{kind}({owner})"), Domain::integer(0..=max_power))
        };
        let paths: IndexVec<BlockId, Column> =
            labels.blocks.iter().map(|label| add_column("path_power", label)).collect();
        let pipelines = (0..pipeline_count).map(|index| add_column("power", &index)).collect_vec();
        // By pipeline: a binary for each block that can be omitted, if it has any.
        let mut choices: BTreeMap<usize, Sum> =
            self.blocks.iter().filter(|it| it.can_be_omitted).map(|it| (it.pipeline, Sum::default())).collect();
        let heads = self.blocks.iter().zip(&labels.blocks);
        let heads: IndexVec<BlockId, Option<Column>> = heads
            .map(|(block, label)| choices.contains_key(&block.pipeline).then(|| add_column("head_power", label)))
            .collect();
        for ((id, block), label) in self.blocks.iter_enumerated().zip(&labels.blocks) {
            let onward = block.next.iter().map(|&next| Sum::from(paths[next]));
            for (index, onward) in onward.chain(block.next.is_empty().then(Sum::default)).enumerate() {
                model.at_most(format_args!("activates({label},{index})"), onward + powers[id].clone(), paths[id])?;
            }
            let Some(head) = heads[id] else {
                model.at_most(format_args!("heaviest_power({label})"), paths[id], pipelines[block.pipeline])?;
                continue;
            };
            for (index, next_head) in block.next.iter().filter_map(|&next| heads[next]).enumerate() {
                model.at_most(format_args!("precedes({label},{index})"), powers[id].clone() + head, next_head)?;
            }
            if let Some(choice_sum) = choices.get_mut(&block.pipeline).filter(|_| block.can_be_omitted) {
                let is_omitted = Sum::from(model.column(format_args!("omitted({label})"), Domain::BINARY));
                *choice_sum += is_omitted.clone();
                let others = Sum::from(head) + paths[id] - powers[id].clone() + (is_omitted - 1) * max_power;
                model.at_most(format_args!("other_power({label})"), others, pipelines[block.pipeline])?;
            }
        }
        for (pipeline, choice_sum) in choices {
            model.at_most(format_args!("omits({pipeline})"), 1, choice_sum)?;
        }
        Ok(pipelines.into_iter().sum())
    }
}
