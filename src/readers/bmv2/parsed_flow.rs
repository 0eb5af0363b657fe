//! Reads a whole file into the intermediate representation.

use itertools::Itertools;

use super::{Actions, Catalog, Resolver, flow, pipelines, roles, schema};
use crate::model::{Chip, Document, Program, Result};
use crate::readers::p4::budget::Budget;
use crate::readers::p4::ir::{Declarations, FlowNode};
use crate::readers::p4::{CostModel, lower};

/// What a file gives besides its nodes.
pub struct FlowContext<'a> {
    pub declarations: Declarations,
    pub notes: Vec<String>,
    /// It has been charged for reading the file.
    pub budget: &'a Budget,
    pipelines: Vec<String>,
    cost_model: Result<CostModel<'a>>,
}

impl FlowContext<'_> {
    pub fn lower(&self, nodes: Vec<FlowNode>, budget: &Budget) -> Result<Program> {
        let lowered = lower(nodes, &self.declarations, &self.cost_model, budget)?;
        Ok(Program { pipelines: self.pipelines.clone(), ..lowered })
    }
}

/// Calls `consume` with the nodes in flow order. They borrow their actions, so they cannot be returned.
pub fn read_flow<T>(
    document: &Document,
    chip: &Chip,
    consume: impl FnOnce(Vec<FlowNode>, FlowContext) -> Result<T>,
) -> Result<T> {
    let file: schema::File = document.parse()?;
    let (budget, mut notes) = (Budget::default(), Vec::new());
    let mut resolver = Resolver::new(document, &file, &budget)?;
    let actions = Actions::read(&mut resolver, &file, &mut notes)?;
    let mut nodes = Vec::new();
    let pipelines = Catalog::read(document, "pipeline", &file.pipelines, |pipeline: schema::Pipeline, at| {
        pipelines::read(&mut resolver, &actions, &pipeline, at, &mut nodes)?;
        Ok((pipeline.name, ()))
    })?;
    flow::qualify_repeated_names(&mut nodes, &mut notes);
    let tests = flow::find_stateful_tests(&nodes, &mut resolver);
    flow::split_stateful_tests(&mut nodes, &tests);
    roles::resolve_roles(&mut resolver, &file, &nodes)?;

    let context = FlowContext {
        declarations: Declarations { variables: resolver.variables, arrays: resolver.state.arrays },
        notes: notes.into_iter().unique().collect(),
        budget: &budget,
        pipelines: pipelines.keys().cloned().collect(),
        cost_model: CostModel::new(chip, &document.file),
    };
    consume(flow::sort_nodes(nodes)?, context)
}
