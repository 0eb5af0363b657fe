//! Relaxations: instances with fewer resources and nodes, in which every valid placement stays valid.

use oxc_index::{IndexVec, index_vec};

use super::{
    DivisibleTable, Instance, Link, Links, Node, Resource, ResourceSet, Schedule, Stage, TableId, User, Window,
};
use crate::solver::{MAX_CONTRACTION_GROWTH, MAX_CONTRACTION_STEPS};

impl Instance {
    pub fn all_resources(&self) -> ResourceSet {
        self.used_resources().map(|(id, _)| id).collect()
    }

    /// Keeps the resources in `kept`, and drops the nodes that then have no demand and no disjunction.
    pub fn with_resources(&self, kept: ResourceSet) -> Self {
        let mut is_kept: IndexVec<Node, bool> =
            self.uses.iter().map(|uses| uses.iter().any(|used| kept.contains(used.resource))).collect();
        self.tables.iter().for_each(|table| is_kept[table.last] = table.restrict(kept).is_some());
        self.nodes().for_each(|node| is_kept[node] |= self.disjunctions.involves(node));
        let links = self.count_links();
        let step_count = is_kept.iter().filter(|&&is_kept| is_kept).count() * (links + self.len());
        let contracted = (step_count <= 2 * MAX_CONTRACTION_STEPS).then(|| self.contract_links(&is_kept));
        match contracted.filter(|new| new.iter().map(Vec::len).sum::<usize>() <= MAX_CONTRACTION_GROWTH * links) {
            Some(successors) => self.extract_nodes(&is_kept, successors, kept),
            None => self.extract_nodes(&index_vec![true; self.len()], self.successors.clone(), kept),
        }
    }

    /// Keeps the nodes of `is_kept` and the links between them. Each gets the window that `get_window` returns for it,
    /// narrowed by those links.
    pub fn with_nodes(&self, is_kept: &IndexVec<Node, bool>, get_window: impl Fn(Node) -> Window) -> Self {
        let links = |node: Node| if is_kept[node] { self.successors[node].clone() } else { Vec::new() };
        let mut part = self.extract_nodes(is_kept, self.nodes().map(links).collect(), self.all_resources());
        part.windows = self.nodes().filter(|&node| is_kept[node]).map(get_window).collect();
        part.propagate_windows();
        part
    }

    /// A subproblem that is feasible if and only if this instance is, and a horizon that is sufficient for it.
    ///
    /// It consists of the nodes with a deadline. No other node precedes them, and the other nodes can always be placed
    /// after them, as can all but the first unit of a table that ends in such a node. Disjunctions can be infeasible
    /// without any pin, so with disjunctions the subproblem is the full instance.
    pub fn extract_pinned_subproblem(&self) -> (Self, Stage) {
        if self.has_disjunctions() {
            return (self.clone(), self.compute_sufficient_horizon());
        }
        let is_kept: IndexVec<Node, bool> = self.windows.iter().map(|window| window.has_deadline()).collect();
        let part = self.extract_nodes(&is_kept, self.successors.clone(), self.all_resources());
        (part, self.compute_pinned_horizon())
    }

    /// The smallest horizon that restricts no node with a deadline further.
    fn compute_pinned_horizon(&self) -> Stage {
        let pinned = self.windows.iter().filter(|window| window.has_deadline());
        pinned.map(|window| window.deadline + window.tail + 1).fold(0, Stage::max)
    }

    /// A horizon within which a placement exists if any does. After the folds and pins, inserting or removing pairs of
    /// empty stages preserves every precedence, so each node and each part needs at most one odd stage.
    pub fn compute_sufficient_horizon(&self) -> Stage {
        let pins = self.compute_pinned_horizon();
        let parts: Stage = self.tables.iter().map(|table| table.size.units / table.size.max_part_units + 1).sum();
        let max_lags = self.successors.iter().map(|links| links.iter().map(|link| link.lag).fold(1, Stage::max) + 1);
        self.compute_fold_end().max(pins).max(self.compute_window_bound()) + 2 * parts + max_lags.sum::<Stage>()
    }

