//! Reading and writing files, shared by every format.

pub(crate) mod csv_table;
pub(crate) mod json;
mod output;
mod printable;
mod text;
pub(crate) mod words;

use std::path::Path;

#[cfg(feature = "cli")]
pub use csv_table::as_text;
pub(crate) use output::create_write_error;
pub use output::{Destination, write_atomically};
pub use printable::Printable;
pub(crate) use text::LineIndex;
pub use text::Text;

/// Whether `path` is `-`, which is stdin to every reader and stdout to every writer.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
