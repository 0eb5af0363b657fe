//! The problem once more, as plainly as possible: it lists paths and tries stages. It shares no code with the library.

use itertools::Itertools;

use super::case::Case;
use crate::{Block, Branch, Control, Delay, Demand, EntryCost, Part, Placement};

/// A block, a part of a fixed split, or one entry of a table. The entries of a table have one name, and stay in order.
#[derive(Clone)]
pub struct Unit {
    pub name: String,
    pub block: usize,
    /// Those of a name's first unit count.
    pub demand: Demand,
    pub memory: Vec<EntryCost>,
    pub earliest: u32,
    pub latest: u32,
}

#[derive(Clone)]
pub struct Oracle {
    case: Case,
    pub units: Vec<Unit>,
    /// (a, b, lag) for stage(b) >= stage(a) + lag.
    pub lags: Vec<(usize, usize, u32)>,
    /// For each pipeline, its paths of blocks.
    pipelines: Vec<Vec<Vec<usize>>>,
}

type Stages = [Option<u32>];

impl Oracle {
    pub fn new(case: &Case) -> Self {
        let (program, blocks) = (&case.program, &case.program.blocks);
        let mut units = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let earliest = block.pin.unwrap_or(0).max(block.earliest.unwrap_or(0));
            let latest = block.pin.unwrap_or(u32::MAX).min(block.latest.unwrap_or(u32::MAX));
            let (name, demand, memory) = (block.name.clone(), block.demand.clone(), block.memory.clone());
            let free = Unit { name, block: index, demand, memory, earliest: 0, latest: u32::MAX };
            units.push(Unit { earliest, latest, ..free.clone() });
            units.extend((1..block.entries.unwrap_or(1)).map(|_| free.clone()));
            for (number, demand) in (2..).zip(block.further_parts.clone()) {
                units.push(Unit { name: format!("{}#{number}", block.name), demand, ..free.clone() });
            }
        }
        let is_first = |unit: usize| unit == 0 || units[unit - 1].block != units[unit].block;
        let mut lags = Vec::new();
        for ((a, first), (b, second)) in units.iter().enumerate().cartesian_product(units.iter().enumerate()) {
            let (from, to) = (&blocks[first.block].name, &blocks[second.block].name);
            if first.block == second.block {
                lags.extend((a < b || blocks[first.block].whole).then_some((a, b, 0)));
                continue;
            }
            if is_first(a)
                && is_first(b)
                && program
                    .same_stage
                    .iter()
                    .any(|group| group.blocks.contains(&first.name) && group.blocks.contains(&second.name))
            {
                lags.push((a, b, 0));
            }
            let ignored = program.ignore.iter().filter(|pair| pair.between.contains(from) && pair.between.contains(to));
            if ignored.clone().all(|pair| pair.data_only) {
                let has_data = ignored.count() == 0;
                let explicit = program.dependencies.iter().filter(|lag| (&lag.from, &lag.to) == (from, to));
                let explicit =
                    explicit.filter(|lag| has_data || lag.kind == Some(crate::graph::DependencyKind::Control));
                let implied = get_implied_lag(case, first.block, second.block, has_data);
                lags.extend(explicit.map(|lag| lag.lag).chain(implied).map(|lag| (a, b, lag)));
            }
        }
        let by_pipeline = (0..blocks.len()).into_group_map_by(|&block| &blocks[block].pipeline).into_values();
        let pipelines =
            by_pipeline.map(|members| members.into_iter().flat_map(|block| list_paths(case, block)).collect());
        Self { case: case.clone(), units, lags, pipelines: pipelines.collect() }
    }

    pub fn get_unit_mut(&mut self, name: &str) -> &mut Unit {
        self.units.iter_mut().find(|unit| unit.name == name).unwrap()
    }

    pub fn is_valid(&self, placement: &Placement) -> bool {
        let mut stages: Vec<Option<u32>> = Vec::new();
        for entries in self.units.chunk_by(|a, b| a.name == b.name) {
            let (name, count) = (&entries[0].name, entries.len() as u64);
            let undivided = placement.stage_of(name).map(|stage| Part { stage, entries: count });
            let parts =
                Some(placement.parts_of(name)).filter(|parts| !parts.is_empty()).unwrap_or(undivided.as_slice());
            if parts.iter().any(|part| part.entries == 0) || parts.iter().map(|part| part.entries).sum::<u64>() != count
            {
                return false;
            }
            stages.extend(parts.iter().flat_map(|part| (0..part.entries).map(|_| Some(part.stage))));
        }
        self.satisfies_rules(&stages)
    }

    /// Whether the units that have a stage break no rule. Placing more cannot mend one.
    fn satisfies_rules(&self, stages: &Stages) -> bool {
        let in_range = |(unit, stage): (&Unit, &Option<u32>)| {
            stage.is_none_or(|stage| (unit.earliest..=unit.latest).contains(&stage))
        };
        let in_order = |&(a, b, lag): &(usize, usize, u32)| stages[a].zip(stages[b]).is_none_or(|(a, b)| b >= a + lag);
        if !(self.units.iter().zip(stages).all(in_range)
            && self.lags.iter().all(in_order)
            && self.satisfies_separations(stages))
        {
            return false;
        }
        let (used, offset) =
            (stages.iter().flatten().copied().sorted().dedup().collect_vec(), self.case.chip.fold_offset());
        self.case.chip.resources.iter().all(|(name, limits)| {
            let load = |stage: u32| self.compute_load(name, limits.shared, stage, stages);
            let even_stages = used.iter().filter(|&&stage| stage % 2 == 0 && load(stage) > 0);
            used.iter().all(|&stage| load(stage) <= limits.per_stage)
                && limits.per_fold.is_none_or(|max| (0..offset).all(|stage| load(stage) + load(stage + offset) <= max))
                && limits.max_even_stages.is_none_or(|max| even_stages.count() as u32 <= max)
        })
    }

    /// Whether the units that have a stage keep the nests and the pairs in different stages.
    fn satisfies_separations(&self, stages: &Stages) -> bool {
        let program = &self.case.program;
        let of = |name: &String| {
            let units = self.units.iter().zip(stages).filter(|(unit, _)| program.blocks[unit.block].name == *name);
            units.filter_map(|(_, &stage)| stage).collect_vec()
        };
        let all_before = |a: &[u32], b: &[u32], lag: u32| a.iter().all(|a| b.iter().all(|b| a + lag <= *b));
        let are_apart = |[a, b]: [Vec<u32>; 2]| all_before(&a, &b, 1) || all_before(&b, &a, 1);
        program.apart.iter().all(|pair| are_apart(pair.between.each_ref().map(of)))
            && program.nests.iter().all(|nest| {
                let (branch, inside) =
                    (of(&nest.branch), nest.blocks.iter().chain([&nest.branch]).flat_map(of).collect_vec());
                nest.outsiders.iter().all(|outsider| {
                    let own_nests = program.nests.iter().filter(|own| nest.disjoint && own.branch == *outsider);
                    let extent = own_nests.flat_map(|own| &own.blocks).chain([outsider]).flat_map(of).collect_vec();
                    all_before(&extent, &branch, 0) || all_before(&inside, &of(outsider), 0)
                })
            })
    }

    fn compute_load(&self, resource: &str, shared: bool, stage: u32, stages: &Stages) -> u32 {
        let mut parts: Vec<(usize, u32)> = Vec::new();
        let mut index = 0;
        for units in self.units.chunk_by(|a, b| a.name == b.name) {
            let entries = stages[index..][..units.len()].iter().filter(|&&at| at == Some(stage)).count() as u64;
            index += units.len();
            if entries > 0 {
                let memory = units[0].memory.iter().filter(|cost| cost.resource == resource);
                let need = memory.map(|cost| compute_min_amount(cost, entries)).sum::<u32>();
                parts.push((units[0].block, need + units[0].demand.get(resource).unwrap_or(&0)));
            }
        }
        let begins_here = |name: &String| {
            self.units.iter().position(|unit| unit.name == *name).is_some_and(|first| stages[first] == Some(stage))
        };
        let groups = self.case.program.same_stage.iter().filter(|group| !group.demand.is_empty());
        let here = groups.filter(|group| group.blocks.iter().any(begins_here));
        let of_groups: u32 = here.filter_map(|group| group.demand.get(resource)).sum();
        let sum =
            |counts: &dyn Fn(usize) -> bool| parts.iter().filter(|part| counts(part.0)).map(|part| part.1).sum::<u32>();
        if !shared || parts.len() < 2 {
            return of_groups + sum(&|_| true);
        }
        let heaviest = |paths: &Vec<Vec<usize>>| paths.iter().map(|path| sum(&|block| path.contains(&block))).max();
        of_groups + self.pipelines.iter().filter_map(heaviest).sum::<u32>()
    }

    /// Calls `visit` on each way to give `units` stages below `horizon`, until it returns true.
    fn enumerate_assignments(
        &self,
        units: &[usize],
        horizon: u32,
        stages: &mut Stages,
        visit: &mut dyn FnMut(&Stages) -> bool,
    ) -> bool {
        let Some((&unit, rest)) = units.split_first() else { return visit(stages) };
        let found = (0..horizon).any(|stage| {
            stages[unit] = Some(stage);
            self.satisfies_rules(stages) && self.enumerate_assignments(rest, horizon, stages, visit)
        });
        stages[unit] = None;
        found
    }

    pub fn fits(&self, horizon: u32) -> bool {
        // Small sets first: where one of them cannot fit, trying all units would take long.
        let mut sets = (0..self.units.len()).powerset();
        sets.all(|units| self.enumerate_assignments(&units, horizon, &mut vec![None; self.units.len()], &mut |_| true))
    }

    /// A horizon within which a placement exists if any does.
    pub fn get_sufficient_horizon(&self) -> u32 {
        let pins = self.units.iter().flat_map(|unit| [unit.earliest, unit.latest]).filter(|&stage| stage < u32::MAX);
        let longest_lag = |unit: usize| self.lags.iter().filter(|lag| lag.0 == unit).map(|lag| lag.2).fold(1, u32::max);
        let start = pins.map(|stage| stage + 1).fold(2 * self.case.chip.fold_offset(), u32::max);
        start + (0..self.units.len()).map(|unit| longest_lag(unit) + 1).sum::<u32>()
    }

    pub fn find_optimum(&self) -> Option<u32> {
        self.fits(self.get_sufficient_horizon()).then(|| (0..).find(|&horizon| self.fits(horizon)).unwrap())
    }

    /// Every valid placement within `horizon`, up to `max` of them.
    pub fn list_placements(&self, horizon: u32, max: usize) -> Vec<Placement> {
        let mut found: Vec<Placement> = Vec::new();
        self.enumerate_assignments(
            &(0..self.units.len()).collect_vec(),
            horizon,
            &mut vec![None; self.units.len()],
            &mut |stages| {
                let placed = || self.units.iter().zip(stages).map(|(unit, stage)| (&unit.name, stage.unwrap()));
                let mut placement: Placement = placed().collect();
                for (name, stages) in
                    placed().into_group_map().into_iter().filter(|(_, stages)| !stages.iter().all_equal())
                {
                    placement.divide(name, stages.into_iter().map(|stage| Part { stage, entries: 1 }));
                }
                found.push(placement);
                found.len() >= max
            },
        );
        found
    }
}

