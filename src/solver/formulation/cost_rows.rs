//! What the rows of latency and of power share.

use std::io;

use itertools::Itertools;
use oxc_index::IndexVec;

use super::{ColumnLayout, DelayGraph, Labels, PathLengths};
use crate::milp::{ModelBuilder, Sum};
use crate::solver::{Node, Stage};

pub(super) struct CostRows<'a, 'sink> {
    pub model: &'a mut ModelBuilder<'sink>,
    pub labels: &'a Labels,
    pub names: IndexVec<Node, &'a str>,
    pub horizon: Stage,
    /// Whether to add the rows that only tighten the LP relaxation.
    pub has_cuts: bool,
}

impl CostRows<'_, '_> {
    /// `split_length` gives the lengths before and after a stage. If the target of an arc is in that stage or earlier,
    /// the first is at least its head. If a source is in that stage or later, the second is at least its tail.
    pub fn add_path_cuts(
        &mut self,
        kind: &str,
        layout: &ColumnLayout,
        graph: &DelayGraph,
        lengths: &PathLengths,
        split_length: impl Fn(Stage) -> [Sum; 2],
    ) -> io::Result<()> {
        let targets = graph.arcs.iter().map(|arc| (arc.to, true)).sorted();
        for (node, is_target) in targets.chain(graph.arcs.iter().map(|arc| (arc.from, false))).dedup() {
            let (encoding, name) = (layout.nodes[node], self.names[node]);
            for stage in encoding.first..(encoding.last + 1).min(self.horizon) {
                let [before, after] = split_length(stage);
                let (side, needed, available) = match is_target {
                    true => ("head", encoding.is_at_most(stage) * lengths.heads[node], before),
                    false => ("tail", (Sum::from(1) - encoding.is_at_most(stage - 1)) * lengths.tails[node], after),
                };
                self.model.at_most(format_args!("{side}({kind},{name},{stage})"), needed, available)?;
            }
        }
        Ok(())
    }
}
