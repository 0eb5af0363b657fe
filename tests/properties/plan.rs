//! Plans against every smaller set of edits, by brute force, also when the deadline expires midway.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;

use super::case::Case;
use super::claims::{solve_written, sweep_deadlines};
use super::explain::{apply_edit, list_smaller_edits, separate_fields};
use super::oracle::Oracle;
use crate::analysis::{Cut, Plan, PlanOptions, PlanStatus, Plans, Safety};
use crate::p4::Construct;
use crate::{Assumption, Block, Edit, Engine, Method, Options, RunOptions, plan, solve};

/// Brute force skips a bound that needs more sets of edits than this.
const MAX_SETS: usize = 3000;

fn apply_edits<'a>(case: &Case, edits: impl IntoIterator<Item = &'a Edit>) -> Case {
    let is_packing = |edit: &&Edit| matches!(edit, Edit::UnpackFields { .. } | Edit::IsolateField { .. });
    let (packings, others): (Vec<_>, Vec<_>) = edits.into_iter().partition(is_packing);
    let mut case = others.into_iter().fold(case.clone(), |case, edit| apply_edit(&case, edit));
    separate_fields(&mut case, |a, b| {
        packings.iter().any(|edit| match edit {
            Edit::UnpackFields { fields } => fields.contains(a) && fields.contains(b),
            _ => [a, b].iter().any(|&field| **edit == Edit::IsolateField { field: field.clone() }),
        })
    });
    case
}

/// An edit that takes a key down to one of each match unit, or a compiled table to one of each memory.
fn shrink_block(case: &Case, block: &Block) -> Option<Edit> {
    let geometries = case.chip.geometry.iter().filter(|_| block.key_bits.is_some());
    let units = geometries.flat_map(|geometry| [&*geometry.exact_unit.resource, &geometry.ternary_unit.resource]);
    let compiled_tables = block.compiled.iter().filter(|compiled| compiled.from == Construct::Table);
    let resources = units.chain(compiled_tables.flat_map(|_| ["TCAM", "SRAM"])).collect_vec();
    let cuts = block.demand.iter().filter(|&(resource, &amount)| amount > 1 && resources.contains(&resource.as_str()));
    let demand: indexmap::IndexMap<_, _> =
        cuts.map(|(resource, &from)| (resource.clone(), Cut { from, to: 1 })).collect();
    (!demand.is_empty()).then(|| Edit::ShrinkBlock { block: block.name.clone(), demand })
}

/// Lists every edit that could have an effect, with its maximum amount, each as a list of its variants.
fn list_edits(case: &Case) -> Vec<Vec<Edit>> {
    let (program, oracle, mut edits) = (&case.program, Oracle::new(case), Vec::new());
    let pairs = oracle.lags.iter().map(|&(a, b, _)| [a, b].map(|unit| oracle.units[unit].block));
    let pairs = pairs.filter(|[a, b]| a != b).map(|[a, b]| [a.min(b), a.max(b)]).unique();
    edits.extend(pairs.map(|pair| Edit::IgnoreDependency { between: pair.map(|at| program.blocks[at].name.clone()) }));
    let variables = program.blocks.iter().flat_map(Block::all_writes).unique();
    edits.extend(variables.map(|variable| Edit::IgnoreVariable { variable: variable.clone() }));
    let is_build = case.to_problem().program.get_build_scope().is_some();
    for block in &program.blocks {
        edits.extend(block.entries.map(|from| Edit::ShrinkTable { table: block.name.clone(), from, to: 1 }));
        edits.extend(
            block.pin.or(block.earliest).or(block.latest).map(|_| Edit::RemovePin { block: block.name.clone() }),
        );
        edits.extend(shrink_block(case, block));
        edits.extend((block.whole && !is_build).then(|| Edit::DivideTable { table: block.name.clone() }));
    }
    edits.extend(program.same_stage.iter().filter_map(|group| {
        Some(Edit::ShrinkArray { array: group.name.replace("counter ", ""), from: group.array.as_ref()?.cells, to: 1 })
    }));
    let plain = program.apart.iter().filter(|pair| pair.fields[0].is_empty());
    edits.extend(plain.map(|pair| Edit::DropApart { between: pair.between.clone() }));
    let fields = program.apart.iter().flat_map(|pair| pair.fields.iter().flatten()).unique().cloned();
    edits.extend(fields.clone().map(|field| Edit::IsolateField { field }));
    edits.extend(fields.array_combinations().map(|fields| Edit::UnpackFields { fields }));
    let groups = program.same_stage.iter().filter(|group| group.blocks.len() > 1 && !group.operation);
    let breaks = groups.map(|group| {
        let to_edit =
            |owner: &String| Edit::BreakGroup { group: group.name.clone(), demand_stays_with: Some(owner.clone()) };
        group.blocks.iter().map(to_edit).collect()
    });
    edits.into_iter().map(|edit| vec![edit]).chain(breaks).collect()
}

