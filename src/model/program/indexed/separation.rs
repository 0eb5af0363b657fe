//! Pairs that must be apart, and nests, by ids.

use std::collections::HashSet;

use super::{BlockId, Indexed, VariableId};
use crate::model::Location;
use crate::model::program::{Apart, Nest};

/// Blocks are identified by their first part, here and in a nest.
#[derive(Debug)]
pub(crate) struct IndexedApart {
    /// The lower id first.
    pub between: [BlockId; 2],
    pub container: Option<String>,
    pub fields: [Vec<VariableId>; 2],
    pub inseparable: bool,
}

/// Each list is sorted.
#[derive(Clone, Debug)]
pub(crate) struct IndexedNest {
    pub branch: BlockId,
    pub blocks: Vec<BlockId>,
    pub outsiders: Vec<BlockId>,
    pub disjoint: bool,
}

impl Indexed {
    /// The nests that have outsiders, or whose blocks extend an outsider, each with its index.
    pub fn list_binding_nests(&self) -> impl Iterator<Item = (usize, &IndexedNest)> + Clone {
        let extended: HashSet<&BlockId> =
            self.nests.iter().filter(|it| it.disjoint).flat_map(|it| &it.outsiders).collect();
        let is_binding = move |(_, nest): &(usize, &IndexedNest)| {
            !nest.outsiders.is_empty() || (!nest.blocks.is_empty() && extended.contains(&nest.branch))
        };
        self.nests.iter().enumerate().filter(is_binding)
    }

    /// The blocks whose stages count as those of `outsider` in `nest`: itself, and if `disjoint` those of its own
    /// nests.
    pub fn get_outsider_extent(&self, nest: &IndexedNest, outsider: BlockId) -> impl Iterator<Item = BlockId> {
        let own_nests = nest.disjoint.then(|| self.nests_by_branch.get(&outsider)).flatten().into_iter().flatten();
        std::iter::once(outsider).chain(own_nests.flat_map(|&index| self.nests[index].blocks.iter().copied()))
    }
}

impl IndexedApart {
    pub fn to_named(&self, program: &Indexed) -> Apart {
        let names = |fields: &Vec<VariableId>| fields.iter().map(|&id| program.variables[id].clone()).collect();
        let between = self.between.map(|id| program.blocks[id].name.clone());
        let (container, fields) = (self.container.clone(), self.fields.each_ref().map(names));
        Apart { between, container, fields, inseparable: self.inseparable, at: Location::default() }
    }
}

impl IndexedNest {
    pub fn to_named(&self, program: &Indexed) -> Nest {
        let name = |id: &BlockId| program.blocks[*id].name.clone();
        let [blocks, outsiders] = [&self.blocks, &self.outsiders].map(|ids| ids.iter().map(name).collect());
        Nest { branch: name(&self.branch), blocks, outsiders, disjoint: self.disjoint, at: Location::default() }
    }
}
