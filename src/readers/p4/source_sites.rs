//! Describes nodes, statements and generated variables by their P4 source.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{Declarations, Effect, FlowNode, Role, Snippet, Token, Variable};
use crate::model::Source;

/// A node, or a statement of one of its cases.
#[derive(Clone, Copy, PartialEq)]
pub struct SourceSite {
    pub node: usize,
    pub statement: Option<(usize, usize)>,
}

impl SourceSite {
    pub fn get_snippet<'n>(self, nodes: &'n [FlowNode]) -> &'n Snippet {
        let node = &nodes[self.node];
        self.statement.map_or(&node.snippet, |(case, statement)| &node.cases[case].action.statements[statement].snippet)
    }

    pub fn get_source(self, nodes: &[FlowNode]) -> Option<Source> {
        self.get_snippet(nodes).source.clone().or_else(|| nodes[self.node].snippet.source.clone())
    }

    /// Such as "`seen.read(x, i)` at a.p4:12".
    pub fn describe(self, nodes: &[FlowNode]) -> String {
        let FlowNode { name, cases, .. } = &nodes[self.node];
        let what = match (&self.get_snippet(nodes).text, self.statement, nodes[self.node].table()) {
            (_, None, Some(_)) if !name.starts_with("tbl_") => format!("table {name}"),
            (Some(text), None, None) => format!("`if ({text})`"),
            (Some(text), ..) => format!("`{text}`"),
            (None, None, None) => format!("condition {name}"),
            (None, None, Some(_)) => format!("table {name}"),
            (None, Some((case, _)), _) => format!("action {} of table {name}", cases[case].action.name),
        };
        self.get_source(nodes).into_iter().fold(what, |what, source| format!("{what} at {source}"))
    }
}

/// What a conditional, or a table that p4c wrapped around statements, stands for.
pub fn describe_node(nodes: &[FlowNode], node: usize) -> Option<String> {
    let FlowNode { name, snippet, cases, .. } = &nodes[node];
    let is_generated =
        ["tbl_", "node_", "_condition_"].iter().any(|start| name.starts_with(start)) && !nodes[node].has_key();
    let site = SourceSite { node, statement: None };
    match (&snippet.text, &snippet.source) {
        _ if !is_generated => None,
        (Some(_), _) => Some(site.describe(nodes)),
        (None, source) => {
            let what = if nodes[node].table().is_some() { "the statements of" } else { "a condition" };
            let what = format!("{what} {}", cases[0].action.name);
            Some(format!("{} at {}", what.trim_end(), source.as_ref()?))
        }
    }
}

/// What p4c's temporaries, and its flags for `return`, stand for.
pub fn describe_variables(nodes: &[FlowNode], declarations: &Declarations) -> BTreeMap<String, String> {
    let is_flag = |variable: Variable| declarations.variables[variable].is_return_flag();
    let mut writers = HashMap::<Variable, Vec<SourceSite>>::new();
    for (node, FlowNode { cases, .. }) in nodes.iter().enumerate() {
        for (case, statements) in cases.iter().map(|case| &case.action.statements).enumerate() {
            for (statement, effect) in
                statements.iter().enumerate().flat_map(|(at, own)| own.effects.iter().map(move |effect| (at, effect)))
            {
                let is_cleared = matches!(effect, Effect::Assign(_, value) if *value == [Token::Constant(0.into())]);
                let is_described = |&&variable: &&Variable| match is_flag(variable) {
                    true => !is_cleared,
                    false => declarations.variables[variable].role == Role::Temporary,
                };
                for &variable in effect.written().iter().filter(is_described) {
                    writers.entry(variable).or_default().push(SourceSite { node, statement: Some((case, statement)) });
                }
            }
        }
    }
    let meaning = |variable, sites: Vec<SourceSite>| match is_flag(variable) {
        true => {
            let lines = sites.iter().filter_map(|site| site.get_source(nodes)).map(|line| format!(" at {line}"));
            let lines = lines.unique().join(" and");
            format!("p4c's flag for the early `return`{lines}; with the rest under `else`, it needs none")
        }
        false => format!("p4c's temporary for {}", sites[0].describe(nodes)),
    };
    let name = |variable: Variable| declarations.variables[variable].name.clone();
    writers.into_iter().map(|(variable, sites)| (name(variable), meaning(variable, sites))).collect()
}
