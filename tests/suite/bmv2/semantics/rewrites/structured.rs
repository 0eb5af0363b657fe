//! Random programs of nested statements, as p4c leaves them, and the rewrites of their source.

use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::Value;

use crate::bmv2::semantics::program::{Action, FIELDS, Node, Operand, Program, Statement, Table, get_line};

/// The field that stands for p4c's flag `hasReturned`.
pub const FLAG: usize = 3;
/// The field that most conditions test, and that few statements write.
const SELECTOR: usize = 6;
const DATA_FIELDS: [usize; 5] = [0, 1, 2, 4, 5];

#[derive(Clone, Debug)]
pub struct Item {
    /// Its node in the flow, once [`number_items`] has run. A rewrite keeps it.
    pub id: usize,
    pub kind: ItemKind,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    /// A table without a key has one action.
    Table {
        key: Option<usize>,
        actions: Vec<Vec<Statement>>,
    },
    If {
        field: usize,
        range: RangeInclusive<u8>,
        branches: [Vec<Item>; 2],
    },
}

/// The line of a table or an `if`. Those of statements are below it.
pub fn get_item_line(id: usize) -> u64 {
    get_line(id, 9, 0)
}

fn create_item(kind: ItemKind) -> Item {
    Item { id: 0, kind }
}

fn set_flag(value: u8) -> Item {
    create_item(ItemKind::Table { key: None, actions: vec![vec![Statement::Copy(FLAG, Operand::Constant(value))]] })
}

impl Item {
    pub fn get_branches(&self) -> &[Vec<Self>] {
        if let ItemKind::If { branches, .. } = &self.kind { branches } else { &[] }
    }

    fn get_branches_mut(&mut self) -> &mut [Vec<Self>] {
        if let ItemKind::If { branches, .. } = &mut self.kind { branches } else { &mut [] }
    }

    pub fn list_statements(&self) -> impl Iterator<Item = Statement> {
        let actions = if let ItemKind::Table { actions, .. } = &self.kind { &actions[..] } else { &[] };
        actions.iter().flatten().copied()
    }

    fn sets_flag(&self) -> bool {
        self.list_statements().any(|statement| statement.written() == Some(FLAG))
    }

    fn may_return(&self) -> bool {
        self.sets_flag() || self.get_branches().iter().flatten().any(Self::may_return)
    }
}

/// Lists `sequence` and all that it contains, in source order.
pub fn list_items(sequence: &[Item]) -> Vec<&Item> {
    let list_own = |item| std::iter::once(item).chain(Item::get_branches(item).iter().flat_map(|it| list_items(it)));
    sequence.iter().flat_map(list_own).collect()
}

/// Calls `visit` on `sequence`, and then on every branch within it.
fn visit_sequences(sequence: &mut Vec<Item>, visit: &mut dyn FnMut(&mut Vec<Item>)) {
    visit(sequence);
    sequence.iter_mut().flat_map(Item::get_branches_mut).for_each(|branch| visit_sequences(branch, visit));
}

pub fn number_items(sequence: &mut [Item], next_id: &mut usize) {
    for item in sequence {
        item.id = std::mem::replace(next_id, *next_id + 1);
        item.get_branches_mut().iter_mut().for_each(|branch| number_items(branch, next_id));
    }
}

pub fn generate_source(rng: &mut Rng) -> Vec<Item> {
    let has_returns = rng.u8(..4) == 0;
    let mut source = generate_sequence(rng, 0, has_returns);
    if source.iter().any(Item::may_return) {
        source.insert(0, set_flag(0));
    }
    number_items(&mut source, &mut 0);
    source
}

