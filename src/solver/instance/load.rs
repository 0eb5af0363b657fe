//! The load of one resource in one stage, updated incrementally.
//!
//! The load of a shared resource is the heaviest path among the users in the stage. Each item stores the heaviest path
//! that ends at it and the heaviest that starts at it. The path through a new item thus takes one pass to compute, and
//! an insertion updates only the items whose paths become heavier.

use super::{Resource, UserId};
use crate::model::Flow;

/// An amount that a user occupies in a stage. Growing a table part adds further items, all on the same paths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LoadItem {
    pub user: UserId,
    pub amount: i32,
}

impl Resource {
    /// The item for the fixed demand of `user`.
    #[inline]
    pub fn make_item(&self, user: UserId) -> LoadItem {
        LoadItem { user, amount: self.users[user].demand }
    }
}

/// Heaviest paths are computed lazily, only when `sum` is not enough to answer a query.
#[derive(Clone, Debug, Default)]
pub(crate) struct Load {
    /// In insertion order.
    items: Vec<LoadItem>,
    sum: i64,
    /// The first `path_items.len()` items, in flow order.
    path_items: Vec<PathItem>,
    /// The weight of the heaviest path among `path_items`, for each pipeline.
    heaviest: Vec<(usize, i64)>,
}

/// An item with the weights of the heaviest paths that end and that start at it. Both include `amount`.
#[derive(Clone, Copy, Debug)]
struct PathItem {
    user: UserId,
    amount: i32,
    ending: i64,
    starting: i64,
}

impl PathItem {
    fn to_item(self) -> LoadItem {
        LoadItem { user: self.user, amount: self.amount }
    }

    fn path_weight(self) -> i64 {
        self.ending + self.starting - i64::from(self.amount)
    }
}

impl Load {
    pub fn add(&mut self, item: LoadItem) {
        self.items.push(item);
        self.sum += i64::from(item.amount);
    }

    /// Keeps the first `count` items.
    pub fn truncate(&mut self, count: usize) {
        self.sum -= self.items.drain(count..).map(|item| i64::from(item.amount)).sum::<i64>();
        if self.path_items.len() > count {
            self.path_items.clear();
            self.heaviest.clear();
        }
    }

    pub fn remove_last(&mut self) {
        self.truncate(self.items.len() - 1);
    }

