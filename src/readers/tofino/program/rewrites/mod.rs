//! The rewrites of a build's program. They are searched for only on request, from the files that the reader kept.

mod conditions;
mod lags;
mod nested_statements;
mod representation;
mod rewriter;
mod tree;
mod write_sites;

use super::{Accesses, Nodes};
use crate::model::program::rewrite::{Rewrite, RewriteVisitor};
use crate::model::{Chip, Program};
use crate::readers::p4::budget::Budget;
use crate::readers::p4::rewrites::{FoundRewrite, find_rewrites};
use crate::readers::tofino::{Files, Names};
use representation::Representation;
use rewriter::{Rewriter, TreeEdit};
use tree::ControlTree;

/// `program` is the unedited program of `files` on `chip`.
pub(in crate::readers::tofino) struct BuildRewrites<'a> {
    pub files: &'a Files,
    pub names: &'a Names<'a>,
    pub chip: &'a Chip,
    pub program: &'a Program,
}

impl BuildRewrites<'_> {
    pub fn visit_rewrites(&self, visit: &mut RewriteVisitor) {
        self.search(|found, rewriter| {
            _ = found.into_iter().try_for_each(|(rewrite, edit)| visit(rewrite, &|| rewriter.build_program(&[&edit])));
        });
    }

    pub fn build_program(&self, indices: &[usize]) -> Option<Program> {
        self.search(|found, rewriter| rewriter.build_program(&Vec::from_iter(indices.iter().map(|&it| &found[it].1))))?
    }

    /// Returns `None` for a build that breaks one of the rules, since its rewritten program could not be audited.
    fn search<T>(&self, consume: impl FnOnce(Vec<(Rewrite, TreeEdit)>, &Rewriter) -> T) -> Option<T> {
        let Self { files, names, chip, program } = *self;
        let nodes = &Nodes::new(files);
        let accesses = &Accesses::new(nodes);
        let tree = &ControlTree::new(nodes).filter(|_| program.build.iter().all(|it| it.broken_rules.is_empty()))?;
        let representation = &Representation::new(nodes, accesses, tree, program);
        let flow_nodes = &representation.create_nodes(nodes, tree, names);
        let flow_rewrites = find_rewrites(flow_nodes, &representation.declarations, &Budget::default());
        let mut found: Vec<_> =
            flow_rewrites.into_iter().map(|FoundRewrite { rewrite, edit }| (rewrite, TreeEdit::Flow(edit))).collect();
        if chip.nesting {
            let moves = nested_statements::find_moves(nodes, accesses, tree, names);
            found.extend(moves.into_iter().map(|(rewrite, statement_move)| (rewrite, TreeEdit::Move(statement_move))));
        }
        Some(consume(found, &Rewriter::new(program, nodes, tree, representation, flow_nodes, chip.nesting)))
    }
}
