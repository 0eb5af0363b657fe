//! Builds the program that a compile of the rewritten source would give.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::lags::{FieldLag, FieldLags, copy_test, derive_structural_lags, remove_read, remove_write};
use super::nested_statements::StatementMove;
use super::representation::Representation;
use super::tree::{CONDITION_OUTCOMES, ControlTree};
use crate::model::{DependencyKind, Lag, Program};
use crate::readers::p4::ir::FlowNode;
use crate::readers::p4::rewrites::{Adoption, FlowEdit};
use crate::readers::tofino::program::{Nodes, add_demand, list_primitives, list_slots, nesting};
use crate::readers::tofino::{GATEWAYS, NodeId, Primitive, TABLES};

pub enum TreeEdit {
    Flow(FlowEdit),
    Move(StatementMove),
}

pub struct Rewriter<'a> {
    program: &'a Program,
    nodes: &'a Nodes<'a>,
    tree: &'a ControlTree<'a>,
    representation: &'a Representation<'a>,
    flow_nodes: &'a [FlowNode<'a>],
    has_nesting: bool,
    ids: HashMap<&'a str, NodeId>,
    lags: FieldLags<'a>,
    /// The result of [`derive_structural_lags`] for the unedited program.
    structural_lags: FieldLags<'a>,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        program: &'a Program,
        nodes: &'a Nodes<'a>,
        tree: &'a ControlTree<'a>,
        representation: &'a Representation<'a>,
        flow_nodes: &'a [FlowNode<'a>],
        has_nesting: bool,
    ) -> Self {
        let ids: HashMap<_, _> = tree.order.iter().map(|&id| (nodes.get_name(id), id)).collect();
        let mut lags = FieldLags::new();
        for lag in &program.dependencies {
            if let (Some(&from), Some(&to), Some(kind)) = (ids.get(&*lag.from), ids.get(&*lag.to), lag.kind) {
                let fields = lag.variables.iter().map(|name| Some(name.as_str())).pad_using(1, |_| None);
                lags.extend(fields.map(|field| FieldLag { from, to, kind, field }));
            }
        }
        let structural_lags = derive_structural_lags(nodes, &lags, has_nesting);
        Self { program, nodes, tree, representation, flow_nodes, has_nesting, ids, lags, structural_lags }
    }

    /// Returns `None` if an edit would move a table that is applied in several branches.
    pub fn build_program(&self, edits: &[&TreeEdit]) -> Option<Program> {
        let flow_edit = FlowEdit::combine(
            edits.iter().filter_map(|it| if let TreeEdit::Flow(edit) = it { Some(edit) } else { None }),
        );
        let moves =
            edits.iter().filter_map(|it| if let TreeEdit::Move(edit) = it { Some(*edit) } else { None }).collect_vec();
        let tree = self.edit_tree(&flow_edit, &moves)?;
        let graph = tree.to_graph(self.nodes.graph);
        let nodes = self.nodes.with_graph(&graph, &tree.order);
        let mut program = self.program.clone();

        let mut lags = self.lags.clone();
        for (id, field, is_write) in self.list_deleted_accesses(&flow_edit) {
            let block = program.blocks.iter_mut().find(|block| block.name == self.nodes.get_name(id))?;
            if is_write { &mut block.writes } else { &mut block.reads }.retain(|name| name != field);
            if is_write { remove_write(&mut lags, id, field) } else { remove_read(&mut lags, id, field) }
        }
        moves.iter().for_each(|it| copy_test(&mut lags, it.test, it.statement));
        for tables in &flow_edit.independent_tables {
            let pair = tables.map(|index| self.tree.order[index]);
            lags.retain(|lag| [lag.from, lag.to] != pair || lag.field.is_none() && lag.kind == DependencyKind::Exit);
        }
        self.write_lags(lags, &nodes, &mut program);

        let is_kept = |name: &String| self.ids.get(name.as_str()).is_none_or(|&id| nodes.is_kept(id));
        program.blocks.retain(|block| is_kept(&block.name));
        program.meanings.retain(|name, _| is_kept(name));
        for block in &mut program.blocks {
            let Some(&id) = self.ids.get(block.name.as_str()) else { continue };
            block.next = nodes.list_successors(id).into_iter().map(|next| nodes.get_name(next).into()).collect();
            block.may_end = graph.ends.contains(&id);
            if graph.nodes[id].condition.is_some() {
                block.demand.retain(|resource, _| resource != TABLES && resource != GATEWAYS);
                list_slots(&nodes, id).iter().for_each(|resource| add_demand(&mut block.demand, resource, 1));
            }
            // The copy of the test is the gateway of the moved statement's table.
            add_demand(&mut block.demand, GATEWAYS, moves.iter().filter(|it| it.statement == id).count() as u64);
        }
        if self.has_nesting {
            program.nests = nesting::list_nests(&nodes);
        }
        Some(program)
    }

    fn edit_tree(&self, edit: &FlowEdit, moves: &[StatementMove]) -> Option<ControlTree<'a>> {
        let (mut tree, order, outcomes) = (self.tree.clone(), &self.tree.order, self.tree.compute_successors());
        for &Adoption { test, parent, successor } in edit.adoptions.iter().sorted_by_key(|adoption| adoption.test) {
            let (outcome, _) =
                outcomes[order[parent]].iter().find(|(_, next)| next.contains(&Some(order[successor])))?;
            tree.detach(order[test])?;
            tree.sequences.get_mut(&(Some(order[parent]), *outcome))?.push(order[test]);
        }
        for &StatementMove { statement, test, is_after } in moves {
            tree.detach(statement)?;
            let (key, index) = tree.locate(test)?;
            tree.sequences[&key].insert(index + usize::from(is_after), statement);
        }
        for (index, case) in edit.find_deleted_nodes(self.flow_nodes) {
            tree.delete(order[index], CONDITION_OUTCOMES[case])?;
        }
        Some(tree)
    }

    /// Lists the fields that a node no longer writes, and those that it no longer reads, with `true` for a write.
    fn list_deleted_accesses(&self, edit: &FlowEdit) -> Vec<(NodeId, &'a str, bool)> {
        let mut accesses = Vec::new();
        for index in edit.deleted_statements.iter().map(|&((index, _), _)| index).dedup() {
            let (id, mut deleted, mut kept) = (self.tree.order[index], BTreeSet::new(), BTreeSet::new());
            for (case, action) in self.representation.actions[index].iter().enumerate() {
                for (position, statement) in action.statements.iter().enumerate() {
                    let written = statement.effects.iter().flat_map(|effect| effect.written());
                    let is_deleted = edit.deleted_statements.contains(&((index, case), position));
                    if is_deleted { &mut deleted } else { &mut kept }
                        .extend(written.map(|it| self.representation.fields[it.index()].1));
                }
            }
            let writes = &deleted - &kept;
            let is_deleted = |primitive: &&Primitive| primitive.get_write().is_some_and(|field| writes.contains(field));
            let primitives = || list_primitives(self.nodes.tables[id]);
            let key = self.nodes.files.get_usage().inputs.get(&self.nodes.graph.nodes[id].name).into_iter().flatten();
            let kept_reads = primitives().filter(|it| !is_deleted(it)).flat_map(Primitive::get_reads);
            let kept_reads: BTreeSet<&str> = kept_reads.chain(key.map(|input| input.field.as_str())).collect();
            let reads =
                primitives().filter(is_deleted).flat_map(Primitive::get_reads).filter(|it| !kept_reads.contains(it));
            accesses.extend(reads.map(|field| (id, field, false)).chain(writes.iter().map(|&field| (id, field, true))));
        }
        accesses
    }

    /// Replaces the dependencies among the nodes in `program` by `lags`, adapted to the structure of the edited `nodes`.
    fn write_lags(&self, mut lags: FieldLags<'a>, nodes: &Nodes, program: &mut Program) {
        lags.retain(|lag| nodes.is_kept(lag.from) && nodes.is_kept(lag.to) && nodes.share_path(lag.from, lag.to));
        // Only the difference is applied, so the compiler's own edges stay wherever the structure is unchanged.
        let structural_lags = derive_structural_lags(nodes, &lags, self.has_nesting);
        let get_edges = |lags: &FieldLags| lags.iter().map(|lag| (lag.from, lag.to, lag.kind)).collect::<BTreeSet<_>>();
        let lost_edges = &get_edges(&self.structural_lags) - &get_edges(&structural_lags);
        lags.retain(|lag| !lost_edges.contains(&(lag.from, lag.to, lag.kind)));
        lags.extend(structural_lags.difference(&self.structural_lags));

        let delays = self.program.dependencies.iter().filter_map(|it| Some(((&*it.from, &*it.to, it.kind), it.delay?)));
        let delays: HashMap<_, _> = delays.collect();
        let is_node = |name: &String| self.ids.contains_key(name.as_str());
        program.dependencies.retain(|lag| !is_node(&lag.from) || !is_node(&lag.to) || lag.kind.is_none());
        for ((from, to, kind, _), same) in &lags.iter().chunk_by(|it| (it.from, it.to, it.kind, it.field.is_some())) {
            program.dependencies.push(Lag {
                from: nodes.get_name(from).into(),
                to: nodes.get_name(to).into(),
                lag: matches!(kind, DependencyKind::WriteRead | DependencyKind::WriteWrite).into(),
                kind: Some(kind),
                delay: delays.get(&(nodes.get_name(from), nodes.get_name(to), Some(kind))).copied(),
                variables: same.filter_map(|lag| lag.field.map(String::from)).collect(),
                meta: None,
                at: nodes.files.graphs.file.clone(),
            });
        }
    }
}