    /// Removes all items of `user`.
    pub fn remove(&mut self, user: UserId) {
        let first = self.items.iter().position(|item| item.user == user).unwrap_or(self.len());
        let later = self.items[first..].to_vec();
        self.truncate(first);
        later.into_iter().filter(|item| item.user != user).for_each(|item| self.add(item));
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The sum of the amounts, an upper bound on the load.
    pub fn sum(&self) -> i64 {
        self.sum
    }

    pub fn compute_amount(&mut self, resource: &Resource) -> i64 {
        let Some(flow) = &resource.sharing else { return self.sum };
        while let Some(&item) = self.items.get(self.path_items.len()) {
            self.insert_path_item(resource, flow, item);
        }
        self.heaviest.iter().map(|&(_, weight)| weight).sum()
    }

    /// Whether adding `item` would make the load exceed `limit`.
    #[inline]
    pub fn would_exceed(&mut self, resource: &Resource, item: LoadItem, limit: i64) -> bool {
        let added = i64::from(item.amount);
        self.sum + added > limit
            && (resource.sharing.is_none()
                || (self.compute_amount(resource) + added > limit
                    && added > self.compute_residual(resource, item.user, limit)))
    }

    /// The maximum amount that `user` can add within `limit`. Negative if the load already exceeds `limit`.
    pub fn compute_residual(&mut self, resource: &Resource, user: UserId, limit: i64) -> i64 {
        let amount = self.compute_amount(resource);
        let Some(flow) = resource.sharing.as_ref().filter(|_| amount <= limit) else { return limit - amount };
        let own = self.heaviest.iter().find(|&&(pipeline, _)| pipeline == resource.users[user].pipeline);
        let others = amount - own.map_or(0, |&(_, weight)| weight);
        limit - others - self.compute_paths(resource, flow, LoadItem { user, amount: 0 }).path_weight()
    }

    /// Fills `found` with items that are additive in any stage: all items or, for a shared resource, the heaviest path
    /// of each pipeline. In the pipeline of `new_user`, the path passes through it. All amounts must be positive.
    pub fn collect_additive_items(&mut self, resource: &Resource, new_user: Option<UserId>, found: &mut Vec<LoadItem>) {
        found.clear();
        let Some(flow) = &resource.sharing else { return found.extend(&self.items) };
        self.compute_amount(resource);
        let pipeline_of = |user: UserId| resource.users[user].pipeline;
        let others = self.heaviest.iter().filter(|&&(pipeline, _)| Some(pipeline) != new_user.map(pipeline_of));
        let pivots = others.filter_map(|&(pipeline, weight)| {
            self.path_items.iter().copied().find(|last| pipeline_of(last.user) == pipeline && last.ending == weight)
        });
        for pivot in pivots.chain(new_user.map(|user| self.compute_paths(resource, flow, LoadItem { user, amount: 0 })))
        {
            found.extend((pivot.amount > 0).then_some(pivot.to_item()));
            let (mut first, mut last) = (pivot, pivot);
            for &other in self.path_items.iter().rev() {
                if other.ending == first.ending - i64::from(first.amount)
                    && reaches(resource, flow, other.user, first.user)
                {
                    found.push(other.to_item());
                    first = other;
                }
            }
            for &other in &self.path_items {
                if other.starting == last.starting - i64::from(last.amount)
                    && reaches(resource, flow, last.user, other.user)
                {
                    found.push(other.to_item());
                    last = other;
                }
            }
        }
    }

    fn compute_paths(&self, resource: &Resource, flow: &Flow, LoadItem { user, amount }: LoadItem) -> PathItem {
        let (before, after) = self.path_items.split_at(self.path_items.partition_point(|other| other.user < user));
        let ending = before.iter().filter(|other| reaches(resource, flow, other.user, user)).map(|other| other.ending);
        let starting =
            after.iter().filter(|other| reaches(resource, flow, user, other.user)).map(|other| other.starting);
        let own = i64::from(amount);
        PathItem { user, amount, ending: own + ending.max().unwrap_or(0), starting: own + starting.max().unwrap_or(0) }
    }

    fn insert_path_item(&mut self, resource: &Resource, flow: &Flow, item: LoadItem) {
        let new = self.compute_paths(resource, flow, item);
        let index = self.path_items.partition_point(|other| other.user < item.user);
        self.path_items.insert(index, new);
        let mut updated = vec![new];
        for other in &mut self.path_items[index + 1..] {
            let before = updated.iter().filter(|updated| reaches(resource, flow, updated.user, other.user));
            let ending = before.map(|updated| updated.ending + i64::from(other.amount)).max();
            if let Some(ending) = ending.filter(|&ending| ending > other.ending) {
                other.ending = ending;
                updated.push(*other);
            }
        }
        updated.truncate(1);
        for other in self.path_items[..index].iter_mut().rev() {
            let after = updated.iter().filter(|updated| reaches(resource, flow, other.user, updated.user));
            let starting = after.map(|updated| updated.starting + i64::from(other.amount)).max();
            if let Some(starting) = starting.filter(|&starting| starting > other.starting) {
                other.starting = starting;
                updated.push(*other);
            }
        }
        let pipeline = resource.users[item.user].pipeline;
        match self.heaviest.iter_mut().find(|(known, _)| *known == pipeline) {
            Some((_, weight)) => *weight = new.path_weight().max(*weight),
            None => self.heaviest.push((pipeline, new.path_weight())),
        }
    }
}

/// Whether an item of `to` can follow an item of `from` on a path.
#[inline]
fn reaches(resource: &Resource, flow: &Flow, from: UserId, to: UserId) -> bool {
    match (resource.users[from].block, resource.users[to].block) {
        (Some(from), Some(to)) => flow.reaches(from, to) || from == to,
        (None, None) => from <= to,
        _ => false,
    }
}
