//! The files that the Tofino compiler would write for a structured program, up to table placement.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::structured::{FLAG, Item, ItemKind, compile_flow, get_field_name, get_item_line, list_items};
use crate::bmv2::semantics::program::{FIELDS, Node, Operand, Statement, get_line};
use crate::support::Scratch;

fn get_name(item: &Item) -> String {
    match item.kind {
        ItemKind::If { .. } => format!("cond-{}", item.id),
        ItemKind::Table { key: Some(_), .. } => format!("Ingress.n{}", item.id),
        ItemKind::Table { key: None, .. } => format!("tbl_n{}", item.id),
    }
}

fn list_read_fields(statement: Statement) -> impl Iterator<Item = usize> {
    statement.operands().into_iter().filter_map(|it| if let Operand::Field(field) = it { Some(field) } else { None })
}

/// Returns the fields that `item` reads, and those that it writes.
fn list_accesses(item: &Item) -> [BTreeSet<usize>; 2] {
    let tested = match item.kind {
        ItemKind::If { field, .. } => Some(field),
        ItemKind::Table { key, .. } => key,
    };
    let reads = item.list_statements().flat_map(list_read_fields).chain(tested);
    [reads.collect(), item.list_statements().filter_map(Statement::written).collect()]
}

fn create_edge(from: &Item, to: &Item, metadata: Value) -> Value {
    json!({"source": from.id.to_string(), "target": to.id.to_string(), "metadata": metadata})
}

/// Adds the control and data dependencies within `sequence`, and the order of branches that they imply.
fn add_dependencies(sequence: &[Item], edges: &mut Vec<Value>) {
    for (index, item) in sequence.iter().enumerate() {
        for (branch, value) in item.get_branches().iter().zip([true, false]) {
            let control =
                json!({"type": "control", "sub_type": "condition", "condition_value": value, "tags": ["dependency"]});
            edges.extend(branch.iter().map(|child| create_edge(item, child, control.clone())));
            add_dependencies(branch, edges);
        }
        for from in list_items(&sequence[index..=index]) {
            let later = &sequence[index + 1..];
            for outer in later {
                for to in list_items(std::slice::from_ref(outer)) {
                    if add_data_dependencies(from, to, edges) {
                        let order = json!({"type": "control", "sub_type": "anti", "anti_type": "next_table_data"});
                        edges.extend(
                            list_items(std::slice::from_ref(from))
                                .iter()
                                .map(|leaf| create_edge(leaf, outer, order.clone())),
                        );
                    }
                }
            }
        }
        for inner in &list_items(&sequence[index..=index])[1..] {
            add_data_dependencies(item, inner, edges);
        }
    }
}

/// Returns whether there is any.
fn add_data_dependencies(from: &Item, to: &Item, edges: &mut Vec<Value>) -> bool {
    let ([reads, writes], [later_reads, later_writes], old_count) =
        (list_accesses(from), list_accesses(to), edges.len());
    let kinds = [
        ("match", "", &writes & &later_reads),
        ("action", "output", &writes & &later_writes),
        ("control", "anti", &reads & &later_writes),
    ];
    for (kind, sub_type, fields) in kinds.into_iter().filter(|kind| !kind.2.is_empty()) {
        let fields: Value = fields.into_iter().map(|field| json!({"field_name": get_field_name(field)})).collect();
        edges.push(create_edge(from, to, json!({"type": kind, "sub_type": sub_type, "dep_fields": fields})));
    }
    edges.len() > old_count
}

