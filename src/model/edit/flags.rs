//! Converts between edits and the assumptions that spell them.

use itertools::Itertools;

use super::{Change, Edit, Limit};
use crate::model::{
    Assumption, BlockId, Chip, Error, Indexed, MAX_AMOUNT, MAX_ENTRIES, Result, VariableId, build_no_entries_error,
    find_block, find_name, get_array_name,
};

impl Assumption {
    /// Returns the edits that it spells. The inverse of [`Edit::assumption`].
    pub(crate) fn resolve_edits(&self, program: &Indexed, chip: &Chip) -> Result<Vec<Change>> {
        let get_id = |name: &String| {
            let id = BlockId::new(find_block(program.blocks.iter().map(|block| block.name.as_str()), name)?);
            Ok::<_, Error>(id - program.blocks[id].parts_before)
        };
        Ok(vec![match *self {
            Self::Limit { per_stage, .. } if per_stage > MAX_AMOUNT => {
                return Err(Error::new(format!("a limit must be at most {MAX_AMOUNT}")));
            }
            Self::Limit { ref resource, per_stage } => {
                let resource =
                    chip.find_resource(resource).ok_or_else(|| Error::new(chip.describe_missing_resource(resource)))?;
                Change::RaiseLimit { resource, limit: Limit::PerStage, from: (), to: Some(per_stage) }
            }
            Self::Size { ref table, entries } => return resolve_size(program, table, entries),
            Self::IgnoreDependency { between: [ref a, ref b] } => {
                Change::IgnorePair { between: [get_id(a)?, get_id(b)?] }
            }
            Self::IgnoreDataDependency { between: [ref a, ref b] } => {
                Change::IgnoreDependency { between: [get_id(a)?, get_id(b)?] }
            }
            Self::IgnoreVariable { ref variable } => {
                let index = find_name("variable", program.variables.iter().map(String::as_str), variable)?;
                Change::IgnoreVariable { variable: VariableId::new(index) }
            }
            _ => return Ok(Vec::new()),
        }])
    }
}

impl Edit {
    /// Returns the assumption that applies this edit without changing a file, if there is one.
    pub fn assumption(&self) -> Option<Assumption> {
        match self.clone() {
            Self::RaiseLimit { resource, limit: Limit::PerStage, to: Some(per_stage), .. } => {
                Some(Assumption::Limit { resource, per_stage })
            }
            Self::ShrinkTable { table, to: entries, .. } | Self::ShrinkArray { array: table, to: entries, .. } => {
                Some(Assumption::Size { table, entries })
            }
            Self::IgnoreVariable { variable } => Some(Assumption::IgnoreVariable { variable }),
            Self::IgnoreDependency { between } => Some(Assumption::IgnoreDataDependency { between }),
            _ => None,
        }
    }
}

/// Returns the edit that gives the table `name` the entry count `size`, or else those for the arrays of that name.
fn resolve_size(program: &Indexed, name: &str, size: u64) -> Result<Vec<Change>> {
    if !(1..=MAX_ENTRIES).contains(&size) {
        return Err(Error::new(format!("a table must have from 1 to {MAX_ENTRIES} entries")));
    }
    let arrays = program.groups.iter().map(|group| group.array.as_ref().map(|_| get_array_name(&group.name)));
    let names = program.blocks.iter().map(|block| block.name.as_str()).chain(arrays.clone().flatten());
    let table = BlockId::new(find_name("table", names, name)?);
    let Some(block) = program.blocks.get(table) else {
        let indices = arrays.positions(|array| array == Some(name));
        return Ok(indices.map(|array| Change::ShrinkArray { array, from: (), to: size }).collect());
    };
    match block.entries.as_ref().map(|entries| entries.max_count) {
        None => Err(build_no_entries_error(name, block.parts_before + block.parts_after > 0)),
        Some(max_count) if max_count < size => {
            Err(Error::new(format!("table {name} can have at most {max_count} entries")))
        }
        Some(_) => Ok(vec![Change::ShrinkTable { table, from: (), to: size }]),
    }
}
