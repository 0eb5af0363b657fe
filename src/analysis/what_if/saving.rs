//! Minimizes the amount of a change that saves stages, and computes the saving.

use serde::Serialize;

use crate::analysis::query::amount_search::{AmountSearch, FeasibleChange};
use crate::analysis::{
    Change, Edit, EditFilter, Limit, Resizable, Safety, Scope, SizeSearch, SolverGoal, get_sized_entries,
};
use crate::checker::placement::{list_folded_loads, list_used_even_stages, verify};
use crate::model::{Assumption, BlockId, Placement, Problem, Result, serialize_with_parts};
use crate::solver::{Method, Status};

/// A change that saves stages.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Saving {
    /// The edit.
    pub edit: Edit,
    /// The edit's class.
    pub safety: Safety,
    /// The edit as text.
    pub description: String,
    /// The edit as a flag, if there is one.
    pub flag: Option<Assumption>,
    /// The tables and fields that the edit affects.
    #[serde(flatten)]
    pub scope: Scope,
    /// The stage count of `placement`.
    pub stages: u32,
    /// The unchanged problem's lower bound minus `stages`. `None` if that problem has no placement.
    pub saved: Option<u32>,
    /// Whether `stages` is the changed problem's optimum.
    pub optimal: bool,
    /// Whether the edit has amounts, and reducing any one of them is proven to save no stage.
    pub least: bool,
    /// The method that proved `saved`, `optimal` and `least`.
    pub proved_by: Method,
    /// A verified placement of the changed problem.
    #[serde(flatten, serialize_with = "serialize_with_parts")]
    pub placement: Placement,
}

