//! The two rules that leave the order of blocks open: pairs in different stages, and nesting.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{Location, format_list};

/// How many of a nest's blocks, and of its outsiders, its text names.
const MAX_LISTED_BLOCKS: usize = 3;

/// Two blocks that must be in different stages, in either order. A table must end before the other block begins, or
/// begin after it ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Apart {
    /// The two blocks.
    pub between: [String; 2],
    /// The container that both write, if that is the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// The fields that each of them writes there.
    #[serde(default, skip_serializing_if = "are_empty")]
    pub fields: [Vec<String>; 2],
    /// Whether two of them share a byte of a header, so that no other packing can part them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inseparable: bool,
    /// Where it was read from.
    #[serde(skip)]
    pub at: Location,
}

fn are_empty(fields: &[Vec<String>; 2]) -> bool {
    fields.iter().all(Vec::is_empty)
}

/// Each outsider ends by the stage in which `branch` begins, or begins no sooner than it and all of `blocks` end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nest {
    /// The block that branches.
    pub branch: String,
    /// The blocks that it controls.
    pub blocks: Vec<String>,
    /// The blocks that must lie wholly before or wholly after the nest. They may share its first or its last stage.
    pub outsiders: Vec<String>,
    /// Whether an outsider that is itself the branch of a nest extends to the end of that nest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disjoint: bool,
    /// Where it was read from.
    #[serde(skip)]
    pub at: Location,
}

impl Apart {
    /// Such as `they write a and b, both in container B3`. `None` if the program gives no cause.
    pub fn cause(&self) -> Option<String> {
        let [first, second] = self.fields.each_ref().map(|fields| fields.join(" + "));
        let container = self.container.as_ref().map_or("one container".into(), |name| format!("container {name}"));
        match first.is_empty() || second.is_empty() {
            true => self.container.as_ref().map(|_| format!("both write {container}")),
            false if self.inseparable => {
                Some(format!("they write {first} and {second}, in one header byte of {container}"))
            }
            false => Some(format!("they write {first} and {second}, both in {container}")),
        }
    }
}

impl fmt::Display for Apart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {} are in different stages", self.between[0], self.between[1])?;
        self.cause().iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl fmt::Display for Nest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { branch, blocks, outsiders, disjoint, .. } = self;
        match blocks.as_slice() {
            [] => write!(f, "nesting: {branch} occupies the stages from its first part to its last")?,
            _ => {
                write!(f, "nesting: {branch} occupies the stages up to its {}", format_list(blocks, MAX_LISTED_BLOCKS))?
            }
        }
        if outsiders.is_empty() {
            return Ok(());
        }
        let extent = if *disjoint { ", with any branches," } else { "" };
        let listed = format_list(outsiders, MAX_LISTED_BLOCKS);
        write!(f, ", and {listed}{extent} must end by the first or begin at the last")
    }
}
