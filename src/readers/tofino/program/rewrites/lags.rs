//! The dependencies that the compiler would find in a rewritten program, from those of the build.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::model::DependencyKind::{self, BranchOrder, Control, ReadWrite, WriteRead, WriteWrite};
use crate::readers::tofino::NodeId;
use crate::readers::tofino::program::Nodes;

/// A dependency, with one of the fields that cause it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldLag<'a> {
    pub from: NodeId,
    pub to: NodeId,
    pub kind: DependencyKind,
    pub field: Option<&'a str>,
}

pub type FieldLags<'a> = BTreeSet<FieldLag<'a>>;

/// Removes the dependencies on the write of `field` by `writer`. The compiler links a write only to the accesses since
/// the previous write, so the accesses before `writer` now reach the writers after it.
pub fn remove_write<'a>(lags: &mut FieldLags<'a>, writer: NodeId, field: &'a str) {
    let is_on_write = |lag: &FieldLag| match lag.kind {
        WriteRead => lag.from == writer,
        ReadWrite => lag.to == writer,
        WriteWrite => lag.from == writer || lag.to == writer,
        _ => false,
    };
    let removed = lags.extract_if(.., |lag| lag.field == Some(field) && is_on_write(lag)).collect_vec();
    let (earlier, later): (Vec<_>, Vec<_>) = removed.into_iter().partition(|lag| lag.to == writer);
    for (before, after) in earlier.iter().cartesian_product(&later) {
        match (before.kind, after.kind) {
            (WriteWrite, kind) | (kind, WriteWrite) => _ = lags.insert(FieldLag { to: after.to, kind, ..*before }),
            _ => {}
        }
    }
}

/// Removes the dependencies on the read of `field` by `reader`.
pub fn remove_read(lags: &mut FieldLags, reader: NodeId, field: &str) {
    lags.retain(|lag| {
        lag.field != Some(field) || ![(WriteRead, lag.to), (ReadWrite, lag.from)].contains(&(lag.kind, reader))
    });
}

/// Gives `statement` the dependencies of `test`, of which it gets a copy.
pub fn copy_test(lags: &mut FieldLags, test: NodeId, statement: NodeId) {
    let replace = |id: NodeId| if id == test { statement } else { id };
    let own =
        lags.iter().filter(|lag| ![Control, BranchOrder].contains(&lag.kind) && [lag.from, lag.to].contains(&test));
    let copies = own.map(|lag| FieldLag { from: replace(lag.from), to: replace(lag.to), ..*lag }).collect_vec();
    lags.extend(copies.into_iter().filter(|lag| lag.from != lag.to));
}

/// Lists the dependencies that follow from the structure of `nodes`: control, and with `has_nesting` the order of
/// branches that the data dependencies in `lags` imply (`DepStagesThruDomFrontier` in table_dependency_graph.cpp).
pub fn derive_structural_lags<'a>(nodes: &Nodes, lags: &FieldLags<'a>, has_nesting: bool) -> FieldLags<'a> {
    let arcs = nodes.graph.list_control_arcs();
    let mut derived: FieldLags =
        arcs.clone().map(|(from, to)| FieldLag { from, to, kind: Control, field: None }).collect();
    if !has_nesting {
        return derived;
    }
    let inside = nodes.graph.compute_reachable(arcs.clone());
    let parents: BTreeMap<NodeId, NodeId> = arcs.map(|(parent, child)| (child, parent)).collect();
    for lag in lags.iter().filter(|lag| ![Control, BranchOrder].contains(&lag.kind)) {
        let ancestors = std::iter::successors(Some(lag.to), |id| parents.get(id).copied());
        let outermost = ancestors.take_while(|&id| !inside[id].contains(lag.from.index())).last();
        if let Some(to) = outermost.filter(|_| !inside[lag.from].contains(lag.to.index())) {
            let sources = inside[lag.from].ones().map(NodeId::new);
            derived.extend(sources.map(|from| FieldLag { from, to, kind: BranchOrder, field: lag.field }));
        }
    }
    derived
}
