//! The timetable propagator. It keeps the load of each stage within its capacity variable, by pruning the stages of
//! nodes and by limiting table parts to the residual capacity.

use oxc_index::{IndexVec, index_vec};

use super::load_explainer::{LoadExplainer, LoadSlot};
use super::{CapacityVars, LcgContext, Lit, PartVars, Trail, TrailResult, Var};
use crate::solver::{
    Instance, Load, LoadItem, Node, PartCost, Resource, ResourceId, ResourceUse, Stage, TableId, TableUse, UserId, work,
};

pub(super) struct Timetable {
    /// For each resource and stage, the load of the fixed nodes and the mandatory table units.
    loads: IndexVec<ResourceId, Vec<Load>>,
    /// The additions to `loads`, each with its decision level.
    undo_log: Vec<(UndoEntry, u32)>,
    is_fixed: IndexVec<Node, bool>,
    /// For each part variable, the units that `loads` contains in its stage.
    counted: IndexVec<Var, i32>,
    /// The uses of each node, without those of tables.
    uses: IndexVec<Node, Vec<ResourceUse>>,
    largest_demands: IndexVec<ResourceId, i32>,
    roles: IndexVec<Var, VarRole>,
    /// The propagation queues.
    node_queue: Vec<Node>,
    part_queue: Vec<(TableId, Stage)>,
    stage_queue: Vec<(ResourceId, Stage)>,
    explainer: LoadExplainer,
}

#[derive(Clone, Copy)]
enum UndoEntry {
    Node(Node, Stage),
    /// A part variable and its previous value in `counted`.
    Units(Var, i32),
    LoadItem(ResourceId, Stage),
}

/// The meaning of a variable.
#[derive(Clone, Copy)]
enum VarRole {
    Node,
    Capacity(ResourceId, Stage),
    Total(TableId, Stage),
    Other,
}

impl Timetable {
    pub fn new(
        instance: &Instance,
        resource_vars: &IndexVec<ResourceId, CapacityVars>,
        table_vars: &IndexVec<TableId, PartVars>,
        variable_count: usize,
    ) -> Self {
        let mut roles = index_vec![VarRole::Other; variable_count];
        instance.nodes().for_each(|node| roles[Var::from(node)] = VarRole::Node);
        for (resource, vars) in resource_vars.iter_enumerated() {
            (0..).zip(&vars.by_stage).for_each(|(stage, &var)| roles[var] = VarRole::Capacity(resource, stage));
        }
        let mut part_queue = Vec::new();
        for (table, vars) in table_vars.iter_enumerated() {
            (vars.start..=vars.end).for_each(|stage| roles[vars.get_total(stage)] = VarRole::Total(table, stage));
            part_queue.extend((vars.start..=vars.end).map(|stage| (table, stage)));
        }
        let largest = |(id, resource): (ResourceId, &Resource)| {
            let get_largest = |cost: &PartCost| cost.evaluate(cost.size.max_part_units) as i32;
            let largest_part = |table: TableId| get_largest(instance.tables[table].find_cost(id));
            resource.users.iter().map(|user| user.table.map_or(user.demand, largest_part)).max().unwrap_or(0)
        };
        Self {
            loads: resource_vars.iter().map(|vars| vec![Load::default(); vars.by_stage.len()]).collect(),
            undo_log: Vec::new(),
            is_fixed: index_vec![false; instance.len()],
            counted: index_vec![0; variable_count],
            uses: instance.collect_fixed_uses(),
            largest_demands: instance.resources.iter_enumerated().map(largest).collect(),
            roles,
            node_queue: instance.nodes().collect(),
            part_queue,
            stage_queue: Vec::new(),
            explainer: LoadExplainer::new(table_vars.clone()),
        }
    }

    #[inline]
    pub fn notify(&mut self, lit: Lit) {
        match (self.roles[lit.var()], lit.is_lower()) {
            (VarRole::Node, _) => self.node_queue.push(Node::from_raw(lit.var().raw())),
            (VarRole::Capacity(resource, stage), false) => self.stage_queue.push((resource, stage)),
            (VarRole::Total(table, stage), true) => self.part_queue.push((table, stage)),
            (VarRole::Total(table, stage), false) => self.part_queue.push((table, stage + 1)),
            _ => {}
        }
    }

