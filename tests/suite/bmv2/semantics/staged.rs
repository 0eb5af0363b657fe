//! Runs a packet as a chip does: a stage at a time, with all of a stage's blocks seeing the fields as they came in.
//!
//! It takes from stagefit only where each statement runs, where each field is stored, and which blocks are one
//! stateful operation. Whatever a stage cannot do gives None.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::program::{
    Choice, FIELDS, Fields, Operand, Program, REGISTERS, Statement, THRESHOLD, get_line, get_node_index, hash,
};
use super::source_order::State;

struct Block {
    node: usize,
    is_head: bool,
    stage: u64,
    /// None if it runs its whole table.
    lines: Option<Vec<u64>>,
    writes: Vec<usize>,
    /// The register whose stateful unit runs it.
    unit: Option<usize>,
}

pub struct Chip<'a> {
    program: &'a Program,
    /// By stage, and then in the order of the flow.
    blocks: Vec<Block>,
    register_stages: [Option<u64>; REGISTERS],
}

/// A value or a choice, and the block that made it.
type Made<T> = (T, usize);

struct Packet<'a> {
    chip: &'a Chip<'a>,
    choices: HashMap<usize, Made<Choice>>,
    /// By line.
    results: HashMap<u64, Made<u8>>,
}

impl<'a> Chip<'a> {
    pub fn new(program: &'a Program, converted: &Value, stages: &HashMap<String, u64>) -> Self {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let (mut units, mut register_stages) = (HashMap::new(), [None; REGISTERS]);
        for group in items(&converted["same_stage"]) {
            let register: usize = group["name"].as_str().unwrap().trim_start_matches("register r").parse().unwrap();
            for member in items(&group["blocks"]).iter().map(|name| name.as_str().unwrap().to_string()) {
                register_stages[register].get_or_insert(stages[&member]);
                assert!(units.insert(member, register).is_none(), "a stateful unit has one register");
            }
        }
        let block = |block: &Value| {
            let name = block["name"].as_str().unwrap();
            let written = items(&block["branches"])
                .iter()
                .chain([block])
                .flat_map(|own| items(&own["writes"]))
                .collect::<Vec<_>>();
            let has_steps = stages.contains_key(&format!("n{}/2", get_node_index(name)));
            Block {
                node: get_node_index(name),
                is_head: !name.contains('/'),
                stage: stages[name],
                lines: has_steps.then(|| items(&block["lines"]).iter().map(|line| line.as_u64().unwrap()).collect()),
                writes: (0..FIELDS.len()).filter(|&field| written.contains(&FIELDS[field].into())).collect(),
                unit: units.get(name).copied(),
            }
        };
        let mut blocks: Vec<Block> = items(&converted["blocks"]).iter().map(block).collect();
        blocks.sort_by_key(|block| (block.stage, block.node));
        Self { program, blocks, register_stages }
    }

    pub fn run(&self, state: &mut State) -> Option<()> {
        let mut packet = Packet { chip: self, choices: HashMap::new(), results: HashMap::new() };
        let ids: Vec<usize> = (0..self.blocks.len()).collect();
        for stage in ids.chunk_by(|&a, &b| self.blocks[a].stage == self.blocks[b].stage) {
            // A stateful unit sees its own writes.
            let (incoming, mut in_unit) = (state.fields, [state.fields; REGISTERS]);
            let mut writers = HashMap::new();
            for &id in stage {
                let unit = self.blocks[id].unit;
                let seen = unit.map_or(incoming, |unit| in_unit[unit]);
                for (field, value) in
                    packet.run_block(id, &seen, state)?.into_iter().filter(|&(field, value)| seen[field] != value)
                {
                    if writers.insert(field, id).is_some_and(|other| !self.share_a_unit(id, other)) {
                        return None;
                    }
                    state.fields[field] = value;
                    unit.into_iter().for_each(|unit| in_unit[unit][field] = value);
                }
            }
        }
        Some(())
    }

