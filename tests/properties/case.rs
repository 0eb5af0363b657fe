//! Random programs and chips in which every rule occurs.

use fastrand::Rng;

use super::seeds;
use crate::{Apart, Block, Chip, Control, Demand, EntryCost, Fold, Group, Ignore, Lag, Limits, Nest, Problem, Program};

#[derive(Clone, Debug)]
pub struct Case {
    pub program: Program,
    pub chip: Chip,
    pub control: Control,
}

impl Case {
    /// Small enough for brute force.
    pub fn tiny(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let blocks = random.usize(1..=6);
        if seed.is_multiple_of(4) { Self::generate_control_chain(random) } else { Self::random(random, blocks) }
    }

    /// Small enough for brute force, and with tables whose division matters.
    pub fn tiny_tables(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let blocks = random.usize(1..=4);
        Self::random(random, blocks).with_tables(random, 7 - blocks as u64)
    }

    /// Small enough for brute force, and with nests and pairs in different stages. Every third has tables.
    pub fn tiny_separated(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let case = match (seed % 3, random.usize(3..=4)) {
            (0, blocks) => Self::random(random, blocks).with_tables(random, 5 - blocks as u64),
            (_, blocks) => Self::random(random, blocks + 1),
        };
        case.with_separations(random)
    }

    /// Small enough for brute force, and with the rules of a build's program: two disjoint nests, explicit dependencies,
    /// and in every second case tables with a minimum of entries for each part.
    pub fn tiny_build(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut case = match seed % 4 {
            0 => Self::random(random, 3).with_long_table(),
            2 => Self::random(random, 3).with_tables(random, 2),
            _ => Self::random(random, 4),
        };
        for block in &mut case.program.blocks {
            block.explicit_dependencies = random.u8(..4) > 0;
            block
                .memory
                .iter_mut()
                .for_each(|cost| cost.min_entries = random.u64(..=3) * u64::from(!seed.is_multiple_of(4)));
        }
        let mut names: Vec<String> = case.program.blocks.iter().map(|block| block.name.clone()).collect();
        random.shuffle(&mut names);
        let (first, second) = names.split_at(random.usize(1..=2));
        for (own, other) in [(first, second), (second, first)] {
            let (branch, blocks) = (own[0].clone(), own[1..].to_vec());
            let lags = blocks.iter().map(|to| Lag {
                from: branch.clone(),
                to: to.clone(),
                lag: random.u32(..2),
                ..Lag::default()
            });
            case.program.dependencies.extend(lags);
            let outsiders = if random.u8(..4) > 0 { other[..1].into() } else { Vec::new() };
            case.program.nests.push(Nest { branch, blocks, outsiders, disjoint: true, ..Nest::default() });
        }
        case
    }

    /// Makes the first block a table of three stages, and pins the second block to stage 1.
    fn with_long_table(mut self) -> Self {
        let (resource, limits) = self.chip.resources.first().unwrap();
        for block in &mut self.program.blocks {
            block.demand.remove(resource);
            block.further_parts.clear();
            (block.pin, block.earliest, block.latest) = (None, None, None);
        }
        let cost = EntryCost { resource: resource.clone(), amount: limits.per_stage, entries: 1, ..Default::default() };
        let blocks = &mut self.program.blocks;
        (blocks[0].entries, blocks[0].memory) = (Some(3), vec![cost]);
        blocks[1].pin = Some(1);
        self
    }

    /// As many cases with tables as without, and half as many with separations and with the rules of a build, each with its seed.
    pub fn all_tiny(count: u64) -> impl Iterator<Item = (u64, Self)> {
        let plain = seeds(count).flat_map(|seed| [(seed, Self::tiny(seed)), (seed, Self::tiny_tables(seed))]);
        plain.chain(
            seeds(count / 2).flat_map(|seed| [(seed, Self::tiny_separated(seed)), (seed, Self::tiny_build(seed))]),
        )
    }

