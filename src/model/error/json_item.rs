//! A location in a JSON value that has no file. Line numbers would mean nothing to the caller, so it is shown as a
//! path.

use std::sync::Arc;

use serde_path_to_error::{Path, Segment};

/// Each block has one, so the path is computed only when an error is displayed.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("byte {offset} of {:?}", root.0)]
pub(super) struct JsonItem {
    /// The name and the JSON text of the root value.
    pub root: Arc<(String, Arc<String>)>,
    /// The byte offset at which a nested value starts.
    pub offset: usize,
    /// The path from that value to the item, such as `.demand`.
    pub subpath: Option<Arc<String>>,
}

impl JsonItem {
    /// Returns a path such as `program.blocks[3].demand`, or `None` for a root without a name.
    pub fn get_path(&self) -> Option<String> {
        let (name, json) = &*self.root;
        // With an unterminated string in place of the nested value, parsing fails at that value's path.
        let truncated = format!("{}\"", &json[..self.offset]);
        let parsed: Result<serde_json::Value, _> =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&truncated));
        let eof_error = parsed.err().filter(|error| error.inner().is_eof());
        let path =
            eof_error.map(|error| format_path(error.path()) + self.subpath.as_deref().map_or("", String::as_str));
        let path = name.clone() + &path.unwrap_or_default();
        Some(path.trim_start_matches('.').to_owned()).filter(|path| !path.is_empty())
    }
}

pub(super) fn format_path(path: &Path) -> String {
    let is_identifier = |key: &str| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_');
    let format_segment = |segment: &Segment| match segment {
        Segment::Seq { index } => format!("[{index}]"),
        Segment::Map { key } if is_identifier(key) => format!(".{key}"),
        Segment::Map { key } => format!("[{key:?}]"),
        Segment::Enum { .. } | Segment::Unknown => String::new(),
    };
    path.iter().map(format_segment).collect()
}
