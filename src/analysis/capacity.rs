//! Finds the maximum sizes of tables and arrays within a number of stages.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::tuning::{INITIAL_TIMEOUT, MAX_HINT_BLOCKS};
use super::{Query, Resizable, SizeSearch, decide_in_parallel, format_method, format_stages};
use crate::model::{
    Construct, Error, ObstacleKind, Placement, Problem, Result, build_no_entries_error, find_name, get_array_name,
    serialize_with_parts,
};
use crate::solver::{Method, Options, RunOptions, SolveSummary, solve};

/// The result of [`capacity`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Capacities {
    /// The result for the problem with its current sizes.
    pub current: SolveSummary,
    /// The stage limit. `None`, with `tables` empty, if no limit was given and no placement was found.
    pub stages: Option<u32>,
    /// Whether all tables have these sizes simultaneously. Otherwise each size assumes that the others are unchanged.
    pub together: bool,
    /// The capacities, in the requested order, or else in flow order.
    pub tables: Vec<TableCapacity>,
    /// If tables were named, a verified placement with their new sizes.
    #[serde(flatten, serialize_with = "serialize_with_parts")]
    pub placement: Option<Placement>,
}

/// The unit of a size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SizeUnit {
    /// The entries of a table.
    Entries,
    /// The cells of a register, a counter or another array.
    Cells,
}

/// The maximum size of one table or array.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableCapacity {
    /// The name of the table or array.
    pub name: String,
    /// The unit of the sizes below.
    pub unit: SizeUnit,
    /// The largest size with a verified placement; 0 if not even one entry was placed.
    pub entries: u64,
    /// Whether one more entry is proven infeasible. For tables that grow together, this means one more in the largest
    /// table, with the others in proportion.
    pub proven: bool,
    /// The method that proved `upper_bound`.
    pub proved_by: Method,
    /// Proven upper bound on the size. `None` if it exceeds the input limit on a table's entries.
    pub upper_bound: Option<u64>,
    /// Whether a larger size may fit, but would exceed the input limits on a table's entries or parts.
    pub at_limit: bool,
    /// The size in the problem.
    pub current_entries: u64,
}

/// Finds the maximum entry counts that fit in the chip and in `options.max_stages`, or by default in the problem's
/// optimum. The named `tables` are resized together, in proportion. If none is named, each table is resized in turn.
/// `progress` gets the number of finished searches and the total number.
///
/// ```
/// use stagefit::{Block, Chip, Control, EntryCost, Options, Problem, Program, capacity};
///
/// let row = EntryCost { resource: "TCAM".into(), amount: 1, entries: 2048, ..EntryCost::default() };
/// let routes = Block { name: "routes".into(), entries: Some(1000), memory: vec![row], ..Block::default() };
/// let program = Program { blocks: vec![routes], ..Program::default() };
/// let problem = Problem::new(&program, &Chip::built_in("rmt")?, Control::Classic)?;
///
/// let found = capacity(&problem, &["routes"], &Options { max_stages: Some(12), ..Options::default() }, &|_, _| {})?;
/// assert_eq!((found.tables[0].entries, found.tables[0].proven), (12 * 16 * 2048, true));
/// # Ok::<(), stagefit::Error>(())
/// ```
pub fn capacity(
    problem: &Problem,
    tables: &[&str],
    options: &Options,
    progress: &dyn Fn(usize, usize),
) -> Result<Capacities> {
    // An array that is too large now may fit at a smaller size, so it must keep its memory.
    let (listed_obstacles, derived_obstacles) = problem.partition_obstacles();
    let has_only_large_arrays = listed_obstacles.is_empty()
        && derived_obstacles.iter().map(|obstacle| obstacle.kind).dedup().eq([ObstacleKind::ArrayTooLarge]);
    let original = has_only_large_arrays.then(|| problem.restore_original()).flatten();
    let problem = original.as_ref().unwrap_or(problem);
    let (table_sets, together) = (list_table_sets(problem, tables)?, !tables.is_empty());
    // Without `max_stages`, the optimum defines the stage limit. With it, this solve only gives a starting point.
    let time_divisor = if options.max_stages.is_some() { 20 } else { 2 };
    let outcome = solve(problem, &Options { stop: options.stop.take_fraction(1, time_divisor), ..options.clone() })?;
    let (current, stages) = (outcome.summary(), options.max_stages.or(outcome.stages));
    let stages = stages.map(|stages| problem.chip.clamp_stages(stages));
    let mut found = Capacities { current, stages, together, tables: Vec::new(), placement: None };
    if stages.is_none() {
        return Ok(found);
    }

    // Each search's initial upper bound comes from counting the memory of empty stages.
    let method =
        if current.fits(stages) == Some(false) { current.proved_by.max(Method::Counting) } else { Method::Counting };
    let query = || Query::within_stages(problem, stages, &options.to_run_options()).refuted_by(method);
    // A placement with larger tables is rarely faster to find than this one was.
    let min_timeout = Duration::from_secs_f64(2.0 * outcome.statistics.seconds_to_best);
    let start = outcome.placement.filter(|_| current.fits(stages) == Some(true));
    let start_search = |tables: &Vec<Resizable>| {
        let mut search = SizeSearch::new(&Query { rederives_obstacles: true, ..query() }, tables);
        match current.fits(stages) {
            Some(true) => search.max_feasible = search.current,
            Some(false) => search.record_infeasible(search.current),
            None => {}
        }
        Mutex::new(search)
    };
    let (searches, run_options) = (table_sets.iter().map(start_search).collect_vec(), options.to_run_options());
    let keeps_hints = searches.len() * problem.program.blocks.len() <= MAX_HINT_BLOCKS;
    let resume_search = |batch: &[&Mutex<SizeSearch>], timeout: Duration, options: &RunOptions| {
        let mut search = batch[0].lock().expect("a panic ends all searches");
        search.query.options = options.clone();
        let current = search.current;
        if let Some(start) = start.as_ref().filter(|_| search.max_feasible == current && search.placement.is_none()) {
            search.record_placement(current, start)?;
        }
        // A retry starts with the upper bound, since it may use up the time limit.
        if timeout > INITIAL_TIMEOUT {
            search.lower_upper_bound(timeout)?;
        }
        if !search.narrow_bounds(timeout.max(min_timeout))? && timeout == INITIAL_TIMEOUT {
            search.lower_upper_bound(timeout)?;
        }
        let is_decided = search.is_decided();
        search.placement.take_if(|_| !together && (is_decided || !keeps_hints));
        Ok(is_decided.then_some(()))
    };
    let batches = searches.iter().map(|search| vec![search]).collect_vec();
    decide_in_parallel(&batches, problem, &run_options, resume_search, |count| progress(count, searches.len()))?;

    let mut searches = searches.into_iter().map(|it| it.into_inner().expect("no search has panicked")).collect_vec();
    for (tables, search) in table_sets.iter().zip(&searches) {
        let proved_by = search.query.methods.get().unwrap_or(method);
        let (proven, at_limit) = (search.is_proven(), search.is_at_limit());
        let mut upper_bounds = search.get_upper_bound().into_iter().flat_map(|size| search.get_entries(size));
        for (&table, entries) in tables.iter().zip(search.get_entries(search.max_feasible)) {
            let upper_bound = upper_bounds.next();
            let (name, current_entries) = (table.get_name(problem).into(), table.get_size(problem));
            let construct = problem.program.blocks[table.get_block(problem)].compiled.as_ref().map(|it| it.from);
            let is_array = matches!(table, Resizable::Array(_)) || construct == Some(Construct::Register);
            let unit = if is_array { SizeUnit::Cells } else { SizeUnit::Entries };
            let table_capacity =
                TableCapacity { name, unit, entries, proven, proved_by, upper_bound, at_limit, current_entries };
            found.tables.push(table_capacity);
        }
    }
    found.placement = searches.pop().and_then(|search| search.placement).or(start).filter(|_| together);
    Ok(found)
}