    pub fn compute_fold_end(&self) -> Stage {
        self.used_resources().map(|(_, resource)| resource.capacity.fold_end()).fold(0, Stage::max)
    }

    /// The longest lags between kept nodes, omitting those implied by a path through another kept node.
    fn contract_links(&self, is_kept: &IndexVec<Node, bool>) -> Links {
        // Twice the lag, plus one if the path passes through a kept node.
        let mut distance: IndexVec<Node, Stage> = index_vec![-1; self.len()];
        let mut successors: Links = index_vec![Vec::new(); self.len()];
        for source in self.nodes().filter(|&node| is_kept[node]) {
            distance[source] = 0;
            // `direct` counts the pending nodes whose longest path avoids kept nodes. At 0, no further link exists.
            let (mut direct, mut furthest) = (1, source);
            for node in self.nodes().skip(source.index()) {
                if direct == 0 {
                    break;
                }
                let mut current = std::mem::replace(&mut distance[node], -1);
                if current < 0 {
                    continue;
                }
                direct -= i32::from(current % 2 == 0);
                if node != source && is_kept[node] {
                    successors[source].extend((current % 2 == 0).then_some(Link { node, lag: current / 2 }));
                    current |= 1;
                }
                for link in &self.successors[node] {
                    let (known, found) = (distance[link.node], distance[link.node].max(current + 2 * link.lag));
                    direct += i32::from(found % 2 == 0) - i32::from(known % 2 == 0);
                    (distance[link.node], furthest) = (found, furthest.max(link.node));
                }
            }
            distance[source..=furthest].raw.fill(-1);
        }
        successors
    }

    fn extract_nodes(&self, is_kept: &IndexVec<Node, bool>, successors: Links, kept_resources: ResourceSet) -> Self {
        let kept: IndexVec<Node, Node> = self.nodes().filter(|&node| is_kept[node]).collect();
        let mut renumbered: IndexVec<Node, Option<Node>> = index_vec![None; self.len()];
        kept.iter_enumerated().for_each(|(new, &old)| renumbered[old] = Some(new));
        let link = |link: &Link| Some(Link { node: renumbered[link.node]?, lag: link.lag });
        let (mut tables, mut table_ids) = (IndexVec::<TableId, _>::new(), index_vec![None; self.tables.len()]);
        for (old, table) in self.tables.iter_enumerated() {
            if let (Some(first), Some(last)) = (renumbered[table.first], renumbered[table.last]) {
                table_ids[old] =
                    table.restrict(kept_resources).map(|table| tables.push(DivisibleTable { first, last, ..table }));
            }
        }
        // A dropped table keeps its first unit as a fixed demand.
        let user = |user: &User| {
            Some(User { node: renumbered[user.node]?, table: user.table.and_then(|old| table_ids[old]), ..*user })
        };
        let resources = self.resources.iter_enumerated().map(|(id, resource)| Resource {
            capacity: resource.capacity,
            users: resource.users.iter().filter(|_| kept_resources.contains(id)).filter_map(user).collect(),
            sharing: resource.sharing.clone(),
        });
        let links = kept.iter().map(|&node| successors[node].iter().filter_map(link).collect()).collect();
        let windows = kept.iter().map(|&node| self.windows[node]).collect();
        let ranks = kept.iter().map(|&node| self.ranks[node]).collect();
        let part = Self::assemble(links, windows, resources.collect(), tables, ranks);
        Self { disjunctions: self.disjunctions.renumber(&renumbered, kept.len()), ..part }
    }

    /// Projects a schedule of the full instance onto this relaxation.
    pub fn restrict(&self, full_schedule: &Schedule) -> Schedule {
        let stages = self.ranks.iter().map(|&rank| full_schedule.stages[Node::from(rank)]).collect();
        let parts = self.tables.iter().map(|table| full_schedule.parts[table.full_id].clone()).collect();
        Schedule { stages, parts }
    }
}
