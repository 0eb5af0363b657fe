//! Activity-based branching, with the earliest node or part as the fallback.

use oxc_index::{IndexVec, index_vec};

use super::{Lit, PartVars, Trail, Var};
use crate::solver::{
    ACTIVITY_DECAY, Instance, MAX_ACTIVITY_BUMP, NODE_ACTIVITY_FACTOR, Node, TARGET_PHASE_DECAY, TableId,
};

pub(super) struct Brancher {
    node_count: usize,
    /// The variables of each table, with its last node.
    table_vars: Vec<(PartVars, Node)>,
    /// The conflict activity of each variable, and the value at which it last occurred in a conflict.
    activity: IndexVec<Var, f32>,
    pivots: IndexVec<Var, i32>,
    bump: f32,
    /// Saved phases, clamped to the bounds at each conflict or, with tables, at those with most fixed variables.
    pub preferred: IndexVec<Var, i32>,
    max_fixed: f32,
}

impl Brancher {
    pub fn new(instance: &Instance, table_vars: &IndexVec<TableId, PartVars>, variable_count: usize) -> Self {
        let mut preferred = index_vec![0; variable_count];
        // Tables, like nodes, start as early as they can.
        for part_vars in table_vars {
            (part_vars.start..=part_vars.end).for_each(|stage| preferred[part_vars.get_total(stage)] = i32::MAX);
        }
        let table_vars = table_vars.iter().copied().zip(instance.tables.iter().map(|table| table.last)).collect();
        let activity = index_vec![0.0; variable_count];
        let pivots = index_vec![0; variable_count];
        Self { node_count: instance.len(), table_vars, activity, pivots, bump: 1.0, preferred, max_fixed: 0.0 }
    }

    pub fn record_conflict(&mut self, involved: &[Lit], trail: &Trail) {
        let has_tables = !self.table_vars.is_empty();
        for &lit in involved.iter().rev() {
            self.activity[lit.var()] +=
                self.bump * if has_tables && lit.var() < self.node_count { NODE_ACTIVITY_FACTOR } else { 1.0 };
            self.pivots[lit.var()] = if lit.is_lower() { lit.value } else { (!lit).value };
        }
        let is_fixed = |&var: &Var| trail.lower(var) == trail.upper(var);
        let fixed = if has_tables { self.preferred.indices().filter(is_fixed).count() as f32 } else { 0.0 };
        self.max_fixed *= TARGET_PHASE_DECAY;
        if fixed >= self.max_fixed {
            self.max_fixed = fixed;
            for (var, preferred) in self.preferred.iter_mut_enumerated() {
                *preferred = (*preferred).max(trail.lower(var)).min(trail.upper(var));
            }
        }
        self.bump /= ACTIVITY_DECAY;
        if self.bump > MAX_ACTIVITY_BUMP {
            self.activity.iter_mut().for_each(|activity| *activity /= self.bump);
            self.bump = 1.0;
        }
    }

    /// `None` once all nodes and table parts are fixed. The lower bounds of the other variables then form a solution.
    pub fn choose_decision(&self, trail: &Trail, nodes_first: bool) -> Option<Lit> {
        let splits = |var: Var| (trail.lower(var) + 1..=trail.upper(var)).contains(&self.pivots[var]);
        let is_unfixed = |var: Var| trail.lower(var) < trail.upper(var);
        let target = |var: Var| self.preferred[var].max(trail.lower(var)).min(trail.upper(var));
        // The part variables have the highest indices.
        let deferred =
            self.table_vars.first().filter(|_| nodes_first && (0..self.node_count).map(Var::new).any(is_unfixed));
        let end = deferred.map_or(self.activity.next_idx(), |(part_vars, _)| part_vars.get_total(part_vars.start));
        let mut most_active = (0.0, None);
        for (var, &activity) in self.activity[..end].iter_enumerated() {
            if activity > most_active.0 && if var < self.node_count { is_unfixed(var) } else { splits(var) } {
                most_active = (activity, Some(var));
            }
        }
        if let Some(var) = most_active.1.filter(|&var| splits(var)) {
            let split = Lit::at_least(var, self.pivots[var]);
            return Some(if self.preferred[var] >= split.value { split } else { !split });
        }
        let earliest = || {
            let nodes = (0..self.node_count).map(Var::new).filter(|&node| is_unfixed(node));
            let parts = self.table_vars.iter().filter(|_| deferred.is_none()).filter_map(|&(part_vars, last)| {
                let stage = (part_vars.start..part_vars.end).find(|&stage| is_unfixed(part_vars.get_total(stage)))?;
                Some(((stage, trail.upper(last)), part_vars.get_total(stage)))
            });
            let candidates = nodes.map(|node| ((target(node), trail.upper(node)), node)).chain(parts);
            candidates.min_by_key(|&(urgency, _)| urgency).map(|(_, var)| var)
        };
        let var = most_active.1.or_else(earliest)?;
        let make_lit = if target(var) < trail.upper(var) { Lit::at_most } else { Lit::at_least };
        Some(make_lit(var, target(var)))
    }
}
