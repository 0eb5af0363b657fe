//! Pairs of dependent tables of which no packet applies both. Other statements can lie between them, so that `else`
//! cannot join their conditions, but an annotation tells the compiler the same.

use std::collections::{BTreeSet, HashMap};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::flow_edit::{FlowEdit, FoundRewrite, create_rewrite};
use crate::model::Result;
use crate::model::program::rewrite::RewritePattern;
use crate::readers::p4::dataflow::{CaseId, Dataflow, PacketState, list_effects};
use crate::readers::p4::{FlowNode, SourceSite, Variable, list_variables};

/// The variables that a table reads or writes, and those that it writes.
struct TableAccesses {
    accessed: BTreeSet<Variable>,
    written: BTreeSet<Variable>,
}

impl TableAccesses {
    fn new(node: &FlowNode) -> Self {
        let written: BTreeSet<_> =
            list_effects(node).flat_map(|it| it.written()).copied().chain(node.meter_result()).collect();
        let read = list_effects(node).flat_map(|effect| list_variables(effect.expression()));
        Self { accessed: read.chain(node.reads.union(&written).copied()).collect(), written }
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        !self.written.is_disjoint(&other.accessed) || !other.written.is_disjoint(&self.accessed)
    }
}

pub fn find_exclusive_tables(
    nodes: &[FlowNode],
    dataflow: &mut Dataflow,
    packets_after: &HashMap<CaseId, PacketState>,
) -> Result<Vec<FoundRewrite>> {
    let get_states =
        |node: usize| (0..nodes[node].cases.len()).filter_map(move |case| packets_after.get(&(node, case)));
    let is_candidate = |&node: &usize| {
        nodes[node].has_key() && nodes[node].snippet.source.is_some() && get_states(node).next().is_some()
    };
    let tables =
        (0..nodes.len()).filter(is_candidate).map(|node| (node, TableAccesses::new(&nodes[node]))).collect_vec();
    let mut found = Vec::new();
    for (position, (first, accesses)) in tables.iter().enumerate() {
        dataflow.executor.budget.spend(nodes.len() * (1 + accesses.accessed.len()), &nodes[*first].at)?;
        let mut reachable = FixedBitSet::with_capacity(nodes.len());
        reachable.insert(*first);
        for (index, node) in nodes.iter().enumerate().skip(*first) {
            if reachable.contains(index) {
                reachable.extend(node.successors());
            }
        }
        let later =
            tables[position + 1..].iter().filter(|it| reachable.contains(it.0) && accesses.conflicts_with(&it.1));
        let mut exclusive: BTreeSet<usize> = later.map(|&(node, _)| node).collect();
        let Some(&last_node) = exclusive.last() else { continue };
        dataflow.visit_after_node(*first, get_states(*first), last_node, &mut |case| {
            _ = exclusive.remove(&case.case_id.0)
        })?;
        found.extend(exclusive.into_iter().map(|second| describe_pair(nodes, [*first, second])));
    }
    Ok(found)
}

fn describe_pair(nodes: &[FlowNode], tables: [usize; 2]) -> FoundRewrite {
    let [first, second] = tables.map(|node| &nodes[node].name);
    let sites = tables.map(|node| SourceSite { node, statement: None });
    let change = format!(
        "declare the exclusive conditions of {first} and {second}: add @ignore_table_dependency({first:?}) to {}",
        sites[1].describe(nodes)
    );
    let condition = format!("no packet applies both {first} and {second}, as none does in this source");
    let rewrite = create_rewrite(nodes, RewritePattern::ExclusiveTables, [change, condition], &sites);
    FoundRewrite { rewrite, edit: FlowEdit { independent_tables: vec![tables], ..FlowEdit::default() } }
}
