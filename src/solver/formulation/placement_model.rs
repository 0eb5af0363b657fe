//! The model of a placement as a good_lp problem, for a caller to add to and solve.

use std::collections::HashMap;

use good_lp::{Constraint, Expression, ProblemVariables, Solution};

use super::export::{check_horizon, choose_horizon};
use super::{ColumnLayout, Formulated, Labels, build_model};
use crate::checker::placement::verify;
use crate::milp::{GoodLpVariables, Model};
use crate::model::{BlockId, Error, Order, Placement, Problem, Result, Stop};
use crate::solver::{Instance, Node, Stage};

/// An integer program whose solutions are the placements within some number of stages. It has no objective, and none
/// of the solver's tightening, which keeps only some of the shortest placements.
///
/// A stage with no lookup can switch its TCAM off. This finds the fewest stages that must keep it on:
///
/// ```
/// use stagefit::good_lp::{self, Expression, Solution, SolverModel, variable};
/// use stagefit::{Input, PlacementModel, Problem, Text};
///
/// let json = r#"{"chip": "rmt", "blocks": [
///     {"name": "acl", "demand": {"TCAM": 8}},
///     {"name": "port", "writes": ["vrf"], "next": ["route"]},
///     {"name": "route", "demand": {"TCAM": 8}, "reads": ["vrf"]}]}"#;
/// let problem = Problem::of(&Input::parse(&Text::of_value("program", json.into())?, None)?)?;
/// let model = PlacementModel::new(&problem, Some(4))?.model().expect("it has no obstacle");
/// let PlacementModel { mut variables, mut constraints, terms, .. } = model;
///
/// let is_on = variables.add_vector(variable().binary(), 4);
/// for table in ["acl", "route"] {
///     for (stage, &is_on) in (0..).zip(&is_on) {
///         constraints.push(terms.is_in(table, stage)?.leq(is_on));
///     }
/// }
/// constraints.push(terms.stage_of("acl")?.geq(3));
/// let powered: Expression = is_on.iter().sum();
/// let solution = variables.minimise(&powered).using(good_lp::highs).with_all(constraints).solve()?;
///
/// let placement = terms.placement(&solution)?;
/// assert_eq!(solution.eval(&powered).round(), 1.0);
/// assert_eq!((placement.stage_of("acl"), placement.stage_of("route")), (Some(3), Some(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[non_exhaustive]
pub struct PlacementModel<'a> {
    /// Its variables. The caller may add others.
    pub variables: ProblemVariables,
    /// Its constraints, all of which must go to the solver.
    pub constraints: Vec<Constraint>,
    /// What the variables stand for.
    pub terms: PlacementTerms<'a>,
}

/// A placement's quantities as expressions of a [`PlacementModel`]. Those of a block fail on an unknown name.
pub struct PlacementTerms<'a> {
    problem: &'a Problem,
    ids: HashMap<&'a str, BlockId>,
    order: Order,
    instance: Instance,
    layout: ColumnLayout,
    variables: GoodLpVariables,
    horizon: Stage,
}

impl<'a> PlacementModel<'a> {
    /// Allows at most `stages`, by default the heuristic's count. Fails if the model is past the limits of an export.
    pub fn new(problem: &'a Problem, stages: Option<u32>) -> Result<Formulated<Self>> {
        let order = problem.compute_order()?;
        let instance = match Instance::new(problem, &order) {
            Ok(instance) => instance,
            Err(obstacle) => return Ok(Formulated::Infeasible(*obstacle)),
        };
        let (labels, horizon) = (Labels::new(problem, &order), choose_horizon(&instance, stages));
        check_horizon(&instance, horizon)?;
        let built = Model::build(&Stop::never(), |it| {
            build_model(it, &instance, &labels, instance.compute_window_bound(), horizon)
        });
        let (model, layout) = built.map_err(Error::too_large)?;
        let mut variables = ProblemVariables::new();
        let columns = GoodLpVariables::new(&model, &mut variables);
        let (constraints, ids) = (columns.constraints(&model).collect(), problem.program.index_by_name());
        let terms = PlacementTerms { problem, ids, order, instance, layout, variables: columns, horizon };
        Ok(Formulated::Model(Self { variables, constraints, terms }))
    }
}

impl PlacementTerms<'_> {
    /// The maximum stage count of the model.
    pub fn horizon(&self) -> u32 {
        self.horizon as u32
    }

    /// An upper bound on the stage count. Minimising it gives the problem that [`crate::solve`] solves.
    pub fn stages(&self) -> Expression {
        self.variables.expression(&self.layout.count.value())
    }

    /// The stage of a block, or of a divided table's first part.
    pub fn stage_of(&self, block: &str) -> Result<Expression> {
        let node = Node::from(self.order.rank(self.find_block(block)?));
        Ok(self.variables.expression(&self.layout.nodes[node].value()))
    }

    /// The stage of a block, or for a divisible table no less than that of its last part.
    pub fn last_stage_of(&self, block: &str) -> Result<Expression> {
        let node = Node::from(self.order.last_rank(self.find_block(block)?));
        Ok(self.variables.expression(&self.layout.nodes[node].value()))
    }

    /// 1 if the block, or a part of it, is in `stage`, and else 0. A table is divided only if a part can need less than
    /// the entire table.
    pub fn is_in(&self, block: &str, stage: u32) -> Result<Expression> {
        let (id, stage) = (self.find_block(block)?, stage.min(self.horizon()) as Stage);
        let is_present = match self.instance.tables.position(|table| table.block == id) {
            Some(table) => self.layout.tables[table].present.get_term(stage),
            None => self.layout.nodes[Node::from(self.order.rank(id))].is_equal_to(stage),
        };
        Ok(self.variables.expression(&is_present))
    }

    /// The placement that a solution stands for. Fails unless it passes [`crate::verify`], as when a constraint was
    /// left out or the solver stopped without a solution.
    pub fn placement(&self, solution: &impl Solution) -> Result<Placement> {
        let schedule = self.layout.decode_schedule(&self.instance, &self.variables.values(solution));
        let placement = schedule.to_placement(self.problem, &self.order, &self.instance);
        match verify(self.problem, &placement).first_fault() {
            Some(fault) => Err(Error::new(format!("the solution is no valid placement: {fault}"))),
            None => Ok(placement),
        }
    }

    fn find_block(&self, block: &str) -> Result<BlockId> {
        self.ids.get(block).copied().map_or_else(|| self.problem.find_block(block).map(BlockId::new), Ok)
    }
}
