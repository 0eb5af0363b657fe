//! Follows the values of variables, and the conditions that packets have passed, through the flow.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fixedbitset::FixedBitSet;

use super::execute::{ActionEvent, Purpose, SymbolicExecutor, Values};
use super::{
    Budget, Declarations, Effect, FlowNode, NodeKind, PathCondition, TermId, TermTable, list_variables, uses_array,
};
use crate::model::Result;

/// The index of a node, and that of one of its cases.
pub type CaseId = (usize, usize);

/// What is known of every packet at some point.
#[derive(Clone, Default)]
pub struct PacketState {
    values: Values,
    facts: PathCondition,
}

/// A case that some packet may run.
pub struct CaseVisit<'a> {
    pub case_id: CaseId,
    pub values_before: &'a Values,
    pub terms: &'a TermTable,
    pub events: Vec<ActionEvent>,
    pub after: PacketState,
}

pub fn list_effects<'n>(node: &'n FlowNode) -> impl Iterator<Item = &'n Effect> {
    node.cases.iter().flat_map(|case| &case.action.statements).flat_map(|statement| &statement.effects)
}

/// Returns the variables that some condition or some use of an array depends on.
pub fn find_relevant_variables(nodes: &[FlowNode], declarations: &Declarations) -> FixedBitSet {
    let (mut pending, mut writers) = (Vec::new(), HashMap::<_, Vec<&Effect>>::new());
    for node in nodes {
        if let NodeKind::Conditional(condition) = &node.kind {
            pending.extend(list_variables(condition));
        }
        for effect in list_effects(node) {
            if matches!(effect, Effect::Jump(..)) || uses_array(effect.expression()) {
                pending.extend(list_variables(effect.expression()));
            }
            effect.written().iter().for_each(|&variable| writers.entry(variable).or_default().push(effect));
        }
    }
    let (mut is_relevant, mut seen) = (FixedBitSet::with_capacity(declarations.variables.len()), HashSet::new());
    while let Some(variable) = pending.pop() {
        is_relevant.insert(variable.index());
        let new =
            writers.remove(&variable).into_iter().flatten().filter(|&effect| seen.insert(std::ptr::from_ref(effect)));
        pending.extend(new.flat_map(|effect| list_variables(effect.expression())));
    }
    is_relevant
}

pub struct Dataflow<'a> {
    nodes: &'a [FlowNode<'a>],
    pub executor: SymbolicExecutor<'a>,
}

impl<'a> Dataflow<'a> {
    /// `followed` must contain the variables that [`find_relevant_variables`] returns.
    pub fn new(
        nodes: &'a [FlowNode],
        declarations: &'a Declarations,
        followed: &'a FixedBitSet,
        budget: &'a Budget,
    ) -> Self {
        let (purpose, terms) = (Purpose::Values(followed), TermTable::default());
        Self { nodes, executor: SymbolicExecutor { declarations, budget, purpose, terms } }
    }

    /// Visits each case that a packet can run, in the nodes up to `last_node`.
    pub fn visit_from_entries(&mut self, last_node: usize, visit: &mut dyn FnMut(CaseVisit)) -> Result<()> {
        let successors: HashSet<usize> = self.nodes.iter().flat_map(FlowNode::successors).collect();
        let entries = (0..self.nodes.len()).filter(|node| self.nodes[*node].is_entry && !successors.contains(node));
        self.visit_from(entries.map(|node| (node, PacketState::default())).collect(), last_node, visit)
    }

    /// As [`Self::visit_from_entries`], for the `packets` that leave one case.
    pub fn visit_after(
        &mut self,
        (node, case): CaseId,
        packets: &PacketState,
        last_node: usize,
        visit: &mut dyn FnMut(CaseVisit),
    ) -> Result<()> {
        let successors = self.nodes[node].cases[case].next.iter().flatten();
        self.visit_from(successors.map(|&next| (next, packets.clone())).collect(), last_node, visit)
    }

    /// As [`Self::visit_after`], for the packets of all `states` together, which leave `node` by any of its cases.
    pub fn visit_after_node<'s>(
        &mut self,
        node: usize,
        mut states: impl Iterator<Item = &'s PacketState>,
        last_node: usize,
        visit: &mut dyn FnMut(CaseVisit),
    ) -> Result<()> {
        let Some(mut packets) = states.next().cloned() else { return Ok(()) };
        states.for_each(|other| self.join(&mut packets, other));
        self.visit_from(self.nodes[node].successors().map(|next| (next, packets.clone())).collect(), last_node, visit)
    }

    /// Lists the cases of `node` that some of `packets` may take.
    pub fn list_feasible_cases(&mut self, node: usize, packets: &PacketState) -> Result<Vec<usize>> {
        let node = &self.nodes[node];
        self.executor.budget.spend_items(1 + packets.values.len() + packets.facts.len(), &node.at)?;
        let condition = self.evaluate_condition(node, packets);
        Ok((0..node.cases.len()).filter(|&case| self.enter_case(condition, case, packets).is_some()).collect())
    }

    fn evaluate_condition(&mut self, node: &FlowNode, packets: &PacketState) -> Option<TermId> {
        let NodeKind::Conditional(condition) = &node.kind else { return None };
        Some(self.executor.evaluate(condition, &packets.values, &packets.facts))
    }

    /// Returns what holds for the `packets` that take `case`, or `None` if none does.
    fn enter_case(&self, condition: Option<TermId>, case: usize, packets: &PacketState) -> Option<PathCondition> {
        packets.facts.conjoin(&self.executor.terms, condition.map(|condition| (condition, case == 0)).as_slice())
    }

    fn visit_from(
        &mut self,
        mut waiting: BTreeMap<usize, PacketState>,
        last_node: usize,
        visit: &mut dyn FnMut(CaseVisit),
    ) -> Result<()> {
        while let Some((position, mut packets)) = waiting.pop_first().filter(|(position, _)| *position <= last_node) {
            let (node, executor) = (&self.nodes[position], &mut self.executor);
            if let Some(result) = node.meter_result() {
                packets
                    .values
                    .insert(result, executor.terms.add_unknown(executor.declarations.variables[result].mask()));
            }
            let condition = self.evaluate_condition(node, &packets);
            for (index, case) in node.cases.iter().enumerate() {
                let size = packets.values.len() + packets.facts.len();
                self.executor.budget.spend((1 + size) * case.next.len(), &node.at)?;
                let Some(facts) = self.enter_case(condition, index, &packets) else { continue };
                let run = self.executor.run(case.action, &packets.values, &facts)?;
                let after = PacketState { values: run.values, facts };
                for &next in case.next.iter().flatten() {
                    waiting.entry(next).and_modify(|known| self.join(known, &after)).or_insert_with(|| after.clone());
                }
                let (values_before, terms) = (&packets.values, &self.executor.terms);
                visit(CaseVisit { case_id: (position, index), values_before, terms, events: run.events, after });
            }
        }
        Ok(())
    }

    fn join(&mut self, known: &mut PacketState, other: &PacketState) {
        known.facts.keep_common(&other.facts);
        let written = known.values.keys().chain(other.values.keys()).copied();
        let differing: BTreeSet<_> = written.filter(|key| known.values.get(key) != other.values.get(key)).collect();
        for variable in differing {
            let mask = self.executor.declarations.variables[variable].mask();
            known.values.insert(variable, self.executor.terms.add_unknown(mask));
        }
    }
}
