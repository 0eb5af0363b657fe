//! Runs a packet as the source says: one statement after another.

use fastrand::Rng;

use super::program::{Fields, Operand, Program, REGISTERS, Statement, THRESHOLD, hash};

#[derive(Clone, PartialEq)]
pub struct State {
    pub fields: Fields,
    pub registers: [[u8; 256]; REGISTERS],
}

impl State {
    pub fn new(rng: &mut Rng) -> Self {
        Self { fields: Fields::default(), registers: [(); REGISTERS].map(|()| [(); 256].map(|()| rng.u8(..))) }
    }

    /// Whether the packet used two cells of a register.
    pub fn run(&mut self, program: &Program) -> bool {
        let (mut position, mut cells) = (Some(0), Vec::new());
        while let Some(node) = position.map(|position| &program.0[position]) {
            let choice = node.choose(node.reads().map_or(0, |field| self.fields[field]));
            for &statement in node.statements(choice.action) {
                let before = self.fields;
                let value = |operand| match operand {
                    Operand::Field(field) => before[field],
                    Operand::Constant(value) => value,
                    Operand::Parameter => choice.parameter,
                };
                if let Statement::Read(_, register, index) | Statement::Write(register, index, _) = statement {
                    cells.push((register, value(index)));
                }
                match statement {
                    Statement::Copy(to, a) => self.fields[to] = value(a),
                    Statement::Add(to, a, b) => self.fields[to] = value(a).wrapping_add(value(b)),
                    Statement::Hash(to, from) => self.fields[to] = hash(before[from]),
                    Statement::CopyIf(to, condition, a) if value(condition) < THRESHOLD => self.fields[to] = value(a),
                    Statement::CopyIf(..) => {}
                    Statement::Read(to, from, index) => {
                        self.fields[to] = self.registers[from][usize::from(value(index))]
                    }
                    Statement::Write(to, index, a) => self.registers[to][usize::from(value(index))] = value(a),
                }
            }
            position = choice.next;
        }
        cells.iter().any(|a| cells.iter().any(|b| a.0 == b.0 && a.1 != b.1))
    }
}
