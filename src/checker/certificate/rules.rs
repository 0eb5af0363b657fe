//! The rules that a step can cite. Each says whether every placement within the bounds known breaks it.

use super::{CheckResult, CheckedWeights, LagNode, ProofState, Rule, require};
use crate::model::{BlockId, MAX_STAGE};

/// The first and the last of some successive stages.
type StageRange = (i64, i64);

impl ProofState<'_> {
    pub fn is_broken(&self, rule: &Rule) -> CheckResult<bool> {
        let (graph, program) = (self.graph, &self.graph.problem.program);
        match *rule {
            Rule::Lemma(number) => {
                let lemma = self.lemmas.get(number as usize).ok_or_else(|| format!("there is no lemma {number}"))?;
                Ok(lemma.iter().all(|&literal| self.domains.holds(literal)))
            }
            Rule::Alone(resource, block) => {
                Ok(self.fits_no_stage(graph.to_resource(resource)?, graph.to_block_id(block)?))
            }
            Rule::Load(resource, stage) => Ok(self.is_overloaded(graph.to_resource(resource)?, stage.into())),
            Rule::Evens(resource, stage) => self.is_even_stage_uncounted(graph.to_resource(resource)?, stage),
            Rule::Parts(table) => self.has_inconsistent_parts(graph.to_block_id(table)?),
            Rule::Apart(index) => {
                let [a, b] = program.apart.get(index as usize).ok_or("there is no such pair")?.between;
                Ok(self.get_latest_start(a) <= self.get_earliest_end(b)
                    && self.get_latest_start(b) <= self.get_earliest_end(a))
            }
            Rule::Nest(index) => {
                let nest = program.nests.get(index as usize).ok_or("there is no such nest")?;
                let start = self.get_latest_start(nest.branch);
                let ends = nest.blocks.iter().map(|&id| self.get_earliest_end(id));
                let end = ends.fold(self.get_earliest_end(nest.branch), i64::max);
                let ends_after_start =
                    |outsider| program.get_outsider_extent(nest, outsider).any(|id| start < self.get_earliest_end(id));
                Ok(nest.outsiders.iter().any(|&id| self.get_latest_start(id) < end && ends_after_start(id)))
            }
            Rule::Count(number, ref ranges) => {
                let function = self.weight_functions.get(number as usize);
                let function = function.ok_or_else(|| format!("there is no measure {number}"))?;
                let ranges: Vec<StageRange> = ranges.iter().map(|&(first, last)| (first.into(), last.into())).collect();
                let is_range = |&(first, last): &StageRange| 0 <= first && first <= last && last <= MAX_STAGE.into();
                let are_disjoint = ranges.array_windows().all(|[(_, end), (next, _)]| end < next);
                let are_valid = !ranges.is_empty() && ranges.iter().all(is_range) && are_disjoint;
                require(are_valid, "a count needs rising runs of stages")?;
                Ok(ranges.iter().map(|&range| self.get_min_weight(function, range)).sum::<u128>()
                    > self.get_capacity(function, &ranges))
            }
        }
    }

    fn get_latest_start(&self, block: BlockId) -> i64 {
        self.domains.get_upper(self.graph.get_first_node(block))
    }

    /// The earliest last stage of `block`, including all parts of its fixed split.
    fn get_earliest_end(&self, block: BlockId) -> i64 {
        self.domains.get_lower(self.graph.ends[self.graph.problem.program.get_last_part(block)][1])
    }

    fn fits_no_stage(&self, resource: usize, block: BlockId) -> bool {
        let (graph, node) = (self.graph, self.graph.get_first_node(block));
        let need = |id| (graph.get_first_node(id) == node).then(|| graph.get_first_demand(id, resource));
        self.compute_load(resource, need, |other| other == node) > self.limits[resource].per_stage.into()
    }

    fn is_overloaded(&self, resource: usize, stage: i64) -> bool {
        let entries = |id| Some(self.get_min_entries(id, (stage, stage))).filter(|&entries| entries > 0);
        let need = |id| entries(id).map(|entries| self.graph.get_block(id).get_demand(resource, entries));
        self.compute_load(resource, need, |node| self.lies_within(node, (stage, stage)))
            > self.get_max_load(resource, stage) as u64
    }

    /// The load of a stage, given what each block needs there and which nodes are in it.
    fn compute_load(
        &self,
        resource: usize,
        need: impl Fn(BlockId) -> Option<u64>,
        is_in: impl Fn(LagNode) -> bool,
    ) -> u64 {
        let needs = self.graph.users[resource].iter().filter_map(|&id| Some((id, need(id)?)));
        let of_groups =
            self.graph.list_group_demands(resource).filter(|&(node, _)| is_in(node)).map(|(_, demand)| demand);
        of_groups.fold(self.graph.paths.compute_load(needs, self.limits[resource].shared), u64::saturating_add)
    }

    /// Whether an even stage has a load, and the count of such stages cannot rise there.
    fn is_even_stage_uncounted(&self, resource: usize, stage: i32) -> CheckResult<bool> {
        let (loads, evens) = (&self.loads[resource], &self.evens[resource]);
        let stage =
            usize::try_from(stage).ok().filter(|&stage| stage % 2 == 0 && stage < loads.len() && !evens.is_empty());
        let stage = stage.ok_or("no line has brought in a count of this stage")?;
        let (before, after) = (self.domains.get_lower(evens[stage / 2]), self.domains.get_upper(evens[stage / 2 + 1]));
        Ok(self.domains.get_lower(loads[stage]) > 0 && after <= before)
    }

    /// Whether a table has entries before its first stage, none by that stage, or not all by its last.
    fn has_inconsistent_parts(&self, table: BlockId) -> CheckResult<bool> {
        let totals = self.totals[table].ok_or("no line has brought in the table's units")?;
        let (domains, [first, last]) = (&self.domains, self.graph.ends[table]);
        Ok(domains.get_lower(totals.get_variable(domains.get_lower(first) - 1)) > 0
            || domains.get_upper(totals.get_variable(domains.get_upper(first))) == 0
            || domains.get_upper(totals.get_variable(domains.get_upper(last))) < totals.units)
    }

    fn lies_within(&self, node: LagNode, (first, last): StageRange) -> bool {
        first <= self.domains.get_lower(node) && self.domains.get_upper(node) <= last
    }

    /// Returns a lower bound on the entries that block `id` has in `range`.
    fn get_min_entries(&self, id: BlockId, range: StageRange) -> u64 {
        let [has_first, has_last] = self.graph.ends[id].map(|node| self.lies_within(node, range));
        if has_first && has_last {
            return self.graph.get_block(id).entry_count();
        }
        let by_totals = self.totals[id].map_or(0, |totals| {
            let units = self.domains.get_lower(totals.get_variable(range.1))
                - self.domains.get_upper(totals.get_variable(range.0 - 1));
            // Both totals are rounded up, so one of the units between them may have a single entry.
            if units > 0 { (units as u64 - 1) * totals.unit + 1 } else { 0 }
        });
        by_totals.max((has_first || has_last).into())
    }

    fn get_min_weight(&self, function: &CheckedWeights, range: StageRange) -> u128 {
        let of_nodes =
            function.nodes.iter().filter(|&&(node, _)| self.lies_within(node, range)).map(|&(_, weight)| weight);
        let get_table_weight =
            |&id: &BlockId| function.get_table_weight(self.graph, id, self.get_min_entries(id, range));
        of_nodes.chain(function.tables.iter().map(get_table_weight)).map(u128::from).sum()
    }

    /// Returns an upper bound on the load of `resource` in `stage`.
    pub fn get_max_load(&self, resource: usize, stage: i64) -> i64 {
        let limits = &self.limits[resource];
        match (usize::try_from(stage).ok().and_then(|stage| self.loads[resource].get(stage)), limits.per_fold) {
            (Some(&load), _) => self.domains.get_upper(load),
            _ if stage % 2 == 0 && limits.max_even_stages == Some(0) => 0,
            _ if stage % 2 == 0 && stage >= 2 * self.fold_offset && self.odd_past_folds == Some(resource) => 0,
            (_, Some(per_fold)) if stage < 2 * self.fold_offset => limits.per_stage.min(per_fold).into(),
            _ => limits.per_stage.into(),
        }
    }

    /// Returns an upper bound on the even stages from the first range to the last that use `resource`, if it limits
    /// them.
    fn get_max_even_stages(&self, resource: usize, ranges: &[StageRange]) -> Option<u128> {
        let (evens, first, last) = (&self.evens[resource], ranges.first()?.0 as usize, ranges.last()?.1 as usize);
        match (evens.get(first.div_ceil(2)), evens.get(last / 2 + 1)) {
            (Some(&before), Some(&after)) => {
                (self.domains.get_upper(after) - self.domains.get_lower(before)).try_into().ok()
            }
            _ => self.limits[resource].max_even_stages.map(u128::from),
        }
    }

    /// Returns an upper bound on the weight in `ranges`: in all stages, or in the odd and the allowed even ones.
    fn get_capacity(&self, function: &CheckedWeights, ranges: &[StageRange]) -> u128 {
        let max_even_stages = |&resource: &usize| self.get_max_even_stages(resource, ranges);
        let of_others = if function.among.is_empty() { None } else { function.among.iter().map(max_even_stages).sum() };
        let evens = max_even_stages(&function.resource).into_iter().chain(of_others).min();
        let with_evens = |evens| {
            self.sum_capacities(function, ranges, |stage| stage % 2 == 1) + evens * u128::from(function.per_stage)
        };
        self.sum_capacities(function, ranges, |_| true).min(evens.map_or(u128::MAX, with_evens))
    }

    /// Returns an upper bound on the weight in the `chosen` stages of `ranges`.
    fn sum_capacities(&self, function: &CheckedWeights, ranges: &[StageRange], chosen: impl Fn(i64) -> bool) -> u128 {
        let counts = |stage| chosen(stage) && ranges.iter().any(|&(first, last)| (first..=last).contains(&stage));
        let is_closed = |stage| function.among.iter().map(|&other| self.get_max_load(other, stage)).max() == Some(0);
        let alone = |stage| match self.get_max_load(function.resource, stage) as u64 {
            _ if is_closed(stage) => 0,
            load if function.is_demand || load == 0 => load,
            _ => function.per_stage,
        };
        // The second stage of a folded pair gets what the first leaves.
        let capacity = |stage: i64| match function.per_fold.filter(|_| stage < 2 * self.fold_offset) {
            Some(per_fold) if counts(stage - self.fold_offset) => {
                alone(stage).min(per_fold.saturating_sub(alone(stage - self.fold_offset)))
            }
            per_fold => alone(stage).min(per_fold.unwrap_or(u64::MAX)),
        };
        let stages = ranges.iter().flat_map(|&(first, last)| first..=last);
        stages.filter(|&stage| chosen(stage)).map(|stage| u128::from(capacity(stage))).sum()
    }
}
