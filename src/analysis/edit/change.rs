//! Lists the changes that a problem allows.

use itertools::Itertools;

use crate::model::{BlockId, Change, DependencyKind, Entries, IndexedBlock, IndexedGroup, Limit, MAX_AMOUNT, Problem};

/// Lists the amount of each resource that `block` needs if it is not divided.
pub(crate) fn list_undivided_needs(block: &IndexedBlock) -> impl Iterator<Item = u64> {
    (0..block.demand.len()).map(|resource| block.get_demand(resource, block.entry_count()))
}

pub(crate) fn has_needs(block: &IndexedBlock) -> bool {
    list_undivided_needs(block).any(|need| need > 0)
}

/// Returns the entries of `block`, if they take any memory.
pub(crate) fn get_sized_entries(block: &IndexedBlock) -> Option<&Entries> {
    block.entries.as_ref().filter(|entries| !entries.memory.is_empty())
}

impl Change {
    pub(crate) fn list_resources(problem: &Problem) -> Vec<Self> {
        // The resources with the most users come first, since dropping them gives the smallest core.
        let count_users =
            |&resource: &usize| problem.program.blocks.iter().filter(|block| block.get_demand(resource, 1) > 0).count();
        let used = (0..problem.chip.resources.len())
            .filter(|&resource| Limit::PerStage.get_max_usage(&problem.program, resource) > 0);
        used.sorted_by_cached_key(count_users).rev().map(|resource| Self::DropResource { resource }).collect()
    }

    pub(crate) fn list_limits(problem: &Problem) -> Vec<Self> {
        let kinds = [Limit::MaxEvenStages, Limit::PerFold, Limit::PerStage];
        let lift_limit = |(resource, limit): (usize, Limit)| {
            let usable = limit.get_value(problem, resource).map(|_| limit.get_max_usage(&problem.program, resource))?;
            let can_drop = limit == Limit::MaxEvenStages || usable <= MAX_AMOUNT.into();
            (usable > 0).then_some(Self::RaiseLimit {
                resource,
                limit,
                from: (),
                to: (!can_drop).then_some(MAX_AMOUNT),
            })
        };
        (0..problem.chip.resources.len()).cartesian_product(kinds).filter_map(lift_limit).collect()
    }

    /// Lists a change that removes the demand of each block, and then of each group.
    pub(crate) fn list_demands(problem: &Problem) -> Vec<Self> {
        let groups = problem.program.groups.iter().positions(|group| group.demand.iter().any(|&amount| amount > 0));
        let group_changes =
            groups.map(|group| Self::ShrinkGroup { group, demand: vec![0; problem.chip.resources.len()] });
        filter_blocks(problem, has_needs).map(|table| Self::EmptyTable { table }).chain(group_changes).collect()
    }

    pub(crate) fn list_rewrites(problem: &Problem) -> Vec<Self> {
        (0..problem.get_rewrites().len()).map(Self::Rewrite).collect()
    }

    pub(crate) fn list_pins(problem: &Problem) -> Vec<Self> {
        filter_blocks(problem, IndexedBlock::is_pinned).map(|block| Self::RemovePin { block }).collect()
    }

    /// Lists a change that breaks each group of several blocks that `predicate` accepts.
    pub(crate) fn list_groups(problem: &Problem, predicate: impl Fn(&IndexedGroup) -> bool) -> Vec<Self> {
        let groups = problem.program.groups.iter().positions(|group| group.members.len() > 1 && predicate(group));
        groups.map(|index| Self::BreakGroup { group: index, demand_stays_with: None }).collect()
    }

    pub(crate) fn list_apart(problem: &Problem) -> Vec<Self> {
        problem.program.apart.iter().map(|pair| Self::DropApart { between: pair.between }).dedup().collect()
    }

