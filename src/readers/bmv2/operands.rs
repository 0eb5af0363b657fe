//! Operands as expressions, and as destinations.

use std::collections::HashMap;

use itertools::Itertools;
use oxc_index::IndexVec;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::schema::{self, FieldName, File, Items, OperandJson, parse_hex};
use super::state::State;
use super::{Catalog, HeaderField, HeaderIndex, Headers};
use crate::model::{Document, Location, Result};
use crate::readers::p4::budget::{BYTES_PER_ITEM, Budget};
use crate::readers::p4::ir::{Declaration, Effect, Expression, Role, Token, Variable, list_variables};

/// The operator that stands for a list of values.
pub const LIST: &str = "list";

const HEADER_KINDS: [&str; 4] = ["header", "header_stack", "header_union", "header_union_stack"];

/// Turns the names in a file into variables and arrays.
pub struct Resolver<'a> {
    pub document: &'a Document,
    pub budget: &'a Budget,
    pub headers: Headers,
    pub state: State,
    pub variables: IndexVec<Variable, Declaration>,
    pub calculations: Catalog<String, Expression>,
    fields: HashMap<HeaderField, Variable>,
    /// The variables that are no field.
    others: HashMap<String, Variable>,
}

/// Of `stack[index].field`, that field in every element, and the index.
type StackElement<'a> = (Vec<Variable>, &'a RawValue);

