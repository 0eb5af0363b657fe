//! A build's program in the intermediate representation, as far as its files show what it does.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::conditions::parse_condition;
use super::tree::{ControlTree, HIT, Successors};
use super::write_sites::WriteSites;
use crate::model::{Construct, DependencyKind, Program};
use crate::readers::p4::ir::{
    Action, Case, Declaration, Declarations, Effect, Expression, FlowNode, MatchTable, NodeKind, Role, Snippet,
    Statement, Token, Variable,
};
use crate::readers::tofino::program::{Accesses, Nodes, list_primitives};
use crate::readers::tofino::{FieldKey, Names, NodeId, Phv, Primitive, Table};

/// The width of every field but a single bit. The files do not say which fields are signed, so any value is possible.
const UNBOUNDED_BITS: u64 = 4096;

/// The owned part of the representation. Each list has an item for each node of [`ControlTree::order`].
pub struct Representation<'a> {
    pub fields: IndexSet<FieldKey<'a>>,
    pub declarations: Declarations,
    pub actions: Vec<Vec<Action>>,
    conditions: Vec<Option<Expression>>,
    reads: Vec<BTreeSet<Variable>>,
}

/// By action and field, the primitives that write it. Without `context.json` there are none.
type WritesByAction<'a> = IndexMap<&'a str, IndexMap<&'a str, Vec<&'a Primitive>>>;

impl<'a> Representation<'a> {
    pub fn new(nodes: &Nodes<'a>, accesses: &Accesses<'a>, tree: &ControlTree, program: &Program) -> Self {
        let (phv, sites) = (nodes.files.phv.as_ref(), WriteSites::new(nodes.files));
        let widths = phv.map_or_default(Phv::find_widths);
        let logged_writes =
            phv.into_iter().flat_map(Phv::list_writes).map(|it| (it.table, (it.action, it.field))).into_group_map();
        let ids: HashMap<&str, NodeId> = tree.order.iter().map(|&id| (nodes.get_name(id), id)).collect();
        // Where the compiler does not name the field that a table reads, it can be any that the other one writes.
        let unnamed_reads = program
            .dependencies
            .iter()
            .filter(|it| it.kind == Some(DependencyKind::WriteRead) && it.variables.is_empty());
        let unnamed_reads = unnamed_reads
            .filter_map(|lag| Some((*ids.get(lag.to.as_str())?, *ids.get(lag.from.as_str())?)))
            .into_group_map();

        let (mut fields, mut actions, mut conditions, mut reads) =
            (IndexSet::new(), Vec::new(), Vec::new(), Vec::new());
        for &id in &tree.order {
            let node = &nodes.graph.nodes[id];
            let mut intern = |field: &'a str| Variable::new(fields.insert_full((node.gress.as_str(), field)).0);
            let possible_reads = unnamed_reads.get(&id).into_iter().flatten().flat_map(|&from| &accesses.writes[from]);
            reads.push(accesses.reads[id].iter().chain(possible_reads).map(|field| intern(field)).collect());
            conditions.push(node.condition.as_deref().map(|text| parse_condition(text, &mut intern)));

            let writes = list_writes(nodes, id, logged_writes.get(node.name.as_str()).map_or(&[], Vec::as_slice));
            let has_no_action = |field: &&&str| writes.values().all(|own| !own.contains_key(**field));
            let other_writes =
                accesses.writes[id].iter().filter(has_no_action).map(|field| intern(field)).collect_vec();
            let own_actions = writes.iter().map(|(&name, written)| {
                let statements = written.iter().map(|(&field, primitives)| {
                    let effect =
                        create_write(intern(field), widths.get(&(node.gress.as_str(), field)).copied(), primitives);
                    let source = sites.as_ref().and_then(|sites| sites.find_write(&node.name, name, field));
                    Statement { effects: vec![effect], snippet: Snippet { source, text: None } }
                });
                // One more statement stands for all else that the action does, so that its table is never deleted.
                let mut other_effects = Vec::new();
                let uses_extern =
                    !node.attached.is_empty() || list_primitives(nodes.tables[id]).any(|it| it.get_write().is_none());
                other_effects.extend(
                    (uses_extern || !other_writes.is_empty())
                        .then(|| Effect::Scatter(other_writes.clone(), vec![Token::Unknown])),
                );
                other_effects.extend(nodes.graph.exits.iter().any(|exit| exit.0 == id).then_some(Effect::Exit));
                let other = (!other_effects.is_empty())
                    .then(|| Statement { effects: other_effects, snippet: Snippet::default() });
                Action { name: name.into(), statements: statements.chain(other).collect(), ..Action::default() }
            });
            actions.push(own_actions.collect());
        }
        let declare = |key: &FieldKey| {
            let is_bit = widths.get(key) == Some(&1);
            Declaration {
                name: key.1.into(),
                bits: if is_bit { 1 } else { UNBOUNDED_BITS },
                is_signed: !is_bit,
                role: Role::Field,
            }
        };
        let declarations = Declarations { variables: fields.iter().map(declare).collect(), ..Declarations::default() };
        Self { fields, declarations, actions, conditions, reads }
    }

