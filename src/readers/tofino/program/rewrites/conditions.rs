//! Parses the text of a gateway's condition, as far as it consists of comparisons and Boolean operators.

use crate::readers::p4::ir::{Expression, Token, Variable};
use crate::readers::tofino::graph::list_condition_fields;

/// Deeper subexpressions are opaque.
const MAX_DEPTH: usize = 32;

/// The binary operators as the compiler prints them and as tokens name them, by rising precedence.
const OPERATORS: [(&str, &str); 8] = [
    (" || ", "or"),
    (" && ", "and"),
    (" == ", "=="),
    (" != ", "!="),
    (" <= ", "<="),
    (" >= ", ">="),
    (" < ", "<"),
    (" > ", ">"),
];

pub fn parse_condition<'a>(text: &'a str, intern: &mut impl FnMut(&'a str) -> Variable) -> Expression {
    // A gateway without a test of its own is printed as nothing or as `<null>`.
    if text.is_empty() || text.starts_with('<') {
        return vec![Token::Unknown];
    }
    parse_expression(text, if text.contains('?') { 0 } else { MAX_DEPTH }, intern)
}

fn parse_expression<'a>(text: &'a str, depth: usize, intern: &mut impl FnMut(&'a str) -> Variable) -> Expression {
    if let Some(depth) = depth.checked_sub(1) {
        for (symbol, operator) in OPERATORS {
            if let Some(offset) = list_top_level_offsets(text).filter(|&it| text[it..].starts_with(symbol)).last() {
                let operands = [&text[..offset], &text[offset + symbol.len()..]];
                let mut tokens = operands.map(|operand| parse_expression(operand, depth, intern)).concat();
                tokens.push(Token::apply(operator, 2));
                return tokens;
            }
        }
        let is_one_operand = list_top_level_offsets(text).all(|offset| !text[offset..].starts_with(' '));
        if let Some(operand) = text.strip_prefix('!').filter(|_| is_one_operand) {
            return [parse_expression(operand, depth, intern), vec![Token::apply("not", 1)]].concat();
        }
        let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        if let Some(inner) = inner.filter(|_| list_top_level_offsets(text).count() == 1) {
            return parse_expression(inner, depth, intern);
        }
    }
    if let Ok(number) = text.parse::<u128>() {
        return vec![Token::Constant(number.into())];
    }
    let mut tokens: Expression = list_condition_fields(text).map(|field| Token::Variable(intern(field))).collect();
    // Any other term, such as a slice, equals only the same text over the same values.
    if list_condition_fields(text).next() != Some(text) {
        tokens.push(Token::apply(&format!("`{text}`"), tokens.len()));
    }
    tokens
}

/// Lists the byte offsets of the characters that no parentheses enclose. An opening one counts, a closing one does not.
fn list_top_level_offsets(text: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    text.char_indices().filter_map(move |(offset, letter)| {
        let is_top_level = depth == 0;
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        is_top_level.then_some(offset)
    })
}
