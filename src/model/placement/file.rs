//! Resolves the cells of a placement file to blocks and parts, and writes the file.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;

use super::numbered_parts::{self, NumberedParts};
use super::syntax::{self, Cell};
use super::{Part, Placement};
use crate::model::io::csv_table;
use crate::model::{BlockId, Chip, Indexed, MAX_ENTRIES, Result, Text};

/// What a cell puts in its row's stage.
#[derive(Clone, Copy)]
enum Portion<'a> {
    Undivided,
    /// `table=entries`, with the number as typed.
    Entries(&'a str),
    /// `table#2`, which omits the entries.
    Numbered(u32),
}

struct CellResolver<'a> {
    program: &'a Indexed,
    ids: HashMap<&'a str, BlockId>,
}

impl<'a> CellResolver<'a> {
    fn new(program: &'a Indexed) -> Self {
        Self { program, ids: program.index_by_name() }
    }

    fn parse_cells(&self, text: &Text) -> Result<Vec<Cell>> {
        syntax::parse(text, self.ids.keys().copied(), |cell| self.resolve_cell(cell).is_some())
    }

    fn resolve<'c>(&self, cell: &'c Cell) -> Option<(BlockId, Portion<'c>)> {
        let (id, portion) = self.resolve_cell(&cell.text)?;
        Some((id, cell.entries.as_deref().map_or(portion, Portion::Entries)))
    }

    /// A block's own name wins over any other reading of the cell.
    fn resolve_cell<'c>(&self, cell: &'c str) -> Option<(BlockId, Portion<'c>)> {
        // A spreadsheet may or may not have kept the mark that makes a cell text.
        let exact_id =
            |name: &str| name.strip_prefix('\'').and_then(|name| self.ids.get(name)).or(self.ids.get(name)).copied();
        let id = |name: &str| csv_table::find_by_name(name, exact_id);
        let sized = || {
            cell.rsplit_once('=').and_then(|(name, entries)| Some((id(name.trim())?, Portion::Entries(entries.trim()))))
        };
        let numbered = || {
            let (name, number) = cell.rsplit_once('#')?;
            let table = id(name).filter(|&id| self.program.blocks[id].entries.is_some())?;
            Some((table, Portion::Numbered(number.parse().ok().filter(|&number| number > 1)?)))
        };
        id(cell).map(|id| (id, Portion::Undivided)).or_else(sized).or_else(numbered)
    }
}

/// Collects the cells read so far.
#[derive(Default)]
struct PlacementBuilder {
    undivided: IndexMap<BlockId, u32>,
    sized: IndexMap<BlockId, Vec<Part>>,
    numbered: NumberedParts,
    /// The stages of the parts in `sized`.
    stages: HashSet<(BlockId, u32)>,
}

impl PlacementBuilder {
    /// Adds `portion` of block `id` to `stage`. The error is a message without a location.
    fn add(&mut self, program: &Indexed, id: BlockId, portion: Portion, stage: u32) -> Result<(), String> {
        let (block, name) = (&program.blocks[id], &program.blocks[id].name);
        let as_sized = || self.sized.get(&id).map(|parts| parts[0].stage);
        let earlier = match portion {
            Portion::Undivided => as_sized().or(self.undivided.insert(id, stage)),
            Portion::Numbered(number) => as_sized().or(self.numbered.entry(id).or_default().insert(number, stage)),
            Portion::Entries(_) if block.entries.is_none() => {
                return Err(format!("block {name} has no entries, so it cannot be divided"));
            }
            Portion::Entries(typed) => {
                let Ok(entries @ 1..=MAX_ENTRIES) = csv_table::strip_zero_fraction(typed).parse() else {
                    return Err(format!(
                        "a part of table {name} must hold from 1 to {MAX_ENTRIES} entries, not {typed:?}"
                    ));
                };
                let parts = self.sized.entry(id).or_default();
                let twice = (!self.stages.insert((id, stage))).then_some(stage);
                parts.push(Part { stage, entries });
                let as_numbered = self.numbered.get(&id).and_then(|parts| parts.values().next());
                twice.or(self.undivided.get(&id).or(as_numbered).copied())
            }
        };
        earlier.map_or(Ok(()), |earlier| Err(format!("block {name} is repeated: it is already in stage {earlier}")))
    }

