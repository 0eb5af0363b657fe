//! The kinds of dependency.

use serde::{Deserialize, Serialize};

/// Why one block cannot come before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DependencyKind {
    /// The first writes a variable that the second reads.
    WriteRead,
    /// Both write one variable.
    WriteWrite,
    /// The first reads a variable that the second writes.
    ReadWrite,
    /// The first decides whether the second runs.
    Control,
    /// They are successive parts of a split table.
    Part,
    /// The first can exit before the second runs.
    Exit,
    /// They are, or lie in, two branches that must run one after the other, because others there depend on each other.
    BranchOrder,
    /// The second sets a field that takes over the space of one that the first still uses.
    Overlay,
    /// The program states it.
    Explicit,
    /// They belong to one same-stage group.
    SameStage,
}

impl DependencyKind {
    /// Whether it passes through data, so that a change to one of two statements can end it. An explicit one may. The
    /// other kinds follow from the structure of the program, such as the `if` around a statement.
    pub(crate) fn is_data(self) -> bool {
        matches!(self, Self::WriteRead | Self::WriteWrite | Self::ReadWrite | Self::Overlay | Self::Explicit)
    }

    /// Returns whether the first and the second block write the variable, for the kinds that reads and writes imply.
    pub(crate) fn get_writers(self) -> Option<[bool; 2]> {
        match self {
            Self::WriteRead => Some([true, false]),
            Self::WriteWrite => Some([true, true]),
            Self::ReadWrite => Some([false, true]),
            _ => None,
        }
    }
}
