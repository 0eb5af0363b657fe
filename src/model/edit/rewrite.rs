//! Rewrites as edits: what each changes in a problem, and how that is applied.
//!
//! A rewrite removes constraints, but can also add some, as `else` orders two tests. [`remove_constraints`] gives a
//! relaxation, from which bounds follow for any set of rewrites, and [`add_constraints`] then gives the rewritten program.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;

use itertools::{Itertools, izip};

use super::Change;
use crate::model::program::indexed::rewrite_effect::{Constraints, DependencyLink, NestMember, RewriteEffect};
use crate::model::program::{Rewrite, RewritePattern};
use crate::model::{
    BlockId, Dependency, DependencyKind, Dependents, Error, Indexed, Input, MAX_REWRITE_WORK, Problem, Program, Result,
    VariableId,
};

impl Problem {
    /// Returns the rewrites that remove a constraint or lower a demand. The first call searches for them, and must be
    /// made on the unchanged problem.
    pub(crate) fn get_rewrites(&self) -> &[RewriteEffect] {
        self.program.rewrites.effects.get_or_init(|| {
            let (mut effects, mut source_index, mut unedited) = (Vec::new(), 0, None);
            let max_count = MAX_REWRITE_WORK / self.program.blocks.len().max(1).pow(2);
            let Some(finder) = self.program.rewrites.source.0.as_ref().filter(|_| max_count > 0) else {
                return effects;
            };
            let rebuild = |program| Self::of(&self.create_input(program).ok()?).ok();
            // A caller of the library may have changed the program since it was read.
            let is_current = |program| rebuild(program).is_some_and(|it| it.digest == self.digest);
            finder.visit_rewrites(&is_current, &mut |rewrite, build_program| {
                if source_index == max_count {
                    return ControlFlow::Break(());
                }
                let unedited = unedited.get_or_insert_with(|| UneditedProblem::new(self));
                effects.extend(match rewrite.pattern {
                    RewritePattern::ExclusiveTables if self.program.build.is_none() => {
                        unedited.compute_annotation_effect(rewrite, source_index)
                    }
                    _ => build_program()
                        .and_then(rebuild)
                        .and_then(|it| unedited.compute_effect(&it, rewrite, source_index)),
                });
                source_index += 1;
                ControlFlow::Continue(())
            });
            effects
        })
    }

    /// Returns the input after the rewrites among `changes`, under this problem's assumptions. `None` if it has none.
    pub(crate) fn build_rewritten_input(&self, changes: &[Change]) -> Result<Option<Input>> {
        let indices = list_effects(self, changes).map(|effect| effect.source_index).collect_vec();
        let Some(finder) = self.program.rewrites.source.0.as_ref().filter(|_| !indices.is_empty()) else {
            return Ok(None);
        };
        let program = finder.build_program(&indices).ok_or_else(|| Error::internal("rewrites cannot be combined"))?;
        self.create_input(program).map(Some)
    }

    fn create_input(&self, program: Program) -> Result<Input> {
        let (chip, control) = (self.chip.clone(), self.control);
        let mut input = Input { program, chip, control, notes: Vec::new(), assumptions: Vec::new() };
        input.assume_all(self.assumptions().iter().cloned()).map(|()| input)
    }
}

fn list_effects<'a, 'c>(
    problem: &'a Problem,
    changes: impl IntoIterator<Item = &'c Change>,
) -> impl Iterator<Item = &'a RewriteEffect> {
    changes.into_iter().filter_map(|change| match *change {
        Change::Rewrite(index) => Some(&problem.get_rewrites()[index]),
        _ => None,
    })
}