fn generate_sequence(rng: &mut Rng, depth: u8, has_returns: bool) -> Vec<Item> {
    let mut sequence = Vec::new();
    for _ in 0..rng.usize([2..5, 1..4, 1..2][usize::from(depth)].clone()) {
        if rng.u8(..8) >= [6, 1, 0][usize::from(depth)] {
            sequence.push(generate_table(rng));
            continue;
        }
        let mut branches = [generate_sequence(rng, depth + 1, has_returns), Vec::new()];
        if has_returns && rng.bool() && !branches[0].iter().any(Item::may_return) {
            branches[0].push(set_flag(1));
        }
        if rng.u8(..6) == 0 {
            branches[1] = generate_sequence(rng, depth + 1, false);
        }
        let field = if rng.u8(..4) > 0 { SELECTOR } else { rng.choice(DATA_FIELDS).unwrap() };
        let low = 64 * rng.u8(..4);
        let mut test = create_item(ItemKind::If { field, range: low..=low + 63, branches });
        if has_returns && rng.u8(..4) == 0 {
            test =
                create_item(ItemKind::If { field: DATA_FIELDS[0], range: 0..=127, branches: [vec![test], Vec::new()] });
        }
        sequence.push(test);
    }
    // p4c tests its flag before the statements after a `return`.
    for index in (1..sequence.len()).rev() {
        if sequence[index - 1].may_return() {
            let branches = [Vec::new(), sequence.split_off(index)];
            sequence.push(create_item(ItemKind::If { field: FLAG, range: 1..=u8::MAX, branches }));
        }
    }
    sequence
}

fn generate_table(rng: &mut Rng) -> Item {
    let key = rng.bool().then(|| rng.choice(DATA_FIELDS).unwrap());
    let generate_statement = |rng: &mut Rng| {
        let [to, from] = [(); 2].map(|()| rng.choice(DATA_FIELDS).unwrap());
        let value = if key.is_some() { Operand::Parameter } else { Operand::Constant(rng.u8(..)) };
        match rng.u8(..16) {
            0 => Statement::Copy(SELECTOR, value),
            1..4 => Statement::Add(to, Operand::Field(from), value),
            _ => Statement::Copy(to, value),
        }
    };
    let action_count = if key.is_some() { rng.usize(1..=2) } else { 1 };
    let actions = (0..action_count).map(|_| (0..1 + rng.usize(..4) / 3).map(|_| generate_statement(rng)).collect());
    create_item(ItemKind::Table { key, actions: actions.collect() })
}

/// Returns the flow of a numbered `source`.
pub fn compile_flow(source: &[Item]) -> Program {
    fn add_nodes(sequence: &[Item], after: Option<usize>, nodes: &mut Vec<Node>) {
        for (index, item) in sequence.iter().enumerate() {
            let next = sequence.get(index + 1).map(|it| it.id).or(after);
            nodes.push(match item.kind.clone() {
                ItemKind::If { field, range, branches } => {
                    Node::If(field, range, branches.map(|branch| branch.first().map(|it| it.id).or(next)))
                }
                ItemKind::Table { key, actions } => {
                    let actions = actions.into_iter().map(|statements| Action { statements, exits: false, next });
                    Node::Table(Table { key, actions: actions.collect(), hit_or_miss: None, constant_default: true })
                }
            });
            item.get_branches().iter().for_each(|branch| add_nodes(branch, next, nodes));
        }
    }
    let mut nodes = Vec::new();
    add_nodes(source, None, &mut nodes);
    Program(nodes)
}

pub fn get_field_name(field: usize) -> &'static str {
    if field == FLAG { "m.hasReturned" } else { FIELDS[field] }
}

