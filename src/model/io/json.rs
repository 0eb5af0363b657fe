//! Parses JSON so that syntax errors and semantic errors name a line of a file, or an item of a value.

use std::cell::OnceCell;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{LineIndex, Text};
use crate::model::{Error, Location, Result};

/// A JSON file or value in memory.
pub(crate) struct Document {
    pub file: Location,
    text: Text,
    /// Computed on first use, and never for a value.
    line_index: OnceCell<LineIndex>,
}

impl Document {
    pub fn new(text: &Text) -> Self {
        Self { file: text.at.clone(), line_index: OnceCell::new(), text: text.clone() }
    }

    /// Parses the root value. Members kept as `&RawValue` can be parsed later with [`Self::parse_member`].
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.parse_slice(self.text.as_str())
    }

    /// Parses a nested value of this document, and returns it with its location.
    pub fn parse_member<'a, T: Deserialize<'a>>(&'a self, member: &'a RawValue) -> Result<(T, Location)> {
        Ok((self.parse_slice(member.get())?, self.locate_slice(member.get(), 0)))
    }

    fn parse_slice<'a, T: Deserialize<'a>>(&self, json: &'a str) -> Result<T> {
        serde_json::from_str(json).map_err(|error| self.convert_error::<T>(json, &error))
    }

    #[cold]
    fn convert_error<'a, T: Deserialize<'a>>(&self, json: &'a str, error: &serde_json::Error) -> Error {
        // Tracking paths would slow down valid input, so they come from a second parse.
        let find_path = || {
            let reparsed: Result<T, _> =
                serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
            reparsed.err().map(|error| error.path().clone())
        };
        let location = self.locate_slice(json, error.line().saturating_sub(1)).join_path(find_path);
        // serde_json's position is relative to the slice, and it has no accessor for the message without it.
        let (message, position) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        let cause = message.strip_suffix(&position).unwrap_or(&message);
        location.error(if error.is_data() { cause.into() } else { format!("is not valid JSON: {cause}") })
    }

    /// Returns the item that `slice` is or, in a file, the line `line_offset` lines after its start.
    fn locate_slice(&self, slice: &str, line_offset: usize) -> Location {
        let text = self.text.as_str();
        let start = text.substr_range(slice).expect("a member is a slice of its document").start;
        let find_line = || self.line_index.get_or_init(|| LineIndex::new(text)).find_line(start) + line_offset;
        self.file.get_item_at(start).unwrap_or_else(|| self.file.line(find_line()))
    }
}

impl Text {
    /// Parses it as JSON, with an error that names its line or item.
    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T> {
        Document::new(self).parse()
    }
}
