//! Runs an action on symbolic values. Branches run one after the other, each under its condition, and loops unroll.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use num_bigint::{BigInt, Sign};

use super::{
    Action, ArrayId, ArrayKind, BYTES_PER_ITEM, Budget, Declarations, Effect, PathCondition, Role, Term, TermId,
    TermLiteral, TermTable, Token, Variable, get_mask, get_unbounded_mask, split_operands, uses_array,
};
use crate::model::Result;

/// The rounds that all the loops of an action may take together.
pub const MAX_ROUNDS: usize = 256;

/// The variables that no longer hold their initial values.
pub type Values = BTreeMap<Variable, TermId>;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To find data dependencies. Each computed value is an event, and what uses it sees only its `Term::Result`.
    Steps,
    /// To compare values. Only these variables are followed.
    Values(&'a FixedBitSet),
}

pub struct ActionEvent {
    pub statement: usize,
    pub kind: EventKind,
    /// Of a use of an array, the first is the index.
    pub operands: Vec<TermId>,
    /// What decides whether it happens.
    pub guard: Vec<TermId>,
    /// What holds when it does.
    pub facts: PathCondition,
}

#[derive(Clone, Copy)]
pub enum EventKind {
    Compute(Option<Variable>),
    Access(ArrayId),
    Exit,
}

#[derive(Default)]
pub struct RunResult {
    pub values: Values,
    pub events: Vec<ActionEvent>,
    /// The last statement to write each variable.
    pub writers: BTreeMap<Variable, usize>,
    pub reset: BTreeSet<Variable>,
    /// The jump of a loop that does not unroll. Every loop was then run once.
    pub endless_loop: Option<usize>,
}

/// The path by which a packet reached a statement.
#[derive(Clone, Default)]
struct ActionPath {
    /// The conditions passed in this action.
    literals: Vec<TermLiteral>,
    /// Those, and what was known before.
    facts: PathCondition,
}

pub struct SymbolicExecutor<'a> {
    pub declarations: &'a Declarations,
    pub budget: &'a Budget,
    pub purpose: Purpose<'a>,
    pub terms: TermTable,
}

impl SymbolicExecutor<'_> {
    pub fn run(&mut self, action: &Action, values: &Values, facts: &PathCondition) -> Result<RunResult> {
        let unrolled = Execution::new(self, values, facts).finish(action, true)?;
        match unrolled.endless_loop {
            None => Ok(unrolled),
            endless_loop => {
                Ok(RunResult { endless_loop, ..Execution::new(self, values, facts).finish(action, false)? })
            }
        }
    }

    /// The value of an expression outside any action.
    pub fn evaluate(&mut self, expression: &[Token], values: &Values, facts: &PathCondition) -> TermId {
        Execution::new(self, values, facts).evaluate(expression)
    }

    pub fn get_initial_value(&mut self, variable: Variable) -> TermId {
        self.terms.add(Term::Initial(variable), self.declarations.variables[variable].mask())
    }
}

struct Execution<'m, 'a> {
    executor: &'m mut SymbolicExecutor<'a>,
    run: RunResult,
    statement: usize,
    parameters: Vec<TermId>,
    path: ActionPath,
    /// The jumps that were taken to later statements, each with what decided it.
    ahead: BTreeMap<usize, (ActionPath, Vec<TermId>)>,
    /// The conditions of a predicated assignment.
    predicates: Vec<TermId>,
    /// The choice behind the result of each conditional write.
    choices: HashMap<TermId, TermId>,
}

impl<'m, 'a> Execution<'m, 'a> {
    fn new(executor: &'m mut SymbolicExecutor<'a>, values: &Values, facts: &PathCondition) -> Self {
        let run = RunResult { values: values.clone(), ..RunResult::default() };
        let path = ActionPath { literals: Vec::new(), facts: facts.clone() };
        let (parameters, ahead, predicates, choices) = Default::default();
        Self { executor, run, statement: 0, parameters, path, ahead, predicates, choices }
    }

    fn finish(mut self, action: &Action, unrolls: bool) -> Result<RunResult> {
        self.parameters =
            action.parameter_bits.iter().map(|&bits| self.executor.terms.add_unknown(get_mask(bits))).collect();
        self.executor.budget.spend_items(self.parameters.len(), &action.at)?;
        let mut rounds = 0;
        while let Some(statement) = action.statements.get(self.statement) {
            let mut next = Some(self.statement + 1);
            for effect in &statement.effects {
                let terms_before = self.executor.terms.len();
                match effect {
                    Effect::Jump(target, _) if *target <= self.statement && !unrolls => {}
                    Effect::Jump(target, unless) => next = self.jump(*target, unless.as_deref()),
                    _ => self.apply(effect),
                }
                let new_terms = self.executor.terms.len() - terms_before;
                let work = (1 + effect.expression().len()) * (1 + self.path.facts.len() + self.ahead.len());
                self.executor.budget.spend(work + new_terms * 2 * BYTES_PER_ITEM, &action.at)?;
            }
            if next.is_some_and(|next| next <= self.statement) {
                rounds += 1;
                if rounds > MAX_ROUNDS {
                    return Ok(RunResult { endless_loop: Some(self.statement), ..RunResult::default() });
                }
            }
            self.advance(next);
        }
        Ok(self.run)
    }

