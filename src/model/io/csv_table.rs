//! Reads CSV files with any common separator, with empty rows, and with a title above the table.

use std::borrow::Cow;
use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord};

use super::{LineIndex, Text};
use crate::model::{Location, Result};

/// The number of rows that are sampled to detect the separator, which is also the maximum length of a title.
const MAX_TITLE_ROWS: usize = 200;
/// The last of those with equal scores is chosen, so a tie goes to the comma.
const SEPARATORS: [char; 4] = ['|', '\t', ';', ','];

/// A non-empty row, with trimmed cells and without trailing empty cells.
pub(crate) struct CsvRow {
    pub location: Location,
    pub cells: Vec<String>,
}

impl CsvRow {
    /// Returns the cell in `column`, which is empty if the row is shorter.
    pub fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// Returns the non-empty cells from `first_column` on.
    pub fn list_cells(&self, first_column: usize) -> impl Iterator<Item = &str> {
        self.cells.iter().skip(first_column).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// Parses the integer from 0 to `max` in `column`. An error calls it `label`.
    pub fn parse_integer(&self, column: usize, label: &str, max: u64) -> Result<u64> {
        let cell = self.get_cell(column);
        strip_zero_fraction(cell).parse().ok().filter(|&number| number <= max).ok_or_else(|| {
            let found = if cell.is_empty() { "an empty cell".into() } else { format!("{cell:?}") };
            self.location.error(format!("{label} must be an integer from 0 to {max}, not {found}"))
        })
    }

    /// Splits the row at every separator, since it may have been typed with another one than the rest of its file.
    fn split_at_all_separators(&self) -> Vec<&str> {
        self.cells.iter().flat_map(|cell| cell.split(SEPARATORS)).map(str::trim).filter(|it| !it.is_empty()).collect()
    }
}

/// Returns `365` for `365.0` or `365.00`, which is how pandas and spreadsheets write an integer in a column with empty
/// cells. Any other text is unchanged, including `1.000`, where the point may be a thousands separator.
pub(crate) fn strip_zero_fraction(cell: &str) -> &str {
    let digits = cell.strip_suffix(".0").or(cell.strip_suffix(".00"));
    digits.filter(|digits| digits.parse::<u64>().is_ok()).unwrap_or(cell)
}

/// Calls `find` on the name in `cell` and then, if that is an integer, on its forms without and with `.0`.
pub(crate) fn find_by_name<T>(cell: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(cell).or_else(|| {
        let digits = Some(strip_zero_fraction(cell)).filter(|digits| digits.parse::<u64>().is_ok())?;
        find(digits).or_else(|| find(&format!("{digits}.0")))
    })
}

pub(crate) fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

/// The rows of a file, split where its table starts.
pub(crate) struct CsvTable {
    /// The rows above the table, or all rows if there is no table. Callers must check that none of them is data.
    pub title: Vec<CsvRow>,
    pub rows: Vec<CsvRow>,
}

impl CsvTable {
    /// `score_row` is positive for a header or a row of data. The separator is the one with the highest total score,
    /// and the table starts at the first row with a positive score. At most `max_rows` rows and a title are read.
    pub fn parse(text: &Text, max_rows: usize, score_row: impl Fn(&CsvRow) -> usize) -> Result<Self> {
        let line_index = LineIndex::new(text.as_str());
        let score_separator = |&separator: &char| {
            let sample: Vec<_> = read_rows(text, separator, &line_index).take(MAX_TITLE_ROWS).collect();
            // A malformed row scores too, so that its own error is the one reported.
            let score = sample.iter().map(|row| row.as_ref().map_or(1, &score_row)).sum::<usize>();
            (score, sample.iter().flatten().map(|row| row.cells.len()).sum::<usize>())
        };
        let separator = SEPARATORS.into_iter().max_by_key(score_separator).unwrap_or(',');
        let rows = read_rows(text, separator, &line_index).take(max_rows.saturating_add(MAX_TITLE_ROWS));
        let mut title = rows.collect::<Result<Vec<_>>>()?;
        let start = title.iter().position(|row| score_row(row) > 0).unwrap_or(title.len());
        Ok(Self { rows: title.split_off(start), title })
    }

    /// Fails if a row of the title could be one of the numeric rows below `header`.
    pub fn check_title_above_header(&self, header: &CsvRow) -> Result<()> {
        let width = header.list_cells(0).count();
        let is_numeric = |cells: &[&str]| {
            let number_count = cells.iter().filter(|cell| is_number(cell)).count();
            number_count > 0 && (cells.len() == width || 2 * number_count + 1 >= width.max(cells.len()))
        };
        self.check_title(is_numeric, "it stands above the header, so move or delete it")
    }

    /// Fails if a cell or the first word in a row of the title is one of `blocks`, in any letter case.
    pub fn check_title_above_blocks<'a>(&self, blocks: impl Iterator<Item = &'a str>) -> Result<()> {
        let names: HashSet<String> = blocks.take_while(|_| !self.title.is_empty()).map(str::to_lowercase).collect();
        let names_block = |cells: &[&str]| {
            let first_word = cells.first().and_then(|cell| cell.split_whitespace().next());
            cells.iter().copied().chain(first_word).any(|name| names.contains(&name.to_lowercase()))
        };
        self.check_title(names_block, "use one separator throughout and each block's own letter case, or delete it")
    }

    /// A title of more than [`MAX_TITLE_ROWS`] rows is data too, since [`Self::parse`] may have stopped before the end.
    fn check_title(&self, is_data: impl Fn(&[&str]) -> bool, advice: &str) -> Result<()> {
        let data_row = self.title.iter().find(|row| is_data(&row.split_at_all_separators()));
        data_row.or(self.title.get(MAX_TITLE_ROWS)).map_or(Ok(()), |row| {
            Err(row.location.error(format!("the row that starts with {:?} could be data; {advice}", row.get_cell(0))))
        })
    }
}

fn read_rows(text: &Text, separator: char, line_index: &LineIndex) -> impl Iterator<Item = Result<CsvRow>> {
    let (text, file) = (text.as_str(), &text.at);
    let reader =
        ReaderBuilder::new().delimiter(separator as u8).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let to_row = move |record: csv::Result<StringRecord>| {
        let record = record.map_err(|cause| file.error(cause))?;
        // A record's position lies before the blank lines that the reader skipped.
        let rest = &text[record.position().map_or(0, |position| position.byte() as usize)..];
        let location = file.line(line_index.find_line(text.len() - rest.trim_start_matches(['\r', '\n']).len()));
        let cells: Option<Vec<String>> = record.iter().map(|cell| trim_cell(cell).map(str::to_owned)).collect();
        let mut cells = cells.ok_or_else(|| location.error("a quoted cell has a space before its opening quote"))?;
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Ok(CsvRow { location, cells })
    };
    reader.into_records().map(to_row).filter(|row| !matches!(row, Ok(row) if row.cells.is_empty()))
}

/// The `csv` crate reads a quote after a space as text, so `a, "b"` keeps its quotes and `a, "b,c"` is split in three.
fn trim_cell(cell: &str) -> Option<&str> {
    match cell.trim().strip_prefix('"') {
        Some(quoted) if !cell.starts_with('"') => quoted.strip_suffix('"').map(str::trim),
        _ => Some(cell.trim()),
    }
}

/// Escapes `cell` so that a spreadsheet shows it as text and does not evaluate it as a formula.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.starts_with(['=', '+', '-', '@']) && cell.parse::<i64>().is_err();
    if is_formula || cell.starts_with('\'') { format!("'{cell}").into() } else { cell.into() }
}
