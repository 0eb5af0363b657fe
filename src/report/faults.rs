//! The violations of a placement, traced to few blocks. One block in the wrong stage can break hundreds of rules.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::mem::discriminant;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::checker::placement::{Verdict, Violation};

/// The limit is per rule, so that many broken dependencies hide no broken limit.
const MAX_LISTED: usize = 500;
const MAX_LISTED_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Faults {
    /// Among broken dependencies, the worst come first.
    violations: Vec<Fault>,
    unlisted_violations: usize,
    /// Every violation but those of a limit involves one of these. Those with most violations come first.
    suspects: Vec<Suspect>,
    /// The blocks that exceed a limit together, with no suspect among them.
    at_fault: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Suspect {
    name: String,
    /// The number of violations attributed to it, listed or not.
    violations: usize,
}

#[derive(Clone, Debug, Serialize)]
struct Fault {
    #[serde(flatten)]
    violation: Violation,
    message: String,
    involves: Vec<String>,
    suspect: Option<String>,
}

impl Faults {
    /// Of two blocks with equally many violations, the suspect is the one with the greater `displacement`.
    pub fn new(verdict: &Verdict, displacement: impl Fn(&str) -> u32) -> Self {
        let attributed = attribute_violations(&verdict.violations, displacement);
        let counts = attributed.iter().flatten().copied().counts();
        let suspects = attributed.iter().flatten().unique().sorted_by_key(|&name| Reverse(counts[name]));
        let overloads = verdict.violations.iter().filter(|violation| violation.is_limit()).map(Violation::list_blocks);
        let unexplained = overloads.filter(|blocks| !blocks.iter().any(|block| counts.contains_key(block)));

        let worst_first =
            verdict.violations.iter().zip(&attributed).sorted_by_key(|pair| Reverse(get_shortfall(pair.0)));
        let (mut listed_by_rule, mut violations) = (HashMap::new(), Vec::new());
        for (violation, &suspect) in worst_first {
            // A rule's limits are divided evenly among the suspects, so that each has some violations listed.
            let divisor = suspect.map_or(1, |_| counts.len());
            let (count, bytes) = listed_by_rule.entry((discriminant(violation), suspect)).or_insert((0, 0));
            if *count < MAX_LISTED.div_ceil(divisor) && *bytes < MAX_LISTED_BYTES.div_ceil(divisor) {
                let fault = Fault::new(violation, suspect);
                (*count, *bytes) = (*count + 1, *bytes + fault.count_bytes());
                violations.push(fault);
            }
        }
        let unlisted_violations = verdict.unlisted_violations + verdict.violations.len() - violations.len();
        let suspects = suspects.map(|&name| Suspect { name: name.into(), violations: counts[name] }).collect();
        let at_fault = unexplained.flatten().unique().map(Into::into).collect();
        Self { unlisted_violations, violations, suspects, at_fault }
    }
}

impl Fault {
    fn new(violation: &Violation, suspect: Option<&str>) -> Self {
        let involves = violation.list_blocks().into_iter().map(Into::into).collect();
        let suspect = suspect.map(Into::into);
        Self { violation: violation.clone(), message: violation.to_string(), involves, suspect }
    }

    fn count_bytes(&self) -> usize {
        match &self.violation {
            Violation::Dependency { dependency, .. } => dependency.estimate_bytes(),
            _ => self.message.len(),
        }
    }
}

/// For each violation but those of a limit, one of its blocks. This is the greedy vertex cover: the block with most
/// violations left takes them all. A block that breaks a rule by itself goes before any other.
fn attribute_violations(violations: &[Violation], displacement: impl Fn(&str) -> u32) -> Vec<Option<&str>> {
    let (mut violations_by_block, mut sole_violators) = (IndexMap::<&str, Vec<usize>>::new(), HashSet::new());
    for (violation_index, violation) in violations.iter().enumerate().filter(|(_, violation)| !violation.is_limit()) {
        let blocks = violation.list_blocks();
        blocks.iter().for_each(|block| violations_by_block.entry(block).or_default().push(violation_index));
        sole_violators.extend(blocks.into_iter().exactly_one().ok());
    }
    let mut attributed = vec![None; violations.len()];
    let get_priority = |block_index: usize, attributed: &[Option<&str>]| {
        let (name, indices) = violations_by_block.get_index(block_index).expect("each index is that of a block");
        let remaining = indices.iter().filter(|&&index| attributed[index].is_none()).count();
        (sole_violators.contains(name), remaining, displacement(name), block_index)
    };
    let mut queue: BinaryHeap<_> =
        (0..violations_by_block.len()).map(|block_index| get_priority(block_index, &attributed)).collect();
    while let Some(queued @ (.., block_index)) = queue.pop() {
        let current = get_priority(block_index, &attributed);
        if current < queued {
            queue.push(current);
        } else if let Some((&name, indices)) = violations_by_block.get_index(block_index) {
            indices.iter().for_each(|&index| attributed[index] = attributed[index].or(Some(name)));
        }
    }
    attributed
}

/// By how many stages a dependency is missed.
fn get_shortfall(violation: &Violation) -> u32 {
    match violation {
        Violation::Dependency { dependency, from_stage, to_stage } => from_stage + dependency.lag - to_stage,
        _ => 0,
    }
}
