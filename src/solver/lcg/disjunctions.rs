//! The disjunction propagator: once the bounds violate one precedence, it enforces the other.

use super::{Lit, Trail, TrailResult};
use crate::checker::certificate::format::Rule;
use crate::solver::{Instance, Node, NodeOrder, Separation, Work, work};

/// Propagates the disjunctions that involve `node`.
pub(super) fn propagate(instance: &Instance, node: Node, trail: &mut Trail, work: &mut Work) -> TrailResult {
    let (disjunctions, indices) = (&instance.disjunctions, instance.disjunctions.get_indices(node));
    *work += work::scan_disjunctions(indices.len());
    for &index in indices {
        let [a, b] = disjunctions.all[index as usize];
        trail.set_rule(|| match disjunctions.rules[index as usize] {
            Separation::Apart(pair) => Rule::Apart(pair),
            Separation::Nest(nest) => Rule::Nest(nest),
        });
        enforce_if_violated(b, a, trail)?;
        enforce_if_violated(a, b, trail)?;
    }
    Ok(())
}

#[inline]
fn enforce_if_violated(order: NodeOrder, other: NodeOrder, trail: &mut Trail) -> TrailResult {
    let stage = trail.lower(other.earlier);
    if stage + other.lag <= trail.upper(other.later) {
        return Ok(());
    }
    let [late, early] = [Lit::at_least(other.earlier, stage), Lit::at_most(other.later, stage + other.lag - 1)];
    let NodeOrder { earlier, later, lag } = order;
    let (first, last) = (trail.lower(earlier), trail.upper(later));
    trail.infer(Lit::at_least(later, first + lag), [late, early, Lit::at_least(earlier, first)])?;
    trail.infer(Lit::at_most(earlier, last - lag), [late, early, Lit::at_most(later, last)])
}
