//! Binds the rules between blocks to their ids: lags, pairs that are apart, nests and groups.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::variables::SortedVariables;
use super::{BlockId, Cause, Indexed, IndexedApart, IndexedGroup, IndexedNest, PartIds};
use crate::model::program::binding::Binder;
use crate::model::program::{Apart, Array, DependencyKind, EntryCost, Lag, Nest, Program};
use crate::model::{Delay, MAX_NAMED_STAGE, MAX_NESTED_PAIRS, MAX_SUM_OF_LAGS, Result};

impl Indexed {
    pub(super) fn add_rules(&mut self, program: &Program, names: &PartIds, variables: &SortedVariables) -> Result<()> {
        let mut ignored_names = IndexSet::new();
        for pair in &program.ignore {
            let [a, b] = &pair.between;
            let (a_parts, b_parts) = (names.get_parts(a, &pair.at)?, names.get_parts(b, &pair.at)?);
            if a == b {
                return Err(pair.at.error(format!("a dependency to ignore needs two blocks, not {a} twice")));
            }
            if ignored_names.insert((a.min(b), a.max(b), pair.data_only)) {
                let ignored = if pair.data_only { &mut self.ignored_data } else { &mut self.ignored };
                let pairs = a_parts.cartesian_product(b_parts);
                ignored.extend(pairs.map(|(a, b)| (BlockId::new(a.min(b)), BlockId::new(a.max(b)))));
            }
        }
        self.ignored.sort_unstable();
        self.ignored_data.sort_unstable();

        let mut longest_lag_from = HashMap::new();
        let mut lag_sum = 0;
        let mut causes: HashMap<_, Vec<Cause>> = HashMap::new();
        let mut match_lags = HashSet::new();
        for Lag { from, to, lag, kind, delay, variables: variable_names, at, .. } in &program.dependencies {
            // Parts stay in order, so the last of one table and the first of the other imply the lags between all
            // parts.
            let (earlier, later) = (BlockId::new(names.get_parts(from, at)?.end - 1), names.get_first_part(to, at)?);
            if *lag > MAX_NAMED_STAGE {
                return Err(at.error(format!("a lag must be at most {MAX_NAMED_STAGE}, not {lag}")));
            }
            if from == to {
                return Err(at.error(format!("block {from} cannot depend on itself")));
            }
            if *kind == Some(DependencyKind::SameStage) {
                return Err(at.error("a dependency cannot be of the kind same_stage; make a group of the blocks"));
            }
            let longest = longest_lag_from.entry(earlier).or_insert(0);
            lag_sum += lag.saturating_sub(std::mem::replace(longest, *lag.max(longest)));
            if lag_sum > MAX_SUM_OF_LAGS {
                return Err(at.too_large(format!("the lags add up to more than the limit of {MAX_SUM_OF_LAGS} stages")));
            }
            let kind = kind.unwrap_or(DependencyKind::Explicit);
            let is_ignored = |data_only| ignored_names.contains(&(from.min(to), from.max(to), data_only));
            if !is_ignored(false) && !is_ignored(kind.is_data()) {
                causes.entry((earlier, later, *lag)).or_default().push((kind, variables.get_ids(variable_names)));
                let is_match_default = program.build.is_none() && kind != DependencyKind::WriteWrite;
                if *lag > 0 && delay.map_or(is_match_default, |delay| delay == Delay::Match) {
                    match_lags.insert((earlier, later, *lag));
                }
            }
        }
        causes.retain(|&rule, causes| {
            causes.sort_by_key(|(kind, variables)| (*kind, variables.is_empty()));
            let has_cause = causes.iter().any(|cause| *cause != (DependencyKind::Explicit, Vec::new()));
            self.lags.extend(std::iter::repeat_n(rule, if has_cause { 1 } else { causes.len() }));
            has_cause
        });
        self.lags.sort_unstable();
        (self.lag_causes, self.match_lags) = (Arc::new(causes), Arc::new(match_lags));
        Ok(())
    }

    pub(super) fn add_apart(&mut self, pairs: &[Apart], names: &PartIds, variables: &SortedVariables) -> Result<()> {
        for Apart { between: [a, b], container, fields, inseparable, at } in pairs {
            if a == b {
                return Err(at.error(format!("block {a} cannot be apart from itself")));
            }
            let mut between = [names.get_first_part(a, at)?, names.get_first_part(b, at)?];
            let mut fields = fields.each_ref().map(|fields| variables.get_ids(fields));
            if between[0] > between[1] {
                between.reverse();
                fields.reverse();
            }
            let pair = IndexedApart { between, container: container.clone(), fields, inseparable: *inseparable };
            self.apart.push(Arc::new(pair));
        }
        self.apart.sort_by_key(|pair| pair.between);
        Ok(())
    }

    pub(super) fn add_nests(&mut self, nests: &[Nest], names: &PartIds) -> Result<()> {
        for Nest { branch: name, blocks, outsiders, disjoint, at } in nests {
            let ids = |listed: &[String]| -> Result<Vec<BlockId>> {
                let ids: Vec<BlockId> = listed.iter().map(|name| names.get_first_part(name, at)).try_collect()?;
                Ok(ids.into_iter().sorted_unstable().dedup().collect())
            };
            let (branch, blocks, outsiders) = (names.get_first_part(name, at)?, ids(blocks)?, ids(outsiders)?);
            if let Some(&both) = outsiders.iter().find(|&id| *id == branch || blocks.binary_search(id).is_ok()) {
                let both = &self.blocks[both].name;
                return Err(at.error(format!("block {both} is both inside and outside the nest of {name}")));
            }
            self.nests.push(IndexedNest { branch, blocks, outsiders, disjoint: *disjoint });
        }
        self.nests_by_branch = Arc::new(self.nests.iter().map(|nest| nest.branch).zip(0..).into_group_map());
        let mut pairs = 0;
        for (nest, Nest { at, .. }) in self.nests.iter().zip(nests) {
            let extents = nest.outsiders.iter().flat_map(|&outsider| self.get_outsider_extent(nest, outsider));
            pairs += nest.blocks.len().max(1) * extents.take(MAX_NESTED_PAIRS + 1).count();
            if pairs > MAX_NESTED_PAIRS {
                return Err(at.too_large(format!(
                    "the nests have more than the limit of {MAX_NESTED_PAIRS} pairs of a block and an outsider"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn add_groups<'a>(
        &mut self,
        program: &'a Program,
        names: &PartIds,
        mut binder: Option<Binder<'a>>,
    ) -> Result<()> {
        for (source_index, group) in program.same_stage.iter().enumerate() {
            let members: Vec<BlockId> =
                group.blocks.iter().map(|name| names.get_first_part(name, &group.at)).try_collect()?;
            let members = members.into_iter().sorted_unstable().dedup().collect_vec();
            let demand = binder.as_mut().map(|binder| binder.bind_group(group)).transpose()?.unwrap_or_default();
            let has_demand = demand.iter().any(|&amount| amount > 0);
            if has_demand && members.is_empty() {
                return Err(group.at.error(format!("group {} has a demand, so it needs a block", group.name)));
            }
            if let Some(fault) = group.array.iter().flat_map(Array::get_memories).find_map(EntryCost::find_fault) {
                return Err(group.at.error(format!("group {} has memory {fault}", group.name)));
            }
            let (name, array, is_operation) = (group.name.clone(), group.array.clone(), group.operation);
            self.groups.push(IndexedGroup { name, members, demand, array, is_operation, source_index });
        }
        Ok(())
    }
}
