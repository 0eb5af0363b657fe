//! The intermediate representation of a P4 program: variables, arrays, statements, and the flow between tables.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use oxc_index::{IndexVec, define_index_type};

use crate::model::{Location, Source};

define_index_type! {
    pub struct Variable = u32;
}

define_index_type! {
    pub struct ArrayId = u32;
}

/// What statements refer to.
#[derive(Default)]
pub struct Declarations {
    pub variables: IndexVec<Variable, Declaration>,
    pub arrays: IndexVec<ArrayId, ArrayDeclaration>,
}

pub struct Declaration {
    pub name: String,
    pub bits: u64,
    pub is_signed: bool,
    pub role: Role,
}

impl Declaration {
    /// Whether p4c made it for the `return` statements of a control or an action.
    pub fn is_return_flag(&self) -> bool {
        self.name.contains("hasReturned")
    }

    /// Returns the header whose validity it is. BMv2 calls that `$valid$`, and the Tofino compiler `$valid`.
    pub fn get_validated_header(&self) -> Option<&str> {
        self.name.trim_end_matches('$').strip_suffix(".$valid")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its value matters when the pipeline ends.
    Field,
    /// It matters only to what reads it.
    Local,
    /// A local that the compiler made for a part of a statement, or for a key.
    Temporary,
}

/// Memory that outlives a packet.
pub struct ArrayDeclaration {
    /// With its kind, as in `register seen`.
    pub name: String,
    pub cells: u64,
    pub kind: ArrayKind,
    pub source: Option<Source>,
    pub at: Location,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ArrayKind {
    Register {
        bits: u64,
    },
    Counter,
    Meter,
    /// Its cells are as wide as the action data of the tables that use it.
    Profile,
}

impl ArrayDeclaration {
    pub fn is_register(&self) -> bool {
        matches!(self.kind, ArrayKind::Register { .. })
    }
}

/// In postfix order, so that no depth of nesting needs recursion.
pub type Expression = Vec<Token>;

/// The operator whose result may serve as an index in the step that computes it.
pub const HASH: &str = "hash";

#[derive(Clone, PartialEq)]
pub enum Token {
    Variable(Variable),
    Constant(BigInt),
    /// A position among the action's parameters.
    Parameter(usize),
    /// A value that is free, and equal to no other.
    Unknown,
    /// An operator as P4 spells it, and the number of its operands. Those of `?` are the condition and two values.
    Apply(String, usize),
    /// A use of an array, which gives what it reads. Its operands are the index, and perhaps a value to store.
    Access(ArrayId, usize),
}

impl Token {
    pub fn apply(operator: &str, operands: usize) -> Self {
        Self::Apply(operator.into(), operands)
    }

    pub fn operand_count(&self) -> usize {
        match self {
            Self::Apply(_, count) | Self::Access(_, count) => *count,
            _ => 0,
        }
    }
}

/// The operands of an expression's outermost operator, if that is `operator` and has so many.
pub fn split_operands<'e, const N: usize>(expression: &'e [Token], operator: &str) -> Option<[&'e [Token]; N]> {
    let (Token::Apply(found, count), mut rest) = expression.split_last()? else { return None };
    if found != operator || *count != N {
        return None;
    }
    let mut operands = [rest; N];
    for operand in operands.iter_mut().rev() {
        let mut missing = 1;
        let start = rest.iter().rposition(|token| {
            missing = missing + token.operand_count() - 1;
            missing == 0
        })?;
        (rest, *operand) = rest.split_at(start);
    }
    Some(operands)
}

pub fn list_variables(expression: &[Token]) -> impl Iterator<Item = Variable> {
    expression.iter().filter_map(|token| if let Token::Variable(variable) = token { Some(*variable) } else { None })
}

pub fn uses_array(expression: &[Token]) -> bool {
    expression.iter().any(|token| matches!(token, Token::Access(..)))
}

#[derive(Clone)]
pub enum Effect {
    Assign(Variable, Expression),
    /// Gives each variable some function of the value. With none, only the value's uses of arrays remain.
    Scatter(Vec<Variable>, Expression),
    /// Counts as a write, but takes no action unit and leaves no value to rely on.
    Reset(Variable),
    /// Goes on at a position among the action's statements: always, or if the value is zero.
    Jump(usize, Option<Expression>),
    Exit,
}

impl Effect {
    pub fn expression(&self) -> &[Token] {
        match self {
            Self::Assign(_, value) | Self::Scatter(_, value) | Self::Jump(_, Some(value)) => value,
            _ => &[],
        }
    }

