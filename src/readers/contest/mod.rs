//! The contest's format: a directory of three CSV files.

mod validation;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;

use super::Input;
use crate::model::{
    Block, Chip, Control, CsvRow, CsvTable, Error, MAX_AMOUNT, MAX_BLOCKS, MAX_RESOURCES, Origin, Program, Result,
    Text, check_size, find_by_name, is_number,
};

const FILE_ORDER_HINT: &str =
    "attachment1.csv has the demands, attachment2.csv the reads and writes, attachment3.csv the jumps";

pub(super) fn read(directory: &Path, chip: Option<Chip>) -> Result<Input> {
    parse(|name| Text::read(&find_attachment(directory, name)), chip)
}

/// `open` gives the file of a name.
pub(super) fn parse(open: impl Fn(&str) -> Result<Text>, chip: Option<Chip>) -> Result<Input> {
    let mut reader = ContestReader::default();
    reader.read_demands(&open("attachment1.csv")?)?;
    let accesses = open("attachment2.csv")?;
    reader.read_accesses(&accesses)?;
    let jumps = open("attachment3.csv")?;
    reader.read_jumps(&jumps)?;
    // With both files empty, the program is one of independent blocks. One alone is the sign of a failed copy.
    let empty_files = [&accesses, &jumps].into_iter().filter(|text| text.as_str().is_empty());
    if let Some(text) = empty_files.exactly_one().ok().filter(|_| reader.blocks.len() > 1) {
        return Err(text.at.error(
            "is empty (0 bytes), as after a failed copy or export; if it should have no rows, give it one blank line",
        ));
    }
    let blocks: Vec<Block> = reader.blocks.into_values().collect();
    validation::check_totals(&blocks)?;
    let program = Program { blocks, ..Program::default() };
    let chip = chip.map_or_else(|| Chip::built_in("q1"), Ok)?;
    Ok(Input { assumptions: Vec::new(), program, chip, control: Control::Paths, notes: reader.notes })
}

/// The file, in whatever letter case it was saved.
fn find_attachment(directory: &Path, name: &str) -> PathBuf {
    let mut saved = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let exact = directory.join(name);
    match saved.find(|saved| saved.eq_ignore_ascii_case(name)) {
        Some(saved) if !exact.exists() => directory.join(saved),
        _ => exact,
    }
}

#[derive(Default)]
struct ContestReader {
    blocks: IndexMap<String, Block>,
    notes: Vec<String>,
}

impl ContestReader {
    fn read_demands(&mut self, text: &Text) -> Result<()> {
        let name_column = |row: &CsvRow| row.cells.iter().position(|cell| cell.eq_ignore_ascii_case("BLOCK"));
        let table = CsvTable::parse(text, MAX_BLOCKS + 2, |row| name_column(row).is_some().into())?;
        let Some(((header, rows), names)) = table.rows.split_first().zip(table.rows.first().and_then(name_column))
        else {
            let cause = format!("has no header with a BLOCK column; are the files swapped? {FILE_ORDER_HINT}");
            return Err(text.at.line(1).error(cause));
        };
        check_size(rows.len(), &text.at)?;
        let resources: Vec<(usize, &String)> =
            header.cells.iter().enumerate().filter(|&(column, name)| column != names && !name.is_empty()).collect();
        if resources.len() > MAX_RESOURCES {
            return Err(header.location.too_large(format!("has more than the limit of {MAX_RESOURCES} resources")));
        }
        if let Some(name) = header.list_cells(0).duplicates_by(|name| name.to_lowercase()).next() {
            return Err(header.location.error(format!("column {name} is repeated")));
        }
        table.check_title_above_header(header)?;
        for row in rows {
            let name = row.get_cell(names);
            if let Some(column) =
                (0..row.cells.len()).find(|&i| header.get_cell(i).is_empty() && !row.get_cell(i).is_empty())
            {
                return Err(row
                    .location
                    .error(format!("{:?} stands in a column without a header", row.get_cell(column))));
            }
            if name.is_empty() {
                return Err(row.location.error("the block's name is empty"));
            }
            let origin = Origin { resources: header.location.clone(), ..row.location.clone().into() };
            let mut block = Block { name: name.into(), origin, ..Block::default() };
            for &(column, resource) in &resources {
                let amount = row.parse_integer(column, resource, MAX_AMOUNT.into())?;
                block.demand.insert(resource.clone(), amount as u32);
            }
            if self.blocks.insert(name.into(), block).is_some() {
                return Err(row.location.error(format!("block {name} is repeated")));
            }
        }
        Ok(())
    }

