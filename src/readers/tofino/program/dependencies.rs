//! The dependencies that hold in every compile.
//!
//! The compiler writes its graph after PHV allocation. Where that overlays two fields it adds an edge between their
//! users, and an instruction that clears or moves a field, which has dependencies of its own. All those are left out.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Accesses, Nodes, list_primitives};
use crate::model::{Chip, Delay, DependencyKind, Lag};
use crate::readers::tofino::{Edge, Graph, NodeId, Primitive, Table, TableAction, strip_gress};

/// An edge, with those of its fields that cause it in every compile.
type JustifiedEdge<'a> = (&'a Edge, BTreeSet<&'a str>);

pub(super) fn list<'a>(nodes: &Nodes<'a>, accesses: &Accesses<'a>, chip: &Chip) -> Vec<Lag> {
    let (overlays, earlier_rounds) = (Overlays::new(nodes, accesses), EarlierRounds::new(nodes));
    // Without nesting, an order of branches comes from an overlay or from a fallback of the compiler's.
    let can_bind = |edge: &&Edge| match edge.kind {
        DependencyKind::Overlay => false,
        DependencyKind::BranchOrder => chip.nesting,
        _ => true,
    };
    let edges = nodes.graph.dependencies.iter().filter(can_bind);
    let edges = edges.filter(|edge| edge.from != edge.to && nodes.is_kept(edge.from) && nodes.is_kept(edge.to));
    let (derived, direct): (Vec<_>, Vec<_>) = edges.partition(|edge| edge.is_derived);
    let direct = direct.into_iter().filter(|edge| earlier_rounds.all_have(nodes.graph, edge));
    let direct = direct.filter_map(|edge| Some((edge, overlays.find_causes(edge)?))).collect_vec();
    let derived = justify_derived_edges(nodes.graph, derived, &direct);
    let match_edges = direct.iter().filter(|(edge, _)| edge.get_delay() == Some(Delay::Match));
    let match_pairs: HashSet<_> = match_edges.map(|(edge, _)| (edge.from, edge.to)).collect();

    // One that names no field is kept by itself, since ignoring a field must not remove it.
    let mut lags: IndexMap<_, BTreeSet<&str>> = IndexMap::new();
    for (edge, fields) in direct.into_iter().chain(derived) {
        lags.entry((edge.from, edge.to, edge.kind, edge.get_lag(), fields.is_empty())).or_default().extend(fields);
    }
    let lags = lags.into_iter().map(|((from, to, kind, lag, _), fields)| Lag {
        from: nodes.get_name(from).into(),
        to: nodes.get_name(to).into(),
        lag,
        kind: Some(kind),
        delay: (kind == DependencyKind::WriteRead && match_pairs.contains(&(from, to))).then_some(Delay::Match),
        variables: fields.into_iter().map(String::from).collect(),
        meta: None,
        at: nodes.files.graphs.file.clone(),
    });
    lags.collect()
}

/// The compiler derives an edge from each last table in the branches of a dependency's source, to the branch that
/// holds its target. Such an edge stays if that dependency does.
fn justify_derived_edges<'a>(
    graph: &Graph,
    derived: Vec<&'a Edge>,
    direct: &[JustifiedEdge<'a>],
) -> Vec<JustifiedEdge<'a>> {
    let inside = graph.compute_reachable(graph.list_control_arcs());
    let around = graph.compute_reachable(graph.list_control_arcs().map(|(branch, inner)| (inner, branch)));
    let by_source =
        direct.iter().filter(|(edge, _)| edge.kind != DependencyKind::Control).into_group_map_by(|it| it.0.from);
    let justify = |edge: &'a Edge| {
        let candidates = around[edge.from].ones().filter_map(|source| by_source.get(&NodeId::new(source))).flatten();
        let causes = candidates.filter(|(cause, _)| {
            inside[edge.to].contains(cause.to.index()) && !inside[cause.from].contains(cause.to.index())
        });
        let causes = causes.map(|(_, fields)| fields).collect_vec();
        let has_fields = causes.iter().all(|fields| !fields.is_empty());
        let fields = causes.iter().copied().flatten().copied().filter(|_| has_fields).collect();
        (!causes.is_empty()).then_some((edge, fields))
    };
    derived.into_iter().filter_map(justify).collect()
}

/// The edges of the graphs before the earlier rounds of placement, by gress.
struct EarlierRounds<'a>(HashMap<&'a str, Vec<HashSet<EdgeKey<'a>>>>);

