//! Constraints that the model lacks, learned from hints that the compiler missed.
//!
//! They describe one compile, and so shape only the next placement to try. No bound rests on them.

use itertools::Itertools;

use super::build::Round;
use super::stage_log::MissCause;
use crate::checker::placement::verify;
use crate::model::{Apart, Construct, EntryCost, Input, Lag, Limits, MAX_RESOURCES, Part, Placement, Problem};
use crate::readers::usage::SRAM;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Constraint {
    /// `later` begins in a stage after `earlier` ends.
    Dependency { earlier: String, later: String },
    /// Two tables write one container, and so need different stages.
    ContainerConflict([String; 2]),
    /// These tables do not all fit one stage. The first was delayed, and `layout_flag` may make it fit.
    Cover { tables: Vec<String>, layout_flag: Option<&'static str> },
    /// Each part of a table takes this much more than the model says.
    ExtraDemand { table: String, resource: String, amount: u32 },
    /// A table takes one more unit for every so many entries.
    ExtraMemory { table: String, resource: String, entries: u64 },
    /// The compiler allocates this many entries beyond a table's size.
    ExtraEntries { table: String, entries: u64 },
    /// The parts of a table in SRAM grow in steps of one row of `cost`, which replaces its first cost.
    SteppedParts { table: String, cost: EntryCost },
    /// Only so much of a memory can be allocated in a stage.
    MemoryLimit { resource: &'static str, per_stage: u32 },
    /// A table that the compiler delayed for an unknown cause.
    EarliestStage { table: String, stage: u32 },
}

impl Constraint {
    /// Whether it is inferred from a symptom, and may well be too strict.
    pub fn is_conjecture(&self) -> bool {
        matches!(self, Self::MemoryLimit { .. } | Self::EarliestStage { .. })
    }

    pub fn apply(&self, Input { program, chip, .. }: &mut Input) {
        match self {
            Self::Dependency { earlier, later } => {
                program.dependencies.push(Lag { from: earlier.clone(), to: later.clone(), lag: 1, ..Lag::default() });
            }
            Self::ContainerConflict(tables) => {
                program.apart.push(Apart { between: tables.clone(), ..Apart::default() })
            }
            Self::Cover { tables, .. } if chip.resources.len() < MAX_RESOURCES => {
                let resource = format!("COVER_{}", chip.resources.len());
                for block in program.blocks.iter_mut().filter(|block| tables.contains(&block.name)) {
                    block.demand.insert(resource.clone(), 1);
                }
                chip.resources.insert(resource, Limits { per_stage: tables.len() as u32 - 1, ..Limits::default() });
            }
            Self::Cover { .. } => {}
            Self::ExtraDemand { table, resource, amount } => {
                for block in program.blocks.iter_mut().filter(|block| block.name == *table) {
                    let demand = block.demand.entry(resource.clone()).or_default();
                    *demand = demand.saturating_add(*amount);
                }
            }
            Self::ExtraMemory { table, resource, entries } => {
                let cost =
                    EntryCost { resource: resource.clone(), amount: 1, entries: *entries, ..EntryCost::default() };
                let blocks = program.blocks.iter_mut().filter(|block| block.name == *table);
                blocks.for_each(|it| it.memory.push(cost.clone()));
            }
            Self::ExtraEntries { table, entries } => {
                let blocks = program.blocks.iter_mut().filter(|block| block.name == *table);
                blocks.flat_map(|block| &mut block.entries).for_each(|size| *size += entries);
            }
            Self::SteppedParts { table, cost } => {
                program.blocks.iter_mut().filter(|it| it.name == *table).for_each(|it| it.memory[0] = cost.clone());
            }
            Self::MemoryLimit { resource, per_stage } => {
                if let Some(limits) = chip.resources.get_mut(*resource) {
                    limits.per_stage = limits.per_stage.min(*per_stage);
                }
            }
            Self::EarliestStage { table, stage } => {
                for block in program.blocks.iter_mut().filter(|block| block.name == *table) {
                    block.earliest = block.earliest.max(Some(*stage));
                }
            }
        }
    }
}

/// Returns each block that `actual` delays, with the first stage in which it has fewer entries than `planned`.
pub(super) fn find_misses<'a>(planned: &'a Placement, actual: &Placement) -> Vec<(&'a str, u32)> {
    let find_miss = |(block, first_stage): (&'a str, u32)| {
        if actual.stage_of(block)? > first_stage {
            return Some((block, first_stage));
        }
        let last_stage = planned.last_stage_of(block).filter(|&stage| actual.last_stage_of(block) > Some(stage))?;
        let count_entries = |placement: &Placement, stage: u32| -> u64 {
            placement.parts_of(block).iter().filter(|part| part.stage <= stage).map(|part| part.entries).sum()
        };
        let is_behind = |&stage: &u32| count_entries(actual, stage) < count_entries(planned, stage);
        Some((block, (first_stage..last_stage).find(is_behind).unwrap_or(last_stage)))
    };
    planned.iter().filter_map(find_miss).sorted_by_key(|&(_, stage)| stage).collect()
}

/// Returns the constraints that explain why `round` did not follow `planned`, a placement of `input`.
pub(super) fn learn_constraints(input: &Input, planned: &Placement, round: &Round) -> Vec<Constraint> {
    let actual = &round.placement;
    // The model lets a condition precede its tables, and the compiler does not.
    let is_table = |name: &str| {
        let block = input.program.blocks.iter().find(|block| block.name == name);
        block.and_then(|block| block.compiled.as_ref()).is_some_and(|compiled| compiled.from != Construct::Condition)
    };
    let misses = find_misses(planned, actual).into_iter().filter(|(block, _)| is_table(block)).collect_vec();
    let Some(&(first_table, first_stage)) = misses.first() else { return Vec::new() };
    let explain_miss = |&(table, stage): &(&str, u32)| {
        // A table that is late drags its successors along, so a later dependency or shortage may be a consequence.
        let is_known = |other: &String| other != table && planned.stage_of(other).is_some();
        match round.miss_causes.get(&(table.to_owned(), stage))? {
            MissCause::ContainerConflict(other) if is_known(other) => {
                Some(Constraint::ContainerConflict([other.clone(), table.into()]))
            }
            MissCause::Dependency(other) if is_known(other) && planned.last_stage_of(other) == Some(stage) => {
                Some(Constraint::Dependency { earlier: other.clone(), later: table.into() })
            }
            MissCause::Memory(resource) if stage == first_stage => {
                explain_memory_shortage(input, planned, resource, stage)
                    .or_else(|| create_cover(actual, table, stage, None, is_table))
            }
            MissCause::OtherResource(layout_flag) => create_cover(actual, table, stage, *layout_flag, is_table),
            _ => None,
        }
    };
    let mut constraints = misses.iter().filter_map(explain_miss).dedup().collect_vec();
    if explain_miss(&(first_table, first_stage)).is_none() {
        let is_late = actual.stage_of(first_table) > Some(first_stage);
        constraints.extend(match is_late {
            true => Some(Constraint::EarliestStage { table: first_table.into(), stage: first_stage + 1 }),
            false => explain_memory_shortage(input, planned, SRAM, first_stage),
        });
    }
    constraints
}

/// In a stage with a divided table, lowers the limit of `resource` below the planned load: the parts can shrink.
fn explain_memory_shortage(input: &Input, plan: &Placement, resource: &'static str, stage: u32) -> Option<Constraint> {
    let is_in_stage = |(_, parts): (&str, &[Part])| parts.len() > 1 && parts.iter().any(|part| part.stage == stage);
    if !plan.divided_tables().any(is_in_stage) {
        return None;
    }
    let loads = verify(&Problem::of(input).ok()?, plan).loads;
    let load = u32::try_from(*loads.get(resource)?.get(stage as usize)?).ok()?;
    // A shortage in a stage that is far from full has another cause, such as the buses between rows.
    let limit = input.chip.resources.get(resource)?.per_stage;
    (load > limit - limit / 4).then(|| Constraint::MemoryLimit { resource, per_stage: load - 1 })
}

/// `table` did not fit beside the tables that the compiler put in `stage`.
fn create_cover(
    actual: &Placement,
    table: &str,
    stage: u32,
    layout_flag: Option<&'static str>,
    is_table: impl Fn(&str) -> bool,
) -> Option<Constraint> {
    let neighbors = actual.cells().filter(|&(block, block_stage, _)| block_stage == stage && is_table(block));
    let tables = [table].into_iter().chain(neighbors.map(|(block, ..)| block)).unique().map(String::from).collect_vec();
    (tables.len() > 1).then_some(Constraint::Cover { tables, layout_flag })
}
