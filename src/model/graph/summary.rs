//! A program's dependencies for people and scripts: counts, JSON and DOT.

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

use super::{Dependencies, Dependency, DependencyKind, Dependents, Flow, Order};
use crate::model::{BlockId, Control, Error, Indexed, MAX_PAIRS, Program, Result, Stop};

/// A shorter list is written even after the deadline.
const PAIRS_PER_STOP_CHECK: usize = 5000;

/// Which dependencies to list. The counts always cover all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Those that no chain of others implies.
    Essential,
    /// Those of every pair of blocks.
    All,
}

/// The dependencies of a program before any table is split. Counts are of ordered pairs of blocks.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct GraphSummary {
    /// Blocks.
    pub blocks: usize,
    /// Arcs of the flow graph.
    pub edges: usize,
    /// Pairs in which the first reaches the second.
    pub reachable_pairs: usize,
    /// Pairs with a dependency of any kind, along the flow or explicit.
    pub dependent_pairs: usize,
    /// Pairs with a write-then-read or write-then-write dependency, or an explicit lag above 0.
    pub strict_pairs: usize,
    /// Pairs with a write-then-read dependency.
    pub write_read_pairs: usize,
    /// Pairs with a write-then-write dependency.
    pub write_write_pairs: usize,
    /// Pairs with a read-then-write dependency.
    pub read_write_pairs: usize,
    /// Pairs with a control dependency.
    pub control_pairs: usize,
    /// Pairs with an explicit dependency.
    pub explicit_pairs: usize,
    /// Explicit dependencies.
    pub explicit_dependencies: usize,
    /// The stages that strict pairs alone need.
    pub strict_chain: u32,
    /// The stages that all dependencies need; none if they contradict each other.
    pub longest_chain: Option<u32>,
    /// The blocks, in flow order.
    pub names: Vec<String>,
    /// The dependencies, one for each pair and kind.
    pub dependencies: DependencyList,
    /// The groups of several blocks that must share a stage.
    pub same_stage: Vec<SameStageGroup>,
}

/// Blocks that must share a stage. Unlike a dependency, this has no direction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SameStageGroup {
    /// The group's name.
    pub name: String,
    /// Its blocks, in flow order.
    pub blocks: Vec<String>,
    #[serde(skip)]
    block_ids: Vec<BlockId>,
}

/// Dependencies that are named only as they are read, since there can be ten million.
#[derive(Clone, Debug, Default)]
pub struct DependencyList {
    derivation: Option<Arc<(Indexed, Flow, Control)>>,
    /// For each block, the blocks that it is listed with, sorted.
    later: IndexVec<BlockId, Vec<BlockId>>,
    /// Once it is due, writing a long list fails.
    pub stop: Stop,
}

impl GraphSummary {
    /// Validates the program and works out its dependencies.
    pub fn new(program: &Program, reading: Control, listing: Listing) -> Result<Self> {
        let program = Indexed::new(program, None)?;
        let flow = Flow::new(&program);
        let dependencies = Dependencies::new(&program, &flow, reading);
        let order = Order::new(&dependencies, None)?;
        let chains = order.find_chains(|_| Some(0));
        let chain =
            || chains.find_last_point().and_then(|last| chains.get_point_stage(last)).map_or(0, |stage| stage + 1);
        let mut summary = Self {
            blocks: program.blocks.len(),
            explicit_dependencies: program.lags.len(),
            longest_chain: order.find_positive_cycle().is_none().then(chain),
            names: program.blocks.iter().map(|block| block.name.clone()).collect(),
            same_stage: Vec::from_iter(program.groups.iter().map(|group| SameStageGroup {
                name: group.name.clone(),
                blocks: group.members.iter().map(|&id| program.blocks[id].name.clone()).collect(),
                block_ids: group.members.clone(),
            })),
            ..Self::default()
        };

        let mut later = index_vec![Vec::new(); summary.blocks];
        order.list_block_arcs().for_each(|(from, to)| later[from].push(to));
        let explicit = program.lags.iter().map(|&(from, to, lag)| (from, (to.index(), lag))).into_group_map();
        let (mut strict_depth, mut found) = (vec![1; summary.blocks], Dependents::default());
        // An explicit dependency may run against the flow.
        for id in program.blocks.indices().sorted_by_key(|&id| order.rank(id)) {
            dependencies.find_dependents(id, &mut found);
            let (depth, lags) = (strict_depth[id.index()], explicit.get(&id).map_or(&[][..], Vec::as_slice));
            for &(to, lag) in lags {
                found.all.insert(to);
                if lag > 0 {
                    found.strict.insert(to);
                    strict_depth[to] = strict_depth[to].max(depth + lag);
                }
            }
            found.strict.ones().for_each(|to| strict_depth[to] = strict_depth[to].max(depth + 1));
            summary.strict_chain = summary.strict_chain.max(depth);
            summary.edges += program.blocks[id].next.len();
            summary.reachable_pairs += flow.get_reachable(id).count_ones(..);
            summary.explicit_pairs += lags.iter().map(|&(to, _)| to).dedup().count();
            summary.count_pairs(&found);
            if listing == Listing::All {
                if summary.dependent_pairs > MAX_PAIRS {
                    return Err(Error::too_large(format!(
                        "there are more than {MAX_PAIRS} pairs, too many to list all"
                    )));
                }
                later[id].extend(found.all.ones().map(BlockId::new));
            }
            later[id].sort_unstable();
            later[id].dedup();
        }
        summary.dependencies =
            DependencyList { derivation: Some(Arc::new((program, flow, reading))), later, stop: Stop::never() };
        Ok(summary)
    }

