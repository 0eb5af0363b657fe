//! Compiles an action to a minimal list of instructions. Copies are forwarded, and temporaries fold into their
//! statements.

use std::collections::{BTreeMap, HashSet};

use num_bigint::BigInt;

use super::execute::{ActionEvent, EventKind, Purpose, SymbolicExecutor};
use super::{Action, ArrayId, Budget, Declarations, HASH, Term, TermId, TermTable, Variable};
use crate::model::Result;

/// How an instruction needs a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    /// It only passes it on, which it can do in the step that makes it.
    Copied,
    Used,
}

#[derive(Clone)]
pub struct Instruction {
    pub kind: InstructionKind,
    pub statement: usize,
    /// The variables that it reads, as they were when the action began.
    pub reads: BTreeMap<Variable, Need>,
    /// The earlier instructions whose results it needs.
    pub inputs: BTreeMap<usize, Need>,
}

#[derive(Clone, Copy)]
pub enum InstructionKind {
    /// The variable is the one that the source assigns to.
    Compute(Option<Variable>),
    Access(ArrayId),
    /// Under a condition.
    Exit,
    /// Gives a variable the value that it has after the action. No other kind writes a variable.
    Store {
        variable: Variable,
        bits: u64,
        copy_of: Option<Variable>,
    },
}

impl Instruction {
    pub fn stored_variable(&self) -> Option<Variable> {
        if let InstructionKind::Store { variable, .. } = self.kind { Some(variable) } else { None }
    }

    pub fn array(&self) -> Option<ArrayId> {
        if let InstructionKind::Access(array) = self.kind { Some(array) } else { None }
    }
}

#[derive(Clone, Default)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    pub always_exits: bool,
    /// The jump of a loop that does not unroll.
    pub endless_loop: Option<usize>,
}

impl Body {
    /// `constants` are values that variables are known to have when the action begins.
    pub fn compile(
        action: &Action,
        constants: &[(Variable, BigInt)],
        declarations: &Declarations,
        budget: &Budget,
    ) -> Result<Self> {
        let mut executor =
            SymbolicExecutor { declarations, budget, purpose: Purpose::Steps, terms: TermTable::default() };
        let values =
            constants.iter().map(|(variable, value)| (*variable, executor.terms.add_constant(value.clone()))).collect();
        let run = executor.run(action, &values, &Default::default())?;
        let mut instructions = Vec::new();
        let mut add = |kind, statement, terms: &TermTable, roots| {
            let mut instruction = Instruction { kind, statement, reads: BTreeMap::new(), inputs: BTreeMap::new() };
            let visited = trace_inputs(&mut instruction, terms, &run.events, roots);
            instructions.push(instruction);
            budget.spend_items(visited, &action.at)
        };
        for event in &run.events {
            let (kind, first, others) = match event.kind {
                EventKind::Compute(destination) => (InstructionKind::Compute(destination), Reach::Wired, Reach::Wired),
                EventKind::Access(array) => (InstructionKind::Access(array), Reach::Index, Reach::Computed),
                EventKind::Exit => (InstructionKind::Exit, Reach::Computed, Reach::Computed),
            };
            let operands = event.operands.iter().copied().zip([first].into_iter().chain(std::iter::repeat(others)));
            let roots = operands.chain(event.guard.iter().map(|&term| (term, Reach::Computed))).collect();
            add(kind, event.statement, &executor.terms, roots)?;
        }
        for (&variable, &statement) in &run.writers {
            let initial = executor.get_initial_value(variable);
            let value = run.values.get(&variable).copied().filter(|&value| value != initial);
            let copy_of =
                value.and_then(|value| if let Term::Initial(v) = executor.terms[value] { Some(v) } else { None });
            if value.is_some() || run.reset.contains(&variable) {
                let bits = value.map_or(0, |_| declarations.variables[variable].bits);
                let roots = value.map(|value| (value, Reach::Wired)).into_iter().collect();
                add(InstructionKind::Store { variable, bits, copy_of }, statement, &executor.terms, roots)?;
            }
        }
        let always_exits =
            run.events.iter().any(|event| matches!(event.kind, EventKind::Exit) && event.guard.is_empty());
        let mut body = Self { instructions, always_exits, endless_loop: run.endless_loop };
        body.keep_needed(|_| true);
        Ok(body)
    }

    /// Drops the stores that do not matter, and what was computed for them alone.
    pub fn keep_needed(&mut self, is_relevant: impl Fn(Variable) -> bool) {
        let mut is_needed = vec![false; self.instructions.len()];
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            is_needed[index] |= match instruction.kind {
                InstructionKind::Compute(_) => false,
                InstructionKind::Access(_) => true,
                InstructionKind::Exit => !self.always_exits,
                InstructionKind::Store { variable, .. } => is_relevant(variable),
            };
            if is_needed[index] {
                instruction.inputs.keys().for_each(|&input| is_needed[input] = true);
            }
        }
        let (mut kept, mut positions) = (Vec::new(), Vec::new());
        for (instruction, is_needed) in self.instructions.drain(..).zip(is_needed) {
            positions.push(kept.len());
            let inputs = || instruction.inputs.iter().map(|(&input, &need)| (positions[input], need)).collect();
            kept.extend(is_needed.then(inputs).map(|inputs| Instruction { inputs, ..instruction }));
        }
        self.instructions = kept;
    }

    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        self.instructions.iter().flat_map(|instruction| instruction.reads.keys().copied())
    }

    pub fn arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.instructions.iter().filter_map(Instruction::array)
    }

    pub fn find_store(&self, variable: Variable) -> Option<&Instruction> {
        self.instructions.iter().find(|instruction| instruction.stored_variable() == Some(variable))
    }
}

/// What lies between an instruction and a term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach {
    Wired,
    /// Only wiring, into the index of an array.
    Index,
    Computed,
}

/// Follows terms down to the variables and results that they are made of. Gives the number of terms met.
fn trace_inputs(
    instruction: &mut Instruction,
    terms: &TermTable,
    events: &[ActionEvent],
    mut pending: Vec<(TermId, Reach)>,
) -> usize {
    let is_hash = |event: &ActionEvent| {
        let hashes = |&term: &TermId| matches!(&terms[term], Term::Apply(operator, _) if operator == HASH);
        matches!(event.kind, EventKind::Compute(_)) && event.operands.iter().all(hashes)
    };
    let mut seen = HashSet::new();
    while let Some((term, reach)) = pending.pop() {
        if !seen.insert((term, reach)) {
            continue;
        }
        let need = if reach == Reach::Wired { Need::Copied } else { Need::Used };
        let raise = |known: &mut Need| *known = need.max(*known);
        match &terms[term] {
            Term::Constant(_) | Term::Unknown(_) => {}
            Term::Initial(variable) => raise(instruction.reads.entry(*variable).or_insert(need)),
            Term::Result(event, _) if reach == Reach::Index && is_hash(&events[*event]) => {
                pending.extend(events[*event].operands.iter().map(|&hash| (hash, Reach::Computed)));
            }
            Term::Result(event, _) => raise(instruction.inputs.entry(*event).or_insert(need)),
            Term::Apply(_, operands) => pending.extend(operands.iter().map(|&operand| (operand, Reach::Computed))),
            Term::Choice(literals, values) => {
                pending.extend(literals.iter().map(|&(condition, _)| (condition, Reach::Computed)));
                pending.extend(values.map(|value| (value, reach)));
            }
            Term::Wiring(slices) => pending.extend(slices.iter().filter_map(|slice| Some((slice.source?, reach)))),
            Term::Signed(value, _) => pending.push((*value, reach)),
        }
    }
    seen.len()
}
