//! Where the path can end whose power the Tofino 1 compiler reports. It ends at a table without a successor, and
//! which tables have none depends on the order in which a compile places them.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::Program;

/// Sets `may_be_last` on each block that always exits, and on each that no other block must follow.
pub(super) fn mark_last_blocks(program: &mut Program) {
    let Program { blocks, dependencies, nests, .. } = program;
    let dependents = dependencies.iter().map(|lag| (&lag.from, &lag.to)).into_group_map();
    let mut followed: HashSet<&String> = dependents.keys().copied().collect();
    for nest in nests.iter() {
        // An outsider that follows one block of a nest follows all of them.
        let (members, outsiders) = (nest.blocks.iter().chain([&nest.branch]), HashSet::<_>::from_iter(&nest.outsiders));
        if members.clone().filter_map(|member| dependents.get(member)).flatten().any(|to| outsiders.contains(to)) {
            followed.extend(members);
        }
    }
    blocks.iter_mut().for_each(|block| block.may_be_last = block.always_exits || !followed.contains(&block.name));
}
