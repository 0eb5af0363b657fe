//! The bounds that the lines so far have proven for any placement that has fewer stages than the claim allows.

use oxc_index::{IndexVec, index_vec};

use super::domains::{BoundLiteral, Domains, at_least, at_most};
use super::{
    CheckResult, CheckedWeights, LagGraph, ProofLine, ProofStep, ProofVariable, VariableBound,
    compute_sufficient_stages, require,
};
use crate::model::{BlockId, Limits};

const MAX_VARIABLES: i64 = 4_000_000;
const MAX_WEIGHT_FUNCTIONS: usize = 2_000;
const MAX_CASES: usize = 64;

pub(super) struct ProofState<'a> {
    pub graph: &'a LagGraph<'a>,
    pub limits: Vec<Limits>,
    pub fold_offset: i64,
    /// A resource that is in no even stage past the folds.
    pub odd_past_folds: Option<usize>,
    /// Node n's stage is variable n.
    pub domains: Domains,
    /// By resource: the variables `Load` by stage, and `Evens` by count.
    pub loads: Vec<Vec<usize>>,
    pub evens: Vec<Vec<usize>>,
    pub totals: IndexVec<BlockId, Option<CumulativeUnits>>,
    pub weight_functions: Vec<CheckedWeights>,
    /// Each has bounds that cannot all hold.
    pub lemmas: Vec<Vec<BoundLiteral>>,
}

/// The variables `Units` of a table: one for each stage from `empty`, which is before its first part, to `full`.
#[derive(Clone, Copy)]
pub(super) struct CumulativeUnits {
    pub unit: u64,
    pub units: i64,
    empty: i64,
    full: i64,
    first_variable: usize,
}

impl CumulativeUnits {
    pub fn get_variable(self, stage: i64) -> usize {
        self.first_variable + (stage.clamp(self.empty, self.full) - self.empty) as usize
    }
}

impl<'a> ProofState<'a> {
    /// What pins and lags say of a placement with fewer stages than `lower_bound`, or of any placement.
    pub fn new(graph: &'a LagGraph, lower_bound: Option<u32>) -> Self {
        let last_stage = i64::from(lower_bound.unwrap_or_else(|| compute_sufficient_stages(graph.problem) + 1)) - 2;
        let mut state = Self::from_windows(graph, (0..graph.node_count).map(|_| (0, last_stage)));
        state.domains.assume(graph.problem.program.blocks.iter_enumerated().flat_map(|(id, block)| {
            let latest = block.latest.map_or(last_stage, i64::from);
            [at_least(graph.get_first_node(id), block.earliest.into()), at_most(graph.get_first_node(id), latest)]
        }));
        state.domains.is_empty |= lower_bound == Some(0) || !graph.problem.obstacles().is_empty();
        state
    }

    /// What lags say, given each node's first and last stage.
    fn from_windows(graph: &'a LagGraph, windows: impl Iterator<Item = (i64, i64)>) -> Self {
        let (chip, mut domains) = (&graph.problem.chip, Domains::default());
        windows.for_each(|(first, last)| _ = domains.add_variable(first, last));
        for &(from, to, lag) in &graph.lags {
            if from == to {
                domains.is_empty |= lag > 0;
            } else {
                domains.add_rule(at_least(from, 0), at_least(to, lag.into()));
            }
        }
        domains.propagate_from(0);
        Self {
            graph,
            limits: chip.resources.values().copied().collect(),
            fold_offset: chip.fold_offset().into(),
            odd_past_folds: None,
            domains,
            loads: vec![Vec::new(); chip.resources.len()],
            evens: vec![Vec::new(); chip.resources.len()],
            totals: index_vec![None; graph.ends.len()],
            weight_functions: Vec::new(),
            lemmas: Vec::new(),
        }
    }

    pub fn apply_line(&mut self, line: &ProofLine) -> CheckResult<()> {
        match line {
            // Everything follows from a contradiction.
            _ if self.domains.is_empty => Ok(()),
            &ProofLine::Multiple { resource, factor } => self.round_limits(self.graph.to_resource(resource)?, factor),
            ProofLine::Measure(spec) => {
                require(self.weight_functions.len() < MAX_WEIGHT_FUNCTIONS, "it has too many measures")?;
                CheckedWeights::new(self.graph, &self.limits, spec).map(|function| self.weight_functions.push(function))
            }
            &ProofLine::Loads { resource, stages } => self.add_loads(self.graph.to_resource(resource)?, stages.into()),
            &ProofLine::Units { table, entries } => self.add_totals(self.graph.to_block_id(table)?, entries),
            ProofLine::Fact(step) => self.apply_step(step),
            ProofLine::Stretch { resource, cases, steps } => {
                self.apply_padding(self.graph.to_resource(*resource)?, cases, steps)
            }
            ProofLine::Lemma { assume, steps } => self.apply_lemma(assume, steps),
        }
    }

