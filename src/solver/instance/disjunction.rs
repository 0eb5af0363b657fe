//! Apart and nest constraints, normalised to disjunctions of two precedences.

use std::ops::RangeInclusive;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::{Instance, NEVER, Node, Stage};
use crate::model::{BlockId, Closure, Indexed, Order};

/// stage(`later`) ≥ stage(`earlier`) + `lag`, where `lag` is 0 or 1. If both are the same node, it is unsatisfiable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeOrder {
    pub earlier: Node,
    pub later: Node,
    pub lag: Stage,
}

/// At least one of the two precedences holds.
pub(crate) type Disjunction = [NodeOrder; 2];

/// A constraint of the program, by its index among the constraints of its kind.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Separation {
    Apart(u32),
    Nest(u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Disjunctions {
    pub all: Vec<Disjunction>,
    /// The constraint that each disjunction derives from.
    pub rules: Vec<Separation>,
    /// For each node, the indices in `all` of the disjunctions that involve it. Empty if `all` is empty.
    by_node: IndexVec<Node, Vec<u32>>,
}

impl Disjunctions {
    /// The disjunctions of `program` that the links of `instance` do not imply.
    pub(super) fn from_program(program: &Indexed, order: &Order, instance: &Instance) -> Self {
        if program.apart.is_empty() && program.nests.iter().all(|nest| nest.outsiders.is_empty()) {
            return Self::default();
        }
        let mut closures: IndexVec<Node, Closure> = index_vec![Closure::default(); instance.len()];
        for node in instance.nodes().rev() {
            let mut after = Closure::new(node.index(), instance.len());
            instance.successors[node].iter().for_each(|link| after.add_successor(&closures[link.node], link.lag > 0));
            closures[node] = after;
        }
        let is_implied = |&NodeOrder { earlier, later, lag }: &NodeOrder| {
            let after = &closures[earlier];
            if lag > 0 { &after.strict } else { &after.weak }.contains(later.index())
        };
        let first = |block: BlockId| Node::from(order.rank(block));
        let last = |block: BlockId| Node::from(order.last_rank(program.get_last_part(block)));
        let precedence = |earlier, later, lag| NodeOrder { earlier, later, lag };

        let mut all = Vec::new();
        for (index, [a, b]) in (0..).zip(program.apart.iter().map(|pair| pair.between)) {
            all.push(([precedence(last(a), first(b), 1), precedence(last(b), first(a), 1)], Separation::Apart(index)));
        }
        // A subset of the last nodes of `blocks` such that following the subset implies following all of them.
        let find_ends = |blocks: &mut dyn Iterator<Item = BlockId>| {
            let mut ends: Vec<Node> = Vec::new();
            for end in blocks.map(last).sorted_unstable().rev() {
                if !ends.iter().any(|&later| is_implied(&precedence(end, later, 0))) {
                    ends.push(end);
                }
            }
            ends
        };
        for (index, nest) in (0..).zip(&program.nests).filter(|(_, nest)| !nest.outsiders.is_empty()) {
            let ends = find_ends(&mut nest.blocks.iter().copied().chain([nest.branch]));
            for &outsider in &nest.outsiders {
                let outsider_ends = find_ends(&mut program.get_outsider_extent(nest, outsider));
                for (&outsider_end, &end) in outsider_ends.iter().cartesian_product(&ends) {
                    let disjunction =
                        [precedence(outsider_end, first(nest.branch), 0), precedence(end, first(outsider), 0)];
                    all.push((disjunction, Separation::Nest(index)));
                }
            }
        }
        // a ≤ b or b ≤ a always holds.
        let is_tautology = |[a, b]: &Disjunction| (a.earlier, a.later, a.lag + b.lag) == (b.later, b.earlier, 0);
        all.retain(|(disjunction, _)| !disjunction.iter().any(is_implied) && !is_tautology(disjunction));
        // Two disjoint nests each give the same disjunctions, with the sides swapped.
        let all = all.into_iter().unique_by(|&([a, b], _)| [a.min(b), a.max(b)]).collect();
        Self::new(all, instance.len())
    }

    fn new(all: Vec<(Disjunction, Separation)>, node_count: usize) -> Self {
        let (all, rules): (Vec<_>, _) = all.into_iter().unzip();
        let mut by_node = index_vec![Vec::new(); if all.is_empty() { 0 } else { node_count }];
        for (index, disjunction) in (0..).zip(&all) {
            for node in disjunction.iter().flat_map(|side| [side.earlier, side.later]) {
                if by_node[node].last() != Some(&index) {
                    by_node[node].push(index);
                }
            }
        }
        Self { all, rules, by_node }
    }

    /// Renumbers the nodes for a relaxation with `node_count` nodes, dropping disjunctions that involve a removed node.
    pub(super) fn renumber(&self, new: &IndexVec<Node, Option<Node>>, node_count: usize) -> Self {
        let side = |side: NodeOrder| Some(NodeOrder { earlier: new[side.earlier]?, later: new[side.later]?, ..side });
        let kept = self.all.iter().zip(&self.rules).filter_map(|(&[a, b], &rule)| Some(([side(a)?, side(b)?], rule)));
        Self::new(kept.collect(), node_count)
    }

    pub fn get_indices(&self, node: Node) -> &[u32] {
        self.by_node.get(node).map_or(&[], Vec::as_slice)
    }

    pub fn iter_involving(&self, node: Node) -> impl ExactSizeIterator<Item = &Disjunction> {
        self.get_indices(node).iter().map(|&index| &self.all[index as usize])
    }

    pub fn involves(&self, node: Node) -> bool {
        self.iter_involving(node).len() > 0
    }

    /// The stage ranges in which `node` would violate a disjunction, given the nodes that `stage_of` has assigned. An
    /// unbounded range ends at `NEVER`.
    pub fn find_forbidden_ranges(
        &self,
        node: Node,
        stage_of: impl Fn(Node) -> Option<Stage>,
    ) -> Vec<RangeInclusive<Stage>> {
        let violating_range = |NodeOrder { earlier, later, lag }| match (earlier == node, later == node) {
            (true, true) => Some((0, NEVER)),
            (true, false) => Some((stage_of(later)? - lag + 1, NEVER)),
            (false, true) => Some((0, stage_of(earlier)? + lag - 1)),
            (false, false) => (stage_of(earlier)? + lag > stage_of(later)?).then_some((0, NEVER)),
        };
        let both = self.iter_involving(node).filter_map(|&[a, b]| Some((violating_range(a)?, violating_range(b)?)));
        both.map(|(a, b)| a.0.max(b.0)..=a.1.min(b.1)).filter(|range| !range.is_empty()).collect()
    }
}

impl Instance {
    /// Whether any apart or nest constraint is not implied by the links. An algorithm that ignores disjunctions still
    /// gives a valid lower bound, but may give an invalid placement.
    pub fn has_disjunctions(&self) -> bool {
        !self.disjunctions.all.is_empty()
    }
}