/// Whether some choice of one variant of each edit makes the case fit.
fn can_fit<'a>(case: &Case, edits: impl IntoIterator<Item = &'a Vec<Edit>>, stages: u32) -> bool {
    edits.into_iter().multi_cartesian_product().any(|edits| Oracle::new(&apply_edits(case, edits)).fits(stages))
}

fn get_kind(edit: &Edit) -> String {
    serde_json::to_value(edit).unwrap()["kind"].as_str().unwrap().into()
}

/// Returns the class of `edit`, as docs/commands.md defines it.
fn get_safety(case: &Case, edit: &Edit) -> Safety {
    let is_compiled_table = |name: &String| {
        let block = case.program.blocks.iter().find(|block| name.split('#').next() == Some(&block.name)).unwrap();
        block.key_bits.is_none() && block.compiled.as_ref().is_some_and(|compiled| compiled.from == Construct::Table)
    };
    match edit {
        Edit::UnpackFields { .. } | Edit::IsolateField { .. } | Edit::RemovePin { .. } => Safety::Annotation,
        Edit::DivideTable { .. } => Safety::Annotation,
        Edit::ShrinkTable { .. } | Edit::ShrinkArray { .. } => Safety::Size,
        Edit::ShrinkBlock { block, .. } if is_compiled_table(block) => Safety::Size,
        _ => Safety::Behavior,
    }
}

fn get_edits(found: &Plan) -> Vec<Edit> {
    found.edits.iter().map(|planned| planned.edit.clone()).collect()
}

/// Checks that the plan, its written file and its flags fit, and that each of its claims holds.
fn check_plan(case: &Case, found: &Plan, stages: u32, seed: u64) {
    let edits = get_edits(found);
    assert!(found.edits.iter().all(|planned| planned.safety == get_safety(case, &planned.edit)), "seed {seed}");
    assert_eq!(found.safety, found.edits.iter().map(|planned| planned.safety).max(), "seed {seed}");
    let oracle = Oracle::new(&apply_edits(case, &edits));
    assert!(found.stages <= stages && oracle.is_valid(&found.placement), "seed {seed}");
    let optimum = oracle.find_optimum();
    assert!(!found.optimal || optimum == Some(found.stages), "seed {seed}");
    assert_eq!(solve_written(&found.edited), optimum, "seed {seed}");
    if let Some(flags) = found.edits.iter().map(|planned| planned.flag.clone()).collect::<Option<Vec<_>>>() {
        let mut input = case.to_input();
        input.assume_all(flags).unwrap();
        assert_eq!(solve_written(&input), optimum, "seed {seed}");
    }
    for (index, planned) in found.edits.iter().enumerate() {
        let others = [&edits[..index], &edits[index + 1..]].concat();
        let fits_with = |edit: Option<&Edit>| Oracle::new(&apply_edits(case, others.iter().chain(edit))).fits(stages);
        assert!(!(found.minimal && fits_with(None)), "seed {seed}: {}", planned.edit);
        let mut smaller_edits = list_smaller_edits(&planned.edit).into_iter().filter(|_| planned.least == Some(true));
        assert!(smaller_edits.all(|smaller| !fits_with(Some(&smaller))), "seed {seed}: {}", planned.edit);
    }
}

struct Request {
    stages: u32,
    /// A kind or a class.
    forbidden: Option<String>,
    allowed: Vec<Vec<Edit>>,
}

