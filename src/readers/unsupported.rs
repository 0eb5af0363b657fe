//! Error messages for a path that is not a program: what it is, and which path was probably meant.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::tofino;
use crate::model::{Error, ErrorKind, Location, Result, Text, format_list, is_standard_stream};

const SUPPORTED_INPUTS: &str = "a program is a program JSON, p4c's BMv2 JSON, the output directory of `bf-p4c -g`, or a \
                                directory with attachment1.csv to attachment3.csv";
/// How many directory levels above and below a path are searched for a program.
const MAX_SEARCH_DEPTH: usize = 3;
/// How many entries of each level are examined, so that a large tree is refused at once.
const MAX_ENTRIES_PER_LEVEL: usize = 2000;
const MAX_LISTED_PATHS: usize = 4;

/// Reads a file that must hold a JSON object. For any other content, the error lists the supported inputs.
pub(super) fn read_json_file(path: &Path) -> Result<Text> {
    let cause = match Text::read(path) {
        // The JSON parser gives the more precise message for an empty file or an array.
        Ok(text) if starts_like_json(text.as_str()) => return Ok(text),
        Ok(_) => "is not JSON".into(),
        Err(error) if error.kind() == ErrorKind::Invalid && error.line().is_none() && !is_standard_stream(path) => {
            error.cause().to_owned()
        }
        Err(error) => return Err(error),
    };
    Err(Location::file(path).error(match find_enclosing_build(path) {
        Some(build) => format!("is one file of a Tofino build; name the build's directory, {}", build.display()),
        None => format!("{cause}; {SUPPORTED_INPUTS}"),
    }))
}

fn starts_like_json(text: &str) -> bool {
    let text = text.trim_start();
    let starts_array = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[', ']', '"']));
    text.is_empty() || text.starts_with('{') || starts_array
}

/// Fails unless `directory`, which is not a Tofino build, has at least one CSV file of a program.
pub(super) fn require_csv_program(directory: &Path) -> Result<()> {
    if has_attachment(directory) { Ok(()) } else { Err(describe_directory(directory)) }
}

fn describe_directory(directory: &Path) -> Error {
    let at = Location::file(directory);
    if let Some(build) = find_enclosing_build(directory) {
        return at.error(format!("is inside a Tofino build; name the build's directory, {}", build.display()));
    }
    let list_level = |parents: &Vec<PathBuf>| {
        Some(parents.iter().flat_map(|parent| list_entries(parent)).take(MAX_ENTRIES_PER_LEVEL).sorted().collect_vec())
    };
    let levels = std::iter::successors(Some(vec![directory.to_owned()]), list_level).skip(1).take(MAX_SEARCH_DEPTH);
    let levels = levels.collect_vec();
    let find_nearest = |is_match: &dyn Fn(&Path) -> bool| {
        let matches = levels.iter().map(|paths| paths.iter().filter(|path| is_match(path)).map(|path| path.display()));
        let nearest = matches.map(Vec::from_iter).find(|paths| !paths.is_empty())?;
        Some(format_list(&nearest, MAX_LISTED_PATHS))
    };
    let find_files = |extensions: &[&str]| {
        find_nearest(&|path| {
            path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
        })
    };
    let advice = find_nearest(&|path| !tofino::list_pipes(path).is_empty() || has_attachment(path))
        .map(|programs| format!("name a program below it: {programs}"))
        .or_else(|| {
            let compile = "compile the main file with `p4c-bm2-ss` or `bf-p4c -g`, and name the output";
            find_files(&["p4"]).map(|sources| format!("it has P4 source ({sources}): {compile}"))
        })
        .or_else(|| find_files(&["xlsx", "xls", "ods"]).map(|workbooks| format!("save {workbooks} as CSV")));
    let json_files = find_files(&["json"]).filter(|_| advice.is_none()).map(|files| format!("it has {files}"));
    let all_advice = advice.into_iter().chain(json_files).chain([SUPPORTED_INPUTS.into()]).join("; ");
    at.error(format!("is not a program; {}", all_advice))
}

fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_attachment(directory: &Path) -> bool {
    let is_attachment = |path: PathBuf| {
        let name = path.file_name().unwrap_or_default();
        ["attachment1.csv", "attachment2.csv", "attachment3.csv"].iter().any(|it| name.eq_ignore_ascii_case(it))
    };
    list_entries(directory).any(is_attachment)
}

/// Returns the directory of the Tofino build that contains `path`, or that of its pipe if no manifest marks the build.
fn find_enclosing_build(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok().filter(|_| !is_standard_stream(path))?;
    let is_build = |directory: &&Path| {
        let pipes = tofino::list_pipes(directory);
        pipes == [*directory] || (directory.join("manifest.json").exists() && !pipes.is_empty())
    };
    path.ancestors().skip(1).take(MAX_SEARCH_DEPTH).filter(is_build).last().map(PathBuf::from)
}