/// Lists, for each search, the tables that grow together.
fn list_table_sets(problem: &Problem, names: &[&str]) -> Result<Vec<Vec<Resizable>>> {
    let find = |name: &&str| {
        if let Some(found) = Resizable::list(problem).find(|it| it.get_name(problem) == *name) {
            return Ok(found);
        }
        let arrays = problem.program.groups.iter().filter(|group| group.array.is_some());
        let arrays = arrays.map(|group| get_array_name(&group.name));
        Err(match problem.program.blocks.raw.get(find_name("table", problem.blocks().chain(arrays), name)?) {
            None => Error::new(format!("the cells of {name} are charged to no stage, or its name is not unique")),
            Some(table) if table.entries.is_some() => {
                Error::new(format!("the entries of table {name} take no memory, so any number of them fits"))
            }
            Some(block) => build_no_entries_error(name, block.parts_before + block.parts_after > 0),
        })
    };
    if !names.is_empty() {
        return Ok(vec![names.iter().unique().map(find).try_collect()?]);
    }
    let singletons = Resizable::list(problem).map(|table| vec![table]).collect_vec();
    if singletons.is_empty() {
        return Err(Error::new("the program has no table with entries and memory, so there is nothing to resize"));
    }
    Ok(singletons)
}

impl Capacities {
    /// Whether any of the tables fits at some size. `None` if undecided.
    pub fn fits(&self) -> Option<bool> {
        match self.stages {
            None => self.current.fits(None),
            _ if self.tables.iter().any(|table| table.entries > 0) => Some(true),
            _ => self.tables.iter().all(|table| table.proven).then_some(false),
        }
    }
}

impl fmt::Display for Capacities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(stages) = self.stages else {
            return write!(f, "with no placement there is no number of stages to fit in");
        };
        let qualifier = match self.tables.len() {
            1 => "",
            _ if self.together => ", with these tables in proportion",
            _ => ", for each table while the others keep their sizes",
        };
        let units = [(SizeUnit::Entries, "entries"), (SizeUnit::Cells, "cells")].into_iter();
        let units =
            units.filter(|&(unit, _)| self.tables.iter().any(|table| table.unit == unit)).map(|it| it.1).join(" or ");
        write!(f, "the most {units} that fit in {}{qualifier}:", format_stages(stages))?;
        let width = self.tables.iter().map(|table| table.name.chars().count()).fold("table".len(), usize::max);
        write!(f, "\n  {:<width$}  {:>10}  {:>10}", "table", "now", "most")?;
        self.tables.iter().try_for_each(
            |TableCapacity { name, entries, proven, upper_bound, at_limit, current_entries, .. }| {
                let undecided_claim =
                    upper_bound.map_or("more".into(), |bound| format!("up to {bound}")) + " may fit: time ran out";
                let claim = match (proven, entries) {
                    (true, 0) => "not even one fits (proven)",
                    (true, _) if self.together && self.tables.len() > 1 => "no more fit in this proportion (proven)",
                    (true, _) => "one more does not fit (proven)",
                    (false, _) if *at_limit => "more may fit, but no larger table is accepted",
                    (false, _) => &undecided_claim,
                };
                write!(f, "\n  {name:<width$}  {current_entries:>10}  {entries:>10}  {claim}")
            },
        )?;
        format_method(self.tables.iter().map(|table| table.proved_by).chain([self.current.proved_by]).max()).fmt(f)
    }
}
