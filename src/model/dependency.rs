//! One dependency between two blocks, by name, as results show it.

use serde::Serialize;

use super::{BlockId, DependencyKind, Indexed, Source, VariableId, format_list};

/// stage(`to`) ≥ stage(`from`) + `lag`, and the reason.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[display("{from} -> {to} ({})", self.cause())]
pub struct Dependency {
    /// The earlier block.
    pub from: String,
    /// The later block.
    pub to: String,
    /// The reason.
    pub kind: DependencyKind,
    /// In stages.
    pub lag: u32,
    /// The variables that cause it, or the name of the group.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Where the earlier block is defined.
    pub from_source: Option<Source>,
    /// Where the later block is defined.
    pub to_source: Option<Source>,
}

impl Dependency {
    pub(crate) fn from_ids(
        program: &Indexed,
        from: BlockId,
        to: BlockId,
        kind: DependencyKind,
        lag: u32,
        variables: Vec<String>,
    ) -> Self {
        let (from, to) = (&program.blocks[from], &program.blocks[to]);
        let (from_source, to_source) = (from.source.clone(), to.source.clone());
        Self { from: from.name.clone(), to: to.name.clone(), kind, lag, variables, from_source, to_source }
    }

    /// An explicit lag, once for each of its causes.
    pub(crate) fn from_lag(program: &Indexed, rule @ &(from, to, lag): &(BlockId, BlockId, u32)) -> Vec<Self> {
        let Some(causes) = program.lag_causes.get(rule) else {
            return vec![Self::from_ids(program, from, to, DependencyKind::Explicit, lag, Vec::new())];
        };
        let names = |variables: &[VariableId]| variables.iter().map(|&id| program.variables[id].clone()).collect();
        causes.iter().map(|(kind, variables)| Self::from_ids(program, from, to, *kind, lag, names(variables))).collect()
    }

    /// About how much memory it takes, for lists that must stay within a budget.
    pub(crate) fn estimate_bytes(&self) -> usize {
        let files = self.from_source.iter().chain(&self.to_source).map(|source| &source.file);
        let texts = [&self.from, &self.to].into_iter().chain(&self.variables).chain(files);
        size_of::<Self>() + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
    }

    /// The kind and the variables in a few words, such as `write-read X0`.
    pub fn cause(&self) -> String {
        let kind = match self.kind {
            DependencyKind::WriteRead => "write-read",
            DependencyKind::WriteWrite => "write-write",
            DependencyKind::ReadWrite => "read-write",
            DependencyKind::Control if self.lag > 0 => "control by a register's value",
            DependencyKind::Control => "control",
            DependencyKind::Part => "next part",
            DependencyKind::Exit => "exit",
            DependencyKind::BranchOrder => "order of branches",
            DependencyKind::Overlay => "overlaid metadata",
            DependencyKind::Explicit => return format!("explicit lag {}", self.lag),
            DependencyKind::SameStage => "same stage:",
        };
        if self.variables.is_empty() { kind.into() } else { format!("{kind} {}", format_list(&self.variables, 1)) }
    }
}