    fn apply_step(&mut self, ProofStep(bound, rule): &ProofStep) -> CheckResult<()> {
        let literal = bound.map(|bound| self.to_literal(bound)).transpose()?;
        let checkpoint = self.domains.save_checkpoint();
        self.domains.assume(literal.map(|literal| !literal));
        if !self.domains.is_empty && !self.is_broken(rule)? {
            return Err(bound.map_or("a contradiction".into(), |bound| bound.to_string()) + " does not follow");
        }
        self.domains.backtrack(checkpoint);
        self.domains.assume(literal);
        self.domains.is_empty |= literal.is_none();
        Ok(())
    }

    fn apply_lemma(&mut self, assumed: &[VariableBound], steps: &[ProofStep]) -> CheckResult<()> {
        let literals: Vec<BoundLiteral> =
            assumed.iter().map(|&bound| self.to_literal(bound)).collect::<CheckResult<_>>()?;
        let checkpoint = self.domains.save_checkpoint();
        self.domains.assume(literals.iter().copied());
        steps.iter().try_for_each(|step| self.apply_step(step))?;
        require(self.domains.is_empty, "the lemma's steps reach no contradiction")?;
        self.domains.backtrack(checkpoint);
        self.lemmas.push(literals);
        Ok(())
    }

    /// Puts an empty stage before and after each even stage that has a load of the resource. Those become odd, all
    /// others keep their parity, and no rule breaks but the folds. A node moves by at most two for each such stage.
    fn apply_padding(&mut self, resource: usize, cases: &[Vec<ProofStep>], steps: &[ProofStep]) -> CheckResult<()> {
        let evens = self.limits[resource].max_even_stages.ok_or("the resource has no limit on even stages")?;
        let (nodes, added) = (0..self.graph.node_count, 2 * i64::from(evens));
        let mut padded = Self { fold_offset: 0, ..self.with_stages_added(added) };
        padded.limits[resource].max_even_stages = Some(0);
        if !cases.is_empty() {
            require(cases.len() == evens as usize + 1, "its cases must be one more than the even stages allowed")?;
            require(cases.len() <= MAX_CASES, "it has too many cases")?;
            let earliest_stages = self.find_padded_starts(resource, cases, added)?;
            padded.domains.assume(earliest_stages.into_iter().enumerate().map(|(node, first)| at_least(node, first)));
        }
        let moved = self.replay_steps(padded, steps)?;
        self.domains.is_empty |= moved.is_empty;
        let window = |node| [at_least(node, moved.get_lower(node) - added), at_most(node, moved.get_upper(node))];
        self.domains.assume(nodes.flat_map(window));
        Ok(())
    }

    /// Each node's first stage in the padded placement. In case n, n even stages lie within the folds, and
    /// only the others are padded, which keeps the folds. Padding those too moves all later stages by two for each.
    fn find_padded_starts(&mut self, resource: usize, cases: &[Vec<ProofStep>], added: i64) -> CheckResult<Vec<i64>> {
        // Where no case can hold, no node has a stage.
        let mut earliest_stages: Vec<i64> =
            (0..self.graph.node_count).map(|node| self.domains.get_upper(node) + added + 1).collect();
        for (within, steps) in (0..).zip(cases) {
            let mut partly_padded = Self { odd_past_folds: Some(resource), ..self.with_stages_added(added) };
            partly_padded.limits[resource].max_even_stages = Some(within);
            let moved = self.replay_steps(partly_padded, steps)?;
            for (node, first) in earliest_stages.iter_mut().enumerate().filter(|_| !moved.is_empty) {
                let is_past_folds = moved.get_lower(node) >= 2 * self.fold_offset;
                *first = (moved.get_lower(node) + if is_past_folds { 2 * i64::from(within) } else { 0 }).min(*first);
            }
        }
        Ok(earliest_stages)
    }

    /// Returns the state in which each node may have moved up to `added` stages later.
    fn with_stages_added(&self, added: i64) -> Self {
        let window = |node| (self.domains.get_lower(node), self.domains.get_upper(node) + added);
        Self { limits: self.limits.clone(), ..Self::from_windows(self.graph, (0..self.graph.node_count).map(window)) }
    }

