//! Formats the steps as a table.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::Step;
use crate::analysis::format_names;

/// Displays steps, each line after a line break. A single step adds nothing to the reason, so it displays as nothing.
pub(crate) struct StepTable<'a>(pub &'a [Step]);

impl Display for StepTable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [first, _, ..] = self.0 else { return Ok(()) };
        write!(f, "\nthe stages needed as each rule is added to those above it:")?;
        write!(f, "\n{}       the dependencies alone", format_figure(first))?;
        for (previous, step) in self.0.iter().tuple_windows() {
            let added = if previous.optimal && step.optimal {
                format!("+{}", step.lower_bound - previous.lower_bound)
            } else {
                String::new()
            };
            let rules = step.rules.iter().map(|rule| &rule.description).join(&format!("\n{:RULE_COLUMN$}and ", ""));
            write!(f, "\n{} {added:>4}  {rules}", format_figure(step))?;
            if let Some(bottleneck) = &step.bottleneck {
                write!(f, "\n{:RULE_COLUMN$}  {}", "", bottleneck.description)?;
                write!(f, "\n{:RULE_COLUMN$}  blocks: {}", "", format_names(&bottleneck.blocks))?;
            }
        }
        if self.0.iter().any(|step| !step.optimal) {
            write!(f, "\n  >= marks a lower bound: no placement that short was found under those rules")?;
        }
        Ok(())
    }
}

/// The column in which the text of a rule starts.
const RULE_COLUMN: usize = 13;

fn format_figure(step: &Step) -> String {
    format!("{:>6}", format!("{}{}", if step.optimal { "" } else { ">=" }, step.lower_bound))
}
