//! P4 source trees, and patches that change only their placement annotations and table sizes.
//!
//! The compiler reports positions in the preprocessed source, so `syntax` and `patcher` work on its tokens.
//! `alignment` maps those back to the user's files, which `tree` copies, compares and replaces.

mod alignment;
mod annotations;
mod patcher;
mod preprocessed;
#[cfg(test)]
mod properties;
mod syntax;
mod tree;

pub(super) use annotations::Annotations;
pub(super) use patcher::{Patch, PatchRequest, Patcher};
pub(super) use preprocessed::Preprocessed;
pub(super) use tree::{FileChanges, SourceTree};
