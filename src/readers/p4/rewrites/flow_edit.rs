//! A rewrite as an edit of the intermediate representation.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use crate::model::program::rewrite::{Rewrite, RewritePattern};
use crate::model::{Ignore, Program, Result};
use crate::readers::p4::dataflow::CaseId;
use crate::readers::p4::ir::NodeKind;
use crate::readers::p4::{Action, FlowNode, SourceSite, Successor};

pub struct FoundRewrite {
    pub rewrite: Rewrite,
    pub edit: FlowEdit,
}

#[derive(Default)]
pub struct FlowEdit {
    /// By case and old successor, the new successor.
    pub redirects: BTreeMap<(CaseId, usize), Successor>,
    /// The same change of the flow, for a reader whose programs are trees.
    pub adoptions: Vec<Adoption>,
    /// The conditionals that are deleted, each with the case that replaces it.
    pub deleted_tests: BTreeMap<usize, usize>,
    /// Each statement by its case and its index in the action.
    pub deleted_statements: BTreeSet<(CaseId, usize)>,
    /// Pairs of tables between which no dependency counts.
    pub independent_tables: Vec<[usize; 2]>,
}

/// The conditional `test` moves to the end of that branch of `parent` which begins with `successor`.
#[derive(Clone, Copy)]
pub struct Adoption {
    pub test: usize,
    pub parent: usize,
    pub successor: usize,
}

/// Creates the rewrite of the code at `sites`.
pub fn create_rewrite(
    nodes: &[FlowNode],
    pattern: RewritePattern,
    [change, condition]: [String; 2],
    sites: &[SourceSite],
) -> Rewrite {
    let sources = sites.iter().filter_map(|site| site.get_source(nodes));
    let lines = sources.sorted_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line))).dedup().collect();
    let blocks = sites.iter().map(|site| &nodes[site.node].name).unique().cloned().collect();
    Rewrite { pattern, change, condition, lines, blocks, fields: Vec::new() }
}

impl FlowEdit {
    pub fn combine<'a>(edits: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for edit in edits {
            all.redirects.extend(&edit.redirects);
            all.adoptions.extend(&edit.adoptions);
            all.deleted_tests.extend(&edit.deleted_tests);
            all.deleted_statements.extend(&edit.deleted_statements);
            all.independent_tables.extend(&edit.independent_tables);
        }
        all
    }

    /// Returns the nodes that no longer exist, each with the case that replaces it: the deleted tests, and the tables
    /// that the compiler made only for deleted statements.
    pub fn find_deleted_nodes(&self, nodes: &[FlowNode]) -> BTreeMap<usize, usize> {
        let is_emptied = |&node: &usize| {
            let is_deleted = |index| self.deleted_statements.contains(&((node, 0), index));
            nodes[node].name.starts_with("tbl_")
                && !nodes[node].is_decision()
                && (0..nodes[node].cases[0].action.statements.len()).all(is_deleted)
        };
        let emptied = self.deleted_statements.iter().map(|&((node, _), _)| node).dedup().filter(is_emptied);
        emptied.map(|node| (node, 0)).chain(self.deleted_tests.clone()).collect()
    }

    /// Returns the program that `lower` makes of the edited `nodes`.
    pub fn apply(&self, nodes: &[FlowNode], lower: impl FnOnce(Vec<FlowNode>) -> Result<Program>) -> Result<Program> {
        let mut actions: HashMap<CaseId, Action> = HashMap::new();
        for &((node, case), index) in &self.deleted_statements {
            let action = actions.entry((node, case)).or_insert_with(|| nodes[node].cases[case].action.clone());
            // The statement keeps its index, which jumps refer to.
            action.statements[index].effects.clear();
        }
        let deleted = self.find_deleted_nodes(nodes);
        let redirect = |case: CaseId, next: Successor| self.redirects.get(&(case, next?)).copied().unwrap_or(next);
        // For each old index, the new index of the first remaining node that a packet reaches from there.
        let (mut new_indices, mut next_index) = (vec![None; nodes.len()], nodes.len() - deleted.len());
        for (index, node) in nodes.iter().enumerate().rev() {
            new_indices[index] = match deleted.get(&index) {
                Some(&case) => {
                    node.cases[case].next.iter().find_map(|&next| new_indices[redirect((index, case), next)?])
                }
                None => {
                    next_index -= 1;
                    Some(next_index)
                }
            };
        }
        let mut edited = Vec::new();
        for (index, old) in nodes.iter().enumerate().filter(|(index, _)| !deleted.contains_key(index)) {
            let (mut node, mut after_hit) = (old.clone(), BTreeSet::new());
            for (case_index, case) in node.cases.iter_mut().enumerate() {
                let resolve = |&next: &Successor| new_indices[redirect((index, case_index), next)?];
                after_hit.extend(
                    old.table().into_iter().flat_map(|table| &table.after_hit & &case.next).map(|it| resolve(&it)),
                );
                case.next = case.next.iter().map(resolve).collect();
                case.action = actions.get(&(index, case_index)).unwrap_or(case.action);
            }
            if let NodeKind::Table(table) = &mut node.kind {
                table.after_hit = after_hit;
            }
            edited.push(node);
        }
        for entry in deleted.keys().filter(|&&index| nodes[index].is_entry).filter_map(|&index| new_indices[index]) {
            edited[entry].is_entry = true;
        }
        let mut program = lower(edited)?;
        for tables in &self.independent_tables {
            let [first_blocks, second_blocks] = tables.map(|table| {
                let name = &nodes[table].name;
                let blocks = program.blocks.iter().filter(|it| it.step_of.as_ref().unwrap_or(&it.name) == name);
                blocks.map(|block| block.name.clone()).collect_vec()
            });
            let pairs = first_blocks.into_iter().cartesian_product(second_blocks);
            program.ignore.extend(pairs.map(|pair| Ignore { between: pair.into(), ..Ignore::default() }));
        }
        Ok(program)
    }
}