/// Removes from `modified` what the rewrites among `changes` remove from `problem`.
pub(super) fn remove_constraints(problem: &Problem, modified: &mut Problem, changes: &[&Change]) {
    let mut removed = HashSet::new();
    for effect in list_effects(problem, changes.iter().copied()) {
        removed.extend(effect.removed.links.iter().copied());
        effect.removed.nest_members.iter().for_each(|&member| modified.program.set_nest_member(member, false));
        for (block, demand) in &effect.demands {
            izip!(&mut modified.program.blocks[*block].demand, demand).for_each(|(old, &new)| *old = new.min(*old));
        }
    }
    if removed.is_empty() {
        return;
    }
    // Each affected pair is ignored, and its other dependencies become explicit lags.
    let pairs: BTreeSet<_> = removed.iter().map(|link| (link.from, link.to)).collect();
    let (dependencies, mut found, mut links) = (modified.dependencies(), Dependents::default(), Vec::new());
    let ids = ProgramIds::new(&problem.program);
    for (from, own_pairs) in &pairs.iter().chunk_by(|pair| pair.0) {
        dependencies.find_dependents(from, &mut found);
        let between = own_pairs.flat_map(|&(_, to)| dependencies.list_between(from, to, &found));
        between.filter(|it| it.kind != DependencyKind::SameStage).for_each(|it| ids.add_links(&it, &mut links));
    }
    let program = &mut modified.program;
    program.lags.retain(|&(from, to, _)| !pairs.contains(&(from, to)));
    program.ignored.extend(pairs.into_iter().filter(|(from, to)| from < to));
    program.ignored.sort_unstable();
    links.into_iter().filter(|link| !removed.contains(link)).for_each(|link| program.insert_link(link));
}

/// Whether a rewrite among `changes` adds a constraint to `problem`.
pub(crate) fn adds_constraints<'a>(problem: &Problem, changes: impl IntoIterator<Item = &'a Change>) -> bool {
    list_effects(problem, changes).any(|effect| !effect.is_relaxation)
}

/// Adds to `modified` what the rewrites among `changes` add to `problem`, unless another of `changes` removes it.
pub(crate) fn add_constraints(problem: &Problem, modified: &mut Problem, changes: &[&Change]) {
    let is_removed = |link: &DependencyLink| {
        changes.iter().any(|change| match **change {
            Change::IgnoreVariable { variable } => link.variable == Some(variable),
            Change::IgnoreDependency { between } => between == [link.from, link.to] && link.kind.is_data(),
            _ => false,
        })
    };
    let program = &mut modified.program;
    for effect in list_effects(problem, changes.iter().copied()) {
        effect.added.links.iter().filter(|link| !is_removed(link)).for_each(|&link| program.insert_link(link));
        effect.added.nest_members.iter().for_each(|&member| program.set_nest_member(member, true));
        for (block, demand) in &effect.demands {
            let amounts = izip!(&mut program.blocks[*block].demand, &problem.program.blocks[*block].demand, demand);
            amounts.for_each(|(amount, &old, &new)| *amount += new.saturating_sub(old));
        }
    }
}

/// The ids of a program's blocks and variables, by name.
struct ProgramIds<'a> {
    blocks: HashMap<&'a str, BlockId>,
    variables: HashMap<&'a str, VariableId>,
}

impl<'a> ProgramIds<'a> {
    fn new(program: &'a Indexed) -> Self {
        let variables = program.variables.iter_enumerated().map(|(id, name)| (name.as_str(), id)).collect();
        Self { blocks: program.index_by_name(), variables }
    }

    /// Both blocks of `dependency` must be known. An unknown variable counts as none.
    fn add_links(&self, dependency: &Dependency, links: &mut Vec<DependencyLink>) {
        let Dependency { kind, lag, .. } = *dependency;
        let [from, to] = [&dependency.from, &dependency.to].map(|name| self.blocks[name.as_str()]);
        let variables = dependency.variables.iter().map(|name| self.variables.get(name.as_str()).copied());
        links.extend(variables.pad_using(1, |_| None).map(|variable| DependencyLink { from, to, lag, kind, variable }));
    }