    fn count_pairs(&mut self, found: &Dependents) {
        self.dependent_pairs += found.all.count_ones(..);
        self.strict_pairs += found.strict.count_ones(..);
        self.write_read_pairs += found.write_read.count_ones(..);
        self.write_write_pairs += found.write_write.count_ones(..);
        self.read_write_pairs += found.read_write.count_ones(..);
        self.control_pairs += found.control.count_ones(..);
    }

    /// Writes a Graphviz graph with one edge for each pair: solid if it needs a later stage, dotted for control
    /// alone, else dashed. Bold edges without a direction join the blocks of a group.
    pub fn write_dot(&self, title: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "digraph dependencies {{\n  label=\"{}\";\n  node [shape=box];", escape_dot(title))?;
        // Nodes go by number: a name stands only in a label, where every character can be escaped.
        for (index, name) in self.names.iter().enumerate() {
            writeln!(out, "  b{index} [label=\"{}\"];", escape_dot(name))?;
        }
        for pair in self.dependencies.list_pairs_until_stopped() {
            let ([from, to], dependencies) = pair?;
            let style = match dependencies.first() {
                None => continue,
                Some(strongest) if strongest.lag > 0 => "solid",
                Some(strongest) if strongest.kind == DependencyKind::Control => "dotted",
                Some(_) => "dashed",
            };
            let label = dependencies.iter().map(|dependency| escape_dot(&dependency.cause())).format("\\n");
            writeln!(out, "  b{from} -> b{to} [style={style}, label=\"{label}\"];")?;
        }
        for group in &self.same_stage {
            let label = escape_dot(&group.name);
            for [from, to] in group.block_ids.array_windows().map(|ids| ids.map(BlockId::index)) {
                writeln!(out, "  b{from} -> b{to} [dir=none, style=bold, label=\"same stage: {label}\"];")?;
            }
        }
        writeln!(out, "}}")
    }
}

/// The indices of two blocks, and their dependencies, the strongest first.
type DependentPair = ([usize; 2], Vec<Dependency>);

impl DependencyList {
    /// In the flow order of the earlier block, then of the later one.
    pub fn iter(&self) -> impl Iterator<Item = Dependency> {
        self.list_pairs().flat_map(|(_, dependencies)| dependencies)
    }

    fn list_pairs(&self) -> impl Iterator<Item = DependentPair> {
        self.derivation.as_deref().into_iter().flat_map(|(program, flow, reading)| {
            let dependencies = Dependencies::new(program, flow, *reading);
            let (mut found, mut found_for) = (Dependents::default(), None);
            let pairs = self.later.iter_enumerated().flat_map(|(from, later)| later.iter().map(move |&to| (from, to)));
            pairs.map(move |(from, to)| {
                if found_for.replace(from) != Some(from) {
                    dependencies.find_dependents(from, &mut found);
                }
                let mut links = dependencies.list_between(from, to, &found);
                links.retain(|link| link.kind != DependencyKind::SameStage);
                ([from.index(), to.index()], links)
            })
        })
    }

    fn list_pairs_until_stopped(&self) -> impl Iterator<Item = io::Result<DependentPair>> {
        let check = |count| if count % PAIRS_PER_STOP_CHECK == 0 { self.stop.check() } else { Ok(()) };
        self.list_pairs().zip(1..).map(move |(pair, count)| check(count).map(|()| pair))
    }
}

impl Serialize for DependencyList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for pair in self.list_pairs_until_stopped() {
            pair.map_err(S::Error::custom)?.1.iter().try_for_each(|dependency| list.serialize_element(dependency))?;
        }
        list.end()
    }
}

/// Graphviz reads backslash escapes and HTML entities even in a quoted label.
fn escape_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