/// Returns the minimum amount that holds `entries` entries.
fn compute_min_amount(cost: &EntryCost, entries: u64) -> u32 {
    let held = |amount: u32| {
        let in_last_row = (amount % cost.amount).checked_sub(1).and_then(|index| cost.partial_rows.get(index as usize));
        u64::from(amount / cost.amount) * cost.entries + in_last_row.unwrap_or(&0)
    };
    (0..).find(|&amount| held(amount) >= entries.max(cost.min_entries)).unwrap()
}

fn list_successors(case: &Case, block: usize) -> Vec<usize> {
    let blocks = &case.program.blocks;
    (0..blocks.len()).filter(|&next| blocks[block].next.contains(&blocks[next].name)).collect()
}

pub fn list_paths(case: &Case, block: usize) -> Vec<Vec<usize>> {
    let next = list_successors(case, block);
    let ending_here = (next.is_empty() || case.program.blocks[block].may_end).then(Vec::new);
    let onward = next.into_iter().flat_map(|next| list_paths(case, next)).chain(ending_here);
    onward.map(|rest| [vec![block], rest].concat()).collect()
}

/// Whether `block` is, or can come after, one of `starts`.
fn can_reach(case: &Case, starts: &[String], block: usize) -> bool {
    let starts = case.program.blocks.iter().positions(|start| starts.contains(&start.name));
    starts.flat_map(|start| list_paths(case, start)).any(|path| path.contains(&block))
}

