//! Makes the nodes of all pipelines into one flow, with unique names and in order.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::Resolver;
use crate::model::program::flow_order::sort_in_flow_order;
use crate::model::{Block, Program, Result};
use crate::readers::p4::ir::{
    Action, Case, Effect, FlowNode, MatchTable, NodeKind, Role, Statement, Successor, Token, Variable, uses_array,
};

/// Block names are unique in a program, so a name that several pipelines use becomes `pipeline.name`.
pub fn qualify_repeated_names(nodes: &mut [FlowNode], notes: &mut Vec<String>) {
    let qualified_names = nodes.iter().map(|node| (&node.name, &node.pipeline)).unique();
    let repeated: HashSet<String> = qualified_names.map(|(name, _)| name).duplicates().cloned().collect();
    for node in nodes.iter_mut().filter(|node| repeated.contains(&node.name)) {
        notes.push(format!("several pipelines have a block {0}, so each is called PIPELINE.{0}", node.name));
        node.name = format!("{}.{}", node.pipeline, node.name);
    }
}

/// A condition that reads a register, as an action that leaves its outcome in a variable.
pub struct StatefulTest {
    node: usize,
    outcome: Variable,
    action: Action,
}

pub fn find_stateful_tests(nodes: &[FlowNode], resolver: &mut Resolver) -> Vec<StatefulTest> {
    let mut tests = Vec::new();
    for (node, FlowNode { name, kind, snippet, at, .. }) in nodes.iter().enumerate() {
        if let NodeKind::Conditional(condition) = kind
            && uses_array(condition)
        {
            let outcome = resolver.intern_variable(format!("outcome of {name}"), Role::Local);
            let statements =
                vec![Statement { effects: vec![Effect::Assign(outcome, condition.clone())], snippet: snippet.clone() }];
            let action = Action { name: name.clone(), statements, at: at.clone(), ..Action::default() };
            tests.push(StatefulTest { node, outcome, action });
        }
    }
    tests
}

/// Only actions use arrays, so each such conditional becomes its action, and a test of the outcome.
pub fn split_stateful_tests<'n>(nodes: &mut Vec<FlowNode<'n>>, tests: &'n [StatefulTest]) {
    for StatefulTest { node, outcome, action } in tests {
        let cases = vec![Case { action, next: [Some(nodes.len())].into() }];
        let FlowNode { name, pipeline, snippet, at, .. } = &nodes[*node];
        let (pipeline, snippet, at) = (pipeline.clone(), snippet.clone(), at.clone());
        let (is_entry, kind) = (nodes[*node].is_entry, NodeKind::Table(MatchTable::default()));
        let fetch = FlowNode { name: name.clone(), is_entry, pipeline, kind, reads: [].into(), cases, snippet, at };
        let test = std::mem::replace(&mut nodes[*node], fetch);
        let kind = NodeKind::Conditional(vec![Token::Variable(*outcome)]);
        let name = format!("{}/test", test.name);
        nodes.push(FlowNode { name, kind, is_entry: false, reads: [*outcome].into(), ..test });
    }
}

/// Sorts `nodes` topologically. Fails on a cycle, or a repeated name.
pub fn sort_nodes(mut nodes: Vec<FlowNode>) -> Result<Vec<FlowNode>> {
    let block = |node: &FlowNode| {
        let next = node.successors().unique().map(|next| nodes[next].name.clone()).collect();
        Block { name: node.name.clone(), next, origin: node.at.clone().into(), ..Block::default() }
    };
    let skeleton = Program { blocks: nodes.iter().map(block).collect(), ..Program::default() };
    let positions: HashMap<&String, usize> =
        sort_in_flow_order(&skeleton)?.into_iter().map(|block| &block.name).zip(0..).collect();
    let moved = |next: &Successor| next.map(|old| positions[&skeleton.blocks[old].name]);
    for node in &mut nodes {
        node.cases.iter_mut().for_each(|case| case.next = case.next.iter().map(moved).collect());
        if let NodeKind::Table(table) = &mut node.kind {
            table.after_hit = table.after_hit.iter().map(moved).collect();
        }
    }
    nodes.sort_by_cached_key(|node| positions[&node.name]);
    Ok(nodes)
}
