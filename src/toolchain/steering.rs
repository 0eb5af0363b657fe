//! Chooses the placement to steer the compiler to, and learns from what the compiler made of it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use indexmap::IndexSet;
use itertools::Itertools;

use super::as_built::{find_container_conflicts, list_observed_constraints};
use super::build::{PipeBuild, Round};
use super::constraints::{Constraint, find_misses, learn_constraints};
use super::hash_tables::{list_sram_limits, list_stepped_costs};
use super::hints::{HintStyle, PartSizing, create_hints};
use super::{Annotations, PatchRequest};
use crate::analysis::{capacity, fewest_moves};
use crate::checker::objective::evaluate;
use crate::model::{Assumption, Earlier, Input, Objective, Placement, Problem, Result};
use crate::readers::usage::SRAM;
use crate::solver::{Options, RunOptions, minimize, solve};

/// Finding a placement gets this multiple of the time for moving it closer to the compiler's, which is optional.
const SEARCH_TIMEOUT_FACTOR: u32 = 6;

/// Placements for the compiler to follow.
#[derive(Clone)]
pub(super) struct HintPlan {
    /// For each pipe: the model with the learned constraints, and a verified placement of it.
    pipes: Vec<(Input, Placement)>,
    pub stage_count: u32,
    /// That of the slowest pipe in the model, if the plan minimises it.
    pub latency: Option<u64>,
    pub request: PatchRequest,
}

/// How much of what the builds have shown a plan respects.
#[derive(Clone, Copy)]
enum Strictness {
    /// Everything, so the compiler is likely to follow it.
    Conservative,
    /// As much as it can, and at least the causes that the compiler's log states.
    Optimistic,
}

impl Strictness {
    /// In the order in which to try them.
    const ALL: [Self; 2] = [Self::Conservative, Self::Optimistic];
}

/// The tables of one declaration, with a new size.
#[derive(Clone, Copy)]
pub(super) struct Resize<'a> {
    pub tables: &'a [&'a str],
    pub entries: u64,
}

struct PipeModel {
    input: Input,
    /// A pipe that is short and fast enough as it is gets no hints.
    baseline_stages: Option<u32>,
    baseline_latency: Option<u64>,
    /// Learned from missed hints.
    constraints: Vec<Constraint>,
    /// What the latest build shows beyond the model. Another compile can differ, so a plan respects these only if it can.
    observed_constraints: Vec<Constraint>,
    /// The compiler's latest placement. Its stages are known to satisfy the limits that the model lacks.
    reference: Option<Placement>,
}

/// The model of each pipe, and what one series of compiles has added to it.
pub(super) struct Steering<'a> {
    pipes: Vec<PipeModel>,
    /// `@pa_no_pack` for the fields of tables that had a container conflict.
    packing_annotations: IndexSet<String>,
    /// The flag of `@stage` that selects a table's layout, by table.
    layout_flags: HashMap<String, &'static str>,
    options: &'a RunOptions,
    /// Timeout of moving a placement closer to the compiler's.
    solver_timeout: Duration,
    /// If set, plans minimise the latency. No compile has a lower one than this.
    latency_goal: Option<u64>,
}

impl<'a> Steering<'a> {
    pub fn new(baseline: &[PipeBuild], options: &'a RunOptions, solver_timeout: Duration) -> Self {
        let create_model = |build @ PipeBuild { input, placement, .. }: &PipeBuild| {
            let conflicts = find_container_conflicts(&input.program);
            let observed_constraints = list_observed_constraints(&input.program, &conflicts);
            let inseparable = conflicts.into_iter().filter(|conflict| conflict.is_inseparable);
            let constraints = inseparable.map(|conflict| Constraint::ContainerConflict(conflict.tables)).collect();
            let baseline_stages = placement.as_ref().map(Placement::stage_count);
            let (baseline_latency, reference) = (build.get_latency(), placement.clone());
            PipeModel {
                input: input.clone(),
                constraints,
                observed_constraints,
                baseline_stages,
                baseline_latency,
                reference,
            }
        };
        let pipes = baseline.iter().map(create_model).collect();
        let (packing_annotations, layout_flags) = Default::default();
        Self { pipes, packing_annotations, layout_flags, options, solver_timeout, latency_goal: None }
    }

    pub fn with_latency_goal(self, latency: u64) -> Self {
        Self { latency_goal: Some(latency), ..self }
    }

