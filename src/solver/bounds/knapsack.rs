//! A bounded knapsack: the maximum weight for each amount of a resource.

/// Items of one size and weight.
#[derive(Clone, Copy, Debug)]
pub(super) struct ItemType {
    pub size: usize,
    pub count: usize,
    pub weight: i32,
}

/// The exact dynamic programming table.
pub(super) struct Knapsack {
    /// Binary decomposition: bundles of 1, 2, 4, ... items of a type, whose subsets give every count. Each has its
    /// type's index, and its total size and weight.
    bundles: Vec<(usize, ItemType)>,
    /// Row `b`, column `a`: the maximum weight of the first `b` bundles within amount `a`.
    table: Vec<i32>,
    columns: usize,
}

impl Knapsack {
    pub fn new(item_types: &[ItemType], max_amount: usize) -> Self {
        let (mut bundles, mut table, columns) = (Vec::new(), vec![0; max_amount + 1], max_amount + 1);
        for (index, item_type) in item_types.iter().enumerate().filter(|(_, item_type)| item_type.weight > 0) {
            let (mut remaining, mut count) = (item_type.count.min(max_amount / item_type.size), 1);
            while remaining > 0 {
                let (size, weight, start) =
                    (count * item_type.size, count as i32 * item_type.weight, table.len() - columns);
                table.extend_from_within(start..);
                let (without, with) = table[start..].split_at_mut(columns);
                with[size..].iter_mut().zip(without).for_each(|(with, rest)| *with = (*rest + weight).max(*with));
                bundles.push((index, ItemType { size, count, weight }));
                remaining -= count;
                count = remaining.min(2 * count);
            }
        }
        Self { bundles, table, columns }
    }

    /// The maximum weight, indexed by amount.
    pub fn max_weights(&self) -> &[i32] {
        &self.table[self.table.len() - self.columns..]
    }

    pub fn cell_count(&self) -> usize {
        self.table.len()
    }

    /// An optimal solution for `amount`, as `(item type, count)`. A type may occur more than once.
    pub fn iter_best_items(&self, mut amount: usize) -> impl Iterator<Item = (usize, usize)> {
        self.bundles.iter().enumerate().rev().filter_map(move |(row, &(index, bundle))| {
            let is_selected = self.table[(row + 1) * self.columns + amount] > self.table[row * self.columns + amount];
            amount -= if is_selected { bundle.size } else { 0 };
            is_selected.then_some((index, bundle.count))
        })
    }
}

/// The maximum weight for each amount of a resource, from an exact knapsack.
#[derive(Clone, Debug)]
pub(crate) struct KnapsackProfile {
    pub(super) unit: i32,
    pub(super) by_amount: std::sync::Arc<[i32]>,
}

impl KnapsackProfile {
    #[inline]
    pub fn get_max_weight(&self, amount: i32) -> i32 {
        self.by_amount[(amount / self.unit) as usize]
    }
}
