//! Refutes single changes with the relaxation, where one core decides all the changes that do not hit it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::analysis::relaxation::{CandidateEdits, EditRelaxation};
use crate::analysis::tuning::MAX_RELAXATION_LINKS;
use crate::analysis::{Change, Query};
use crate::model::DependencyKind;

/// Returns changes after each of which alone `query` is proven infeasible. It records the methods of those proofs.
pub(super) fn list_refuted_changes(query: &Query) -> Option<HashSet<Change>> {
    let (problem, stop) = (query.problem, &query.options.stop);
    let stages = query.max_stages.filter(|&stages| EditRelaxation::supports(problem, stages) && !stop.is_due())?;
    let rules = [
        Change::list_demands,
        Change::list_pins,
        Change::list_plain_groups,
        Change::list_indivisible_tables,
        Change::list_nests,
    ];
    let rule_edits = rules.iter().flat_map(|list| list(problem)).collect();
    let candidates = CandidateEdits::new(problem, rule_edits, stages, MAX_RELAXATION_LINKS, stop).ok()??;
    let relaxation = EditRelaxation::new(problem, &candidates, stages)?;

    let mut open = candidates.build_set(0..candidates.changes.len());
    // The unchanged problem comes first. Unless the relaxation refutes that, it refutes no change.
    for edit in [None].into_iter().chain((0..candidates.changes.len()).map(Some)) {
        if edit.is_some_and(|edit| !open.contains(edit) || stop.is_due()) {
            continue;
        }
        match relaxation.find_cores(&candidates.build_set(edit), &open) {
            Some((cores, method)) => {
                query.methods.record(method);
                open = candidates
                    .build_set(open.ones().filter(|&it| cores.iter().all(|core| core.compute_deficit(&[it]) <= 0)));
            }
            None => _ = edit?,
        }
    }
    let is_refuted: HashMap<&Change, bool> =
        candidates.changes.iter().enumerate().map(|(edit, change)| (change, !open.contains(edit))).collect();
    // Breaking the dependency between two blocks also drops their lags that have no recorded cause.
    let lags = problem.program.lags.iter().positions(|lag @ &(from, to, _)| {
        let pair = Change::break_dependency(problem, [from, to], DependencyKind::Explicit);
        !problem.program.lag_causes.contains_key(lag) && pair.is_some_and(|pair| is_refuted.get(&pair) == Some(&true))
    });
    let lags = lags.map(|index| Change::ShortenLag { between: index, from: (), to: None });
    // The relaxation has no apart pairs, so it stays infeasible after any change to those.
    let packings = [Change::list_packings(problem), Change::list_plain_apart(problem)].concat();
    Some(open.zeroes().map(|edit| candidates.changes[edit].clone()).chain(lags).chain(packings).collect())
}
