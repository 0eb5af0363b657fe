//! Numbers the variables, in an order that does not depend on that of the input.

use indexmap::IndexSet;
use itertools::Itertools;
use oxc_index::define_index_type;
use rustc_hash::FxBuildHasher;

define_index_type! {
    pub(crate) struct VariableId = u32;
}

/// Numbers variables in order of first use, so that each use is looked up only once.
pub(super) struct VariableInterner<'a>(IndexSet<&'a str, FxBuildHasher>);

/// The variables with their final ids.
pub(super) struct SortedVariables<'a> {
    interner: VariableInterner<'a>,
    /// The index in `interner` of each id. `ids` is its inverse.
    indices: Vec<usize>,
    ids: Vec<VariableId>,
}

impl<'a> VariableInterner<'a> {
    pub fn with_capacity(count: usize) -> Self {
        Self(IndexSet::with_capacity_and_hasher(count, FxBuildHasher))
    }

    /// The list that it returns must go through [`Self::sort`].
    pub fn add(&mut self, names: impl IntoIterator<Item = &'a String>) -> Vec<VariableId> {
        names.into_iter().map(|name| VariableId::new(self.0.insert_full(name).0)).collect()
    }

    /// Gives `lists` the final ids, sorted and each once.
    pub fn sort<'b>(self, lists: impl Iterator<Item = &'b mut Vec<VariableId>>) -> SortedVariables<'a> {
        let by_name = self.0.iter().enumerate().sorted_unstable_by_key(|&(_, name)| (name.len(), *name));
        let indices = by_name.map(|(index, _)| index).collect_vec();
        let mut ids = vec![VariableId::new(0); indices.len()];
        indices.iter().enumerate().for_each(|(id, &index)| ids[index] = VariableId::new(id));
        for list in lists {
            list.iter_mut().for_each(|index| *index = ids[index.index()]);
            list.sort_unstable();
            list.dedup();
        }
        SortedVariables { interner: self, indices, ids }
    }
}

impl SortedVariables<'_> {
    pub fn list_names(&self) -> impl Iterator<Item = &str> {
        self.indices.iter().map(|&index| self.interner.0[index])
    }

    /// Returns the ids of `names`, sorted and deduplicated.
    pub fn get_ids(&self, names: &[String]) -> Vec<VariableId> {
        let indices = names.iter().filter_map(|name| self.interner.0.get_index_of(name.as_str()));
        indices.map(|index| self.ids[index]).sorted_unstable().dedup().collect()
    }
}
