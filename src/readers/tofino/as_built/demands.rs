//! Charges each unit to a placed table, or to the group of the tables that share it.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use oxc_index::IndexVec;

use crate::model::{Demand, Group};
use crate::readers::tofino::{GATEWAYS, GraphNode, PlacedId, TABLES, TCAM, TERNARY_TABLES, Tables, Usage};

/// A unit whose user is unknown is charged to nobody, which can only lower a bound.
pub fn compute_demands(tables: &Tables, usage: &Usage) -> (IndexVec<PlacedId, Demand>, Vec<Group>) {
    // By stage and name: the tables that have the name, or the table of that name attached.
    let mut users: IndexMap<(u32, &str), Vec<PlacedId>> = IndexMap::new();
    let mut aliases = HashMap::new();
    for (id, table) in tables.placed.iter_enumerated() {
        let node = tables.get_node(id);
        for name in [&node.name].into_iter().chain(node.attached.iter().map(|it| &it.name)).unique() {
            let sharers = users.entry((table.stage, name)).or_default();
            let can_share = |first: &GraphNode| {
                first.gress == node.gress || (*name != node.name && first.is_egress() == node.is_egress())
            };
            sharers.extend(sharers.first().is_none_or(|&first| can_share(tables.get_node(first))).then_some(id));
        }
        let gateway = table.gateway.map(|gateway| tables.graphs.before.nodes[gateway].name.clone());
        for alias in gateway.into_iter().chain(list_inner_names(&node.name)) {
            aliases.entry((table.stage, alias)).or_insert(node.name.as_str());
        }
    }

    let mut demands: IndexVec<PlacedId, Demand> = tables.placed.iter().map(|_| [(TABLES.into(), 1)].into()).collect();
    let group = |(&(stage, name), sharers): (&(u32, &str), &Vec<PlacedId>)| {
        let blocks = sharers.iter().map(|&id| tables.get_name(id)).collect();
        let group = Group { name: name.into(), blocks, at: tables.graphs.file.clone(), ..Group::default() };
        ((stage, name.to_owned()), group)
    };
    let mut groups: IndexMap<_, Group> = users.iter().filter(|(_, sharers)| sharers.len() > 1).map(group).collect();
    for (&(stage, ref user, resource), &count) in &usage.units {
        let table = user.strip_suffix("-gateway").unwrap_or(user);
        let names = [table, table.split('$').next().unwrap_or(table)];
        let known = names.into_iter().flat_map(|name| [Some(name), aliases.get(&(stage, name.into())).copied()]);
        let Some((name, sharers)) = known.flatten().find_map(|name| Some((name, users.get(&(stage, name))?))) else {
            continue;
        };
        let demand = groups.get_mut(&(stage, name.into())).map_or(&mut demands[sharers[0]], |group| &mut group.demand);
        *demand.entry(resource.into()).or_default() += count;
        if resource == TCAM {
            demand.insert(TERNARY_TABLES.into(), 1);
        }
    }
    for id in tables.placed.indices().filter(|&id| tables.get_node(id).condition.is_some()) {
        demands[id].insert(GATEWAYS.into(), 1);
    }
    // On Tofino 2 a register can lie in a later stage than the tables that name it.
    groups.retain(|_, group| !group.demand.is_empty());
    // A counter that the compiler copied into several stages is a group in each.
    let copies = groups.values().counts_by(|group| group.name.clone());
    let named = |((stage, name), group): ((u32, String), Group)| match copies[&name] {
        1 => group,
        _ => Group { name: format!("{name}@{stage}"), ..group },
    };
    (demands, groups.into_iter().map(named).collect())
}

/// Returns the compiler's internal names for a table, which it reports for some units.
fn list_inner_names(name: &str) -> [String; 2] {
    let inner = name.split_once('.').map_or(name, |(_control, rest)| rest).replace('.', "_");
    [format!("{inner}_0"), inner]
}
