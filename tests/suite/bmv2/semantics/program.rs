//! Small random P4 programs, and their BMv2 JSON.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::bmv2::*;

pub const FIELDS: [&str; 7] = ["m.a", "m.b", "m.c", "m.d", "p.x", "p.y", "q.x"];
pub const REGISTERS: usize = 2;
/// A condition holds for values below this.
pub const THRESHOLD: u8 = 128;

pub type Fields = [u8; FIELDS.len()];

pub fn random_fields(rng: &mut Rng) -> Fields {
    std::array::from_fn(|_| rng.u8(..))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Field(usize),
    Constant(u8),
    Parameter,
}

/// The first number is that of the field written, or of the register.
#[derive(Clone, Copy, Debug)]
pub enum Statement {
    Copy(usize, Operand),
    Add(usize, Operand, Operand),
    Hash(usize, usize),
    /// Under a condition on the first operand.
    CopyIf(usize, Operand, Operand),
    /// From a register, at an index.
    Read(usize, usize, Operand),
    /// At an index.
    Write(usize, Operand, Operand),
}

#[derive(Debug)]
pub struct Action {
    pub statements: Vec<Statement>,
    pub exits: bool,
    pub next: Option<usize>,
}

#[derive(Debug)]
pub enum Node {
    /// The successors if the field is in the range, and if not.
    If(usize, RangeInclusive<u8>, [Option<usize>; 2]),
    Table(Table),
}

#[derive(Debug)]
pub struct Table {
    pub key: Option<usize>,
    pub actions: Vec<Action>,
    /// The successors of a hit and of a miss, in place of those of the actions.
    pub hit_or_miss: Option<[Option<usize>; 2]>,
    /// Whether the default is bound to be the first action. If not, the control plane has made it the last.
    pub constant_default: bool,
}

/// Node `n` is called `n{n}`, and leads only to later ones.
#[derive(Debug)]
pub struct Program(pub Vec<Node>);

/// What a node chose for a packet.
#[derive(Clone, Copy, PartialEq)]
pub struct Choice {
    pub action: usize,
    pub parameter: u8,
    pub next: Option<usize>,
}

pub fn hash(value: u8) -> u8 {
    value.wrapping_mul(37).rotate_left(3)
}

pub fn get_line(node: usize, action: usize, statement: usize) -> u64 {
    (1000 * (node + 1) + 100 * action + statement) as u64
}

/// The node of a block, which may be one of its later steps.
pub fn get_node_index(block: &str) -> usize {
    block[1..].split('/').next().unwrap().parse().unwrap()
}

impl Statement {
    pub fn written(self) -> Option<usize> {
        match self {
            Self::Copy(to, _) | Self::Add(to, ..) | Self::Hash(to, _) | Self::CopyIf(to, ..) | Self::Read(to, ..) => {
                Some(to)
            }
            Self::Write(..) => None,
        }
    }

    pub fn operands(self) -> Vec<Operand> {
        match self {
            Self::Copy(_, a) | Self::Read(_, _, a) => vec![a],
            Self::Hash(_, from) => vec![Operand::Field(from)],
            Self::Add(_, a, b) | Self::Write(_, a, b) => vec![a, b],
            Self::CopyIf(to, condition, a) => vec![condition, a, Operand::Field(to)],
        }
    }

    fn random(rng: &mut Rng, has_parameter: bool, uses_registers: bool) -> Self {
        // Most programs leave the last field alone, and use it as the index.
        let spared = usize::from(rng.u8(..12) > 0);
        let (to, register) = (rng.usize(..FIELDS.len() - spared), rng.usize(..REGISTERS));
        let [a, b, other] = [(); 3].map(|()| match rng.u8(..8) {
            0 => Operand::Constant(rng.u8(..)),
            1 if has_parameter => Operand::Parameter,
            _ => Operand::Field(rng.usize(..FIELDS.len())),
        });
        let index = if rng.u8(..8) == 0 { other } else { Operand::Field(FIELDS.len() - 1) };
        match rng.u8(..if uses_registers { 12 } else { 8 }) {
            0..3 => Self::Copy(to, a),
            3..6 => Self::Add(to, a, b),
            6 => Self::Hash(rng.usize(..FIELDS.len()), rng.usize(..FIELDS.len())),
            7 => Self::CopyIf(to, a, b),
            8..10 => Self::Read(to, register, index),
            _ => Self::Write(register, index, a),
        }
    }

    fn to_primitive(self) -> Value {
        let name = |index: usize| field(FIELDS[index]);
        let register = |index: usize| operand("register_array", format!("r{index}"));
        let value = |own: Operand| match own {
            Operand::Field(index) => name(index),
            Operand::Constant(value) => hex(value.into()),
            Operand::Parameter => operand("runtime_data", 0),
        };
        match self {
            Self::Copy(to, a) => call("assign", &[name(to), value(a)]),
            Self::Add(to, a, b) => call("assign", &[name(to), apply("&", apply("+", value(a), value(b)), hex(255))]),
            Self::Hash(to, from) => call(
                "modify_field_with_hash_based_offset",
                &[name(to), hex(0), operand("calculation", FIELDS[from]), hex(256)],
            ),
            Self::CopyIf(to, condition, a) => {
                call("assign", &[name(to), choose(holds(value(condition)), value(a), name(to))])
            }
            Self::Read(to, from, index) => call("register_read", &[name(to), register(from), value(index)]),
            Self::Write(to, index, a) => call("register_write", &[register(to), value(index), value(a)]),
        }
    }
}

fn holds(value: Value) -> Value {
    apply("<", value, hex(THRESHOLD.into()))
}

