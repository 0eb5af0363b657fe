//! Raises the heads and tails of the relaxation after some edits, with a reason for each step, until they conflict.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use itertools::{Itertools, izip};

use super::{Amounts, ConditionalLink, EditId, EditRelaxation, View};
use crate::solver::iter_set_bits;

/// The fact that `view` is at least `value`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ViewBound {
    pub view: View,
    pub value: i32,
}

#[derive(Clone, Copy)]
pub(super) enum BoundReason {
    Link,
    /// The items that begin at the distance `start` or later, and end at least `gap` stages before the view, would
    /// exceed the capacity of `resource`.
    Count {
        resource: usize,
        start: i32,
        gap: i32,
    },
    /// The view follows `from`, since the two `premises` violate the other order of the disjunction with `index`.
    Disjunction {
        index: usize,
        from: View,
        premises: [ViewBound; 2],
    },
}

pub(super) struct BoundEvent {
    old_value: i32,
    /// The index of the previous event of the same view.
    previous: usize,
    pub reason: BoundReason,
}

#[derive(Clone, Copy)]
pub(super) enum WindowConflict {
    /// The head and the tail of some point add up to the number of stages.
    EmptyWindow,
    /// The items with at least this `head` and this `tail` exceed the capacity of `resource` between the two.
    Overload { resource: usize, head: i32, tail: i32 },
}

pub(super) struct Propagation<'a> {
    pub relaxation: &'a EditRelaxation,
    pub applied: &'a FixedBitSet,
    /// The links that no applied edit removes, and for each view the index of the first that leads to it.
    links: Vec<&'a ConditionalLink>,
    link_starts: Vec<usize>,
    /// The amounts of each item after the applied edits.
    pub amounts: Vec<Amounts>,
    /// For each view, its lower bound, which is at most the number of stages, and the index of its latest event.
    pub values: Vec<i32>,
    latest: Vec<usize>,
    pub events: Vec<BoundEvent>,
}

fn add_amounts(sum: &mut Amounts, amounts: &Amounts) {
    izip!(sum, amounts).for_each(|(sum, amount)| *sum += amount);
}

impl<'a> Propagation<'a> {
    pub fn new(relaxation: &'a EditRelaxation, applied: &'a FixedBitSet) -> Self {
        let view_count = 2 * relaxation.point_count;
        let links = relaxation.links.iter().filter(|link| !is_any_applied(&link.edits, applied)).collect_vec();
        let mut link_starts = Vec::with_capacity(view_count + 1);
        links.iter().enumerate().for_each(|(index, link)| link_starts.resize(link.to + 1, index));
        link_starts.resize(view_count + 1, links.len());
        let amounts = relaxation.items.iter().map(|item| {
            let savings = item.savings.iter().filter(|(edit, _)| applied.contains(*edit));
            savings
                .fold(item.amounts, |amounts, (_, saving)| std::array::from_fn(|it| (amounts[it] - saving[it]).max(0)))
        });
        let (values, latest) = (vec![0; view_count], vec![0; view_count]);
        Self { relaxation, applied, links, link_starts, amounts: amounts.collect(), values, latest, events: Vec::new() }
    }

    pub fn get_links_to(&self, view: View) -> &[&'a ConditionalLink] {
        &self.links[self.link_starts[view]..self.link_starts[view + 1]]
    }

    /// Returns the index of the event that made `bound` true. It must be true, and its value positive.
    pub fn find_cause(&self, bound: ViewBound) -> usize {
        let mut index = self.latest[bound.view];
        while self.events[index].old_value >= bound.value {
            index = self.events[index].previous;
        }
        index
    }

    /// Whether `bound` was true before the event with `event_index`.
    pub fn holds_before(&self, bound: ViewBound, event_index: usize) -> bool {
        bound.value <= 0 || (self.values[bound.view] >= bound.value && self.find_cause(bound) < event_index)
    }

