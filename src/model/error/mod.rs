//! Errors that name a kind, a location and a cause.

mod json_item;
mod message;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};

use json_item::{JsonItem, format_path};
pub use message::{Message, OptionName};

/// The result of an operation that can fail on bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where something was read from. The default, for data built in code, is unknown. It displays as the prefix of a
/// message: `file:line: `.
#[derive(Clone, Debug, Default, PartialEq, Eq, derive_more::Display)]
pub struct Location(Position);

#[derive(Clone, Debug, Default, PartialEq, Eq, derive_more::Display)]
enum Position {
    #[default]
    #[display("")]
    Unknown,
    #[display("{}: ", _0.display())]
    File(Arc<Path>),
    #[display("{}:{_1}: ", _0.display())]
    Line(Arc<Path>, usize),
    #[display("{}", _0.get_path().map_or_default(|path| path + ": "))]
    Item(JsonItem),
}

impl Location {
    /// The location of an entire file.
    pub fn file(path: &Path) -> Self {
        Self(Position::File(path.into()))
    }

    /// The root of a value that has no file, such as a dict of Python's, given as JSON.
    pub(crate) fn from_value(name: &str, json: Arc<String>) -> Self {
        Self(Position::Item(JsonItem { root: Arc::new((name.into(), json)), offset: 0, subpath: None }))
    }

    pub(crate) fn is_in_value(&self) -> bool {
        matches!(self.0, Position::Item(_))
    }

    /// One line of the same file, counted from 1.
    pub fn line(&self, line: usize) -> Self {
        match &self.0 {
            Position::File(file) | Position::Line(file, _) => Self(Position::Line(file.clone(), line)),
            _ => self.clone(),
        }
    }

    /// Returns the item of the same value whose JSON starts at byte `offset`. `None` for a file.
    pub(crate) fn get_item_at(&self, offset: usize) -> Option<Self> {
        let Position::Item(item) = &self.0 else { return None };
        Some(Self(Position::Item(JsonItem { offset, ..item.clone() })))
    }

    /// Descends from an item along the path that `find_path` returns. A location in a file is unchanged.
    pub(crate) fn join_path(mut self, find_path: impl FnOnce() -> Option<serde_path_to_error::Path>) -> Self {
        if let Position::Item(item) = &mut self.0 {
            item.subpath = find_path().map(|path| format_path(&path).into());
        }
        self
    }

    pub(crate) fn get_path(&self) -> Option<&Path> {
        if let Position::File(file) | Position::Line(file, _) = &self.0 { Some(file) } else { None }
    }

    /// Returns the location of the file or the root value that contains this one.
    pub(crate) fn to_file(&self) -> Self {
        self.get_path().map(Self::file).or_else(|| self.get_item_at(0)).unwrap_or_default()
    }

    /// An error of the kind [`ErrorKind::Invalid`] at this location.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Invalid, location: self.clone(), cause: cause.to_string().into() }
    }

    pub(crate) fn too_large(&self, cause: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::TooLarge, ..self.error(cause) }
    }

    pub(crate) fn stopped(&self, cause: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Stopped, ..self.error(cause) }
    }

    pub(crate) fn io_error(&self, cause: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Io, ..self.error(cause) }
    }
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input or an argument is malformed, contradicts itself, or has a name or a number that cannot be.
    Invalid,
    /// A program, a file or a model is larger than stagefit takes.
    TooLarge,
    /// A file cannot be read or written.
    Io,
    /// A [`Stop`](crate::Stop) ended the compile of a `.p4` file, so there is no program to work on.
    Stopped,
    /// stagefit caught a fault of its own.
    Internal,
}

/// Bad input, or a failure of the tool. "No placement exists" is an answer, never an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}{cause}")]
pub struct Error {
    kind: ErrorKind,
    location: Location,
    cause: Message,
}

impl Error {
    /// An error of the kind [`ErrorKind::Invalid`] without a location.
    pub fn new(cause: impl fmt::Display) -> Self {
        Location::default().error(cause)
    }

    pub(crate) fn too_large(cause: impl fmt::Display) -> Self {
        Location::default().too_large(cause)
    }

    pub(crate) fn io(cause: impl fmt::Display) -> Self {
        Location::default().io_error(cause)
    }

    pub(crate) fn internal(cause: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Internal, ..Self::new(format!("internal error, please report it: {cause}")) }
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file at fault, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.location.get_path()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        if let Position::Line(_, line) = self.location.0 { Some(line) } else { None }
    }

    /// The item at fault in a [value](crate::Text::of_value), such as `program.blocks[3].demand`.
    pub fn item(&self) -> Option<String> {
        if let Position::Item(item) = &self.location.0 { item.get_path() } else { None }
    }

    /// What is wrong, without the location.
    pub fn cause(&self) -> &str {
        &self.cause.text
    }

    /// The cause, with the options that it names.
    pub fn message(&self) -> &Message {
        &self.cause
    }

    /// An error of the kind [`ErrorKind::Invalid`] whose cause is `option`, followed by `suffix`.
    pub(crate) fn for_option(option: OptionName, suffix: impl Into<Message>) -> Self {
        Self::new("").append(option).append(suffix)
    }

    /// Extends the cause by `suffix`, which may be or contain an option.
    pub(crate) fn append(self, suffix: impl Into<Message>) -> Self {
        Self { cause: self.cause.append(suffix), ..self }
    }

    /// Prefixes the cause with `item`, in which the error occurred.
    pub(crate) fn add_context(self, item: impl fmt::Display) -> Self {
        Self { cause: Message::from(format!("in {item}: ")).append(self.cause), ..self }
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("message", &self.to_string())?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("file", &self.file().map(Path::to_string_lossy))?;
        map.serialize_entry("line", &self.line())?;
        self.item().iter().try_for_each(|item| map.serialize_entry("item", item))?;
        map.serialize_entry("cause", self.cause())?;
        map.end()
    }
}