    /// Lists a change that drops each lag with a recorded cause.
    pub(crate) fn list_caused_lags(problem: &Problem) -> Vec<Self> {
        let lags = problem.program.lags.iter().positions(|lag| problem.program.lag_causes.contains_key(lag));
        lags.map(|index| Self::ShortenLag { between: index, from: (), to: None }).collect()
    }

    pub(crate) fn list_nests(problem: &Problem) -> Vec<Self> {
        problem.program.list_binding_nests().map(|(index, _)| Self::DropNest { branch: index }).collect()
    }

    /// Lists a change that removes each block and each outsider from each binding nest.
    pub(crate) fn list_nested_blocks(problem: &Problem) -> Vec<Self> {
        let nests = problem.program.list_binding_nests();
        nests
            .flat_map(|(index, nest)| {
                nest.outsiders
                    .iter()
                    .chain(&nest.blocks)
                    .map(move |&id| Self::RemoveFromNest { nest: index, block: id })
            })
            .collect()
    }

    /// Lists the changes that end a container conflict alone, by separating two fields or isolating one.
    pub(crate) fn list_packings(problem: &Problem) -> Vec<Self> {
        let (mut pairs, mut fields) = (Vec::new(), Vec::new());
        for [first, second] in problem.program.apart.iter().filter(|pair| !pair.inseparable).map(|pair| &pair.fields) {
            if first.iter().any(|field| second.contains(field)) || first.is_empty() || second.is_empty() {
                continue;
            }
            fields.extend([first, second].into_iter().filter(|fields| fields.len() == 1).flatten());
            if let (&[a], &[b]) = (first.as_slice(), second.as_slice()) {
                pairs.push([a.min(b), a.max(b)]);
            }
        }
        let fields = fields.into_iter().sorted_unstable().dedup().map(|field| Self::IsolateField { field });
        pairs.into_iter().sorted_unstable().dedup().map(|fields| Self::UnpackFields { fields }).chain(fields).collect()
    }

    /// Omits stateful operations, whose blocks would depend on each other in different stages, which is no relaxation.
    pub(crate) fn list_plain_groups(problem: &Problem) -> Vec<Self> {
        Self::list_groups(problem, |group| !group.is_operation)
    }

    /// Lists a change for each variable that can cause a dependency.
    pub(crate) fn list_variables(problem: &Problem) -> Vec<Self> {
        let program = &problem.program;
        let lag_variables =
            program.lags.iter().filter_map(|lag| program.lag_causes.get(lag)).flatten().flat_map(|cause| &cause.1);
        let written = program.blocks.iter().flat_map(|block| &block.writes);
        written.chain(lag_variables).unique().map(|&variable| Self::IgnoreVariable { variable }).collect()
    }

    /// Omits the apart pairs that name fields, which only a change to those fields removes.
    pub(crate) fn list_plain_apart(problem: &Problem) -> Vec<Self> {
        let pairs = problem.program.apart.iter().filter(|pair| pair.fields.iter().any(Vec::is_empty));
        pairs.map(|pair| Self::DropApart { between: pair.between }).dedup().collect()
    }

    /// Returns the change that ends a dependency of `kind` between two blocks, or between the tables that they are
    /// parts of. Returns `None` unless it is a data dependency.
    pub(crate) fn break_dependency(problem: &Problem, between: [BlockId; 2], kind: DependencyKind) -> Option<Self> {
        let [from, to] = between.map(|id| id - problem.program.blocks[id].parts_before);
        (from != to && kind.is_data()).then_some(Self::IgnoreDependency { between: [from.min(to), from.max(to)] })
    }

    pub(crate) fn list_indivisible_tables(problem: &Problem) -> Vec<Self> {
        filter_blocks(problem, |block| get_sized_entries(block).is_some_and(|entries| entries.whole))
            .map(|table| Self::DivideTable { table })
            .collect()
    }
}

pub fn filter_blocks(problem: &Problem, predicate: impl Fn(&IndexedBlock) -> bool) -> impl Iterator<Item = BlockId> {
    problem.program.blocks.iter().positions(predicate).map(BlockId::new)
}