impl Request {
    fn pick(case: &Case, seed: u64) -> Self {
        let (random, mut allowed) = (&mut Rng::with_seed(!seed), list_edits(case));
        let stages =
            Oracle::new(case).find_optimum().map_or(3, |stages| stages.saturating_sub(random.u32(1..4)).max(1));
        let get_names = |edit: &Edit| [get_kind(edit), get_safety(case, edit).to_string()];
        let forbidden = random.choice(&allowed).filter(|_| seed.is_multiple_of(3));
        let forbidden = forbidden.map(|edit| get_names(&edit[0])[usize::from(seed.is_multiple_of(9))].clone());
        // Unpacking two fields does no more than isolating one, so brute force tries it only where that is forbidden.
        let is_covered = |kind: &str| kind == "unpack_fields" && forbidden.as_deref() != Some("isolate_field");
        allowed.retain(|edit| {
            forbidden.iter().all(|it| !get_names(&edit[0]).contains(it)) && !is_covered(&get_kind(&edit[0]))
        });
        Self { stages, forbidden, allowed }
    }

    fn run(&self, case: &Case, seed: u64, options: &RunOptions) -> Plans {
        let forbidden = self.forbidden.iter().map(|kind| kind.parse().unwrap()).collect();
        let request = PlanOptions { forbidden, alternatives: seed as usize % 2 * 2, ..PlanOptions::new(self.stages) };
        plan(&case.to_input(), &request, options).unwrap()
    }

    /// Checks every claim of `found`. Returns whether brute force has confirmed a bound above 1.
    fn check(&self, case: &Case, found: &Plans, seed: u64) -> bool {
        let trade_offs = found.trade_offs.iter().map(|it| &it.plan);
        for plan in found.best.iter().chain(&found.alternatives).chain(trade_offs.clone()) {
            check_plan(case, plan, self.stages, seed);
            let mut names = plan.edits.iter().flat_map(|planned| [get_kind(&planned.edit), planned.safety.to_string()]);
            assert!(names.all(|name| Some(name) != self.forbidden), "seed {seed}");
        }
        for (safer, riskier) in found.best.iter().chain(trade_offs).tuple_windows() {
            assert!(safer.safety < riskier.safety && safer.edits.len() > riskier.edits.len(), "seed {seed}");
        }
        let safety = found.best.as_ref().and_then(|best| best.safety);
        if found.safest && safety.is_some() {
            let safer = self.allowed.iter().filter(|edit| Some(get_safety(case, &edit[0])) < safety);
            assert!(!can_fit(case, safer, self.stages), "seed {seed}");
        }
        let edit_count = found.best.as_ref().map(|best| best.edits.len());
        assert_eq!(
            found.status == PlanStatus::Optimal,
            edit_count.is_some() && edit_count == found.fewest_possible,
            "seed {seed}"
        );
        let Some(bound) = found.fewest_possible else {
            assert!(
                found.status == PlanStatus::Infeasible && !can_fit(case, &self.allowed, self.stages),
                "seed {seed}"
            );
            return false;
        };
        assert!(bound == 0 || found.proved_by.is_some(), "seed {seed}");
        for trade_off in &found.trade_offs {
            self.check_bound(case, trade_off.fewest_possible, trade_off.plan.safety, seed);
        }
        self.check_bound(case, found.fewest_overall.unwrap(), None, seed);
        self.check_bound(case, bound, safety, seed) && bound > 1
    }

    /// Checks that no plan up to the class `max_safety` has fewer than `bound` edits. Returns false if that is too slow.
    fn check_bound(&self, case: &Case, bound: usize, max_safety: Option<Safety>, seed: u64) -> bool {
        let edits = self.allowed.iter().filter(|edit| max_safety.is_none_or(|max| get_safety(case, &edit[0]) <= max));
        let smaller = bound.checked_sub(1).map(|size| edits.collect_vec().into_iter().combinations(size));
        let Some(mut sets) = smaller.filter(|sets| sets.size_hint().0 <= MAX_SETS) else { return false };
        assert!(sets.all(|set| !can_fit(case, set, self.stages)), "seed {seed}");
        true
    }
}

/// Asserts that a run without a deadline has proven its class and all its sizes.
fn assert_all_proven(found: &Plans, seed: u64) {
    let smallest = found.trade_offs.last().map(|it| &it.plan).or(found.best.as_ref());
    assert_eq!(found.fewest_overall, smallest.map(|plan| plan.edits.len()), "seed {seed}");
    assert_eq!(found.safest, found.best.is_some(), "seed {seed}");
    assert!(found.trade_offs.iter().all(|it| it.fewest_possible == it.plan.edits.len()), "seed {seed}");
}

