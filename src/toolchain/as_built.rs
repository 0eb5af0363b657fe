//! What one build shows beyond the model, which takes each table at its cheapest and containers as free.

use std::collections::HashMap;

use itertools::Itertools;

use super::algorithmic_tables::{is_algorithmic, list_built_constraints};
use super::constraints::Constraint;
use crate::model::edit::annotation::format_field_annotation;
use crate::model::{Block, Construct, Demand, Program};
use crate::readers::usage::{GATEWAYS, SRAM};

/// Two tables that write one container.
pub(super) struct ContainerConflict {
    pub tables: [String; 2],
    /// Whether their fields share a header byte, so that no annotation can separate them.
    pub is_inseparable: bool,
    /// Whether they write slices of one field. Only the compiler's own slicing separates those.
    pub shares_field: bool,
    /// The `@pa_no_pack` annotations for their fields. There are none where no annotation can separate them.
    pub annotations: Vec<String>,
}

fn get_built_program(program: &Program) -> Option<&Program> {
    program.as_built.0.as_ref()?.program.as_ref().ok()
}

fn index_blocks(program: &Program) -> HashMap<&str, &Block> {
    program.blocks.iter().map(|block| (block.name.as_str(), block)).collect()
}

pub(super) fn find_container_conflicts(program: &Program) -> Vec<ContainerConflict> {
    let Some(built) = get_built_program(program) else { return Vec::new() };
    let (blocks, built_blocks) = (index_blocks(program), index_blocks(built));
    let find_table = |part: &String| blocks.get(built_blocks.get(part.as_str())?.compiled.as_ref()?.table.as_str());
    let conflicts = built.apart.iter().filter_map(|pair| {
        let ([first, second], [first_fields, second_fields]) = (pair.between.each_ref().map(find_table), &pair.fields);
        let (first, second) = first.zip(second).filter(|(first, second)| first.name != second.name)?;
        let fields = first_fields.iter().cartesian_product(second_fields);
        let shares_field = first_fields.iter().any(|field| second_fields.contains(field));
        let fields = fields.filter(|_| !pair.inseparable && !shares_field);
        let annotations =
            fields.filter_map(|(one, other)| format_field_annotation("pa_no_pack", &first.pipeline, &[one, other]));
        let tables = [first.name.clone(), second.name.clone()];
        let annotations = annotations.collect();
        Some(ContainerConflict { tables, is_inseparable: pair.inseparable, shares_field, annotations })
    });
    conflicts.collect()
}

/// Returns the constraints that this build obeys beyond the model, and that the next is likely to obey as well.
pub(super) fn list_observed_constraints(program: &Program, conflicts: &[ContainerConflict]) -> Vec<Constraint> {
    let conflicts = conflicts.iter().filter(|conflict| conflict.shares_field);
    let constraints = conflicts.map(|conflict| Constraint::ContainerConflict(conflict.tables.clone()));
    constraints.chain(find_excess_demands(program)).collect()
}

/// Returns the units that each table took beyond its demand in the model.
fn find_excess_demands(program: &Program) -> Vec<Constraint> {
    let Some((model, built)) = program.as_built.0.as_ref().zip(get_built_program(program)) else { return Vec::new() };
    let (blocks, built_blocks, mut excesses) = (index_blocks(program), index_blocks(built), Vec::new());
    for (name, parts) in &model.parts {
        let Some(block) = blocks.get(name.as_str()) else { continue };
        // A merged condition and a register have the parts of other tables.
        let is_own = |part: &&Block| part.compiled.as_ref().is_some_and(|compiled| compiled.table == *name);
        let find_part = |(part, entries): &(String, u64)| {
            Some((built_blocks.get(part.as_str()).copied().filter(is_own)?, *entries))
        };
        let built_parts = parts.iter().filter_map(find_part).collect_vec();
        // As built, a table is charged for the counters and registers that it alone uses.
        let own_groups = program.same_stage.iter().filter(|group| group.blocks == std::slice::from_ref(name));
        let is_condition = block.compiled.as_ref().is_some_and(|compiled| compiled.from == Construct::Condition);
        let resources = built_parts.iter().flat_map(|(part, _)| part.demand.keys()).unique();
        let is_in_sram = block.memory.first().is_some_and(|cost| cost.resource == SRAM);
        let is_partitioned = is_in_sram && is_algorithmic(name, blocks.keys());
        let built_constraints = if is_partitioned { list_built_constraints(block, built) } else { Vec::new() };
        let has_built_cost = !built_constraints.is_empty();
        excesses.extend(built_constraints);
        for resource in resources.filter(|&it| (is_condition || it != GATEWAYS) && !(has_built_cost && it == SRAM)) {
            let get_amount = |demand: &Demand| u64::from(demand.get(resource).copied().unwrap_or(0));
            let group_amount: u64 = own_groups.clone().map(|group| get_amount(&group.demand)).sum();
            let part_excesses = built_parts.iter().map(|&(part, entries)| {
                let modelled = block.get_memory(resource, entries) + get_amount(&block.demand) + group_amount;
                (entries, get_amount(&part.demand).saturating_sub(modelled))
            });
            let grows_with_entries = parts.len() > 1 && block.memory.iter().any(|cost| cost.resource == *resource);
            let (table, resource) = (name.clone(), resource.clone());
            if grows_with_entries {
                // The layout varies with the size of a part, and hints choose sizes, so the densest large part counts.
                let max_entries = parts.iter().map(|part| part.1).max().unwrap_or(0);
                let large_parts = part_excesses.filter(|&(entries, _)| entries >= max_entries / 2);
                let ratios = large_parts.map(|(entries, excess)| entries.checked_div(excess).unwrap_or(u64::MAX));
                let entries = ratios.max().filter(|entries| (1..u64::MAX).contains(entries));
                excesses.extend(entries.map(|entries| Constraint::ExtraMemory { table, resource, entries }));
            } else if let Some(excess @ 1..) = part_excesses.map(|(_, excess)| excess).min() {
                excesses.push(Constraint::ExtraDemand { table, resource, amount: excess as u32 });
            }
        }
    }
    excesses
}