fn is_in_range(value: Value, range: &RangeInclusive<u8>) -> Value {
    let is_below_end = apply("<", value.clone(), hex(u32::from(*range.end()) + 1));
    match (*range.start(), *range.end()) {
        (1, u8::MAX) => apply("d2b", Value::Null, value),
        (0, _) => is_below_end,
        (start, _) => apply("and", apply(">=", value, hex(start.into())), is_below_end),
    }
}

impl Node {
    pub fn reads(&self) -> Option<usize> {
        match self {
            Self::If(tested, ..) => Some(*tested),
            Self::Table(table) => table.key,
        }
    }

    pub fn statements(&self, action: usize) -> &[Statement] {
        match self {
            Self::If(..) => &[],
            Self::Table(table) => &table.actions[action].statements,
        }
    }

    /// `value` is that of the field that it reads. It stands in for the table's entries too.
    pub fn choose(&self, value: u8) -> Choice {
        match self {
            Self::If(_, range, next) => {
                Choice { action: 0, parameter: 0, next: next[usize::from(!range.contains(&value))] }
            }
            Self::Table(table) => {
                let default = if table.constant_default { 0 } else { table.actions.len() - 1 };
                let is_hit = table.key.is_some() && !value.is_multiple_of(4);
                let action = if is_hit { usize::from(value / 4) % table.actions.len() } else { default };
                Choice { parameter: hash(value), ..table.create_choice(action, is_hit) }
            }
        }
    }

    /// Under any entries and any default.
    pub fn list_choices(&self) -> Vec<Choice> {
        match self {
            Self::If(.., next) => next.map(|next| Choice { action: 0, parameter: 0, next }).into(),
            Self::Table(table) => {
                let hits = (0..table.actions.len())
                    .filter(|_| table.key.is_some())
                    .map(|action| table.create_choice(action, true));
                let defaults = 0..if table.constant_default { 1 } else { table.actions.len() };
                hits.chain(defaults.map(|action| table.create_choice(action, false))).collect()
            }
        }
    }
}

impl Table {
    fn create_choice(&self, action: usize, is_hit: bool) -> Choice {
        let next = self.hit_or_miss.map_or(self.actions[action].next, |next| next[usize::from(!is_hit)]);
        Choice { action, parameter: 0, next: next.filter(|_| !self.actions[action].exits) }
    }
}

impl Program {
    pub fn random(rng: &mut Rng) -> Self {
        let (count, uses_registers) = (rng.usize(2..8), rng.u8(..4) > 0);
        let node = |position: usize| {
            let [first, second, third] =
                [1, 3, 3].map(|max| Some(position + rng.usize(1..=max)).filter(|&next| next < count));
            let kind = rng.u8(..8);
            if kind < 2 {
                return Node::If(rng.usize(..FIELDS.len()), 0..=THRESHOLD - 1, [first, second]);
            }
            let key = (kind > 5).then(|| rng.usize(..FIELDS.len()));
            let next = if kind == 5 || rng.bool() { [first, second, third] } else { [first; 3] };
            let actions = (0..if kind < 5 { 1 } else { rng.usize(1..=3) }).map(|action| Action {
                statements: (0..rng.usize(..6))
                    .map(|_| Statement::random(rng, key.is_some(), uses_registers))
                    .collect(),
                exits: rng.u8(..12) == 0,
                next: next[action],
            });
            let actions = actions.collect();
            let hit_or_miss = (key.is_some() && rng.u8(..3) == 0).then_some([first, second]);
            Node::Table(Table { key, actions, hit_or_miss, constant_default: rng.bool() })
        };
        Self((0..count).map(node).collect())
    }

    pub fn to_file(&self) -> File {
        let mut file = File::new();
        file.json["pipelines"][0]["init_table"] = json!("n0");
        for name in FIELDS {
            file.add("calculations", json!({"name": name, "algo": "crc16", "input": [field(name)]}));
        }
        for index in 0..REGISTERS {
            file.add("register_arrays", json!({"name": format!("r{index}"), "size": 256, "bitwidth": 8}));
        }
        for (position, node) in self.0.iter().enumerate() {
            match node {
                Node::If(tested, range, next) => {
                    let next = next.map(|next| next.map(|next| format!("n{next}")));
                    file.add_conditional(
                        &format!("n{position}"),
                        is_in_range(field(FIELDS[*tested]), range),
                        next.each_ref().map(Option::as_deref),
                    );
                }
                Node::Table(table) => add_table(&mut file, position, table),
            }
        }
        file
    }
}

fn add_table(file: &mut File, position: usize, table: &Table) {
    let name = |next: Option<usize>| json!(next.map(|next| format!("n{next}")));
    let (mut ids, mut next_tables) = (Vec::new(), json!({}));
    for (index, action) in table.actions.iter().enumerate() {
        let statements = action
            .statements
            .iter()
            .enumerate()
            .map(|(at, own)| with_line(get_line(position, index, at), own.to_primitive()));
        let primitives: Vec<Value> = statements.chain(action.exits.then(|| call("exit", &[]))).collect();
        ids.push(file.add_action(&format!("a{index}"), &[8], &primitives));
        next_tables[format!("a{index}")] = name(action.next);
    }
    if let Some([hit, miss]) = table.hit_or_miss {
        next_tables = json!({"__HIT__": name(hit), "__MISS__": name(miss)});
    }
    let keys: Vec<Value> = table.key.iter().map(|&index| key("exact", FIELDS[index])).collect();
    file.add_to_pipeline(
        "tables",
        json!({
            "name": name(Some(position)), "key": keys, "max_size": 16, "action_ids": ids, "next_tables": next_tables,
            "base_default_next": null, "default_entry": {"action_id": ids[0], "action_const": table.constant_default},
        }),
    );
}
