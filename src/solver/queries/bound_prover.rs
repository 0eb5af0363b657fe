//! Evidence for a lower bound: a resource count that a person can check, or an infeasible model for a second solver.

use std::io::{self, Write};

use itertools::Itertools;

use super::count_text::describe_count;
use crate::milp::ModelFormat;
use crate::model::{Error, Order, Problem, Result, Stop};
use crate::solver::formulation::{check_size, count_binaries};
use crate::solver::{
    Export, Instance, MAX_PLAIN_BINARIES, Outcome, ResourceSet, Stage, build_weight_functions,
    find_best_counting_bound, tighten,
};

/// The second comment of a proof's model starts with this. That of `export` never does.
pub(crate) const MODEL_SCOPE_PREFIX: &str = "only the limits of";

const DIVIDED_TABLES: &str = "It may divide the entries of each divisible table over the stages in any way. In a chain, a \
    table spans\nthe stages that its entries would fill on an empty chip.\n";
const PINNED_TABLES: &str = "It may divide a table's entries over the stages in any way. Of a table whose end no pin \
    limits, it places\nonly the first entry.\n";

#[derive(Debug)]
pub(crate) struct LpModel(Box<Export>);

impl LpModel {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write(ModelFormat::Lp, out).map(drop)
    }
}

pub(crate) enum InfeasibleModel {
    /// `description` continues a sentence whose subject is the model, and ends with a line break.
    Ready {
        model: LpModel,
        description: String,
    },
    Stopped,
    /// The text names the exceeded limit.
    TooLarge(String),
}

/// Builds the evidence that a problem does not fit in `max_stages`, or with `None` in any number of stages.
pub(crate) struct BoundProver<'a> {
    problem: &'a Problem,
    max_stages: Option<Stage>,
    order: Order,
    full_instance: Instance,
}

impl<'a> BoundProver<'a> {
    /// Fails if `problem` has an obstacle.
    pub fn new(problem: &'a Problem, max_stages: Option<u32>) -> Result<Self> {
        let order = problem.compute_order()?;
        let full_instance = Instance::new(problem, &order).map_err(Error::new)?;
        Ok(Self { problem, max_stages: max_stages.map(|stages| stages as Stage), order, full_instance })
    }

    /// Describes a count of one resource that proves the bound, if there is one.
    pub fn describe_count(&self, stop: &Stop) -> Option<String> {
        let (instance, max_stages) = (&self.full_instance, self.max_stages?);
        let functions = build_weight_functions(instance);
        find_best_counting_bound(instance, &functions, max_stages, stop)
            .map(|count| describe_count(self.problem, &self.order, instance, count))
    }

    /// Exports `relaxed_problem`, which is the problem without some resources and must still be infeasible. If that model
    /// is large, it exports the relaxation that proved the bound of `outcome` instead.
    pub fn export_model(self, relaxed_problem: &Problem, outcome: &Outcome, stop: &Stop) -> Result<InfeasibleModel> {
        let Self { problem, max_stages, order, mut full_instance } = self;
        let relaxed = Instance::new(relaxed_problem, &order).map_err(Error::new)?;
        let (mut instance, horizon) = match max_stages {
            Some(max_stages) => (relaxed.with_resources(relaxed.all_resources()), max_stages),
            None => relaxed.extract_pinned_subproblem(),
        };
        let mut windows = "come from dependencies and pins alone";
        let proving_resources: Option<ResourceSet> = outcome.relaxation;
        if let Some(resources) = proving_resources.filter(|_| count_binaries(&instance, horizon) > MAX_PLAIN_BINARIES) {
            tighten(&mut full_instance, stop);
            // That relaxation is proven infeasible only within the fully tightened windows.
            if stop.is_due() {
                return Ok(InfeasibleModel::Stopped);
            }
            instance = full_instance.with_resources(resources);
            windows = "are tightened by counting every resource, which a second solver takes on trust";
        }
        if let Err(cause) = check_size(&instance, horizon) {
            return Ok(InfeasibleModel::TooLarge(cause));
        }
        let kept = instance.used_resources().map(|(id, _)| problem.chip.resource_name(id.index())).join(", ");
        let scope = match max_stages {
            _ if instance.has_disjunctions() => {
                let limits = if kept.is_empty() { "no resource" } else { &kept };
                format!(
                    "keeps the nests and the pairs in different stages, and the limits of {limits}, within {horizon} stages"
                )
            }
            Some(_) => {
                format!("places the blocks that use {kept} within {horizon} stages, and ignores the other resources")
            }
            None => format!("places the blocks that pins give a last stage, under the limits of {kept}"),
        };
        let tables = match (full_instance.tables.is_empty(), max_stages) {
            (true, _) => "",
            (false, None) if !instance.has_disjunctions() => PINNED_TABLES,
            (false, _) => DIVIDED_TABLES,
        };
        let description = format!(
            "{scope}.\nChains through the blocks that it leaves out still count. Its windows {windows}.\n{tables}"
        );
        let comment = format!("{MODEL_SCOPE_PREFIX} {kept}; the windows {windows}");
        let export = Box::new(Export::of(problem, &order, instance, horizon..horizon, &comment, stop));
        Ok(InfeasibleModel::Ready { model: LpModel(export), description })
    }
}
