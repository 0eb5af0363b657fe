//! An instance oriented in the direction of a beam search.

use oxc_index::{IndexVec, index_vec};

use crate::solver::{Dominator, Instance, Node, WeightFunction, Windows};

/// The direction in which stages are filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

pub(crate) struct DirectedInstance {
    pub(super) direction: Direction,
    /// Mirrored if `direction` is `Backward`.
    pub(super) instance: Instance,
    /// Indexed by the nodes of the original instance.
    pub(super) original_windows: Windows,
    /// The dominators of each node. Empty until `compute_dominators` is called.
    pub(super) dominators: IndexVec<Node, Vec<Dominator>>,
}

impl DirectedInstance {
    /// The instance must have no tables.
    pub fn new(original: &Instance, direction: Direction) -> Self {
        let instance = if direction == Direction::Forward { original.clone() } else { original.to_mirrored() };
        let (original_windows, dominators) = (original.windows.clone(), index_vec![Vec::new(); original.len()]);
        Self { direction, instance, original_windows, dominators }
    }

    /// Maps a weight function of the original instance to this one.
    pub(super) fn map_function(&self, function: &WeightFunction) -> WeightFunction {
        let weights = self.instance.nodes().map(|node| function.weights[self.to_original(node)]).collect();
        WeightFunction { weights, ..function.clone() }
    }

    /// Time and memory are quadratic in the node count.
    pub fn compute_dominators(&mut self) {
        self.dominators = self.instance.compute_dominators();
    }

    /// The corresponding node of the original instance.
    pub(super) fn to_original(&self, node: Node) -> Node {
        if self.direction == Direction::Forward { node } else { self.instance.mirror_node(node) }
    }
}