    fn share_a_unit(&self, a: usize, b: usize) -> bool {
        self.blocks[a].unit.is_some() && self.blocks[a].unit == self.blocks[b].unit
    }

    fn runs_line(&self, id: usize, node: usize, line: u64) -> bool {
        self.blocks[id].node == node && self.blocks[id].lines.as_ref().is_none_or(|lines| lines.contains(&line))
    }
}

/// Where a value comes from, once copies are forwarded and constants folded.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Outside(Operand),
    Statement(usize),
}

fn find_origin(statements: &[Statement], position: usize, operand: Operand) -> Origin {
    let writer = statements[..position].iter().rposition(|own| own.written().map(Operand::Field) == Some(operand));
    let Some(writer) = writer else { return Origin::Outside(operand) };
    let origins: Vec<Origin> =
        statements[writer].operands().into_iter().map(|own| find_origin(statements, writer, own)).collect();
    let constant =
        |index: usize| if let Origin::Outside(Operand::Constant(value)) = origins[index] { Some(value) } else { None };
    match statements[writer] {
        Statement::Copy(..) => Some(origins[0]),
        Statement::Add(..) => {
            constant(0).zip(constant(1)).map(|(a, b)| Origin::Outside(Operand::Constant(a.wrapping_add(b))))
        }
        Statement::CopyIf(..) if origins[1] == origins[2] => Some(origins[1]),
        Statement::CopyIf(..) => constant(0).map(|condition| origins[if condition < THRESHOLD { 1 } else { 2 }]),
        _ => None,
    }
    .unwrap_or(Origin::Statement(writer))
}

/// A statement under a constant condition that fails is no part of any step.
fn can_write(statements: &[Statement], position: usize, field: usize) -> bool {
    let Statement::CopyIf(to, condition, _) = statements[position] else {
        return statements[position].written() == Some(field);
    };
    to == field
        && !matches!(find_origin(statements, position, condition), Origin::Outside(Operand::Constant(THRESHOLD..)))
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Copy,
    Index,
    Arithmetic,
}

/// One block at work on one action.
struct Step<'a> {
    id: usize,
    choice: Choice,
    statements: &'a [Statement],
    seen: &'a Fields,
}