fn list_unobstructed_cases(count: u64) -> impl Iterator<Item = (u64, Case)> {
    Case::all_with_p4(count).filter(|(_, case)| case.to_problem().obstacles().is_empty())
}

#[test]
fn a_plan_has_the_fewest_edits_of_the_safest_classes_and_none_exists_only_if_all_are_not_enough() {
    let (mut kinds, mut confirmed_bound_count, mut infeasible_count, mut alternative_count) = (HashSet::new(), 0, 0, 0);
    for (seed, case) in list_unobstructed_cases(500) {
        let (request, engine) = (Request::pick(&case, seed), [Engine::Both, Engine::Search][seed as usize / 2 % 2]);
        let found = request.run(&case, seed, &RunOptions { engine, ..RunOptions::default() });
        assert!(matches!(found.status, PlanStatus::Optimal | PlanStatus::Infeasible), "seed {seed}");
        assert!(engine == Engine::Both || found.proved_by != Some(Method::Highs), "seed {seed}");
        assert_all_proven(&found, seed);
        confirmed_bound_count += usize::from(request.check(&case, &found, seed));
        let plans = found.best.iter().chain(&found.alternatives).collect_vec();
        let is_proven =
            |plan: &&Plan| plan.minimal && plan.optimal && plan.edits.iter().all(|it| it.least != Some(false));
        assert!(plans.iter().all(is_proven), "seed {seed}");
        assert!(plans.iter().map(|plan| format!("{:?}", get_edits(plan))).all_unique(), "seed {seed}");
        kinds.extend(plans.iter().flat_map(|plan| get_edits(plan)).map(|edit| get_kind(&edit)));
        infeasible_count += usize::from(plans.is_empty());
        alternative_count += found.alternatives.len();
    }
    let counts = [confirmed_bound_count, infeasible_count, alternative_count];
    assert!(kinds.len() == 11 && counts.iter().all(|&count| count > 80), "{kinds:?} {counts:?}");
}

#[test]
fn a_trade_off_is_the_smallest_plan_of_its_classes() {
    let mut trade_off_count = 0;
    for (seed, mut case) in list_unobstructed_cases(100) {
        // Each block that must leave stage 0 then costs an annotation, where one riskier edit may free several.
        for block in &mut case.program.blocks {
            (block.pin, block.earliest, block.latest) = (None, None, Some(0));
        }
        let request = Request::pick(&case, seed);
        let found = request.run(&case, seed, &RunOptions::default());
        request.check(&case, &found, seed);
        assert_all_proven(&found, seed);
        trade_off_count += found.trade_offs.len();
    }
    assert!(trade_off_count > 5, "{trade_off_count}");
}

#[test]
fn a_plan_claims_nothing_false_at_any_deadline() {
    let (mut unknown_count, mut unproven_count) = (0, 0);
    for (seed, case) in list_unobstructed_cases(30) {
        let request = Request::pick(&case, seed);
        sweep_deadlines(|options| {
            let found = request.run(&case, seed, options);
            request.check(&case, &found, seed);
            unknown_count += usize::from(found.status == PlanStatus::Unknown);
            unproven_count += usize::from(found.status == PlanStatus::Feasible);
        });
    }
    assert!(unknown_count > 50 && unproven_count > 50, "{unknown_count} {unproven_count}");
}

#[test]
fn a_plan_without_obstacles_holds_when_they_are_derived_again() {
    let mut ended_count = 0;
    for (seed, case) in super::seeds(1500).map(|seed| (seed, Case::tiny_p4(seed))) {
        let obstacle_count = case.to_problem().obstacles().len();
        let get_optimum =
            |case: &Case| solve(&case.to_problem().without_obstacles(), &Options::default()).unwrap().stages;
        let Some(optimum) = get_optimum(&case).filter(|&optimum| obstacle_count > 0 && optimum > 1) else { continue };
        let mut input = case.to_input();
        input.assume(Assumption::WithoutObstacles).unwrap();
        let found = plan(&input, &PlanOptions::new(optimum - 1), &RunOptions::default()).unwrap();
        let Some(best) = &found.best else { continue };
        let edited_case = apply_edits(&case, &get_edits(best));
        assert_eq!([get_optimum(&edited_case), solve_written(&best.edited)], [Some(best.stages); 2], "seed {seed}");
        ended_count += usize::from(edited_case.to_problem().obstacles().len() < obstacle_count);
    }
    assert!(ended_count > 10, "{ended_count}");
}