    /// Every action of a table can lead to each of its branches.
    pub fn create_nodes(&self, nodes: &Nodes, tree: &ControlTree, names: &Names) -> Vec<FlowNode<'_>> {
        let (outcomes, indices) =
            (tree.compute_successors(), tree.order.iter().zip(0..).collect::<HashMap<_, usize>>());
        let to_indices = |successors: &Successors| {
            successors.iter().map(|next| next.map(|id| indices[&id])).collect::<BTreeSet<_>>()
        };
        let create_node = |(index, &id): (usize, &NodeId)| {
            let (node, actions) = (&nodes.graph.nodes[id], &self.actions[index]);
            let (kind, cases) = match &self.conditions[index] {
                Some(condition) => {
                    let cases =
                        outcomes[id][..2].iter().map(|(_, next)| Case { action: &actions[0], next: to_indices(next) });
                    (NodeKind::Conditional(condition.clone()), cases.collect())
                }
                None => {
                    let next: BTreeSet<_> = outcomes[id].iter().flat_map(|(_, next)| to_indices(next)).collect();
                    let after_hit = outcomes[id].iter().find(|it| it.0 == HIT).map_or_default(|it| to_indices(&it.1));
                    let is_declared = node.get_construct() == Construct::Table && !nodes.get_name(id).contains('$');
                    let table = MatchTable { entries: is_declared.then_some(1), after_hit, ..MatchTable::default() };
                    (NodeKind::Table(table), actions.iter().map(|action| Case { action, next: next.clone() }).collect())
                }
            };
            let text = node.condition.as_ref().map(|_| names.format_condition(node));
            FlowNode {
                name: nodes.get_name(id).into(),
                pipeline: node.gress.clone(),
                kind,
                is_entry: true,
                reads: self.reads[index].clone(),
                cases,
                snippet: Snippet { source: names.find_source(&node.name), text },
                at: nodes.files.graphs.file.clone(),
            }
        };
        tree.order.iter().enumerate().map(create_node).collect()
    }
}

/// `logged` has the actions and fields that the PHV log gives for node `id`. The result has at least one action.
fn list_writes<'a>(nodes: &Nodes<'a>, id: NodeId, logged: &[(&'a str, &'a str)]) -> WritesByAction<'a> {
    let mut writes = WritesByAction::new();
    for action in nodes.tables[id].into_iter().flat_map(Table::get_units).flat_map(|unit| &unit.actions) {
        let own = writes.entry(action.name.as_str()).or_default();
        for (field, primitive) in action.primitives.iter().filter_map(|it| Some((it.get_write()?, it))) {
            own.entry(field).or_default().push(primitive);
        }
    }
    // The PHV log has only the actions that write a field, so a table can have another.
    let is_complete = !writes.is_empty() || nodes.graph.nodes[id].get_construct() == Construct::Statements;
    for &(action, field) in logged {
        writes.entry(action).or_default().entry(field).or_default();
    }
    if !is_complete || writes.is_empty() {
        writes.entry("").or_default();
    }
    writes
}

/// Only a write that is known to cover all `width` bits is an assignment.
fn create_write(variable: Variable, width: Option<u32>, primitives: &[&Primitive]) -> Effect {
    let is_full =
        |primitive: &Primitive| primitive.count_written_bits().zip(width).is_some_and(|(bits, width)| bits >= width);
    match primitives {
        [only] if is_full(only) => {
            Effect::Assign(variable, vec![only.get_constant().map_or(Token::Unknown, |it| Token::Constant(it.into()))])
        }
        _ if width == Some(1) => Effect::Assign(variable, vec![Token::Unknown]),
        _ => Effect::Scatter(vec![variable], vec![Token::Unknown]),
    }
}
