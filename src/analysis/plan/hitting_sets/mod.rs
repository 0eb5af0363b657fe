//! Minimum hitting sets: the fewest edits that satisfy every core.

pub mod enumeration;
pub mod local_search;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{EditCore, EditId};
use crate::analysis::query::method_log::MethodLog;
use crate::milp::highs::{HighsRun, Settings, Style};
use crate::milp::{Column, Domain, Model, Sum};
use crate::model::Stop;
use crate::solver::{Engine, Method, RunOptions};
use enumeration::{EnumerationLimits, enumerate_hitting_sets};

pub(super) fn is_hitting_set(edits: &[EditId], cores: &[EditCore]) -> bool {
    cores.iter().all(|core| core.compute_deficit(edits) <= 0)
}

/// Returns a lower bound on the size of a hitting set, at least `lower_bound`, and the smallest one found, or else
/// `start`. The method of the bound is recorded in `methods`.
pub(crate) fn find_min_hitting_set(
    cores: &[EditCore],
    start: &[EditId],
    lower_bound: usize,
    options: &RunOptions,
    methods: &MethodLog,
) -> (usize, Vec<EditId>) {
    if lower_bound < start.len() && options.engine != Engine::Search {
        let found = solve_with_highs(cores, start, lower_bound, &options.stop);
        if found.0 > lower_bound {
            methods.record(Method::Highs);
        }
        return found;
    }
    for size in lower_bound..start.len() {
        let limits = EnumerationLimits { max_sets: 0, max_steps: usize::MAX, stop: &options.stop };
        let mut found = enumerate_hitting_sets(cores.into(), size, limits, &mut |_| Vec::new());
        if !found.is_complete {
            return (size, found.sets.pop().unwrap_or_else(|| start.into()));
        }
        methods.record(Method::Search);
    }
    (start.len(), start.into())
}

fn solve_with_highs(cores: &[EditCore], start: &[EditId], lower_bound: usize, stop: &Stop) -> (usize, Vec<EditId>) {
    let built = Model::build(stop, |model| {
        let edits = cores.iter().flat_map(EditCore::get_terms).map(|term| term.0).unique();
        let columns: IndexMap<EditId, Column> =
            edits.map(|edit| (edit, model.column(format_args!("made({edit})"), Domain::BINARY))).collect();
        model.minimise(columns.values().copied().sum::<Sum>());
        for (index, core) in cores.iter().enumerate() {
            let divisor = core.get_terms().iter().map(|term| term.1).fold(EditCore::FULL_WEIGHT, num_integer::gcd);
            let terms =
                core.get_terms().iter().map(|(edit, weight)| Sum::from(columns[edit]) * (weight / divisor).into());
            model.at_most(format_args!("hit({index})"), EditCore::FULL_WEIGHT / divisor, terms.sum::<Sum>())?;
        }
        Ok(columns)
    });
    let Ok((model, columns)) = built else { return (lower_bound, start.into()) };
    let values = columns.iter().map(|(edit, &column)| (column, start.contains(edit).into())).collect();
    let settings =
        Settings { start: values, known_bound: lower_bound as i64, style: Style::Branching, ..Settings::default() };
    let found = HighsRun::start(model, settings, stop).wait();
    let chosen = found.values.map(|values| columns.keys().copied().filter(|edit| values[columns[edit]] > 0).collect());
    let is_better = |chosen: &Vec<EditId>| chosen.len() < start.len() && is_hitting_set(chosen, cores);
    let chosen = chosen.filter(is_better).unwrap_or_else(|| start.into());
    // A bound above the size of a known hitting set is a numerical error, and is discarded.
    let bound = found.bound.and_then(|bound| usize::try_from(bound).ok()).filter(|&bound| bound <= chosen.len());
    (bound.unwrap_or(0).max(lower_bound), chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Generates cores over the edits below 9, which together hit them. Half of the seeds have fractional weights.
    pub fn generate_cores(seed: u64) -> Vec<EditCore> {
        let mut random = fastrand::Rng::with_seed(seed);
        let min_weight = if seed.is_multiple_of(2) { EditCore::FULL_WEIGHT } else { EditCore::FULL_WEIGHT / 3 + 1 };
        let mut generate_core = || {
            let edits = random.choose_multiple(0..9, 3 + seed as usize % 3);
            EditCore::from_terms(edits.into_iter().map(|edit| (edit, random.i32(min_weight..=EditCore::FULL_WEIGHT))))
        };
        (0..1 + seed % 14).map(|_| generate_core()).collect()
    }

    #[test]
    fn both_engines_find_a_smallest_hitting_set_and_only_highs_is_recorded_as_such() {
        for seed in 0..100 {
            let cores = generate_cores(seed);
            let expected = (0..9).powerset().find(|set| is_hitting_set(set, &cores)).unwrap().len();
            for engine in [Engine::Search, Engine::Both] {
                let (options, methods) = (RunOptions { engine, ..RunOptions::default() }, MethodLog::default());
                let (bound, edits) = find_min_hitting_set(&cores, &(0..9).collect_vec(), 0, &options, &methods);
                assert!(bound == expected && edits.len() == expected && is_hitting_set(&edits, &cores), "seed {seed}");
                assert_eq!(methods.get() == Some(Method::Highs), engine == Engine::Both, "seed {seed}");
            }
        }
    }
}
