//! Removes the copies through temporaries that p4c leaves between tables, and writes to locals that nothing reads.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Body, Budget, Declarations, Effect, FlowNode, InstructionKind, Need, Role, Token, Variable};
use crate::model::Result;

/// For some tests of a hit, p4c sets a temporary to true or false and then tests that. Each side can go straight to
/// where the test would send it.
pub fn skip_constant_tests(nodes: &mut [FlowNode], declarations: &Declarations) {
    for position in (0..nodes.len()).rev() {
        let resolve = || {
            let ([case], false) = (&nodes[position].cases[..], nodes[position].is_decision()) else { return None };
            let test = &nodes[(*case.next.first()?)?];
            let (flag, true_case) = test.get_tested_flag()?;
            let effects = || case.action.statements.iter().flat_map(|statement| &statement.effects);
            let Effect::Assign(_, value) = effects().rfind(|effect| effect.written().contains(&flag))? else {
                return None;
            };
            let [Token::Constant(value)] = &value[..] else { return None };
            let is_plain = declarations.variables[flag].role == Role::Temporary && !case.action.has_jumps();
            is_plain.then(|| test.cases[(usize::from(value.bits() == 0) + true_case) % 2].next.clone())
        };
        if let Some(next) = resolve() {
            nodes[position].cases[0].next = next;
        }
    }
}

/// `bodies` has one for each case of each node.
pub fn simplify(
    nodes: &mut [FlowNode],
    bodies: &mut [Vec<Body>],
    declarations: &Declarations,
    budget: &Budget,
) -> Result<()> {
    let is_temporary = |variable: Variable| declarations.variables[variable].role == Role::Temporary;
    let arcs = nodes.iter().enumerate().flat_map(|(from, node)| node.successors().unique().map(move |to| (to, from)));
    let predecessors = arcs.into_group_map();
    let read_by = |node: usize| nodes[node].reads.iter().copied().chain(bodies[node].iter().flat_map(Body::reads));
    let readers = (0..nodes.len()).flat_map(|node| read_by(node).unique()).counts();
    for (&node, before) in predecessors.iter().sorted() {
        if before.iter().any(|&earlier| nodes[earlier].is_decision()) {
            continue;
        }
        budget.spend_items(before.len() * (1 + bodies[node][0].instructions.len()), &nodes[node].at)?;
        if let [only] = before[..] {
            forward_into_lookup(&mut nodes[node], &bodies[only][0], is_temporary);
        }
        if !nodes[node].is_decision() {
            hoist_stores(node, before, bodies, |variable| is_temporary(variable) && readers[&variable] == 1);
        }
    }
    drop_dead_stores(nodes, bodies, declarations, budget)
}

/// For a key that is a slice or a cast, p4c writes `key_0 = ...` just before the table. A stage takes such bits as
/// they lie.
fn forward_into_lookup(node: &mut FlowNode, before: &Body, is_temporary: impl Fn(Variable) -> bool) {
    let origins = |variable: Variable| {
        let store = before.find_store(variable).filter(|store| is_temporary(variable) && store.inputs.is_empty())?;
        let is_intact = |(&origin, &need)| need == Need::Copied && before.find_store(origin).is_none();
        store.reads.iter().all(is_intact).then(|| store.reads.keys().copied().collect())
    };
    node.reads = node.reads.iter().flat_map(|&variable| origins(variable).unwrap_or(vec![variable])).collect();
}

/// For `x = c ? a : b`, p4c writes a temporary in each branch and copies it to `x` where they join. The branches can
/// write `x` themselves.
fn hoist_stores(join: usize, before: &[usize], bodies: &mut [Vec<Body>], is_only_here: impl Fn(Variable) -> bool) {
    let copies = bodies[join][0].instructions.iter().filter_map(|instruction| match instruction.kind {
        InstructionKind::Store { variable, copy_of: Some(temporary), .. } if is_only_here(temporary) => {
            Some((temporary, variable))
        }
        _ => None,
    });
    for (temporary, variable) in copies.unique_by(|copy| copy.0).collect_vec() {
        let can_store = |body: &Body| body.find_store(temporary).is_some() && body.find_store(variable).is_none();
        if bodies[join][0].reads().contains(&variable) || !before.iter().all(|&node| can_store(&bodies[node][0])) {
            continue;
        }
        for &node in before {
            for instruction in &mut bodies[node][0].instructions {
                if let InstructionKind::Store { variable: stored, .. } = &mut instruction.kind
                    && *stored == temporary
                {
                    *stored = variable;
                }
            }
        }
        bodies[join][0].keep_needed(|stored| stored != variable);
        for instruction in &mut bodies[join][0].instructions {
            let need = instruction.reads.remove(&temporary);
            instruction.reads.extend(need.map(|need| (variable, need)));
        }
    }
}

fn drop_dead_stores(
    nodes: &[FlowNode],
    bodies: &mut [Vec<Body>],
    declarations: &Declarations,
    budget: &Budget,
) -> Result<()> {
    let is_local = |variable: &Variable| declarations.variables[*variable].role != Role::Field;
    let mut live_at = HashMap::<usize, BTreeSet<Variable>>::new();
    for (position, node) in nodes.iter().enumerate().rev() {
        let mut live: BTreeSet<Variable> = node.reads.iter().copied().filter(is_local).collect();
        for (case, body) in node.cases.iter().zip(&mut bodies[position]) {
            let mut after: BTreeSet<Variable> =
                case.next.iter().flatten().flat_map(|next| &live_at[next]).copied().collect();
            budget.spend(8 * after.len() * case.next.len(), &node.at)?;
            body.keep_needed(|variable| !is_local(&variable) || after.contains(&variable));
            for instruction in &body.instructions {
                if let InstructionKind::Store { variable, bits: 1.., .. } = instruction.kind {
                    after.remove(&variable);
                }
            }
            live.extend(after.into_iter().chain(body.reads().filter(is_local)));
        }
        live_at.insert(position, live);
    }
    Ok(())
}
