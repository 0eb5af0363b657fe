//! A block with a line of the source.

use std::fmt;

use serde::Serialize;

use crate::analysis::format_source;
use crate::model::Source;

/// A block with its source location.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Located {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, format_source(self.source.as_ref()))
    }
}
