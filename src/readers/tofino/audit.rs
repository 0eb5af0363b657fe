//! Holds our rules against the compiler's own placement. One that it breaks is no rule of this build.

use std::collections::{BTreeMap, HashMap};

use crate::model::{Chip, Lag, Nest, Program};

/// Drops those rules, and says so. A dependency is the compiler's own word, and goes alone. The others are our
/// reading of its files, so if one case fails, no other is trusted.
pub(super) fn drop_broken_rules(program: &mut Program, target: &Chip) -> Vec<String> {
    let spans = program.blocks.iter().map(|block| {
        let compiled = block.compiled.as_ref()?;
        Some((block.name.clone(), (compiled.stage?, compiled.get_last_stage()?)))
    });
    let Some(spans) = spans.collect::<Option<HashMap<String, (u32, u32)>>>() else { return Vec::new() };
    let (first, last) = (|block: &String| spans[block].0, |block: &String| spans[block].1);
    let mut notes = Vec::new();
    let mut note = |case: String, rule: &str| notes.push(describe_broken_rule(&case, rule));

    let is_broken = |lag: &mut Lag| first(&lag.to) < last(&lag.from) + lag.lag;
    let broken: Vec<Lag> = program.dependencies.extract_if(.., is_broken).collect();
    if let [Lag { from, to, .. }, others @ ..] = broken.as_slice() {
        let case = format!("{to} (stage {}) depends on {from} (stage {})", first(to), last(from));
        let all_broken = format!("the {} dependencies that it breaks", broken.len());
        note(case, if others.is_empty() { "that dependency" } else { &all_broken });
    }

    if let Some(pair) = program.apart.iter().find(|pair| first(&pair.between[0]) == first(&pair.between[1])) {
        let ([a, b], cause) = (&pair.between, pair.cause().unwrap_or_default());
        note(format!("{a} and {b} share stage {}, though {cause}", first(a)), "container conflicts");
        program.apart.clear();
    }

    for group in &mut program.same_stage {
        if let Some(other) = group.blocks.iter().find(|other| first(other) != first(&group.blocks[0])) {
            let case = format!("{} and {other} use {} from different stages", group.blocks[0], group.name);
            note(case, "their sharing a stage");
            group.blocks.truncate(1);
        }
    }

    let get_end = |nest: &Nest| nest.blocks.iter().map(last).fold(last(&nest.branch), u32::max);
    let ends: HashMap<&String, u32> = program.nests.iter().map(|nest| (&nest.branch, get_end(nest))).collect();
    let intruder = program.nests.iter().filter(|_| target.nesting).find_map(|nest| {
        let get_outsider_end = |outsider| ends.get(outsider).filter(|_| nest.disjoint).map_or(last(outsider), |&it| it);
        let overlaps =
            |&outsider: &_| first(outsider) < ends[&nest.branch] && first(&nest.branch) < get_outsider_end(outsider);
        Some((&nest.branch, nest.outsiders.iter().find(overlaps)?))
    });
    if let Some((branch, outsider)) = intruder {
        note(format!("{outsider} lies within the stages of {branch} and its branches"), "nesting");
        program.nests.clear();
    }

    for (resource, limits) in &target.resources {
        let mut loads: BTreeMap<u32, u64> = BTreeMap::new();
        for block in &program.blocks {
            for (stage, entries) in block.compiled.iter().flat_map(|compiled| compiled.list_parts()) {
                let demand = block.demand.get(resource).copied().map_or(0, u64::from);
                *loads.entry(stage).or_default() += demand + block.get_memory(resource, entries);
            }
        }
        for group in &program.same_stage {
            *loads.entry(first(&group.blocks[0])).or_default() +=
                group.demand.get(resource).copied().map_or(0, u64::from);
        }
        if let Some((stage, load)) = loads.into_iter().find(|&(_, load)| load > limits.per_stage.into()) {
            note(format!("stage {stage} has {load} {resource}, against a limit of {}", limits.per_stage), resource);
            program.remove_resource(resource);
        }
    }
    notes
}

pub(super) fn describe_broken_rule(case: &str, rule: &str) -> String {
    format!("the compiler's own placement breaks one of stagefit's rules: {case}. So no bound here rests on {rule}")
}
