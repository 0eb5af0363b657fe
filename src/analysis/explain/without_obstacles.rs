//! A program's obstacles, and its stage count without them.

use std::fmt;

use serde::Serialize;

use crate::analysis::format_method;
use crate::model::{Problem, Result, SourceObstacle};
use crate::solver::{RunOptions, SolveSummary, solve};

/// Everything that keeps a P4 program from running in one pass.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Obstacles {
    /// The obstacles; never empty.
    pub obstacles: Vec<SourceObstacle>,
    /// The stage count of the best placement without them.
    pub stages_without_obstacles: Option<u32>,
    /// The result of that solve.
    pub without_obstacles: SolveSummary,
}

impl Obstacles {
    /// Solves the problem without its obstacles, if it has any.
    pub fn of(problem: &Problem, options: &RunOptions) -> Result<Option<Self>> {
        if problem.obstacles().is_empty() {
            return Ok(None);
        }

        let summary = solve(&problem.clone().without_obstacles(), &options.to_solve_options())?.summary();
        let obstacles = problem.obstacles().to_vec();
        Ok(Some(Self { obstacles, stages_without_obstacles: summary.stages, without_obstacles: summary }))
    }
}

impl fmt::Display for Obstacles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (1..).zip(&self.obstacles).try_for_each(|(number, obstacle)| writeln!(f, "obstacle {number}: {obstacle}"))?;
        let (them, summary) = (if self.obstacles.len() == 1 { "it" } else { "them" }, self.without_obstacles);
        write!(f, "with {them} set aside (--without-obstacles): {summary}{}", format_method(Some(summary.proved_by)))
    }
}
