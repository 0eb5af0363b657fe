//! Edits by name, and as text.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Change, Cut, Edit, Limit};
use crate::model::{BlockId, Problem, get_array_name};

impl Edit {
    /// Describes `change` by name. Returns `None` for a change that only cores and diffs use.
    pub(crate) fn describe(change: &Change, problem: &Problem) -> Option<Self> {
        let (blocks, groups) = (&problem.program.blocks, &problem.program.groups);
        let get_name = |block: BlockId| blocks[block].name.clone();
        let list_cuts = |current: &[u32], lower: &[u32]| {
            let all = itertools::izip!(problem.chip.resources.keys(), current, lower);
            all.filter(|(_, from, to)| to < from).map(|(name, &from, &to)| (name.clone(), Cut { from, to })).collect()
        };
        Some(match *change {
            Change::RaiseLimit { resource: index, limit, to, .. } => {
                let resource = problem.chip.resource_name(index).into();
                Self::RaiseLimit { resource, limit, from: limit.get_value(problem, index)?, to }
            }
            Change::DropFold => Self::DropFold,
            Change::EmptyTable { table } if blocks[table].entries.as_ref().is_some_and(|it| !it.memory.is_empty()) => {
                Self::EmptyTable { table: get_name(table) }
            }
            Change::EmptyTable { table: block } => {
                Self::describe(&Change::ShrinkBlock { block, demand: vec![0; problem.chip.resources.len()] }, problem)?
            }
            Change::ShrinkBlock { block, demand: ref lower } => {
                Self::ShrinkBlock { block: get_name(block), demand: list_cuts(&blocks[block].demand, lower) }
            }
            Change::ShrinkTable { table, to, .. } => {
                Self::ShrinkTable { table: get_name(table), from: blocks[table].entry_count(), to }
            }
            Change::ShrinkArray { array: index, to, .. } => {
                let array = get_array_name(&groups[index].name).into();
                Self::ShrinkArray { array, from: groups[index].array.as_ref()?.cells, to }
            }
            Change::DivideTable { table } => Self::DivideTable { table: get_name(table) },
            Change::RemovePin { block } => Self::RemovePin { block: get_name(block) },
            Change::BreakGroup { group: index, demand_stays_with: owner } => {
                let owner = owner.or(problem.has_group_demand(index).then(|| groups[index].members[0]));
                Self::BreakGroup { group: groups[index].name.clone(), demand_stays_with: owner.map(get_name) }
            }
            Change::ShrinkGroup { group: index, demand: ref lower } => {
                Self::ShrinkGroup { group: groups[index].name.clone(), demand: list_cuts(&groups[index].demand, lower) }
            }
            Change::IgnoreVariable { variable } => {
                Self::IgnoreVariable { variable: problem.program.variables[variable].clone() }
            }
            Change::IgnoreDependency { between: [a, b] } => Self::IgnoreDependency { between: [a, b].map(get_name) },
            Change::ShortenLag { between: index, to, .. } => {
                let (earlier, later, from) = problem.program.lags[index];
                Self::ShortenLag { between: [earlier, later].map(get_name), from, to }
            }
            Change::DropApart { between } => Self::DropApart { between: between.map(get_name) },
            Change::UnpackFields { fields } => {
                Self::UnpackFields { fields: fields.map(|id| problem.program.variables[id].clone()) }
            }
            Change::IsolateField { field } => Self::IsolateField { field: problem.program.variables[field].clone() },
            Change::DropNest { branch: index } => {
                Self::DropNest { branch: get_name(problem.program.nests[index].branch) }
            }
            Change::Rewrite(index) => Self::Rewrite(problem.get_rewrites()[index].rewrite.clone().into()),
            _ => return None,
        })
    }

    /// Whether the edit has an amount, so that a smaller one might suffice.
    pub fn has_amount(&self) -> bool {
        matches!(
            self,
            Self::RaiseLimit { to: Some(_), .. }
                | Self::ShrinkBlock { .. }
                | Self::ShrinkTable { .. }
                | Self::ShrinkArray { .. }
                | Self::EmptyTable { .. }
                | Self::ShrinkGroup { .. }
                | Self::ShortenLag { .. }
        )
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_cuts = |cuts: &IndexMap<String, Cut>| {
            cuts.iter().map(|(resource, Cut { from, to })| format!("{resource} from {from} to {to}")).join(", ")
        };
        match self {
            Self::RaiseLimit { resource, limit, from, to } => match (limit, to) {
                (_, Some(to)) => write!(f, "raise {resource} {limit} from {from} to {to}"),
                (Limit::MaxEvenStages, None) => write!(f, "drop the even-stage rule of {resource}"),
                (_, None) => write!(f, "raise {resource} {limit} from {from} to any value"),
            },
            Self::Rewrite(rewrite) => f.write_str(&rewrite.change),
            Self::DropFold => write!(f, "drop the fold"),
            Self::ShrinkBlock { block, demand } => write!(f, "shrink block {block}: {}", format_cuts(demand)),
            Self::ShrinkTable { table, from, to } => write!(f, "shrink table {table} from {from} to {to} entries"),
            Self::ShrinkArray { array, from, to } => write!(f, "shrink {array} from {from} to {to} cells"),
            Self::EmptyTable { table } => write!(f, "shrink table {table} to nothing"),
            Self::DivideTable { table } => write!(f, "let table {table} be divided"),
            Self::ShrinkGroup { group, demand } => write!(f, "shrink {group}: {}", format_cuts(demand)),
            Self::BreakGroup { group, demand_stays_with } => {
                write!(f, "let the blocks of {group} take different stages")?;
                demand_stays_with.iter().try_for_each(|block| write!(f, ", and keep it with {block}"))
            }
            Self::RemovePin { block } => write!(f, "remove the pin of block {block}"),
            Self::IgnoreVariable { variable } => write!(f, "break the dependencies on variable {variable}"),
            Self::DropApart { between: [a, b] } => write!(f, "let blocks {a} and {b} share a stage"),
            Self::UnpackFields { fields: [a, b] } => write!(f, "keep {a} and {b} out of one container (@pa_no_pack)"),
            Self::IsolateField { field } => write!(f, "give {field} a container of its own (@pa_solitary)"),
            Self::DropNest { branch } => {
                write!(f, "let other tables lie within the stages of {branch} and its branches")
            }
            Self::IgnoreDependency { between: [a, b] } => write!(f, "break the dependency between {a} and {b}"),
            Self::ShortenLag { between: [earlier, later], from, to } => match to {
                Some(to) => write!(f, "shorten the explicit lag between {earlier} and {later} from {from} to {to}"),
                None => write!(f, "drop the explicit lag of {from} from {earlier} to {later}"),
            },
            _ => write!(f, "{self:?}"),
        }
    }
}
