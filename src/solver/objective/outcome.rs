//! The result of minimising an objective.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::Objective;
use crate::solver::{Method, Outcome, Status};

/// The result of [`crate::minimize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObjectiveOutcome {
    /// The placement and its loads. Its status and its bound are those of the stage count.
    pub outcome: Outcome,
    /// The value of that placement, and the bound.
    pub objective: ObjectiveSummary,
}

/// What is known of an objective's minimum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ObjectiveSummary {
    /// The objective.
    pub name: Objective,
    /// [`Status::Optimal`] if `value` is proven to be the minimum.
    pub status: Status,
    /// That of the best placement. `None` if there is none within the stage limit.
    pub value: Option<u64>,
    /// No placement within the stage limit has a lower value.
    pub lower_bound: Option<u64>,
    /// What proved `lower_bound`, or that no placement exists.
    pub proved_by: Method,
    /// The terms of `value`, if the chip counts each pipeline separately.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub pipelines: IndexMap<String, u64>,
}

impl ObjectiveSummary {
    pub(crate) fn from_stages(outcome: &Outcome) -> Self {
        let [value, lower_bound] = [outcome.stages, outcome.lower_bound].map(|stages| stages.map(u64::from));
        Self { value, lower_bound, ..Self::without_placement(outcome, Objective::Stages) }
    }

    pub(super) fn without_placement(&Outcome { status, proved_by, .. }: &Outcome, name: Objective) -> Self {
        Self { name, status, value: None, lower_bound: None, proved_by, pipelines: IndexMap::new() }
    }
}

impl fmt::Display for ObjectiveSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((value, lower_bound)) = self.value.zip(self.lower_bound) else {
            let verdict = if self.status == Status::Infeasible { "exists (proven)" } else { "was found in time" };
            return write!(f, "{}: no placement within the stage limit {verdict}", self.name);
        };
        let claim = if value == lower_bound { "proven optimal" } else { "not proven" };
        write!(
            f,
            "{}: {}, lower bound: {lower_bound}, {claim}",
            self.name,
            self.name.format_value(value, &self.pipelines)
        )
    }
}
