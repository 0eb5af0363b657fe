//! Turns a conflict of the relaxation into a core. Each bound has a core too: it holds after any edits that miss that
//! core.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::propagation::{BoundReason, Propagation, ViewBound, WindowConflict};
use super::{ConditionalLink, EditCore, EditId, View};
use crate::analysis::tuning::COUNT_EXPLANATION_COST;
use crate::solver::Method;

pub(super) struct Explainer<'a> {
    propagation: &'a Propagation<'a>,
    useful: &'a FixedBitSet,
    /// For each bound, the estimated number of useful edits in its core, and the link that gives that number. Without
    /// a link, the reason of the bound's event does.
    choices: FxHashMap<ViewBound, (usize, Option<&'a ConditionalLink>)>,
    cores: FxHashMap<ViewBound, Rc<EditCore>>,
    /// The strongest method that an explanation has used.
    pub method: Method,
}

fn list_full_terms(edits: &[EditId]) -> impl Iterator<Item = (EditId, i32)> {
    edits.iter().map(|&edit| (edit, EditCore::FULL_WEIGHT))
}

impl<'a> Explainer<'a> {
    pub fn new(propagation: &'a Propagation<'a>, useful: &'a FixedBitSet) -> Self {
        let (choices, cores) = Default::default();
        Self { propagation, useful, choices, cores, method: Method::Chains }
    }

    pub fn explain_conflict(&mut self, conflict: WindowConflict) -> EditCore {
        let (propagation, relaxation) = (self.propagation, self.propagation.relaxation);
        let WindowConflict::Overload { resource, head, tail } = conflict else {
            let list_premises = |head: View| {
                let (tail, stages) = (relaxation.mirror_view(head), relaxation.stages);
                (stages - propagation.values[tail]..=propagation.values[head]).map(move |value| {
                    [ViewBound { view: head, value }, ViewBound { view: tail, value: stages - value }]
                })
            };
            let all = (0..relaxation.point_count).flat_map(list_premises);
            let premises = all.min_by_key(|premises| self.estimate_total_cost(premises)).expect("a window is empty");
            return self.combine_premises(&premises, &[]);
        };
        let items = relaxation.items.iter().enumerate().filter_map(|(index, item)| {
            let premises = [(item.first, head), (relaxation.mirror_view(item.last), tail)];
            let premises = premises.map(|(view, value)| ViewBound { view, value });
            let is_confined = premises.iter().all(|bound| propagation.values[bound.view] >= bound.value);
            (is_confined && propagation.amounts[index][resource] > 0)
                .then(|| (index, self.combine_premises(&premises, &[])))
        });
        let items = items.collect_vec();
        self.explain_count(resource, relaxation.stages - head - tail, &items)
    }

    fn count_useful(&self, edits: &[EditId]) -> usize {
        edits.iter().filter(|&&edit| self.useful.contains(edit)).count()
    }

    fn estimate_total_cost(&mut self, bounds: &[ViewBound]) -> usize {
        bounds.iter().map(|&bound| self.choose_reason(bound).0).fold(0, usize::saturating_add)
    }

    /// Returns the element of `choices` for `bound`. Only earlier events count as premises, which rules out cycles.
    fn choose_reason(&mut self, bound: ViewBound) -> (usize, Option<&'a ConditionalLink>) {
        if bound.value <= 0 {
            return (0, None);
        }
        if let Some(&choice) = self.choices.get(&bound) {
            return choice;
        }
        let (propagation, cause) = (self.propagation, self.propagation.find_cause(bound));
        let mut best = match propagation.events[cause].reason {
            BoundReason::Link => None,
            BoundReason::Count { .. } => Some((COUNT_EXPLANATION_COST, None)),
            BoundReason::Disjunction { from, premises: [head, tail], .. } => {
                Some((self.estimate_total_cost(&[head, tail, ViewBound { view: from, ..bound }]), None))
            }
        };
        for &link in propagation.get_links_to(bound.view) {
            let premise = ViewBound { view: link.from, value: bound.value - link.lag };
            if best.is_none_or(|best| best.0 > 0) && propagation.holds_before(premise, cause) {
                let cost = self.choose_reason(premise).0.saturating_add(self.count_useful(&link.edits));
                best = best.filter(|best| best.0 <= cost).or(Some((cost, Some(link))));
            }
        }
        *self.choices.entry(bound).or_insert(best.expect("an event has a reason"))
    }

    /// Returns the core of a conclusion from `premises` and a constraint that `edits` remove.
    fn combine_premises(&mut self, premises: &[ViewBound], edits: &[EditId]) -> EditCore {
        let mut terms = list_full_terms(edits).collect_vec();
        for &premise in premises.iter().filter(|premise| premise.value > 0) {
            terms.extend(self.explain_bound(premise).get_terms());
        }
        EditCore::from_terms(terms)
    }

