//! A snapshot of the files that a program includes.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use super::Preprocessed;
use crate::model::{Destination, Error, Location, Result, write_atomically};

/// New contents, by the index of the file in its [`SourceTree`].
pub(in crate::toolchain) type FileChanges = BTreeMap<usize, Vec<u8>>;

/// The files that the preprocessor opened by a relative path. The others, such as the compiler's own include files,
/// are neither copied nor patched.
#[derive(Debug)]
pub(in crate::toolchain) struct SourceTree {
    /// Canonical directory of the main file.
    directory: PathBuf,
    /// Contents by canonical path.
    files: IndexMap<PathBuf, Vec<u8>>,
    /// The index into `files` of each path that the preprocessor used.
    file_indices: IndexMap<String, usize>,
}

impl SourceTree {
    pub fn read(directory: &Path, preprocessed: &Preprocessed) -> Result<Self> {
        let (mut files, mut file_indices) = (IndexMap::new(), IndexMap::new());
        // The preprocessor also names pseudo-files, such as `<built-in>`.
        let is_source = |name: &&String| stays_below_root(directory, Path::new(name)) && directory.join(name).is_file();
        for name in preprocessed.file_names.iter().filter(is_source) {
            let path = directory.join(name);
            let read_error = |cause| Location::file(&path).io_error(format!("cannot be read: {cause}"));
            let (canonical_path, content) =
                (path.canonicalize().map_err(read_error)?, fs::read(&path).map_err(read_error)?);
            file_indices.insert(name.clone(), files.insert_full(canonical_path, content).0);
        }
        Ok(Self { directory: directory.into(), files, file_indices })
    }

    pub(super) fn find_file(&self, name: &str) -> Option<usize> {
        self.file_indices.get(name).copied()
    }

    pub(super) fn get_contents(&self) -> impl Iterator<Item = &[u8]> {
        self.files.values().map(Vec::as_slice)
    }

    pub(super) fn get_content(&self, file_index: usize) -> &[u8] {
        &self.files[file_index]
    }

    pub fn get_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    fn get_changed_files<'a>(
        &'a self,
        changes: &'a FileChanges,
    ) -> impl Iterator<Item = (&'a Path, &'a [u8], &'a [u8])> {
        let files = self.files.iter().enumerate();
        files.filter_map(|(index, (path, old))| Some((path.as_path(), old.as_slice(), changes.get(&index)?.as_slice())))
    }

    /// Writes a changed copy, with `root` in the role of `/`. Returns the directory of its main file.
    pub fn write_copy(&self, root: &Path, changes: &FileChanges) -> Result<PathBuf> {
        let names = self.directory.components().filter(|component| matches!(component, Component::Normal(_)));
        let directory: PathBuf = root.components().chain(names).collect();
        let write_file = |(name, index): (&String, &usize)| {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&directory))?;
            fs::write(path, changes.get(index).unwrap_or(&self.files[*index]))
        };
        let written: io::Result<()> = self.file_indices.iter().try_for_each(write_file);
        written.map_err(|cause| Location::file(root).io_error(format!("cannot hold a copy of the source: {cause}")))?;
        Ok(directory)
    }

    /// Returns the directory in which `patch -p1` applies the diff: the current one if it contains all changed files,
    /// else the nearest one above the main file that does.
    pub fn find_patch_directory(&self, changes: &FileChanges) -> PathBuf {
        let current_directory = Path::new(".").canonicalize().ok();
        let mut candidates = current_directory.as_deref().into_iter().chain(self.directory.ancestors());
        let contains_all = |root: &&Path| self.get_changed_files(changes).all(|(path, ..)| path.starts_with(root));
        candidates.find(contains_all).unwrap_or(&self.directory).into()
    }

    /// Returns the unified diff, with paths relative to [`Self::find_patch_directory`].
    pub fn format_diff(&self, changes: &FileChanges) -> Vec<u8> {
        let patch_directory = self.find_patch_directory(changes);
        let format_file = |(path, old, new): (&Path, &[u8], &[u8])| {
            let name = path.strip_prefix(&patch_directory).unwrap_or(path).to_string_lossy();
            // `patch` reads a name with spaces only up to a tab.
            let terminator = if name.contains(' ') { "\t" } else { "" };
            let header = format!("--- a/{name}{terminator}\n+++ b/{name}{terminator}\n");
            let diff = diffy::create_patch_bytes(old, new).to_bytes();
            let hunks = diff.split_inclusive(|&byte| byte == b'\n').skip(2).flatten().copied();
            header.bytes().chain(hunks).collect::<Vec<u8>>()
        };
        self.get_changed_files(changes).flat_map(format_file).collect()
    }

    /// Replaces all changed files or none. Fails if any file differs from the snapshot, which is what was compiled.
    pub fn apply_in_place(&self, changes: &FileChanges) -> Result<()> {
        for (path, content) in &self.files {
            if !fs::read(path).is_ok_and(|current| current == *content) {
                return Err(Location::file(path).error("was modified during the run, so no file was patched"));
            }
        }
        self.get_changed_files(changes).try_for_each(|(path, ..)| Destination::of(path).map(drop))?;
        for (written_count, (path, _, new)) in self.get_changed_files(changes).enumerate() {
            if let Err(error) = write_atomically(path, |out| out.write_all(new)) {
                let mut written = self.get_changed_files(changes).take(written_count);
                let restored = written.try_for_each(|(path, old, _)| write_atomically(path, |out| out.write_all(old)));
                restored.map_err(|cause| Error::io(format!("{error}; restoring a patched file failed: {cause}")))?;
                return Err(error);
            }
        }
        Ok(())
    }
}

/// Whether `name` is relative, and its `..` components never lead from `directory` to above the root. The copy of any
/// other file would be written outside the workspace.
fn stays_below_root(directory: &Path, name: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    name.components().try_fold(directory.ancestors().count() - 1, step).is_some()
}
