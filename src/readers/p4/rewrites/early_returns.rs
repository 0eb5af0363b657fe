//! p4c compiles `return` to a flag, which it tests before all later statements. With those statements in the branch
//! that does not return, the flag and its tests are not needed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::flow_edit::{Adoption, FlowEdit, FoundRewrite, create_rewrite};
use crate::model::program::rewrite::RewritePattern;
use crate::model::{Result, format_list};
use crate::readers::p4::dataflow::{CaseId, list_effects};
use crate::readers::p4::{Budget, Declarations, Effect, FlowNode, SourceSite, Token, Variable, list_variables};

/// How many lines of `return` statements a description names.
const MAX_LISTED_RETURNS: usize = 4;

pub fn find_early_returns(
    nodes: &[FlowNode],
    declarations: &Declarations,
    budget: &Budget,
) -> Result<Vec<FoundRewrite>> {
    let mut found = Vec::new();
    for (flag, _) in declarations.variables.iter_enumerated().filter(|(_, declared)| declared.is_return_flag()) {
        for node in nodes {
            budget.spend_items(node.cases.len() + list_effects(node).count(), &node.at)?;
        }
        found.extend(remove_flag(nodes, flag));
    }
    Ok(found)
}

/// Returns `None` if `flag` has any other use than p4c's, or if the rewrite would need two copies of a statement.
fn remove_flag(nodes: &[FlowNode], flag: Variable) -> Option<FoundRewrite> {
    let (mut edit, mut returns, mut joins_tests) = (FlowEdit::default(), Vec::new(), false);
    // By node, the edges into it after the rewrite, each with whether its packets have returned.
    let mut incoming = BTreeMap::<usize, Vec<(CaseId, usize, Option<bool>)>>::new();
    for (index, node) in nodes.iter().enumerate() {
        let edges = incoming.remove(&index).unwrap_or_default();
        if let Some((_, true_case)) = node.get_tested_flag().filter(|&(tested, _)| tested == flag) {
            edit.deleted_tests.insert(index, 1 - true_case);
            let remaining = edges.iter().filter(|edge| edge.2 == Some(false)).map(|edge| edge.0.0).collect_vec();
            let branches = find_continuing_branches(nodes, &edit, index, &remaining, &returns)?;
            joins_tests |= branches.len() > 1;
            edit.adoptions.extend(branches.last());
            for (case_id, old_next, has_returned) in edges {
                let next = *node.cases[if has_returned? { true_case } else { 1 - true_case }].next.first()?;
                edit.redirects.insert((case_id, old_next), next);
                next.into_iter()
                    .for_each(|next| incoming.entry(next).or_default().push((case_id, old_next, has_returned)));
            }
            continue;
        }
        if node.reads.contains(&flag) || list_effects(node).any(|it| list_variables(it.expression()).contains(&flag)) {
            return None;
        }
        let before = if edges.is_empty() {
            Some(false)
        } else {
            edges.iter().map(|edge| edge.2).all_equal_value().ok().flatten()
        };
        for (case_index, case) in node.cases.iter().enumerate() {
            let mut has_returned = before;
            for (statement_index, statement) in case.action.statements.iter().enumerate() {
                if !statement.effects.iter().any(|effect| effect.written().contains(&flag)) {
                    continue;
                }
                let [Effect::Assign(_, value)] = &statement.effects[..] else { return None };
                let ([Token::Constant(value)], false) = (&value[..], case.action.has_jumps()) else { return None };
                has_returned = Some(value.bits() > 0);
                edit.deleted_statements.insert(((index, case_index), statement_index));
                let site = SourceSite { node: index, statement: Some((case_index, statement_index)) };
                returns.extend((value.bits() > 0).then_some(site));
            }
            for &next in case.next.iter().flatten() {
                incoming.entry(next).or_default().push(((index, case_index), next, has_returned));
            }
        }
    }
    let mut rewrite = create_rewrite(nodes, RewritePattern::EarlyReturn, Default::default(), &returns);
    let lines = format_list(&rewrite.lines.iter().map(ToString::to_string).collect_vec(), MAX_LISTED_RETURNS);
    let join = if joins_tests { "join the nested tests around it with `&&`, " } else { "" };
    rewrite.change =
        format!("delete `return` at {lines}, {join}and move the code after it into the branch that does not return");
    rewrite.condition = "all later statements of the control move, so that no packet that returned runs them".into();
    (!edit.deleted_tests.is_empty() && !rewrite.lines.is_empty()).then_some(FoundRewrite { rewrite, edit })
}

/// Finds the branches that the packets take which reach `test` from the `remaining` nodes, and no packet that runs one
/// of the `returns`, outermost first. Returns `None` if there are several, unless `&&` can join their tests into one.
fn find_continuing_branches(
    nodes: &[FlowNode],
    edit: &FlowEdit,
    test: usize,
    remaining: &[usize],
    returns: &[SourceSite],
) -> Option<Vec<Adoption>> {
    // Each edge after the rewrite so far, with its successor before the rewrite.
    let list_edges = |node: usize| {
        let cases = nodes[node].cases.iter().enumerate().filter(move |_| !edit.deleted_tests.contains_key(&node));
        let edges = cases.flat_map(move |(case, own)| own.next.iter().flatten().map(move |&old| ((node, case), old)));
        edges.filter_map(|edge| Some((edge.1, edit.redirects.get(&edge).copied().unwrap_or(Some(edge.1))?)))
    };
    let returning: BTreeSet<usize> = returns.iter().map(|site| site.node).collect();
    let (mut may_return, mut leads_to_test, mut entries) = (returning.clone(), BTreeSet::from([test]), BTreeSet::new());
    for node in (0..test).rev() {
        let edges_to_test = list_edges(node)
            .filter(|&(_, next)| leads_to_test.contains(&next) && (next != test || remaining.contains(&node)));
        let edges_to_test = edges_to_test.collect_vec();
        if list_edges(node).any(|(_, next)| may_return.contains(&next)) || returning.contains(&node) {
            may_return.insert(node);
            entries.extend(edges_to_test.into_iter().map(|(successor, next)| (node, successor, next)));
        } else if !edges_to_test.is_empty() {
            leads_to_test.insert(node);
        }
    }
    // In `if (a) { if (b) { ...; return; } }`, each test leads only to the next one and to `test`.
    let is_plain_if = |&(node, _, next): &(usize, usize, usize)| nodes[node].table().is_none() && next == test;
    let can_join = |(outer, inner): (&(usize, _, _), &(usize, _, _))| {
        is_plain_if(outer) && is_plain_if(inner) && nodes[outer.0].successors().contains(&inner.0)
    };
    let branches = entries.iter().map(|&(parent, successor, _)| Adoption { test, parent, successor });
    entries.iter().tuple_windows().all(can_join).then(|| branches.collect())
}
