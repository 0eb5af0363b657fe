//! Finds the statements that read and write the fields of each dependency, and how they spell those fields.
//!
//! `source.json` lists the references to each field, and the declarations of tables, actions and conditions. A
//! reference belongs to the nearest declaration above it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::source_map::Symbol;
use super::{Files, Primitive, SourceMap, SourcePosition, Table};
use crate::model::{Access, Program};

/// The compiler gives a control's intrinsic metadata these prefixes, whatever the source calls the parameter.
const INTRINSIC_PREFIXES: [&str; 2] = ["ig_intr_md", "eg_intr_md"];

pub(super) struct StatementIndex<'a> {
    map: &'a SourceMap,
    /// Tables, actions and conditions, by name.
    declarations: HashMap<&'a str, &'a SourcePosition>,
    /// The file and the line of each of `declarations`, and of each extern instance.
    starts: BTreeSet<(&'a str, i64)>,
    /// By the result of [`get_field_key`], each with its name in the source.
    fields: HashMap<String, Vec<(&'a str, &'a Symbol)>>,
    tables: HashMap<&'a str, Vec<&'a Table>>,
}

/// Returns the key of the compiler's `field` in [`StatementIndex::fields`].
fn get_field_key(field: &str) -> String {
    match field.split_once('.').filter(|_| INTRINSIC_PREFIXES.iter().any(|prefix| field.starts_with(prefix))) {
        Some((_, member)) => format!(".{member}"),
        None => field.replace('.', "_"),
    }
}

impl<'a> StatementIndex<'a> {
    /// Returns `None` if the build has no source map.
    pub fn new(files: &'a Files) -> Option<Self> {
        let map = files.sources.as_ref()?;
        let (mut declarations, mut starts, mut fields) = (HashMap::new(), BTreeSet::new(), HashMap::<_, Vec<_>>::new());
        for symbol @ Symbol { symbol_name: name, symbol_type: kind, declaration, .. } in &map.symbols {
            let is_local = kind.starts_with("Declaration_Variable");
            if !is_local && !kind.starts_with("Parameter") {
                declarations.extend(declaration.as_ref().map(|position| (name.as_str(), position)));
                starts.extend(declaration.as_ref().map(|position| (position.file.as_str(), position.line)));
            } else if let Some((_control, path)) = name.split_once('.') {
                // The path of a local variable begins with the controls that it was inlined from.
                let is_scalar = kind.ends_with("Bits") || kind.ends_with("Boolean");
                let spelling = path.rsplit('.').next().filter(|_| is_local && is_scalar).unwrap_or(path);
                let member_key = path.split_once('.').filter(|_| !is_local).map(|(_, member)| format!(".{member}"));
                for key in member_key.into_iter().chain([path.replace('.', "_")]) {
                    fields.entry(key).or_default().push((spelling, symbol));
                }
            }
        }
        let tables = files.tables.iter().into_group_map_by(|table| table.name.as_str());
        Some(Self { map, declarations, starts, fields, tables })
    }

    /// Gives each block of `program` its accesses to the fields of its dependencies.
    pub fn add_accesses(&self, program: &mut Program) {
        let mut accessed = HashMap::<&String, BTreeSet<(&String, bool)>>::new();
        for lag in &program.dependencies {
            for (block, is_write) in
                [&lag.from, &lag.to].into_iter().zip(lag.kind.and_then(|it| it.get_writers()).into_iter().flatten())
            {
                accessed.entry(block).or_default().extend(lag.variables.iter().map(|field| (field, is_write)));
            }
        }
        for block in &mut program.blocks {
            let Some((fields, compiled)) = accessed.get(&block.name).zip(block.compiled.as_ref()) else { continue };
            let accesses = fields.iter().map(|&(field, is_write)| self.find_access(&compiled.table, field, is_write));
            block.origin.accesses = Some(accesses.collect());
        }
    }

    fn find_access(&self, table: &str, field: &str, is_write: bool) -> Access {
        let accesses_field = |primitive: &Primitive| match is_write {
            true => primitive.get_write() == Some(field),
            false => primitive.get_reads().contains(field),
        };
        let actions = self.tables.get(table).into_iter().flatten().flat_map(|table| &table.actions);
        let actions = actions.filter(|action| action.primitives.iter().any(accesses_field)).map(|action| &*action.name);
        // A table's own declaration holds only its key, which is read before any action runs.
        let (before, after) = if is_write { (None, Some(table)) } else { (Some(table), None) };
        let owners = before.into_iter().chain(actions).chain(after).filter_map(|name| self.declarations.get(name));
        let symbols = self.fields.get(&get_field_key(field)).map_or(&[][..], Vec::as_slice);
        let found = owners.cartesian_product(symbols).find_map(|(owner, &(spelling, symbol))| {
            Some((spelling, symbol.references.iter().find(|reference| self.is_within(reference, owner))?))
        });
        let spelling = found.map(|it| it.0).or_else(|| symbols.iter().map(|it| it.0).all_equal_value().ok());
        let source =
            found.and_then(|(_, position)| self.map.create_source(&position.file, position.line)).map(Arc::new);
        let spelling = spelling.unwrap_or(field);
        let spelling = spelling.strip_suffix("$valid").map_or(spelling.into(), |header| format!("{header}isValid()"));
        Access { variable: field.into(), is_write, spelling: Some(spelling), source }
    }

    /// Lists the references to `field` in the table or action `owner`, each with its symbol. `None` if `owner` is unknown.
    pub fn list_references(&self, owner: &str, field: &str) -> Option<Vec<(&'a str, &'a SourcePosition)>> {
        let (owner, symbols) =
            (self.declarations.get(owner)?, self.fields.get(&get_field_key(field)).into_iter().flatten());
        let references = symbols.flat_map(|&(_, it)| it.references.iter().map(|position| (&*it.symbol_name, position)));
        Some(references.filter(|(_, position)| self.is_within(position, owner)).collect())
    }

    /// Returns the file and the line of the nearest declaration above `reference`.
    pub fn find_enclosing_line<'r>(&'r self, reference: &'r SourcePosition) -> Option<(&'r str, i64)> {
        let starts: &BTreeSet<(&'r str, i64)> = &self.starts;
        starts
            .range(..=(reference.file.as_str(), reference.line))
            .next_back()
            .copied()
            .filter(|it| it.0 == reference.file)
    }

    fn is_within(&self, reference: &SourcePosition, owner: &SourcePosition) -> bool {
        reference.file == owner.file
            && ((owner.line..=owner.end_line.unwrap_or(owner.line)).contains(&reference.line)
                || self.find_enclosing_line(reference) == Some((owner.file.as_str(), owner.line)))
    }
}
