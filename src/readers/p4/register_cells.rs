//! Finds the registers of which one packet can use two different cells.
//!
//! Values and passed conditions are followed through the flow. From each use of a register they are followed again,
//! over the paths through that use alone, so that `if (x == 0) ...; if (x == 1) ...` counts as one use and not two.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::dataflow::{CaseVisit, Dataflow, find_relevant_variables, list_effects};
use super::execute::EventKind;
use super::{ArrayId, Budget, Declarations, Effect, FlowNode, PathCondition, SourceSite, TermId, TermTable, Token};
use crate::model::Result;

struct RegisterAccess {
    register: ArrayId,
    index: TermId,
    facts: PathCondition,
    site: SourceSite,
}

/// For each such register, two uses that show it.
pub fn find_two_cell_accesses(
    nodes: &[FlowNode],
    declarations: &Declarations,
    budget: &Budget,
) -> Result<BTreeMap<ArrayId, [SourceSite; 2]>> {
    let mut last_user = HashMap::new();
    for (position, node) in nodes.iter().enumerate() {
        for token in list_effects(node).flat_map(Effect::expression) {
            if let Token::Access(array, _) = *token
                && declarations.arrays[array].is_register()
                && declarations.arrays[array].cells > 1
            {
                last_user.insert(array, position);
            }
        }
    }
    let mut found = BTreeMap::new();
    let Some(&last) = last_user.values().max() else { return Ok(found) };
    let followed = find_relevant_variables(nodes, declarations);
    let mut dataflow = Dataflow::new(nodes, declarations, &followed, budget);
    let get_uses = |visited: &CaseVisit| {
        let (node, case) = visited.case_id;
        let uses = visited.events.iter().filter_map(|event| match event.kind {
            EventKind::Access(register) if last_user.contains_key(&register) => {
                let site = SourceSite { node, statement: Some((case, event.statement)) };
                Some(RegisterAccess { register, index: event.operands[0], facts: event.facts.clone(), site })
            }
            _ => None,
        });
        uses.collect_vec()
    };
    let mut users = Vec::new();
    dataflow.visit_from_entries(last, &mut |visited| {
        let uses = get_uses(&visited);
        users.extend((!uses.is_empty()).then_some((visited.case_id, uses, visited.after)));
    })?;
    for (case_id @ (node, _), uses, after) in users {
        let pending = uses.iter().filter(|first| !found.contains_key(&first.register));
        let Some(until) = pending.map(|first| last_user[&first.register]).max() else { continue };
        let mut later_uses = Vec::new();
        dataflow.visit_after(case_id, &after, until, &mut |visited| later_uses.extend(get_uses(&visited)))?;
        for (position, first) in uses.iter().enumerate() {
            let others = uses[position + 1..].iter().chain(&later_uses);
            budget.spend(others.clone().count() * (1 + first.facts.len()), &nodes[node].at)?;
            if let Some(second) = others.into_iter().find(|second| first.can_differ(second, &dataflow.executor.terms)) {
                found.entry(first.register).or_insert([first.site, second.site]);
            }
        }
    }
    Ok(found)
}

impl RegisterAccess {
    fn can_differ(&self, later: &Self, terms: &TermTable) -> bool {
        let differs = |facts: PathCondition| {
            let resolve =
                |index| std::iter::successors(Some(index), |&index| facts.resolve_choice(terms, index)).last();
            resolve(self.index) != resolve(later.index)
        };
        (self.register == later.register && self.index != later.index)
            && later.facts.conjoin_all(terms, &self.facts).is_some_and(differs)
    }
}
