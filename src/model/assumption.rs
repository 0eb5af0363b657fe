//! Changes to a problem that are given as flags. Its files do not show them, so every result lists them.
//!
//! A flag either spells an [`crate::Edit`], or selects and restricts what is to be placed.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Error, OptionName, Program, Result, find_name};

/// A change to a program or its chip. It is displayed and serialised as its command-line flag.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Assumption {
    /// A build's containers, splits and gateways stay as its compiler chose them.
    AsBuilt,
    /// Overrides the `per_stage` of a resource.
    Limit { resource: String, per_stage: u32 },
    /// Overrides the entry count of a table, or the cell count of a register or a counter.
    Size { table: String, entries: u64 },
    /// Forbids dividing a table.
    Whole { table: String },
    /// Pins a block, or a table's first part, to a stage.
    Pin { block: String, stage: u32 },
    /// Ignores every dependency between two blocks.
    IgnoreDependency { between: [String; 2] },
    /// Ignores the data dependencies between two blocks, and keeps any control dependency.
    IgnoreDataDependency { between: [String; 2] },
    /// Ignores every dependency on a variable.
    IgnoreVariable { variable: String },
    /// Places only one pipeline, on the entire chip.
    Pipeline { pipeline: String },
    /// Removes the obstacles that keep the program from running in one pass.
    WithoutObstacles,
}

impl Assumption {
    /// Returns the sort key that orders the application of several assumptions.
    pub(crate) fn get_application_order(&self) -> u8 {
        match self {
            // First, since it replaces the program.
            Self::AsBuilt => 0,
            Self::Limit { .. } => 1,
            Self::Size { .. } => 2,
            Self::Whole { .. } => 3,
            Self::Pin { .. } => 4,
            Self::IgnoreDependency { .. } | Self::IgnoreDataDependency { .. } => 5,
            Self::IgnoreVariable { .. } => 6,
            Self::WithoutObstacles => 7,
            // Last, so that the same assumptions are valid for each pipeline.
            Self::Pipeline { .. } => 8,
        }
    }

    /// Fails if it conflicts with one of the `earlier` assumptions.
    pub(super) fn check_conflicts(&self, earlier: &[Self]) -> Result<()> {
        let option = self.to_option().0;
        if let (Self::AsBuilt, Some((first, suffix))) = (self, earlier.first().map(Self::to_option)) {
            let error = Error::for_option(option, " replaces the program, so it must be assumed before ");
            return Err(error.append(first).append(suffix));
        }
        let conflict = earlier.iter().find_map(|earlier| self.find_conflict(earlier));
        conflict.map_or(Ok(()), |conflict| Err(Error::for_option(option, conflict)))
    }

    /// Prefixes `cause` with the flag.
    pub(super) fn wrap_error(&self, cause: &Error) -> Error {
        let (option, argument) = self.to_option();
        Error::for_option(option, format!("{argument}: {cause}"))
    }

    /// Returns its option, and the text that follows the option's flag.
    fn to_option(&self) -> (OptionName, String) {
        match self {
            Self::AsBuilt => (OptionName::AsBuilt, String::new()),
            Self::Limit { resource, per_stage } => (OptionName::Limit, format!(" {resource}={per_stage}")),
            Self::Size { table, entries } => (OptionName::Size, format!(" {table}={entries}")),
            Self::Whole { table } => (OptionName::Whole, format!(" {table}")),
            Self::Pin { block, stage } => (OptionName::Pin, format!(" {block}={stage}")),
            Self::IgnoreDependency { between: [a, b] } => (OptionName::IgnoreDependency, format!(" {a},{b}")),
            Self::IgnoreDataDependency { between: [a, b] } => (OptionName::IgnoreDataDependency, format!(" {a},{b}")),
            Self::IgnoreVariable { variable } => (OptionName::IgnoreVariable, format!(" {variable}")),
            Self::Pipeline { pipeline } => (OptionName::Pipeline, format!(" {pipeline}")),
            Self::WithoutObstacles => (OptionName::WithoutObstacles, String::new()),
        }
    }

    fn find_conflict(&self, earlier: &Self) -> Option<String> {
        match (earlier, self) {
            (Self::Pin { block, stage: a }, Self::Pin { block: other, stage: b }) if block == other && a != b => {
                Some(format!(" puts block {block} in both stage {a} and stage {b}"))
            }
            (Self::Size { table, entries: a }, Self::Size { table: other, entries: b }) if table == other && a != b => {
                Some(format!(" gives table {table} both {a} and {b} entries"))
            }
            (Self::Limit { resource, per_stage: a }, Self::Limit { resource: other, per_stage: b })
                if resource.to_lowercase() == other.to_lowercase() && a != b =>
            {
                Some(format!(" gives {resource} both {a} and {b}"))
            }
            _ => None,
        }
    }

    pub(super) fn is_edit(&self) -> bool {
        !matches!(
            self,
            Self::AsBuilt | Self::Whole { .. } | Self::Pin { .. } | Self::Pipeline { .. } | Self::WithoutObstacles
        )
    }

    /// Applies an assumption that is no edit.
    pub(super) fn select(&self, program: &mut Program) -> Result<()> {
        match self {
            Self::AsBuilt => program.select_as_built()?,
            Self::Whole { table: name } => {
                let index = find_name("table", program.blocks.iter().map(|block| block.name.as_str()), name)?;
                let table = &mut program.blocks[index];
                table.entries.ok_or_else(|| build_no_entries_error(name, !table.further_parts.is_empty()))?;
                table.whole = true;
            }
            Self::Pin { block, stage } => program.pin(block, *stage)?,
            Self::Pipeline { pipeline } => program.keep_pipeline(pipeline)?,
            Self::WithoutObstacles => program.obstacles.clear(),
            _ => {}
        }
        Ok(())
    }
}

/// Returns the error for a `block` that cannot be divided or resized.
pub(crate) fn build_no_entries_error(block: &str, has_fixed_split: bool) -> Error {
    Error::new(match has_fixed_split {
        true => format!("table {block} has a fixed split in place of entries, so it cannot be divided or resized"),
        false => format!("block {block} has no entries, so it cannot be divided or resized"),
    })
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (option, argument) = self.to_option();
        write!(f, "{option}{argument}")
    }
}

impl Serialize for Assumption {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Splits `A,B` into two names. Names may contain commas, so it splits at the comma with one of `blocks` on both sides.
pub fn split_pair<'a, 'b>(pair: &'a str, blocks: impl Iterator<Item = &'b str> + Clone) -> Result<[&'a str; 2]> {
    let mut sides = pair.match_indices(',').map(|(comma, _)| [pair[..comma].trim(), pair[comma + 1..].trim()]);
    let is_block = |name: &&str| blocks.clone().any(|block| block == *name);
    match sides.clone().filter(|names| names.iter().all(is_block)).collect::<Vec<_>>()[..] {
        [names] => Ok(names),
        [] => sides.next().ok_or_else(|| Error::new("expected two blocks, as A,B")),
        _ => Err(Error::new("more than one comma could part the two blocks")),
    }
}
