//! The transitive reduction of the dependencies, and the topological order of its strongly connected components.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;
use oxc_index::{IndexVec, define_index_type, index_vec};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Closure, Dependencies, Dependency, DependencyKind, Dependents};
use crate::model::{BlockId, Chip, Error, IndexedGroup, MAX_ARCS, MAX_BLOCKS, Result};

define_index_type! {
    /// A block's first part or, for a table that may gain from division, its last, which has the next number.
    pub(crate) struct Point = u32;
}

define_index_type! {
    /// Points that must share a stage have one rank.
    pub(crate) struct Rank = u32;
}

/// stage(`to`) ≥ stage(`from`) + `lag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Precedence<Vertex = Point> {
    pub from: Vertex,
    pub to: Vertex,
    pub lag: u32,
}

/// Arcs, and the points merged into ranks: those on a cycle of arcs share one, and no arc leads to a lower one.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    /// Sorted by the rank that they leave.
    arcs: Vec<Precedence>,
    /// Each block's first and last point, and how many stages at least lie between them.
    spans: IndexVec<BlockId, Precedence>,
    blocks: IndexVec<Point, BlockId>,
    ranks: IndexVec<Point, Rank>,
    pub rank_count: usize,
}

impl Order {
    /// Without a chip, no table is divided.
    pub fn new(dependencies: &Dependencies, chip: Option<&Chip>) -> Result<Self> {
        let program = dependencies.program;
        let (mut blocks, mut spans, mut all_parts) = (IndexVec::new(), IndexVec::<BlockId, _>::new(), 0);
        for (id, block) in program.blocks.iter_enumerated() {
            let parts = chip.filter(|_| block.gains_from_division()).map(|chip| block.count_min_parts(chip));
            all_parts += parts.unwrap_or(1);
            if all_parts > MAX_BLOCKS as u64 {
                return Err(Error::too_large(format!("the tables need more than the limit of {MAX_BLOCKS} parts")));
            }
            let from = blocks.push(id);
            let (to, lag) = parts.map_or((from, 0), |parts| (blocks.push(id), parts as u32 - 1));
            spans.push(Precedence { from, to, lag });
        }

        let essential = find_essential_arcs(dependencies)?.into_iter().map(|arc| (arc.from, arc.to, arc.lag));
        let mut arcs: Vec<Precedence> = essential
            .chain(program.lags.iter().copied())
            .map(|(from, to, lag)| Precedence { from: spans[from].to, to: spans[to].from, lag })
            .chain(spans.iter().copied().filter(|span| span.from != span.to))
            .collect();
        for IndexedGroup { members, .. } in &program.groups {
            let pairs = members[1..].iter().flat_map(|&other| [(members[0], other), (other, members[0])]);
            arcs.extend(pairs.map(|(from, to)| Precedence { from: spans[from].from, to: spans[to].from, lag: 0 }));
        }

        let mut rank_count = blocks.len();
        let mut ranks: IndexVec<Point, Rank> = (0..rank_count).map(Rank::new).collect();
        if arcs.iter().any(|arc| arc.from > arc.to) {
            let mut graph = DiGraph::<(), ()>::from_edges(arcs.iter().map(|arc| (arc.from.raw(), arc.to.raw())));
            while graph.node_count() < rank_count {
                graph.add_node(());
            }
            let components = kosaraju_scc(&graph);
            rank_count = components.len();
            for (index, component) in components.iter().rev().enumerate() {
                component.iter().for_each(|node| ranks[Point::new(node.index())] = Rank::new(index));
            }
        }
        arcs.sort_unstable_by_key(|arc| (ranks[arc.from], *arc));
        Ok(Self { arcs, spans, blocks, ranks, rank_count })
    }

    pub fn block_count(&self) -> usize {
        self.spans.len()
    }

    pub fn first_point(&self, block: BlockId) -> Point {
        self.spans[block].from
    }

    /// The rank of a block's first part.
    pub fn rank(&self, block: BlockId) -> Rank {
        self.ranks[self.spans[block].from]
    }

    /// The rank of a block's last part. If it is that of the first, the block is not divided.
    pub fn last_rank(&self, block: BlockId) -> Rank {
        self.ranks[self.spans[block].to]
    }

    /// The arcs from one block to another.
    pub fn list_block_arcs(&self) -> impl Iterator<Item = (BlockId, BlockId)> {
        self.arcs.iter().map(|arc| (self.blocks[arc.from], self.blocks[arc.to])).filter(|(from, to)| from != to)
    }

    /// The arcs from one rank to another.
    pub fn list_rank_arcs(&self) -> impl Iterator<Item = Precedence<Rank>> {
        let ranked = |arc: &Precedence| Precedence { from: self.ranks[arc.from], to: self.ranks[arc.to], lag: arc.lag };
        self.arcs.iter().map(ranked).filter(|arc| arc.from != arc.to)
    }

    /// A chain from a block back to itself whose lags add up to more than 0. With one, no placement exists.
    pub fn find_positive_cycle(&self) -> Option<Vec<BlockId>> {
        let arc = self.arcs.iter().find(|arc| arc.lag > 0 && self.ranks[arc.from] == self.ranks[arc.to])?;
        Some(self.map_to_blocks([vec![arc.from], self.find_path_within_rank(arc.to, arc.from)].concat()).collect())
    }

    /// The dependencies behind a chain of blocks, in which a repeated table spans its minimum number of parts.
    pub fn list_dependencies(&self, dependencies: &Dependencies, chain: &[BlockId]) -> Vec<Dependency> {
        let mut links = Vec::new();
        for (index, segment) in chain.chunk_by(|a, b| a != b).enumerate() {
            let (table, lag) = (segment[0], self.spans[segment[0]].lag);
            let link = || Dependency::from_ids(dependencies.program, table, table, DependencyKind::Part, lag, vec![]);
            links.extend((index > 0).then(link));
            links.extend(dependencies.list_along(segment));
        }
        links
    }

