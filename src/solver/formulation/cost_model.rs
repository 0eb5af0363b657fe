//! The MILP model that minimises latency or power. docs/objectives.md states it.

use std::io;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::{ColumnLayout, CostRows, GroupedPipeline, Labels, PowerModel, StartTimes, build_model_for};
use crate::milp::{Domain, ModelBuilder, Sum};
use crate::model::{Error, LatencyCosts, MAX_AMOUNT, Objective, Order, Problem, Result};
use crate::solver::{Instance, Stage};

/// An objective other than the stage count, in the solver's terms.
#[derive(Debug)]
pub(crate) struct CostModel {
    objective: Objective,
    pub terms: CostTerms,
    horizon: Stage,
    /// Bounds on the value of every placement, from the longest paths and the fewest parts.
    pub range: RangeInclusive<i64>,
}

#[derive(Debug)]
pub(crate) enum CostTerms {
    StartTimes(StartTimes),
    Groups(Vec<GroupedPipeline>),
    Power(PowerModel),
}

impl CostModel {
    /// For placements within `horizon` stages, which must not exceed the chip's. `None` for [`Objective::Stages`].
    pub fn new(
        problem: &Problem,
        order: &Order,
        instance: &Instance,
        objective: Objective,
        horizon: u32,
    ) -> Result<Option<Self>> {
        let terms = match objective {
            Objective::Stages => return Ok(None),
            Objective::Power => {
                CostTerms::Power(PowerModel::new(problem, instance, problem.get_power_costs()?, horizon))
            }
            Objective::Latency => match problem.get_latency_costs()? {
                costs @ LatencyCosts { groups: Some(groups), .. } => {
                    let create_pipeline =
                        |index| GroupedPipeline::new(problem, order, instance, (costs, groups), index);
                    CostTerms::Groups((0..groups.pipelines.len()).map(create_pipeline).try_collect()?)
                }
                costs => CostTerms::StartTimes(StartTimes::new(problem, order, instance, costs)?),
            },
        };
        let (lower, upper): (i64, i64) = match &terms {
            CostTerms::StartTimes(times) => {
                (times.lengths.get_max_length(), i64::from(times.costs.r#match) * i64::from(horizon))
            }
            CostTerms::Groups(pipelines) => (
                pipelines.iter().map(|it| it.lower_bound).sum(),
                pipelines.iter().map(|it| it.compute_upper_bound()).sum(),
            ),
            CostTerms::Power(power) => (power.compute_lower_bound(), power.compute_upper_bound()),
        };
        if upper > MAX_AMOUNT.into() {
            let unit = objective.get_unit();
            return Err(Error::too_large(format!("the {objective} can exceed the limit of {MAX_AMOUNT} {unit}")));
        }
        Ok(Some(Self { objective, terms, horizon: horizon as Stage, range: lower..=upper.max(lower) }))
    }

    /// Builds the model whose objective is a column with the objective's name and the domain `range`. `instance` must be
    /// that of [`Self::new`], and `min_stages` a lower bound.
    pub fn build(
        &self,
        model: &mut ModelBuilder,
        (instance, labels): (&Instance, &Labels),
        min_stages: Stage,
        range: RangeInclusive<i64>,
        has_cuts: bool,
    ) -> io::Result<ColumnLayout> {
        let (objective, horizon) = (self.objective, self.horizon);
        let value = model.column(format_args!("{objective}"), Domain::integer(range));
        let layout = build_model_for(model, instance, labels, min_stages..horizon, value)?;
        let mut rows = CostRows { model, labels, names: labels.list_node_names(instance), horizon, has_cuts };
        let total: Sum = match &self.terms {
            CostTerms::StartTimes(times) => times.add_rows(&mut rows, &layout)?,
            CostTerms::Groups(pipelines) => {
                pipelines.iter().map(|it| it.add_rows(&mut rows, &layout)).sum::<io::Result<_>>()?
            }
            CostTerms::Power(power) => power.add_rows(&mut rows, &layout)?,
        };
        model.at_most(format_args!("total_{objective}"), total, value)?;
        Ok(layout)
    }
}
