//! Changes to the P4 source that keep its behavior and can save stages. docs/rewrites.md describes them.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde::Serialize;

use super::{Program, Source};

/// One change to the P4 source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rewrite {
    /// The pattern in the source that it replaces.
    pub pattern: RewritePattern,
    /// What to change, as a sentence without a full stop.
    #[serde(skip)]
    pub change: String,
    /// The condition under which the change keeps the program's behavior.
    pub condition: String,
    /// The lines to change.
    pub lines: Vec<Source>,
    /// The blocks of those lines.
    #[serde(skip)]
    pub blocks: Vec<String>,
    /// The fields whose writes it deletes.
    #[serde(skip)]
    pub fields: Vec<String>,
}

/// The patterns that a [`Rewrite`] replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RewritePattern {
    /// Consecutive `if` statements whose conditions exclude each other.
    MissingElse,
    /// A `return`, for which the compiler sets and tests a flag.
    EarlyReturn,
    /// Two dependent tables whose conditions exclude each other, anywhere in a control.
    ExclusiveTables,
    /// A write that is overwritten before any read.
    DeadWrite,
    /// A statement that can leave its branch, on a chip with nesting.
    NestedStatement,
}

impl RewritePattern {
    pub(crate) const ALL: [Self; 5] =
        [Self::MissingElse, Self::EarlyReturn, Self::ExclusiveTables, Self::DeadWrite, Self::NestedStatement];
}

impl fmt::Display for RewritePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Receives a rewrite, and a function that builds the program after it.
pub(crate) type RewriteVisitor<'a> = dyn FnMut(Rewrite, &dyn Fn() -> Option<Program>) -> ControlFlow<()> + 'a;

/// Finds the rewrites in the files that a program was read from.
pub(crate) trait RewriteFinder: Send + Sync {
    /// Visits the rewrites, in the same order on every call, unless `is_current` rejects the unedited program.
    fn visit_rewrites(&self, is_current: &dyn Fn(Program) -> bool, visit: &mut RewriteVisitor);

    /// Builds the program after the rewrites at `indices` in that order. Returns `None` past a work limit.
    fn build_program(&self, indices: &[usize]) -> Option<Program>;
}

/// The source of a program's rewrites. Only a program that was read from a compiler's files has one.
#[derive(Clone, Default)]
pub struct RewriteSource(pub(crate) Option<Arc<dyn RewriteFinder>>);

impl fmt::Debug for RewriteSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RewriteSource").field(&self.0.is_some()).finish()
    }
}
