//! Attributes the gap between a program's optimum and its build to the compiler's choices and the user's hints.

use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::{Change, apply_changes, format_names, format_stages};
use crate::model::{BlockId, Construct, DependencyKind, Problem, Result};
use crate::solver::{Outcome, RunOptions, SolveSummary, Status, solve};

/// The resources whose demands depend on where a table is split and on its layout.
const LAYOUT_RESOURCES: [&str; 5] = ["SRAM", "TCAM", "MAP_RAM", "STATS_ALUS", "TERNARY_TABLES"];

/// A decision that the compiler makes in each compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CompilerChoice {
    /// Which fields share a container, or overlay each other.
    Containers,
    /// Which counters, selectors and profiles have one copy for several tables.
    SharedCopies,
    /// Where tables are split, and the layouts of their entries.
    SplitsAndLayouts,
    /// Which tables host the gateways, and any cost that the other three choices do not account for.
    Gateways,
}

/// The stages saved by relaxing a choice, in addition to the choices before it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ChoiceCost {
    pub choice: CompilerChoice,
    pub stages: u32,
}

/// A build's result with its compiler's choices fixed.
#[derive(Clone, Debug, Serialize)]
pub struct AsBuiltResult {
    /// The result for the tables as built.
    #[serde(flatten)]
    pub summary: SolveSummary,
    /// The costs, which add up to the gap to the program's optimum. Empty unless all solves are proven.
    pub choices: Vec<ChoiceCost>,
}

/// The user's `@stage` annotations that keep a build above its program's optimum.
#[derive(Clone, Debug, Serialize)]
pub struct CostlyHints {
    /// The annotated tables.
    pub tables: Vec<String>,
    /// Lower bound on the stages of any compile that follows the annotations.
    pub lower_bound: u32,
    /// Whether the build does not show the annotations, and they are inferred from the empty stages before the tables.
    pub inferred: bool,
}

fn get_optimum(outcome: &Outcome) -> Option<u32> {
    outcome.stages.filter(|_| outcome.status == Status::Optimal)
}

impl AsBuiltResult {
    /// Returns `None` if `problem` has no as-built model. `outcome` must belong to `problem`.
    pub fn compute(problem: &Problem, outcome: &Outcome, options: &RunOptions) -> Result<Option<Self>> {
        let Some(as_built) = problem.get_as_built() else { return Ok(None) };
        let built = solve(as_built, &options.to_solve_options())?;
        let mut result = Self { summary: built.summary(), choices: Vec::new() };
        let Some((optimum, mut stages)) = get_optimum(outcome).zip(get_optimum(&built)) else {
            return Ok(Some(result));
        };
        let (mut changes, mut choices) = (Vec::new(), Vec::new());
        for choice in [
            CompilerChoice::Containers,
            CompilerChoice::SharedCopies,
            CompilerChoice::SplitsAndLayouts,
            CompilerChoice::Gateways,
        ] {
            let relaxations = list_changes(choice, problem, as_built);
            if stages <= optimum || (relaxations.is_empty() && choice != CompilerChoice::Gateways) {
                continue;
            }
            changes.extend(relaxations);
            let relaxed = match choice {
                CompilerChoice::Gateways => Some(optimum),
                _ => get_optimum(&solve(&apply_changes(as_built, &changes), &options.to_solve_options())?),
            };
            let Some(relaxed) = relaxed.map(|relaxed| relaxed.max(optimum)) else { return Ok(Some(result)) };
            choices.extend((relaxed < stages).then_some(ChoiceCost { choice, stages: stages - relaxed }));
            stages = relaxed;
        }
        result.choices = choices;
        Ok(Some(result))
    }
}

