//! The dependencies that an edit breaks, in the terms of the P4 source.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::analysis::{Located, format_names};
use crate::model::{Access, BlockId, Dependencies, Dependency, DependencyKind, Dependents, Indexed, Source};

/// A data dependency between two statements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BrokenDependency {
    /// The kind.
    pub kind: DependencyKind,
    /// The fields that cause it, as the source spells them where the input shows that.
    pub fields: Vec<String>,
    /// The earlier block, with the line of its statement, or else its own line.
    pub from: Located,
    /// The later block, likewise.
    pub to: Located,
}

/// A dependency with the ids of its earlier and its later block.
pub(super) type Link = ([BlockId; 2], Dependency);

/// Lists the data dependencies between two blocks, in either direction.
pub(super) fn list_pair_links(dependencies: &Dependencies, [a, b]: [BlockId; 2]) -> Vec<Link> {
    let list_links = |(from, to)| {
        let (mut found, from) = (Dependents::default(), dependencies.program.get_last_part(from));
        dependencies.find_dependents(from, &mut found);
        dependencies.list_between(from, to, &found).into_iter().map(move |link| ([from, to], link))
    };
    [(a, b), (b, a)].into_iter().flat_map(list_links).filter(|(_, link)| link.kind.is_data()).collect()
}

/// Lists, for each of the `users` of `variable`, its dependencies on that variable from the nearest other user. Those
/// that allow the same stage are listed only if no dependency needs a later one.
pub(super) fn list_variable_links(dependencies: &Dependencies, variable: &String, users: &[BlockId]) -> Vec<Link> {
    let (program, mut found) = (dependencies.program, Dependents::default());
    let list_nearest = |min_lag: u32| {
        let (mut pending, mut links) = (users.to_vec(), Vec::new());
        for from in users.iter().map(|&user| program.get_last_part(user)).sorted_unstable().rev() {
            dependencies.find_dependents(from, &mut found);
            let lags = &program.lags[program.lags.partition_point(|lag| lag.0 < from)..];
            let lags = &lags[..lags.partition_point(|lag| lag.0 == from)];
            let dependents = if min_lag > 0 { &found.strict } else { &found.all };
            pending.retain(|&to| {
                let count = links.len();
                if dependents.contains(to.index()) || lags.binary_search_by_key(&to, |lag| lag.1).is_ok() {
                    let all = dependencies.list_between(from, to, &found).into_iter();
                    let own =
                        all.filter(|it| it.lag >= min_lag && it.kind.is_data() && it.variables.contains(variable));
                    links
                        .extend(own.map(|link| ([from, to], Dependency { variables: vec![variable.clone()], ..link })));
                }
                links.len() == count
            });
        }
        links.sort_by_key(|link| link.0);
        links
    };
    [1, 0].into_iter().map(list_nearest).find(|links| !links.is_empty()).unwrap_or_default()
}

fn find_access<'a>(program: &'a Indexed, block: BlockId, variable: &str, is_write: bool) -> Option<&'a Access> {
    program.blocks[block].accesses.as_ref()?.iter().find(|it| it.variable == variable && it.is_write == is_write)
}

impl BrokenDependency {
    /// Divides each of `links` by the pairs of statements that cause it.
    pub(super) fn from_links(program: &Indexed, links: &[Link]) -> Vec<Self> {
        let mut fields = IndexMap::<_, Vec<String>>::new();
        for (blocks, Dependency { kind, variables, .. }) in links {
            for variable in variables.iter().map(Some).pad_using(1, |_| None) {
                let accesses =
                    [0, 1].map(|side| find_access(program, blocks[side], variable?, kind.get_writers()?[side]));
                let spelling = accesses.iter().flatten().find_map(|access| access.spelling.as_ref());
                let sources = accesses.map(|access| access?.source.as_ref().map(|it| (&it.file, it.line)));
                fields.entry((*blocks, *kind, sources)).or_default().extend(spelling.or(variable).cloned());
            }
        }
        let locate = |id: BlockId, statement: Option<(&String, u32)>| {
            let block = &program.blocks[id];
            let source = statement.map(|(file, line)| Source { file: file.clone(), line });
            Located { name: block.name.clone(), source: source.or_else(|| block.source.clone()) }
        };
        let dependencies = fields.into_iter().map(|(([from, to], kind, [from_source, to_source]), fields)| Self {
            kind,
            fields: fields.into_iter().unique().collect(),
            from: locate(from, from_source),
            to: locate(to, to_source),
        });
        dependencies.collect()
    }
}

/// Such as `write-read dependency on meta.vrf: written at a.p4:10, then read at line 25`.
impl fmt::Display for BrokenDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} dependency", fmt::from_fn(|f| self.kind.serialize(f)).to_string().replace('_', "-"))?;
        if !self.fields.is_empty() {
            write!(f, " on {}", format_names(&self.fields))?;
        }
        let Some(writers) = self.kind.get_writers() else { return write!(f, ": from {} to {}", self.from, self.to) };
        let [first, second] = writers.map(|is_write| if is_write { "written" } else { "read" });
        match (&self.from.source, &self.to.source) {
            (Some(from), Some(to)) if from.file == to.file => {
                write!(f, ": {first} at {from}, then {second} at line {}", to.line)
            }
            (Some(from), Some(to)) => write!(f, ": {first} at {from}, then {second} at {to}"),
            _ => write!(f, ": {first} in {}, then {second} in {}", self.from, self.to),
        }
    }
}