/// Whether the way in which the flow leaves `a` decides if `b` runs.
fn is_branch_dependent(case: &Case, a: usize, b: usize) -> bool {
    let first = &case.program.blocks[a];
    let on_every_path_from = |block: usize| list_paths(case, block).iter().all(|path| path.contains(&b));
    can_reach(case, &first.next, b)
        && !on_every_path_from(a)
        && match case.control {
            Control::Paths => true,
            Control::Branches => first.next.len() + usize::from(first.may_end) >= 2,
            Control::Classic => list_successors(case, a).into_iter().any(on_every_path_from),
        }
}

fn get_implied_lag(case: &Case, a: usize, b: usize, has_data: bool) -> Option<u32> {
    find_implied_dependency(case, a, b, has_data).map(|delay| delay.is_some().into())
}

pub fn get_implied_delay(case: &Case, a: usize, b: usize, has_data: bool) -> Option<Delay> {
    find_implied_dependency(case, a, b, has_data).flatten()
}

/// If `b` depends on `a` along the flow: the delay, or `None` if they can share a stage.
fn find_implied_dependency(case: &Case, a: usize, b: usize, has_data: bool) -> Option<Option<Delay>> {
    let (blocks, groups) = (&case.program.blocks, &case.program.same_stage);
    let (first, second) = (&blocks[a], &blocks[b]);
    let operations = groups.iter().filter(|group| group.operation && group.blocks.contains(&first.name)).collect_vec();
    let is_explicit = first.explicit_dependencies && second.explicit_dependencies;
    if is_explicit
        || !can_reach(case, &first.next, b)
        || operations.iter().any(|group| group.blocks.contains(&second.name))
    {
        return None;
    }
    let collect_accesses = |block: &Block, branches: Vec<&Branch>| {
        let reads = branches.iter().flat_map(|branch| &branch.reads).chain(&block.reads).cloned().collect_vec();
        (reads, branches.iter().flat_map(|branch| &branch.writes).chain(&block.writes).cloned().collect_vec())
    };
    let leading_branches = first.branches.iter().filter(|branch| can_reach(case, &branch.next, b));
    let (reads, writes) = collect_accesses(first, leading_branches.collect());
    let (later_reads, later_writes) = collect_accesses(second, second.branches.iter().collect());
    let meet = |left: &[String], right: &[String]| has_data && left.iter().any(|variable| right.contains(variable));
    let mut steps = blocks.iter().positions(|step| step.step_of.as_ref() == Some(&first.name));
    let controls = first.exits
        || (first.step_of.is_none() && is_branch_dependent(case, a, b))
        || steps.any(|step| step == b || is_branch_dependent(case, step, b));
    let is_strict = meet(&writes, &later_reads) || meet(&writes, &later_writes) || (controls && !operations.is_empty());
    let key_reads = later_reads.into_iter().filter(|name| !second.action_reads.contains(name)).collect_vec();
    let is_match = meet(&writes, &key_reads) || (controls && !operations.is_empty());
    let delay = is_strict.then_some(if is_match { Delay::Match } else { Delay::Action });
    (is_strict || controls || meet(&reads, &later_writes)).then_some(delay)
}