/// Returns `source` after `rewrites`, each an edit with its description. It reads them as an engineer would: by their
/// lines and their text.
pub fn apply_rewrites(source: &[Item], rewrites: &[(&Value, &str)]) -> Vec<Item> {
    let mut source = source.to_vec();
    let list_lines =
        |edit: &Value| Vec::from_iter(edit["lines"].as_array().unwrap().iter().map(|it| it["line"].as_u64().unwrap()));
    let with_pattern = |pattern: &'static str| rewrites.iter().filter(move |(edit, _)| edit["pattern"] == pattern);
    delete_lines(&mut source, &Vec::from_iter(with_pattern("dead_write").flat_map(|(edit, _)| list_lines(edit))));
    for (edit, description) in with_pattern("missing_else") {
        let mut parent_line = 0;
        for line in list_lines(edit) {
            let mut branch = 1;
            if let Some((_, rest)) = description.split_once(&format!("a.p4:{line} into the ")) {
                branch = usize::from(rest.starts_with("`else`"));
                let digits = rest.split_once("a.p4:").unwrap().1.split(|letter: char| !letter.is_ascii_digit());
                parent_line = { digits }.next().unwrap().parse().unwrap();
            }
            let test = remove_item(&mut source, line);
            edit_at_line(&mut source, parent_line, |sequence, index| {
                sequence[index].get_branches_mut()[branch].push(test.clone());
            });
            parent_line = line;
        }
    }
    for (edit, description) in with_pattern("nested_statement") {
        let [test_line, line] = list_lines(edit)[..] else { panic!("{edit}") };
        edit_at_line(&mut source, test_line, |sequence, index| {
            let mut copy = sequence[index].clone();
            let is_moved = |item: &Item| get_item_line(item.id) == line;
            sequence[index].get_branches_mut().iter_mut().for_each(|branch| branch.retain(|it| !is_moved(it)));
            let moved = Vec::from_iter(copy.get_branches().iter().flatten().filter(|it| is_moved(it)).cloned());
            // The guard comes from the description, so a wrong polarity changes the packets.
            let is_negated = description.contains("`if (!(");
            copy.get_branches_mut().iter_mut().for_each(Vec::clear);
            copy.get_branches_mut()[usize::from(is_negated)] = moved;
            copy.id += 1000;
            sequence.insert(index + usize::from(description.ends_with("after it")), copy);
        });
    }
    if with_pattern("early_return").next().is_some() {
        visit_sequences(&mut source, &mut |sequence| {
            while let Some(test) = sequence.pop_if(|item| matches!(item.kind, ItemKind::If { field: FLAG, .. })) {
                sequence.extend(test.get_branches()[1].clone());
            }
        });
        source.remove(0);
        visit_sequences(&mut source, &mut remove_return);
    }
    number_items(&mut source, &mut 0);
    source
}

fn delete_lines(source: &mut Vec<Item>, lines: &[u64]) {
    visit_sequences(source, &mut |sequence| {
        for Item { id, kind } in sequence {
            let ItemKind::Table { actions, .. } = kind else { continue };
            for (action, statements) in actions.iter_mut().enumerate() {
                let mut own_lines = (0..).map(|index| get_line(*id, action, index));
                statements.retain(|_| !lines.contains(&own_lines.next().unwrap()));
            }
        }
    });
}

/// Calls `edit` with the sequence that has the item at `line`, and with its index.
fn edit_at_line(source: &mut Vec<Item>, line: u64, mut edit: impl FnMut(&mut Vec<Item>, usize)) {
    let mut is_found = false;
    visit_sequences(source, &mut |sequence| {
        if let Some(index) = sequence.iter().position(|item| !is_found && get_item_line(item.id) == line) {
            is_found = true;
            edit(sequence, index);
        }
    });
    assert!(is_found, "no item at line {line}");
}

fn remove_item(source: &mut Vec<Item>, line: u64) -> Item {
    let mut removed = None;
    edit_at_line(source, line, |sequence, index| removed = Some(sequence.remove(index)));
    removed.unwrap()
}

/// Deletes the `return` at the end of `sequence`, or moves what follows an `if` that returns into its `else`.
fn remove_return(sequence: &mut Vec<Item>) {
    sequence.pop_if(|item| item.sets_flag());
    if let Some(index) = sequence.iter().position(Item::may_return) {
        let rest = sequence.split_off(index + 1);
        let branches = sequence[index].get_branches_mut();
        // An `if` has one comparison here, so `if (a && b) ... else REST` has REST in the `else` of both.
        if !rest.is_empty() && !branches[0].last().is_some_and(Item::sets_flag) {
            assert!(branches[0].len() == 1 && branches[1].is_empty(), "`&&` cannot join these tests");
            branches[0].extend(rest.clone());
        }
        branches[1].extend(rest);
    }
}