    fn into_placement(self, program: &Indexed, chip: &Chip) -> Placement {
        let name = |id: BlockId| &program.blocks[id].name;
        let mut placement: Placement = self.undivided.iter().map(|(&id, &stage)| (name(id), stage)).collect();
        self.sized.into_iter().for_each(|(id, parts)| placement.divide(name(id), parts));
        numbered_parts::assign_entries(&mut placement, self.numbered, program, chip);
        placement
    }
}

impl Placement {
    /// Writes one row a stage: its number, then its blocks. A part of a divided table is `table=entries`.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows: Vec<Vec<String>> = (0..self.stage_count()).map(|stage| vec![stage.to_string()]).collect();
        for (block, stage, entries) in self.cells() {
            let name = csv_table::as_text(block);
            rows[stage as usize].push(entries.map_or_else(|| name.to_string(), |entries| format!("{name}={entries}")));
        }
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(out);
        rows.iter().try_for_each(|row| writer.write_record(row))?;
        writer.flush()
    }

    /// Reads a file that may name only the program's blocks.
    pub(crate) fn parse(text: &Text, program: &Indexed, chip: &Chip) -> Result<Self> {
        let (resolver, mut builder) = (CellResolver::new(program), PlacementBuilder::default());
        for cell in resolver.parse_cells(text)? {
            let unknown = || cell.at.error(format!("unknown block {:?}", cell.text));
            let (id, portion) = resolver.resolve(&cell).ok_or_else(unknown)?;
            builder.add(program, id, portion, cell.stage).map_err(|cause| cell.at.error(cause))?;
        }
        Ok(builder.into_placement(program, chip))
    }
}

/// A placement of an earlier version of a program. It need not be valid, nor have every block.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Earlier {
    /// The placement of the blocks that the program still has.
    pub placement: Placement,
    /// The names of the blocks that the program no longer has.
    pub removed: Vec<String>,
}

impl Earlier {
    /// Takes the placement of any version of the program whose `blocks` are given.
    pub fn new<'a>(placement: &Placement, blocks: impl Iterator<Item = &'a str>) -> Self {
        let kept = placement.reorder(blocks);
        let removed = placement.iter().map(|(block, _)| block).filter(|block| kept.stage_of(block).is_none());
        Self { removed: removed.map(String::from).collect(), placement: kept }
    }

    pub(crate) fn parse(text: &Text, program: &Indexed, chip: &Chip) -> Result<Self> {
        let (resolver, mut builder, mut removed) =
            (CellResolver::new(program), PlacementBuilder::default(), Vec::new());
        let all = resolver.parse_cells(text)?;
        for cell in all.iter().sorted_by_key(|cell| cell.stage) {
            match resolver.resolve(cell) {
                // The block was a table in the earlier version.
                Some((id, Portion::Entries(_))) if program.blocks[id].entries.is_none() => {
                    builder.undivided.entry(id).or_insert(cell.stage);
                }
                Some((id, portion)) => {
                    builder.add(program, id, portion, cell.stage).map_err(|cause| cell.at.error(cause))?
                }
                None => removed.push(match cell.text.rsplit_once('=') {
                    Some((name, entries)) if csv_table::strip_zero_fraction(entries).parse::<u64>().is_ok() => name,
                    _ => csv_table::strip_zero_fraction(&cell.text),
                }),
            }
        }
        if removed.len() == all.len() && !removed.is_empty() {
            return Err(text.at.error(format!("has no block of this program; its first is {:?}", removed[0])));
        }
        let removed = removed.into_iter().unique().map(String::from).collect();
        let blocks = program.blocks.iter().map(|block| block.name.as_str());
        Ok(Self { placement: builder.into_placement(program, chip).reorder(blocks), removed })
    }
}
