//! The classes of edits, by what they put at risk.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Change;
use crate::model::{BlockId, BuildScope, Construct, Dependency, DependencyKind, Problem};

/// What an edit puts at risk. The safest class comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Safety {
    /// An annotation that keeps the program's behavior.
    Annotation,
    /// A rewrite of the source that keeps its behavior under a stated condition.
    Rewrite,
    /// A smaller table or array.
    Size,
    /// A change of behavior.
    #[serde(alias = "behaviour")]
    Behavior,
    /// Other hardware.
    Hardware,
}

impl Safety {
    /// Names the edits of this class, in the plural.
    pub fn describe_edits(self) -> &'static str {
        match self {
            Self::Annotation => "annotations that keep behavior",
            Self::Rewrite => "rewrites that keep behavior",
            Self::Size => "smaller tables",
            Self::Behavior => "changes of behavior",
            Self::Hardware => "changes of hardware",
        }
    }
}

impl std::fmt::Display for Safety {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Change {
    /// Returns its class in `problem`, which does not depend on its amount.
    pub(crate) fn get_safety(&self, problem: &Problem) -> Safety {
        let scope = problem.program.get_build_scope();
        match *self {
            Self::UnpackFields { .. } | Self::IsolateField { .. } | Self::RemovePin { .. } => Safety::Annotation,
            Self::IgnoreDependency { between } if is_only_overlaid(problem, between) => Safety::Annotation,
            // In a build, a table is undivided because it uses a register or a meter.
            Self::DivideTable { .. } if scope.is_none() => Safety::Annotation,
            Self::Rewrite(_) => Safety::Rewrite,
            Self::ShrinkTable { .. } | Self::ShrinkArray { .. } => Safety::Size,
            // As built, a table has memories in place of entries. Any other lower demand is a narrower key or less work.
            Self::ShrinkBlock { block, .. } => {
                let block = &problem.program.blocks[block];
                let is_table = block.compiled.as_ref().is_some_and(|compiled| compiled.from == Construct::Table);
                let is_memory = scope == Some(BuildScope::AsBuilt) && is_table && block.key_bits.is_none();
                if is_memory { Safety::Size } else { Safety::Behavior }
            }
            Self::RaiseLimit { .. } | Self::DropFold | Self::DropNest { .. } | Self::DivideTable { .. } => {
                Safety::Hardware
            }
            _ => Safety::Behavior,
        }
    }
}

/// Whether the only data dependencies between two blocks as built come from overlays of named fields, which
/// `@pa_no_overlay` forbids. Such blocks have no dependencies but their lags.
fn is_only_overlaid(problem: &Problem, [a, b]: [BlockId; 2]) -> bool {
    let program = &problem.program;
    let lags = [(a, b), (b, a)].into_iter().flat_map(|(from, to)| {
        let onward = program.lags[program.lags.partition_point(|lag| (lag.0, lag.1) < (from, to))..].iter();
        onward.take_while(move |lag| (lag.0, lag.1) == (from, to))
    });
    let dependencies = lags.flat_map(|lag| Dependency::from_lag(program, lag)).filter(|it| it.kind.is_data());
    program.get_build_scope() == Some(BuildScope::AsBuilt)
        && dependencies.map(|it| it.kind == DependencyKind::Overlay && !it.variables.is_empty()).all_equal_value()
            == Ok(true)
}
