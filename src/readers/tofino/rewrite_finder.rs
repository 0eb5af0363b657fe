//! Keeps the files of a build, so that only the commands that need its rewrites pay for the search.

use super::program::rewrites::BuildRewrites;
use super::{Files, Names, Tables, as_built, program};
use crate::model::program::rewrite::{RewriteFinder, RewriteVisitor};
use crate::model::{Chip, Program};

pub(super) struct TofinoRewrites {
    pub files: Files,
    pub chip: Chip,
}

impl TofinoRewrites {
    fn prepare_search<T>(&self, search: impl FnOnce(BuildRewrites) -> T) -> T {
        let Self { files, chip } = self;
        let (tables, names) = (&Tables::new(&files.graphs), &Names::new(files));
        let (demands, groups) = as_built::demands::compute_demands(tables, files.get_usage());
        let (program, _) = &program::build_program(files, tables, names, &tables.sum_demands(&demands, &groups), chip);
        search(BuildRewrites { files, names, chip, program })
    }
}

impl RewriteFinder for TofinoRewrites {
    fn visit_rewrites(&self, is_current: &dyn Fn(Program) -> bool, visit: &mut RewriteVisitor) {
        self.prepare_search(|rewrites| is_current(rewrites.program.clone()).then(|| rewrites.visit_rewrites(visit)));
    }

    fn build_program(&self, indices: &[usize]) -> Option<Program> {
        self.prepare_search(|rewrites| rewrites.build_program(indices))
    }
}
