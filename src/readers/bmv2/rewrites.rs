//! The rewrites of a BMv2 program. Its file is read again for them, so that no other command pays for the search.

use super::parsed_flow::read_flow;
use crate::model::program::rewrite::{RewriteFinder, RewriteVisitor};
use crate::model::{Chip, Document, Program, Text};
use crate::readers::p4::budget::Budget;
use crate::readers::p4::rewrites::{FlowEdit, FoundRewrite, find_rewrites};

pub struct Bmv2Rewrites {
    pub text: Text,
    pub chip: Chip,
}

type ProgramBuilder<'a> = &'a dyn Fn(&FlowEdit) -> Option<Program>;

impl Bmv2Rewrites {
    /// Calls `consume` with the rewrites, and with a function that builds an edited program. The
    /// search has one work budget, and all edited programs together have another.
    fn read<T>(&self, consume: impl FnOnce(Vec<FoundRewrite>, ProgramBuilder) -> T) -> Option<T> {
        let consumed = read_flow(&Document::new(&self.text), &self.chip, |nodes, context| {
            let found = find_rewrites(&nodes, &context.declarations, &Budget::default());
            let budget = Budget::default();
            Ok(consume(found, &|edit| edit.apply(&nodes, |it| context.lower(it, &budget)).ok()))
        });
        consumed.ok()
    }
}

impl RewriteFinder for Bmv2Rewrites {
    fn visit_rewrites(&self, is_current: &dyn Fn(Program) -> bool, visit: &mut RewriteVisitor) {
        self.read(|found, build| {
            if !found.is_empty() && build(&FlowEdit::default()).is_some_and(is_current) {
                _ = found.into_iter().try_for_each(|FoundRewrite { rewrite, edit }| visit(rewrite, &|| build(&edit)));
            }
        });
    }

    fn build_program(&self, indices: &[usize]) -> Option<Program> {
        self.read(|found, build| build(&FlowEdit::combine(indices.iter().map(|&it| &found[it].edit))))?
    }
}