    fn explain_bound(&mut self, bound: ViewBound) -> Rc<EditCore> {
        if let Some(core) = self.cores.get(&bound) {
            return core.clone();
        }
        let (propagation, cause) = (self.propagation, self.propagation.find_cause(bound));
        let core = match (self.choose_reason(bound).1, propagation.events[cause].reason) {
            (Some(link), _) => {
                self.combine_premises(&[ViewBound { view: link.from, value: bound.value - link.lag }], &link.edits)
            }
            (None, BoundReason::Disjunction { index, from, premises: [head, tail] }) => {
                self.method = Method::Search;
                let edits = &propagation.relaxation.disjunctions[index].edits;
                self.combine_premises(&[head, tail, ViewBound { view: from, ..bound }], edits)
            }
            (None, BoundReason::Count { resource, start, gap }) => {
                let items = self.list_preceding_items(bound.view, cause, resource, start, gap);
                self.explain_count(resource, (bound.value - gap - start).max(0), &items)
            }
            (None, BoundReason::Link) => unreachable!("a link is chosen for the event of a link"),
        };
        self.cores.entry(bound).or_insert(Rc::new(core)).clone()
    }

    /// Lists the items of [`BoundReason::Count`] before the event `cause`, each with the core of its membership.
    fn list_preceding_items(
        &mut self,
        view: View,
        cause: usize,
        resource: usize,
        start: i32,
        gap: i32,
    ) -> Vec<(usize, EditCore)> {
        let (propagation, relaxation) = (self.propagation, self.propagation.relaxation);
        // For each view and for a minimum lag of 0 and 1: the cost of the cheapest path to `view`, and its first link.
        let mut paths = vec![[None::<(usize, Option<&ConditionalLink>)>; 2]; view + 1];
        paths[view][0] = Some((0, None));
        for to in (0..=view).rev() {
            for &link in propagation.get_links_to(to).iter().filter(|link| link.from < to) {
                for min_lag in 0..=gap {
                    let Some((cost, _)) = paths[to][(min_lag - link.lag).max(0) as usize] else { continue };
                    let (cost, path) = (cost + self.count_useful(&link.edits), &mut paths[link.from][min_lag as usize]);
                    *path = path.filter(|path| path.0 <= cost).or(Some((cost, Some(link))));
                }
            }
        }
        let items = relaxation.items.iter().enumerate().filter(|&(index, _)| propagation.amounts[index][resource] > 0);
        let items = items.filter_map(|(index, item)| {
            let [near, far] = relaxation.get_ends(item, view);
            let (premise, mut path) = (ViewBound { view: near, value: start }, paths.get(far)?[gap as usize]?);
            let (mut edits, mut min_lag) = (Vec::new(), gap);
            while let Some(link) = path.1 {
                edits.extend(&link.edits);
                min_lag = (min_lag - link.lag).max(0);
                path = paths[link.to][min_lag as usize].expect("a path continues to the view");
            }
            propagation.holds_before(premise, cause).then(|| (index, self.combine_premises(&[premise], &edits)))
        });
        items.collect()
    }

    /// Returns the core of the fact that `items` exceed `stage_count` stages of `resource`. The weight of an edit is
    /// the fraction of the excess that it can remove, by its savings and by freeing items from the range.
    fn explain_count(&mut self, resource: usize, stage_count: i32, items: &[(usize, EditCore)]) -> EditCore {
        let Propagation { relaxation, applied, amounts, .. } = self.propagation;
        self.method = self.method.max(Method::Counting);
        let mut excess = -i64::from(relaxation.capacities[resource]) * i64::from(stage_count);
        let (mut removable, mut terms) = (FxHashMap::<EditId, i64>::default(), Vec::new());
        for (item, membership) in items {
            let amount = amounts[*item][resource];
            excess += i64::from(amount);
            for (edit, saving) in relaxation.items[*item].savings.iter().filter(|(edit, _)| !applied.contains(*edit)) {
                *removable.entry(*edit).or_default() += i64::from(saving[resource].min(amount));
            }
            for &(edit, weight) in membership.get_terms() {
                match weight {
                    EditCore::FULL_WEIGHT => *removable.entry(edit).or_default() += i64::from(amount),
                    _ => terms.push((edit, weight)),
                }
            }
        }
        assert!(excess > 0, "the items of a count exceed its capacity");
        let get_weight = |amount: i64| (amount.min(excess) * i64::from(EditCore::FULL_WEIGHT) + excess - 1) / excess;
        terms.extend(
            removable.into_iter().filter(|it| it.1 > 0).map(|(edit, amount)| (edit, get_weight(amount) as i32)),
        );
        EditCore::from_terms(terms)
    }
}