    /// Adds nests, and pairs in different stages.
    pub fn with_separations(mut self, random: &mut Rng) -> Self {
        let mut names: Vec<String> = self.program.blocks.iter().map(|block| block.name.clone()).collect();
        for number in 0..random.usize(..names.len()) {
            random.shuffle(&mut names);
            let fields = [0, 1].map(|_| (0..random.usize(1..=2)).map(|_| format!("f{}", random.u8(..5))).collect());
            let fields = if number % 2 == 0 { fields } else { Default::default() };
            self.program.apart.push(Apart { between: [0, 1].map(|at| names[at].clone()), fields, ..Apart::default() });
        }
        let mut branches = names.clone();
        random.shuffle(&mut branches);
        for branch in branches.into_iter().take(random.usize(..=names.len() / 2)) {
            let mut blocks: Vec<String> = names.iter().filter(|&name| *name != branch).cloned().collect();
            random.shuffle(&mut blocks);
            let outsiders = blocks.split_off(random.usize(1..=blocks.len() / 2));
            // Only a nest that spans three stages can contain an outsider.
            let (from, to, lag) = (branch.clone(), blocks[0].clone(), 2);
            self.program.dependencies.extend(random.bool().then_some(Lag { from, to, lag, ..Lag::default() }));
            self.program.nests.push(Nest { branch, blocks, outsiders, ..Nest::default() });
        }
        self
    }

    /// Turns blocks into tables, which have up to `spare_entries` beyond one each, and gives groups demands.
    pub fn with_tables(mut self, random: &mut Rng, mut spare_entries: u64) -> Self {
        let resources = &self.chip.resources;
        let count = self.program.blocks.len() as u64;
        let max_entries = (3 * spare_entries / count).min(spare_entries);
        let small = |random: &mut Rng| {
            let (name, limits) = resources.get_index(random.usize(..resources.len())).unwrap();
            (name.clone(), random.u32(1..=limits.per_stage.div_ceil(2)))
        };
        for block in &mut self.program.blocks {
            block.further_parts.clear();
            if spare_entries == 0 || random.u8(..4) == 0 {
                continue;
            }
            let more = random.u64(1..=max_entries.clamp(1, spare_entries));
            (block.entries, block.whole, spare_entries) = (Some(1 + more), random.u8(..6) == 0, spare_entries - more);
            block.demand.values_mut().for_each(|amount| *amount /= random.u32(2..5));
            for _ in 0..random.usize(1..=2) {
                let ((resource, amount), entries) = (small(random), [1, 1, 2, 2, 3][random.usize(..5)]);
                let partial = (1..u64::from(amount)).map(|blocks| blocks * entries / u64::from(amount));
                let partial_rows = if random.u8(..4) == 0 { partial.collect() } else { Vec::new() };
                block.memory.push(EntryCost { resource, amount, entries, partial_rows, min_entries: 0 });
            }
        }
        for block in self.program.blocks.iter().filter(|_| random.u64(..2 * count) == 0) {
            let (name, blocks) = (format!("arrays of {}", block.name), vec![block.name.clone()]);
            self.program.same_stage.push(Group { name, blocks, ..Group::default() });
        }
        for group in &mut self.program.same_stage {
            group.demand.extend(random.bool().then(|| small(random)));
        }
        self
    }

    /// Control dependence seldom costs a stage by chance. It does where it alone joins two strict pairs.
    fn generate_control_chain(random: &mut Rng) -> Self {
        let mut case = Self::random(random, 6);
        let names: Vec<String> = case.program.blocks.iter().map(|block| block.name.clone()).collect();
        let (end_of_first, start_of_second) = (random.usize(1..3), random.usize(3..5));
        let variable = |index: usize, first: usize, second: usize| {
            [(first, "v0"), (second, "v1")].into_iter().filter(move |at| at.0 == index).map(|at| at.1.into())
        };
        let block = |index: usize| Block {
            name: names[index].clone(),
            writes: variable(index, 0, start_of_second).collect(),
            reads: variable(index, end_of_first, 5).collect(),
            next: (index + 1..6)
                .filter(|&next| next == index + 1 || random.u8(..6) == 0)
                .map(|next| names[next].clone())
                .collect(),
            may_end: random.u8(..8) == 0,
            ..Block::default()
        };
        case.program = Program { blocks: (0..6).map(block).collect(), ..Program::default() };
        case
    }

