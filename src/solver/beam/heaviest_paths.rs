//! The heaviest path over the unplaced users of a shared resource. Unlike a weight function on fixed paths, it follows
//! changes of the heaviest path as items are placed. It only ranks states, so it need not be exact.

use std::ops::Range;

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use super::ItemIndex;
use crate::solver::{Node, Resource, User, Work, work};

/// The vertices are the blocks that have a value or branch, in flow order. They are split into segments that no edge
/// skips. The weights of segments are additive, and a stage load changes few of them.
#[derive(Default)]
pub(super) struct HeaviestPaths {
    /// The vertices of each item.
    item_vertices: Vec<Vec<PathVertex>>,
    segments: Vec<Segment>,
    /// The edges of each segment, in reverse order. A vertex without successors has an edge to a sentinel vertex.
    edges: Vec<[u32; 2]>,
    /// For each vertex, its value (0 if placed), and the weight of the heaviest path from it.
    weights: Vec<f32>,
    distances: Vec<f32>,
    touched: Vec<usize>,
}

#[derive(Clone, Copy)]
struct PathVertex {
    index: usize,
    segment: usize,
    value: f32,
}

struct Segment {
    vertices: Range<usize>,
    edges: Range<usize>,
    /// The cached weight of the heaviest path in the current state.
    heaviest: Option<f32>,
}

impl HeaviestPaths {
    pub fn new(resource: &Resource, indices: &IndexVec<Node, ItemIndex>, value: impl Fn(&User) -> f32) -> Self {
        let Some(flow) = &resource.sharing else { return Self::default() };
        let mut values = index_vec![None; flow.next.len()];
        for (block, user) in resource.users.iter().filter_map(|user| Some((user.block?, user))) {
            values[block] = Some((indices[user.node], value(user)));
        }
        // The vertex that represents each block. An exit has none, since an early exit would merge all later segments.
        let (mut representatives, mut vertices) = (index_vec![None; values.len()], Vec::new());
        for (block, next) in flow.next.iter_enumerated().rev().filter(|(_, next)| !next.is_empty()) {
            let successors: Vec<usize> =
                next.iter().filter_map(|&next| representatives[next]).sorted().dedup().collect();
            representatives[block] = successors.first().copied();
            if values[block].is_some() || successors.len() > 1 {
                representatives[block] = Some(vertices.len());
                vertices.push((values[block], successors));
            }
        }
        let count = vertices.len();
        let mut paths =
            Self { item_vertices: vec![Vec::new(); indices.len()], distances: vec![0.0; count + 1], ..Self::default() };
        let (mut first_vertex, mut first_edge, mut furthest) = (0, 0, 0);
        for (index, (placed, successors)) in vertices.into_iter().rev().enumerate() {
            if let Some((item, value)) = placed {
                paths.item_vertices[item].push(PathVertex { index, segment: paths.segments.len(), value });
            }
            paths.weights.push(placed.map_or(0.0, |(_, value)| value));
            let successors = successors.iter().map(|from_end| count - 1 - from_end);
            furthest = successors.clone().fold(furthest, usize::max);
            paths.edges.extend(successors.pad_using(1, |_| count).map(|next| [index as u32, next as u32]));
            if furthest <= index + 1 {
                let (vertices, edges) = (first_vertex..index + 1, first_edge..paths.edges.len());
                (first_vertex, first_edge) = (vertices.end, edges.end);
                paths.edges[edges.clone()].reverse();
                paths.segments.push(Segment { vertices, edges, heaviest: None });
            }
        }
        paths
    }

    /// Updates the current state after `item` was placed or removed.
    #[inline]
    pub fn set_placed(&mut self, item: ItemIndex, is_placed: bool) {
        for vertex in self.item_vertices.get(item).into_iter().flatten() {
            self.weights[vertex.index] = if is_placed { 0.0 } else { vertex.value };
            self.segments[vertex.segment].heaviest = None;
        }
    }

    /// The amount by which the items in `taken` reduce the heaviest path of the current state.
    #[inline]
    pub fn compute_gain(&mut self, taken: &[ItemIndex], work: &mut Work) -> f32 {
        let Self { item_vertices, segments, edges, weights, distances, touched } = self;
        let vertices = taken.iter().filter_map(|&item| item_vertices.get(item)).flatten();
        let mut heaviest = |segment: &Segment, weights: &[f32]| {
            *work += work::follow_paths(segment.edges.len());
            distances[segment.vertices.start..=segment.vertices.end].fill(0.0);
            let mut heaviest = 0.0;
            for [from, to] in edges[segment.edges.clone()].iter().map(|edge| edge.map(|vertex| vertex as usize)) {
                let through = weights[from] + distances[to];
                (distances[from], heaviest) = (pick_max(distances[from], through), pick_max(heaviest, through));
            }
            heaviest
        };
        let mut gain = 0.0;
        touched.clear();
        for vertex in vertices.clone() {
            if !touched.contains(&vertex.segment) {
                touched.push(vertex.segment);
                let segment = &mut segments[vertex.segment];
                let before = segment.heaviest.unwrap_or_else(|| heaviest(segment, weights));
                (segment.heaviest, gain) = (Some(before), gain + before);
            }
            weights[vertex.index] = 0.0;
        }
        gain -= touched.iter().map(|&segment| heaviest(&segments[segment], weights)).sum::<f32>();
        vertices.for_each(|vertex| weights[vertex.index] = vertex.value);
        gain
    }
}

/// Faster than `f32::max`, which handles NaN.
#[inline]
fn pick_max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solver::instance::Instance;
    use crate::{Input, Problem, Text};

    #[test]
    fn a_branch_gains_only_until_another_is_heavier() {
        let json = r#"{"format": "stagefit-program", "version": 2, "control": "paths",
            "chip": {"name": "c", "resources": {"R": {"per_stage": 9, "shared": true}}},
            "blocks": [
                {"name": "fork", "demand": {"R": 1}, "next": ["heavy", "light"]},
                {"name": "heavy", "demand": {"R": 7}, "next": ["join"]},
                {"name": "light", "demand": {"R": 4}, "next": ["join"]},
                {"name": "join", "demand": {"R": 2}, "next": ["end"]},
                {"name": "end"}]}"#;
        let input = Input::parse(&Text::new("arms.json", json.as_bytes()).unwrap(), None).unwrap();
        let problem = Problem::new(&input.program, &input.chip, input.control).unwrap();
        let instance = Instance::new(&problem, &problem.compute_order().unwrap()).unwrap();
        let resource = instance.resources.first().unwrap();
        let index_of = |demand| resource.users.iter().find(|user| user.demand == demand).unwrap().node.index();
        let [fork, heavy, light, join] = [1, 7, 4, 2].map(index_of);
        let mut paths = HeaviestPaths::new(resource, &(0..instance.len()).collect(), |user| user.demand as f32);

        let loads: [&[ItemIndex]; 4] = [&[light], &[heavy], &[heavy, light], &[fork, heavy, join]];
        assert_eq!(loads.map(|load| paths.compute_gain(load, &mut 0)), [0.0, 3.0, 7.0, 6.0]);
        paths.set_placed(heavy, true);
        assert_eq!(paths.compute_gain(&[light], &mut 0), 4.0);
        paths.set_placed(heavy, false);
        assert_eq!(paths.compute_gain(&[light], &mut 0), 0.0);
    }
}
