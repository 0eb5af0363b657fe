//! Switch chips: what each stage holds.

mod costs;
mod geometry;
mod timeline;

use std::path::Path;

pub use costs::{Delay, ExtraDelay, LatencyCosts, PowerCosts, StageGroups};
pub use geometry::{Geometry, Memory, Slot, Unit};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub(crate) use timeline::Timeline;

use super::{
    Document, Error, LineIndex, Location, MAX_AMOUNT, MAX_NAMED_STAGE, MAX_RESOURCES, MAX_STAGE, Result, Text,
};

const BUILT_IN: [(&str, &str); 5] = [
    ("q1", include_str!("../../../models/q1.toml")),
    ("q2", include_str!("../../../models/q2.toml")),
    ("rmt", include_str!("../../../models/rmt.toml")),
    ("tofino1", include_str!("../../../models/tofino1.toml")),
    ("tofino2", include_str!("../../../models/tofino2.toml")),
];

/// A chip, as its TOML file describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    /// What results call it.
    #[serde(default)]
    pub name: String,
    /// How many stages it has. The solver minimises regardless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stages: Option<u32>,
    /// Whether the branches of a Tofino build become nests. Other programs list their own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nesting: bool,
    /// Which stages are folded onto each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fold: Option<Fold>,
    /// The limits of each resource, by name. Letter case does not tell names apart.
    #[serde(default)]
    pub resources: IndexMap<String, Limits>,
    /// What P4 tables are built from. Only BMv2 programs need it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub geometry: Option<Geometry>,
    /// The costs of [`crate::Objective::Latency`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<LatencyCosts>,
    /// The costs of [`crate::Objective::Power`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerCosts>,
}

/// Folds each stage t below `offset` onto stage t + `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fold {
    /// The distance between the two stages of a pair.
    pub offset: u32,
}

/// What a chip allows of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The capacity of one stage.
    pub per_stage: u32,
    /// The joint capacity of a folded pair of stages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_fold: Option<u32>,
    /// The maximum number of even stages that use the resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_even_stages: Option<u32>,
    /// Whether blocks that exclude each other share it, so that a stage's load is that of its heaviest path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

/// A validation error, with the path of the invalid key.
struct ChipFault<'a> {
    key: Vec<&'a str>,
    cause: String,
}

impl Chip {
    /// The chip of this name that is compiled in.
    pub fn built_in(name: &str) -> Result<Self> {
        Self::from_toml(Self::built_in_toml(name)?, &Location::file(Path::new(name)))
    }

