//! An instance as a line-balancing problem: tasks with sizes, and their precedences as bit sets.

use std::cmp::Reverse;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::solver::beam::Direction;
use crate::solver::{Instance, Link, MAX_LINE_CAPACITY, Node, Stage};

/// A bit set of task indices.
pub(super) type TaskSet = u128;

pub(super) fn iter_tasks(mut set: TaskSet) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let task = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(task)
    })
}

/// The nodes of an instance, indexed by descending size.
pub(super) struct Tasks {
    pub nodes: Vec<Node>,
    /// The sizes and the capacity of a stage, in units of the greatest common divisor of the demands.
    pub sizes: Vec<usize>,
    pub capacity: usize,
    pub all: TaskSet,
    /// For each residual capacity, the index of the first task that fits in it.
    first_fitting: Vec<u8>,
}

impl Tasks {
    /// `None` unless `instance` has one additive resource with only a per-stage limit, no lag above 1, no table,
    /// disjunction or deadline, and few enough nodes for a `TaskSet`.
    pub fn new(instance: &Instance) -> Option<Self> {
        let (id, resource) = instance.used_resources().exactly_one().ok()?;
        let unit = instance.compute_load_gcd(id) as usize;
        let capacity = resource.capacity.per_stage as usize / unit;
        let is_supported = (1..=TaskSet::BITS as usize).contains(&instance.len())
            && capacity <= MAX_LINE_CAPACITY
            && resource.sharing.is_none()
            && !resource.capacity.couples_stages()
            && instance.tables.is_empty()
            && !instance.has_disjunctions()
            && instance.windows.iter().all(|window| !window.has_deadline())
            && instance.successors.iter().flatten().all(|link| link.lag <= 1);
        if !is_supported {
            return None;
        }
        let mut node_sizes = index_vec![0; instance.len()];
        resource.users.iter().for_each(|user| node_sizes[user.node] += user.demand as usize / unit);
        let nodes = instance.nodes().sorted_by_key(|&node| Reverse(node_sizes[node])).collect_vec();
        let sizes = nodes.iter().map(|&node| node_sizes[node]).collect_vec();
        let first_fitting =
            (0..=capacity).map(|residual| sizes.partition_point(|&size| size > residual) as u8).collect();
        let all = TaskSet::MAX >> (TaskSet::BITS as usize - nodes.len());
        Some(Self { nodes, sizes, capacity, all, first_fitting })
    }

    /// The tasks with a size of at most `residual`.
    #[inline]
    pub fn get_fitting(&self, residual: usize) -> TaskSet {
        self.all.unbounded_shl(self.first_fitting[residual].into()) & self.all
    }
}

/// The relations of one task, in the direction of a search.
pub(super) struct TaskRelations {
    pub predecessors: TaskSet,
    /// The predecessors with a lag of 1.
    pub strict_predecessors: TaskSet,
    pub successors: TaskSet,
    /// The tasks that can swap stages with this one whenever they are ready in its stage, and the inverse relation.
    pub dominators: TaskSet,
    pub dominated: TaskSet,
    pub tail: Stage,
}

impl TaskRelations {
    /// The relations of each of `tasks`, which must be those of `original`.
    pub fn list(original: &Instance, tasks: &Tasks, direction: Direction) -> Vec<Self> {
        let is_forward = direction == Direction::Forward;
        let instance = if is_forward { original } else { &original.to_mirrored() };
        let nodes = tasks.nodes.iter().map(|&node| if is_forward { node } else { original.mirror_node(node) });
        let mut bits: IndexVec<Node, TaskSet> = index_vec![0; instance.len()];
        nodes.clone().enumerate().for_each(|(task, node)| bits[node] = 1 << task);
        let collect_links = |links: &[Link], min_lag: Stage| {
            links.iter().filter(|link| link.lag >= min_lag).fold(0, |set, link| set | bits[link.node])
        };
        let dominators = instance.compute_dominators();
        let mut dominated: IndexVec<Node, TaskSet> = index_vec![0; instance.len()];
        for (node, others) in dominators.iter_enumerated() {
            others.iter().for_each(|other| dominated[other.node] |= bits[node]);
        }
        let make_relations = |node: Node| Self {
            predecessors: collect_links(&instance.predecessors[node], 0),
            strict_predecessors: collect_links(&instance.predecessors[node], 1),
            successors: collect_links(&instance.successors[node], 0),
            dominators: dominators[node].iter().fold(0, |set, other| set | bits[other.node]),
            dominated: dominated[node],
            tail: instance.windows[node].tail,
        };
        nodes.map(make_relations).collect()
    }
}
