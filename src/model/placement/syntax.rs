//! Parses the three formats of a placement file into cells, without resolving names.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::{As, Map, Same};

use crate::model::{CsvRow, CsvTable, Document, Location, MAX_STAGE, Result, Text, is_number};

/// A block, or a part of a table, in a stage.
pub(super) struct Cell {
    /// A name, or in a table also `table=entries` or `table#2`.
    pub text: String,
    /// The unparsed number of entries, if it has a column or key of its own.
    pub entries: Option<String>,
    pub stage: u32,
    pub at: Location,
}

/// `is_block` says whether a cell names one of `blocks`.
pub(super) fn parse<'a>(
    text: &Text,
    blocks: impl ExactSizeIterator<Item = &'a str>,
    is_block: impl Fn(&str) -> bool,
) -> Result<Vec<Cell>> {
    if text.as_str().trim_start().starts_with('{') {
        return parse_result_json(&Document::new(text));
    }
    let score_row =
        |row: &CsvRow| usize::from(is_number(row.get_cell(0))) + usize::from(row.list_cells(0).any(&is_block));
    let mut table = CsvTable::parse(text, MAX_STAGE as usize + 2, score_row)?;
    let (columns, block_count) = (CsvColumns::take_header(&mut table), blocks.len());
    table.check_title_above_blocks(blocks)?;
    if table.rows.is_empty() && block_count > 0 {
        return Err(text.at.line(1).error("has no row of the form stage,block,block,... or block,stage"));
    }
    // Blocks that are numbers would look like stages, so their table needs its header.
    let starts_with_block =
        |row: &CsvRow| !is_number(row.get_cell(0)) && is_block(row.get_cell(0)) && is_number(row.get_cell(1));
    let unnamed = table.rows.first().filter(|row| starts_with_block(row) && row.cells.len() == 2);
    match columns.or(unnamed.map(|_| CsvColumns { block: 0, stage: 1, entries: None, count: 2 })) {
        Some(columns) => table.rows.iter().map(|row| columns.parse_row(row)).collect(),
        None => parse_stage_rows(&table.rows),
    }
}

/// One row a stage: its number, then its blocks.
fn parse_stage_rows(rows: &[CsvRow]) -> Result<Vec<Cell>> {
    let (mut cells, mut seen) = (Vec::new(), HashSet::new());
    for row in rows {
        let stage =
            row.parse_integer(0, "each row is stage,block,block,..., so its first cell", MAX_STAGE.into())? as u32;
        if !seen.insert(stage) {
            return Err(row.location.error(format!(
                "stage {stage} is repeated; a placement has one row for each stage: stage,block,block,... \
                 or, under the header block,stage, one for each block"
            )));
        }
        let create_cell = |text: &str| Cell { text: text.into(), entries: None, stage, at: row.location.clone() };
        cells.extend(row.list_cells(1).map(create_cell));
    }
    Ok(cells)
}

/// The column indices of a table with one row for each block or part.
struct CsvColumns {
    block: usize,
    stage: usize,
    entries: Option<usize>,
    count: usize,
}

impl CsvColumns {
    /// Removes the header from the title, if the title has one, and returns its layout.
    fn take_header(CsvTable { title, rows }: &mut CsvTable) -> Option<Self> {
        let named = |(index, header)| Some((index, Self::from_header(header, rows)?));
        let (index, columns) = title.iter().enumerate().rev().find_map(named)?;
        // Rows that begin with an unknown block were taken for more title. Those that begin with a stage never are.
        if columns.stage == 0 && index + 1 < title.len() {
            return None;
        }
        rows.splice(..0, title.drain(index..).skip(1));
        Some(columns)
    }

    fn from_header(header: &CsvRow, rows: &[CsvRow]) -> Option<Self> {
        let column = |names: &[&str]| header.cells.iter().position(|cell| names.contains(&&*cell.to_lowercase()));
        let (block, stage) = (column(&["block", "table", "name"])?, column(&["stage"])?);
        let (entries, count) = (column(&["entries"]), header.cells.len());
        // `stage,block` also heads a table with one row a stage.
        let is_narrow = count == 2 + usize::from(entries.is_some())
            && rows.iter().all(|row| row.cells.len() <= count && !row.get_cell(block).is_empty());
        (stage > 0 || is_narrow).then_some(Self { block, stage, entries, count })
    }

    fn parse_row(&self, row: &CsvRow) -> Result<Cell> {
        if row.cells.len() > self.count {
            let cause = format!("this row has {} cells, where the table has {}", row.cells.len(), self.count);
            return Err(row.location.error(cause));
        }
        let stage = row.parse_integer(self.stage, "the stage", MAX_STAGE.into())? as u32;
        let entries = self.entries.map(|column| row.get_cell(column)).filter(|cell| !cell.is_empty()).map(String::from);
        Ok(Cell { text: row.get_cell(self.block).into(), entries, stage, at: row.location.clone() })
    }
}

/// Parses the output of `solve --json`.
fn parse_result_json(document: &Document) -> Result<Vec<Cell>> {
    #[derive(Deserialize)]
    struct ByName<'a>(
        #[serde(borrow, deserialize_with = "As::<Map<Same, Same>>::deserialize")] Vec<(String, &'a RawValue)>,
    );
    #[derive(Deserialize)]
    struct StoredResult<'a> {
        #[serde(borrow)]
        placement: Option<ByName<'a>>,
        parts: Option<ByName<'a>>,
    }
    #[derive(Deserialize)]
    struct StoredPart {
        stage: u32,
        entries: u64,
    }
    let StoredResult { placement, parts } = document.parse()?;
    let create_missing_error =
        || document.file.line(1).error(r#"has no "placement", as the JSON of a solve that found one does"#);
    let (ByName(mut undivided), mut cells) = (placement.ok_or_else(create_missing_error)?, Vec::new());
    for (table, parts) in parts.into_iter().flat_map(|parts| parts.0) {
        let (parts, at) = document.parse_member::<Vec<StoredPart>>(parts)?;
        if let Some(index) = undivided.iter().position(|(block, _)| *block == table) {
            let (stage, at) = document.parse_member::<u32>(undivided.remove(index).1)?;
            if parts.iter().map(|part| part.stage).min() != Some(stage) {
                return Err(at.error(format!("table {table} is in stage {stage}, but its first part is not")));
            }
        }
        for StoredPart { stage, entries } in parts {
            cells.push(Cell { text: table.clone(), entries: Some(entries.to_string()), stage, at: at.clone() });
        }
    }
    for (text, stage) in undivided {
        let (stage, at) = document.parse_member(stage)?;
        cells.push(Cell { text, entries: None, stage, at });
    }
    match cells.iter().find(|cell| cell.stage > MAX_STAGE) {
        Some(cell) => Err(cell.at.error(format!("a stage must be at most {MAX_STAGE}, not {}", cell.stage))),
        None => Ok(cells),
    }
}
