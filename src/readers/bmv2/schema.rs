//! The members of a BMv2 file that bear on placement. All others are skipped.
//! Parts stay raw until they are needed, so that each knows its line and no depth of nesting needs recursion.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use num_bigint::BigInt;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::model::Source;
use crate::readers::p4::ir::Snippet;

/// How much of a statement a message quotes.
const MAX_QUOTED: usize = 80;

/// A list or an object. Compilers write an empty one as `[]`, as `{}` or as `null`, whichever it is.
#[derive(Default, derive_more::Deref)]
pub struct Lenient<T, const IS_LIST: bool>(pub T);

pub type List<T> = Lenient<Vec<T>, true>;
pub type Object<T> = Lenient<T, false>;
pub type Items<'a> = List<&'a RawValue>;

impl<'de, T: Deserialize<'de> + Default, const IS_LIST: bool> Deserialize<'de> for Lenient<T, IS_LIST> {
    fn deserialize<D: Deserializer<'de>>(member: D) -> Result<Self, D::Error> {
        member.deserialize_any(LenientVisitor::<T, IS_LIST>(PhantomData)).map(Self)
    }
}

struct LenientVisitor<T, const IS_LIST: bool>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Default, const IS_LIST: bool> Visitor<'de> for LenientVisitor<T, IS_LIST> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if IS_LIST { "a list" } else { "an object" })
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<T, A::Error> {
        match IS_LIST {
            true => T::deserialize(SeqAccessDeserializer::new(items)),
            false if items.next_element::<IgnoredAny>()?.is_none() => Ok(T::default()),
            false => Err(Error::custom("expected an object, not a list")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<T, A::Error> {
        if !IS_LIST {
            return T::deserialize(MapAccessDeserializer::new(members));
        }
        let fault = |key| Err(Error::custom(format!("expected a list, not an object with the key {key:?}")));
        members.next_key::<String>()?.map_or(Ok(T::default()), fault)
    }
}

/// A header's name and a field's.
pub type FieldName = (String, String);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File<'a> {
    #[serde(borrow)]
    pub header_types: Items<'a>,
    pub headers: Items<'a>,
    pub header_stacks: Items<'a>,
    pub header_unions: Items<'a>,
    pub header_union_stacks: Items<'a>,
    pub field_aliases: Items<'a>,
    pub calculations: Items<'a>,
    pub checksums: List<Checksum>,
    pub field_lists: Items<'a>,
    pub learn_lists: Items<'a>,
    pub register_arrays: Items<'a>,
    pub counter_arrays: Items<'a>,
    pub meter_arrays: Items<'a>,
    pub extern_instances: Items<'a>,
    pub actions: Items<'a>,
    pub pipelines: Items<'a>,
}

/// Any item, for an error to name.
#[derive(Deserialize)]
pub struct NamedItem {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Checksum {
    pub calculation: Option<String>,
}

#[derive(Deserialize)]
pub struct HeaderType {
    pub name: String,
    /// Each is a name, a width or `"*"`, and perhaps whether it is signed.
    pub fields: List<List<serde_json::Value>>,
    /// In bytes.
    pub max_length: Option<u32>,
}

#[derive(Deserialize)]
pub struct Header {
    pub name: String,
    pub id: u64,
    pub header_type: String,
}

/// A stack or a union of headers, or a stack of unions.
#[derive(Deserialize)]
pub struct Collection {
    pub name: String,
    pub id: u64,
    #[serde(alias = "header_union_ids")]
    pub header_ids: List<u64>,
}

#[derive(Deserialize)]
pub struct Calculation<'a> {
    pub name: String,
    #[serde(default)]
    pub algo: String,
    #[serde(borrow)]
    pub input: Items<'a>,
}

#[derive(Deserialize)]
pub struct FieldList<'a> {
    pub id: u64,
    #[serde(borrow)]
    pub elements: Items<'a>,
}

#[derive(Deserialize)]
pub struct Register {
    pub name: String,
    pub size: u64,
    pub bitwidth: u32,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Deserialize)]
pub struct CounterOrMeter {
    pub name: String,
    pub size: Option<u64>,
    #[serde(default)]
    pub is_direct: bool,
    pub binding: Option<String>,
    pub result_target: Option<FieldName>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Deserialize)]
pub struct Extern {
    pub name: String,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub attribute_values: List<Attribute>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Deserialize)]
pub struct Attribute {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub value: serde_json::Value,
}

#[derive(Deserialize)]
pub struct ActionJson<'a> {
    pub name: String,
    pub id: u64,
    #[serde(default)]
    pub runtime_data: List<Parameter>,
    #[serde(borrow, default)]
    pub primitives: Items<'a>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub bitwidth: u32,
}

#[derive(Deserialize)]
pub struct PrimitiveCall<'a> {
    pub op: String,
    #[serde(borrow, default)]
    pub parameters: Items<'a>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

