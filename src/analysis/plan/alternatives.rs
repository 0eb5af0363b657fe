//! Finds alternative plans. Each lacks an edit of a known plan, so the search reruns with each of those edits excluded.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use super::{FeasibleEdits, Planner};
use crate::analysis::Feasibility;
use crate::model::Result;

impl Planner<'_> {
    /// Returns `best` and up to `count` other plans, each with its edits narrowed.
    pub fn find_alternatives(
        &mut self,
        best: FeasibleEdits,
        allowed: &FixedBitSet,
        count: usize,
    ) -> Result<Vec<FeasibleEdits>> {
        let (stop, candidates) = (self.query.options.stop.clone(), self.candidates);
        // The queue is sorted by plan size. Each plan has the set of edits that its search allowed.
        let (mut queue, mut chosen) = (VecDeque::from([(best, allowed.clone())]), Vec::<FeasibleEdits>::new());
        while let Some((mut plan, allowed)) = queue.pop_front() {
            self.query.options.stop = stop.clone();
            self.narrow_edits(&mut plan, &allowed)?;
            let is_new = !chosen.iter().any(|known| known.edits.iter().all(|edit| plan.edits.contains(edit)));
            chosen.extend(is_new.then(|| plan.clone()));
            if chosen.len() > count {
                break;
            }
            for (index, &edit) in plan.edits.iter().enumerate().take_while(|_| !stop.is_due()) {
                let search_count = plan.edits.len() - index + count - chosen.len();
                self.query.options.stop = stop.take_fraction(1, search_count as u32);
                let mut others = allowed.clone();
                candidates.get_dominating_edits(edit).iter().chain([&edit]).for_each(|&edit| others.remove(edit));
                if let Feasibility::Feasible(mut other) = self.find_first_plan(&others, None)?
                    && other.is_minimal
                {
                    self.improve_plan(&mut other, usize::MAX, true, &|_, _| {})?;
                    let position = queue.partition_point(|(known, _)| known.edits.len() <= other.edits.len());
                    queue.insert(position, (other, others));
                }
            }
        }
        Ok(chosen)
    }
}