type EdgeKey<'a> = (&'a str, &'a str, DependencyKind);

fn get_edge_key<'a>(graph: &'a Graph, edge: &Edge) -> EdgeKey<'a> {
    (&graph.nodes[edge.from].name, &graph.nodes[edge.to].name, edge.kind)
}

impl<'a> EarlierRounds<'a> {
    fn new(nodes: &Nodes<'a>) -> Self {
        let rounds = nodes.files.graphs.earlier_rounds.iter().filter_map(|graph| {
            let edges = graph.dependencies.iter().map(|edge| get_edge_key(graph, edge));
            Some((graph.nodes.first()?.gress.as_str(), edges.collect()))
        });
        Self(rounds.into_group_map())
    }

    fn all_have(&self, graph: &'a Graph, edge: &Edge) -> bool {
        let mut rounds = self.0.get(graph.nodes[edge.from].gress.as_str()).into_iter().flatten();
        rounds.all(|edges| edges.contains(&get_edge_key(graph, edge)))
    }
}

/// Whether one action of `table` writes `field` and another does not. An initialization is added to every action that
/// does not write the field already (`getInitPointsForTable` in phv/analysis/), so such a write is the program's own.
fn is_written_selectively(table: &Table, field: &str) -> bool {
    let writes_field = |action: &TableAction| action.primitives.iter().any(|it| it.get_write() == Some(field));
    // The initialization of an overlaid field can stand in for that of `field`.
    let may_initialize = |action: &TableAction| action.primitives.iter().any(Primitive::may_be_initialization);
    let is_unchanged = |action| !writes_field(action) && !may_initialize(action) && !action.is_compiler_added_action;
    table.actions.iter().any(writes_field) && table.actions.iter().any(is_unchanged)
}

/// Tells the program's own writes from those that PHV allocation may have added.
struct Overlays<'a, 'b> {
    nodes: &'b Nodes<'a>,
    accesses: &'b Accesses<'a>,
    /// The targets of overlay edges.
    targets: HashSet<NodeId>,
}

impl<'a, 'b> Overlays<'a, 'b> {
    fn new(nodes: &'b Nodes<'a>, accesses: &'b Accesses<'a>) -> Self {
        let edges = nodes.graph.dependencies.iter().filter(|edge| edge.kind == DependencyKind::Overlay);
        Self { nodes, accesses, targets: edges.map(|edge| edge.to).collect() }
    }

    /// A table that initializes `field` has an edge from each other reader of the field that it replaces.
    fn may_be_initialization(&self, id: NodeId, field: &'a str) -> bool {
        let is_target = self.targets.contains(&id);
        let is_candidate = self.nodes.overlays.as_ref().map_or(is_target, |sharers| {
            let replaced = sharers.get(&(self.nodes.graph.nodes[id].gress.as_str(), field));
            replaced.is_some_and(|replaced| is_target || !replaced.is_disjoint(&self.accesses.reads[id]))
        });
        let writes = || list_primitives(self.nodes.tables[id]).filter(|primitive| primitive.get_write() == Some(field));
        let mut units = self.nodes.tables[id].into_iter().flat_map(Table::get_units);
        is_candidate
            && self.accesses.writes[id].contains(field)
            && writes().all(|it| it.may_be_initialization())
            && !units.any(|unit| is_written_selectively(unit, field))
    }

    /// The fields that cause `edge` in every compile; empty if it has no fields. `None` if it need not hold.
    fn find_causes(&self, edge: &'a Edge) -> Option<BTreeSet<&'a str>> {
        let Edge { from, to, kind, .. } = *edge;
        let mut fields: BTreeSet<&str> = edge.fields.iter().map(|field| strip_gress(field)).collect();
        // Only an action can be added, so a read by a key or a condition is the program's own.
        let writers: &[NodeId] = match kind {
            DependencyKind::WriteRead if !edge.is_action_read => &[from],
            DependencyKind::WriteRead | DependencyKind::WriteWrite | DependencyKind::ReadWrite => &[from, to],
            _ => return Some(fields),
        };
        // The compiler does not name the fields that an action or a gateway reads.
        if fields.is_empty() && kind == DependencyKind::WriteRead {
            fields = &self.accesses.writes[from] & &self.accesses.reads[to];
        }
        if fields.is_empty() {
            return writers.iter().all(|id| !self.targets.contains(id)).then_some(fields);
        }
        fields.retain(|field| writers.iter().all(|&id| !self.may_be_initialization(id, field)));
        (!fields.is_empty()).then_some(fields)
    }
}