    /// The names of the built-in chips.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The TOML source of the built-in chip `name`, with its comments.
    pub fn built_in_toml(name: &str) -> Result<&'static str> {
        BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, text)| text).ok_or_else(|| {
            let known = Self::built_in_names().join(", ");
            Error::new(format!("there is no built-in chip {name:?}; choose one of {known}, or a .toml file"))
        })
    }

    /// A built-in chip or, if the name has a directory or an extension, a TOML file.
    pub fn named(name: &Path) -> Result<Self> {
        if Self::is_file(name) { Self::read(name) } else { Self::built_in(&name.to_string_lossy()) }
    }

    pub(crate) fn is_file(name: &Path) -> bool {
        name.extension().is_some() || name.components().count() > 1
    }

    /// Reads a TOML file. A chip without a name is called after its file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&Text::read(path)?)
    }

    /// As [`Self::read`], for a file in memory. A [value](Text::of_value) is read as the `chip` of a program JSON.
    pub fn parse(text: &Text) -> Result<Self> {
        let Some(path) = text.at.get_path() else {
            let document = Document::new(text);
            return Self::from_json(&document, document.parse()?);
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self::from_toml(text.as_str(), &text.at)?.with_default_name(&stem))
    }

    /// A chip, or the name of a built-in one.
    pub(crate) fn from_json(document: &Document, stored: &RawValue) -> Result<Self> {
        if let Ok((name, at)) = document.parse_member::<String>(stored) {
            return Self::built_in(&name).map_err(|cause| at.error(cause));
        }
        let (chip, at) = document.parse_member::<Self>(stored)?;
        chip.validate(&at).map(|()| chip.with_default_name("unnamed"))
    }

    /// Sets the chip's name to `name` if it has none.
    fn with_default_name(self, name: &str) -> Self {
        if self.name.is_empty() { Self { name: name.into(), ..self } } else { self }
    }

    fn from_toml(text: &str, file: &Location) -> Result<Self> {
        let at = |offset: Option<usize>| file.line(LineIndex::new(text).find_line(offset.unwrap_or(0)));
        let chip: Self =
            toml::from_str(text).map_err(|error| at(error.span().map(|span| span.start)).error(error.message()))?;
        if let Some(fault) = chip.find_fault() {
            return Err(at(find_key_offset(text, &fault.key)).error(fault.cause));
        }
        Ok(chip)
    }

    /// Checks a chip that did not come from TOML.
    pub(crate) fn validate(&self, at: &Location) -> Result<()> {
        self.find_fault().map_or(Ok(()), |fault| Err(at.error(fault.cause)))
    }

    fn find_fault(&self) -> Option<ChipFault<'_>> {
        if !(1..=MAX_RESOURCES).contains(&self.resources.len()) {
            let cause = format!("a chip needs from 1 to {MAX_RESOURCES} [resources], not {}", self.resources.len());
            return Some(ChipFault { key: vec!["resources"], cause });
        }
        let mut numbers = vec![
            (vec!["stages"], self.stages, MAX_STAGE),
            (vec!["fold", "offset"], Some(self.fold_offset()), MAX_NAMED_STAGE),
        ];
        for (index, (name, limits)) in self.resources.iter().enumerate() {
            if self.find_resource(name) != Some(index) {
                let cause = format!("resource {name} differs from an earlier one only in letter case");
                return Some(ChipFault { key: vec!["resources", name], cause });
            }
            numbers.extend([
                (vec!["resources", name, "per_stage"], Some(limits.per_stage), MAX_AMOUNT),
                (vec!["resources", name, "per_fold"], limits.per_fold, MAX_AMOUNT),
                (vec!["resources", name, "max_even_stages"], limits.max_even_stages, MAX_AMOUNT),
            ]);
        }
        let faults = [
            self.geometry.as_ref().and_then(|geometry| geometry.find_fault(self)),
            self.latency.as_ref().and_then(LatencyCosts::find_fault),
            self.power.as_ref().and_then(|costs| costs.find_fault(self)),
        ];
        if let Some(fault) = faults.into_iter().flatten().next() {
            return Some(fault);
        }
        let (key, _, max) = numbers.into_iter().find(|&(_, number, max)| number > Some(max))?;
        Some(ChipFault { cause: format!("{} must be at most {max}", key.join(".")), key })
    }

    /// The fold's offset; 0 folds nothing.
    pub fn fold_offset(&self) -> u32 {
        self.fold.map_or(0, |fold| fold.offset)
    }

    /// Returns `stages`, or the chip's own number if that is lower.
    pub(crate) fn clamp_stages(&self, stages: u32) -> u32 {
        stages.min(self.stages.unwrap_or(stages))
    }

    /// Returns the error message for a `resource` that the chip does not have.
    pub(crate) fn describe_missing_resource(&self, resource: &str) -> String {
        format!("chip {} has no resource {resource}; it has {}", self.name, self.resources.keys().join(", "))
    }

    pub(crate) fn resource_name(&self, index: usize) -> &str {
        self.resources.get_index(index).map_or("", |(name, _)| name)
    }

    pub(crate) fn find_resource(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.resources.keys().position(|known| known.to_lowercase() == name)
    }
}

/// Where the value of a key starts in TOML text.
fn find_key_offset(text: &str, key: &[&str]) -> Option<usize> {
    let document = toml::de::DeTable::parse(text).ok()?;
    let (first, rest) = key.split_first()?;
    let value = rest.iter().try_fold(document.get_ref().get(*first)?, |value, key| value.get_ref().get(*key))?;
    Some(value.span().start)
}