    /// Lists the constraints of `problem`, whose blocks must all be known.
    fn list_constraints(&self, problem: &Problem) -> Constraints {
        let (program, dependencies) = (&problem.program, problem.dependencies());
        let (mut found, mut links) = (Dependents::default(), Vec::new());
        for from in program.blocks.indices() {
            dependencies.find_dependents(from, &mut found);
            let implied = found.all.ones().flat_map(|to| dependencies.list_implied(from, BlockId::new(to), &found));
            implied.for_each(|dependency| self.add_links(&dependency, &mut links));
        }
        let explicit = program.lags.iter().flat_map(|lag| Dependency::from_lag(program, lag));
        explicit.for_each(|dependency| self.add_links(&dependency, &mut links));
        let get_id = |id: BlockId| self.blocks[program.blocks[id].name.as_str()];
        let members = program.list_nest_members().map(|it| NestMember {
            branch: get_id(it.branch),
            block: get_id(it.block),
            ..it
        });
        Constraints {
            links: links.into_iter().sorted_unstable().dedup().collect(),
            nest_members: members.sorted_unstable().collect(),
        }
    }
}

/// A problem, prepared for comparison with its rewritten versions.
struct UneditedProblem<'a> {
    problem: &'a Problem,
    ids: ProgramIds<'a>,
    constraints: Constraints,
}

impl<'a> UneditedProblem<'a> {
    fn new(problem: &'a Problem) -> Self {
        let ids = ProgramIds::new(&problem.program);
        Self { problem, constraints: ids.list_constraints(problem), ids }
    }

    /// Outside a build, `@ignore_table_dependency` only removes the dependencies between two tables and their steps. A
    /// program can have many such pairs, so it is not built again for each.
    fn compute_annotation_effect(&self, rewrite: Rewrite, source_index: usize) -> Option<RewriteEffect> {
        let [first, second] = rewrite.blocks.iter().map(|name| self.ids.blocks.get(name.as_str())).collect_array()?;
        let belongs_to =
            |id: BlockId, table: BlockId| id == table || self.problem.program.blocks[table].steps.contains(&id);
        let (first, second) = (*first?, *second?);
        let links = self.constraints.links.iter().filter(|it| belongs_to(it.from, first) && belongs_to(it.to, second));
        let removed = Constraints { links: links.copied().collect(), ..Constraints::default() };
        let (added, demands) = Default::default();
        (!removed.is_empty()).then_some(RewriteEffect {
            rewrite,
            source_index,
            removed,
            added,
            demands,
            is_relaxation: true,
        })
    }

    /// Returns `None` if the rewrite gains nothing, or changes more than an effect can hold.
    fn compute_effect(&self, rewritten: &Problem, rewrite: Rewrite, source_index: usize) -> Option<RewriteEffect> {
        let (before, after) = (&self.problem.program, &rewritten.program);
        // The load of a shared resource depends on the flow, which an effect does not change.
        let keeps_flow = matches!(rewrite.pattern, RewritePattern::DeadWrite | RewritePattern::ExclusiveTables);
        if !keeps_flow && self.problem.chip.resources.values().any(|limits| limits.shared)
            || list_groups(before) != list_groups(after)
            || !after.obstacles.is_empty()
        {
            return None;
        }
        let mut demands = oxc_index::index_vec![vec![0; self.problem.chip.resources.len()]; before.blocks.len()];
        for block in &after.blocks {
            demands[*self.ids.blocks.get(block.name.as_str())?].clone_from(&block.demand);
        }
        let demands =
            demands.into_iter_enumerated().filter(|(id, new)| *new != before.blocks[*id].demand).collect_vec();
        let amounts = || demands.iter().flat_map(|(id, new)| izip!(&before.blocks[*id].demand, new));
        let constraints = self.ids.list_constraints(rewritten);
        let (removed, added) = (self.constraints.subtract(&constraints), constraints.subtract(&self.constraints));
        let is_relaxation = added.is_empty() && amounts().all(|(old, new)| new <= old);
        let gains = !removed.is_empty() || amounts().any(|(old, new)| new < old);
        gains.then_some(RewriteEffect { rewrite, source_index, removed, added, demands, is_relaxation })
    }
}

/// Lists what the groups of `program` require, by name.
fn list_groups(program: &Indexed) -> Vec<(BTreeSet<&str>, &[u32], bool)> {
    let get_names = |members: &[BlockId]| members.iter().map(|&id| program.blocks[id].name.as_str()).collect();
    program.groups.iter().map(|it| (get_names(&it.members), it.demand.as_slice(), it.is_operation)).collect()
}
