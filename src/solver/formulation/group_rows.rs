//! The latency of a chip whose stages form groups: for each pipeline, the stages that start one.

use std::io;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{ColumnLayout, ColumnRange, CostRows, DelayGraph, PathLengths};
use crate::milp::{Domain, ModelBuilder, Sum, make_label};
use crate::model::{BlockId, Delay, ExtraDelay, LatencyCosts, Order, Problem, Result, StageGroups, Timeline};
use crate::solver::{Instance, Node, Stage, TableId};

/// One pipeline's part of the latency.
#[derive(Debug)]
pub(crate) struct GroupedPipeline {
    label: String,
    costs: LatencyCosts,
    pub groups: StageGroups,
    pub chip_stages: Stage,
    /// Set if the pipeline has no block, so that its latency is `lower_bound`.
    pub is_empty: bool,
    /// The latency to which it is padded.
    min_latency: i64,
    pub lower_bound: i64,
    pub graph: DelayGraph,
    /// Paths that count the match delays, and all delays.
    match_lengths: PathLengths,
    delay_lengths: PathLengths,
    pub extras: Vec<ExtraUsers>,
}

/// What causes one extra delay.
#[derive(Debug)]
pub(crate) struct ExtraUsers {
    pub cycles: i64,
    /// Each node, with the table that starts there if all parts of that table are users.
    pub users: Vec<(Node, Option<TableId>)>,
    pub min_group_count: i64,
}

impl GroupedPipeline {
    /// The pipeline with `index` in `groups`, which are those of `costs`.
    pub fn new(
        problem: &Problem,
        order: &Order,
        instance: &Instance,
        (costs, groups): (&LatencyCosts, &StageGroups),
        index: usize,
    ) -> Result<Self> {
        let Problem { program, chip, .. } = problem;
        let is_own: IndexVec<BlockId, bool> = program
            .blocks
            .iter()
            .map(|it| groups.find_pipeline(&program.pipelines[it.pipeline]) == Some(index))
            .collect();
        let graph = DelayGraph::new(problem, order, instance, |id| is_own[id])?;
        let find_users = |ExtraDelay { cycles, uses }: &ExtraDelay| {
            let is_user = |&id: &BlockId| is_own[id] && uses.iter().any(|name| program.blocks[id].has_use(chip, name));
            let blocks = program.blocks.indices().filter(is_user);
            let blocks = blocks.map(|id| (order.rank(id).into(), instance.tables.position(|table| table.block == id)));
            let resources = uses.iter().filter_map(|name| chip.find_resource(name)).collect_vec();
            let arrays = program.groups.iter().filter(|group| {
                group.members.iter().all(|&id| is_own[id]) && resources.iter().any(|&index| group.demand[index] > 0)
            });
            let arrays = arrays.map(|group| (order.rank(group.members[0]).into(), None));
            let users: Vec<(Node, _)> = blocks.chain(arrays).sorted().dedup().collect();
            let is_counted = |node| users.binary_search_by_key(&node, |user| user.0).is_ok();
            ExtraUsers {
                cycles: (*cycles).into(),
                min_group_count: graph.count_separated_nodes(instance, is_counted),
                users,
            }
        };
        let (name, &min_latency) = groups.pipelines.get_index(index).expect("the index is that of a pipeline");
        let chip_stages = chip.stages.unwrap_or(0);
        let mut pipeline = Self {
            label: make_label(name, index),
            costs: costs.clone(),
            groups: groups.clone(),
            chip_stages: chip_stages as Stage,
            is_empty: !is_own.contains(&true),
            min_latency: min_latency.into(),
            lower_bound: 0,
            match_lengths: graph.compute_path_lengths(instance, 0, |delay| (delay == Delay::Match).into()),
            delay_lengths: graph.compute_path_lengths(instance, 0, |_| 1),
            extras: groups.extras.iter().map(find_users).filter(|extra| !extra.users.is_empty()).collect(),
            graph,
        };
        pipeline.lower_bound = match pipeline.is_empty {
            true => Timeline::new(costs, groups, chip_stages).compute_compiler_latency(min_latency).into(),
            false => pipeline.compute_chain_bound().max(min_latency.into()),
        };
        Ok(pipeline)
    }