    pub fn random(random: &mut Rng, count: usize) -> Self {
        let chip = generate_chip(random);
        // Names in another order than the flow's.
        let mut names: Vec<String> = (0..count).map(|number| format!("b{number}")).collect();
        random.shuffle(&mut names);
        let second_pipeline = if random.u8(..4) == 0 { random.usize(..count) } else { count };
        let has_extras = random.bool();
        let rarely = |random: &mut Rng| has_extras && random.usize(..2 * count + 2) == 0;
        let variables = random.usize(1..=2 * count + 2);
        let accessed =
            |random: &mut Rng| (0..random.usize(..3)).map(|_| format!("v{}", random.usize(..variables))).collect();
        let demand = |random: &mut Rng| -> Demand {
            let amount = |random: &mut Rng, limit: u32| match random.u8(..200) {
                0 if count < 7 => limit + 1,
                ..90 => 0,
                _ => random.u32(1..=limit),
            };
            chip.resources.iter().map(|(name, limits)| (name.clone(), amount(random, limits.per_stage))).collect()
        };

        let mut program = Program::default();
        for index in 0..count {
            let later = index + 1..(index + 4).min(if index < second_pipeline { second_pipeline } else { count });
            let stage = |random: &mut Rng, from: u32| rarely(random).then(|| random.u32(from..4 + count as u32 / 2));
            program.blocks.push(Block {
                name: names[index].clone(),
                demand: demand(random),
                further_parts: (rarely(random) && count != 6).then(|| demand(random)).into_iter().collect(),
                reads: accessed(random),
                writes: accessed(random),
                next: later.filter(|_| random.u8(..5) < 3).map(|next| names[next].clone()).collect(),
                may_end: random.u8(..8) == 0,
                exits: rarely(random),
                pipeline: if index < second_pipeline { "in" } else { "out" }.into(),
                pin: stage(random, 0),
                earliest: stage(random, 0),
                latest: stage(random, 1),
                ..Block::default()
            });
        }
        for number in 0..if has_extras && count > 1 { random.usize(..4) } else { 0 } {
            let first = random.usize(..count);
            let [a, b] = [first, (first + random.usize(1..count)) % count].map(|index| names[index].clone());
            match random.u8(..3) {
                0 => program.dependencies.push(Lag { from: a, to: b, lag: random.u32(..3), ..Lag::default() }),
                1 => program.same_stage.push(Group {
                    name: format!("g{number}"),
                    blocks: vec![a, b],
                    ..Group::default()
                }),
                _ => program.ignore.push(Ignore { between: [a, b], data_only: number == 1, ..Ignore::default() }),
            }
        }
        Self { program, chip, control: [Control::Paths, Control::Branches, Control::Classic][random.usize(..3)] }
    }

    pub fn to_problem(&self) -> Problem {
        Problem::new(&self.program, &self.chip, self.control).unwrap()
    }

    pub fn modify(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }
}

fn generate_chip(random: &mut Rng) -> Chip {
    let mut chip = Chip { name: "random".into(), fold: Some(Fold { offset: random.u32(..4) }), ..Chip::default() };
    for index in 0..random.usize(1..=3) {
        let per_stage = [1, 2, 3, 4, 7, 10][random.usize(..6)];
        let limits = Limits {
            per_stage,
            per_fold: random.bool().then(|| random.u32(per_stage / 2..=2 * per_stage)),
            max_even_stages: (random.u8(..3) == 0).then(|| random.u32(..3)),
            shared: random.bool(),
        };
        chip.resources.insert(format!("R{index}"), limits);
    }
    chip
}
