//! The dependencies that cause a delay, between the solver's nodes, and the longest paths through them.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::model::{
    BlockId, Delay, Dependency, DependencyKind, Dependents, Error, IndexedBlock, MAX_TIMED_BLOCKS, Order, Problem,
    Result,
};
use crate::solver::{Instance, Node};

/// A dependency from the last part of one block to the first part of another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DelayArc {
    pub from: Node,
    pub to: Node,
    pub delay: Delay,
    pub blocks: [BlockId; 2],
}

/// The arcs that no other arc implies, sorted by `from`.
#[derive(Debug)]
pub(crate) struct DelayGraph {
    pub arcs: Vec<DelayArc>,
}

impl DelayGraph {
    /// Has only the arcs between blocks that `is_timed` accepts. `instance` must be the full instance of `problem`.
    pub fn new(
        problem: &Problem,
        order: &Order,
        instance: &Instance,
        is_timed: impl Fn(BlockId) -> bool,
    ) -> Result<Self> {
        let blocks = &problem.program.blocks;
        if blocks.len() > MAX_TIMED_BLOCKS {
            return Err(Error::too_large(format!("latency is minimised for at most {MAX_TIMED_BLOCKS} blocks")));
        }
        let (dependencies, mut found) = (problem.dependencies(), Dependents::default());
        let explicit = problem.program.list_explicit_delays().into_group_map_by(|&(from, ..)| from);
        let sources = blocks.indices().filter(|&id| is_timed(id)).into_group_map_by(|&id| order.last_rank(id));
        // For each node: itself and the nodes after it, and those to which a path with a match delay leads.
        let mut reached: IndexVec<Node, _> = index_vec![FixedBitSet::with_capacity(instance.len()); instance.len()];
        let (mut matched, mut arcs) = (reached.clone(), Vec::new());
        for node in instance.nodes().rev() {
            let (mut node_reached, mut node_matched) = (reached[node].clone(), matched[node].clone());
            node_reached.insert(node.index());
            for link in &instance.successors[node] {
                node_reached.union_with(&reached[link.node]);
                node_matched.union_with(&matched[link.node]);
            }
            let mut candidates = Vec::new();
            for &from in sources.get(&instance.ranks[node]).into_iter().flatten() {
                dependencies.find_dependents(from, &mut found);
                let is_open = |&to: &BlockId| is_timed(to) && !node_matched.contains(order.rank(to).index());
                let implied = found.strict.ones().map(BlockId::new).filter(is_open).map(|to| {
                    let causes = dependencies.list_implied(from, to, &found).filter(|cause| cause.lag > 0);
                    (
                        to,
                        causes.map(|cause| classify_cause(problem, &cause, &blocks[to])).max().unwrap_or(Delay::Action),
                    )
                });
                let explicit = explicit.get(&from).into_iter().flatten().filter(|rule| is_open(&rule.1));
                candidates.extend(
                    implied.chain(explicit.map(|&(_, to, delay)| (to, delay))).map(|(to, delay)| DelayArc {
                        from: node,
                        to: order.rank(to).into(),
                        delay,
                        blocks: [from, to],
                    }),
                );
            }
            candidates.sort_by_key(|arc| (std::cmp::Reverse(arc.delay), arc.to));
            for arc in candidates.into_iter().dedup_by(|a, b| a.to == b.to) {
                if !node_matched.contains(arc.to.index()) {
                    arcs.push(arc);
                    if arc.delay == Delay::Match {
                        node_matched.union_with(&reached[arc.to]);
                    }
                }
            }
            (reached[node], matched[node]) = (node_reached, node_matched);
        }
        arcs.reverse();
        Ok(Self { arcs })
    }

    fn get_arcs_from(&self, node: Node) -> &[DelayArc] {
        let rest = &self.arcs[self.arcs.partition_point(|arc| arc.from < node)..];
        &rest[..rest.partition_point(|arc| arc.from == node)]
    }

    /// The links and the arcs, sorted by their source. A link is `stage_length` long for each stage of its lag.
    pub fn list_weighted_edges(
        &self,
        instance: &Instance,
        stage_length: i64,
        get_length: impl Fn(Delay) -> i64,
    ) -> Vec<(Node, Node, i64)> {
        let mut edges = Vec::new();
        for node in instance.nodes() {
            let links = instance.successors[node].iter();
            edges.extend(links.map(|link| (node, link.node, stage_length * i64::from(link.lag))));
            edges.extend(self.get_arcs_from(node).iter().map(|arc| (node, arc.to, get_length(arc.delay))));
        }
        edges
    }

    /// The longest paths over [`Self::list_weighted_edges`], which also count the stages outside each window.
    pub fn compute_path_lengths(
        &self,
        instance: &Instance,
        stage_length: i64,
        get_length: impl Fn(Delay) -> i64,
    ) -> PathLengths {
        let scale = |stages| stage_length * i64::from(stages);
        let (mut heads, mut tails): (IndexVec<Node, _>, IndexVec<Node, _>) =
            instance.windows.iter().map(|window| (scale(window.head), scale(window.tail))).unzip();
        let edges = self.list_weighted_edges(instance, stage_length, get_length);
        edges.iter().for_each(|&(from, to, length)| heads[to] = heads[to].max(heads[from] + length));
        edges.iter().rev().for_each(|&(from, to, length)| tails[from] = tails[from].max(tails[to] + length));
        PathLengths { heads, tails }
    }

    /// The maximum number of nodes of `is_counted` on one path, with a match delay between any two of them.
    pub fn count_separated_nodes(&self, instance: &Instance, is_counted: impl Fn(Node) -> bool) -> i64 {
        // For each node: the count before the last match delay on a path to it, and the count with the nodes since.
        let mut counts: IndexVec<Node, (i64, i64)> = index_vec![(0, 0); instance.len()];
        for node in instance.nodes() {
            let (closed, total) = counts[node];
            let total = total.max(closed + i64::from(is_counted(node)));
            counts[node].1 = total;
            let links = instance.successors[node].iter().map(|link| (link.node, closed));
            let arcs = self.get_arcs_from(node).iter().filter(|arc| arc.delay == Delay::Match);
            for (to, closed) in links.chain(arcs.map(|arc| (arc.to, total))) {
                counts[to] = (counts[to].0.max(closed), counts[to].1.max(total));
            }
        }
        counts.iter().map(|&(_, total)| total).max().unwrap_or(0)
    }
}

/// The delay of one `cause` with a positive lag, which leads to the block `later`.
fn classify_cause(problem: &Problem, cause: &Dependency, later: &IndexedBlock) -> Delay {
    let is_action_read = |name: &String| later.action_reads.iter().any(|&id| problem.program.variables[id] == *name);
    match cause.kind {
        DependencyKind::WriteWrite => Delay::Action,
        DependencyKind::WriteRead if cause.variables.iter().all(is_action_read) => Delay::Action,
        _ => Delay::Match,
    }
}

/// The length of the longest path to each node, and from each node.
#[derive(Debug)]
pub(crate) struct PathLengths {
    pub heads: IndexVec<Node, i64>,
    pub tails: IndexVec<Node, i64>,
}

impl PathLengths {
    pub fn get_max_length(&self) -> i64 {
        self.heads.iter().zip(&self.tails).map(|(head, tail)| head + tail).max().unwrap_or(0)
    }
}
