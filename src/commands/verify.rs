//! `verify`.

use std::io::{self, Write};

use serde::Serialize;

use super::{Context, GivenValue, PlacementSource, Request, Response, build_problem};
use crate::solver::formulation::{is_solution, parse_solution};
use crate::{Error, Given, Input, Objective, Problem, Result, Verdict};

/// Lists every rule that a placement breaks.
#[derive(Clone, Debug, Default)]
pub struct VerifyRequest {
    /// A placement, or another solver's solution of an exported model. For a Tofino build, by default the compiler's.
    pub placement: Option<PlacementSource>,
    /// An objective to compute for the placement.
    pub objective: Option<Objective>,
}

/// The result of a [`VerifyRequest`].
#[derive(Clone, Debug, Serialize)]
pub struct VerifyResult {
    /// The broken rules, and the loads.
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    objective: Option<GivenValue>,
}

impl Request for VerifyRequest {
    type Result = VerifyResult;

    fn run(self, input: Input, context: &Context) -> Result<Response<VerifyResult>> {
        let problem = &build_problem(input)?;
        let missing = || Error::new("verify needs a PLACEMENT after the program, unless that is a Tofino build");
        let is_compilers = self.placement.is_none();
        let given = read_given_placement(problem, self.placement)?.ok_or_else(missing)?;
        let objective = self.objective.map(|name| GivenValue::compute(problem, name, Some(&given), is_compilers));
        let is_valid = Some(given.verdict.valid);
        let result = VerifyResult { objective: objective.transpose()?, verdict: given.verdict };
        Response::for_problem(problem, result, is_valid, context, |_, result, out| {
            write_verdict(&result.verdict, out)?;
            result.objective.iter().try_for_each(|objective| objective.write(out))
        })
    }
}

/// Reads and verifies the placement of `source`. Without one, it takes the compiler's placement of a build.
pub(super) fn read_given_placement(problem: &Problem, source: Option<PlacementSource>) -> Result<Option<Given>> {
    let read_placement = |source: PlacementSource| {
        let text = source.read_text()?;
        problem
            .parse_placement(&text)
            .or_else(|error| if is_solution(&text) { parse_solution(problem, &text) } else { Err(error) })
    };
    let placement = source.map(read_placement).transpose()?;
    Ok(placement.or_else(|| problem.compiler_placement()).map(|placement| Given::new(problem, placement)))
}

pub(super) fn write_verdict(verdict: &Verdict, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} placement, stages: {}", if verdict.valid { "valid" } else { "invalid" }, verdict.stages)?;
    verdict.violations.iter().try_for_each(|violation| writeln!(out, "  {violation}"))?;
    if verdict.unlisted_violations > 0 {
        writeln!(out, "  and {} more pairs of blocks are in the wrong order", verdict.unlisted_violations)?;
    }
    Ok(())
}
