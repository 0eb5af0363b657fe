//! The edits that a user forbids.

use std::str::FromStr;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};

use crate::analysis::{Change, Safety};
use crate::model::program::{Rewrite, RewritePattern};
use crate::model::{BlockId, Error, Problem, Result, VariableId, find_name, get_array_name, split_pair};

/// The kinds of [`crate::Edit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum EditKind {
    IgnoreDependency,
    IgnoreVariable,
    ShrinkTable,
    RemovePin,
    BreakGroup,
    DropApart,
    UnpackFields,
    IsolateField,
    ShrinkBlock,
    ShrinkArray,
    Rewrite,
    RaiseLimit,
    DropFold,
    ShrinkGroup,
    EmptyTable,
    ShortenLag,
    DivideTable,
    DropNest,
}

/// Edits that may not be proposed. It parses from `CLASS`, `KIND` or `KIND=NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Forbidden {
    /// The edits of one class.
    Class(Safety),
    /// The edits of one kind.
    Kind {
        /// The kind.
        kind: EditKind,
        /// Restricts this to one variable, block, group or resource. An edit of a pair matches `A,B`, and either name
        /// alone. A rewrite matches its pattern, and each of its blocks.
        name: Option<String>,
    },
}

impl FromStr for Forbidden {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (word, name) = text.split_once('=').map_or((text, None), |(word, name)| (word, Some(name.trim().into())));
        let word = word.trim().replace('-', "_").to_lowercase();
        let deserializer = StrDeserializer::<value::Error>::new(&word);
        match (Safety::deserialize(deserializer), EditKind::deserialize(deserializer)) {
            (Ok(safety), _) if name.is_none() => Ok(Self::Class(safety)),
            (_, Ok(kind)) => Ok(Self::Kind { kind, name }),
            (_, Err(unknown)) => {
                // Serde's message lists the kinds, as `a`, `b`.
                let kinds = unknown.to_string().rsplit("one of ").next().unwrap_or_default().replace('`', "");
                Err(Error::new(format!(
                    "expected CLASS, KIND or KIND=NAME, where CLASS is one of annotation, rewrite, size, behavior, \
                     hardware, and KIND is one of {kinds}"
                )))
            }
        }
    }
}

type Predicate<'a> = Box<dyn Fn(&Change) -> bool + Sync + 'a>;

/// Tells the allowed changes of one problem from the forbidden ones.
pub(crate) struct EditFilter<'a>(Vec<Predicate<'a>>);

impl<'a> EditFilter<'a> {
    /// Fails on an unknown name.
    pub fn new(forbidden: &'a [Forbidden], problem: &'a Problem) -> Result<Self> {
        let build_predicate = |forbidden: &'a Forbidden| match *forbidden {
            Forbidden::Class(safety) => Ok(Box::new(move |it: &Change| it.get_safety(problem) == safety) as Predicate),
            Forbidden::Kind { kind, ref name } => build_kind_predicate(kind, name.as_deref(), problem),
        };
        forbidden.iter().map(build_predicate).try_collect().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn allows(&self, change: &Change) -> bool {
        !self.0.iter().any(|is_forbidden| is_forbidden(change))
    }
}

