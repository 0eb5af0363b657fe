//! Finds the largest sizes at which some tables fit. An array counts as a table, with its cells as entries.
//!
//! The tables keep their proportions, so the size of the largest determines all sizes. Feasibility is monotone in that
//! size. The parts of each placement found are grown into the residual capacity, and it is the hint for the next query.

use std::time::Duration;

use itertools::Itertools;

use super::{Feasibility, Query, SolverGoal};
use crate::analysis::tuning::{GALLOP_FACTOR, PROBE_WORK, PROBE_WORK_GROWTH_PERCENT, UPPER_BOUND_TIMEOUT_DIVISOR};
use crate::analysis::{Change, Resizable};
use crate::checker::placement::{list_folded_loads, verify};
use crate::model::{Error, MAX_ENTRIES, MAX_PARTS, Part, Placement, Result, find_max_fitting};

pub(crate) struct SizeSearch<'a> {
    pub query: Query<'a>,
    tables: Vec<ScaledTable>,
    /// The size of the largest table in the program.
    pub current: u64,
    /// The largest size known to fit; 0 if none is.
    pub max_feasible: u64,
    /// The smallest size proven infeasible.
    min_infeasible: u64,
    /// The largest size that the limits on entries and parts allow.
    max_size: u64,
    /// A placement at `max_feasible`, once one has been recorded.
    pub placement: Option<Placement>,
    /// Probes stay below this size, since one of about this size was undecided.
    probe_ceiling: u64,
    /// The work limit of a probe.
    probe_work: u64,
}

struct ScaledTable {
    id: Resizable,
    /// The entry count in the program.
    entries: u64,
    /// Any part can grow to a multiple of this at no cost, so the table can too.
    step: u64,
}

impl<'a> SizeSearch<'a> {
    /// The entries of each of `tables` must take memory.
    pub fn new(query: &Query<'a>, tables: &[Resizable]) -> Self {
        let problem = query.problem;
        let scale_table = |id: Resizable| ScaledTable { id, entries: id.get_size(problem), step: id.get_step(problem) };
        let tables = tables.iter().copied().map(scale_table).collect_vec();
        let current = tables.iter().map(|table| table.entries).fold(1, u64::max);
        let mut search = Self {
            query: query.clone(),
            tables,
            current,
            max_feasible: 0,
            min_infeasible: 0,
            max_size: 0,
            placement: None,
            probe_ceiling: u64::MAX,
            probe_work: *PROBE_WORK.start(),
        };
        search.min_infeasible = 1 + search.find_size_in_empty_stages(query.max_stages.map_or(u64::MAX, u64::from));
        let max_sizes = search.tables.iter().map(|table| table.id.get_max_size(problem)).collect_vec();
        search.max_size = search.find_size_in_empty_stages(MAX_PARTS as u64).min(search.find_size_within(&max_sizes));
        search
    }

    /// Returns the largest size, at most `MAX_ENTRIES + 1`, at which each table alone fits in `stages`.
    fn find_size_in_empty_stages(&self, stages: u64) -> u64 {
        let problem = self.query.problem;
        let limits = problem.chip.resources.values().map(|limits| limits.per_stage.into()).collect_vec();
        let get_max_entries = |ScaledTable { id, .. }: &ScaledTable| {
            let entries_per_stage = id.find_largest_size(problem, MAX_ENTRIES + 1, &limits);
            let division = Change::DivideTable { table: id.get_block(problem) };
            let is_divided = matches!(id, Resizable::Table(_)) && self.query.applied_relaxations.contains(&division);
            entries_per_stage.saturating_mul(if is_divided || id.is_divisible(problem) {
                stages
            } else {
                stages.min(1)
            })
        };
        self.find_size_within(&self.tables.iter().map(get_max_entries).collect_vec())
    }

    /// Returns the largest size, at most `MAX_ENTRIES + 1`, at which each table is within its element of `max_entries`.
    fn find_size_within(&self, max_entries: &[u64]) -> u64 {
        find_max_fitting(MAX_ENTRIES + 1, |size| {
            self.get_entries(size).zip(max_entries).all(|(entries, &max)| entries <= max)
        })
    }

    /// Returns the entry count of each table at `size`.
    pub fn get_entries(&self, size: u64) -> impl Iterator<Item = u64> {
        self.tables.iter().map(move |table| (size * table.entries / self.current).max(size.min(1)))
    }