    /// Returns the next statement of the current path, or `None` if that path has jumped forward.
    fn jump(&mut self, target: usize, unless: Option<&[Token]>) -> Option<usize> {
        let condition = unless.map(|condition| self.evaluate(condition));
        let [taken, passed] = match condition {
            Some(condition) => [false, true].map(|holds| self.extend_path((condition, holds))),
            None => [Some(self.path.clone()), None],
        };
        let Some(taken) = taken else { return Some(self.statement + 1) };
        let mut deciders = self.get_guard();
        deciders.extend(condition.filter(|_| passed.is_some()));
        let (left, followed) = match target <= self.statement {
            true => (passed.map(|path| (self.statement + 1, path)), Some((target, taken))),
            false => (Some((target, taken)), passed.map(|path| (self.statement + 1, path))),
        };
        if let Some((position, path)) = left {
            let (known, known_deciders) = self.ahead.entry(position).or_insert_with(|| (path.clone(), Vec::new()));
            known.keep_common(&path);
            *known_deciders = deciders.into_iter().chain(known_deciders.drain(..)).unique().collect();
        }
        let (position, path) = followed?;
        self.path = path;
        Some(position)
    }

    fn advance(&mut self, next: Option<usize>) {
        self.statement = next.or(self.ahead.keys().next().copied()).unwrap_or(usize::MAX);
        match (self.ahead.remove(&self.statement), next) {
            (Some((other, _)), Some(_)) => self.path.keep_common(&other),
            (Some((other, _)), None) => self.path = other,
            (None, _) => {}
        }
    }

    fn extend_path(&self, literal: TermLiteral) -> Option<ActionPath> {
        let facts = self.path.facts.conjoin(&self.executor.terms, &[literal])?;
        let is_new = facts.len() > self.path.facts.len();
        let literals = self.path.literals.iter().copied().chain(is_new.then_some(literal)).collect();
        Some(ActionPath { literals, facts })
    }

    fn get_guard(&self) -> Vec<TermId> {
        self.ahead.values().flat_map(|(_, deciders)| deciders).chain(&self.predicates).copied().unique().collect()
    }

    fn apply(&mut self, effect: &Effect) {
        if let Purpose::Values(followed) = self.executor.purpose
            && !uses_array(effect.expression())
            && !effect.written().iter().any(|variable| followed.contains(variable.index()))
        {
            return;
        }
        match effect {
            Effect::Assign(variable, value) => {
                let path = self.path.clone();
                self.assign(*variable, value);
                (self.path, self.predicates) = (path, Vec::new());
            }
            Effect::Scatter(variables, value) => {
                let mut value = self.evaluate(value);
                if !variables.is_empty() {
                    value = self.executor.terms.add_opaque("scatter", vec![value]);
                    value = self.emit_computation(value, None);
                }
                for &variable in variables {
                    let part = self.derive_unknown(value);
                    self.write(variable, part);
                }
            }
            Effect::Reset(variable) => {
                self.run.reset.insert(*variable);
                self.run.writers.insert(*variable, self.statement);
                if !self.get_guard().is_empty() || matches!(self.executor.purpose, Purpose::Values(_)) {
                    let kept = self.read(*variable);
                    let either = self.derive_unknown(kept);
                    self.write(*variable, either);
                }
            }
            Effect::Exit => _ = self.emit_event(EventKind::Exit, Vec::new()),
            Effect::Jump(..) => {}
        }
    }

    /// A value that is ready as soon as another is, and equal to none.
    fn derive_unknown(&mut self, value: TermId) -> TermId {
        let unknown = self.executor.terms.add_unknown(get_unbounded_mask());
        self.executor.terms.add_choice(vec![(unknown, true)], [value, unknown])
    }

    /// p4c turns `if (c) x = a` in an action into `x = c ? a : x`, unless it uses jumps.
    fn assign(&mut self, variable: Variable, mut value: &[Token]) {
        let itself = [Token::Variable(variable)];
        while let Some([condition, a, b]) = split_operands(value, "?").filter(|[_, a, b]| *a == itself || *b == itself)
        {
            let condition = self.evaluate(condition);
            let Some(path) = self.extend_path((condition, b == itself)) else { return };
            self.predicates.extend((path.literals.len() > self.path.literals.len()).then_some(condition));
            (self.path, value) = (path, if b == itself { a } else { b });
        }
        let mut term = self.evaluate(value);
        if is_bit_arithmetic(value) && self.executor.terms.as_constant(term).is_none() {
            term = self.executor.terms.add_opaque("bits", vec![term]);
        }
        self.write(variable, term);
    }

