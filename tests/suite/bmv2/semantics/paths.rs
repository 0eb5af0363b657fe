//! Every path through a program, and the one that shows a dependency.

use serde_json::Value;

use super::program::{Choice, FIELDS, Operand, Program, get_line, get_node_index};
use crate::bmv2::get_block;

type Path = Vec<(usize, Choice)>;

pub struct Paths<'a> {
    program: &'a Program,
    all: Vec<Path>,
}

impl<'a> Paths<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (mut all, mut open) = (Vec::new(), vec![(Path::new(), Some(0))]);
        while let Some((path, next)) = open.pop() {
            let Some(node) = next else {
                all.push(path);
                continue;
            };
            let choices = program.0[node].list_choices().into_iter();
            open.extend(choices.map(|choice| ([&path[..], &[(node, choice)]].concat(), choice.next)));
        }
        Self { program, all }
    }

    /// Whether each of its variables, or its control, has a path.
    pub fn has_witness(&self, dependency: &Value, converted: &Value) -> bool {
        let [from, to] = ["from", "to"].map(|end| get_block(converted, dependency[end].as_str().unwrap()));
        let mut through_both = self
            .all
            .iter()
            .filter_map(|path| Some((path, find_block_index(path, &from)?, find_block_index(path, &to)?)));
        let [writes_first, writes_second] = match dependency["kind"].as_str().unwrap() {
            "write_read" => [true, false],
            "write_write" => [true, true],
            "read_write" => [false, true],
            _ => {
                // Some packet gets to the first block in the same way, and then not to the second.
                let avoids = |path: &Path, first: usize| {
                    self.all.iter().any(|other| {
                        other.get(..first) == Some(&path[..first]) && find_block_index(other, &to).is_none()
                    })
                };
                return through_both.any(|(path, first, second)| {
                    (first == second && to["step_of"] == from["name"]) || (first < second && avoids(path, first))
                });
            }
        };
        dependency["variables"].as_array().unwrap().iter().all(|variable| {
            let Some(field) = FIELDS.iter().position(|name| variable == name) else {
                // A value that one step of an action passes to another.
                return through_both.clone().any(|(_, first, second)| first == second);
            };
            through_both.clone().any(|(path, first, second)| {
                first <= second
                    && self.uses(path[first], field, writes_first)
                    && self.uses(path[second], field, writes_second)
            })
        })
    }

    fn uses(&self, (node, choice): (usize, Choice), field: usize, writes: bool) -> bool {
        let (node, operand) = (&self.program.0[node], Operand::Field(field));
        let mut statements = node.statements(choice.action).iter();
        match writes {
            true => statements.any(|statement| statement.written() == Some(field)),
            false => node.reads() == Some(field) || statements.any(|statement| statement.operands().contains(&operand)),
        }
    }
}

/// Where a path runs a block. A later step runs only with its own action.
fn find_block_index(path: &Path, block: &Value) -> Option<usize> {
    let name = block["name"].as_str().unwrap();
    let runs = |node, action| {
        !name.contains('/') || block["lines"][0].as_u64().unwrap() / 100 == get_line(node, action, 0) / 100
    };
    path.iter().position(|&(node, choice)| node == get_node_index(name) && runs(node, choice.action))
}
