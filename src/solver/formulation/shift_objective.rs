//! An objective that minimises the table entries that change stage, instead of the stage count.

use std::io;

use super::ColumnLayout;
use crate::milp::{Domain, ModelBuilder, Sum};
use crate::solver::{Instance, TableId, TablePart};

impl ColumnLayout {
    /// Minimises the units by which each part exceeds its size in `old_parts`, plus the number of new parts.
    pub fn minimise_shifts(
        &self,
        model: &mut ModelBuilder,
        instance: &Instance,
        old_parts: impl Fn(TableId) -> Vec<TablePart>,
    ) -> io::Result<()> {
        let mut cost = Sum::default();
        for (table, parts) in self.tables.iter_enumerated() {
            let (old_parts, domain) =
                (old_parts(table), Domain::integer(0..=instance.tables[table].size.max_part_units));
            for (stage, units) in parts.units.columns() {
                let Some(old) = old_parts.iter().find(|part| part.stage == stage) else {
                    cost += parts.present.get_term(stage) + units;
                    continue;
                };
                let gain = model.column(format_args!("gain({},{stage})", table.index()), domain);
                model.at_most(format_args!("kept({},{stage})", table.index()), units, Sum::from(gain) + old.units)?;
                cost += gain;
            }
        }
        model.minimise(cost);
        Ok(())
    }
}
