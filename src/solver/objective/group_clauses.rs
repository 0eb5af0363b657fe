//! The latency of a chip whose stages form groups, by lazy clause generation. Each solution lowers the limit on the
//! latency, until none is left.

use std::sync::Arc;

use itertools::Itertools;

use super::{EncodedSum, ObjectiveSearch};
use crate::model::{Delay, Placement, Result};
use crate::solver::formulation::{ExtraUsers, GroupedPipeline};
use crate::solver::lcg::{Formula, FormulaLiteral, FormulaSolver, FormulaVariable};
use crate::solver::tuning::{LATENCY_SEARCH_BUDGET, LATENCY_SLICE_BUDGET, MAX_LATENCY_CLAUSES};
use crate::solver::{Engine, Instance, LcgResult, LcgSolver, Method, Schedule, Stage};

/// Searches near `preferred`, a valid placement, or else near the incumbent.
pub(super) fn improve_latency(
    search: &mut ObjectiveSearch,
    pipelines: &[GroupedPipeline],
    preferred: Option<&Placement>,
) -> Result<()> {
    let ObjectiveSearch { problem, order, instance, .. } = *search;
    let (horizon, engine) = (search.max_stages as Stage, search.options.engine);
    if search.is_finished() || engine == Engine::Ilp || !LcgSolver::fits_memory(instance, horizon) {
        return Ok(());
    }
    let mut encoder = GroupEncoder { formula: Formula::default(), instance, horizon };
    let Some(latency) = encoder.encode_latency(pipelines, search.get_value() as i64 - 1) else { return Ok(()) };
    let mut solver = FormulaSolver::new(Arc::new(instance.clone()), horizon, encoder.formula);
    let create_schedule = |placement: &Placement| Schedule::from_placement(problem, order, instance, placement);
    solver.set_preferred(&create_schedule(preferred.unwrap_or(search.get_placement())));
    let mut total_work = 0;
    while !search.is_finished() && (engine == Engine::Search || total_work < LATENCY_SEARCH_BUDGET) {
        let (result, work) = solver.run(LATENCY_SLICE_BUDGET);
        total_work += work;
        match result {
            LcgResult::Feasible(schedule) => {
                search.improve_placement(schedule.to_placement(problem, order, instance))?;
                latency
                    .find_literal_below(search.get_value() as i64)
                    .into_iter()
                    .for_each(|it| solver.add_clause(&[it]));
                solver.set_preferred(&create_schedule(preferred.unwrap_or(search.get_placement())));
            }
            LcgResult::Infeasible => search.raise_bound(search.get_value() as i64, Method::Search),
            LcgResult::Paused => {}
        }
    }
    Ok(())
}

/// Its methods return `None` if the formula would become too large.
struct GroupEncoder<'a> {
    formula: Formula,
    instance: &'a Instance,
    horizon: Stage,
}

