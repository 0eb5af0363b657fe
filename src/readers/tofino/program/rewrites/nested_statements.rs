//! Statements that can leave their `if` for a copy of it. On a chip with nesting, other tables can then lie between the
//! two.

use itertools::Itertools;

use super::tree::ControlTree;
use crate::model::Construct;
use crate::model::program::rewrite::{Rewrite, RewritePattern};
use crate::readers::tofino::program::{Accesses, Nodes};
use crate::readers::tofino::{Names, NodeId};

#[derive(Clone, Copy)]
pub struct StatementMove {
    pub statement: NodeId,
    pub test: NodeId,
    /// Whether the copy follows `test`, or else precedes it.
    pub is_after: bool,
}

pub fn find_moves(
    nodes: &Nodes,
    accesses: &Accesses,
    tree: &ControlTree,
    names: &Names,
) -> Vec<(Rewrite, StatementMove)> {
    let (graph, mut found) = (nodes.graph, Vec::new());
    let inside = graph.compute_reachable(graph.list_control_arcs());
    let list_inside = |id: NodeId| inside[id].ones().map(NodeId::new);
    let parent_counts = tree.sequences.values().flatten().counts();
    let is_authored =
        |id: NodeId| !nodes.get_name(id).contains('$') && parent_counts[&id] == 1 && !graph.nodes[id].is_partitioned;
    let has_edge = graph.dependencies.iter().filter(|edge| !edge.is_derived).map(|edge| (edge.from, edge.to)).counts();
    let conflicts = |a: NodeId, b: NodeId| {
        [(a, b), (b, a)].into_iter().any(|(a, b)| {
            has_edge.contains_key(&(a, b))
                || !accesses.writes[a].is_disjoint(&accesses.writes[b])
                || !accesses.writes[a].is_disjoint(&accesses.reads[b])
        }) || graph.nodes[a].attached.iter().cartesian_product(&graph.nodes[b].attached).any(|(x, y)| x.name == y.name)
    };
    for (&(parent, outcome), sequence) in &tree.sequences {
        let Some(test) = parent.filter(|&id| graph.nodes[id].condition.is_some() && is_authored(id)) else { continue };
        let keeps_test = |id: NodeId| {
            accesses.writes[id].is_disjoint(&accesses.reads[test]) && graph.exits.iter().all(|exit| exit.0 != id)
        };
        // The compiler splits a wide condition into nested pieces, of which a statement cannot leave just one.
        let is_split =
            nodes.children[test].iter().any(|&child| graph.nodes[child].condition.is_some() && !is_authored(child));
        if nodes.children[test].len() < 2 || is_split || !list_inside(test).all(keeps_test) {
            continue;
        }
        for (index, &statement) in sequence.iter().enumerate() {
            let is_free_of =
                |others: &[NodeId]| others.iter().flat_map(|&id| list_inside(id)).all(|id| !conflicts(statement, id));
            let other_branch = nodes.children[test].iter().copied().filter(|id| !sequence.contains(id)).collect_vec();
            if !nodes.children[statement].is_empty() || !is_authored(statement) || !is_free_of(&other_branch) {
                continue;
            }
            let is_after = is_free_of(&sequence[index + 1..]);
            if is_after || is_free_of(&sequence[..index]) {
                let statement_move = StatementMove { statement, test, is_after };
                found.extend(
                    describe_move(nodes, names, statement_move, outcome).map(|rewrite| (rewrite, statement_move)),
                );
            }
        }
    }
    found
}

/// `outcome` is that of the test's branch that contains the statement.
fn describe_move(
    nodes: &Nodes,
    names: &Names,
    StatementMove { statement, test, is_after }: StatementMove,
    outcome: &str,
) -> Option<Rewrite> {
    let (node, test_node) = (&nodes.graph.nodes[statement], &nodes.graph.nodes[test]);
    let (test_line, line) = (names.find_source(&test_node.name)?, names.find_statement_source(node)?);
    let subject = match node.get_construct() {
        Construct::Table => format!("{}.apply() at {line}", node.name),
        _ => names.describe_node(node)?,
    };
    let (condition, side) = (names.format_condition(test_node), if is_after { "after" } else { "before" });
    // `format_condition` already negates a test that has only a false branch.
    let is_negated = test_node.condition.as_ref() != Some(&condition);
    let (branch, target) = match (outcome == "false") == is_negated {
        true => ("", "a copy of that test".into()),
        false => ("the `else` of ", format!("`if (!({condition}))`")),
    };
    Some(Rewrite {
        pattern: RewritePattern::NestedStatement,
        change: format!("move {subject} out of {branch}`if ({condition})` at {test_line}, into {target} {side} it"),
        condition: "the branches do not write the tested fields, and the statement does not depend on those that it passes, as in this source".into(),
        lines: vec![test_line, line],
        blocks: [statement, test].map(|id| nodes.get_name(id).into()).into(),
        fields: Vec::new(),
    })
}
