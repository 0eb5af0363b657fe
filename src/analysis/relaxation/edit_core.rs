//! A core: a linear constraint on the edits that every plan satisfies.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::EditId;

/// The weights of the edits of every plan add up to at least [`Self::FULL_WEIGHT`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct EditCore {
    /// Sorted by edit. Each weight is in `1..=FULL_WEIGHT`.
    terms: Vec<(EditId, i32)>,
}

impl EditCore {
    /// The weight of an edit that satisfies the core alone. It is below the limit on the coefficients of a MILP row.
    pub const FULL_WEIGHT: i32 = 1 << 12;

    /// An edit that is listed several times gets its greatest weight. If each of several lists of `terms` covers one
    /// case, their concatenation therefore covers all.
    pub fn from_terms(terms: impl IntoIterator<Item = (EditId, i32)>) -> Self {
        let mut terms = terms.into_iter().collect_vec();
        terms.sort_unstable_by_key(|&(edit, weight)| (edit, -weight));
        terms.dedup_by_key(|term| term.0);
        Self { terms }
    }

    /// Every plan contains one of `edits`.
    pub fn from_edits(edits: impl IntoIterator<Item = EditId>) -> Self {
        Self::from_terms(edits.into_iter().map(|edit| (edit, Self::FULL_WEIGHT)))
    }

    pub fn get_terms(&self) -> &[(EditId, i32)] {
        &self.terms
    }

    pub fn get_weight(&self, edit: EditId) -> i32 {
        self.terms.binary_search_by_key(&edit, |term| term.0).map_or(0, |index| self.terms[index].1)
    }

    /// Returns the weight that `edits` lack, which is not positive if they hit the core.
    pub fn compute_deficit(&self, edits: &[EditId]) -> i32 {
        Self::FULL_WEIGHT - edits.iter().map(|&edit| self.get_weight(edit)).sum::<i32>()
    }

    /// Returns the core for the plans that consist of `allowed` edits.
    pub fn restrict(&self, allowed: &FixedBitSet) -> Self {
        Self { terms: self.terms.iter().copied().filter(|term| allowed.contains(term.0)).collect() }
    }
}
