//! Hints for the Tofino compiler, and the placement that is nearest its own.

use std::path::Path;

use super::{Context, MOVES_PERCENT, MOVES_TIMEOUT};
use crate::analysis::fewest_moves;
use crate::toolchain::{Hint, stage_hints, write_hints};
use crate::{Earlier, Error, OptionName, Outcome, Placement, Problem, Result};

/// Fails if there is a `path` for hints but `problem` has no compiler's placement.
pub fn check_hints_apply(problem: &Problem, path: Option<&Path>) -> Result<()> {
    match path.is_some() && problem.compiler_placement().is_none() {
        true => {
            Err(Error::for_option(OptionName::Pragmas, " needs a Tofino build, whose compiler has placed its tables"))
        }
        false => Ok(()),
    }
}

/// Writes the hints to `path`, and gives `outcome` the placement that they lead to.
pub fn write_hints_file(problem: &Problem, outcome: &mut Outcome, path: &Path, context: &Context) -> Result<Vec<Hint>> {
    let is_shorter = move_near_compiler(problem, outcome, context)?;
    let shorter = outcome.placement.as_ref().filter(|_| is_shorter);
    let hints = shorter.map(|placement| stage_hints(problem, placement)).unwrap_or_default();
    context.write_file(path, |out| write_hints(problem, outcome.stages.unwrap_or(0), &hints, out))?;
    context.emit_note(match (hints.len(), path.display()) {
        (0, path) => format!("no placement is known to be shorter than the compiler's, so {path} has no hints"),
        (count, path) => format!("hints written to {path}: {count}"),
    });
    Ok(hints)
}

/// Returns whether the placement of `outcome` is shorter than the compiler's. If so, minimises the moves between them.
pub fn move_near_compiler(problem: &Problem, outcome: &mut Outcome, context: &Context) -> Result<bool> {
    let is_longer = |compiled: &Placement| outcome.stages.is_some_and(|own| own < compiled.stage_count());
    let Some(compiled) = problem.compiler_placement().filter(is_longer) else { return Ok(false) };
    let stop = context.create_options_for_percent_or(MOVES_PERCENT, MOVES_TIMEOUT).stop;
    fewest_moves(problem, outcome, &Earlier::new(&compiled, problem.blocks()), None, &stop).map(|_| true)
}
