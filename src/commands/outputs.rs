//! The checks on output paths that run before any work.

use std::cell::LazyCell;
use std::path::Path;

use same_file::Handle;

use crate::model::{Destination, Location, is_standard_stream};
use crate::toolchain::CompiledSource;
use crate::{Error, Input, Result};

/// Fails if an output cannot be written, or would replace an input or another output. Returns whether one is stdout.
pub fn check_outputs(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<bool> {
    let inputs = LazyCell::new(|| Vec::from_iter(inputs.into_iter().flat_map(|it| open_input_files(it.as_ref()))));
    let mut claimed = Vec::new();
    for output in outputs {
        let destination = Destination::of(output.as_ref())?;
        let refuse = |cause| Err(Location::file(output.as_ref()).error(format!("cannot be written: {cause}")));
        match &destination {
            Destination::Stream(_) => continue,
            Destination::Stdout if claimed.contains(&destination) => {
                return Err(Error::new("stdout is taken by another output; name a file for one of them"));
            }
            Destination::File(_) if claimed.contains(&destination) => return refuse("it is given for two outputs"),
            Destination::File(file) if Handle::from_path(file).is_ok_and(|file| inputs.contains(&file)) => {
                return refuse("it is an input of this command");
            }
            Destination::Stdout | Destination::File(_) => claimed.push(destination),
        }
    }
    Ok(claimed.contains(&Destination::Stdout))
}

/// [`check_outputs`] and [`check_extension`] for a command with one output.
pub fn check_output(output: Option<&Path>, extensions: &[&str], input_paths: &[&Path]) -> Result<bool> {
    let is_stdout = check_outputs(output, input_paths)?;
    check_extension(output, extensions).map(|()| is_stdout)
}

/// Returns the extension of `path` in lower case, or the empty string.
pub fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Extensions from which users and other programs infer a file's format.
const FORMAT_EXTENSIONS: [&str; 22] = [
    "csv", "docx", "dot", "gif", "gv", "gz", "html", "jpeg", "jpg", "json", "lp", "md", "mps", "p4", "pdf", "png",
    "svg", "toml", "xls", "xlsx", "yaml", "zip",
];

/// Fails if the extension of `output` names a format other than the `extensions` that the command writes.
pub fn check_extension(output: Option<&Path>, extensions: &[&str]) -> Result<()> {
    let Some(path) = output else { return Ok(()) };
    let extension = get_extension(path);
    if FORMAT_EXTENSIONS.contains(&&*extension) && !extensions.contains(&&*extension) {
        let expected = extensions.join(" or .");
        return Err(Location::file(path).error(format!("cannot be written as .{extension}; name a .{expected} file")));
    }
    Ok(())
}

/// Opens each file that `input` consists of. Handles compare equal whatever name or link leads to the file.
fn open_input_files(input: &Path) -> Vec<Handle> {
    if is_standard_stream(input) {
        return Handle::stdin().into_iter().collect();
    }
    let input = CompiledSource::find_source(input).unwrap_or(input);
    let entries = input.read_dir().into_iter().flatten().flatten();
    let attachments =
        entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with("attachment"));
    let paths = attachments.map(|entry| entry.path()).chain(Input::build_files(input)).chain([input.into()]);
    // Opening a named pipe would wait for its writer.
    paths.filter(|path| path.is_file()).flat_map(Handle::from_path).collect()
}
