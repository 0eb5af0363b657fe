//! The annotations that steer the Tofino compiler to a placement.
//!
//! Every table gets `@stage`: the compiler keeps the fields of two tables with the same `@stage` in separate
//! containers, and it places an unannotated table wherever it first fits, at the cost of the annotated ones.

use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::Annotations;
use super::algorithmic_tables::is_algorithmic;
use crate::model::{BlockId, Compiled, Construct, EntryCost, Placement, Problem, Setting, Source};

/// A hint for one table of the compiler's.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hint {
    /// The compiler's name for it.
    pub table: String,
    /// A table has the hint before its declaration, and statements have it before braces around them.
    pub construct: Construct,
    /// Where that is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The stages that the compiler gave it.
    pub from: Vec<u32>,
    /// Those that it should have.
    pub to: Vec<u32>,
    /// The annotations, in P4.
    pub pragma: String,
    #[serde(skip)]
    pub(super) annotations: Annotations,
}

/// How a hint divides a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum PartSizing {
    /// Each part but the last has the placement's entries, which the compiler takes as both size and minimum.
    #[default]
    Exact,
    /// Each part takes what the other tables leave of its stage. This tolerates a layout that the model lacks.
    Fill,
}

/// What the hints say beside the stages. Tables go by name.
#[derive(Default)]
pub(super) struct HintStyle {
    pub sizing: PartSizing,
    /// Further arguments of `@stage`.
    pub layout_flags: HashMap<String, &'static str>,
    /// Every part of these tables, also the last, asks for the entries of the full rows of this cost.
    pub stepped_costs: HashMap<String, EntryCost>,
}

/// Returns a hint for every table that the source can annotate. There are none if the problem is no build.
pub fn stage_hints(problem: &Problem, placement: &Placement) -> Vec<Hint> {
    create_hints(problem, placement, &HintStyle::default())
}

pub(super) fn create_hints(problem: &Problem, placement: &Placement, style: &HintStyle) -> Vec<Hint> {
    let (blocks, compiler_placement) = (&problem.program.blocks, problem.compiler_placement().unwrap_or_default());
    let annotated_blocks = blocks.iter_enumerated().filter_map(|(id, block)| {
        let compiled =
            block.compiled.as_deref().filter(|it| matches!(it.from, Construct::Table | Construct::Statements))?;
        Some((compiled.table.as_str(), (id, compiled)))
    });
    // As built, each part of a split table is a block.
    let tables = annotated_blocks.into_group_map().into_iter().sorted_by_key(|(_, parts)| parts[0].0);
    let create_hint = |(table, parts): (&str, Vec<(BlockId, &Compiled)>)| {
        // The compiler copies the hints of an algorithmic LPM table to both of its blocks. Each follows those of its own
        // stages, but the second counts as a missed hint, which costs the first round of placement.
        if table.contains('$') || (style.sizing == PartSizing::Fill && is_algorithmic(table, problem.blocks())) {
            return None;
        }
        let get_cells = |placement: &Placement| {
            let cells = parts.iter().flat_map(|&(id, compiled)| {
                let cells = placement.list_block_cells(&blocks[id].name);
                cells.map(move |(stage, entries)| (stage, entries.or(compiled.entries), id))
            });
            cells.sorted().dedup_by(|first, second| first.0 == second.0).collect_vec()
        };
        let (cells, (first_id, compiled)) = (get_cells(placement), parts[0]);
        let (first_stage, last_stage) = (cells.first()?.0, cells.last()?.0);
        let flag = style.layout_flags.get(table).map_or_default(|flag| format!(", \"{flag}\""));
        let format_stage = |&(stage, entries, id): &(u32, Option<u64>, BlockId)| {
            let entries = match style.stepped_costs.get(&blocks[id].name) {
                Some(cost) => {
                    let entries = entries.or(blocks[id].entries.as_ref().map(|entries| entries.count));
                    entries.map(|entries| cost.get_charged_entries(entries).next_multiple_of(cost.entries))
                }
                None => entries.filter(|_| stage < last_stage),
            };
            match entries {
                Some(entries @ 1..) if style.sizing == PartSizing::Exact => format!("@stage({stage}, {entries}{flag})"),
                _ => format!("@stage({stage}{flag})"),
            }
        };
        // What stays open past a stage must begin after the stage's other tables, and what closes first goes first.
        // Within one branch, the table that ends first goes first.
        let end_stage = find_end_stage(problem, placement, first_id).max(last_stage);
        let needs_priority = compiled.from == Construct::Table && end_stage > first_stage;
        let others =
            Vec::from_iter(needs_priority.then(|| format!("@placement_priority(-{})", end_stage + last_stage)));
        let annotations = Annotations { stages: cells.iter().map(format_stage).collect(), others };
        let source = blocks[first_id].source.clone();
        let from = get_cells(&compiler_placement).into_iter().map(|(stage, ..)| stage).collect();
        let to = cells.into_iter().map(|(stage, ..)| stage).collect();
        let pragma = annotations.stages.iter().chain(&annotations.others).join(" ");
        Some(Hint { table: table.into(), construct: compiled.from, source, from, to, pragma, annotations })
    };
    tables.filter_map(create_hint).collect()
}

/// Returns the last stage of the branches that open in the stage of `id` and contain it. On Tofino 1, no table outside
/// a branch can be placed while the branch is open.
fn find_end_stage(problem: &Problem, placement: &Placement, id: BlockId) -> u32 {
    let get_name = |id: BlockId| problem.program.blocks[id].name.as_str();
    let nests = problem.program.nests.iter().filter(|nest| nest.branch == id || nest.blocks.contains(&id));
    let opening = nests.filter(|nest| placement.stage_of(get_name(nest.branch)) == placement.stage_of(get_name(id)));
    let inner_blocks = opening.flat_map(|nest| &nest.blocks);
    inner_blocks.filter_map(|&inner| placement.last_stage_of(get_name(inner))).max().unwrap_or(0)
}

/// Writes the hints towards a placement of so many `stages` as P4, each below a comment that says where it goes.
pub fn write_hints(problem: &Problem, stages: u32, hints: &[Hint], out: &mut dyn Write) -> io::Result<()> {
    let comment = |text: String| format!("// {}", text.replace(char::is_control, " ").trim_end_matches('\\'));
    let goal = match hints {
        [] => "no hints, since stagefit has no placement shorter than the compiler's".into(),
        _ => format!(
            "hints towards a placement in {stages} stages; to the compiler, each is an earliest stage and a preference"
        ),
    };
    writeln!(out, "{}\n{}", comment(goal), comment(Setting::from(problem).to_string()))?;
    for Hint { table, construct, source, from, pragma, .. } in hints {
        let at = source.as_ref().map(|source| format!(" at {source}")).unwrap_or_default();
        let (location, braces) = match construct {
            Construct::Table => (format!("before table {table}{at}"), ""),
            _ => (format!("around the statements{at} that became {table}"), " { /* ... */ }"),
        };
        let heading = comment(format!("{location}, now in stage {}", from.iter().format(" and ")));
        writeln!(out, "\n{heading}\n{pragma}{braces}")?;
    }
    Ok(())
}