    fn get_solver_options(&self, max_stages: u32) -> Options<'a> {
        let stop = self.options.stop.part(self.solver_timeout * SEARCH_TIMEOUT_FACTOR);
        Options { stop, max_stages: Some(max_stages), ..self.options.to_solve_options() }
    }

    /// Finds a placement of `input` within `max_stages` that is close to `reference`. With a latency goal, it has the
    /// lowest latency that was found from there.
    fn find_placement(
        &self,
        input: &Input,
        reference: Option<&Placement>,
        max_stages: u32,
    ) -> Result<Option<(Problem, Placement)>> {
        // Learned constraints can contradict each other, or pass a size limit.
        let Ok(problem) = Problem::of(input) else { return Ok(None) };
        let mut outcome = solve(&problem, &self.get_solver_options(max_stages))?;
        if let Some(reference) = reference {
            let reference = Earlier::new(reference, problem.blocks());
            let stop = self.options.stop.part(self.solver_timeout);
            fewest_moves(&problem, &mut outcome, &reference, Some(max_stages), &stop)?;
        }
        if let Some((start, _)) = outcome.within(Some(max_stages)).filter(|_| self.latency_goal.is_some()) {
            let options = Options { start: Some(start), ..self.get_solver_options(max_stages) };
            outcome = minimize(&problem, Objective::Latency, &options)?.outcome;
        }
        Ok(outcome.placement.filter(|it| it.stage_count() <= max_stages).map(|placement| (problem, placement)))
    }

    /// Returns hints for a placement with the fewest stages in `targets` that a conservative plan has, and failing
    /// that, an optimistic one. `None` if none was found.
    pub fn create_plan(
        &self,
        targets: RangeInclusive<u32>,
        resize: Option<Resize>,
        sizing: PartSizing,
    ) -> Result<Option<HintPlan>> {
        let attempts = Strictness::ALL.into_iter().cartesian_product(targets);
        let mut plans =
            attempts.map(|(strictness, target)| self.create_plan_within(target, strictness, resize, sizing));
        plans.find_map(Result::transpose).transpose()
    }

    fn create_plan_within(
        &self,
        max_stages: u32,
        strictness: Strictness,
        resize: Option<Resize>,
        sizing: PartSizing,
    ) -> Result<Option<HintPlan>> {
        let mut plan = HintPlan { pipes: Vec::new(), stage_count: 0, latency: None, request: PatchRequest::default() };
        for pipe in &self.pipes {
            let resized_input = pipe.resize_input(resize)?;
            let solve_input = |constraints: Vec<Constraint>| {
                let input = apply_constraints(&resized_input, &constraints);
                let found = self.find_placement(&input, pipe.reference.as_ref(), max_stages)?;
                Result::Ok(found.map(|found| (input, constraints, found)))
            };
            let mut attempts =
                pipe.list_constraint_sets(&resized_input, strictness).into_iter().dedup().map(solve_input);
            let Some((input, constraints, (problem, placement))) = attempts.find_map(Result::transpose).transpose()?
            else {
                return Ok(None);
            };
            let is_resized = resize.is_some_and(|it| it.tables.iter().any(|table| has_block(&input, table)));
            let is_slow = self.latency_goal.is_some_and(|goal| pipe.baseline_latency.is_none_or(|it| it > goal));
            let needs_hints = is_resized || is_slow || pipe.baseline_stages.is_none_or(|stages| stages > max_stages);
            let stepped_costs = constraints.into_iter().filter_map(|constraint| match constraint {
                Constraint::SteppedParts { table, cost } => Some((table, cost)),
                _ => None,
            });
            let style =
                HintStyle { sizing, layout_flags: self.layout_flags.clone(), stepped_costs: stepped_costs.collect() };
            for hint in create_hints(&problem, &placement, &style).into_iter().filter(|_| needs_hints) {
                // Two pipes that run one control share its declarations.
                let entry = plan.request.tables.entry(hint.table);
                entry.and_modify(|it| *it = Annotations::merge(&[it, &hint.annotations])).or_insert(hint.annotations);
            }
            plan.stage_count = plan.stage_count.max(placement.stage_count());
            if self.latency_goal.is_some() {
                plan.latency = plan.latency.max(Some(evaluate(&problem, &placement, Objective::Latency)?.value));
            }
            plan.pipes.push((input, placement));
        }
        plan.request.global_annotations.extend(self.packing_annotations.iter().cloned());
        Ok(Some(plan))
    }

    /// Returns the maximum entry count of `tables` for which a placement within `max_stages` was found.
    pub fn find_capacity(&self, tables: &[&str], max_stages: u32) -> Result<u64> {
        let mut entries = u64::MAX;
        for pipe in &self.pipes {
            let own_tables = tables.iter().copied().filter(|table| has_block(&pipe.input, table)).collect_vec();
            let constraints = [&pipe.constraints[..], &pipe.observed_constraints].concat();
            let Ok(problem) = Problem::of(&apply_constraints(&pipe.input, &constraints)) else { return Ok(0) };
            if !own_tables.is_empty() {
                let found = capacity(&problem, &own_tables, &self.get_solver_options(max_stages), &|_, _| {})?;
                entries = found.tables.iter().map(|table| table.entries).fold(entries, u64::min);
            }
        }
        Ok(entries)
    }

    /// Adds what `builds`, the result of `plan`, shows. An annotation costs no stage, so where one may remove the cause
    /// of a miss, it is tried before the constraint.
    pub fn learn(&mut self, plan: &HintPlan, builds: &[PipeBuild]) {
        for ((pipe, (input, planned)), build) in self.pipes.iter_mut().zip(&plan.pipes).zip(builds) {
            // A baseline that failed in placement lacks the sizes of its tables.
            let count_omissions = |input: &Input| input.program.build.as_ref().map(|build| build.left_out.len());
            if count_omissions(&build.input) < count_omissions(&pipe.input) {
                pipe.input = build.input.clone();
            }
            let conflicts = find_container_conflicts(&build.input.program);
            let has_miss = |round: &&Round| !find_misses(planned, &round.placement).is_empty();
            let Some(round) = build.rounds.iter().find(has_miss).or(build.rounds.last()) else { continue };
            for constraint in learn_constraints(input, planned, round) {
                let has_new_annotation = match &constraint {
                    Constraint::ContainerConflict(tables) => {
                        let own = conflicts.iter().filter(|it| it.tables.iter().all(|table| tables.contains(table)));
                        let annotations = own.flat_map(|it| &it.annotations).collect_vec();
                        self.packing_annotations.extend(annotations.iter().copied().cloned());
                        annotations.iter().any(|it| !plan.request.global_annotations.contains(it))
                    }
                    Constraint::Cover { tables, layout_flag: Some(flag) } => {
                        self.layout_flags.insert(tables[0].clone(), flag).is_none()
                    }
                    _ => false,
                };
                if !has_new_annotation {
                    pipe.constraints.push(constraint);
                }
            }
            pipe.reference = Some(round.placement.clone());
            if build.placement.is_some() {
                pipe.observed_constraints = list_observed_constraints(&build.input.program, &conflicts);
            }
        }
    }
}

