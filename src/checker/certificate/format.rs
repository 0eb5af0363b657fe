//! What the lines of a certificate hold. docs/certificate.md says what each means.
//! A block is its index in flow order, and a resource is its index in the chip.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    /// The problem's fingerprint.
    pub problem: u32,
    /// `None` if no placement exists.
    #[serde(deserialize_with = "Option::deserialize")]
    pub lower_bound: Option<u32>,
    /// Each block's first stage.
    pub placement: Option<IndexMap<String, u32>>,
    /// The stages and entries of each divided table.
    pub parts: IndexMap<String, Vec<(u32, u64)>>,
}

/// For each block, those of its dependents that the argument uses.
pub(crate) type DependentLists = Vec<Vec<u32>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum ProofLine {
    /// Every load of the resource is a multiple of the factor.
    Multiple {
        resource: u32,
        factor: u32,
    },
    Measure(WeightSpec),
    /// Declares the variables `Load` and `Evens` for the first `stages` stages.
    Loads {
        resource: u32,
        stages: u32,
    },
    /// Declares the variables `Units`.
    Units {
        table: u32,
        entries: u64,
    },
    Fact(ProofStep),
    /// Parity padding: steps about a longer placement that has the resource in no even stage.
    Stretch {
        resource: u32,
        /// If there are any: steps for each number of its even stages within the folds, from none to all.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cases: Vec<Vec<ProofStep>>,
        steps: Vec<ProofStep>,
    },
    /// The steps lead from these bounds to a contradiction.
    Lemma {
        assume: Vec<VariableBound>,
        steps: Vec<ProofStep>,
    },
}

/// How a weight function is derived from the demands for a resource. The fields apply in their order.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WeightSpec {
    pub resource: u32,
    /// Only these blocks count, and all groups. A shared resource needs it.
    pub path: Option<BTreeSet<u32>>,
    /// The blocks that are weighed by their parts. Any other divided table counts with its first entry.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tables: BTreeSet<u32>,
    pub rounding: Option<RoundingSpec>,
    /// If there are any, only the nodes that use one of these resources count.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub among: BTreeSet<u32>,
    /// Weights that replace those so far, each for the node of a block.
    pub weights: Option<BTreeMap<u32, u32>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RoundingSpec {
    pub threshold: u32,
    pub steps: u8,
}

/// The bound holds, because the rule is broken without it. With no bound, the current bounds break the rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ProofStep(pub Option<VariableBound>, pub Rule);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    /// The index of a lemma.
    Lemma(u32),
    /// A resource, and a block whose node fits no stage.
    Alone(u32, u32),
    /// A resource and a stage.
    Load(u32, i32),
    /// A resource and an even stage.
    Evens(u32, i32),
    /// A table.
    Parts(u32),
    /// The index of a pair or a nest in the program.
    Apart(u32),
    Nest(u32),
    /// The index of a weight function, and the first and last stage of each of some ranges.
    Count(u32, Box<[(i32, i32)]>),
}

/// A number that any placement determines.
#[derive(Clone, Copy, Debug, derive_more::Display)]
pub(crate) enum ProofVariable {
    /// The stages of a block's first and last part.
    #[display("first{_0}")]
    First(u32),
    #[display("last{_0}")]
    Last(u32),
    /// The load of a resource in a stage.
    #[display("load{_0}@{_1}")]
    Load(u32, i32),
    /// For a resource and a count n: how many of the first n even stages have a load of it.
    #[display("evens{_0}@{_1}")]
    Evens(u32, i32),
    /// A table's entries up to a stage, in units, rounded up.
    #[display("units{_0}@{_1}")]
    Units(u32, i32),
}

/// Written as `first12>=5` or `load0@3<=40`.
#[derive(Clone, Copy, Debug, derive_more::Display, SerializeDisplay, DeserializeFromStr)]
#[display("{variable}{}={value}", if *is_lower { '>' } else { '<' })]
pub(crate) struct VariableBound {
    pub variable: ProofVariable,
    pub is_lower: bool,
    pub value: i32,
}

impl VariableBound {
    fn parse(text: &str) -> Option<Self> {
        fn number<T: FromStr>(text: &str) -> Option<T> {
            text.parse().ok()
        }
        let (name, relation) = text.split_at(text.find(['<', '>'])?);
        let (kind, indices) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
        let variable = match (kind, indices.split_once('@')) {
            ("first", None) => ProofVariable::First(number(indices)?),
            ("last", None) => ProofVariable::Last(number(indices)?),
            ("load", Some((resource, stage))) => ProofVariable::Load(number(resource)?, number(stage)?),
            ("evens", Some((resource, count))) => ProofVariable::Evens(number(resource)?, number(count)?),
            ("units", Some((table, stage))) => ProofVariable::Units(number(table)?, number(stage)?),
            _ => return None,
        };
        Some(Self { variable, is_lower: relation.starts_with('>'), value: number(relation[1..].strip_prefix('=')?)? })
    }
}

impl FromStr for VariableBound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("expected a bound")
    }
}