impl AmountSearch<'_> {
    /// `placement` must show that `change` saves a stage. `is_optimal` means that it is optimal after the change.
    pub fn list_savings(
        &self,
        change: &Change,
        placement: Placement,
        is_optimal: bool,
        filter: &EditFilter,
    ) -> Result<Vec<Saving>> {
        let problem = self.query.problem;
        let (blocks, groups) = (&problem.program.blocks, &problem.program.groups);
        let found = FeasibleChange { change: change.clone(), placement, is_minimal: false };
        let mut savings = Vec::new();
        let minimized = match *change {
            Change::RaiseLimit { resource, limit, .. } => {
                if limit == Limit::MaxEvenStages {
                    savings.extend(self.build_saving(&found, is_optimal)?);
                }
                let current = limit.get_value(problem, resource).unwrap_or(0);
                let modified_problem = self.query.build_problem(std::slice::from_ref(change));
                let used = measure_usage(limit, &found.placement, &modified_problem, resource);
                let make_change =
                    |increase| Change::RaiseLimit { resource, limit, from: (), to: Some(current + increase) };
                self.minimize_amount(1..(used as u32).saturating_sub(current).max(1), make_change, found.placement)?.1
            }
            Change::ShortenLag { between: index, .. } => {
                let (.., lag) = problem.program.lags[index];
                let make_change = |cut| Change::ShortenLag { between: index, from: (), to: lag.checked_sub(cut) };
                self.minimize_amount(1..lag + 1, make_change, found.placement)?.1
            }
            Change::EmptyTable { table } if get_sized_entries(&blocks[table]).is_some() => {
                self.shrink_table(table, filter)?.unwrap_or(found)
            }
            Change::EmptyTable { table: id } | Change::ShrinkBlock { block: id, .. } => self.minimize_demand_cut(
                &blocks[id].demand,
                |it| Change::ShrinkBlock { block: id, demand: it },
                found.placement,
            )?,
            Change::ShrinkGroup { group, .. } => {
                let array = Resizable::find_array(problem, group);
                let make_change = |lower| Change::ShrinkGroup { group, demand: lower };
                match array.map(|array| self.find_smaller_size(array, filter)).transpose()?.flatten() {
                    Some(smaller) => smaller,
                    None => self.minimize_demand_cut(&groups[group].demand, make_change, found.placement)?,
                }
            }
            Change::ShrinkTable { table, .. } => {
                self.find_smaller_size(Resizable::Table(table), filter)?.unwrap_or(found)
            }
            Change::ShrinkArray { array, .. } => {
                self.find_smaller_size(Resizable::Array(array), filter)?.unwrap_or(found)
            }
            _ => found,
        };
        savings.extend(self.build_saving(&minimized, is_optimal && minimized.change == *change)?);
        Ok(savings)
    }

    /// Returns the largest size of `target` that is found to save a stage.
    fn find_smaller_size(&self, target: Resizable, filter: &EditFilter) -> Result<Option<FeasibleChange>> {
        if !filter.allows(&target.make_change(1)) {
            return Ok(None);
        }
        let mut search = SizeSearch::new(self.query, &[target]);
        search.record_infeasible(search.current);
        search.narrow_bounds(self.timeout)?;
        let is_minimal = search.is_proven() && (self.is_optimum || search.max_feasible + 1 == search.current);
        let change = target.make_change(search.max_feasible);
        Ok(search.placement.map(|placement| FeasibleChange { change, placement, is_minimal }))
    }

    /// Reduces the entry count if that suffices, or else the demand, with the memory unchanged.
    fn shrink_table(&self, table: BlockId, filter: &EditFilter) -> Result<Option<FeasibleChange>> {
        if let Some(smaller) = self.find_smaller_size(Resizable::Table(table), filter)? {
            return Ok(Some(smaller));
        }
        let demand = &self.query.problem.program.blocks[table].demand;
        let make_shrink = |lower| Change::ShrinkBlock { block: table, demand: lower };
        if demand.iter().all(|&amount| amount == 0) || !filter.allows(&make_shrink(demand.clone())) {
            return Ok(None);
        }
        let placement = self.find_placement(make_shrink(vec![0; demand.len()]))?;
        placement.map(|placement| self.minimize_demand_cut(demand, make_shrink, placement)).transpose()
    }

    fn minimize_demand_cut(
        &self,
        demand: &[u32],
        make_shrink: impl Fn(Vec<u32>) -> Change,
        placement: Placement,
    ) -> Result<FeasibleChange> {
        self.minimize_cuts([demand, &vec![0; demand.len()]], true, make_shrink, placement)
    }

    fn build_saving(&self, feasible_change: &FeasibleChange, is_optimal: bool) -> Result<Option<Saving>> {
        let FeasibleChange { change, placement: start, is_minimal } = feasible_change;
        // Under a smaller amount, other obstacles may be set aside than under the one that gave the placement.
        if self.query.rederives_obstacles
            && verify(&self.query.build_problem(std::slice::from_ref(change)), start).first_fault().is_some()
        {
            return Ok(None);
        }
        let outcome = match is_optimal {
            true => None,
            false => {
                self.query.run_solver(std::slice::from_ref(change), SolverGoal::Improve(start.clone()), self.timeout)?
            }
        };
        let optimal = is_optimal || outcome.as_ref().is_some_and(|outcome| outcome.status == Status::Optimal);
        let placement = outcome.and_then(|outcome| outcome.placement).unwrap_or_else(|| start.clone());
        let stages = placement.stage_count();
        Ok(Edit::describe(change, self.query.problem).map(|edit| Saving {
            description: edit.to_string(),
            flag: edit.assumption(),
            edit,
            safety: change.get_safety(self.query.problem),
            scope: Scope::from_change(change, self.query.problem),
            stages,
            saved: self.query.max_stages.map(|max_stages| max_stages + 1 - stages),
            optimal,
            least: *is_minimal,
            proved_by: self.query.methods.get().unwrap_or(Method::Chains),
            placement,
        }))
    }
}

/// Returns the lowest value of `limit` that `placement` satisfies.
fn measure_usage(limit: Limit, placement: &Placement, problem: &Problem, resource: usize) -> u64 {
    let loads = &verify(problem, placement).loads[resource];
    match limit {
        Limit::PerStage => loads.iter().copied().fold(0, u64::max),
        Limit::PerFold => list_folded_loads(loads, problem.chip.fold_offset()).map(|(_, load)| load).fold(0, u64::max),
        Limit::MaxEvenStages => list_used_even_stages(loads).len() as u64,
    }
}