impl HintPlan {
    /// Returns the annotated tables that `builds` has in later stages than planned.
    pub fn find_missed_tables(&self, builds: &[PipeBuild]) -> Vec<String> {
        let pipes = self.pipes.iter().zip(builds);
        let placements = pipes.filter_map(|((_, planned), build)| Some((planned, build.placement.as_ref()?)));
        let misses = placements.flat_map(|(planned, actual)| find_misses(planned, actual));
        misses.map(|(table, _)| table.to_owned()).filter(|table| self.request.tables.contains_key(table)).collect()
    }
}

impl PipeModel {
    /// Returns the sets of constraints to plan `input` under, from the strictest.
    fn list_constraint_sets(&self, input: &Input, strictness: Strictness) -> Vec<Vec<Constraint>> {
        let known = [&self.constraints[..], &self.observed_constraints].concat();
        let steps = list_stepped_costs(input).into_iter().map(|(table, cost)| Constraint::SteppedParts { table, cost });
        let steps = steps.collect_vec();
        let add_steps = |constraints: &[Constraint]| {
            let limits = list_sram_limits(input).map(|per_stage| Constraint::MemoryLimit { resource: SRAM, per_stage });
            match steps.is_empty() {
                true => vec![constraints.to_vec()],
                false => limits.map(|limit| [constraints, &steps, &[limit]].concat()).into(),
            }
        };
        let stated = self.constraints.iter().filter(|constraint| !constraint.is_conjecture()).cloned().collect_vec();
        match strictness {
            Strictness::Conservative => add_steps(&known),
            Strictness::Optimistic => {
                let observed = [&stated[..], &self.observed_constraints].concat();
                [add_steps(&known), vec![observed], add_steps(&stated), vec![stated]].concat()
            }
        }
    }

    fn resize_input(&self, resize: Option<Resize>) -> Result<Input> {
        let mut input = self.input.clone();
        if let Some(Resize { tables, entries }) = resize {
            let tables = tables.iter().filter(|table| has_block(&self.input, table));
            input.assume_all(tables.map(|&table| Assumption::Size { table: table.into(), entries }))?;
        }
        Ok(input)
    }
}

fn apply_constraints(input: &Input, constraints: &[Constraint]) -> Input {
    let mut input = input.clone();
    constraints.iter().for_each(|constraint| constraint.apply(&mut input));
    input
}

pub(super) fn has_block(input: &Input, name: &str) -> bool {
    input.program.blocks.iter().any(|block| block.name == name)
}
