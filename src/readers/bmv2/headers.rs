//! Headers, their stacks and unions, and their fields.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::Catalog;
use super::schema::{self, Collection, FieldName, File};
use crate::model::{Document, Location, Result};
use crate::readers::p4::ir::{Declaration, Role};

/// The hidden field that says whether a header is valid.
pub const VALID: &str = "$valid$";

/// A position among the file's headers.
pub type HeaderIndex = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HeaderField {
    pub header: HeaderIndex,
    /// None for validity.
    position: Option<usize>,
}

impl HeaderField {
    pub fn validity(header: HeaderIndex) -> Self {
        Self { header, position: None }
    }

    pub fn is_validity(self) -> bool {
        self.position.is_none()
    }
}

/// The width of each field of a header type, and whether it is signed.
type FieldLayout = Catalog<String, (u64, bool)>;

pub struct Headers {
    layouts: Catalog<String, Rc<FieldLayout>>,
    stacks: Catalog<String, Vec<HeaderIndex>>,
    unions: Catalog<String, Vec<HeaderIndex>>,
    /// By position in `unions`, as are the values of `union_of`.
    union_stacks: Catalog<String, Vec<usize>>,
    union_of: HashMap<HeaderIndex, usize>,
    aliases: HashMap<String, (FieldName, Location)>,
    /// Where p4c keeps local variables.
    scalars: HashSet<HeaderIndex>,
}

impl Headers {
    pub fn read(document: &Document, file: &File) -> Result<Self> {
        let types = Catalog::read(document, "header type", &file.header_types, |declared: schema::HeaderType, at| {
            Ok((declared.name.clone(), Rc::new(parse_layout(&declared, at)?)))
        })?;
        let (mut header_ids, mut scalars) = (Catalog::new("header id"), HashSet::new());
        let layouts = Catalog::read(document, "header", &file.headers, |header: schema::Header, at| {
            if header.name == "scalars" || header.header_type == "scalars_t" {
                scalars.insert(header_ids.len());
            }
            header_ids.add(header.id, (), at)?;
            Ok((header.name, Rc::clone(types.find(&header.header_type, at)?)))
        })?;
        let find_members = |collection: Collection, ids: &Catalog<u64, ()>, at: &Location| {
            let members = collection.header_ids.iter().unique().map(|id| ids.find_index(id, at));
            Ok((collection.name, members.collect::<Result<Vec<_>>>()?))
        };
        let stacks = Catalog::read(document, "header stack", &file.header_stacks, |stack, at| {
            find_members(stack, &header_ids, at)
        })?;

        let (mut union_ids, mut union_of) = (Catalog::new("union id"), HashMap::new());
        let unions = Catalog::read(document, "union", &file.header_unions, |union: Collection, at| {
            union_ids.add(union.id, (), at)?;
            let (name, members) = find_members(union, &header_ids, at)?;
            if members.iter().any(|&member| union_of.insert(member, union_ids.len() - 1).is_some()) {
                return Err(at.error(format!("union {name} has a member of another union")));
            }
            Ok((name, members))
        })?;
        let union_stacks = Catalog::read(document, "union stack", &file.header_union_stacks, |stack, at| {
            let (name, members) = find_members(stack, &union_ids, at)?;
            // Empty ones would take time at each use and add nothing.
            Ok((name, members.into_iter().filter(|&union| !unions[union].is_empty()).collect()))
        })?;

        let aliases = file.field_aliases.iter().map(|alias| document.parse_member(alias));
        let aliases = aliases.map_ok(|((alias, target), at)| (alias, (target, at))).try_collect()?;
        Ok(Self { layouts, stacks, unions, union_stacks, union_of, aliases, scalars })
    }

    /// The headers behind an operand that names a header, a stack or a union.
    pub fn find_headers(&self, kind: &str, name: &String, at: &Location) -> Result<Vec<HeaderIndex>> {
        Ok(match kind {
            "header" => vec![self.layouts.find_index(name, at)?],
            "header_stack" => self.stacks.find(name, at)?.clone(),
            "header_union" => self.unions.find(name, at)?.clone(),
            "header_union_stack" => {
                self.union_stacks.find(name, at)?.iter().flat_map(|&union| &self.unions[union]).copied().collect()
            }
            _ => return Err(at.error(format!("expected a header, not a {kind}"))),
        })
    }

    /// The elements of a stack, each as its headers.
    pub fn list_elements(&self, kind: &str, name: &String, at: &Location) -> Result<Vec<Vec<HeaderIndex>>> {
        Ok(match kind {
            "header_union_stack" => {
                self.union_stacks.find(name, at)?.iter().map(|&union| self.unions[union].clone()).collect()
            }
            _ => self.find_headers(kind, name, at)?.into_iter().map(|header| vec![header]).collect(),
        })
    }

