//! A relaxation of the problem in which each constraint lists the edits that weaken it. It refutes a set of edits
//! without building the edited problem, and the derivation gives a core. docs/method.md justifies the weights.

mod candidates;
mod demands;
mod edit_core;
mod explanation;
mod propagation;

use std::collections::{BTreeMap, HashMap};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::analysis::Change;
use crate::analysis::tuning::{
    MAX_RELAXATION_BLOCKS, MAX_RELAXATION_LINKS, MAX_RELAXATION_STAGES, RELAXATION_RESOURCES,
};
use crate::model::program::indexed::rewrite_effect::NestMember;
use crate::model::{BlockId, Problem};
use crate::solver::Method;
pub(crate) use candidates::{CandidateEdits, ChainLink, EditId};
use candidates::{get_first_point, get_last_point};
pub(crate) use edit_core::EditCore;
use explanation::Explainer;
use propagation::Propagation;

/// The distance of a point from the first stage, or from the last. With n points, view p is the head of point p, and
/// view 2n - 1 - p is its tail, so most links lead to a higher view in both directions.
type View = usize;

/// An amount of each resource of the relaxation.
type Amounts = [i32; RELAXATION_RESOURCES];

/// The view `to` is at least `from` plus `lag`, unless one of `edits` is applied.
struct ConditionalLink {
    from: View,
    to: View,
    lag: i32,
    edits: Vec<EditId>,
}

/// The minimum demand of a block or a group, which lies between the heads `first` and `last`.
struct DemandItem {
    first: View,
    last: View,
    amounts: Amounts,
    /// Any set of edits lowers `amounts` by at most the sum of their savings.
    savings: Vec<(EditId, Amounts)>,
}

/// In one of the two `orders`, the first head is at most the second, unless one of `edits` is applied.
struct ConditionalDisjunction {
    orders: [[View; 2]; 2],
    edits: Vec<EditId>,
}

pub(crate) struct EditRelaxation {
    stages: i32,
    point_count: usize,
    /// Each link for the heads and for the tails, sorted by `to`.
    links: Vec<ConditionalLink>,
    items: Vec<DemandItem>,
    capacities: Amounts,
    disjunctions: Vec<ConditionalDisjunction>,
}

impl EditRelaxation {
    /// Whether the relaxation is worthwhile for `problem` in `stages`, unless there are too many links.
    pub fn supports(problem: &Problem, stages: u32) -> bool {
        problem.program.blocks.len() <= MAX_RELAXATION_BLOCKS && (1..=MAX_RELAXATION_STAGES).contains(&stages)
    }

    /// Returns `None` if the problem is too large. No change of `candidates` may change the chip.
    pub fn new(problem: &Problem, candidates: &CandidateEdits, stages: u32) -> Option<Self> {
        let blocks = &problem.program.blocks;
        if !Self::supports(problem, stages) || candidates.links.len() > MAX_RELAXATION_LINKS {
            return None;
        }
        // The points are numbered in dependency order, with one for a block that stays undivided. Those of the pins and
        // of the nests follow.
        let (mut views, mut point_count, mut undivided_links) = (vec![0; 2 * blocks.len()], 0, Vec::new());
        let order = problem.compute_order().ok()?;
        for (table, block) in blocks.iter_enumerated().sorted_by_key(|&(id, _)| order.rank(id)) {
            let division = candidates.find_rule_edit(&Change::DivideTable { table });
            let (first, last) =
                (point_count, point_count + usize::from(block.gains_from_division() || division.is_some()));
            undivided_links.extend(division.map(|edit| ConditionalLink {
                from: last,
                to: first,
                lag: 0,
                edits: vec![edit],
            }));
            views[get_first_point(table) as usize] = first;
            views[get_last_point(table) as usize] = last;
            point_count = last + 1;
        }
        views.extend([point_count, point_count + 1]);
        let links = candidates.links.iter().map(|link| ConditionalLink {
            from: views[link.from as usize],
            to: views[link.to as usize],
            lag: link.lag as i32,
            edits: link.list_edits().collect(),
        });
        let links = links.filter(|link| link.from != link.to || link.lag > 0).chain(undivided_links).collect();
        let (capacities, items) = demands::list_items(problem, candidates, &views);
        let (stages, point_count) = (stages as i32, point_count + 2);
        let mut relaxation = Self { stages, point_count, links, items, capacities, disjunctions: Vec::new() };
        relaxation.add_nests(problem, candidates, &views);
        let mirror_link = |link: &ConditionalLink| {
            let (from, to) = (relaxation.mirror_view(link.to), relaxation.mirror_view(link.from));
            ConditionalLink { from, to, lag: link.lag, edits: link.edits.clone() }
        };
        let mirrored_links = relaxation.links.iter().map(mirror_link).collect_vec();
        relaxation.links.extend(mirrored_links);
        relaxation.links.sort_by_key(|link| (link.to, link.from, -link.lag));
        Some(relaxation)
    }

