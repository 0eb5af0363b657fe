//! Verifies a placement in integers, straight from the definitions.
//! It derives reachability and dependencies itself, and uses no code of the solver.

mod dependence;
mod paths;
mod violation;

use std::collections::{BTreeMap, HashMap};

pub(crate) use dependence::Dependence;
use indexmap::IndexMap;
use itertools::Itertools;
use oxc_index::IndexVec;
pub(crate) use paths::Paths;
use serde::{Serialize, Serializer};
pub use violation::Violation;

use crate::model::{BlockId, Dependency, IndexedBlock, IndexedGroup, Limits, MAX_STAGE, Part, Placement, Problem};

/// A wrong placement of a large program can break hundreds of millions of dependencies.
const MAX_LISTED_DEPENDENCIES: usize = 200_000;
/// Each of them can name thousands of variables.
const MAX_LISTED_BYTES: usize = 128 << 20;

/// What [`verify`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether the placement keeps every rule.
    pub valid: bool,
    /// The highest stage used, plus one.
    pub stages: u32,
    /// The broken rules.
    #[serde(serialize_with = "serialize_with_messages")]
    pub violations: Vec<Violation>,
    /// Further pairs of blocks in the wrong order, past the first 200,000 broken dependencies or 128 MiB of them.
    pub unlisted_violations: usize,
    /// For each resource, the load of each stage.
    pub loads: IndexMap<String, Vec<u64>>,
}

impl Verdict {
    /// Creates the verdict of a placement that has been verified already, and has these stages and loads.
    pub(crate) fn from_verified(problem: &Problem, stages: u32, loads: IndexMap<String, Vec<u64>>) -> Self {
        Self { stages, loads, ..Self::default() }.finish(problem)
    }

    fn finish(mut self, problem: &Problem) -> Self {
        let limit = problem.chip.stages.filter(|&limit| self.stages > limit);
        self.violations.extend(limit.map(|limit| Violation::ChipStages { stages: self.stages, limit }));
        Self { valid: self.violations.is_empty(), ..self }
    }

    /// The first violation other than being longer than the chip, which does not keep a placement from bounding
    /// the optimum.
    pub fn first_fault(&self) -> Option<&Violation> {
        self.violations.iter().find(|violation| !matches!(violation, Violation::ChipStages { .. }))
    }
}

/// A placement that somebody else made, and what the verifier says of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Given {
    /// The placement.
    pub placement: Placement,
    /// Its verdict.
    pub verdict: Verdict,
}

impl Given {
    /// Verifies `placement`.
    pub fn new(problem: &Problem, placement: Placement) -> Self {
        Self { verdict: verify(problem, &placement), placement }
    }

    /// The placement, if a solve can start from it and its gap means something. Else the violation that forbids that.
    pub fn as_start(&self) -> Result<&Placement, &Violation> {
        self.verdict.first_fault().map_or(Ok(&self.placement), Err)
    }
}

fn serialize_with_messages<S: Serializer>(violations: &[Violation], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Described<'a> {
        #[serde(flatten)]
        violation: &'a Violation,
        message: String,
    }
    serializer.collect_seq(violations.iter().map(|violation| Described { violation, message: violation.to_string() }))
}

/// Checks a placement against every rule of the problem.
pub fn verify(problem: &Problem, placement: &Placement) -> Verdict {
    let parts: IndexVec<BlockId, Vec<Part>> =
        problem.program.blocks.iter().map(|block| get_parts(block, placement)).collect();
    let mut members: BTreeMap<u32, Vec<(BlockId, u64)>> = BTreeMap::new();
    for (id, parts) in parts.iter_enumerated() {
        parts.iter().for_each(|part| members.entry(part.stage).or_default().push((id, part.entries)));
    }
    let stages = members.last_key_value().map_or(0, |(last, _)| last + 1);
    let violations = problem.obstacles().first().map(|_| Violation::Obstacles).into_iter().collect();
    let verdict = Verdict { stages, violations, ..Verdict::default() };
    let mut verifier =
        Verifier { problem, paths: Paths::new(&problem.program), parts, members, groups: HashMap::new(), verdict };

    verifier.check_blocks(placement);
    verifier.check_entries();
    verifier.check_dependencies();
    verifier.check_groups();
    verifier.check_apart();
    verifier.check_nests();
    for (index, (name, limits)) in problem.chip.resources.iter().enumerate() {
        verifier.check_resource(index, name, limits);
    }
    verifier.verdict.finish(problem)
}

