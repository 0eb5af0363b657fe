//! Explains the load of a stage by a small subset of its items.

use oxc_index::IndexVec;

use super::{Lit, PartVars, Trail, Var};
use crate::checker::certificate::format::Rule;
use crate::solver::{Instance, Load, LoadItem, Resource, ResourceId, Stage, TableId, UserId};

/// A resource in a stage, and its capacity variable.
#[derive(Clone, Copy)]
pub(super) struct LoadSlot {
    pub resource: ResourceId,
    pub stage: Stage,
    pub capacity_var: Var,
}

pub(super) struct LoadExplainer {
    pub table_vars: IndexVec<TableId, PartVars>,
    /// The selected items, one per user.
    items: Vec<LoadItem>,
    lits: Vec<Lit>,
}

impl LoadExplainer {
    pub fn new(table_vars: IndexVec<TableId, PartVars>) -> Self {
        Self { table_vars, items: Vec::new(), lits: Vec::new() }
    }

    /// Selects few items that are additive with `new_user` to reach `needed`. Their returned sum can be less.
    pub fn select_items(&mut self, load: &mut Load, resource: &Resource, new_user: Option<UserId>, needed: i64) -> i64 {
        let items = &mut self.items;
        load.collect_additive_items(resource, new_user, items);
        items.retain(|item| Some(item.user) != new_user);
        let mut sum: i64 = items.iter().map(|item| i64::from(item.amount)).sum();
        // Removing the latest items first allows a longer backjump.
        for index in (0..items.len()).rev() {
            if sum - i64::from(items[index].amount) >= needed {
                sum -= i64::from(items.swap_remove(index).amount);
            }
        }
        if let Some(part) = items.iter_mut().rfind(|item| resource.users[item.user].table.is_some()) {
            let excess = (sum - needed).max(0);
            (part.amount, sum) = (part.amount - excess as i32, sum - excess);
            items.sort_unstable_by_key(|item| item.user);
            items.dedup_by(|later, kept| {
                kept.amount += if later.user == kept.user { later.amount } else { 0 };
                later.user == kept.user
            });
        }
        sum
    }

    /// The literals that put the selected items in `slot`. Sets the certificate rule of the following inferences.
    pub fn explain_items(&mut self, instance: &Instance, slot: LoadSlot, trail: &mut Trail) -> &[Lit] {
        let LoadSlot { resource, stage, .. } = slot;
        trail.set_rule(|| Rule::Load(resource.raw(), stage));
        self.lits.clear();
        for item in &self.items {
            let user = &instance.resources[resource].users[item.user];
            self.lits.extend(match user.table {
                None => [Lit::at_least(user.node, stage), Lit::at_most(user.node, stage)],
                Some(table) => {
                    let cost = instance.tables[table].find_cost(resource);
                    let units = cost.find_min_units(item.amount.into(), cost.size.max_part_units);
                    self.table_vars[table].explain_units(stage, stage, units, trail)
                }
            });
        }
        &self.lits
    }
}