impl Packet<'_> {
    /// What it stores.
    fn run_block(&mut self, id: usize, seen: &Fields, state: &mut State) -> Option<Vec<(usize, u8)>> {
        let (chip, block) = (self.chip, &self.chip.blocks[id]);
        let node = &chip.program.0[block.node];
        if !self.passes(id)? {
            return Some(Vec::new());
        }
        if block.is_head {
            self.choices.insert(block.node, (node.choose(node.reads().map_or(0, |field| seen[field])), id));
        }
        // Without a key, the default action is known before any packet comes.
        let choice = if node.reads().is_none() { node.choose(0) } else { self.get_visible_choice(id, block.node)? };
        let step = Step { id, choice, statements: node.statements(choice.action), seen };
        let line_of = |position| get_line(block.node, choice.action, position);
        for position in 0..step.statements.len() {
            if chip.runs_line(id, block.node, line_of(position)) && !self.results.contains_key(&line_of(position)) {
                let result = self.execute(&step, position, state);
                if result.is_none() && matches!(step.statements[position], Statement::Write(..)) {
                    return None;
                }
                self.results.extend(result.map(|result| (line_of(position), (result, id))));
            }
        }
        let stores = block.writes.iter().filter_map(|&field| {
            let last = (0..step.statements.len()).rfind(|&position| can_write(step.statements, position, field))?;
            let stores_it = |&other: &usize| {
                chip.runs_line(other, block.node, line_of(last)) && chip.blocks[other].writes.contains(&field)
            };
            ((0..chip.blocks.len()).rfind(stores_it) == Some(id)).then_some(field)
        });
        stores
            .map(|field| {
                Some((field, self.evaluate_operand(&step, step.statements.len(), Operand::Field(field), Use::Copy)?))
            })
            .collect()
    }

    /// A stateful unit's choices leave it only with its stage.
    fn get_visible_choice(&self, id: usize, node: usize) -> Option<Choice> {
        let (chip, &(choice, maker)) = (self.chip, self.choices.get(&node)?);
        let is_ready = chip.blocks[maker].unit.is_none() || chip.blocks[maker].stage < chip.blocks[id].stage;
        (is_ready || chip.share_a_unit(id, maker)).then_some(choice)
    }

    /// Whether the packet passes a block's node, if the choices so far decide that.
    fn passes(&self, id: usize) -> Option<bool> {
        let (mut open, mut can_pass, mut can_miss) = (vec![Some(0)], false, false);
        while let Some(position) = open.pop() {
            match position {
                None => can_miss = true,
                Some(node) if node == self.chip.blocks[id].node => can_pass = true,
                Some(node) => {
                    let choices = self
                        .get_visible_choice(id, node)
                        .map_or_else(|| self.chip.program.0[node].list_choices(), |made| vec![made]);
                    open.extend(choices.iter().map(|choice| choice.next).collect::<BTreeSet<_>>());
                }
            }
        }
        (can_pass != can_miss).then_some(can_pass)
    }

    fn execute(&self, step: &Step, position: usize, state: &mut State) -> Option<u8> {
        let value = |operand, used| self.evaluate_operand(step, position, operand, used);
        let cell = |register: usize, index| {
            let is_here = self.chip.register_stages[register] == Some(self.chip.blocks[step.id].stage);
            value(index, Use::Index)
                .filter(|_| is_here && self.chip.blocks[step.id].unit == Some(register))
                .map(usize::from)
        };
        match step.statements[position] {
            Statement::Read(_, from, index) => Some(state.registers[from][cell(from, index)?]),
            Statement::Write(to, index, a) => {
                state.registers[to][cell(to, index)?] = value(a, Use::Arithmetic)?;
                Some(0)
            }
            _ => self.compute(step, position, Use::Copy),
        }
    }

    fn compute(&self, step: &Step, position: usize, used: Use) -> Option<u8> {
        let value = |operand, used| self.evaluate_operand(step, position, operand, used);
        match step.statements[position] {
            Statement::Add(_, a, b) => Some(value(a, Use::Arithmetic)?.wrapping_add(value(b, Use::Arithmetic)?)),
            Statement::Hash(_, from) => value(Operand::Field(from), Use::Arithmetic).map(hash),
            Statement::CopyIf(to, condition, a) => {
                value(if value(condition, Use::Arithmetic)? < THRESHOLD { a } else { Operand::Field(to) }, used)
            }
            _ => None,
        }
    }

    fn evaluate_operand(&self, step: &Step, position: usize, operand: Operand, used: Use) -> Option<u8> {
        let (chip, block) = (self.chip, &self.chip.blocks[step.id]);
        let writer = match find_origin(step.statements, position, operand) {
            Origin::Outside(Operand::Field(field)) => return Some(step.seen[field]),
            Origin::Outside(Operand::Constant(value)) => return Some(value),
            Origin::Outside(Operand::Parameter) => return Some(step.choice.parameter),
            Origin::Statement(writer) => writer,
        };
        let is_ready = |&&(_, maker): &&Made<u8>| {
            chip.blocks[maker].stage < block.stage
                || chip.share_a_unit(step.id, maker)
                || (maker == step.id && used == Use::Copy)
        };
        match (
            self.results.get(&get_line(block.node, step.choice.action, writer)).filter(is_ready),
            step.statements[writer],
        ) {
            (Some(&(result, _)), _) => Some(result),
            (None, Statement::Hash(..)) if used == Use::Index => self.compute(step, writer, used),
            // The condition that a statement runs under may decide an earlier one's.
            (None, Statement::CopyIf(..)) => self.compute(step, writer, used),
            (None, _) => None,
        }
    }
}
