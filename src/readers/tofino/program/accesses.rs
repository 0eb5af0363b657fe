//! The fields that each table reads and writes. No one file of a build has them all, so this is the union over its files.

use std::collections::BTreeSet;

use oxc_index::{IndexVec, index_vec};

use super::Nodes;
use crate::model::DependencyKind;
use crate::readers::tofino::{NodeId, Phv, Primitive, Table, strip_gress};

pub(super) struct Accesses<'a> {
    pub reads: IndexVec<NodeId, BTreeSet<&'a str>>,
    pub writes: IndexVec<NodeId, BTreeSet<&'a str>>,
}

/// The primitives of all actions of `table`.
pub(super) fn list_primitives(table: Option<&Table>) -> impl Iterator<Item = &Primitive> {
    let actions = table.into_iter().flat_map(Table::get_units).flat_map(|unit| &unit.actions);
    actions.flat_map(|action| &action.primitives)
}

impl<'a> Accesses<'a> {
    pub fn new(nodes: &Nodes<'a>) -> Self {
        let (graph, in_phv) = (nodes.graph, nodes.files.phv.as_ref().map(Phv::index_accesses));
        let mut reads = index_vec![BTreeSet::new(); graph.nodes.len()];
        let mut writes = reads.clone();
        for (id, node) in graph.nodes.iter_enumerated() {
            reads[id].extend(node.get_tested_fields());
            match nodes.files.get_usage().inputs.get(&node.name).filter(|inputs| !inputs.is_empty()) {
                Some(inputs) => reads[id].extend(inputs.iter().map(|input| input.field.as_str())),
                None => reads[id].extend(
                    nodes.tables[id]
                        .iter()
                        .flat_map(|table| &table.match_key_fields)
                        .map(|key| strip_gress(if key.global_name.is_empty() { &key.name } else { &key.global_name })),
                ),
            }
            for primitive in list_primitives(nodes.tables[id]) {
                reads[id].extend(primitive.get_reads());
                writes[id].extend(primitive.get_write());
            }
            // The PHV log has one name for both tables of an algorithmic LPM table.
            if let Some(in_phv) = in_phv.as_ref().filter(|_| node.condition.is_none() && !nodes.is_pre_classifier(id)) {
                reads[id].extend(in_phv.get_reads(&node.name));
                writes[id].extend(in_phv.get_writes(&node.name));
            }
        }
        for edge in &graph.dependencies {
            let fields = || edge.fields.iter().map(|field| strip_gress(field));
            let (from, to) = match edge.kind {
                DependencyKind::WriteRead => (&mut writes[edge.from], &mut reads[edge.to]),
                DependencyKind::ReadWrite => (&mut reads[edge.from], &mut writes[edge.to]),
                DependencyKind::WriteWrite => {
                    [edge.from, edge.to].into_iter().for_each(|id| writes[id].extend(fields()));
                    continue;
                }
                _ => continue,
            };
            from.extend(fields());
            to.extend(fields());
        }
        Self { reads, writes }
    }
}