/// An operand, which has `type` and `value`, or an operator, which has `op` and its children.
#[derive(Deserialize)]
#[serde(expecting = "an operand or an operator")]
pub struct OperandJson<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub value: Option<&'a RawValue>,
    pub op: Option<String>,
    pub left: Option<&'a RawValue>,
    pub right: Option<&'a RawValue>,
    pub cond: Option<&'a RawValue>,
}

#[serde_with::apply(Items => #[serde(default)])]
#[derive(Deserialize)]
#[serde(expecting = "a BMv2 pipeline")]
pub struct Pipeline<'a> {
    pub name: String,
    pub init_table: Option<String>,
    #[serde(borrow)]
    pub tables: Items<'a>,
    pub conditionals: Items<'a>,
    pub action_calls: Items<'a>,
    pub action_profiles: Items<'a>,
}

#[derive(Deserialize)]
pub struct TableJson<'a> {
    pub name: String,
    #[serde(borrow, default)]
    pub key: Items<'a>,
    pub max_size: Option<u64>,
    #[serde(default)]
    pub entries: List<IgnoredAny>,
    #[serde(default)]
    pub actions: List<String>,
    pub action_ids: Option<List<u64>>,
    #[serde(default)]
    pub default_entry: Object<DefaultEntry>,
    pub next_tables: Object<BTreeMap<String, Option<String>>>,
    /// Null, which ends the pipeline, is not the same as absent.
    #[serde(default, with = "serde_with::rust::double_option")]
    pub base_default_next: Option<Option<String>>,
    #[serde(default)]
    pub with_counters: bool,
    pub direct_meters: Option<String>,
    #[serde(default, rename = "type")]
    pub kind: TableKind,
    pub action_profile: Option<String>,
    /// Old files have these two in place of `action_profile`.
    pub act_prof_name: Option<String>,
    #[serde(default)]
    pub selector: Object<Selector<'a>>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    #[default]
    Simple,
    Indirect,
    IndirectWs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DefaultEntry {
    pub action_id: Option<u64>,
    pub action_const: bool,
    pub action_entry_const: bool,
}

#[derive(Deserialize)]
pub struct Key {
    pub match_type: MatchKind,
    pub target: KeyTarget,
    pub mask: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MatchKind {
    Exact,
    Valid,
    Lpm,
    Ternary,
    Optional,
    Range,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a key's target must be [header, field], or a header's name")]
pub enum KeyTarget {
    Field(FieldName),
    Validity(String),
}

#[derive(Deserialize)]
pub struct Profile<'a> {
    pub name: String,
    pub max_size: u64,
    #[serde(borrow, default)]
    pub selector: Object<Selector<'a>>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Default, Deserialize)]
pub struct Selector<'a> {
    #[serde(borrow, default)]
    pub input: Items<'a>,
}

/// A successor may be null but not missing, since a lost arc would lose dependencies.
#[derive(Deserialize)]
pub struct Conditional<'a> {
    pub name: String,
    #[serde(borrow)]
    pub expression: &'a RawValue,
    #[serde(deserialize_with = "Option::deserialize")]
    pub true_next: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub false_next: Option<String>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Deserialize)]
pub struct ActionCall {
    pub name: String,
    pub action_id: u64,
    #[serde(deserialize_with = "Option::deserialize")]
    pub next_node: Option<String>,
    #[serde(default)]
    pub source_info: Object<SourceInfo>,
}

#[derive(Default, Deserialize)]
pub struct SourceInfo {
    filename: Option<String>,
    line: Option<i64>,
    source_fragment: Option<String>,
}

impl SourceInfo {
    pub fn to_source(&self) -> Option<Source> {
        let line = u32::try_from(self.line?).ok().filter(|&line| line > 0)?;
        Some(Source { file: self.filename.clone()?, line })
    }

    /// p4c escapes quotes twice. It starts some assignments at their `=`, and these need what is `assigned`.
    pub fn to_snippet(&self, assigned: Option<&str>) -> Snippet {
        let text = self.source_fragment.as_deref().and_then(|text| text.trim().lines().next());
        let text = text.and_then(|text| match text.strip_prefix('=') {
            None => Some(text.replace("\\\"", "\"")),
            Some(value) => Some(format!("{} ={}", assigned?, if value.is_empty() { " ..." } else { value })),
        });
        let shortened = |text: String| {
            text.char_indices().nth(MAX_QUOTED).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
        };
        Snippet { source: self.to_source(), text: text.map(shortened) }
    }
}

/// A constant such as `0x00ff` or `-0x1`. The compiler that was written in Python 2 ends long ones with `L`.
pub fn parse_hex(text: &str) -> Option<BigInt> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    let digits = magnitude.strip_prefix("0x").or(magnitude.strip_prefix("0X")).unwrap_or(magnitude);
    Some(BigInt::parse_bytes(digits.trim_end_matches('L').as_bytes(), 16)? * sign)
}