enum Task<'a> {
    Operand(&'a RawValue),
    /// Of a header, only validity is read.
    Validity(&'a RawValue),
    Emit(Token),
}

impl<'a> Resolver<'a> {
    pub fn new(document: &'a Document, file: &File<'a>, budget: &'a Budget) -> Result<Self> {
        let (headers, state) = (Headers::read(document, file)?, State::read(document, file)?);
        let (calculations, (variables, fields, others)) = (Catalog::new("calculation"), Default::default());
        let mut resolver = Self { document, budget, headers, state, variables, calculations, fields, others };
        resolver.calculations =
            Catalog::read(document, "calculation", &file.calculations, |hash: schema::Calculation, _| {
                // The polynomial of a custom one is set at run time, by its name.
                let algorithm = if hash.algo.ends_with("custom") { &hash.name } else { &hash.algo };
                let inputs = resolver.apply_operator(&format!("{LIST} for {algorithm}"), &hash.input)?;
                Ok((hash.name, inputs))
            })?;
        Ok(resolver)
    }

    pub fn parse<T: Deserialize<'a>>(&self, part: &'a RawValue) -> Result<T> {
        Ok(self.document.parse_member(part)?.0)
    }

    pub fn intern_field(&mut self, field: HeaderField, at: &Location) -> Result<Variable> {
        let variable =
            *self.fields.entry(field).or_insert_with(|| self.variables.push(self.headers.declare_field(field)));
        self.budget.spend(self.variables[variable].name.len() + BYTES_PER_ITEM, at)?;
        Ok(variable)
    }

    /// A variable for something that is no field, such as a request to clone.
    pub fn intern_variable(&mut self, name: String, role: Role) -> Variable {
        let declare =
            |name: &String| self.variables.push(Declaration { name: name.clone(), bits: 32, is_signed: false, role });
        *self.others.entry(name).or_insert_with_key(declare)
    }

    /// The validity and the fields of each header.
    pub fn intern_headers(&mut self, headers: &[HeaderIndex], at: &Location) -> Result<Vec<Variable>> {
        let mut variables = Vec::new();
        for &header in headers {
            for field in self.headers.list_fields(header) {
                variables.push(self.intern_field(field, at)?);
            }
        }
        Ok(variables)
    }

    pub fn parse_expression(&mut self, operand: &'a RawValue) -> Result<Expression> {
        let (mut tokens, mut pending) = (Vec::new(), vec![Task::Operand(operand)]);
        while let Some(task) = pending.pop() {
            let (raw, is_validity) = match task {
                Task::Operand(raw) => (raw, false),
                Task::Validity(raw) => (raw, true),
                Task::Emit(token) => {
                    tokens.push(token);
                    continue;
                }
            };
            let (term, at) = self.parse_term(raw)?;
            match (term.kind.as_deref(), term.value, term.op.as_deref()) {
                (None, _, Some(operator)) => match self.parse_element(&term, &at)? {
                    Some((fields, index)) => {
                        pending.extend([Task::Emit(Token::apply("element", fields.len() + 1)), Task::Operand(index)]);
                        tokens.extend(fields.into_iter().map(Token::Variable));
                    }
                    None => pending.extend(expand_operator(operator, &term, &at)?),
                },
                (Some("payload"), ..) => tokens.push(Token::Unknown),
                (Some("expression"), Some(inner), _) => pending.push(Task::Operand(inner)),
                (Some("parameters_vector" | "field_list"), list, _) => {
                    let items: Items = list.map(|list| self.parse(list)).transpose()?.unwrap_or_default();
                    pending.push(Task::Emit(Token::apply(LIST, items.len())));
                    pending.extend(items.iter().rev().map(|item| Task::Operand(item)));
                }
                (Some("register"), Some(cell), _) => {
                    let (access, index) = self.parse_cell(cell, 1, &at)?;
                    pending.extend([Task::Emit(access), Task::Operand(index)]);
                }
                (Some(kind), Some(value), _) => tokens.extend(self.parse_leaf(kind, value, is_validity, &at)?),
                _ => return Err(at.error(r#"expected an operand with "type" and "value", or an operator with "op""#)),
            }
        }
        Ok(tokens)
    }

    /// An operator applied to these operands.
    pub fn apply_operator(&mut self, operator: &str, operands: &[&'a RawValue]) -> Result<Expression> {
        let mut tokens = Vec::new();
        for operand in operands {
            tokens.extend(self.parse_expression(operand)?);
        }
        tokens.push(Token::apply(operator, operands.len()));
        Ok(tokens)
    }

    /// What storing a value in an operand does.
    pub fn assign(&mut self, destination: &'a RawValue, value: Expression) -> Result<Vec<Effect>> {
        let (term, at) = self.parse_term(destination)?;
        match (term.kind.as_deref(), term.value) {
            (Some("field"), Some(name)) => {
                let field = self.headers.find_field(&self.parse(name)?, &at)?;
                let mut effects = vec![Effect::Assign(self.intern_field(field, &at)?, value)];
                if field.is_validity() {
                    effects.extend(self.invalidate_siblings(field.header, &at)?);
                }
                Ok(effects)
            }
            (Some("register"), Some(cell)) => {
                let (access, index) = self.parse_cell(cell, 2, &at)?;
                Ok(vec![Effect::Scatter(Vec::new(), [self.parse_expression(index)?, value, vec![access]].concat())])
            }
            _ => match self.find_written(destination)? {
                // It may be any element of its stack, and leaves the others as they were.
                Some(variables) => {
                    let value = [self.parse_expression(destination)?, value, vec![Token::apply(LIST, 2)]].concat();
                    Ok(vec![Effect::Scatter(variables, value)])
                }
                None => {
                    Err(at.error(format!("an operand of type {} cannot be written to", term.kind.unwrap_or_default())))
                }
            },
        }
    }

    /// Making one member of a union valid makes the others invalid.
    pub fn invalidate_siblings(&mut self, header: HeaderIndex, at: &Location) -> Result<Vec<Effect>> {
        let siblings = self.headers.get_union_members(header).to_vec().into_iter().filter(|&member| member != header);
        siblings.map(|member| self.intern_field(HeaderField::validity(member), at).map(Effect::Reset)).collect()
    }

    /// The variables that writing to an operand may change: those of its leftmost leaf. None for a constant.
    pub fn find_written(&mut self, mut operand: &'a RawValue) -> Result<Option<Vec<Variable>>> {
        loop {
            let (term, at) = self.parse_term(operand)?;
            if let Some((fields, _)) = self.parse_element(&term, &at)? {
                return Ok(Some(fields));
            }
            let variables = |tokens: &[Token]| list_variables(tokens).collect::<Vec<_>>();
            match (term.kind.as_deref(), term.value, term.left.or(term.right)) {
                (Some("expression"), Some(inner), _) | (None, _, Some(inner)) => operand = inner,
                (Some("parameters_vector" | "field_list"), ..) => {
                    return Ok(Some(variables(&self.parse_expression(operand)?)));
                }
                (Some("register" | "calculation" | "payload"), ..) => return Ok(None),
                (Some(kind), Some(value), _) => {
                    let found = variables(&self.parse_leaf(kind, value, false, &at)?);
                    return Ok((!found.is_empty()).then_some(found));
                }
                _ => return self.parse_expression(operand).map(|_| None),
            }
        }
    }

    /// The type and the name of an operand that is no more than that.
    pub fn parse_name(&self, operand: &'a RawValue) -> Result<Option<(String, String)>> {
        let (term, _) = self.parse_term(operand)?;
        Ok(term.kind.zip(term.value.and_then(|value| self.parse(value).ok())))
    }

    /// The headers of an operand that names a header, a stack or a union outright.
    pub fn find_headers(&self, operand: &'a RawValue, at: &Location) -> Result<Option<Vec<HeaderIndex>>> {
        let named = self.parse_name(operand)?.filter(|(kind, _)| HEADER_KINDS.contains(&kind.as_str()));
        named.map(|(kind, name)| self.headers.find_headers(&kind, &name, at)).transpose()
    }

    fn parse_term(&self, raw: &'a RawValue) -> Result<(OperandJson<'a>, Location)> {
        let (term, at) = self.document.parse_member(raw)?;
        self.budget.spend(raw.get().len(), &at)?;
        Ok((term, at))
    }

    fn parse_element(&mut self, term: &OperandJson<'a>, at: &Location) -> Result<Option<StackElement<'a>>> {
        let (Some("access_field"), Some(mut element), Some(position)) = (term.op.as_deref(), term.left, term.right)
        else {
            return Ok(None);
        };
        let (stack, index) = loop {
            match self.parse_term(element)?.0 {
                OperandJson { kind: Some(kind), value: Some(inner), .. } if kind == "expression" => element = inner,
                OperandJson { op: Some(op), left: Some(stack), right: Some(index), .. }
                    if op == "dereference_header_stack" =>
                {
                    break (stack, index);
                }
                _ => return Ok(None),
            }
        };
        let (Some(headers), Ok(position)) = (self.find_headers(stack, at)?, self.parse::<usize>(position)) else {
            return Ok(None);
        };
        // The position after the declared fields is that of validity.
        let field =
            |header| self.headers.list_fields(header).skip(1).nth(position).unwrap_or(HeaderField::validity(header));
        let fields: Vec<HeaderField> = headers.into_iter().map(field).collect();
        Ok(Some((fields.into_iter().map(|field| self.intern_field(field, at)).collect::<Result<_>>()?, index)))
    }

    /// The use of a register that a `register` operand stands for, and its index.
    fn parse_cell(&self, cell: &'a RawValue, operands: usize, at: &Location) -> Result<(Token, &'a RawValue)> {
        let (register, index) = self.parse(cell)?;
        Ok((self.create_access("register_array", &register, operands, at)?, index))
    }

    /// A use of the array of this operand type and name.
    pub fn create_access(&self, kind: &str, name: &String, operands: usize, at: &Location) -> Result<Token> {
        let array = self.state.find(kind, name, at)?;
        Ok(array.map_or(Token::apply(LIST, operands), |array| Token::Access(array, operands)))
    }

    fn parse_leaf(&mut self, kind: &str, value: &'a RawValue, is_validity: bool, at: &Location) -> Result<Expression> {
        let constant = |number: Option<_>| Ok(vec![number.map_or(Token::Unknown, Token::Constant)]);
        let variables = match kind {
            "hexstr" => return constant(self.parse::<String>(value).ok().and_then(|text| parse_hex(&text))),
            "bool" => return constant(self.parse::<bool>(value).ok().map(Into::into)),
            "runtime_data" | "local" => return Ok(vec![self.parse(value).map_or(Token::Unknown, Token::Parameter)]),
            "string" => return Ok(vec![Token::Unknown]),
            "calculation" => {
                let inputs = self.calculations.find(&self.parse(value)?, at)?;
                return self.budget.spend_items(inputs.len(), at).map(|()| inputs.clone());
            }
            // A primitive that is not known has been given a whole array.
            "register_array" | "counter_array" | "meter_array" => {
                return Ok(vec![Token::Constant(0.into()), self.create_access(kind, &self.parse(value)?, 1, at)?]);
            }
            "field" => vec![self.intern_field(self.headers.find_field(&self.parse(value)?, at)?, at)?],
            "extern" => {
                let name = self.parse(value)?;
                self.state.find(kind, &name, at)?;
                vec![self.intern_variable(format!("extern {name}"), Role::Field)]
            }
            "stack_field" => {
                let (stack, name): FieldName = self.parse(value)?;
                let mut variables = Vec::new();
                for header in self.headers.find_headers("header_stack", &stack, at)? {
                    variables.push(self.intern_field(self.headers.find_header_field(header, &name, at)?, at)?);
                    variables.push(self.intern_field(HeaderField::validity(header), at)?);
                }
                variables
            }
            _ if HEADER_KINDS.contains(&kind) => match self.headers.find_headers(kind, &self.parse(value)?, at)? {
                headers if !is_validity => self.intern_headers(&headers, at)?,
                headers => headers.iter().map(|&it| self.intern_field(HeaderField::validity(it), at)).try_collect()?,
            },
            _ => return Err(at.error(format!("unknown operand type {kind:?}"))),
        };
        let list = (variables.len() != 1).then(|| Token::apply(LIST, variables.len()));
        Ok(variables.into_iter().map(Token::Variable).chain(list).collect())
    }
}

/// Returns the tasks for `operator`, in reverse order.
fn expand_operator<'a>(operator: &str, term: &OperandJson<'a>, at: &Location) -> Result<Vec<Task<'a>>> {
    let right = term.right.ok_or_else(|| at.error(format!("operator {operator} has no right operand")))?;
    let (operator, operands) = match operator {
        // A truth value is a bit either way.
        "b2d" | "d2b" => return Ok(vec![Task::Operand(right)]),
        "valid" | "valid_union" => return Ok(vec![Task::Validity(right)]),
        // On the right is a member's position, not an operand.
        "access_field" | "access_union_header" => (format!("member {}", right.get()), [term.left, None, None]),
        _ => (operator.into(), [term.cond, term.left, Some(right)]),
    };
    let apply = Task::Emit(Token::Apply(operator, operands.iter().flatten().count()));
    Ok([apply].into_iter().chain(operands.into_iter().flatten().rev().map(Task::Operand)).collect())
}