    pub fn backtrack(&mut self, level: u32) {
        self.node_queue.clear();
        self.part_queue.clear();
        self.stage_queue.clear();
        while let Some((entry, _)) = self.undo_log.pop_if(|entry| entry.1 > level) {
            match entry {
                UndoEntry::Node(node, stage) => {
                    self.is_fixed[node] = false;
                    self.uses[node].iter().for_each(|used| self.loads[used.resource][stage as usize].remove_last());
                }
                UndoEntry::Units(total, before) => self.counted[total] = before,
                UndoEntry::LoadItem(resource, stage) => self.loads[resource][stage as usize].remove_last(),
            }
        }
    }

    pub fn propagate(&mut self, cx: &mut LcgContext) -> TrailResult {
        let LcgContext { instance, resource_vars, .. } = *cx;
        let slot = |resource: ResourceId, stage: Stage| {
            let capacity_var = resource_vars[resource].by_stage[stage as usize];
            LoadSlot { resource, stage, capacity_var }
        };
        while let Some(node) = self.node_queue.pop() {
            if self.is_fixed[node] {
                continue;
            }
            let stage = cx.trail.lower(node);
            if stage < cx.trail.upper(node) {
                for index in 0..self.uses[node].len() {
                    let used = self.uses[node][index];
                    for end in [cx.trail.lower(node), cx.trail.upper(node)] {
                        self.prune_stage(instance, slot(used.resource, end), used.user, cx.trail)?;
                    }
                }
                continue;
            }
            self.is_fixed[node] = true;
            self.undo_log.push((UndoEntry::Node(node, stage), cx.trail.level()));
            for used in &self.uses[node] {
                self.loads[used.resource][stage as usize].add(instance.resources[used.resource].make_item(used.user));
                self.stage_queue.push((used.resource, stage));
            }
        }
        while let Some((table, stage)) = self.part_queue.pop() {
            self.count_units(instance, table, stage, cx.trail);
            *cx.work += work::update_part(instance.tables[table].uses.len());
            for used in &instance.tables[table].uses {
                self.limit_part(slot(used.resource, stage), table, used, cx)?;
            }
        }
        self.stage_queue.sort_unstable();
        self.stage_queue.dedup();
        while let Some((resource, stage)) = self.stage_queue.pop() {
            self.propagate_stage(slot(resource, stage), cx)?;
        }
        Ok(())
    }

    /// Adds the newly mandatory units of `table` in `stage` to the loads.
    fn count_units(&mut self, instance: &Instance, table: TableId, stage: Stage, trail: &Trail) {
        let (part_vars, table) = (self.explainer.table_vars[table], &instance.tables[table]);
        let (total, units) =
            (part_vars.get_total(stage), part_vars.count_min_units(stage, stage, trail).min(table.size.max_part_units));
        let before = self.counted[total];
        if units <= before {
            return;
        }
        self.counted[total] = units;
        self.undo_log.push((UndoEntry::Units(total, before), trail.level()));
        for &TableUse { resource, user, ref cost } in &table.uses {
            let amount = (cost.evaluate(units) - cost.evaluate(before)) as i32;
            if amount > 0 {
                self.loads[resource][stage as usize].add(LoadItem { user, amount });
                self.undo_log.push((UndoEntry::LoadItem(resource, stage), trail.level()));
                self.stage_queue.push((resource, stage));
            }
        }
    }

