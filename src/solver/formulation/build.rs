//! The MILP model for every relaxation, export and proof: the stage variables and the precedence rows.

use std::io;
use std::ops::Range;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{ColumnLayout, Labels, OrderEncoding, PartColumns, add_limits};
use crate::milp::{Column, Domain, ModelBuilder, Sum};
use crate::solver::tuning::MAX_DISAGGREGATED_ROWS;
use crate::solver::{DivisibleTable, Instance, Node, NodeOrder, Stage};

/// The number of block-stage binaries, known before anything is built.
pub(crate) fn count_binaries(instance: &Instance, horizon: Stage) -> usize {
    instance.windows.iter().map(|window| (window.last(horizon) - window.head).max(0) as usize).sum()
}

/// Builds the model that minimises the stage count within `min_stages..=horizon`.
pub(crate) fn build_model(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    min_stages: Stage,
    horizon: Stage,
) -> io::Result<ColumnLayout> {
    build_model_with(model, instance, labels, min_stages..horizon, MAX_DISAGGREGATED_ROWS)
}

/// `build_model`, with `max_step_rows` instead of `MAX_DISAGGREGATED_ROWS`.
pub(crate) fn build_model_with(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    stage_counts: Range<Stage>,
    max_step_rows: usize,
) -> io::Result<ColumnLayout> {
    add_placement(model, instance, labels, stage_counts, max_step_rows, None)
}

/// `build_model`, which minimises `objective` instead of the stage count.
pub(super) fn build_model_for(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    stage_counts: Range<Stage>,
    objective: Column,
) -> io::Result<ColumnLayout> {
    add_placement(model, instance, labels, stage_counts, MAX_DISAGGREGATED_ROWS, Some(objective))
}

fn add_placement(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    Range { start: min_stages, end: horizon }: Range<Stage>,
    max_step_rows: usize,
    objective: Option<Column>,
) -> io::Result<ColumnLayout> {
    let stages = model.column(format_args!("stages"), Domain::integer(0..=horizon));
    model.minimise(objective.unwrap_or(stages));
    let count = OrderEncoding::new(model, "within", "", min_stages, horizon)?;
    model.equal(format_args!("count"), stages, count.value())?;
    let names = labels.list_node_names(instance);
    let nodes = (instance.windows.iter().zip(&names))
        .map(|(window, name)| OrderEncoding::new(model, "by", &format!("{name},"), window.head, window.last(horizon)));
    let nodes: IndexVec<Node, OrderEncoding> = nodes.try_collect()?;
    let parts = |table: &DivisibleTable| PartColumns::new(model, labels, table, nodes[table.first], nodes[table.last]);
    let tables = instance.tables.iter().map(parts).try_collect()?;
    let numbers = vec![(None, stages)];
    let mut layout = ColumnLayout { nodes, tables, count, numbers, even_flags: Vec::new(), choices: Vec::new() };

    let step_rows: usize =
        iter_links(instance).map(|(a, b, lag)| find_binding_stages(layout.nodes[a], layout.nodes[b], lag).len()).sum();
    let mut rows = PrecedenceRows { model, instance, names };
    if step_rows <= max_step_rows {
        rows.add_disaggregated_precedences(&layout)?;
    } else {
        rows.add_aggregated_precedences(&mut layout)?;
    }
    rows.add_disjunctions(&mut layout)?;
    rows.add_tail_rows(&layout)?;
    for (resource, _) in instance.used_resources() {
        let flags = add_limits(model, instance, labels, &layout, resource, horizon)?;
        layout.even_flags.extend(flags.into_iter().map(|(stage, flag)| (resource, stage, flag)));
    }
    Ok(layout)
}

fn iter_links(instance: &Instance) -> impl Iterator<Item = (Node, Node, Stage)> {
    instance.nodes().flat_map(|node| instance.successors[node].iter().map(move |link| (node, link.node, link.lag)))
}

/// The stages t at which "`later` ≤ t implies `earlier` ≤ t - `lag`" is not trivially true.
fn find_binding_stages(earlier: OrderEncoding, later: OrderEncoding, lag: Stage) -> Range<Stage> {
    later.first..(earlier.last + lag).min(later.last + 1)
}

/// Adds the rows that order the nodes.
struct PrecedenceRows<'a, 'sink> {
    model: &'a mut ModelBuilder<'sink>,
    instance: &'a Instance,
    names: IndexVec<Node, &'a str>,
}

impl PrecedenceRows<'_, '_> {
    fn add_disaggregated_precedences(&mut self, layout: &ColumnLayout) -> io::Result<()> {
        let Self { model, instance, names } = self;
        for (a, b, lag) in iter_links(instance) {
            let (earlier, later, a, b) = (layout.nodes[a], layout.nodes[b], names[a], names[b]);
            for stage in find_binding_stages(earlier, later, lag) {
                let allowed = earlier.is_at_most(stage - lag);
                model.at_most(format_args!("order({a},{b},{stage})"), later.is_at_most(stage), allowed)?;
            }
        }
        Ok(())
    }

    fn add_aggregated_precedences(&mut self, layout: &mut ColumnLayout) -> io::Result<()> {
        let Self { model, instance, names } = self;
        let numbers = layout.add_stage_numbers(model, names)?;
        iter_links(instance).try_for_each(|(a, b, lag)| {
            model.at_most(format_args!("order({},{})", names[a], names[b]), Sum::from(numbers[a]) + lag, numbers[b])
        })
    }

    /// Each disjunction has a binary that relaxes the rows of one of its two precedences.
    fn add_disjunctions(&mut self, layout: &mut ColumnLayout) -> io::Result<()> {
        let Self { model, instance, names } = self;
        for (index, &[first, second]) in instance.disjunctions.all.iter().enumerate() {
            let choice = model.column(format_args!("second({index})"), Domain::BINARY);
            layout.choices.push(choice);
            for (row, order, is_relaxed) in
                [("either", first, Sum::from(choice)), ("or", second, Sum::from(1) - choice)]
            {
                let NodeOrder { earlier: a, later: b, lag } = order;
                let (earlier, later, a, b) = (layout.nodes[a], layout.nodes[b], names[a], names[b]);
                for stage in find_binding_stages(earlier, later, lag) {
                    let allowed = earlier.is_at_most(stage - lag) + is_relaxed.clone();
                    model.at_most(format_args!("{row}({index},{a},{b},{stage})"), later.is_at_most(stage), allowed)?;
                }
            }
        }
        Ok(())
    }

    /// Links the stage count to each node whose tail is not implied by a successor.
    fn add_tail_rows(&mut self, layout: &ColumnLayout) -> io::Result<()> {
        let Self { model, instance, names } = self;
        for (node, window) in instance.windows.iter_enumerated() {
            if instance.successors[node].iter().all(|link| instance.windows[link.node].tail + link.lag < window.tail) {
                let (name, encoding, lag) = (names[node], layout.nodes[node], window.tail + 1);
                for count in find_binding_stages(encoding, layout.count, lag) {
                    let allowed = encoding.is_at_most(count - lag);
                    model.at_most(format_args!("last({name},{count})"), layout.count.is_at_most(count), allowed)?;
                }
            }
        }
        Ok(())
    }
}
