//! `check`.

use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;

use super::{Context, Request, Response, build_problem};
use crate::{Checked, Input, Result, check};

/// Checks a certificate, without the solver.
#[derive(Clone, Debug)]
pub struct CheckRequest {
    /// The directory of the proof.
    pub directory: PathBuf,
}

impl Request for CheckRequest {
    type Result = Checked;

    fn run(self, input: Input, _: &Context) -> Result<Response<Checked>> {
        let original_problem = build_problem(input)?;
        let mut problem = &*original_problem;
        let mut checked = check(problem, &self.directory)?;
        // The certificate of a build may be for its tables as built. The response then names that assumption.
        if let Some(as_built) = (!checked.valid).then(|| problem.get_as_built()).flatten()
            && let Some(valid) = Some(check(as_built, &self.directory)?).filter(|checked| checked.valid)
        {
            (problem, checked) = (as_built, valid);
        }
        let is_valid = checked.valid;
        let confirmed =
            problem.partition_obstacles().1.iter().filter(|_| is_valid).map(ToString::to_string).collect_vec();
        // It has no notes, since those run the solver on a program with obstacles.
        let response = Response::new(checked, Some(is_valid), move |checked, out| {
            write_checked(checked, out)?;
            confirmed.iter().try_for_each(|obstacle| writeln!(out, "  confirmed: {obstacle}"))?;
            checked.uncertified_obstacles.iter().try_for_each(|obstacle| writeln!(out, "  taken as read: {obstacle}"))
        });
        Ok(response.with_setting(problem))
    }
}

fn write_checked(checked: &Checked, out: &mut dyn Write) -> io::Result<()> {
    if let Some(fault) = &checked.fault {
        return writeln!(out, "the certificate does not hold: {fault}");
    }
    if !checked.certified {
        return writeln!(
            out,
            "not certified: no placement exists if an obstacle below holds, which check cannot derive"
        );
    }
    write!(out, "the certificate holds: ")?;
    match (checked.lower_bound, checked.stages) {
        (None, _) => writeln!(out, "no placement exists"),
        (Some(bound), None) => writeln!(out, "no placement has fewer than {bound} stages"),
        (Some(bound), Some(stages)) if bound == stages => writeln!(out, "its placement of {stages} stages is optimal"),
        (Some(bound), Some(stages)) => {
            writeln!(out, "its placement has {stages} stages and none has fewer than {bound}, so it may not be optimal")
        }
    }
}
