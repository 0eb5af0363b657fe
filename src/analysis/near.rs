//! Finds the placement that moves the fewest blocks from an earlier placement.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::{format_method, format_names, write_lines};
use crate::model::{Earlier, MAX_STAGE, Placement, Problem, Result, Stop, format_count};
use crate::solver::{Method, Outcome, list_moves, minimize_moves};

/// How a placement differs from an earlier one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Moves {
    /// The blocks whose first stage differs.
    pub moves: Vec<Move>,
    /// Lower bound on the moves of any placement within the same limit on stages.
    pub moves_lower_bound: usize,
    /// Whether the number of `moves` equals `moves_lower_bound`.
    pub moves_proven: bool,
    /// The method that proved `moves_lower_bound`.
    pub moves_proved_by: Method,
    /// The tables whose first stage is unchanged, but whose further parts are in other stages.
    pub redivided: Vec<String>,
    /// The blocks that only the program has.
    pub added: Vec<String>,
    /// The blocks that only the earlier placement has.
    pub removed: Vec<String>,
}

/// A block, or a table's first part, in another stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Move {
    pub block: String,
    pub from: u32,
    pub to: u32,
}

/// Replaces the placement of `outcome`, which must belong to `problem`, with the one that has the fewest moves from
/// `earlier` within `max_stages`, or by default within its current stage count. Returns `None` if `outcome` has
/// no such placement.
pub fn fewest_moves(
    problem: &Problem,
    outcome: &mut Outcome,
    earlier: &Earlier,
    max_stages: Option<u32>,
    stop: &Stop,
) -> Result<Option<Moves>> {
    outcome.check_is_of(problem)?;
    let Some((best, stages)) = outcome.within(max_stages) else { return Ok(None) };
    let old = &earlier.placement;
    let (best, lower_bound) = minimize_moves(problem, old, best.clone(), stages.min(MAX_STAGE), stop)?;
    let list_further_stages = |placement: &Placement, table: &str| {
        placement.parts_of(table).iter().skip(1).map(|part| part.stage).collect_vec()
    };
    let is_redivided = |&block: &&str| {
        old.stage_of(block) == best.stage_of(block)
            && list_further_stages(old, block) != list_further_stages(&best, block)
    };
    let moves = list_moves(old, &best).map(|(block, from, to)| Move { block: block.into(), from, to }).collect_vec();
    let found = Moves {
        moves_lower_bound: lower_bound,
        moves_proven: lower_bound == moves.len(),
        moves_proved_by: Method::Search,
        moves,
        redivided: problem.blocks().filter(is_redivided).map(String::from).collect(),
        added: problem.blocks().filter(|block| old.stage_of(block).is_none()).map(String::from).collect(),
        removed: earlier.removed.clone(),
    };
    outcome.replace_placement(problem, best)?;
    Ok(Some(found))
}

impl fmt::Display for Moves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moved = format_count(self.moves.len() as u64, "block moves", "blocks move");
        match (self.moves.len(), self.moves_proven) {
            (0, _) => write!(f, "no block moves"),
            (_, true) => write!(f, "{moved}, proven the fewest:"),
            (_, false) => write!(f, "{moved}; fewer may do, but no fewer than {}:", self.moves_lower_bound),
        }?;
        write_lines(f, self.moves.iter().map(|it| format!("{}: stage {} to {}", it.block, it.from, it.to)).collect())?;
        let lists = [("divided anew", &self.redivided), ("new", &self.added), ("removed", &self.removed)];
        let mut lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
        lists.try_for_each(|(title, names)| write!(f, "\n{title}: {}", format_names(names)))?;
        format_method((self.moves_lower_bound > 0).then_some(self.moves_proved_by)).fmt(f)
    }
}
