//! One reader for each format that a program can come in.

mod bmv2;
mod contest;
mod json;
mod p4;
mod tofino;
mod unsupported;

use std::path::{Path, PathBuf};

use itertools::Itertools;
pub(crate) use tofino::{lexer, source_map, usage};

use crate::model::{Chip, Error, Input, Location, Result, Text, is_standard_stream};

impl Input {
    /// Reads a directory of the contest's CSV files, a program JSON file, p4c's BMv2 JSON, or one pipe of a Tofino build.
    /// `chip` overrides the default; the demands of BMv2 tables depend on it.
    pub fn read(path: &Path, chip: Option<Chip>) -> Result<Self> {
        if path.is_dir() && !is_standard_stream(path) {
            if tofino::is_build(path) {
                return tofino::read(path, chip);
            }
            return unsupported::require_csv_program(path).and_then(|()| contest::read(path, chip));
        }
        if path.parent().is_some_and(|build| Self::pipes(build).iter().any(|pipe| pipe == path)) {
            return tofino::read(path, chip);
        }
        let cause = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => "a CSV program is a directory with attachment1.csv to attachment3.csv; name the directory",
            Some("p4") => {
                "is P4 source; compile it with `p4c-bm2-ss FILE.p4 -o FILE.json` and name the JSON file, or with \
                 `bf-p4c -g FILE.p4` and name the directory"
            }
            _ => return Self::parse(&unsupported::read_json_file(path)?, chip),
        };
        Err(Location::file(path).error(cause))
    }

    /// As [`Self::read`], for a program JSON or BMv2 JSON in memory.
    pub fn parse(text: &Text, chip: Option<Chip>) -> Result<Self> {
        json::read(text, chip)
    }

    /// As [`Self::read`], for a directory in memory: the contest's three files, or those of one pipe of a Tofino build.
    /// Each file's name must end as it does on disk, such as in `attachment1.csv` or `graphs/dep.json`.
    pub fn parse_folder(files: &[Text], chip: Option<Chip>) -> Result<Self> {
        let find = |name: &str| {
            let is_named = |file: &&Text| file.at.get_path().is_some_and(|path| path.ends_with(name));
            let found = files.iter().filter(is_named).at_most_one();
            found
                .map(Option::<&Text>::cloned)
                .map_err(|_| Error::new(format!("several of the files are called {name}")))
        };
        if find("attachment1.csv")?.is_none() {
            return tofino::parse(&find, chip);
        }
        let create_error = |name: &str| Error::new(format!("none of the files is called {name}"));
        contest::parse(|name| find(name)?.ok_or_else(|| create_error(name)), chip)
    }

    /// The directories of a Tofino build's pipes, each of which is a program. None, if `path` is no such build.
    pub fn pipes(path: &Path) -> Vec<PathBuf> {
        if tofino::is_build(path) { tofino::list_pipes(path) } else { Vec::new() }
    }

    /// The files that are read for a Tofino build, if they are there. None, if `path` is no such build.
    pub fn build_files(path: &Path) -> Vec<PathBuf> {
        tofino::list_files(path)
    }
}
