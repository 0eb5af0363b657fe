//! `what-if`.

use std::io::{self, Write};

use super::build::write_size_unit;
use super::{Context, Request, Response, SOLVE_BEFORE_CHANGES_PERCENT, build_problem, write_chip_fit};
use crate::analysis::{Forbidden, Saving, WhatIf, what_if_except};
use crate::model::format_count;
use crate::{Input, Problem, Result, Status};

/// For each class, so that a long class hides no other.
const MAX_LISTED_SAVINGS: usize = 15;

/// Ranks the single changes that would save stages.
#[derive(Clone, Debug, Default)]
pub struct WhatIfRequest {
    /// Whether the text lists every saving, and the changes that save nothing or are undecided.
    pub all: bool,
    /// The edits that are not tried.
    pub forbidden: Vec<Forbidden>,
}

impl Request for WhatIfRequest {
    type Result = WhatIf;
    const ACTIVITY: &'static str = "trying changes";

    fn run(self, input: Input, context: &Context) -> Result<Response<WhatIf>> {
        let problem = &build_problem(input)?;
        let outcome = context.solve(problem, context.create_solve_options(SOLVE_BEFORE_CHANGES_PERCENT))?;
        let on_progress = |finished, total| context.emit_counts(finished, total);
        let result = what_if_except(problem, &outcome, &self.forbidden, &context.create_options(), &on_progress)?;
        let fits = result.summary.fits(None);
        Response::for_problem(problem, result, fits, context, move |problem, result, out| {
            writeln!(out, "{}", result.summary)?;
            write_chip_fit(problem, result.summary, out)?;
            write_optimize_advice(problem, result.summary.lower_bound, out)?;
            write_size_unit(problem, out)?;
            write_savings(result, self.all, out)
        })
    }
}

/// The savings count from the bound of a build's program, which the compiler may need hints to reach.
fn write_optimize_advice(problem: &Problem, lower_bound: Option<u32>, out: &mut dyn Write) -> io::Result<()> {
    let compiler_stages = problem.count_compiler_stages();
    match compiler_stages.zip(lower_bound).filter(|(used, bound)| used > bound && problem.assumptions().is_empty()) {
        Some((_, bound)) => {
            writeln!(
                out,
                "try `stagefit optimize` first: annotations alone may reach {bound}, from which the savings below count"
            )
        }
        None => Ok(()),
    }
}

fn write_savings(result: &WhatIf, lists_all: bool, out: &mut dyn Write) -> io::Result<()> {
    let is_optimum = result.summary.status == Status::Optimal;
    writeln!(out, "single changes that save stages: {}", result.changes.len())?;
    for savings in result.changes.chunk_by(|a, b| a.safety == b.safety) {
        let listed_count = if lists_all { savings.len() } else { MAX_LISTED_SAVINGS.min(savings.len()) };
        writeln!(out, "{} ({}):", savings[0].safety.describe_edits(), savings.len())?;
        for saving in &savings[..listed_count] {
            writeln!(out, "  {}", describe_saving(saving, is_optimum))?;
            saving.scope.lines(&saving.description).iter().try_for_each(|line| writeln!(out, "      {line}"))?;
        }
        if listed_count < savings.len() {
            writeln!(out, "  ... and {} more; --all lists them", savings.len() - listed_count)?;
        }
    }
    for (title, edits) in [("undecided", &result.undecided), ("proven to save nothing alone", &result.saves_nothing)] {
        if !edits.is_empty() {
            writeln!(out, "{title}: {}{}", edits.len(), if lists_all { "" } else { "; --all lists them" })?;
        }
        edits.iter().filter(|_| lists_all).try_for_each(|edit| writeln!(out, "  {edit}"))?;
    }
    let methods = result.changes.iter().map(|saving| saving.proved_by);
    writeln!(out, "proof method: {}", methods.fold(result.saves_nothing_proved_by, Ord::max))?;
    writeln!(out, "changes can save more together; `stagefit plan --max-stages N` finds the fewest that reach N")
}

fn describe_saving(saving: &Saving, is_optimum: bool) -> String {
    let format_stages = |count: u32| format_count(count.into(), "stage", "stages");
    let effect = match (saving.saved, saving.optimal) {
        (Some(saved), true) if is_optimum => format!("saves {}, leaving {}", format_stages(saved), saving.stages),
        (Some(saved), _) => format!("saves at least {}, leaving at most {}", format_stages(saved), saving.stages),
        (None, true) => format!("makes it fit, in {}", format_stages(saving.stages)),
        (None, false) => format!("makes it fit, in at most {}", format_stages(saving.stages)),
    };
    let flag = saving.flag.as_ref().map(|flag| format!(" ({})", quote_flag(&flag.to_string()))).unwrap_or_default();
    let less = if saving.edit.has_amount() && !saving.least { "; less may do" } else { "" };
    format!("{effect}: {}{flag}{less}", saving.edit)
}

/// Quotes the value of `--name value` where a shell would interpret it, as it would `ipv4.$valid$`.
fn quote_flag(flag: &str) -> String {
    let is_literal = |letter: char| letter.is_alphanumeric() || "=,./:@+-_".contains(letter);
    match flag.split_once(' ').filter(|(_, value)| !value.chars().all(is_literal)) {
        Some((name, value)) => format!("{name} '{}'", value.replace('\'', r"'\''")),
        None => flag.into(),
    }
}