    /// Validity, then the declared fields.
    pub fn list_fields(&self, header: HeaderIndex) -> impl Iterator<Item = HeaderField> + use<> {
        let declared =
            (0..self.layouts[header].len()).map(move |position| HeaderField { header, position: Some(position) });
        [HeaderField::validity(header)].into_iter().chain(declared)
    }

    pub fn find_field(&self, (header, name): &FieldName, at: &Location) -> Result<HeaderField> {
        self.find_header_field(self.layouts.find_index(header, at)?, name, at)
    }

    pub fn find_header_field(&self, header: HeaderIndex, name: &str, at: &Location) -> Result<HeaderField> {
        match self.layouts[header].get_index_of(name) {
            None if name != VALID => Err(at.error(format!("header {} has no field {name:?}", self.get_name(header)))),
            position => Ok(HeaderField { header, position }),
        }
    }

    /// A field that the switch itself looks up, if the program has it. An alias beats a field of the same name.
    pub fn find_built_in(&self, header: &str, name: &str) -> Result<Option<HeaderField>> {
        match self.aliases.get(&format!("{header}.{name}")) {
            Some((target, at)) => self.find_field(target, at).map(Some),
            None => Ok(self.find_field(&(header.into(), name.into()), &Location::default()).ok()),
        }
    }

    /// The members of the union that holds this header, if one does.
    pub fn get_union_members(&self, header: HeaderIndex) -> &[HeaderIndex] {
        self.union_of.get(&header).map_or(&[], |&union| &self.unions[union])
    }

    /// Its name is `header.field`. Either half may hold dots, so such a header goes in brackets: `(a.b).c` is not
    /// `a.b.c`. So does one with a space, which leaves names such as `extern a.b` free for what is not a field.
    pub fn declare_field(&self, field: HeaderField) -> Declaration {
        let declared = field.position.and_then(|position| self.layouts[field.header].get_index(position));
        let (own, (bits, is_signed)) = declared.map_or((VALID, (1, false)), |(name, &kind)| (name.as_str(), kind));
        let header = self.get_name(field.header);
        let name = match header {
            header if header.contains(['.', '(', ' ']) => format!("({}).{own}", header.replace(')', "))")),
            header => format!("{header}.{own}"),
        };
        // Among the scalars, the members of a struct of metadata have a dot.
        let role = match self.scalars.contains(&field.header) && !own.contains('.') {
            true if is_generated_name(own) => Role::Temporary,
            true => Role::Local,
            false if strip_numeric_suffixes(header) == "tmp" && header != "tmp" => Role::Temporary,
            false => Role::Field,
        };
        Declaration { name, bits, is_signed, role }
    }

    fn get_name(&self, header: HeaderIndex) -> &str {
        self.layouts.get_index(header).map_or("", |(name, _)| name)
    }
}

/// A name without the numbers that p4c adds to make it unique.
pub fn strip_numeric_suffixes(name: &str) -> &str {
    let is_number = |suffix: &str| !suffix.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_digit());
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('_').filter(|parts| is_number(parts.1))?.0))
        .last()
        .unwrap_or(name)
}

/// Whether p4c gives its temporaries such names. Inlining a control puts that control's name in front.
fn is_generated_name(name: &str) -> bool {
    let stem = strip_numeric_suffixes(name);
    matches!(stem, "tmp" | "key" | "cond" | "pred")
        || stem.ends_with("_tmp")
        || (stem.starts_with("switch_") && stem.ends_with("_key"))
}

fn parse_layout(declared: &schema::HeaderType, at: &Location) -> Result<FieldLayout> {
    let fixed_width = |width: &Value| width.as_u64().filter(|&bits| bits <= u32::MAX.into());
    let fixed_bits: u64 = declared.fields.iter().filter_map(|field| fixed_width(field.get(1)?)).sum();
    let variable_bits = declared.max_length.map(|bytes| (8 * u64::from(bytes)).saturating_sub(fixed_bits));
    let mut layout = FieldLayout::new("field");
    // The PNA backend writes `[]` for a field of a type that it does not know.
    for field in declared.fields.iter().filter(|field| !field.is_empty()) {
        let bits = field.get(1).and_then(|width| if width == "*" { variable_bits } else { fixed_width(width) });
        let Some((name, bits)) = field.first().and_then(Value::as_str).zip(bits) else {
            let field = field.iter().join(", ");
            return Err(at.error(format!(
                r#"field [{field}] needs a name and a width: a number below 2^32, or "*" with a max_length"#
            )));
        };
        layout.add(name.into(), (bits, field.get(2).is_some_and(|signed| *signed == true || *signed == 1)), at)?;
    }
    Ok(layout)
}
