//! Minimizes the core of an infeasible set of edits. It can run on any thread.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{CandidateEdits, EditId};
use crate::analysis::{Query, accept_in_halves};
use crate::model::Result;

pub(super) struct CoreMinimizer<'a> {
    pub query: &'a Query<'a>,
    pub candidates: &'a CandidateEdits,
    /// The edits after which the program does not fit. `rules` are the rules that still bind after them.
    pub applied: &'a FixedBitSet,
    pub rules: &'a [Vec<EditId>],
    pub work_limit: u64,
}

impl CoreMinimizer<'_> {
    /// Drops as many of the `removable` rules as possible, in order, and returns the core.
    pub fn minimize_core(&self, removable: &[usize]) -> Result<Vec<EditId>> {
        let (mut is_kept, mut core) = (vec![true; self.rules.len()], self.applied.zeroes().collect_vec());
        // The core changes only when a query has proven the new one.
        let mut drop_rules = |batch: &[usize]| -> Result<bool> {
            batch.iter().for_each(|&rule| is_kept[rule] = false);
            let kept = self.rules.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept).flat_map(|(edits, _)| edits);
            let mut others = self.candidates.build_set(kept.copied());
            others.toggle_range(..);
            let is_core = self.query.prove_infeasible(&self.candidates.list_changes(&others), self.work_limit)?;
            match is_core {
                true => core = others.zeroes().collect(),
                false => batch.iter().for_each(|&rule| is_kept[rule] = true),
            }
            Ok(is_core)
        };
        if !drop_rules(&[])? {
            return Ok(core);
        }
        accept_in_halves(removable, &self.query.options.stop, &mut drop_rules)?;
        Ok(core)
    }
}
