//! The blocks that each array holds in its stage.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{ArrayId, BlockDraft, DepGraph, Operations, VertexId};

pub struct ArrayUsers {
    pub array: ArrayId,
    pub name: String,
    /// Positions among the drafts, in order. There is at least one.
    pub drafts: Vec<usize>,
    pub is_operation: bool,
}

/// Obstacles are set aside: each pipeline gets its own copy of a register, and one with a detour holds its first use
/// alone.
pub fn find_array_users(
    graph: &DepGraph,
    operations: &Operations,
    clusters: &[Vec<VertexId>],
    drafts: &[BlockDraft],
) -> Vec<ArrayUsers> {
    let vertices = drafts.iter().enumerate().flat_map(|(draft, own)| own.vertices.iter().map(move |&id| (id, draft)));
    let draft_of: HashMap<VertexId, usize> = vertices.collect();
    let cluster_of: HashMap<VertexId, &Vec<VertexId>> =
        clusters.iter().flat_map(|cluster| cluster.iter().map(move |&id| (id, cluster))).collect();
    let name_of = |array: ArrayId| graph.declarations.arrays[array].name.clone();

    let mut all = Vec::new();
    for copies in operations.registers.chunk_by(|a, b| a.array == b.array) {
        for register in copies {
            let first = &register.uses[..1];
            let members = if register.detour.is_some() { first } else { cluster_of[&first[0]] };
            let drafts = members.iter().map(|id| draft_of[id]).sorted().dedup().collect_vec();
            let name = match copies.len() {
                1 => name_of(register.array),
                _ => format!("{} in {}", name_of(register.array), graph.nodes[graph.arcs[first[0]].node].pipeline),
            };
            all.push(ArrayUsers { array: register.array, name, is_operation: drafts.len() > 1, drafts });
        }
    }
    let mut others = BTreeMap::<ArrayId, Vec<usize>>::new();
    for (position, draft) in drafts.iter().enumerate() {
        let profile = graph.nodes[draft.node].table().filter(|_| draft.is_head).and_then(|table| table.profile);
        let arrays = draft.vertices.iter().filter_map(|&id| graph.arcs[id].array()).chain(profile).unique();
        for array in arrays.filter(|&array| !graph.declarations.arrays[array].is_register()) {
            others.entry(array).or_default().push(position);
        }
    }
    for (array, drafts) in others {
        all.push(ArrayUsers { array, name: name_of(array), drafts, is_operation: false });
    }
    all
}