    fn raise_view(&mut self, view: View, value: i32, reason: BoundReason) {
        let value = value.min(self.relaxation.stages);
        if value > self.values[view] {
            let old_value = std::mem::replace(&mut self.values[view], value);
            let previous = std::mem::replace(&mut self.latest[view], self.events.len());
            self.events.push(BoundEvent { old_value, previous, reason });
        }
    }

    /// Applies the cheapest rules first, since their conflicts also have the smallest cores.
    pub fn find_conflicts(&mut self) -> Option<Vec<WindowConflict>> {
        let point_count = self.relaxation.point_count;
        self.propagate_links();
        self.list_conflicts().or_else(|| self.propagate_disjunctions()).or_else(|| {
            self.propagate_counts(0..point_count);
            self.propagate_counts(point_count..2 * point_count);
            self.propagate_links();
            self.list_conflicts().or_else(|| self.propagate_disjunctions())
        })
    }

    fn apply_links_to(&mut self, view: View) {
        let value = self.get_links_to(view).iter().map(|link| self.values[link.from] + link.lag).fold(0, i32::max);
        self.raise_view(view, value, BoundReason::Link);
    }

    fn propagate_links(&mut self) {
        let mut event_count = None;
        while event_count.replace(self.events.len()) != Some(self.events.len()) {
            (0..self.values.len()).for_each(|view| self.apply_links_to(view));
        }
    }

    /// Enforces one order of each disjunction whose other order is violated, up to a conflict or a fixed point.
    fn propagate_disjunctions(&mut self) -> Option<Vec<WindowConflict>> {
        let relaxation = self.relaxation;
        loop {
            let event_count = self.events.len();
            for (index, disjunction) in relaxation.disjunctions.iter().enumerate() {
                let [first_order, second_order] = disjunction.orders;
                for ([head, later], [from, to]) in [(first_order, second_order), (second_order, first_order)] {
                    let (value, tail) = (self.values[head], relaxation.mirror_view(later));
                    if value + self.values[tail] >= relaxation.stages
                        && !is_any_applied(&disjunction.edits, self.applied)
                    {
                        let premises = [
                            ViewBound { view: head, value },
                            ViewBound { view: tail, value: relaxation.stages - value },
                        ];
                        for (from, to) in [(from, to), (relaxation.mirror_view(to), relaxation.mirror_view(from))] {
                            self.raise_view(to, self.values[from], BoundReason::Disjunction { index, from, premises });
                        }
                    }
                }
            }
            if self.events.len() == event_count {
                return None;
            }
            self.propagate_links();
            if let Some(conflicts) = self.list_conflicts() {
                return Some(conflicts);
            }
        }
    }

