//! The solver's view of a problem: nodes in dependency order, lags between them, resources, and tables to divide.

mod capacity;
mod disjunction;
mod dominance;
mod infeasibility;
mod load;
mod mirror;
mod relax;
mod resource;
mod resource_set;
mod schedule;
mod table;
mod users;

pub(crate) use capacity::{Capacity, CapacityPrefixSums, FoldedPair};
pub(crate) use disjunction::{Disjunctions, NodeOrder, Separation};
pub(crate) use dominance::Dominator;
pub use infeasibility::Obstacle;
pub(crate) use load::{Load, LoadItem};
pub(crate) use resource::{Resource, User};
pub(crate) use resource_set::{ResourceSet, iter_set_bits};
pub(crate) use schedule::Schedule;
pub(crate) use table::{DivisibleTable, PartCost, TablePart, TableSize, TableUse};

use std::cmp::Ordering;

use itertools::Itertools;
use num_integer::gcd;
use oxc_index::{IndexVec, define_index_type, index_vec};

use crate::model::{BlockId, EntryCost, Order, Problem, Rank};

define_index_type! {
    /// A block, blocks that must share a stage, or the end of a table. Links lead only to higher indices.
    pub(crate) struct Node = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

define_index_type! {
    /// The index of a resource in the chip.
    pub(crate) struct ResourceId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

define_index_type! {
    /// An index into the users of one resource.
    pub(crate) struct UserId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

define_index_type! {
    /// An index into the tables of an instance.
    pub(crate) struct TableId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// Valid only for the full instance, whose node indices equal the ranks.
impl From<Rank> for Node {
    fn from(rank: Rank) -> Self {
        Self::new(rank.index())
    }
}

/// A stage for each node.
pub(crate) type Stages = IndexVec<Node, Stage>;
pub(crate) type Windows = IndexVec<Node, Window>;
/// The successors, or the predecessors, of each node.
pub(crate) type Links = IndexVec<Node, Vec<Link>>;

/// A stage index or a stage count. Signed, so that subtraction cannot underflow.
pub(crate) type Stage = i32;

/// Greater than any real stage, and small enough that additions do not overflow.
pub(crate) const NEVER: Stage = Stage::MAX / 4;

/// An edge to `node` with a minimum distance of `lag` stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub node: Node,
    pub lag: Stage,
}

/// The stage range of a node in every valid placement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    /// The earliest stage.
    pub head: Stage,
    /// The minimum number of stages after the node's stage.
    pub tail: Stage,
    /// The latest stage that pins allow, or close to `NEVER` if there is none.
    pub deadline: Stage,
}

impl Window {
    /// The latest stage in a placement of `horizon` stages.
    pub fn last(self, horizon: Stage) -> Stage {
        self.deadline.min(horizon - 1 - self.tail)
    }

    pub fn has_deadline(self) -> bool {
        self.deadline < NEVER / 2
    }
}

/// A node's use of a resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResourceUse {
    pub resource: ResourceId,
    pub user: UserId,
}

#[derive(Clone, Debug)]
pub(crate) struct Instance {
    pub successors: Links,
    pub predecessors: Links,
    pub disjunctions: Disjunctions,
    pub windows: Windows,
    /// All resources of the chip. A resource that a relaxation drops has no users.
    pub resources: IndexVec<ResourceId, Resource>,
    /// The uses of each node, sorted by resource. They include one unit of each table that starts at the node.
    pub uses: IndexVec<Node, Vec<ResourceUse>>,
    pub tables: IndexVec<TableId, DivisibleTable>,
    /// For each node, the table that has it as `last`.
    pub ended: IndexVec<Node, Option<TableId>>,
    /// For each node, its rank in the problem's `Order`.
    pub ranks: IndexVec<Node, Rank>,
}

impl Instance {
    /// Fails if a single block, group or cycle makes the problem infeasible.
    pub fn new(problem: &Problem, order: &Order) -> Result<Self, Box<Obstacle>> {
        infeasibility::check_feasibility(problem, order)?;
        let mut successors = index_vec![Vec::new(); order.rank_count];
        for arc in order.list_rank_arcs() {
            successors[Node::from(arc.from)].push(Link { node: arc.to.into(), lag: arc.lag as Stage });
        }
        for links in &mut successors {
            links.sort_unstable_by_key(|link| (link.node, -link.lag));
            links.dedup_by_key(|link| link.node);
        }
        let mut windows = index_vec![Window { head: 0, tail: 0, deadline: NEVER }; order.rank_count];
        for (id, block) in problem.program.blocks.iter_enumerated() {
            let window = &mut windows[Node::from(order.rank(id))];
            window.head = window.head.max(block.earliest as Stage);
            window.deadline = window.deadline.min(block.latest.map_or(NEVER, |latest| latest as Stage));
        }
        let divided: IndexVec<TableId, BlockId> =
            problem.program.blocks.indices().filter(|&block| order.rank(block) != order.last_rank(block)).collect();
        let resources =
            (0..problem.chip.resources.len()).map(|id| Resource::new(problem, order, &divided.raw, id.into()));
        let resources = resources.try_collect()?;
        let tables =
            divided.iter_enumerated().map(|(id, &block)| DivisibleTable::new(problem, order, id, block)).collect();
        let ranks = (0..order.rank_count).map(Rank::new).collect();
        let mut instance = Self::assemble(successors, windows, resources, tables, ranks);
        instance.propagate_windows();
        instance.disjunctions = Disjunctions::from_program(&problem.program, order, &instance);
        Ok(instance)
    }

    /// Builds the derived indices. The result has no disjunctions.
    fn assemble(
        successors: Links,
        windows: Windows,
        resources: IndexVec<ResourceId, Resource>,
        mut tables: IndexVec<TableId, DivisibleTable>,
        ranks: IndexVec<Node, Rank>,
    ) -> Self {
        let mut predecessors = index_vec![Vec::new(); windows.len()];
        for (node, links) in successors.iter_enumerated() {
            links.iter().for_each(|link| predecessors[link.node].push(Link { node, lag: link.lag }));
        }
        let mut uses = index_vec![Vec::new(); windows.len()];
        for (index, resource) in resources.iter_enumerated() {
            for (user, &User { node, table, .. }) in resource.users.iter_enumerated() {
                uses[node].push(ResourceUse { resource: index, user });
                if let Some(table) = table {
                    let uses = tables[table].uses.iter_mut();
                    uses.filter(|used| used.resource == index).for_each(|used| used.user = user);
                }
            }
        }
        let mut ended = index_vec![None; windows.len()];
        tables.iter_enumerated().for_each(|(id, table)| ended[table.last] = Some(id));
        let disjunctions = Disjunctions::default();
        Self { successors, predecessors, disjunctions, windows, resources, uses, tables, ended, ranks }
    }

    /// A copy with the links replaced by `successors`, which must lead to higher node indices.
    pub fn with_links(&self, successors: Links) -> Self {
        let Self { windows, resources, tables, ranks, disjunctions, .. } = self.clone();
        let mut linked = Self { disjunctions, ..Self::assemble(successors, windows, resources, tables, ranks) };
        linked.propagate_windows();
        linked
    }

    fn propagate_windows(&mut self) {
        for node in self.nodes() {
            self.windows[node].head = self.compute_earliest(node, |before| self.windows[before].head);
        }
        for node in self.nodes().rev() {
            for link in &self.successors[node] {
                let Window { tail, deadline, .. } = self.windows[link.node];
                let window = &mut self.windows[node];
                (window.tail, window.deadline) =
                    (window.tail.max(tail + link.lag), window.deadline.min(deadline - link.lag));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.windows.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        (0..self.len()).map(Node::new)
    }

    /// The resources that have users.
    pub fn used_resources(&self) -> impl Iterator<Item = (ResourceId, &Resource)> + Clone {
        self.resources.iter_enumerated().filter(|(_, resource)| !resource.users.is_empty())
    }

    pub fn collect_resources(&self, node: Node) -> ResourceSet {
        self.uses[node].iter().map(|used| used.resource).collect()
    }

    /// The greatest common divisor of all possible loads of resource `id`.
    pub fn compute_load_gcd(&self, id: ResourceId) -> i64 {
        let row_gcd = |row: &EntryCost<()>| if row.partial_rows.is_empty() { row.amount.into() } else { 1 };
        let table_gcd = |cost: &PartCost| cost.rows.iter().map(row_gcd).fold(cost.fixed, gcd);
        let user_gcd =
            |user: &User| user.table.map_or(user.demand.into(), |table| table_gcd(self.tables[table].find_cost(id)));
        self.resources[id].users.iter().map(user_gcd).reduce(gcd).unwrap_or(1)
    }

    /// `uses` without those of tables.
    pub fn collect_fixed_uses(&self) -> IndexVec<Node, Vec<ResourceUse>> {
        let is_fixed = |used: &ResourceUse| self.resources[used.resource].users[used.user].table.is_none();
        self.uses.iter().map(|uses| uses.iter().copied().filter(is_fixed).collect()).collect()
    }

    /// The number of nodes that use at least one resource.
    pub fn count_demanding_nodes(&self) -> usize {
        self.uses.iter().filter(|uses| !uses.is_empty()).count()
    }

    pub fn count_links(&self) -> usize {
        self.successors.iter().map(Vec::len).sum()
    }

    /// The earliest stage of `node` under its window and the stages of its predecessors.
    pub fn compute_earliest(&self, node: Node, stage_of: impl Fn(Node) -> Stage) -> Stage {
        let bounds = self.predecessors[node].iter().map(|link| stage_of(link.node) + link.lag);
        bounds.fold(self.windows[node].head, Stage::max)
    }

    /// The nodes sorted by `order`, which must respect the links. A table's last node directly follows its first.
    pub fn sort_nodes_by(&self, order: impl Fn(Node, Node) -> Ordering) -> Vec<Node> {
        let start = |node: Node| self.ended[node].map_or(node, |table| self.tables[table].first);
        self.nodes().sorted_by(|&a, &b| order(start(a), start(b)).then(start(a).cmp(&start(b)))).collect()
    }

    /// The lower bound on the stage count that the windows imply.
    pub fn compute_window_bound(&self) -> Stage {
        self.windows.iter().map(|window| window.head + window.tail + 1).max().unwrap_or(0)
    }

    /// The stage count of the full placement that `stages` and the tails imply.
    pub fn count_stages(&self, stages: &Stages) -> Stage {
        stages.iter().zip(&self.windows).map(|(stage, window)| stage + window.tail + 1).max().unwrap_or(0)
    }
}
