//! Atomic output to files, streams and stdout.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use super::{Printable, is_standard_stream};
use crate::model::{Error, Location, Result};

/// What the path of an output leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// `-`, or another name of this process's stdout.
    Stdout,
    /// A device, a pipe or an open descriptor, which is added to and never replaced.
    Stream(PathBuf),
    /// The file at the end of all symbolic links. It need not exist yet.
    File(PathBuf),
}

impl Destination {
    /// Fails if `path` cannot be written, as far as that shows without touching it.
    pub fn of(path: &Path) -> Result<Self> {
        Self::resolve(path).map_err(|cause| create_write_error(path, cause))
    }

    fn resolve(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Ok(Self::Stdout);
        }
        let existing = match fs::metadata(path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            metadata => metadata.ok(),
        };
        if path.is_dir() {
            return Err(io::Error::other("it is a directory"));
        }
        let target = follow_links(path)?;
        if is_descriptor(&target) {
            existing.ok_or_else(|| io::Error::other("it is not open"))?;
            return Ok(if target.ends_with("1") { Self::Stdout } else { Self::Stream(target) });
        }
        match existing {
            None => {}
            // Renaming over a file does not check that file's permissions.
            Some(existing) if existing.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            Some(existing) if !existing.is_file() => return Ok(Self::Stream(target)),
            Some(_) => {
                let file = Handle::from_file(File::options().write(true).open(&target)?)?;
                if Handle::stdout().is_ok_and(|stdout| stdout == file) {
                    return Ok(Self::Stdout);
                }
            }
        }
        // A file without a name cannot be left behind, whatever signal comes.
        tempfile::tempfile_in(get_directory(&target))?;
        Ok(Self::File(target))
    }

    fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::Stdout => {
                let written = write_to(io::stdout().lock(), write);
                // A reader that closes the pipe early is not an error.
                written.or_else(|cause| if cause.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) })
            }
            Self::Stream(path) => write_to(File::options().append(true).open(path)?, write),
            Self::File(path) => {
                let temporary = create_temporary_file(path)?;
                write_to(temporary.as_file().try_clone()?, write)?;
                if let Ok(existing) = fs::metadata(path) {
                    temporary.as_file().set_permissions(existing.permissions())?;
                    // Some file systems report a full disk only now, and the existing file must survive that.
                    temporary.as_file().sync_data()?;
                }
                temporary.persist(path)?;
                Ok(())
            }
        }
    }
}

/// Writes a whole file or none of it: after any failure an earlier file at `path` is as it was. `-` is stdout.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Destination::of(path)?.write(write).map_err(|cause| create_write_error(path, cause))
}

pub(crate) fn create_write_error(path: &Path, cause: io::Error) -> Error {
    if is_standard_stream(path) {
        return Error::io(format!("cannot write to stdout: {cause}"));
    }
    Location::file(path).io_error(format!("cannot be written: {cause}"))
}

fn write_to(out: impl Write + IsTerminal, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let is_terminal = out.is_terminal();
    let mut buffered = BufWriter::with_capacity(1 << 16, out);
    if is_terminal { write(&mut Printable::new(&mut buffered)) } else { write(&mut buffered) }?;
    buffered.flush()
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet, and stops at a descriptor.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let ends_in_name = |name: &&std::ffi::OsStr| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes());
    let Some((directory, name)) =
        path.parent().filter(|directory| directory.is_dir()).zip(path.file_name().filter(ends_in_name))
    else {
        return Err(io::Error::other("its directory does not exist"));
    };
    let directory = directory.canonicalize()?;
    let path = directory.join(name);
    if path.is_symlink() && !is_descriptor(&path) { follow_links(&directory.join(path.read_link()?)) } else { Ok(path) }
}

/// Whether a path with a canonical directory is `/dev/fd/N`, as `/dev/stdout` and `/dev/stderr` are.
fn is_descriptor(path: &Path) -> bool {
    fs::canonicalize("/dev/fd").is_ok_and(|descriptors| path.parent() == Some(&descriptors))
}

fn create_temporary_file(target: &Path) -> io::Result<NamedTempFile> {
    // `make_in` keeps the permissions of an ordinary new file; a plain temporary file is private.
    tempfile::Builder::new().prefix(".stagefit").make_in(get_directory(target), |temporary| File::create_new(temporary))
}

fn get_directory(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
