//! `source.json`: where the P4 source declares each name.

use serde::Deserialize;

use crate::model::Source;

#[derive(Default, Deserialize)]
#[serde(expecting = "the source map of a Tofino build")]
pub(crate) struct SourceMap {
    #[serde(default)]
    pub source_root: String,
    pub symbols: Vec<Symbol>,
}

#[derive(Deserialize)]
pub(crate) struct Symbol {
    pub symbol_name: String,
    #[serde(default)]
    pub symbol_type: String,
    /// Of a table: its name, or the first statement of one that the compiler made.
    pub declaration: Option<SourcePosition>,
    #[serde(default)]
    pub references: Vec<SourcePosition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SourcePosition {
    /// As [`SourceMap::shorten_path`] returns it, so it can be empty for the program's main file.
    pub file: String,
    pub line: i64,
    /// In the preprocessed line, counted from 1.
    pub column: i64,
    pub end_line: Option<i64>,
}

impl SourceMap {
    pub fn find_table(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.symbol_name == name && symbol.symbol_type == "P4Table")
    }

    /// Converts the `file` and `line` of a [`SourcePosition`]. Returns `None` for code that the compiler made.
    pub fn create_source(&self, file: &str, line: i64) -> Option<Source> {
        Some(Source {
            file: if file.is_empty() { &self.source_root } else { file }.into(),
            line: line.try_into().ok()?,
        })
    }

    /// Removes `source_root` and one more character from the start of `path`, as the compiler does.
    pub fn shorten_path<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.source_root).map_or(path, |rest| rest.get(1..).unwrap_or_default())
    }
}