    fn read_accesses(&mut self, text: &Text) -> Result<()> {
        let mut seen = HashSet::new();
        let rows = self.read_block_rows(text, 1)?;
        for row in &rows {
            let name = row.get_cell(0);
            let block = self.blocks.get_mut(name).ok_or_else(|| create_unknown_block_error(row, name))?;
            let Some(writes) = parse_is_write(row.get_cell(1)) else {
                let found = row.get_cell(1);
                return Err(row
                    .location
                    .error(format!("expected W or R, not {found:?}; are the files swapped? {FILE_ORDER_HINT}")));
            };
            if !seen.insert((name.to_owned(), writes)) {
                return Err(row.location.error(format!("the {} row of block {name} is repeated", row.get_cell(1))));
            }
            let variables = row.list_cells(2).map(str::to_owned).collect();
            *(if writes { &mut block.writes } else { &mut block.reads }) = variables;
        }
        self.notes.extend(validation::check_variables(&rows)?);
        Ok(())
    }

    fn read_jumps(&mut self, text: &Text) -> Result<()> {
        let mut seen = HashSet::new();
        for row in self.read_block_rows(text, usize::MAX)? {
            let name = row.get_cell(0);
            if let Some(unknown) = row.list_cells(1).find(|next| !self.blocks.contains_key(*next)) {
                return Err(match parse_is_write(row.get_cell(1)) {
                    Some(_) => row
                        .location
                        .error(format!("this is a row of reads or writes; are the files swapped? {FILE_ORDER_HINT}")),
                    None => create_unknown_block_error(&row, unknown),
                });
            }
            let block = self.blocks.get_mut(name).ok_or_else(|| create_unknown_block_error(&row, name))?;
            if !seen.insert(name.to_owned()) {
                return Err(row.location.error(format!("the jumps of block {name} are repeated")));
            }
            block.next = row.list_cells(1).map(str::to_owned).collect();
            block.origin.next = row.location;
        }
        Ok(())
    }

    /// The rows of a file that needs no header. Each row of a title is skipped with a warning.
    /// The first `block_column_count` cells of each row name blocks, and are returned as attachment1.csv spells them.
    fn read_block_rows(&mut self, text: &Text, block_column_count: usize) -> Result<Vec<CsvRow>> {
        let find_block = |cell: &str| find_by_name(cell, |name| self.blocks.get(name));
        let score_row = |row: &CsvRow| {
            let starts_right = self.blocks.contains_key(row.get_cell(0)) || is_number(row.get_cell(0));
            let names_block = row.list_cells(1).any(|cell| find_block(cell).is_some());
            usize::from(starts_right) + usize::from(names_block || parse_is_write(row.get_cell(1)).is_some())
        };
        // Among more rows than that, one is unknown or repeated, and is refused.
        let mut table = CsvTable::parse(text, 2 * self.blocks.len() + 1, score_row)?;
        for cell in table.rows.iter_mut().flat_map(|row| row.cells.iter_mut().take(block_column_count)) {
            if let Some(block) = find_block(cell) {
                cell.clone_from(&block.name);
            }
        }
        table.check_title_above_blocks(self.blocks.keys().map(String::as_str))?;
        if let Some(row) = table.title.first().filter(|_| table.rows.is_empty()) {
            let cause =
                format!("{:?} is not a block; use one separator throughout: comma, semicolon or tab", row.get_cell(0));
            return Err(row.location.error(cause));
        }
        if table.rows.is_empty() && self.blocks.len() > 1 {
            self.notes.push(format!("{}has no rows, so no block depends on another", text.at));
        }
        self.notes.extend(
            table.title.iter().map(|row| format!("{}skipped as a title: {:?}", row.location, row.cells.join(","))),
        );
        Ok(table.rows)
    }
}

fn parse_is_write(cell: &str) -> Option<bool> {
    match cell {
        "W" | "w" => Some(true),
        "R" | "r" => Some(false),
        _ => None,
    }
}

fn create_unknown_block_error(row: &CsvRow, name: &str) -> Error {
    match name {
        "" => row.location.error("the block's name is empty"),
        _ => row.location.error(format!("unknown block {name:?}: attachment1.csv does not list it")),
    }
}
