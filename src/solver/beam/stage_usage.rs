//! The resource usage of the current level, and its effects on later levels.

use oxc_index::{IndexVec, index_vec};

use super::{BeamContext, BeamItem};
use crate::solver::{Load, LoadItem, Resource, ResourceId, ResourceSet, Stage, Work, work};

pub(super) struct StageUsage {
    level: Stage,
    usages: IndexVec<ResourceId, ResourceUsage>,
    /// The resources for which this level is folded with a later one.
    folded_ahead: ResourceSet,
    /// The resources for which this level is a limited even stage.
    limited: ResourceSet,
    pub effects: CouplingEffects,
}

/// The usage of one resource.
struct ResourceUsage {
    sum: i64,
    limit: i64,
    /// Kept only for a shared resource.
    shared: Option<Load>,
    /// The maximum load that does not increase the current effects.
    free_limit: i64,
}

/// The effects of a stage load on later levels.
pub(super) struct CouplingEffects {
    /// The resources that consume one of their even stages.
    pub opened: ResourceSet,
    /// For each resource in `folded_ahead`, the later level and its capacity before and after this load.
    pub folds: IndexVec<ResourceId, Option<(Stage, i32, i32)>>,
}

impl StageUsage {
    pub fn new(context: &BeamContext) -> Self {
        let usage = |Resource { capacity, sharing, .. }: &Resource| {
            let limit = capacity.per_stage.into();
            ResourceUsage { sum: 0, limit, shared: sharing.as_ref().map(|_| Load::default()), free_limit: limit }
        };
        let (usages, none) = (context.resources.iter().map(usage).collect(), ResourceSet::default());
        let effects = CouplingEffects { opened: none, folds: index_vec![None; context.resources.len()] };
        Self { level: 0, usages, folded_ahead: none, limited: none, effects }
    }

    /// Starts `level`; all loads must be empty. The resources in `restricted` may not affect later levels.
    pub fn begin_level(&mut self, context: &BeamContext, level: Stage, carried: &[i32], restricted: ResourceSet) {
        (self.level, self.folded_ahead, self.limited) = (level, ResourceSet::default(), ResourceSet::default());
        for coupling in &context.couplings {
            let (id, capacity, stage) = (coupling.resource, coupling.capacity, context.to_stage(level));
            let mut limit = i64::from(context.compute_fold_residual(coupling, level, carried));
            self.effects.folds[id] = None;
            if let Some((later, _)) = context.find_fold(coupling, level).filter(|fold| fold.0 > level) {
                let before = capacity.compute_stage_limit(context.to_stage(later));
                (self.effects.folds[id], self.folded_ahead) =
                    (Some((later, before, before)), self.folded_ahead.with(id));
                if restricted.contains(id) {
                    limit = limit.min(capacity.compute_fold_residual(stage, |_| before.into()));
                }
            }
            match capacity.even_limit(stage) {
                Some(max_even) if max_even == carried[coupling.even_slot] || restricted.contains(id) => limit = 0,
                Some(_) => self.limited = self.limited.with(id),
                None => {}
            }
            (self.usages[id].limit, self.usages[id].free_limit) = (limit, limit);
        }
    }

    /// The resources whose load can reduce the capacity of later levels.
    pub fn costly_resources(&self) -> ResourceSet {
        self.folded_ahead.union(self.limited)
    }

    /// Whether adding `item` may reduce the capacity of later levels.
    #[inline]
    pub fn is_costly(&self, item: &BeamItem) -> bool {
        item.resources.intersects(self.folded_ahead)
            || item.resources.intersection(self.limited).iter().any(|id| self.usages[id].sum == 0)
    }

    /// Fails with a resource in which `item` does not fit.
    #[inline]
    pub fn try_add(&mut self, context: &BeamContext, item: &BeamItem, work: &mut Work) -> Result<(), ResourceId> {
        for (count, &(id, load_item)) in item.demands.iter().enumerate() {
            let ResourceUsage { sum, limit, shared, .. } = &mut self.usages[id];
            let exceeds = |load: &mut Load| {
                *work += work::update_shared_load(load.len());
                load.would_exceed(&context.resources[id], load_item, *limit)
            };
            if *sum + i64::from(load_item.amount) > *limit && shared.as_mut().is_none_or(exceeds) {
                self.remove(&item.demands[..count]);
                return Err(id);
            }
            *sum += i64::from(load_item.amount);
            shared.iter_mut().for_each(|load| load.add(load_item));
        }
        Ok(())
    }

    /// `demands` must be the last ones added.
    #[inline]
    pub fn remove(&mut self, demands: &[(ResourceId, LoadItem)]) {
        for &(id, load_item) in demands {
            self.usages[id].sum -= i64::from(load_item.amount);
            self.usages[id].shared.iter_mut().for_each(Load::remove_last);
        }
    }

    /// Updates `effects` and the free limits. It must precede `fits_without_effect` and `fits_as_replacement`.
    #[inline]
    pub fn compute_effects(&mut self, context: &BeamContext) {
        self.effects.opened = ResourceSet::default();
        for id in self.costly_resources().iter() {
            let (usage, resource, stage) = (&mut self.usages[id], &context.resources[id], context.to_stage(self.level));
            usage.free_limit = usage.limit;
            if let Some((_, before, after)) = &mut self.effects.folds[id] {
                let load = usage.compute_amount(resource);
                *after = resource.capacity.compute_fold_residual(stage, |_| load).min((*before).into()) as i32;
                usage.free_limit =
                    usage.free_limit.min(resource.capacity.compute_fold_residual(stage, |_| (*after).into()));
            }
            match (self.limited.contains(id), usage.sum) {
                (true, 0) => usage.free_limit = 0,
                (true, _) => self.effects.opened = self.effects.opened.with(id),
                (false, _) => {}
            }
        }
    }

    /// A sufficient condition for `item` to fit without increasing the effects.
    #[inline]
    pub fn fits_without_effect(&mut self, context: &BeamContext, item: &BeamItem) -> bool {
        let has_one_item_each = item.demands.len() == item.resources.len();
        item.demands.iter().all(|&(id, load_item)| {
            let ResourceUsage { sum, free_limit: free, shared, .. } = &mut self.usages[id];
            match shared {
                Some(load) if has_one_item_each => !load.would_exceed(&context.resources[id], load_item, *free),
                _ => *sum + item.sum_demand(id) <= *free,
            }
        })
    }

    /// Like `fits_without_effect`, if `item` replaces `replaced`, which it dominates.
    #[inline]
    pub fn fits_as_replacement(&mut self, context: &BeamContext, item: &BeamItem, replaced: &BeamItem) -> bool {
        item.demands.iter().all(|&(id, load_item)| {
            let (usage, added) = (&mut self.usages[id], i64::from(load_item.amount) - replaced.sum_demand(id));
            added == 0 || usage.compute_amount(&context.resources[id]) + added <= usage.free_limit
        })
    }
}

impl ResourceUsage {
    #[inline]
    fn compute_amount(&mut self, resource: &Resource) -> i64 {
        self.shared.as_mut().map_or(self.sum, |load| load.compute_amount(resource))
    }
}