    /// Applies `steps` to the state `other`, with the weight functions of this one.
    fn replay_steps(&mut self, mut other: Self, steps: &[ProofStep]) -> CheckResult<Domains> {
        other.weight_functions = std::mem::take(&mut self.weight_functions);
        steps.iter().try_for_each(|step| other.apply_step(step))?;
        self.weight_functions = other.weight_functions;
        Ok(other.domains)
    }

    fn round_limits(&mut self, resource: usize, factor: u32) -> CheckResult<()> {
        require(self.graph.divides_loads(resource, factor.into()), "the factor does not divide every demand")?;
        let Limits { per_stage, per_fold, .. } = &mut self.limits[resource];
        per_fold.iter_mut().chain([per_stage]).for_each(|limit| *limit -= *limit % factor);
        Ok(())
    }

    /// Fails if `count` more variables exceed the limit. Returns the index of the next variable.
    fn reserve_variables(&self, count: i64) -> CheckResult<usize> {
        require(self.domains.len() as i64 + count <= MAX_VARIABLES, "it has too many variables")?;
        Ok(self.domains.len())
    }

    fn add_loads(&mut self, resource: usize, stages: i64) -> CheckResult<()> {
        let (first, Limits { per_fold, max_even_stages, .. }) =
            (self.reserve_variables(2 * stages)?, self.limits[resource]);
        let max: Vec<i64> = (0..stages).map(|stage| self.get_max_load(resource, stage)).collect();
        let loads: Vec<usize> = max.into_iter().map(|max| self.domains.add_variable(0, max)).collect();
        if let Some(per_fold) = per_fold {
            let offset = self.fold_offset as usize;
            for (&load, &partner) in loads.iter().zip(loads.iter().skip(offset)).take(offset) {
                self.domains.add_rule(at_least(load, 0), at_most(partner, per_fold.into()));
            }
        }
        let counts = max_even_stages.iter().flat_map(|&max| (0..=(stages + 1) / 2).map(move |it| it.min(max.into())));
        let evens: Vec<usize> = counts.map(|max| self.domains.add_variable(0, max)).collect();
        for &[before, after] in evens.array_windows() {
            self.domains.add_rule(at_least(before, 0), at_least(after, 0));
        }
        self.domains.propagate_from(first);
        (self.loads[resource], self.evens[resource]) = (loads, evens);
        Ok(())
    }

    fn add_totals(&mut self, table: BlockId, unit: u64) -> CheckResult<()> {
        require(unit > 0, "a unit needs entries")?;
        let [first, last] = self.graph.ends[table];
        let (empty, full) = (self.domains.get_lower(first) - 1, self.domains.get_upper(last));
        let first_variable = self.reserve_variables(full - empty + 1)?;
        let entries = [self.graph.get_block(table).entry_count(), self.graph.largest_parts[table]];
        let [units, in_one_part] = entries.map(|entries| entries.div_ceil(unit) as i64);
        self.domains.add_variable(0, 0);
        for stage in empty + 1..=full {
            let total = self.domains.add_variable(if stage == full { units } else { 0 }, units);
            self.domains.add_rule(at_least(total - 1, 0), at_least(total, 0));
            self.domains.add_rule(at_least(total, in_one_part), at_least(total - 1, 0));
        }
        self.domains.propagate_from(first_variable);
        self.totals[table] = Some(CumulativeUnits { unit, units, empty, full, first_variable });
        Ok(())
    }

    fn to_literal(&self, bound: VariableBound) -> CheckResult<BoundLiteral> {
        let among = |variables: &[Vec<usize>], resource: u32, index: i32| {
            variables.get(resource as usize)?.get(usize::try_from(index).ok()?).copied()
        };
        let variable = match bound.variable {
            ProofVariable::First(block) => Some(self.graph.ends[self.graph.to_block_id(block)?][0]),
            ProofVariable::Last(block) => Some(self.graph.ends[self.graph.to_block_id(block)?][1]),
            ProofVariable::Load(resource, stage) => among(&self.loads, resource, stage),
            ProofVariable::Evens(resource, count) => among(&self.evens, resource, count),
            ProofVariable::Units(table, stage) => {
                self.totals[self.graph.to_block_id(table)?].map(|it| it.get_variable(stage.into()))
            }
        };
        let variable = variable.ok_or_else(|| format!("no line has brought in the variable of {bound}"))?;
        Ok(if bound.is_lower { at_least(variable, bound.value.into()) } else { at_most(variable, bound.value.into()) })
    }
}
