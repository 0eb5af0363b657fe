//! Redundant columns and rows that split the limit of each folded pair between its two stages.
//!
//! The LP relaxation otherwise mixes large blocks into both stages, and branching on single blocks cannot prevent that.

use std::io;

use super::{ColumnLayout, Labels};
use crate::milp::{Domain, ModelBuilder, Sum};
use crate::solver::tuning::MAX_FOLD_SPLIT_RANGE;
use crate::solver::{FoldedPair, Instance, Stage, User};

/// Adds an integer column to each folded pair below `horizon`: the capacity of its first stage above the `guaranteed`
/// capacity, which a stage has even if its partner is full. Every solution of the model extends to these columns.
pub(crate) fn add_fold_splits(
    model: &mut ModelBuilder,
    instance: &Instance,
    labels: &Labels,
    layout: &ColumnLayout,
    horizon: Stage,
) -> io::Result<()> {
    for (id, resource) in instance.used_resources().filter(|(_, resource)| resource.sharing.is_none()) {
        let (name, capacity) = (&labels.resources[id], resource.capacity);
        let guaranteed = capacity.pair_limit() - capacity.per_stage;
        let range = capacity.per_stage - guaranteed;
        let users = || resource.users.iter().filter(|user| user.table.is_none());
        if guaranteed <= 0 || range > MAX_FOLD_SPLIT_RANGE || users().all(|user| user.demand <= guaranteed) {
            continue;
        }
        // The load of `stage` after reducing each demand by `discount`.
        let build_load = |stage: Stage, discount: i32| {
            let build_term = |user: &User| layout.nodes[user.node].is_equal_to(stage) * (user.demand - discount).into();
            users().filter(|user| user.demand > discount).map(build_term).sum::<Sum>()
        };
        for FoldedPair { stages: [first, second], .. } in capacity.iter_pairs(horizon) {
            let split = model.column(format_args!("split({name},{first})"), Domain::integer(0..=range));
            for (stage, extra) in [(first, Sum::from(split)), (second, Sum::from(range) - split)] {
                model.at_most(
                    format_args!("split_load({name},{stage})"),
                    build_load(stage, 0),
                    extra.clone() + guaranteed,
                )?;
                model.at_most(format_args!("split_excess({name},{stage})"), build_load(stage, guaranteed), extra)?;
            }
        }
    }
    Ok(())
}