    /// Adds a point for the end of each nest, and a disjunction for each of its outsiders.
    fn add_nests(&mut self, problem: &Problem, candidates: &CandidateEdits, views: &[View]) {
        let program = &problem.program;
        // The rewrites are the first edits, in their own order.
        let effects = problem.get_rewrites().iter().enumerate();
        let removals = effects.flat_map(|(edit, it)| it.removed.nest_members.iter().map(move |&member| (member, edit)));
        let mut rewrites_by_member = BTreeMap::<NestMember, Vec<EditId>>::new();
        removals.for_each(|(member, edit)| rewrites_by_member.entry(member).or_default().push(edit));
        let get_first = |block| views[get_first_point(block) as usize];
        let get_last = |block| views[get_last_point(program.get_last_part(block)) as usize];
        let ends: HashMap<BlockId, View> =
            program.nests.iter().map(|nest| nest.branch).zip(self.point_count..).collect();
        for (index, nest) in program.nests.iter().enumerate() {
            let (branch, end) = (nest.branch, self.point_count);
            let drop_edit = candidates.find_rule_edit(&Change::DropNest { branch: index });
            let list_edits = |block, is_outsider| {
                let rewrites = rewrites_by_member.get(&NestMember { branch, block, is_outsider });
                rewrites.into_iter().flatten().copied().chain(drop_edit).collect_vec()
            };
            self.point_count += 1;
            let members =
                nest.blocks.iter().map(|&block| (block, list_edits(block, false))).chain([(branch, Vec::new())]);
            self.links.extend(members.map(|(block, edits)| ConditionalLink {
                from: get_last(block),
                to: end,
                lag: 0,
                edits,
            }));
            self.disjunctions.extend(nest.outsiders.iter().map(|&outsider| {
                let outsider_end = ends.get(&outsider).copied().filter(|_| nest.disjoint).unwrap_or(get_last(outsider));
                let orders = [[outsider_end, get_first(branch)], [end, get_first(outsider)]];
                ConditionalDisjunction { orders, edits: list_edits(outsider, true) }
            }));
        }
    }

    /// Returns the tail of a head, or the head of a tail.
    fn mirror_view(&self, view: View) -> View {
        2 * self.point_count - 1 - view
    }

    /// Returns the views of the near and the far end of `item`, in the direction of `view`.
    fn get_ends(&self, item: &DemandItem, view: View) -> [View; 2] {
        match view < self.point_count {
            true => [item.first, item.last],
            false => [self.mirror_view(item.last), self.mirror_view(item.first)],
        }
    }

    /// Returns cores that `applied` misses, with the method of their proof, if the relaxation refutes it. The cores are
    /// valid for all edits, and have few `useful` ones.
    pub fn find_cores(&self, applied: &FixedBitSet, useful: &FixedBitSet) -> Option<(Vec<EditCore>, Method)> {
        let mut propagation = Propagation::new(self, applied);
        let conflicts = propagation.find_conflicts()?;
        let mut explainer = Explainer::new(&propagation, useful);
        let cores = conflicts.into_iter().map(|conflict| explainer.explain_conflict(conflict)).collect();
        Some((cores, explainer.method))
    }
}
