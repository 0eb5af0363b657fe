//! A program bound to a chip and a reading of control dependence.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{
    AsBuilt, Assumption, Build, BuildScope, Chip, Control, Dependencies, Earlier, Error, Flow, Indexed, Input,
    Location, Order, Part, Placement, Program, Result, SourceObstacle, Text, compute_digest, find_block,
};
use crate::model::chip_obstacles::{self, OriginalProgram};

/// What there is to solve: a validated program, on one chip under one reading.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) program: Indexed,
    pub(crate) chip: Chip,
    pub(crate) control: Control,
    assumptions: Vec<Assumption>,
    as_built: AsBuilt,
    /// The result of [`Self::get_as_built`].
    as_built_problem: Arc<OnceLock<Option<Self>>>,
    /// Set if `program` has been relaxed to remove its chip obstacles.
    pub(crate) original: Option<Arc<OriginalProgram>>,
    /// Shared with every changed copy. Computed on first use, since it is large and the checker does not need it.
    flow: Arc<OnceLock<Arc<Flow>>>,
    /// The hash that ties an outcome to this problem or an equal one. Changed copies never reach a caller.
    pub(crate) digest: u64,
}

impl Problem {
    /// Fails on a cycle in the flow, an unknown or repeated block, a resource that the chip lacks, or a size past
    /// the limits.
    pub fn new(program: &Program, chip: &Chip, control: Control) -> Result<Self> {
        chip.validate(&Location::default())?;
        let as_built = program.as_built.clone();
        let mut program = Indexed::new(program, Some(chip))?;
        let (flow, original) = chip_obstacles::relax_chip_obstacles(&mut program, chip, control)?;
        let flow = Arc::new(flow.map_or_default(|flow| Arc::new(flow).into()));
        let (digest, original) = (compute_digest(&program, chip, control), original.map(Arc::new));
        let (chip, (assumptions, as_built_problem)) = (chip.clone(), Default::default());
        Ok(Self { digest, flow, original, program, chip, control, assumptions, as_built, as_built_problem })
    }

    /// As [`Self::new`], and the input's assumptions go with the problem into every report, proof and export.
    pub fn of(input: &Input) -> Result<Self> {
        let assumptions = input.assumptions.clone();
        let problem = Self { assumptions, ..Self::new(&input.program, &input.chip, input.control)? };
        problem.check_indivisible_sizes()?;
        Ok(if input.assumptions.contains(&Assumption::WithoutObstacles) {
            problem.without_obstacles()
        } else {
            problem
        })
    }

    /// What keeps the program from running in one pass on this chip. With any, no placement exists.
    pub fn obstacles(&self) -> &[SourceObstacle] {
        &self.program.obstacles
    }

    /// Returns the problem that remains when its obstacles are ignored.
    pub fn without_obstacles(mut self) -> Self {
        self.program.obstacles.clear();
        self.digest = compute_digest(&self.program, &self.chip, self.control);
        if !self.assumptions.contains(&Assumption::WithoutObstacles) {
            self.assumptions.push(Assumption::WithoutObstacles);
        }
        self
    }

    /// Returns the problem before its chip obstacles were relaxed, with none listed. `None` if it had none.
    pub(crate) fn restore_original(&self) -> Option<Self> {
        let mut program = self.original.as_ref()?.program.clone();
        program.obstacles.clear();
        let (chip, flow, (assumptions, as_built, as_built_problem)) =
            (self.chip.clone(), self.flow.clone(), Default::default());
        Some(Self { program, chip, flow, original: None, assumptions, as_built, as_built_problem, ..*self })
    }

    /// Whether the group with `index` has a demand, including one that was relaxed for an obstacle.
    pub(crate) fn has_group_demand(&self, index: usize) -> bool {
        let original = self.original.as_ref().map(|original| &original.program.groups[original.group_indices[index]]);
        original.unwrap_or(&self.program.groups[index]).demand.iter().any(|&amount| amount > 0)
    }

    /// Splits [`Self::obstacles`] into the program obstacles and the chip obstacles.
    pub(crate) fn partition_obstacles(&self) -> (&[SourceObstacle], &[SourceObstacle]) {
        let derived_count = self.original.as_ref().map_or(0, |original| original.obstacles.len());
        self.obstacles().split_at(self.obstacles().len().saturating_sub(derived_count))
    }

    /// What the blocks and variables that the author did not name stand for, by name.
    pub fn meanings(&self) -> &BTreeMap<String, String> {
        &self.program.meanings
    }

    /// Set if the program is the tables that a compiler made.
    pub fn build(&self) -> Option<&Build> {
        self.program.build.as_deref()
    }

    /// Where that compiler put them. Whether this is valid is for [`crate::verify`] to say. `None` if it failed to, or
    /// if a table has been resized since.
    pub fn compiler_placement(&self) -> Option<Placement> {
        let scope = self.program.get_build_scope()?;
        let (blocks, mut parts) = (&self.program.blocks, Vec::new());
        let stages = blocks.iter().map(|block| {
            let compiled = block.compiled.as_ref()?;
            let is_resized =
                scope == BuildScope::Program && compiled.entries != block.entries.as_ref().map(|it| it.count);
            parts.extend(compiled.parts.iter().map(|&(stage, entries)| (&block.name, Part { stage, entries })));
            Some((&block.name, compiled.stage.filter(|_| !is_resized)?))
        });
        let mut placement: Placement = stages.collect::<Option<_>>()?;
        for parts in parts.chunk_by(|a, b| a.0 == b.0) {
            placement.divide(parts[0].0, parts.iter().map(|&(_, part)| part));
        }
        Some(placement)
    }