    fn list_changes(&self, size: u64) -> Vec<Change> {
        self.tables.iter().zip(self.get_entries(size)).map(|(table, entries)| table.id.make_change(entries)).collect()
    }

    /// Returns the smallest size that fits if and only if `size` does.
    fn find_min_equivalent(&self, size: u64) -> u64 {
        let get_step_counts =
            |size| self.get_entries(size).zip(&self.tables).map(|(entries, table)| entries.div_ceil(table.step));
        1 + find_max_fitting(size, |smaller| get_step_counts(smaller).ne(get_step_counts(size)))
    }

    /// Returns the largest size not proven infeasible, or `None` if that exceeds `MAX_ENTRIES`.
    pub fn get_upper_bound(&self) -> Option<u64> {
        Some(self.min_infeasible - 1).filter(|&size| size <= MAX_ENTRIES)
    }

    /// Whether it is proven that no size above `max_feasible` fits.
    pub fn is_proven(&self) -> bool {
        self.max_feasible + 1 == self.min_infeasible
    }

    /// Whether a larger size may fit, but would be refused as input.
    pub fn is_at_limit(&self) -> bool {
        self.max_feasible == self.max_size && !self.is_proven()
    }

    /// Restricts the search to at most `size`.
    pub fn limit_size(&mut self, size: u64) {
        self.max_size = self.max_size.min(size);
    }

    /// Records that `size` is proven infeasible.
    pub fn record_infeasible(&mut self, size: u64) {
        self.min_infeasible = self.min_infeasible.min(self.find_min_equivalent(size));
    }

    /// Records a placement at `size`, after growing its parts as far as the residual capacity allows.
    pub fn record_placement(&mut self, size: u64, placement: &Placement) -> Result<()> {
        let loads =
            verify(&self.query.build_problem(&self.list_changes(size)), placement).loads.into_values().collect_vec();
        let grow_by = |growth: u64| self.grow_parts(placement, &loads, size, size + growth);
        // Where obstacles are set aside, a larger size can cause a new one, although its stage has the capacity.
        let causes_obstacle = |growth: u64| {
            self.query.problem.original.is_some()
                && !self.query.build_problem(&self.list_changes(size + growth)).obstacles().is_empty()
        };
        let can_grow = |growth: u64| grow_by(growth).is_some() && !causes_obstacle(growth);
        let growth = find_max_fitting(self.max_size.saturating_sub(size), can_grow);
        let mut placement = placement.clone();
        for (table, parts) in self.tables.iter().zip(grow_by(growth).unwrap_or_default()) {
            if parts.len() > 1 {
                placement.divide(table.id.get_name(self.query.problem), parts);
            }
        }
        let size = size + growth;
        let verdict = verify(&self.query.build_problem(&self.list_changes(size)), &placement);
        let contradiction = || (size >= self.min_infeasible).then(|| format!("{size} entries were ruled out, yet fit"));
        if let Some(fault) = verdict.first_fault().map(ToString::to_string).or_else(contradiction) {
            return Err(Error::internal(format!("a resized placement is wrong: {fault}")));
        }
        (self.max_feasible, self.placement) = (size, Some(placement));
        Ok(())
    }

    /// Returns the tables' parts at the size `to`, if the stages that they have at `from` have enough capacity.
    fn grow_parts(&self, placement: &Placement, loads: &[Vec<u64>], from: u64, to: u64) -> Option<Vec<Vec<Part>>> {
        let (problem, mut loads) = (self.query.problem, loads.to_vec());
        let grow_table = |(&ScaledTable { id, .. }, placed, requested): (&ScaledTable, u64, u64)| {
            let (mut parts, mut missing) = (placement.parts_of(id.get_name(problem)).to_vec(), requested - placed);
            if parts.is_empty() {
                let stage = placement.stage_of(&problem.program.blocks[id.get_block(problem)].name)?;
                parts.push(Part { stage, entries: placed });
            }
            let need = |resource, entries| id.get_need(problem, resource, entries);
            // Partly used rows are filled first, which leaves the residual capacity to the other tables.
            for (uses_free_capacity, index) in [false, true].into_iter().cartesian_product(0..parts.len()) {
                let Part { stage, entries } = parts[index];
                let get_free = |resource: usize| {
                    if uses_free_capacity { self.get_residual_capacity(resource, stage, &loads[resource]) } else { 0 }
                };
                let capacities =
                    (0..loads.len()).map(|resource| need(resource, entries) + get_free(resource)).collect_vec();
                let grown = id.find_largest_size(problem, entries + missing, &capacities);
                for (resource, loads) in loads.iter_mut().enumerate() {
                    loads[stage as usize] += need(resource, grown) - need(resource, entries);
                }
                (parts[index].entries, missing) = (grown, missing - (grown - entries));
            }
            (missing == 0).then_some(parts)
        };
        itertools::izip!(&self.tables, self.get_entries(from), self.get_entries(to)).map(grow_table).collect()
    }

