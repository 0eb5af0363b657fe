//! Tracks the residual capacity of each stage for list scheduling.

use std::ops::RangeInclusive;

use oxc_index::{IndexVec, index_vec};

use crate::solver::{
    DivisibleTable, Instance, Load, LoadItem, NEVER, ResourceId, ResourceSet, ResourceUse, Stage, TableUse,
};

/// The loads of one stage, extended on demand.
type StageLoads = IndexVec<ResourceId, Load>;

/// The loads that reduce the capacity of other stages, through a fold or an even-stage limit.
struct CoupledLoads {
    /// The resources whose limits apply, and the subset that couples stages.
    kept: ResourceSet,
    coupled: ResourceSet,
    /// For each resource, the loads of the folded stages and the sorted list of used even stages.
    usage: IndexVec<ResourceId, (Vec<i64>, Vec<Stage>)>,
}

impl CoupledLoads {
    #[inline]
    pub fn compute_residual(&self, instance: &Instance, resource: ResourceId, stage: Stage) -> i64 {
        let capacity = &instance.resources[resource].capacity;
        if !self.coupled.contains(resource) {
            return if self.kept.contains(resource) { capacity.per_stage.into() } else { i64::MAX };
        }
        let (folded, even_stages) = &self.usage[resource];
        if capacity.even_limit(stage) == Some(even_stages.len() as i32) && even_stages.binary_search(&stage).is_err() {
            return 0;
        }
        let get_load = |partner| folded.get(partner as usize).copied().unwrap_or(0);
        capacity.compute_fold_residual(stage, get_load).min(capacity.per_stage.into())
    }

    #[inline]
    pub fn record_stage(&mut self, instance: &Instance, stage: Stage, stage_loads: &mut StageLoads) {
        for id in self.coupled.iter() {
            let Some(load) = stage_loads.get_mut(id) else { break };
            let (resource, (folded, even_stages)) = (&instance.resources[id], &mut self.usage[id]);
            if resource.capacity.find_partner(stage).is_some() {
                folded.resize(folded.len().max(stage as usize + 1), 0);
                folded[stage as usize] = load.compute_amount(resource);
            }
            if resource.capacity.even_limit(stage).is_some() {
                match (even_stages.binary_search(&stage), load.sum() > 0) {
                    (Err(index), true) => even_stages.insert(index, stage),
                    (Ok(index), false) => _ = even_stages.remove(index),
                    _ => {}
                }
            }
        }
    }
}

/// The loads of all stages.
pub(super) struct Occupancy {
    stages: Vec<StageLoads>,
    /// One more than the highest stage accessed.
    pub stage_count: Stage,
    coupled: CoupledLoads,
    /// The length of the placement, if stages count from its end.
    from_end: Option<Stage>,
    /// The number of stage accesses, for work accounting.
    pub probe_count: usize,
}

impl Occupancy {
    /// Empty loads, subject only to the limits of the resources in `kept`.
    pub fn new(instance: &Instance, kept: ResourceSet) -> Self {
        let coupled = kept.iter().filter(|&id| instance.resources[id].capacity.couples_stages()).collect();
        let coupled = CoupledLoads { kept, coupled, usage: index_vec![Default::default(); instance.resources.len()] };
        Self { stages: Vec::new(), stage_count: 0, coupled, from_end: None, probe_count: 0 }
    }

    /// Clears all loads. For a mirrored instance, `from_end` is the length that determines folds and parities.
    pub fn reset(&mut self, instance: &Instance, from_end: Option<Stage>) {
        let stages = self.stages.iter_mut().take(self.stage_count as usize);
        stages.flatten().for_each(|load| load.truncate(0));
        *self = Self { stages: std::mem::take(&mut self.stages), from_end, ..Self::new(instance, self.coupled.kept) };
    }

    /// Adds `uses` to `stage` if all of them fit.
    #[inline]
    pub fn try_add(&mut self, instance: &Instance, uses: &[ResourceUse], stage: Stage) -> bool {
        let Some(last) = uses.last() else { return true };
        let (loads, coupled, stage) = self.access_stage(stage, Some(last.resource));
        let exceeds = |loads: &mut StageLoads, &ResourceUse { resource: id, user }: &ResourceUse| {
            let resource = &instance.resources[id];
            loads[id].would_exceed(resource, resource.make_item(user), coupled.compute_residual(instance, id, stage))
        };
        // Most attempts fail, so this check comes first and needs no undo.
        if uses.iter().any(|used| exceeds(loads, used)) {
            return false;
        }
        for (count, used) in uses.iter().enumerate() {
            if count > 0 && uses[count - 1].resource == used.resource && exceeds(loads, used) {
                uses[..count].iter().for_each(|used| loads[used.resource].remove_last());
                return false;
            }
            loads[used.resource].add(instance.resources[used.resource].make_item(used.user));
        }
        coupled.record_stage(instance, stage, loads);
        true
    }

    /// Adds the maximum number of units that fit to the `current` units in `stage`, if that number is in `requested`,
    /// which must exclude 0.
    #[inline]
    pub fn try_grow(
        &mut self,
        instance: &Instance,
        table: &DivisibleTable,
        stage: Stage,
        current: i32,
        requested: RangeInclusive<i32>,
    ) -> Option<i32> {
        let (loads, coupled, stage) = self.access_stage(stage, table.uses.last().map(|last| last.resource));
        let mut units = (current + requested.end()).min(table.size.max_part_units);
        for &TableUse { resource: id, user, ref cost } in &table.uses {
            let (load, limit) = (&mut loads[id], coupled.compute_residual(instance, id, stage));
            if units > current && load.sum() + cost.evaluate(units) - cost.evaluate(current) > limit {
                let limit = cost.evaluate(current) + load.compute_residual(&instance.resources[id], user, limit);
                if cost.evaluate(current + 1) > limit {
                    return None;
                }
                units = cost.find_max_units(limit, units);
            }
        }
        let added = Some(units - current).filter(|added| requested.contains(added))?;
        for &TableUse { resource, user, ref cost } in &table.uses {
            loads[resource].add(LoadItem { user, amount: (cost.evaluate(units) - cost.evaluate(current)) as i32 });
        }
        coupled.record_stage(instance, stage, loads);
        Some(added)
    }

    pub fn remove(&mut self, instance: &Instance, uses: impl IntoIterator<Item = ResourceUse>, stage: Stage) {
        let (loads, coupled, stage) = self.access_stage(stage, None);
        uses.into_iter().for_each(|used| loads[used.resource].remove(used.user));
        coupled.record_stage(instance, stage, loads);
    }

    /// Returns the loads of `stage` up to resource `last`, the coupled loads, and the stage's index on the chip.
    #[inline]
    fn access_stage(&mut self, stage: Stage, last: Option<ResourceId>) -> (&mut StageLoads, &mut CoupledLoads, Stage) {
        (self.probe_count, self.stage_count) = (self.probe_count + 1, self.stage_count.max(stage + 1));
        if self.stages.len() <= stage as usize {
            self.stages.resize_with(stage as usize + 1, StageLoads::default);
        }
        let loads = &mut self.stages[stage as usize];
        if let Some(last) = last.filter(|&last| last >= loads.len()) {
            loads.resize_with(last.index() + 1, Load::default);
        }
        // A stage before stage 0 is treated as an odd stage after the folds.
        let number = self.from_end.map_or(stage, |length| if stage < length { length - 1 - stage } else { NEVER | 1 });
        (loads, &mut self.coupled, number)
    }
}