    /// The stages that the compiler used. This exceeds those of [`Self::compiler_placement`] if a table ends last whose
    /// entries, and so whose further parts, the build does not state.
    pub(crate) fn count_compiler_stages(&self) -> Option<u32> {
        Some(self.compiler_placement()?.stage_count()).max(self.build()?.stages)
    }

    /// Whether it is a build whose compiler failed in table placement.
    pub fn has_failed_build(&self) -> bool {
        let mut compiled = self.program.blocks.iter().filter_map(|block| block.compiled.as_ref()).peekable();
        compiled.peek().is_some() && compiled.all(|compiled| compiled.stage.is_none())
    }

    /// The same build under [`Assumption::AsBuilt`] too. `None` if it is no build's program, or if its other
    /// assumptions do not apply to the tables as built.
    pub fn get_as_built(&self) -> Option<&Self> {
        let make_problem = || {
            let program = self.as_built.0.as_ref()?.program.clone().ok()?;
            let (chip, control) = (self.chip.clone(), self.control);
            let mut input = Input { program, chip, control, notes: Vec::new(), assumptions: vec![Assumption::AsBuilt] };
            input.assume_all(self.assumptions.clone()).and_then(|()| Self::of(&input)).ok()
        };
        self.as_built_problem.get_or_init(make_problem).as_ref()
    }

    /// Converts `text`, if it places all tables as built, into a placement of the program.
    fn migrate_as_built_placement(&self, text: &Text) -> Option<Placement> {
        let (as_built, model) = (self.get_as_built()?, self.as_built.0.as_ref()?);
        let built = as_built.parse_placement(text).ok()?;
        let (known, mut parts) = (self.program.index_by_name(), Vec::new());
        for (block, built_parts) in model.parts.iter().filter(|(block, _)| known.contains_key(block.as_str())) {
            let own =
                built_parts.iter().map(|&(ref name, entries)| Some(Part { stage: built.stage_of(name)?, entries }));
            parts.push((block, own.collect::<Option<Vec<Part>>>()?));
        }
        let mut placement: Placement =
            parts.iter().filter_map(|(block, own)| Some((*block, own.first()?.stage))).collect();
        parts.into_iter().filter(|(_, own)| own.len() > 1).for_each(|(block, own)| placement.divide(block, own));
        Some(placement)
    }

    /// Fails if a resized table exceeds a stage and its file forbids division. With `--whole`, that is an answer
    /// instead.
    fn check_indivisible_sizes(&self) -> Result<()> {
        for size in &self.assumptions {
            let Assumption::Size { table, entries } = size else { continue };
            let Some(block) = self.program.blocks.iter().find(|block| block.name == *table) else { continue };
            let max_entries = block.entries_per_stage(&self.chip);
            let is_whole_requested = || self.assumptions.contains(&Assumption::Whole { table: table.clone() });
            if !block.is_divisible() && max_entries < *entries && !is_whole_requested() {
                return Err(Error::new(format!(
                    "{size}: table {table} cannot be divided, and one stage holds at most {max_entries} of its entries"
                )));
            }
        }
        Ok(())
    }

    /// How it differs from the files that it was read from. Every result holds only under these.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// The chip.
    pub fn chip(&self) -> &Chip {
        &self.chip
    }

    /// The reading of control dependence.
    pub fn control(&self) -> Control {
        self.control
    }

    /// What a placement must place, in flow order: each block, and each further part of a fixed split.
    pub fn blocks(&self) -> impl Iterator<Item = &str> + Clone {
        self.program.blocks.iter().map(|block| block.name.as_str())
    }

    /// A block's index in [`Self::blocks`]. The error names a block that may have been meant.
    pub fn find_block(&self, name: &str) -> Result<usize> {
        find_block(self.blocks(), name)
    }

    /// Each table with a fixed split, with its number of parts.
    pub fn split_tables(&self) -> impl Iterator<Item = (&str, usize)> {
        let firsts = self.program.blocks.iter().filter(|block| block.parts_before == 0 && block.parts_after > 0);
        firsts.map(|block| (block.name.as_str(), block.parts_after + 1))
    }

    /// Reads a placement of this problem's blocks. Whether it is valid is for [`crate::verify`] to say.
    pub fn read_placement(&self, path: &Path) -> Result<Placement> {
        self.parse_placement(&Text::read(path)?)
    }

    /// As [`Self::read_placement`], for a file in memory.
    pub fn parse_placement(&self, text: &Text) -> Result<Placement> {
        let parsed = Placement::parse(text, &self.program, &self.chip);
        let has_numbered_parts = || self.as_built.0.is_some() && text.as_str().contains('#');
        match &parsed {
            Ok(placement) if placement.iter().count() == self.program.blocks.len() && !has_numbered_parts() => parsed,
            _ => self.migrate_as_built_placement(text).map_or(parsed, Ok),
        }
    }

    /// Reads a placement of an earlier version, which may have other blocks and sizes.
    pub fn parse_earlier(&self, text: &Text) -> Result<Earlier> {
        match self.migrate_as_built_placement(text) {
            Some(placement) => Ok(Earlier::new(&placement, self.blocks())),
            None => Earlier::parse(text, &self.program, &self.chip),
        }
    }

    pub(crate) fn compute_order(&self) -> Result<Order> {
        Order::new(&self.dependencies(), Some(&self.chip))
    }

    pub(crate) fn dependencies(&self) -> Dependencies<'_> {
        Dependencies::new(&self.program, self.flow(), self.control)
    }

    pub(crate) fn flow(&self) -> &Arc<Flow> {
        self.flow.get_or_init(|| Arc::new(Flow::new(&self.program)))
    }
}