/// Returns a predicate that is true for the changes of `kind` that involve `name`.
fn build_kind_predicate<'a>(kind: EditKind, name: Option<&'a str>, problem: &'a Problem) -> Result<Predicate<'a>> {
    let is_named = |pattern: &RewritePattern| name.is_some_and(|name| name.replace('-', "_") == pattern.to_string());
    if let Some(pattern) = RewritePattern::ALL.into_iter().find(is_named).filter(|_| kind == EditKind::Rewrite) {
        return Ok(Box::new(move |change| get_rewrite(change, problem).is_some_and(|it| it.pattern == pattern)));
    }
    let (program, groups) = (&problem.program, problem.program.groups.iter().map(|group| group.name.as_str()));
    let (noun, known_names): (_, Vec<&str>) = match kind {
        EditKind::IgnoreVariable | EditKind::UnpackFields | EditKind::IsolateField => {
            ("variable", program.variables.iter().map(String::as_str).collect())
        }
        EditKind::BreakGroup | EditKind::ShrinkGroup => ("group", groups.collect()),
        EditKind::ShrinkArray => ("array", groups.map(get_array_name).collect()),
        EditKind::RaiseLimit => ("resource", problem.chip.resources.keys().map(String::as_str).collect()),
        EditKind::DropFold => ("fold named", Vec::new()),
        _ => ("block", problem.blocks().collect()),
    };
    let is_pair = matches!(
        kind,
        EditKind::IgnoreDependency | EditKind::DropApart | EditKind::UnpackFields | EditKind::ShortenLag
    );
    let names = match name {
        Some(pair) if is_pair && !known_names.contains(&pair) => {
            split_pair(pair, known_names.iter().copied()).map_or(vec![pair], Vec::from)
        }
        name => Vec::from_iter(name),
    };
    for name in &names {
        find_name(noun, known_names.iter().copied(), name)
            .map_err(|cause| Error::new(format!("cannot forbid an edit: {cause}")))?;
    }
    Ok(Box::new(move |change| {
        if let Some(rewrite) = get_rewrite(change, problem) {
            return kind == EditKind::Rewrite && names.iter().all(|&name| rewrite.blocks.iter().any(|it| it == name));
        }
        get_kind_and_items(change, problem).is_some_and(|(own_kind, items)| {
            own_kind == kind && names.iter().all(|&name| items.iter().any(|&item| known_names[item] == name))
        })
    }))
}

fn get_rewrite<'a>(change: &Change, problem: &'a Problem) -> Option<&'a Rewrite> {
    if let Change::Rewrite(index) = *change { Some(&problem.get_rewrites()[index].rewrite) } else { None }
}

/// Returns the kind of `change`, and the indices of the one or two items by which it can be forbidden.
fn get_kind_and_items(change: &Change, problem: &Problem) -> Option<(EditKind, [usize; 2])> {
    let program = &problem.program;
    Some(match *change {
        Change::IgnoreDependency { between } => (EditKind::IgnoreDependency, between.map(BlockId::index)),
        Change::IgnoreVariable { variable } => (EditKind::IgnoreVariable, [variable.index(); 2]),
        Change::ShrinkTable { table, .. } => (EditKind::ShrinkTable, [table.index(); 2]),
        Change::RemovePin { block } => (EditKind::RemovePin, [block.index(); 2]),
        Change::BreakGroup { group, .. } => (EditKind::BreakGroup, [group; 2]),
        Change::DropApart { between } => (EditKind::DropApart, between.map(BlockId::index)),
        Change::UnpackFields { fields } => (EditKind::UnpackFields, fields.map(VariableId::index)),
        Change::IsolateField { field } => (EditKind::IsolateField, [field.index(); 2]),
        Change::ShrinkBlock { block, .. } => (EditKind::ShrinkBlock, [block.index(); 2]),
        Change::ShrinkArray { array, .. } => (EditKind::ShrinkArray, [array; 2]),
        Change::RaiseLimit { resource, .. } => (EditKind::RaiseLimit, [resource; 2]),
        Change::DropFold => (EditKind::DropFold, [0; 2]),
        Change::ShrinkGroup { group, .. } => (EditKind::ShrinkGroup, [group; 2]),
        Change::EmptyTable { table } => (EditKind::EmptyTable, [table.index(); 2]),
        Change::ShortenLag { between, .. } => {
            (EditKind::ShortenLag, [program.lags[between].0, program.lags[between].1].map(BlockId::index))
        }
        Change::DivideTable { table } => (EditKind::DivideTable, [table.index(); 2]),
        Change::DropNest { branch } => (EditKind::DropNest, [program.nests[branch].branch.index(); 2]),
        _ => return None,
    })
}
