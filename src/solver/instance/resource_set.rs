//! A set of resources, as a 64-bit mask.

use super::ResourceId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ResourceSet(u64);

impl ResourceSet {
    pub const ALL: Self = Self(u64::MAX);

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn with(self, resource: ResourceId) -> Self {
        Self(self.0 | 1 << resource.index())
    }

    pub fn contains(self, resource: ResourceId) -> bool {
        self.0 >> resource.index() & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = ResourceId> {
        iter_set_bits(self.0).map(ResourceId::from_raw)
    }
}

impl FromIterator<ResourceId> for ResourceSet {
    fn from_iter<I: IntoIterator<Item = ResourceId>>(ids: I) -> Self {
        ids.into_iter().fold(Self::default(), Self::with)
    }
}

/// The indices of the set bits of `word`, in ascending order.
#[inline]
pub(crate) fn iter_set_bits(word: u64) -> impl Iterator<Item = u32> {
    let remainders = std::iter::successors(Some(word), |remainder| Some(remainder & remainder.wrapping_sub(1)));
    remainders.take_while(|&remainder| remainder != 0).map(u64::trailing_zeros)
}
