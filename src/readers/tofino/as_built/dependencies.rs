//! The compiler's dependencies, as lags between placed tables.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::model::{Delay, DependencyKind, Lag};
use crate::readers::tofino::{Edge, Graph, GraphNode, Phv, PlacedId, Tables};

/// The fields behind each kind of lag between two tables. One that names no field is kept by itself.
#[derive(Default)]
struct Lags(IndexMap<(PlacedId, PlacedId, DependencyKind, u32, bool), IndexSet<String>>);

impl Lags {
    fn add(&mut self, from: Option<PlacedId>, to: Option<PlacedId>, kind: DependencyKind, lag: u32, fields: &[String]) {
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| from != to) {
            self.0.entry((from, to, kind, lag, fields.is_empty())).or_default().extend(fields.iter().cloned());
        }
    }
}

pub(super) fn list_lags(tables: &Tables, phv: Option<&Phv>) -> Vec<Lag> {
    let (before, after, mut lags) = (&tables.graphs.before, &tables.graphs.after, Lags::default());
    let accesses = phv.map(Phv::index_accesses);
    let mut match_pairs = HashSet::new();
    let mut add = |graph: &Graph, edge: &Edge, from: Option<PlacedId>, to: Option<PlacedId>| {
        let Edge { kind, fields, .. } = edge;
        // The compiler does not name the fields that an action or a gateway reads.
        let passed = accesses.as_ref().zip(to).filter(|_| fields.is_empty() && *kind == DependencyKind::WriteRead);
        let passed = passed.map(|(accesses, to)| {
            let tested = tables.get_gateway(to).into_iter().flat_map(GraphNode::get_tested_fields).collect_vec();
            accesses.list_passed_fields(&graph.nodes[edge.from].name, &tables.get_node(to).name, &tested)
        });
        let is_split = from.zip(to).is_some_and(|(from, to)| tables.get_parts(from).contains(&to));
        let kind = if is_split && *kind == DependencyKind::Control { DependencyKind::Part } else { *kind };
        match_pairs.extend(from.zip(to).filter(|_| edge.get_delay() == Some(Delay::Match)));
        lags.add(from, to, kind, edge.get_lag(), passed.as_ref().unwrap_or(fields));
    };
    // Merging a gateway into a later table of its branch reverses some edges of this graph, which bind nothing.
    let is_reversed = |edge: &&Edge| {
        after.nodes[edge.from]
            .stage
            .zip(after.nodes[edge.to].stage)
            .is_some_and(|(from, to)| to < from + edge.get_lag())
    };
    for edge in after.dependencies.iter().filter(|edge| !is_reversed(edge)) {
        add(after, edge, tables.of_after[edge.from], tables.of_after[edge.to]);
    }
    // These are what the compiler kept to. The graph after placement lacks the exits and the overlays among them.
    for edge in &before.dependencies {
        add(before, edge, tables.of_before[edge.from].last().copied(), tables.of_before[edge.to].first().copied());
    }
    // Two parts may meet in a stage: that stands for the one part which a recompile would make of them.
    for (&from, &to) in tables.of_before.iter().flat_map(|parts| parts.iter().tuple_windows()) {
        if tables.placed[from].stage < tables.placed[to].stage {
            lags.add(Some(from), Some(to), DependencyKind::Part, 0, &[]);
        }
    }
    let lag = |((from, to, kind, lag, _), fields): (_, IndexSet<String>)| Lag {
        from: tables.get_name(from),
        to: tables.get_name(to),
        lag,
        kind: Some(kind),
        delay: (kind == DependencyKind::WriteRead && match_pairs.contains(&(from, to))).then_some(Delay::Match),
        variables: fields.into_iter().collect(),
        meta: None,
        at: tables.graphs.file.clone(),
    };
    lags.0.into_iter().map(lag).collect()
}