    /// A table is repeated only where the chain runs through several of its parts.
    fn map_to_blocks(&self, chain: impl IntoIterator<Item = Point>) -> impl Iterator<Item = BlockId> {
        chain.into_iter().map(|point| self.blocks[point]).dedup_by(|&a, &b| a == b && self.spans[a].lag == 0)
    }

    /// A shortest chain between two points of one rank, with both ends.
    fn find_path_within_rank(&self, start: Point, end: Point) -> Vec<Point> {
        if start == end {
            return vec![start];
        }
        let mut came_from = HashMap::from([(start, start)]);
        let mut queue = VecDeque::from([start]);
        while let Some(point) = queue.pop_front().filter(|&point| point != end) {
            let key = (self.ranks[point], point);
            let first = self.arcs.partition_point(|arc| (self.ranks[arc.from], arc.from) < key);
            for arc in self.arcs[first..].iter().take_while(|arc| arc.from == point) {
                if self.ranks[arc.to] == key.0 && !came_from.contains_key(&arc.to) {
                    came_from.insert(arc.to, point);
                    queue.push_back(arc.to);
                }
            }
        }
        let mut path: Vec<Point> =
            std::iter::successors(Some(end), |point| (*point != start).then(|| came_from[point])).collect();
        path.reverse();
        path
    }

    /// The longest chains from the blocks to which `start` gives a stage. The arcs must have no impossible cycle.
    pub fn find_chains(&self, start: impl Fn(BlockId) -> Option<u32>) -> Chains<'_> {
        let mut ends: IndexVec<Rank, Option<ChainEnd>> = index_vec![None; self.rank_count];
        let extend = |known: &mut Option<ChainEnd>, end: ChainEnd| {
            if known.is_none_or(|known| (end.stage, known.links) > (known.stage, end.links)) {
                *known = Some(end);
            }
        };
        for (entry, stage) in self.spans.iter_enumerated().filter_map(|(block, span)| Some((span.from, start(block)?)))
        {
            extend(&mut ends[self.ranks[entry]], ChainEnd { stage, links: 0, entry, predecessor: None });
        }
        for arc in self.arcs.iter().filter(|arc| self.ranks[arc.from] != self.ranks[arc.to]) {
            if let Some(ChainEnd { stage, links, .. }) = ends[self.ranks[arc.from]] {
                let end =
                    ChainEnd { stage: stage + arc.lag, links: links + 1, entry: arc.to, predecessor: Some(arc.from) };
                extend(&mut ends[self.ranks[arc.to]], end);
            }
        }
        Chains { order: self, ends }
    }
}

pub(crate) struct Chains<'a> {
    pub order: &'a Order,
    ends: IndexVec<Rank, Option<ChainEnd>>,
}

/// The end of the longest chain to a rank. Ties go to the chain with fewer links.
#[derive(Clone, Copy)]
struct ChainEnd {
    stage: u32,
    links: u32,
    /// The chain's first point in this rank, and its last before it.
    entry: Point,
    predecessor: Option<Point>,
}

impl Chains<'_> {
    /// Returns the earliest stage of `point`, if a chain leads to it.
    pub fn get_point_stage(&self, point: Point) -> Option<u32> {
        self.ends[self.order.ranks[point]].map(|end| end.stage)
    }

    /// Returns the earliest stage of the first part of `block`, if a chain leads to it.
    pub fn get_stage(&self, block: BlockId) -> Option<u32> {
        self.get_point_stage(self.order.first_point(block))
    }

    /// Returns the first of the points whose earliest stage is highest.
    pub fn find_last_point(&self) -> Option<Point> {
        self.ends.iter().rev().flatten().max_by_key(|end| end.stage).map(|end| end.entry)
    }

    /// The blocks of the longest chain to a point, from that point backwards.
    pub fn trace_back(&self, last: Point) -> impl Iterator<Item = BlockId> {
        let end_of = |point: Point| self.ends[self.order.ranks[point]];
        let exits = std::iter::successors(Some(last), move |&point| end_of(point)?.predecessor);
        let paths = exits.filter_map(move |exit| {
            Some(self.order.find_path_within_rank(end_of(exit)?.entry, exit).into_iter().rev())
        });
        self.order.map_to_blocks(paths.flatten())
    }
}

/// The dependencies along the flow that no chain of others implies.
fn find_essential_arcs(dependencies: &Dependencies) -> Result<Vec<Precedence<BlockId>>> {
    let count = dependencies.program.blocks.len();
    let mut closures: IndexVec<BlockId, Closure> = index_vec![Closure::default(); count];
    let (mut arcs, mut found) = (Vec::new(), Dependents::default());
    for from in dependencies.program.blocks.indices().rev() {
        dependencies.find_dependents(from, &mut found);
        let mut later = Closure::new(from.index(), count);
        for (word, (&all, &needs_later)) in found.all.as_slice().iter().zip(found.strict.as_slice()).enumerate() {
            loop {
                let open = (all & !later.weak.as_slice()[word]) | (needs_later & !later.strict.as_slice()[word]);
                if open == 0 {
                    break;
                }
                let to = BlockId::new(word * usize::BITS as usize + open.trailing_zeros() as usize);
                let is_strict = found.strict.contains(to.index());
                arcs.push(Precedence { from, to, lag: is_strict.into() });
                later.add_successor(&closures[to], is_strict);
            }
        }
        if arcs.len() > MAX_ARCS {
            return Err(Error::too_large(format!(
                "the program has more than the limit of {MAX_ARCS} essential dependencies"
            )));
        }
        closures[from] = later;
    }
    Ok(arcs)
}