/// Lists the changes to `as_built` that relax `choice`. `problem` is the program of the same build.
fn list_changes(choice: CompilerChoice, problem: &Problem, as_built: &Problem) -> Vec<Change> {
    let program = &as_built.program;
    match choice {
        CompilerChoice::Containers => {
            let is_overlay = |lag| {
                program.lag_causes.get(lag).is_some_and(|all| all.iter().all(|it| it.0 == DependencyKind::Overlay))
            };
            let overlays = program.lags.iter().positions(is_overlay).map(|index| Change::ShortenLag {
                between: index,
                from: (),
                to: None,
            });
            overlays.chain(Change::list_apart(as_built)).collect()
        }
        CompilerChoice::SharedCopies => {
            let binding = problem.program.groups.iter().filter(|group| group.members.len() > 1);
            let binding: HashSet<&String> = binding.map(|group| &group.name).collect();
            Change::list_groups(as_built, |group| !binding.contains(&group.name))
        }
        CompilerChoice::SplitsAndLayouts => LAYOUT_RESOURCES
            .iter()
            .filter_map(|name| as_built.chip.find_resource(name))
            .map(|resource| Change::DropResource { resource })
            .collect(),
        CompilerChoice::Gateways => Vec::new(),
    }
}

impl CostlyHints {
    /// Returns `None` unless hints are proven to cost a stage. `outcome` must belong to `problem`.
    pub fn find(problem: &Problem, outcome: &Outcome, options: &RunOptions) -> Result<Option<Self>> {
        let (Some(compiled), Some(best)) = (problem.compiler_placement(), &outcome.placement) else { return Ok(None) };
        let blocks = &problem.program.blocks;
        let list_hints = |get_hint: &dyn Fn(BlockId) -> Option<u32>| {
            let hints = blocks.indices().filter_map(|id| Some((id, get_hint(id)?)));
            hints.filter(|&(id, stage)| best.stage_of(&blocks[id].name) < Some(stage)).collect_vec()
        };
        let mut hints = list_hints(&|id| blocks[id].compiled.as_ref()?.stage_hint);
        let inferred = hints.is_empty();
        if inferred {
            // The compiler leaves a stage empty only if all tables that are ready have a later hint.
            let used: HashSet<u32> = compiled.cells().map(|(_, stage, _)| stage).collect();
            hints = list_hints(&|id| {
                let compiled = blocks[id].compiled.as_ref().filter(|it| it.from != Construct::Condition)?;
                compiled.stage.filter(|&stage| stage > 0 && !used.contains(&(stage - 1)))
            });
        }
        if hints.is_empty() || compiled.stage_count() <= best.stage_count() {
            return Ok(None);
        }
        let ranges = hints.iter().map(|&(id, stage)| Change::SetRange {
            block: id,
            earliest: stage.max(blocks[id].earliest),
            latest: blocks[id].latest,
        });
        let lower_bound =
            solve(&apply_changes(problem, &ranges.collect_vec()), &options.to_solve_options())?.lower_bound;
        let tables = hints.into_iter().map(|(id, _)| blocks[id].name.clone()).collect();
        Ok(lower_bound.filter(|&it| it > best.stage_count()).map(|lower_bound| Self { tables, lower_bound, inferred }))
    }
}

impl fmt::Display for AsBuiltResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(lower_bound) = self.summary.lower_bound else {
            return write!(f, "as built, its tables have no placement");
        };
        let at_least = if self.summary.status == Status::Optimal { "" } else { "at least " };
        write!(f, "as built, its tables need {at_least}{lower_bound}")?;
        let costs = self.choices.iter().map(|&ChoiceCost { choice, stages }| {
            let choice = match choice {
                CompilerChoice::Containers => "fields that share a container",
                CompilerChoice::SharedCopies => "counters or profiles that were not copied",
                CompilerChoice::SplitsAndLayouts => "the splits and layouts of tables",
                CompilerChoice::Gateways => "the tables that host the gateways",
            };
            format!("{choice} cost {}", format_stages(stages))
        });
        if self.choices.is_empty() { Ok(()) } else { write!(f, ": {}", costs.format(", and ")) }
    }
}

impl fmt::Display for CostlyHints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tables, lower_bound) = (format_names(&self.tables), self.lower_bound);
        match self.inferred {
            true => write!(f, "the likely cause is your own @stage on {tables}, since the stage before is empty"),
            false => write!(f, "one cause is your own @stage on {tables}"),
        }?;
        write!(f, "; with that, the program needs at least {lower_bound}")
    }
}
