//! Consecutive `if` statements whose conditions exclude each other. With `else`, a packet that has run one branch skips
//! the later tests, so their branches do not depend on it. This is jump threading that copies no statement.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::flow_edit::{Adoption, FlowEdit, FoundRewrite, create_rewrite};
use crate::model::Result;
use crate::model::program::rewrite::RewritePattern;
use crate::readers::p4::dataflow::{CaseId, Dataflow, PacketState};
use crate::readers::p4::{FlowNode, SourceSite};

pub fn find_else_chains(
    nodes: &[FlowNode],
    dataflow: &mut Dataflow,
    packets_after: &HashMap<CaseId, PacketState>,
) -> Result<Vec<FoundRewrite>> {
    let (post_dominators, declarations) = (compute_post_dominators(nodes), dataflow.executor.declarations);
    let is_generated = |node: usize| nodes[node].reads.iter().any(|&it| declarations.variables[it].is_return_flag());
    let get_key =
        |node: usize| nodes[node].snippet.source.as_ref().map(|it| (&it.file, it.line, &nodes[node].snippet.text));
    let copy_counts = (0..nodes.len()).filter(|&node| nodes[node].table().is_none()).counts_by(get_key);
    // A control that is instantiated twice has two copies of each test, and one `else` would change both.
    let is_editable = |node: usize| {
        nodes[node].table().is_none()
            && !is_generated(node)
            && get_key(node).is_some()
            && copy_counts[&get_key(node)] == 1
    };

    // By node, the edges into it once all earlier tests are under `else`, each with its successor before that.
    let mut incoming = HashMap::<usize, Vec<(CaseId, usize)>>::new();
    let (mut chains, mut chain_before) = (Vec::<FlowEdit>::new(), HashMap::<usize, usize>::new());
    for (test, node) in nodes.iter().enumerate() {
        for (case, own) in node.cases.iter().enumerate() {
            own.next.iter().flatten().for_each(|&next| incoming.entry(next).or_default().push(((test, case), next)));
        }
        let edges = incoming.remove(&test).unwrap_or_default();
        if !is_editable(test)
            || edges.len() < 2
            || edges.iter().any(|&((from, _), _)| nodes[from].table().is_none() && is_generated(from))
        {
            continue;
        }
        let (end, mut skipping, mut remaining) = (post_dominators[test], Vec::new(), Vec::new());
        for edge in edges {
            let packets = packets_after.get(&edge.0);
            let skips = packets.map_or(Ok(false), |packets| skips_all_tables(nodes, dataflow, packets, test, end))?;
            if skips { &mut skipping } else { &mut remaining }.push(edge);
        }
        let [((parent, _), successor)] = remaining[..] else { continue };
        if !is_editable(parent) {
            continue;
        }
        let chain = chain_before.get(&test).copied().unwrap_or_else(|| {
            chains.push(FlowEdit::default());
            chains.len() - 1
        });
        chains[chain].adoptions.push(Adoption { test, parent, successor });
        chains[chain].redirects.extend(skipping.iter().map(|&edge| (edge, (end < nodes.len()).then_some(end))));
        incoming.entry(end).or_default().extend(skipping);
        chain_before.insert(end, chain);
    }
    Ok(chains.into_iter().map(|edit| describe_chain(nodes, edit)).collect())
}

/// Returns the immediate post-dominator of each node. The end of the pipeline has the index `nodes.len()`.
fn compute_post_dominators(nodes: &[FlowNode]) -> Vec<usize> {
    let mut post_dominators = vec![nodes.len(); nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let successors = node.cases.iter().flat_map(|case| &case.next).map(|next| next.unwrap_or(nodes.len()));
        let common = successors.reduce(|mut a, mut b| {
            while a != b {
                (a, b) = (post_dominators[a.min(b)], a.max(b));
            }
            a
        });
        post_dominators[index] = common.unwrap_or(nodes.len());
    }
    post_dominators
}

/// Whether `packets` pass only conditionals from `test` to its post-dominator `end`.
fn skips_all_tables(
    nodes: &[FlowNode],
    dataflow: &mut Dataflow,
    packets: &PacketState,
    test: usize,
    end: usize,
) -> Result<bool> {
    let mut pending = BTreeSet::from([test]);
    while let Some(node) = pending.pop_first().filter(|&node| node < end) {
        if nodes[node].table().is_some() {
            return Ok(false);
        }
        let cases = dataflow.list_feasible_cases(node, packets)?;
        pending.extend(cases.into_iter().flat_map(|case| nodes[node].cases[case].next.iter().flatten()));
    }
    Ok(true)
}

fn describe_chain(nodes: &[FlowNode], edit: FlowEdit) -> FoundRewrite {
    let get_site = |node: usize| SourceSite { node, statement: None };
    let (mut change, mut sites) = (String::new(), Vec::<SourceSite>::new());
    for &Adoption { test, parent, successor } in &edit.adoptions {
        let [test_text, parent_text] = [test, parent].map(|node| get_site(node).describe(nodes));
        // p4c turns `if (!c) A` into `if (c) {} else A`, so the true case may be either branch of the source.
        let is_else = nodes[parent].cases[1].next.contains(&Some(successor));
        let branch = if is_else { "`else`" } else { "empty or missing branch" };
        change += &match sites.last() {
            Some(previous) if is_else && previous.node == parent => format!(", and chain {test_text} with `else`"),
            Some(_) => format!(", and move {test_text} into the {branch} of {parent_text}"),
            None => format!("move {test_text} into the {branch} of {parent_text}"),
        };
        sites.push(get_site(test));
    }
    let condition = "a packet that runs one of these branches fails the later tests, as it does in this source".into();
    FoundRewrite { rewrite: create_rewrite(nodes, RewritePattern::MissingElse, [change, condition], &sites), edit }
}
