//! Dominance relations: pairs of nodes whose order may be fixed because they can always swap stages.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::{Instance, Node, ResourceId, ResourceUse, Stage};
use crate::solver::MAX_DOMINATORS;

type Distances = IndexVec<Node, IndexVec<Node, Stage>>;

/// A node that can swap stages with a dominated node whenever it is ready in the stage of that node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dominator {
    pub node: Node,
    /// Whether the two nodes have equal demands.
    pub is_equivalent: bool,
}

impl Instance {
    /// For each node `b`, the nodes `a` such that `b` needs no more of any resource and can be placed as late as `a`. A
    /// fixed ranking keeps the relation acyclic.
    pub fn compute_dominators(&self) -> IndexVec<Node, Vec<Dominator>> {
        let (distances, demands) = (self.compute_distances(), self.collect_plain_demands());
        let get_rank = |node: Node| {
            let sum: i64 = demands[node].iter().map(|demand| i64::from(demand.1)).sum();
            let after = distances[node].iter().filter(|&&lag| lag >= 0).count();
            (sum, self.windows[node].tail, after, std::cmp::Reverse(node))
        };
        let ranks: IndexVec<Node, _> = self.nodes().map(get_rank).collect();
        let dominates = |a: Node, b: Node| {
            let covers = |(used, &(resource, demand)): (&ResourceUse, &(ResourceId, i32))| {
                let index = demands[a].iter().position(|other| other.0 == resource && other.1 >= demand);
                index.is_some_and(|index| self.have_equal_sharing(self.uses[a][index], *used))
            };
            ranks[a] > ranks[b]
                && distances[a][b] < 0
                && self.can_follow(b, a, &distances)
                && self.uses[b].iter().zip(&demands[b]).all(covers)
        };
        let plain = self.nodes().filter(|&node| !demands[node].is_empty()).collect_vec();
        let find_dominators = |b: Node| {
            let found = plain.iter().filter(|&&a| !demands[b].is_empty() && dominates(a, b));
            let mut found =
                found.map(|&node| Dominator { node, is_equivalent: demands[node] == demands[b] }).collect_vec();
            found.sort_by_key(|other| ranks[other.node]);
            found.truncate(MAX_DOMINATORS);
            found
        };
        self.nodes().map(find_dominators).collect()
    }

    /// Whether the tail, deadline and successors of `b` allow it to be placed as late as `a`.
    fn can_follow(&self, b: Node, a: Node, distances: &Distances) -> bool {
        let (first, second) = (self.windows[a], self.windows[b]);
        first.tail >= second.tail
            && first.deadline <= second.deadline
            && self.successors[b].iter().all(|link| distances[a][link.node] >= link.lag)
    }

    /// Pairs `(a, b)` such that adding stage(`a`) ≤ stage(`b`) for all of them preserves feasibility at every horizon.
    ///
    /// The nodes have equal demands, `a` can be placed as early as `b`, and `b` as late as `a`, so an inverted pair can
    /// swap. Swapping terminates because `a` always has the lower index.
    pub fn compute_symmetry_pairs(&self) -> Vec<(Node, Node)> {
        let distances = self.compute_distances();
        let dominates = |a: Node, b: Node| {
            self.windows[a].head <= self.windows[b].head
                && self.predecessors[a].iter().all(|link| distances[link.node][b] >= link.lag)
                && self.can_follow(b, a, &distances)
                && self.uses[a].iter().zip(&self.uses[b]).all(|(&a, &b)| self.have_equal_sharing(a, b))
        };
        let mut pairs = Vec::new();
        let demands = self.collect_plain_demands();
        let classes = self.nodes().filter(|&node| !demands[node].is_empty()).into_group_map_by(|&node| &demands[node]);
        for class in classes.into_values().sorted() {
            // For each index in `class`, the indices of the nodes known to precede it.
            let mut earlier: Vec<FixedBitSet> = Vec::new();
            for (index, &b) in class.iter().enumerate() {
                let mut known = FixedBitSet::with_capacity(class.len());
                for (other, &a) in class[..index].iter().enumerate().rev() {
                    if !known.contains(other) && (distances[a][b] >= 0 || dominates(a, b)) {
                        pairs.extend((distances[a][b] < 0).then_some((a, b)));
                        known.union_with(&earlier[other]);
                        known.insert(other);
                    }
                }
                earlier.push(known);
            }
        }
        pairs
    }

    /// The demands of each node. Empty for a node with a table, a disjunction, or several users of one resource.
    fn collect_plain_demands(&self) -> IndexVec<Node, Vec<(ResourceId, i32)>> {
        let user = |used: &ResourceUse| &self.resources[used.resource].users[used.user];
        let is_plain = |uses: &[ResourceUse]| {
            uses.iter().all(|used| user(used).table.is_none()) && uses.iter().map(|used| used.resource).all_unique()
        };
        let demands = |(node, uses): (Node, &Vec<ResourceUse>)| {
            let counts = is_plain(uses) && !self.disjunctions.involves(node);
            uses.iter().filter(|_| counts).map(|used| (used.resource, user(used).demand)).collect()
        };
        self.uses.iter_enumerated().map(demands).collect()
    }

    /// Whether every other user of the resource is additive with both `a` and `b`, or with neither.
    fn have_equal_sharing(&self, a: ResourceUse, b: ResourceUse) -> bool {
        let resource = &self.resources[a.resource];
        let Some(flow) = &resource.sharing else { return true };
        let [first, second] = [a, b].map(|used| resource.users[used.user]);
        let are_on_one_path = |x, y| flow.reaches(x, y) || flow.reaches(y, x);
        let others = resource.users.iter_enumerated().filter(|&(id, _)| id != a.user && id != b.user);
        let mut blocks = others.filter_map(|(_, user)| user.block);
        let are_alike = |(a, b)| blocks.all(|other| are_on_one_path(a, other) == are_on_one_path(b, other));
        first.pipeline == second.pipeline && first.block.zip(second.block).is_none_or(are_alike)
    }

    /// All-pairs longest path lengths. An entry is negative if no path exists.
    pub fn compute_distances(&self) -> Distances {
        let mut distances = index_vec![IndexVec::new(); self.len()];
        for node in self.nodes().rev() {
            let mut row = index_vec![Stage::MIN / 2; self.len()];
            for link in &self.successors[node] {
                row[link.node] = row[link.node].max(link.lag);
                row.iter_mut()
                    .zip(&distances[link.node])
                    .for_each(|(distance, remaining)| *distance = link.lag.saturating_add(*remaining).max(*distance));
            }
            distances[node] = row;
        }
        distances
    }
}