impl GroupEncoder<'_> {
    /// The sum over `pipelines`, which is required to be at most `max_latency`.
    fn encode_latency(&mut self, pipelines: &[GroupedPipeline], max_latency: i64) -> Option<EncodedSum> {
        let slack = max_latency - pipelines.iter().map(|pipeline| pipeline.lower_bound).sum::<i64>();
        let latencies = pipelines.iter().map(|pipeline| self.encode_pipeline(pipeline, pipeline.lower_bound + slack));
        let latencies: Vec<EncodedSum> = latencies.collect::<Option<_>>()?;
        EncodedSum::add_terms(&mut self.formula, latencies, max_latency)
    }

    fn encode_pipeline(&mut self, pipeline: &GroupedPipeline, max_latency: i64) -> Option<EncodedSum> {
        if pipeline.is_empty {
            return Some(EncodedSum::from_constant(pipeline.lower_bound));
        }
        // For each stage: whether it starts a group, and whether it has the match or the action delay.
        let (mut starts, mut delayed) = (Vec::new(), Vec::new());
        for stage in 0..pipeline.chip_stages {
            let (is_start, is_delayed) = (self.formula.add_choice(), self.formula.add_flag());
            if pipeline.groups.is_fixed_start(stage as u32) {
                self.formula.add_clause([is_start]);
            }
            self.formula.add_clause([!is_start, is_delayed]);
            starts.push(is_start);
            delayed.push(is_delayed);
        }
        self.encode_dependencies(pipeline, &starts, &delayed)?;
        let ([per_start, per_delay, constant], [min_start_count, min_delayed_count]) =
            (pipeline.get_coefficients(), pipeline.count_min_delays());
        let mut counts = vec![(delayed, min_delayed_count, per_delay)];
        for extra in &pipeline.extras {
            counts.push((self.encode_extra(extra, &starts)?, extra.min_group_count, extra.cycles));
        }
        counts.push((starts, min_start_count, per_start));
        let mut terms = vec![EncodedSum::from_constant(constant)];
        for (flags, min_count, cycles) in counts {
            terms.push(EncodedSum::count_literals(&mut self.formula, &flags)?.raise_to(min_count).multiply(cycles));
        }
        Some(EncodedSum::add_terms(&mut self.formula, terms, max_latency)?.raise_to(pipeline.lower_bound))
    }

    /// For each node and delay, a variable selects the stage that provides the delay. It lies after the node's sources,
    /// and not after the node. It starts a group or, for an action delay, is the node's own stage and is delayed.
    fn encode_dependencies(
        &mut self,
        pipeline: &GroupedPipeline,
        starts: &[FormulaLiteral],
        delayed: &[FormulaLiteral],
    ) -> Option<()> {
        let arcs = pipeline.graph.arcs.iter().sorted_by_key(|arc| (arc.to, arc.delay)).collect_vec();
        for arcs in arcs.chunk_by(|a, b| (a.to, a.delay) == (b.to, b.delay)) {
            if self.formula.count_clauses() > MAX_LATENCY_CLAUSES {
                return None;
            }
            let last_stage = self.instance.windows[arcs[0].to].last(self.horizon);
            let (target, provider) = (FormulaVariable::Stage(arcs[0].to), self.formula.add_variable(last_stage));
            self.formula.add_difference(provider, target, 0);
            arcs.iter().for_each(|arc| self.formula.add_difference(FormulaVariable::Stage(arc.from), provider, 1));
            let first_stage = arcs.iter().map(|arc| self.instance.windows[arc.from].head + 1).fold(0, Stage::max);
            for stage in first_stage..=last_stage {
                let elsewhere = [provider.at_most(stage - 1), provider.at_least(stage + 1)].into_iter();
                let is_own_stage = (arcs[0].delay == Delay::Action).then(|| target.at_most(stage));
                self.formula.add_clause(elsewhere.clone().chain([starts[stage as usize]]).chain(is_own_stage));
                if is_own_stage.is_some() {
                    self.formula.add_clause(elsewhere.chain([delayed[stage as usize]]));
                }
            }
        }
        Some(())
    }

    /// Returns for each stage whether it starts a group with one of the users of `extra`.
    fn encode_extra(&mut self, extra: &ExtraUsers, starts: &[FormulaLiteral]) -> Option<Vec<FormulaLiteral>> {
        let Self { formula, instance, horizon } = self;
        // Whether the stage, or a later one of its group, has a user.
        let (covered, charged): (Vec<_>, Vec<_>) =
            (0..*horizon).map(|_| (formula.add_flag(), formula.add_flag())).unzip();
        for (stage, &is_covered) in covered.iter().enumerate() {
            formula.add_clause([!is_covered, !starts[stage], charged[stage]]);
            if stage > 0 {
                formula.add_clause([!is_covered, starts[stage], covered[stage - 1]]);
            }
        }
        for &(node, table) in &extra.users {
            let last_node = table.map_or(node, |table| instance.tables[table].last);
            for stage in instance.windows[node].head..=instance.windows[last_node].last(*horizon) {
                let (first, is_covered) = (FormulaVariable::Stage(node), covered[stage as usize]);
                formula.add_clause([first.at_most(stage - 1), first.at_least(stage + 1), is_covered]);
                let unit_count = table.map_or(0, |table| instance.tables[table].size.units);
                if formula.count_clauses() + unit_count as usize > MAX_LATENCY_CLAUSES {
                    return None;
                }
                let Some(table) = table else { continue };
                let [before, after] = [stage - 1, stage].map(|stage| FormulaVariable::Units(table, stage));
                for units in 2..=unit_count {
                    formula.add_clause([before.at_least(units), after.at_most(units - 1), is_covered]);
                }
            }
        }
        Some(charged)
    }
}
