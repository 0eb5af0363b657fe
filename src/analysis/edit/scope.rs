//! The source locations that an edit affects.

use itertools::Itertools;
use serde::Serialize;

use super::broken_dependency::{BrokenDependency, list_pair_links, list_variable_links};
use super::located::Located;
use crate::analysis::tuning::MAX_LISTED_NAMES;
use crate::analysis::{Change, Safety, filter_blocks, format_names};
use crate::model::edit::annotation::format_field_annotation;
use crate::model::{BlockId, Problem, VariableId};

/// The tables and fields that an edit affects. An edit of the chip has neither.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Scope {
    /// The affected blocks. For a variable, its writers come before its readers.
    pub tables: Vec<Located>,
    /// The fields whose dependencies the edit breaks, or that it moves to another container.
    pub variables: Vec<String>,
    /// The condition under which a rewrite keeps the program's behavior. JSON has it in the edit.
    #[serde(skip)]
    pub condition: Option<String>,
    /// The dependencies that it breaks. For a variable, each block's dependencies on the nearest earlier user.
    pub dependencies: Vec<BrokenDependency>,
    /// The annotations that make the edit, to paste before any `parser` or `control` of the source.
    pub annotations: Vec<String>,
}

impl Scope {
    pub(crate) fn from_change(change: &Change, problem: &Problem) -> Self {
        let program = &problem.program;
        let find_conflicts_over = |fields: &[VariableId]| {
            let has_all = |own: &[Vec<VariableId>; 2]| fields.iter().all(|id| own.iter().flatten().contains(id));
            let blocks = program.apart.iter().filter(|pair| has_all(&pair.fields)).flat_map(|pair| pair.between);
            (blocks.unique().collect(), fields.iter().map(|&id| program.variables[id].clone()).collect())
        };
        let mut condition = None;
        let mut links = Vec::new();
        let (blocks, fields) = match *change {
            Change::Rewrite(index) => {
                let (rewrite, ids) = (&problem.get_rewrites()[index].rewrite, program.index_by_name());
                condition = Some(rewrite.condition.clone());
                (
                    rewrite.blocks.iter().filter_map(|name| ids.get(name.as_str()).copied()).collect(),
                    rewrite.fields.clone(),
                )
            }
            Change::EmptyTable { table: id }
            | Change::ShrinkBlock { block: id, .. }
            | Change::ShrinkTable { table: id, .. }
            | Change::SetMemory { table: id, .. }
            | Change::DivideTable { table: id }
            | Change::RemovePin { block: id }
            | Change::SetRange { block: id, .. } => (vec![id], Vec::new()),
            Change::BreakGroup { group: index, .. }
            | Change::ShrinkGroup { group: index, .. }
            | Change::ShrinkArray { array: index, .. } => (program.groups[index].members.clone(), Vec::new()),
            Change::IgnoreVariable { variable: id } => {
                let writers = filter_blocks(problem, |block| block.writes.contains(&id));
                let is_cause =
                    |lag: &&_| program.lag_causes.get(*lag).is_some_and(|all| all.iter().any(|it| it.1.contains(&id)));
                let lag_blocks = program.lags.iter().filter(is_cause).flat_map(|&(from, to, _)| [from, to]);
                let users =
                    writers.chain(filter_blocks(problem, |block| block.reads.contains(&id))).chain(lag_blocks).unique();
                let tables = users.filter(|&user| program.blocks[user].parts_before == 0).collect_vec();
                links = list_variable_links(&problem.dependencies(), &program.variables[id], &tables);
                (tables, vec![program.variables[id].clone()])
            }
            Change::IgnoreDependency { between } => {
                links = list_pair_links(&problem.dependencies(), between);
                (between.into(), links.iter().flat_map(|(_, link)| &link.variables).unique().cloned().collect())
            }
            Change::IgnoreFlowDependency { between, .. } | Change::IgnorePair { between } => {
                (between.into(), Vec::new())
            }
            Change::ShortenLag { between: index, .. } => {
                (vec![program.lags[index].0, program.lags[index].1], Vec::new())
            }
            Change::DropApart { between: blocks } => (blocks.into(), Vec::new()),
            Change::UnpackFields { fields } => find_conflicts_over(&fields),
            Change::IsolateField { field } => find_conflicts_over(&[field]),
            Change::DropNest { branch: index } | Change::RemoveFromNest { nest: index, .. } => {
                (vec![program.nests[index].branch], Vec::new())
            }
            Change::DropResource { .. } | Change::RaiseLimit { .. } | Change::DropFold => Default::default(),
        };
        let locate_block = |id: BlockId| {
            let block = &program.blocks[id];
            Located { name: block.name.clone(), source: block.source.clone() }
        };
        let annotations = list_annotations(change, problem, &blocks, &fields);
        let dependencies = BrokenDependency::from_links(program, &links);
        Self {
            tables: blocks.into_iter().map(locate_block).collect(),
            variables: fields,
            condition,
            dependencies,
            annotations,
        }
    }
}

/// Lists the annotations that make `change` to `fields`, for each pipeline of `blocks`.
fn list_annotations(change: &Change, problem: &Problem, blocks: &[BlockId], fields: &[String]) -> Vec<String> {
    let (name, field_count) = match change {
        Change::UnpackFields { .. } => ("pa_no_pack", 2),
        Change::IsolateField { .. } => ("pa_solitary", 1),
        Change::IgnoreDependency { .. } if change.get_safety(problem) == Safety::Annotation => ("pa_no_overlay", 1),
        _ => return Vec::new(),
    };
    let (program, fields) = (&problem.program, fields.iter().collect_vec());
    let pipelines = blocks.iter().map(|&id| &program.pipelines[program.blocks[id].pipeline]).unique();
    let annotations = pipelines.cartesian_product(fields.chunks(field_count));
    annotations.filter_map(|(pipeline, fields)| format_field_annotation(name, pipeline, fields)).unique().collect()
}

impl Scope {
    /// Returns the lines that add to the edit's `description`: its dependencies, or else its `variables` and its
    /// `tables`, and then its annotations.
    pub fn lines(&self, description: &str) -> Vec<String> {
        let mut lines = self.dependencies.iter().take(MAX_LISTED_NAMES).map(ToString::to_string).collect_vec();
        if self.dependencies.len() > lines.len() {
            lines.push(format!("and {} more", self.dependencies.len() - lines.len()));
        } else if lines.is_empty() {
            lines = self.list_name_lines(description);
        }
        lines.extend(self.annotations.iter().map(|annotation| format!("add {annotation}")));
        lines
    }

    fn list_name_lines(&self, description: &str) -> Vec<String> {
        let is_mentioned = |name: &String| description.split([' ', ':', ',']).any(|word| word == name);
        let has_tables = self.tables.iter().any(|table| table.source.is_some() || !is_mentioned(&table.name));
        let tables = has_tables.then(|| format!("in {}", format_names(&self.tables)));
        let fields =
            (!self.variables.iter().all(is_mentioned)).then(|| format!("on {}", format_names(&self.variables)));
        let condition = self.condition.iter().map(|condition| format!("keeps behavior if {condition}"));
        condition.chain(fields).chain(tables).collect()
    }
}