fn create_graph(source: &[Item]) -> Value {
    let (items, mut nodes, mut edges) = (list_items(source), Vec::new(), Vec::new());
    for (item, node) in items.iter().zip(compile_flow(source).0) {
        let table = match &node {
            Node::If(FLAG, ..) => json!({"table_type": "condition", "condition": get_field_name(FLAG)}),
            Node::If(field, range, _) => {
                let condition = format!("{0} >= {1} && !({0} > {2})", FIELDS[*field], range.start(), range.end());
                json!({"table_type": "condition", "condition": condition})
            }
            Node::Table(_) => json!({"table_type": "match"}),
        };
        nodes.push(json!({"id": item.id.to_string(), "metadata": {"tables": [table]}}));
        nodes[item.id]["metadata"]["tables"][0]["name"] = get_name(item).into();
        let successors = node.list_choices().into_iter().filter_map(|choice| choice.next);
        edges.extend(
            successors.map(|next| create_edge(item, items[next], json!({"type": "control", "tags": ["flow"]}))),
        );
    }
    add_dependencies(source, &mut edges);
    json!({"metadata": {"gress": "ingress", "placement_complete": false}, "nodes": nodes, "edges": edges})
}

fn create_primitive(statement: Statement) -> Value {
    let to_operand = |operand| match operand {
        Operand::Field(field) => json!({"type": "phv", "name": get_field_name(field)}),
        Operand::Constant(value) => json!({"type": "immediate", "name": format!("8w{value}")}),
        Operand::Parameter => json!({"type": "action_param", "name": "value"}),
    };
    let (operands, destination) = (statement.operands(), Operand::Field(statement.written().unwrap()));
    json!({
        "operation": if operands.len() == 1 { "set" } else { "add" }, "dst": to_operand(destination),
        "dst_mask": {"name": "255"}, "src1": to_operand(operands[0]), "src2": operands.get(1).map_or(json!({}), |&it| to_operand(it)),
    })
}

/// Writes the build of a numbered `source` to the directory `program`.
pub fn save_build(source: &[Item]) -> Scratch {
    let (mut tables, mut symbols) = (Vec::new(), Vec::new());
    let locate = |line: u64, column: u8| json!({"file": "a.p4", "line": line, "column": column});
    for item in list_items(source) {
        let (name, kind) = (get_name(item), if item.get_branches().is_empty() { "P4Table" } else { "IfStatement" });
        symbols
            .push(json!({"symbol_name": name, "symbol_type": kind, "declaration": locate(get_item_line(item.id), 1)}));
        let ItemKind::Table { key, actions } = &item.kind else { continue };
        let mut stored_actions = Vec::new();
        for (action, statements) in actions.iter().enumerate() {
            let (action_name, first_line) = (format!("Ingress.a{}_{action}", item.id), get_line(item.id, action, 0));
            symbols.push(
                json!({"symbol_name": action_name, "symbol_type": "P4Action", "declaration": locate(first_line, 1)}),
            );
            for (&statement, line) in statements.iter().zip(first_line..) {
                let references =
                    list_read_fields(statement).map(|field| (field, 9)).chain(statement.written().map(|it| (it, 2)));
                symbols.extend(references.map(|(field, column)| {
                    let (name, references) = (format!("Ingress.{}", get_field_name(field)), [locate(line, column)]);
                    json!({"symbol_name": name, "symbol_type": "Parameter_Type_Struct", "references": references})
                }));
            }
            stored_actions.push(json!({"name": action_name, "primitives": Value::from_iter(statements.iter().copied().map(create_primitive))}));
        }
        let keys: Value =
            key.iter().map(|&field| json!({"name": FIELDS[field], "bit_width": 8, "match_type": "exact"})).collect();
        tables.push(json!({"name": name, "table_type": "match", "match_key_fields": keys, "actions": stored_actions}));
    }
    let bits = json!({"lsb": 0, "msb": 7});
    let fields = (0..FIELDS.len()).map(|field| {
        let slice = json!({"phv_number": field, "slice_info": bits, "field_slice": {"slice_info": bits}});
        json!({"field_info": {"field_name": get_field_name(field), "gress": "ingress"}, "phv_slices": [slice]})
    });
    let scratch = Scratch::new();
    for (file, content) in [
        ("source.json", json!({"symbols": symbols})),
        ("pipe/context.json", json!({"target": "tofino", "tables": tables})),
        ("pipe/logs/phv.json", json!({"fields": Value::from_iter(fields)})),
        ("pipe/graphs/dep.json", json!({"graphs": [create_graph(source)]})),
    ] {
        scratch.write(&format!("program/{file}"), content.to_string());
    }
    scratch
}