    fn write(&mut self, variable: Variable, value: TermId) {
        let declaration = &self.executor.declarations.variables[variable];
        let seal = |this: &mut Self, term| match declaration.role {
            Role::Temporary => term,
            _ => this.emit_computation(term, Some(variable)),
        };
        let stored = self.executor.terms.cast(value, declaration);
        let mut value = seal(self, stored);
        let guard = self.get_guard();
        if !guard.is_empty() {
            let old =
                self.run.values.get(&variable).copied().unwrap_or_else(|| self.executor.get_initial_value(variable));
            let mut literals = self.path.literals.clone();
            // Where paths have joined, what decides is known, but not how.
            for decider in guard.into_iter().filter(|&term| self.path.literals.iter().all(|known| known.0 != term)) {
                let unknown = self.executor.terms.add_unknown(get_unbounded_mask());
                literals.push((self.executor.terms.add_opaque("path", vec![decider, unknown]), true));
            }
            let choice = self.executor.terms.add_choice(literals, [value, old]);
            value = seal(self, choice);
            self.choices.insert(value, choice);
        }
        self.run.values.insert(variable, value);
        self.run.writers.insert(variable, self.statement);
    }

    /// Makes an event of whatever in a value is not mere wiring.
    fn emit_computation(&mut self, value: TermId, destination: Option<Variable>) -> TermId {
        if matches!(self.executor.purpose, Purpose::Values(_)) {
            return value;
        }
        let (terms, mut computed) = (&mut self.executor.terms, Vec::new());
        let mut slices = terms.get_slices(value);
        for source in slices.iter_mut().filter_map(|slice| slice.source.as_mut()) {
            if matches!(terms[*source], Term::Apply(..) | Term::Choice(..) | Term::Signed(..)) {
                computed.push(*source);
                *source = terms.add(Term::Result(self.run.events.len(), computed.len()), terms.mask(*source).clone());
            }
        }
        if computed.is_empty() {
            return value;
        }
        // A conditional write is a choice of its own, so what it would write does not wait for the condition.
        let (statement, kind, facts) = (self.statement, EventKind::Compute(destination), PathCondition::default());
        self.run.events.push(ActionEvent { statement, kind, operands: computed, guard: Vec::new(), facts });
        terms.add_wiring(slices)
    }

    fn emit_event(&mut self, kind: EventKind, operands: Vec<TermId>) -> usize {
        let (statement, guard, facts) = (self.statement, self.get_guard(), self.path.facts.clone());
        self.run.events.push(ActionEvent { statement, kind, operands, guard, facts });
        self.run.events.len() - 1
    }

    fn read(&mut self, variable: Variable) -> TermId {
        let value =
            self.run.values.get(&variable).copied().unwrap_or_else(|| self.executor.get_initial_value(variable));
        let resolve = |value: &TermId| {
            self.path.facts.resolve_choice(&self.executor.terms, *self.choices.get(value).unwrap_or(value))
        };
        std::iter::successors(Some(value), resolve).last().unwrap_or(value)
    }

    fn evaluate(&mut self, expression: &[Token]) -> TermId {
        let mut stack = Vec::new();
        for token in expression {
            let operands = stack.split_off(stack.len() - token.operand_count());
            stack.push(match token {
                Token::Variable(variable) => self.read(*variable),
                Token::Constant(value) => self.executor.terms.add_constant(value.clone()),
                Token::Parameter(position) if *position < self.parameters.len() => self.parameters[*position],
                Token::Parameter(_) | Token::Unknown => self.executor.terms.add_unknown(get_unbounded_mask()),
                Token::Apply(operator, _) => self.executor.terms.apply(operator, operands),
                Token::Access(array, _) => self.access(*array, operands),
            });
        }
        stack[0]
    }

    fn access(&mut self, array: ArrayId, operands: Vec<TermId>) -> TermId {
        let mask = match self.executor.declarations.arrays[array].kind {
            ArrayKind::Register { bits } => get_mask(bits),
            _ => get_unbounded_mask(),
        };
        let event = self.emit_event(EventKind::Access(array), operands);
        match self.executor.purpose {
            Purpose::Steps => self.executor.terms.add(Term::Result(event, 0), mask),
            Purpose::Values(_) => self.executor.terms.add_unknown(mask),
        }
    }
}

impl ActionPath {
    fn keep_common(&mut self, other: &Self) {
        self.literals.retain(|literal| other.literals.contains(literal));
        self.facts.keep_common(&other.facts);
    }
}

/// Whether the author shifted or masked, as opposed to p4c spelling a cast or a slice. Those end in a mask of low bits,
/// which for a slice comes on top of the one that p4c puts on every shift.
fn is_bit_arithmetic(value: &[Token]) -> bool {
    let is_shift = |value| ["<<", ">>"].iter().any(|shift| split_operands::<2>(value, shift).is_some());
    let is_low_bits = |mask: &BigInt| mask.sign() != Sign::Minus && mask & (mask + 1) == BigInt::ZERO;
    match split_operands(value, "&") {
        Some([inner, [Token::Constant(mask)]]) => is_shift(inner) || !is_low_bits(mask),
        _ => is_shift(value),
    }
}
