//! The transitive closure of precedences, for one vertex at a time.

use fixedbitset::FixedBitSet;

/// What one vertex leads to, in one direction.
#[derive(Clone, Default)]
pub(crate) struct Closure {
    /// The vertices at the end of any chain, and the vertex itself.
    pub weak: FixedBitSet,
    /// Those at the end of a chain with a lag above 0.
    pub strict: FixedBitSet,
}

impl Closure {
    /// Before any precedence is followed.
    pub fn new(vertex: usize, vertex_count: usize) -> Self {
        let empty = FixedBitSet::with_capacity(vertex_count);
        let mut closure = Self { weak: empty.clone(), strict: empty };
        closure.weak.insert(vertex);
        closure
    }

    /// Follows a precedence to the vertex whose closure is `next`.
    pub fn add_successor(&mut self, next: &Self, is_strict: bool) {
        self.weak.union_with(&next.weak);
        self.strict.union_with(if is_strict { &next.weak } else { &next.strict });
    }
}