    pub fn written(&self) -> &[Variable] {
        match self {
            Self::Assign(variable, _) | Self::Reset(variable) => std::slice::from_ref(variable),
            Self::Scatter(variables, _) => variables,
            _ => &[],
        }
    }
}

/// A piece of P4 source, as far as the compiler recorded it.
#[derive(Clone, Default)]
pub struct Snippet {
    pub source: Option<Source>,
    pub text: Option<String>,
}

#[derive(Clone)]
pub struct Statement {
    pub effects: Vec<Effect>,
    pub snippet: Snippet,
}

#[derive(Clone, Default)]
pub struct Action {
    pub name: String,
    pub parameter_bits: Vec<u64>,
    pub statements: Vec<Statement>,
    pub source: Option<Source>,
    pub at: Location,
}

impl Action {
    pub fn has_jumps(&self) -> bool {
        self.statements.iter().flat_map(|statement| &statement.effects).any(|effect| matches!(effect, Effect::Jump(..)))
    }
}

/// A table or a conditional.
#[derive(Clone)]
pub struct FlowNode<'a> {
    pub name: String,
    pub pipeline: String,
    pub kind: NodeKind,
    /// Whether packets can begin here.
    pub is_entry: bool,
    /// What its key, its selector or its condition reads.
    pub reads: BTreeSet<Variable>,
    /// A conditional has two: true, and false.
    pub cases: Vec<Case<'a>>,
    pub snippet: Snippet,
    pub at: Location,
}

#[derive(Clone)]
pub enum NodeKind {
    Conditional(Expression),
    Table(MatchTable),
}

#[derive(Clone, Default)]
pub struct MatchTable {
    /// None without a key.
    pub entries: Option<u64>,
    pub key_bits: u64,
    pub is_ternary: bool,
    pub selector_bits: u64,
    /// The parameters of its widest action.
    pub data_bits: u64,
    /// It holds the action data, instead of the entries.
    pub profile: Option<ArrayId>,
    pub has_counter: bool,
    pub has_meter: bool,
    /// What its direct meter writes, on a hit and before the action runs.
    pub meter_result: Option<Variable>,
    /// What can follow a hit.
    pub after_hit: BTreeSet<Successor>,
}

/// A position among the nodes, or None for the end of the pipeline.
pub type Successor = Option<usize>;

/// One path through a node.
#[derive(Clone)]
pub struct Case<'a> {
    pub action: &'a Action,
    pub next: BTreeSet<Successor>,
}

impl FlowNode<'_> {
    pub fn table(&self) -> Option<&MatchTable> {
        if let NodeKind::Table(table) = &self.kind { Some(table) } else { None }
    }

    /// If it is a conditional on one variable, negated or not: that variable, and the case for a value other than zero.
    pub fn get_tested_flag(&self) -> Option<(Variable, usize)> {
        let NodeKind::Conditional(condition) = &self.kind else { return None };
        let (&Token::Variable(flag), negations) = condition.split_first()? else { return None };
        negations.iter().all(|token| *token == Token::apply("not", 1)).then_some((flag, negations.len() % 2))
    }

    pub fn has_key(&self) -> bool {
        self.table().is_some_and(|table| table.entries.is_some())
    }

    pub fn meter_result(&self) -> Option<Variable> {
        self.table()?.meter_result
    }

    /// Whether anything is decided here. If not, it only wraps statements.
    pub fn is_decision(&self) -> bool {
        let looks_up = self.table().is_none_or(|table| table.entries.is_some() || table.profile.is_some());
        looks_up || self.meter_result().is_some() || self.cases.len() > 1 || self.cases[0].next.len() > 1
    }

    pub fn successors(&self) -> impl Iterator<Item = usize> {
        self.cases.iter().flat_map(|case| case.next.iter().flatten().copied())
    }
}
