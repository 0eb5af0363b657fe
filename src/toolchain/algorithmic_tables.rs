//! Algorithmic LPM tables. Each is two blocks: a pre-classifier in TCAM, and after it the partitions in SRAM.
//!
//! A partition takes a rectangle of SRAMs, so a stage can hold far fewer entries than its SRAMs suggest. Part sizes that
//! the compiler has built are known to fit.

use itertools::Itertools;
use num_integer::Integer;

use super::constraints::Constraint;
use crate::model::{Block, EntryCost, Program};
use crate::readers::usage::SRAM;

/// Whether `table` is an algorithmic LPM table, so that `block_names` has its pre-classifier.
pub(super) fn is_algorithmic(table: &str, block_names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    block_names.into_iter().any(|name| name.as_ref().strip_prefix(table).is_some_and(|suffix| suffix.starts_with('$')))
}

/// Returns the constraints under which the divided table `block` has parts like those in `built`: sizes with the same
/// divisor, no fewer SRAMs, and the spare entry that the compiler adds to each partition. Empty if it has no parts.
pub(super) fn list_built_constraints(block: &Block, built: &Program) -> Vec<Constraint> {
    let Some((cost, built_entries)) = measure_built_parts(block, built) else { return Vec::new() };
    let (table, entries) = (block.name.clone(), built_entries.saturating_sub(block.entries.unwrap_or(u64::MAX)));
    vec![Constraint::SteppedParts { table: table.clone(), cost }, Constraint::ExtraEntries { table, entries }]
}

/// Returns the cost of one step, and the entries of all parts.
fn measure_built_parts(block: &Block, built: &Program) -> Option<(EntryCost, u64)> {
    let measure_part = |&(stage, _): &(u32, u64)| {
        // A part is several logical tables, and a group has the memory that they share.
        let is_in_part =
            |it: &&Block| it.compiled.as_ref().is_some_and(|it| it.table == block.name && it.stage == Some(stage));
        let tables = built.blocks.iter().filter(is_in_part).collect_vec();
        let groups = built.same_stage.iter().filter(|group| tables.iter().any(|it| group.blocks.contains(&it.name)));
        let demands = tables.iter().map(|table| &table.demand).chain(groups.map(|group| &group.demand));
        let srams: u64 = demands.filter_map(|demand| demand.get(SRAM)).map(|&amount| u64::from(amount)).sum();
        Some((tables.first()?.compiled.as_ref()?.entries.filter(|&entries| entries > 0 && srams > 0)?, srams))
    };
    let parts: Vec<(u64, u64)> = block.compiled.as_ref()?.parts.iter().map(measure_part).collect::<Option<_>>()?;
    let step = parts.iter().map(|&(entries, _)| entries).reduce(|a, b| a.gcd(&b))?;
    let amount = parts.iter().map(|&(entries, srams)| srams.div_ceil(entries / step)).max()?;
    let amount = amount.try_into().ok()?;
    let cost = EntryCost { resource: SRAM.into(), amount, entries: step, ..EntryCost::default() };
    Some((cost, parts.iter().map(|&(entries, _)| entries).sum()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Compiled, Construct, Group};

    #[test]
    fn the_step_divides_every_built_part() {
        let create_part = |name: &str, stage: u32, entries: u64| {
            let compiled =
                Compiled { stage: Some(stage), entries: Some(entries), ..Compiled::new("routes", Construct::Table) };
            Block { compiled: Some(compiled), ..Block::new(name) }
        };
        let blocks = vec![create_part("a", 4, 12_288), create_part("b", 4, 12_288), create_part("c", 5, 8192)];
        let mut built = Program { blocks, ..Program::default() };
        built.blocks[2].demand.insert(SRAM.into(), 20);
        let demand = [(SRAM.into(), 36)].into();
        built.same_stage.push(Group { blocks: vec!["a".into(), "b".into()], demand, ..Group::default() });
        let mut table = create_part("routes", 4, 20_000);
        table.entries = Some(20_000);
        assert_eq!(list_built_constraints(&table, &built), []);
        table.compiled.as_mut().unwrap().parts = vec![(4, 12_288), (5, 7712)];
        let cost = EntryCost { resource: SRAM.into(), amount: 12, entries: 4096, ..EntryCost::default() };
        let expected = [
            Constraint::SteppedParts { table: "routes".into(), cost },
            Constraint::ExtraEntries { table: "routes".into(), entries: 480 },
        ];
        assert_eq!(list_built_constraints(&table, &built), expected);
    }
}
