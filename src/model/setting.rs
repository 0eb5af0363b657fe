//! What a result holds for.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::{Assumption, Build, Chip, Control, Input, Problem};

/// The chip, the reading and the assumptions that a result holds for.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Setting<'a> {
    pub chip: &'a str,
    pub control: Control,
    pub assumptions: &'a [Assumption],
    /// Set, as is the caveat, for the tables that a compiler made.
    pub build: Option<&'a Build>,
    pub caveat: Option<&'static str>,
    pub compiler_stages: Option<u32>,
}

impl<'a> Setting<'a> {
    fn new(chip: &'a Chip, control: Control, assumptions: &'a [Assumption], build: Option<&'a Build>) -> Self {
        let caveat = build.map(Build::get_caveat);
        Self { chip: &chip.name, control, assumptions, build, caveat, compiler_stages: None }
    }
}

impl<'a> From<&'a Problem> for Setting<'a> {
    fn from(problem: &'a Problem) -> Self {
        let compiler_stages = problem.count_compiler_stages();
        Self { compiler_stages, ..Self::new(problem.chip(), problem.control(), problem.assumptions(), problem.build()) }
    }
}

impl<'a> From<&'a Input> for Setting<'a> {
    fn from(input: &'a Input) -> Self {
        Self::new(&input.chip, input.control, &input.assumptions, input.program.build.as_ref())
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "chip {}", self.chip)?;
        // A build's dependencies are explicit, so no reading changes them.
        if self.build.is_none() {
            write!(f, ", control reading {}", self.control)?;
        }
        if !self.assumptions.is_empty() {
            write!(f, ", assuming {}", self.assumptions.iter().format(" "))?;
        }
        self.caveat.iter().try_for_each(|caveat| write!(f, " ({caveat})"))
    }
}