    /// Raises the capacity variable of `slot` to its load, and prunes the users that no longer fit.
    fn propagate_stage(&mut self, slot: LoadSlot, cx: &mut LcgContext) -> TrailResult {
        let (LoadSlot { resource: id, stage, capacity_var }, instance) = (slot, cx.instance);
        let (resource, load) = (&instance.resources[id], &mut self.loads[id][stage as usize]);
        if load.sum() + i64::from(self.largest_demands[id]) <= cx.trail.lower(capacity_var).into() {
            return Ok(());
        }
        let amount = load.compute_amount(resource).min(i64::from(cx.trail.upper(capacity_var)) + 1);
        if amount > cx.trail.lower(capacity_var).into() {
            self.explainer.select_items(load, resource, None, amount);
            let premises = self.explainer.explain_items(instance, slot, cx.trail).iter().copied();
            cx.trail.infer(Lit::at_least(capacity_var, amount as i32), premises)?;
        }
        if amount + i64::from(self.largest_demands[id]) <= cx.trail.upper(capacity_var).into() {
            return Ok(());
        }
        *cx.work += work::scan_users(resource.users.len());
        for (user_id, user) in resource.users.iter_enumerated() {
            if let Some(table) = user.table {
                if (self.explainer.table_vars[table].start..=self.explainer.table_vars[table].end).contains(&stage) {
                    self.limit_part(slot, table, instance.tables[table].find_use(id), cx)?;
                }
            } else if (cx.trail.lower(user.node) == stage || cx.trail.upper(user.node) == stage)
                && !self.is_fixed[user.node]
            {
                self.prune_stage(instance, slot, user_id, cx.trail)?;
                *cx.work += work::evict(self.loads[id][stage as usize].len());
            }
        }
        Ok(())
    }

    /// Removes the stage of `slot`, an end of the node's window, from the domain if `user` does not fit there.
    #[inline]
    fn prune_stage(&mut self, instance: &Instance, slot: LoadSlot, user: UserId, trail: &mut Trail) -> TrailResult {
        let LoadSlot { resource: id, stage, capacity_var } = slot;
        let (resource, load) = (&instance.resources[id], &mut self.loads[id][stage as usize]);
        let limit = i64::from(trail.upper(capacity_var));
        if !load.would_exceed(resource, resource.make_item(user), limit) {
            return Ok(());
        }
        let (node, demand) = (resource.users[user].node, i64::from(resource.users[user].demand));
        // A heaviest path that avoids the user is an overload by itself, which `propagate_stage` reports.
        let overload = demand + self.explainer.select_items(load, resource, Some(user), limit + 1 - demand);
        if overload <= limit {
            return Ok(());
        }
        let (boundary, pruned) = match trail.lower(node) == stage {
            true => (Lit::at_least(node, stage), Lit::at_least(node, stage + 1)),
            false => (Lit::at_most(node, stage), Lit::at_most(node, stage - 1)),
        };
        let capacity_lit = Lit::at_most(capacity_var, (overload - 1) as i32);
        let premises = self.explainer.explain_items(instance, slot, trail).iter().copied();
        trail.infer(pruned, [boundary, capacity_lit].into_iter().chain(premises))
    }

    /// Limits the part of `table` in the stage of `slot` to the units that fit.
    #[inline]
    fn limit_part(&mut self, slot: LoadSlot, table: TableId, used: &TableUse, cx: &mut LcgContext) -> TrailResult {
        let (&TableUse { user, ref cost, .. }, instance, trail) = (used, cx.instance, &mut *cx.trail);
        let LoadSlot { resource: id, stage, capacity_var } = slot;
        let part_vars = self.explainer.table_vars[table];
        let threshold = part_vars.compute_pruning_threshold(stage, stage, trail).min(cost.size.max_part_units);
        let counted = self.counted[part_vars.get_total(stage)];
        if threshold <= counted {
            return Ok(());
        }
        let (resource, load) = (&instance.resources[id], &mut self.loads[id][stage as usize]);
        let limit = i64::from(trail.upper(capacity_var));
        let amount = (cost.evaluate(threshold) - cost.evaluate(counted)) as i32;
        if !load.would_exceed(resource, LoadItem { user, amount }, limit) {
            return Ok(());
        }
        *cx.work += work::limit_part(load.len());
        let fitting = cost
            .find_max_units(cost.evaluate(counted) + load.compute_residual(resource, user, limit).max(0), threshold);
        let demand = cost.evaluate(fitting + 1);
        let overload = demand + self.explainer.select_items(load, resource, Some(user), limit + 1 - demand);
        // The stage is then overloaded without this table, which `propagate_stage` reports.
        if fitting == threshold || overload <= limit {
            return Ok(());
        }
        let capacity_lit = Lit::at_most(capacity_var, (overload - 1) as i32);
        let premises = self.explainer.explain_items(instance, slot, trail).iter().copied().chain([capacity_lit]);
        part_vars.limit_units(stage, stage, fitting, premises, trail)
    }
}
