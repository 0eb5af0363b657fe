//! The user's own `@stage` annotations, from the preprocessed source that `-g` keeps.

use std::collections::HashMap;

use itertools::Itertools;

use super::lexer::{TokenKind, tokenize};

/// By the name in its declaration, the first stage that the source gives a table. Where several tables have one name,
/// a hint counts only if all have one.
pub(super) fn find_stage_hints(source: &str) -> HashMap<String, u32> {
    let tokens = tokenize(source.as_bytes()).into_iter().filter(|token| token.kind != TokenKind::Directive);
    let tokens = tokens.filter_map(|token| source.get(token.span)).collect_vec();
    // A table's annotations lie between the last brace or semicolon and its name.
    let declarations = tokens.split(|token| ["{", "}", ";"].contains(token)).filter_map(|tokens| {
        let [annotations @ .., "table", name] = tokens else { return None };
        let stages = annotations.array_windows().filter_map(|window| match window {
            ["@", "stage", "(", stage] | ["@", "pragma", "stage", stage] => stage.parse::<u32>().ok(),
            _ => None,
        });
        Some((*name, stages.min()))
    });
    let hints = declarations.into_grouping_map().min();
    hints.into_iter().filter_map(|(name, stage)| Some((name.into(), stage?))).collect()
}
