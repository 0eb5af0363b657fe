//! The text of one input, from a file or from memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::is_standard_stream;
use crate::model::{Location, MAX_FILE_BYTES, Result};

/// What every reader takes: the text of one input, and what errors call it.
///
/// ```
/// use stagefit::{Input, Text};
///
/// let json = br#"{"format": "stagefit-program", "version": 2,
///                 "blocks": [{"name": "acl", "pin": -1}]}"#;
/// let error = Input::parse(&Text::new("generated.json", json)?, None).unwrap_err();
/// assert_eq!((error.file(), error.line()), (Some("generated.json".as_ref()), Some(2)));
/// # Ok::<(), stagefit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Text {
    pub(crate) at: Location,
    text: Arc<String>,
}

impl Text {
    /// Takes the bytes of a file: UTF-8, or the encoding that a byte-order mark names.
    pub fn new(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let at = Location::file(name.as_ref());
        check_length(bytes.len(), &at)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if let Some(cause) = (malformed || text.contains('\0')).then(|| describe_binary_file(bytes)).flatten() {
            return Err(at.error(cause));
        }
        if let Some(offset) = malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
            let line = LineIndex::new(&text).find_line(offset);
            return Err(at.line(line).error("is not UTF-8 text; save the file as UTF-8"));
        }
        Ok(Self { at, text: text.into_owned().into() })
    }

    /// Reads a file. `-` is stdin.
    pub fn read(path: &Path) -> Result<Self> {
        let (file, is_stdin) = (Location::file(path), is_standard_stream(path));
        let mut bytes = Vec::new();
        let mut read = |from: &mut dyn Read| from.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
        let length = if is_stdin { read(&mut io::stdin()) } else { File::open(path).and_then(|mut it| read(&mut it)) };
        if length.map_err(|cause| file.io_error(format!("cannot be read: {cause}")))? == 0 && is_stdin {
            return Err(file.error("stdin is empty, or another input of this command has read it"));
        }
        Self::new(path, &bytes)
    }

    /// Takes the JSON of a value that never was a file. An error in it has an [item](crate::Error::item), which begins
    /// with `name`, instead of a line. A program needs no `format` or `version`, and a chip is JSON too.
    pub fn of_value(name: &str, json: String) -> Result<Self> {
        let text = Arc::new(json);
        let at = Location::from_value(name, text.clone());
        check_length(text.len(), &at).map(|()| Self { at, text })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }
}

/// Returns the error message for a file whose magic number is that of a known binary format.
fn describe_binary_file(bytes: &[u8]) -> Option<String> {
    let file_type = infer::get(bytes).filter(|file_type| file_type.matcher_type() != infer::MatcherType::Text)?;
    Some(match file_type.extension() {
        // Without parsing the container, infer reports every legacy Office file as `doc` or `msi`.
        "xlsx" | "xls" | "ods" | "doc" | "msi" => {
            "is a workbook or another office document; save each sheet as CSV".into()
        }
        format @ ("zip" | "tar" | "gz" | "bz2" | "xz" | "zst" | "7z" | "rar") => {
            format!("is a {format} archive; extract it first")
        }
        format => format!("is a binary {format} file, not text"),
    })
}

fn check_length(bytes: usize, at: &Location) -> Result<()> {
    if bytes as u64 > MAX_FILE_BYTES {
        return Err(at.too_large(format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(())
}

/// Turns byte offsets into line numbers.
pub(crate) struct LineIndex {
    ends: Vec<usize>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let ends_line = |&(offset, end): &(usize, &str)| end == "\n" || !text[offset..].starts_with("\r\n");
        Self { ends: text.match_indices(['\n', '\r']).filter(ends_line).map(|(offset, _)| offset).collect() }
    }

    pub fn find_line(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| end < offset) + 1
    }
}
