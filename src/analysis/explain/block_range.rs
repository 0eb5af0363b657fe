//! Finds the earliest and the latest stage of one block that cost no extra stage.

use std::fmt;

use serde::Serialize;

use super::{Reason, find_reason};
use crate::analysis::{AssumedRange, Query, bisect};
use crate::model::{BlockId, Error, Placement, Problem, Result};
use crate::solver::{Method, RunOptions};

/// The stages between which a block can move. Some stages between them may be infeasible.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlockRange {
    /// The name of the block.
    pub block: String,
    /// Whether it is a table that may be divided. The range is then that of its first part.
    pub divisible: bool,
    /// The stage limit of the placements considered.
    pub stages: u32,
    /// The block's earliest stage in such a placement.
    pub earliest: Extreme,
    /// The block's latest stage in such a placement.
    pub latest: Extreme,
}

/// One end of a block's range.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Extreme {
    /// The block's stage in a verified placement.
    pub stage: u32,
    /// Whether every stage beyond `stage` is proven infeasible.
    pub proven: bool,
    /// The method of that proof; `None` if none was needed or found.
    pub proved_by: Option<Method>,
    /// Why the next stage is infeasible; `None` at an end of the pipeline, if unproven, or on timeout in a large
    /// problem.
    pub reason: Option<Reason>,
}

/// Finds a block's range among the placements that are no longer than `placement`, which must be valid.
pub fn explain_block(
    problem: &Problem,
    placement: &Placement,
    block: &str,
    options: &RunOptions,
) -> Result<BlockRange> {
    let id = BlockId::new(problem.find_block(block)?);
    let current_stage = placement.stage_of(block).ok_or_else(|| Error::new(format!("block {block} has no stage")))?;
    let stages = placement.stage_count();
    let find_extreme = |is_early: bool, options: &RunOptions| -> Result<Extreme> {
        // Distances count from the end of the pipeline that the block is moving towards.
        let get_distance = |stage: u32| if is_early { stage } else { stages - 1 - stage };
        let query = Query::within_stages(problem, Some(stages), options);
        let build_query = |distance: u32| {
            let (earliest, latest) = if is_early { (0, Some(distance)) } else { (get_distance(distance), None) };
            Query { assumed_range: Some(AssumedRange { block: id, earliest, latest }), ..query.clone() }
        };
        let test = |distance| {
            let answer = build_query(distance).check_feasibility(&[], options.stop.take_fraction(1, 3).remaining())?;
            Ok(answer.map(|placement| placement.stage_of(block).map_or(distance, get_distance)))
        };
        let pick = |low: u32, high| Some(low.midpoint(high));
        let (distance, is_refuted) = bisect(0..get_distance(current_stage), pick, |distance| distance + 1, test)?;
        let proven = is_refuted != Some(false);
        let reason = (proven && distance > 0).then(|| find_reason(&build_query(distance - 1))).transpose()?.flatten();
        Ok(Extreme { stage: get_distance(distance), proven, proved_by: query.methods.get().filter(|_| proven), reason })
    };
    let divisible = problem.program.blocks[id].gains_from_division();
    let earliest = find_extreme(true, &options.take_time_fraction(1, 2))?;
    Ok(BlockRange { block: block.into(), divisible, stages, earliest, latest: find_extreme(false, options)? })
}

impl fmt::Display for BlockRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { block, divisible, stages, earliest, latest } = self;
        let (noun, verb) = if *divisible { ("table", "start") } else { ("block", "sit") };
        write!(f, "within {stages} stages, {noun} {block} can {verb} ")?;
        match (earliest.stage, latest.stage) {
            (first, last) if first == last => write!(f, "in stage {first}"),
            (first, last) => write!(f, "as early as stage {first} and as late as stage {last}"),
        }?;
        let ends = [(earliest, "earlier", "first", 0), (latest, "later", "last", stages - 1)];
        ends.into_iter().try_for_each(|(Extreme { stage, proven, reason, .. }, direction, end, end_stage)| {
            let movement = format!("{verb} {direction}");
            match (reason, proven) {
                (Some(reason), _) => write!(f, "\n\nit cannot {movement} than stage {stage}; if it had to,\n{reason}"),
                (None, true) if *stage != end_stage => write!(f, "\n\nit cannot {movement} than stage {stage}"),
                (None, true) => write!(f, "\n\nit cannot {movement}: stage {stage} is the {end}"),
                (None, false) => write!(f, "\n\nwhether it can {movement} than stage {stage} is undecided"),
            }
        })
    }
}