/// An undivided block has one part, and one without a stage none.
pub(crate) fn get_parts(block: &IndexedBlock, placement: &Placement) -> Vec<Part> {
    let undivided = placement.stage_of(&block.name).map(|stage| Part { stage, entries: block.entry_count() });
    let parts = Some(placement.parts_of(&block.name)).filter(|parts| !parts.is_empty()).unwrap_or(undivided.as_slice());
    if parts.iter().all(|part| part.stage <= MAX_STAGE) { parts.into() } else { Vec::new() }
}

/// Each folded pair of stages with its joint load, given one resource's load of each stage.
pub(crate) fn list_folded_loads(loads: &[u64], offset: u32) -> impl Iterator<Item = ([u32; 2], u64)> {
    let pairs = (0..offset).map(move |stage| [stage, stage + offset]);
    pairs.map(|pair| {
        (pair, pair.iter().filter_map(|&stage| loads.get(stage as usize).copied()).fold(0, u64::saturating_add))
    })
}

/// The stages that count against a resource's `max_even_stages`.
pub(crate) fn list_used_even_stages(loads: &[u64]) -> Vec<u32> {
    (0..).zip(loads).step_by(2).filter(|&(_, &load)| load > 0).map(|(stage, _)| stage).collect()
}

struct Verifier<'a> {
    problem: &'a Problem,
    paths: Paths<'a>,
    /// By rising stage. An undivided block has one part, and one without a stage none.
    parts: IndexVec<BlockId, Vec<Part>>,
    /// The blocks of each stage that has any, in flow order, each with its entries there.
    members: BTreeMap<u32, Vec<(BlockId, u64)>>,
    /// The groups by their stage, which is that of their first member.
    groups: HashMap<u32, Vec<&'a IndexedGroup>>,
    verdict: Verdict,
}

