//! The second model of a build, in which the compiler's containers, splits and gateways are fixed.

use std::sync::Arc;

use super::{BuildScope, Program};
use crate::model::{Error, Result};

/// A build's tables as its compiler made them. Only a program that was read from a build's files has them.
#[derive(Clone, Debug, Default)]
pub struct AsBuilt(pub(crate) Option<Arc<AsBuiltModel>>);

#[derive(Debug)]
pub(crate) struct AsBuiltModel {
    /// An error here fails only a request for this model.
    pub program: Result<Program>,
    /// For each block of the program: the blocks of this model that hold its parts, each with the part's entries.
    pub parts: Vec<(String, Vec<(String, u64)>)>,
}

impl Program {
    /// Replaces a build's program by its tables as built.
    pub(crate) fn select_as_built(&mut self) -> Result<()> {
        match (self.as_built.0.clone(), self.build.as_ref().map(|build| build.scope)) {
            (Some(model), _) => *self = model.program.clone()?,
            (None, Some(BuildScope::AsBuilt)) => {}
            (None, Some(BuildScope::Program)) => {
                return Err(Error::new(
                    "a converted build keeps only one of its two models; name the build's directory",
                ));
            }
            (None, None) => return Err(Error::new("the program is not a Tofino build")),
        }
        Ok(())
    }
}
