//! Random programs with the features of P4 programs and Tofino builds: branches, steps, stateful operations, arrays,
//! keys and compiled tables.

use fastrand::Rng;
use serde_json::{from_value, json};

use super::case::Case;
use super::seeds;
use crate::{Array, Branch, EntryCost, Group, Input};

impl Case {
    /// Small enough for brute force. Every fourth is a build.
    pub fn tiny_p4(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed ^ 0x9e37_79b9);
        let mut case = match seed % 3 {
            0 => Self::random(random, 3).with_tables(random, 2),
            _ => Self::random(random, 4 + seed as usize % 2).with_tables(random, 0),
        };
        case.add_branches_and_steps(random);
        case.add_arrays(random);
        if seed % 4 == 1 {
            case.mark_as_build()
        } else {
            case.add_keys(random)
        }
        case
    }

    /// [`Self::all_tiny`], and as many of [`Self::tiny_p4`], each with its seed.
    pub fn all_with_p4(count: u64) -> impl Iterator<Item = (u64, Self)> {
        Self::all_tiny(count).chain(seeds(5 * count / 2).map(|seed| (seed, Self::tiny_p4(seed))))
    }

    pub fn to_input(&self) -> Input {
        let Self { program, chip, control } = self.clone();
        Input { program, chip, control, notes: Vec::new(), assumptions: Vec::new() }
    }

    fn add_branches_and_steps(&mut self, random: &mut Rng) {
        let blocks = &mut self.program.blocks;
        for index in 0..blocks.len() {
            let block = &mut blocks[index];
            if block.next.len() > 1 && random.bool() {
                let (reads, writes) = (Vec::from_iter(block.reads.pop()), Vec::from_iter(block.writes.pop()));
                block.branches.push(Branch { reads, writes, next: random.choose_multiple(block.next.clone(), 1) });
            }
            let table = block.step_of.clone().unwrap_or(block.name.clone());
            let step = random.choice(block.next.clone()).filter(|_| random.u8(..4) == 0);
            if let Some(step) = blocks.iter_mut().find(|block| Some(&block.name) == step.as_ref()) {
                step.step_of.get_or_insert(table);
            }
        }
    }

    fn add_arrays(&mut self, random: &mut Rng) {
        for number in 0..random.usize(..3) {
            let (resource, limits) = random.choice(&self.chip.resources).unwrap();
            let (amount, operation) = (random.u32(1..=limits.per_stage.div_ceil(2)), random.u8(..3) == 0);
            let memory = EntryCost { resource: resource.clone(), amount: 1, entries: 8, ..EntryCost::default() };
            let (names, user_count) = (self.program.blocks.iter().map(|block| block.name.clone()), random.usize(2..=3));
            let blocks = random.choose_multiple(names, user_count);
            // Users with their full demands would seldom fit one stage.
            for user in self.program.blocks.iter_mut().filter(|block| blocks.contains(&block.name)) {
                user.demand.values_mut().for_each(|amount| *amount /= random.u32(1..4));
            }
            self.program.same_stage.push(Group {
                name: format!("counter c{number}"),
                blocks,
                demand: [(resource.clone(), amount)].into(),
                array: (random.u8(..4) > 0).then(|| Array {
                    cells: 8 * u64::from(amount),
                    memory,
                    other_memory: Vec::new(),
                    source: None,
                }),
                operation,
                ..Group::default()
            });
        }
    }

    /// The width of a key is unrelated to its demand, since it must not decide any result.
    fn add_keys(&mut self, random: &mut Rng) {
        let mut pick_resource = || random.choice(self.chip.resources.keys()).unwrap().clone();
        let [sram, tcam] = [(); 2].map(|()| json!({"resource": pick_resource(), "words": 8, "bits": 8}));
        let [exact, ternary, action] = [(); 3].map(|()| json!({"resource": pick_resource(), "bits": 8}));
        let slot = json!({"resource": pick_resource()});
        let geometry = json!({
            "sram": sram, "tcam": tcam, "exact_unit": exact, "ternary_unit": ternary, "action_unit": action,
            "table": slot, "conditional": slot, "counter_bits": 8, "meter_bits": 8,
        });
        self.chip.geometry = Some(from_value(geometry).unwrap());
        self.program.blocks.iter_mut().for_each(|block| block.key_bits = random.bool().then(|| random.u64(1..100)));
    }

    fn mark_as_build(&mut self) {
        let rename = |resource: &str| resource.replace("R0", "TCAM").replace("R1", "SRAM");
        self.chip.resources = self.chip.resources.drain(..).map(|(name, limits)| (rename(&name), limits)).collect();
        let (blocks, groups) = (&mut self.program.blocks, &mut self.program.same_stage);
        for demand in blocks.iter_mut().map(|it| &mut it.demand).chain(groups.iter_mut().map(|it| &mut it.demand)) {
            *demand = demand.iter().map(|(name, &amount)| (rename(name), amount)).collect();
        }
        let of_arrays = groups.iter_mut().flat_map(|group| &mut group.array).map(|array| &mut array.memory);
        for cost in blocks.iter_mut().flat_map(|block| &mut block.memory).chain(of_arrays) {
            cost.resource = rename(&cost.resource);
        }
        for (stage, block) in blocks.iter_mut().enumerate() {
            let from = if stage == 2 { "condition" } else { "table" };
            block.compiled = Some(from_value(json!({"stage": stage, "table": block.name, "from": from})).unwrap());
        }
        self.program.build = Some(from_value(json!({})).unwrap());
    }
}
