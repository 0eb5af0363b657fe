//! The candidate changes, in batches that are likely to have the same answer.

use std::collections::HashMap;

use itertools::Itertools;

use crate::analysis::tuning::MAX_SINGLE_DEPENDENCIES;
use crate::analysis::{Change, EditFilter, Limit, Resizable, get_sized_entries, list_undivided_needs};
use crate::model::{BlockId, DependencyKind, Dependents, Order, Problem, Result, Stop};
use crate::solver::BlockWindows;

pub(super) struct CandidateChanges {
    /// In each batch, the changes furthest from the longest chains come first.
    pub batches: Vec<Vec<Change>>,
    /// Changes that ignore a variable whose dependencies are all implied by others.
    pub redundant: Vec<Change>,
}

/// The dependency order, with the length of the longest chain through each block.
struct ChainLengths {
    order: Order,
    /// `None` if an obstacle rules out every placement.
    windows: Option<BlockWindows>,
}

impl ChainLengths {
    fn get_length(&self, from: BlockId, to: BlockId) -> i64 {
        self.windows.as_ref().map_or(0, |windows| windows.get_chain_length(from, to))
    }
}

impl CandidateChanges {
    /// Sorts by chain length, which needs the solver's uninterruptible setup.
    pub fn list_sorted(problem: &Problem, stop: &Stop) -> Result<Self> {
        let order = problem.compute_order()?;
        let windows = BlockWindows::compute(problem, &order, Some(stop)).ok();
        Ok(Self::new(problem, Some(&ChainLengths { order, windows })))
    }

    /// Needs no setup, and omits the dependencies between single pairs of blocks.
    pub fn list_unsorted(problem: &Problem) -> Self {
        Self::new(problem, None)
    }

    /// Removes the changes that `filter` forbids. Where it forbids removing a demand, a smaller size is tried instead.
    pub fn restrict(mut self, filter: &EditFilter, problem: &Problem) -> Self {
        let list_allowed = |change: Change| {
            let mut forms = list_narrower_forms(&change, problem);
            // For a block without memory, `EmptyTable` only stands for its last form.
            let is_alias = matches!(change, Change::EmptyTable { table } if get_sized_entries(&problem.program.blocks[table]).is_none());
            if filter.allows(forms.last().filter(|_| is_alias).unwrap_or(&change)) {
                return vec![change];
            }
            forms.retain(|form| filter.allows(form));
            forms
        };
        if !filter.is_empty() {
            for batch in self.batches.iter_mut().chain([&mut self.redundant]) {
                *batch = batch.drain(..).flat_map(list_allowed).collect();
            }
        }
        self
    }

    fn new(problem: &Problem, lengths: Option<&ChainLengths>) -> Self {
        let program = &problem.program;
        let limits = Change::list_limits(problem);
        let has_fold = limits.iter().any(|change| matches!(change, Change::RaiseLimit { limit: Limit::PerFold, .. }));
        let chip = limits.into_iter().chain(has_fold.then_some(Change::DropFold)).map(|change| vec![change]);
        // A lag with a recorded cause is removed only by a change to that cause.
        let lags = program.lags.iter().positions(|lag| !program.lag_causes.contains_key(lag));
        let rules = [
            // The search for rewrites counts as setup.
            lengths.map_or_default(|_| Change::list_rewrites(problem)),
            Change::list_pins(problem),
            Change::list_packings(problem),
            Change::list_plain_groups(problem),
            Change::list_indivisible_tables(problem),
            lags.map(|index| Change::ShortenLag { between: index, from: (), to: None }).collect(),
            Change::list_plain_apart(problem),
            Change::list_nests(problem),
        ];
        let mut found = Self { batches: chip.chain(rules).collect(), redundant: Vec::new() };
        match lengths.filter(|lengths| lengths.order.list_block_arcs().nth(MAX_SINGLE_DEPENDENCIES).is_none()) {
            Some(lengths) => found.add_dependencies(problem, lengths),
            None => found.batches.push(Change::list_variables(problem)),
        }

        let get_sort_key = |change: &Change| match *change {
            Change::EmptyTable { table: id } => (
                list_undivided_needs(&program.blocks[id]).map(|need| need > 0).collect(),
                lengths.map(|it| it.get_length(id, id)),
            ),
            _ => (Vec::new(), None),
        };
        let sorted = Change::list_demands(problem).into_iter().sorted_by_cached_key(get_sort_key);
        let demands = sorted.chunk_by(|change| get_sort_key(change).0);
        found.batches.extend(demands.into_iter().map(|(_, batch)| batch.collect()));
        found
    }

    /// Adds the dependencies that no chain of others implies, and the variables that are the only cause of one. No
    /// other dependency or variable can save a stage alone.
    fn add_dependencies(&mut self, problem: &Problem, lengths: &ChainLengths) {
        let (dependencies, mut found) = (problem.dependencies(), Dependents::default());
        let (mut pairs, mut by_variable) = (Vec::new(), HashMap::<String, i64>::new());
        for (from, arcs) in &lengths.order.list_block_arcs().sorted_unstable().dedup().chunk_by(|&(from, _)| from) {
            dependencies.find_dependents(from, &mut found);
            for (_, to) in arcs {
                let all = dependencies.list_between(from, to, &found).into_iter();
                let strongest =
                    all.filter(|link| link.kind != DependencyKind::SameStage).max_set_by_key(|link| link.lag);
                let Some(length) = strongest.first().map(|link| lengths.get_length(from, to) + i64::from(link.lag))
                else {
                    continue;
                };
                // A control dependency with the same lag would remain.
                let breaks = strongest.iter().map(|link| Change::break_dependency(problem, [from, to], link.kind));
                pairs.extend(breaks.reduce(Option::and).flatten().map(|change| (length, change)));
                if let Ok([only]) = strongest.iter().map(|link| &link.variables[..]).all_equal_value() {
                    let longest = by_variable.entry(only.clone()).or_default();
                    *longest = length.max(*longest);
                }
            }
        }
        let length = |change: &Change| match *change {
            Change::IgnoreVariable { variable: id } => by_variable.get(&problem.program.variables[id]).copied(),
            _ => None,
        };
        let variables = Change::list_variables(problem).into_iter().sorted_by_key(length);
        let (redundant, variables) = variables.partition(|change| length(change).is_none());
        self.redundant = redundant;
        self.batches.push(variables);
        self.batches.push(pairs.into_iter().sorted_by_key(|pair| pair.0).map(|pair| pair.1).unique().collect());
    }
}

/// Lists the changes that minimizing the amount of `change` can turn it into, each with its maximum amount.
fn list_narrower_forms(change: &Change, problem: &Problem) -> Vec<Change> {
    let (target, lower_demand) = match *change {
        Change::EmptyTable { table } => {
            let block = &problem.program.blocks[table];
            let has_demand = block.demand.iter().any(|&amount| amount > 0);
            let shrink = has_demand.then(|| Change::ShrinkBlock { block: table, demand: vec![0; block.demand.len()] });
            (get_sized_entries(block).map(|_| Resizable::Table(table)), shrink)
        }
        Change::ShrinkGroup { group, .. } => (Resizable::find_array(problem, group), None),
        _ => (None, None),
    };
    target.filter(|it| it.get_size(problem) > 1).map(|it| it.make_change(1)).into_iter().chain(lower_demand).collect()
}