    /// Raises each of `views` until the items that must precede it fit. Only links to higher views define precedence.
    fn propagate_counts(&mut self, views: Range<View>) {
        let (relaxation, word_count) = (self.relaxation, self.amounts.len().div_ceil(64));
        let ends = relaxation.items.iter().map(|item| relaxation.get_ends(item, views.start)).collect_vec();
        // For each view, the bit set of the items that end no later, and then that of the items that end earlier.
        let get_range = |view: View| 2 * word_count * (view - views.start)..2 * word_count * (view - views.start + 1);
        let mut closures = vec![0u64; 2 * word_count * views.len()];
        for (item, &[_, far]) in ends.iter().enumerate() {
            closures[get_range(far)][item / 64] |= 1 << (item % 64);
        }
        let mut buckets = Vec::new();
        for view in views.clone() {
            self.apply_links_to(view);
            let (earlier, later) = closures.split_at_mut(get_range(view).start);
            let (weak, strict) = later[..2 * word_count].split_at_mut(word_count);
            // Of the links between two views, the first has the greatest lag.
            for link in self.get_links_to(view).iter().filter(|link| link.from < view).dedup_by(|a, b| a.from == b.from)
            {
                let (from_weak, from_strict) = earlier[get_range(link.from)].split_at(word_count);
                izip!(&mut *weak, from_weak).for_each(|(word, from)| *word |= from);
                izip!(&mut *strict, if link.lag > 0 { from_weak } else { from_strict })
                    .for_each(|(word, from)| *word |= from);
            }
            // By the distance of the near end: the amounts of the items that may share the view's stage, and of the
            // others.
            buckets.clear();
            buckets.resize(self.values[view] as usize + 1, [Amounts::default(); 2]);
            for (index, (&weak, &strict)) in izip!(&*weak, &*strict).enumerate() {
                for bit in iter_set_bits(weak) {
                    let item = 64 * index + bit as usize;
                    let start = self.values[ends[item][0]].min(self.values[view]);
                    add_amounts(&mut buckets[start as usize][(strict >> bit & 1) as usize], &self.amounts[item]);
                }
            }
            let mut sums = [Amounts::default(); 2];
            for (start, [sharing, earlier]) in (0..buckets.len() as i32).zip(&buckets).rev() {
                add_amounts(&mut sums[0], sharing);
                sums.iter_mut().for_each(|sum| add_amounts(sum, earlier));
                for (gap, sum) in (0..).zip(&sums) {
                    while self.values[view] < relaxation.stages
                        && let Some(resource) = self.find_overloaded(sum, self.values[view] + 1 - gap - start)
                    {
                        let stage_count = (sum[resource] - 1) / relaxation.capacities[resource] + 1;
                        self.raise_view(
                            view,
                            start + gap + stage_count - 1,
                            BoundReason::Count { resource, start, gap },
                        );
                    }
                }
            }
        }
    }

    /// Returns a resource whose amount in `sum` does not fit in `stage_count` stages.
    #[inline]
    fn find_overloaded(&self, sum: &Amounts, stage_count: i32) -> Option<usize> {
        izip!(sum, &self.relaxation.capacities).position(|(&amount, capacity)| amount > capacity * stage_count)
    }

    /// Lists the range with the greatest overload for each resource, or else an empty window.
    fn list_conflicts(&self) -> Option<Vec<WindowConflict>> {
        let (relaxation, stages) = (self.relaxation, self.relaxation.stages);
        let get_tail = |view| self.values[relaxation.mirror_view(view)];
        let has_empty_window = (0..relaxation.point_count).any(|view| self.values[view] + get_tail(view) >= stages);
        let items = izip!(&relaxation.items, &self.amounts);
        let items = items.map(|(item, amounts)| (self.values[item.first], get_tail(item.last), amounts));
        let mut by_tail = vec![Amounts::default(); stages as usize + 1];
        let mut overloads = Amounts::default().map(|_| (0, None));
        for items in items.sorted_unstable_by_key(|item| -item.0).as_slice().chunk_by(|a, b| a.0 == b.0) {
            items.iter().for_each(|&(_, tail, amounts)| add_amounts(&mut by_tail[tail as usize], amounts));
            let (head, mut sum) = (items[0].0, Amounts::default());
            for (tail, amounts) in (0..stages + 1).zip(&by_tail).rev() {
                add_amounts(&mut sum, amounts);
                if head + tail < stages && self.find_overloaded(&sum, stages - head - tail).is_some() {
                    for (resource, overload) in overloads.iter_mut().enumerate() {
                        let excess = sum[resource] - relaxation.capacities[resource] * (stages - head - tail);
                        if excess > 0 && excess >= overload.0 {
                            *overload = (excess, Some(WindowConflict::Overload { resource, head, tail }));
                        }
                    }
                }
            }
        }
        let conflicts = overloads.into_iter().filter_map(|overload| overload.1);
        let conflicts = conflicts.chain(has_empty_window.then_some(WindowConflict::EmptyWindow)).collect_vec();
        (!conflicts.is_empty()).then_some(conflicts)
    }
}

fn is_any_applied(edits: &[EditId], applied: &FixedBitSet) -> bool {
    edits.iter().any(|&edit| applied.contains(edit))
}
