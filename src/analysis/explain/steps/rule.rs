//! The rules that a step can add to the dependencies.

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::{Change, Limit};
use crate::checker::placement::Violation;
use crate::model::Problem;

/// One limit of one resource, or all rules of another kind.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepRule {
    /// The kind of rule.
    pub kind: RuleKind,
    /// The resource of a limit.
    pub resource: Option<String>,
    /// The rule as text.
    pub description: String,
}

/// The kind of a [`StepRule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RuleKind {
    Pins,
    /// The same-stage groups, except stateful operations, which count as dependencies.
    Groups,
    WholeTables,
    Apart,
    Nests,
    #[serde(untagged)]
    Limit(Limit),
}

struct Rule {
    kind: RuleKind,
    resource: Option<usize>,
    /// The changes that together remove it.
    relaxations: Vec<Change>,
}

/// The rules of a problem, by index.
pub(super) struct RuleSet<'a> {
    problem: &'a Problem,
    rules: Vec<Rule>,
}

impl<'a> RuleSet<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let kinds = [Limit::PerStage, Limit::PerFold, Limit::MaxEvenStages];
        let limits = (0..problem.chip.resources.len()).cartesian_product(kinds).filter(|&(resource, limit)| {
            limit.get_value(problem, resource).is_some() && limit.get_max_usage(&problem.program, resource) > 0
        });
        let limits = limits.map(|(resource, limit)| {
            let relaxation = match limit {
                Limit::PerStage => Change::DropResource { resource },
                _ => Change::RaiseLimit { resource, limit, from: (), to: None },
            };
            Rule { kind: RuleKind::Limit(limit), resource: Some(resource), relaxations: vec![relaxation] }
        });
        let others = [
            (RuleKind::Pins, Change::list_pins(problem)),
            (RuleKind::Groups, Change::list_plain_groups(problem)),
            (RuleKind::WholeTables, Change::list_indivisible_tables(problem)),
            (RuleKind::Apart, Change::list_apart(problem)),
            (RuleKind::Nests, Change::list_nests(problem)),
        ];
        let others = others.into_iter().map(|(kind, relaxations)| Rule { kind, resource: None, relaxations });
        Self { problem, rules: limits.chain(others).filter(|rule| !rule.relaxations.is_empty()).collect() }
    }

    pub fn len(&self) -> usize {
        self.rules.len()
    }

    fn find_rule(&self, kind: RuleKind, resource: Option<usize>) -> Option<usize> {
        self.rules.iter().position(|rule| (rule.kind, rule.resource) == (kind, resource))
    }

    /// Returns the per-stage limit that the rule with `index` needs, since dropping that limit drops the resource.
    pub fn get_prerequisite(&self, index: usize) -> Option<usize> {
        self.find_rule(RuleKind::Limit(Limit::PerStage), self.rules[index].resource).filter(|&other| other != index)
    }

    /// Returns the resource of the rule with `index`, if that is a per-stage limit.
    pub fn get_limited_resource(&self, index: usize) -> Option<usize> {
        self.rules[index].resource.filter(|_| self.get_prerequisite(index).is_none())
    }

    /// Lists the changes that remove every rule but those with the indices `kept`.
    pub fn list_relaxations(&self, kept: &[usize]) -> Vec<Change> {
        let dropped = (0..self.len()).filter(|index| !kept.contains(index));
        dropped.flat_map(|index| self.rules[index].relaxations.clone()).collect()
    }

    /// Lists a change that removes each single pin, group, table, pair or nest of the rules with `indices`.
    pub fn list_items(&self, indices: &[usize]) -> Vec<Change> {
        let rules = indices.iter().map(|&index| &self.rules[index]).filter(|rule| rule.resource.is_none());
        rules.flat_map(|rule| rule.relaxations.clone()).collect()
    }

    /// Lists each rule outside `kept` that `violations` break, after its prerequisite if `kept` lacks that. A rule whose
    /// prerequisite is broken too is left for a later step.
    pub fn list_broken(&self, violations: &[Violation], kept: &[usize]) -> Vec<Vec<usize>> {
        let broken = violations.iter().filter_map(|violation| self.find_broken_rule(violation));
        let broken = broken.filter(|index| !kept.contains(index)).sorted().dedup().collect_vec();
        let add_prerequisite = |&index: &usize| match self.get_prerequisite(index).filter(|it| !kept.contains(it)) {
            Some(prerequisite) => (!broken.contains(&prerequisite)).then(|| vec![prerequisite, index]),
            None => Some(vec![index]),
        };
        broken.iter().filter_map(add_prerequisite).collect()
    }

    fn find_broken_rule(&self, violation: &Violation) -> Option<usize> {
        let (kind, resource) = match violation {
            Violation::PerStage { resource, .. } => (RuleKind::Limit(Limit::PerStage), Some(resource)),
            Violation::PerFold { resource, .. } => (RuleKind::Limit(Limit::PerFold), Some(resource)),
            Violation::EvenStages { resource, .. } => (RuleKind::Limit(Limit::MaxEvenStages), Some(resource)),
            Violation::Pin { .. } => (RuleKind::Pins, None),
            Violation::SameStage { .. } => (RuleKind::Groups, None),
            Violation::Divided { .. } => (RuleKind::WholeTables, None),
            Violation::Apart { .. } => (RuleKind::Apart, None),
            Violation::Nesting { .. } => (RuleKind::Nests, None),
            _ => return None,
        };
        self.find_rule(kind, resource.and_then(|name| self.problem.chip.resources.get_index_of(name)))
    }

    pub fn describe_rule(&self, index: usize) -> StepRule {
        let (Rule { kind, resource, .. }, chip) = (&self.rules[index], &self.problem.chip);
        let description = match (*kind, resource.unwrap_or(0)) {
            (RuleKind::Limit(limit), resource) => {
                let (name, value) = (chip.resource_name(resource), limit.get_value(self.problem, resource));
                describe_limit(limit, value.unwrap_or(0), name, chip.resources[resource].shared, chip.fold_offset())
            }
            (RuleKind::Pins, _) => "pinned blocks keep to their stages".into(),
            (RuleKind::Groups, _) => "the blocks of a group, such as a register's users, share a stage".into(),
            (RuleKind::WholeTables, _) => "some tables are not divided".into(),
            (RuleKind::Apart, _) => "some pairs of blocks take different stages".into(),
            (RuleKind::Nests, _) => "nesting: no other block of a path lies within the stages of a branch".into(),
        };
        StepRule { kind: *kind, resource: resource.map(|resource| chip.resource_name(resource).into()), description }
    }
}

/// Describes the `limit` of `resource` as a rule.
pub(crate) fn describe_limit(limit: Limit, value: u32, resource: &str, is_shared: bool, fold_offset: u32) -> String {
    match limit {
        Limit::PerStage => {
            format!("a stage holds at most {value} {resource}{}", if is_shared { " on one path" } else { "" })
        }
        Limit::PerFold => {
            format!("stages t and t + {fold_offset} hold at most {value} {resource} together, for t < {fold_offset}")
        }
        Limit::MaxEvenStages => format!("at most {value} even stages use {resource}"),
    }
}