    /// Returns the residual capacity of `resource` in a `stage` that already uses it.
    fn get_residual_capacity(&self, resource: usize, stage: u32, loads: &[u64]) -> u64 {
        let chip = &self.query.problem.chip;
        let limits = chip.resources[resource];
        let in_fold = limits.per_fold.and_then(|limit| {
            let (_, load) = list_folded_loads(loads, chip.fold_offset()).find(|(pair, _)| pair.contains(&stage))?;
            Some(u64::from(limit) - load)
        });
        (u64::from(limits.per_stage) - loads[stage as usize]).min(in_fold.unwrap_or(u64::MAX))
    }

    /// Queries sizes until `max_feasible + 1` times out, and returns whether the search is finished.
    ///
    /// Only that size gets a full query, since its answer is always needed. Brief probes bisect the larger sizes.
    pub fn narrow_bounds(&mut self, timeout: Duration) -> Result<bool> {
        while !self.is_decided() && !self.query.options.stop.is_due() {
            let (known, ceiling) = (self.max_feasible, self.probe_ceiling.min(self.get_ceiling()));
            // The smallest size comes first, to get a hint.
            let size = if known == 0 { 1 } else { self.pick_midpoint(known, ceiling - 1) };
            if size > known + 1 {
                if !self.check_size(size, self.probe_work, timeout)? {
                    self.probe_ceiling = size;
                }
            } else if !self.check_size(size, u64::MAX, timeout)? {
                break;
            } else if size >= self.probe_ceiling {
                self.probe_work = (self.probe_work * PROBE_WORK_GROWTH_PERCENT / 100).min(*PROBE_WORK.end());
            }
            if self.max_feasible > known && self.max_feasible + 1 >= self.probe_ceiling {
                self.probe_ceiling = self.max_feasible + GALLOP_FACTOR * (self.max_feasible - known);
            }
        }
        Ok(self.is_decided())
    }

    /// Bisects for the smallest size that is refuted in a fraction of `timeout`. It only serves an unfinished search.
    pub fn lower_upper_bound(&mut self, timeout: Duration) -> Result<()> {
        let timeout = timeout.min(self.query.options.stop.remaining()) / UPPER_BOUND_TIMEOUT_DIVISOR;
        let mut max_undecided = self.max_feasible + 1;
        while let size = self.pick_midpoint(max_undecided, self.get_ceiling() - 1)
            && (max_undecided + 1..self.get_ceiling()).contains(&size)
        {
            if !self.check_size(size, u64::MAX, timeout)? {
                max_undecided = size;
            }
            max_undecided = max_undecided.max(self.max_feasible + 1);
        }
        Ok(())
    }

    /// Queries `size` and records the answer. Returns whether there is one.
    fn check_size(&mut self, size: u64, work_limit: u64, timeout: Duration) -> Result<bool> {
        let goal = SolverGoal::Probe(self.placement.clone(), work_limit);
        let answer = Feasibility::from_outcome(self.query.run_solver(&self.list_changes(size), goal, timeout)?);
        match &answer {
            Feasibility::Feasible(placement) => self.record_placement(size, placement)?,
            Feasibility::Infeasible => self.record_infeasible(size),
            Feasibility::Undecided => return Ok(false),
        }
        Ok(true)
    }

    /// Returns a size above `max_feasible`, about halfway between `low` and `high`.
    fn pick_midpoint(&self, low: u64, high: u64) -> u64 {
        self.find_min_equivalent(low.midpoint(high + 1)).max(self.max_feasible + 1)
    }

    pub fn is_decided(&self) -> bool {
        self.max_feasible + 1 >= self.get_ceiling()
    }

    /// Returns the smallest size that is infeasible or above `max_size`.
    fn get_ceiling(&self) -> u64 {
        self.min_infeasible.min(self.max_size + 1)
    }
}