impl Verifier<'_> {
    fn get_name(&self, id: BlockId) -> String {
        self.problem.program.blocks[id].name.clone()
    }

    fn get_first_stage(&self, id: BlockId) -> Option<u32> {
        self.parts[id].first().map(|part| part.stage)
    }

    fn get_last_stage(&self, id: BlockId) -> Option<u32> {
        self.parts[id].last().map(|part| part.stage)
    }

    fn check_blocks(&mut self, placement: &Placement) {
        let known = self.problem.program.index_by_name();
        let unknown = placement.iter().filter(|(block, _)| !known.contains_key(block));
        self.verdict.violations.extend(unknown.map(|(block, _)| Violation::UnknownBlock { block: block.into() }));
        for (id, block) in self.problem.program.blocks.iter_enumerated() {
            let (earliest, latest) = (block.earliest, block.latest);
            let violation = match self.get_first_stage(id) {
                None => Violation::Unplaced { block: self.get_name(id) },
                Some(stage) if stage < earliest || latest.is_some_and(|latest| stage > latest) => {
                    Violation::Pin { block: self.get_name(id), stage, earliest, latest }
                }
                Some(_) => continue,
            };
            self.verdict.violations.push(violation);
        }
    }

    fn check_entries(&mut self) {
        for (block, parts) in self.problem.program.blocks.iter().zip(&self.parts).filter(|(_, parts)| !parts.is_empty())
        {
            let (name, entries) = (|| block.name.clone(), block.entry_count());
            let placed = parts.iter().map(|part| part.entries).fold(0, u64::saturating_add);
            if parts.len() > 1 && !block.is_divisible() {
                let stages = parts.iter().map(|part| part.stage).collect();
                self.verdict.violations.push(Violation::Divided { block: name(), stages });
            }
            if placed != entries {
                self.verdict.violations.push(Violation::Entries { block: name(), placed, entries });
            }
            let empty = parts.iter().filter(|part| part.entries == 0);
            self.verdict.violations.extend(empty.map(|part| Violation::EmptyPart { block: name(), stage: part.stage }));
        }
    }

    /// Each runs from the last part of one block to the first part of the other.
    fn check_dependencies(&mut self) {
        let (program, dependence) = (&self.problem.program, Dependence::new(self.problem, &self.paths));
        let (mut in_earlier_stages, mut bytes) = (self.paths.create_block_set(), 0);
        for (&from_stage, members) in &self.members {
            let mut up_to_this_stage = in_earlier_stages.clone();
            up_to_this_stage.extend(members.iter().map(|(id, _)| id.index()));
            for &(from, _) in members {
                if self.get_last_stage(from) != Some(from_stage) {
                    continue;
                }
                let (mut kinds, mut too_early) = (dependence.find_dependents(from), self.paths.create_block_set());
                for kind in &mut kinds {
                    kind.blocks.intersect_with(if kind.lag > 0 { &up_to_this_stage } else { &in_earlier_stages });
                    too_early.union_with(&kind.blocks);
                }
                let mut unlisted = too_early.count_ones(..);
                for to in too_early.ones().map(BlockId::new) {
                    if self.verdict.violations.len() >= MAX_LISTED_DEPENDENCIES || bytes >= MAX_LISTED_BYTES {
                        break;
                    }
                    unlisted -= 1;
                    let to_stage = self.parts[to][0].stage;
                    for broken in kinds.iter().filter(|kind| kind.blocks.contains(to.index())) {
                        let names =
                            dependence.list_variables(from, to, broken.kind).map(|id| program.variables[id].clone());
                        let dependency =
                            Dependency::from_ids(program, from, to, broken.kind, broken.lag, names.collect());
                        bytes += dependency.estimate_bytes();
                        self.verdict.violations.push(Violation::Dependency { dependency, from_stage, to_stage });
                    }
                }
                self.verdict.unlisted_violations += unlisted;
            }
            in_earlier_stages = up_to_this_stage;
        }
        for rule @ &(from, to, lag) in &program.lags {
            if let (Some(from_stage), Some(to_stage)) = (self.get_last_stage(from), self.get_first_stage(to))
                && to_stage < from_stage + lag
            {
                let dependency = Dependency::from_lag(program, rule).swap_remove(0);
                self.verdict.violations.push(Violation::Dependency { dependency, from_stage, to_stage });
            }
        }
    }

    fn check_groups(&mut self) {
        for group in &self.problem.program.groups {
            let mut placed = group.members.iter().filter_map(|&id| Some((id, self.parts[id].first()?.stage)));
            let Some((first, first_stage)) = placed.next() else { continue };
            self.groups.entry(first_stage).or_default().push(group);
            for (other, stage) in placed.filter(|&(_, stage)| stage != first_stage) {
                let (blocks, stages) = ([self.get_name(first), self.get_name(other)], [first_stage, stage]);
                self.verdict.violations.push(Violation::SameStage { group: group.name.clone(), blocks, stages });
            }
        }
    }

    /// The first and last stage of a block with all its parts.
    fn get_span(&self, id: BlockId) -> Option<(u32, u32)> {
        self.get_first_stage(id).zip(self.get_last_stage(self.problem.program.get_last_part(id)))
    }

    fn check_apart(&mut self) {
        let program = &self.problem.program;
        for pair in &program.apart {
            if let [Some(a), Some(b)] = pair.between.map(|id| self.get_span(id))
                && a.0 <= b.1
                && b.0 <= a.1
            {
                let pair = pair.to_named(program);
                let (stage, cause) = (a.0.max(b.0), pair.cause());
                self.verdict.violations.push(Violation::Apart { blocks: pair.between, stage, cause });
            }
        }
    }

    /// Each outsider is listed once for a nest, with the block that ends last.
    fn check_nests(&mut self) {
        for nest in &self.problem.program.nests {
            let ends = nest.blocks.iter().chain([&nest.branch]).filter_map(|&id| Some((self.get_span(id)?.1, id)));
            let (Some(start), Some((end, last))) = (self.get_first_stage(nest.branch), ends.max()) else { continue };
            for &outsider in &nest.outsiders {
                let extent = self.problem.program.get_outsider_extent(nest, outsider);
                let extent_end = extent.filter_map(|id| Some(self.get_span(id)?.1)).max();
                let Some((first, final_stage)) = self.get_first_stage(outsider).zip(extent_end) else { continue };
                if final_stage > start && first < end {
                    let [branch, outsider, block] = [nest.branch, outsider, last].map(|id| self.get_name(id));
                    let (stages, outsider_stages) = ([start, first.max(start + 1), end], [first, final_stage]);
                    let violation = Violation::Nesting { branch, outsider, block, stages, outsider_stages };
                    self.verdict.violations.push(violation);
                }
            }
        }
    }

    fn check_resource(&mut self, index: usize, name: &str, limits: &Limits) {
        let mut loads = vec![0; self.verdict.stages as usize];
        for &stage in self.members.keys() {
            loads[stage as usize] = self.compute_load(index, stage, limits.shared);
        }
        let load = |stage: u32| loads[stage as usize];
        let users = |stages: &[u32]| {
            let own = stages.iter().flat_map(|&stage| self.list_users(index, stage)).map(|(id, _)| id);
            let grouped =
                stages.iter().flat_map(|&stage| self.list_groups(index, stage)).flat_map(|group| &group.members);
            own.chain(grouped.copied()).unique().map(|id| self.get_name(id)).collect()
        };
        let mut broken = Vec::new();

        let limit = limits.per_stage;
        for stage in (0..self.verdict.stages).filter(|&stage| load(stage) > limit.into()) {
            let (load, blocks) = (load(stage), users(&[stage]));
            broken.push(Violation::PerStage { resource: name.into(), stage, load, limit, blocks });
        }
        if let Some(limit) = limits.per_fold {
            for (stages, load) in list_folded_loads(&loads, self.problem.chip.fold_offset()) {
                if load > limit.into() {
                    let blocks = users(&stages);
                    broken.push(Violation::PerFold { resource: name.into(), stages, load, limit, blocks });
                }
            }
        }
        if let Some(limit) = limits.max_even_stages {
            let stages = list_used_even_stages(&loads);
            if stages.len() > limit as usize {
                broken.push(Violation::EvenStages { resource: name.into(), blocks: users(&stages), stages, limit });
            }
        }
        self.verdict.violations.extend(broken);
        self.verdict.loads.insert(name.into(), loads);
    }

    /// The blocks of a stage that need some of a resource there, and how much.
    fn list_users(&self, resource: usize, stage: u32) -> impl DoubleEndedIterator<Item = (BlockId, u64)> {
        let members = self.members.get(&stage).into_iter().flatten();
        let needs =
            members.map(move |&(id, entries)| (id, self.problem.program.blocks[id].get_demand(resource, entries)));
        needs.filter(|&(_, need)| need > 0)
    }

    fn list_groups(&self, resource: usize, stage: u32) -> impl Iterator<Item = &IndexedGroup> {
        self.groups.get(&stage).into_iter().flatten().copied().filter(move |group| group.demand[resource] > 0)
    }

    /// The load of a stage's blocks, plus the demands of its groups.
    fn compute_load(&self, resource: usize, stage: u32, shared: bool) -> u64 {
        let of_groups = self.list_groups(resource, stage).map(|group| u64::from(group.demand[resource]));
        of_groups.fold(self.paths.compute_load(self.list_users(resource, stage), shared), u64::saturating_add)
    }
}