    /// The cycles for each start of a group, for each stage with a match or an action delay, and for all the rest.
    pub fn get_coefficients(&self) -> [i64; 3] {
        let [none, action, longest] = [self.costs.none, self.costs.action, self.costs.r#match].map(i64::from);
        [longest - action, action - none, i64::from(self.groups.constant) + none * i64::from(self.chip_stages)]
    }

    /// Lower bounds on the stages that start a group, and on those with a match or an action delay.
    pub fn count_min_delays(&self) -> [i64; 2] {
        let fixed_count = (0..self.chip_stages).filter(|&stage| self.groups.is_fixed_start(stage as u32)).count();
        let start_count = (self.match_lengths.get_max_length() + 1).max(fixed_count as i64);
        [start_count, (self.delay_lengths.get_max_length() + 1).max(start_count)]
    }

    /// A lower bound from the longest paths, each taken by itself.
    fn compute_chain_bound(&self) -> i64 {
        let [start_count, delayed_count] = self.count_min_delays();
        let [per_start, per_delay, constant] = self.get_coefficients();
        let extras: i64 = self.extras.iter().map(|extra| extra.cycles * extra.min_group_count).sum();
        constant + per_start * start_count + per_delay * delayed_count + extras
    }

    pub fn compute_upper_bound(&self) -> i64 {
        let per_stage = i64::from(self.costs.r#match) + self.extras.iter().map(|extra| extra.cycles).sum::<i64>();
        self.lower_bound.max(i64::from(self.groups.constant) + per_stage * i64::from(self.chip_stages))
    }

    /// A binary for each stage of the chip. It is 1 in a fixed start, and otherwise 0 from `horizon` on.
    fn add_stage_flags(&self, model: &mut ModelBuilder, kind: &str, horizon: Stage) -> Vec<Sum> {
        let family = model.family(format_args!("{kind}({},", self.label), Domain::BINARY);
        let add_flag = |stage: Stage| match self.groups.is_fixed_start(stage as u32) {
            false if stage < horizon => model.member(family, stage).into(),
            is_fixed => i32::from(is_fixed).into(),
        };
        (0..self.chip_stages).map(add_flag).collect()
    }

    /// Returns an expression that is at least the latency, and can equal it.
    pub(super) fn add_rows(&self, rows: &mut CostRows, layout: &ColumnLayout) -> io::Result<Sum> {
        if self.is_empty {
            return Ok(self.lower_bound.into());
        }
        let ([per_start, per_delay, constant], label) = (self.get_coefficients(), &self.label);
        let starts = self.add_stage_flags(rows.model, "match", rows.horizon);
        let delayed = self.add_stage_flags(rows.model, "delayed", rows.horizon);
        for (stage, (is_start, is_delayed)) in starts.iter().zip(&delayed).enumerate() {
            rows.model.at_most(format_args!("match_delays({label},{stage})"), is_start.clone(), is_delayed.clone())?;
        }
        self.add_dependency_rows(rows, layout, &starts, &delayed)?;
        let mut total = add_up(&starts) * per_start + add_up(&delayed) * per_delay + constant;
        for (index, extra) in self.extras.iter().enumerate() {
            total += extra.add_rows(rows, layout, &format!("{label},{index}"), &starts)? * extra.cycles;
        }
        if rows.has_cuts {
            for (kind, flags, lengths) in
                [("match", &starts, &self.match_lengths), ("delayed", &delayed, &self.delay_lengths)]
            {
                let kind = format!("{kind},{label}");
                let split_length = |stage| [&flags[1..=stage as usize], &flags[stage as usize + 1..]].map(add_up);
                rows.add_path_cuts(&kind, layout, &self.graph, lengths, split_length)?;
                rows.model.at_most(format_args!("chain({kind})"), lengths.get_max_length() + 1, add_up(flags))?;
            }
        }
        let lower_bound = if rows.has_cuts { self.lower_bound } else { self.min_latency };
        let domain = Domain::integer(lower_bound..=self.compute_upper_bound());
        let latency = rows.model.column(format_args!("latency({label})"), domain);
        rows.model.at_most(format_args!("cycles({label})"), total, latency)?;
        Ok(latency.into())
    }

    /// The group of each node must start after its match sources. Unless it also starts after its action sources, the
    /// node's stage is delayed.
    fn add_dependency_rows(
        &self,
        rows: &mut CostRows,
        layout: &ColumnLayout,
        starts: &[Sum],
        delayed: &[Sum],
    ) -> io::Result<()> {
        let CostRows { model, names, .. } = rows;
        let has_cost = |delay| delay == Delay::Match || self.costs.action > self.costs.none;
        let arcs = self.graph.arcs.iter().filter(|arc| has_cost(arc.delay)).sorted_by_key(|arc| arc.to).collect_vec();
        for arcs in arcs.chunk_by(|a, b| a.to == b.to) {
            let (target, name) = (layout.nodes[arcs[0].to], format!("{},{}", self.label, names[arcs[0].to]));
            // Whether its group starts in a stage or earlier, where a source can be.
            let stages = arcs.iter().map(|arc| layout.nodes[arc.from].first).fold(target.last, Stage::min)..target.last;
            let begun =
                ColumnRange::new(model, format_args!("begun({name},"), stages.clone(), Domain::continuous(0..=1));
            let get_begun = |stage| if stage < target.last { begun.get_term(stage) } else { 1.into() };
            for (stage, column) in begun.columns() {
                let is_start = starts.get(stage as usize + 1).cloned().unwrap_or_default();
                model.at_most(format_args!("group_holds({name},{stage})"), target.is_at_most(stage), column)?;
                model.at_most(format_args!("group_spans({name},{stage})"), get_begun(stage + 1) - is_start, column)?;
            }
            let has_action = arcs.iter().any(|arc| arc.delay == Delay::Action);
            let waits = has_action.then(|| model.column(format_args!("waits({name})"), Domain::BINARY));
            for arc in arcs {
                let (source, source_name) = (layout.nodes[arc.from], &names[arc.from]);
                let slack = waits.filter(|_| arc.delay == Delay::Action).map(Sum::from).unwrap_or_default();
                for stage in source.first..=source.last.min(target.last) {
                    let allowed = source.is_at_most(stage - 1) + slack.clone();
                    model.at_most(format_args!("delay({source_name},{name},{stage})"), get_begun(stage), allowed)?;
                }
            }
            for (waits, stage) in waits.into_iter().cartesian_product(target.first..=target.last) {
                let is_delayed = delayed.get(stage as usize).cloned().unwrap_or_default();
                model.at_most(
                    format_args!("action({name},{stage})"),
                    target.is_equal_to(stage) + waits - 1,
                    is_delayed,
                )?;
            }
        }
        Ok(())
    }
}

impl ExtraUsers {
    /// Returns an expression that is at least the number of groups with a user, and can equal it.
    fn add_rows(&self, rows: &mut CostRows, layout: &ColumnLayout, owner: &str, starts: &[Sum]) -> io::Result<Sum> {
        let CostRows { model, horizon, has_cuts, .. } = rows;
        let charged = ColumnRange::new(model, format_args!("extra({owner},"), 0..*horizon, Domain::BINARY);
        let covered = ColumnRange::new(model, format_args!("covered({owner},"), 0..*horizon, Domain::continuous(0..=1));
        for (stage, is_covered) in covered.columns() {
            let (is_start, is_charged) = (|| starts[stage as usize].clone(), || charged.get_term(stage));
            model.at_most(format_args!("extra_starts({owner},{stage})"), is_charged(), is_start())?;
            model.at_most(
                format_args!("extra_lasts({owner},{stage})"),
                is_covered,
                covered.get_term(stage - 1) + is_charged(),
            )?;
            model.at_most(format_args!("extra_ends({owner},{stage})"), is_start() + is_covered - 1, is_charged())?;
            for (index, &(node, table)) in self.users.iter().enumerate() {
                let is_present = match table {
                    Some(table) => layout.tables[table].present.get_term(stage),
                    None => layout.nodes[node].is_equal_to(stage),
                };
                model.at_most(format_args!("extra_user({owner},{index},{stage})"), is_present, is_covered)?;
            }
        }
        if *has_cuts {
            model.at_most(format_args!("chain(extra,{owner})"), self.min_group_count, charged.sum_columns())?;
        }
        Ok(charged.sum_columns())
    }
}

fn add_up(terms: &[Sum]) -> Sum {
    terms.iter().cloned().sum()
}
